"""MAP estimation of the parts of one channel, under a constraint such as that they sum to it (Eq. 7 and 8)."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import scipy.fft

from unmingle.dsp.arrays import Array
from unmingle.dsp.stft import Stft, power
from unmingle.methods.ica.bands import filters_at, power_below
from unmingle.methods.ica.basis import Basis
from unmingle.methods.ica.prior import PriorCost
from unmingle.progress import Progress, ignore_progress

STEPS = 20
OVERLAP = 4
"""Each sample lies in at least this many windows."""
POSTERIOR = 1.5
LOCAL = 0.1
"""ε is `POSTERIOR` times a coefficient's posterior variance, plus `LOCAL` times the mixture's power in its filter."""
FEEDBACK = 0.5
"""How fast a gain moves when its part takes more or less of the mixture than its share."""


class PartState:
    """One source's prior, with its windows grouped by the frames of `stft`, and the state of its part."""

    def __init__(self, basis: Basis, mixture: Array, rate: int, share: Array, stft: Stft) -> None:
        filters, kept = filters_at(basis, rate)
        taps, frames = len(kept), stft.count(len(mixture))
        hop = min(2 ** int(np.log2(max(taps / OVERLAP, 1))), stft.hop)
        self.prior = PriorCost(
            filters,
            basis.exponents[kept],
            basis.scales[kept],
            length=len(mixture),
            hop=hop,
            count=frames * stft.hop // hop,
            lead=(taps + stft.hop - hop) // 2,
        )
        self._by_frame = (frames, -1, taps)
        self._responses = power(scipy.fft.rfft(filters, stft.size))
        self.coefficients = self.prior.analyse(share * mixture)

        share = share[np.minimum(np.arange(frames) * stft.hop, len(mixture) - 1), None]
        self.gain = np.sqrt(share / power_below(basis, rate / 2))[:, None]
        local = np.square(self.prior.analyse(mixture)).reshape(self._by_frame).mean(axis=1)
        local = np.pad(local, ((1, 1), (0, 0)), "edge")
        self._local = (local[:-2] + local[1:-1] + local[2:]) / 3 + 1e-6
        self._smoothing = self._local * (share * (1 - share))

    def linearise(self) -> tuple[Array, Array]:
        """The cost's gradient, and the part's variance (the inverse of the cost's curvature) in each frame and bin."""
        squares = np.square(self.coefficients).reshape(self._by_frame)
        squares += self._smoothing[:, None]
        weights = self.prior.weights(squares, self.gain)
        self.weights = weights.reshape(self.coefficients.shape)
        curvature = weights.mean(axis=1) @ self._responses / self.prior.hop
        return self.prior.gradient(self.coefficients, self.weights), 1 / (curvature + 1e-12)

    def smooth(self, variances: Array, local: float = LOCAL) -> None:
        """Set ε from the part's posterior variance in each frame and bin."""
        self._smoothing = variances @ self._responses.T * (POSTERIOR / variances.shape[1]) + local * self._local


class Constraint(Protocol):
    """What was observed of the parts."""

    def newton(self, gradients: Array, variances: Array) -> Array:
        """The parts' Newton step among those that keep to the constraint, from the results of `linearise`."""

    def settle(self, parts: Array, variances: Array, step: int) -> None:
        """Bring the sources up to date with the `parts` after a step."""


def frames_for(bases: Sequence[Basis], rate: int) -> Stft:
    """The transform in which the curvature is taken: its frames are a power of two, and hold the longest window."""
    size = 2 ** int(np.ceil(np.log2(max(8, *(round(basis.window_s * rate) for basis in bases)))))
    return Stft(size, size // 2)


def descend(
    sources: Sequence[PartState], parts: Array, constraint: Constraint, steps: int, progress: Progress = ignore_progress
) -> Array:
    """Lower the sources' summed cost by moving their `parts`, (sources, length), in place.

    Each step bounds the cost by a parabola, and goes to that parabola's lowest point along a conjugate direction.
    """
    direction, last_gradients, last_slope = np.zeros_like(parts), np.zeros_like(parts), -np.inf
    for step in range(steps):
        gradients, variances = map(np.stack, zip(*(source.linearise() for source in sources), strict=True))
        newton = constraint.newton(gradients, variances)
        slope = float(np.vdot(newton, gradients))
        if slope >= 0:
            break
        direction *= min(max((slope - float(np.vdot(newton, last_gradients))) / last_slope, 0), 1)  # Polak-Ribière.
        direction += newton
        last_gradients, last_slope = gradients, slope

        changes = [source.prior.analyse(row) for source, row in zip(sources, direction, strict=True)]
        curvature = sum(np.vdot(s.weights * change, change) for s, change in zip(sources, changes, strict=True))
        distance = -float(np.vdot(gradients, direction)) / (float(curvature) or np.inf)
        parts += distance * direction
        for source, change in zip(sources, changes, strict=True):
            source.coefficients += distance * change
        constraint.settle(parts, variances, step)
        progress((step + 1) / steps)
    return parts


class _Sum:
    """The parts sum to the mixture."""

    def __init__(self, sources: Sequence[PartState], mixture: Array, shares: Array, stft: Stft) -> None:
        self.sources, self.mixture, self.stft = sources, mixture, stft
        # The error of a least-squares estimate is uncorrelated with the mixture, so its ⟨part, mixture⟩ is the source's
        # energy. MAP parts miss that, in favour of the source with the heavier tails, until the gains make up for it.
        self.due = (shares * mixture) @ mixture

    def newton(self, gradients: Array, variances: Array) -> Array:
        """In each frame and bin, Newton's step under Σdᵢ = 0 is dᵢ = vᵢ(Σvⱼgⱼ / Σvⱼ − gᵢ)."""
        self.masks = variances / variances.sum(axis=0)
        spectra = self.stft.analyse(gradients)
        spectra = variances * ((self.masks * spectra).sum(axis=0) - spectra)
        newton = self.stft.synthesise(spectra[:-1], len(self.mixture))
        return np.vstack([newton, -newton.sum(axis=0)])

    def settle(self, parts: Array, variances: Array, step: int) -> None:
        taken = np.maximum(parts @ self.mixture, self.due / 4)
        for index, source in enumerate(self.sources):
            source.smooth(variances[index] * (1 - self.masks[index]))
            if step:
                source.gain *= (self.due[index] / taken[index]) ** FEEDBACK


def infer(
    mixture: Array, rate: int, bases: Sequence[Basis], shares: Array, progress: Progress = ignore_progress
) -> Array:
    """The parts (sources, length) of a 1-D `mixture` of unit variance, given the sources' `shares` of its power."""
    stft = frames_for(bases, rate)
    sources = [PartState(basis, mixture, rate, share, stft) for basis, share in zip(bases, shares, strict=True)]
    return descend(sources, shares * mixture, _Sum(sources, mixture, shares, stft), STEPS, progress)
