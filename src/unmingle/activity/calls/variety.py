"""How much a call's examples differ, and what is left of them in a saved model."""

from dataclasses import replace

import numpy as np

from unmingle.activity.calls.learning import mean_patch
from unmingle.activity.calls.shape import Call
from unmingle.activity.calls.views import distance, levels, nearest, normalised, views, whole_view
from unmingle.dsp.arrays import Array

SPEECH_HZ, SPEECH_S = 1000.0, 1.0  # A range that starts lower than this is a sign of speech, and so is a longer sound.
# The least correlation between the examples of a call, with no sign of speech, with one, and with both. Phrases of
# speech correlate somewhat by chance.
ALIKE = (0.25, 0.45, 0.75)
PAIR_ALIKE = 0.8  # The mean of only two examples hides neither, so they must be nearly the same.
FAINT = -0.8  # Examples whose level is under this are blurred by noise.


def variety(call: Call) -> Array:
    """The VARIETY_MEASURES numbers that say how the examples differ: in each view, and in level, length and pitch."""
    if call.variety is not None:
        return call.variety
    count, known = len(call.patches), views(call.patches)
    apart = [distance((normalised(each.sum(0) - each) * each).sum(1)) for each in known]  # Each from the others' mean.
    closest, loudness = nearest(known[0] @ known[0].T - 2 * np.eye(count)), levels(call.patches)
    numbers = [1 / count, count == 1, *np.mean(apart, axis=1), apart[0].std(), closest.mean()]
    return np.array([*numbers, loudness.mean(), loudness.std(), *call.warps.std(0)], np.float32)


def averaged(call: Call) -> Call:
    """The call with its examples' mean in their place. Whatever only one of them held, such as a word, is a blur."""
    if call.variety is not None:
        return call
    patch, warp = mean_patch(call.patches)[None], call.warps.mean(0, keepdims=True)
    return replace(call, patches=patch, warps=warp, variety=variety(call), others=None)


def is_repeated(call: Call) -> bool:
    """Whether there are several examples, of which most are alike."""
    if (count := len(known := whole_view(call.patches))) < 2:
        return False
    needed = ALIKE[(call.low_hz < SPEECH_HZ) + (call.duration_s > SPEECH_S)]
    return float(np.median((known @ known.T)[np.triu_indices(count, 1)])) >= (needed if count > 2 else PAIR_ALIKE)


def is_faint(call: Call) -> bool:
    return float(levels(call.patches).mean()) < FAINT
