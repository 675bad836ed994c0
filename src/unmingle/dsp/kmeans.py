"""k-means, by distance or by direction."""

import numpy as np

from unmingle.dsp.arrays import Array

INERTIA = 1e-3  # A centre counts as this much of a point, which keeps it in place if no point chooses it.


def kmeans(
    points: Array, centres: Array, iterations: int, *, spherical: bool = False, anchors: Array | float = 0
) -> tuple[Array, Array]:
    """Better (count, dimensions) `centres` for the `points`, and the index of each point's centre.

    With `spherical`, the centres have unit length, and a point weighs as much as it is long. Each centre's row of
    `anchors` then counts as one more point that never leaves it. A centre that no point chooses stays where it is.
    """
    for _ in range(iterations):
        nearest = (points @ centres.T - np.square(centres).sum(1) / 2).argmax(1)
        members = np.eye(len(centres), dtype=np.float32)[nearest]
        sums = members.T @ points + INERTIA * centres
        centres = unit(sums + anchors) if spherical else sums / (members.sum(0)[:, None] + INERTIA)
    return centres, nearest


def unit(vectors: Array) -> Array:
    """The vectors along the last axis, each scaled to a length of 1. Zeros stay zeros."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-12))
