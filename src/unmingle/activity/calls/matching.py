"""Normalised correlation of a patch with a spectrogram, over a range of lengths and pitches."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from unmingle.activity.calls.shape import FLANK_FRAMES, PATCH_FRAMES
from unmingle.dsp.arrays import Array

REACH = 20  # Frames on each side of a place that the longest, latest version of a patch can touch.
FLANK_WEIGHT = 0.25  # The flanks count for less, since neighbouring sounds and echoes reach into them.
NOISE_VARIANCE = 2e-3  # Added to a window's variance, so that specks of noise do not correlate with anything.

TIME_WEIGHTS = np.pad(np.ones(PATCH_FRAMES - 2 * FLANK_FRAMES, "f"), FLANK_FRAMES, constant_values=FLANK_WEIGHT)

_PATCH_TIMES = np.arange(PATCH_FRAMES) - (PATCH_FRAMES - 1) / 2
_WINDOW_TIMES = np.arange(2 * REACH) - (2 * REACH - 1) / 2


@dataclass(frozen=True, eq=False)
class Warps:
    """Every combination of some delays, in frames, and some logarithms of a factor on the length and the pitch."""

    hertz: Array
    delays: tuple[float, ...]
    lengths: tuple[float, ...]
    pitches: tuple[float, ...]

    @classmethod
    def coarse(cls, hertz: Array) -> Warps:
        """Enough to notice a call."""
        return cls(hertz, (0,), (-0.22, 0, 0.22), (-0.05, 0, 0.05))

    @classmethod
    def fine(cls, hertz: Array) -> Warps:
        """Enough to lay one call over another."""
        pitches = (-0.1, -0.06, -0.035, -0.015, 0, 0.015, 0.035, 0.06, 0.1)
        return cls(hertz, (-1.4, -0.7, 0, 0.7, 1.4), (-0.36, -0.22, -0.1, 0, 0.1, 0.22, 0.36), pitches)

    @cached_property
    def table(self) -> Array:
        """(warps, 3): the delay, length and pitch of each."""
        return np.array(list(product(self.delays, self.lengths, self.pitches)), np.float32)

    @cached_property
    def _timings(self) -> list[tuple[float, float]]:
        return [(delay, np.exp(length)) for delay, length in product(self.delays, self.lengths)]

    @cached_property
    def _onto_window(self) -> tuple[Array, Array, Array]:
        """Matrices that warp a patch's frames and its bands, and the weight of each warped frame."""
        places = [(_WINDOW_TIMES - delay) / factor for delay, factor in self._timings]
        weights = np.array([np.interp(each, _PATCH_TIMES, TIME_WEIGHTS, 0, 0) for each in places], np.float32)
        bands = np.array([_resampler(self.hertz / np.exp(pitch), self.hertz).T for pitch in self.pitches])
        frames = np.array([_resampler(each, _PATCH_TIMES) for each in places])
        return frames, bands, weights / (weights.sum(1, keepdims=True) * len(self.hertz))

    @cached_property
    def _onto_patch(self) -> tuple[Array, Array]:
        """Matrices that undo each warp of a window's frames, and of its bands."""
        frames = [_resampler(_PATCH_TIMES * factor + delay, _WINDOW_TIMES) for delay, factor in self._timings]
        bands = [_resampler(self.hertz * np.exp(pitch), self.hertz).T for pitch in self.pitches]
        return np.array(frames), np.array(bands)

    def bank(self, patch: Array) -> Bank:
        """The patch under every warp, ready to be correlated."""
        frames, bands, weights = self._onto_window
        warped, cell_weights = (frames @ patch)[:, None] @ bands, weights[:, None, :, None]
        warped -= (warped * cell_weights).sum((2, 3), keepdims=True)
        warped /= np.sqrt((np.square(warped) * cell_weights).sum((2, 3), keepdims=True) + np.float32(1e-12))
        return Bank((warped * cell_weights).reshape(len(self.table), -1), weights)

    def align(self, windows: Array, bank: Bank) -> tuple[Array, Array]:
        """The patches in (count, 2·REACH, bands) windows, with their best warp undone, and those (count, 3) warps."""
        best = bank.correlate(windows).argmax(1)
        frames, bands = self._onto_patch
        return frames[best // len(self.pitches)] @ windows @ bands[best % len(self.pitches)], self.table[best]


@dataclass(frozen=True)
class Bank:
    """A patch under each warp, weighted, with no mean and a variance of 1."""

    kernels: Array  # (warps, 2·REACH × bands)
    weights: Array  # (timings, 2·REACH): the weight of one cell in each frame. Warps of one timing are neighbours.

    def correlate(self, windows: Array) -> Array:
        """(count, warps) correlations with (count, 2·REACH, bands) windows."""
        products = windows.reshape(len(windows), self.kernels.shape[1]) @ self.kernels.T
        return self._normalised(products, *_frame_sums(windows))

    def slide(self, rises: Array) -> Array:
        """The best correlation of each window of (frames, bands) rises: frames − 2·REACH + 1 of them."""
        width = 2 * REACH
        products = np.empty((len(rises) - width + 1, len(self.kernels)), np.float32)
        for phase in range(min(width, len(products))):  # Windows that do not overlap are a matrix without a copy.
            count = (len(rises) - phase) // width
            products[phase::width] = rises[phase : phase + count * width].reshape(count, -1) @ self.kernels.T
        sums = (np.lib.stride_tricks.sliding_window_view(each, width).copy() for each in _frame_sums(rises))
        return self._normalised(products, *sums).max(1)

    def _normalised(self, products: Array, sums: Array, squares: Array) -> Array:
        variances = np.maximum(squares @ self.weights.T - np.square(sums @ self.weights.T), 0)
        deviations = np.sqrt(variances + np.float32(NOISE_VARIANCE))
        return products / np.repeat(deviations, len(self.kernels) // len(self.weights), axis=1)


def windows_at(rises: Array, starts: Array) -> Array:
    """The (count, 2·REACH, bands) windows that begin at these frames."""
    return rises[starts[:, None] + np.arange(2 * REACH)]


def _frame_sums(rises: Array) -> tuple[Array, Array]:
    return rises @ np.ones(rises.shape[-1], np.float32), np.einsum("...b,...b->...", rises, rises)


def _resampler(wanted: Array, known: Array) -> Array:
    """The (wanted, known) matrix that interpolates linearly, and holds the values at the ends."""
    places = np.interp(wanted, known, np.arange(len(known)))
    return np.maximum(1 - np.abs(places[:, None] - np.arange(len(known))), 0).astype(np.float32)
