"""The files that the page offers, and the commands that repeat its work with them."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

import unmingle
from unmingle.web.project import Project, Result, Take
from unmingle.web.workspace import Stored, Workspace


@dataclass(frozen=True)
class Export:
    kind: str
    file: Callable[[], Stored]


def exports(project: Project) -> dict[str, Export]:
    """By the name that the download gets. Browsers leave these names as they are, so the commands can use them."""
    take, result, workspace = project.opened(), project.result, project.workspace
    found: dict[str, Export] = {}

    def offer(kind: str, stem: str, suffix: str, file: Callable[[], Stored]) -> None:
        found[_unused(stem, suffix, found)] = Export(kind, file)

    if result:
        for name, model in zip(_model_files(result), result.models, strict=True):
            found[name] = Export("model", partial(_saved, workspace, model))
        for name, track in result.parts.items():
            offer("part", f"{take.stem}-{name}", ".wav", partial(getattr, track, "file"))
    if take.gaps:
        found[_gaps_file(take)] = Export("labels", partial(_labels, workspace, [unmingle.Span(*g) for g in take.gaps]))
    if spans := sorted(span for source in project.marks.sources for span in source.spans):
        offer("labels", f"{take.stem}-labels", ".txt", partial(_labels, workspace, spans))
    if take.is_demo:
        offer("recording", take.stem, ".wav", lambda: take.original.file)
    if take.current is not take.original:
        offer("recording", f"{take.stem}-repaired", ".wav", lambda: take.current.file)
    return found


def remix(project: Project, gains: Mapping[str, float]) -> Stored:
    """The sum of the parts, each times the gain that is given under its track's key."""
    take, tracks = project.opened(), list(project.result.parts.values()) if project.result else []
    if not tracks or set(gains) != {each.key for each in tracks} or not all(0 <= g <= 16 for g in gains.values()):
        raise unmingle.UnmingleError("a remix needs a gain from 0 to 16 for each part of the last separation")
    file = project.workspace.place(_unused(f"{take.stem}-remix", ".wav"))
    blocks = (
        np.sum([gains[each.key] * block for each, block in zip(tracks, together, strict=True)], axis=0)[None]
        for together in zip(*(each.blocks() for each in tracks), strict=True)
    )
    unmingle.deliver(blocks, take.current.recording, unmingle.Destination([file.path]))
    return file


def commands(take: Take, result: Result | None) -> list[str]:
    """For a POSIX shell, in a folder that holds the recording and the downloads."""
    name, lines = take.original.file.name, []
    recording = f"./{name}" if name.startswith("-") else name
    for task, track, options in (
        ("declip", take.declipped, []),
        ("inpaint", take.mended, ["--gaps", _gaps_file(take)]),
    ):
        if track:
            lines.append(
                [task, recording, *options, "-o", out := _unused(track.file.name.removesuffix(".wav"), ".wav")]
            )
            recording = out
    if result:
        words = [
            _source_word(model.name, file) for model, file in zip(result.models, _model_files(result), strict=True)
        ]
        sources = [each for word in words for each in ("-s", word)]
        lines.append(["separate", recording, *sources, *["--rest"] * result.marks.rest, "-o", "parts"])
    return [shlex.join(["unmingle", *line]) for line in lines]


def _source_word(name: str, file: str) -> str:
    """A source is named after its file unless NAME= says otherwise, and NAME ends at the first `=`."""
    return file if file == f"{name}.unmingle" or "=" in name or not name.isprintable() else f"{name}={file}"


def _model_files(result: Result) -> list[str]:
    names: list[str] = []
    for model in result.models:
        names.append(_unused(model.name, ".unmingle", names))
    return names


def _gaps_file(take: Take) -> str:
    return _unused(f"{take.stem}-gaps", ".txt")


def _unused(stem: str, suffix: str, taken: Iterable[str] = ()) -> str:
    """A file name of plain characters, which is none of `taken` whatever their case."""
    stem = re.sub(r"[^\w .,+=@()\[\]-]", "_", stem).lstrip(" .-")
    stem, folded = stem if len(stem) <= 56 else f"{stem[:36]}_{stem[-19:]}", {each.casefold() for each in taken}
    names = (f"{stem or 'source'}{f'-{count}' * (count > 1)}{suffix}" for count in range(1, len(folded) + 2))
    return next(name for name in names if name.casefold() not in folded)


def _saved(workspace: Workspace, model: "unmingle.Model") -> Stored:
    model.save((file := workspace.place("model.unmingle")).path)
    return file


def _labels(workspace: Workspace, spans: "list[unmingle.Span]") -> Stored:
    (file := workspace.place("labels.txt")).path.write_bytes(unmingle.format_labels(spans).encode(errors="replace"))
    return file
