"""The look that the pictures share, and their files."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from unmingle.errors import UnmingleError
from unmingle.io.paths import PathLike, atomic, check_free

INK, ACCENT = "#27567b", "#d9662b"
_UNDATED = {"png": None, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def check_picture(path: PathLike, inputs: Iterable[PathLike] = (), *, overwrite: bool = False) -> str:
    """Refuse a picture that could not be written, before the work that it is to show.

    Args:
        path: The picture's file, which must end in .png, .svg or .pdf.
        inputs: Files that it must never replace.
        overwrite: Allow it to replace any other file.

    Returns:
        Its format.

    >>> unmingle.check_picture("parts.SVG")
    'svg'
    """
    if (form := Path(path).suffix.lower().removeprefix(".")) not in _UNDATED:
        raise UnmingleError(f"cannot draw {path}: end its name in .png, .svg or .pdf")
    check_free([Path(path)], inputs, overwrite=overwrite)
    return form


@contextmanager
def drawing(path: PathLike, inches: tuple[float, float], *, overwrite: bool) -> Iterator[Figure]:
    """A figure that is saved when the block ends. Text in it is never read as mathematics."""
    form = check_picture(path, overwrite=overwrite)
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9, "svg.hashsalt": "unmingle"}):
        yield (figure := Figure(inches, dpi=110, layout="constrained"))
        with atomic(Path(path)) as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(file, format=form, metadata=_UNDATED[form])
