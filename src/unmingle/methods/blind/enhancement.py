"""Take the noise out of a file, with no example of it."""

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.metrics import ratio_db
from unmingle.dsp.smoothing import moving_maximum, moving_mean
from unmingle.dsp.stft import power
from unmingle.methods.blind.analysis import Analysis, analyse
from unmingle.methods.blind.filtering import HOLD, REACH, Keep, widening

# The filter for music may take a drum or a scrape for noise. So it is used only as far as there is a sign of any: as
# the steady noise rises through this range, in dB against the whole.
NOISY_DB = -40, -25


class Enhancement:
    """One recording's chunks, in order. It keeps speech and music, or where there is neither, all but steady noise.

    The channels share their filter, so a stereo image stays as it is. A constant offset stays too.
    """

    def __init__(self, rate: int, *, only_speech: bool = False) -> None:
        self.rate, self.only_speech = rate, only_speech
        self.heard = np.zeros(0, np.float32)  # For the last chunk's frames, how surely they held speech.

    def wanted(self, samples: Array) -> Array:
        """What is kept of the next (channels, length) chunk."""
        found = analyse("enhancer", samples, self.rate)
        self.heard = np.concatenate([self.heard[-HOLD:], found.speech])
        spoken = moving_mean(moving_maximum(self.heard, HOLD), REACH)[-len(found.speech) :]
        music = found.music * (spoken + (1 - spoken) * _noisiness(found))
        return found.through(widening(found.filters, music, spoken)[0 if self.only_speech else -1]) + found.offset


def _noisiness(found: Analysis) -> np.float32:
    powers = found.cells.pool(power(found.spectra))
    steady = powers * np.square(1 - found.filters[Keep.ALL_BUT_STEADY_NOISE, 0])
    return np.float32(np.interp(ratio_db(steady.sum(), powers.sum()), NOISY_DB, (0, 1)))


def has_speech_or_music(samples: Array, rate: int) -> bool:
    found = analyse("enhancer", samples, rate)
    return bool(max(found.speech.max(), found.music.max()) > 0.5)
