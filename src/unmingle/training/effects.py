"""Random changes that make one recording stand for many."""

from collections.abc import Mapping

import numpy as np
import scipy.fft

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import grid
from unmingle.dsp.smoothing import moving_mean
from unmingle.dsp.stft import power

Random = np.random.Generator


def draw[Key](random: Random, odds: Mapping[Key, float]) -> Key:
    """One of the keys, each as often as its odds say."""
    sums = np.cumsum(list(odds.values()))
    return list(odds)[int(np.searchsorted(sums, random.random() * sums[-1]))]


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def wander(random: Random, length: int, turns: float) -> Array:
    """A line through about `turns` standard normal points."""
    points = random.normal(size=int(turns) + 2)
    return np.interp(np.linspace(0, len(points) - 1, length), np.arange(len(points)), points).astype(np.float32)


def bursts(random: Random, length: int, rate: int) -> Array:
    """An envelope that is zero but for a few abrupt sounds, each of which may come several times in a row."""
    envelope = np.zeros(length, np.float32)
    for start in random.integers(length, size=random.integers(3, 10)):
        size = int(log_uniform(random, 0.08, 0.8) * rate) + 2
        shape = np.minimum(np.arange(size) / (log_uniform(random, 0.001, 0.03) * rate), 1) * np.geomspace(1, 0.02, size)
        for lag in np.cumsum(random.exponential(0.1 * rate, random.choice([1, 1, 2, 5]))).astype(int):
            stretch = envelope[start + lag :][:size]
            stretch += random.uniform(0.3, 1) * shape[: len(stretch)]
    return envelope


def colour(
    random: Random,
    samples: Array,
    rate: int,
    ripple_db: float,
    tilt_db: float = 0,
    reverb_s: float = 0,
    room: Array | None = None,
) -> Array:
    """Filter with a smooth random curve that slopes by `tilt_db` an octave.

    `reverb_s` adds a random echo of that length, and `room` is a measured response. Either wraps round to the start.
    """
    size = scipy.fft.next_fast_len(len(samples), real=True)
    spectrum = scipy.fft.rfft(samples, size)
    octaves = np.linspace(-10, 0, 14)
    curve = 10 ** ((random.normal(0, ripple_db, len(octaves)) + tilt_db * (octaves + 5)) / 20)
    spectrum *= np.interp(np.linspace(0, 1, len(spectrum)), 2**octaves, curve).astype(np.float32)
    if room is not None:
        spectrum *= scipy.fft.rfft(room, size)
    if reverb_s:
        tail = random.normal(size=int(reverb_s * rate)) * np.geomspace(1, 1e-3, int(reverb_s * rate))
        spectrum *= 1 + scipy.fft.rfft((tail / np.linalg.norm(tail) * log_uniform(random, 0.15, 1)).astype("f"), size)
    return scipy.fft.irfft(spectrum, size)[: len(samples)]


def brighten(random: Random, samples: Array, rate: int, top_hz: float) -> Array:
    """Repeat the last octave under `top_hz` above it, fading, so that bandwidth does not tell the sources apart."""
    size = scipy.fft.next_fast_len(len(samples), real=True)
    spectrum = scipy.fft.rfft(samples, size)
    width, fade = int(top_hz / 2 / rate * size), 10 ** (random.uniform(-11, -3) / 20)
    for start in range(2 * width, len(spectrum), width):
        above = spectrum[start : start + width]
        above += fade * spectrum[start - width :][: len(above)]
    return scipy.fft.irfft(spectrum, size)[: len(samples)]


def low_pass(samples: Array, rate: int, top_hz: float) -> Array:
    """(..., length) samples with nothing above `top_hz`, as a resampler or a codec leaves them."""
    size = scipy.fft.next_fast_len(samples.shape[-1], real=True)
    spectrum = scipy.fft.rfft(samples, size)
    spectrum *= np.clip(20 * (1 - np.linspace(0, rate / 2 / top_hz, spectrum.shape[-1], dtype=np.float32)), 0, 1)
    return scipy.fft.irfft(spectrum, size)[..., : samples.shape[-1]]


def matched(samples: Array, other: Array, rate: int) -> Array:
    """The `samples` at their own level, but with the mean spectrum of the `other`, to within a few hundred hertz."""
    size = scipy.fft.next_fast_len(len(samples), real=True)
    spectra = scipy.fft.rfft([samples, other], size)
    edges = np.arange(0, spectra.shape[1], 300 * size // rate)
    own, wanted = np.add.reduceat(power(spectra), edges, axis=1) + 1e-12
    gains = np.sqrt(wanted / wanted.sum() * own.sum() / own).clip(0.1, 10)
    curve = np.interp(np.arange(spectra.shape[1]), edges + edges[1] / 2, gains).astype(np.float32)
    return scipy.fft.irfft(spectra[0] * curve, size)[: len(samples)]


def steadied(random: Random, samples: Array, rate: int) -> Array:
    """Steady noise with the long-term spectrum of `samples`, to within a few hertz."""
    powers = moving_mean(np.square(np.abs(scipy.fft.rfft(samples))), 2 * len(samples) // rate)
    white = scipy.fft.rfft(random.standard_normal(len(samples), np.float32))
    return scipy.fft.irfft(white * np.sqrt(powers.clip(0) / len(samples)), len(samples))


def without_floor(samples: Array, rate: int) -> Array:
    """The events alone: whatever is not well above its frequency's usual level is turned down."""
    stft = grid(rate).stft
    powers = power(spectra := stft.analyse(samples))
    floor = 12 * np.quantile(powers, 0.25, axis=0)  # Steady noise passes this in one bin of thirty.
    return stft.synthesise(spectra * (1 - floor / (np.maximum(moving_mean(powers, 1), floor) + 1e-20)), len(samples))


def excerpt(random: Random, samples: Array, length: int) -> Array:
    """`length` samples from a random start, going round again if they run out."""
    start = random.integers(len(samples) - length + 1 if len(samples) >= length else len(samples))
    return np.resize(np.roll(samples, -start), length) if start + length > len(samples) else samples[start:][:length]
