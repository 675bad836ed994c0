"""The frequencies that a source keeps to, as the boxes around it show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmingle import limits
from unmingle.dsp.arrays import Array
from unmingle.dsp.stft import Stft
from unmingle.io.spans import Span

LEEWAY = 1.5  # Other calls, and the faint edges of the marked ones, may lie this factor beyond the boxes.


@dataclass(frozen=True)
class Band:
    low_hz: float
    high_hz: float

    @classmethod
    def around(cls, marks: Sequence[Span]) -> Band | None:
        """The band that holds all the marks, with some leeway. None unless every mark is a box."""
        if not marks or not all(span.is_box for span in marks):
            return None
        low_hz, high_hz = min(span.low_hz for span in marks), max(span.high_hz for span in marks)
        return cls(float(low_hz / LEEWAY), float(min(high_hz * LEEWAY, limits.HIGHEST_RATE)))

    def check(self) -> None:
        if not 0 <= float(self.low_hz) < float(self.high_hz):
            raise ValueError("its band is impossible")

    def reaches(self, centres_hz: Array) -> Array:
        """Which of some overlapping bands it touches. Each reaches from the centre below it to the one above."""
        return (np.r_[0, centres_hz[:-1]] < self.high_hz) & (self.low_hz < np.r_[centres_hz[1:], np.inf])

    def within(self, samples: Array, rate: int, stft: Stft) -> Array:
        """What (channels, length) samples hold in this band, to within a bin of `stft`."""
        inside = self.reaches(np.linspace(0, rate / 2, stft.bins))
        return stft.synthesise(stft.analyse(samples - samples.mean(1, keepdims=True)) * inside, samples.shape[1])
