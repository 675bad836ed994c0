"""`python -m unmingle.training.blind enhancer|splitter CORPUS OUT`: train a blind network that the package ships."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cyclopts
import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info

from unmingle.dsp import parallel
from unmingle.dsp.inference import read_weights
from unmingle.methods.blind.runtime import WEIGHTS, Network
from unmingle.training.blind import recipe
from unmingle.training.blind.export import export
from unmingle.training.blind.losses import Batch, collate, loss
from unmingle.training.blind.network import BlindNetwork
from unmingle.training.blind.scenes import Scenes
from unmingle.training.blind.validation import Validation
from unmingle.training.effects import draw
from unmingle.training.muon import Muon
from unmingle.training.trainer import ReplayingTrainer, Trainer

COOLING = 0.8  # The share of the time over which the learning rate falls to nothing.


@dataclass
class ClipDataset(IterableDataset[Batch]):
    """Endless batches. `alike` in a row share a rate and a mode, so that the threads of a step finish together."""

    name: Network
    corpus: Path
    size: int
    alike: int
    uses: int
    seed: int

    def __iter__(self) -> Iterator[Batch]:
        worker, splits, table = get_worker_info(), self.name == "splitter", recipe.SCENES[self.name]
        random = np.random.default_rng([self.seed, worker.id if worker else 0])
        scenes = {rate: Scenes(self.corpus, random, rate, uses=self.uses) for rate in recipe.RATES}
        odds = {label: scene.weight for label, scene in table.items()}
        with parallel.one_core():
            while True:
                rate, live = draw(random, recipe.RATES), not splits and random.random() < recipe.LIVE
                for _ in range(self.alike):
                    clips = [scenes[rate].clip(table[draw(random, odds)]) for _ in range(self.size)]
                    yield collate(clips, rate, live=live, splits=splits)


def main(
    name: Network,
    corpus: Path,
    out: Path,
    *,
    minutes: float = 720,
    start: Network | None = None,
    learning_rate: float = 2e-3,
    threads: int = 2,
    workers: int = 1,
    size: int = 4,
    uses: int = 3,
) -> None:
    """Train a blind network, on a GPU if there is one. Run it again to go on from its checkpoint.

    Parameters
    ----------
    name
        Which of the two.
    corpus
        The folder that `python -m unmingle.training.corpus` wrote.
    out
        The folder for the checkpoint, network.onnx, live.onnx and NAME.safetensors.
    minutes
        The time to train for, counting earlier runs.
    start
        Start from the package's weights of this network, in place of random ones.
    learning_rate
        At its highest.
    threads
        Without a GPU, the batches in each step, computed side by side.
    workers
        Processes that make clips. Use nearly all the cores on a GPU.
    size
        Clips in a batch. Use 64 on a GPU.
    uses
        How many clips each prepared sound serves. Raise it if a GPU has to wait for the workers.
    """
    torch.manual_seed(0)
    torch.set_num_threads(1)
    out.mkdir(parents=True, exist_ok=True)
    network = BlindNetwork.of(read_weights(WEIGHTS[start])) if start else BlindNetwork()
    if start not in (name, None):
        network.head.reset_parameters()  # Its filters now mean something else.
    trainer = _on_the_gpu(network) if torch.cuda.is_available() else Trainer(network, loss, Muon, threads, 0.005)
    trainer.resume(checkpoint := out / "checkpoint.pt")
    dataset = ClipDataset(name, corpus / "train", size, trainer.threads, uses, seed=2 * trainer.steps + bool(start))
    validation = Validation(corpus / "validation", name, out / "validation.pt")
    export(trainer.run(dataset, workers, checkpoint, minutes, learning_rate, COOLING, validation), name, out)


def _on_the_gpu(network: BlindNetwork) -> Trainer[BlindNetwork, Batch]:
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high")
    torch._dynamo.config.recompile_limit = 32
    trainer = ReplayingTrainer(network.cuda(), loss, averaging=0.005)
    network.compile_blocks()
    return trainer


if __name__ == "__main__":
    cyclopts.run(main)
