"""Declipping: the signal within the clipping bounds whose spectra are sparse, steady and repetitive.

Each step takes from the estimate the part of its spectra that the prior finds improbable,

    x ← clip(x − μ · STFT⁻¹(min(1, λ / v) · STFT(x)), lower, upper),

with momentum. The variance v of a bin comes from its neighbours in time and from templates that are learned from the
estimate as it improves. The threshold λ falls, so the strong partials settle before the weak ones are let in.
"""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.nmf_least_squares import Factors
from unmingle.dsp.parallel import each
from unmingle.dsp.stft import Stft, fast_size, power
from unmingle.repair.factors import Examples, on_bins
from unmingle.repair.nearby import restore_near
from unmingle.repair.timescale import half_overlapping, in_samples, sparsest_window

REACH_S = 0.4
"""Audio further than this from a clipped sample is not looked at."""

WINDOWS = ((0.5, 1.0, 2.0), (0.35, 0.7, 1.4))
"""Two descents are averaged. Each takes its windows in turn; these are their lengths, over the sparsest one."""
FRICTIONS = (0.9, 1.3)
"""One descent errs towards peaks that are too high, and the other, with less momentum, towards peaks too low."""

COARSE_RATE = 22_000
UNFOLDED = 0.97
"""The search runs on every nth sample, down to that rate, as long as this share of the energy is not folded over."""
STEP = 2.0  # μ.
LOOKAHEAD = 0.4  # Nesterov's 1 is stable only up to a step of 4/3; the heavy ball's 0 rings.
TEMPLATES_PER_WINDOW, FEWEST_TEMPLATES, MOST_WINDOWS = 0.8, 4, 30
"""The number of templates follows the length of the audio, in windows, up to so many of those."""
TEMPLATE_SHARE = 0.8
"""Of a bin's deviation, this share comes from the templates, and the remainder from the bin and its neighbours."""
MOST_GROWTH = 0.12
"""Peaks come out low under heavy clipping. With no intact samples at all, they would be raised by this share."""


@dataclass(frozen=True)
class Stage:
    """A number of steps, over which λ falls geometrically. λ is relative to the frame's mean variance."""

    steps: int
    first: float
    last: float
    momentum: float


def _stages(intact: float, friction: float) -> tuple[Stage, Stage]:
    """The search and the polish, given the share of samples that are `intact`.

    The fewer they are, the worse the conditioning: the peaks grow slowly, and take more steps and more momentum.
    """
    effort = min(0.2 + 2.5 * (1 - intact), 1)  # It is full once a third of the samples are clipped.
    momentum = 1 - friction * min(0.002 + 0.11 * intact, 0.06)
    search = Stage(steps=round(320 * effort), first=2 * effort, last=max(1e-4 * intact**2, 1e-6), momentum=momentum)
    polish = Stage(steps=120, first=max(3e-4 * intact, 1e-5), last=1.5e-7, momentum=min(momentum, 0.95))
    return search, polish


def restore_peaks(samples: Array, lower: Array, upper: Array, rate: int, examples: Examples | None = None) -> Array:
    """`samples`, with a new value wherever `lower` < `upper`."""
    return restore_near(samples, lower, upper, in_samples(REACH_S, rate), lambda seen: _solve(seen, rate, examples))


def _solve(observed: Array, rate: int, examples: Examples | None) -> Array:
    """The restored samples, from the (3, length) samples and bounds that `restore_near` gives."""
    stride = _stride(observed[0], rate)
    intact = float(np.mean(observed[1] == observed[2]))
    # Under heavy clipping a frame needs more length to hold enough intact samples, and the peaks still end up low.
    window = sparsest_window(observed[0], rate) * (1 + (1 - intact) ** 2)
    growth = 1 + MOST_GROWTH * (1 - intact) ** 3

    def estimate(index: int) -> Array:
        sizes = [window * factor for factor in WINDOWS[index]]
        search, polish = _stages(intact, FRICTIONS[index])
        # Every other sample of a clipped signal is a clipped signal too, and costs half as much to restore.
        phase = index * stride // len(WINDOWS)
        start, low, high = np.ascontiguousarray(observed[:, phase::stride])
        coarse = _descend(start, low, high, search, [size / stride for size in sizes], rate / stride, examples)
        start = _interpolate(coarse, stride, phase, observed.shape[1])
        return _descend(start, observed[1], observed[2], polish, sizes, rate, examples)

    return observed[0] + growth * (np.mean(each(estimate, range(len(WINDOWS))), axis=0) - observed[0])


def _stride(samples: Array, rate: int) -> int:
    """The thinning that brings the rate down towards COARSE_RATE and folds over no more than 3% of the energy."""
    if rate < 2 * COARSE_RATE or len(samples) < in_samples(REACH_S, rate):
        return 1
    below = np.cumsum(power(half_overlapping(512).analyse(samples)).sum(axis=0))
    return int(np.clip(len(below) // (np.searchsorted(below, UNFOLDED * below[-1]) + 1), 1, rate // COARSE_RATE))


def _interpolate(coarse: Array, stride: int, phase: int, length: int) -> Array:
    """The band-limited signal whose samples [phase::stride] are `coarse`."""
    size = fast_size(len(coarse) + 1)
    return np.roll(stride * np.fft.irfft(np.fft.rfft(coarse, size), size * stride), phase)[:length]


def _descend(
    start: Array, lower: Array, upper: Array, stage: Stage, sizes: list[float], rate: float, examples: Examples | None
) -> Array:
    """One stage, with windows of these `sizes` in turn. The result is the mean over the last two rounds."""
    intact = lower == upper
    count = max(FEWEST_TEMPLATES, round(TEMPLATES_PER_WINDOW * min(len(start) / sizes[1], MOST_WINDOWS)))
    priors = [_Prior(half_overlapping(size), intact, rate, count, examples) for size in sizes]
    averaged = 2 * len(priors)

    estimate = np.clip(start, lower, upper)
    velocity, total = np.zeros_like(estimate), np.zeros_like(estimate)
    for index, (threshold, prior) in enumerate(zip(np.geomspace(stage.first, stage.last, stage.steps), cycle(priors))):
        velocity *= stage.momentum
        moved = prior.improbable(estimate + LOOKAHEAD * velocity, float(threshold))
        moved *= -STEP
        moved += estimate
        moved += velocity
        np.minimum(np.maximum(moved, lower, out=moved), upper, out=moved)
        np.subtract(moved, estimate, out=velocity)
        estimate = moved
        if index >= stage.steps - averaged:
            total += estimate
    return total / averaged


class _Prior:
    """A Gaussian for each bin of one transform, with variances that follow the estimate."""

    def __init__(self, stft: Stft, intact: Array, rate: float, count: int, examples: Examples | None) -> None:
        self.stft = stft
        # A frame's mean variance is taken over 8 kHz at most, so that an empty band above does not lower λ.
        self.bins = stft.bins * min(1.0, 16_000 / rate)
        frames, lead = stft.count(len(intact)), stft.hop // 2
        centred = np.pad(intact, (lead, frames * stft.hop - lead - len(intact)))
        trust = (centred.reshape(frames, -1).mean(axis=1) + 0.02) ** 2
        self.factors = Factors(count, trust, np.sqrt(on_bins(examples, rate, stft.bins)) if examples else None)

    def improbable(self, samples: Array, threshold: float) -> Array:
        """STFT⁻¹(min(1, λ / v) · STFT(x)), at λ = `threshold`. It also updates the templates."""
        spectra = self.stft.analyse(samples)
        magnitude = np.abs(spectra)
        norms = np.sqrt(np.einsum("tf,tf->t", magnitude, magnitude))[:, None] + 1e-9
        # Templates fit square roots of frames of equal energy, so that weak partials and quiet frames count too.
        deviation = self.factors.fit(np.sqrt(magnitude * (1 / norms)))
        deviation *= deviation
        deviation *= norms * (2 * TEMPLATE_SHARE / (1 - TEMPLATE_SHARE))
        deviation += magnitude  # The bin itself, and half of each neighbour in time: a weight of 2 in all.
        magnitude *= 0.5
        deviation[1:] += magnitude[:-1]
        deviation[:-1] += magnitude[1:]
        variance = np.square(deviation, out=deviation)
        floor = variance.sum(axis=1, keepdims=True) * (threshold / self.bins) + 1e-12
        spectra *= np.divide(floor, np.maximum(variance, floor, out=variance), out=variance)
        return self.stft.synthesise(spectra, len(samples))
