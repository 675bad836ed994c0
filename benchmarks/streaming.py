"""The tables of docs/stream.md: python -m benchmarks.streaming CORPUS [SECTION ...]"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import unmingle
from benchmarks.corpus import Case, cases, source
from benchmarks.report import hardware, run_sections, table, timed
from benchmarks.separation import gain, learned, ours
from benchmarks.separation_peers import Parts


def streamed(case: Case, models: list[unmingle.Model]) -> Parts:
    pieces = list(unmingle.stream([case.mixture], models, case.rate))
    return {name: np.concatenate([each.get(name, each.get("rest")) for each in pieces]) for name in case.truth}


def quality(corpus: Path) -> str:
    lines = []
    for suite in ("voices", "noise", "profile", "profile-other"):
        some = [(case, learned(case)) for case in cases(corpus, suite)]
        lines.append(
            [suite, *(np.mean([gain(c, method(c, models)) for c, models in some]) for method in (ours, streamed))]
        )
    return table(["Suite", "From a file", "Streamed"], lines)


def timing(corpus: Path) -> str:
    lines = []
    for rate in (16000, 48000):
        models = [
            unmingle.learn(unmingle.Audio(source(corpus, n, rate, "examples"), rate), name=n) for n in ("street", "f19")
        ]
        mixture = np.resize(source(corpus, "f19", rate), 60 * rate) + np.resize(
            source(corpus, "street", rate), 60 * rate
        )
        for label, known in {"two": models, "a noise": models[:1]}.items():
            live, started = unmingle.Stream(known, rate), time.process_time()
            blocks = np.split(mixture, range(live.block, len(mixture), live.block))
            times = [timed(lambda block=block, live=live: live.push(block))[1] for block in blocks]
            load = (time.process_time() - started) / 60
            waits = _outside_latency(known, mixture, rate)
            lines.append(
                [rate, label, f"{load:.0%}", 1000 * np.quantile(times, 0.999), 1000 * live.block / rate, *waits]
            )
    header = [
        "Rate (Hz)",
        "Models",
        "Of one core",
        "99.9th percentile block (ms)",
        "A block lasts (ms)",
        "Audio held back (ms)",
        "With computing (ms)",
    ]
    return f"{table(header, lines)}\n\n{hardware()}."


def _outside_latency(models: list[unmingle.Model], mixture: np.ndarray, rate: int) -> tuple[float, float]:
    """Feed the command a block at a time: the audio that it holds, and that plus its median time to answer."""
    with tempfile.TemporaryDirectory() as folder:
        sources = [f"--source={folder}/{model.name}.unmingle" for model in models]
        for model in models:
            model.save(f"{folder}/{model.name}.unmingle")
        words = [sys.executable, "-m", "unmingle", "stream", *sources, "--keep", models[0].name, "--rate", str(rate)]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
            block, delays = unmingle.Stream(models, rate, fast=True).block, []
            process.stdin.write(mixture[:block].tobytes())
            for start in range(block, 60 * block, block):
                process.stdin.write(mixture[start : start + block].tobytes())
                sent, received = time.perf_counter(), 0
                while received < 4 * block:  # This would never end if the command held back more than one block.
                    received += len(process.stdout.read(4 * block - received))
                delays.append(time.perf_counter() - sent)
    held = 1000 * 2 * block / rate
    return held, held + 1000 * float(np.median(delays))


if __name__ == "__main__":
    run_sections("stream.md", __doc__, [quality, timing])
