"""`python -m unmingle.training.enhancer CORPUS OUT`: train the enhancer that the package ships."""

from collections.abc import Iterator
from pathlib import Path

import cyclopts
import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info

from unmingle.dsp import parallel
from unmingle.dsp.inference import read_weights
from unmingle.methods.enhancer.runtime import WEIGHTS
from unmingle.training.effects import draw
from unmingle.training.enhancer import recipe
from unmingle.training.enhancer.export import export
from unmingle.training.enhancer.losses import Batch, collate, loss
from unmingle.training.enhancer.network import Enhancer
from unmingle.training.enhancer.scenes import Scenes
from unmingle.training.enhancer.validation import Validation
from unmingle.training.muon import Muon
from unmingle.training.trainer import Trainer

LEARNING_RATE = 3.5e-3
COOLING = 0.8  # The share of the time over which the learning rate falls to nothing.


class ClipDataset(IterableDataset[Batch]):
    """Endless batches. `alike` in a row share a rate and a mode, so that the threads of a step finish together."""

    def __init__(self, corpus: Path, size: int, alike: int, seed: int) -> None:
        self.corpus, self.size, self.alike, self.seed = corpus, size, alike, seed

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        random = np.random.default_rng([self.seed, worker.id if worker else 0])
        scenes = {rate: Scenes(self.corpus, random, rate) for rate in recipe.RATES}
        with parallel.one_core():
            while True:
                rate, live = draw(random, recipe.RATES), random.random() < recipe.LIVE
                for _ in range(self.alike):
                    yield collate([scenes[rate].clip() for _ in range(self.size)], rate, live)


def main(
    corpus: Path,
    out: Path,
    *,
    minutes: float = 720,
    from_shipped: bool = False,
    threads: int = 2,
    workers: int = 1,
    size: int = 6,
) -> None:
    """Train the enhancer, on a GPU if there is one. Run it again to go on from its checkpoint.

    Parameters
    ----------
    corpus
        The folder that `python -m unmingle.training.corpus` wrote.
    out
        The folder for the checkpoint, network.onnx, live.onnx and weights.safetensors.
    minutes
        The time to train for, counting earlier runs.
    from_shipped
        Start from the package's weights, in place of random ones.
    threads
        Batches in each step, computed side by side. Use 1 on a GPU.
    workers
        Processes that make clips. Use nearly all the cores on a GPU.
    size
        Clips in a batch. Use 32 or more on a GPU.
    """
    torch.manual_seed(0)
    torch.set_num_threads(1)
    out.mkdir(parents=True, exist_ok=True)
    network = Enhancer.of(read_weights(WEIGHTS)) if from_shipped else Enhancer()
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    trainer = Trainer(network, loss, Muon, threads, averaging=0.005)
    trainer.resume(checkpoint := out / "checkpoint.pt")
    dataset = ClipDataset(corpus / "train", size, threads, seed=2 * trainer.steps + from_shipped)
    validation = Validation(corpus / "validation", out / "validation.pt")
    export(trainer.run(dataset, workers, checkpoint, minutes, LEARNING_RATE, COOLING, validation), out)


if __name__ == "__main__":
    cyclopts.run(main)
