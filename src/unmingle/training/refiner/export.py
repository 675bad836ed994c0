"""The learned files that the package ships: the network's graphs, its weights, and the generic templates."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
import soxr
import torch
from torch import Tensor

from unmingle.methods.refiner.features import BAND, CHANGING, CONSTANT
from unmingle.methods.refiner.runtime import GRAPH, LIVE_GRAPH, NOT_LIVE, WEIGHTS
from unmingle.methods.templates.learning import learn
from unmingle.methods.templates.rest import GENERIC
from unmingle.training.export import export_graph, export_weights
from unmingle.training.refiner.network import Network
from unmingle.training.refiner.sources import Clip


def export_generic(speech: Sequence[Clip], folder: Path) -> None:
    """Templates of voices in general, from three seconds of each."""
    clips = [soxr.resample(each.samples[: 3 * each.rate], each.rate, 16000) for each in speech]
    model = learn([clip / (clip.std() + 1e-9) for clip in clips], 16000, effort=5)
    arrays = {name: np.array(value, order="C") for name, value in vars(model).items()}
    (folder / GENERIC.name).write_bytes(safetensors.numpy.save(arrays))


class _Traced(Network):
    """The network with its mode fixed, since a traced graph takes only tensors and cannot branch."""

    ahead: bool

    def forward(self, changing: Tensor, constant: Tensor, *states: Tensor) -> tuple[Tensor, Tensor, Tensor]:  # type: ignore[override]
        return super().forward(changing, constant, self.ahead, *states)


def export(network: Network, folder: Path) -> None:
    """Write the weights, the graph for files, and the graph for live audio, which lacks the backward LSTMs."""
    changing, constant = torch.zeros(4, 2, 22, CHANGING * BAND), torch.zeros(2, 22, CONSTANT * BAND)
    inputs = changing, constant, *(state.detach() for state in network(changing, constant, True)[1:])
    axes = {
        "changing": {0: "frames", 1: "batch", 2: "bands"},
        "constant": {0: "batch", 1: "bands"},
        "band_state": {2: "sequences"},
        "whole_state": {2: "batch"},
    }
    traced = _Traced.of(network.weights())
    traced.ahead = True
    export_graph(traced, inputs, axes, folder / GRAPH.name)
    traced.ahead = False
    export_graph(traced, inputs, axes, folder / LIVE_GRAPH.name, NOT_LIVE)
    export_weights(traced, folder / WEIGHTS.name)
