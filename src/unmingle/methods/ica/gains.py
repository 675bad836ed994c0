"""The gains (Eq. 9 and 10), as each source's share λᵢ²/Σλⱼ² of the mixture's power.

Eq. 13 takes the gains from the current parts, which were themselves made to fit the current gains, so it mostly
confirms what it is given. Here they come from the mixture alone: its magnitude spectra are fitted with the typical
spectra of all the sources, and each source is credited with the power that its own explain.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmingle.dsp import nmf
from unmingle.dsp.arrays import Array, ceil_div, evenly_spaced
from unmingle.dsp.kmeans import kmeans
from unmingle.dsp.stft import Stft
from unmingle.methods.ica.basis import MAX_SHAPES, Basis

FRAME_S = 0.128
QUIET_FRAME = 0.1  # Frames under this share of the mean magnitude give no shapes.
CLUSTER_ROUNDS = 8
SPARSITY = 0.1
"""Each round raises the shapes' weights to the power of 1 plus this, so that the best-fitting shapes win."""
ROUNDS = 20
SPAN_S = 2.0
"""A share is a mean over about this long, under a Hann window of twice the length."""
LEAST_SHARE = 1e-4  # No source's gain is ever zero, since its cost is divided by it.


def _frames(rate: int) -> Stft:
    hop = max(round(FRAME_S * rate / 2), 32)
    return Stft(2 * hop, hop)


def typical_shapes(samples: Array, rate: int) -> Array:
    """(shapes, bands): magnitude spectra that sum to 1, by k-means on the directions of the frames' square roots."""
    magnitudes = np.abs(_frames(rate).analyse(samples))
    sums = magnitudes.sum(axis=1)
    roots = np.sqrt(magnitudes / sums[:, None])[sums >= QUIET_FRAME * sums.mean()]
    count = min(MAX_SHAPES, ceil_div(len(roots), 2))
    centres = roots[evenly_spaced(len(roots), count)]
    centres, nearest = kmeans(roots, centres, CLUSTER_ROUNDS, spherical=True)
    shapes = np.square(centres[np.unique(nearest)])
    return shapes[np.argsort(shapes @ np.arange(shapes.shape[1]))]  # By brightness, which hides the order in time.


def estimate_shares(mixture: Array, rate: int, bases: Sequence[Basis]) -> Array:
    """(sources, length): each source's share of the power around each sample of a 1-D `mixture` of unit variance."""
    stft = _frames(rate)
    magnitudes = np.abs(stft.analyse(mixture)) + 1e-6
    own = []
    for basis in bases:
        bands = np.linspace(0, (basis.shapes.shape[1] - 1) * rate / basis.rate, stft.bins)
        in_band = basis.shapes[:, np.rint(bands).astype(int)] + 1e-9
        own.append(in_band / in_band.sum(axis=1, keepdims=True))
    shapes = np.concatenate(own)

    weights = np.ones((len(magnitudes), len(shapes)), np.float32)
    for _ in range(ROUNDS):
        weights *= nmf.activation_step(nmf.misfit(magnitudes, weights @ shapes), shapes, sparsity=0)
        weights = (weights / weights.sum(axis=1, keepdims=True) + 1e-8) ** (1 + SPARSITY)

    groups = np.split(weights, np.cumsum([len(group) for group in own[:-1]]), axis=1)
    explained = np.square([group @ group_shapes for group, group_shapes in zip(groups, own, strict=True)]) + 1e-30
    powers = (explained * (np.square(magnitudes) / explained.sum(axis=0))).sum(axis=2, dtype=np.float64)
    reach = max(round(SPAN_S * rate / stft.hop), 1)
    around = sliding_window_view(np.pad(powers, ((0, 0), (reach, reach))), 2 * reach + 1, axis=1)
    powers = around @ np.hanning(2 * reach + 1)
    powers += LEAST_SHARE * powers.sum(axis=0)
    times = np.arange(len(mixture)) / stft.hop
    return np.array([np.interp(times, np.arange(len(row)), row) for row in powers / powers.sum(axis=0)], np.float32)
