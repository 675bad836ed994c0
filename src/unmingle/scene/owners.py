"""Whose each of the splitter's two voices is, from moment to moment."""

from collections.abc import Sequence

import numpy as np

from unmingle.activity.voices import encoder
from unmingle.activity.voices.signature import Signature
from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array
from unmingle.dsp.kmeans import unit
from unmingle.dsp.markov import forward_backward
from unmingle.dsp.stft import power
from unmingle.methods.blind.analysis import Analysis

# The evidence that a part owns a voice, in log odds for each frame in which that voice is loud.
ESTIMATE_WEIGHT = 0.3  # Of the share of the voice that the first estimate gave to the part.
SIGNATURE_WEIGHT = 0.2  # Of its cosine with the part's signature,
EVEN = 0.35  # less this, which speaks neither for the part nor against it.
NOT_A_VOICE = 0.1  # Against a part whose examples were of something else.
TWICE_AT_ONCE = 0.2  # Against one person having both voices at once.
HALF_LOUD = 0.3  # A frame counts half if the voice has this share of the mean loudness.

BLOCK = 10  # Frames that have the same owners: 0.2 s.
CHANGE, CHANGE_AT_SEAM = 1e-3, 0.05  # The probability in each block that the owners are drawn anew.


def owners_of(
    splitter: Analysis, gains: Array, masks: Array, voices: Sequence[Signature | None], has_rest: bool
) -> Array:
    """(frames, 2, parts): the probability that each voice is each part's.

    `gains` are the voices', (2, frames, cells), and `masks` are the first estimate's, (parts, frames, cells). The
    states of a hidden Markov model are the pairs of owners.
    """
    own = np.square(gains) * splitter.cells.magnitudes(splitter.spectra)
    loudness = own.sum(2) + 1e-12
    evidence = ESTIMATE_WEIGHT * np.einsum("vtc,ptc->vpt", own, masks) / loudness[:, None]
    directions = np.array(parallel.each(lambda each: _directions(each, splitter), gains))
    for row, voice in enumerate(voices):
        if voice:
            evidence[:, row] += SIGNATURE_WEIGHT * (directions @ voice.direction - EVEN)
        elif not (has_rest and row == len(voices) - 1):
            evidence[:, row] -= NOT_A_VOICE

    counts = loudness / (loudness + HALF_LOUD * loudness.sum(0).mean())
    first, second = evidence * counts[:, None]
    twice = TWICE_AT_ONCE * np.diag([bool(voice) for voice in voices])[..., None] * counts.prod(0)
    states, starts = len(voices) ** 2, np.arange(0, len(first.T), BLOCK)
    logs = np.add.reduceat((first[:, None] + second - twice).reshape(states, -1), starts, axis=1).T

    seams = np.isin(starts // BLOCK, [piece.start // BLOCK for piece in splitter.pieces]).astype(float)
    transitions = np.array([(1 - change) * np.eye(states) + change / states for change in (CHANGE, CHANGE_AT_SEAM)])
    pairs = forward_backward(np.exp(logs - logs.max(1, keepdims=True)), transitions, seams, len(starts), margin=1)
    pairs = np.repeat(pairs, BLOCK, axis=0)[: len(first.T)].reshape(-1, len(voices), len(voices))
    return np.stack([pairs.sum(2), pairs.sum(1)], axis=1, dtype=np.float32)


def _directions(gains: Array, splitter: Analysis) -> Array:
    """The (frames, DIMENSIONS) unit embeddings of one voice. The encoder's spectra are the same as the splitter's."""
    bins = min(encoder.STFT.bins, splitter.spectra.shape[-1])
    powers = power(splitter.spectra[..., :bins]).sum(0) * np.square(splitter.cells.spread(gains)[:, :bins])
    bands = np.pad(powers @ encoder.mel_filters()[1][:bins], [(0, len(powers) % encoder.STRIDE), (0, 0)])
    return np.repeat(unit(encoder.embed(bands)[0]), encoder.STRIDE, axis=0)[: len(powers)]
