"""The templates' estimate of each part: soft masks from their fit, at both resolutions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmingle import parallel
from unmingle.arrays import Array
from unmingle.cells import Grid, grid
from unmingle.templates.dictionary import prepare
from unmingle.templates.fitting import fit
from unmingle.templates.model import SPANS, Templates
from unmingle.templates.rest import fit_freely, generic_fitter

SILENCE = 1e-20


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

    def parts(self) -> Array:
        """The mean of both resolutions, (parts, channels, length): the result without the network."""
        short = parallel.each(lambda spectra: self.cells.stft.synthesise(spectra, self.long.shape[-1]), self.short())
        return (np.stack(short) + self.long) / 2


def estimate(mixture: Array, rate: int, models: Sequence[Templates], *, rest: bool) -> Estimate:
    """Fit (channels, length) samples. The channels share their masks, so a stereo image stays as it is."""
    short, long = (grid(rate, span) for span in SPANS)

    def solve(cells: Grid) -> tuple[Array, Array]:
        spectra = cells.stft.analyse(mixture)
        magnitudes = cells.magnitudes(spectra) + SILENCE
        scale = magnitudes.mean()
        frames = magnitudes / scale
        dictionaries = [prepare(model, cells).extended(frames.mean(0)) for model in models]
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


def shares(fits: Array) -> Array:
    """Masks that sum to 1. The power of 1.5 lies between a magnitude ratio and a Wiener filter, and beats both."""
    weights = fits * np.sqrt(fits) + SILENCE
    return weights / weights.sum(0)


def masked(spectra: Array, fits: Array, cells: Grid) -> Array:
    return cells.spread(shares(fits))[:, None] * spectra
