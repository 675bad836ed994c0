"""One source's prior as a function of its part (Eq. 5 to 8)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmingle.dsp.arrays import Array
from unmingle.dsp.stft import Stft
from unmingle.methods.ica import density


class PriorCost:
    """The cost −log p(z) = Σₜ Σₖ |wₖ·zᵗ / (λαₖ)|^qₖ · hop / N of a part z of `length` samples.

    There are `count` windows, one every `hop` samples, the first starting `lead` samples before the part. The factor
    hop / N counts each sample once, so that priors with different windows weigh the same.
    """

    def __init__(
        self, filters: Array, exponents: Array, scales: Array, *, length: int, hop: int, count: int, lead: int = 0
    ) -> None:
        self.filters, self.exponents, self.scales = filters, exponents, scales
        self.taps, self.hop, self.count = filters.shape[1], hop, count
        self._part = slice(lead, lead + length)

    def analyse(self, part: Array) -> Array:
        """The coefficients s = Wzᵗ: (count, N)."""
        padded = np.zeros((self.count - 1) * self.hop + self.taps, part.dtype)
        padded[self._part] = part
        return np.ascontiguousarray(sliding_window_view(padded, self.taps)[:: self.hop]) @ self.filters.T

    def weights(self, squares: Array, gain: float | Array) -> Array:
        """u, such that the cost's derivative in a coefficient s is u·s, given `squares` = s² + ε."""
        weights = density.precisions(squares, self.exponents)
        weights *= np.exp(-self.exponents * np.log(gain * self.scales)) * (self.hop / self.taps)
        return weights

    def gradient(self, coefficients: Array, weights: Array) -> Array:
        """The cost's gradient in the part: each window's share, added up where windows overlap (Eq. 8)."""
        return Stft(self.taps, self.hop).overlap_add((weights * coefficients) @ self.filters)[self._part]
