"""The cases of a corpus folder: `cases.tsv`, `CREDITS.tsv` and `audio/NAME.{examples,test}.flac`."""

import csv
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.report import table

LEVEL = 0.03  # The RMS of a source at 0 dB.


@dataclass(frozen=True)
class Case:
    suite: str
    name: str
    rate: int
    truth: dict[str, np.ndarray]
    examples: dict[str, np.ndarray]
    scored: list[str]

    @property
    def mixture(self) -> np.ndarray:
        return sum(self.truth.values())


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def credits(corpus: Path, names: Container[str]) -> str:
    """A table of where these sources come from."""
    lines = [list(row.values()) for row in rows(corpus / "CREDITS.tsv") if row["source"] in names]
    return table(["Source", "What", "From", "Authors", "Licence"], lines)


def source(corpus: Path, name: str, rate: int, split: str = "test") -> np.ndarray:
    """One source's `examples` or `test` audio, at the level of 0 dB."""
    samples = read(corpus / "audio" / f"{name}.{split}.flac", rate)
    return (samples * (LEVEL / samples.std())).astype(np.float32)


def read(path: Path, rate: int) -> np.ndarray:
    samples, stored_rate = soundfile.read(path)
    return soxr.resample(samples, stored_rate, rate) if stored_rate != rate else samples


def cases(corpus: Path, *suites: str, development: bool = False) -> Iterator[Case]:
    """Each case of the suites, or of all suites.

    With `development` the test audio stays unread: the last third of each examples file stands in for it, and the
    first two thirds are the examples. Settings are chosen on that split.
    """
    for row in rows(corpus / "cases.tsv"):
        if suites and row["suite"] not in suites:
            continue
        rate = int(row["rate"])
        start, length = int(row["start_s"]) * rate, int(row["seconds"]) * rate
        truth, examples = {}, {}
        columns = [row[key].split(",") for key in ("sources", "levels_db", "example_seconds")]
        for name, level_db, seconds in zip(*columns, strict=True):
            example = read(corpus / "audio" / f"{name}.examples.flac", rate)
            if development:
                example, held_out = np.split(example, [len(example) * 2 // 3])
                test = np.roll(held_out, -start)[:length]
            else:
                test = read(corpus / "audio" / f"{name}.test.flac", rate)[start : start + length]
            truth[name] = test * (LEVEL * 10 ** (float(level_db) / 20) / test.std())
            if seconds != "0":
                examples[name] = example if seconds == "all" else example[: int(seconds) * rate]
        length = min(map(len, truth.values()))
        truth = {name: samples[:length] for name, samples in truth.items()}
        yield Case(row["suite"], row["case"], rate, truth, examples, row["scored"].split(","))
