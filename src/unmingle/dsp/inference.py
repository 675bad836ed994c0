"""A network on ONNX Runtime: a graph from the package, and weights that are given apart from it."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from unmingle.dsp.arrays import Array


class Session:
    """A network that is ready to run. It uses one thread, since callers run several pieces of work side by side.

    The graph lacks the weights that have `without` in their names.
    `sizes` fixes axes of the graph by name. All arithmetic on their sizes is then done once, when it loads.
    """

    def __init__(self, graph: Path, weights: Mapping[str, Array], without: str | None = None, **sizes: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read on import, which would otherwise store an identifier.
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # Or it would keep a plan, and its memory, for every length of input.
        options.log_severity_level = 3  # Errors only.
        for axis, size in sizes.items():
            options.add_free_dimension_override_by_name(axis, size)
        weights = {name: value for name, value in weights.items() if not without or without not in name}
        # The session does not own these values, so they must live as long as it does.
        self._values = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in weights.values()]
        options.add_external_initializers(list(weights), self._values)
        self._session = onnxruntime.InferenceSession(graph.read_bytes(), options, ["CPUExecutionProvider"])
        self.input_names = [each.name for each in self._session.get_inputs()]

    def run(self, **inputs: Array) -> list[Array]:
        return self._session.run(None, inputs)

    def shape_of(self, name: str) -> list[int]:
        """The shape of an input. An axis whose size may vary is given by its name."""
        return next(each.shape for each in self._session.get_inputs() if each.name == name)


def read_weights(path: Path) -> dict[str, Array]:
    """A file's weights by name, as float32. The package stores them in half precision."""
    return {name: value.astype(np.float32) for name, value in safetensors.numpy.load_file(path).items()}
