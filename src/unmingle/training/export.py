"""A torch network as the files that ONNX Runtime runs: a graph, and its weights."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy
import torch

from unmingle.dsp.arrays import Array


def export_graph(
    network: torch.nn.Module,
    inputs: tuple[torch.Tensor, ...],
    axes: dict[str, dict[int, str]],
    path: Path,
    without: str | None = None,
) -> None:
    """Write a graph, less its weights. It does not use those that have `without` in their names.

    `axes` names the `inputs`, and the axes of each whose size may vary.
    """
    with warnings.catch_warnings(action="ignore"):  # Only the tracing exporter keeps LSTMs whole at any length.
        torch.onnx.export(
            network,
            inputs,
            traced := io.BytesIO(),  # type: ignore[arg-type]
            input_names=list(axes),
            dynamic_axes=axes,
            do_constant_folding=False,
            opset_version=17,
            dynamo=False,
        )
    graph = onnx.load_from_string(traced.getvalue())
    used = {name for name in _weights(network) if not without or without not in name}
    if {tensor.name for tensor in graph.graph.initializer} != used:
        raise ValueError("the exporter merged weights that are equal; train the network first")
    for tensor in graph.graph.initializer:
        onnx.external_data_helper.set_external_data(tensor, "given when the session starts")
        tensor.ClearField("raw_data")
    for node in graph.graph.node:
        node.ClearField("name")
        node.ClearField("doc_string")
    path.write_bytes(graph.SerializeToString())


def export_weights(network: torch.nn.Module, path: Path) -> None:
    path.write_bytes(safetensors.numpy.save(_weights(network)))


def _weights(network: torch.nn.Module) -> dict[str, Array]:
    tensors = network.state_dict().items()
    return {name: value.numpy().astype(np.float16) for name, value in tensors if value.is_floating_point()}
