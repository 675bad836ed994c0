"""Fixed clips of speakers, sounds and rooms that training never hears. All choices are made by these."""

from pathlib import Path

import numpy as np
import torch

from unmingle.dsp.metrics import si_sdr
from unmingle.training.enhancer import recipe
from unmingle.training.enhancer.losses import Batch, collate, enhance, errors_db
from unmingle.training.enhancer.network import Enhancer
from unmingle.training.enhancer.scenes import Scenes

SIZE = 8
SCENES = recipe.SCENES | {
    "recorded music in noise": recipe.SCENES["music in noise"]._replace(kept=[recipe.Layer({"music": 1})])
}
SETS = {  # The scene, the rate, whether it is live, and the number of batches.
    "noise": ("speech in noise", 16_000, False, 8),
    "live": ("speech in noise", 16_000, True, 8),
    "48 kHz": ("speech in noise", 48_000, False, 2),
    "clean": ("clean speech", 16_000, False, 2),
    "no music": ("speech from music", 16_000, False, 2),
    "music": ("recorded music in noise", 16_000, False, 4),
    "events": ("events in steady noise", 16_000, False, 2),
}


class Validation:
    """The clips are drawn once and kept in the file `store`, so that scores stay comparable when the recipe changes."""

    def __init__(self, corpus: Path, store: Path) -> None:
        if not store.exists():
            torch.save({name: _draw(corpus, *row) for name, row in SETS.items()}, store)
        with torch.serialization.safe_globals([Batch]):
            self.sets: dict[str, list[Batch]] = torch.load(store, weights_only=True)

    @torch.no_grad()
    def __call__(self, network: Enhancer) -> str:
        """For each set, the SI-SDR and the spectral error in dB. Last, how often speech and music were misjudged."""
        reports, mistakes = [], []
        for name, batches in self.sets.items():
            ratios, errors = [], []
            for batch in batches:
                found, presence = (each.cpu() for each in enhance(network, batch))
                ratios += [si_sdr(a.numpy(), b.numpy()) for a, b in zip(batch.clean, found, strict=True) if a.any()]
                errors += errors_db(found, batch.clean, batch.rate)[1].tolist()
                mistakes.append((presence.mean(1) > 0) != batch.present)
            reports.append(f"{name} {np.mean(ratios):.2f} {np.mean(errors):.2f}")
        speech, music = torch.cat(mistakes).float().mean(0)
        return f"| {', '.join(reports)} | misjudged: speech {speech:.1%}, music {music:.1%}"


def _draw(corpus: Path, scene: str, rate: int, live: bool, count: int) -> list[Batch]:
    scenes = Scenes(corpus, np.random.default_rng(0), rate, uses=1)
    return [collate([scenes.clip(SCENES[scene]) for _ in range(SIZE)], rate, live) for _ in range(count)]
