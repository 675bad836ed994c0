"""Clipping that is no longer flat, because the audio was since resampled or went through a lossy codec.

The clipped samples then scatter about their level, and make a bump near the end of the histogram. So do the peaks of
a sine, and of music that a limiter holds under a ceiling. A bump is therefore only a suspicion, which `trial` tests.
"""

from dataclasses import dataclass

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.repair.levels import Histogram, Levels, flat_levels

WIDTHS = np.geomspace(0.0025, 0.25, 14)
"""The half-widths at which a bump is looked for, as shares of its level."""
LEVELS = np.geomspace(0.15, 1, 946)[:, None]
"""The levels at which it is looked for, as shares of the furthest sample: a codec can overshoot several times over."""
CHANCE = 20
"""Samples that are added to those around a bump, so that a handful cannot make one."""
SHARPNESS = 1.0
"""The least ratio of a bump's samples to those around it. The tail of unclipped sound gives about 0.5."""
SHARE = 0.08
"""A bump holds this share of the samples that pass half its level. Less is a loud master's occasional peak."""
OVERSHOOTS = 0.005
"""The most samples that pass twice the level, as a share of those in the bump. More are sound, and no codec's error."""
FILLING = 0.1
"""The least ratio of samples half-way to the level to those in the bump. A square wave has none half-way."""
SPIKE, SKIRT = 0.3, 1.0
"""A bump is flat clipping if a spike makes this share of it, and the samples just inside it are no denser than this.

The measure is that of SHARPNESS, so an even density gives 0.5.
"""
MARGIN_PER_WIDTH, LEAST_MARGIN, MOST_MARGIN = 2.2, 0.05, 0.35
"""Samples within a margin of the level count as clipped. It is MARGIN_PER_WIDTH times the bump's half-width, plus
LEAST_MARGIN of the level, and at most MOST_MARGIN of the level.

To trust a clipped sample costs far more than to doubt an intact one, and codecs ring at the corners.
"""


@dataclass(frozen=True)
class _Bump:
    level: float  # From the channel's median, outwards.
    width: float = 0.0  # From the level to the bump's inner edge.

    @property
    def margin(self) -> float:
        wanted = MARGIN_PER_WIDTH * self.width + LEAST_MARGIN * self.level
        return min(wanted, MOST_MARGIN * self.level) if self.width else 0.0


def blurred_levels(histogram: Histogram) -> tuple[Levels, Levels] | None:
    """If a channel's histogram has a bump: the levels at which it would be clipped, and the bumps' inner edges."""
    values, counts, centre, flat = histogram.values, histogram.counts, histogram.median, flat_levels(histogram)
    below = _bump(centre - values[::-1], counts[::-1], counts[0] + counts[values <= flat.low][1:].sum())
    above = _bump(values - centre, counts, counts[-1] + counts[values >= flat.high][:-1].sum())
    if not (below or above):
        return None
    below, above = below or _Bump(centre - flat.low), above or _Bump(flat.high - centre)
    low, high = centre - below.level, centre + above.level
    return Levels(low, high, (below.margin, above.margin)), Levels(low + below.width, high - above.width)


def _bump(distances: Array, counts: Array, spike: int) -> _Bump | None:
    """The sharpest bump on one side, given each bin's distance from the median, in rising order.

    A `spike` of flat clipping at the very end is no bump, unless a codec's errors lie behind it. They do where a
    decoder has clipped its own overshoots again, to write integers.
    """
    if distances[-1] <= 0:
        return None
    totals = np.r_[np.cumsum(counts[::-1])[::-1], 0]

    def beyond(distance: Array | float) -> Array:
        return totals[np.searchsorted(distances, distance)]

    levels = distances[-1] * LEVELS
    inside = beyond(levels * (1 - WIDTHS)) - beyond(levels * (1 + WIDTHS))
    sharpness = inside / (beyond(levels * (1 - 3 * WIDTHS)) - inside + CHANCE)
    row, column = np.unravel_index(sharpness.argmax(), sharpness.shape)
    edge = float(levels[row, 0] * (1 - WIDTHS[column]))
    count = int(beyond(edge))
    level = float(distances[np.count_nonzero(totals > count / 2) - 1])

    behind = beyond(level * (1 - 2 * WIDTHS)) - spike
    skirt = (behind / (beyond(level * (1 - 6 * WIDTHS)) - spike - behind + CHANCE)).max()
    is_flat = spike >= SPIKE * count and skirt < SKIRT
    is_bump = sharpness[row, column] >= SHARPNESS and count >= SHARE * beyond(0.5 * level)
    is_filled = beyond(0.25 * level) - beyond(0.75 * level) >= FILLING * count
    is_outermost = beyond(2 * level) <= OVERSHOOTS * count
    return _Bump(level, level - edge) if is_bump and is_filled and is_outermost and not is_flat else None
