"""Fixed mixtures of sources that training never hears. All choices are made by these."""

from collections import defaultdict
from itertools import islice

import numpy as np
import torch

from unmingle.training.refiner.network import Network
from unmingle.training.refiner.samples import Batch, collate, errors, samples_of
from unmingle.training.refiner.scenes import Scenes
from unmingle.training.refiner.sources import Clip

MIXTURES = 200
FAINT = 1e-3  # An error under this share of the mixture's power counts as none.


class Validation:
    def __init__(self, clips: list[Clip]) -> None:
        random = np.random.default_rng(0)
        self.sets: dict[str, list[Batch]] = defaultdict(list)
        for mixture in islice(Scenes(clips, random), MIXTURES):
            name = (
                "live" if mixture.live else "with a rest" if len(mixture.models) < len(mixture.truth) else "all known"
            )
            self.sets[name].append(collate(list(samples_of(mixture, random)), mixture))

    @torch.no_grad()
    def __call__(self, network: Network) -> str:
        """For each set, by how many dB the error is under that of no separation."""

        def gain_db(batch: Batch) -> float:
            return float(10 * ((batch.samples.idle + FAINT) / (errors(network, batch)[0].cpu() + FAINT)).log10().mean())

        gains = {name: np.mean([gain_db(each) for each in batches]) for name, batches in sorted(self.sets.items())}
        return "| " + ", ".join(f"{name} {gain:.2f}" for name, gain in gains.items())
