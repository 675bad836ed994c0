"""A separation of real audio that comes with the package."""

from dataclasses import dataclass
from pathlib import Path

from unmingle.audio import Audio
from unmingle.io.paths import PathLike, check_free
from unmingle.methods import DEFAULT
from unmingle.methods.protocol import MethodName
from unmingle.progress import Progress, ignore_progress
from unmingle.tasks.evaluate import Score, evaluate
from unmingle.tasks.separate import separate

CLIPS = Path(__file__).parents[1] / "clips"
NAMES = ("voice", "music")
MIXED_S = 10  # The end of each clip is mixed, and what comes before serves as its examples.
LEVEL = 0.07  # The RMS of each source in the mixture, which leaves room for the peaks of their sum.


@dataclass(frozen=True)
class Demo:
    """The files that `demo` wrote, and each part's score. `demo` has an example."""

    mixture: Path
    parts: dict[str, Path]
    picture: Path
    scores: dict[str, Score]


def demo_audio() -> tuple[dict[str, Audio], dict[str, Audio]]:
    """Real audio that comes with the package: a voice and a band, in mono at 16 kHz.

    Returns:
        Two dicts, each with the keys "voice" and "music". The first has examples. The second has a later 10 s of each,
        at equal levels, to mix.

    >>> examples, truth = unmingle.demo_audio()
    >>> examples["voice"].duration_s, truth["voice"].duration_s
    (26.0, 10.0)
    """
    examples, truth = {}, {}
    for name in NAMES:
        clip = Audio.read(CLIPS / f"{name}.flac")
        early, late = clip.samples[: -MIXED_S * clip.rate], clip.samples[-MIXED_S * clip.rate :]
        gain = LEVEL / late.std()
        examples[name], truth[name] = Audio(early * gain, clip.rate), Audio(late * gain, clip.rate)
    return examples, truth


def demo(
    out: PathLike = "unmingle-demo",
    *,
    method: MethodName = DEFAULT,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Demo:
    """Learn a voice and a band from one stretch of each, and separate a mix of another.

    Args:
        out: The folder for the mixture, the parts and a picture.
        method: "templates" or "ica".
        overwrite: Replace files that exist.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        The files, and each part's score.

    >>> shown = unmingle.demo("shown")
    >>> shown.parts["voice"].name, shown.scores["voice"].si_sdr_gain_db > 5
    ('voice.wav', True)
    """
    from unmingle.plots.parts import plot_parts

    mixture_path, picture = Path(out, "mixture.wav"), Path(out, "separation.png")
    paths = {name: Path(out, f"{name}.wav") for name in NAMES}
    check_free([mixture_path, picture, *paths.values()], overwrite=overwrite)
    examples, truth = demo_audio()
    mixture = Audio(truth["voice"].samples + truth["music"].samples, truth["voice"].rate)
    parts = separate(mixture, examples, method=method, progress=progress)
    mixture.write(mixture_path, overwrite=overwrite)
    for name, path in paths.items():
        parts[name].write(path, overwrite=overwrite)
    plot_parts(mixture, parts, picture, overwrite=overwrite)
    scores = evaluate(list(truth.values()), list(parts.values()))
    return Demo(mixture_path, paths, picture, dict(zip(NAMES, scores, strict=True)))
