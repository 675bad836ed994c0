"""`python -m unmingle.training SOURCES OUT`: train the weights that the package ships."""

from pathlib import Path

import cyclopts

from unmingle.audio import Audio
from unmingle.dsp import parallel
from unmingle.dsp.arrays import ceil_div
from unmingle.io.decoding import audio_files
from unmingle.training.refiner.export import export, export_generic
from unmingle.training.refiner.pretraining import pretrain
from unmingle.training.refiner.sources import Clip

SHORTEST_S = 6  # A source must give both examples and a stretch to mix, so a shorter file is left out.
LONGEST_S = 120  # All files are held in memory, so only so much of each is used.
GENERIC_VOICES = 300


def main(
    sources: Path,
    out: Path,
    *,
    validation: Path | None = None,
    minutes: float = 120,
    from_shipped: bool = False,
    learning_rate: float = 1.5e-3,
    threads: int = 2,
    workers: int = 1,
    size: int = 3,
) -> None:
    """Train the refiner, on a GPU if there is one. Run it again to go on from its checkpoint.

    Parameters
    ----------
    sources
        A folder with speech/, music/ and noise/ in it. Each file is one source, of 10 s or more.
    out
        The folder for the checkpoint, network.onnx, live.onnx, weights.safetensors and generic.safetensors.
    validation
        A folder like SOURCES, of other speakers and sounds. The gain on it is printed at each checkpoint.
    minutes
        The time to train for, counting earlier runs.
    from_shipped
        Start from the package's weights, in place of random ones.
    learning_rate
        At its highest.
    threads
        Batches in each step, computed side by side. Use 1 on a GPU.
    workers
        Processes that make mixtures. Use nearly all the cores on a GPU.
    size
        Samples in a batch. Use 16 or more on a GPU.
    """
    clips = _clips_in(sources)
    out.mkdir(parents=True, exist_ok=True)
    voices = [each for each in clips if each.kind == "speech"]
    export_generic(voices[:: ceil_div(len(voices), GENERIC_VOICES)], out)
    export(
        pretrain(
            clips,
            out / "checkpoint.pt",
            held_out=_clips_in(validation) if validation else [],
            fresh=not from_shipped,
            minutes=minutes,
            learning_rate=learning_rate,
            threads=threads,
            workers=workers,
            size=size,
        ),
        out,
    )


def _clips_in(folder: Path) -> list[Clip]:
    files = [(kind, path) for kind in ("speech", "music", "noise") for path in audio_files(folder / kind)]
    clips = parallel.each(lambda pair: _read(*pair), files)
    return [each for each in clips if len(each.samples) >= SHORTEST_S * each.rate]


def _read(kind: str, path: Path) -> Clip:
    audio = Audio.read(path)
    samples = audio.samples if audio.channels == 1 else audio.samples[:, 0]
    return Clip.of(kind, samples[: LONGEST_S * audio.rate].copy(), audio.rate)


if __name__ == "__main__":
    cyclopts.run(main)
