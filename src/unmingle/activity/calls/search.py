"""Every occurrence of a call in a recording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice

import numpy as np

from unmingle.activity.calls import evidence, scoring
from unmingle.activity.calls.candidates import Candidates, candidates
from unmingle.activity.calls.learning import learn_shape, patches_at, with_others
from unmingle.activity.calls.shape import Call
from unmingle.activity.calls.variety import is_faint
from unmingle.activity.calls.views import levels
from unmingle.activity.sensitivity import DEFAULT_SENSITIVITY, least_log_odds
from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import merge
from unmingle.dsp.logistic import sigmoid
from unmingle.io.decoding import Recording
from unmingle.io.occurrence import Occurrence
from unmingle.io.spans import Span, times_of
from unmingle.progress import Progress, ignore_progress, portion, portions

SECTION = 1000  # About this many candidates are judged together, which bounds the memory.
MOST_OVERLAP = 0.4  # Two finds that share more than this of the shorter one are the same call.
OTHER_LENGTH = 1.5  # Marks this many times longer or shorter than the usual one are another kind of call.
RIVAL_LENGTH = 2.0  # Another source's mark is a counter-example up to this many times the call's length.
FEW_MARKS = 2  # So few marks, or faint ones, are joined by the clearest finds, and the search starts again.
# Of the first MOST_CONSIDERED finds, the surer half are ranked by their level. Up to MOST_JOINED of the loudest join
# the marks, as long as their log level is within CLEAR of the best.
MOST_CONSIDERED, MOST_JOINED, CLEAR = 48, 8, 1.2


def find_calls(
    recording: Recording,
    call: Call,
    name: str = "",
    *,
    marks: Sequence[Span] = (),
    rejected: Sequence[Span] = (),
    rivals: Sequence[Span] = (),
    sensitivity: float = DEFAULT_SENSITIVITY,
    progress: Progress = ignore_progress,
) -> list[Occurrence]:
    """The call's occurrences, in order of time, in memory that does not grow with the recording.

    `marks` are known occurrences: they come back as they are, with a score of 1. `rejected` spans hold other sounds:
    nothing is found there, and what resembles them scores less. `rivals`, the marks of other sources, have only the
    second effect, since two sources may sound at once. `sensitivity` runs from 0 to 1.
    """
    marks = sorted({Span(m.start_s, m.stop_s, name, m.low_hz, m.high_hz) for m in marks if m.stop_s > m.start_s})
    search, finds = _Search(recording, name, marks, rejected, rivals), list[Occurrence]()
    with parallel.single_blas():
        kinds = _other_kinds(recording, call, marks)
        is_from_marks = len(call.patches) <= len(marks)
        if is_from_marks and not kinds and (len(marks) <= FEW_MARKS or is_faint(call)):
            call = search.grown(call, portion(progress, 0, 0.5))
            progress = portion(progress, 0.5, 1)
        for shape, share in zip([call, *kinds], portions(progress, 1 + len(kinds)), strict=True):
            finds += search.finds(shape, least_log_odds(sensitivity), share)
    bands = ((mark.low_hz, mark.high_hz) if mark.is_box else (call.low_hz, call.high_hz) for mark in marks)
    known = [Occurrence(mark.start_s, mark.stop_s, name, *band) for mark, band in zip(marks, bands, strict=True)]
    return sorted([*known, *_distinct(finds)])


@dataclass(frozen=True)
class _Search:
    recording: Recording
    name: str
    marks: Sequence[Span]
    rejected: Sequence[Span]
    rivals: Sequence[Span]

    def finds(self, call: Call, least: float, progress: Progress) -> Iterator[Occurrence]:
        """The finds whose log odds are above `least`, apart from what is marked or rejected."""
        marked, settled = times_of(self.marks), merge(times_of([*self.marks, *self.rejected]))
        # A rival's mark may hold this call too, if it is much longer than the call or lies over one of its marks.
        times = times_of(self.rivals)
        is_clear = (np.ptp(times, axis=1) < RIVAL_LENGTH * call.duration_s) & ~_covered(times, merge(marked))
        call = with_others(call, self.recording, [*self.rejected, *compress(self.rivals, is_clear)])
        for found, measures, heard in _sections(self.recording, call, progress):
            if not (unsettled := ~_covered(found.times, settled)).any():
                continue
            found = found[unsettled]
            log_odds = scoring.final_log_odds(found, measures[unsettled], heard, marked).astype(np.float64)
            bands = np.minimum(np.exp(found.warps[:, 1:]) * [call.low_hz, call.high_hz], self.recording.rate / 2)
            kept = (log_odds > least) & (bands[:, 0] < bands[:, 1]) & (found.times[:, 0] < found.times[:, 1])
            rows = np.column_stack([found.times[kept], bands[kept], sigmoid(log_odds[kept])])
            for start_s, stop_s, low_hz, high_hz, score in rows.tolist():
                yield Occurrence(start_s, stop_s, self.name, low_hz, high_hz, score)

    def grown(self, call: Call, progress: Progress) -> Call:
        """The call, learned again from the marks and the clearest of the first finds."""
        first = islice(self.finds(call, 0, progress), MOST_CONSIDERED)
        surest = sorted(first, key=lambda each: -each.score)[: MOST_CONSIDERED // 2]
        spans = [replace(self.marks[0], start_s=each.start_s, stop_s=each.stop_s) for each in surest]
        if not spans:
            return call
        loudness = levels(patches_at(call, self.recording, spans))
        joined = [spans[i] for i in np.argsort(-loudness)[:MOST_JOINED] if loudness[i] > loudness.max() - CLEAR]
        return learn_shape([(self.recording, sorted([*self.marks, *joined]))]) or call


def _other_kinds(recording: Recording, call: Call, marks: Sequence[Span]) -> list[Call]:
    """Shapes for the marks that are too short or too long for the call to stretch to."""
    shorter = [mark for mark in marks if mark.duration_s < call.duration_s / OTHER_LENGTH]
    longer = [mark for mark in marks if mark.duration_s > call.duration_s * OTHER_LENGTH]
    return [shape for group in (shorter, longer) if (shape := learn_shape([(recording, group)]))]


def _sections(recording: Recording, call: Call, progress: Progress) -> Iterator[tuple[Candidates, Array, Call]]:
    """The candidates that stand a chance, their measures, and the call as it shows over their background."""
    held, measured = list[Candidates](), list[Array]()
    for found, heard in candidates(recording, call, progress):
        measures = evidence.against_examples(found, heard)
        if (hopeful := scoring.first_log_odds(measures) > evidence.HOPELESS).any():
            held.append(found[hopeful])
            measured.append(measures[hopeful])
            last = heard
        if sum(map(len, held)) >= SECTION:
            yield Candidates.joined(held), np.concatenate(measured), last
            held, measured = [], []
    if held:
        yield Candidates.joined(held), np.concatenate(measured), last


def _covered(times: Array, settled: Array) -> Array:
    """Which of the (count, 2) times overlap much with one of the sorted, separate `settled` ones."""
    covered = np.zeros(len(times), bool)
    after = np.searchsorted(settled[:, 0], times.mean(1))
    for index in (after - 1, after) if len(settled) else ():
        other = settled[np.clip(index, 0, len(settled) - 1)]
        shared = np.minimum(times[:, 1], other[:, 1]) - np.maximum(times[:, 0], other[:, 0])
        covered |= shared >= MOST_OVERLAP * np.minimum(np.ptp(times, axis=1), np.ptp(other, axis=1))
    return covered


def _distinct(finds: list[Occurrence]) -> list[Occurrence]:
    """Of finds that overlap much, the surest."""
    kept: list[Occurrence] = []
    for find in sorted(finds):
        if kept and kept[-1].stop_s - find.start_s > MOST_OVERLAP * min(s.duration_s for s in (find, kept[-1])):
            kept[-1] = max(kept[-1], find, key=lambda each: each.score)
        else:
            kept.append(find)
    return kept
