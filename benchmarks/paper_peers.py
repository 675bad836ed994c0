"""What the ICA method is compared with: Wiener filters, and the paper's algorithm taken literally."""

from collections.abc import Sequence

import numpy as np

from unmingle.dsp.stft import Stft, power
from unmingle.methods.ica import Basis
from unmingle.methods.ica.prior import PriorCost

LITERAL_STEP_SIZE = 3e-4
"""The paper gives none. This was best on the development split, where 1e-3 diverged."""
TINY = 1e-8  # The score has no bound at zero, so even the literal algorithm needs some ε.


def fixed_wiener(mixture: np.ndarray, examples: Sequence[np.ndarray]) -> np.ndarray:
    """One filter for the whole mixture, from the mean spectra of the examples at equal power."""
    stft = Stft(512, 256)
    spectra = np.array([power(stft.analyse(example / example.std())).mean(axis=0) for example in examples])
    return stft.synthesise(stft.analyse(mixture) * (spectra / spectra.sum(axis=0))[:, None], len(mixture))


def oracle_wiener(truth: np.ndarray, block: int) -> np.ndarray:
    """A filter of 64 taps for every `block` samples, from the spectra of the true sources in that block."""
    stft = Stft(64, 32)
    spectra = stft.analyse(truth)
    frames, count = block // stft.hop, spectra.shape[1]
    powers = np.add.reduceat(power(spectra), np.arange(0, count, frames), axis=1) + 1e-20
    masks = np.repeat(powers / powers.sum(axis=0), frames, axis=1)[:, :count]
    return stft.synthesise(masks * spectra.sum(axis=0), truth.shape[1])


def every_window(basis: Basis, length: int) -> PriorCost:
    return PriorCost(basis.filters, basis.exponents, basis.scales, length=length, hop=1, count=length - basis.taps + 1)


def tension(prior: PriorCost, coefficients: np.ndarray, gain: float) -> float:
    """The mean of −φ(s)·s over all coefficients. Eq. 11's ψ is proportional to this times the gain."""
    squares = np.square(coefficients)
    return float(np.mean(prior.weights(squares + TINY, gain) * squares)) * prior.taps / prior.hop


def equation_13(priors: Sequence[PriorCost], coefficients: Sequence[np.ndarray], gains: np.ndarray) -> np.ndarray:
    roots = np.sqrt([gain * tension(*pair, gain) for *pair, gain in zip(priors, coefficients, gains, strict=True)])
    return (roots / roots.sum()).astype(np.float32)


def with_jacobian(priors: Sequence[PriorCost], coefficients: Sequence[np.ndarray], gains: np.ndarray) -> np.ndarray:
    """A step towards the gains that maximise Eq. 7 with −log λ for each coefficient: there, each tension is 1."""
    triples = zip(priors, coefficients, gains, strict=True)
    return np.float32([gain * tension(prior, s, gain) ** (1 / prior.exponents.mean()) for prior, s, gain in triples])


def literal(mixture: np.ndarray, bases: Sequence[Basis]) -> np.ndarray:
    """A window at every sample, 300 plain steps of Eq. 8 from half the mixture, and Eq. 13 after every 10."""
    level = mixture.std() * 2**0.5  # That of two sources of unit variance at gains of one half.
    parts = np.float32([mixture / level / 2] * 2)
    priors = [every_window(basis, len(mixture)) for basis in bases]
    gains = np.float32([0.5, 0.5])
    for step in range(1, 301):
        coefficients = [prior.analyse(part) for prior, part in zip(priors, parts, strict=True)]
        first, second = (
            prior.gradient(s, prior.weights(np.square(s) + TINY, gain))
            for prior, s, gain in zip(priors, coefficients, gains, strict=True)
        )
        change = LITERAL_STEP_SIZE * gains.prod() * (second - first)
        parts += [change, -change]
        if step % 10 == 0:
            gains = equation_13(priors, coefficients, gains)
    return parts * level
