"""Mains hum and other steady tones, found as lines in a spectrogram of long frames.

A line is hum if it sounds all the time at one level, whatever else goes on. A note of music ends, swells or wavers.
A tone that is all there is, as in a test signal, is what was recorded, and so is no hum either.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmingle.dsp.arrays import Array
from unmingle.repair.harmonics import waveform
from unmingle.repair.lines import DRIFT, Spectrogram, Tone, follow_tone, long_frames

MAINS_HZ = (50.0, 60.0)
MOST_HARMONICS = 160  # Up to 8 kHz or more. Time grows with them, and what is above is faint.
UNSEEN = 10  # Tracking finds, in the pauses, harmonics of the mains that are too faint to show as lines.
FIRST_HARMONICS = 12  # The mains are first looked for among these, where a mistuning does not yet confuse the orders.
MOST_TONES = 16  # Other than the mains. Each one takes a pass over the samples.
LOWEST_HZ = 15.0  # What lies lower is drift.
SHORTEST_S, SHORTEST_TRACKED_S = 1.5, 0.3
"""The least audio in which a tone can be found, and the least from which a known one can be taken."""

LOW, USUAL = 0.2, 0.5
"""Quantiles over time. Other sound only adds to a line, so the low one is its own level."""
CELL = 0.003
"""Lines are looked for in cells this wide, as a share of their frequency, so that they can drift a little."""
NEIGHBOURS = 10
"""The cells on each side that show a line's background."""
BACKGROUND = 0.3
"""The quantile of those that is taken for it, since other lines may be among them."""
BETWEEN = 0.2
"""The background of a harmonic is taken this share of the mains' frequency below it and above it."""
PROMINENCE, MAINS_PROMINENCE = 10.0, 5.0
"""A line's power over its background. Several lines in the mains' pattern need less."""
MAINS_RIPPLE = 2.2
"""The mains are known by their frequency, so their lines may ripple more than a `Tolerance` allows."""
MAINS_PATTERN = 0.25
"""At least this share of the mains' harmonics are steady, up to some third or later one."""
FOREGROUND = 0.03
"""Other sound must reach this share of the tones' power, or else they are what was recorded."""
BAND_BINS, STEADY = 64, 2.0
"""In a band of so many bins, a steady noise stays under this many times its usual power."""
WIDEST_LINE_HZ = 8.0
"""The furthest from its usual frequency that a drifting line is taken to reach."""


@dataclass(frozen=True)
class Tolerance:
    """How unlike an ideal hum a line may be. A ripple is its USUAL power over its LOW one."""

    ripple: float
    mistuning: float  # Of the mains, as a share of its frequency.
    shortest_s: float  # The least audio that tells a tone other than the mains from a held note.


LENIENT = Tolerance(ripple=1.6, mistuning=0.01, shortest_s=4.0)
IN_MUSIC = Tolerance(ripple=1.08, mistuning=0.003, shortest_s=10.0)


def find_hum(stretches: Sequence[Array], rate: int, tolerance: Tolerance = LENIENT) -> list[Tone]:
    """The tones to take out of one channel, given `stretches` of some seconds from all along it."""
    spectrograms = [long_frames(each, rate) for each in stretches if len(each) >= SHORTEST_S * rate and np.ptp(each)]
    lines = [_lines(frames) for frames in spectrograms]
    sightings = []
    for nominal in MAINS_HZ:
        orders = [_mains(frames, each, nominal, tolerance) for frames, each in zip(spectrograms, lines, strict=True)]
        sightings.append(Tone(nominal, tuple(sorted(set().union(*orders))), UNSEEN))
    # The two patterns share every fifth or sixth line, so a rich hum shows a little of the other one.
    mains = max(sightings, key=lambda tone: len(tone.orders))
    tones = [mains] if mains.orders else []
    if lines and sum(map(len, stretches)) >= tolerance.shortest_s * rate:
        tones += _other_tones(lines, tones, tolerance)
    if not tones:
        return []
    # A tone in a steady noise is a noisy tone. Only the mains are hum even there.
    anything, changing = np.max([_foreground(frames, tones) for frames in spectrograms], axis=0)
    if changing >= FOREGROUND:
        return tones
    return [mains] if mains.orders and anything >= FOREGROUND else []


def hum_of(samples: Array, rate: int, tones: Sequence[Tone]) -> Array:
    """The part of one channel's `samples` that is the `tones`."""
    hum = np.zeros_like(samples)
    if tones and len(samples) >= SHORTEST_TRACKED_S * rate and np.ptp(samples):
        frames = long_frames(samples, rate)
        for tone in tones:
            hum += waveform(samples - hum, rate, tone, frames)
    return hum


def _lines(frames: Spectrogram) -> Array:
    """The (count, 3) lines that last, the strongest first: each one's frequency in hertz, prominence and ripple."""
    bins = frames.power.shape[1]
    even = round(1 / CELL)  # Up to this bin, each one is a cell.
    starts = np.r_[np.arange(even), even * (1 + CELL) ** np.arange(np.log(max(bins / even, 1)) / np.log1p(CELL))]
    starts = np.unique(starts[starts < bins].astype(np.intp))
    cells = np.maximum.reduceat(frames.power, starts, axis=1)
    cells = sliding_window_view(np.pad(cells, ((0, 0), (1, 1)), "edge"), 3, axis=1).max(axis=2)
    low, usual = np.quantile(cells, [LOW, USUAL], axis=0)
    around = sliding_window_view(np.pad(low, NEIGHBOURS, "reflect"), 2 * NEIGHBOURS + 1)
    # The louder side counts, so that the edge of a band is no line.
    background = np.maximum(*(np.quantile(side, BACKGROUND, axis=1) for side in np.split(around, [NEIGHBOURS], axis=1)))
    prominence = low / (background + 1e-8 * low.max())
    found: list[list[float]] = []
    for cell in np.argsort(-low):
        if prominence[cell] >= MAINS_PROMINENCE and low[cell] >= around[cell, NEIGHBOURS - 3 : NEIGHBOURS + 4].max():
            near = slice(starts[max(cell - 1, 0)], starts[cell + 2] if cell + 2 < len(starts) else bins)
            hertz = (near.start + np.median(frames.power[:, near].argmax(axis=1))) * frames.bin_hz
            if hertz >= LOWEST_HZ and not any(_is_near(hertz, other[0]) for other in found):
                found.append([hertz, prominence[cell], usual[cell] / low[cell]])
    return np.array(found).reshape(-1, 3)


def _is_near(hertz: Array | float, other: Array | float, share: float = 2 * CELL, least_hz: float = 1.0) -> Array:
    """Whether two frequencies are within a `share` of each other, or within `least_hz`."""
    return np.abs(hertz - other) <= np.maximum(share * other, least_hz)


def _mains(frames: Spectrogram, lines: Array, nominal: float, tolerance: Tolerance) -> tuple[int, ...]:
    """The mains' harmonics that stand out, if there is a clear first or second one, or a pattern of several."""
    hertz, prominence, ripple = lines.T
    orders = np.maximum(np.rint(hertz / nominal), 1)
    fits = _is_near(hertz, orders * nominal, tolerance.mistuning, frames.bin_hz / 2 + 0.1)
    fits &= (orders <= FIRST_HARMONICS) & (ripple <= MAINS_RIPPLE)
    if not fits.any():
        return ()
    path = follow_tone(frames, Tone(nominal, tuple(sorted(set(orders[fits].astype(int).tolist())))))
    nyquist = frames.bin_hz * (frames.power.shape[1] - 1)
    every = np.arange(1, min(MOST_HARMONICS, int(nyquist / path.max())) + 1)
    for _ in range(2):  # A path along the low harmonics is too coarse to hit the high ones.
        low, usual = np.quantile(frames.at(path[:, None] * every), [LOW, USUAL], axis=0)
        between = [
            np.quantile(frames.at(path[:, None] * (every + side)), USUAL, axis=0) for side in (-BETWEEN, BETWEEN)
        ]
        stands_out = low >= MAINS_PROMINENCE / 2 * np.maximum(*between)
        steady = stands_out & (usual <= MAINS_RIPPLE * low)
        if not steady.any():
            return ()
        path = follow_tone(frames, Tone(nominal, tuple(every[stands_out].tolist())))
    is_alone = (fits & (orders <= 2) & (prominence >= PROMINENCE)).any()
    is_pattern = (np.cumsum(steady) >= np.maximum(MAINS_PATTERN * every, 3)).any()
    return tuple(every[stands_out].tolist()) if is_alone or is_pattern else ()


def _other_tones(lines: list[Array], mains: list[Tone], tolerance: Tolerance) -> list[Tone]:
    """The lines that keep their level in most stretches, other than the harmonics of the `mains`."""
    steady = [each[(each[:, 1] >= PROMINENCE) & (each[:, 2] <= tolerance.ripple), 0] for each in lines]
    known = [tone.hertz * order for tone in mains for order in tone.orders]
    tones = []
    for hertz in np.concatenate(steady).tolist():
        seen = sum(bool(_is_near(each, hertz).any()) for each in steady)
        if seen > len(lines) / 2 and not _is_near(np.array(known), hertz).any():
            known.append(hertz)
            tones.append(Tone(hertz))
    return tones[:MOST_TONES]


def _foreground(frames: Spectrogram, tones: list[Tone]) -> tuple[float, float]:
    """The power of all else that is there, and of the part of it that comes and goes, over that of the `tones`."""
    hertz = np.arange(frames.power.shape[1]) * frames.bin_hz
    is_tone = np.zeros(len(hertz), bool)
    for line in (tone.hertz * order for tone in tones for order in tone.orders):
        reach = min(DRIFT * line, WIDEST_LINE_HZ) + 5 * frames.bin_hz  # Five bins hold the window's main lobe.
        is_tone[slice(*np.searchsorted(hertz, [line - reach, line + reach]))] = True
    bands = np.add.reduceat(frames.power * ~is_tone, np.arange(0, len(hertz), BAND_BINS), axis=1)
    changing = np.maximum(bands - STEADY * np.quantile(bands, USUAL, axis=0), 0)
    tone_power = np.median(frames.power @ is_tone) + 1e-30
    return np.quantile(bands.sum(axis=1), 1 - LOW) / tone_power, np.quantile(changing.sum(axis=1), 1 - LOW) / tone_power
