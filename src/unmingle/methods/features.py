"""What the refiner and the blind networks see of a mixture.

Every feature is a ratio, so the level of the mixture does not matter, and is pooled over the channels. Each is then
shifted and scaled to lie mostly between -2 and 2. The weights were trained on these very numbers, in this order: a
change to either needs new training, and breaks the tuned files that users have saved.
"""

from typing import Any, NamedTuple

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import Grid

DEPTH = 1e-7  # Log powers stop 70 dB under the mean, and frames that are quieter than that count as silence.
NOMINAL_BINS = 256  # A frame's power is divided by this at every rate, so that empty high bins do not change a level.
MOST_LOUDNESS = 6  # Reached 39 dB above the mean, by little but a pure tone.


class MixtureFeatures(NamedTuple):
    """Each is (frames, cells)."""

    level: Array  # The log power, against the mixture's mean.
    contrast: Array  # The log power, against what is typical of this cell.
    loudness: Array  # A compressed power, which tells loud cells apart better than a logarithm does.
    timing_real: Array  # The phase step from the next bin up, which tells when in the frame the sound lies.
    timing_imag: Array
    pitch_real: Array  # The phase step from the last frame, which tells where in the bin its frequency lies.
    pitch_imag: Array


def describe_mixture(
    spectra: Array, before: Array, logs: Array, level: float | Array, typical: Array, cells: Grid
) -> MixtureFeatures:
    """The features of (channels, frames, bins) `spectra`. `before` is the frame before those.

    `logs` is their `log_power` against `level`, and `typical` is its mean over time.
    """
    unit = np.asarray(level**-0.5, np.float32)
    scaled = spectra * unit
    earlier = np.concatenate([before, spectra[:, :-1]], axis=1) * unit
    earlier[..., 1::2] *= -1  # In half a frame, the centre frequency of an odd bin advances by half a turn.
    timing, pitch = (_phase_step(scaled, neighbour, cells) for neighbour in (np.roll(scaled, -1, axis=-1), earlier))
    return MixtureFeatures(
        level=scaled_level(logs),
        contrast=scaled_contrast(logs - typical),
        loudness=np.minimum(np.exp(0.2 * logs), MOST_LOUDNESS),  # The fifth root of the power.
        timing_real=timing.real,
        timing_imag=timing.imag,
        pitch_real=pitch.real,
        pitch_imag=pitch.imag,
    )


def log_power(powers: Array, level: float | Array, cells: Grid) -> Array:
    """The natural logarithm of each cell's power per bin, against `level`."""
    return np.log(powers / (level * cells.widths).astype(np.float32) + DEPTH)


def scaled_level(logs: Any) -> Any:
    """Most cells lie well under the mean, so 21 dB under it becomes 0. One unit is 17 dB. It takes tensors too."""
    return logs / 4 + 1.2


def scaled_contrast(logs: Any) -> Any:
    """Differences between levels are centred already, and about half as wide. One unit is 9 dB."""
    return logs / 2


def _phase_step(spectra: Array, neighbour: Array, cells: Grid) -> Array:
    """Each cell's mean phase step from `neighbour`, which is overwritten. Its modulus is 1 where all bins agree."""
    product = np.multiply(spectra, np.conjugate(neighbour, out=neighbour), out=neighbour)
    return cells.pool(product) * (1 / (cells.pool(np.abs(product)) + 1e-9))
