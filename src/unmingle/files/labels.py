"""Time ranges, as they are typed and as Audacity's label tracks hold them."""

import codecs
import csv
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from unmingle import limits
from unmingle.errors import UnmingleError
from unmingle.files.places import PathLike, open_to_read

_TIME = re.compile(r"(?:(?:(\d{1,6}):)?(\d{1,8}):)?((?:\d{1,12}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d{1,2})?)", re.ASCII)


@dataclass(frozen=True, order=True)
class Span:
    """The time from `start_s` up to `stop_s`, and what it is a span of."""

    start_s: float
    stop_s: float
    name: str = ""

    def __post_init__(self) -> None:
        if not 0 <= self.start_s <= self.stop_s < math.inf:
            raise UnmingleError(f"{self.start_s:g} s to {self.stop_s:g} s is not a range: it must run forwards from 0")

    @classmethod
    def parse(cls, text: str) -> "Span | None":
        """`3-8.5` or `0:03-1:00:08`. None if the text is not written as a range."""
        start, stop, *more = (_seconds(each) for each in [*re.split("[-–]", text), ""])
        return None if start is None or stop is None or len(more) > 1 else cls(start, stop)

    def frames(self, rate: int) -> tuple[int, int]:
        """The first frame and the one after the last, each the nearest to its time."""
        return round(self.start_s * rate), round(self.stop_s * rate)


def merged(spans: Iterable[Span], rate: int) -> list[tuple[int, int]]:
    """The frames that the spans cover, as sorted ranges that do not touch."""
    ranges: list[tuple[int, int]] = []
    for start, stop in sorted(span.frames(rate) for span in spans):
        if ranges and start <= ranges[-1][1]:
            ranges[-1] = ranges[-1][0], max(ranges[-1][1], stop)
        elif start < stop:
            ranges.append((start, stop))
    return ranges


def read_labels(path: PathLike) -> list[Span]:
    """The spans of a label track, in order of time: start, end and name on each line."""
    with open_to_read(Path(path), limits.LABEL_BYTES) as file:
        content = file.read()
    try:
        text = content.decode(
            "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        )
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UnmingleError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from error
    spans: list[Span] = []
    for number, row in enumerate(re.split("\r\n?|\n", text), 1):
        try:
            if span := _parse_row(row, is_first=not spans):
                spans.append(span)
        except (UnmingleError, csv.Error) as error:
            raise UnmingleError(f"{path}, line {number}: {error}") from error
    if not spans:
        raise UnmingleError(f"{path} holds no labels; each line needs a start, an end and a name, with tabs between")
    return sorted(spans)


def format_labels(spans: Iterable[Span]) -> str:
    return "".join(f"{span.start_s:.6f}\t{span.stop_s:.6f}\t{_quoted(span.name)}\n" for span in spans)


def _quoted(name: str) -> str:
    name = re.sub(r"[\t\r\n]", " ", name)
    return '"' + name.replace('"', '""') + '"' if name.startswith('"') else name


def _parse_row(row: str, is_first: bool) -> Span | None:
    """None for a blank row, a row of frequencies, and a title or header above the first label."""
    delimiter = next((each for each in "\t;" if each in row), ",")
    cells = [cell.strip() for cell in next(csv.reader([row], delimiter=delimiter, skipinitialspace=True), [])]
    if not any(cells) or cells[0] == "\\":
        return None
    start, stop = (_seconds(cell) for cell in [*cells, ""][:2])
    if is_first and start is None and stop is None and not re.match(r"[-+.]?\d", cells[0]):
        return None
    if start is None or stop is None or (delimiter == "," and any(cells[3:])):
        raise UnmingleError(f"expected a start and an end in seconds, and a name, with tabs between: {row[:60]!r}")
    return Span(start, stop, cells[2] if len(cells) > 2 else "")


def _seconds(text: str) -> float | None:
    if not (match := _TIME.fullmatch(text.strip())):
        return None
    hours, minutes, seconds = (float(each.replace(",", ".")) for each in match.groups("0"))
    return 3600 * hours + 60 * minutes + seconds
