"""The multiplicative steps of sparse factorisation, V ≈ HW, which lower KL(V ‖ HW) + λ ΣH.

V is (frames, cells), with a mean near 1. H holds the activations, (frames, count). W holds the templates,
(count, cells), each of unit norm, without which shrinking H and growing W would evade the penalty.
"""

import numpy as np

from unmingle.dsp.arrays import Array

SPARSITY = 2.0  # λ.
TINY = 1e-9  # Keeps divisions finite, and products clear of the subnormal numbers that are slow to compute with.


def unit(templates: Array) -> Array:
    """The templates, made positive and scaled to unit norm."""
    templates = np.maximum(templates, TINY)
    return templates / np.sqrt(np.einsum("kc,kc->k", templates, templates))[:, None]


def seed_templates(frames: Array, count: int) -> Array:
    """Frames at equal steps of the summed magnitude, blurred with the mean so that no cell starts at zero."""
    running = np.cumsum(frames.sum(1), dtype=np.float64)
    chosen = np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])
    jitter = np.random.default_rng(0).uniform(0.05, 0.15, (count, frames.shape[1])).astype(np.float32)
    return unit(frames[chosen] + jitter * frames.mean(0))


def misfit(frames: Array, fitted: Array) -> Array:
    """V / HW. It overwrites `fitted`."""
    fitted += TINY
    return np.divide(frames, fitted, out=fitted)


def activation_step(ratio: Array, templates: Array, sparsity: float | Array, sums: Array | None = None) -> Array:
    """The factor that improves each activation, given the `ratio` V / HW.

    A caller whose templates are fixed can pass their `sums` over the cells, which are then not computed again.
    """
    step = ratio @ templates.T
    step /= (templates.sum(1) if sums is None else sums) + sparsity
    return step


def improve_templates(ratio: Array, activations: Array, templates: Array) -> Array:
    """Better templates, given V / HW. The gradient is taken through their normalisation."""
    wanted, spent = activations.T @ ratio, activations.sum(0)[:, None]
    up = wanted + templates * (spent * templates.sum(1, keepdims=True))
    down = spent + templates * np.einsum("kc,kc->k", wanted, templates)[:, None]
    return unit(templates * up / down)
