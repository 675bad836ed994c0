"""Restoration under the paper's prior: separation's solver, with bounds on the samples in place of a sum."""

import numpy as np

from unmingle.dsp.arrays import Array, ceil_div
from unmingle.dsp.parallel import each
from unmingle.dsp.stft import Stft
from unmingle.methods.ica.basis import Basis
from unmingle.methods.ica.inference import PartState, descend, frames_for
from unmingle.repair.nearby import restore_near

STEPS = 60
UNCERTAINTY = np.geomspace(0.5, 1e-3, STEPS)
"""At each step, ε is what white noise of this variance would give. As it falls, the cost nears the paper's."""


def restore(samples: Array, lower: Array, upper: Array, rate: int, basis: Basis) -> Array:
    """`samples`, with a new value wherever `lower` < `upper`.

    Audio at a higher rate than the filters' is dealt out into interleaved signals that are slow enough, and each of
    those is restored alone.
    """
    stride = ceil_div(rate, basis.rate)

    def solve(observed: Array) -> Array:
        phases = range(min(stride, observed.shape[1]))
        restored = np.empty_like(observed[0])
        for phase, values in enumerate(each(lambda p: _solve(observed[:, p::stride], rate // stride, basis), phases)):
            restored[phase::stride] = values
        return restored

    return restore_near(samples, lower, upper, round(3 * basis.window_s * rate), solve)


def _solve(observed: Array, rate: int, basis: Basis) -> Array:
    start, lower, upper = np.ascontiguousarray(observed)
    stft = frames_for([basis], rate)
    source = PartState(basis, start, rate, np.ones_like(start), stft)
    return descend([source], start[None].copy(), _Bounds(source, start, lower, upper, stft), STEPS)[0]


class _Bounds:
    """Each sample lies between two bounds, which are equal where it is intact."""

    def __init__(self, source: PartState, start: Array, lower: Array, upper: Array, stft: Stft) -> None:
        self.source, self.part, self.lower, self.upper, self.stft = source, start, lower, upper, stft
        self._smooth(0)

    def newton(self, gradients: Array, variances: Array) -> Array:
        """Only samples move that the gradient does not press against a bound.

        A few samples amid fixed ones vary far less than the whole signal does, so the full variances overshoot.
        """
        free = np.where(gradients > 0, self.part > self.lower, self.part < self.upper)
        return -self.stft.synthesise(np.sqrt(variances) * self.stft.analyse(gradients * free), len(self.part)) * free

    def settle(self, parts: Array, variances: Array, step: int) -> None:
        self.part = np.clip(parts[0], self.lower, self.upper, out=parts[0])
        self.source.coefficients = self.source.prior.analyse(self.part)
        self._smooth(step)

    def _smooth(self, step: int) -> None:
        self.source.smooth(np.full((1, self.stft.bins), UNCERTAINTY[step], np.float32), local=0)
