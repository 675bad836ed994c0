"""The default method on live audio, a frame at a time."""

from collections import deque
from collections.abc import Sequence

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import Grid
from unmingle.methods.refiner.features import Context
from unmingle.methods.refiner.refinement import refine_live
from unmingle.methods.refiner.runtime import Refiner, State
from unmingle.methods.templates.model import Templates
from unmingle.methods.templates.separation import SILENCE, masked
from unmingle.methods.templates.tracking import Tracker


class LiveSeparation:
    """It takes turns at `phases` states, so that frames may come that many times as often as the network expects."""

    def __init__(
        self, cells: Grid, phases: int, priors: Sequence[Templates], rest: bool, refiner: Refiner | None
    ) -> None:
        self.cells, self.priors, self.refiner = cells, priors, refiner
        self.tracker = Tracker(priors, cells, rest=rest)
        self.states = deque[State | None]([None] * phases)

    def step(self, spectra: Array, before: Array) -> Array:
        """The (parts, channels, 1, bins) spectra of one frame. `before` is the frame one hop earlier."""
        fits = self.tracker.step(self.cells.magnitudes(spectra) + SILENCE)
        if self.refiner is None:
            return masked(spectra, fits, self.cells)
        if not self.tracker.age:
            self.context = Context.of(*self.tracker.memory(), self.priors, self.cells)
        parts, state = refine_live(spectra, before, fits, self.context, self.cells, self.refiner, self.states.popleft())
        self.states.append(state)
        return parts
