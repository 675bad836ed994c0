"""Muon (Jordan et al., 2024) for a network's matrices, and Adam for the rest. It suits matrices too large for SOAP.

Torch's own Muon takes one matrix at a time and its learning rate as a number, so a CUDA graph cannot replay it.
"""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import torch
from torch import Tensor

from unmingle.training.layers import mixed_precision

MOMENTUM = 0.94
DECAY = 0.04
LIKE_ADAM = 0.2  # The root mean square of a step at a learning rate of 1, so that both optimisers can share a rate.
QUINTIC, ITERATIONS = (3.4445, -4.7750, 2.0315), 5  # This polynomial, repeated, takes all singular values near to 1.


class Muon:
    """Matrices of one shape are worked on together."""

    def __init__(self, parameters: Sequence[Tensor]) -> None:
        by_shape = defaultdict[torch.Size, list[Tensor]](list)
        for weight in parameters:
            if weight.ndim == 2:
                by_shape[weight.shape].append(weight)
        self.groups, device = list(by_shape.values()), parameters[0].device
        self.momenta = [torch.zeros(len(group), *group[0].shape, device=device) for group in self.groups]
        others, is_cuda = [each for each in parameters if each.ndim != 2], device.type == "cuda"
        self.adam = torch.optim.Adam(others, betas=(0.9, 0.99), fused=True, capturable=is_cuda)

    @torch.no_grad()
    def advance(self, learning_rate: float | Tensor, pool: Executor) -> None:
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()
        for group, momentum in zip(self.groups, self.momenta, strict=True):
            gradients = torch.stack([each.grad for each in group if each.grad is not None])
            momentum.lerp_(gradients, 1 - MOMENTUM)
            steps = _orthogonal(gradients.lerp(momentum, MOMENTUM)) * (LIKE_ADAM * max(group[0].shape) ** 0.5)
            weights = torch.stack(group)
            torch._foreach_copy_(group, (weights - learning_rate * (steps + DECAY * weights)).unbind())

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": self.momenta, "adam": self.adam.state_dict()["state"]}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.momenta = saved["momenta"]
        self.adam.load_state_dict(self.adam.state_dict() | {"state": saved["adam"]})


def _orthogonal(matrices: Tensor) -> Tensor:
    """Nearly the orthogonal matrix that is nearest to each of (count, rows, columns), by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    x, (a, b, c) = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12), QUINTIC
    with mixed_precision(x.device):
        for _ in range(ITERATIONS):
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.float()
