"""A call's shape, from marks in recordings."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unmingle.activity.calls.marks import SLACK, MarkSpectrogram, cut_marks
from unmingle.activity.calls.matching import REACH, Warps, windows_at
from unmingle.activity.calls.shape import (
    CALL_FRAMES,
    FEWEST_BANDS,
    LONGEST_S,
    MOST_BANDS,
    MOST_PATCHES,
    PATCH_FRAMES,
    QUIETEST_BAND,
    SHORTEST_S,
    SHORTEST_WINDOW,
    Call,
)
from unmingle.activity.calls.spectra import Frames
from unmingle.dsp.arrays import Array
from unmingle.io.decoding import Recording
from unmingle.io.spans import Span

Marked = tuple[Recording, Sequence[Span]]
"""A recording, and the occurrences that are marked in it."""

WINDOW_FRAMES = 3  # A short call's window spans this many frames, to tell its frequencies apart.
USUAL_WINDOW_S = 0.024  # A longer window gains little, unless the sound is low.
FEWEST_CYCLES, MOST_CYCLES = 64, 2048  # In a window, of the highest frequency that is of interest.
RANGE_BANDS = 192  # In which the call's frequency range is looked for.
LEAST_CONTRAST_DB = 1.5  # Marks that rise less than this over their surroundings hold no call.
# A call's range is where it has CONTRAST_SHARE of its greatest contrast in decibels, and is within RANGE_DB of its
# greatest power. That power is taken from the bands with CLEAREST_SHARE of the contrast, which leaves out rumble.
CONTRAST_SHARE, RANGE_DB, CLEAREST_SHARE = 0.4, 30.0, 0.8
MARGIN = 1.25  # The bands reach this factor past the call's range, to show what a broader sound has and it lacks.
LINEAR_SHARE = 0.125  # Bands are spaced evenly under this share of the top frequency, and logarithmically over it.
MOST_OTHERS = 192  # Counter-examples.
ALIGNMENTS = 2  # Rounds of laying the examples over their mean.


def learn_shape(examples: Sequence[Marked]) -> Call | None:
    """The shape of what is marked, or None if the marks are too long or hold nothing that stands out."""
    usable = [
        (index, span) for index, (_, spans) in enumerate(examples) for span in spans if span.stop_s > span.start_s
    ]
    usable = evenly_chosen(usable, MOST_PATCHES)
    duration_s = float(np.median([span.duration_s for _, span in usable])) if usable else 0
    if not SHORTEST_S <= duration_s <= LONGEST_S:
        return None
    top_hz = max(examples[index][0].rate for index, _ in usable) / 2
    boxes = [(span.low_hz, min(span.high_hz, top_hz)) for _, span in usable if span.is_box and span.low_hz < top_hz]
    low_hz, high_hz = np.median(boxes, axis=0).tolist() if boxes else (0.0, top_hz)
    window_s = np.clip(USUAL_WINDOW_S, FEWEST_CYCLES / high_hz, MOST_CYCLES / high_hz)
    window_s = np.clip(window_s, SHORTEST_WINDOW * duration_s, WINDOW_FRAMES * duration_s / CALL_FRAMES)
    spectrograms = []
    for index, (recording, marks) in enumerate(examples):
        frames = Frames(recording.rate, duration_s / CALL_FRAMES, window_s, MARGIN**2 * high_hz)
        spectrograms += cut_marks(recording, frames, [span for owner, span in usable if owner == index], marks)
    if not (found := _range(spectrograms, low_hz, high_hz, 1 / window_s)):
        return None
    low_hz, high_hz = (low_hz, high_hz) if boxes else found
    hertz = _bands(found[0] / MARGIN, min(found[1] * MARGIN, top_hz), 1 / window_s)
    rises, backgrounds = (
        np.array(each) for each in zip(*(spectrogram.rises(hertz) for spectrogram in spectrograms), strict=True)
    )
    patches, warps = _aligned(rises, hertz)
    if not (heard := patches.max((1, 2)) > 0).any():
        return None
    edges = np.array([(each.start - each.middle, each.stop - each.middle) for each in spectrograms])
    start, stop = np.median(((edges - warps[:, :1]) / np.exp(warps[:, 1:2]))[heard], axis=0)
    background = np.exp(np.log(backgrounds[heard]).mean(0))
    background = np.maximum(background / background.max(), np.float32(QUIETEST_BAND))
    numbers = float(start), float(stop), float(low_hz), float(high_hz)
    return Call(duration_s, float(window_s), hertz, patches[heard], background, warps[heard, 1:], *numbers)


def with_others(call: Call, recording: Recording, spans: Sequence[Span]) -> Call:
    """The call, with counter-examples: the sounds in these spans are not it."""
    return replace(call, others=patches_at(call, recording, evenly_chosen(spans, MOST_OTHERS))) if spans else call


def patches_at(call: Call, recording: Recording, spans: Sequence[Span]) -> Array:
    """The (spans, PATCH_FRAMES, bands) patches of the sounds in these spans, laid over the call."""
    rises = np.array(
        [spectrogram.rises(call.hertz)[0] for spectrogram in cut_marks(recording, call.frames(recording.rate), spans)]
    )
    return _laid_over(rises, call.patches.mean(0), Warps.fine(call.hertz))[0]


def evenly_chosen(items: Sequence | Array, most: int) -> list:
    """At most `most` of the items, evenly spaced."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]


def _range(
    spectrograms: list[MarkSpectrogram], low_hz: float, high_hz: float, bin_hz: float
) -> tuple[float, float] | None:
    """The frequencies between these at which most of the marks stand out from their surroundings."""
    hertz = _bands(low_hz, high_hz, bin_hz, RANGE_BANDS)
    inside, around = (
        np.array(each) for each in zip(*(spectrogram.levels(hertz) for spectrogram in spectrograms), strict=True)
    )
    contrast_db = np.median(10 * np.log10(np.maximum(inside / around, 1)), axis=0)
    if contrast_db.max() < LEAST_CONTRAST_DB:
        return None
    excess = np.median(np.maximum(inside - around, 0), axis=0)
    strongest = excess[contrast_db > CLEAREST_SHARE * contrast_db.max()].max()
    kept = hertz[(contrast_db > CONTRAST_SHARE * contrast_db.max()) & (excess >= strongest * 10 ** (-RANGE_DB / 10))]
    return max(kept[0] - bin_hz, 0), min(kept[-1] + bin_hz, high_hz)


def _bands(low_hz: float, high_hz: float, bin_hz: float, most: int = MOST_BANDS) -> Array:
    """The centres of up to `most` bands between these frequencies, about one for each bin of `bin_hz`."""
    count, knee_hz = int(np.clip(math.ceil((high_hz - low_hz) / bin_hz), FEWEST_BANDS, most)), LINEAR_SHARE * high_hz
    return np.maximum(np.geomspace(low_hz + knee_hz, high_hz + knee_hz, count) - knee_hz, 0).astype(np.float32)


def _aligned(rises: Array, hertz: Array) -> tuple[Array, Array]:
    """The examples' patches, laid over one another, and the delay, length and pitch that each had."""
    first = REACH + SLACK - PATCH_FRAMES // 2
    patches, coarse, fine = rises[:, first : first + PATCH_FRAMES], Warps.coarse(hertz), Warps.fine(hertz)
    # The start is the example that is most like the others, since a mean of loose marks is a blur.
    windows = np.concatenate([windows_at(each, np.arange(2 * SLACK + 1)) for each in rises])
    likeness = [coarse.bank(patch).correlate(windows).reshape(len(rises), -1).max(1).sum() for patch in patches]
    model = patches[np.argmax(likeness)]
    for _ in range(ALIGNMENTS):
        patches, warps = _laid_over(rises, model, fine)
        model = mean_patch(patches)
    return patches, warps


def _laid_over(rises: Array, model: Array, fine: Warps) -> tuple[Array, Array]:
    """Each sound's patch where it best matches the `model`, with its warp undone, and those (count, 3) warps."""
    coarse = Warps.coarse(fine.hertz).bank(model)
    starts = np.array([coarse.slide(each).argmax() for each in rises])
    windows = np.array([each[start : start + 2 * REACH] for each, start in zip(rises, starts, strict=True)])
    patches, warps = fine.align(windows, fine.bank(model))
    warps[:, 0] += starts - SLACK
    return patches, warps


def mean_patch(patches: Array) -> Array:
    """The mean of the patches, each at their usual level."""
    levels = np.sqrt(np.square(patches).mean((1, 2), keepdims=True)) + np.float32(1e-6)
    return (patches / levels).mean(0) * np.float32(np.median(levels))
