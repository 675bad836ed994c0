"""Decoded audio on disk, of which any stretch can be read at once."""

from collections.abc import Iterator, Sequence

import numpy as np
import soxr
from numpy.typing import NDArray

import unmingle
from unmingle.progress import Progress
from unmingle.web.workspace import Folder, Stored

Samples = NDArray[np.float32]

DECODED_BYTES = 16 << 30  # The most disk that one track may take.
BLOCK_SAMPLES = 1 << 18  # Over all channels.
PEAK_FRAMES = 1024  # A waveform that is zoomed out further is drawn from stored extremes.
PLAYABLE_RATES = range(8000, 96_001)  # What Web Audio promises to take.
CHUNK_S = 2  # The player fetches this much at a time.
DECODING = 0.9  # The share of the progress bar that decoding takes.


class Track:
    """A file, decoded to raw samples in `folder`.

    `level` is its RMS. `extremes` is (stretches, 2): the least and greatest sample in each PEAK_FRAMES frames.
    """

    def __init__(self, file: Stored, folder: Folder, progress: Progress) -> None:
        self.file, self.key, self._folder = file, folder.key, folder
        self._raw = folder.path / "samples"
        self.recording = unmingle.open_recording(file.path)
        self.rate, self.channels, self.frames = self.recording.rate, self.recording.channels, 0
        spread = 0.0
        with self._raw.open("wb") as raw:
            for block in self.recording.blocks():
                raw.write(block.T.tobytes())
                self.frames += block.shape[1]
                spread += float(block.var(axis=1, dtype=np.float64).mean()) * block.shape[1]
                if raw.tell() > DECODED_BYTES:
                    raise unmingle.UnmingleError(
                        f"{file.name} decodes to more than {DECODED_BYTES >> 30} GiB; use `unmingle separate` for it"
                    )
                progress(DECODING * self.frames / max(self.recording.length_hint, self.frames))
        self.level = (spread / self.frames) ** 0.5
        self.extremes = np.concatenate([extremes(block, PEAK_FRAMES) for block in self.blocks()])
        self.peak = float(np.abs(self.extremes).max())
        progress(1)

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate

    @property
    def play_rate(self) -> int:
        return self.rate if self.rate in PLAYABLE_RATES else 48_000

    def read(self, start: int, length: int) -> Samples:
        """(channels, length) samples, with silence beyond either end."""
        return self.excerpts([start], length)[0]

    def excerpts(self, starts: Sequence[int], length: int) -> Samples:
        """What `read` gives for each of the starts."""
        found = np.zeros((len(starts), length, self.channels), np.float32)
        with self._raw.open("rb") as raw:
            for start, samples in zip(starts, found, strict=True):
                if (first := max(start, 0)) < (stop := min(start + length, self.frames)):
                    raw.seek(first * self.channels * samples.itemsize)
                    raw.readinto(samples[first - start : stop - start].data)
        return np.ascontiguousarray(found.swapaxes(1, 2))

    def blocks(self) -> Iterator[Samples]:
        step = BLOCK_SAMPLES // self.channels // PEAK_FRAMES * PEAK_FRAMES
        return (self.read(start, min(step, self.frames - start)) for start in range(0, self.frames, step))

    def chunk(self, index: int) -> bytes:
        """CHUNK_S seconds to play: one channel or two, each as float32 at `play_rate`."""
        margin_s = int(self.play_rate != self.rate)  # Lets the resampler settle, so that chunks join without a click.
        samples = self.read((index * CHUNK_S - margin_s) * self.rate, (CHUNK_S + 2 * margin_s) * self.rate)
        if self.channels > 2:
            samples = np.stack([samples[0::2].mean(0), samples[1::2].mean(0)])
        if margin_s:
            samples = soxr.resample(samples.T, self.rate, self.play_rate)[self.play_rate : -self.play_rate].T
        return samples.astype("<f4").tobytes()


def extremes(samples: Samples, step: int) -> Samples:
    """(stretches, 2): the least and the greatest of each `step` of (channels, length) samples."""
    starts = np.arange(0, samples.shape[1], step)
    return np.column_stack([np.minimum.reduceat(samples.min(0), starts), np.maximum.reduceat(samples.max(0), starts)])
