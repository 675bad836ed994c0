"""Label files of the programs that annotators use, read into Spans and written from them."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from unmingle import limits
from unmingle.errors import UnmingleError
from unmingle.io.decoding import Recording
from unmingle.io.labels import audacity, rttm, tables, textgrid
from unmingle.io.labels.fields import LineError
from unmingle.io.paths import PathLike, open_to_read
from unmingle.io.spans import Span

LabelFormat = Literal["audacity", "raven", "textgrid", "rttm", "csv"]

SUFFIXES: dict[str, str] = {
    "raven": ".selections.txt",  # Before Audacity's, in which it ends.
    "audacity": ".txt",
    "textgrid": ".TextGrid",
    "rttm": ".rttm",
    "csv": ".csv",
}


def read_labels(path: PathLike) -> list[Span]:
    """Read a label file. Its content tells the format.

    Args:
        path: An Audacity label track, a Praat TextGrid, RTTM, or a table with a header, as Raven, Reaper, Audition,
            Sonic Visualiser and spreadsheets save them. The text is UTF-8, or UTF-16 with a byte order mark.

    Returns:
        The labels in order of time. Those with a frequency range are boxes.

    >>> _ = open("marks.csv", "w").write("label,start,duration\\nwren,1.5,0.25\\n")
    >>> unmingle.read_labels("marks.csv")
    [Span(start_s=1.5, stop_s=1.75, name='wren', low_hz=0.0, high_hz=inf)]
    """
    with open_to_read(Path(path), limits.LABEL_BYTES) as file:
        content = file.read()
    try:
        text = content.decode(
            "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        )
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UnmingleError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from error
    try:
        spans = _parse(re.split("\r\n?|\n", text))
    except LineError as error:
        raise UnmingleError(f"{path}, line {error.line}: {error}") from error
    if not spans:
        raise UnmingleError(f"{path} holds no labels; each line needs a start, an end and a name, with tabs between")
    return sorted(spans)


def format_labels(
    spans: Iterable[Span], format: LabelFormat = "audacity", *, recording: Recording | None = None
) -> str:
    """The text of a label file.

    Args:
        spans: The labels. Audacity, Raven and CSV keep frequency ranges. Raven, RTTM and CSV keep the score of an
            `Occurrence`.
        format: "audacity", "raven", "textgrid", "rttm" or "csv".
        recording: The one that the spans belong to. It gives RTTM its file name, a TextGrid its length, and Raven the
            top frequency of a span that is not a box.

    >>> print(unmingle.format_labels([unmingle.Span(1.5, 1.75, "wren", 3000, 8000)], "csv"), end="")
    start_s,stop_s,label,low_hz,high_hz
    1.500000,1.750000,wren,3000.0,8000.0
    """
    spans = list(spans)
    match format:
        case "audacity":
            return audacity.write(spans)
        case "raven":
            return tables.write_raven(spans, recording.rate / 2 if recording else tables.NO_TOP_HZ)
        case "textgrid":
            return textgrid.write(spans, recording.length_hint / recording.rate if recording else 0)
        case "rttm":
            return rttm.write(spans, recording.path.stem if recording and recording.path else "audio")
        case "csv":
            return tables.write_csv(spans)
    raise UnmingleError(f"there is no label format {format!r}; choose from {', '.join(SUFFIXES)}")


def format_of(path: PathLike) -> LabelFormat:
    """The format that a file's name asks for."""
    for format, suffix in SUFFIXES.items():
        if Path(path).name.lower().endswith(suffix.lower()):
            return format  # type: ignore[return-value]
    raise UnmingleError(f"cannot write labels to {path}: end its name in {', '.join(SUFFIXES.values())}")


def _parse(lines: list[str]) -> list[Span]:
    if textgrid.recognises(lines):
        return textgrid.read(lines)
    if rttm.recognises(lines):
        return rttm.read(lines)
    header = tables.find_header(lines)
    return audacity.read(lines) if header is None else tables.read(lines, header)
