"""The public test sets' tables in docs/benchmarks.md: python -m benchmarks.public SETS [SECTION ...]

SETS has `voicebank` and `dns`, each with `clean` and `noisy` files of the same names; and for Libri2Mix,
`librispeech/test-clean` and the list of mixtures, `libri2mix.tsv`.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from pesq import pesq
from pystoi import stoi

import unmingle
from benchmarks.corpus import rows
from benchmarks.report import run_sections, table
from unmingle import Audio
from unmingle.dsp import parallel
from unmingle.dsp.metrics import si_sdr

RATE = 16_000
SETS = {"voicebank": "VoiceBank", "dns": "DNS"}


def _scores(clean_file: Path) -> list[float]:
    clean, noisy = (soundfile.read(clean_file.parents[1] / kind / clean_file.name)[0] for kind in ("clean", "noisy"))
    with parallel.one_core():
        found = unmingle.denoise(Audio(noisy, RATE)).samples.astype(float)
        return [pesq(RATE, clean, found, "wb"), stoi(clean, found, RATE), si_sdr(clean, found)]


def denoising(sets: Path) -> str:
    """The peers were run on every third file, so those get a row of their own."""
    with ProcessPoolExecutor() as pool:
        scores = [np.array(list(pool.map(_scores, sorted((sets / name / "clean").iterdir())))) for name in SETS]
    body = []
    for label, every in {"The whole sets": 1, "Every third file": 3}.items():
        means = [each[::every].mean(0) for each in scores]
        body.append([label, *(cell for p, s, d in means for cell in (p, f"{s:.3f}", f"{d:.1f}"))])
    return table(["`denoise`", *(each for name in SETS.values() for each in (f"{name}: PESQ", "STOI", "SI-SDR"))], body)


def _gains(speech: Path, row: dict[str, str]) -> list[list[float]]:
    """For each of a mixture's voices, its gain with both examples, and with its own alone."""

    def utterance(name: str, length: str) -> np.ndarray:
        return soundfile.read(speech.joinpath(*name.split("-")[:2], f"{name}.flac"), int(length))[0]

    voices = {who: float(row[f"{who}_gain"]) * utterance(row[who], row["length"]) for who in "ab"}
    examples = {who: Audio(utterance(row[f"{who}_example"], row[f"{who}_length"]), RATE) for who in "ab"}
    mixture = Audio(sum(voices.values()), RATE)
    with parallel.one_core():
        both = unmingle.separate(mixture, examples)
        found = {who: [both[who], unmingle.separate(mixture, {who: examples[who]})[who]] for who in "ab"}
    return [[si_sdr(voices[who], x.samples) - si_sdr(voices[who], mixture.samples) for x in found[who]] for who in "ab"]


def libri2mix(sets: Path) -> str:
    with ProcessPoolExecutor() as pool:
        gains = list(pool.map(partial(_gains, sets / "librispeech/test-clean"), rows(sets / "libri2mix.tsv")))
    header = ["Mixtures", "With an example of both voices", "Of one"]
    return table(header, [[len(gains), *np.mean(gains, (0, 1))]])


if __name__ == "__main__":
    run_sections("benchmarks.md", __doc__, [denoising, libri2mix])
