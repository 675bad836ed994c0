"""Pictures of a track in tiles, each of which costs about the same at any zoom and for any length."""

import numpy as np

import unmingle
from unmingle.web.tracks import PEAK_FRAMES, Samples, Track, extremes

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
    windows = int(np.clip(2 * step // size, 1, MOST_WINDOWS))
    stft, powers = unmingle.Stft(size, size // 2), np.zeros((COLUMNS, size // 2 + 1))
    offsets = [(2 * each + 1) * step // (2 * windows) - size // 2 for each in range(windows)]
    for column, left in enumerate(range(start, min(start + COLUMNS * step, track.frames), step)):
        frames = np.concatenate([track.read(left + offset, size) for offset in offsets]) / np.float32(level or 1)
        frames -= frames.mean(-1, keepdims=True)
        powers[column] = (np.abs(stft.transform(frames * stft.window)) ** 2).mean(0)  # Twice windowed: a Hann window.
    edges_hz = KNEE_HZ * ((1 + track.rate / 2 / KNEE_HZ) ** np.linspace(0, 1, ROWS + 1) - 1)
    edges, bins = edges_hz * size / track.rate, np.arange(size // 2 + 2) - 0.5
    rows = np.array([np.diff(np.interp(edges, bins, np.append(0, np.cumsum(each)))) for each in powers])
    decibels = 10 * np.log10(np.maximum(rows * ROWS / size**2, 0) + 1e-12)
    return (255 * np.clip((decibels.T[::-1] - LOWEST_DB) / (HIGHEST_DB - LOWEST_DB), 0, 1)).astype(np.uint8)
