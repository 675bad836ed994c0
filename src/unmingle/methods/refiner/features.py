"""What the network sees. It judges one part, the target, against all the others, and so serves any number of sources.

As with the features of the mixture, the weights and users' tuned files depend on these very numbers and their order.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import Grid
from unmingle.dsp.stft import power
from unmingle.methods.features import (
    DEPTH,
    NOMINAL_BINS,
    MixtureFeatures,
    describe_mixture,
    log_power,
    scaled_contrast,
    scaled_level,
)
from unmingle.methods.templates.bandwidth import bandwidth_of
from unmingle.methods.templates.dictionary import prepare
from unmingle.methods.templates.model import Templates
from unmingle.methods.templates.separation import SILENCE, shares


class TargetFeatures(NamedTuple):
    """The features of the target, which follow those of the mixture. Each is (frames, cells)."""

    short_mask: Array  # Its share by the short templates.
    long_mask_real: Array  # The complex gain that turns the mixture into the long templates' estimate of it.
    long_mask_imag: Array
    own_fit: Array  # The magnitude of its short templates' fit, over the mixture's.
    others_fit: Array  # The same for all other parts together. Where both are small, no model explains the cell.
    long_kept: Array  # The magnitude of its long estimate, over the mixture's.
    long_removed: Array  # The same for what that estimate leaves of the mixture.


class Profile(NamedTuple):
    """What a source's examples were like: the `STATISTICS` of its model. Each is (cells,)."""

    level: Array
    steadiness: Array
    spread: Array
    flux: Array
    roughness: Array
    is_rest: Array  # 1 for the part that has no examples, whose other features are 0.


class Averages(NamedTuple):
    """What the mixture is like over time. Each is (cells,)."""

    level: Array  # The log of the mean power.
    burstiness: Array  # That, less the mean of the log power.
    exists: Array  # 1, which tells a real cell from the zeros that pad the last band.
    portion: Array  # The target's share of the energy, by the short templates.


CHANGING = len(MixtureFeatures._fields) + len(TargetFeatures._fields)
CONSTANT = 2 * len(Profile._fields) + len(Averages._fields)  # The target's profile, the others', and the averages.
BAND = 8  # The network takes cells in bands of this many.

MOST_MASK = 3  # Where the mixture nearly cancels, the gain to an estimate can be huge, and means nothing.
RATIO_RANGE = (0.01, 8)  # Magnitude ratios matter from -40 dB to 18 dB.


@dataclass(frozen=True)
class Context:
    """The mixture's averages: over a stretch of a file, or over the recent past of live audio."""

    level: float  # The mean power of a frame, over `NOMINAL_BINS`.
    typical: Array  # The mean log power of each cell.
    constant: Array  # (parts, CONSTANT, cells)

    @classmethod
    def of(cls, magnitudes: Array, fits: Array, models: Sequence[Templates], cells: Grid) -> Context:
        """From the mixture's (frames, cells) magnitudes, and the short templates' (parts, frames, cells) fits."""
        powers = np.square(magnitudes)
        loudness = powers.sum(1)
        sounding = loudness >= DEPTH * loudness.mean()
        powers, masks = powers[sounding], shares(fits[:, sounding])
        level = float(powers.mean(0).sum()) / NOMINAL_BINS + SILENCE
        typical, mean = log_power(powers, level, cells).mean(0), log_power(powers.mean(0), level, cells)
        zeros, ones = np.zeros_like(mean), np.ones_like(mean)

        mixture_hz = bandwidth_of(magnitudes, cells)
        known = [_profile(prepare(model, cells, mixture_hz).profile) for model in models]
        rest = Profile(zeros, zeros, zeros, zeros, zeros, is_rest=ones)
        profiles = np.array(known + [rest] * (len(fits) - len(models)), np.float32)

        # For each target, the other parts' profiles are merged into one, weighted by their energies.
        energies = np.einsum("ptc,tc->pc", masks, powers) + SILENCE
        weights = energies.sum(1) * (1 - np.eye(len(fits)))
        others = np.tensordot(weights / weights.sum(1, keepdims=True), profiles, 1)
        averages = [
            Averages(
                scaled_level(mean), scaled_contrast(mean - typical), ones, portion=4 * portion - 2
            )  # From 0..1 to -2..2.
            for portion in energies / energies.sum(0)
        ]
        return cls(level, typical, np.concatenate([profiles, others, averages], axis=1, dtype=np.float32))


def _profile(statistics: Array) -> Profile:
    """Each statistic but the level loses a value that is common in sound, and is divided by about its range."""
    level, steadiness, spread, flux, roughness = statistics
    return Profile(
        level=scaled_level(np.log(NOMINAL_BINS * level + DEPTH)),
        steadiness=(steadiness - 0.6) * 3,
        spread=(spread - 1.0) * 2,
        flux=(flux - 0.6) * 4,
        roughness=(roughness - 0.4) * 5,
        is_rest=np.zeros_like(level),
    )


def describe(
    spectra: Array, before: Array, fits: Array, context: Context, cells: Grid
) -> Callable[[int, Array], Array]:
    """A function from a part and its long estimate to its features, (frames, CHANGING, cells).

    `spectra` is the mixture's (channels, frames, bins), and `before` is the frame before those. What does not depend
    on the part is computed once, here.
    """
    powers = cells.pool(power(spectra))
    logs = log_power(powers, context.level, cells)
    mixture = describe_mixture(spectra, before, logs, context.level, context.typical, cells)
    powers += 1e-9 * context.level
    magnitudes = np.sqrt(powers)
    total, masks, conjugate = fits.sum(0), shares(fits), spectra.conj()

    def of_part(part: int, long: Array) -> Array:
        long_mask = cells.pool(long * conjugate) / powers
        kept = cells.pool(power(long)) / powers
        removed = np.maximum(1 - 2 * long_mask.real + kept, 0)  # |mixture - long|² / |mixture|², multiplied out.
        features = TargetFeatures(
            short_mask=_mask(masks[part]),
            long_mask_real=_mask(long_mask.real).clip(-MOST_MASK, MOST_MASK),
            long_mask_imag=(4 * long_mask.imag).clip(-MOST_MASK, MOST_MASK),  # It is small, and centred already.
            own_fit=_ratio(fits[part] / magnitudes),
            others_fit=_ratio(np.maximum(total - fits[part], 0) / magnitudes),
            long_kept=_ratio(np.sqrt(kept)),
            long_removed=_ratio(np.sqrt(removed)),
        )
        return np.stack([*mixture, *features], 1)

    return of_part


def in_bands(features: Array) -> Array:
    """(..., features, cells) as (..., bands, features × BAND), with zeros past the last cell."""
    *leading, count, cells = features.shape
    padded = np.pad(features, [*[(0, 0)] * (features.ndim - 1), (0, -cells % BAND)]) if cells % BAND else features
    return padded.reshape(*leading, count, -1, BAND).swapaxes(-3, -2).reshape(*leading, -1, count * BAND)


def _mask(share: Array) -> Array:
    """An even split becomes 0, and nothing and everything become -1.5 and 1.5."""
    return 3 * share - 1.5


def _ratio(ratio: Array) -> Array:
    """`RATIO_RANGE` becomes -2.7 to 2.7, on a logarithmic scale on which a ratio of 1 stays 1."""
    least, most = RATIO_RANGE
    return 0.8 * np.log(np.minimum(ratio, most) + least) + 1
