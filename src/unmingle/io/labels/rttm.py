"""RTTM, in which diarisation tools say who speaks when: `SPEAKER file channel start duration <NA> <NA> name score`."""

import re
from collections.abc import Sequence

from unmingle.errors import UnmingleError
from unmingle.io.labels.fields import make_span, on_line, parse_number
from unmingle.io.occurrence import Occurrence
from unmingle.io.spans import Span

MISSING = "<NA>"

_TURN = re.compile(r"\s*SPEAKER\s+\S+\s+\S+\s+-?[\d.]")


def recognises(lines: Sequence[str]) -> bool:
    return any(_TURN.match(line) for line in lines)


def read(lines: Sequence[str]) -> list[Span]:
    """Comments, and lines of other types than SPEAKER, are passed over."""
    spans, recording = [], None
    for number, line in enumerate(lines, 1):
        if (words := line.split())[:1] != ["SPEAKER"]:
            continue
        with on_line(number):
            start_s, duration_s = (parse_number(word) for word in [*words[3:5], "", ""][:2])
            if start_s is None or duration_s is None or len(words) < 8:
                raise UnmingleError(f"expected a start, a duration and a name in fields 4, 5 and 8: {line[:60]!r}")
            if words[1] != (recording := recording or words[1]):
                raise UnmingleError(f"the turns are of several recordings, {recording} and {words[1]}; keep one's")
            spans.append(make_span(start_s, round(start_s + duration_s, 9), "" if words[7] == MISSING else words[7]))
    return spans


def write(spans: Sequence[Span], recording: str) -> str:
    lines = []
    for span in spans:
        times = f"{span.start_s:.6f} {span.duration_s:.6f}"
        score = f"{span.score:.3f}" if isinstance(span, Occurrence) else MISSING
        lines.append(f"SPEAKER {_word(recording)} 1 {times} <NA> <NA> {_word(span.name)} {score} <NA>\n")
    return "".join(lines)


def _word(text: str) -> str:
    """Spaces part the fields, so a name cannot hold one."""
    return "_".join(text.split()) or MISSING
