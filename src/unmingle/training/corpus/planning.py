"""Decide, from names alone, which files make up each recording and which half of the corpus it belongs to."""

import csv
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from unmingle.training.corpus.origins import Origin, Places
from unmingle.training.corpus.sources import BENCHMARK_SPEAKERS, Kind, Source

SPEAKER_ID_LENGTH = 16  # Common Voice's own are 128 digits long.


@dataclass
class Entry:
    """One speaker, sound, piece or room."""

    name: str
    kind: Kind
    split: str
    anonymous: bool  # A clip of speech whose speaker may have other recordings too.
    files: list[tuple[Origin, str]] = field(default_factory=list)


def plan(sources: Iterable[Source], places: Places) -> list[Entry]:
    """The recordings that the sources hold. One that is in several sources goes where the first of them puts it."""
    recordings: dict[tuple[Kind, str], Entry] = {}
    for source in sources:
        paths = source.origin.paths(places)
        speakers = _speakers(source, paths, places)
        for path in paths:
            matches = ((rule, re.fullmatch(rule.pattern, path, re.IGNORECASE)) for rule in source.rules)
            rule, match = next(((rule, match) for rule, match in matches if match), (None, None))
            if rule is None or match is None or rule.kind is None:
                continue
            label = speakers.get(PurePosixPath(path).name, match["name"])
            name = f"{source.prefix}-{_tidied(label)}"
            anonymous = source.speaker_tables is not None and label == match["name"]
            split = "validation" if not anonymous and _lot(name) < rule.held_out else "train"
            if name not in BENCHMARK_SPEAKERS:
                recording = recordings.setdefault((rule.kind, name), Entry(name, rule.kind, split, anonymous))
                recording.files.append((source.origin, path))
    return list(recordings.values())


def _speakers(source: Source, paths: list[str], places: Places) -> dict[str, str]:
    """The speaker of each file that the source's tables name."""
    tables = [path for path in paths if source.speaker_tables and re.fullmatch(source.speaker_tables, path)]
    lines = (source.origin.read(places, table).decode().splitlines() for table in tables)
    rows = (row for table in lines for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    return {row["path"]: row["client_id"][:SPEAKER_ID_LENGTH] for row in rows}


def _tidied(label: str) -> str:
    """A label as part of a file's name."""
    return re.sub(r"[^a-z0-9]+", "_", label.lower()).strip("_")


def _lot(name: str) -> float:
    """A number from 0 up to 1 that depends on the name alone, so that adding sources moves nothing between halves."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4], "big") / 2**32
