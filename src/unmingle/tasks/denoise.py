"""Taking out hum, and then the noise: what sounds like an example, or else what is neither speech nor music."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from unmingle import limits
from unmingle.activity.noise.ends import audible
from unmingle.activity.noise.pauses import capped
from unmingle.activity.noise.survey import Survey, survey_noise
from unmingle.audio import Audio, Sound
from unmingle.dsp.arrays import Array
from unmingle.errors import UnmingleError
from unmingle.io.chunks import chunk_length, in_chunks, pieces
from unmingle.io.decoding import Recording
from unmingle.io.encoding import Destination
from unmingle.io.paths import PathLike
from unmingle.jobs.job import Job, deliver, paths_among
from unmingle.jobs.sources import Cast, Source, learn_clips
from unmingle.log import note
from unmingle.methods import DEFAULT
from unmingle.methods.blind.enhancement import Enhancement, has_speech_or_music
from unmingle.methods.blind.runtime import FULL_RATE, LOWEST_RATE, require_rate
from unmingle.methods.protocol import Clips
from unmingle.models.model import Model
from unmingle.models.tuned import Tuned, choose_refiner
from unmingle.progress import Progress, ignore_progress
from unmingle.scene.separation import separate_chunk

MOST_STRETCHES = 8  # Of a long recording, from half this many chunks to this many are surveyed.

NoiseFinder = Callable[[Array, Progress], Array]
"""From a (channels, length) chunk without hum to its noise."""


class Denoiser(Job[Audio | Path]):
    """`denoise` as a job for `batch`, which learns the noise once. The options are those of `denoise`.

    >>> unmingle.Denoiser(keep="speech")(unmingle.demo_audio()[1]["voice"]).rate
    16000
    """

    def __init__(
        self,
        noise: Source | Sequence[Source] | None = None,
        *,
        keep: Literal["speech"] | None = None,
        strength: float = 1.0,
        fast: bool = False,
        tuned: Tuned | PathLike | None = None,
    ) -> None:
        if not 0 <= strength <= 1:
            raise UnmingleError(f"the strength must be from 0 to 1, not {strength}")
        if keep not in (None, "speech"):
            raise UnmingleError(f"keep speech, or leave the option out to keep music too; not {keep!r}")
        self.only_speech, self.needs_no_example = bool(keep), noise is None and not fast and tuned is None
        if keep and not self.needs_no_example:
            raise UnmingleError("--keep speech needs no example, and does not go with --noise, --fast or --tuned")
        self.cast = None if noise is None else Cast({"noise": noise})
        self.strength, self.refiner = float(strength), choose_refiner(fast, tuned)
        self.files = paths_among(tuned)
        if self.cast:
            self.cast.part_names(rest=True)
            self.files += self.cast.files

    def settings(self) -> object:
        return [self.cast and self.cast.members, self.strength, self.refiner, self.only_speech]

    def prepare(self, progress: Progress) -> None:
        if self.cast:
            self.cast.learn(progress)

    def run(self, recording: Recording, destination: Destination | None, progress: Progress) -> Audio | Path:
        rate = recording.rate
        if self.only_speech:
            require_rate(rate, "--keep speech")
        survey = survey_noise(_stretches(recording), recording.channels, rate)
        noise_of = self._noise_finder(recording, survey)

        def process(chunk: Array, share: Progress) -> Array:
            if not self.strength:
                return chunk[None].copy()
            hum = survey.hum(chunk)
            return (chunk - np.float32(self.strength) * (hum + noise_of(chunk - hum, share)))[None]

        return deliver(in_chunks(recording, chunk_length(recording), process, progress), recording, destination)[0]

    def _noise_finder(self, recording: Recording, survey: Survey) -> NoiseFinder:
        rate = recording.rate

        def like(model: Model, chunk: Array, share: Progress) -> Array:
            return separate_chunk(chunk, rate, [model], True, self.refiner, share)[0]

        def like_the_pauses(model: Model, chunk: Array, share: Progress) -> Array:
            return capped(like(model, chunk, share), chunk, rate)

        if self.cast:
            return partial(like, self.cast.models(_without_hum(recording, survey))[0])
        if self.only_speech or (self.needs_no_example and _suits_the_enhancer(survey)):
            enhancement = Enhancement(rate, only_speech=self.only_speech)
            return _between_silences(lambda chunk, _: chunk - enhancement.wanted(chunk), rate)
        if not survey.has_pauses:
            return lambda chunk, _: survey.hiss(chunk)
        pauses = _model_of_pauses(recording, survey)
        if pauses is None:
            return lambda chunk, _: np.zeros_like(chunk)
        return _between_silences(partial(like_the_pauses, pauses), rate)


def _between_silences(find: NoiseFinder, rate: int) -> NoiseFinder:
    """Silence at an end is left as it is, since it would suggest that the noise comes and goes."""

    def find_inside(chunk: Array, share: Progress) -> Array:
        noise, part = np.zeros_like(chunk), audible(chunk, rate)
        noise[:, part] = find(chunk[:, part], share)
        return noise

    return find_inside


def _suits_the_enhancer(survey: Survey) -> bool:
    """It knows only audible sound. A recording that may be of a heart or of bats must show speech or music."""
    if survey.rate < LOWEST_RATE:
        return False
    if survey.rate > FULL_RATE or survey.is_bass:
        return any(has_speech_or_music(each, survey.rate) for each in survey.stretches)
    return True


def _stretches(recording: Recording) -> list[Array]:
    """Some of the chunks that hold sound, evenly spread. A short recording is all there."""
    length = chunk_length(recording)
    stretches, stride, count = list[Array](), 1, 0
    for chunk in pieces(recording.blocks(), length, slack=length // 2):
        if not (chunk.max(1) > chunk.min(1)).any():
            continue
        if count % stride == 0:
            stretches.append(chunk.copy())
        count += 1
        if len(stretches) > MOST_STRETCHES:
            stretches, stride = stretches[::2], 2 * stride
    return stretches


def _without_hum(recording: Recording, survey: Survey) -> Recording:
    """The recording as the separation will get it, so that an example marked in it holds only the other noise."""
    if not any(survey.tones):
        return recording
    length = chunk_length(recording)
    blocks = partial(in_chunks, recording, length, lambda chunk, _: chunk - survey.hum(chunk), ignore_progress)
    return replace(recording, blocks=blocks)


def _model_of_pauses(recording: Recording, survey: Survey) -> Model | None:
    """A model of the recording's pauses, if they hold sound."""
    rate, quiet = recording.rate, survey.pauses()
    clips = [channel for channel in quiet if channel.max() > channel.min()]
    if not clips or quiet.shape[1] < 0.9 * limits.SHORTEST_EXAMPLE_S * rate:
        note(f"left {recording.name} unchanged: finding its noise takes {limits.SHORTEST_EXAMPLE_S} s of sound")
        return None
    return learn_clips("noise", Clips(clips, rate, quiet.shape[1] / rate), DEFAULT, ignore_progress)


def denoise(
    noisy: Sound,
    noise: Source | Sequence[Source] | None = None,
    *,
    keep: Literal["speech"] | None = None,
    strength: float = 1.0,
    fast: bool = False,
    tuned: Tuned | PathLike | None = None,
    out: PathLike | None = None,
    format: str | None = None,
    depth: int | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Audio | Path:
    """Take the noise out of a recording. Mains hum and other steady tones always go.

    With no `noise`, speech and music stay and all else goes. Where there is neither, only the steady noise goes.

    Args:
        noisy: A file or Audio.
        noise: A model, examples, or a Span that holds the noise alone. What sounds like that goes, whatever it is.
        keep: With "speech", music goes too, and so does everything where nobody speaks. It takes no `noise`.
        strength: The share of the noise to take out, from 0 to 1.
        fast: Use no network. With no `noise`, that takes out only what sounds like the recording's pauses.
        tuned: A network from `tune`. With no `noise`, it is given the pauses too.
        out: A file to write, in place of returning the audio. `format`, `depth` and `overwrite` are for this file.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        Audio with the recording's rate and shape, or the path of `out`.

    >>> voice = unmingle.demo_audio()[1]["voice"]
    >>> hum = 0.05 * np.sin(2 * np.pi * 50 * np.arange(len(voice.samples)) / voice.rate)
    >>> clean = unmingle.denoise(unmingle.Audio(voice.samples + hum, voice.rate))
    >>> bool(np.std(clean.samples - voice.samples) < 0.3 * np.std(hum))
    True
    """
    job = Denoiser(noise, keep=keep, strength=strength, fast=fast, tuned=tuned)
    return job(noisy, out=out, format=format, depth=depth, overwrite=overwrite, progress=progress)
