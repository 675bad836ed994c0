"""Muon (Jordan et al., 2024) for a network's matrices, and Adam for the rest. It suits matrices too large for SOAP."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.92
DECAY = 0.02


class Muon:
    """The matrices are dealt out to several of torch's optimisers, which can then work side by side."""

    def __init__(self, parameters: Sequence[Tensor], shares: int = 2) -> None:
        matrices = sorted((each for each in parameters if each.ndim == 2), key=torch.numel)
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Muon(
                matrices[share::shares], momentum=MOMENTUM, weight_decay=DECAY, adjust_lr_fn="match_rms_adamw"
            )
            for share in range(shares)
        ]
        self.optimisers.append(torch.optim.Adam([each for each in parameters if each.ndim != 2], fused=True))

    def advance(self, learning_rate: float, pool: Executor) -> None:
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate
        list(pool.map(lambda optimiser: optimiser.step(), self.optimisers))

    def state_dict(self) -> dict[str, Any]:
        return {"states": [optimiser.state_dict() for optimiser in self.optimisers]}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        for optimiser, state in zip(self.optimisers, saved["states"], strict=True):
            optimiser.load_state_dict(state)
