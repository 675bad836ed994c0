"""Separation from one known source, the noise, keeping the rest."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from unmingle import limits
from unmingle.arrays import Array, Progress, ignore_progress
from unmingle.audio import Audio, Sound
from unmingle.cells import grid
from unmingle.chunks import chunk_length, in_chunks, pieces
from unmingle.errors import UnmingleError
from unmingle.files.decoding import Recording
from unmingle.files.encoding import Destination
from unmingle.files.places import PathLike
from unmingle.models import Model
from unmingle.notes import note
from unmingle.tasks.examples import Clips
from unmingle.tasks.jobs import Job, deliver, paths_among
from unmingle.tasks.learn import learn_clips
from unmingle.tasks.sources import Cast, Source
from unmingle.tasks.splitting import split
from unmingle.templates.examples import quietest
from unmingle.tuned import Tuned, choose_refiner

MOST_STRETCHES = 8  # Of the chunks' quietest stretches, so many are kept, evenly spread.
FLOOR = 0.05  # The share of the time for which a frequency is under its floor.
HEADROOM = 10.0  # The largest magnitude that is removed, over the floor.


class Denoiser(Job[Audio | Path]):
    """`denoise` as a job for `batch`, which learns the noise once. The options are those of `denoise`."""

    def __init__(
        self,
        noise: Source | Sequence[Source] | None = None,
        *,
        strength: float = 1.0,
        fast: bool = False,
        tuned: Tuned | PathLike | None = None,
    ) -> None:
        if not 0 <= strength <= 1:
            raise UnmingleError(f"the strength must be from 0 to 1, not {strength}")
        self.cast = None if noise is None else Cast({"noise": noise})
        self.strength, self.refiner = float(strength), choose_refiner(fast, tuned)
        self.files = paths_among(tuned)
        if self.cast:
            self.cast.part_names(rest=True)
            self.files += self.cast.files

    def settings(self) -> object:
        return [self.cast and self.cast.members, self.strength, self.refiner]

    def prepare(self, progress: Progress) -> None:
        if self.cast:
            self.cast.learn(progress)

    def run(self, recording: Recording, destination: Destination | None, progress: Progress) -> Audio | Path:
        models = self.cast.models(recording) if self.cast else _own_noise(recording)

        def process(chunk: Array, share: Progress) -> Array:
            if not models or not self.strength:
                return chunk[None].copy()
            noise = split(chunk, recording.rate, models, True, self.refiner, share)[:1]
            return chunk - np.float32(self.strength) * (noise if self.cast else _capped(noise, chunk, recording.rate))

        return deliver(in_chunks(recording, chunk_length(recording), process, progress), recording, destination)[0]


def _capped(noise: Array, chunk: Array, rate: int) -> Array:
    """Noise that is found in the pauses is never far above the floor at its frequency. So clean audio stays clean."""
    cells, scale = grid(rate), np.abs(chunk).max() or np.float32(1)
    magnitudes, spectra = cells.magnitudes(cells.stft.analyse(chunk / scale)), cells.stft.analyse(noise[0] / scale)
    loudness = magnitudes.sum(1)
    sounding = magnitudes[loudness >= 1e-4 * loudness.mean()]
    limit = HEADROOM * np.quantile(sounding[:: -(-len(sounding) // 200)], FLOOR, axis=0).astype(np.float32) + 1e-30
    spectra *= cells.spread(limit / np.maximum(cells.magnitudes(spectra), limit))
    return scale * cells.stft.synthesise(spectra, chunk.shape[1])[None]


def _own_noise(recording: Recording) -> list[Model]:
    """A model of the recording's quietest stretches, if it has any that hold sound."""
    rate, length = recording.rate, chunk_length(recording)
    stretches, stride, count = list[Array](), 1, 0
    for chunk in pieces(recording.blocks(), length, slack=length // 2):
        if not (chunk.max(1) > chunk.min(1)).any():
            continue
        if count % stride == 0:
            stretches.append(quietest(chunk - chunk.mean(1, keepdims=True), rate))
        count += 1
        if len(stretches) > 2 * MOST_STRETCHES:
            stretches, stride = stretches[::2], 2 * stride
    quiet = np.concatenate(stretches, axis=1) if stretches else np.zeros((1, 1))
    quiet = quietest(quiet, rate, 0.6) if len(stretches) > 2 else quiet  # Some chunks have no pause.
    clips = [channel for channel in quiet if channel.max() > channel.min()]
    if not clips or quiet.shape[1] < 0.9 * limits.SHORTEST_EXAMPLE_S * rate:
        note(f"left {recording.name} unchanged: finding its noise takes {limits.SHORTEST_EXAMPLE_S} s of sound")
        return []
    return [learn_clips("noise", Clips(clips, rate, quiet.shape[1] / rate), "templates", ignore_progress)]


def denoise(
    noisy: Sound,
    noise: Source | Sequence[Source] | None = None,
    *,
    strength: float = 1.0,
    fast: bool = False,
    tuned: Tuned | PathLike | None = None,
    out: PathLike | None = None,
    format: str | None = None,
    depth: int | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Audio | Path:
    """Take `strength` times the noise out of a recording. Returns the audio or, with `out`, the file that holds it.

    `noise` is a model, examples, or a Span of the recording. Without it the quietest stretches are the examples.
    """
    job = Denoiser(noise, strength=strength, fast=fast, tuned=tuned)
    return job(noisy, out=out, format=format, depth=depth, overwrite=overwrite, progress=progress)
