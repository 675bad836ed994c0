"""A blind network as the files that the package ships: a graph for files, one for live audio, and their weights."""

from pathlib import Path

import torch
from torch import Tensor

from unmingle.methods.blind.features import CELLS, FEATURES
from unmingle.methods.blind.runtime import GRAPH, LEFT_OUT, LIVE_GRAPH, WEIGHTS, Network
from unmingle.training.blind.network import BlindNetwork
from unmingle.training.export import export_graph, export_weights


class _Traced(BlindNetwork):
    """A traced graph takes and gives only tensors. It is for live audio if it is given states."""

    def forward(self, features: Tensor, *states: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        filters, log_odds, next_states = super().forward(features, not states, states)
        return filters, log_odds, *(next_states if states else ())


def export(network: BlindNetwork, name: Network, folder: Path) -> None:
    traced = _Traced()
    traced.load_state_dict(network.state_dict())
    export_weights(traced, folder / WEIGHTS[name].name)
    features = torch.zeros(1, 20, CELLS, FEATURES)
    export_graph(traced, (features,), {"features": {1: "frames"}}, folder / GRAPH.name, LEFT_OUT[GRAPH])

    frame = features[:, :1]
    states = [state.detach() for state in BlindNetwork.forward(traced, frame, ahead=False)[2]]
    fixed: dict[str, dict[int, str]] = {"features": {}} | {f"state_{index}": {} for index in range(len(states))}
    export_graph(traced, (frame, *states), fixed, folder / LIVE_GRAPH.name, LEFT_OUT[LIVE_GRAPH])
