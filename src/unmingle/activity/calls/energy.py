"""How much of a recording's energy lies in the finds of a call."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unmingle.activity.calls.shape import Call
from unmingle.dsp.intervals import mask_of
from unmingle.io.decoding import Recording
from unmingle.io.spans import Span, times_of


def share_of_energy(recording: Recording, call: Call, finds: Sequence[Span]) -> float:
    """The share, from 0 to 1, in the call's band during the `finds`. What sounds under the call counts too."""
    frames = replace(call.frames(recording.rate), top_hz=np.inf)
    bin_hz = recording.rate / frames.size
    in_band = (call.low_hz - bin_hz <= frames.hertz) & (frames.hertz <= call.high_hz + bin_hz)
    runs = np.rint(times_of(finds) / frames.step_s).astype(np.intp)
    inside = total = 0.0
    for first, powers in frames.powers(recording):
        inside += float(powers[mask_of(runs - first, len(powers))][:, in_band].sum(dtype=np.float64))
        total += float(powers.sum(dtype=np.float64))
    return inside / total if total else 0.0
