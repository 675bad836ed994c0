"""Made-up animals, and recorded ones: each gives a new rendition of its call whenever it is asked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.random import Generator

from unmingle.dsp.arrays import Array

Voice = Callable[[float, float, float], Array]
"""Gives the samples of one call, for factors on its pitch and its length, and a mood around 0 that bends its shape."""


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def curve(knots: Array, length: int) -> Array:
    return np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots)


@dataclass(frozen=True)
class Note:
    seconds: float
    log_hz: Array  # Knots of the pitch contour.
    bend: Array  # What a mood of 1 adds to them.
    log_gain: Array
    harmonics: Array  # Their amplitudes.
    buzz_hz: float
    buzz_depth: float
    roughness: float  # Jitter of the phase, which turns a whistle into a hiss.

    @classmethod
    def draw(cls, random: Generator, seconds: float, hertz: float) -> Note:
        contour = np.log(hertz) + random.normal(0, log_uniform(random, 0.02, 0.35), random.integers(2, 6))
        count = random.choice([1, 2, 3, 8]) if hertz > 1800 else random.integers(2, 14)
        harmonics = np.exp(random.normal(0, 0.8, count) - np.arange(count) * random.uniform(0.1, 6 / count))
        buzz = log_uniform(random, 20, 200), random.choice([0, 0, random.uniform(0.01, 0.12)])
        roughness = random.choice([0, 0, log_uniform(random, 0.01, 0.4)])
        return cls(
            seconds,
            contour,
            random.normal(0, 0.025, len(contour)),
            random.normal(0, 0.5, 4),
            harmonics,
            *buzz,
            roughness,
        )

    def render(self, random: Generator, rate: int, pitch: float, length: float, mood: float, looseness: float) -> Array:
        def varied(values: Array, deviation: float) -> Array:
            return values + random.normal(0, deviation * looseness, len(values))

        count = max(round(self.seconds * length * np.exp(random.normal(0, 0.08 * looseness)) * rate), 16)
        buzz = self.buzz_depth * np.sin(2 * np.pi * self.buzz_hz * np.arange(count) / rate + random.uniform(0, 7))
        hertz = pitch * np.exp(curve(varied(self.log_hz + mood * self.bend, 0.02), count) + buzz)
        phase = np.cumsum(2 * np.pi * hertz / rate + random.normal(0, self.roughness, count))
        gains = self.harmonics * np.exp(varied(0 * self.harmonics, 0.4))
        tone = sum(gain * np.sin(n * phase) * (n * hertz < 0.48 * rate) for n, gain in enumerate(gains, 1))
        return tone * np.exp(curve(varied(self.log_gain, 0.35), count)) * np.hanning(count) ** 0.4


def singer(random: Generator, rate: int, seconds: float, hertz: float, looseness: float, notes: int = 1) -> Voice:
    """A call of one note, or a song of several."""
    shares = random.dirichlet(np.full(notes, 3))
    tune = [Note.draw(random, seconds * share, hertz * np.exp(random.normal(0, 0.15))) for share in shares]
    pauses = random.uniform(0.05, 0.7, notes) * (np.arange(notes) > 0)

    def sing(pitch: float, length: float, mood: float) -> Array:
        sung = [note.render(random, rate, pitch, length, mood, looseness) for note in tune]
        return np.concatenate(
            [np.pad(each, (int(pause * len(each)), 0)) for each, pause in zip(sung, pauses, strict=True)]
        )

    return sing


def triller(random: Generator, rate: int, hertz: float, looseness: float) -> Voice:
    """One note, repeated a varying number of times."""
    note, usual = Note.draw(random, log_uniform(random, 0.015, 0.1), hertz), random.integers(5, 18)
    pause, spread = int(note.seconds * random.uniform(0.2, 1.2) * rate), random.uniform(0.05, 0.35)

    def trill(pitch: float, length: float, mood: float) -> Array:
        count = max(round(usual * np.exp(random.normal(0, spread))), 3)
        notes = [
            np.pad(note.render(random, rate, pitch, length, mood, looseness / 2), (pause, 0)) for _ in range(count)
        ]
        samples = np.concatenate(notes)[pause:]
        return samples * np.exp(curve(random.normal(0, 0.3, 3), len(samples)))

    return trill


def bat(random: Generator, rate: int, end_hz: float, looseness: float) -> Voice:
    """A sweep down that flattens out. Its top fades first with distance."""
    seconds = log_uniform(random, 0.0015, 0.012)
    span, bend, overtone = random.uniform(0.1, 1.5), random.uniform(0.5, 5), log_uniform(random, 0.02, 1.5)

    def call(pitch: float, length: float, mood: float) -> Array:
        time = np.linspace(0, 1, round(seconds * length * rate))
        hertz = pitch * end_hz * (1 + span * np.exp(random.normal(0.15 * mood, 0.1)) / length * np.exp(-bend * time))
        phase, fading = np.cumsum(2 * np.pi * hertz / rate), random.uniform(0, 1.5 * looseness)
        tones = (
            g * np.sin(n * phase) * (n * hertz < rate / 2) * (n * hertz / end_hz) ** -fading
            for n, g in ((1, 1), (2, overtone))
        )
        return sum(tones) * np.hanning(len(time)) ** 0.7

    return call


def recorded(random: Generator, renditions: Sequence[Array], looseness: float) -> Voice:
    """Real renditions in turn, each played at a wavering speed and level."""
    turns = iter(np.resize(random.permutation(len(renditions)), 1000))

    def play(pitch: float, length: float, mood: float) -> Array:
        samples = renditions[int(next(turns))]
        speeds = pitch * np.exp(curve(random.normal(0, 0.02 * looseness, 4), round(len(samples) / pitch)))
        played = np.interp(np.cumsum(speeds), np.arange(len(samples)), samples, right=0)
        return played * np.exp(curve(random.normal(0, 0.3 * looseness, 5), len(played)))

    return play


def in_turn(kinds: Sequence[Voice]) -> Voice:
    """An animal with several kinds of call."""
    turns = cycle(kinds)
    return lambda pitch, length, mood: next(turns)(pitch, length, mood)
