"""The background of a recording: where it is alone, and whether a mark holds anything else.

Powers are (frames, bands), with a mean near 1. Sets of frames are boolean masks.
"""

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import widen
from unmingle.dsp.smoothing import moving_mean

DEPTH = 1e-6  # Added to a power before its logarithm, so that levels stop 60 dB under the mean.
BLOCK = 3  # Frames are judged together with so many on either side: a quarter of a second in all.
QUIET_SHARE = 0.1  # Of the frames, before their neighbours join them. More lets in the faint ends of the sources.
FEWEST_FRAMES = 32  # A background is learned from at least a second.
UNDER_DB = -12  # A background is taken to go on under a mark whose floor is no further than this below its own.
SILENCE_DB = 10  # Frames that are this far under the quietest marked ones are silence.
QUIETEST, FLOOR, PEAK = 0.05, 0.1, 0.9  # The quantiles over time that stand for each of these.
PROMINENT_BANDS = 8  # A sound need stand out in only this many bands.
LACKING_WEIGHT = 0.7  # Of the decibels by which a mark's peaks fall short of the recording's, against its contrast.


def decibels(powers: Array) -> Array:
    return 10 * np.log10(powers + DEPTH)


def quietest(powers: Array, among: Array) -> Array:
    """Those frames of `among` whose spectra rise least over the recording's median spectrum."""
    if among.sum() <= FEWEST_FRAMES:
        return among
    logs = decibels(moving_mean(powers, BLOCK, axis=0))
    rise = np.maximum(logs - np.median(logs, axis=0), 0).mean(1)
    share = max(QUIET_SHARE, FEWEST_FRAMES / among.sum())
    return widen(among & (rise <= np.quantile(rise[among], share)), 1) & among


def above_silence(powers: Array, marked: Array) -> Array:
    """The frames that are not far under the quietest marked ones. A fade or a dithered lead-in is no background."""
    levels = decibels(moving_mean(powers.mean(1), 1))
    return levels > np.quantile(levels[marked], QUIETEST) - SILENCE_DB


def contrast_db(powers: Array, marked: Array, other: Array, bands: int) -> float:
    """How far the `marked` frames stand over the `other` ones, on average over the `bands` bands where it is most."""
    return float(np.sort(decibels(powers[marked].mean(0)) - decibels(powers[other].mean(0)))[-bands:].mean())


def prominence_db(powers: Array, marked: Array, unmarked: Array) -> float:
    """High for a mark on a sound, and near or under 0 for a mark on the background alone.

    A sound stands over the recording's quietest frames. But so does a background that varies, such as music. What
    gives that away is that the recording elsewhere has more than the mark does, so that counts against it.
    """
    blocks = moving_mean(powers, BLOCK, axis=0)
    peaks = [decibels(np.quantile(blocks[frames], PEAK, axis=0)) for frames in (marked, unmarked)]
    lacking = min(float((peaks[0] - peaks[1]).mean()), 0)
    return contrast_db(powers, marked, quietest(powers, unmarked), PROMINENT_BANDS) + LACKING_WEIGHT * lacking


def lies_under(powers: Array, background: Array, marked: Array) -> bool:
    """Whether the sound of the `background` frames goes on in the `marked` ones.

    If it does, the marks' quietest moments are not much quieter than the background's own.
    """
    blocks = moving_mean(powers, 1, axis=0)
    own, there = (np.quantile(blocks[frames], FLOOR, axis=0) for frames in (background, marked))
    return bool(np.average(decibels(there) - decibels(own), weights=np.sqrt(own) + DEPTH) > UNDER_DB)
