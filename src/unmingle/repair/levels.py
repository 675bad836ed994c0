"""The levels at which a channel was clipped, found as spikes at the ends of its histogram."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from unmingle.dsp.arrays import Array

BINS = 1 << 16
"""Over the range of a channel. One bin is at most one 16-bit step."""
SPREAD = 0.015
"""Dither scatters clipped samples over no more than this share of the range."""
SPIKE, BEHIND = 4, 8
"""A spike holds SPIKE times as many samples, and SPIKE more, than any of the next BEHIND bins that hold some."""


@dataclass(frozen=True)
class Levels:
    """Samples at or beyond these are clipped. A side that is not clipped has an infinite level.

    Where a codec has blurred the clipping, so are those within the low and the high side's `margins`.
    """

    low: float
    high: float
    margins: tuple[float, float] = (0.0, 0.0)

    def bounds(self, samples: Array) -> tuple[Array, Array]:
        """The least and the most that each sample can have been."""
        lower = upper = samples
        if any(self.margins):  # What lies beyond a blurred level is the codec's error, and says nothing of the peak.
            lower = upper = np.clip(samples, self.low, self.high)
        low, high = self.low + self.margins[0], self.high - self.margins[1]
        return np.where(samples <= low, -np.inf, lower), np.where(samples >= high, np.inf, upper)

    def clipped(self, samples: Array) -> Array:
        """Which samples are clipped."""
        return np.less(*self.bounds(samples))


UNCLIPPED = Levels(-np.inf, np.inf)


@dataclass(frozen=True)
class Histogram:
    """One channel's samples, counted in BINS from the `lowest` to the `highest`, and exactly at those two."""

    lowest: float
    highest: float
    counts: Array
    at_low: int
    at_high: int

    @property
    def values(self) -> Array:
        """The middle of each bin."""
        return self.lowest + (np.arange(BINS) + 0.5) * _bin_width(self.lowest, self.highest)

    @property
    def median(self) -> float:
        return float(self.values[np.searchsorted(np.cumsum(self.counts), self.counts.sum() / 2)])


def histograms(blocks: Callable[[], Iterable[Array]], channels: int) -> list[Histogram]:
    """The histogram of each channel. `blocks` gives the (channels, length) samples, and is called twice."""
    ends = np.tile([np.inf, -np.inf], (channels, 1))
    for block in blocks():
        ends[:, 0], ends[:, 1] = np.minimum(ends[:, 0], block.min(axis=1)), np.maximum(ends[:, 1], block.max(axis=1))
    counts, exact = np.zeros((channels, BINS), np.int64), np.zeros((channels, 2), np.int64)
    for block in blocks():
        for index, samples in enumerate(block):
            bins = ((samples - ends[index, 0]) / _bin_width(*ends[index])).astype(np.intp)
            counts[index] += np.bincount(np.minimum(bins, BINS - 1), minlength=BINS)
            exact[index] += [np.count_nonzero(samples == end) for end in ends[index]]
    return [
        Histogram(low, high, each, at_low, at_high)
        for (low, high), each, (at_low, at_high) in zip(ends.tolist(), counts, exact.tolist(), strict=True)
    ]


def flat_levels(histogram: Histogram) -> Levels:
    """The levels of clipping that is still flat."""
    width = _bin_width(histogram.lowest, histogram.highest)
    low = histogram.lowest + width * _depth(histogram.counts, histogram.at_low)
    return Levels(low, histogram.highest - width * _depth(histogram.counts[::-1], histogram.at_high))


def _bin_width(lowest: float, highest: float) -> float:
    return max(highest - lowest, 1e-300) / BINS


def _depth(histogram: Array, exact: int) -> float:
    """How many bins the spike at the start of `histogram` takes, given the `exact` count at its very end.

    It is 0 for a single value, and −∞ for no spike. Empty bins are passed over, since coarse samples leave many.
    """
    places = np.flatnonzero(histogram)
    counts = histogram[places]
    if not (near := counts[places <= SPREAD * BINS]).size:
        return -np.inf

    def stands_out(count: int, first_behind: int) -> bool:
        # A sine dwells at its peaks too, but in no bin more than 2.5 times as long as in the next.
        behind = counts[first_behind : first_behind + BEHIND]
        return bool(behind.size and count >= SPIKE * (behind.max() + 1))

    mode = int(near.argmax())
    stop = 2 * mode + 1  # Dither scatters to both sides alike.
    while stop < len(near) and stands_out(counts[stop], stop + 1):
        stop += 1
    if not stands_out(counts[mode], stop):
        return -np.inf
    return 0.0 if stop == 1 and 2 * exact > counts[0] else float(places[stop - 1] + 1)
