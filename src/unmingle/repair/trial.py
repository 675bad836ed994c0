"""Whether a channel is clipped, decided by restoring a few excerpts of it.

A histogram cannot tell clipped peaks from those that a limiter has brought to one height. The solver can: it rebuilds
a rounded peak as it was, and a clipped one much higher.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import lengths, runs_of
from unmingle.repair.levels import UNCLIPPED, Histogram, Levels, flat_levels
from unmingle.repair.peaks import restore_peaks
from unmingle.repair.plateaus import blurred_levels

EXCERPTS, EXCERPT_S = 5, 0.3
"""The trial restores so many excerpts, of this length."""

BLURRED_GROWTH = 0.15
"""Blurred peaks must grow by this share of the level. Clipping to 15 dB of SDR takes off about 0.3."""
FEWEST_PEAKS = 20
"""Fewer peaks than this can share a height by chance."""
VARIETY = 0.25
"""The least deviation of the peaks' growth, over its mean. A flat-topped test tone has one height."""
JUMP_S, JUMPING = 50e-6, 0.8
"""In a synthesiser's square or sawtooth wave, this share of the peaks fall to the other side in this time."""

FLAT_RUN, FLAT_GROWTH = 3.0, 0.015
"""A limiter's peaks touch its ceiling for fewer samples than this on average, and grow by less than this share."""


@dataclass(frozen=True)
class _Peaks:
    """A channel's suspect peaks: their `count`, the `samples` in them, and `excerpts` that are typical of them."""

    count: int
    samples: int
    excerpts: list[Array]


def clipping_levels(histogram: Histogram, pieces: Callable[[], Iterable[Array]], rate: int) -> Levels:
    """The levels at which one channel was clipped, whether or not the clipping is still flat.

    `pieces` gives the channel's samples, EXCERPT_S at a time. It is called only if the `histogram` raises a suspicion.
    """
    centre = histogram.median
    if suspicion := blurred_levels(histogram):
        levels, edges = suspicion
        peaks = _gather(pieces(), edges, histogram)
        if peaks.count >= FEWEST_PEAKS and _jumping(peaks, edges, centre, rate) < JUMPING:
            growth, of_each_peak = _growth(peaks, levels, edges, centre, rate)
            if growth >= BLURRED_GROWTH and of_each_peak.std() >= VARIETY * of_each_peak.mean():
                return levels
    if (levels := flat_levels(histogram)) == UNCLIPPED:
        return levels
    peaks = _gather(pieces(), levels, histogram)
    if peaks.samples < FLAT_RUN * peaks.count and _growth(peaks, levels, levels, centre, rate)[0] < FLAT_GROWTH:
        return UNCLIPPED
    return levels


def _gather(pieces: Iterable[Array], edges: Levels, histogram: Histogram) -> _Peaks:
    """The peaks that pass the `edges`. The excerpts lie at equal steps through their samples."""
    beyond = histogram.counts[edges.clipped(histogram.values)].sum()
    at_ends = edges.clipped(np.array([histogram.lowest, histogram.highest])) @ [histogram.at_low, histogram.at_high]
    due = (np.arange(EXCERPTS) + 0.5) / EXCERPTS * max(beyond, at_ends)
    count, seen, excerpts = 0, 0, []
    for piece in pieces:
        runs = runs_of(edges.clipped(piece))
        count, before, seen = count + len(runs), seen, seen + int(lengths(runs).sum())
        if ((before < due) & (due <= seen)).any():
            excerpts.append(piece.copy())
    return _Peaks(count, seen, excerpts)


def _jumping(peaks: _Peaks, edges: Levels, centre: float, rate: int) -> float:
    """The share of the peaks' samples whose peak starts or ends with a jump across the `centre`."""
    samples, reach = np.concatenate(peaks.excerpts), round(JUMP_S * rate)
    runs, sides = runs_of(edges.clipped(samples)), np.pad(samples > centre, reach, "edge")
    first, last = runs[:, 0] + reach, runs[:, 1] - 1 + reach
    jumps = (sides[first - reach] != sides[first]) | (sides[last + reach] != sides[last])
    return float(np.average(jumps, weights=lengths(runs)))


def _growth(peaks: _Peaks, levels: Levels, edges: Levels, centre: float, rate: int) -> tuple[float, Array]:
    """How far the samples beyond the `edges` grow: in a typical excerpt as a share of the level, and at each peak."""
    scale = max(level for level in (centre - levels.low, levels.high - centre) if np.isfinite(level))
    samples = np.concatenate(peaks.excerpts)
    restored = restore_peaks(samples, *levels.bounds(samples), rate)
    growth, suspect = (restored - samples) * np.where(samples >= edges.high, 1, -1), edges.clipped(samples)
    excerpt = np.repeat(np.arange(len(peaks.excerpts)), [len(each) for each in peaks.excerpts])[suspect]
    typical = np.median(np.bincount(excerpt, growth[suspect]) / np.bincount(excerpt))
    return float(typical) / (scale or 1), np.array([growth[start:stop].max() for start, stop in runs_of(suspect)])
