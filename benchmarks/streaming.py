"""The tables of docs/stream.md: python -m benchmarks.streaming CORPUS [SECTION ...]"""

import select
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

import unmingle
from benchmarks.corpus import Case, cases, source
from benchmarks.report import hardware, run_sections, table, timed
from benchmarks.separation import gain, learned, ours
from benchmarks.separation_peers import Parts


def streamed(case: Case, models: list[unmingle.Model], low_latency: bool = False) -> Parts:
    pieces = list(unmingle.stream([case.mixture], models, case.rate, low_latency=low_latency))
    return {name: np.concatenate([each.get(name, each.get("rest")) for each in pieces]) for name in case.truth}


def _denoised(case: Case, low_latency: bool | None = False) -> Parts:
    """What is kept by default, and what is not. With `low_latency` None it comes from a file."""
    if low_latency is None:
        noise = case.mixture - unmingle.denoise(unmingle.Audio(case.mixture, case.rate)).samples
    else:
        pieces = unmingle.stream([case.mixture], None, case.rate, low_latency=low_latency)
        noise = np.concatenate([each["noise"] for each in pieces])
    return {name: case.mixture - noise if name in case.scored else noise for name in case.truth}


def quality(corpus: Path) -> str:
    lines, methods = [], (ours, streamed, partial(streamed, low_latency=True))
    for suite in ("voices", "noise", "profile", "profile-other"):
        some = [(case, learned(case)) for case in cases(corpus, suite)]
        lines.append([suite, *(np.mean([gain(c, method(c, models)) for c, models in some]) for method in methods)])
    methods = partial(_denoised, low_latency=None), _denoised, partial(_denoised, low_latency=True)
    lines.append(["no source", *(np.mean([gain(c, method(c)) for c in cases(corpus, "noise")]) for method in methods)])
    return table(["Suite", "From a file", "Streamed", "`--low-latency`"], lines)


def timing(corpus: Path) -> str:
    lines = []
    for count, rate, low_latency in product((2, 0), (16000, 48000), (False, True)):
        names = ("street", "f19")
        models = [unmingle.learn(unmingle.Audio(source(corpus, n, rate, "examples"), rate), name=n) for n in names]
        models = models[:count]
        mixture = sum(np.resize(source(corpus, name, rate), 40 * rate) for name in names)
        live, started = unmingle.Stream(models or None, rate, low_latency=low_latency), time.process_time()
        blocks = np.split(mixture, range(live.block, len(mixture), live.block))
        times = [timed(partial(live.push, block))[1] for block in blocks]
        load, slowest = (time.process_time() - started) / 40, 1000 * np.quantile(times, 0.999)
        waits = _outside_latency(models, blocks[:60], rate, low_latency)
        lines.append([count, rate, "yes" * low_latency, f"{load:.0%}", slowest, 1000 * live.block / rate, *waits])
    header = [
        "Sources",
        "Rate (Hz)",
        "`--low-latency`",
        "Of one core",
        "99.9th percentile block (ms)",
        "A block lasts (ms)",
    ]
    return f"{table([*header, 'Longest wait for input (ms)', 'With computing (ms)'], lines)}\n\n{hardware()}."


def _outside_latency(
    models: list[unmingle.Model], blocks: list[np.ndarray], rate: int, low_latency: bool
) -> tuple[float, float]:
    """Feed the command a block at a time, and see how far behind its answer starts, and how long that takes."""
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-m", "unmingle", "stream", "--rate", str(rate)]
        for model in models:
            model.save(path := f"{folder}/{model.name}.unmingle")
            words += ["--source", path, "--keep", model.name]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen(words + ["--low-latency"] * low_latency, **pipes) as process:
            sent, received, behind, delays = process.stdin.write(blocks[0].tobytes()), 0, [], []
            for block in blocks[1:]:
                while select.select([process.stdout], [], [], 0.02)[0]:
                    received += len(process.stdout.read(1 << 20))
                sent, started = sent + process.stdin.write(block.tobytes()), time.perf_counter()
                behind.append((sent - received) / 4 / rate)
                received += len(process.stdout.read(1 << 20))
                delays.append(time.perf_counter() - started)
            process.communicate()
    return 1000 * np.median(behind), 1000 * (np.median(behind) + np.median(delays))


if __name__ == "__main__":
    run_sections("stream.md", __doc__, [quality, timing])
