"""Tables with a header: Raven's selections, Reaper's and Audition's markers, Sonic Visualiser's regions, any sheet."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence

from unmingle import limits
from unmingle.errors import UnmingleError
from unmingle.io.labels import columns
from unmingle.io.labels.columns import Column
from unmingle.io.labels.fields import LineError, cells_of, delimiter_of, make_span, on_line, one_line, parse_number
from unmingle.io.occurrence import Occurrence
from unmingle.io.spans import Span

NO_TOP_HZ = limits.HIGHEST_RATE / 2  # Raven needs a top frequency. This one lies above all that a recording can hold.
OFFSET_ROUNDING_S = 1e-3  # Raven writes a selection's offset in its file with fewer digits than its start.

# A spreadsheet takes a cell that starts with one of these signs for a formula, or drops its quotes. In many countries
# it also starts a cell after a semicolon.
_CELL_AT_RISK = re.compile(r"""(?<![^;])(?=[ ']*[-=+@"])""")
_GUARD = re.compile(r"""(?<![^;])'(?=[ ']*[-=+@"])""")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")

Row = tuple[int, list[str]]  # A line's number, and its cells.


def find_header(lines: Sequence[str]) -> int | None:
    """The index of the line that titles the columns: the last with several cells above the first row of numbers."""
    header, names_a_time = None, False
    for index, line in enumerate(lines):
        with on_line(index + 1):
            cells = [cell for cell in cells_of(line, delimiter_of(line)) if cell]
        numbers = sum(parse_number(cell) is not None for cell in cells)
        if numbers > 1 or (names_a_time and any(cell[0].isdigit() for cell in cells)):
            # A title may hold a comma too, but seldom has as many cells as the rows under it.
            is_wide = header is not None and len(cells_of(lines[header], delimiter_of(line))) >= len(cells)
            return header if names_a_time or is_wide else None
        has_time = len(cells) > 1 and any(map(columns.is_time, cells))
        if not numbers and (has_time or (len(cells) > 1 and not names_a_time)):
            header, names_a_time = index, has_time
    return header if names_a_time else None


def read(lines: Sequence[str], header: int) -> list[Span]:
    """The spans in the rows under the line with the index `header`."""
    delimiter = delimiter_of(lines[header])
    with on_line(header + 1):
        titles = cells_of(lines[header], delimiter)
        roles = columns.roles(titles)
    rows = list(_rows(lines, header, titles, delimiter))
    with on_line(header + 1):
        names = _name_column(titles, roles, rows)
    spans: dict[object, Span] = {}
    for line, cells in rows:
        with on_line(line):
            if "file" in roles and (file := cells[roles["file"].index]) != (first := rows[0][1][roles["file"].index]):
                raise UnmingleError(f"the table is of several recordings, {first} and {file}; keep one's rows")
            span = _span(cells, roles, "" if names is None else _unguarded(cells[names]))
        # Raven repeats a selection for each view of it, and a waveform's row may lack the frequencies.
        key = (cells[roles["selection"].index], span.start_s, span.name) if "selection" in roles else line
        if key not in spans or (span.is_box and not spans[key].is_box):
            spans[key] = span
    return list(spans.values())


def write_raven(spans: Sequence[Span], top_hz: float) -> str:
    scored = any(isinstance(span, Occurrence) for span in spans)
    titles = ["Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"]
    rows = [[*titles, "Annotation", *["Score"] * scored]]
    for number, span in enumerate(spans, 1):
        band = f"{span.low_hz:.1f}", f"{span.high_hz if span.high_hz < math.inf else top_hz:.1f}"
        rows.append([str(number), "Spectrogram 1", "1", *_times(span), *band, _guarded(span), *[_score(span)] * scored])
    return "".join("\t".join(row) + "\n" for row in rows)


def write_csv(spans: Sequence[Span]) -> str:
    scored = any(isinstance(span, Occurrence) for span in spans)
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["start_s", "stop_s", "label", "low_hz", "high_hz", *["score"] * scored])
    for span in spans:
        band = f"{span.low_hz:.1f}" * span.is_box, f"{span.high_hz:.1f}" * (span.high_hz < math.inf)
        writer.writerow([*_times(span), _guarded(span), *band, *[_score(span)] * scored])
    return text.getvalue()


def _rows(lines: Sequence[str], header: int, titles: list[str], delimiter: str) -> Iterator[Row]:
    """The rows that hold something, each as wide as the header. A quoted cell may run over several lines."""
    body = lines[header + 1 :]
    reader = csv.reader((line + "\n" for line in body), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header + 1
    while line < len(lines):
        with on_line(number := line + 1):
            if delimiter == "\t":
                cells, line = cells_of(lines[line], delimiter), line + 1
            else:
                cells, line = [cell.strip() for cell in next(reader)], header + 1 + reader.line_num
        if any(cells[len(titles) :]):
            raise LineError(number, f"the row has more cells than the header; quote the cells that hold {delimiter!r}")
        if any(cells) and cells != titles and cells[0] != "\\":
            yield number, cells + [""] * (len(titles) - len(cells))


def _name_column(titles: list[str], roles: dict[str, Column], rows: list[Row]) -> int | None:
    """The column with a usual title for names, or else the only other one that holds words."""
    taken = {column.index for column in roles.values()}
    filled = {i: columns.key_of(t) for i, t in enumerate(titles) if i not in taken and any(row[i] for _, row in rows)}
    if usual := [index for title in columns.NAME_TITLES for index, key in filled.items() if key == title]:
        return usual[0]
    worded = [index for index in filled if any(row[index] and parse_number(row[index]) is None for _, row in rows)]
    if len(likely := [i for i in worded if filled[i] not in columns.NEVER_NAMES | columns.LAST_RESORTS]) > 1:
        choices = " or ".join(repr(titles[index]) for index in likely[:4])
        raise UnmingleError(f"the names could be in {choices}; title the right column 'label'")
    return next(iter(likely or [index for index in worded if filled[index] in columns.LAST_RESORTS]), None)


def _span(cells: list[str], roles: dict[str, Column], name: str) -> Span:
    """One row's span, in seconds and hertz."""

    def value(role: str) -> float | None:
        if role not in roles or not (cell := cells[roles[role].index]):
            return None
        if (number := parse_number(cell)) is None:
            unit = "hertz" if role in ("low", "high") else "seconds, or minutes:seconds"
            raise UnmingleError(f"{cell[:40]!r} under {roles[role].title!r} is not in {unit}")
        if _THOUSANDS.fullmatch(cell) and any(re.fullmatch(r"\d+\.\d+", other) for other in cells):
            raise UnmingleError(f"the comma in {cell} could part thousands or decimals; write the number without it")
        return number if ":" in cell else number * roles[role].scale

    start_s, stop_s, low_hz, high_hz = value("start"), value("stop"), value("low"), value("high")
    if start_s is None:
        raise UnmingleError(f"there is nothing under {roles['start'].title!r}")
    if stop_s is None:
        stop_s = round(start_s + (value("duration") or 0), 9)  # With neither, it is a marker at one moment.
    if (offset_s := value("file offset")) is not None and abs(offset_s - start_s) > OFFSET_ROUNDING_S:
        start_s, stop_s = offset_s, offset_s + stop_s - start_s  # Raven's times ran on from earlier files.
    if "time format" in roles and (form := cells[roles["time format"].index]).lower() != "decimal":
        if not (rate := re.fullmatch(r"([1-9]\d{2,6}) ?hz", form.lower())):
            raise UnmingleError(f"the times are in the format {form[:40]!r}; export them as decimal")
        start_s, stop_s = start_s / int(rate[1]), stop_s / int(rate[1])
    return make_span(start_s, stop_s, name, low_hz or 0.0, math.inf if high_hz in (None, NO_TOP_HZ) else high_hz or 0.0)


def _times(span: Span) -> tuple[str, str]:
    return f"{span.start_s:.6f}", f"{span.stop_s:.6f}"


def _score(span: Span) -> str:
    return f"{span.score:.3f}" if isinstance(span, Occurrence) else ""


def _guarded(span: Span) -> str:
    """An apostrophe keeps a name text in a spreadsheet."""
    return _CELL_AT_RISK.sub("'", one_line(span.name))


def _unguarded(cell: str) -> str:
    return _GUARD.sub("", cell)
