"""Clicks: a few wrong samples, on both sides of which the sound carries on as before.

A short autoregressive filter whitens the sound, and its largest errors are the suspects. A drum hit makes such an
error too, but goes on making them as it rings, and a voice makes one in every period. So a suspect is a candidate only
if it stands far above all errors nearby, and replacing a few samples takes it away.

Lips, raindrops and crumpled paper pass that test. But they came through the air, so they die away and leave a tail,
where damage stops dead. `_evidence` weighs the difference.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg
from numpy.lib.stride_tricks import sliding_window_view

from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import mask_of, merge, runs_of
from unmingle.repair.timescale import in_samples
from unmingle.repair.toeplitz import autocorrelation, whitener

LONGEST_S = 0.002
"""Of a click. Longer damage cannot be told from a sound."""
NEARBY_S = 0.015
"""A click is compared with this much on each side, which is more than the period of a low voice."""
ORDER = 24
"""Of the whitening filter."""
SUSPECT = 12.0
"""An error of this many times the median one is a suspect."""
PROMINENCE = 3.5
"""A click's error is at least this many times the largest one nearby."""
STARTED, MENDED = 2, 1.5
"""A click starts where the error passes so many times the largest nearby, and is mended once it is under so many."""
ONSET = 2.0
"""Sound that is this many times louder afterwards was struck: a mallet clicks, and leaves a pure tone."""
FAINTEST = 0.3
"""The least size of a click, against the RMS of the audio. Lips and raindrops make true clicks, but faint ones."""
CUT_OFF = 10.0
"""Sound that is this many times fainter afterwards was switched off, as a beep is."""
STRONG, STRONG_SHARE = 1000.0, 0.3
"""Audio counts as damaged if this share of its candidates have this much evidence, which natural clicks seldom do."""
ENOUGH_IF_DAMAGED, ENOUGH_OTHERWISE = 120.0, 10_000.0
"""The evidence that makes a click. Audio that is full of natural clicks has a few strong ones by chance."""


class _Candidate(NamedTuple):
    start: int
    stop: int
    evidence: float


def find_clicks(samples: Array, rate: int) -> Array:
    """The runs of wrong samples in one channel."""
    longest, nearby = max(round(LONGEST_S * rate), 2), max(in_samples(NEARBY_S, rate), 3 * ORDER)
    centred = samples - samples.mean(dtype=np.float64)
    centred /= centred.std() or 1
    suspects = merge(runs_of(_suspects(centred, 4 * nearby)), within=longest)
    found, evidence = [], []
    for start, stop in suspects.tolist():
        first, last = start - longest - nearby - ORDER, start + longest + ORDER + nearby
        fits = stop - start <= longest + ORDER and first >= 0 and last <= len(samples)
        if fits and (click := _examine(centred[first:last], longest, nearby)):
            found.append([first + click.start, first + click.stop])
            evidence.append(click.evidence)
    is_damaged = sum(each >= STRONG for each in evidence) >= STRONG_SHARE * len(evidence)
    enough = ENOUGH_IF_DAMAGED if is_damaged else ENOUGH_OTHERWISE
    clicks = merge(np.array(found, np.intp).reshape(-1, 2)[np.array(evidence) >= enough])
    is_all_clicks = not np.ptp(samples[~mask_of(clicks, len(samples))])  # As a metronome's track is.
    return clicks[:0] if is_all_clicks else clicks


def _suspects(samples: Array, size: int) -> Array:
    """Which samples the whitening filter of their own frame, of `size` samples, predicts far worse than the others."""
    padded = np.pad(samples, (ORDER, -len(samples) % size), "edge")
    frames = sliding_window_view(padded, size + ORDER)[::size]
    correlations = autocorrelation(frames * np.hanning(size + ORDER), ORDER + 1)
    errors = np.abs([np.convolve(x, whitener(r), "valid") for x, r in zip(frames, correlations, strict=True)])
    return (errors > SUSPECT * np.median(errors, axis=1, keepdims=True) + FAINTEST / 8).ravel()[: len(samples)]


def _examine(excerpt: Array, longest: int, nearby: int) -> _Candidate | None:
    """The click in the middle of `excerpt`, if it may hold one."""
    sides = np.stack([excerpt[: nearby + ORDER], excerpt[-nearby - ORDER :]])
    before, afterwards = sides.std(axis=1)
    if afterwards > ONSET * before + FAINTEST / 8 or before > CUT_OFF * afterwards + FAINTEST:
        return None
    taps = whitener(autocorrelation(sides * np.hanning(nearby + ORDER), ORDER + 1).sum(axis=0))
    errors = np.convolve(excerpt, taps, "valid")  # That of index n predicts excerpt[n + ORDER].
    usual = max(np.abs(errors[:nearby]).max(), np.abs(errors[-nearby:]).max(), 1e-6)
    if np.abs(errors[nearby:-nearby]).max() < max(PROMINENCE * usual, FAINTEST):
        return None
    start = nearby + int(np.argmax(np.abs(errors[nearby:-nearby]) > STARTED * usual))
    middle = errors[start : start + longest + ORDER]
    effects = scipy.linalg.convolution_matrix(taps, longest)[: len(middle)]
    # Each further sample that is replaced takes one more orthogonal component out of the errors.
    basis = np.linalg.qr(effects)[0]
    components = middle @ basis
    left = middle[:, None] - np.cumsum(basis * components, axis=1)
    enough = np.flatnonzero(np.abs(left).max(axis=0) <= MENDED * usual)
    if not enough.size:
        return None
    count, size = int(enough[0]) + 1, np.abs(middle).max()
    after = np.r_[left[count:, count - 1], errors[start + len(middle) :]][:longest]
    around = max(_rms(errors[start - nearby // 2 : start]), _rms(errors[-nearby // 2 :]))
    ending = np.abs(components[max(count - 2, 0) : count]).max()
    evidence = _evidence(size, size / usual, ending / usual, _rms(after) / around, count / longest)
    return _Candidate(start + ORDER, start + ORDER + count, evidence)


def _evidence(size: float, prominence: float, ending: float, tail: float, length: float) -> float:
    """How much more a candidate is like damage than like a sound.

    Damage is large, in `size` against the audio's RMS and in `prominence` against the errors nearby. Its last samples
    (`ending`) still stand out, the errors just after it (`tail`) are back at their usual level, and its `length` is a
    small share of the longest. The powers are rounded from a logistic regression of planted clicks of seven shapes
    against the natural ones in 94 minutes of speech, music and noises.
    """
    return float(size * prominence**1.5 * ending / (tail**2.5 * length))


def _rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2))) + 1e-9
