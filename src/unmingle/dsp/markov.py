"""Hidden Markov models."""

import numpy as np

from unmingle.dsp.arrays import Array, ceil_div


def forward_backward(
    likelihoods: Array, transitions: Array, breaks: Array, length: int = 200, margin: int = 100
) -> Array:
    """The posterior of each state in each frame. Pieces that overlap by `margin` frames are taken side by side.

    `likelihoods` is (frames, states). Of the two symmetric `transitions`, the second holds at a break, where changes
    are likelier. The step into each frame blends them by its probability of being one of the `breaks`.
    """
    frames, pieces = len(likelihoods), ceil_div(len(likelihoods), length)
    padding = margin, pieces * length - frames + margin
    places = np.arange(length + 2 * margin)[:, None] + length * np.arange(pieces)
    steps = np.pad(likelihoods, [padding, (0, 0)], constant_values=1)[places] + 1e-20
    blends, usual, more = np.pad(breaks, padding)[places, None], transitions[0], transitions[1] - transitions[0]

    def moved(weights: Array, step: int) -> Array:
        weights = weights @ usual + blends[step] * (weights @ more)
        return weights / weights.sum(1, keepdims=True)

    posteriors, onward, backward = np.ones_like(steps), np.ones_like(steps[0]), np.ones_like(steps[0])
    for step in range(len(steps)):
        onward = moved(onward, step) * steps[step]
        posteriors[step] *= onward
        posteriors[-1 - step] *= backward
        backward = moved(backward * steps[-1 - step], -1 - step)
    posteriors = posteriors[margin:-margin].swapaxes(0, 1).reshape(-1, likelihoods.shape[1])[:frames]
    return posteriors / posteriors.sum(1, keepdims=True)
