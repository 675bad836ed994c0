"""From log odds to probabilities."""

import numpy as np

from unmingle.dsp.arrays import Array


def sigmoid(log_odds: Array) -> Array:
    """1 / (1 + exp(−x)), in a form that cannot overflow."""
    return (1 + np.tanh(log_odds / 2)) / 2
