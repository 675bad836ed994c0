"""The rest is the part that has no model. Each window estimates it in its own way, and the network weighs the two.

The long window learns free templates from what the models leave over. The short window uses shipped templates of
voices in general, which also serve for most pitched sounds, and need no time to learn.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from unmingle.dsp import nmf
from unmingle.dsp.arrays import Array, thinned
from unmingle.dsp.grid import Grid
from unmingle.dsp.smoothing import moving_mean
from unmingle.methods.templates.dictionary import Dictionary, prepare_for
from unmingle.methods.templates.fitting import Fit, Fitter
from unmingle.methods.templates.model import LEVEL, STEADINESS, Templates

GENERIC = Path(__file__).with_name("generic.safetensors")
FREE = 24  # The templates that are learned from the mixture itself.
FREE_SPARSITY = 4.0  # Twice the penalty on the models' templates, or the free ones would explain everything.
FIRST_ITERATIONS = 3  # With the models alone, to see what they leave over.
LARGEST_MISFIT = 2  # In those, V / HW is held to this, so that the models ignore peaks that they do not know.
LEAST_LEFT = 0.01  # At least this share of each cell counts as left over.
ITERATIONS = 14
STEADY_S = 1.5  # A steady source's running mean reaches this far each way.
PULL = 0.35  # The share of the way to its running mean, in logarithms, that a steady source goes in each iteration.
BURSTY, STEADY = 0.5, 0.85  # The `Templates.steadiness` up to which a source is not held at all, and from which fully.
MEDIAN_FRAMES = 200  # A median over time is taken from at most so many frames.


@cache
def generic() -> Templates:
    """The shipped templates of voices in general."""
    arrays = safetensors.numpy.load_file(GENERIC)
    values: dict[str, Any] = {name: value if value.ndim else value.item() for name, value in arrays.items()}
    return Templates(**values)


def generic_fitter(
    frames: Array, dictionaries: Sequence[Dictionary], cells: Grid, *, transposed: bool = True
) -> Callable[[Array], Fit]:
    """A function that fits these `frames`, or later ones, with the generic templates as the last part."""
    everything = [*dictionaries, *prepare_for(frames, [generic()], cells)]
    everything = everything if transposed else [each.untransposed() for each in everything]
    fitter, floor = Fitter(everything), _floor(frames, dictionaries)
    return lambda fitted: replace(fitter(fitted), floor=floor)


def fit_freely(frames: Array, dictionaries: Sequence[Dictionary], cells: Grid) -> Fit:
    """Fit the models, and as the last part templates that are learned from what the models leave over.

    A source that was steady in its examples is held near its running mean, so that it cannot follow the rest's bursts.
    """
    fitter = Fitter([each.untransposed() for each in dictionaries])
    templates, activations, bounds = fitter.templates, fitter.start(frames), fitter.bounds
    for _ in range(FIRST_ITERATIONS):
        ratio = np.minimum(nmf.misfit(frames, activations @ templates), LARGEST_MISFIT)
        activations = activations * nmf.activation_step(ratio, templates, nmf.SPARSITY) + nmf.TINY
    left = np.maximum(frames - activations @ templates, LEAST_LEFT * frames)
    free, known, floor = nmf.seed_templates(left, FREE), bounds[-1], _floor(frames, dictionaries)
    templates = np.vstack([templates, free])
    activations = np.hstack([activations, np.repeat(left.sum(1, keepdims=True) / free.sum(), FREE, axis=1) + nmf.TINY])

    pull = np.repeat(np.array([PULL * _steadiness(each) for each in dictionaries], np.float32), np.diff(bounds))
    sparsity = np.repeat(np.array([nmf.SPARSITY, FREE_SPARSITY], np.float32), [known, FREE])
    reach = round(STEADY_S * cells.rate / cells.stft.hop)
    for _ in range(ITERATIONS):
        ratio = nmf.misfit(frames, activations @ templates + floor)
        templates[known:] = nmf.improve_templates(ratio, activations[:, known:], templates[known:])
        activations = activations * nmf.activation_step(ratio, templates, sparsity) + nmf.TINY
        held = activations[:, :known]
        held *= np.exp(pull * np.log(np.maximum(moving_mean(held, reach, axis=0), nmf.TINY) / held))
    return Fit(templates, activations, np.append(bounds, known + FREE), floor)


def _floor(frames: Array, dictionaries: Sequence[Dictionary]) -> Array:
    """The mixture's steady background, as (cells,) magnitudes that go to the rest.

    It is the median spectrum, less the median that the known sources would have alone. If one of them is steady
    itself, the background may well be that source, and the floor shrinks to nothing.
    """
    typical = np.max([each.profile[STEADINESS] for each in dictionaries], axis=0) * frames.mean(0)
    median = np.median(thinned(frames, MEDIAN_FRAMES), axis=0)
    return (1 - max(map(_steadiness, dictionaries))) * np.sqrt(np.maximum(median**2 - typical**2, 0))


def _steadiness(dictionary: Dictionary) -> float:
    """From 0 for a source that comes in bursts to 1 for an unchanging one."""
    weights = np.sqrt(dictionary.profile[LEVEL]) + nmf.TINY
    return float(np.interp(np.average(dictionary.profile[STEADINESS], weights=weights), [BURSTY, STEADY], [0, 1]))
