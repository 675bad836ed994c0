"""Take the noise out of a file, with no example of it."""

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.smoothing import moving_maximum, moving_mean
from unmingle.methods.blind.analysis import analyse
from unmingle.methods.blind.filtering import HOLD, REACH, widening


class Enhancement:
    """One recording's chunks, in order. It keeps speech and music, or where there is neither, all but steady noise.

    The channels share their filter, so a stereo image stays as it is. A constant offset stays too.
    """

    def __init__(self, rate: int, *, only_speech: bool = False) -> None:
        self.rate, self.only_speech = rate, only_speech
        self.heard = np.zeros(0, np.float32)  # For the last chunk's frames, how surely they held speech or music.

    def wanted(self, samples: Array) -> Array:
        """What is kept of the next (channels, length) chunk."""
        found = analyse("enhancer", samples, self.rate)
        self.heard = np.concatenate([self.heard[-HOLD:], np.maximum(found.speech, found.music)])
        either = moving_mean(moving_maximum(self.heard, HOLD), REACH)[-len(found.speech) :]
        return found.through(widening(found.filters, found.music, either)[0 if self.only_speech else -1]) + found.offset


def has_speech_or_music(samples: Array, rate: int) -> bool:
    found = analyse("enhancer", samples, rate)
    return bool(max(found.speech.max(), found.music.max()) > 0.5)
