"""Separation with those of a library's sources that are found in the recording."""

from collections.abc import Sequence
from pathlib import Path

from unmingle import limits
from unmingle.io.decoding import Recording
from unmingle.io.encoding import Destination
from unmingle.io.paths import PathLike
from unmingle.jobs.job import Job, paths_among
from unmingle.jobs.sources import Sources
from unmingle.log import note
from unmingle.models.tuned import Tuned, choose_refiner
from unmingle.progress import Progress, portion
from unmingle.scene.separation import Scene
from unmingle.tasks.identify import Identifier
from unmingle.tasks.separate import Parts, deliver_parts, parts_destination

WORTH_A_REST = 0.15  # Less unexplained sound than this is taken for the sources' own variety.
IDENTIFYING = 0.5  # The share of the progress bar that comes before the separation.


class LibrarySeparator(Job[Parts]):
    """A job that separates each recording with the sources that it finds there. What none explains is the rest.

    `library` is as for `identify`, and `fast` and `tuned` are as for `separate`.

    >>> examples, truth = unmingle.demo_audio()
    >>> list(unmingle.LibrarySeparator(examples, fast=True)(truth["voice"]))
    ['voice', 'rest']
    """

    writes_one_file = False

    def __init__(self, library: Sources, *, fast: bool = False, tuned: Tuned | PathLike | None = None) -> None:
        self.identifier, self.refiner = Identifier(library), choose_refiner(fast, tuned)
        self.names = self.identifier.cast.part_names(rest=True)
        self.files = [*self.identifier.files, *paths_among(tuned)]

    def settings(self) -> object:
        return [self.identifier.settings(), self.refiner]

    def prepare(self, progress: Progress) -> None:
        self.identifier.prepare(progress)

    def destination(self, stem: Path, format: str, depth: int | None) -> Destination:
        """A path for every source of the library, although only those that are found get written."""
        return parts_destination(stem, self.names, format, depth)

    def is_complete(self, written: Sequence[Path], destination: Destination) -> bool:
        """The rest is always written, and is the last to get its name."""
        return destination.paths[-1] in written

    def run(self, recording: Recording, destination: Destination | None, progress: Progress) -> Parts:
        found = self.identifier.identify(recording, portion(progress, 0, IDENTIFYING))
        present = [each.name for each in found.sources][: limits.SOURCES]
        models = [model for model in self.identifier.cast.models(recording) if model.name in present]
        if not models:
            note(f"found none of the library's sources in {recording.name}, so all of it is the rest")
        scene = Scene(models, free=len(models) < 2 or found.unexplained > WORTH_A_REST)
        separating = portion(progress, IDENTIFYING, 1)
        return deliver_parts(scene, True, self.names, self.refiner, recording, destination, separating)
