"""One chunk of a mixture into its parts, by either method."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unmingle.arrays import Array, Progress
from unmingle.metrics import energy
from unmingle.models import Model
from unmingle.refiner.refinement import refine
from unmingle.refiner.repeats import average_repeats
from unmingle.refiner.runtime import Refiner
from unmingle.smoothing import conditioned
from unmingle.templates.separation import estimate, unrefined

REST_DRIFT = 1e-3  # What `Templates.drift` is taken to be for the rest.


def split(
    chunk: Array, rate: int, models: Sequence[Model], rest: bool, refiner: Refiner | None, progress: Progress
) -> Array:
    """(channels, length) samples as (parts, channels, length), which sum to them."""
    priors: list[Any] = [model.prior for model in models]
    if models[0].method == "ica":
        from unmingle import ica

        return ica.separate(chunk, rate, priors, progress=progress)
    signal, slow, scale, offset = conditioned(chunk, rate)
    if refiner:
        first = estimate(signal, rate, priors, rest=rest)
        progress(0.4)
        parts = refine(first, priors, refiner)
    else:
        parts = unrefined(signal, rate, priors, rest=rest)

    drifts = [prior.drift + 1e-6 for prior in priors] + [REST_DRIFT] * rest
    claims = np.array([each * energy(part[:, ::7]) + 1e-30 for each, part in zip(drifts, parts, strict=True)])
    for part, claim in zip(parts, claims / claims.sum(), strict=True):
        part += np.float32(claim) * slow
    if refiner:
        parts = average_repeats(parts, rate)
    for part, share in zip(parts, offset_shares(len(parts), rest), strict=True):
        part *= scale
        part += share * offset
    return parts


def offset_shares(parts: int, rest: bool) -> Array:
    """A constant offset is no source's sound. It goes to the rest, or else to all alike."""
    return np.eye(parts, dtype=np.float32)[-1] if rest else np.full(parts, 1 / parts, np.float32)
