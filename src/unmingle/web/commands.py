"""The commands that repeat the page's work, for a POSIX shell in the folder of the downloads."""

import shlex
from dataclasses import dataclass, field
from pathlib import PurePath

import unmingle
from unmingle.web.names import file_stem, fingerprinted
from unmingle.web.project import Opened
from unmingle.web.repairs import RepairStep, Take
from unmingle.web.separation import Separation, library_names
from unmingle.web.work import TIME_DECIMALS, File, Mark, Work

MOST_TYPED_MARKS = 8  # More would make the command hard to read, and go into a label file.


@dataclass
class Script:
    """Each line is a command's words. The files that they read, apart from the recording, are listed by name."""

    lines: list[list[str]] = field(default_factory=list)
    labels: dict[str, list[unmingle.Span]] = field(default_factory=dict)
    files: dict[str, File] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return " &&\n".join(shlex.join(["unmingle", *line]) for line in self.lines)


def script_of(opened: Opened) -> Script:
    """It gives the parts on offer, whatever has been changed since they were made, or else the repaired recording."""
    script, separation = Script(), opened.separation
    take = separation.take if separation else opened.take
    options = [_repair_options(script, take, repair) for repair in take.repairs]
    sources = _source_options(script, separation, opened.work) if separation else []
    # Each different job gets a folder of its own, so that it never meets the files of an earlier one.
    folder = fingerprinted("parts" if separation else "repaired", [take.repairs, sources])
    recording = _recording_word(take)
    for index, (repair, words) in enumerate(zip(take.repairs, options, strict=True), 1):
        stem = take.stem if index == len(take.repairs) else f"{take.stem}-{repair.task}"
        script.lines.append([repair.task, recording, *words, "-o", recording := f"{folder}/{file_stem(stem)}.wav"])
    if separation:
        script.lines.append(["separate", recording, *sources, "-o", folder])
    return script


def gaps_file(take: Take, repair: RepairStep) -> str:
    return fingerprinted(f"{take.stem}-gaps", repair.gaps) + ".txt"


def _recording_word(take: Take) -> str:
    """A browser does not tell where a dropped file lies, so that one is named as if it were among the downloads."""
    file = take.original.file
    if file.folder is None:
        return str(file.path.absolute())
    return f"./{file.name}" if file.name.startswith("-") else file.name


def _repair_options(script: Script, take: Take, repair: RepairStep) -> list[str]:
    if not repair.gaps:
        return []
    script.labels[name := gaps_file(take, repair)] = list(repair.gaps)
    return ["--gaps", name]


def _source_options(script: Script, separation: Separation, work: Work) -> list[str]:
    if separation.speakers:
        return ["--speakers", str(separation.speakers), *["--rest"] * separation.recipe.rest]
    recipe, names, words = separation.recipe, library_names(separation.sources_in(work)), []
    is_typed = sum(len(each.marks) for each in recipe.examples) <= MOST_TYPED_MARKS
    for each in recipe.examples:
        for file in each.files:
            path = PurePath(file_stem(file.name))
            script.files[name := fingerprinted(path.stem, file.digest) + path.suffix] = file
            words += ["-s", f"{names[each.source]}={name}"]
        for mark in each.marks if is_typed else ():
            words += ["-s", f"{names[each.source]}={_typed(mark, separation.take.original.rate)}"]
    if not is_typed:
        spans = sorted(mark.span(names[each.source]) for each in recipe.examples for mark in each.marks)
        script.labels[name := fingerprinted(f"{separation.take.stem}-marks", spans) + ".txt"] = spans
        words += ["--labels", name]
    return words + ["--rest"] * recipe.rest


def _typed(mark: Mark, rate: int) -> str:
    """The mark as `Span.parse` reads it."""
    times = f"{_number(mark.start_s)}-{_number(mark.stop_s)}"
    return f"{times}@{_number(mark.low_hz)}-{_number(mark.high_hz or rate / 2)}" if mark.span().is_box else times


def _number(value: float) -> str:
    return f"{value:.{TIME_DECIMALS}f}".rstrip("0").rstrip(".")
