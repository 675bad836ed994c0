"""A second opinion on the parts of a recording with speech in it.

The blind networks know speech from other sound, and one voice from another, but not which source is which. The first
estimate and the signatures tell that. The two opinions err in different places, so their blend
is better than either on average.
"""

from collections.abc import Sequence

import numpy as np

from unmingle.activity.voices.signature import Signature, is_mostly_speech
from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array
from unmingle.dsp.smoothing import moving_mean
from unmingle.dsp.stft import power
from unmingle.methods.blind.analysis import Analysis, analyse
from unmingle.methods.blind.filtering import VOICES, Keep
from unmingle.methods.blind.runtime import LOWEST_RATE
from unmingle.scene.owners import owners_of

# The blind networks' share of the blend is one half, and moves towards whichever opinion is in less doubt.
DOUBT_WEIGHT = 4.0  # In log odds.
DOUBT_REACH = 3  # The frames on each side over which doubt is averaged.
SHARPENING = 0.2  # Two opinions that agree are surer than either, so the blend moves so far towards its square.

# A part keeps its share of speech, or of other sound, in full if so much of the part is surely of that kind. With
# less, it is taken for a leak from another part, and its claim falls by `LEAK_POWER`.
OWN_SHARE = 0.1
LEAK_POWER = 3.0
LEAST_MASK = 0.15  # Added to the first estimate's masks, so that a cell which it got quite wrong can still move.
LEAST_GAIN = 0.01  # The same for the splitter's gains.
SILENCE = 1e-12


def reconsider(parts: Array, rate: int, voices: Sequence[Signature | None], has_rest: bool, take_turns: bool) -> None:
    """Change (parts, channels, length) in place, and keep their sum.

    `voices` has each part's signature, or None. With `has_rest`, the last part has no examples and may be anyone's.
    Where people `take_turns`, their activity tells them apart, and the splitter would double the time for 0.1 dB.
    """
    if rate < LOWEST_RATE or not (any(voices) or (has_rest and is_mostly_speech(parts[-1], rate))):
        return
    mixture = parts.sum(0)
    enhancer = None if all(voices) else analyse("enhancer", mixture, rate)
    needs_splitting = sum(map(bool, voices)) + has_rest > 1 and not take_turns
    splitter = analyse("splitter", mixture, rate) if needs_splitting else None
    if enhancer or splitter:
        _blend(parts, enhancer, splitter, voices, has_rest)


def _blend(
    parts: Array,
    enhancer: Analysis | None,
    splitter: Analysis | None,
    voices: Sequence[Signature | None],
    has_rest: bool,
) -> None:
    """Make a filter for each part from the networks that ran, and move the `parts` towards what those let through."""
    blind = enhancer or splitter  # Both have the same spectra.
    assert blind is not None
    centred = parts - parts.mean(-1, keepdims=True)  # Offsets stay where they are.
    analysed = parallel.each(lambda part: power(blind.cells.stft.analyse(part / blind.scale)), centred)
    powers = np.array([blind.cells.pool(each) for each in analysed]) + SILENCE
    masks, everything = powers / powers.sum(0), np.zeros_like(blind.filters[0])
    everything[0] = 1

    # Each of `filters` is (TERMS, frames, cells). Together they let everything through.
    speech = enhancer.filters[Keep.SPEECH] if enhancer else everything
    if splitter:
        pair = splitter.filters[VOICES]
        gains = pair[:, :1] + LEAST_GAIN
        pair = pair + (speech - pair.sum(0)) * (gains / gains.sum(0))  # Now the two voices add up to the speech.
        filters = np.einsum("tvp,vktc->pktc", owners_of(splitter, pair[:, 0], masks, voices, has_rest), pair)
    else:
        filters = _shares(speech[0], powers, masks) * speech
    if enhancer:
        filters += _shares(1 - speech[0], powers, masks) * (everything - speech)

    first = np.sqrt(masks) / np.sqrt(masks).sum(0)  # As gains, like the filters' first terms.
    trust = _trust(filters[:, 0], first, powers.sum(0))[:, None]
    blend = first + trust * (filters[:, 0] - first)
    # The filters will be weighted by the trust, so the sharpening is divided by it first.
    filters[:, 0] += SHARPENING / trust * (np.square(blend) / np.square(blend).sum(0) - blend)
    times = np.arange(blind.length) / blind.cells.stft.hop
    envelope = np.interp(times, np.arange(len(trust)), trust[:, 0]).astype(np.float32)
    for index in range(len(parts) - 1):  # The last part takes up the difference, which keeps the sum.
        change = envelope * (blind.through(filters[index]) - centred[index])
        parts[index] += change
        parts[-1] -= change


def _trust(gains: Array, first: Array, powers: Array) -> Array:
    """For each frame, the share of the blind `gains` in a blend with the `first`. Both are (parts, frames, cells).

    All the networks learned to minimise a squared error, so they share a cell out evenly where they are in doubt.
    """
    surer = (np.square(gains) - np.square(first)).sum(0)
    weighted, total = (moving_mean(each.sum(1), DOUBT_REACH) for each in (surer * powers, powers))
    return 1 / (1 + np.exp(-DOUBT_WEIGHT * np.clip(weighted / (total + SILENCE), -1, 1)))


def _shares(gains: Array, powers: Array, masks: Array) -> Array:
    """(parts, 1, frames, cells): each part's share of the kind of sound that the (frames, cells) `gains` let through.

    `powers` and `masks` are those of the first estimate. So birds that are wanted beside a voice stay with it, and
    a talker in an example of noise stays with the noise.
    """
    sure = (powers * np.square(masks * np.square(gains))).sum((1, 2)) / powers.sum((1, 2))
    claims = (np.minimum(sure / OWN_SHARE, 1) ** LEAK_POWER + SILENCE)[:, None, None] * (masks + LEAST_MASK)
    return (claims / claims.sum(0))[:, None]
