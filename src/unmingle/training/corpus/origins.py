"""Where audio comes from: git clones, unpacked Debian packages and the pool."""

import functools
import subprocess
import zipfile
from pathlib import Path
from typing import NamedTuple

LARGEST_BLOB = 4 << 20  # Bytes. Larger files are passed over, so that a clone without them gives the same corpus.


class Places(NamedTuple):
    """The folders that hold the origins on this machine."""

    clones: Path
    pool: Path


class Repository(NamedTuple):
    """A repository on GitHub, whose clone is the folder `owner+name`."""

    name: str
    commit: str

    def paths(self, places: Places) -> list[str]:
        entries = (line.split("\t", 1) for line in self._git(places, "ls-tree", "-rlz").decode().split("\0")[:-1])
        sizes = {path: description.split()[-1] for description, path in entries}
        return [path for path, size in sizes.items() if size.isdigit() and int(size) < LARGEST_BLOB]

    def read(self, places: Places, path: str) -> bytes:
        return self._git(places, "cat-file", "blob", within=f":{path}")

    def _git(self, places: Places, *words: str, within: str = "") -> bytes:
        clone = places.clones / self.name.replace("/", "+")
        return subprocess.check_output(["git", "-C", clone, *words, self.commit + within])


class Package(NamedTuple):
    """A Debian package, unpacked beside the clones in a folder of its name."""

    name: str
    version: str

    def paths(self, places: Places) -> list[str]:
        return _files_under(places.clones / self.name)

    def read(self, places: Places, path: str) -> bytes:
        return (places.clones / self.name / path).read_bytes()


class Archive(NamedTuple):
    """A zip file within an unpacked Debian package."""

    name: str
    version: str
    file: str

    def paths(self, places: Places) -> list[str]:
        with zipfile.ZipFile(places.clones / self.name / self.file) as archive:
            return sorted(archive.namelist())

    def read(self, places: Places, path: str) -> bytes:
        return _opened(places.clones / self.name / self.file).read(path)


class Pool(NamedTuple):
    """The excerpts of docs/training-audio.tsv, in the folders speech, music and noise."""

    name: str = "pool"

    def paths(self, places: Places) -> list[str]:
        return _files_under(places.pool)

    def read(self, places: Places, path: str) -> bytes:
        return (places.pool / path).read_bytes()


Origin = Repository | Package | Archive | Pool

_opened = functools.cache(zipfile.ZipFile)  # Each worker reads an archive's long index only once.


def _files_under(folder: Path) -> list[str]:
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder} is missing: docs/training-data.md says how to get it")
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
