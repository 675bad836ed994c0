"""The optimisation that the refiner, the enhancer and `tune` all go through."""

import copy
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset

from unmingle.training.muon import Muon
from unmingle.training.soap import Soap

LONGEST_GRADIENT = 5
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
        self.loss, self.parameters = loss, list(network.parameters())
        self.optimiser = optimiser(self.parameters)
        self.pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        self.threads, self.steps, self.spent_s = threads, 0, 0.0

    def step(self, batches: Sequence[Batch], learning_rate: float) -> float:
        """Learn from the batches together, and return their loss."""
        losses, gradients = zip(*self.pool.map(self._gradients, batches), strict=True)
        for weight, *pieces in zip(self.parameters, *gradients, strict=True):
            weight.grad = sum(pieces[1:], pieces[0]) / len(pieces)
        if torch.nn.utils.clip_grad_norm_(self.parameters, LONGEST_GRADIENT).isfinite():
            self.optimiser.advance(learning_rate, self.pool)
            with torch.no_grad():
                for mean, weight in zip(self.average.parameters(), self.parameters, strict=True):
                    mean.lerp_(weight, self.averaging)
        self.steps += 1
        return float(np.mean(losses))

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
        batches = iter(DataLoader(dataset, None, num_workers=workers, prefetch_factor=8 if workers else None))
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

    def _gradients(self, batch: Batch) -> tuple[float, tuple[Tensor, ...]]:
        torch.set_flush_denormal(True)
        value = self.loss(self.network, batch)
        # A live batch does not use the backward LSTMs, whose gradients are then zero.
        return value.item(), torch.autograd.grad(value, self.parameters, materialize_grads=True)
