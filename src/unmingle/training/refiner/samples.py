"""Mixtures with known parts, run through the templates and cut into batches for the network."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import grid
from unmingle.dsp.stft import within_frame
from unmingle.methods.refiner.features import Context, describe, in_bands
from unmingle.methods.refiner.filtering import combine
from unmingle.methods.templates.model import Templates
from unmingle.methods.templates.separation import estimate, shares
from unmingle.training.layers import mixed_precision

HARMLESS = 0.8  # The share of the error of doing nothing, above which an error costs more.
HARM = 1.5  # The added weight of that excess.


@dataclass(frozen=True)
class Mixture:
    """True parts, (parts, length), and a model of each. A last part without a model is the rest."""

    rate: int
    truth: Array
    models: Sequence[Templates]
    frames: int  # In one sample.
    live: bool = False


class Sample(NamedTuple):
    """One target in one stretch of a mixture, or a batch of such."""

    changing: Tensor
    constant: Tensor
    mask: Tensor
    spectra: Tensor
    long: Tensor
    sine: Tensor
    cosine: Tensor
    truth: Tensor
    difficulty: Tensor  # The mixture's mean squared error with the long templates, or with no separation if less.
    idle: Tensor  # This stretch's mean squared error with no separation.


class Batch(NamedTuple):
    rate: int
    live: bool
    samples: Sample


def samples_of(mixture: Mixture, random: np.random.Generator) -> Iterator[Sample]:
    """Every stretch of the mixture, for each of two of its parts."""
    truth = mixture.truth / (mixture.truth.sum(0).std() + 1e-12)
    first = estimate(truth.sum(0)[None], mixture.rate, mixture.models, rest=len(mixture.models) < len(truth))
    cells, spectra, fits, frames = first.cells, first.spectra, first.fits, mixture.frames
    long = first.short() if mixture.live else cells.stft.analyse(first.long)
    magnitudes, masks = cells.magnitudes(spectra), shares(fits)
    context = Context.of(magnitudes, fits, mixture.models, cells)
    unseparated = np.square([truth, truth.sum(0) - truth])  # The errors of a part that is silent, or is the mixture.
    difficulties = np.minimum(np.square(first.long[:, 0] - truth).mean(1), unseparated.mean(2).min(0))
    count = spectra.shape[1] // frames
    lead = random.integers(spectra.shape[1] - count * frames + 1)
    for start in range(lead, lead + count * frames, frames):
        now = slice(start, start + frames)
        if mixture.live:  # Live audio knows only its past, and at first little of that.
            past = slice(0, start + random.integers(frames // 8, frames))
            context = Context.of(magnitudes[past], fits[:, past], mixture.models, cells)
        before = spectra[:, [max(start - 1, 0)]]
        changing = describe(spectra[:, now], before, fits[:, now], context, cells)
        sine, cosine = within_frame(spectra[0, now])
        for part in random.permutation(len(truth))[:2].tolist():
            samples = np.zeros((frames - 1) * cells.stft.hop, np.float32)
            heard = slice(start * cells.stft.hop, start * cells.stft.hop + len(samples))
            piece, idle = truth[part, heard], unseparated[:, part, heard].mean(1).min()
            samples[: len(piece)] = piece
            features = in_bands(changing(part, long[part, :, now])), in_bands(context.constant[part])
            terms = masks[part, now], spectra[0, now], long[part, 0, now], sine, cosine
            yield Sample(*map(torch.as_tensor, (*features, *terms, samples, difficulties[part], idle)))


def collate(chosen: Sequence[Sample], mixture: Mixture) -> Batch:
    return Batch(mixture.rate, mixture.live, Sample(*map(torch.stack, zip(*chosen, strict=True))))


def batches(mixtures: Iterable[Mixture], random: np.random.Generator, size: int, depth: int) -> Iterator[Batch]:
    """Samples of one rate and mode, drawn from `depth` batches' worth so that they come from different mixtures."""
    waiting: dict[tuple[int, bool], list[Sample]] = defaultdict(list)
    for mixture in mixtures:
        buffer = waiting[mixture.rate, mixture.live]
        buffer += samples_of(mixture, random)
        while len(buffer) >= size * depth:
            yield collate([buffer.pop(random.integers(len(buffer))) for _ in range(size)], mixture)


def errors(network: torch.nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    """Each sample's mean squared error, for a mixture of unit power, and the same for compressed magnitudes.

    The second keeps quiet bands, which the first hardly sees, from coming out dull or noisy.
    """
    cells, device = grid(batch.rate), next(network.parameters()).device
    sample = Sample(*(each.to(device) for each in batch.samples))
    with mixed_precision(device):
        weights = network(sample.changing.transpose(0, 1), sample.constant, not batch.live)[0].transpose(1, 2)
    cell_of_bin = torch.from_numpy(cells.spread(np.arange(len(cells.starts)))).to(device)
    spread = [each.gather(-1, cell_of_bin.expand(sample.spectra.shape))[:, None] for each in (*weights, sample.mask)]
    terms = sample.spectra, sample.long, sample.sine, sample.cosine
    planes = combine(spread[:-1], spread[-1], *(torch.stack([term.real, term.imag], 1) for term in terms))

    size, hop, window = cells.stft.size, cells.stft.hop, torch.from_numpy(cells.stft.window).to(device)
    frames = torch.fft.irfft(torch.complex(*planes.unbind(1)), size) * window
    samples = (frames[:, :-1, hop:] + frames[:, 1:, :hop]).flatten(1)
    true = torch.fft.rfft(sample.truth.unfold(1, size, hop) * window)
    found = planes.square().sum(1)[:, 1:-1]
    found, true = ((each / hop + 1e-7).sqrt().sqrt() for each in (found, true.real.square() + true.imag.square()))
    return (samples - sample.truth).square().mean(1), (found - true).square().mean((1, 2))


def loss(network: torch.nn.Module, batch: Batch) -> Tensor:
    """In decibels, so that easy mixtures count as much as hard ones. Within one, the hard stretches count more.

    A logarithm forgives a rare disaster, so an error near or above that of doing nothing counts several times over.
    """
    squared, compressed = errors(network, batch)
    difficulty, idle = (each.to(squared.device) for each in (batch.samples.difficulty, batch.samples.idle))
    error, limit = (torch.log10(each + 0.5 * difficulty + 1e-3) for each in (squared, HARMLESS * idle))
    return 10 * (error + HARM * (error - limit).relu() + 0.1 * torch.log10(compressed + 1e-3)).mean()
