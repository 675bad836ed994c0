"""A job is one task with its models and settings fixed, to be run on any number of recordings."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

import unmingle
from unmingle.audio import Audio, Sound, as_recording
from unmingle.dsp.arrays import Array
from unmingle.errors import UnmingleError
from unmingle.io import encoding
from unmingle.io.decoding import Recording, open_recording
from unmingle.io.encoding import Destination
from unmingle.io.formats import FORMATS
from unmingle.io.paths import PathLike, check_free, sparing
from unmingle.io.stamps import stamp_in
from unmingle.jobs.digest import digest
from unmingle.jobs.leftovers import remove_leftovers
from unmingle.progress import Progress, ignore_progress, portion

PREPARING = 0.02  # The share of a progress bar that `prepare` gets.


class Job[Result](ABC):
    """One task with its models and settings fixed. Call it on a recording, or give it to `batch`.

    A job of your own defines `run` and `settings`. Jobs are pickled to reach other processes, so `run` must change
    nothing in them.

    >>> class Halver(unmingle.Job):
    ...     def settings(self):
    ...         return []
    ...
    ...     def run(self, recording, destination, progress):
    ...         halved = (block[None] / 2 for block in recording.blocks())
    ...         return unmingle.deliver(halved, recording, destination)[0]
    >>> Halver()(unmingle.Audio([0.5, 1.0], 8000)).samples.tolist()
    [0.25, 0.5]
    """

    writes_one_file = True  # Then `out` may name that file.
    files: Sequence[Path] = ()  # What it reads beside the recordings, and must never replace.

    @abstractmethod
    def run(self, recording: Recording, destination: Destination | None, progress: Progress) -> Result:
        """Process one recording: into the destination's files, or into memory if there is none."""

    @abstractmethod
    def settings(self) -> object:
        """Everything beside the recording that the output depends on: numbers, text, arrays and dataclasses of them."""

    def prepare(self, progress: Progress) -> None:  # noqa: B027 (Most jobs have none.)
        """Do the slow work that all recordings share. It is called once the outputs are known to be free."""

    def destination(self, stem: Path, format: str, depth: int | None) -> Destination:
        """Where a recording's results go, given its place in the output folder without a suffix."""
        return Destination([stem.with_name(f"{stem.name}.{format}")], depth)

    def check(self, destination: Destination) -> None:
        """Refuse, before any work, a destination that cannot be written."""
        destination.encoding()

    def is_complete(self, written: Sequence[Path], destination: Destination) -> bool:
        """Whether `written`, those of the destination's files that an earlier run finished, are all that it makes."""
        return len(written) == len(destination.paths)

    def stamp_of(self, path: Path) -> str | None:
        """The stamp that an earlier run left in an output."""
        try:
            return stamp_in(open_recording(path).tags)
        except UnmingleError:
            return None

    def stamped(self, destination: Destination, sound: Path | Audio) -> Destination:
        """The destination with its *stamp*: a hash of the input, the models, the settings and the version.

        Equal stamps mean equal output, which is how `resume` knows that a file is done.
        """
        content = digest(sound)
        stamp = f"unmingle {digest([content, self._fingerprint, destination.depth])[:24]}"
        # Parts are audio files in a folder that is named after their mixture. They are also tagged with that mixture,
        # so that a later run can remove those that it no longer makes.
        first = destination.paths[0]
        are_parts = not self.writes_one_file and first.parent.name == stem_of(sound) and first.suffix[1:] in FORMATS
        return replace(destination, stamp=stamp, mixture=digest([content, stem_of(sound)]) if are_parts else "")

    def foreign(self, destination: Destination) -> list[Path]:
        """The files at a stamped destination that have another stamp, or none."""
        return [
            path for path in destination.paths if os.path.lexists(path) and self.stamp_of(path) != destination.stamp
        ]

    def run_into(
        self,
        recording: Recording,
        destination: Destination,
        progress: Progress,
        overwrite: bool,
        inputs: Sequence[Path],
    ) -> Result:
        """Call `run` with a stamped destination. Files may have appeared there since it was found to be free.

        Without `overwrite`, no file is replaced unless this same job made it. With `overwrite`, the mixture's earlier
        parts are removed too, unless they are among the `inputs`.
        """
        if not overwrite:
            check_free(self.foreign(destination), overwrite=False)
        with sparing(path for path in destination.paths if not overwrite and not os.path.lexists(path)):
            result = self.run(recording, destination, progress)
        if overwrite and destination.mixture:
            remove_leftovers(destination, inputs)
        return result

    @cached_property
    def _fingerprint(self) -> str:
        return digest([unmingle.__version__, type(self).__name__, self.settings()])

    def place(self, sound: Sound, out: PathLike, format: str | None, depth: int | None) -> Destination:
        """The destination when `sound` is the only input."""
        if self.writes_one_file and not (Path(out).is_dir() or os.fspath(out).endswith(("/", os.sep))):
            if format and Path(out).suffix.lower() != f".{format}":
                raise UnmingleError(f"{out} does not end in .{format}, the format that was asked for")
            return Destination([Path(out)], depth)
        return self.destination(Path(out, stem_of(sound)), format or "wav", depth)

    def __call__(
        self,
        sound: Sound,
        *,
        out: PathLike | None = None,
        format: str | None = None,
        depth: int | None = None,
        overwrite: bool = False,
        progress: Progress = ignore_progress,
    ) -> Result:
        """Run the job on one file or Audio. The options are those of `batch`, but `out` may also name one file."""
        recording, working = as_recording(sound), portion(progress, PREPARING, 1)
        if out is None:
            self.prepare(portion(progress, 0, PREPARING))
            return self.run(recording, None, working)
        self.check(destination := self.place(sound, out, format, depth))
        check_free(destination.paths, inputs := [*self.files, *paths_among(sound)], overwrite=overwrite)
        self.prepare(portion(progress, 0, PREPARING))
        destination = self.stamped(destination, sound if isinstance(sound, Audio) else Path(sound))
        return self.run_into(recording, destination, working, overwrite, inputs)


def deliver(blocks: Iterable[Array], like: Recording, destination: Destination | None) -> Sequence[Audio | Path]:
    """Turn blocks of samples into files, or into Audio.

    Args:
        blocks: float32 arrays of (outputs, channels, length), in order of time. Their lengths may differ.
        like: The recording whose rate, channels, tags and picture the outputs get.
        destination: A path for each output, or None to keep them in memory. A file that is there is replaced.

    Returns:
        Each output's path, or its Audio.

    >>> unmingle.Audio(np.zeros(8000), 8000).write("take.wav")
    >>> take = unmingle.open_recording("take.wav")
    >>> unmingle.deliver((np.stack([block, -block]) for block in take.blocks()), take, None)
    [Audio(8000 frames, 1 channels, 8000 Hz), Audio(8000 frames, 1 channels, 8000 Hz)]
    """
    if destination is None:
        return [Audio.like(like, samples) for samples in np.concatenate(list(blocks), axis=-1)]
    encoding.write(blocks, like, destination)
    return destination.paths


def paths_among(*given: object) -> list[Path]:
    """Those options or sounds that were given as files."""
    return [Path(each) for each in given if isinstance(each, str | os.PathLike)]


def stem_of(sound: Sound) -> str:
    """What a sound's outputs are named after.

    The stem of a file called `...wav` is `..`, which would name the folder above, so such a file keeps its suffix.
    """
    if isinstance(sound, Audio):
        return "mixture"
    stem = Path(sound).stem
    return stem if stem.strip(".") else Path(sound).name
