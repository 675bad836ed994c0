"""The search for the sources that are present, on one chunk of samples."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmingle.activity.presence.search import SHARPNESS, SOURCE_COST, codebooks, explain
from unmingle.activity.voices.recognition import recognise
from unmingle.activity.voices.signature import Signature
from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import grid, interpolate
from unmingle.dsp.smoothing import conditioned
from unmingle.methods.templates import states
from unmingle.methods.templates.bandwidth import bandwidth_hz
from unmingle.methods.templates.model import Templates

FEWEST_FRAMES = 8  # Less sound than this, a quarter of a second, is left unexplained.
SILENT = 1e-8  # Frames under this share of the mean power are left out.
PASSBAND = 0.95  # Bands are compared up to this share of the bandwidth, under which no filter has dulled them.


def identify_chunk(
    chunk: Array, rate: int, priors: Sequence[Templates], voices: Sequence[Signature | None], costs: Mapping[int, float]
) -> tuple[Array, dict[int, Array], Array]:
    """Identify (channels, length) samples.

    Returns each source's probability; by their indices, the energy of the likely ones in each frame; and that of the
    mixture.
    """
    signal, _, scale, _ = conditioned(chunk, rate)
    cells, to_energy = grid(rate), float(scale) ** 2
    powers = np.square(cells.magnitudes(cells.stft.analyse(signal))) + 1e-20
    total = powers.sum(1, dtype=np.float64)
    sounding = total > SILENT * total.mean()
    if sounding.sum() < FEWEST_FRAMES:
        return np.zeros(len(priors)), {}, total * to_energy
    hertz, to_bands = states.bands(cells)
    usual_hz = sorted(prior.bandwidth_hz for prior in priors)[len(priors) // 2]
    top_hz = PASSBAND * min(usual_hz, bandwidth_hz(powers.mean(0) / cells.widths, cells))
    known = max(int(np.searchsorted(hertz, top_hz)), 2)  # The bands that both the mixture and most models have.
    banded = powers[sounding] @ to_bands[:, :known]
    heard = recognise(signal, rate, voices)  # A voice that is recognised costs less to add to a set.
    costs = {**costs, **{source: SOURCE_COST - log_odds / SHARPNESS for source, log_odds in heard.items()}}
    probabilities, shares = explain(banded / banded.mean(), codebooks(priors, hertz[:known]), costs)
    loudness = {source: np.zeros(len(total)) for source in shares if source >= 0}
    for source, energies in loudness.items():
        energies[sounding] = (interpolate(shares[source], hertz[:known], cells.hertz) * powers[sounding]).sum(1)
        energies *= to_energy
    return np.array([probabilities[index] for index in range(len(priors))]), loudness, total * to_energy
