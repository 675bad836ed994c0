"""Pictures of a track in tiles, each of which costs about the same at any zoom and for any length."""

import numpy as np

import unmingle
from unmingle.web.tracks import BLOCK_SAMPLES, PEAK_FRAMES, Samples, Track, extremes

COLUMNS = 256
ROWS = 192
KNEE_HZ = 500  # The frequency axis is linear below this and logarithmic above.
WINDOW_S = 0.05
MOST_WINDOWS = 4  # To a column: a wider column is sampled.
LOWEST_DB, HIGHEST_DB = -56, 18


def tile(track: Track, step: int, index: int, level: float) -> bytes:
    """COLUMNS pairs of least and greatest sample as float32, then (ROWS, COLUMNS) bytes of loudness from the top down.

    A column covers `step` frames, a power of two. Loudness is against `level`, so that all lanes share one scale.
    """
    start = index * COLUMNS * step
    return _waveform(track, start, step).astype("<f4").tobytes() + _spectrogram(track, start, step, level).tobytes()


def _waveform(track: Track, start: int, step: int) -> Samples:
    if step < PEAK_FRAMES:
        return extremes(track.read(start, COLUMNS * step), step)
    columns = np.zeros((COLUMNS, 2), np.float32)
    known = track.extremes[start // PEAK_FRAMES : (start + COLUMNS * step) // PEAK_FRAMES]
    found = extremes(known.reshape(1, -1), 2 * step // PEAK_FRAMES)
    columns[: len(found)] = found
    return columns


def _spectrogram(track: Track, start: int, step: int, level: float) -> np.ndarray:
    size = int(np.clip(min(2 ** round(np.log2(WINDOW_S * track.rate)), 64 * step), 64, 4096))
    decibels = 10 * np.log10(_rows(_powers(track, start, step, size, level), track.rate) / size**2 + 1e-12)
    return (255 * np.clip((decibels.T[::-1] - LOWEST_DB) / (HIGHEST_DB - LOWEST_DB), 0, 1)).astype(np.uint8)


def _powers(track: Track, start: int, step: int, size: int, level: float) -> Samples:
    """(COLUMNS, bins), averaged over the channels and over a column's windows."""
    stft, windows = unmingle.Stft(size, size // 2), int(np.clip(step // size, 1, MOST_WINDOWS))
    starts = start + (2 * np.arange(COLUMNS * windows) + 1) * step // (2 * windows) - size // 2
    at_once, powers = windows * max(BLOCK_SAMPLES // (windows * track.channels * size), 1), []
    for first in range(0, len(starts), at_once):
        frames = track.excerpts(starts[first : first + at_once].tolist(), size) / np.float32(level or 1)
        frames -= frames.mean(-1, keepdims=True)
        spectra = stft.transform(frames * stft.window)  # Twice windowed: a Hann window, which leaks less.
        powers.append((np.abs(spectra) ** 2).reshape(-1, windows * track.channels, stft.bins).mean(1))
    return np.concatenate(powers)


def _rows(powers: Samples, rate: int) -> np.ndarray:
    """The power in each row's band, times ROWS. A bin that straddles an edge is shared out."""
    edges_hz = KNEE_HZ * ((1 + rate / 2 / KNEE_HZ) ** np.linspace(0, 1, ROWS + 1) - 1)
    shares, bins = np.modf(edges_hz / (rate / 2) * (powers.shape[1] - 1) + 0.5)
    at = bins.astype(int)
    below = np.cumsum(powers, axis=1, dtype=np.float64)[:, at] - (1 - shares) * powers[:, at]
    return ROWS * np.maximum(np.diff(below), 0)
