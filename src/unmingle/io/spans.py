"""Stretches and boxes of a recording, and how they are typed."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import lengths, mask_of, merge
from unmingle.errors import UnmingleError

_TIME = re.compile(r"(?:(?:(\d{1,6}):)?(\d{1,8}):)?((?:\d{1,12}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d{1,2})?)", re.ASCII)
_HERTZ = re.compile(r"(\d{1,7}(?:[.,]\d*)?)(k?)(?:hz)?", re.ASCII | re.IGNORECASE)
_DASH = re.compile("[-–]")


@dataclass(frozen=True, order=True)
class Span:
    """A stretch of a recording or, with `low_hz` or `high_hz`, a box.

    Args:
        start_s: Where it starts, in seconds.
        stop_s: Where it ends.
        name: The source that sounds in it.
        low_hz: The lowest frequency of that sound, in hertz.
        high_hz: Its highest.

    >>> Span.parse("0:03-8.5@3700-4.7k")
    Span(start_s=3.0, stop_s=8.5, name='', low_hz=3700.0, high_hz=4700.0)
    """

    start_s: float
    stop_s: float
    name: str = ""
    low_hz: float = 0.0
    high_hz: float = math.inf

    def __post_init__(self) -> None:
        if not 0 <= self.start_s <= self.stop_s < math.inf:
            raise UnmingleError(f"{self.start_s:g} s to {self.stop_s:g} s is not a range: it must run forwards from 0")
        if not 0 <= self.low_hz < self.high_hz:
            raise UnmingleError(f"{self.low_hz:g} Hz to {self.high_hz:g} Hz is not a range: it must run upwards from 0")
        for field in ("start_s", "stop_s", "low_hz", "high_hz"):  # Whole numbers would make arrays of integers.
            object.__setattr__(self, field, float(getattr(self, field)))

    @classmethod
    def parse(cls, text: str) -> Span | None:
        """`3-8.5`, `0:03-1:00:08`, or a box, `0.6-1.4@3700-4700`. None if the text is written in no such way."""
        times, is_box, band = text.partition("@")
        seconds = [parse_seconds(each) for each in _DASH.split(times)]
        hertz = [_parse_hertz(each) for each in _DASH.split(band)] if is_box else [0.0, math.inf]
        match seconds, hertz:
            case [float(start), float(stop)], [float(low), float(high)]:
                return cls(start, stop, "", low, high)
        return None

    @property
    def is_box(self) -> bool:
        return self.low_hz > 0 or self.high_hz < math.inf

    @property
    def duration_s(self) -> float:
        return self.stop_s - self.start_s

    def frames(self, rate: int) -> tuple[int, int]:
        """The first frame and the one after the last, each the nearest to its time."""
        return round(self.start_s * rate), round(self.stop_s * rate)


def times_of(spans: Iterable[Span]) -> Array:
    """(count, 2) starts and stops, in seconds."""
    return np.array([(span.start_s, span.stop_s) for span in spans]).reshape(-1, 2)


def sample_ranges(spans: Iterable[Span], rate: int) -> Array:
    """(count, 2) starts and stops, in samples. They are floats, since a mistyped time may not fit in an integer."""
    return np.array([span.frames(rate) for span in spans], float).reshape(-1, 2)


def merged(spans: Iterable[Span], rate: int) -> list[tuple[int, int]]:
    """The frames that the spans cover, as sorted ranges that do not touch."""
    runs = sample_ranges(spans, rate)
    return [(int(start), int(stop)) for start, stop in merge(runs[lengths(runs) > 0])]


def frames_in(spans: Iterable[Span], hop_s: float, count: int) -> Array:
    """Which of `count` frames, `hop_s` apart from time 0 on, lie in one of the spans."""
    return mask_of(np.ceil(np.minimum(times_of(spans) / hop_s, count)).astype(np.intp), count)


def parse_seconds(text: str) -> float | None:
    """`8.5`, `0:03` or `1:00:08`, with a decimal point or comma."""
    if not (match := _TIME.fullmatch(text.strip())):
        return None
    hours, minutes, seconds = (float(each.replace(",", ".")) for each in match.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def _parse_hertz(text: str) -> float | None:
    match = _HERTZ.fullmatch(text.strip())
    return float(match[1].replace(",", ".")) * (1000 if match[2] else 1) if match else None
