"""The generalized Gaussian, p(s) = q / (2αΓ(1/q)) · exp(−|s/α|^q): Eq. 4 with its normaliser.

Coefficients are (windows, filters), with one exponent q and one scale α for each filter.
"""

import numpy as np
from scipy.special import digamma, gammaln

from unmingle.dsp.arrays import Array

EXPONENT_RANGE = (0.2, 2.0)
"""Up to 2 the density is a mixture of Gaussians, which separation relies on."""
FIRST_EXPONENT = 0.7  # Fitting starts from this, which is typical of sound.

NEWTON_FACTOR = 2.5  # A little under the inverse of the curvature in log q. See `refit`.
LONGEST_STEP = 0.7  # In log q: one step at most doubles or halves an exponent.
_TINY = 1e-20


def log_density(coefficients: Array, exponents: Array, scales: Array) -> Array:
    return np.log(exponents / (2 * scales)) - gammaln(1 / exponents) - np.abs(coefficients / scales) ** exponents


def precisions(squares: Array, exponents: Array) -> Array:
    """u = q·r^(q/2 − 1) at r = s² + ε, for α = 1.

    The derivative of the smoothed cost (s² + ε)^(q/2) is u·s, and the parabola u·s²/2 bounds it from above.
    """
    result = np.log(squares)
    result *= exponents / 2 - 1
    np.exp(result, out=result)
    result *= exponents
    return result


def refit(coefficients: Array, exponents: Array, steps: int = 1) -> tuple[Array, Array]:
    """Exponents moved towards their maximum-likelihood values, and the best scales for them.

    The best scale has α^q = q·E|s|^q. With that put in, the likelihood's curvature in log q stays near 0.3 for all q,
    so a fixed multiple of the slope is nearly a Newton step.
    """
    logs = np.log(np.abs(coefficients) + _TINY)
    powers = np.exp(exponents * logs)
    for _ in range(steps):
        moment = powers.mean(axis=0)
        tilt = (powers * logs).mean(axis=0) / moment
        slope = 1 + (digamma(1 / exponents) + np.log(exponents * moment)) / exponents - tilt
        step = np.clip(NEWTON_FACTOR * slope, -LONGEST_STEP, LONGEST_STEP)
        exponents = np.clip(exponents * np.exp(step), *EXPONENT_RANGE)
        powers = np.exp(exponents * logs)
    return exponents, (exponents * powers.mean(axis=0)) ** (1 / exponents)
