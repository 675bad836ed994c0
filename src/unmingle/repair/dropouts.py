"""Dropouts: runs of zeros or of one held value that break into sound."""

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import lengths, runs_of
from unmingle.repair.timescale import in_samples
from unmingle.repair.toeplitz import autocorrelation, whitener

FEWEST = 4
"""Equal samples in a dropout. Shorter runs occur by chance, and if they break the sound they are found as clicks."""
LONGEST_S = 1.0
"""A longer silence is a pause."""
SURPRISE = 8
"""Chance must give a run less than once in 10 to this power."""
MOST_REPEATS = 0.1
"""Sound that repeats more than this share of its samples is too coarse to show a dropout."""
ORDER = 16
"""Of the filter that predicts whether the run's first sample is still intact."""
EDGE_S, SURROUNDINGS_S = 0.004, 0.5
"""How much is looked at on each side of a run: right beside it, and all around it."""
EXTREME = 0.01
"""A held value that is within this share of the range from an extreme is clipping."""
FADED, FADED_OUT = 0.1, 0.01
"""Sound has faded if its level beside the run is under the first share of that nearby, or the second of all around."""
SHORTEST_REST_S = 0.005
"""No beeper rests for less between its beeps."""
LONGEST_BEEP = 12
"""Times the rest beside it. A tone that sounds for longer was meant to go on, and so has dropped out."""
LONE_BEEP_S = 0.6
"""A longer tone is a beep only if others of its length come with it."""
BEEP_JITTER = 0.01
"""Beeps are of one length to within this share."""
BEEP_RIPPLE = 0.03
"""The level of a beep varies by less than this share. That of a voice or an instrument varies by more."""


def find_dropouts(samples: Array, rate: int) -> Array:
    """The runs of lost samples in one channel."""
    repeats = samples[1:] == samples[:-1]
    runs = runs_of(repeats) + np.array([0, 1])
    inside = (runs[:, 0] > 1) & (runs[:, 1] < len(samples) - 1)
    runs = runs[inside & (lengths(runs) >= FEWEST) & (lengths(runs) <= LONGEST_S * rate)]
    if not len(runs):
        return runs

    # Faint, slow or coarsely quantised sound repeats its samples by itself. If p is the share of repeats beside the
    # run, chance gives one of n samples with probability pⁿ⁻¹. Other dropouts nearby do not count towards p.
    edge = max(in_samples(EDGE_S, rate), 32)
    began = np.r_[0, np.cumsum(repeats & ~np.r_[False, repeats[:-1]])]
    moved = np.r_[0, np.cumsum(~repeats)]

    def repeat_share(first: Array, last: Array) -> Array:
        first, last = np.maximum(first, 0), np.minimum(last, len(repeats))
        return (began[last] - began[first] + 0.05) / (moved[last] - moved[first] + 1)

    share = np.maximum(repeat_share(runs[:, 0] - edge, runs[:, 0]), repeat_share(runs[:, 1] - 1, runs[:, 1] + edge))
    runs = runs[(share < MOST_REPEATS) & ((lengths(runs) - 1) * np.log10(share) < -SURPRISE)]
    runs = runs[~_between_beeps(samples, runs, rate)]
    runs = runs[np.array([_breaks_in(samples, start, stop, edge, rate) for start, stop in runs.tolist()], bool)]
    runs[:, 0] += np.array([_ends_intact(samples[max(start - 8 * edge, 0) : start + 1]) for start in runs[:, 0]], bool)
    return runs


def _between_beeps(samples: Array, runs: Array, rate: int) -> Array:
    """Which runs are the rests of a sound that a machine switches on and off: an alarm, Morse code, a keypad.

    Such a rest cuts the sound off as a dropout does. But on both sides of it are short bursts of an even level.
    """
    shortest = in_samples(SHORTEST_REST_S, rate)
    silences = runs_of(samples[1:] == samples[:-1]) + np.array([0, 1])  # With the pauses, and those at the ends.
    silences = silences[lengths(silences) >= shortest]
    bursts = np.r_[0, silences.ravel(), len(samples)].reshape(-1, 2)

    def is_rest(start: int, length: int) -> bool:
        index = int(np.searchsorted(silences[:, 0], start))
        near = lengths(bursts[max(index - 1, 0) : index + 3])
        keeps_time = (np.abs(np.diff(near)) <= BEEP_JITTER * near[1:]).any()
        longest = LONGEST_BEEP * length if keeps_time else min(LONGEST_BEEP * length, in_samples(LONE_BEEP_S, rate))
        for first, last in bursts[index : index + 2].tolist():
            is_cut_short = (first == 0 or last == len(samples)) and last - first < length  # Too little to judge.
            if not is_cut_short and (last - first > longest or not _is_even(samples[first:last])):
                return False
        return True

    return np.array([stop - start >= shortest and is_rest(start, stop - start) for start, stop in runs.tolist()], bool)


def _is_even(burst: Array) -> bool:
    """Whether five overlapping stretches of `burst` have one level. Its ends, which may be ramps, are left out."""
    size = 2 * len(burst) // 5
    if size < 2 * FEWEST:
        return False
    starts = np.linspace(len(burst) // 10, len(burst) - len(burst) // 10 - size, 5).astype(int)
    powers = (burst[starts[:, None] + np.arange(size)] - burst.mean(dtype=np.float64)) ** 2 @ np.hanning(size)
    return bool(np.sqrt(powers.max()) <= (1 + BEEP_RIPPLE) * np.sqrt(powers.min()))


def _breaks_in(samples: Array, start: int, stop: int, edge: int, rate: int) -> bool:
    """Whether a run cuts the sound off, and is not a slow wave's turn, a clipped peak or a pause."""
    value, reach = samples[start], in_samples(SURROUNDINGS_S, rate)
    before, after = samples[max(start - reach, 0) : start][::-1], samples[stop : stop + reach]
    # A slow wave rests on one step of the quantiser as it turns. Its steps on either side are then small too.
    steps = np.abs(np.diff(samples[max(start - reach, 0) : stop + reach]))
    jumps = (_level(samples[max(start - 3, 0) : start + 1]) + _level(samples[stop - 1 : stop + 3])) / 2
    if (stop - start - 1) * np.log10(jumps / steps[steps > 0].min()) < SURPRISE:
        return False
    # Clipping holds a value too, but one that nothing around goes beyond.
    beyond = np.r_[before, after] - value
    if min(beyond.max(), -beyond.min()) <= EXTREME * np.ptp(beyond):
        return False
    # Sound fades into a pause, and out of it; a dropout cuts it off at about its full level on both sides.
    for side in before, after:
        is_fading = _level(side[: edge // 4]) < FADED * _level(side[: 4 * edge])
        if is_fading or _level(side[:edge]) < FADED_OUT * _level(side):
            return False
    return True


def _ends_intact(samples: Array) -> bool:
    """Whether the last sample, which a run repeats, still belongs to the sound before it."""
    if not samples[-1] or len(samples) < 4 * ORDER:
        return False
    centred = samples - samples.mean(dtype=np.float64)
    taps = whitener(autocorrelation(centred * np.hanning(len(centred)), ORDER + 1))
    errors = np.abs(np.convolve(centred, taps, "valid"))
    return bool(errors[-1] <= 2 * errors[-4 * ORDER : -1].max())


def _level(samples: Array) -> float:
    """The size of the steps between samples, which an offset does not change."""
    return float(np.abs(np.diff(samples)).mean())
