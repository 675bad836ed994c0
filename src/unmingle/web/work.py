"""The user's work on one recording: everything that they have said about it, and nothing that can be computed.

The work is a few tables of rows, each row under a key that is never used again. The page, the undo history and the
stored file all describe a change in one way: by table and key, the new row, or None for a row that goes.
"""

import math
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import unmingle
from unmingle import limits

MOST_MARKS = 16_000
NAME_LETTERS = 200
TIME_DECIMALS = 6  # As many as a label file holds, so that a downloaded one repeats the work exactly.
HERTZ_DECIMALS = 1
GAINS_DB = (-36, 12)
REST = "rest"  # The key of the fader for the part that has no source.

Changes = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class SourceRow:
    """A source as the page lists it. Its marks and files are rows of their own."""

    name: str
    rank: int  # Its place in the list.
    colour: int
    sensitivity: float = 0.5  # For `find`.

    def check(self) -> bool:
        """Whether the row is possible. Every kind of row has this, since rows come from the page and from disk."""
        return bool(self.name.strip()) and len(self.name) <= NAME_LETTERS and 0 <= self.sensitivity <= 1


@dataclass(frozen=True)
class Mark:
    """A stretch, or with frequencies a box.

    `kind` is "example" for one that the user drew or accepted, "turn" for a speaker's turn, and "rejected" for a find
    that is not the source.
    """

    source: str
    kind: str
    start_s: float
    stop_s: float
    low_hz: float = 0
    high_hz: float | None = None  # JSON has no infinity.

    @classmethod
    def of(cls, span: unmingle.Span, source: str, kind: str) -> Mark:
        start_s, stop_s = round(float(span.start_s), TIME_DECIMALS), round(float(span.stop_s), TIME_DECIMALS)
        high_hz = round(float(span.high_hz), HERTZ_DECIMALS) if span.high_hz < math.inf else None
        return cls(source, kind, start_s, stop_s, round(float(span.low_hz), HERTZ_DECIMALS), high_hz)

    def span(self, name: str = "") -> unmingle.Span:
        high_hz = math.inf if self.high_hz is None else self.high_hz
        return unmingle.Span(self.start_s, self.stop_s, name, self.low_hz, high_hz)

    def check(self) -> bool:
        return self.kind in ("example", "turn", "rejected") and self == Mark.of(self.span(), self.source, self.kind)


@dataclass(frozen=True)
class File:
    """A model or example audio that was dropped on a source. It is known by the hash of its content."""

    source: str
    name: str
    digest: str
    is_model: bool

    def check(self) -> bool:
        return bool(re.fullmatch("[0-9a-f]{64}", self.digest))


@dataclass(frozen=True)
class Gap:
    start_s: float
    stop_s: float

    def span(self, name: str = "") -> unmingle.Span:
        return unmingle.Span(round(self.start_s, TIME_DECIMALS), round(self.stop_s, TIME_DECIMALS), name)

    def check(self) -> bool:
        return 0 <= self.start_s < self.stop_s


@dataclass(frozen=True)
class Fader:
    """How a part is heard. It has the key of the part's source."""

    gain_db: float = 0
    mute: bool = False
    solo: bool = False

    def check(self) -> bool:
        return GAINS_DB[0] <= self.gain_db <= GAINS_DB[1]


@dataclass(frozen=True)
class Switch:
    """The keys are "rest", "declip" and "denoise"."""

    on: bool

    def check(self) -> bool:
        return True


ROWS = {"sources": SourceRow, "marks": Mark, "files": File, "gaps": Gap, "faders": Fader, "switches": Switch}


@dataclass(frozen=True)
class Work:
    """All the tables. Each maps a key to a row."""

    sources: Mapping[str, SourceRow] = field(default_factory=dict)
    marks: Mapping[str, Mark] = field(default_factory=dict)
    files: Mapping[str, File] = field(default_factory=dict)
    gaps: Mapping[str, Gap] = field(default_factory=dict)
    faders: Mapping[str, Fader] = field(default_factory=dict)
    switches: Mapping[str, Switch] = field(default_factory=dict)

    @property
    def tables(self) -> Changes:
        return vars(self)

    def is_on(self, switch: str) -> bool:
        return self.switches.get(switch) == Switch(on=True)

    def source_keys(self) -> list[str]:
        return sorted(self.sources, key=lambda key: (self.sources[key].rank, key))

    def marks_of(self, source: str, *kinds: str) -> list[Mark]:
        found = (mark for mark in self.marks.values() if mark.source == source and mark.kind in kinds)
        return sorted(found, key=Mark.span)

    def changed(self, changes: Changes) -> Work:
        """The work after `changes`, which may come from a tab that has not seen another tab's.

        So a source stays if it has marks or files that the changes do not name, and rows of no source are dropped.
        """
        tables = {
            table: {key: row for key, row in {**rows, **changes.get(table, {})}.items() if row is not None}
            for table, rows in self.tables.items()
        }
        in_use = {row.source for table in ("marks", "files") for row in tables[table].values()}
        staying = {key: source for key, source in self.sources.items() if key in in_use}
        sources = tables["sources"] = staying | tables["sources"]
        for table in ("marks", "files"):
            tables[table] = {key: row for key, row in tables[table].items() if row.source in sources}
        if not 1 <= len(sources) <= limits.SOURCES:
            raise unmingle.UnmingleError(f"there can be 1 to {limits.SOURCES} sources")
        if len(tables["marks"]) + len(tables["gaps"]) > MOST_MARKS:
            raise unmingle.UnmingleError(f"a recording can have {MOST_MARKS:,} marks, and that would be more")
        return Work(**tables)

    def changes_to(self, other: Work) -> Changes:
        changes = {}
        for table, rows in self.tables.items():
            others = other.tables[table]
            if differing := {key: others.get(key) for key in {**rows, **others} if rows.get(key) != others.get(key)}:
                changes[table] = differing
        return changes


def new_key() -> str:
    return secrets.token_hex(6)


def to_json(changes: Changes) -> dict[str, Any]:
    return {table: {key: row and vars(row) for key, row in rows.items()} for table, rows in changes.items()}


# What reading JSON of another form than the expected one can raise.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def from_json(given: Any) -> Changes:
    return {
        table: {key: None if row is None else _checked(ROWS[table](**row)) for key, row in rows.items()}
        for table, rows in given.items()
    }


def _checked(row: Any) -> Any:
    for column in fields(row):
        value, kind = getattr(row, column.name), column.type
        assert not isinstance(kind, str)
        is_whole_float = type(value) is int and isinstance(0.0, kind)  # JSON writes 1.0 as 1.
        if not (isinstance(value, kind) or is_whole_float) or (type(value) is float and not math.isfinite(value)):
            raise TypeError(f"{column.name} cannot be {value!r}")
    if not row.check():
        raise ValueError(f"{row} is not possible")
    return row
