"""Which voices a recording holds: those that are known from marks or signatures, and others found by clustering."""

import numpy as np

from unmingle.activity.voices.encoder import Speech
from unmingle.dsp.arrays import Array
from unmingle.dsp.kmeans import kmeans, unit

WINDOW = 25  # Frames that are pooled into one point to cluster: 1 s.
MOST_WINDOWS = 3000  # In a long recording they are spread out, which bounds the time to cluster them.
ONE_SPEAKER = 0.4  # A window counts if more than this share of it is one person's speech,
NEARLY_BEST = 0.8  # or if it has this share of what the best window has.
ITERATIONS = 10  # Of k-means.
RESTARTS = 6  # Of k-means, from other starting points. The best fit is kept.
SAME = 0.8  # Two centroids in one recording whose cosine is over this are one person's.
UNLIKE = 0.55  # A voice that nobody asked for must be this unlike the others, or part of a wanted one could be lost.
FEWEST_WINDOWS = 4  # A speaker who is found unasked has at least so many, which overlap by half.


def windows(speech: Speech) -> Array:
    """(count, dimensions): the summed embeddings of each second that is largely one person's speech."""
    step = max(WINDOW // 2, len(speech.counts) // MOST_WINDOWS)
    starts = np.arange(0, max(len(speech.counts) - WINDOW // 2, 1), step)
    frames = np.minimum(starts[:, None] + np.arange(WINDOW), len(speech.counts) - 1)
    weights = speech.counts[frames, 1]
    kept = weights.mean(1) > min(ONE_SPEAKER, NEARLY_BEST * weights.mean(1).max())
    return np.einsum("wf,wfd->wd", weights[kept], speech.embeddings[frames[kept]].astype(np.float32))


def cluster_speakers(points: Array, anchors: Array, more: int) -> tuple[Array, Array]:
    """The centroids of the speakers with `anchors` and of so many `more`, and the index of each point's centroid."""
    random, tries = np.random.default_rng(0), []
    for _ in range(RESTARTS if more else 1):
        centres = unit(anchors)
        for _ in range(more):  # Each new one starts far from those so far, as in k-means++.
            distances = np.maximum(1 - (unit(points) @ centres.T).max(1, initial=-1), 1e-6).astype(float) ** 3
            centres = np.vstack([centres, unit(points[random.choice(len(points), p=distances / distances.sum())])])
        tries.append(kmeans(points, centres, ITERATIONS, spherical=True, anchors=np.pad(anchors, [(0, more), (0, 0)])))
    return max(tries, key=lambda found: (points @ found[0].T).max(1).sum() + (anchors * found[0][: len(anchors)]).sum())


def with_strangers(points: Array, anchors: Array, most: int) -> Array:
    """The centroids of the speakers with `anchors`, and of as many others as are distinct, up to `most` in all."""
    known = len(anchors)
    best = cluster_speakers(points, anchors, 0 if known else 1)[0]
    for more in range(len(best) - known + 1, most - known + 1):
        if more > len(best) - known + 2:  # One failure may be bad luck.
            break
        centres, nearest = cluster_speakers(points, anchors, more)
        cosines = (centres @ centres.T - np.eye(len(centres)))[known:]
        if cosines.max() < UNLIKE and np.bincount(nearest, minlength=len(centres))[known:].min() >= FEWEST_WINDOWS:
            best = centres
    return best
