"""Markdown tables, written between markers in the pages under docs/."""

import argparse
import os
import platform
import re
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

DOCS = Path(__file__).parents[1] / "docs"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table, with floats to two decimals."""
    lines = [header, ["---"] * len(header)]
    lines += [[f"{cell:.2f}" if isinstance(cell, float | np.floating) else str(cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def hardware() -> str:
    kernel = os.environ.get("OPENBLAS_CORETYPE")
    blas = f", OpenBLAS held to its {kernel} kernels" if kernel else ""
    system = f"{os.cpu_count()} {platform.machine()} cores, {platform.system()}"
    return f"{system}, Python {platform.python_version()}, numpy {np.__version__}{blas}"


def run_sections(page: str, description: str, sections: Sequence[Callable], prepare: Callable = Path) -> None:
    """The command line of a benchmark: a corpus, and the sections to write. Each gets `prepare(corpus)`."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(by_name)}; default: all")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(by_name):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    for name in options.sections or by_name:
        publish(page, name, by_name[name](prepare(options.corpus)))


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The result, and the shortest wall time."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return result, min(times)


def publish(page: str, section: str, text: str) -> None:
    """Print `text`, and put it between `<!-- section -->` and `<!-- /section -->` in docs/`page`."""
    print(f"\n{text}\n", flush=True)
    path = DOCS / page
    start, end = f"<!-- {section} -->", f"<!-- /{section} -->"
    between = re.compile(f"{re.escape(start)}.*?{re.escape(end)}", re.DOTALL)
    updated, count = between.subn(lambda _: f"{start}\n{text}\n{end}", path.read_text(encoding="utf-8"))
    if count != 1:
        raise SystemExit(f"{path} needs one pair of {start} and {end} markers")
    path.write_text(updated, encoding="utf-8")
