"""What is kept of a call: a few coarse spectrogram patches, brought to one length and pitch."""

from dataclasses import dataclass, replace

import numpy as np

from unmingle import limits
from unmingle.activity.calls.spectra import COMPRESSION, Frames, dimmed
from unmingle.dsp.arrays import Array

CALL_FRAMES = 16  # A call of the usual length has this many frames, whether it lasts 3 ms or 3 s.
FLANK_FRAMES = 4  # A patch has this many more on each side, which show that the call starts and stops.
PATCH_FRAMES = CALL_FRAMES + 2 * FLANK_FRAMES
FEWEST_BANDS, MOST_BANDS = 8, 40
MOST_PATCHES = 48
VARIETY_MEASURES = 14
SHORTEST_S, LONGEST_S = 2e-4, 10.0
SHORTEST_WINDOW = 1e-3  # As a share of the call's length.
QUIETEST_BAND = 1e-12  # Of the background, against its loudest.
LARGEST = 100.0  # No rise or measure comes near this.


@dataclass(frozen=True, eq=False)
class Call:
    """The shape of a short sound. It has no phases and few cells, so the sound cannot be played back from it."""

    duration_s: float  # The usual length of the marks.
    window_s: float  # Of the transform.
    hertz: Array  # (bands,): the bands' centres.
    patches: Array  # (examples, PATCH_FRAMES, bands): how far each example rises over its background.
    background: Array  # (bands,): the examples' background, with a largest power of 1.
    warps: Array  # (examples, 2): the logarithms of each example's length and pitch, against the patches'.
    start: float  # Where the marks start and stop, in frames from the middle of a patch.
    stop: float
    low_hz: float
    high_hz: float
    variety: Array | None = None  # (VARIETY_MEASURES,): how the examples differed, once their mean has replaced them.
    others: Array | None = None  # Patches of what is not the call. They are never saved.

    def frames(self, rate: int) -> Frames:
        return Frames(rate, self.duration_s / CALL_FRAMES, self.window_s, 2 * self.hertz[-1] - self.hertz[-2])

    def heard_over(self, background: Array) -> Call:
        """The call as it would show over another background, which may drown some of its bands."""
        gain = (self.background / background) ** np.float32(COMPRESSION)
        weights = np.square(self.patches).mean((0, 1)) + np.float32(1e-12)
        gain = np.minimum(gain / np.average(gain, weights=weights), 1)
        others = None if self.others is None else dimmed(self.others, gain)
        return replace(self, patches=dimmed(self.patches, gain), others=others)

    def check(self) -> None:
        """Raise ValueError unless this could be the saved form of a call that was learned."""
        (bands,), top_hz = self.hertz.shape, limits.HIGHEST_RATE
        if self.variety is None or self.others is not None or not FEWEST_BANDS <= bands <= MOST_BANDS:
            raise ValueError("its call has the wrong fields")
        shapes = self.patches.shape, self.background.shape, self.warps.shape, self.variety.shape
        if shapes != ((1, PATCH_FRAMES, bands), (bands,), (1, 2), (VARIETY_MEASURES,)):
            raise ValueError("its call's arrays do not fit together")
        possible = {
            "length": SHORTEST_S <= self.duration_s <= LONGEST_S,
            "window": SHORTEST_WINDOW * self.duration_s <= self.window_s <= self.duration_s,
            "edges": -2 * PATCH_FRAMES <= self.start < self.stop <= 2 * PATCH_FRAMES,
            "range": 0 <= self.low_hz < self.high_hz <= top_hz,
            "bands": self.hertz[0] >= 0 and self.hertz[-1] <= top_hz and (np.diff(self.hertz) > 0).all(),
            "levels": 0 <= self.patches.min() < self.patches.max() < LARGEST,
            "background": QUIETEST_BAND / 2 <= self.background.min() <= self.background.max() <= 1,
            "variety": max(np.abs(self.warps).max(), np.abs(self.variety).max()) < LARGEST,
        }
        if wrong := [name for name, holds in possible.items() if not holds]:
            raise ValueError(f"its call has an impossible {wrong[0]}")
