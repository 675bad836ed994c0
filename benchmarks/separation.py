"""The tables of docs/benchmarks.md: python -m benchmarks.separation CORPUS [SECTION ...]"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import soxr
from pystoi import stoi

import unmingle
from benchmarks import separation_peers as peers
from benchmarks.corpus import Case, cases, credits, read, rows, source
from benchmarks.report import hardware, run_sections, table, timed
from benchmarks.separation_peers import Parts
from unmingle import Audio
from unmingle.dsp.metrics import energy, ratio_db, si_sdr, snr

SPEECH_SUITES = ("voices", "noise", "profile")
PRETRAINED = ("dtln", "deepfilternet3", "gtcrn", "rnnoise")


def learned(case: Case, rate: int | None = None) -> list[unmingle.Model]:
    """The models of a case, from its examples at another `rate` if one is given."""
    return [
        unmingle.learn(Audio(soxr.resample(each, case.rate, rate) if rate else each, rate or case.rate), name=name)
        for name, each in case.examples.items()
    ]


def ours(case: Case, models: list[unmingle.Model] | None = None, **options: object) -> Parts:
    parts = unmingle.separate(Audio(case.mixture, case.rate), models or learned(case), **options)
    return {name: parts.get(name, parts.get("rest")).samples for name in case.truth}


def gain(case: Case, parts: Parts, measure: Callable = si_sdr) -> float:
    """The mean over the scored sources."""
    return float(
        np.mean([measure(case.truth[n], parts[n]) - measure(case.truth[n], case.mixture) for n in case.scored])
    )


def mean_gain(some: Iterable[Case], method: Callable[[Case], Parts]) -> float:
    return float(np.mean([gain(case, method(case)) for case in some]))


def suites(corpus: Path) -> str:
    methods = {
        "Default": ours,
        "`--fast`": partial(ours, fast=True),
        "NMF": peers.nmf,
        "noisereduce": peers.gate,
        "Half": peers.half,
        "Oracle": peers.oracle,
    }
    figures, names = defaultdict(list), {}
    for case in cases(corpus):
        names[case.suite] = None
        for label, method in methods.items():
            if (label == "NMF" and len(case.examples) < len(case.truth)) or (
                label == "noisereduce" and case.scored == [*case.truth]
            ):
                continue
            parts, seconds = timed(partial(method, case))
            figures["gain", case.suite, label].append(gain(case, parts))
            figures["summed", case.suite, label].append(gain(case, parts, snr) * len(case.scored))
            figures["seconds", case.suite, label].append(seconds)
            if case.suite in SPEECH_SUITES:
                figures["stoi", case.suite, label] += [stoi(case.truth[n], parts[n], case.rate) for n in case.scored]

    def tabulate(measure: str, suites: Iterable[str], labels: Iterable[str] = methods) -> str:
        def cell(values: list[float]) -> object:
            return round(np.mean(values), 2) + 0.0 if values else ""

        return table(["Suite", *labels], [[s, *(cell(figures[measure, s, label]) for label in labels)] for s in suites])

    return "\n\n".join(
        [
            f"SI-SDR gain, in dB:\n\n{tabulate('gain', names)}",
            f"Summed SNR gain, the paper's measure, in dB:\n\n{tabulate('summed', names)}",
            f"STOI of the speech; half the mixture scores as the mixture does:\n\n{tabulate('stoi', SPEECH_SUITES)}",
            f"Seconds a case, learning included ({hardware()}):\n\n{tabulate('seconds', names, [*methods][:4])}",
        ]
    )


def recorded(corpus: Path) -> str:
    """The best peers whose scores come with the corpus."""
    by_suite = defaultdict(list)
    for row in rows(corpus / "peers.tsv"):
        if row["peer"] != "oracle":
            by_suite[row["suite"]].append((float(row["si_sdr_gain"]), row["peer"]))

    def best(scores: list[tuple[float, str]], pretrained: bool) -> str:
        chosen = [score for score in scores if (score[1] in PRETRAINED) == pretrained]
        return "{:.2f} ({})".format(*max(chosen)) if chosen else ""

    lines = [[suite, best(scores, False), best(scores, True)] for suite, scores in by_suite.items()]
    return table(["Suite", "Best classical peer", "Best pretrained speech network"], lines)


def levels(corpus: Path) -> str:
    lines, levels_db = [], (-10, 0, 10, 20)
    for suite, label in {
        "voices": "A voice against a voice",
        "noise": "Speech in noise",
        "profile": "`denoise --noise`",
    }.items():
        some, line = [(case, learned(case)) for case in cases(corpus, suite)], [label]
        for level_db in levels_db:
            gains = [gain(scaled := _at_level(case, level_db), ours(scaled, models)) for case, models in some]
            line.append(f"{np.mean(gains):.2f} ({min(gains):.1f})")
        lines.append(line)
    line = ["`denoise`, no example"]
    for level_db in levels_db:
        scaled = [_at_level(case, level_db) for case in cases(corpus, "profile")]
        gains = [gain(c, {c.scored[0]: unmingle.denoise(Audio(c.mixture, c.rate)).samples}) for c in scaled]
        line.append(f"{np.mean(gains):.2f} ({min(gains):.1f})")
    return table(["The wanted source's level", *(f"{each:+d} dB" for each in levels_db)], [*lines, line])


def _at_level(case: Case, level_db: float) -> Case:
    (name, wanted), (other, unwanted) = case.truth.items()
    wanted = wanted * (unwanted.std() / wanted.std() * 10 ** (level_db / 20))
    return replace(case, truth={name: wanted, other: unwanted}, scored=[name])


def conditions(corpus: Path) -> str:
    figures = defaultdict(list)
    for case in cases(corpus, "voices", "noise"):
        models, (first, second) = learned(case), case.truth
        figures["As in the suites: SI-SDR gain", case.suite].append(gain(case, ours(case, models)))
        for rate in (8000, 44100):
            figures[f"Examples at {rate} Hz: SI-SDR gain", case.suite].append(
                gain(case, ours(case, learned(case, rate)))
            )
        panned = {first: np.outer(case.truth[first], [1, 0.5]), second: np.outer(case.truth[second], [-0.5, 1])}
        stereo = replace(case, truth=panned)
        figures["Stereo, panned apart, one in opposite polarity: SI-SDR gain", case.suite].append(
            gain(stereo, ours(stereo, models))
        )
        for present, absent in [(first, second), (second, first)]:
            level = unmingle.separate(Audio(case.truth[present], case.rate), models).levels_db[absent]
            figures["An absent source: its part's level", case.suite].append(level)
        extracted = gain(case, ours(case, models[:1]))
        figures["Only the first voice known: SI-SDR gain", case.suite].append(extracted)
    labels = dict.fromkeys(label for label, _ in figures)
    return table(
        ["In dB", "voices", "noise"], [[n, *(np.mean(figures[n, s]) for s in ("voices", "noise"))] for n in labels]
    )


def fullband(corpus: Path) -> str:
    """The voice is the eight channel names of Debian's alsa-utils, which are real speech at 48 kHz."""
    files = [path for path in sorted(Path("/usr/share/sounds/alsa").glob("*.wav")) if path.stem != "Noise"]
    words = [read(path, 48000) for path in files]
    examples, speech = np.concatenate(words[::2]), np.concatenate(words[1::2])
    edges, figures = [0, 4000, 8000, 12000, 24000], defaultdict(list)

    def by_band(samples: np.ndarray) -> list[float]:
        return [
            energy(band)
            for band in np.split(np.abs(np.fft.rfft(samples)), np.array(edges[1:-1]) * len(samples) // 48000)
        ]

    for name in ("street", "rain", "wind", "projector"):
        noise = source(corpus, name, 48000)[: len(speech)]
        truth = {"voice": speech * (noise.std() / speech.std() * 10 ** (10 / 20)), name: noise}
        known = {name: source(corpus, name, 48000, "examples")}
        for label, given in {"`separate`": {"voice": examples, **known}, "`denoise --noise`": known}.items():
            voice = ours(case := Case("", name, 48000, truth, given, ["voice"]))["voice"]
            figures[label].append(
                [gain(case, {"voice": voice}), *map(ratio_db, by_band(voice), by_band(truth["voice"]), strict=True)]
            )
    bands = [f"{low // 1000} to {high // 1000} kHz" for low, high in pairwise(edges)]
    return table(["In dB", "SI-SDR gain", *bands], [[label, *np.mean(values, 0)] for label, values in figures.items()])


def tuned(corpus: Path) -> str:
    lines = []
    for case in cases(corpus, "voices"):
        network = unmingle.tune({name: Audio(samples, case.rate) for name, samples in case.examples.items()})
        lines.append([case.name, gain(case, ours(case)), gain(case, ours(case, tuned=network)), network.steps])
    mean = ["Mean", *np.mean([line[1:3] for line in lines], axis=0), ""]
    return table(["Voices", "Shipped", "After 60 s of `tune`", "Steps"], [*lines, mean])


def origins(corpus: Path) -> str:
    return credits(corpus, {name for row in rows(corpus / "cases.tsv") for name in row["sources"].split(",")})


if __name__ == "__main__":
    run_sections("benchmarks.md", __doc__, [suites, recorded, levels, conditions, fullband, tuned, origins])
