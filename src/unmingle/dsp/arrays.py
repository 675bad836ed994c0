"""The name for an array of any shape and type, and ways to count and to choose its rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""Docstrings give the shapes."""


def ceil_div(total: int, size: int) -> int:
    """How many pieces of `size` it takes to hold `total`."""
    return -(-total // size)


def thinned(rows: Array, most: int) -> Array:
    """A view of every nth row, with the least n that leaves at most `most` of them."""
    return rows[:: max(ceil_div(len(rows), most), 1)]


def evenly_spaced(length: int, most: int) -> Array:
    """At most `most` indices, from the first of `length` rows to the last."""
    return np.linspace(0, length - 1, min(length, most)).astype(np.intp)
