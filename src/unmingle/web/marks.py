"""What the user has said about the sources, as the page sends it."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any, TypeVar

import unmingle
from unmingle import limits

Value = TypeVar("Value")

MOST_REGIONS = 1000
NAME_LETTERS = 200

Range = tuple[float, float]


@dataclass(frozen=True)
class Source:
    key: int  # Outlives renaming, and picks the colour.
    name: str
    regions: tuple[Range, ...] = ()
    files: tuple[str, ...] = ()  # Keys of uploaded examples or models.

    @property
    def spans(self) -> "list[unmingle.Span]":
        return [unmingle.Span(start, stop, self.name) for start, stop in self.regions]


@dataclass(frozen=True)
class Marks:
    sources: tuple[Source, ...] = (Source(0, "Source 1"), Source(1, "Source 2"))
    rest: bool = False

    @property
    def given(self) -> tuple[Source, ...]:
        """The sources that have examples. The others take no part."""
        return tuple(each for each in self.sources if each.regions or each.files)

    @classmethod
    def parse(cls, sent: Any, uploads: Container[str]) -> "Marks":
        sources = tuple(
            Source(
                typed(each["key"], int),
                typed(each["name"], str)[:NAME_LETTERS].strip(),
                parse_ranges(each["regions"]),
                tuple(typed(key, str) for key in each["files"]),
            )
            for each in sent["sources"]
        )
        if not 1 <= len(sources) == len({each.key for each in sources}) <= limits.SOURCES:
            raise unmingle.UnmingleError(f"there can be 1 to {limits.SOURCES} sources")
        if not all(key in uploads for each in sources for key in each.files):
            raise unmingle.UnmingleError("one of the example files is gone; drop it in again")
        return cls(sources, typed(sent["rest"], bool))


def parse_ranges(sent: Any) -> tuple[Range, ...]:
    """Times are rounded as a label track holds them, so that a downloaded track repeats the work exactly."""
    if len(sent) > MOST_REGIONS:
        raise unmingle.UnmingleError(f"{len(sent)} regions are too many; the limit is {MOST_REGIONS}")
    spans = [unmingle.Span(round(float(start), 6), round(float(stop), 6)) for start, stop in sent]
    return tuple((span.start_s, span.stop_s) for span in spans)


def typed(value: Any, kind: type[Value]) -> Value:
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}")
    return value
