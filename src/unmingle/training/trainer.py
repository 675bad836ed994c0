"""The optimisation that the refiner, the blind networks and `tune` all go through."""

import copy
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset

from unmingle.training.gpu import Replayed
from unmingle.training.muon import Muon
from unmingle.training.soap import Soap

LONGEST_GRADIENT = 5
LOSS_SCALE = 1024  # A GPU runs LSTMs in half precision, where the gradients would otherwise underflow.
WARM_UP_STEPS = 100
CHECKPOINT_S = 300


class Trainer[Network: nn.Module, Batch]:
    """Gradient steps, and a running average of the weights that they reach.

    The layers are too small to share between cores, so each of `threads` takes a batch of its own.
    """

    def __init__(
        self,
        network: Network,
        loss: Callable[[Network, Batch], Tensor],
        optimiser: type[Soap | Muon],
        threads: int,
        averaging: float,
    ) -> None:
        self.network, self.average, self.averaging = network, copy.deepcopy(network), averaging
        self.loss, self.parameters = loss, list[Tensor](network.parameters())
        self.optimiser = optimiser(self.parameters)
        self.pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        self.threads, self.steps, self.spent_s = threads, 0, 0.0

    def step(self, batches: Sequence[Batch], learning_rate: float) -> float:
        """Learn from the batches together, and return their loss."""
        losses, gradients = zip(*self.pool.map(self._gradients, batches), strict=True)
        means = [sum(pieces[1:], pieces[0]) / len(pieces) for pieces in zip(*gradients, strict=True)]
        self._descend(means, learning_rate)
        self.steps += 1
        return torch.stack(losses).mean().item()

    def resume(self, checkpoint: Path) -> None:
        """Go on from `checkpoint`, if it exists."""
        if checkpoint.exists():
            self.steps, self.spent_s, states = torch.load(checkpoint, self.parameters[0].device, weights_only=True)
            for each, state in zip((self.network, self.average, self.optimiser), states, strict=True):
                each.load_state_dict(state)

    def run(
        self,
        dataset: IterableDataset[Batch],
        workers: int,
        checkpoint: Path,
        minutes: float,
        learning_rate: float,
        cooling: float,
        validate: Callable[[Network], str] | None,
    ) -> Network:
        """Train until `minutes` have been spent in all, and give the averaged network.

        `workers` processes make the batches. The learning rate falls to nothing over the last `cooling` share of the
        time. What `validate` says is printed at each checkpoint.
        """
        batches = iter(_loader(dataset, workers, pinned=self.parameters[0].is_cuda))
        started, saved_s, first_step, losses = time.monotonic() - self.spent_s, self.spent_s, self.steps, []
        while (left := 1 - self.spent_s / (60 * minutes)) > 0:
            warmth = min((self.steps - first_step + 1) / WARM_UP_STEPS, 1, left / cooling)
            losses.append(self.step(list(islice(batches, self.threads)), learning_rate * warmth))
            self.spent_s = time.monotonic() - started
            if self.spent_s > min(saved_s + CHECKPOINT_S, 60 * minutes):
                states = [each.state_dict() for each in (self.network, self.average, self.optimiser)]
                torch.save((self.steps, self.spent_s, states), partial := checkpoint.with_suffix(".partial"))
                partial.replace(checkpoint)
                progress = f"{self.spent_s / 60:.1f} min, {self.steps} steps, loss {np.mean(losses):.2f} dB"
                print(progress, validate(self.average) if validate else "", flush=True)
                saved_s, losses = self.spent_s, []
        return self.average.cpu()

    def _gradients(self, batch: Batch) -> tuple[Tensor, tuple[Tensor, ...]]:
        """The loss, and its gradients times `LOSS_SCALE`."""
        torch.set_flush_denormal(True)
        value = self.loss(self.network, batch)
        # A live batch does not use the blocks that look ahead, whose gradients are then zero.
        return value.detach(), torch.autograd.grad(LOSS_SCALE * value, self.parameters, materialize_grads=True)

    @torch.no_grad()
    def _descend(self, gradients: Sequence[Tensor], learning_rate: Any) -> None:
        """Gradients that are not finite count as zero. Nothing here waits for a value from the GPU."""
        flat = torch.cat([each.flatten() for each in gradients]) / LOSS_SCALE
        length = flat.norm()
        flat = torch.where(length.isfinite(), flat * (LONGEST_GRADIENT / length).clamp(max=1), 0)
        for weight, piece in zip(self.parameters, flat.split([each.numel() for each in gradients]), strict=True):
            weight.grad = piece.view_as(weight)
        self.optimiser.advance(learning_rate, self.pool)
        torch._foreach_lerp_(list(self.average.parameters()), self.parameters, self.averaging)


class ReplayingTrainer[Network: nn.Module, Batch](Trainer[Network, Batch]):
    """For a GPU: each step is one batch, and is replayed as a whole. Batches must be as `Replayed` needs them."""

    def __init__(self, network: Network, loss: Callable[[Network, Batch], Tensor], averaging: float) -> None:
        super().__init__(network, loss, Muon, 1, averaging)
        self._replayed = Replayed(self._whole_step)

    def step(self, batches: Sequence[Batch], learning_rate: float) -> float:
        self.steps += 1
        return self._replayed(batches[0], learning_rate)

    def _whole_step(self, batch: Batch, learning_rate: Tensor) -> Tensor:
        value, gradients = self._gradients(batch)
        self._descend(gradients, learning_rate)
        return value


def _loader[Batch](dataset: IterableDataset[Batch], workers: int, *, pinned: bool) -> DataLoader[Batch]:
    """Workers are forked where that is safe, since each would otherwise get its own copy of the dataset's audio."""
    context = "fork" if workers and sys.platform == "linux" else None
    return DataLoader(
        dataset, None, num_workers=workers, pin_memory=pinned, multiprocessing_context=context, in_order=False
    )
