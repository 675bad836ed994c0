"""Marked sounds, cut from a spectrogram together with their surroundings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmingle.activity.calls.matching import REACH
from unmingle.activity.calls.shape import CALL_FRAMES
from unmingle.activity.calls.spectra import Frames, background_of, floor_of, rise
from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import mask_of
from unmingle.dsp.smoothing import moving_mean
from unmingle.errors import UnmingleError
from unmingle.io.decoding import Recording
from unmingle.io.spans import Span, times_of

SURROUNDINGS = 8 * CALL_FRAMES  # Frames on each side of a mark, from which its background is estimated.
SLACK = CALL_FRAMES // 2  # A sound may lie this many frames from the middle of its mark.
RUMBLE = 1e-4  # Before the call's range is known, the loudest cell may be rumble that is this much stronger.
FEWEST_UNMARKED = 8  # Frames that it takes to estimate a background. A file cut tightly around a call has none.


@dataclass(frozen=True)
class MarkSpectrogram:
    """The spectrogram of one mark, with SURROUNDINGS frames on each side of its middle."""

    frames: Frames
    powers: Array  # (frames, bins)
    start: float  # The mark's edges, in frames from the excerpt's start.
    stop: float
    unmarked: Array  # (frames,): whether no mark covers the frame.

    @property
    def middle(self) -> int:
        return round((self.start + self.stop) / 2)

    def levels(self, hertz: Array) -> tuple[Array, Array]:
        """The mean power at these frequencies in the mark, and the power that is usual around it."""
        powers = self.powers @ self.frames.filters(hertz)
        inside = powers[int(self.start) : math.ceil(self.stop)].mean(0)
        if self.unmarked.sum() < FEWEST_UNMARKED:
            return inside, np.zeros_like(inside) + floor_of(powers)
        means = moving_mean(powers[self.unmarked], FEWEST_UNMARKED // 2, axis=0)  # So that bursts count in both.
        return inside, np.median(means, axis=0) + RUMBLE * floor_of(powers)

    def rises(self, hertz: Array) -> tuple[Array, Array]:
        """The rises in these bands, for REACH + SLACK frames on each side of the middle, and their background."""
        powers, reach = self.powers @ self.frames.filters(hertz), REACH + SLACK
        has_background = self.unmarked.sum() >= FEWEST_UNMARKED
        background = background_of(powers) if has_background else np.zeros_like(powers[0]) + floor_of(powers)
        padded = np.pad(rise(powers, background), [(reach, reach), (0, 0)])
        return padded[self.middle : self.middle + 2 * reach], background


def cut_marks(
    recording: Recording, frames: Frames, spans: Sequence[Span], marks: Sequence[Span] = ()
) -> list[MarkSpectrogram]:
    """A spectrogram for each of the `spans`. `marks` are all the places that are no background: by default, the spans.

    The recording is read as far as the last span, and is transformed only around them.
    """
    if not spans:
        return []
    edges, marked = times_of(spans) / frames.step_s, times_of(marks or spans) / frames.step_s
    middles = np.minimum(edges.mean(1), 2.0**60).astype(np.int64)  # Even a mistyped time must fit in an integer.
    firsts, lasts = np.maximum(middles - SURROUNDINGS, 0), middles + SURROUNDINGS
    held, seen = [list[Array]() for _ in spans], 0

    def touched(first: int, last: int) -> Array:
        nonlocal seen
        seen = last
        return np.flatnonzero((firsts < last) & (first < lasts))

    for first, powers in frames.powers(recording, wanted=lambda *piece: len(touched(*piece)) > 0):
        for index in touched(first, first + len(powers)):
            held[index].append(powers[max(firsts[index] - first, 0) : lasts[index] - first].copy())
        if seen >= lasts.max():
            break
    spectrograms = []
    for span, (start, stop), first, kept in zip(spans, edges, firsts, held, strict=True):
        if start >= seen:
            late = f"a mark starts at {span.start_s:g} s"
            raise UnmingleError(f"{late}, but {recording.name} is only {seen * frames.step_s:.3g} s long")
        # A span that runs far past the recording's end has nothing but silence around its middle.
        powers = np.concatenate(kept or [np.zeros((1, len(frames.hertz)), np.float32)])
        covered = np.clip(np.stack([np.floor(marked[:, 0]), np.ceil(marked[:, 1])], 1) - first, 0, len(powers))
        unmarked = ~mask_of(covered.astype(np.int64), len(powers))
        start, stop = max(start - first, 0), min(stop - first, len(powers))
        spectrograms.append(MarkSpectrogram(frames, powers, start, max(stop, start + 1e-3), unmarked))
    return spectrograms
