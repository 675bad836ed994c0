"""All that is known of one recording before it is separated, and its separation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from unmingle.activity.timeline import Activity
from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import grid, slowed
from unmingle.io.chunks import chunk_length, in_chunks, overlap_of
from unmingle.io.decoding import Recording
from unmingle.io.excerpts import longest_s
from unmingle.io.spans import Span
from unmingle.methods import method_named
from unmingle.methods.refiner.runtime import Refiner
from unmingle.models.model import Model
from unmingle.progress import Progress, portion
from unmingle.scene import speech

PAUSE_S = 0.3  # A shorter one does not end a speaker's turn.


@dataclass(frozen=True, eq=False)
class Scene:
    """The named sources, what else the recording was found to hold, and when each sounds.

    The activity has a row for each of `models`, then each of `unnamed`, and then the `free` part, if there is one.
    """

    models: Sequence[Model]
    unnamed: Sequence[Model] = ()  # The background, and people who were not asked for. They go to the rest.
    free: bool = False  # Whether there is a part with no model at all, which also goes to the rest.
    activity: Activity | None = None
    background: int | None = None  # The row that takes what silent sources give up.
    take_turns: bool = False  # Whether its speakers seldom speak at once.

    @classmethod
    def of_marks(cls, models: Sequence[Model], marks: Sequence[Sequence[Span]], recording: Recording) -> Scene:
        """Where nothing is known but that each source is alone in its marks."""
        activity = Activity(len(models), grid(recording.rate).stft.hop, recording.rate)
        activity.apply_marks(marks, (), longest_s(recording))
        return cls(models, activity=activity)

    def turns(self) -> list[Span]:
        """When each named source is known to sound."""
        activity = self.activity
        if activity is None:
            return []
        rows = enumerate(self.models)
        return sorted(
            turn for row, model in rows for turn in activity.turns(row, model.name, PAUSE_S * bool(model.voice))
        )

    def separate(
        self, recording: Recording, rest: bool, refiner: Refiner | None, progress: Progress
    ) -> Iterator[Array]:
        """(parts, channels, length) blocks: one part for each model, and with `rest` one more for all else."""
        models, activity = [*self.models, *self.unnamed], self.activity
        rows, priors = len(models) + self.free, [model.prior for model in models]
        method = method_named(models[0].method) if models else None
        rate = slowed(recording.rate, method.pace(priors) if method else 1)
        length = chunk_length(replace(recording, rate=rate), max(rows, 2))
        starts = count(0, length - overlap_of(length))

        def process(chunk: Array, share: Progress) -> Array:
            start = next(starts)
            sounding = np.flatnonzero(activity.may_sound(start, start + chunk.shape[1]) if activity else np.ones(rows))
            parts = np.zeros((rows, *chunk.shape), np.float32)
            if len(sounding) > 1:
                known = [models[row] for row in sounding if row < len(models)]
                parts[sounding] = separate_chunk(
                    chunk, recording.rate, known, self.free, refiner, share, self.take_turns
                )
            else:
                parts[sounding[0] if len(sounding) else 0] = chunk
            for part, model in zip(parts, models, strict=False):
                if model.band and self.background is not None and part.any():
                    outside = part - model.band.within(part, recording.rate, grid(rate).stft)
                    part -= outside
                    parts[self.background] += outside
            if activity:
                activity.gate(parts, start, self.background)
            if not rest or rows == len(self.models) + 1:
                return parts
            return np.concatenate([parts[: len(self.models)], parts[len(self.models) :].sum(0, keepdims=True)])

        return in_chunks(recording, length, process, progress)


def separate_chunk(
    chunk: Array,
    rate: int,
    models: Sequence[Model],
    rest: bool,
    refiner: Refiner | None,
    progress: Progress,
    take_turns: bool = False,
) -> Array:
    """(channels, length) samples as (parts, channels, length). Without a `refiner`, no network is used at all."""
    method, priors = method_named(models[0].method), [model.prior for model in models]
    parts = method.separate(chunk, rate, priors, rest, refiner, portion(progress, 0, 0.7) if refiner else progress)
    if refiner and method.pace(priors) == 1:
        voices = [model.voice if model.voice and model.voice.is_current else None for model in models]
        speech.reconsider(parts, rate, voices + [None] * rest, rest, take_turns)
    return parts
