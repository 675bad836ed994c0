"""The places in a recording that look at all like a call, gathered in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmingle.activity.calls.learning import mean_patch
from unmingle.activity.calls.matching import REACH, Warps, windows_at
from unmingle.activity.calls.shape import CALL_FRAMES, Call
from unmingle.activity.calls.spectra import background_of, rise
from unmingle.dsp.arrays import Array, ceil_div
from unmingle.io.chunks import pieces
from unmingle.io.decoding import Recording
from unmingle.progress import Progress

STEADY_FRAMES = 16 * CALL_FRAMES  # The background is taken to be steady for this long.
CHUNK_FRAMES = 32 * STEADY_FRAMES  # Searched at a time.
LEAST_CORRELATION = 0.25  # Even a faint call correlates by more than this.
APART = CALL_FRAMES // 2  # A candidate is the best match within this many frames.
ECHO_FRAMES = 4 * CALL_FRAMES  # How far back a louder sound may lie whose echo a candidate is.
RESPONSE_FRAMES = 4  # The *response* is the rise in the call's own bands, averaged over this many frames.
QUIET_RESPONSE = 0.05  # Added to the response, so that silence has a logarithm.
MARGIN = REACH + ECHO_FRAMES  # What a chunk needs to see of its neighbours.


@dataclass(frozen=True)
class Candidates:
    times: Array  # (count, 2): each one's start and end, in seconds.
    patches: Array  # (count, PATCH_FRAMES, bands), brought to the call's length and pitch.
    warps: Array  # (count, 2): the logarithms of each one's length and pitch, against the call's.
    neighbours: Array  # (count, 2): the logarithm of the greatest response before each, and after it, over its own.

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, chosen: Array) -> Candidates:
        return Candidates(*(getattr(self, each.name)[chosen] for each in fields(self)))

    @classmethod
    def joined(cls, several: Sequence[Candidates]) -> Candidates:
        return cls(*(np.concatenate([getattr(one, each.name) for one in several]) for each in fields(cls)))


def candidates(recording: Recording, call: Call, progress: Progress) -> Iterator[tuple[Candidates, Call]]:
    """For each chunk of the recording, its candidates, and the call as it would show over that chunk's background."""
    frames, coarse, fine = call.frames(recording.rate), Warps.coarse(call.hertz), Warps.fine(call.hertz)
    filters = frames.filters(call.hertz)
    if not filters.any():
        return
    banded = ((powers @ filters).T for _, powers in frames.powers(recording))
    position = 0
    for chunk in pieces(_with_margins(banded), CHUNK_FRAMES + 2 * MARGIN, 2 * MARGIN, slack=STEADY_FRAMES):
        rises, background = _rises(np.ascontiguousarray(chunk.T))
        heard = call.heard_over(background)
        model = mean_patch(heard.patches)
        correlations = coarse.bank(model).slide(rises)
        starts = _peaks(correlations)
        starts = starts[(starts + REACH >= MARGIN) & (starts + REACH < len(rises) - MARGIN)]
        patches, warps = fine.align(windows_at(rises, starts), fine.bank(model))
        middles = position + starts + REACH - MARGIN + warps[:, 0].astype(np.float64)
        edges = middles[:, None] + np.exp(warps[:, 1:2]) * [call.start, call.stop]
        times = np.clip(edges, 0, position + len(rises) - 2 * MARGIN) * frames.step_s
        yield Candidates(times, patches, warps[:, 1:], _neighbours(rises, model, starts + REACH)), heard
        position += CHUNK_FRAMES
        progress(min(position * frames.step_s * recording.rate / max(recording.length_hint, 1), 1))


def _with_margins(banded: Iterator[Array]) -> Iterator[Array]:
    """Silence before and after the recording, so that a call at its very edge has a window around it."""
    first = next(banded)
    yield (silence := np.zeros((len(first), MARGIN), np.float32))
    yield first
    yield from banded
    yield silence


def _rises(powers: Array) -> tuple[Array, Array]:
    """The rises of (frames, bands) powers over a background that follows them, and that background's usual value."""
    sounding = np.flatnonzero(powers.any(1))  # Digital silence says nothing of the background.
    if not len(sounding):
        return powers, np.ones(powers.shape[1], np.float32)
    count, length = ceil_div(len(sounding), STEADY_FRAMES), min(len(sounding), STEADY_FRAMES)
    stretches = sounding[np.linspace(0, len(sounding) - length, count).astype(int)[:, None] + np.arange(length)]
    backgrounds = background_of(powers[stretches])
    nearest = np.interp(np.arange(len(powers)), stretches[:, length // 2], np.arange(count)).round().astype(int)
    return rise(powers, backgrounds[nearest]), np.median(backgrounds, axis=0)


def _peaks(correlations: Array) -> Array:
    """The places whose correlation is high enough, and is the highest within APART frames."""
    middle = correlations[1:-1]
    summits = 1 + np.flatnonzero(
        (middle > correlations[:-2]) & (middle >= correlations[2:]) & (middle > LEAST_CORRELATION)
    )
    around = sliding_window_view(np.pad(correlations, APART), 2 * APART + 1)[summits]
    return summits[around.argmax(1) == APART]


def _neighbours(rises: Array, model: Array, middles: Array) -> Array:
    """`Candidates.neighbours` for the candidates at these `middles`. A louder sound just before suggests an echo."""
    spectrum = model.mean(0)
    response = rises @ (spectrum / (spectrum.sum() + 1e-9)) + QUIET_RESPONSE
    response = np.convolve(response, np.full(RESPONSE_FRAMES, 1 / RESPONSE_FRAMES), "same")
    around, half = response[middles[:, None] + np.arange(-ECHO_FRAMES, ECHO_FRAMES)], CALL_FRAMES // 2
    before, own, after = np.split(around, [ECHO_FRAMES - half, ECHO_FRAMES + half], axis=1)
    return np.log(np.stack([before.max(1), after.max(1)], 1) / own.max(1, keepdims=True)).astype(np.float32)
