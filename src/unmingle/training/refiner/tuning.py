"""Go on from the shipped weights, on remixes of a few sources."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import soxr
import torch

from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import grid
from unmingle.dsp.smoothing import drift
from unmingle.methods.refiner.runtime import shipped
from unmingle.methods.templates.learning import learn
from unmingle.methods.templates.model import Templates
from unmingle.progress import Progress
from unmingle.training.effects import excerpt
from unmingle.training.refiner.network import Network
from unmingle.training.refiner.samples import Batch, Mixture, batches, errors, loss
from unmingle.training.soap import Soap
from unmingle.training.trainer import Trainer

FOLDS = 6  # The last is held out.
LEARNING_RATE = 2e-3
SPEED = 0.03  # The deviation of the speed at which a stretch is played.
THREADS = 2
SIZE = 3
FRAMES = 80  # In one sample: 2.5 s.

Fold = tuple[Array, Templates]
"""A stretch of a source, and a model that has not heard it: as in use, where the mixture is new to the model."""


def fine_tune(
    examples: Sequence[Sequence[Array]], rate: int, deadline: float, steps: int | None, progress: Progress
) -> tuple[dict[str, Array], float, int]:
    """The better of the shipped and the tuned weights, their held-out gain in dB, and the steps taken."""
    random, network = np.random.default_rng(0), Network.of(shipped().weights)
    folds = [_folds(clips, rate) for clips in examples]
    held_out = list(islice(batches(_remixes([each[-1:] for each in folds], rate, random, 0), random, 8, 1), 4))
    checked = time.monotonic()
    before = _error_db(network, held_out)
    started = time.monotonic()
    budget = max(deadline - started - (started - checked), 1e-3)

    trainer = Trainer(network, loss, Soap, THREADS, averaging=1)
    dataset = batches(_remixes([each[:-1] for each in folds], rate, random, SPEED), random, SIZE, depth=8)
    taken = 0
    while (done := taken / steps if steps else (time.monotonic() - started) / budget) < 1:
        taken += 1
        trainer.step(list(islice(dataset, THREADS)), LEARNING_RATE * min(taken / 10, 1) * (1 - done))
        progress(done)
    gain_db = before - _error_db(network, held_out)
    progress(1)
    return (network.weights(), gain_db, taken) if gain_db > 0 else (dict(shipped().weights), 0.0, taken)


def _folds(clips: Sequence[Array], rate: int) -> list[Fold]:
    """Each clip is cut on its own, so that the channels of one moment land in the same fold."""
    cut = [np.array_split(clip - drift(clip, rate), FOLDS) for clip in clips]
    stretches = [np.concatenate(pieces) for pieces in zip(*cut, strict=True)]
    hiss = np.random.default_rng(0).standard_normal(len(stretches[0]), np.float32) * np.float32(1e-5)
    stretches = [each + hiss[: len(each)] for each in stretches]  # A fold may be digital silence.

    def fold(index: int) -> Fold:
        return stretches[index], learn([each for other, each in enumerate(stretches[:-1]) if other != index], rate)

    return parallel.each(fold, range(FOLDS))


def _remixes(
    sources: Sequence[Sequence[Fold]], rate: int, random: np.random.Generator, speed: float
) -> Iterator[Mixture]:
    length = (3 * FRAMES + 4) * grid(rate).stft.hop
    while True:
        chosen = [
            sources[index][int(random.integers(len(sources[index])))]
            for index in random.permutation(len(sources))[:4].tolist()
        ]
        played = [soxr.resample(samples, rate * np.exp(random.normal(0, speed)), rate, "MQ") for samples, _ in chosen]
        truth = [excerpt(random, samples, length) * 10 ** (random.normal(0, 2.5) / 20) for samples in played]
        yield Mixture(rate, np.array(truth, np.float32), [model for _, model in chosen], FRAMES)


def _error_db(network: Network, held_out: Sequence[Batch]) -> float:
    with torch.no_grad():
        return float(10 * torch.cat([errors(network, batch)[0] for batch in held_out]).mean().log10())
