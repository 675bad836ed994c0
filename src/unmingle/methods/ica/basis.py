"""What the method knows of one source."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.methods.ica.density import EXPONENT_RANGE, log_density
from unmingle.methods.protocol import MethodName

MAX_TAPS = 512  # The time to learn grows with the square of the taps and more.
MAX_SHAPES = 48  # Of `Basis.shapes`.


@dataclass(frozen=True, eq=False)
class Basis:
    """N filters over windows of N samples, and the density of each one's output (Eq. 2 to 4).

    For examples of unit variance, each filter's output (its coefficient) has unit variance. The filters come in order
    of the energy that their basis functions carry, largest first.
    """

    method: ClassVar[MethodName] = "ica"

    rate: int
    """The filters' sample rate. It is below that of the examples if the window would take more than `MAX_TAPS`."""
    filters: Array
    """W: (N, N), one filter a row."""
    exponents: Array
    """q: (N,)."""
    scales: Array
    """α: (N,)."""
    histograms: Array
    """(N, bars): the measured density of each coefficient, on the scale of `density`."""
    histogram_edges: Array
    """(bars + 1,)."""
    spectrum: Array
    """(bins,): the examples' mean power per hertz, over their whole band."""
    spectrum_hz: Array
    """(bins,): the frequencies of `spectrum`, rising."""
    shapes: Array
    """(shapes, bands): typical magnitude spectra, from 0 to half of `rate`. They serve only to estimate the gains."""

    @property
    def taps(self) -> int:
        return len(self.filters)

    @property
    def window_s(self) -> float:
        return self.taps / self.rate

    @property
    def functions(self) -> Array:
        """The columns of A = W⁻¹: (N, N), one basis function a row."""
        return np.linalg.inv(self.filters.astype(np.float64)).T

    def density(self, values: Array) -> Array:
        """(N, len(values)): each coefficient's fitted density at `values`."""
        return np.exp(log_density(np.asarray(values, np.float64)[:, None], self.exponents, self.scales)).T

    def check(self) -> None:
        """Raise ValueError unless the fields fit together and hold values that learning can give."""
        if not isinstance(self.rate, int) or not 1 <= self.rate <= 1_000_000:
            raise ValueError(f"the rate is {self.rate!r}, not a whole number of hertz from 1 to 1000000")
        taps, bars, bins = np.size(self.exponents), np.size(self.histogram_edges) - 1, np.size(self.spectrum)
        shapes, bands = np.shape(self.shapes) if np.ndim(self.shapes) == 2 else (0, 0)
        if not 2 <= taps <= MAX_TAPS:
            raise ValueError(f"there are {taps} exponents, not 2 to {MAX_TAPS}")
        if bars < 1 or min(bins, bands) < 2:
            raise ValueError("the histograms, the spectrum or the shapes are empty")
        if not 1 <= shapes <= MAX_SHAPES:
            raise ValueError(f"there are {shapes} shapes, not 1 to {MAX_SHAPES}")
        for name, shape, low, high in [
            ("filters", (taps, taps), -1e4, 1e4),
            ("exponents", (taps,), *EXPONENT_RANGE),
            ("scales", (taps,), 1e-9, 1e3),
            ("histograms", (taps, bars), 0, 1e6),
            ("histogram_edges", (bars + 1,), -1e6, 1e6),
            ("spectrum", (bins,), 1e-20, 1e6),
            ("spectrum_hz", (bins,), 0, 1e6),
            ("shapes", (shapes, bands), 0, 1.001),
        ]:
            values = getattr(self, name)
            if not isinstance(values, np.ndarray) or values.dtype != np.float32 or values.shape != shape:
                raise ValueError(f"{name} is not a float32 array of shape {shape}")
            if not ((low <= values) & (values <= high)).all():
                raise ValueError(f"{name} has values outside {low:g} to {high:g}")
        for name in ("histogram_edges", "spectrum_hz"):
            if (np.diff(getattr(self, name)) <= 0).any():
                raise ValueError(f"{name} does not rise")
        if (self.scales**self.exponents < 1e-4).any():
            raise ValueError("the scales are too small for their exponents")
        if np.linalg.svd(self.filters.astype(np.float64), compute_uv=False)[-1] < 1e-6:
            raise ValueError("the filters have no inverse")
