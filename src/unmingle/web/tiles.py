"""Pictures of a track in tiles, each of which costs about the same at any zoom and for any length."""

from dataclasses import dataclass

import numpy as np

import unmingle
from unmingle.web.tracks import BLOCK_SAMPLES, PEAK_FRAMES, Samples, Track, extremes

COLUMNS = 256  # In a tile.
MOST_ZOOM = 32  # A column covers at most 2 to this power of frames.
MOST_ROWS = 1024
KNEE = 1 / 24  # Of the highest frequency. The frequency axis is linear below this, and logarithmic above.
WINDOW_FRAMES = (32, 16384)  # The shortest and the longest.
COLUMN_FRAMES = 8192  # A wider column is sampled, in windows that cover this many frames.
MOST_WINDOWS = 16  # To a column.
LOWEST_DB, HIGHEST_DB = -56, 18  # The ends of the colour scale, against the recording's level.


@dataclass(frozen=True)
class Viewport:
    """A stretch of the frequency axis, which runs from 0 to 1, cut into rows."""

    bottom: float = 0.0
    top: float = 1.0
    rows: int = 192

    @property
    def is_possible(self) -> bool:
        return 0 <= self.bottom < self.top <= 1 and 1 <= self.rows <= MOST_ROWS

    def edges(self) -> np.ndarray:
        """The rows' edges, as shares of the highest frequency."""
        return KNEE * ((1 + 1 / KNEE) ** np.linspace(self.bottom, self.top, self.rows + 1) - 1)


def tile(track: Track, step: int, index: int, viewport: Viewport, level: float) -> bytes:
    """COLUMNS pairs of least and greatest sample as float32, then (rows, COLUMNS) bytes of loudness from the top down.

    A column covers `step` frames, a power of two. Loudness is against `level`, so that all lanes share one scale.
    """
    start = index * COLUMNS * step
    waveform, spectrogram = _waveform(track, start, step), _spectrogram(track, start, step, viewport, level)
    return waveform.astype("<f4").tobytes() + spectrogram.tobytes()


def _waveform(track: Track, start: int, step: int) -> Samples:
    if step < PEAK_FRAMES:
        return extremes(track.read(start, COLUMNS * step), step)
    columns = np.zeros((COLUMNS, 2), np.float32)
    known = track.extremes[start // PEAK_FRAMES : (start + COLUMNS * step) // PEAK_FRAMES]
    found = extremes(known.reshape(1, -1), 2 * step // PEAK_FRAMES)
    columns[: len(found)] = found
    return columns


def _spectrogram(track: Track, start: int, step: int, viewport: Viewport, level: float) -> np.ndarray:
    size = _window_size(step, viewport)
    decibels = 10 * np.log10(_rows(_powers(track, start, step, size, level), viewport) / size**2 + 1e-12)
    return (255 * np.clip((decibels.T[::-1] - LOWEST_DB) / (HIGHEST_DB - LOWEST_DB), 0, 1)).astype(np.uint8)


def _window_size(step: int, viewport: Viewport) -> int:
    """The window that blurs as many columns as rows, so that a bat's call is as sharp as a bass note.

    A window of n frames blurs n / (2 step) columns, and 4 / (n height) rows. None need be sharper than one row.
    """
    height = max(
        np.diff(viewport.edges())[viewport.rows // 3], 1e-9
    )  # Rows grow upwards, and detail matters most lower down.
    size = min(np.sqrt(8 * step / height), 4 / height)
    return int(np.clip(2 ** np.round(np.log2(size)), *WINDOW_FRAMES))


def _powers(track: Track, start: int, step: int, size: int, level: float) -> Samples:
    """(COLUMNS, bins), averaged over the channels and over a column's windows."""
    stft, windows = unmingle.Stft(size, size // 2), int(np.clip(min(2 * step, COLUMN_FRAMES) // size, 1, MOST_WINDOWS))
    starts = start + (2 * np.arange(COLUMNS * windows) + 1) * step // (2 * windows) - size // 2
    at_once, powers = windows * max(BLOCK_SAMPLES // (windows * track.channels * size), 1), []
    for first in range(0, len(starts), at_once):
        frames = track.excerpts(starts[first : first + at_once].tolist(), size) / np.float32(level or 1)
        frames -= frames.mean(-1, keepdims=True)
        spectra = stft.transform(frames * stft.window)  # Twice windowed: a Hann window, which leaks less.
        powers.append((np.abs(spectra) ** 2).reshape(-1, windows * track.channels, stft.bins).mean(1))
    return np.concatenate(powers)


def _rows(powers: Samples, viewport: Viewport) -> np.ndarray:
    """The power in each row, over the row's share of the axis. A bin that straddles an edge is shared out."""
    shares, bins = np.modf(viewport.edges() * (powers.shape[1] - 1) + 0.5)
    at = bins.astype(int)
    below = np.cumsum(powers, axis=1, dtype=np.float64)[:, at] - (1 - shares) * powers[:, at]
    return np.maximum(np.diff(below), 0) * viewport.rows / (viewport.top - viewport.bottom)
