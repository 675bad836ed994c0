"""Sounds that a folder of recordings seldom has enough of: notes, calls, barks, pulses, clatter and steady noise."""

from collections.abc import Callable

import numpy as np
import scipy.fft

from unmingle.dsp.arrays import Array
from unmingle.training.effects import colour, log_uniform, wander

Random = np.random.Generator


def notes(random: Random, rate: int, length: int) -> Array:
    """An instrument that plays one line, bowed or struck."""
    centre, span = random.uniform(40, 82), random.uniform(2, 7)
    pace, vibrato = log_uniform(random, 0.15, 1.2), random.uniform(0, 0.015) * random.integers(2)
    decay = random.choice([0, 0, log_uniform(random, 1, 12)])
    partials = np.arange(1, 41) ** -random.uniform(0.5, 2) * np.exp(random.normal(0, 0.6, 40))
    partials[1::2] *= random.choice([1, 1, 0.15])

    def note() -> tuple[Array, float]:
        seconds = pace * random.choice([0.5, 1, 1, 2])
        time = np.arange(int((seconds + 0.06) * rate)) / rate
        pitch = 440 * 2 ** ((round(random.normal(centre, span)) + random.normal(0, 0.08) - 69) / 12)
        hertz = pitch * (1 + vibrato * np.sin(35 * time) + 0.003 * wander(random, len(time), 20 * seconds))
        envelope = np.minimum(time / (0.004 if decay else 0.05), 1) * np.minimum(time[::-1] / 0.06, 1)
        envelope *= np.exp(-decay * time + 0.15 * wander(random, len(time), 5 * seconds))
        sound = _harmonics(hertz / rate, partials * np.exp(random.normal(0, 0.3, 40))) * envelope
        return sound, seconds + (random.random() < 0.1) * random.exponential(0.6)

    return _events(random, rate, length, note)


def calls(random: Random, rate: int, length: int, lowest_hz: float = 150) -> Array:
    """An animal with a few kinds of gliding call."""
    pitch = log_uniform(random, min(lowest_hz, lowest_hz * rate / 4500), min(9000, rate / 2.2))
    pace = log_uniform(random, 0.05, 1)
    shapes = random.normal(0, random.uniform(0.03, 0.3), (random.integers(1, 7), random.integers(2, 8)))
    partials, pause = random.uniform(0.02, 0.7) ** np.arange(8), log_uniform(random, 0.2, 2.5)

    def call() -> tuple[Array, float]:
        seconds, shape = pace * random.uniform(0.6, 1.5), random.choice(shapes)
        place = np.linspace(0, 1, int(seconds * rate) + 2)
        glide = np.interp(place * (len(shape) - 1), np.arange(len(shape)), shape + random.normal(0, 0.03, len(shape)))
        envelope = np.sin(np.pi * place**0.7).clip(0) * np.exp(0.4 * wander(random, len(place), 8))
        sound = _harmonics(np.minimum(pitch * np.exp(glide + random.normal(0, 0.05)) / rate, 0.49), partials) * envelope
        return sound, seconds * random.uniform(1, 1.6) + (random.random() < 0.3) * random.exponential(pause)

    return _events(random, rate, length, call)


def barks(random: Random, rate: int, length: int) -> Array:
    """A few animals with rough, abrupt cries, rich in harmonics that ring in one or two resonances."""
    pitch, pace = log_uniform(random, min(220, rate / 30), min(800, rate / 10)), log_uniform(random, 0.1, 0.5)
    pause, animals = log_uniform(random, 0.3, 2), []
    for _ in range(random.integers(1, 5)):
        own, size = pitch * np.exp(random.normal(0, 0.25)), scipy.fft.next_fast_len(int(2.5 * pace * rate) + 2)
        octaves = np.log2(np.arange(1, size // 2 + 2) * rate / size / own)
        peaks = random.uniform(-0.2, 2.4, (2, 1))
        throat = (random.uniform(0.3, 1, (2, 1)) / (1 + np.square((octaves - peaks) / 0.3))).sum(0)
        animals.append((own, size, throat, log_uniform(random, 0.1, 3), random.uniform(0.05, 0.5)))

    def bark() -> tuple[Array, float]:
        own, size, throat, breath, arch = animals[random.integers(len(animals))]
        place = np.linspace(0, 1, int(pace * random.uniform(0.6, 1.6) * rate) + 2)
        rise = np.sin(np.pi * place ** random.uniform(0.3, 0.8)).clip(0)
        hertz = own * np.exp(random.normal(0, 0.08) + arch * (rise - 0.7) + 0.02 * wander(random, len(place), 30))
        voice = _harmonics(np.minimum(hertz / rate, 0.4), np.arange(1, 21) ** -0.7)
        sound = (voice + breath * random.normal(size=len(place))) * rise**2
        wait = random.exponential(pause) * (random.random() < 0.5)
        return scipy.fft.irfft(scipy.fft.rfft(sound, size) * throat, size), 1.6 * len(place) / rate + wait

    return _events(random, rate, length, bark)


def pulses(random: Random, rate: int, length: int) -> Array:
    """A heart, a drum or a knock: a few damped shapes in a cycle."""
    period, jitter = log_uniform(random, 0.15, 1.0), log_uniform(random, 0.01, 0.3)
    shapes = []
    for _ in range(random.integers(1, 4)):
        hertz = log_uniform(random, min(30, rate / 60), rate / random.choice([8, 40]))
        time = np.arange(int(rate * log_uniform(random, 1.5, 12) / min(hertz, 150)) + 4) / rate
        tone = np.sin(2 * np.pi * hertz * time + random.uniform(0, 6))
        envelope = np.sin(np.pi * (time / time[-1]) ** random.uniform(0.25, 1)) ** 2
        shapes.append((tone * envelope * random.uniform(0.3, 1), envelope * log_uniform(random, 0.003, 0.5)))
    turns = iter(range(length))

    def pulse() -> tuple[Array, float]:
        tone, breath = shapes[next(turns) % len(shapes)]
        return tone + breath * random.normal(size=len(tone)), period * np.exp(random.normal(0, jitter))

    return _events(random, rate, length, pulse)


def clatter(random: Random, rate: int, length: int) -> Array:
    """A few objects that ring when they are struck, at irregular times."""
    pitch, ring_s = log_uniform(random, rate / 60, rate / 4), log_uniform(random, 0.01, 0.15)
    objects = pitch * np.exp(random.normal(0, 0.7, (random.integers(1, 8), 6)))  # Modes that are too high alias.
    pause, roughness = log_uniform(random, 0.2, 1.5), log_uniform(random, 0.05, 2)
    time = np.arange(int(5 * ring_s * rate) + 2, dtype=np.float32) / rate

    def strike() -> tuple[Array, float]:
        modes = np.sin(np.outer(2 * np.pi * random.choice(objects), time).astype(np.float32))
        knock = roughness * random.standard_normal(len(time), np.float32) * np.exp(-4 * time / ring_s)
        sound = (random.exponential(0.4, 6) @ modes + knock) * np.exp(random.normal(0, 0.6) - time / ring_s)
        return sound, random.exponential(0.08 if random.random() < 0.4 else pause)

    return _events(random, rate, length, strike)


def noise(random: Random, rate: int, length: int) -> Array:
    """Wind, hiss or a machine: coloured noise that may swell, over a hum that it may have."""
    layers = [colour(random, random.standard_normal(length, np.float32), rate, 8, random.uniform(-7, 1)) for _ in "ab"]
    pace, depth = log_uniform(random, 0.3, 12) * length / rate, random.uniform(0, 0.8) * random.integers(2)
    sound = sum(layer / layer.std() * np.exp(depth * wander(random, length, pace)) for layer in layers)
    if random.random() < 0.35:
        hertz = log_uniform(random, 25, 300) * (1 + log_uniform(random, 1e-4, 0.02) * wander(random, length, 20))
        hum = _harmonics(np.minimum(hertz / rate, 0.2), np.exp(random.normal(0, 1.2, 40)) / np.arange(1, 41))
        sound = sound + hum / hum.std() * log_uniform(random, 0.3, 5)
    return np.asarray(sound, np.float32)


def hiss(random: Random, rate: int, length: int) -> Array:
    """A microphone's or a tape's own noise, from white to brown."""
    return colour(random, random.standard_normal(length, np.float32), rate, 2, random.uniform(-6, 0))


def tones(random: Random, rate: int, length: int) -> Array:
    """A held note or chord, as an organ or a tuner gives it."""
    pitches = log_uniform(random, 100, 2000) * 2 ** (random.choice(20, random.integers(1, 5), replace=False) / 12)
    partials = random.uniform(0, 0.7) ** np.arange(8)
    chord = [_harmonics(np.full(length, min(pitch / rate, 0.45)), partials) for pitch in pitches]
    return np.array(chord, np.float32).sum(0)


def _harmonics(cycles_per_sample: Array, partials: Array) -> Array:
    partials = partials[: max(int(0.48 / cycles_per_sample.max()), 1)]
    phases = np.exp(1j * np.arange(len(partials)) ** 2)
    period = np.fft.irfft(np.r_[0, partials * phases], 16384)
    return period[(np.cumsum(cycles_per_sample) * 16384).astype(np.int64) % 16384] * 8192


def _events(random: Random, rate: int, length: int, event: Callable[[], tuple[Array, float]]) -> Array:
    """Events one after another, each with the seconds until the next, over a faint hiss."""
    sound, start = np.zeros(length, np.float32), 0
    while start < length:
        samples, seconds = event()
        sound[start : start + len(samples)] += samples[: length - start] * np.exp(random.normal(0, 0.3))
        start += int(seconds * rate) + 1
    return sound + random.standard_normal(length, np.float32) * np.float32(
        sound.std() * log_uniform(random, 3e-4, 0.03)
    )


KINDS = {
    "notes": notes,
    "tones": tones,
    "calls": calls,
    "barks": barks,
    "pulses": pulses,
    "clatter": clatter,
    "steady": noise,
    "hiss": hiss,
}
