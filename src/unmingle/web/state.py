"""The project as the page sees it."""

from dataclasses import asdict
from pathlib import PurePath
from typing import Any

import numpy as np

from unmingle import limits
from unmingle.web import marks, tiles, tracks, workspace
from unmingle.web.exports import commands, exports
from unmingle.web.project import Project, Result, Take, is_model

LIMITS = {"upload_bytes": workspace.UPLOAD_BYTES, "sources": limits.SOURCES, "name_letters": marks.NAME_LETTERS}
LAYOUT = {"columns": tiles.COLUMNS, "rows": tiles.ROWS, "knee_hz": tiles.KNEE_HZ, "chunk_s": tracks.CHUNK_S}


def describe(project: Project) -> dict[str, Any]:
    work = project.worker.describe()  # First: if it says that the work is done, what follows holds its outcome.
    take, result = project.take, project.result
    files = {key: {"name": file.name, "is_model": is_model(file)} for key, file in project.examples.items()}
    return {
        **work,
        "limits": LIMITS,
        "layout": LAYOUT,
        "marks": asdict(project.marks),
        "files": files,
        "recording": take and _recording(take),
        "parts": _parts(result) if result else [],
        "is_stale": bool(take and result and _is_stale(result, take, project.marks)),
        "exports": [{"name": name, "kind": each.kind} for name, each in exports(project).items()] if take else [],
        "commands": commands(take, result) if take else [],
    }


def _recording(take: Take) -> dict[str, Any]:
    track = take.original
    return {
        "name": PurePath(track.file.name).name,
        "original": track.key,
        "current": take.current.key,
        "rate": track.rate,
        "play_rate": track.play_rate,
        "channels": track.channels,
        "duration_s": track.duration_s,
        "peak": max(float(np.abs(each.extremes).max()) for each in (track, take.current)),
        "declip": take.declipped is not None,
        "gaps": take.gaps,
    }


def _parts(result: Result) -> list[dict[str, Any]]:
    keys = {source.name: source.key for source in result.marks.given}
    return [
        {"name": name, "track": track.key, "source": keys.get(name), "level_db": _finite(result.levels_db[name])}
        for name, track in result.parts.items()
    ]


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _is_stale(result: Result, take: Take, now: marks.Marks) -> bool:
    return (result.mixture_key, result.marks.given, result.marks.rest) != (take.current.key, now.given, now.rest)
