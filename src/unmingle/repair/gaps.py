"""Gap filling with an autoregressive model whose innovations change in level.

Around a gap, e = a ∗ x is taken for Gaussian noise of slowly changing variance v. The missing samples, and in turn
the filter a, minimise Σ e² / v. Janssen's method is the case of a constant v. Letting it change keeps the start of a
note, where no filter predicts well, from bending the model or being smeared across the gap.
"""

from collections.abc import Iterator

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import lengths, mask_of, runs_of, starting_in, widen
from unmingle.dsp.nmf_least_squares import improve_activations
from unmingle.dsp.parallel import each
from unmingle.dsp.smoothing import moving_mean
from unmingle.dsp.stft import fast_size
from unmingle.repair.factors import Examples, on_bins
from unmingle.repair.timescale import in_samples, sparsest_window
from unmingle.repair.toeplitz import autocorrelation, block_inverse, conjugate_gradients, first_column, whitener

LONGEST_S = 0.2
"""The audio around a longer gap says too little about its middle."""

REACH_S = 2.0
"""No sample further than this from a gap has a say in its filling."""

GROUP_S = 0.1
"""Gaps that start in the same stretch of this length share their models."""

MODELS = ((0.65, 2.2), (1.0, 4.5), (1.6, 4.0))
"""The fillings of these models are averaged: the order, and the context on each side, over the basic order."""

SKETCH_MODEL = (0.75, 3.0)
"""The same for the first, rough filling, from which those all start."""
WINDOW_REACH_S = 0.3
"""The sparsest window is found from this much on each side."""
ORDER_PER_WINDOW = 0.28
"""The basic order, over the length of that window."""
ORDER_PER_GAP = (1.1, 50.0)
"""The basic order's limits. A filter must span its gap, and for a few samples a long one only costs time."""
GAP_TRUST = 0.3
"""In fitting the filter, the weight of a filled sample against that of an intact one."""
EXAMPLE_SHARE = 0.001
"""In the same fit, the weight of the examples' spectrum against that of the audio."""
VARIANCE_REACH_S, LEAST_VARIANCE = 0.006, 0.05
"""v is a mean over this time on each side. It is relative to its median, and has this much added."""
FILTER_STEPS, FILLING_STEPS = 10, 200
"""The most steps of conjugate gradients, for the filter and for the samples."""
TOLERANCE = 0.1
"""A step that gains less than this share of one typical squared error is lost in the filling's own uncertainty."""


def is_fillable(length: Array | int, rate: int) -> Array:
    return np.asarray(length <= round(LONGEST_S * rate))


def fill_gaps(samples: Array, gaps: Array, rate: int, wanted: slice, examples: Examples | None = None) -> Array:
    """`samples`, with those of the `gaps` filled that start in `wanted`.

    The gaps are sorted runs that do not touch. Those over LONGEST_S are left as they are, and serve as the ends of
    the recording.
    """
    fillable = is_fillable(lengths(gaps), rate)
    missing, absent = mask_of(gaps, len(samples)), mask_of(gaps[~fillable], len(samples))
    groups = list(_groups(starting_in(gaps[fillable], wanted), in_samples(GROUP_S, rate)))
    fillings = each(lambda group: _fill_group(samples, missing, absent, group, rate, examples), groups)
    restored = samples.copy()
    for group, filling in zip(groups, fillings, strict=True):
        span = slice(group[0, 0], group[-1, 1])
        np.copyto(restored[span], filling, where=missing[span], casting="same_kind")
    return restored


def _groups(gaps: Array, span: int) -> Iterator[Array]:
    """The gaps in groups, each of those that start within `span` samples of its first."""
    while len(gaps):
        count = np.searchsorted(gaps[:, 0], gaps[0, 0] + span)
        yield gaps[:count]
        gaps = gaps[count:]


def _excerpt(values: Array, start: int, stop: int, beyond: float) -> Array:
    """`values[start:stop]`, filled up with `beyond` where that reaches past either end."""
    inside = values[max(start, 0) : stop]
    return np.pad(inside, (max(-start, 0), stop - max(start, 0) - len(inside)), constant_values=beyond)


def _fill_group(
    samples: Array, missing: Array, absent: Array, group: Array, rate: int, examples: Examples | None
) -> Array:
    """The samples from the start of the group's first gap to the end of its last."""
    start, stop = int(group[0, 0]), int(group[-1, 1])
    reach = in_samples(WINDOW_REACH_S, rate)
    near = slice(max(start - reach, 0), stop + reach)
    intact = samples[near][~missing[near]].astype(np.float64)
    if not intact.size or not np.ptp(intact):
        return np.full(stop - start, intact[0] if intact.size else 0.0)
    offset, scale = intact.mean(), intact.std()
    window = sparsest_window(np.where(missing[near], 0, samples[near] - offset) / scale, rate)
    order = int(np.clip(ORDER_PER_WINDOW * window, *np.multiply(ORDER_PER_GAP, lengths(group).max())))
    order = min(order, len(intact) // 3 + 1)

    side = max(round(order * (relative + context)) for relative, context in MODELS) + 2
    known = ~_excerpt(missing, start - side, stop + side, True)
    outside = _excerpt(absent, start - side, stop + side, True)
    signal = np.where(known, _excerpt(samples, start - side, stop + side, 0) - offset, 0) / scale
    # Past an end of the recording the sound goes on unknown, and is taken to have died away some way out.
    unknown = ~known & widen(~outside, 2 * order)

    def around(relative: float, context: float) -> tuple[_Neighbourhood, slice]:
        taps = max(1, round(relative * order))
        reach = taps + round(context * order)
        cut = slice(side - reach, len(signal) - side + reach)
        neighbourhood = _Neighbourhood(signal[cut], known[cut], unknown[cut], outside[cut], taps, rate, examples)
        return neighbourhood, slice(reach, -reach)

    first, _ = around(*SKETCH_MODEL)
    margin = (len(signal) - len(first.signal)) // 2
    signal[margin:-margin] = first.sketch()
    fillings = [neighbourhood.refine()[span] for neighbourhood, span in (around(*model) for model in MODELS)]
    return np.mean(fillings, axis=0) * scale + offset


class _Neighbourhood:
    """The audio that one model sees, with the gap at its centre.

    Three masks describe its samples: the `known` ones are intact, the `unknown` ones are to be solved for, and those
    `outside` lie past an end of the recording or in a gap that is too long to fill.
    """

    def __init__(
        self,
        signal: Array,
        known: Array,
        unknown: Array,
        outside: Array,
        order: int,
        rate: int,
        examples: Examples | None,
    ) -> None:
        self.signal, self.known, self.unknown, self.outside = signal.copy(), known, unknown, outside
        self.order, self.rate, self.examples = order, rate, examples
        self.taper = np.sin(np.pi * (np.arange(len(signal)) + 0.5) / len(signal)) ** 2

    def sketch(self) -> Array:
        """A first filling, by two rounds of Janssen's method."""
        # Fading into the gaps keeps their edges out of the first spectrum.
        fade = max(1, self.order // 8)
        edges = moving_mean(moving_mean(1.0 - widen(~self.known, fade), fade // 2), fade // 2)
        if edges.sum() < 0.5 * self.known.sum():
            edges = np.ones_like(edges)
        for window in (self.taper * edges, self.taper):
            self._fill(whitener(autocorrelation(self.signal * window, self.order + 1)), np.ones(len(self.signal)))
        return self.signal

    def refine(self) -> Array:
        """A better filling than the one that the signal holds."""
        order, length = self.order, len(self.signal)
        size = fast_size(length + order)
        spectrum = np.fft.rfft(self.signal, size)

        def convolve(response: Array) -> Array:
            return np.fft.irfft(spectrum * response, size)[:length]

        column = first_column(autocorrelation(self.signal * self.taper, order + 1))
        taps = column / column[0]
        # A prediction is of use only if the recording holds all the samples that it draws on.
        complete = ~mask_of(np.r_[[[0, 0]], runs_of(self.outside)] + np.array([0, order]), length)
        # Half-whitened, the errors show onsets in the bands that hold the energy, and not only in the hiss.
        response = np.fft.rfft(taps, size)
        variance = self._variance(convolve(response / np.sqrt(np.abs(response) + 1e-12)), complete & self.known)

        if np.count_nonzero(complete & self.known) > 2 * order:
            weights = self.taper * complete * np.where(self.known, 1, GAP_TRUST) * variance**-1.5
            ridge = self._examples_power(size, weights)

            def normal(filter_: Array) -> Array:
                response = np.fft.rfft(filter_, size)
                errors = np.fft.rfft(weights * convolve(response), size)
                return np.fft.irfft(spectrum.conj() * errors + ridge * response, size)[1 : order + 1]

            inverse = block_inverse([column])
            taps[1:] += conjugate_gradients(
                lambda change: normal(np.r_[0, change]),
                -normal(taps),
                lambda v: inverse(np.r_[0, v])[1:],
                FILTER_STEPS,
                0,
            )
        self._fill(taps, 1 / variance)
        return self.signal

    def _variance(self, errors: Array, measured: Array) -> Array:
        """The local mean square of the `measured` errors over its median, drawn straight across the others."""
        if not measured.any():
            return np.ones(len(errors))
        local = moving_mean(errors[measured] ** 2, in_samples(VARIANCE_REACH_S, self.rate))
        typical = np.median(local) + 1e-4 * local.mean() + 1e-30
        return np.interp(np.arange(len(errors)), np.flatnonzero(measured), local / typical) + LEAST_VARIANCE

    def _examples_power(self, size: int, weights: Array) -> Array | float:
        """The power spectrum of the examples' nearest likeness to the signal. It joins the fit as further audio."""
        if self.examples is None:
            return 0.0
        magnitude = np.abs(np.fft.rfft(self.signal * np.sqrt(weights), size))[None]
        templates = on_bins(self.examples, self.rate, magnitude.shape[1])
        likeness = improve_activations(magnitude, templates, np.ones((1, len(templates))), updates=30) @ templates
        return EXAMPLE_SHARE * likeness[0] ** 2

    def _fill(self, taps: Array, weights: Array) -> None:
        """Set the unknown samples to minimise Σ weights · (taps ∗ signal)²."""
        runs = runs_of(self.unknown)
        part = slice(max(runs[0, 0] - self.order, 0), runs[-1, 1] + self.order)
        signal, unknown, weights = self.signal[part], self.unknown[part], weights[part]
        size = fast_size(len(signal) + self.order)
        response = np.fft.rfft(taps, size)
        weights = np.pad(weights, (0, size - len(weights)), mode="edge")

        def gradient(samples: Array) -> Array:
            errors = np.fft.irfft(response * np.fft.rfft(samples, size), size)
            return np.fft.irfft(response.conj() * np.fft.rfft(weights * errors), size)[: len(signal)][unknown]

        def curvature(change: Array) -> Array:
            spread = np.zeros(len(signal))
            spread[unknown] = change
            return gradient(spread)

        correlation = autocorrelation(taps, int(lengths(runs).max()))
        columns = {length: first_column(correlation[:length]) for length in set(lengths(runs).tolist())}
        blocks = block_inverse([columns[length] for length in lengths(runs).tolist()])
        balance = weights[: len(signal)][unknown] ** -0.5
        errors = np.fft.irfft(response * np.fft.rfft(signal, size), size)[: len(signal)]
        tolerance = TOLERANCE * float(np.median(weights[: len(signal)] * errors**2))
        signal[unknown] += conjugate_gradients(
            curvature, -gradient(signal), lambda v: balance * blocks(balance * v), FILLING_STEPS, tolerance
        )
