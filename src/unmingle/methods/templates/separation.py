"""The templates' estimate of each part: soft masks from their fit, at both resolutions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array, ceil_div
from unmingle.dsp.grid import Grid, grid
from unmingle.methods.templates.dictionary import Dictionary, prepare_for
from unmingle.methods.templates.fitting import fit
from unmingle.methods.templates.model import SPANS, Templates
from unmingle.methods.templates.rest import fit_freely, generic_fitter

SILENCE = 1e-20  # Added before a division, so that digital silence gives equal shares and no NaN.
STRETCH_FRAMES = 200  # Without the network, a rest is fitted in an even number of stretches, of at most this length.


@dataclass(frozen=True)
class Estimate:
    """Spectra are on the short grid, `cells`. The rest, if there is one, is the last part."""

    cells: Grid
    spectra: Array  # The mixture: (channels, frames, bins).
    fits: Array  # The short templates' magnitudes: (parts, frames, cells).
    long: Array  # The long templates' parts: (parts, channels, length).

    def short(self) -> Array:
        """The parts' spectra from the short window alone: (parts, channels, frames, bins)."""
        return masked(self.spectra, self.fits, self.cells)


def estimate(mixture: Array, rate: int, models: Sequence[Templates], *, rest: bool) -> Estimate:
    """Fit (channels, length) samples. The channels share their masks, so a stereo image stays as it is."""
    short, long = (grid(rate, span) for span in SPANS)

    def solve(cells: Grid) -> tuple[Array, Array]:
        spectra, frames, scale, dictionaries = _analysed(mixture, models, cells)
        if not rest:
            found = fit(frames, dictionaries)
        elif cells is short:
            found = generic_fitter(frames, dictionaries, cells)(frames)
        else:
            found = fit_freely(frames, dictionaries, cells)
        return spectra, found.parts() * scale

    (spectra, fits), (long_spectra, long_fits) = parallel.each(solve, [short, long])
    long_parts = parallel.each(
        lambda mask: long.stft.synthesise(long.spread(mask) * long_spectra, mixture.shape[-1]), shares(long_fits)
    )
    return Estimate(short, spectra, fits, np.stack(long_parts))


def unrefined(mixture: Array, rate: int, models: Sequence[Templates], *, rest: bool) -> Array:
    """The parts without the network, (parts, channels, length): the mean of both windows' estimates.

    With a rest, the long window and transposing gain little unless the network weighs them, and are skipped.
    """
    cells, length = grid(rate), mixture.shape[-1]
    if not rest:
        first = estimate(mixture, rate, models, rest=False)
        short = np.stack(parallel.each(lambda part: cells.stft.synthesise(part, length), first.short()))
        return (short + first.long) / 2
    spectra, frames, _, dictionaries = _analysed(mixture, models, cells)
    fitter = generic_fitter(frames, dictionaries, cells, transposed=False)

    def solve(stretch: Array) -> Array:
        return masked(spectra[:, stretch[0] : stretch[-1] + 1], fitter(frames[stretch]).parts(), cells)[:-1]

    stretches = np.array_split(np.arange(len(frames)), 2 * ceil_div(len(frames), 2 * STRETCH_FRAMES))
    known = cells.stft.synthesise(np.concatenate(parallel.each(solve, stretches), axis=2), length)
    return np.concatenate([known, mixture - known.sum(0, keepdims=True)])


def _analysed(mixture: Array, models: Sequence[Templates], cells: Grid) -> tuple[Array, Array, Array, list[Dictionary]]:
    """The spectra, their magnitudes at a mean of 1, the scale of those, and the models made ready for them."""
    spectra = cells.stft.analyse(mixture)
    magnitudes = cells.magnitudes(spectra) + SILENCE
    frames = magnitudes / (scale := magnitudes.mean())
    return spectra, frames, scale, prepare_for(frames, models, cells)


def shares(fits: Array) -> Array:
    """Masks that sum to 1. The power of 1.5 lies between a magnitude ratio and a Wiener filter, and beats both."""
    weights = fits * np.sqrt(fits) + SILENCE
    return weights / weights.sum(0)


def masked(spectra: Array, fits: Array, cells: Grid) -> Array:
    """(channels, frames, bins) spectra as (parts, channels, frames, bins), in proportion to the parts' `fits`."""
    return cells.spread(shares(fits))[:, None] * spectra
