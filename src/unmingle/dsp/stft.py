"""The short-time Fourier transform, with sine windows that reconstruct exactly."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmingle.dsp.arrays import Array, ceil_div


@dataclass(frozen=True)
class Stft:
    """A short-time Fourier transform with sine windows. Frame t is centred on sample t·hop.

    Transforms that share a hop therefore share their frames' times, whatever their sizes. Samples are (..., length)
    and spectra are (..., frames, bins), in single precision.

    Args:
        size: The samples in a frame.
        hop: The samples from one frame to the next: at most half the size.

    >>> stft, samples = unmingle.Stft(512, 256), np.sin(np.arange(1024))
    >>> (spectra := stft.analyse(samples)).shape
    (5, 257)
    >>> np.allclose(stft.synthesise(spectra, 1024), samples, atol=1e-5)
    True
    """

    size: int
    hop: int

    @cached_property
    def window(self) -> Array:
        return np.sin(np.pi * (np.arange(self.size) + 0.5) / self.size).astype(np.float32)

    @property
    def bins(self) -> int:
        return self.size // 2 + 1

    def count(self, length: int) -> int:
        """The number of frames for `length` samples: the last is centred at or past the end."""
        return ceil_div(length, self.hop) + 1

    def analyse(self, samples: Array) -> Array:
        """From (..., length) samples to complex (..., frames, bins) spectra."""
        return self.transform(self.frames(samples))

    def frames(self, samples: Array) -> Array:
        """A (..., frames, size) view of a padded copy of the samples."""
        length, lead = samples.shape[-1], self.size // 2
        padded = np.zeros((*samples.shape[:-1], (self.count(length) - 1) * self.hop + self.size), np.float32)
        padded[..., lead : lead + length] = samples
        return sliding_window_view(padded, self.size, axis=-1)[..., :: self.hop, :]

    def transform(self, frames: Array) -> Array:
        """The spectra of (..., size) frames.

        numpy stays in single precision only when it normalises, so the window is scaled up to undo that.
        """
        return np.fft.rfft(frames * (self.window * self.size), norm="forward")

    def inverse(self, spectra: Array) -> Array:
        """Windowed frames. At a hop of half the size, their overlapping halves add up to the samples."""
        frames = np.fft.irfft(spectra, self.size)
        frames *= self.window
        return frames

    def synthesise(self, spectra: Array, length: int) -> Array:
        """The `length` samples whose transform is nearest to `spectra`."""
        frames = self.inverse(spectra)
        kept = slice(self.size // 2, self.size // 2 + length)
        coverage = self.overlap_add(np.broadcast_to(self.window**2, frames.shape[-2:]))
        return self.overlap_add(frames)[..., kept] / coverage[kept]

    def overlap_add(self, frames: Array) -> Array:
        """The sum of (..., frames, size) frames, each one hop after the last."""
        count, layers = frames.shape[-2], ceil_div(self.size, self.hop)
        total = np.zeros((*frames.shape[:-2], count + layers - 1, self.hop), frames.dtype)
        for layer in range(layers):
            piece = frames[..., layer * self.hop : (layer + 1) * self.hop]
            total[..., layer : layer + count, : piece.shape[-1]] += piece
        return total.reshape(*frames.shape[:-2], -1)


def fast_size(length: int) -> int:
    """A size that transforms fast, at least `length` and at most an eighth more.

    `scipy.fft.next_fast_len` gives sizes that are no faster (within 3%). Importing it would add 40 ms to the start of
    every command of the default method, which has no other use for `scipy.fft`.
    """
    return min(odd << (ceil_div(length, odd) - 1).bit_length() for odd in (1, 3, 5, 9, 15, 25, 27, 45))


def within_frame(spectra: Array) -> tuple[Array, Array]:
    """The spectra that each frame would have if it were multiplied by one period of a sine, and of a cosine.

    Adding some of each to a frame makes its gain change within the frame, which keeps an onset sharp. Multiplying by
    one period shifts a spectrum by one bin each way, so no transform is needed.
    """
    padded = np.concatenate([spectra[..., 1:2].conj(), spectra, spectra[..., -2:-1].conj()], axis=-1)
    below, above = padded[..., :-2], padded[..., 2:]
    return (below - above) * np.complex64(-0.5j), (below + above) * np.float32(0.5)


def power(spectra: Array) -> Array:
    """|spectra|²."""
    magnitude = np.abs(spectra)
    return np.square(magnitude, out=magnitude)
