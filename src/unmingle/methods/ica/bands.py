"""What the filters leave out: rumble below their band, pauses, and at high rates the audio above their band."""

from collections.abc import Sequence

import numpy as np
import scipy.fft
import soxr

from unmingle.dsp.arrays import Array, ceil_div
from unmingle.dsp.stft import Stft, power
from unmingle.methods.ica.basis import Basis

RUMBLE_HZ, RUMBLE_SHARE = 20, 1 / 400  # Rumble lies under this frequency, and under this share of the rate.
PAUSE_S, PAUSE_POWER = 0.032, 1e-4  # A pause is a stretch of this length, under this share of the mean power.
PASSBAND = 0.9  # Resamplers and recorders roll off above this share of their band.
TOP_HOP_S = 0.016  # Of the mask for the band above the filters'.


def without_rumble(samples: Array, rate: int) -> Array:
    """1-D `samples` less their offset and what lies below 20 Hz. Under 8 kHz that limit falls with the rate.

    `smoothing.drift` is quicker, but its gentle edge takes signal too, which this method could only share equally.
    """
    size = scipy.fft.next_fast_len(len(samples), real=True)
    centred = (samples - samples.mean(dtype=np.float64)).astype(np.float32)
    cosines = scipy.fft.dct(np.pad(centred, (0, size - len(samples)), "symmetric"))
    limit = size * min(2 * RUMBLE_HZ / rate, 2 * RUMBLE_SHARE)  # In terms of the DCT, which end at half the rate.
    rise = (np.arange(min(int(10 * limit) + 1, size)) / limit) ** 8
    cosines[: len(rise)] *= rise / (1 + rise)
    return scipy.fft.idct(cosines)[: len(samples)]


def without_pauses(samples: Array, rate: int) -> Array:
    """1-D `samples` less the stretches that are 40 dB below their mean power."""
    size = max(round(PAUSE_S * rate), 16)
    powers = np.add.reduceat(np.square(samples), np.arange(0, len(samples), size))
    return samples[np.repeat(powers >= PAUSE_POWER * powers.mean(), size)[: len(samples)]]


def resample(samples: Array, rate: int, new_rate: int, length: int | None = None) -> Array:
    """1-D `samples` at `new_rate`, cut or padded to `length`. By default they span at least the same time."""
    length = length or ceil_div(len(samples) * new_rate, rate)
    if new_rate != rate:
        samples = soxr.resample(samples, rate, new_rate)
    return np.pad(samples[:length], (0, max(length - len(samples), 0)))


def filters_at(basis: Basis, rate: int) -> tuple[Array, Array]:
    """Filters for audio at a `rate` no higher than the basis's own, and which of its filters they stand for.

    A window of M samples is interpolated to N by padding its DCT, so a filter is resampled by cutting its own. The M
    filters whose basis functions lie most within the narrower band are kept.
    """
    taps = max(round(basis.taps * rate / basis.rate), 2)
    if taps == basis.taps:
        return basis.filters, np.arange(taps)
    energies = np.square(scipy.fft.dct(basis.functions, norm="ortho"))
    kept = np.argsort(energies[:, taps:].sum(axis=1) / energies.sum(axis=1))[:taps]
    return scipy.fft.idct(scipy.fft.dct(basis.filters[kept])[:, :taps]), kept


def spectrum_at(basis: Basis, hertz: Array) -> Array:
    """The source's mean power per hertz. Past the band of its examples, it falls by 6 dB an octave."""
    edge = PASSBAND * basis.spectrum_hz[-1]
    last = np.median(np.interp(np.linspace(0.75 * edge, edge, 64), basis.spectrum_hz, basis.spectrum))
    beyond = last * (edge / np.maximum(hertz, edge)) ** 2
    return np.where(hertz <= edge, np.interp(hertz, basis.spectrum_hz, basis.spectrum), beyond)


def power_below(basis: Basis, hertz: float) -> float:
    """The share of the source's power that lies below `hertz`."""
    return float(spectrum_at(basis, np.linspace(0, hertz, 4096)).mean() * hertz)


def with_top_band(parts: Array, low_rate: int, mixture: Array, rate: int, bases: Sequence[Basis]) -> Array:
    """`parts` (sources, length) at the rate of the 1-D `mixture`, with the band that they lack shared among them.

    That band goes through a Wiener mask. Each source has its mean spectrum, at the level that its part has from moment
    to moment in the top octave of the band below.
    """
    parts = np.stack([resample(part, low_rate, rate, len(mixture)) for part in parts])
    hop = scipy.fft.next_fast_len(max(round(TOP_HOP_S * rate), 16 * rate // low_rate), real=True)
    stft = Stft(2 * hop, hop)
    hertz = np.linspace(0, rate / 2, stft.bins)
    top = (low_rate / 4 <= hertz) & (hertz < PASSBAND / 2 * low_rate)
    missing = stft.analyse(mixture - parts.sum(axis=0))
    least = 1e-6 * power(missing).sum(axis=1) + 1e-20
    spectra = np.stack([spectrum_at(basis, hertz) for basis in bases])
    spectra = (spectra / spectra[:, top].sum(axis=1, keepdims=True)).astype(np.float32)
    levels = np.stack([power(stft.analyse(part)[:, top]).sum(axis=1) + least for part in parts])
    levels /= levels.sum(axis=0)
    missing /= levels.T @ spectra
    for part, level, spectrum in zip(parts, levels, spectra, strict=True):
        part += stft.synthesise(missing * np.outer(level, spectrum), len(mixture))
    return parts
