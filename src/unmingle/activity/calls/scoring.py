"""The probability that each candidate is the call, from two small networks that were fitted on planted calls."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from unmingle.activity.calls import evidence
from unmingle.activity.calls.candidates import Candidates
from unmingle.activity.calls.shape import Call
from unmingle.dsp.arrays import Array

WEIGHTS = Path(__file__).with_name("scorers.safetensors")
CONTESTED_ODDS = 1.5  # The most for a candidate that is nearest to a counter-example, which the scorers never saw.


@dataclass(frozen=True)
class Scorer:
    """Log odds from (count, measures) evidence: a linear term, and one hidden layer. A last input of 1 gives biases."""

    hidden: Array  # (measures + 1, units)
    output: Array  # (units,)
    linear: Array  # (measures + 1,)

    def __call__(self, measures: Array) -> Array:
        inputs = np.column_stack([measures, np.ones(len(measures), np.float32)])
        return np.tanh(inputs @ self.hidden) @ self.output + inputs @ self.linear


@cache
def scorers() -> Mapping[str, Scorer]:
    """`first` compares a candidate with the examples, and `second` also with the recording's other candidates."""
    arrays = safetensors.numpy.load_file(WEIGHTS)
    layers = "hidden", "output", "linear"
    return {name: Scorer(*(arrays[f"{name}.{layer}"] for layer in layers)) for name in ("first", "second")}


def first_log_odds(measures: Array) -> Array:
    return scorers()["first"](measures)


def final_log_odds(found: Candidates, measures: Array, call: Call, marks: Array) -> Array:
    """The log odds of candidates that lie near one another, given their `measures` against the examples."""
    penalties = evidence.counter_evidence(found, call)
    peers = evidence.against_peers(found, first_log_odds(measures) - penalties, call, marks)
    log_odds = scorers()["second"](np.hstack([peers, measures]))
    return np.where(penalties > 0, np.minimum(log_odds, CONTESTED_ODDS), log_odds) - penalties
