"""Correct the templates' estimate with the network. Files and live audio both go through `refine_frames`."""

from collections.abc import Sequence

import numpy as np

from unmingle import parallel
from unmingle.arrays import Array
from unmingle.cells import Grid
from unmingle.refiner.features import Context, describe, in_bands
from unmingle.refiner.filtering import combine, within_frame
from unmingle.refiner.runtime import Refiner, State
from unmingle.templates.model import Templates
from unmingle.templates.separation import SILENCE, Estimate, shares

AT_ONCE = 32  # Frames that are filtered together: few enough to stay in the cache.


def refine(first: Estimate, models: Sequence[Templates], refiner: Refiner) -> Array:
    """The parts of a whole stretch of a file: (parts, channels, length)."""
    cells, stft = first.cells, first.cells.stft
    context = Context.of(cells.magnitudes(first.spectra), first.fits, models, cells)
    long = parallel.each(stft.analyse, first.long)
    spectra, _ = refine_frames(first.spectra, first.spectra[:, :1], first.fits, long, context, cells, refiner)
    return np.stack(parallel.each(lambda part: stft.synthesise(part, first.long.shape[-1]), spectra))


def refine_frames(
    spectra: Array,
    before: Array,
    fits: Array,
    long: Sequence[Array],
    context: Context,
    cells: Grid,
    refiner: Refiner,
    states: Sequence[State | None] | None = None,
) -> tuple[list[Array], list[State]]:
    """Each part's spectra, which sum to `spectra`. With `states`, the network goes on from them and sees no future."""
    features = describe(spectra, before, fits, context, cells)
    masks = shares(fits)

    def judge(part: int) -> tuple[Array, Array, State]:
        changing, constant = in_bands(features(part, long[part]))[:, None], in_bands(context.constant[[part]])
        weights, state = refiner.run(changing, constant, (states and states[part]) or None, ahead=states is None)
        weights = weights[:, :, 0, : masks.shape[-1]]
        found = np.empty_like(spectra)
        for start in range(0, spectra.shape[1], AT_ONCE):
            now = slice(start, start + AT_ONCE)
            terms = spectra[:, now], long[part][:, now], *within_frame(spectra[:, now])
            found[:, now] = combine(cells.spread(weights[:, now]), cells.spread(masks[part, now]), *terms)
        return found, weights[0] + (weights[1] + weights[2]) * masks[part] + SILENCE, state

    parts, claims, next_states = zip(*(parallel.each if states is None else map)(judge, range(len(fits))), strict=True)
    unclaimed, total = spectra - sum(parts[1:], parts[0]), sum(claims)
    for part, claim in zip(parts, claims, strict=True):  # An absent part claims nothing, and so stays silent.
        part += cells.spread(claim / total) * unclaimed
    return list(parts), list(next_states)
