"""The marks in a recording, and what lies around them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from unmingle.activity import background
from unmingle.activity.band import Band
from unmingle.activity.events import EventDetector
from unmingle.dsp.arrays import Array, evenly_spaced
from unmingle.dsp.grid import Grid, grid, pace_for, slowed
from unmingle.dsp.intervals import lengths, mask_of, merge, runs_of, widen
from unmingle.dsp.metrics import ratio_db
from unmingle.dsp.smoothing import conditioned
from unmingle.errors import UnmingleError
from unmingle.io.chunks import pieces
from unmingle.io.decoding import Recording
from unmingle.io.excerpts import Excerpt
from unmingle.io.spans import Span, sample_ranges
from unmingle.methods.templates import states

# Lengths are in frames, which are 32 ms apart unless the sounds are brief.
MOST_SAMPLES = 12_000_000  # Over all channels, of all that is read into memory.
MARKED_FRAMES = 1500  # Of one source.
PIECE_FRAMES = 250  # A longer mark is kept or dropped in pieces of this length.
AROUND_FRAMES = 1600  # Around the marks, in all.
SPREAD_FRAMES = 1600  # Spread over the whole recording, whose background may change.
SPREAD_PIECES = 12  # Those are read in so many pieces.
MARK_OVERHEAD = 8  # Frames that each mark counts for beyond its own length, so that many brief ones are bounded too.
FEWEST_UNMARKED = 60  # With less than 2 s of unmarked sound, nothing can be learned from it.
DETECTED_FRAMES, DETECTED_MARGIN = 2000, 32  # A detector takes so many at a time, and needs so many on either side.

EVENT_FRAMES = 100  # Longer marks hold stretches of a sound, and not single occurrences.
EVENT_DB = 2.5  # Several brief marks that stand so far over what is beside them are occurrences.
LONE_EVENT_DB = 8.0  # One or two must stand further, since any moment of a varied background stands out somewhere.
LOOK_ALIKE = -0.3  # The log odds from which an unmarked frame may hold a source, and is not taken for background.
# Frames this near to a mark, to an occurrence and to a look-alike may hold its faint ends, and are no background.
MARK_MARGIN, OCCURRENCE_MARGIN, LOOK_ALIKE_MARGIN = 2, 3, 5
BESIDE_FRAMES = 30  # What is beside a mark lies within a second of it.
CONTRAST_BANDS = 3  # An occurrence may be narrow, so it need stand out in only this many bands.
LOUDEST = 1e6  # A piece counts as at most so many times louder than the excerpt, so that its powers stay finite.
OUTSIDE_BOX = 0.1  # What is left of the sound outside a box, which is seldom drawn around all of a call.


class Surroundings:
    """The marks of each source, and a bounded amount of the recording around them, as samples and as band powers.

    Sets of frames are boolean masks. A source with no marks has none.
    """

    def __init__(self, recording: Recording, marks: Sequence[Sequence[Span]], pace: int = 1) -> None:
        rate, self.marks = recording.rate, marks
        durations = [lengths(merge(sample_ranges(spans, rate))) / rate for spans in marks if spans]
        self.pace = max([pace, *(pace_for(each, rate) for each in durations)])
        self.cells = grid(slowed(rate, self.pace))
        self.excerpt = Excerpt.read(recording, _stretches(recording, marks, self.cells.stft.hop))
        _check_within([span for spans in marks for span in spans], recording, self.excerpt.reached)
        signal, _, self.scale, _ = conditioned(self.excerpt.samples, self.cells.rate)
        self.excerpt.samples[:] /= self.scale  # Examples count the same at any level, and their squares stay finite.
        powers = _band_powers(signal, self.cells)
        self.level = float(powers.mean()) or 1.0
        self.powers = powers / np.float32(self.level)
        self.marked = [self.frames_of(spans) for spans in marks]

    @cached_property
    def unmarked(self) -> Array:
        """The frames in which to look for the background. Where nearly all is marked, its pauses must serve."""
        marked = np.any(self.marked, axis=0)
        audible = (
            background.above_silence(self.powers, marked) if marked.any() else self.powers.mean(1) > background.DEPTH
        )
        free = audible & ~widen(marked, MARK_MARGIN)
        return free if free.sum() >= FEWEST_UNMARKED else audible

    def at_frames(self, values: Array, hop_s: float) -> Array:
        """The value at the time of each frame, given `values` that cover the whole recording and lie `hop_s` apart."""
        times = self.excerpt.origin(np.arange(len(self.powers)) * self.cells.stft.hop) / self.excerpt.rate
        return values.take((times / hop_s).astype(np.intp), mode="clip")

    def level_db(self, frames: Array, source: int) -> float:
        """The mean power of these frames, against that of a source's marks."""
        return ratio_db(float(self.powers[frames].mean()), float(self.powers[self.marked[source]].mean()))

    def detect(self, recording: Recording, detectors: Sequence[EventDetector]) -> Array:
        """(detectors, frames): the probabilities that each gives over the whole recording."""
        hop, found = self.cells.stft.hop, list[Array]()
        length = max(min(DETECTED_FRAMES, MOST_SAMPLES // (2 * hop * recording.channels)), 4 * DETECTED_MARGIN)
        for piece in pieces(recording.blocks(), length * hop, 2 * DETECTED_MARGIN * hop, slack=length * hop // 2):
            signal, _, scale, _ = conditioned(piece, self.cells.rate)
            gain = min(float(scale / self.scale), LOUDEST)  # To the level at which the detectors were learned.
            powers = _band_powers(signal, self.cells) * np.float32(gain**2 / self.level)
            probabilities = np.array([each.probabilities(powers) for each in detectors])
            if found:  # Two pieces meet in the middle of their overlap.
                found[-1] = found[-1][:, : -DETECTED_MARGIN - 1]
                probabilities = probabilities[:, DETECTED_MARGIN:]
            found.append(probabilities)
        return np.concatenate(found, axis=1)

    def holds_events(self, source: int) -> bool:
        """Whether a source's marks are brief enough to be on single occurrences."""
        return bool(np.median(lengths(runs_of(self.marked[source]))) <= EVENT_FRAMES)

    def frames_of(self, spans: Sequence[Span]) -> Array:
        """The frames of the excerpt that the spans cover."""
        return self._frames_in(self.excerpt.runs(spans))

    def detector(self, source: int, occurrences: Sequence[Span]) -> EventDetector | None:
        """A detector for sounds like a source's marks, or None if they do not stand out from what is beside them.

        `occurrences` are those that are known already, which must not be learned as other sound.
        """
        marked, found = self.marked[source], self.frames_of(occurrences)
        unmarked = ~widen(marked | found, OCCURRENCE_MARGIN)
        beside = widen(marked, BESIDE_FRAMES) & unmarked
        if not beside.any() or unmarked.sum() < FEWEST_UNMARKED:
            return None
        band, centres = Band.around(self.marks[source]), states.bands(self.cells)[0] * self.pace
        bands = band.reaches(centres) if band else np.ones(len(centres), bool)
        contrast_db = background.contrast_db(self.powers[:, bands], marked, beside, CONTRAST_BANDS)
        if contrast_db < (EVENT_DB if len(runs_of(marked)) > 2 else LONE_EVENT_DB):
            return None
        return EventDetector.learn(self.powers, marked, found, bands)

    def background_frames(
        self, detectors: Sequence[EventDetector | None], occurrences: Sequence[Span], speech: Array | None
    ) -> Array:
        """The frames in which none of the sources sounds.

        `detectors` has one entry for each source, and `speech` is a mask of the frames with speech, if those are known.
        If every source has a detector, the background is all that they pass over, other calls included. A source
        without one may be anywhere, so then the background is only the pauses in the speech, or the quietest frames.
        """
        frames = _unless_too_few(self.unmarked & ~widen(self.frames_of(occurrences), OCCURRENCE_MARGIN), self.unmarked)
        for detector in filter(None, detectors):
            frames = _unless_too_few(
                frames & ~widen(detector.log_odds(self.powers) > LOOK_ALIKE, LOOK_ALIKE_MARGIN), frames
            )
        if all(detectors):
            return frames
        quiet = np.zeros_like(frames)
        near = widen(np.any(self.marked, axis=0), AROUND_FRAMES)
        for region in (frames & near, frames & ~near):  # The quietest of all may be far from every mark.
            quiet |= background.quietest(self.powers, region) if region.sum() >= FEWEST_UNMARKED else False
        if speech is not None:
            quiet = _unless_too_few(frames & ~speech, quiet)
        return _unless_too_few(quiet, frames)

    def clips(self, frames: Array) -> list[Array]:
        """The (channels, length) samples of each run of frames."""
        runs = np.maximum(runs_of(frames) * self.cells.stft.hop - self.cells.stft.hop // 2, 0)
        return [self.excerpt.samples[:, start:stop] for start, stop in runs if start < self.excerpt.samples.shape[1]]

    def examples(self, source: int) -> list[tuple[Array, Span]]:
        """The (channels, length) samples of a source's marks, each with a span that gives its frequencies."""
        by_band: dict[tuple[float, float], list[Span]] = {}
        for span in self.marks[source]:
            by_band.setdefault((span.low_hz, span.high_hz), []).append(span)
        runs = [(run, spans[0]) for spans in by_band.values() for run in merge(self.excerpt.runs(spans))]
        return [(self.excerpt.samples[:, start:stop], span) for (start, stop), span in runs if start < stop]

    def within_box(self, samples: Array, box: Span) -> Array:
        """(channels, length) samples, with what lies above and below the box turned down."""
        if not box.is_box:
            return samples
        inside = Band(box.low_hz, box.high_hz).within(samples, self.excerpt.rate, self.cells.stft)
        return inside + np.float32(OUTSIDE_BOX) * (samples - inside)

    def _frames_in(self, runs: Array) -> Array:
        runs = runs[lengths(runs) > 0]
        frames = np.rint(runs / self.cells.stft.hop).astype(np.intp)
        frames[:, 1] = np.maximum(frames[:, 1], frames[:, 0] + 1)
        return mask_of(frames, len(self.powers))


def _check_within(marks: Sequence[Span], recording: Recording, length: int) -> None:
    """Refuse a mark that starts after the recording's `length` in samples, or above its highest frequency."""
    name, rate = recording.name, recording.rate
    if (late_s := max((span.start_s for span in marks), default=0)) * rate >= length:
        raise UnmingleError(f"an example starts at {late_s:g} s, but {name} is only {length / rate:g} s long")
    if (low_hz := max((span.low_hz for span in marks), default=0)) >= rate / 2:
        raise UnmingleError(f"a box starts at {low_hz:g} Hz, but {name} holds nothing above {rate / 2:g} Hz")


def _band_powers(signal: Array, cells: Grid) -> Array:
    """From (channels, length) samples of about unit size to (frames, bands)."""
    return np.square(cells.spectrogram(signal, cells.stft)) @ states.bands(cells)[1]


def _stretches(recording: Recording, marks: Sequence[Sequence[Span]], hop: int) -> Array:
    """The samples to read: an even choice of each source's marks, what is around those, and pieces from all over."""
    wanted = MARKED_FRAMES * sum(map(bool, marks)) + AROUND_FRAMES + SPREAD_FRAMES
    unit = hop * min(MOST_SAMPLES / (wanted * hop * recording.channels), 1)  # What a frame of the budget may take.
    chosen = [np.zeros((0, 2))]
    for spans in filter(None, marks):
        runs = merge(sample_ranges(spans, recording.rate))
        runs[:, 1] = np.minimum(runs[:, 1], np.maximum(runs[:, 0], recording.length_hint) + MARKED_FRAMES * unit)
        step = PIECE_FRAMES * unit
        cut = np.array([(at, min(at + step, stop)) for start, stop in runs for at in np.arange(start, stop + 1, step)])
        count = int(np.clip(len(cut) * MARKED_FRAMES * unit / (lengths(cut) + MARK_OVERHEAD * hop).sum(), 1, len(cut)))
        last_start = runs[-1:, [0, 0]] + [0, 1]  # Reading up to it shows whether every mark lies within the recording.
        chosen += [cut[evenly_spaced(len(cut), count)], last_start]
    marked = merge(np.concatenate(chosen))
    reach = AROUND_FRAMES * unit / max(2 * len(marked), 1)
    piece = SPREAD_FRAMES * unit / SPREAD_PIECES
    starts = np.linspace(0, max(recording.length_hint - piece, 0), SPREAD_PIECES)[:, None]
    stretches = np.concatenate([marked + np.array([-reach, reach]), starts + np.array([0, piece])])
    if 0 < recording.length_hint <= wanted * unit and marked.max(initial=0) <= wanted * unit:
        return np.array([[0, wanted * unit]])  # A short recording is read whole.
    return stretches


def _unless_too_few(frames: Array, otherwise: Array) -> Array:
    return frames if frames.sum() >= background.FEWEST_FRAMES else otherwise
