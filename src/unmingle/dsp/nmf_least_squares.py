"""Non-negative factorisation, V ≈ HW, by multiplicative steps that lower ‖V − HW‖².

The symbols are those of `nmf`, which lowers the KL divergence instead. Its steps divide V by HW in every cell. Those
here need only V·Wᵀ and the small W·Wᵀ, which is cheap enough to repeat inside each step of another solver.
"""

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.nmf import TINY

LEAST_ACTIVATION = 1e-4  # A multiplicative step cannot bring an activation back from zero.


def improve_activations(spectra: Array, templates: Array, activations: Array, updates: int) -> Array:
    """Better (frames, count) `activations` for spectra ≈ activations @ templates."""
    match, overlap = spectra @ templates.T, templates @ templates.T
    for _ in range(updates):
        activations = activations * match / (activations @ overlap + TINY)
    return activations + LEAST_ACTIVATION


class Factors:
    """A factorisation that follows spectra as they change, one update a call.

    `count` templates are learned, each frame counting by its `trust`. The `given` ones stay as they are.
    """

    def __init__(self, count: int, trust: Array, given: Array | None) -> None:
        self.count, self.given = count, given
        self.trust = (trust / trust.mean()).astype(np.float32)[:, None]
        self.templates = self.activations = np.empty(0)

    def fit(self, spectra: Array) -> Array:
        """The approximation of `spectra`, (frames, bins)."""
        if not self.templates.size:
            self._start(spectra)
        self.activations = improve_activations(spectra, self.templates, self.activations, updates=3)
        trusted = (self.activations[:, : self.count] * self.trust).T
        wanted, fitted = trusted @ spectra, trusted @ self.activations @ self.templates
        self.templates[: self.count] *= (wanted + TINY) / (fitted + TINY)
        return np.asarray(self.activations @ self.templates)

    def _start(self, spectra: Array) -> None:
        jitter = np.random.default_rng(0).random((self.count, spectra.shape[1]), np.float32)
        frames = ((np.arange(self.count) + 0.5) * len(spectra) / self.count).astype(int)
        self.templates = spectra[frames] + (0.5 + 0.5 * jitter) * spectra.mean(axis=0) + TINY
        if self.given is not None:
            self.templates = np.concatenate([self.templates, self.given])
        self.activations = np.full((len(spectra), len(self.templates)), 1 / len(self.templates), np.float32)
