"""The many ways to give the sources, brought to one model each."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from unmingle import limits
from unmingle.activity.voices.signature import signature_of
from unmingle.audio import Audio, Sound
from unmingle.errors import UnmingleError
from unmingle.io.decoding import Recording
from unmingle.io.paths import PathLike, file_name, folded
from unmingle.io.spans import Span
from unmingle.jobs.examples import expand, gather_clips, listed
from unmingle.methods import DEFAULT, method_named
from unmingle.methods.protocol import Clips, MethodName
from unmingle.models.container import is_container
from unmingle.models.model import Model, load
from unmingle.progress import Progress, ignore_progress, portions

Source = Model | Audio | PathLike | Span
"""A model or its file; examples, as an Audio, a file or a folder; or a time range of the mixture."""

Sources = Source | Sequence[Source] | Mapping[str, Source | Sequence[Source]]


REST = "rest"


@dataclass(eq=False)
class SourceInput:
    """All that the user gave under one source's name: a model, or else example `sounds` and `spans` of the mixture."""

    name: str
    model: Model | None = None
    sounds: list[Sound] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)

    def clips(self, mixture: Recording | None = None) -> Clips:
        if self.spans and mixture is None:
            raise UnmingleError(f"{self.name} is given as a time range, and there is no recording to take it from")
        return gather_clips(self.name, self.sounds, self.spans, mixture)


class Cast:
    """The named sources of a job, all of one method. Those marked in the mixture are learned anew from each mixture.

    Args:
        sources: As for `separate`.
        labels: More marks, each with its source's name.
        method: "templates" or "ica". It defaults to that of the models.
        most: The most sources that the job can take.
        fewest: The fewest that it needs.

    >>> cast = unmingle.Cast(unmingle.demo_audio()[0])
    >>> cast.part_names(rest=True), cast.models()[0]
    (['voice', 'music', 'rest'], Model('voice', templates, from 26.0 s))
    """

    def __init__(
        self,
        sources: Sources,
        *,
        labels: Sequence[Span] = (),
        method: MethodName | None = None,
        most: int = limits.SOURCES,
        fewest: int = 1,
    ) -> None:
        self.files: list[Path] = []
        by_name: dict[str, SourceInput] = {}
        for name, source in [*_named(sources), *_named(labels)]:
            file_name(name)
            given = by_name.setdefault(folded(name), SourceInput(name))
            if given.name != name:
                raise UnmingleError(f"the names {given.name!r} and {name!r} would share a file; rename one")
            self._add(given, source)
        self.members = list(by_name.values())
        if len(by_name) < fewest:
            raise UnmingleError(
                "give at least one source: a stretch where it sounds (-s voice=0:05-0:15), an example file "
                "(-s voice.wav), a label file (--labels marks.txt), or for a conversation --speakers 2"
            )
        if len(by_name) > most:
            raise UnmingleError(f"give 1 to {most} sources, not {len(by_name)}")
        methods = {each.model.method: each.name for each in self.members if each.model}
        self.method: MethodName = method or next(iter(methods), DEFAULT)
        self.algorithm = method_named(self.method)
        for other in methods.keys() - {self.method}:
            fault = f"{methods[other]} is a model of the {other} method, and this separation uses {self.method}"
            raise UnmingleError(f"{fault}; learn all the sources with one method")

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.members]

    def part_names(self, rest: bool) -> list[str]:
        """The sources' names, and last the rest's if there is one. With a single source there always is."""
        if not rest and len(self.members) > 1:
            return self.names
        self.algorithm.require("rest")
        if REST in map(folded, self.names):
            raise UnmingleError(f"{REST!r} names the part that has no model; give that source another name")
        return [*self.names, REST]

    def learn(self, progress: Progress = ignore_progress, *, voices: bool = False) -> None:
        """Learn, once, each source that does not depend on the mixture. With `voices`, a voice gets its signature."""
        waiting = [each for each in self.members if each.sounds and not each.spans and not each.model]
        for each, share in zip(waiting, portions(progress, len(waiting)), strict=True):
            each.model = learn_clips(each.name, each.clips(), self.method, share, voice=voices)
            each.sounds = [sound.absolute() if isinstance(sound, Path) else sound for sound in each.sounds]

    def models(self, mixture: Recording | None = None) -> list[Model]:
        """One for each source. A time range is learned as it is, with whatever background it holds."""
        self.learn()
        return [
            each.model or learn_clips(each.name, each.clips(mixture), self.method, ignore_progress)
            for each in self.members
        ]

    def _add(self, given: SourceInput, source: Source) -> None:
        if isinstance(source, str | os.PathLike) and not Path(source).is_dir() and is_container(Path(source)):
            self.files.append(Path(source))
            source = load(source)
        if given.model or (isinstance(source, Model) and (given.sounds or given.spans)):
            raise UnmingleError(f"{given.name!r} is given twice, once as a model, which cannot be pooled; rename one")
        if isinstance(source, Model):
            given.model = replace(source, name=given.name)
        elif isinstance(source, Span):
            given.spans.append(source)
        else:
            sounds = list(expand([source]))
            given.sounds += [sound if isinstance(sound, Audio) else Path(sound) for sound in sounds]
            self.files += [Path(sound) for sound in sounds if not isinstance(sound, Audio)]


def learn_clips(
    name: str,
    clips: Clips,
    method: MethodName,
    progress: Progress,
    window_s: float | None = None,
    *,
    voice: bool = False,
) -> Model:
    """The model of gathered examples. With `voice`, it also gets a signature if they are of somebody's voice."""
    chosen = method_named(method)
    signature = signature_of(clips.samples, clips.rate) if voice and chosen.can("activity") else None
    return Model(name, chosen.learn(clips, window_s, progress), clips.seconds, voice=signature)


def check_speakers(count: int, *others: object) -> None:
    """Refuse an impossible `count`, and one that comes with `others`: sources or labels."""
    if not (type(count) is int and 1 <= count <= limits.SPEAKERS):
        raise UnmingleError(f"the number of speakers is 1 to {limits.SPEAKERS}, not {count!r}")
    if any(other is not None and listed(other) for other in others):
        raise UnmingleError("--speakers finds the sources itself, and takes no --source or --labels; mark each speaker")


def speaker_name(index: int) -> str:
    return f"speaker-{index + 1}"


def default_name(sound: object) -> str:
    """What a source is called when it is given no name.

    Args:
        sound: A file, which gives its stem, or a folder, which gives its name. Anything else is called "source".

    >>> unmingle.default_name("takes/host.flac")
    'host'
    """
    if not isinstance(sound, str | os.PathLike):
        return "source"
    path = Path(sound)
    return (path.resolve().name or "source") if path.is_dir() else path.stem


def _named(sources: Sources) -> Iterator[tuple[str, Source]]:
    """Each source with its name: its key in a mapping, its own, its file's, or else one from its position."""
    if isinstance(sources, Mapping):
        yield from ((str(name), each) for name, given in sources.items() for each in _listed(given))
        return
    for index, source in enumerate(_listed(sources), 1):
        if isinstance(source, Span) and not source.name.strip():
            raise UnmingleError(f"the range from {source.start_s:g} s to {source.stop_s:g} s needs a source's name")
        if isinstance(source, Audio):
            yield f"source{index}", source
        else:
            yield source.name if isinstance(source, Model | Span) else default_name(source), source


def _listed(given: Source | Sequence[Source]) -> list[Source]:
    sources = listed(given)
    for source in sources:
        if not isinstance(source, Model | Audio | Span | str | os.PathLike):
            raise UnmingleError(f"a source is a Model, an Audio, a path or a Span, not {type(source).__name__}")
    return sources
