"""A waveform and a spectrogram of bounded size, for a recording of any length."""

from dataclasses import dataclass

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import frame_size
from unmingle.dsp.stft import Stft
from unmingle.io.chunks import pieces
from unmingle.io.decoding import Recording

MOST_COLUMNS = 2048


@dataclass(frozen=True)
class Overview:
    duration_s: float
    top_hz: float
    peaks: Array  # (columns,): the largest magnitude of a sample.
    decibels: Array  # (columns, bins)

    @property
    def times_s(self) -> Array:
        return np.linspace(0, self.duration_s, len(self.peaks))


def overview(recording: Recording) -> Overview:
    """Each column holds the greatest of `group` frames. Whenever there are too many, neighbours merge in pairs."""
    stft = Stft(size := frame_size(recording.rate) // 2, size // 2)
    columns, group, length = np.zeros((0, stft.bins + 1), np.float32), 1, 0
    waiting = columns
    for piece in pieces(recording.blocks(), 256 * stft.hop):
        magnitudes = np.abs(stft.analyse(piece)).max(0)[:-1]
        peaks = np.maximum.reduceat(np.abs(piece).max(0), np.arange(0, piece.shape[1], stft.hop))
        waiting, length = np.vstack([waiting, np.column_stack([peaks, magnitudes])]), length + piece.shape[1]
        whole = len(waiting) // group * group
        columns = np.vstack([columns, waiting[:whole].reshape(-1, group, stft.bins + 1).max(1)])
        waiting = waiting[whole:]
        if len(columns) >= MOST_COLUMNS and len(columns) % 2 == 0:
            columns, group = np.maximum(columns[::2], columns[1::2]), 2 * group
    return Overview(length / recording.rate, recording.rate / 2, columns[:, 0], 20 * np.log10(columns[:, 1:] + 1e-35))
