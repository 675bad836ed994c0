"""The work that is kept between runs, in the user's data folder. It holds no audio.

Each recording has a folder, named by the hash of its file, so its work comes back whatever the file is now called.
In it are `work.json` and the models that were dropped on the recording's sources.
"""

import json
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

import unmingle
from unmingle.web.history import History
from unmingle.web.work import MALFORMED, Work

FORMAT = 1  # Every later version must read this one. A file of a later format is never changed.
WORK_FILE = "work.json"


class Storage:
    def __init__(self) -> None:
        data = os.environ.get("UNMINGLE_DATA") or platformdirs.user_data_dir("unmingle", appauthor=False)
        self.root = Path(data, "recordings")

    def folders(self) -> dict[str, Path]:
        return {file.parent.name: file.parent for file in self.root.glob(f"*/{WORK_FILE}")}

    def listing(self) -> list[dict[str, Any]]:
        """What is kept, the latest first."""
        found: list[dict[str, Any]] = []
        for key, folder in self.folders().items():
            entry = {"key": key, "name": "(cannot be read)", "marks": 0, "changed_s": 0.0}
            with suppress(OSError, *MALFORMED):
                entry["changed_s"] = (folder / WORK_FILE).stat().st_mtime
                content = json.loads((folder / WORK_FILE).read_bytes())
                entry |= {"name": str(content["name"]), "marks": len(content["work"]["marks"])}
            found.append(entry)
        return sorted(found, key=lambda entry: -entry["changed_s"])


class Journal:
    """One recording's history, which is written to its folder at each change.

    Where that cannot be done the work goes on in memory, and `warn` is told why.
    """

    def __init__(self, folder: Path, name: str, fresh: Work, warn: Callable[[str], None]) -> None:
        self.folder, self.history = folder, History(fresh)
        self._file, self._name, self._warn = folder / WORK_FILE, name, warn
        self._known: bytes | None = None  # The file as it was last read or written.
        self._is_writable = True
        self._lock = threading.Lock()
        self._read()

    @property
    def is_kept(self) -> bool:
        return self._known is not None and self._is_writable

    def update(self, change: Callable[[History], History]) -> None:
        with self._lock:
            self._read()  # Another `unmingle ui` may have the same recording open.
            if (history := change(self.history)) != self.history:
                self.history = history
                self._write()

    def model_path(self, digest: str) -> Path:
        return self.folder / f"{digest}.unmingle"

    def keep_model(self, digest: str, model: Path) -> None:
        if self._is_writable and not self.model_path(digest).exists():
            with self._explained():
                self._replace(self.model_path(digest), model.read_bytes())

    def _read(self) -> None:
        try:
            content = self._file.read_bytes()
            if content != self._known:
                self._known, stored = content, json.loads(content)
                self._is_writable = stored["format"] <= FORMAT
                if self._is_writable:
                    self.history = History.from_json(stored)
                else:
                    self._warn(f"a newer version kept the work on {self._name}; upgrade unmingle to see or change it")
        except FileNotFoundError, NotADirectoryError:
            pass
        except OSError as error:
            self._is_writable = False
            self._warn(f"cannot read the work in {self.folder}, so changes are not kept: {error.strerror}")
        except (*MALFORMED, unmingle.UnmingleError):
            self._known = None
            with self._explained():
                aside = self._file.replace(self._file.with_suffix(".damaged"))
                self._warn(f"the work that was kept for {self._name} is damaged; it was set aside as {aside}")

    def _write(self) -> None:
        if self._is_writable:
            content = json.dumps({"format": FORMAT, "name": self._name, **self.history.to_json()}).encode()
            with self._explained():
                self._replace(self._file, content)
                self._known = content

    def _replace(self, path: Path, content: bytes) -> None:
        """The file has its old content or its new one, even after a crash or on a full disk."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            with (partial := Path(scratch, path.name)).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._warn(f"cannot keep your work in {self.folder.parent}: {error.strerror}; download the marks")


def clear(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except OSError as error:
        raise unmingle.UnmingleError(f"cannot clear {folder}: {error.strerror}") from error
