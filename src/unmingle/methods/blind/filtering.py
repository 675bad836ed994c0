"""How the enhancer's output becomes spectra: which of its filters holds where, and what a filter does."""

from enum import IntEnum

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import Grid
from unmingle.dsp.stft import within_frame

TERMS = 3
"""Weights per cell: a gain, and two changes of gain within the frame."""

# Each kind of sound counts as there by degrees, as the mean of its log odds rises through this range.
SPEECH_LOG_ODDS = 3.0, 5.0  # High, since an animal that is taken for a voice would cost the calls around it.
MUSIC_LOG_ODDS = -1.0, 1.0
REACH = 75  # The frames on each side over which the log odds are averaged: 1.5 s.
HOLD = 500  # A pause must last for so many frames, 10 s, before it counts as a stretch without speech.


class Keep(IntEnum):
    """The enhancer gives one filter for each of these."""

    SPEECH = 0
    SPEECH_AND_MUSIC = 1
    ALL_BUT_STEADY_NOISE = 2


VOICES = slice(1, 3)
"""The splitter has the same graph, and gives these two filters for two voices. Either person may come first, but stays
so for as long as the network hears at a time."""


def presence_of(log_odds: Array) -> tuple[Array, Array]:
    """From 0 to 1, how surely there is speech, and music, given their (..., 2) averaged log odds."""
    speech, music = (
        np.interp(log_odds[..., index], limits, (0, 1)).astype(np.float32)
        for index, limits in enumerate([SPEECH_LOG_ODDS, MUSIC_LOG_ODDS])
    )
    return speech, music


def widening(filters: Array, music: Array, spoken: Array) -> Array:
    """Three filters, (3, TERMS, frames, cells): for speech, for that and any music, and for all that is wanted.

    `filters` are the network's, one for each `Keep`. `music` tells for each frame whether there is music, and `spoken`
    whether there is speech nearby. Where there is neither, all but the steady noise is wanted. So a sound that may
    or may not be music, as drums are, is safe unless somebody speaks.
    """
    speech, both, unsteady = filters
    with_music = speech + music[:, None] * (both - speech)
    neither = (1 - music) * (1 - spoken)
    return np.stack([speech, with_music, with_music + neither[:, None] * (unsteady - speech)])


def filtered(spectra: Array, weights: Array, cells: Grid) -> Array:
    """(channels, frames, bins) spectra through (..., TERMS, frames, cells) weights: (..., channels, frames, bins)."""
    gain, on_sine, on_cosine = np.moveaxis(cells.spread(weights[..., None, :, : len(cells.starts)]), -4, 0)
    sine, cosine = within_frame(spectra)
    return gain * spectra + on_sine * sine + on_cosine * cosine
