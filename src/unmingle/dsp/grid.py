"""Spectra on a grid of cells: single bins at low frequencies, and ever wider groups of bins above."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.stft import Stft, power

FRAME_S = 0.064  # Long enough to resolve the harmonics of a low voice.
SMALLEST_FRAME = 32  # In samples.
BRIEF_S = 0.16  # A sound must last for five hops, or the windows smear it.
SLOWEST_RATE = 2000  # Slower than this, a frame would hold too few samples.
LOWEST_SLOWED_RATE = 100  # A model's rate must stay among those that a file may have.
SINGLE = 128  # The lowest bins of a frame, up to this many, each get a cell of their own.
OCTAVE_CELLS = (32, 32, 16)  # In the first octave above those, in the second, and in each further one.


def frame_size(rate: int) -> int:
    """Samples in a frame of at most 64 ms. At very low rates the time doubles until there are enough of them."""
    samples = rate * FRAME_S
    while samples < SMALLEST_FRAME:
        samples *= 2
    small_factors = (2 * 3 * 5 * 7 * 11) ** 16  # A size that divides this transforms fast.
    return 4 * next(quarter for quarter in range(int(samples / 4), 0, -1) if small_factors % quarter == 0)


def pace_for(durations_s: Array, rate: int) -> int:
    """The *pace* for sounds of these durations: how many times shorter than usual the windows must be.

    It is a power of two. A brief sound is handled as a bat detector handles it, by playing it so many times slower.
    Everything else can then work as it does for ordinary sounds.
    """
    pace, typical_s = 1, float(np.median(durations_s)) if len(durations_s) else BRIEF_S
    while 0 < pace * typical_s < 0.99 * BRIEF_S and rate / pace >= 2 * SLOWEST_RATE:
        pace *= 2
    return pace


def slowed(rate: int, pace: int) -> int:
    """The rate that samples have when they are played `pace` times slower."""
    return max(round(rate / pace), LOWEST_SLOWED_RATE)


@dataclass(frozen=True)
class Grid:
    """The cells of a window that is `span` frames long.

    With 64 ms frames every bin under 2 kHz is a cell, the next two octaves have 32 cells each, and higher octaves
    have 16; longer windows have twice as many. So 48 kHz costs an eighth more than 16 kHz, not three times as much.
    """

    rate: int
    span: int

    @cached_property
    def stft(self) -> Stft:
        size = self.span * frame_size(self.rate)
        return Stft(size, size // 2)

    @cached_property
    def starts(self) -> Array:
        """Each cell's first bin. The last cell also takes the bin at half the rate."""
        octaves = [np.arange(SINGLE * self.span)]
        while (low := self.span * SINGLE // 2 << len(octaves)) < self.stft.bins:
            cells = OCTAVE_CELLS[min(len(octaves), len(OCTAVE_CELLS)) - 1] * min(self.span, 2)
            octaves.append(np.arange(low, 2 * low, low // cells))
        starts = np.concatenate(octaves)
        return starts[starts < self.stft.bins - 1]

    @cached_property
    def widths(self) -> Array:
        """The number of bins in each cell."""
        return np.diff(self.starts, append=self.stft.bins)

    @cached_property
    def weights(self) -> Array:
        """The magnitude of each cell for a flat spectrum."""
        return np.sqrt(self.widths, dtype=np.float32)

    @cached_property
    def hertz(self) -> Array:
        """The frequency at the middle of each cell."""
        return ((self.starts + (self.widths - 1) / 2) * self.rate / self.stft.size).astype(np.float32)

    def pool(self, values: Array) -> Array:
        """Sum (channels, ..., bins) over the channels and within each cell, to give (..., cells)."""
        summed = values[0] if len(values) == 1 else values.sum(0)
        single = min(SINGLE * self.span, len(self.starts) - 1)
        return np.concatenate([summed[..., :single], np.add.reduceat(summed, self.starts[single:], axis=-1)], axis=-1)

    def magnitudes(self, spectra: Array) -> Array:
        """The root of the pooled power, in which channels of opposite polarity cannot cancel."""
        return np.sqrt(self.pool(power(spectra)))

    def spectrogram(self, samples: Array, stft: Stft, at_once: int = 128) -> Array:
        """The (frames, cells) magnitudes of (channels, length) samples. Only a few frames' spectra are held at once."""
        frames = stft.frames(samples)
        starts = range(0, frames.shape[1], at_once)
        return np.concatenate([self.magnitudes(stft.transform(frames[:, at : at + at_once])) for at in starts])

    def spread(self, values: Array) -> Array:
        """Give each bin the value of its cell."""
        return np.repeat(values, self.widths, axis=-1)


@lru_cache(maxsize=64)
def grid(rate: int, span: int = 1) -> Grid:
    """One shared `Grid` for each rate and span, so that its tables are computed once."""
    return Grid(rate, span)


def interpolate(values: Array, known_hz: Array, wanted_hz: Array) -> Array:
    """Rows of `values` at other frequencies. They hold their end values outside `known_hz`."""
    place = np.interp(wanted_hz, known_hz, np.arange(len(known_hz)))
    below = place.astype(np.intp)
    above, fraction = np.minimum(below + 1, len(known_hz) - 1), (place - below).astype(np.float32)
    # Indexing with an array would give the result in column order, in which later steps are slower.
    return values.take(below, -1) * (1 - fraction) + values.take(above, -1) * fraction
