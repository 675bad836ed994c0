"""The blind networks' features and filters in torch, for whole batches of one channel.

`methods/blind` does the same in numpy, and a test holds the two together. This copy lets a GPU take a clip as
0.4 MB of samples, where the processor would have to compute and send 2.6 MB of features and spectra.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unmingle.methods.blind.features import CELLS, SILENCE, blind_grid
from unmingle.methods.features import DEPTH, MOST_LOUDNESS, NOMINAL_BINS, scaled_contrast, scaled_level
from unmingle.training.gpu import fused


class Spectra:
    """The transform at one rate, with its tables on one device."""

    def __init__(self, rate: int, device: torch.device) -> None:
        cells = blind_grid(rate)
        self.size, self.hop = cells.stft.size, cells.stft.hop
        self.window = torch.from_numpy(cells.stft.window).to(device)
        self.members = torch.from_numpy(cells.spread(np.eye(CELLS, len(cells.starts), dtype=np.float32))).to(device)
        self.widths = self.members.sum(1).clamp(min=1)  # `members` is (CELLS, bins): 1 where the bin is the cell's.
        self.half_turns = 1 - 2.0 * (torch.arange(cells.stft.bins, device=device) % 2)

    def analyse(self, samples: Tensor) -> Tensor:
        """From (clips, length) samples, a whole number of hops long, to (clips, frames, bins) spectra."""
        frames = functional.pad(samples, (self.hop, self.hop)).unfold(1, self.size, self.hop)
        return torch.fft.rfft(frames * self.window)

    def describe(self, spectra: Tensor, live: bool) -> Tensor:
        """The (clips, frames, CELLS, FEATURES) features."""
        powers = spectra.abs().square() @ self.members.T
        levels = powers.sum(2, keepdim=True) / NOMINAL_BINS + SILENCE
        counted = torch.ones_like(levels) if live else (levels >= DEPTH * levels.mean(1, keepdim=True)).float()

        def mean(values: Tensor) -> Tensor:
            total = torch.cumsum if live else lambda each, axis: each.sum(axis, keepdim=True)
            return total(values * counted, 1) / total(counted, 1)

        level = mean(levels)
        logs = (powers / (level * self.widths) + DEPTH).log()
        earlier = torch.cat([spectra[:, :1] * (not live), spectra[:, :-1]], 1) * self.half_turns
        features = [scaled_level(logs), scaled_contrast(logs - mean(logs)), (0.2 * logs).exp().clamp(max=MOST_LOUDNESS)]
        for neighbour in spectra.roll(-1, 2), earlier:
            product = spectra * neighbour.conj()
            real, imag, modulus = torch.stack([product.real, product.imag, product.abs()]) @ self.members.T
            scale = (1 - DEPTH * (-logs).exp()) / (modulus + 1e-9 * level)
            features += [real * scale, imag * scale]
        return torch.stack(features, -1)

    def filter(self, spectra: Tensor, filters: Tensor) -> Tensor:
        """The spectra through (clips, outputs, TERMS, frames, CELLS) filters, as (clips, outputs, length) samples."""
        padded = torch.cat([spectra[..., 1:2].conj(), spectra, spectra[..., -2:-1].conj()], -1)
        below, above = padded[..., :-2], padded[..., 2:]
        terms = torch.view_as_real(torch.stack([spectra, (below - above) * -0.5j, (below + above) * 0.5], 1))
        frames = torch.fft.irfft(torch.view_as_complex(_weighted_sum(filters @ self.members, terms))) * self.window
        return (frames[:, :, :-1, self.hop :] + frames[:, :, 1:, : self.hop]).flatten(2)


@fused
def _weighted_sum(weights: Tensor, terms: Tensor) -> Tensor:
    """(clips, outputs, TERMS, frames, bins) weights on (clips, TERMS, frames, bins, 2) real and imaginary parts."""
    return (weights[..., None] * terms[:, None]).sum(2)


spectra_at = cache(Spectra)
