"""Examples of a noise, found in the recording that it spoils."""

import numpy as np

from unmingle.activity.noise.ends import unfaded
from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import grid
from unmingle.dsp.intervals import runs_of
from unmingle.dsp.smoothing import moving_mean

FEWEST_FRAMES = 16
FLOOR = 0.05  # The share of the time for which a frequency is under its floor.
HEADROOM = 10.0  # The largest magnitude that is removed, over the floor.
SILENT = 3e-3  # A frame whose loudness is under this share of the mean is digital silence.


def quietest(samples: Array, rate: int, share: float = 0.2) -> Array:
    """The quietest `share` of (channels, length) samples. Digital silence holds no noise, and is skipped."""
    cells = grid(rate)
    hop = cells.stft.hop
    loudness = np.sqrt(cells.magnitudes(cells.stft.analyse(samples / np.abs(samples).max()))).sum(1)[1:-1]
    if len(loudness) <= FEWEST_FRAMES:
        return samples
    silent = moving_mean((loudness <= SILENT * loudness.mean()).astype(np.float32), 2) > 0
    order = np.argsort(np.where(silent, np.inf, moving_mean(loudness, 2)), kind="stable")
    chosen = np.zeros(len(loudness), bool)
    chosen[order[: max(int(share * (~silent).sum()), FEWEST_FRAMES)]] = True
    runs = runs_of(chosen) * hop + hop // 2
    return np.concatenate([samples[:, start:stop] for start, stop in runs], axis=1)


def capped(noise: Array, chunk: Array, rate: int) -> Array:
    """Noise that is found in the pauses is never far above the floor at its frequency. So clean audio stays clean."""
    cells, scale = grid(rate), np.abs(chunk).max() or np.float32(1)
    magnitudes, spectra = cells.magnitudes(cells.stft.analyse(chunk / scale)), cells.stft.analyse(noise / scale)
    magnitudes = magnitudes[unfaded(magnitudes)]
    loudness = magnitudes.sum(1)
    sounding = magnitudes[loudness >= 1e-4 * loudness.mean()]
    limit = HEADROOM * np.quantile(sounding[:: -(-len(sounding) // 200)], FLOOR, axis=0).astype(np.float32) + 1e-30
    spectra *= cells.spread(limit / np.maximum(cells.magnitudes(spectra), limit))
    return scale * cells.stft.synthesise(spectra, chunk.shape[1])
