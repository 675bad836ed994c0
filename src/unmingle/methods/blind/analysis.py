"""A blind network's pass over one chunk of a file."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array, ceil_div
from unmingle.dsp.grid import Grid
from unmingle.dsp.smoothing import moving_mean
from unmingle.dsp.stft import power
from unmingle.methods.blind import runtime
from unmingle.methods.blind.features import blind_grid, describe
from unmingle.methods.blind.filtering import REACH, VOICES, filtered, presence_of
from unmingle.methods.blind.runtime import Network

PIECE = 400  # The network takes at most so many frames at a time: 8 s. Pieces run side by side.
MARGIN = 20  # It hears so many more on either side, to hide the seams.


@dataclass(frozen=True, eq=False)
class Analysis:
    """The chunk is (`spectra`'s samples) × `scale` + `offset`."""

    cells: Grid
    spectra: Array  # (channels, frames, bins)
    filters: Array  # (Keep, TERMS, frames, cells)
    speech: Array  # (frames,): from 0 to 1, how surely the enhancer hears speech nearby.
    music: Array
    pieces: list[slice]  # Of the frames. From one to the next, the two voices are likeliest to change places.
    scale: np.float32
    offset: Array
    length: int

    def through(self, weights: Array) -> Array:
        """The (channels, length) samples that a (TERMS, frames, cells) filter lets through, without the offset."""
        kept = parallel.each(lambda now: filtered(self.spectra[:, now], weights[:, now], self.cells), self.pieces)
        return self.cells.stft.synthesise(np.concatenate(kept, axis=1), self.length) * self.scale


def analyse(network: Network, samples: Array, rate: int) -> Analysis:
    """Run the network over (channels, length) samples. The channels share their filters."""
    cells, offset = blind_grid(rate), samples.mean(1, dtype=np.float64, keepdims=True).astype(np.float32)
    scale = np.abs(samples - offset).max() or np.float32(1)
    frames = cells.stft.frames((samples - offset) / scale)
    edges = np.linspace(0, frames.shape[1], ceil_div(frames.shape[1], PIECE) + 1).astype(int)
    pieces = [slice(start, stop) for start, stop in pairwise(edges)]

    def run(piece: slice) -> tuple[Array, Array, Array]:
        spectra = cells.stft.transform(frames[:, max(piece.start - MARGIN, 0) : piece.stop + MARGIN])
        filters, log_odds = runtime.run(network, describe(spectra, cells))
        return spectra, filters[..., : len(cells.starts)], log_odds

    results = parallel.each(run, pieces)
    if network == "splitter":
        for (_, earlier, _), (spectra, later, _) in pairwise(results):
            _align(earlier[VOICES, 0, -2 * MARGIN :], later, cells.pool(power(spectra[:, : 2 * MARGIN])))

    def joined(field: int) -> Array:
        """In each of the results, the frames are the last axis but one."""
        own = [slice(lead := min(piece.start, MARGIN), lead + piece.stop - piece.start) for piece in pieces]
        return np.concatenate([result[field][..., now, :] for result, now in zip(results, own, strict=True)], axis=-2)

    speech, music = presence_of(moving_mean(joined(2), REACH, axis=0))
    return Analysis(cells, joined(0), joined(1), speech, music, pieces, scale, offset, samples.shape[1])


def _align(gains: Array, filters: Array, powers: Array) -> None:
    """Swap the voices of the `filters` in place, if their first frames then agree better with the voices' `gains`."""
    own = filters[VOICES, 0, : 2 * MARGIN]
    if np.sum((gains[0] - gains[1]) * (own[0] - own[1]) * np.sqrt(powers)) < 0:
        filters[VOICES] = filters[VOICES][::-1].copy()
