"""The blind networks as users run them: the graphs that torch exported, on ONNX Runtime."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.inference import Session, read_weights
from unmingle.errors import UnmingleError

GRAPH = Path(__file__).with_name("network.onnx")
LIVE_GRAPH = Path(__file__).with_name("live.onnx")  # The same network for one frame, with no view of the future.
LEFT_OUT = {GRAPH: "when_live", LIVE_GRAPH: ".backward."}  # Each graph lacks the weights with this in their names.

type Network = Literal["enhancer", "splitter"]
WEIGHTS: dict[Network, Path] = {
    "enhancer": Path(__file__).with_name("enhancer.safetensors"),
    "splitter": Path(__file__).with_name("splitter.safetensors"),
}

LOWEST_RATE = 6000  # Audio at a lower rate has too little of a voice, and is mostly of something else.
FULL_RATE = 48_000  # All that a higher rate adds lies in one cell.


def require_rate(rate: int, what: str) -> None:
    if rate < LOWEST_RATE:
        raise UnmingleError(f"{what} needs a rate of at least {LOWEST_RATE} Hz, not {rate}")


def run(network: Network, features: Array) -> tuple[Array, Array]:
    """The (Keep, TERMS, frames, cells) filters, and the (frames, 2) log odds of speech and of music."""
    filters, log_odds = _session(GRAPH, network).run(features=features[None])
    return filters[0], log_odds[0]


def run_live(features: Array, states: Sequence[Array]) -> tuple[Array, Array, list[Array]]:
    """The same of the enhancer for one frame, and the states to go on from. The first frame has none."""
    session = _session(LIVE_GRAPH, "enhancer")
    names = session.input_names[1:]
    states = states or [np.zeros(session.shape_of(name), np.float32) for name in names]
    filters, log_odds, *next_states = session.run(features=features[None], **dict(zip(names, states, strict=True)))
    return filters[0], log_odds[0], next_states


@cache
def _session(graph: Path, network: Network) -> Session:
    return Session(graph, read_weights(WEIGHTS[network]), without=LEFT_OUT[graph])
