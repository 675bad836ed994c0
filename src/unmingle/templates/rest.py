"""Learn the rest from the mixture, with free templates that take what the models leave over.

Two facts keep the models from taking all that they can. A source that was steady in its examples is held near its
running mean. And a source that came in bursts cannot own the mixture's steady floor.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from unmingle.arrays import Array
from unmingle.cells import Grid
from unmingle.smoothing import moving_mean
from unmingle.templates import nmf
from unmingle.templates.dictionary import Dictionary
from unmingle.templates.fitting import Fit, start

FREE = 24
FREE_SPARSITY = 4.0
ITERATIONS = 14
STEADY_S = 1.5
PULL = 0.35  # The share of the way to its running mean, in logarithms, that a steady source goes in each iteration.


def fit_with_rest(frames: Array, dictionaries: Sequence[Dictionary], cells: Grid) -> tuple[Fit, Callable[[Array], Fit]]:
    """The fit, with the rest as its last part, and a function that fits later frames with the same templates."""
    templates, activations, bounds = start(frames, [each.untransposed() for each in dictionaries])
    for _ in range(3):  # Capping the ratio makes the models ignore peaks that they do not know.
        ratio = np.minimum(nmf.misfit(frames, activations @ templates), 2)
        activations = activations * nmf.activation_step(ratio, templates, nmf.SPARSITY) + nmf.TINY
    left = np.maximum(frames - activations @ templates, 0.01 * frames)
    templates, known = np.vstack([templates, nmf.seed_templates(left, FREE)]), bounds[-1]

    steadiness = np.array([_steadiness(each) for each in dictionaries], np.float32)
    pull = np.repeat(PULL * steadiness, np.diff(bounds))
    typical = np.max([each.profile[1] for each in dictionaries], axis=0) * frames.mean(0)
    median = np.median(frames[:: -(-len(frames) // 200)], axis=0)
    floor = (1 - steadiness.max()) * np.sqrt(np.maximum(median**2 - typical**2, 0))
    sparsity = np.repeat(np.array([nmf.SPARSITY, FREE_SPARSITY], np.float32), [known, FREE])
    reach = round(STEADY_S * cells.rate / cells.stft.hop)

    def settle(frames: Array, held: Array, left: Array, past: Array | None) -> Array:
        """With the `past` mean of the models' activations, the templates stay as they are."""
        free = np.repeat(left.sum(1, keepdims=True) / templates[known:].sum(), FREE, axis=1) + nmf.TINY
        activations = np.hstack([held, free])
        for _ in range(ITERATIONS):
            ratio = nmf.misfit(frames, activations @ templates + floor)
            if past is None:
                templates[known:] = nmf.improve_templates(ratio, activations[:, known:], templates[known:])
            activations = activations * nmf.activation_step(ratio, templates, sparsity) + nmf.TINY
            held = activations[:, :known]
            mean = np.maximum(moving_mean(held, reach, axis=0), nmf.TINY) if past is None else past + held / reach
            held *= np.exp(pull * np.log(mean / held))
        return activations

    found = Fit(templates, settle(frames, activations, left, None), np.append(bounds, known + FREE), floor)
    past = found.activations[-2 * reach :, :known].mean(0, keepdims=True)

    def follow(frames: Array) -> Fit:
        held = np.repeat(past + 0.1 * past.mean(), len(frames), axis=0)
        left = np.maximum(frames - held @ templates[:known], 0.01 * frames)
        return replace(found, activations=settle(frames, held, left, past))

    return found, follow


def _steadiness(dictionary: Dictionary) -> float:
    """From 0 for a source that comes in bursts to 1 for an unchanging one."""
    weights = np.sqrt(dictionary.profile[0]) + nmf.TINY
    return float(np.interp(np.average(dictionary.profile[1], weights=weights), [0.5, 0.85], [0, 1]))
