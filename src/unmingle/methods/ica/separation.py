"""Separation at any rate and level, channel by channel."""

from collections.abc import Sequence

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.metrics import energy
from unmingle.methods.ica.bands import resample, with_top_band, without_pauses, without_rumble
from unmingle.methods.ica.basis import Basis
from unmingle.methods.ica.gains import estimate_shares
from unmingle.methods.ica.inference import infer
from unmingle.progress import Progress, ignore_progress, portions


def separate(mixture: Array, rate: int, bases: Sequence[Basis], *, progress: Progress = ignore_progress) -> Array:
    """The parts (sources, channels, frames) of `mixture` (channels, frames), one for each basis. They sum to it."""
    steps = portions(progress, len(mixture))
    parts = np.zeros((len(bases), *mixture.shape), np.float32)
    for index, channel in enumerate(mixture):
        if peak := np.abs(channel).max(initial=0):
            parts[:, index] = peak * _separate_channel(channel / peak, rate, bases, steps[index])
    parts += (mixture - parts.sum(axis=0)) / len(bases)  # The offset and the rumble.
    progress(1.0)
    return parts


def _separate_channel(channel: Array, rate: int, bases: Sequence[Basis], progress: Progress) -> Array:
    channel = without_rumble(channel, rate)
    low_rate = min(rate, *(basis.rate for basis in bases))
    low = resample(channel, rate, low_rate)
    sounding = without_pauses(low, low_rate)
    level = (energy(sounding) / len(sounding)) ** 0.5
    if level < 1e-9:
        parts = np.zeros((len(bases), len(low)), np.float32)
    else:
        shares = estimate_shares(low / level, low_rate, bases)
        parts = level * infer(low / level, low_rate, bases, shares, progress)
    return parts if low_rate == rate else with_top_band(parts, low_rate, channel, rate, bases)
