"""A recording in pieces that fit in memory, and the results joined again without a seam."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import grid
from unmingle.io.decoding import Recording
from unmingle.progress import Progress, portion

FRAMES = 768  # In a chunk: 25 s, which is long enough to learn the rest from.
FEWEST_FRAMES = 48  # However many channels and parts there are.
MOST_SAMPLES = 3_000_000  # Over all channels and parts.
OVERLAPS = 24  # In the length of a chunk: so a full one shares a second with the next.


def chunk_length(recording: Recording, parts: int = 2) -> int:
    """The samples in a chunk, in whole frames: as many as fit in memory when each channel becomes so many `parts`."""
    hop = grid(recording.rate).stft.hop
    return hop * int(np.clip(MOST_SAMPLES // (hop * recording.channels * parts), FEWEST_FRAMES, FRAMES))


def pieces(blocks: Iterable[Array], length: int, overlap: int = 0, slack: int = 0) -> Iterator[Array]:
    """Pieces of `length` samples, each repeating `overlap` of the one before.

    The last piece is what remains: more than `slack` new samples, and at most `length + slack` in all.
    """
    held: list[Array] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += block.shape[-1]
        while count > length + slack:
            joined = held[0] if len(held) == 1 else np.concatenate(held, axis=-1)
            yield joined[..., :length]
            held, count = [joined[..., length - overlap :]], count - length + overlap
    if count:
        yield np.concatenate(held, axis=-1)


def overlap_of(length: int) -> int:
    """The samples over which chunks of this length fade into each other."""
    return length // OVERLAPS


def in_chunks(
    recording: Recording, length: int, process: Callable[[Array, Progress], Array], progress: Progress
) -> Iterator[Array]:
    """Apply `process`, from (channels, length) to (..., channels, length), and fade between its results."""
    overlap, done, tail = overlap_of(length), 0, None
    fade = np.sin(np.linspace(0, np.pi / 2, overlap, dtype=np.float32)) ** 2
    for chunk in pieces(recording.blocks(), length, overlap, slack=length // 4):
        total = max(recording.length_hint, done + chunk.shape[-1])
        result = process(chunk, portion(progress, done / total, (done + chunk.shape[-1]) / total))
        if tail is not None:
            result[..., :overlap] = tail + fade * (result[..., :overlap] - tail)
        done += chunk.shape[-1] - overlap
        progress(max(done, 0) / total)
        if result.shape[-1] > overlap:
            yield result[..., :-overlap]
        tail = result[..., -overlap:].copy()
    assert tail is not None  # A recording is never empty.
    yield tail
    progress(1)
