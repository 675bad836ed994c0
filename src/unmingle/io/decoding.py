"""Audio files as blocks of samples."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import av

from unmingle.dsp.arrays import Array
from unmingle.errors import UnmingleError
from unmingle.io.containers import opened, sound_track
from unmingle.io.metadata import Extras, read_metadata
from unmingle.io.paths import PathLike, explained
from unmingle.io.track import BLOCK_SAMPLES as BLOCK_SAMPLES
from unmingle.io.track import SoundTrack
from unmingle.log import note

SOUND_SUFFIXES = {".wav", ".w64", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aac", ".aif", ".aiff", ".caf", ".wma"}


@dataclass(frozen=True)
class Recording:
    """Audio that can be read from its start any number of times, and need not fit in memory.

    `open_recording` gives one for a file. The `rate` is in hertz.

    >>> silence = unmingle.Recording("silence", 8000, 2, lambda: iter([np.zeros((2, 800), np.float32)]), 800)
    >>> sum(block.shape[1] for block in silence.blocks()) / silence.rate
    0.1
    """

    name: str  # For messages.
    rate: int
    channels: int
    blocks: Callable[[], Iterator[Array]]  # Gives (channels, length) float32 samples, in blocks of any length.
    length_hint: int  # In samples, as the header states it. That may be wrong, or 0.
    path: Path | None = None
    layout: str | None = None  # FFmpeg's name for it, such as "5.1".
    tags: Mapping[str, str] = field(default_factory=dict)  # The usual names are in lower case.
    as_column: bool = False  # Whether a single channel came as (frames, 1), and so goes back.
    extras: Extras = field(default_factory=Extras)  # Cover art, chapters and the picture, which outputs keep.


def open_recording(path: PathLike) -> Recording:
    """Open a file's sound, to read it in blocks. Of a video's sound tracks, the default one is taken.

    Every sample is at the time that a player shows. What is damaged or missing is silence, and gets a note.

    Args:
        path: A file in any format that FFmpeg decodes.

    Returns:
        A `Recording`, whose `blocks()` are (channels, length) float32 samples.

    >>> unmingle.Audio(np.zeros(8000), 8000).write("quiet.flac")
    >>> recording = unmingle.open_recording("quiet.flac")
    >>> recording.rate, [block.shape for block in recording.blocks()]
    (8000, [(1, 8000)])
    """
    path = Path(path)
    with opened(path) as container:
        stream = sound_track(path, container)
        track = SoundTrack(path, container, stream)
        tags, extras = read_metadata(path, container, stream, track.clock.start_s)
        length = int((container.duration or 0) / av.time_base * track.rate)
    return Recording(
        str(path), track.rate, track.channels, track.blocks, length, path, track.layout, tags, extras=extras
    )


def audio_files(folder: Path, leaving: Path | None = None, also: str | None = None) -> list[Path]:
    """The audio under `folder`, in order, without the subfolder `leaving`, and with files whose suffix is `also`.

    A file with an audio suffix is included even if it cannot be opened, so that its damage gets reported. Any other is
    included only if it opens as audio.
    """
    found, strays = list[Path](), list[Path]()
    for path in _files_under(folder, leaving):
        is_audio = not path.name.startswith(".") and (path.suffix.lower() in {*SOUND_SUFFIXES, also} or _opens(path))
        (found if is_audio else strays).append(path)
    if strays:
        named = ", ".join(str(path.relative_to(folder)) for path in strays[:5]) + ", ..." * (len(strays) > 5)
        note(f"skipped what is not audio in {folder}: {named}")
    if not found:
        raise UnmingleError(f"{folder} holds no audio{f' or {also}' if also else ''} files")
    return found


def _files_under(folder: Path, leaving: Path | None = None) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        with explained(error.filename, "read"):
            raise error

    seen = {folder.resolve(), leaving and leaving.resolve()}
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        targets = {Path(parent, name).resolve(): name for name in sorted(folders) if not name.startswith(".")}
        folders[:] = [name for target, name in targets.items() if target not in seen]
        seen.update(targets)
        yield from (Path(parent, name) for name in sorted(names))


def _opens(path: Path) -> bool:
    try:
        open_recording(path)
    except UnmingleError:
        return False
    return True
