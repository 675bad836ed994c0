"""What tells the speakers of one recording apart, beside their voices: the path from each mouth to the microphone.

A telephone line colours a voice broadly, and a seat in a room ripples its spectrum finely. The encoder is trained to
ignore both, since they change from one recording to the next. Within a recording they stay, so a linear discriminant
is fitted to them. Each frame is judged by one that has not seen it, lest an early mistake confirm itself.
"""

import numpy as np

from unmingle.dsp.arrays import Array, thinned
from unmingle.dsp.smoothing import moving_mean
from unmingle.dsp.stft import Stft, power

RIPPLE_BINS = slice(4, 324)  # Of an 80 ms window: 50 Hz to 4 kHz.
RIPPLE_REACH = 12  # The ripple is what the log spectrum has over its mean of so many bins either way: 150 Hz.
STEPS = 6  # A log power is stored in one byte, with so many steps to the unit.
FOLDS, FOLD_FRAMES = 4, 100  # The folds take turns every four seconds.
MOST_FRAMES = 8000  # The discriminant is fitted to at most so many frames,
LEAST_WEIGHT = 0.05  # among those that are somebody's by at least this much.
DEPTH = 1e-4  # Log powers stop 40 dB under their mean.
COLOUR_SHRINKAGE, RIPPLE_SHRINKAGE = 0.05, 0.3  # Of each covariance, towards equal variances.
SUREST = 6.0  # No frame's log likelihood of a speaker is further than this under that of the likeliest.


def fingerprints(samples: Array, hop: int, bands: Array) -> Array:
    """(frames, features) bytes: the colour and then the ripple of each `hop` of (channels, length) samples.

    `bands` are the (frames, bands) powers of the same samples, from which the colour is taken.
    """
    fine = power(Stft(2 * hop, hop).analyse(samples[:, hop // 2 :])[:, : len(bands), RIPPLE_BINS]).sum(0)
    colour, ripple = (np.log(each / (each.mean() + 1e-20) + DEPTH) for each in (bands, fine))
    ripple -= moving_mean(ripple, RIPPLE_REACH)
    return np.rint(STEPS * np.hstack([colour, ripple])).clip(-127, 127).astype(np.int8)


def discriminate(prints: Array, weights: Array, certain: Array) -> Array:
    """(frames, speakers) log likelihoods, given how far each frame is each speaker's: (speakers, frames) `weights`.

    The frames that are `certain` are learned from in every fold.
    """
    folds = np.arange(len(prints)) // FOLD_FRAMES % FOLDS
    useful = np.flatnonzero(weights.sum(0) > LEAST_WEIGHT)
    chosen = thinned(useful, MOST_FRAMES)
    groups = np.where(certain[chosen], FOLDS, folds[chosen])
    split = prints.shape[1] - (RIPPLE_BINS.stop - RIPPLE_BINS.start)
    total = np.zeros((len(prints), len(weights)), np.float32)
    for columns, shrinkage in [(slice(split), COLOUR_SHRINKAGE), (slice(split, None), RIPPLE_SHRINKAGE)]:
        points, shares = prints[chosen, columns].astype(np.float32), weights[:, chosen].astype(np.float32)
        centre = shares.sum(0) @ points / (shares.sum() + 1e-6)
        moments = [_moments(points[groups == group] - centre, shares[:, groups == group]) for group in range(FOLDS + 1)]
        for fold in range(min(FOLDS, int(folds.max()) + 1)):
            others = zip(*moments[:fold], *moments[fold + 1 :], strict=True)
            counts, sums, products = (np.sum(each, 0) for each in others)
            slopes, offsets = _discriminant(counts, sums, products, shrinkage)
            logs = (prints[folds == fold, columns] - centre) @ slopes + offsets
            total[folds == fold] += np.maximum(logs - logs.max(1, keepdims=True), -SUREST)
    return total


def _moments(points: Array, shares: Array) -> tuple[Array, Array, Array]:
    """Each speaker's count and sum of points, and the sum of all the points' outer products. They add over folds."""
    scaled = points * np.sqrt(shares.sum(0))[:, None]
    return shares.sum(1), shares @ points, scaled.T @ scaled


def _discriminant(counts: Array, sums: Array, products: Array, shrinkage: float) -> tuple[Array, Array]:
    """The (features, speakers) slopes and the offsets of Gaussians that share one covariance."""
    means = sums / (counts[:, None] + 1)
    covariance = (products - means.T @ sums) / (counts.sum() + 1)
    covariance += (shrinkage * np.trace(covariance) / len(covariance) + 1) * np.eye(len(covariance), dtype=np.float32)
    slopes = np.linalg.solve(covariance, means.T)
    return slopes, -np.einsum("sf,fs->s", means, slopes) / 2
