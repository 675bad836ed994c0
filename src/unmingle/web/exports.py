"""The files that the page offers. Each is made when it is asked for, in the format that is asked for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import unmingle
from unmingle.web.commands import gaps_file, script_of
from unmingle.web.names import file_stem, unique
from unmingle.web.project import Opened, Project
from unmingle.web.separation import library_names
from unmingle.web.tracks import Samples, Track
from unmingle.web.work import REST, Fader, File
from unmingle.web.workspace import Stored

MOST_WAITING = 4  # The browser fetches each file at once, so older ones only take room on the disk.
SOUND_FORMATS = {".wav": "WAV", ".flac": "FLAC", ".mp3": "MP3", ".m4a": "M4A", ".opus": "Opus"}
VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm")
ANY_VIDEO = ".mkv"  # It holds the picture of any other format.
LABEL_FORMATS = {
    ".txt": "Audacity",
    ".selections.txt": "Raven",
    ".TextGrid": "TextGrid",
    ".rttm": "RTTM",
    ".csv": "CSV",
}


@dataclass(frozen=True)
class Export:
    """`make` takes the suffix that the user chose among `formats`. An export without those has its own in its name."""

    name: str
    kind: str
    make: Callable[[str], Stored]
    formats: str | None = None  # "sound" or "labels".


def formats(opened: Opened) -> dict[str, dict[str, str]]:
    """What each suffix on offer is called."""
    sound, original = dict(SOUND_FORMATS), opened.take.original
    if original.recording.extras.film:
        suffix = original.file.path.suffix.lower()
        sound[suffix if suffix in VIDEO_SUFFIXES else ANY_VIDEO] = "Video"
    return {"sound": sound, "labels": LABEL_FORMATS}


def exports(project: Project) -> dict[str, Export]:
    """In the order in which they are listed, by a key that outlives renaming."""
    opened = project.current()
    take, work, separation = opened.take, opened.work, opened.separation
    found: dict[str, Export] = {}

    def offer_sound(key: str, kind: str, stem: str, gains: Mapping[Track, float]) -> None:
        name = unique(file_stem(stem), [each.name for each in found.values()])
        found[key] = Export(name, kind, partial(_sound, project, gains), "sound")

    def offer_labels(key: str, kind: str, stem: str, spans: Sequence[unmingle.Span]) -> None:
        if spans:
            found[key] = Export(file_stem(stem), kind, partial(_labels, project, sorted(spans)), "labels")

    if separation:
        names = {key: source.name for key, source in separation.sources_in(work).items()} | {REST: REST}
        for key, part in separation.parts.items():
            offer_sound(f"part {key}", "part", f"{take.stem}-{names[key]}", {part.track: 1})
        gains = _gains({key: work.faders.get(key, Fader()) for key in separation.parts})
        tracks = {part.track: gains[key] for key, part in separation.parts.items()}
        offer_sound("remix", "remix", f"{take.stem}-remix", tracks)
    if take.repairs:
        offer_sound("repaired", "repaired", f"{take.stem}-repaired", {take.current: 1})
    if opened.is_demo:
        offer_sound("demo", "recording", take.stem, {take.original: 1})
    for key in work.source_keys():
        name = work.sources[key].name
        occurrences = [replace(each, name=name) for each in opened.finds.get(key, ())]
        offer_labels(f"finds {key}", "finds", f"{take.stem}-{name}-finds", occurrences)
    marks = [mark.span(work.sources[mark.source].name) for mark in work.marks.values() if mark.kind != "rejected"]
    offer_labels("marks", "marks", f"{take.stem}-marks", marks)
    for repair in take.repairs:
        if repair.gaps:
            found["gaps"] = Export(gaps_file(take, repair), "gaps", partial(_labels, project, repair.gaps))
    if separation:
        stems: list[str] = []
        for key, name in library_names(separation.sources_in(work)).items():
            if model := separation.parts[key].model:
                stems.append(unique(file_stem(name), stems))
                found[f"model {key}"] = Export(f"{stems[-1]}.unmingle", "model", partial(_model, project, model))
    script = script_of(opened)
    for name, spans in script.labels.items():
        found[name] = Export(name, "input", partial(_labels, project, spans))
    for name, file in script.files.items():
        found[name] = Export(name, "input", partial(_dropped, project, file))
    return found


def prepare(project: Project, key: str, suffix: str, ticket: str) -> None:
    """The job that makes a file, for the browser to fetch with its `ticket`."""
    export = exports(project).get(key)
    if export is None or suffix not in (formats(project.current())[export.formats] if export.formats else [""]):
        raise unmingle.UnmingleError("that download is no longer on offer")
    made = replace(export.make(suffix), name=export.name + suffix)
    project.downloads = dict([*project.downloads.items(), (ticket, made)][-MOST_WAITING:])


def _gains(faders: Mapping[str, Fader]) -> dict[str, float]:
    has_solo = any(fader.solo for fader in faders.values())
    return {
        key: 0 if fader.mute or (has_solo and not fader.solo) else 10 ** (fader.gain_db / 20)
        for key, fader in faders.items()
    }


def _sound(project: Project, gains: Mapping[Track, float], suffix: str) -> Stored:
    """The sum of the tracks, each times its gain, with the tags and the picture of the recording."""
    opened, first = project.current(), next(iter(gains))
    if suffix == ".wav" and list(gains.values()) == [1]:
        return first.file
    if suffix in VIDEO_SUFFIXES:
        opened.check_intact()
    file, progress = project.workspace.place(f"download{suffix}"), project.worker.stage("Writing")

    def blocks() -> Iterator[Samples]:
        done = 0
        for together in zip(*(track.blocks() for track in gains), strict=True):
            yield np.sum([gain * block for gain, block in zip(gains.values(), together, strict=True)], axis=0)[None]
            progress((done := done + together[0].shape[1]) / first.frames)

    like = opened.take.original if opened.is_intact else first
    unmingle.deliver(blocks(), like.recording, unmingle.Destination([file.path]))
    return file


def _labels(project: Project, spans: Sequence[unmingle.Span], suffix: str) -> Stored:
    take, file = project.current().take, project.workspace.place("labels.txt")
    recording = replace(take.original.recording, path=Path(take.name), length_hint=take.original.frames)
    format: Any = LABEL_FORMATS[suffix or ".txt"].lower()
    file.path.write_bytes(unmingle.format_labels(spans, format, recording=recording).encode(errors="replace"))
    return file


def _model(project: Project, model: unmingle.Model, _: str) -> Stored:
    model.save((file := project.workspace.place("model.unmingle")).path)
    return file


def _dropped(project: Project, file: File, _: str) -> Stored:
    if (stored := project.stored(file)) is None:
        raise unmingle.UnmingleError(f"{file.name} is no longer kept")
    return stored
