"""The enhancer on live audio, a frame at a time."""

from collections import deque

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import Grid
from unmingle.methods.blind import runtime
from unmingle.methods.blind.features import RunningMean, describe
from unmingle.methods.blind.filtering import HOLD, REACH, filtered, presence_of, widening

PARTS = ["speech", "music", "other", "noise"]
"""`other` is what is not steady noise, such as birdsong. It is silent while there is music or speech, and for a while
after speech, when such sounds are noise."""


class LiveEnhancement:
    """It takes turns at `phases` states, so that frames may come that many times as often as the network expects."""

    def __init__(self, cells: Grid, phases: int) -> None:
        self.cells, self.phases = cells, phases
        self.states = deque[list[Array]]([[]] * phases)
        self.level, self.logs, self.log_odds = RunningMean(), RunningMean(), RunningMean(memory=phases * REACH)
        self.recent = np.zeros(phases * HOLD, np.float32)  # How surely there was speech, in no order.
        self.spoken = RunningMean(memory=phases * REACH // 5)

    def step(self, spectra: Array, before: Array) -> Array:
        """The (PARTS, channels, 1, bins) spectra of one frame. `before` is the frame one hop earlier."""
        features = describe(spectra, self.cells, (before, self.level, self.logs))
        filters, log_odds, states = runtime.run_live(features, self.states.popleft())
        self.states.append(states)
        speech, music = presence_of(self.log_odds.follow(log_odds))
        self.recent[self.log_odds.count % len(self.recent)] = speech[0]
        spoken = self.spoken.follow(self.recent.max(keepdims=True))
        widths = filtered(spectra, widening(filters, music, spoken), self.cells)
        return np.diff(widths, axis=0, prepend=np.complex64(0), append=spectra[None])
