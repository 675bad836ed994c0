"""Clips as tensors, what the network makes of them, and how far that is from the truth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unmingle.methods.blind.filtering import VOICES
from unmingle.training.blind import recipe
from unmingle.training.blind.network import BlindNetwork
from unmingle.training.blind.scenes import Clip
from unmingle.training.blind.spectra import spectra_at
from unmingle.training.gpu import fused
from unmingle.training.layers import mixed_precision

# The waveform's share of the loss. The rest is on compressed spectra, in which faint noise counts as the ear has it.
WAVEFORM_SHARE, WAVEFORM_SHARE_OF_VOICES = 0.3, 0.7
COMPRESSION = 0.3  # The power to which magnitudes are raised.
PHASE_WEIGHT = 0.3  # Of the compressed spectra's complex error, beside that of their magnitudes.
GOOD_ENOUGH = 2e-4, 1e-3  # Errors of the waveform, and of the spectra, under which little more is to be had.
GOOD_ENOUGH_FOR_VOICES = 5e-3, 1e-2  # Higher, or the silence of a voice that is not there would count most of all.
FRAME_S = 0.032  # Not the network's own frame, so that what it does between its frames counts too.
TOP_HZ, TOP_WEIGHT = 8000, 0.2  # The many bins above this frequency count so much each.
PRESENCE_WEIGHT = 2.0
FULL_SCALE = 32_000


class Batch(NamedTuple):
    rate: int
    live: bool
    splits: bool  # Whether the kept sound is to be split into two voices.
    samples: Tensor  # (clips, 3, length), in 16 bits: the noisy clip, all that is kept, and the first sound of that.
    keep: Tensor  # (clips,): which of the filters is to keep it.
    present: Tensor  # (clips, 2): whether there is speech, and whether there is music.


class Estimates(NamedTuple):
    """`found` and `truth` are (clips, outputs, length): what is kept, or the two voices in the order that fits best."""

    found: Tensor
    truth: Tensor
    log_odds: Tensor  # (clips, frames, 2): of speech, and of music.


def collate(clips: Sequence[Clip], rate: int, *, live: bool = False, splits: bool = False) -> Batch:
    samples = np.empty((len(clips), *clips[0].samples.shape), np.int16)
    for row, clip in zip(samples, clips, strict=True):
        peak = max(clip.samples.max(), -clip.samples.min(), 1e-9)
        np.rint(clip.samples * np.float32(FULL_SCALE / peak), out=row, casting="unsafe")
    present = [[any(kind in kinds for kind in clip.kinds) for kinds in (recipe.SPEECH, recipe.MUSIC)] for clip in clips]
    keep = [int(clip.scene.keep) for clip in clips]
    return Batch(rate, live, splits, torch.from_numpy(samples), torch.tensor(keep), torch.tensor(present))


def run(network: BlindNetwork, batch: Batch) -> Estimates:
    """The batch must be on the network's device."""
    samples = batch.samples.float()
    noisy, kept, first = (samples / (samples[:, :1].std(2, keepdim=True) + 1)).unbind(1)
    transform = spectra_at(batch.rate, samples.device)
    spectra = transform.analyse(noisy)
    features = transform.describe(spectra, batch.live)
    with mixed_precision(samples.device):
        filters, log_odds, _ = network(features, not batch.live)
    if not batch.splits:
        own = filters.gather(1, batch.keep[:, None, None, None, None].expand_as(filters[:, :1]))
        return Estimates(transform.filter(spectra, own), kept[:, None], log_odds)
    found, voices = transform.filter(spectra, filters[:, VOICES]), torch.stack([first, kept - first], 1)
    straight, crossed = (
        ((found.detach() - order).square().mean(2) + GOOD_ENOUGH_FOR_VOICES[0]).prod(1)
        for order in (voices, voices.flip(1))
    )
    return Estimates(found, torch.where((straight <= crossed)[:, None, None], voices, voices.flip(1)), log_odds)


def errors(found: Tensor, truth: Tensor, rate: int) -> tuple[Tensor, Tensor]:
    """The mean squared errors of (..., length) samples and their compressed spectra, for clips of unit power."""
    size = 32 * round(FRAME_S * rate / 32)
    window = torch.hann_window(size, device=found.device) * (36 / size)  # White noise at 16 kHz then has unit bins.
    hertz = torch.fft.rfftfreq(size, 1 / rate, device=found.device)
    weights = (1 - (1 - TOP_WEIGHT) * (hertz > TOP_HZ)) / (FRAME_S * TOP_HZ)
    spectra = (torch.view_as_real(torch.fft.rfft(each.unfold(-1, size, size // 2) * window)) for each in (found, truth))
    return (found - truth).square().mean(-1), _compressed_error(*spectra) @ weights


@fused
def _compressed_error(found: Tensor, truth: Tensor) -> Tensor:
    """For each bin of (..., frames, bins, 2) spectra, the mean over the frames."""

    def compressed(spectra: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        real, imag = spectra.unbind(-1)
        powers = real * real + imag * imag + 1e-7
        magnitudes = (COMPRESSION / 2 * powers.log()).exp()
        scale = magnitudes * powers.rsqrt()
        return magnitudes, real * scale, imag * scale

    magnitude, real, imag = ((a - b).square() for a, b in zip(compressed(found), compressed(truth), strict=True))
    return (magnitude + PHASE_WEIGHT * (real + imag)).mean(-2)


def loss(network: BlindNetwork, batch: Batch) -> Tensor:
    """In decibels, so that nearly clean clips count as much as noisy ones."""
    estimates = run(network, batch)
    waveform, spectral = errors(estimates.found, estimates.truth, batch.rate)
    share = WAVEFORM_SHARE_OF_VOICES if batch.splits else WAVEFORM_SHARE
    floors = GOOD_ENOUGH_FOR_VOICES if batch.splits else GOOD_ENOUGH
    decibels = 10 * (share * (waveform + floors[0]).log10() + (1 - share) * (spectral + floors[1]).log10()).mean()
    if batch.splits:
        return decibels
    present = batch.present[:, None].float().expand_as(estimates.log_odds)
    return decibels + PRESENCE_WEIGHT * functional.binary_cross_entropy_with_logits(estimates.log_odds, present)
