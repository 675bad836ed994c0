"""All the lost samples that can be found without marks: dropouts and clicks together."""

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import mask_of, merge, widen
from unmingle.repair.clicks import find_clicks
from unmingle.repair.damage import Kind
from unmingle.repair.dropouts import find_dropouts


def find_damage(samples: Array, rate: int) -> tuple[Array, dict[int, Kind]]:
    """The damaged runs of one channel, in order, and the kind of each by its first sample."""
    dropouts, clicks = find_dropouts(samples, rate), find_clicks(samples, rate)
    lost = widen(mask_of(dropouts, len(samples)), 1)
    # The edges of a dropout look like clicks, and would be reported twice.
    clicks = clicks[np.array([not lost[start:stop].any() for start, stop in clicks], bool)]
    kinds: dict[int, Kind] = dict.fromkeys(dropouts[:, 0].tolist(), "dropout")
    kinds.update((start, "click") for start in clicks[:, 0].tolist())
    return merge(np.concatenate([dropouts, clicks])), kinds
