"""Runs of samples, as (count, 2) arrays of starts and exclusive stops, and the masks that they stand for."""

import numpy as np

from unmingle.dsp.arrays import Array


def runs_of(mask: Array) -> Array:
    """The runs in which `mask` is true, in order."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def mask_of(runs: Array, length: int) -> Array:
    """Which of `length` samples lie in a run. Runs may overlap, and may reach past either end."""
    mask = np.zeros(length, bool)
    for start, stop in merge(np.clip(runs, 0, length)).tolist():
        mask[start:stop] = True
    return mask


def merge(runs: Array, within: int = 0) -> Array:
    """The runs in order, with those joined that have at most `within` samples between them."""
    if not len(runs):
        return runs
    starts, stops = runs[np.argsort(runs[:, 0], kind="stable")].T
    stops = np.maximum.accumulate(stops)
    apart = starts[1:] - stops[:-1] > within
    return np.stack([starts[np.r_[True, apart]], stops[np.r_[apart, True]]], axis=1)


def widen(mask: Array, margin: int) -> Array:
    """The samples within `margin` of a true one."""
    return mask_of(runs_of(mask) + np.array([-margin, margin]), len(mask))


def lengths(runs: Array) -> Array:
    return runs[:, 1] - runs[:, 0]


def starting_in(runs: Array, part: slice) -> Array:
    """The runs that start within `part`."""
    return runs[(part.start <= runs[:, 0]) & (runs[:, 0] < part.stop)]
