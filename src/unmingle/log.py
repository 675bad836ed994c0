"""Remarks that are not errors, such as a skipped file. They go to the `unmingle` logger unless they are collected."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("unmingle")
_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def note(text: str) -> None:
    if (collected := _collected.get()) is None:
        logger.warning("%s", printable(text))
    else:
        collected.append(text)


@contextmanager
def collecting() -> Iterator[list[str]]:
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def printable(text: object) -> str:
    """Text on one line, in which a name cannot steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def first_few(items: Sequence[str], most: int) -> str:
    """A list for a note, which names at most `most` of the items and counts the others."""
    named = ", ".join(items[:most])
    return named if len(items) <= most else f"{named} and {len(items) - most} more"
