"""Activity: for each source and moment, the probability that the source sounds.

Marks, voices and calls all write their evidence here. What reads it does not know where the evidence came from.
"""

from collections.abc import Sequence

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import merge, runs_of
from unmingle.dsp.smoothing import moving_mean
from unmingle.io.spans import Span, frames_in

UNKNOWN = np.nan
FAINT = 1e-3  # How much of the freed sound a part gets if it is not known to sound, against one that is.
SILENT = 0.01  # A source that is less likely than this throughout a stretch is not looked for there.
HOLD = 12  # In a pause, the parts that sounded within so many frames keep the room's sound.


class Activity:
    """`probabilities` is (sources, frames), and UNKNOWN where nothing tells. Frame t is centred on sample t·hop.

    It reaches as far as there is evidence, and its last frame holds for whatever follows.
    """

    def __init__(self, sources: int, hop: int, rate: int) -> None:
        self.probabilities, self.hop, self.rate = np.full((sources, 1), UNKNOWN, np.float32), hop, rate

    def observe(self, source: int, probabilities: Array, hop_s: float, first_s: float = 0.0) -> None:
        """Take a source's probabilities from a detector whose frames are `hop_s` apart, starting at `first_s`."""
        times = first_s + hop_s * np.arange(len(probabilities))
        self._reach(times[-1])
        own_times = np.arange(self.probabilities.shape[1]) * (self.hop / self.rate)
        self.probabilities[source] = np.interp(own_times, times, probabilities)

    def apply_marks(self, marks: Sequence[Sequence[Span]], exempt: Sequence[int], length_s: float) -> None:
        """Each source sounds in its own marks. In the marks of another it is silent, unless its row is `exempt`.

        A box says nothing about the other sources, which may be sounding above or below it. A mark may go on past
        `length_s`, which is at least the recording's length.
        """
        self._reach(min(max((span.stop_s for spans in marks for span in spans), default=0), length_s))
        own = [self._frames_in(spans) for spans in marks]
        taken = self._frames_in([span for spans in marks for span in spans if not span.is_box])
        for row, spans in enumerate(marks):
            if spans and row not in exempt:
                self.probabilities[row, taken] = 0
            self.probabilities[row, own[row]] = 1

    def may_sound(self, start: int, stop: int) -> Array:
        """For each source, whether it may sound anywhere in these samples."""
        return np.nan_to_num(self._between(start // self.hop, stop // self.hop + 2), nan=1).max(1) >= SILENT

    def turns(self, source: int, name: str, bridge_s: float) -> list[Span]:
        """The stretches in which a source is likelier to sound than not, joined over pauses of up to `bridge_s`."""
        runs = merge(runs_of(self.probabilities[source] > 0.5), round(bridge_s * self.rate / self.hop))
        times = np.clip(runs - 0.5, 0, self.probabilities.shape[1] - 2) * self.hop / self.rate
        return [Span(start, stop, name) for start, stop in times.tolist() if start < stop]

    def gate(self, parts: Array, start: int, background: int | None) -> None:
        """Move sound out of the (sources, channels, length) parts that are silent, so that they still have one sum.

        The parts begin at sample `start`. What a part gives up goes to those that sound, and where none does, to the
        part `background`.
        """
        first, length = start // self.hop, parts.shape[-1]
        around = self._between(first - HOLD, (start + length) // self.hop + 2 + HOLD)
        known = np.nan_to_num(around)
        # A part's claim on the freed sound is its probability. Where none sounds, the faint claims decide: first those
        # of the parts about which nothing is known, and then those of the parts that sound nearby.
        faint = FAINT * np.where(np.isnan(around), 1, moving_mean(known, HOLD) + FAINT)
        claims = known + faint * (1 - known.max(0))
        if background is not None:
            claims[background] += np.maximum(1 - known.sum(0), 0)
        kept, claims = np.nan_to_num(around, nan=1)[:, HOLD:-HOLD], (claims / claims.sum(0))[:, HOLD:-HOLD]
        if kept.min() == 1:
            return
        rise = np.arange(self.hop, dtype=np.float32) / self.hop

        def per_sample(values: Array) -> Array:
            lines = values[:-1, None] + np.diff(values)[:, None] * rise
            return lines.ravel()[start - first * self.hop :][:length]

        freed = np.zeros_like(parts[0])
        for part, share in zip(parts, kept, strict=True):
            lost = part * per_sample(1 - share)
            part -= lost
            freed += lost
        for part, claim in zip(parts, claims, strict=True):
            part += freed * per_sample(claim)

    def _reach(self, time_s: float) -> None:
        """Lengthen the array to cover this time."""
        lacking = int(time_s * self.rate / self.hop) + 2 - self.probabilities.shape[1]
        self.probabilities = np.pad(self.probabilities, [(0, 0), (0, max(lacking, 0))], "edge")

    def _between(self, first: int, stop: int) -> Array:
        """These frames' probabilities. Past either end, the nearest frame stands in."""
        return self.probabilities.take(np.arange(first, stop), axis=1, mode="clip")

    def _frames_in(self, spans: Sequence[Span]) -> Array:
        return frames_in(spans, self.hop / self.rate, self.probabilities.shape[1])
