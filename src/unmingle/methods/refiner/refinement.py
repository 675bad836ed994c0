"""Correct the templates' estimate with the network. Files and live audio both go through `_Refinement`."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import Grid
from unmingle.dsp.metrics import energy
from unmingle.dsp.stft import within_frame
from unmingle.methods.refiner.features import Context, describe, in_bands
from unmingle.methods.refiner.filtering import combine
from unmingle.methods.refiner.runtime import Refiner, State
from unmingle.methods.templates.model import Templates
from unmingle.methods.templates.separation import SILENCE, Estimate, masked, shares

AT_ONCE = 32  # Frames that are filtered together: few enough to stay in the cache.
MARGIN = 24  # A stretch is refined in halves, on two cores. Each sees this many frames of the other, to hide the seam.


def refine(first: Estimate, models: Sequence[Templates], refiner: Refiner) -> Array:
    """The parts of a whole stretch of a file: (parts, channels, length)."""
    cells, stft = first.cells, first.cells.stft
    context = Context.of(cells.magnitudes(first.spectra), first.fits, models, cells)
    if len(first.fits) == 2:
        # The network judges the rest if there is one. Otherwise it judges the quieter part, which then comes out
        # silent if its source is absent.
        quieter = int(energy(first.long[1]) < energy(first.long[0]))
        return _refine_pair(first, context, refiner, quieter if len(models) == 2 else 1)
    long = parallel.each(stft.analyse, first.long)
    frames = _Refinement(first.spectra, first.spectra[:, :1], first.fits, context, cells, refiner)
    weights = parallel.each(lambda part: frames.weights([part], long)[0][0], range(len(long)))
    spectra = frames.parts(weights, long, parallel.each)
    return np.stack(parallel.each(lambda part: stft.synthesise(part, first.long.shape[-1]), spectra))


def _refine_pair(first: Estimate, context: Context, refiner: Refiner, part: int) -> Array:
    """Of two parts the network estimates one, and the other is what it leaves. The halves run side by side."""
    cells, frames = first.cells, first.spectra.shape[1]
    long, middle = cells.stft.analyse(first.long[part]), frames // 2

    def solve(kept: slice) -> Array:
        now = slice(start := max(kept.start - MARGIN, 0), kept.stop + MARGIN)
        before = first.spectra[:, [max(start - 1, 0)]]
        half = _Refinement(first.spectra[:, now], before, first.fits[:, now], context, cells, refiner)
        (weights,), _ = half.weights([part], {part: long[:, now]})
        return half.filtered(part, weights, long[:, now])[:, kept.start - start : kept.stop - start]

    halves = [slice(0, middle), slice(middle, frames)] if middle > 2 * MARGIN else [slice(0, frames)]
    found = cells.stft.synthesise(np.concatenate(parallel.each(solve, halves), axis=1), first.long.shape[-1])
    other = first.long[part] - found + first.long[1 - part]
    return np.stack([other, found] if part else [found, other])


def refine_live(
    spectra: Array, before: Array, fits: Array, context: Context, cells: Grid, refiner: Refiner, state: State | None
) -> tuple[Array, State]:
    """The parts' spectra, (parts, channels, frames, bins), and the state to go on from. It sees no future.

    There is no time for the long window, so the short one's estimate stands in for it. All parts go through the
    network as one batch, since on a single frame a run costs little more than its overhead.
    """
    frames = _Refinement(spectra, before, fits, context, cells, refiner)
    short = list(masked(spectra, fits, cells))
    weights, state = frames.weights(range(len(fits)), short, state, ahead=False)
    return np.stack(frames.parts(list(weights), short, map)), state


class _Refinement:
    """Some frames of a mixture, with what all their parts share. `before` is the frame before the `spectra`."""

    def __init__(
        self, spectra: Array, before: Array, fits: Array, context: Context, cells: Grid, refiner: Refiner
    ) -> None:
        self.spectra, self.context, self.cells, self.refiner = spectra, context, cells, refiner
        self.features, self.masks = describe(spectra, before, fits, context, cells), shares(fits)

    def weights(
        self,
        parts: Sequence[int],
        long: Sequence[Array] | Mapping[int, Array],
        state: State | None = None,
        *,
        ahead: bool = True,
    ) -> tuple[Array, State]:
        """The network's (parts, terms, frames, cells) filter weights, given each part's `long` estimate."""
        changing = np.stack([in_bands(self.features(part, long[part])) for part in parts], axis=1)
        weights, state = self.refiner.run(changing, in_bands(self.context.constant[list(parts)]), state, ahead=ahead)
        return weights.transpose(2, 0, 1, 3)[..., : self.masks.shape[-1]], state

    def filtered(self, part: int, weights: Array, long: Array) -> Array:
        """One part's (channels, frames, bins) spectra."""
        spectra, spread, found = self.spectra, self.cells.spread, np.empty_like(self.spectra)
        for start in range(0, spectra.shape[1], AT_ONCE):
            now = slice(start, start + AT_ONCE)
            terms = spectra[:, now], long[:, now], *within_frame(spectra[:, now])
            found[:, now] = combine(spread(weights[:, now]), spread(self.masks[part, now]), *terms)
        return found

    def parts(
        self, weights: Sequence[Array], long: Sequence[Array], each: Callable[..., Iterable[Array]]
    ) -> list[Array]:
        """Every part's spectra, made to sum to the mixture's. `each` is `map`, or its like on several cores.

        What the filtered parts together miss is shared out by the gain that the network gave each of them. So an
        absent part gets none of it, and stays silent.
        """
        parts = list(each(lambda part: self.filtered(part, weights[part], long[part]), range(len(weights))))
        gains = [own[0] + (own[1] + own[2]) * mask + SILENCE for own, mask in zip(weights, self.masks, strict=True)]
        missed, total = self.spectra - sum(parts[1:], parts[0]), sum(gains)
        for part, gain in zip(parts, gains, strict=True):
            part += self.cells.spread(gain / total) * missed
        return parts
