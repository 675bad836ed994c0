"""The templates' fit of live audio: one frame at a time, with the last few seconds in place of a whole file."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import Grid
from unmingle.methods.templates.dictionary import prepare_for
from unmingle.methods.templates.fitting import Fit, Fitter
from unmingle.methods.templates.model import Templates
from unmingle.methods.templates.rest import generic_fitter

MEMORY = 160  # Frames: 5 s.
REVIEW = 8  # Frames between reviews, at which the level and the dictionaries are taken anew from the memory.
OUTLIER = 10  # A frame counts as at most this many times the 80th percentile, so that one bang does not set the level.


class Tracker:
    """Fits each frame as it comes. With `rest`, the generic templates make one more part."""

    def __init__(self, models: Sequence[Templates], cells: Grid, *, rest: bool) -> None:
        self._models, self._cells, self._rest = models, cells, rest
        self._frames, self._fits = deque[Array](maxlen=MEMORY), deque[Array](maxlen=MEMORY)
        self._follow: Callable[[Array], Fit]
        self._scale, self._loudest = np.float32(1), 0.0
        self.age = REVIEW  # Frames since the last review.

    def step(self, magnitudes: Array) -> Array:
        """From the (1, cells) magnitudes of a frame that is not silent, to the parts' fits: (parts, 1, cells)."""
        self._frames.append(magnitudes[0])
        self.age += 1
        # A review comes early at the start, while the memory is short, and when the level leaps.
        if self.age >= min(REVIEW, len(self._frames) // 4) or magnitudes.sum() > 2 * self._loudest:
            self._review()
        fits = self._follow(magnitudes / self._scale).parts() * self._scale
        self._fits.append(fits[:, 0])
        return fits

    def memory(self) -> tuple[Array, Array]:
        """The recent magnitudes, (frames, cells), and their fits, (parts, frames, cells)."""
        return self._limited(), np.stack(self._fits, axis=1)

    def _limited(self) -> Array:
        """The recent magnitudes, with each outlier turned down."""
        frames = np.array(self._frames)
        levels = frames.sum(1, keepdims=True)
        return frames * np.minimum(OUTLIER * np.sort(levels, axis=0)[len(levels) * 4 // 5] / levels, 1)

    def _review(self) -> None:
        """Take the level, the bandwidth and the rest's floor anew from the memory."""
        frames = self._limited()
        self._scale, self._loudest, self.age = frames.mean(), float(np.sum(self._frames, axis=1).max()), 0
        frames /= self._scale
        dictionaries = prepare_for(frames, self._models, self._cells)
        if self._rest:
            self._follow = generic_fitter(frames, dictionaries, self._cells)
        else:
            self._follow = Fitter(dictionaries)
