"""The network as users run it: the graphs that torch exported, on ONNX Runtime.

Only the package's own graphs are ever run. A tuned file supplies numbers for them, never operations.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.inference import Session, read_weights

GRAPH = Path(__file__).with_name("network.onnx")
LIVE_GRAPH = Path(__file__).with_name("live.onnx")  # The same network, without its backward LSTMs.
NOT_LIVE = ".backward."  # It is in the names of their weights.
WEIGHTS = Path(__file__).with_name("weights.safetensors")

State = tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class Refiner:
    weights: Mapping[str, Array]
    _live_sessions: dict[tuple[int, int, int], Session] = field(default_factory=dict, init=False, repr=False)

    def run(self, changing: Array, constant: Array, state: State | None, *, ahead: bool) -> tuple[Array, State]:
        """Filter weights, (terms, frames, batch, cells), and the state that carries on from these frames.

        `changing` is (frames, batch, bands, features) and `constant` is (batch, bands, features). With `ahead`, each
        frame also sees the later ones; live audio cannot.
        """
        frames, batch, bands, _ = changing.shape
        session = self._session if ahead else self._live_session(frames, batch, bands)
        if state is None:
            (blocks, *_, width), (wholes, *_, whole_width) = map(session.shape_of, ["band_state", "whole_state"])
            state = np.zeros((blocks, 2, batch * bands, width), "f"), np.zeros((wholes, 2, batch, whole_width), "f")
        weights, band_state, whole_state = session.run(
            changing=changing, constant=constant, band_state=state[0], whole_state=state[1]
        )
        return weights, (band_state, whole_state)

    @cached_property
    def _session(self) -> Session:
        return Session(GRAPH, self.weights)

    def _live_session(self, frames: int, batch: int, bands: int) -> Session:
        """A stream always gives the same shape, and a session made for one shape saves an eighth of its time."""
        if (shape := (frames, batch, bands)) not in self._live_sessions:
            self._live_sessions[shape] = Session(
                LIVE_GRAPH, self.weights, NOT_LIVE, frames=frames, batch=batch, bands=bands, sequences=batch * bands
            )
        return self._live_sessions[shape]

    def __reduce__(self) -> tuple[Any, ...]:
        """The shipped weights need not travel, and a worker then keeps its session from file to file."""
        return (shipped, ()) if self is shipped() else (Refiner, (self.weights,))


@cache
def shipped() -> Refiner:
    return Refiner(read_weights(WEIGHTS))
