"""`python -m unmingle.training.voices CORPUS OUT`: train the voice encoder that the package ships."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cyclopts
import numpy as np
import torch

from unmingle.activity.voices.encoder import BANDS, DIMENSIONS, GRAPH, WEIGHTS
from unmingle.dsp import parallel
from unmingle.training.export import export_graph, export_weights
from unmingle.training.layers import mixed_precision
from unmingle.training.soap import Soap
from unmingle.training.voices.conversations import Batch, Conversations, Corpus
from unmingle.training.voices.losses import errors, loss, twin_loss
from unmingle.training.voices.network import Encoder

BATCH = 48
VALIDATION_SIZE = 600
LEARNING_RATE = 2e-3
CENTROID_RATE = 2.0  # Times that. Each centroid is seldom seen, and must then move far.
WARM_UP_STEPS = 100
COOLING = 0.7  # The share of the steps over which the learning rate falls to nothing.
MARGIN = 0.2  # It is reached after half of the steps.
CHECKPOINT_STEPS = 200


def main(corpus: Path, out: Path, *, steps: int = 8400) -> None:
    """Train the voice encoder on one core. Run it again to go on from its checkpoint.

    Parameters
    ----------
    corpus
        The folder that `python -m unmingle.training.corpus` wrote.
    out
        The folder for the checkpoint, encoder.onnx and encoder.safetensors.
    steps
        The steps to take, counting earlier runs.
    """
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("medium")  # The optimiser's rotations need no more.
    out.mkdir(parents=True, exist_ok=True)
    with parallel.one_core():
        export(train(corpus, out / "checkpoint.pt", steps), out)


def export(network: Encoder, folder: Path) -> None:
    axes = {"features": {0: "batch", 1: "spectra"}}
    export_graph(network.eval(), (torch.zeros(2, 40, BANDS),), axes, folder / GRAPH.name)
    export_weights(network, folder / WEIGHTS.name)


def train(corpus: Path, checkpoint: Path, steps: int) -> Encoder:
    validation = Conversations(Corpus.read(corpus / "validation"), np.random.default_rng(0), (1.0,)).batch(
        VALIDATION_SIZE
    )
    saved = torch.load(checkpoint, weights_only=True) if checkpoint.exists() else None
    done = saved["steps"] if saved else 0
    conversations = Conversations(Corpus.read(corpus / "train"), np.random.default_rng([1, done]))
    network, centroids = Encoder(), torch.nn.Embedding(conversations.classes, DIMENSIONS)
    torch.nn.init.normal_(centroids.weight, std=0.1)
    soap, adam = Soap(list(network.parameters())), torch.optim.Adam(centroids.parameters(), fused=True)
    stateful: list[torch.nn.Module | torch.optim.Optimizer] = [network, centroids, soap, adam]
    for each, state in zip(stateful, saved["states"] if saved else (), strict=False):
        each.load_state_dict(state)

    losses, started, pool = (
        [],
        time.process_time(),
        ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(1,)),
    )
    for step in range(done + 1, steps + 1):
        batch = conversations.batch(BATCH)
        embeddings, counts = _encode(network, batch)
        value = loss(embeddings, counts, batch, centroids.weight, MARGIN * min(2 * step / steps, 1))
        value = value + twin_loss(embeddings, batch)
        network.zero_grad()
        centroids.zero_grad()
        value.backward()
        rate = LEARNING_RATE * min(step / WARM_UP_STEPS, 1, (1 - (step - 1) / steps) / COOLING)
        if torch.nn.utils.clip_grad_norm_(network.parameters(), 10).isfinite():
            soap.advance(rate, pool)
            adam.param_groups[0]["lr"] = CENTROID_RATE * rate
            adam.step()
        losses.append(value.item())
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            states = [each.state_dict() for each in stateful]
            torch.save({"steps": step, "states": states}, partial := checkpoint.with_suffix(".partial"))
            partial.replace(checkpoint)
            with torch.no_grad():
                network.eval()
                report = ", ".join(
                    f"{k} {v:.1f}%" for k, v in errors(*_encode(network, validation), validation).items()
                )
            network.train()
            minutes = (time.process_time() - started) / 60
            print(f"{step} steps, {minutes:.1f} min, loss {np.mean(losses):.2f}; validation: {report}", flush=True)
            losses = []
    return network


def _encode(network: Encoder, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    with mixed_precision(torch.device("cpu")):
        return network(torch.from_numpy(batch.features))


if __name__ == "__main__":
    cyclopts.run(main)
