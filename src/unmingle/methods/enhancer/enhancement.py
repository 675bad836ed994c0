"""Take the noise out of a file, with no example of it."""

from itertools import pairwise

import numpy as np

from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array
from unmingle.dsp.smoothing import moving_maximum, moving_mean
from unmingle.methods.enhancer import runtime
from unmingle.methods.enhancer.features import describe, enhancer_grid
from unmingle.methods.enhancer.filtering import HOLD, REACH, filtered, presence_of, widening

PIECE = 400  # The network takes at most so many frames at a time: 8 s. Pieces run side by side.
MARGIN = 20  # It hears so many more on either side, to hide the seams.


class Enhancement:
    """One recording's chunks, in order. It keeps speech and music, or where there is neither, all but steady noise.

    The channels share their filter, so a stereo image stays as it is. A constant offset stays too.
    """

    def __init__(self, rate: int, *, only_speech: bool = False) -> None:
        self.cells, self.only_speech = enhancer_grid(rate), only_speech
        self.heard = np.zeros(0, np.float32)  # For the last chunk's frames, how surely they held speech or music.

    def wanted(self, samples: Array) -> Array:
        """What is kept of the next (channels, length) chunk."""
        offset = samples.mean(1, dtype=np.float64, keepdims=True).astype(np.float32)
        scale = np.abs(samples - offset).max() or np.float32(1)
        frames = self.cells.stft.frames((samples - offset) / scale)
        edges = np.linspace(0, frames.shape[1], -(-frames.shape[1] // PIECE) + 1).astype(int)
        pieces = [slice(start, stop) for start, stop in pairwise(edges)]
        spectra, filters, log_odds = zip(*parallel.each(lambda piece: self._judge(frames, piece), pieces), strict=True)

        speech, music = presence_of(moving_mean(np.concatenate(log_odds), REACH, axis=0))
        self.heard = np.concatenate([self.heard[-HOLD:], np.maximum(speech, music)])
        either = moving_mean(moving_maximum(self.heard, HOLD), REACH)[-len(speech) :]

        def apply(index: int) -> Array:
            choices = widening(filters[index], music[pieces[index]], either[pieces[index]])
            return filtered(spectra[index], choices[0 if self.only_speech else -1], self.cells)

        kept = np.concatenate(parallel.each(apply, range(len(pieces))), axis=1)
        return self.cells.stft.synthesise(kept, samples.shape[1]) * scale + offset

    def _judge(self, frames: Array, piece: slice) -> tuple[Array, Array, Array]:
        """The spectra of a `piece` of the (channels, frames, size) frames, and the network's filters and log odds."""
        first = max(piece.start - MARGIN, 0)
        spectra = self.cells.stft.transform(frames[:, first : piece.stop + MARGIN])
        filters, log_odds = runtime.run(describe(spectra, self.cells))
        own = slice(piece.start - first, piece.stop - first)
        return spectra[:, own], filters[:, :, own], log_odds[own]


def has_speech_or_music(samples: Array, rate: int) -> bool:
    enhancement = Enhancement(rate)
    enhancement.wanted(samples)
    return bool(enhancement.heard.max() > 0.5)
