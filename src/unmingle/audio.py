"""Samples together with their rate."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmingle import limits
from unmingle.dsp.arrays import Array
from unmingle.errors import UnmingleError
from unmingle.io import encoding
from unmingle.io.decoding import BLOCK_SAMPLES, Recording, open_recording
from unmingle.io.paths import PathLike, check_free, sparing


class Audio:
    """Samples together with their rate.

    Args:
        samples: (frames,) or (frames, channels). They are held as float32, with integers scaled to a full scale of 1.
        rate: In hertz, from 100 to 768,000.

    >>> unmingle.Audio(np.zeros((48000, 2), np.int16), 48000).duration_s
    1.0
    """

    def __init__(self, samples: ArrayLike, rate: int) -> None:
        self.rate = whole_rate(rate)
        self.samples = as_samples(samples, self.rate)
        if not len(self.samples):
            raise UnmingleError("the audio holds no samples")
        self._origin: Recording | None = None

    @classmethod
    def read(cls, path: PathLike) -> Audio:
        """A whole file, in any format that FFmpeg decodes. One channel gives (frames,)."""
        recording = open_recording(Path(path))
        return cls.like(recording, np.concatenate(list(recording.blocks()), axis=1))

    @classmethod
    def like(cls, recording: Recording, samples: Array) -> Audio:
        """(channels, length) samples, with the shape, layout, tags and picture of `recording`."""
        audio = cls.__new__(cls)
        audio.samples = samples[0] if recording.channels == 1 and not recording.as_column else samples.T
        audio.rate, audio._origin = recording.rate, recording
        return audio

    def write(self, path: PathLike, *, depth: int | None = None, overwrite: bool = False) -> None:
        """Write the format that the suffix names, with the tags of the file that the audio came from.

        The formats are .wav, .flac, .aiff, .mp3, .m4a, .opus and .ogg, and .mp4, .mov, .mkv and .webm, which also get
        that file's picture. `depth` is 16 or 24 bits; WAV is 32-bit float without it. All but float is turned down if
        it would clip. An existing file is replaced only with `overwrite`.

        >>> unmingle.Audio(np.zeros(44100), 44100).write("quiet.mp3")
        >>> unmingle.Audio.read("quiet.mp3")
        Audio(44100 frames, 1 channels, 44100 Hz)
        """
        recording, paths = as_recording(self), [Path(path)]
        check_free(paths, overwrite=overwrite)
        with sparing([] if overwrite else paths):
            encoding.write((block[None] for block in recording.blocks()), recording, encoding.Destination(paths, depth))

    @property
    def channels(self) -> int:
        return 1 if self.samples.ndim == 1 else self.samples.shape[1]

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate

    def __repr__(self) -> str:
        return f"Audio({len(self.samples)} frames, {self.channels} channels, {self.rate} Hz)"


Sound = Audio | PathLike


def as_recording(sound: Sound) -> Recording:
    if isinstance(sound, str | os.PathLike):
        return open_recording(Path(sound))
    if not isinstance(sound, Audio):
        raise UnmingleError(f"expected a path or an Audio(samples, rate), not {type(sound).__name__}")
    samples, step = sound.samples.reshape(len(sound.samples), -1), BLOCK_SAMPLES // sound.channels

    def blocks() -> Iterator[Array]:
        return (np.array(samples[start : start + step].T, order="C") for start in range(0, len(samples), step))

    recording = Recording(
        "the audio", sound.rate, sound.channels, blocks, len(samples), as_column=sound.samples.ndim == 2
    )
    if origin := sound._origin:
        layout = origin.layout if origin.channels == sound.channels else None
        return replace(recording, layout=layout, tags=origin.tags, extras=origin.extras)
    return recording


def whole_rate(rate: Any) -> int:
    if not isinstance(rate, int | float | np.integer | np.floating) or not float(rate).is_integer():
        raise UnmingleError(f"the rate must be a whole number of hertz, not {rate!r}")
    return int(rate)


def as_samples(given: ArrayLike, rate: int, expected: int | None = None) -> Array:
    """Finite float32 samples, (frames,) or (frames, channels), with the `expected` channels if those are known."""
    try:
        samples = np.asarray(given)
    except ValueError as error:
        raise UnmingleError("the samples must form an array of (frames,) or (frames, channels)") from error
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
        raise UnmingleError(
            f"samples must be real, (frames,) or (frames, channels), not {samples.dtype} {samples.shape}"
        )
    channels = samples.shape[1] if samples.ndim == 2 else 1
    if expected and channels != expected:
        raise UnmingleError(f"expected samples of shape (frames, {expected}), not {samples.shape}")
    if not expected and channels > max(len(samples), 8):
        raise UnmingleError(f"samples of shape {samples.shape} look like (channels, frames); transpose them")
    limits.check_format("the audio", rate, channels)
    if samples.dtype.kind != "f":
        if samples.dtype.itemsize > 4:
            raise UnmingleError(f"{samples.dtype} samples have no usual full scale; give floats, int16 or int32")
        full_scale = 2.0 ** (8 * samples.dtype.itemsize - 1)
        return samples.astype(np.float32) / np.float32(full_scale) - (samples.dtype.kind == "u")
    with np.errstate(over="ignore"):
        samples = samples.astype(np.float32, copy=False)
    limits.check_finite("the audio", samples.reshape(-1, channels), rate)
    return samples
