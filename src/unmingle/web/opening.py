"""Reading a recording, the demo, or a file for a source, and saying what is wrong with one that cannot be used."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import unmingle
from unmingle.web.work import Mark, SourceRow, Work, new_key
from unmingle.web.workspace import Stored

DEMO = "demo"  # In place of a hash, which would change with the way that a version writes the file.
DEMO_ALONE_S = 10
DEMO_MARGIN_S = 0.2
UNKNOWN_WAV_BYTES = 0x7FFF0000  # A program that writes to a pipe puts a size of this or more in the header.


@dataclass(frozen=True)
class Identity:
    """What tells a file from any other, and from itself after a change."""

    digest: str
    size_and_time: tuple[int, int]

    @classmethod
    def of(cls, path: Path) -> Identity:
        with path.open("rb") as file:
            return cls(hashlib.file_digest(file, "sha256").hexdigest(), _size_and_time(path))

    def is_of(self, path: Path) -> bool:
        try:
            return _size_and_time(path) == self.size_and_time or Identity.of(path).digest == self.digest
        except OSError:
            return False


def _size_and_time(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_ctime_ns


def is_model(file: Stored) -> bool:
    return file.path.suffix.lower() == ".unmingle"


def check_readable(file: Stored) -> None:
    if is_model(file):
        with _in_our_words(f"{file.name} is damaged, or is not a model that unmingle made"):
            unmingle.load(file.path)
    else:
        with _in_our_words(f"cannot read {file.name}: it is not audio or video, or it is damaged or cut short"):
            unmingle.open_recording(file.path)


@contextmanager
def _in_our_words(message: str) -> Iterator[None]:
    """An error that a decoder caused quotes that decoder's words, which tell a user nothing."""
    try:
        yield
    except unmingle.UnmingleError as error:
        if isinstance(error.__cause__, FileNotFoundError | PermissionError | None):
            raise
        raise unmingle.UnmingleError(message) from error


def seems_cut_short(file: Stored, notes: Iterable[str]) -> bool:
    """`notes` are those of reading it. They say so for most formats, but the decoder takes a WAV's length on trust."""
    with file.path.open("rb") as content:
        header = content.read(8)
    promised_bytes = int.from_bytes(header[4:], "little") if header.startswith(b"RIFF") else 0
    is_short_wav = file.path.stat().st_size < promised_bytes < UNKNOWN_WAV_BYTES
    return is_short_wav or any(note.startswith(f"{file.name} is cut short") for note in notes)


def blank_work(last: Work | None = None) -> Work:
    """The work on a new recording. Sources with files come along from the last one, since files serve any recording."""
    if last and last.files:
        return Work({file.source: last.sources[file.source] for file in last.files.values()}, files=last.files)
    return Work({new_key(): SourceRow(f"Source {rank + 1}", rank, rank) for rank in range(2)})


def write_demo(path: Path) -> None:
    """Each source alone, and then all together."""
    examples, truth = unmingle.demo_audio()
    rate = truth["voice"].rate
    alone = [each.samples[: DEMO_ALONE_S * rate] for each in examples.values()]
    together = np.sum([each.samples for each in truth.values()], axis=0)
    unmingle.Audio(np.concatenate([*alone, together]), rate).write(path)


def demo_work() -> Work:
    sources, marks = {}, {}
    for rank, name in enumerate(unmingle.demo_audio()[0]):
        sources[key := new_key()] = SourceRow(name, rank, rank)
        alone = unmingle.Span(rank * DEMO_ALONE_S + DEMO_MARGIN_S, (rank + 1) * DEMO_ALONE_S - DEMO_MARGIN_S)
        marks[new_key()] = Mark.of(alone, key, "example")
    return Work(sources, marks)
