"""Keep a GPU busy with a small network, whose operations take longer to start than to run."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

REHEARSALS = 2  # Calls that run as usual before one is recorded, so that all is compiled and allocated.

fused = torch.compile(dynamic=False, disable=not torch.cuda.is_available())
"""A decorator that, on a GPU, joins a function's many passes over memory into a few."""


def moved(batch: Any, device: torch.device) -> Any:
    """A named tuple with its tensors on the `device`."""
    return type(batch)(*(each.to(device) if isinstance(each, Tensor) else each for each in batch))


class Replayed:
    """A function of a named tuple and a number, which is recorded as a CUDA graph and then replayed.

    There is a graph for each value of the fields that are not tensors, and with that the tensors' shapes must be fixed.
    """

    def __init__(self, function: Callable[[Any, Tensor], Tensor]) -> None:
        self.function, self.number = function, torch.zeros((), device="cuda")
        self.stream, self.memory = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self.calls = Counter[tuple[Any, ...]]()
        self.graphs: dict[tuple[Any, ...], tuple[torch.cuda.CUDAGraph, Any, Tensor]] = {}

    def __call__(self, batch: Any, number: float) -> float:
        key = tuple(each for each in batch if not isinstance(each, Tensor))
        self.calls[key] += 1
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            self.number.fill_(number)
            if self.calls[key] <= REHEARSALS:
                return self.function(moved(batch, self.number.device), self.number).item()
            if key not in self.graphs:
                graph, inputs = torch.cuda.CUDAGraph(), moved(batch, self.number.device)
                with torch.cuda.graph(graph, self.memory, self.stream, capture_error_mode="thread_local"):
                    self.graphs[key] = graph, inputs, self.function(inputs, self.number)
            graph, inputs, result = self.graphs[key]
            for place, value in zip(inputs, batch, strict=True):
                if isinstance(value, Tensor):
                    place.copy_(value, non_blocking=True)
            graph.replay()
            return result.item()
