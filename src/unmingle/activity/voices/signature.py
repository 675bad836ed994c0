"""A voice's signature: one direction among the encoder's embeddings, the same in any recording of that voice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmingle.activity.voices import encoder
from unmingle.dsp.arrays import Array, ceil_div
from unmingle.dsp.kmeans import unit

GLANCE_S = 6.0  # So much of the examples tells whether they are a voice at all.
MOST_S = 30.0  # More than this hardly changes a signature.
# The least share of a voice's examples, by loudness, that is one person's speech. Some animals reach the lower figure,
# so it serves only where there is a second voice, and so a conversation to lose.
SURELY_SPEECH, LIKELY_SPEECH = 0.72, 0.5
SHORTEST_S = 0.3  # Examples that are shorter in all get no signature.


@dataclass(frozen=True, eq=False)
class Signature:
    """A speaker's mean embedding. As a mean over time, it tells nothing of what was said."""

    direction: Array  # (DIMENSIONS,), of unit length.
    version: int  # Of the encoder's weights.

    @property
    def is_current(self) -> bool:
        return self.version == encoder.version()

    def check(self) -> None:
        """Raise ValueError unless some encoder could have produced this."""
        if type(self.version) is not int or self.version < 0:
            raise ValueError("its signature has no version")
        if self.direction.ndim != 1 or abs(np.linalg.norm(self.direction) - 1) > 0.01:
            raise ValueError("its signature is impossible")
        if self.is_current and len(self.direction) != encoder.DIMENSIONS:
            raise ValueError("its signature has the wrong size")


def signature_of(clips: Sequence[Array], rate: int, least_share: float = SURELY_SPEECH) -> Signature | None:
    """The signature of the voice in mono `clips`, or None if they hold something else."""
    if rate < encoder.LOWEST_RATE or sum(map(len, clips)) < SHORTEST_S * rate:
        return None
    samples = np.concatenate(clips)
    for seconds in (GLANCE_S, MOST_S):
        speech = encoder.encode([_middles(samples, int(seconds * rate))[None]], rate)
        if speech.share_of_one() < least_share:
            return None
        if len(samples) <= seconds * rate:
            break
    return Signature(unit(speech.sums(speech.counts[None, :, 1])[0]), encoder.version())


def is_mostly_speech(samples: Array, rate: int) -> bool:
    """Whether, at a glance, somebody speaks in the loud moments of (channels, length) samples."""
    speech = encoder.encode([_middles(samples[np.ptp(samples, axis=1).argmax()], int(GLANCE_S * rate))[None]], rate)
    return bool(np.average(speech.present, weights=speech.loudness + 1e-12) > LIKELY_SPEECH)


def _middles(samples: Array, length: int) -> Array:
    """About `length` of the samples, taken from the middle of each third of them."""
    thirds = np.array_split(samples, 3)
    return np.concatenate([third[max(len(third) - length // 3, 0) // 2 :][: ceil_div(length, 3)] for third in thirds])
