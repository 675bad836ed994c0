"""Ways of seeing a patch, and the distance between two patches that are seen in one way."""

import numpy as np

from unmingle.activity.calls.matching import TIME_WEIGHTS
from unmingle.activity.calls.shape import CALL_FRAMES, FLANK_FRAMES
from unmingle.dsp.arrays import Array

CLOSEST = 0.08  # Added to 1 − correlation before the logarithm: much nearer than this is no more alike.
QUIETEST = 0.02  # Added to a patch's level before the logarithm.
COARSE_FRAMES, COARSE_BANDS = 3, 4  # The cells that the blurred view joins.

_CORE = slice(FLANK_FRAMES, FLANK_FRAMES + CALL_FRAMES)


def views(patches: Array) -> list[Array]:
    """Unit vectors, (count, length), whose products are correlations.

    The views are: the whole patch; its peaks; the detail that its spectrum and envelope do not explain; a blurred
    patch; its spectrum; and its envelope. Echoes, distance and other sounds each spoil some, but seldom all.
    """
    core, bands = patches[:, _CORE], patches.shape[2] // COARSE_BANDS * COARSE_BANDS
    spectrum, envelope = core.mean(1), patches.mean(2)
    gains = envelope[:, _CORE] / (spectrum.mean(1, keepdims=True) + np.float32(1e-6))
    detail = core - spectrum[:, None] * gains[..., None]
    rows = np.sum([patches[:, frame::COARSE_FRAMES] for frame in range(COARSE_FRAMES)], axis=0)
    blurred = np.sum([rows[..., band:bands:COARSE_BANDS] for band in range(COARSE_BANDS)], axis=0)
    return [
        whole_view(patches),
        *(normalised(_centred(each)) for each in (np.square(core), detail, blurred, spectrum, envelope)),
    ]


def whole_view(patches: Array) -> Array:
    """The first of the `views`: all of each patch, with its flanks weighted down."""
    means = (patches.mean(2) @ TIME_WEIGHTS / TIME_WEIGHTS.sum())[:, None, None]
    return normalised(_flat((patches - means) * np.sqrt(TIME_WEIGHTS)[:, None]))


def levels(patches: Array) -> Array:
    """The logarithm of each patch's root-mean-square rise."""
    return np.log(np.sqrt(np.square(patches[:, _CORE]).mean((1, 2))) + np.float32(QUIETEST))


def distance(correlations: Array) -> Array:
    """A distance that grows as the correlation falls, on a logarithmic scale."""
    return np.log(np.maximum(1 - correlations, 0) + np.float32(CLOSEST))


def nearest(correlations: Array, count: int = 1) -> Array:
    """The mean distance to the `count` nearest in each row. Where there are fewer, the others are unrelated."""
    padded = np.pad(correlations, [(0, 0), (count, 0)])
    return distance(np.partition(padded, -count, axis=1)[:, -count:]).mean(1)


def normalised(vectors: Array) -> Array:
    """The vectors at a length of 1. A nearly empty one stays near zero, so that it correlates with nothing."""
    return vectors / np.sqrt(np.einsum("...i,...i->...", vectors, vectors) + np.float32(1e-12))[..., None]


def _flat(values: Array) -> Array:
    return values.reshape(len(values), int(np.prod(values.shape[1:])))


def _centred(values: Array) -> Array:
    return (flat := _flat(values)) - flat.mean(1, keepdims=True)
