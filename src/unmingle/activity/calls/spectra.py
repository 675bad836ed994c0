"""Spectrograms on the time scale of a call, and how far each cell rises over the background."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmingle.dsp.arrays import Array
from unmingle.dsp.stft import fast_size
from unmingle.io.chunks import pieces
from unmingle.io.decoding import Recording

PIECE_SAMPLES = 1 << 17  # Transformed at a time: few enough to stay in the processor's cache.
OVERLOAD = 1e12  # Samples stop at this, so that sums of their powers stay finite.
FEWEST_WINDOW_SAMPLES = 8
BACKGROUND_QUANTILE = 0.25  # A band counts as busy for at most three quarters of the time.
BACKGROUND_SMOOTHING = 4  # Frames that are averaged first, so that the quantile is near the noise's mean.
DYNAMIC_RANGE = 1e-5  # The background is never taken to be more than 50 dB under the loudest cell.
COMPRESSION = 0.25  # A power law keeps a call's shape at any level, and lets its weak parts count.
NOISE_CEILING = 1.26  # Compressed ratios up to this, 4 dB, are what noise does by chance.


@dataclass(frozen=True)
class Frames:
    """Frames of about `frame_s`, each the mean power of one or more Hann windows of about `window_s`."""

    rate: int
    frame_s: float
    window_s: float
    top_hz: float = math.inf  # Only the bins that reach up to this are kept.

    @cached_property
    def size(self) -> int:
        """The samples in a window."""
        return fast_size(max(round(self.window_s * self.rate), FEWEST_WINDOW_SAMPLES))

    @cached_property
    def windows(self) -> int:
        """The number of windows in each frame: enough for them to overlap by about a half or more."""
        return max(round(2 * self.frame_s * self.rate / self.size), 1)

    @cached_property
    def hop(self) -> int:
        return max(round(self.frame_s * self.rate / self.windows), 1)

    @property
    def step_s(self) -> float:
        """The frames' exact spacing. Frame t is centred on (t + ½) steps."""
        return self.windows * self.hop / self.rate

    @property
    def hertz(self) -> Array:
        hertz = np.fft.rfftfreq(self.size, 1 / self.rate)
        return hertz[: np.searchsorted(hertz, self.top_hz) + 1]

    def powers(
        self, recording: Recording, wanted: Callable[[int, int], bool] = lambda *_: True
    ) -> Iterator[tuple[int, Array]]:
        """Pieces of the spectrogram, summed over the channels: the first frame's number, and (frames, bins) powers.

        Pieces whose range of frames is not `wanted` are left out.
        """
        step, overlap = self.windows * self.hop, max(self.size - self.hop, 0)
        count, bins = max(PIECE_SAMPLES // (self.windows * self.size), 1), len(self.hertz)
        window = np.sin(np.pi * np.arange(self.size, dtype=np.float32) / self.size) ** 2
        blocks = _extended(recording.blocks(), overlap // 2, overlap - overlap // 2 + step - 1)
        for index, piece in enumerate(pieces(blocks, count * step + overlap, overlap)):
            frames = (piece.shape[1] - overlap) // step
            if frames <= 0 or not wanted(index * count, index * count + frames):
                continue
            total = np.zeros((frames, bins), np.float32)
            for channel in piece.clip(-OVERLOAD, OVERLOAD):
                cuts = sliding_window_view(channel - channel.mean(), self.size)[:: self.hop][: frames * self.windows]
                magnitudes = np.abs(np.fft.rfft(cuts * window, norm="forward")[:, :bins])
                total += np.square(magnitudes, out=magnitudes).reshape(frames, self.windows, bins).sum(1)
            yield index * count, total

    def filters(self, centres_hz: Array) -> Array:
        """(bins, bands) triangles that average the bins around each centre. A band past the top is empty."""
        widths = np.maximum(np.gradient(centres_hz), self.rate / self.size)
        weights = np.maximum(1 - np.abs(self.hertz[:, None] - centres_hz) / widths, 0)
        return (weights / np.maximum(weights.sum(0), 1e-3)).astype(np.float32)


def background_of(powers: Array) -> Array:
    """The steady power of each band, (..., bands), under (..., frames, bands) powers. Silence does not count."""
    group = min(BACKGROUND_SMOOTHING, frames := powers.shape[-2])
    means = powers[..., : frames // group * group, :].reshape(*powers.shape[:-2], -1, group, powers.shape[-1]).mean(-2)
    ordered = np.sort(means, axis=-2)
    return ordered[..., int(BACKGROUND_QUANTILE * ordered.shape[-2]), :] + floor_of(powers)


def floor_of(powers: Array) -> Array:
    """The least background that (..., frames, bands) powers are taken to have."""
    return DYNAMIC_RANGE * powers.max((-2, -1))[..., None] + np.float32(1e-30)


def rise(powers: Array, background: Array) -> Array:
    """How far each cell stands over the background, compressed. Noise gives nearly zero."""
    return np.maximum((powers / background) ** np.float32(COMPRESSION) - np.float32(NOISE_CEILING), 0)


def dimmed(rises: Array, gain: Array) -> Array:
    """What the rises would be if the compressed ratios were `gain` times what they are, for a gain up to 1."""
    return np.maximum((rises + np.float32(NOISE_CEILING)) * gain - np.float32(NOISE_CEILING), 0)


def _extended(blocks: Iterator[Array], before: int, after: int) -> Iterator[Array]:
    """The first and last samples are held, since a jump from an offset to zero would sound like a click."""
    block = next(blocks)
    yield np.repeat(block[:, :1], before, axis=1)
    for block in chain([block], blocks):  # noqa: B020
        yield block
    yield np.repeat(block[:, -1:], after, axis=1)
