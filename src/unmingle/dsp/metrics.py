"""How near an estimate is to the truth, in decibels. Arrays of any shape count as one long signal."""

from collections.abc import Iterable

import numpy as np

from unmingle.dsp.arrays import Array

LIMIT_DB = 150.0
"""Ratios stop at plus and minus this, beyond what 32-bit samples resolve, so that every figure is finite."""


def energy(samples: Array) -> float:
    return float(np.square(samples, dtype=np.float64).sum())


def ratio_db(signal: float, other: float) -> float:
    """10 log₁₀(signal / other), for two energies. No signal is the lower limit, even against nothing."""
    if signal <= 0:
        return -LIMIT_DB
    if other <= 0:
        return LIMIT_DB
    return float(np.clip(10 * (np.log10(signal) - np.log10(other)), -LIMIT_DB, LIMIT_DB))


def snr(truth: Array, estimate: Array) -> float:
    """‖x‖² / ‖x − x̂‖²: the paper's measure."""
    return snr_and_si_sdr(*_products(truth, estimate))[0]


def si_sdr(truth: Array, estimate: Array) -> float:
    """‖αx‖² / ‖αx − x̂‖² at the best α, so that turning an estimate up or down gains nothing."""
    return snr_and_si_sdr(*_products(truth, estimate))[1]


def snr_and_si_sdr(true: float, shared: float, found: float) -> tuple[float, float]:
    """Both measures from x·x, x·x̂ and x̂·x̂, which can be summed block by block over a file of any length."""
    explained = shared**2 / true if true else 0.0  # ‖αx‖², since the best α is x·x̂ / x·x.
    return ratio_db(true, true - 2 * shared + found), ratio_db(explained, found - explained)


def _products(truth: Array, estimate: Array) -> tuple[float, float, float]:
    return energy(truth), float(np.multiply(truth, estimate, dtype=np.float64).sum()), energy(estimate)


def inner_products(blocks: Iterable[Array]) -> Array:
    """(signals, signals): the inner product of each pair of signals, which come in (signals, length) blocks."""
    return sum((rows @ rows.T for rows in blocks), np.zeros(()))
