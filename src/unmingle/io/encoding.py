"""Blocks of samples as finished files, under one gain that lets none of them clip."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import av
import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.errors import UnmingleError
from unmingle.io.decoding import Recording
from unmingle.io.formats import FLOAT, FORMATS, LOSSY
from unmingle.io.paths import atomic
from unmingle.io.stamps import tag_for
from unmingle.io.writer import EncoderSettings, Writer
from unmingle.log import note

TaggedPaths = Mapping[Path, str]  # Where each file is written, and the tag that unmingle knows it by.

LOSSY_CEILING = 0.995  # Decoders differ a little, so ours must stay this far under full scale.
LOSSY_HEADROOM = 10 ** (-1 / 20)  # Codecs overshoot, by another amount at each gain, so each attempt aims 1 dB lower.
HEADER_BYTES = 1 << 20  # What a format with a limited size is allowed for its headers and tags.


@dataclass(frozen=True)
class Destination:
    """The files that a job or `deliver` writes.

    Args:
        paths: One for each output. They have one suffix, which chooses the format.
        depth: The bits of a sample, or None for the format's default.
        stamp: A hash of the input and the settings, which goes in each file's tags. A job fills it in.
        mixture: A hash of the recording, if the files are its parts. A job fills this in too.

    >>> unmingle.Destination([Path("clean.flac")]).encoding()
    ('flac', 24)
    """

    paths: Sequence[Path]
    depth: int | None = None
    stamp: str = ""
    mixture: str = ""

    def encoding(self) -> tuple[str, int | None]:
        """The format and the depth, if there is such a pair. A lossy codec's depth is None."""
        suffix = self.paths[0].suffix.lower().removeprefix(".")
        if suffix not in FORMATS:
            raise UnmingleError(f"cannot write {self.paths[0]}: end its name in .{', .'.join(FORMATS)}")
        depths = FORMATS[suffix].codecs
        if self.depth is not None and self.depth not in depths:
            choice = " or ".join(str(depth) for depth in depths if depth)
            taken = f"takes a depth of {choice}, not {self.depth}" if choice else "is lossy, and takes no depth"
            raise UnmingleError(f"{suffix} {taken}")
        return suffix, self.depth or next(iter(depths))


def write(blocks: Iterable[Array], like: Recording, destination: Destination) -> None:
    """Write (files, channels, length) blocks, with the rate, layout, tags and picture of `like`.

    Only float samples may pass full scale. For the others the gain is known only at the end, so the blocks wait
    on disk. They are encoded again if a lossy codec turns out to overshoot by more than was allowed for.
    """
    suffix, depth = destination.encoding()
    if suffix == "mov" and like.extras.film and like.extras.film.is_lossless:
        depth = depth or 24  # A camera's or an editor's file has more editing ahead of it.
    encoding = EncoderSettings(like, suffix, depth)
    _check_size(encoding)
    with ExitStack() as stack:  # All the files are complete before they get their names, which they get in order.
        partials = [Path(stack.enter_context(atomic(path)).name) for path in destination.paths[::-1]][::-1]
        tags = [tag_for(path, destination.stamp, destination.mixture) for path in destination.paths]
        files = dict(zip(partials, tags, strict=True))
        try:
            if encoding.depth == FLOAT:
                _attempt(blocks, files, encoding, is_first=True)
            else:
                spool = _Spool(stack.enter_context(tempfile.TemporaryFile(dir=partials[0].parent)))
                _write_unclipped(blocks, spool, files, encoding)
        except av.FFmpegError as error:
            raise UnmingleError(f"cannot write {destination.paths[0]}: {error.strerror}") from error


class _Spool:
    """Blocks in a temporary file, and their extremes."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._shapes = file, list[tuple[int, ...]]()
        self.lowest = self.highest = 0.0

    def add(self, block: Array) -> None:
        self._file.write(np.ascontiguousarray(block, np.float32).data)
        self._shapes.append(block.shape)
        self.lowest, self.highest = float(block.min(initial=self.lowest)), float(block.max(initial=self.highest))

    def times(self, gain: float) -> Iterator[Array]:
        self._file.seek(0)
        for shape in self._shapes:
            yield np.frombuffer(self._file.read(4 * int(np.prod(shape))), np.float32).reshape(shape) * np.float32(gain)


def _write_unclipped(blocks: Iterable[Array], spool: _Spool, files: TaggedPaths, encoding: EncoderSettings) -> None:
    gain = 1.0

    def spooled() -> Iterator[Array]:
        """A generator, so that the files are started, and may be refused, before the work that makes the blocks."""
        nonlocal gain
        for block in blocks:
            spool.add(block)
        if encoding.depth is LOSSY:
            gain = 1 / max(max(-spool.lowest, spool.highest) / LOSSY_HEADROOM, 1)
        else:  # Integers stop one step short of full scale.
            gain = 1 / max(-spool.lowest, spool.highest / (1 - 2.0 ** (1 - encoding.depth)), 1)
        yield from spool.times(gain)

    over = _attempt(spooled(), files, encoding, is_first=True)
    while over > 1:
        gain *= LOSSY_HEADROOM / over
        over = _attempt(spool.times(gain), files, encoding, is_first=False)
    if gain < 1:
        why = f"to fit {encoding.depth} bits" if encoding.depth else f"so that the {encoding.suffix} does not clip"
        note(f"turned the output down by {-20 * np.log10(gain):.2f} dB {why}; float WAV needs no gain")


def _attempt(blocks: Iterable[Array], files: TaggedPaths, encoding: EncoderSettings, *, is_first: bool) -> float:
    """Write the files, and return the peak that a lossy codec gives back, as a share of what it may be.

    The first attempt gives up as soon as that clips. A later one goes on, to find how much lower the gain must be.
    """
    with ExitStack() as stack:
        writers = [Writer(file, encoding, tag, stack) for file, tag in files.items()]
        if is_first:
            _note_changes(encoding, writers[0].left_out)

        def peak() -> float:
            return max(writer.peak for writer in writers) / LOSSY_CEILING

        length = 0
        for block in blocks:
            if not _fits(encoding, length := length + block.shape[-1]):
                raise _too_long(encoding)
            for writer, samples in zip(writers, block, strict=True):
                writer.write(samples)
            if is_first and peak() > 1:
                return peak()
        for writer in writers:
            writer.finish()
        return peak()


def _note_changes(encoding: EncoderSettings, left_out: list[str]) -> None:
    like, suffix = encoding.like, encoding.suffix
    if encoding.rate != like.rate:
        note(f"converted {like.name} from {like.rate} to {encoding.rate} Hz, since {suffix} lacks that rate")
    given, new = av.AudioLayout(encoding.given_layout), av.AudioLayout(encoding.layout)
    if new.nb_channels != given.nb_channels:
        note(f"mixed the {like.channels} channels of {like.name} down to stereo, since {suffix} cannot hold them")
    elif any(mine.name == "LFE" != theirs.name for mine, theirs in zip(new.channels, given.channels, strict=True)):
        note(f"{suffix} takes the channels of {like.name} as {new.name}, and keeps only the bass of the fourth")
    if left_out:
        note(f"left out what {suffix} cannot hold of {like.name}: {', '.join(left_out)}")


def _check_size(encoding: EncoderSettings) -> None:
    """Refuse before the work what would be refused during it. A header may be wrong, so the samples are counted."""
    like = encoding.like
    if not _fits(encoding, like.length_hint) and not _fits(encoding, sum(each.shape[1] for each in like.blocks())):
        raise _too_long(encoding)


def _fits(encoding: EncoderSettings, length: int) -> bool:
    most = encoding.format.most_bytes
    return not most or length * encoding.like.channels * (encoding.depth or 0) // 8 <= most - HEADER_BYTES


def _too_long(encoding: EncoderSettings) -> UnmingleError:
    return UnmingleError(f"{encoding.like.name} would pass {encoding.suffix}'s limit of 4 GiB; write WAV or FLAC")
