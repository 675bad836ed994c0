"""Example audio, cut into windows, and the statistics that a basis keeps of it."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmingle.dsp.arrays import Array
from unmingle.dsp.metrics import energy
from unmingle.dsp.stft import Stft, power
from unmingle.errors import UnmingleError
from unmingle.methods.ica import density
from unmingle.methods.ica.bands import resample, without_pauses, without_rumble
from unmingle.methods.ica.basis import MAX_TAPS, Basis
from unmingle.methods.ica.gains import typical_shapes

WINDOW_S = 0.064
DEFAULT_MIN_TAPS = 256
"""At low rates the default window grows to hold this many samples."""
SAMPLES_PER_TAP = 16
"""Short examples get a shorter window, so that the filters do not learn them by heart."""
MAX_RATE = 48_000
FLOOR = 1e-4
"""The power of the white noise added to the examples. It gives a tone or an empty band a density."""
DESCRIBED_WINDOWS = 8192  # The final densities are fitted to this many.
BARS, HISTOGRAM_RANGE = 81, (-5, 5)  # The range is in standard deviations. An odd count puts a bar on the peak at 0.


class Windows:
    """Mono clips at the filters' rate and at unit variance, with no rumble and no pauses."""

    def __init__(self, clips: Sequence[Array], rate: int, window_s: float | None = None) -> None:
        if window_s is None:
            window_s = max(WINDOW_S, DEFAULT_MIN_TAPS / rate)
        elif not 0 < window_s < np.inf:
            raise UnmingleError(f"the window is {window_s} s; give a length above zero, such as {WINDOW_S}")
        peak = max(np.abs(clip).max(initial=0) for clip in clips) or 1.0
        samples = np.concatenate([without_rumble(clip / peak, rate) for clip in clips if len(clip)])
        samples = without_pauses(samples, rate)
        samples /= (energy(samples) / len(samples)) ** 0.5 or 1.0

        stft = Stft(1024, 512)
        mean_power = power(stft.analyse(samples)).sum(axis=0) / len(samples)
        self._spectrum = (mean_power + FLOOR) * (2 / rate)
        self._spectrum_hz = np.linspace(0, rate / 2, stft.bins, dtype=np.float32)

        self.rate = max(min(rate, MAX_RATE, int(MAX_TAPS / window_s)), 1)
        samples = resample(samples, rate, self.rate)
        self.taps = max(min(round(window_s * self.rate), MAX_TAPS, len(samples) // SAMPLES_PER_TAP), 4)
        samples = np.resize(samples, max(len(samples), 64 * self.taps))
        self._random = np.random.default_rng(0)
        samples += FLOOR**0.5 * self._random.standard_normal(len(samples), np.float32)
        self._shapes = typical_shapes(samples, self.rate)
        self._windows = sliding_window_view(samples, self.taps)

    def draw(self, count: int) -> Array:
        """(count, N): windows that start at random samples."""
        return self._windows[self._random.integers(len(self._windows), size=count)]

    def describe(self, filters: Array) -> Basis:
        """The basis that has these filters, rescaled, and densities fitted to their outputs."""
        coefficients = self.draw(DESCRIBED_WINDOWS) @ filters.T
        deviations = np.sqrt(np.square(coefficients).mean(axis=0))
        filters = filters / deviations[:, None]
        order = np.argsort(-np.square(np.linalg.inv(filters)).sum(axis=0))
        coefficients = (coefficients / deviations)[:, order]
        exponents, scales = density.refit(coefficients, np.full(self.taps, density.FIRST_EXPONENT, np.float32), steps=5)
        edges = np.linspace(*HISTOGRAM_RANGE, BARS + 1, dtype=np.float32)
        counts = np.array([np.histogram(column, BARS, HISTOGRAM_RANGE)[0] for column in coefficients.T], np.float32)
        return Basis(
            rate=self.rate,
            filters=filters[order],
            exponents=exponents,
            scales=scales,
            histograms=counts / (len(coefficients) * np.diff(edges)),
            histogram_edges=edges,
            spectrum=self._spectrum,
            spectrum_hz=self._spectrum_hz,
            shapes=self._shapes,
        )
