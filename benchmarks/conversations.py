"""The tables of docs/speakers.md: python -m benchmarks.conversations RECORDINGS [SECTION ...]

RECORDINGS is as for benchmarks.marks.
"""

import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import permutations
from pathlib import Path
from unittest import mock

import numpy as np
import resemblyzer
import soxr
import torch

import unmingle
from benchmarks.marks import RATE, Mark, ours, scenes, scorer
from benchmarks.report import hardware, run_sections, table
from benchmarks.separation_peers import Parts
from benchmarks.speed import command, write
from unmingle import Audio


@cache
def peer_encoder() -> resemblyzer.VoiceEncoder:
    # The weights in its package are in a format from before PyTorch 1.6, which torch no longer reads by default.
    with mock.patch("torch.load", partial(torch.load, weights_only=False)):
        return resemblyzer.VoiceEncoder("cpu", verbose=False)


def likeliest_speaker(samples: np.ndarray, rate: int, marks: Sequence[Mark]) -> Parts:
    """All the sound of each moment to the speaker whose marks Resemblyzer finds most like it, eight times a second."""
    heard = resemblyzer.normalize_volume(soxr.resample(samples, rate, RATE).astype(np.float32), -30)
    names = list(dict.fromkeys(name for *_, name in marks))
    own = ([heard[round(a * RATE) : round(b * RATE)] for a, b, whose in marks if whose == name] for name in names)
    signatures = np.array([peer_encoder().embed_utterance(np.concatenate(pieces)) for pieces in own])
    _, embeddings, windows = peer_encoder().embed_utterance(heard, return_partials=True, rate=8)
    centres = [(window.start + window.stop) / 2 * rate / RATE for window in windows]
    likeness = [np.interp(np.arange(len(samples)), centres, each) for each in signatures @ embeddings.T]
    return {name: samples * (np.argmax(likeness, axis=0) == index) for index, name in enumerate(names)}


def unmarked(samples: np.ndarray, rate: int, names: Sequence[str], score: Callable[[Parts], float]) -> float:
    """The score of `--speakers`, whose parts have no names, in the order that suits it best."""
    parts = [part.samples for part in unmingle.separate(Audio(samples, rate), speakers=len(names)).values()]
    return max(score(dict(zip(order, parts, strict=True))) for order in permutations(names))


def compared(samples: np.ndarray, rate: int, marks: Sequence[Mark], score: Callable[[Parts], float]) -> list[float]:
    names = list(dict.fromkeys(name for *_, name in marks))
    marked, peer = (score(method(samples, rate, marks)) for method in (ours, likeliest_speaker))
    return [marked, unmarked(samples, rate, names, score), peer]


def tabulated(first: str, lines: list[list]) -> str:
    lines = [*lines, ["Mean", *np.mean([line[1:] for line in lines], axis=0)]]
    rounded = [[name, *(f"{figure:.1f}" for figure in figures)] for name, *figures in lines]
    return table([first, "With marks", "`--speakers N`", "Resemblyzer, with marks"], rounded)


def talk(recordings: Path) -> str:
    gain = scorer(recordings).gain
    lines = [
        [name, *compared(scene.mixture, RATE, scene.marks, lambda parts, scene=scene: gain(scene, parts))]
        for _, name, scene in scenes(recordings, "talk")
    ]
    return tabulated("The speakers and the room", lines)


def meetings(recordings: Path) -> str:
    score = scorer(recordings)

    def line(name: str, samples: np.ndarray, rate: int, turns: list[Mark]) -> list:
        marks, alone = score.first_turns(turns, len(samples) * score.TICKS // rate)
        return [name, *compared(samples, rate, marks, lambda parts: score.rightly_placed(samples, rate, parts, alone))]

    return tabulated("Recording", [line(*each) for each in score.annotated(recordings / "meetings")])


def speed(recordings: Path) -> str:
    """Whole commands, on the first case of `talk`, repeated."""
    scene, lines = next(scenes(recordings, "talk"))[2], []
    minute = soxr.resample(scene.mixture, RATE, 48000)[:, None]
    marked = " ".join(f"-s {name}={start_s}-{stop_s}" for start_s, stop_s, name in scene.marks)
    with tempfile.TemporaryDirectory() as folder:
        for seconds, label, words in [
            (600, "`separate`, with marks", f"separate in.wav {marked} -o out"),
            (600, "`separate --speakers 2`", "separate in.wav --speakers 2 -o out"),
            (600, "`find --speakers 2`", "find in.wav --speakers 2 -o out.rttm"),
            (3600, "`separate --speakers 2`", "separate in.wav --speakers 2 -o out"),
        ]:
            write(Path(folder, "in.wav"), minute, 48000, seconds)
            taken_s, megabytes = command(Path(folder), f"{words} --overwrite")
            lines.append([label, seconds // 60, round(seconds / taken_s), round(megabytes)])
    return f"{table(['At 48 kHz', 'Minutes', 'Times real time', 'Peak memory (MB)'], lines)}\n\n{hardware()}."


if __name__ == "__main__":
    run_sections("speakers.md", __doc__, [talk, meetings, speed])
