"""A recording and its repairs. They are always made from the original, so any of them can be taken back."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

import unmingle
from unmingle.progress import Progress
from unmingle.web.tracks import Track
from unmingle.web.work import Work
from unmingle.web.worker import Cancelled, Worker
from unmingle.web.workspace import Workspace

GAP_LABEL = "mended gap"  # By this name the page knows the gaps in a label file from the marks of a source.
TITLES = {"declip": "Declipping", "inpaint": "Mending", "denoise": "Removing the noise"}
DRAWING_SHARE = 0.05  # Of a repair's progress bar.


@dataclass(frozen=True)
class RepairStep:
    task: str  # The name of the command.
    gaps: tuple[unmingle.Span, ...] = ()

    def make(self, damaged: Path, out: Path, progress: Progress) -> bool:
        """Whether it was of use. If it was not, the library's note says why."""
        if self.task == "denoise":
            unmingle.denoise(damaged, out=out, progress=progress)
            return True
        if self.task == "declip":
            return bool(unmingle.declip(damaged, out=out, progress=progress).damage)
        damage = unmingle.inpaint(damaged, gaps=self.gaps, out=out, progress=progress).damage
        return bool(damage) and all(each.restored for each in damage)


def repairs_of(work: Work) -> tuple[RepairStep, ...]:
    """In the order in which they are made: clipping can be recognised only in samples that nothing has touched."""
    gaps = tuple(sorted({gap.span(GAP_LABEL) for gap in work.gaps.values()}))
    wanted = {
        RepairStep("declip"): work.is_on("declip"),
        RepairStep("inpaint", gaps): bool(gaps),
        RepairStep("denoise"): work.is_on("denoise"),
    }
    return tuple(repair for repair, is_wanted in wanted.items() if is_wanted)


@dataclass(frozen=True)
class Take:
    """`tracks` holds the original, and then the recording after each of the repairs."""

    tracks: tuple[Track, ...]
    repairs: tuple[RepairStep, ...] = ()

    @property
    def original(self) -> Track:
        return self.tracks[0]

    @property
    def current(self) -> Track:
        return self.tracks[-1]

    @property
    def name(self) -> str:
        return PurePath(self.original.file.name).name

    @property
    def stem(self) -> str:
        return PurePath(self.name).stem

    def repaired(
        self, wanted: Sequence[RepairStep], workspace: Workspace, worker: Worker, on_trial: Container[RepairStep] = ()
    ) -> Take:
        """The take with just the `wanted` repairs. If one that is `on_trial` is of no use, the job ends."""
        kept = 0
        while kept < min(len(wanted), len(self.repairs)) and wanted[kept] == self.repairs[kept]:
            kept += 1
        tracks = list(self.tracks[: kept + 1])
        for repair in wanted[kept:]:
            file = workspace.place("repaired.wav", called=self.name)
            progress = worker.stage(TITLES[repair.task], 0, 1 - DRAWING_SHARE)
            if not repair.make(tracks[-1].file.path, file.path, progress) and repair in on_trial:
                raise Cancelled
            tracks.append(Track(file, workspace.folder(), worker.stage("Drawing", 1 - DRAWING_SHARE, 1)))
        return Take(tuple(tracks), tuple(wanted))
