"""Fixed clips of speakers, sounds and rooms that training never hears. All choices are made by these."""

from pathlib import Path

import numpy as np
import torch

from unmingle.dsp.metrics import si_sdr
from unmingle.methods.blind.runtime import Network
from unmingle.training.blind import recipe
from unmingle.training.blind.losses import GOOD_ENOUGH, Batch, collate, errors, run
from unmingle.training.blind.network import BlindNetwork
from unmingle.training.blind.scenes import Scenes
from unmingle.training.gpu import moved

SIZE = 8
SCENES = recipe.ENHANCER_SCENES | recipe.SPLITTER_SCENES
SCENES["recorded music in noise"] = SCENES["music in noise"]._replace(kept=[recipe.Layer({"music": 1})])
SETS: dict[Network, dict[str, tuple[str, int, bool, int]]] = {  # The scene, the rate, whether live, and the batches.
    "enhancer": {
        "noise": ("speech in noise", 16_000, False, 8),
        "live": ("speech in noise", 16_000, True, 8),
        "48 kHz": ("speech in noise", 48_000, False, 2),
        "clean": ("clean speech", 16_000, False, 2),
        "no music": ("speech from music", 16_000, False, 2),
        "music": ("recorded music in noise", 16_000, False, 4),
        "events": ("events in steady noise", 16_000, False, 2),
    },
    "splitter": {"two": ("two voices", 16_000, False, 12), "one": ("one voice", 16_000, False, 2)},
}


class Validation:
    """The clips are drawn once and kept in the file `store`, so that scores stay comparable when the recipe changes."""

    def __init__(self, corpus: Path, name: Network, store: Path) -> None:
        self.splits = name == "splitter"
        if not store.exists():
            torch.save({label: self._draw(corpus, *row) for label, row in SETS[name].items()}, store)
        with torch.serialization.safe_globals([Batch]):
            self.sets: dict[str, list[Batch]] = torch.load(store, weights_only=True)

    @torch.no_grad()
    @torch.compiler.set_stance("force_eager")
    def __call__(self, network: BlindNetwork) -> str:
        """For each set, the SI-SDR and the spectral error in dB. Last, how often speech and music were misjudged."""
        reports, mistakes = [], []
        for label, batches in self.sets.items():
            ratios, spectral = [], []
            for batch in batches:
                found, truth, log_odds = (each.cpu() for each in run(network, moved(batch, network.position.device)))
                found, truth = found.flatten(0, 1), truth.flatten(0, 1)
                ratios += [si_sdr(a.numpy(), b.numpy()) for a, b in zip(truth, found, strict=True) if a.any()]
                spectral += (10 * (errors(found, truth, batch.rate)[1] + GOOD_ENOUGH[1]).log10()).tolist()
                mistakes.append((log_odds.mean(1) > 0) != batch.present)
            reports.append(f"{label} {np.mean(ratios):.2f} {np.mean(spectral):.2f}")
        speech, music = torch.cat(mistakes).float().mean(0)
        return f"| {', '.join(reports)}" + f" | misjudged: speech {speech:.1%}, music {music:.1%}" * (not self.splits)

    def _draw(self, corpus: Path, scene: str, rate: int, live: bool, count: int) -> list[Batch]:
        scenes = Scenes(corpus, np.random.default_rng(0), rate, uses=1)
        clips = ([scenes.clip(SCENES[scene]) for _ in range(SIZE)] for _ in range(count))
        return [collate(each, rate, live=live, splits=self.splits) for each in clips]
