"""Which of some known voices are heard in a few seconds of sound."""

from collections.abc import Sequence

import numpy as np

from unmingle.activity.voices import encoder, speakers
from unmingle.activity.voices.signature import Signature
from unmingle.dsp.arrays import Array
from unmingle.dsp.kmeans import unit

BEST_WINDOWS = 2  # Of the seconds that match a voice better than any other, the best so many count.
EVEN = 0.5  # The cosine that speaks neither for a voice nor against it.
SLOPE = 20.0  # Of the log odds with the cosine.
MOST_AGAINST = -2.0  # A voice under a louder sound is not recognised, so a poor match says little.
FEWEST_FRAMES = 12  # Nobody is recognised by less than half a second of speech.


def recognise(samples: Array, rate: int, voices: Sequence[Signature | None]) -> dict[int, float]:
    """The log odds that (channels, length) samples give for each of the `voices` that has a usable signature."""
    known = {index: voice.direction for index, voice in enumerate(voices) if voice and voice.is_current}
    if not known or rate < encoder.LOWEST_RATE:
        return {}
    speech = encoder.encode([samples], rate)
    if (speech.counts[:, 1] > 0.5).sum() < FEWEST_FRAMES:
        return dict.fromkeys(known, MOST_AGAINST)
    cosines = unit(speakers.windows(speech)) @ np.array(list(known.values())).T
    best = np.sort(cosines * (cosines == cosines.max(1, keepdims=True)), axis=0)[-BEST_WINDOWS:].mean(0)
    return dict(zip(known, np.maximum(SLOPE * (best - EVEN), MOST_AGAINST).tolist(), strict=True))
