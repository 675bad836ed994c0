"""Fit the networks that judge a call's candidates: python -m unmingle.training.finding --help"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.numpy
from scipy.optimize import minimize

from unmingle.activity.calls import evidence, scoring
from unmingle.activity.calls.candidates import Candidates, candidates
from unmingle.activity.calls.learning import learn_shape
from unmingle.activity.calls.scoring import Scorer
from unmingle.activity.calls.shape import Call
from unmingle.activity.calls.variety import averaged
from unmingle.audio import Audio, as_recording
from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array
from unmingle.dsp.logistic import sigmoid
from unmingle.io.spans import Span
from unmingle.progress import ignore_progress
from unmingle.training.finding.scenes import CALLS, KINDS, RATE, Scene, Stock, build, overlaps, read_folders

MARKS = (5, 5, 3, 5, 1, 5, 2, 5, 8, 5)  # How many calls are marked, in turn.
FIRST_CALLS = 0.6  # The share of scenes in which the first calls are marked, and not some picked at random.
APART = 0.35  # The share in which the search does not know where the marks are, as with example files,
SAVED = 0.75  # and the share of those in which it has only what a model saves.
HIT, NEAR = 0.3, 0.2  # Shares of their union that a candidate and a call have in common. Between them, none is judged.
MEDLEY = 4  # Recordings of speech and music in each.
UNITS = 24
DECAY = {"first": 6e-4, "second": 2e-3}  # The weight of the squared parameters in the loss.
STEPS = 200
EMPTY_LENGTHS, MOST_EMPTY_S = 150, 25  # Of a background without the call, in the call's lengths and in seconds.


@dataclass(frozen=True)
class Trial:
    """One search's candidates, without those at the marks."""

    call: Call
    marks: Array  # (count, 2): their times, if the search knows them.
    found: Candidates
    measures: Array
    truth: Array  # (count,): 1 for a call, 0 for anything else, and NaN for a near miss.


def trials(scenes: Iterator[Scene], stock: Stock) -> Iterator[Trial]:
    """Each scene's call is looked for in its own scene, in the last scene of its kind, and in a bare background."""
    earlier: dict[int, Audio] = {}
    for index, scene in enumerate(scenes):
        count, random = MARKS[index // len(KINDS) % len(MARKS)], np.random.default_rng(index)
        chosen = np.arange(count) if random.random() < FIRST_CALLS else np.sort(random.permutation(CALLS)[:count])
        if call := learn_shape([(as_recording(scene.audio), [scene.calls[each] for each in chosen])]):
            is_apart = random.random() < APART
            call = averaged(call) if is_apart and count > 1 and random.random() < SAVED else call
            trial = _trial(call, scene.audio, scene.calls, chosen.tolist())
            yield replace(trial, marks=trial.marks[:0]) if is_apart else trial
            length = int(min(EMPTY_LENGTHS * call.duration_s, MOST_EMPTY_S) * scene.audio.rate)
            yield _trial(call, Audio(stock.background(random, length), scene.audio.rate), [], [])
            # Two made-up bats are too often the same in all but name.
            if (other := earlier.get(index % len(KINDS))) and KINDS[index % len(KINDS)] != "bats":
                yield _trial(call, other, [], [])
        earlier[index % len(KINDS)] = scene.audio


def empty_trials(searches: list[Trial], others: list[Array]) -> Iterator[Trial]:
    """Each call that was found, looked for in a medley of speech and music at RATE, where every find is false."""
    random = np.random.default_rng(0)
    for call in [each.call for each in searches if (each.truth == 1).any() and each.call.hertz[-1] <= RATE / 2]:
        length = int(min(EMPTY_LENGTHS * call.duration_s, MOST_EMPTY_S / 2) * RATE)
        medley = [others[index][:length] for index in random.integers(len(others), size=MEDLEY)]
        call = averaged(call) if len(call.patches) > 1 and random.random() < SAVED else call
        yield _trial(call, Audio(np.concatenate([each / each.std() for each in medley]), RATE), [], [])


def _trial(call: Call, audio: Audio, calls: list[Span], marked: list[int]) -> Trial:
    chunks = list(candidates(as_recording(audio), call, ignore_progress))
    found = Candidates.joined([each for each, _ in chunks])
    measures = np.concatenate([evidence.against_examples(*chunk) for chunk in chunks])
    times = np.array([(each.start_s, each.stop_s) for each in calls]).reshape(-1, 2)
    shares = overlaps(found.times, times)
    truth = np.where((shares > NEAR).any(1), np.nan, 0)
    if len(found) and calls:
        truth[shares.argmax(0)[shares.max(0) > HIT]] = 1
    unmarked = np.flatnonzero(shares[:, marked].max(1, initial=0) <= NEAR)
    return Trial(chunks[0][1], times[marked], found[unmarked], measures[unmarked], truth[unmarked])


def fit(measures: list[Array], truths: list[Array], decay: float) -> Scorer:
    """By the cross-entropy, on standardised measures. The result takes them as they are."""
    judged = ~np.isnan(truth := np.concatenate(truths))
    given, truth = np.concatenate(measures)[judged], truth[judged].astype(np.float32)
    mean, deviation = given.mean(0), given.std(0) + np.float32(1e-6)
    inputs = np.column_stack([(given - mean) / deviation, np.ones(len(given), np.float32)])
    width = inputs.shape[1]

    def unpacked(parameters: Array) -> tuple[Array, Array, Array]:
        hidden, output, linear = np.split(parameters.astype(np.float32), [width * UNITS, (width + 1) * UNITS])
        return hidden.reshape(width, UNITS), output, linear

    def loss(parameters: Array) -> tuple[float, Array]:
        hidden, output, linear = unpacked(parameters)
        units = np.tanh(inputs @ hidden)
        odds = units @ output + inputs @ linear
        errors = (sigmoid(odds) - truth) / len(truth)
        gradients = (inputs.T @ (errors[:, None] * output * (1 - units**2))).ravel(), errors @ units, errors @ inputs
        value = np.mean(np.logaddexp(0, odds) - truth * odds, dtype=np.float64) + decay / 2 * parameters @ parameters
        return float(value), np.concatenate(gradients) + decay * parameters

    def unstandardised(weights: Array) -> Array:
        scaled = (weights[:-1].T / deviation).T
        return np.ascontiguousarray(np.concatenate([scaled, weights[-1:] - mean @ scaled]))

    start = np.random.default_rng(0).normal(0, 0.1, (width + 1) * UNITS + width)
    hidden, output, linear = unpacked(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}).x)
    return Scorer(unstandardised(hidden), output, unstandardised(linear))


def train(searches: list[Trial]) -> dict[str, Scorer]:
    first = fit([each.measures for each in searches], [each.truth for each in searches], DECAY["first"])
    measures, truths = [], []
    for each in searches:
        odds = first(each.measures)
        if (hopeful := odds > evidence.HOPELESS).any():
            peers = evidence.against_peers(each.found[hopeful], odds[hopeful], each.call, each.marks)
            measures.append(np.hstack([peers, each.measures[hopeful]]))
            truths.append(each.truth[hopeful])
    return {"first": first, "second": fit(measures, truths, DECAY["second"])}


def save(scorers: dict[str, Scorer], path: Path) -> None:
    arrays = {f"{name}.{layer}": values for name, scorer in scorers.items() for layer, values in vars(scorer).items()}
    path.write_bytes(safetensors.numpy.save(arrays))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a folder of short files, each of one animal or object")
    parser.add_argument("--backgrounds", type=Path, nargs="+", required=True, help="folders of soundscapes and noises")
    parser.add_argument("--others", type=Path, nargs="+", required=True, help="folders of speech and music")
    parser.add_argument("--scenes", type=int, default=1600)
    parser.add_argument("--out", type=Path, default=scoring.WEIGHTS)
    options = parser.parse_args()
    stock = Stock(read_folders([options.clips]), read_folders(options.backgrounds))
    scenes = (build(KINDS[seed % len(KINDS)], stock, np.random.default_rng(seed)) for seed in range(options.scenes))
    with parallel.single_blas():
        searches = list(trials(scenes, stock))
        save(train([*searches, *empty_trials(searches, read_folders(options.others, MOST_EMPTY_S / 2))]), options.out)


if __name__ == "__main__":
    main()
