"""Filling gaps, dropouts and clicks."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from unmingle.audio import Sound
from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import runs_of, starting_in
from unmingle.errors import UnmingleError
from unmingle.io.chunks import chunk_length
from unmingle.io.decoding import Recording
from unmingle.io.encoding import Destination
from unmingle.io.labels import read_labels
from unmingle.io.paths import PathLike
from unmingle.io.spans import Span, merged
from unmingle.jobs.job import deliver
from unmingle.jobs.repairer import Repairer, Window, in_windows
from unmingle.jobs.sources import Source
from unmingle.log import first_few, note
from unmingle.methods.protocol import MethodName
from unmingle.progress import Progress, ignore_progress
from unmingle.repair.damage import Damage, Kind, Repair
from unmingle.repair.detection import find_damage
from unmingle.repair.gaps import LONGEST_S, REACH_S, is_fillable
from unmingle.repair.timescale import in_samples

Gaps = PathLike | Span | Sequence[Span] | Array
"""A label track; time ranges; or a mask of (frames,) or (frames, channels) that is true where samples are lost."""

MOST_NAMED = 10  # Of the gaps that are too long, in one note.
FAR_END = 2.0**52  # A gap's end is held to this, so that a mistyped time still fits in an integer.


class Inpainter(Repairer):
    """`inpaint` as a job for `batch`, which learns the source once. The options are those of `inpaint`.

    >>> job = unmingle.Inpainter(gaps=[unmingle.Span(1, 1.005), unmingle.Span(2, 3)])
    >>> [each.restored for each in job(unmingle.demo_audio()[1]["music"]).damage]
    [True, False]
    """

    def __init__(
        self,
        source: Source | Sequence[Source] | None = None,
        *,
        gaps: Gaps | None = None,
        method: MethodName | None = None,
    ) -> None:
        super().__init__(source, method)
        if isinstance(gaps, str | os.PathLike):
            self.files = [*self.files, Path(gaps)]
            gaps = read_labels(gaps)
        self.gaps = [gaps] if isinstance(gaps, Span) else gaps
        is_mask = isinstance(gaps, np.ndarray) and gaps.dtype == bool and gaps.ndim in (1, 2)
        are_spans = isinstance(self.gaps, Sequence) and all(isinstance(each, Span) for each in self.gaps)
        if not (gaps is None or is_mask or are_spans):
            raise UnmingleError("gaps are a label file, Spans, or a boolean array that is true where samples are lost")

    def settings(self) -> object:
        return [super().settings(), self.gaps]

    def run(self, recording: Recording, destination: Destination | None, progress: Progress) -> Repair:
        rate, prior = recording.rate, self.prior(recording)
        marked, damage = self._marked(recording), list[Damage]()

        def mend(window: Window) -> Array:
            samples, kinds = window.samples, dict[int, Kind]()
            if marked is None:
                gaps, kinds = find_damage(samples, rate)
            else:
                gaps = self._within(window, marked[window.channel], recording.name)
            for start, stop in starting_in(gaps, window.wanted).tolist():
                fillable = bool(is_fillable(stop - start, rate))
                damage.append(window.damage(start, stop, kinds.get(start, "gap"), stop - start, fillable))
            return self.algorithm.inpaint(samples, gaps, window.wanted, rate, prior)

        context = in_samples(REACH_S, rate)
        length = max(chunk_length(recording, 1), context)
        output = deliver(in_windows(recording, length, context, mend, progress), recording, destination)[0]
        why_none = "it has no dropouts or clicks" if marked is None else "no gap is marked"
        _note_unrepaired(recording.name, damage, why_none)
        return Repair(output, sorted(damage))

    def _marked(self, recording: Recording) -> list[Array] | None:
        """Each channel's gaps, if they were given."""
        if self.gaps is None:
            return None
        if not isinstance(self.gaps, np.ndarray):
            return [np.array(merged(self.gaps, recording.rate), float).reshape(-1, 2)] * recording.channels
        if self.gaps.ndim == 1:
            return [runs_of(self.gaps)] * recording.channels
        if self.gaps.shape[1] != recording.channels:
            raise UnmingleError(f"the mask is {self.gaps.shape}; give (frames,) or (frames, {recording.channels})")
        return [runs_of(column) for column in self.gaps.T]

    def _within(self, window: Window, gaps: Array, name: str) -> Array:
        """The marked gaps that touch a window, counted from its start.

        The recording's length is known only at the last window, so that is where the gaps are checked against it.
        """
        stop = window.start + len(window.samples)
        if window.is_last:
            if isinstance(self.gaps, np.ndarray) and len(self.gaps) != stop:
                raise UnmingleError(f"the mask has {len(self.gaps)} frames, and {name} has {stop}")
            if len(gaps) and gaps[-1, 0] >= stop:
                late = f"a gap starts at {gaps[-1, 0] / window.rate:g} s"
                raise UnmingleError(f"{late}, and {name} ends at {stop / window.rate:g} s; are the times in seconds?")
        gaps = gaps[(gaps[:, 1] > window.start) & (gaps[:, 0] < stop)]
        return (np.minimum(gaps, stop if window.is_last else FAR_END) - window.start).astype(np.intp)


def _note_unrepaired(name: str, damage: Sequence[Damage], why_none: str) -> None:
    if not damage:
        note(f"left {name} unchanged: {why_none}")
    if left := sorted({(each.start_s, each.stop_s) for each in damage if not each.restored}):
        named = first_few([f"{start:.3f} to {stop:.3f} s" for start, stop in left], MOST_NAMED)
        note(f"gaps over {LONGEST_S:g} s cannot be restored, so {name} keeps {named}")


def inpaint(
    damaged: Sound,
    source: Source | Sequence[Source] | None = None,
    *,
    gaps: Gaps | None = None,
    method: MethodName | None = None,
    out: PathLike | None = None,
    format: str | None = None,
    depth: int | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Repair:
    """Fill the `gaps` from the audio around them. Without `gaps`, find dropouts and clicks, and fill those.

    Other samples come back exactly.

    Args:
        damaged: A file or Audio.
        source: A model, clean examples, or an intact Span. Seldom needed, except by the ICA method.
        gaps: A label file, Spans, or a mask of (frames,) or (frames, channels) that is true where samples are lost.
        method: "templates", the default, or "ica".
        out: A file to write, in place of returning the audio. `format`, `depth` and `overwrite` are for this file.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        The restored audio or its file, and the damaged stretches.

    >>> tone = np.sin(0.37 * np.arange(8000))
    >>> tone[4000:4080] = 0
    >>> [(each.kind, each.start_s, each.stop_s) for each in unmingle.inpaint(unmingle.Audio(tone, 8000)).damage]
    [('dropout', 0.5, 0.51)]
    """
    job = Inpainter(source, gaps=gaps, method=method)
    return job(damaged, out=out, format=format, depth=depth, overwrite=overwrite, progress=progress)
