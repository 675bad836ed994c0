"""Maximum-likelihood ICA, with a generalized Gaussian for each filter (Eq. 2 to 4)."""

from collections.abc import Callable, Sequence

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.methods.ica import density
from unmingle.methods.ica.basis import Basis
from unmingle.methods.ica.windows import Windows
from unmingle.progress import Progress, ignore_progress

STEPS = 100
BATCH = 1024  # Fresh windows for each step.
STEP_SIZE = 0.3  # η. It falls to zero over the second half of the steps.
EXPONENTS_EVERY, CURVATURE_EVERY = 10, 5  # Steps. Both change slowly, so they need not be estimated in each one.
MOST_COUPLING = 0.8  # Of the coupling at which a block is singular, as it is for two Gaussian coefficients.
MOMENTUM = 0.8
TRUST = 0.25
"""The most that ‖ηD‖ may be. A batch is a noisy guide to hundreds of taps, and below 1, W keeps its inverse."""
SMOOTHING = 0.1
"""√ε as a share of a coefficient's mean size: it rounds the density's peak, where the score has no bound."""


def learn(
    clips: Sequence[Array], rate: int, *, window_s: float | None = None, progress: Progress = ignore_progress
) -> Basis:
    """The basis of the source that sounds in `clips`, which are mono and at `rate`. The window is 64 ms by default."""
    examples = Windows(clips, rate, window_s)
    return examples.describe(maximise_likelihood(examples.draw, progress=progress))


def principal_filters(windows: Array) -> Array:
    """The filters that whiten `windows` (count, N) along their principal components."""
    precise = windows.astype(np.float64)
    variances, directions = np.linalg.eigh(precise.T @ precise / len(windows))
    return (directions / np.sqrt(variances)).T.astype(np.float32)


def maximise_likelihood(
    draw: Callable[[int], Array], *, steps: int = STEPS, progress: Progress = ignore_progress
) -> Array:
    """The filters W that maximise E[Σₖ log p(wₖ·x)] + log |det W|, where `draw(count)` gives fresh windows x.

    Each step is W ← (I − ηD)W. With the score ψ = −∂log p/∂s, the gradient in D is Gᵢⱼ = E[ψᵢsⱼ] − δᵢⱼ. Near
    independence the curvature joins only Dᵢⱼ and Dⱼᵢ, in a block [[hᵢⱼ, 1], [1, hⱼᵢ]] with hᵢⱼ = E[ψᵢ²sⱼ²], so
    Newton's step is N²/2 systems of two equations.
    """
    filters = principal_filters(draw(8 * BATCH))
    exponents = np.full(len(filters), density.FIRST_EXPONENT, np.float32)
    velocity, curvature = np.zeros_like(filters), np.zeros_like(filters)
    for step in range(steps):
        coefficients = draw(BATCH) @ filters.T
        if step % EXPONENTS_EVERY == 0:
            exponents, _ = density.refit(coefficients, exponents)
        squares = np.square(coefficients)
        scores = density.precisions(squares + np.square(SMOOTHING * np.abs(coefficients).mean(axis=0)), exponents)
        scores *= coefficients
        gradient = scores.T @ coefficients
        # The best scale α for each filter is the one that makes E[ψᵢsᵢ] = 1.
        norms = gradient.diagonal().copy()
        gradient /= norms[:, None]
        np.fill_diagonal(gradient, 0)
        if step % CURVATURE_EVERY == 0:
            latest = BATCH * (np.square(scores / norms).T @ squares)
            curvature = (curvature + latest) / 2 if step else latest
        product = curvature * curvature.T
        coupling = np.minimum(1, MOST_COUPLING * np.sqrt(product))
        velocity = MOMENTUM * velocity + (curvature.T * gradient - coupling * gradient.T) / (product - coupling**2)
        velocity /= max(STEP_SIZE * _largest_stretch(velocity) / TRUST, 1)
        filters -= STEP_SIZE * min(1, 2 * (1 - step / steps)) * velocity @ filters
        progress((step + 1) / steps)
    return filters


def _largest_stretch(matrix: Array) -> float:
    """The spectral norm, by a few rounds of power iteration."""
    vector = np.abs(matrix).sum(axis=0)
    for _ in range(4):
        vector = matrix.T @ (matrix @ vector) / (np.linalg.norm(vector) or 1)
    return float(np.linalg.norm(vector)) ** 0.5
