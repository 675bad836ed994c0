"""How near the parts are to the true sources."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from unmingle.audio import Sound, as_recording
from unmingle.dsp.arrays import Array
from unmingle.dsp.metrics import inner_products, snr_and_si_sdr
from unmingle.errors import UnmingleError
from unmingle.io.chunks import pieces
from unmingle.io.decoding import Recording

PIECE = 1 << 16  # Samples of each recording that are held at once.


@dataclass(frozen=True)
class Score:
    """How near a part is to its true source, in decibels. `evaluate` has an example.

    SI-SDR is the SNR at the part's best scale. A gain is the part's figure less the mixture's, and is None without a
    mixture.
    """

    snr_db: float
    si_sdr_db: float
    snr_gain_db: float | None = None
    si_sdr_gain_db: float | None = None


def evaluate(truth: Sequence[Sound], parts: Sequence[Sound], *, mixture: Sound | None = None) -> list[Score]:
    """Score each part against its true source.

    Args:
        truth: The true sources, as files or Audio, all of one rate, length and number of channels.
        parts: An estimate of each, in the same order.
        mixture: What the gains are measured from. It defaults to the sum of the true sources, if there are several.

    Returns:
        A `Score` for each part, in decibels.

    >>> voice = unmingle.demo_audio()[1]["voice"]
    >>> (score,) = unmingle.evaluate([voice], [unmingle.Audio(0.9 * voice.samples, voice.rate)])
    >>> round(score.snr_db)
    20
    """
    if not truth or len(truth) != len(parts):
        raise UnmingleError(f"give one part for each true source, not {len(parts)} for {len(truth)}")
    recordings = [as_recording(each) for each in (*truth, *parts, *([] if mixture is None else [mixture]))]
    first, count = recordings[0], len(truth)
    for each in recordings:
        if (each.rate, each.channels) != (first.rate, first.channels):
            raise UnmingleError(f"{each.name} and {first.name} differ in rate or channels")
    blocks = _side_by_side(recordings)
    if mixture is None:
        blocks = (np.vstack([rows, rows[:count].sum(0)]) for rows in blocks)
    products = inner_products(blocks)  # The true sources come first, then the parts, and last the mixture.

    def figures(true: int, found: int) -> tuple[float, float]:
        own, shared, other = products[true, true], products[true, found], products[found, found]
        if not own:
            raise UnmingleError(f"{recordings[true].name} is silent, so nothing can be measured against it")
        return snr_and_si_sdr(own, shared, other)

    scores = []
    for index in range(count):
        after, before = figures(index, count + index), figures(index, -1)
        gains = () if mixture is None and count == 1 else (after[0] - before[0], after[1] - before[1])
        scores.append(Score(*after, *gains))
    return scores


def _side_by_side(recordings: Sequence[Recording]) -> Iterator[Array]:
    """(recordings, samples) blocks, with each recording's channels end to end."""
    for blocks in zip_longest(*(pieces(each.blocks(), PIECE) for each in recordings)):
        for each, block in zip(recordings, blocks, strict=True):
            if np.shape(block) != np.shape(blocks[0]):
                raise UnmingleError(f"{each.name} and {recordings[0].name} differ in length")
        yield np.array(blocks, np.float64).reshape(len(blocks), -1)
