"""Examples of a noise, found in the recording that it spoils."""

import numpy as np

from unmingle.arrays import Array
from unmingle.cells import grid
from unmingle.runs import runs_of
from unmingle.smoothing import moving_mean

FEWEST_FRAMES = 16


def quietest(samples: Array, rate: int, share: float = 0.2) -> Array:
    """The quietest `share` of (channels, length) samples. Digital silence holds no noise, and is skipped."""
    cells = grid(rate)
    hop = cells.stft.hop
    loudness = np.sqrt(cells.magnitudes(cells.stft.analyse(samples / np.abs(samples).max()))).sum(1)[1:-1]
    if len(loudness) <= FEWEST_FRAMES:
        return samples
    silent = moving_mean((loudness <= 3e-3 * loudness.mean()).astype(np.float32), 2) > 0
    order = np.argsort(np.where(silent, np.inf, moving_mean(loudness, 2)), kind="stable")
    chosen = np.zeros(len(loudness), bool)
    chosen[order[: max(int(share * (~silent).sum()), FEWEST_FRAMES)]] = True
    runs = runs_of(chosen) * hop + hop // 2
    return np.concatenate([samples[:, start:stop] for start, stop in runs], axis=1)
