"""Where output may go, and how it gets there whole."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO

from unmingle import limits
from unmingle.errors import UnmingleError

PathLike = str | os.PathLike[str]

_IS_WINDOWS = os.name == "nt"
_WINDOWS_DEVICE = re.compile(
    r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?", re.IGNORECASE | re.DOTALL
)
_HOW_TO_REPLACE = "replace it with --overwrite (overwrite=True in Python)"
_spared: ContextVar[frozenset[Path]] = ContextVar("spared", default=frozenset())


@contextmanager
def explained(path: PathLike, verb: str) -> Iterator[None]:
    """Turn the system's refusals into one line that names the file."""
    try:
        yield
    except OSError as error:
        raise UnmingleError(f"cannot {verb} {path}: {error.strerror or error}") from error


def open_to_read(path: Path, most_bytes: int | None = None) -> BufferedReader:
    """Open a plain file, of at most `most_bytes` if that is given, or raise an error that says why not."""
    with explained(path, "read"):
        if path.exists() and not path.is_file():
            raise UnmingleError(f"{path} is {'a folder' if path.is_dir() else 'a pipe or a device'}, not a file")
        size = path.stat().st_size
        if most_bytes and size > most_bytes:
            raise UnmingleError(f"{path} is too large: {size >> 20} MiB, and the limit is {most_bytes >> 20} MiB")
        return path.open("rb")


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """A file that gets its name only once it is complete. The next attempt clears away what a killed one left."""
    partial, is_ours = partial_of(path), False
    with explained(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        try:
            with partial.open("x+b") as file:
                try:
                    yield file
                    file.flush()
                finally:  # Both are asked at once, since on FAT under macOS a file's inode changes as it is written.
                    is_ours = partial.exists() and os.path.samestat(os.fstat(file.fileno()), partial.stat())
            if not is_ours:
                raise UnmingleError(f"another process is writing {path}")
            if path in _spared.get() and os.path.lexists(path):
                raise UnmingleError(f"{path} appeared during the work, and is kept; {_HOW_TO_REPLACE}")
            partial.replace(path)
            _spared.set(_spared.get() - {path})  # The file there is now ours.
        finally:
            if is_ours:
                partial.unlink(missing_ok=True)


def partial_of(path: Path) -> Path:
    """The hidden name of a file while it is written."""
    return path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}.partial")


@contextmanager
def sparing(paths: Iterable[Path]) -> Iterator[None]:
    """Within this, `atomic` refuses to replace a file at any of `paths`, however late that file has appeared."""
    token = _spared.set(_spared.get() | set(paths))
    try:
        yield
    finally:
        _spared.reset(token)


def write_bytes(path: PathLike, content: bytes, *, overwrite: bool) -> None:
    check_free([Path(path)], overwrite=overwrite)
    with sparing([] if overwrite else [Path(path)]), atomic(Path(path)) as file:
        file.write(content)


def check_free(outputs: Iterable[Path], inputs: Iterable[PathLike] = (), *, overwrite: bool) -> None:
    """Refuse, before any work, outputs that would replace an input, or without `overwrite` any existing file."""
    kept = {_identity(Path(path)) for path in inputs} - {None}
    for path in outputs:
        with explained(path, "write"):
            if not (parent := next(each for each in path.absolute().parents if each.exists())).is_dir():
                raise UnmingleError(f"cannot write {path}: {parent} is a file, not a folder")
            if _IS_WINDOWS and (device := next(filter(_WINDOWS_DEVICE.fullmatch, path.parts), None)):
                raise UnmingleError(f"cannot write {path}: Windows keeps the name {device} for a device")
            if _identity(path) in kept:
                raise UnmingleError(f"{path} is an input, and is never replaced; choose another output")
            if path.exists() and not path.is_file():
                raise UnmingleError(f"cannot write {path}: it exists, and is not a plain file")
            if os.path.lexists(path) and not overwrite:
                raise UnmingleError(f"{path} exists; {_HOW_TO_REPLACE}")


def file_name(name: str) -> str:
    """A name as one visible path component: characters that could make it anything else are percent-encoded.

    On Windows that includes the first letter of a device's name, such as `aux`, which no suffix makes a file.
    """
    unsafe = '/\\<>:"|?*' if _IS_WINDOWS else "/\\"
    starts_badly = name.startswith(".") or (_IS_WINDOWS and _WINDOWS_DEVICE.fullmatch(name))
    encoded = "".join(
        "".join(f"%{byte:02X}" for byte in each.encode(errors="surrogatepass"))
        if each in unsafe or unicodedata.category(each) in ("Cc", "Cs") or (starts_badly and not place)
        else each
        for place, each in enumerate(name)
    )
    if not name.strip() or len(encoded.encode()) > limits.NAME_BYTES:
        raise UnmingleError(f"a source needs a name of 1 to {limits.NAME_BYTES} bytes, not {name[:40]!r}")
    return encoded


def folded(name: object) -> str:
    """Equal for names that some file systems cannot tell apart."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _identity(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else None
