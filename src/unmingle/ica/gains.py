"""The gains (Eq. 9 and 10), as each source's share λᵢ²/Σλⱼ² of the mixture's power.

Eq. 13 takes the gains from the current parts, which were themselves made to fit the current gains, so it mostly
confirms what it is given. Here they come from the mixture alone. At each frequency, a source's power has some
distribution over time. Adding independent sources at trial gains predicts the mixture's, and the gains are those that
predict it best.
"""

from collections.abc import Sequence

import numpy as np

from unmingle.arrays import Array
from unmingle.frames import Stft, power
from unmingle.ica.bands import spectrum_at
from unmingle.ica.basis import QUANTILES, Basis
from unmingle.metrics import energy

FRAME_S = 0.128
COMPRESSION = 0.3
"""Powers are compared at this exponent, between their logarithm, which heeds empty bands, and their own peaks."""
EVIDENCE = 30.0
"""The likelihood of the gains is their misfit to the minus this, for a mixture of 4 s or more."""
SPREAD_DB = 5.0
"""The scale of the Laplacian prior on a source's level against the others."""

_TRIALS_DB = np.arange(-45, 46, 1.5)


def level_quantiles(samples: Array, rate: int) -> Array:
    """(`QUANTILES`, bands): quantiles over time of the power per hertz, in even bands from 0 to half the rate."""
    hop = max(round(FRAME_S * rate / 2), 32)
    powers = np.sort(power(Stft(2 * hop, hop).analyse(samples)), axis=0)
    return powers[((np.arange(QUANTILES) + 0.5) / QUANTILES * len(powers)).astype(int)] * (2 / hop / rate)


def power_below(basis: Basis, hertz: float) -> float:
    """The share of the source's power that lies below `hertz`."""
    return float(spectrum_at(basis, np.linspace(0, hertz, 4096)).mean() * hertz)


def estimate_shares(mixture: Array, rate: int, bases: Sequence[Basis]) -> Array:
    """Each source's share of the power of a 1-D `mixture` that has no pauses and is not silent."""
    observed = level_quantiles(mixture, rate) * (len(mixture) / energy(mixture))
    hertz = np.linspace(0, rate / 2, observed.shape[1])
    floor = 2e-5 / rate
    observed = (observed + floor) ** COMPRESSION
    levels = []
    for index, basis in enumerate(bases):
        bands = np.rint(hertz * (2 / basis.rate) * (basis.levels.shape[1] - 1)).astype(int)
        # Each source steps through its quantiles at its own odd stride, so that they meet as if independent.
        order = (np.arange(QUANTILES) * (1 + 6 * index) + 3 * index) % QUANTILES
        levels.append(basis.levels[order][:, bands] / power_below(basis, rate / 2) + floor)

    count = len(bases)
    evidence = EVIDENCE * min(len(mixture) / rate / 4, 1)
    shares = np.full(count, 1 / count)
    trials = _share(_TRIALS_DB, count).astype(np.float32)[:, None, None]
    for index in [0] if count == 2 else [*range(count)] * 2:
        shares[index] = 0
        shares /= shares.sum()
        others = np.tensordot(shares.astype(np.float32), levels, 1)
        predicted = np.sort(trials * levels[index] + (1 - trials) * others, axis=1) ** COMPRESSION
        misfit = np.square(predicted - observed).mean(axis=(1, 2), dtype=np.float64) + 1e-30
        posterior = (misfit / misfit.min()) ** -evidence * np.exp(-np.abs(_TRIALS_DB) / SPREAD_DB)
        share = _share(posterior @ _TRIALS_DB / posterior.sum(), count)
        shares *= 1 - share
        shares[index] = share
    return shares


def _share(level_db: Array, count: int) -> Array:
    """The share of a source that is `level_db` above the mean of the other `count` − 1."""
    return 1 / (1 + (count - 1) * 10 ** (-level_db / 10))
