"""Moving averages, and the slow drift under a signal."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmingle.dsp.arrays import Array, ceil_div

KNOTS_A_SECOND, LEAST_KNOT_STEP = 200, 25  # The drift is drawn through so many points, at least so many samples apart.
KNOT_REACHES = (2, 2, 1)  # Three moving means in turn make a bell, which lets little of the signal through.


def moving_mean(values: Array, reach: int | Array, axis: int = -1) -> Array:
    """The mean of each value and those within `reach` of it, as far as the array goes. Reach may vary by position."""
    values = np.moveaxis(values, axis, 0)
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, dtype=np.float64, out=sums[1:])
    places = np.arange(len(values))
    low, high = np.maximum(places - reach, 0), np.minimum(places + reach + 1, len(values))
    counts = (high - low).reshape(-1, *[1] * (values.ndim - 1))
    return np.moveaxis(((sums[high] - sums[low]) / counts).astype(values.dtype), 0, axis)


def moving_maximum(values: Array, reach: int) -> Array:
    """The largest of each value and those within `reach` of it, along the last axis."""
    padded = np.pad(values, [*[(0, 0)] * (values.ndim - 1), (reach, reach)], "edge")
    return sliding_window_view(padded, 2 * reach + 1, axis=-1).max(-1)


def conditioned(samples: Array, rate: int) -> tuple[Array, Array, np.float32, Array]:
    """Split (..., length) samples into a signal of about unit size, its drift, a scale and an offset.

    (signal + drift) × scale + offset gives the samples back.
    """
    offset = samples.mean(axis=-1, dtype=np.float64, keepdims=True).astype(np.float32)
    signal = (samples - offset).astype(np.float32, copy=False)
    scale = np.abs(signal).max() or np.float32(1)
    signal /= scale
    slow = drift(signal, rate)
    signal -= slow
    return signal, slow, scale, offset


def drift(samples: Array, rate: int) -> Array:
    """What lies under about 12 Hz (or 1/400 of the rate) in (..., length) samples that have no offset.

    Such drift can be far stronger than the signal, and would leak over every bin of a short window.
    """
    length, step = samples.shape[-1], max(rate // KNOTS_A_SECOND, LEAST_KNOT_STEP)
    blocks = ceil_div(length, step)
    padding = [(0, 0)] * (samples.ndim - 1)
    padded = np.pad(samples, [*padding, (0, blocks * step - length)], "symmetric")
    # A knot lies between two blocks, and is the mean under a triangle: one block's rising half and the next's falling.
    halves = padded.reshape(*samples.shape[:-1], blocks, step) @ (ramps(step).T * (2 / step))
    ending = np.concatenate([halves[..., :1, 0], halves[..., 1]], axis=-1)
    starting = np.concatenate([halves[..., 0], halves[..., -1:, 1]], axis=-1)
    knots = (ending + starting) / 2
    for reach in KNOT_REACHES:
        knots = moving_mean(knots, reach)
    lines = np.stack([knots[..., :-1], knots[..., 1:]], axis=-1) @ ramps(step)
    return lines.reshape(*samples.shape[:-1], -1)[..., :length]


def ramps(step: int) -> Array:
    """(2, step): the falling and the rising half of a triangular window. (start, end) @ ramps is a straight line."""
    rising = (np.arange(step, dtype=np.float32) + 0.5) / step
    return np.stack([1 - rising, rising])
