"""MAP estimation of the parts of one channel, under the constraint that they sum to it (Eq. 7 and 8)."""

from collections.abc import Sequence

import numpy as np
import scipy.fft

from unmingle.arrays import Array, Progress, ignore_progress
from unmingle.frames import Stft, power
from unmingle.ica.bands import filters_at, power_below
from unmingle.ica.basis import Basis
from unmingle.ica.prior import Prior

STEPS = 10
OVERLAP = 4
"""Each sample lies in at least this many windows."""
POSTERIOR = 2.0
LOCAL = 0.05
"""ε is `POSTERIOR` times a coefficient's posterior variance, plus `LOCAL` times the mixture's power in its filter."""
FEEDBACK = 0.5
"""How fast the gains move to give each part its share of the mixture."""
START = 1.0


class _Source:
    """One source's prior on the frames of `stft`, and the state of its part."""

    def __init__(self, basis: Basis, mixture: Array, rate: int, share: Array, start: Array, stft: Stft) -> None:
        filters, kept = filters_at(basis, rate)
        taps, frames = len(kept), stft.count(len(mixture))
        hop = min(1 << max(taps // OVERLAP, 1).bit_length() - 1, stft.hop)
        self.prior = Prior(
            filters,
            basis.exponents[kept],
            basis.scales[kept],
            length=len(mixture),
            hop=hop,
            count=frames * stft.hop // hop,
            lead=(taps + stft.hop - hop) // 2,
        )
        centres = np.minimum(np.arange(frames) * stft.hop, len(mixture) - 1)
        self.gain = np.sqrt(share[centres, None, None] / power_below(basis, rate / 2))
        self._by_frame = (frames, -1, taps)
        self._responses = power(scipy.fft.rfft(filters, stft.size))
        local = np.square(self.prior.analyse(mixture)).reshape(self._by_frame).mean(axis=1)
        local = np.pad(local, ((1, 1), (0, 0)), "edge")
        self._local = (local[:-2] + local[1:-1] + local[2:]) / 3 + 1e-6
        self._smoothing = self._local * (start * (1 - start))[centres, None]
        self.coefficients = self.prior.analyse(start * mixture)

    def linearise(self) -> tuple[Array, Array]:
        """The cost's gradient, and the inverse of its curvature in each frame and bin."""
        squares = np.square(self.coefficients).reshape(self._by_frame)
        squares += self._smoothing[:, None]
        weights = self.prior.weights(squares, self.gain)
        self.weights = weights.reshape(self.coefficients.shape)
        curvature = weights.mean(axis=1) @ self._responses / self.prior.hop
        return self.prior.gradient(self.coefficients, self.weights), 1 / (curvature + 1e-12)

    def smooth(self, variances: Array) -> None:
        """Set ε from the part's posterior variance in each frame and bin."""
        self._smoothing = variances @ self._responses.T * (POSTERIOR / variances.shape[1]) + LOCAL * self._local


def infer(
    mixture: Array, rate: int, bases: Sequence[Basis], shares: Array, progress: Progress = ignore_progress
) -> Array:
    """The parts (sources, length) of a 1-D `mixture` of unit variance, given each source's share of its power.

    Each step bounds the cost by a parabola and moves to that parabola's lowest point along a conjugate direction.
    """
    size = max(1 << (max(round(basis.window_s * rate) for basis in bases) - 1).bit_length(), 8)
    stft = Stft(size, size // 2)
    starts = shares**START / (shares**START).sum(axis=0)
    sources = [
        _Source(basis, mixture, rate, share, start, stft)
        for basis, share, start in zip(bases, shares, starts, strict=True)
    ]
    parts = starts * mixture
    due = shares @ np.square(mixture)
    direction, last_gradients, last_slope = np.zeros_like(parts), np.zeros_like(parts), np.inf
    for step in range(STEPS):
        gradients, variances = map(np.stack, zip(*(source.linearise() for source in sources), strict=True))
        masks = variances / variances.sum(axis=0)
        spectra = stft.analyse(gradients)
        newton = stft.synthesise(variances * ((masks * spectra).sum(axis=0) - spectra), len(mixture))
        newton -= newton.mean(axis=0)
        slope = float(np.vdot(newton, gradients))
        if slope >= 0:
            break
        direction *= min(max((slope - float(np.vdot(newton, last_gradients))) / -abs(last_slope), 0), 1)
        direction += newton
        last_gradients, last_slope = gradients, slope

        changes = [source.prior.analyse(row) for source, row in zip(sources, direction, strict=True)]
        curvature = sum(np.vdot(s.weights * change, change) for s, change in zip(sources, changes, strict=True))
        distance = -float(np.vdot(gradients, direction)) / (float(curvature) or np.inf)
        parts += distance * direction
        taken = np.maximum(parts @ mixture, due / 4)
        for index, source in enumerate(sources):
            source.coefficients += distance * changes[index]
            source.smooth(variances[index] * (1 - masks[index]))
            if step:
                source.gain *= float(due[index] / taken[index]) ** FEEDBACK
        progress((step + 1) / STEPS)
    return parts
