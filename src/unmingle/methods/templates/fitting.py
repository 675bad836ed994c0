"""Explain a mixture's magnitudes as a sum of the sources' templates."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from unmingle.dsp import nmf
from unmingle.dsp.arrays import Array
from unmingle.methods.templates.dictionary import Dictionary

SCREENING = 4  # Iterations with every template, after which each source keeps its strongest.
KEPT = 128  # How many each source keeps, of its 576 with the transposed ones.
ITERATIONS = 10  # With the templates that were kept.
OVERRELAXATION = 1.7  # A step is raised to this power, so that fewer are needed. From 2 on, the steps diverge.
FAVOUR = 0.02  # Each step also multiplies an activation by its own strength to this power, so strong ones win.
COMPLETIONS = 3  # Iterations that adapt the templates above their examples' bandwidth.
FEWEST_TO_COMPLETE = 32  # With fewer frames than this, that adaptation would merely copy the mixture.


@dataclass(frozen=True)
class Fit:
    """Magnitudes as (frames, count) activations times (count, cells) templates.

    Part p owns the templates from `bounds[p]` to `bounds[p + 1]`.
    """

    templates: Array
    activations: Array
    bounds: Array
    floor: Array | float = 0.0  # A constant spectrum that belongs to the last part.

    def parts(self) -> Array:
        """The fitted magnitudes, (parts, frames, cells), in units of the mixture's mean magnitude."""
        parts = np.stack([self.activations[:, a:b] @ self.templates[a:b] for a, b in pairwise(self.bounds)])
        parts[-1] += self.floor
        return parts


class Fitter:
    """The templates of several sources side by side. Live audio makes one of these, and fits many frames with it."""

    def __init__(self, dictionaries: Sequence[Dictionary]) -> None:
        self.templates = np.concatenate([each.templates for each in dictionaries])
        self.bounds = np.cumsum([0, *(len(each.prior) for each in dictionaries)])
        self._prior = np.concatenate([each.prior for each in dictionaries])
        self._known = np.repeat([each.known for each in dictionaries], np.diff(self.bounds))
        self._sums, self._prior_sum = self.templates.sum(1), (self._prior @ self.templates).sum()

    def __call__(self, frames: Array) -> Fit:
        """Fit (frames, cells) magnitudes, whose mean must be near 1, with one part for each dictionary."""
        activations = self.start(frames)
        if np.diff(self.bounds).max() > KEPT:
            activations = self._screen(frames, activations)
        strength = np.einsum("tk,tk->k", activations, activations)
        best = [a + np.argsort(-strength[a:b], kind="stable")[:KEPT] for a, b in pairwise(self.bounds)]
        kept = np.concatenate(best)
        templates = self.templates[kept]
        activations = activate(frames, templates, activations.take(kept, 1), ITERATIONS, self._sums[kept])
        templates = _completed(templates, self._known[kept], frames, activations)
        return Fit(templates, activations, np.cumsum([0, *map(len, best)]))

    def start(self, frames: Array) -> Array:
        """Activations in proportion to the templates' usage in the examples, at the level of each frame."""
        return np.outer(frames.sum(1) / self._prior_sum, self._prior) + nmf.TINY

    def _screen(self, frames: Array, activations: Array) -> Array:
        """Rough activations of all the templates. Each pair of frames is fitted as one, which halves the cost."""
        pairs = (frames[::2] + frames[np.minimum(np.arange(1, len(frames) + 1, 2), len(frames) - 1)]) / 2
        activations = activate(pairs, self.templates, activations[::2], SCREENING, self._sums)
        return np.repeat(activations, 2, axis=0)[: len(frames)]


def fit(frames: Array, dictionaries: Sequence[Dictionary]) -> Fit:
    """Fit (frames, cells) magnitudes once. See `Fitter`."""
    return Fitter(dictionaries)(frames)


def _completed(templates: Array, known: Array, frames: Array, activations: Array) -> Array:
    """Learn each template's cells above its `known` ones, from what the mixture holds there while it is active."""
    if len(frames) < FEWEST_TO_COMPLETE or known.min() == frames.shape[1]:
        return templates
    unknown = np.arange(frames.shape[1]) >= known[:, None]
    for _ in range(COMPLETIONS):
        step = activations.T @ nmf.misfit(frames, activations @ templates) / activations.sum(0)[:, None]
        templates = np.where(unknown, templates * step, templates)
    return templates


def activate(frames: Array, templates: Array, activations: Array, iterations: int, sums: Array) -> Array:
    """Improve the activations of fixed templates, whose sums over cells are `sums`.

    The first and last steps are plain, and settle the scale. Those between are lengthened, and favour templates
    that are strong in this frame and throughout, which makes the fit sparser than the penalty alone does.
    """
    for iteration in range(iterations):
        step = nmf.activation_step(nmf.misfit(frames, activations @ templates), templates, nmf.SPARSITY, sums)
        if 0 < iteration < iterations - 1:
            usage = activations.sum(0)
            strength = activations * (usage * (len(usage) / usage.sum()))
            step += nmf.TINY
            np.multiply(np.log(step, out=step), OVERRELAXATION, out=step)
            step += np.multiply(np.log(strength, out=strength), FAVOUR, out=strength)
            np.exp(step, out=step)
        activations = np.maximum(np.multiply(step, activations, out=step), nmf.TINY, out=step)
    return activations
