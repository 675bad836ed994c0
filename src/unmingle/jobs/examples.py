"""A source's examples, gathered into a bounded amount of audio at one rate."""

import heapq
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from unmingle import limits
from unmingle.audio import Sound, as_recording
from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import grid, pace_for
from unmingle.errors import UnmingleError
from unmingle.io.chunks import pieces
from unmingle.io.decoding import Recording, audio_files
from unmingle.io.spans import Span, merged
from unmingle.methods.protocol import Clips

PIECE_FRAMES = 64  # Examples are kept or dropped in pieces of 2 s.
MOST_PIECES = 60  # Two minutes. Learning gains little from more.
MOST_SAMPLES = 8_000_000  # At high rates this bounds the memory first.
MOST_NAMED = 3  # Of the files, in an error.

Example = tuple[Recording, Iterable[tuple[int, Array]]]
"""(channels, length) blocks of a recording, each with the number of the unbroken stretch that it belongs to."""


@dataclass(frozen=True)
class _Piece:
    place: tuple[int, int, int, int]  # Example, channel, stretch, and piece within the stretch.
    samples: Array
    rate: int
    priority: float  # Its level over a random number. To keep the highest is to draw in proportion to the level.


def listed(given: Any) -> list[Any]:
    """A list of the items in `given`, or of `given` alone. An array is one item, so that an error can name it."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | np.ndarray) else [given]


def expand(sounds: Iterable[Sound]) -> Iterator[Sound]:
    """Folders become the audio files in them."""
    for sound in sounds:
        yield from (
            audio_files(Path(sound)) if isinstance(sound, str | os.PathLike) and Path(sound).is_dir() else [sound]
        )


def gather_clips(
    name: str, sounds: Sequence[Sound], spans: Sequence[Span] = (), mixture: Recording | None = None
) -> Clips:
    """Up to two minutes of `sounds` and of the `spans` of `mixture`, as they are, with each file at the same level."""
    assert mixture or not spans
    return draw_clips(
        name, chain(whole_files(sounds), [(mixture, _marked(mixture, spans))] if mixture and spans else [])
    )


def whole_files(sounds: Sequence[Sound]) -> Iterator[Example]:
    """Each sound as an example of one unbroken stretch."""
    for recording in map(as_recording, sounds):
        yield recording, ((0, block) for block in recording.blocks())


def draw_clips(name: str, examples: Iterable[Example], pace: int | None = None) -> Clips:
    """A bounded amount of the examples. The `pace` defaults to what suits their lengths.

    Where there is too much, pieces are drawn in proportion to their level, so that an hour of quiet does not crowd
    out a few calls.
    """
    random, kept, origins, seconds = np.random.default_rng(0), list[_Piece](), [], 0.0
    for number, example in enumerate(examples):
        origins.append(example[0].name)
        drawn, sounding_s = _draw_pieces(number, example, random)
        kept, seconds = _within_budget(kept + drawn), seconds + sounding_s

    clips = _joined(kept, round(seconds, 6)) if kept else None
    if clips and pace is None:
        pace = pace_for(np.array([len(each) / clips.rate for each in clips.samples]), clips.rate)
    needed = limits.SHORTEST_EXAMPLE_S / (pace or 1)
    if not clips or seconds < 0.99 * needed:  # Rounding to whole samples must not make an example too short.
        fault = f"hold only {seconds:.2g} s of sound" if seconds else "are silent"
        files = ", ".join(origins[:MOST_NAMED]) + ", ..." * (len(origins) > MOST_NAMED)
        raise UnmingleError(f"the examples of {name} ({files}) {fault}; learning needs {needed:.2g} s")
    return replace(clips, pace=pace or 1)


def _draw_pieces(number: int, example: Example, random: np.random.Generator) -> tuple[list[_Piece], float]:
    """Pieces of one example, which is scaled to a level of 1, and the seconds of it that are not silent."""
    recording, blocks = example
    length = PIECE_FRAMES * grid(recording.rate).stft.hop
    found, energy, count, held, seconds = list[_Piece](), 0.0, 0, 0, 0.0
    for stretch, numbered in groupby(blocks, lambda pair: pair[0]):
        for index, piece in enumerate(pieces((block for _, block in numbered), length, slack=length // 2)):
            levels = piece.std(axis=1, dtype=np.float64) * (piece.max(1) > piece.min(1))
            seconds += piece.shape[1] / recording.rate if levels.any() else 0
            for channel in np.flatnonzero(levels):
                place, priority = (number, int(channel), stretch, index), levels[channel] / random.random()
                found.append(_Piece(place, piece[channel].copy(), recording.rate, priority))
                energy, count = energy + levels[channel] ** 2 * piece.shape[1], count + piece.shape[1]
            held += piece.size
            if held > MOST_SAMPLES // 2:
                found, held = _within_budget(found), 0
    level = np.sqrt(energy / max(count, 1))
    scaled = [
        _Piece(each.place, (each.samples / level).astype(np.float32), each.rate, each.priority / level)
        for each in _within_budget(found)
    ]
    return scaled, seconds


def _within_budget(found: list[_Piece]) -> list[_Piece]:
    """The pieces of the highest priority that fit in MOST_PIECES and MOST_SAMPLES, in no order."""
    rate = max((each.rate for each in found), default=limits.LOWEST_RATE)
    room = max(min(MOST_PIECES, MOST_SAMPLES // (PIECE_FRAMES * grid(rate).stft.hop)), 1)
    budget = room * PIECE_FRAMES * grid(rate).stft.hop / rate
    seconds = sum(len(each.samples) / each.rate for each in found)
    heap = [(each.priority, each.place, each) for each in found]
    heapq.heapify(heap)
    while seconds > budget and len(heap) > 1:
        dropped = heapq.heappop(heap)[2]
        seconds -= len(dropped.samples) / dropped.rate
    return [each for _, _, each in heap]


def _joined(kept: list[_Piece], seconds: float) -> Clips:
    """The pieces as clips at the highest of their rates. Pieces that followed one another are joined again."""
    rate, clips = max(each.rate for each in kept), []
    ordered = enumerate(sorted(kept, key=lambda each: each.place))
    # Within a run of consecutive pieces, the piece's number less its position in the list is constant.
    for _, numbered in groupby(ordered, lambda pair: (*pair[1].place[:3], pair[1].place[3] - pair[0])):
        run = [each for _, each in numbered]
        clip = np.concatenate([each.samples for each in run])
        clip -= clip.mean(dtype=np.float64)
        clips.append(clip if run[0].rate == rate else soxr.resample(clip, run[0].rate, rate))
    return Clips(clips, rate, seconds)


def _marked(mixture: Recording, spans: Sequence[Span]) -> Iterator[tuple[int, Array]]:
    """The blocks of an `Example` that holds the `spans` of the mixture."""
    ranges, stretch, position = merged(spans, mixture.rate), 0, 0
    for block in mixture.blocks():
        end = position + block.shape[1]
        while stretch < len(ranges) and (start := ranges[stretch][0]) < end:
            yield stretch, block[:, max(start - position, 0) : ranges[stretch][1] - position]
            if ranges[stretch][1] > end:
                break
            stretch += 1
        if stretch == len(ranges):
            return
        position = end
    if ranges[-1][0] >= position:
        late, length = ranges[-1][0] / mixture.rate, position / mixture.rate
        raise UnmingleError(f"an example starts at {late:g} s, but {mixture.name} is only {length:g} s long")
