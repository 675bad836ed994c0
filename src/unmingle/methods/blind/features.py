"""What the blind networks see: the same cells at every rate, of which those above half the rate are silent."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import Grid
from unmingle.dsp.stft import Stft, power
from unmingle.methods.features import (
    DEPTH,
    NOMINAL_BINS,
    MixtureFeatures,
    describe_mixture,
    log_power,
    scaled_level,
)

HOP_S = 0.02  # Frames are twice as long, so bins are 25 Hz apart.
CELL_STARTS = np.concatenate(
    [
        np.arange(0, 128),  # Up to 3.2 kHz, where harmonics stand apart, each bin is a cell.
        np.arange(128, 192, 2),  # Up to 4.8 kHz.
        np.arange(192, 320, 8),  # Up to 8 kHz.
        np.arange(320, 480, 20),  # Up to 12 kHz.
        np.arange(480, 960, 60),  # The last cell takes all that lies above 22.5 kHz.
    ]
)
CELLS = len(CELL_STARTS)
FEATURES = len(MixtureFeatures._fields)
MEMORY = 200  # Live audio is set against its mean over about so many frames, as long as a clip in training is.
SILENCE = 1e-20


class _BlindGrid(Grid):
    @cached_property
    def stft(self) -> Stft:
        hop = 2 * round(HOP_S * self.rate / 2)  # Even, since a stream may take half a hop at a time.
        return Stft(2 * hop, hop)

    @cached_property
    def starts(self) -> Array:
        return CELL_STARTS[: np.searchsorted(CELL_STARTS, self.stft.bins - 1)]


@lru_cache(maxsize=16)
def blind_grid(rate: int) -> Grid:
    return _BlindGrid(rate, span=1)


@dataclass
class RunningMean:
    """The mean of all rows so far, and after `memory` of them a mean that forgets."""

    memory: int = MEMORY
    mean: Array | float = 0.0
    count: int = 0

    def follow(self, rows: Array) -> Array:
        """The mean after each of the new rows."""
        means = np.empty_like(rows)
        for index, row in enumerate(rows):
            self.count += 1
            means[index] = self.mean = self.mean + (row - self.mean) / min(self.count, self.memory)
        return means


def describe(spectra: Array, cells: Grid, past: tuple[Array, RunningMean, RunningMean] | None = None) -> Array:
    """The (frames, CELLS, FEATURES) features of (channels, frames, bins) spectra, against their mean over all frames.

    Live audio gives its `past` instead: the frame before these, and the running means of the level and the log powers.
    """
    powers = cells.pool(power(spectra))
    levels = powers.sum(1, keepdims=True) / NOMINAL_BINS + SILENCE
    if past:
        before, mean_level, mean_logs = past
        logs = log_power(powers, level := mean_level.follow(levels), cells)
        typical = mean_logs.follow(logs)
    else:
        before, sounding = spectra[:, :1], levels[:, 0] >= DEPTH * levels.mean()
        logs = log_power(powers, level := levels[sounding].mean(), cells)
        typical = logs[sounding].mean(0)
    features = np.zeros((len(logs), CELLS, FEATURES), np.float32)
    features[..., 0], features[..., 2] = scaled_level(np.log(DEPTH)), DEPTH**0.2
    own = features[:, : len(cells.starts)]
    np.stack(describe_mixture(spectra, before, logs, level, typical, cells), -1, out=own)
    own[..., 3:] *= (1 - DEPTH * np.exp(-logs))[..., None]  # An empty cell has no phase, as one that is missing.
    return features
