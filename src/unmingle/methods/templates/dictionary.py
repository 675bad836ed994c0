"""A model made ready for one mixture: moved to its grid, transposed up and down, and extended to its bandwidth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from unmingle.dsp import nmf
from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import Grid, interpolate
from unmingle.dsp.smoothing import moving_mean
from unmingle.methods.templates.bandwidth import CLIFF_WIDTH, bandwidth_of
from unmingle.methods.templates.model import SPANS, Templates

SEMITONES = np.arange(-4, 5)  # The shifts at which each template is offered.
ENVELOPE_HZ = 300  # Smoothing over this width removes a voice's harmonics, and leaves its formants.
SAME_BANDWIDTH = 0.9  # Examples that reach this share of the mixture's bandwidth count as covering all of it.
PASSBAND = 0.92  # Up to this share of their bandwidth, the filter that ended the examples has not yet dulled them.


@dataclass(frozen=True)
class Dictionary:
    """One source's templates on the grid of one mixture."""

    templates: Array  # (count, cells), of unit norm.
    prior: Array  # (count,): the activations that a fit starts from.
    transposed: Array  # (count,): whether each is a shifted copy.
    known: int  # The examples cover this many cells.
    profile: Array  # (statistics, cells). Above the known cells it repeats the last of them.

    def extended(self, mixture: Array) -> Dictionary:
        """Fill in the templates above the examples' bandwidth, from the mixture's mean magnitudes.

        Each template keeps the share of the mixture that it has in the top sixth of the known cells.
        """
        if self.known == len(mixture):
            return self
        edge = slice(self.known - max(self.known // 6, 1), self.known)
        share = self.templates[:, edge].sum(1) / (mixture[edge].sum() + 1e-2 * mixture[self.known :].sum() + nmf.TINY)
        above = np.outer(share, mixture[self.known :])
        return replace(self, templates=nmf.unit(np.hstack([self.templates[:, : self.known], above])))

    def untransposed(self) -> Dictionary:
        """Without the shifted copies, which makes a fit several times quicker."""
        kept = ~self.transposed
        return replace(self, templates=self.templates[kept], prior=self.prior[kept], transposed=self.transposed[kept])


_prepared = WeakKeyDictionary[Templates, dict[tuple[Grid, int], Dictionary]]()


def prepare(model: Templates, cells: Grid, mixture_hz: float | None = None) -> Dictionary:
    """The model on a mixture's grid. `mixture_hz` is the mixture's bandwidth, by default half its rate.

    The result is cached for as long as the model lives.
    """
    cached = _prepared.setdefault(model, {})
    key = cells, _known_cells(model, cells, mixture_hz or cells.rate / 2)
    if key not in cached:
        cached[key] = _transposed(model, *key)
    return cached[key]


def prepare_for(frames: Array, models: Sequence[Templates], cells: Grid) -> list[Dictionary]:
    """Each model, ready to be fitted to a mixture whose magnitudes are these (frames, cells)."""
    mixture_hz, mean = bandwidth_of(frames, cells), frames.mean(0)
    return [prepare(model, cells, mixture_hz).extended(mean) for model in models]


def _known_cells(model: Templates, cells: Grid, mixture_hz: float) -> int:
    """How many cells the examples describe truly, for a mixture of this bandwidth.

    Where the examples end before the mixture does, their last stretch is too dull and must be guessed. Where both end
    together, as when both were upsampled, they are equally dull there, and the examples hold to the foot of the cliff.
    """
    if model.bandwidth_hz >= SAME_BANDWIDTH * cells.rate / 2:
        return len(cells.hertz)
    known_hz = PASSBAND * model.bandwidth_hz
    if model.bandwidth_hz >= SAME_BANDWIDTH * mixture_hz:
        known_hz = max(known_hz, min(CLIFF_WIDTH * mixture_hz, model.rate / 2))
    return max(int(np.searchsorted(cells.hertz, known_hz)), 1)


def _transposed(model: Templates, cells: Grid, known: int) -> Dictionary:
    """Examples never hold every pitch, so each template also comes with its harmonics shifted up and down.

    Its envelope stays in place, as a voice's formants and an instrument's body do when the pitch changes.
    """
    hertz, templates, usage = model.resolutions[SPANS.index(cells.span)]
    reach = (ENVELOPE_HZ / 2 / np.gradient(hertz)).clip(1, len(hertz)).astype(np.intp)
    envelope = np.ascontiguousarray(moving_mean(moving_mean(templates, reach), reach)) + nmf.TINY
    detail = interpolate(templates / envelope, hertz, cells.hertz / 2 ** (SEMITONES[:, None] / 12))
    shifted = detail * (interpolate(envelope, hertz, cells.hertz) * cells.weights)[:, None]
    # A copy starts weaker the further it is shifted: at a tenth for one semitone, and a hundredth for four.
    prior = np.outer(np.sqrt(usage), 0.1 ** np.sqrt(np.abs(SEMITONES))).astype(np.float32).ravel()
    profile = interpolate(model.profile, model.short_hz, np.minimum(cells.hertz, cells.hertz[known - 1]))
    transposed = np.tile(SEMITONES != 0, len(usage))
    return Dictionary(nmf.unit(shifted.reshape(len(prior), -1)), prior / prior.sum(), transposed, known, profile)
