"""Clips as tensors, what the enhancer makes of them, and how far that is from the truth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unmingle.dsp.stft import within_frame
from unmingle.methods.enhancer.features import RunningMean, describe, enhancer_grid
from unmingle.training.enhancer import recipe
from unmingle.training.enhancer.network import Enhancer
from unmingle.training.enhancer.scenes import Clip
from unmingle.training.layers import mixed_precision

WAVEFORM_SHARE = 0.3  # Of the loss. The rest is on compressed spectra, in which faint noise counts as the ear has it.
COMPRESSION = 0.3  # The power to which magnitudes are raised.
PHASE_WEIGHT = 0.3  # Of the compressed spectra's complex error, beside that of their magnitudes.
GOOD_ENOUGH = 2e-4, 1e-3  # Errors of the waveform, and of the spectra, under which little more is to be had.
FRAME_S = 0.032  # Not the enhancer's own frame, so that what it does between its frames counts too.
TOP_HZ, TOP_WEIGHT = 8000, 0.2  # The many bins above this frequency count so much each.
PRESENCE_WEIGHT = 2.0


class Batch(NamedTuple):
    rate: int
    live: bool
    features: Tensor  # (clips, frames, CELLS, FEATURES)
    terms: Tensor  # (clips, TERMS, 2, frames, bins): the real and imaginary parts of the spectra that are weighted.
    clean: Tensor  # (clips, length)
    keep: Tensor  # (clips,): which of the filters is judged.
    present: Tensor  # (clips, 2): whether there is speech, and whether there is music.


def collate(clips: Sequence[Clip], rate: int, live: bool) -> Batch:
    cells, features, terms = enhancer_grid(rate), [], []
    for clip in clips:
        spectra = cells.stft.analyse(clip.noisy[None])
        features.append(describe(spectra, cells, (0 * spectra[:, :1], RunningMean(), RunningMean()) if live else None))
        terms.append([(term.real, term.imag) for term in (spectra[0], *within_frame(spectra[0]))])
    present = [[any(kind in kinds for kind in clip.kinds) for kinds in (recipe.SPEECH, recipe.MUSIC)] for clip in clips]
    arrays = features, terms, [clip.clean for clip in clips], [int(clip.keep) for clip in clips], present
    return Batch(rate, live, *(torch.from_numpy(np.array(each)) for each in arrays))


def enhance(network: Enhancer, batch: Batch) -> tuple[Tensor, Tensor]:
    """The (clips, length) samples that the network keeps, and its (clips, frames, 2) log odds of speech and music."""
    cells, device = enhancer_grid(batch.rate), network.position.device
    with mixed_precision(device):
        filters, presence, _ = network(batch.features.to(device), not batch.live, keep=batch.keep.to(device))
    cell_of_bin = torch.from_numpy(cells.spread(np.arange(len(cells.starts)))).to(device)
    weights = filters[:, 0].gather(-1, cell_of_bin.expand(*filters[:, 0].shape[:-1], -1))
    planes = (weights[:, :, None] * batch.terms.to(device)).sum(1)
    frames = torch.fft.irfft(torch.complex(*planes.unbind(1))) * torch.from_numpy(cells.stft.window).to(device)
    return (frames[:, :-1, cells.stft.hop :] + frames[:, 1:, : cells.stft.hop]).flatten(1), presence


def errors_db(found: Tensor, clean: Tensor, rate: int) -> tuple[Tensor, Tensor]:
    """Each clip's error in its waveform and in its compressed spectra, for noisy clips of unit power."""
    size = 32 * round(FRAME_S * rate / 32)
    window = torch.hann_window(size, device=found.device) * (36 / size)  # White noise at 16 kHz then has unit bins.
    hertz = torch.fft.rfftfreq(size, 1 / rate, device=found.device)
    weights = torch.where(hertz > TOP_HZ, TOP_WEIGHT, 1.0) / (FRAME_S * TOP_HZ)

    def compressed(samples: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        real, imag = torch.view_as_real(torch.fft.rfft(samples.unfold(1, size, size // 2) * window)).unbind(-1)
        powers = real * real + imag * imag + 1e-7
        magnitudes = (COMPRESSION / 2 * powers.log()).exp()
        scale = magnitudes * powers.rsqrt()
        return magnitudes, real * scale, imag * scale

    magnitude, real, imag = ((a - b).square() for a, b in zip(compressed(found), compressed(clean), strict=True))
    spectral = (magnitude + PHASE_WEIGHT * (real + imag)).mean(1) @ weights
    waveform = (found - clean).square().mean(1)
    return 10 * (waveform + GOOD_ENOUGH[0]).log10(), 10 * (spectral + GOOD_ENOUGH[1]).log10()


def loss(network: Enhancer, batch: Batch) -> Tensor:
    """In decibels, so that nearly clean clips count as much as noisy ones."""
    found, presence = enhance(network, batch)
    waveform, spectral = errors_db(found, batch.clean.to(found.device), batch.rate)
    guesses = functional.binary_cross_entropy_with_logits(
        presence, batch.present[:, None].to(presence).expand_as(presence)
    )
    return (WAVEFORM_SHARE * waveform + (1 - WAVEFORM_SHARE) * spectral).mean() + PRESENCE_WEIGHT * guesses
