"""The audio that `corpus` gathered, read a piece at a time."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from unmingle.dsp.arrays import Array
from unmingle.training.effects import Random

LONGEST_S = 600  # A longer recording is drawn no more often.


@dataclass(frozen=True)
class Folder:
    """Mono files with one source in each."""

    paths: list[Path]
    odds: Array  # Cumulative, up to 1.

    def pick(self, random: Random) -> Path:
        return self.paths[int(np.searchsorted(self.odds, random.random()))]


@cache
def folder(path: Path, by_length: float = 1.0, wideband: bool | None = None) -> Folder:
    """The files in `path`, whose odds are their durations to the power `by_length`.

    `wideband` chooses those at 16 kHz, or those at higher rates, if there are any.
    """
    files = {each: soundfile.info(each) for each in sorted(path.glob("*.wav"))}
    if not files:
        raise FileNotFoundError(f"{path} holds no WAV files; `python -m unmingle.training.corpus` writes them")
    files = {each: info for each, info in files.items() if (info.samplerate <= 16_000) is wideband} or files
    odds = np.cumsum([min(info.duration, LONGEST_S) ** by_length for info in files.values()])
    return Folder(list(files), odds / odds[-1])


def play(random: Random, path: Path, rate: int, length: int, speed: float = 1.0) -> tuple[Array, float]:
    """Up to `length` samples from anywhere in a file, at this rate and speed, and their top frequency."""
    with soundfile.SoundFile(path) as file:
        own_rate = file.samplerate * speed
        wanted = int(length * own_rate / rate) + 2
        file.seek(int(random.integers(max(file.frames - wanted, 0) + 1)))
        samples = file.read(wanted, "float32")
    return soxr.resample(samples, own_rate, rate, "MQ")[:length], 0.475 * min(own_rate, rate)
