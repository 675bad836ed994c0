"""Results go to standard output; notes and progress bars go to standard error."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from unmingle.log import logger, printable


def say(*cells: object) -> None:
    """One line of results, with tabs between the cells."""
    line = "\t".join(map(printable, cells))
    print(line.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding), flush=True)


def tell(text: str) -> None:
    """One line that is no result, such as a note or an error."""
    print(f"unmingle: {printable(text)}", file=sys.stderr, flush=True)


def abandon_output() -> None:
    """Send standard output nowhere once its reader has gone, so that Python's last flush does not complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def show_notes() -> Iterator[None]:
    """Within this, the library's notes are printed."""
    logger.addHandler(handler := _NoteHandler())
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)
