"""A source as a set of states, each a smooth spectrum at its own level. Exactly one sounds at a time.

Templates add up freely, so any source's can imitate any other's. States cannot, which makes them fit for telling
which sources are present.
"""

from functools import lru_cache

import numpy as np

from unmingle.dsp.arrays import Array, evenly_spaced, thinned
from unmingle.dsp.grid import Grid
from unmingle.dsp.kmeans import kmeans

COUNT = 64  # States for each source.
ITERATIONS = 8  # Of k-means,
MOST_FRAMES = 2000  # on at most so many frames.
PRIOR_COUNT = 2  # Added to each state's count of frames, so that none is impossible.
KNEE_BINS = 32  # Bands are evenly spaced below this, 500 Hz, and logarithmically above.
STEP = 0.058  # The natural logarithm of the ratio between high bands: one semitone.
DEPTH = 3e-3  # Detail that is 25 dB under the usual level does not count.


@lru_cache(maxsize=16)
def bands(cells: Grid) -> tuple[Array, Array]:
    """The bands' frequencies, and the (cells, bands) matrix from the cells' powers to the bands' power per bin."""
    knee_hz = KNEE_BINS * cells.rate / cells.stft.size
    pitch = np.log1p(cells.hertz / knee_hz)
    centres = np.arange(pitch[2], pitch[-1], STEP)
    triangles = np.maximum(1 - np.abs(pitch[:, None] - centres) / STEP, 0)
    return (knee_hz * np.expm1(centres)).astype(np.float32), (triangles / (cells.widths @ triangles)).astype(np.float32)


def floor(powers: Array) -> Array:
    """What is added to (frames, bands) powers of mean 1 before their logarithm, so that faint detail does not count."""
    return DEPTH * np.sqrt(powers.mean(0)) + np.float32(1e-6)


def learn_states(powers: Array, count: int = COUNT) -> tuple[Array, Array]:
    """States and their probabilities, by k-means on the logarithms of (frames, bands) powers. Most probable first."""
    powers = thinned(powers, MOST_FRAMES)
    scale = powers.mean()
    low = floor(powers / scale) / 3
    logs = np.log(powers / scale + low)
    centres = logs[evenly_spaced(len(logs), max(min(count, len(logs) // 2), 1))]
    centres, nearest = kmeans(logs, centres, ITERATIONS)
    counts = np.bincount(nearest, minlength=len(centres)).astype(np.float32)
    probabilities = (counts + PRIOR_COUNT) / (counts + PRIOR_COUNT).sum()
    order = np.argsort(-counts, kind="stable")
    return scale * np.maximum(np.exp(centres[order]) - low, 1e-9), probabilities[order]
