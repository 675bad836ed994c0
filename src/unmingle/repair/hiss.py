"""The steady noise under a sound without pauses, such as music, and a Wiener filter that takes only that out.

Music has no pauses to learn a noise from, and its quietest moments are music too. But between the partials a steady
noise shows as a level that the spectrum comes down to again and again, and never passes. What lies between the partials
of clean music rises and falls with the playing, and so has no such floor.
"""

from collections.abc import Sequence

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.smoothing import moving_mean
from unmingle.dsp.stft import Stft, power
from unmingle.repair.timescale import half_overlapping, in_samples

FRAME_S = 0.128
SHORTEST_S = 1.0
"""The least audio in which a floor can be found."""
BAND = 32
"""The bins in a band. Its level is their lower quartile, which a few partials do not move."""
QUARTILE = -np.log(0.75)
"""The lower quartile of a noise's power in a bin, over its mean."""
REACH = 2
"""A level is averaged over so many frames on each side."""
LOWEST, LOW = 0.05, 0.3
"""Quantiles of a band's level over time. If there is a floor, both lie on it."""
FLAT, SLOPING = 1.25, 1.5
"""The ratio of those two quantiles for steady noise, and the ratio above which nothing is taken for noise."""
TOP_HZ, TOP_SHARE, SLACK = 7000.0, 0.43, 1.3
"""A floor is no steeper than pink noise, give or take the slack, up to this frequency or this share of the rate.

Dense music is as steady as a noise, but falls off faster. Above the top, a codec may have emptied the spectrum.
"""
BIAS = 1.15
"""The mean level of steady noise, over its LOW quantile."""
OVERSUBTRACTION, LEAST_GAIN = 1.2, 0.1
"""Both keep the noise's chance peaks from standing out as chirps."""
LONE_SHARE = 0.25
"""A bin counts by its mean over the frames nearby, or by this share of its own power if that is more."""


def _transform(rate: int) -> Stft:
    return half_overlapping(in_samples(FRAME_S, rate))


def find_floor(stretches: Sequence[Array], rate: int) -> Array:
    """The magnitude of the steady noise in each bin, given `stretches` of one channel."""
    stft = _transform(rate)
    bands, scale = stft.bins // BAND, max(np.abs(each).max() for each in stretches) or 1
    powers = (power(stft.analyse(each / scale)[1:-2, : bands * BAND]) for each in stretches)
    levels = np.concatenate([np.quantile(each.reshape(-1, bands, BAND), 0.25, axis=2) for each in powers])
    lowest, low = np.quantile(moving_mean(levels, REACH, axis=0), [LOWEST, LOW], axis=0) + 1e-30
    trust = np.clip((SLOPING - low / lowest) / (SLOPING - FLAT), 0, 1)
    hertz = (np.arange(bands) + 0.5) * BAND * rate / stft.size
    flattened = np.where(hertz <= min(TOP_HZ, TOP_SHARE * rate), low * hertz, np.inf)  # Level, for pink noise.
    ceiling = SLACK * np.minimum.accumulate(flattened[::-1])[::-1] / hertz
    floor = np.log(np.minimum(low, ceiling) * (BIAS / QUARTILE) * (trust + 1e-3))
    floor = np.interp(np.arange(stft.bins) * rate / stft.size, hertz, floor)
    return (scale * np.exp(floor / 2)).astype(np.float32)


def hiss_of(samples: Array, rate: int, floor: Array) -> Array:
    """The part of one channel's `samples` that is the steady noise with this `floor`."""
    stft = _transform(rate)
    spectra = stft.analyse(samples - np.float32(samples.mean(dtype=np.float64)))
    ratios = np.minimum(np.abs(spectra) / (floor + 1e-30), 1e6) ** 2
    # A bin that is far over the floor speaks for itself. A fainter one needs its neighbours in time.
    ratios = np.maximum(moving_mean(ratios, REACH, axis=0), ratios * LONE_SHARE)
    spectra *= OVERSUBTRACTION / np.maximum(ratios, OVERSUBTRACTION / (1 - LEAST_GAIN))
    return stft.synthesise(spectra, len(samples))
