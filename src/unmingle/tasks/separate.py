"""A mixture into one part per source."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from unmingle.audio import Audio, Sound
from unmingle.dsp.arrays import Array
from unmingle.dsp.metrics import energy, ratio_db
from unmingle.errors import UnmingleError
from unmingle.io.decoding import Recording
from unmingle.io.encoding import Destination
from unmingle.io.labels import read_labels
from unmingle.io.paths import PathLike, file_name, folded
from unmingle.io.spans import Span
from unmingle.jobs.job import Job, deliver, paths_among
from unmingle.jobs.sources import REST, Cast, Sources, check_speakers, speaker_name
from unmingle.methods.protocol import MethodName
from unmingle.methods.refiner.runtime import Refiner
from unmingle.models.model import Model
from unmingle.models.tuned import Tuned, choose_refiner
from unmingle.progress import Progress, ignore_progress, portion
from unmingle.scene.analysis import SceneAnalysis
from unmingle.scene.learning import learn_scene
from unmingle.scene.separation import Scene

ANALYSED, LEARNED = 0.2, 0.25  # Where the progress bar stands once the scene is analysed, and once it is learned.


@dataclass(frozen=True, eq=False)
class Parts(Mapping[str, Audio]):
    """What `separate` gives: a mapping from each part's name to its Audio. `separate` has an example.

    Parts that were written to `paths` are read back only when they are asked for.
    """

    outputs: Mapping[str, Audio | Path]
    levels_db: Mapping[str, float]  # Each part's energy, against the mixture's.
    models: Sequence[Model] = ()  # What each source was separated with. Those from marks have no background.
    turns: Sequence[Span] = ()  # When each speaker or call sounds, and the marks, in order of time.

    @property
    def paths(self) -> dict[str, Path]:
        return {name: output for name, output in self.outputs.items() if isinstance(output, Path)}

    def __getitem__(self, name: str) -> Audio:
        output = self.outputs[name]
        return output if isinstance(output, Audio) else Audio.read(output)

    def __contains__(self, name: object) -> bool:
        return name in self.outputs

    def __iter__(self) -> Iterator[str]:
        return iter(self.outputs)

    def __len__(self) -> int:
        return len(self.outputs)


class Separator(Job[Parts]):
    """`separate` as a job for `batch`, which learns its sources once. The options are those of `separate`.

    >>> examples, truth = unmingle.demo_audio()
    >>> levels_db = unmingle.Separator(examples, fast=True)(truth["music"]).levels_db
    >>> levels_db["music"] > levels_db["voice"] + 6
    True
    """

    writes_one_file = False

    def __init__(
        self,
        sources: Sources = (),
        *,
        labels: PathLike | None = None,
        speakers: int | None = None,
        rest: bool = False,
        method: MethodName | None = None,
        fast: bool = False,
        tuned: Tuned | PathLike | None = None,
    ) -> None:
        if speakers is not None:
            check_speakers(speakers, sources, labels)
        marks = () if labels is None else read_labels(labels)
        self.cast, self.speakers = Cast(sources, labels=marks, method=method, fewest=int(speakers is None)), speakers
        if speakers is None:
            self.names = self.cast.part_names(rest)
            self.rest = len(self.names) > len(self.cast.members)
        else:
            self.cast.algorithm.require("activity")
            self.rest = rest or speakers == 1
            self.names = [*map(speaker_name, range(speakers)), *[REST] * self.rest]
        if len({folded(file_name(name)) for name in self.names}) < len(self.names):
            raise UnmingleError(f"two of the names {', '.join(self.names)} would share a file; rename one")
        if tuned:
            self.cast.algorithm.require("network")
        self.refiner = choose_refiner(fast or not self.cast.algorithm.can("network"), tuned)
        self.files = [*self.cast.files, *paths_among(labels, tuned)]

    def settings(self) -> object:
        return [self.cast.members, self.speakers, self.cast.method, self.names, self.refiner]

    def prepare(self, progress: Progress) -> None:
        self.cast.learn(progress, voices=True)

    def destination(self, stem: Path, format: str, depth: int | None) -> Destination:
        return parts_destination(stem, self.names, format, depth)

    def run(self, recording: Recording, destination: Destination | None, progress: Progress) -> Parts:
        given = self.cast.members
        if self.cast.algorithm.can("activity"):
            scene = learn_scene(
                SceneAnalysis(recording, given, self.speakers, self.rest, portion(progress, 0, ANALYSED))
            )
        else:
            scene = Scene.of_marks(self.cast.models(recording), [each.spans for each in given], recording)
        separating = portion(progress, LEARNED, 1)
        return deliver_parts(scene, self.rest, self.names, self.refiner, recording, destination, separating)


def parts_destination(folder: Path, names: Sequence[str], format: str, depth: int | None) -> Destination:
    """A file for each of the `names`, in the mixture's own folder."""
    return Destination([folder / f"{file_name(name)}.{format}" for name in names], depth)


def deliver_parts(
    scene: Scene,
    rest: bool,
    possible: Sequence[str],
    refiner: Refiner | None,
    recording: Recording,
    destination: Destination | None,
    progress: Progress,
) -> Parts:
    """Separate a scene, and measure the parts' levels as they pass.

    The destination has a path for each of the `possible` names. Only those that the scene has are written.
    """
    names = [*(model.name for model in scene.models), *[REST] * rest]
    energies = np.zeros(len(names) + 1)  # The last is the mixture's.

    def measured() -> Iterator[Array]:
        for block in scene.separate(recording, rest, refiner, progress):
            energies[:] += [energy(samples - samples.mean(-1, keepdims=True)) for samples in (*block, block.sum(0))]
            yield block

    if destination:
        destination = replace(destination, paths=[destination.paths[possible.index(name)] for name in names])
    outputs = dict(zip(names, deliver(measured(), recording, destination), strict=True))
    levels_db = {name: ratio_db(energies[index], energies[-1]) for index, name in enumerate(names)}
    return Parts(outputs, levels_db, scene.models, scene.turns())


def separate(
    mixture: Sound,
    sources: Sources = (),
    *,
    labels: PathLike | None = None,
    speakers: int | None = None,
    rest: bool = False,
    method: MethodName | None = None,
    fast: bool = False,
    tuned: Tuned | PathLike | None = None,
    out: PathLike | None = None,
    format: str | None = None,
    depth: int | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Parts:
    """Split `mixture` into parts that have its rate, length and channels, and sum to it.

    Args:
        mixture: A file or an Audio.
        sources: Models, example files or folders, Audio, and Spans that mark a source in the mixture; as a list, or
            as a dict from a name to one or several of them. The background is taken out of what is marked.
        labels: A label file of more marks.
        speakers: In place of sources, the number of people who speak, from 1 to 8. Their parts are
            "speaker-1" and so on, in order of first speech.
        rest: Make a part called "rest" of all that is none of the sources. With one source there always is one.
        method: "templates" or "ica". It defaults to that of the models.
        fast: Skip the network that refines the parts.
        tuned: Weights for that network, from `tune`.
        out: A folder. The parts then go to `out/<mixture>/<name>.wav` in blocks, and need not fit in memory.
        format: Of those files, as a suffix without its dot.
        depth: Their bits per sample.
        overwrite: Replace files that exist.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        The parts by name, each of the mixture's shape, with their levels in decibels and the models that were used.

    >>> examples, truth = unmingle.demo_audio()
    >>> mixture = unmingle.Audio(truth["voice"].samples + truth["music"].samples, 16000)
    >>> parts = unmingle.separate(mixture, examples)
    >>> list(parts), parts["voice"]
    (['voice', 'music'], Audio(160000 frames, 1 channels, 16000 Hz))
    """
    job = Separator(sources, labels=labels, speakers=speakers, rest=rest, method=method, fast=fast, tuned=tuned)
    return job(mixture, out=out, format=format, depth=depth, overwrite=overwrite, progress=progress)
