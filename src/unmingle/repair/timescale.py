"""How long a sound holds still, which sets the windows and contexts that restore it."""

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.stft import Stft, fast_size

WINDOWS_S = (0.016, 0.023, 0.032, 0.045, 0.064, 0.09, 0.128, 0.18, 0.256)
SLOWEST_RATE = 2000
"""Slower recordings, such as biosignals, get the sizes in samples that this rate gets."""


def in_samples(seconds: float, rate: int) -> int:
    """The samples that a window or a margin of so many `seconds` has. At slow rates it lasts longer."""
    return max(1, round(seconds * max(rate, SLOWEST_RATE)))


def half_overlapping(size: float) -> Stft:
    """A fast transform with frames of about `size` samples."""
    hop = fast_size(max(2, round(size / 2)))
    return Stft(2 * hop, hop)


def sparsest_window(samples: Array, rate: int) -> int:
    """The window length, in samples, whose spectra have the least sum of magnitudes for the same energy."""

    def spread(stft: Stft) -> float:
        return float(np.abs(stft.analyse(samples)).sum() / np.sqrt(stft.size))

    return min((half_overlapping(in_samples(seconds, rate)) for seconds in WINDOWS_S), key=spread).size
