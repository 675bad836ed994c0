"""Markdown tables, written between markers in the pages under docs/."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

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
