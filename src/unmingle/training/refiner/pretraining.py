"""Train the refiner for a set time, with checkpoints."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info

from unmingle.dsp import parallel
from unmingle.methods.refiner.runtime import shipped
from unmingle.training.refiner.network import Network
from unmingle.training.refiner.samples import Batch, batches, loss
from unmingle.training.refiner.scenes import Scenes
from unmingle.training.refiner.sources import Clip
from unmingle.training.refiner.validation import Validation
from unmingle.training.soap import Soap
from unmingle.training.trainer import Trainer

COOLING = 0.8  # The share of the time over which the learning rate falls to nothing.
SHUFFLED = 24  # Samples that wait, so that a batch draws on many mixtures.


class MixtureDataset(IterableDataset[Batch]):
    def __init__(self, clips: list[Clip], size: int, seed: int) -> None:
        self.clips, self.size, self.seed = clips, size, seed

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        random = np.random.default_rng([self.seed, worker.id if worker else 0])
        with parallel.one_core():
            yield from batches(Scenes(self.clips, random), random, self.size, depth=max(SHUFFLED // self.size, 2))


def pretrain(
    clips: list[Clip],
    checkpoint: Path,
    *,
    held_out: list[Clip],
    fresh: bool = True,
    minutes: float,
    learning_rate: float,
    threads: int,
    workers: int,
    size: int,
) -> Network:
    """Go on from `checkpoint` if it exists, until `minutes` have been spent in all. Uses a GPU if there is one."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = Network() if fresh else Network.of(shipped().weights)
    trainer = Trainer(network.to(device), loss, Soap, threads, averaging=0.005)
    trainer.resume(checkpoint)
    dataset = MixtureDataset(clips, size, seed=2 * trainer.steps + (not fresh))
    validation = Validation(held_out) if held_out else None
    if validation:
        print("At the start", validation(trainer.average), flush=True)
    return trainer.run(dataset, workers, checkpoint, minutes, learning_rate, COOLING, validation)
