"""How well a set of sources explains a mixture: a variational bound on the evidence for that set.

In each frame every source of a set S is in one state k, with prior probability π. The log power of the mixture is
log Σ g·state, for one gain g per source, plus Laplace noise of unknown scale. For any distribution q over the states,

    log p(mixture | S) ≥ E_q[log p(mixture | states)] − KL(q ‖ π).

Here q is exact for one source at a time and a point mass for the others. The KL term is the cost of saying which
states sounded, so that neither more states nor more sources can win by flexibility alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.methods.templates import states

BAND_WEIGHT = 1.5  # How many independent observations one band counts as, against the cost of naming a state.
SOFTNESS = 0.5  # The noise density is rounded within this distance of zero.
OFF = 0.02  # The prior probability of the state in which a source is silent.
LEAST_LOG_WEIGHT = -50  # Less likely states are counted as this, which keeps clear of slow subnormal numbers.
GAIN_SPEED, LONGEST_GAIN_STEP = 2, 1.5  # A log gain moves by twice its least-squares step, and at most this far.
FAINT_BAND = 1e-3  # Bands in which a source has less than this share of its mean power do not set its first gain.
FIT_QUANTILE = 0.15  # A source starts at a gain that fits under the mixture in all but this share of the bands,
NEWCOMER_GAIN = 0.7  # times this if other sources are there already,
OTHERS_GAIN = 0.85  # whose gains are then turned down by this.


@dataclass(frozen=True)
class Codebook:
    """The spectra that one source can have, and the log probability of each."""

    states: Array  # (count, bands)
    log_prior: Array

    @classmethod
    def of(cls, spectra: Array, prior: Array) -> Codebook:
        """The codebook of (count, bands) `spectra` with these `prior` probabilities, and of one more, silent state."""
        prior = np.append((1 - OFF) * prior, [OFF]).astype(np.float32)
        return cls(np.vstack([spectra, np.zeros_like(spectra[:1])]), np.log(prior))


@dataclass(frozen=True)
class SourceFit:
    """What one source is taken to add to the mixture: its gain, and the powers of the states that it was in."""

    codebook: Codebook
    gain: np.float32
    powers: Array  # (frames, bands)
    cost: float = 0.0  # Of its states, per frame.


Explanation = Mapping[int, SourceFit]
"""The fit of each source in a set, by the source's number."""


class Evidence:
    """The bound for (frames, bands) powers of mean 1."""

    def __init__(self, powers: Array) -> None:
        self.powers, self.floor = powers, states.floor(powers)
        self.logs = np.log(powers + self.floor)

    def improve(self, fits: Explanation, order: Sequence[int]) -> tuple[float, Explanation]:
        """Update the states and the gain of each source in `order`. Returns the bound per frame, and the new fits."""
        fits, bands = dict(fits), self.logs.shape[1]
        for source in order:
            codebook, gain = fits[source].codebook, fits[source].gain
            others = sum((fit.powers for other, fit in fits.items() if other != source), np.zeros_like(self.logs))
            others += self.floor
            misfits = self._misfits(others, gain * codebook.states)
            scale = misfits.min(1).mean()  # That of the Laplace noise.
            scores = codebook.log_prior - BAND_WEIGHT * bands * misfits / scale
            best, top = scores.argmax(1), scores.max(1, keepdims=True)
            log_sums = top[:, 0] + np.log(np.exp(np.maximum(scores - top, LEAST_LOG_WEIGHT)).sum(1))
            powers = gain * codebook.states[best]
            gain = gain * self._gain_step(others, powers)
            fits[source] = SourceFit(codebook, gain, powers, -codebook.log_prior[best].mean())
        # The last source's states are summed over. The others' are fixed, and so must be paid for.
        costs = sum(fit.cost for other, fit in fits.items() if other != source)
        return float(float(log_sums.mean()) - BAND_WEIGHT * bands * (np.log(scale) - 1) - costs), fits

    def joined(self, fits: Explanation, source: int, codebook: Codebook) -> Explanation:
        """The `fits` with one more source. The others are turned down, so that it has something left to explain."""
        mean = np.exp(codebook.log_prior) @ codebook.states
        ratios = (self.powers.mean(0) + self.floor) / (mean + 1e-9)
        room = np.quantile(ratios[mean >= FAINT_BAND * mean.mean()], FIT_QUANTILE)
        gain = np.float32(room * (NEWCOMER_GAIN if fits else 1))
        quieter = {
            other: SourceFit(fit.codebook, fit.gain * np.float32(OTHERS_GAIN), fit.powers / 2)
            for other, fit in fits.items()
        }
        return {**quieter, source: SourceFit(codebook, gain, np.zeros_like(self.powers))}

    def _misfits(self, others: Array, spectra: Array) -> Array:
        """(frames, states): the mean absolute error in log power, if each of the `spectra` is added to the `others`.

        Most of a search's time goes here, so every step overwrites one array.
        """
        errors = others[:, None] + spectra
        np.subtract(np.log(errors, out=errors), self.logs[:, None], out=errors)
        np.sqrt(np.add(np.square(errors, out=errors), SOFTNESS**2, out=errors), out=errors)
        bands = errors.shape[-1]
        return errors @ np.full(bands, 1 / bands, np.float32)

    def _gain_step(self, others: Array, powers: Array) -> np.float32:
        """The factor that improves a source's gain. Its share of a cell is the slope of the log fit in the log gain."""
        share = powers / (powers + others)
        step = (share * (self.logs - np.log(powers + others))).sum() / (np.square(share).sum() + 1e-3)
        return np.exp(np.clip(GAIN_SPEED * step, -LONGEST_GAIN_STEP, LONGEST_GAIN_STEP))
