"""Every occurrence of each source in a recording."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from unmingle import limits
from unmingle.activity.calls import Call, find_calls
from unmingle.activity.presence.search import SEARCH_COSTS
from unmingle.activity.presence.stretches import detect_sources, settled
from unmingle.activity.sensitivity import DEFAULT_SENSITIVITY, check_sensitivity, least_probability
from unmingle.audio import Sound
from unmingle.errors import UnmingleError
from unmingle.io.decoding import Recording
from unmingle.io.encoding import Destination
from unmingle.io.labels import SUFFIXES, LabelFormat, format_labels, format_of, read_labels
from unmingle.io.occurrence import Occurrence
from unmingle.io.paths import PathLike, write_bytes
from unmingle.io.spans import Span
from unmingle.jobs.examples import listed
from unmingle.jobs.job import Job, paths_among, stem_of
from unmingle.jobs.kinds import call_of, is_voice
from unmingle.jobs.sources import Cast, SourceInput, Sources, check_speakers, speaker_name
from unmingle.progress import Progress, ignore_progress, portions
from unmingle.scene.analysis import SceneAnalysis

Labels = PathLike | Sequence[Span]
"""A label file, or its spans."""


UNNAMED = "sound"  # The source of labels that have no name.


class Finder(Job[list[Occurrence]]):
    """`find` as a job for `batch`, which learns its sources once. The options are those of `find`.

    >>> job = unmingle.Finder(speakers=1)
    >>> {each.name for each in job(unmingle.demo_audio()[1]["voice"])}
    {'speaker-1'}
    """

    def __init__(
        self,
        sources: Sources = (),
        *,
        labels: Labels | None = None,
        speakers: int | None = None,
        rejected: Labels = (),
        sensitivity: float = DEFAULT_SENSITIVITY,
        format: LabelFormat | None = None,
    ) -> None:
        check_sensitivity(sensitivity)
        format_labels([], format or "audacity")  # Refuses an unknown format.
        marks = [replace(span, name=span.name.strip() or UNNAMED) for span in _spans(labels or ())]
        if speakers is not None:
            check_speakers(speakers, sources, labels)
        self.cast = Cast(sources, labels=marks, most=limits.LIBRARY_MODELS, fewest=int(speakers is None))
        self.speakers = speakers
        self.rejected, self.sensitivity, self.format = _spans(rejected), sensitivity, format
        self.files = [*self.cast.files, *paths_among(labels, rejected)]
        self.calls: dict[str, Call | None] = {}  # Of the sources that are not marked in the recording.

    def settings(self) -> object:
        return [self.cast.members, self.calls, self.speakers, self.rejected, self.sensitivity]

    def prepare(self, progress: Progress) -> None:
        for given in self.cast.members:
            if not given.spans and given.name not in self.calls:
                self.calls[given.name] = None if is_voice(given) else call_of(given)
        if not all(self.calls.values()):
            self.cast.learn(progress, voices=True)

    def run(self, recording: Recording, destination: Destination | None, progress: Progress) -> list[Occurrence]:
        """Each source is searched for in one of three ways: a voice by its turns, a call by its shape, and all others
        together by their spectra.
        """
        voices = [each for each in self.cast.members if is_voice(each, recording)]
        turns = self._turns(recording, voices, progress) if voices or self.speakers else None
        members = [each for each in self.cast.members if turns is None or each not in voices]
        calls = {each.name: call_of(each, recording) if each.spans else self.calls[each.name] for each in members}
        others = [each for each in members if calls[each.name] is None]
        searches, found = len(members) - len(others) + bool(others), turns or []
        shares = iter(portions(progress, searches))
        for given in members:
            if call := calls[given.name]:
                found += self._calls(recording, given, call, next(shares))
        if others:
            found += self._stretches(recording, others, next(shares))
        found.sort()
        if destination:
            _write(found, recording, destination)
        return found

    def _turns(self, recording: Recording, voices: list[SourceInput], progress: Progress) -> list[Occurrence] | None:
        """The turns of the `voices`. None if they do not take turns, or if one of them proves to be a background."""
        analysis = SceneAnalysis(recording, voices, self.speakers, True, progress)
        named = {row: role for row, role in enumerate(analysis.speakers) if role.is_named}
        if analysis.turns is None or len(named) < len(voices):
            return None
        least = least_probability(self.sensitivity)
        return [
            replace(turn, name=role.name)
            for row, role in named.items()
            for turn in settled(analysis.turns.of(row, role.name, least), role.marks, self._rejected(role.name))
        ]

    def _calls(self, recording: Recording, given: SourceInput, call: Call, progress: Progress) -> list[Occurrence]:
        """The occurrences of one source's call. The marks of the other sources show what it is not."""
        rivals = [span for other in self.cast.members if other is not given for span in other.spans]
        return find_calls(
            recording,
            call,
            given.name,
            marks=given.spans,
            rejected=self._rejected(given.name),
            rivals=rivals,
            sensitivity=self.sensitivity,
            progress=progress,
        )

    def _stretches(self, recording: Recording, wanted: list[SourceInput], progress: Progress) -> list[Occurrence]:
        """When the sources sound that have no call: long or steady sounds, and models that were saved without one."""
        cast = Cast({each.name: each.model or [*each.sounds, *each.spans] for each in wanted}, most=len(wanted))
        cast.algorithm.require("library")
        models = cast.models(recording)
        priors, voices = [model.prior for model in models], [model.voice for model in models]
        result = detect_sources(recording, priors, voices, SEARCH_COSTS, progress, self.sensitivity)
        return [
            replace(stretch, name=given.name)
            for given, stretches in zip(wanted, result.stretches, strict=True)
            for stretch in settled(stretches, given.spans, self._rejected(given.name))
        ]

    def _rejected(self, name: str) -> list[Span]:
        """The rejected spans that count against a source: those with its name, and those with no source's name."""
        names = {*self.cast.names, *map(speaker_name, range(limits.SPEAKERS))}
        return [span for span in self.rejected if span.name == name or span.name not in names]

    def place(self, sound: Sound, out: PathLike, format: str | None, depth: int | None) -> Destination:
        """A name without a suffix is a folder."""
        return super().place(sound, out if Path(out).suffix else os.fspath(out) + os.sep, None, None)

    def destination(self, stem: Path, format: str, depth: int | None) -> Destination:
        return Destination([stem.with_name(stem.name + SUFFIXES[self.format or "audacity"])])

    def check(self, destination: Destination) -> None:
        if format_of(path := destination.paths[0]) != self.format and self.format:
            raise UnmingleError(f"{path} does not end in {SUFFIXES[self.format]}, as the format {self.format} does")

    def stamp_of(self, path: Path) -> str | None:
        try:
            stamp, digest = _stamp_file(path).read_text(encoding="ascii").splitlines()
            return stamp if digest == hashlib.sha256(path.read_bytes()).hexdigest() else None
        except OSError, ValueError:
            return None


def find(
    recording: Sound,
    sources: Sources = (),
    *,
    labels: Labels | None = None,
    speakers: int | None = None,
    rejected: Labels = (),
    sensitivity: float = DEFAULT_SENSITIVITY,
    out: PathLike | None = None,
    format: LabelFormat | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> list[Occurrence]:
    """Find every occurrence of some sounds: each call of an animal, or each turn of a speaker.

    Args:
        recording: A file or an Audio.
        sources: As for `separate`. Each is a few Spans around its calls, example audio, or a model.
        labels: More marks, as a label file or as Spans.
        speakers: In place of sources, the number of people who speak, from 1 to 8.
        rejected: Wrong finds, as a label file or as Spans. They and their like are left out.
        sensitivity: From 0, for the fewest false finds, to 1, for the fewest misses.
        out: A label file, whose name gives its format (.txt, .selections.txt, .TextGrid, .rttm or .csv), or a folder.
        format: That of the file in such a folder: "audacity", the default, "raven", "textgrid", "rttm" or "csv".
        overwrite: Replace the file if it exists.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        The finds in order of time, in seconds. A call has its range in hertz. Marks come back with a score of 1.

    >>> time = np.arange(160000) / 16000
    >>> beeps = np.sin(2 * np.pi * 3000 * time) * (time % 1 > 0.8) + np.random.default_rng(0).normal(0, 0.1, 160000)
    >>> marks = [unmingle.Span(0.8, 1.0), unmingle.Span(1.8, 2.0)]
    >>> [round(each.start_s, 1) for each in unmingle.find(unmingle.Audio(beeps, 16000), {"beep": marks})]
    [0.8, 1.8, 2.8, 3.8, 4.8, 5.8, 6.8, 7.8, 8.8, 9.8]
    """
    finder = Finder(
        sources, labels=labels, speakers=speakers, rejected=rejected, sensitivity=sensitivity, format=format
    )
    return finder(recording, out=out, overwrite=overwrite, progress=progress)


def _spans(labels: Labels) -> list[Span]:
    spans = read_labels(labels) if isinstance(labels, str | os.PathLike) else listed(labels)
    if not all(isinstance(span, Span) for span in spans):
        raise UnmingleError("labels are a label file, or Spans")
    return spans


def _write(found: list[Occurrence], recording: Recording, destination: Destination) -> None:
    """Write the label file.

    It has no room for the stamp that `resume` needs, so in an output folder a hidden file beside it holds that. The
    file's hash goes with the stamp, so that labels which were edited since are not taken for the job's own.
    """
    path = destination.paths[0]
    format = format_of(path)
    content = format_labels(found, format, recording=recording).encode(errors="replace")
    if destination.stamp and recording.path and path.name == stem_of(recording.path) + SUFFIXES[format]:
        stamp = f"{destination.stamp}\n{hashlib.sha256(content).hexdigest()}\n"
        write_bytes(_stamp_file(path), stamp.encode(), overwrite=True)
    write_bytes(path, content, overwrite=True)


def _stamp_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.stamp")
