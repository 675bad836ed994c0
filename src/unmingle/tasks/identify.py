"""Which of a library's sources are in a recording, and when."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from unmingle import limits
from unmingle.activity.calls import Call, find_calls, share_of_energy
from unmingle.activity.presence.search import LIBRARY_COSTS
from unmingle.activity.presence.stretches import detect_sources
from unmingle.audio import Sound
from unmingle.dsp.metrics import ratio_db
from unmingle.errors import UnmingleError
from unmingle.io.decoding import Recording, audio_files
from unmingle.io.encoding import Destination
from unmingle.io.labels import format_labels
from unmingle.io.paths import PathLike, write_bytes
from unmingle.io.spans import Span
from unmingle.jobs.job import Job
from unmingle.jobs.kinds import call_of
from unmingle.jobs.sources import Cast, Sources
from unmingle.models import container
from unmingle.progress import Progress, ignore_progress, portion, portions

DETECTION_SHARE = 0.9  # Of the progress bar. The remainder is for the search for calls.


@dataclass(frozen=True)
class Found:
    """One source that `identify` found in a mixture. `identify` has an example."""

    name: str
    probability: float
    level_db: float  # Its energy, against the mixture's.


@dataclass(frozen=True)
class Identification:
    """What `identify` found in one mixture. `identify` has an example."""

    sources: list[Found]  # Those with a probability above one half, loudest first.
    unexplained: float  # The share of the energy that belongs to none of them.
    labels: list[Span]  # When each sounds.
    probabilities: Mapping[str, float]  # Of every source in the library.

    def summary(self) -> dict[str, Any]:
        """The sources and the unexplained share, rounded, as `unmingle identify --json` prints them."""
        sources = [
            {"name": each.name, "probability": round(each.probability, 4), "level_db": round(each.level_db, 2)}
            for each in self.sources
        ]
        return {"sources": sources, "unexplained": round(self.unexplained, 4)}


class Identifier(Job[Identification]):
    """`identify` as a job for `batch`, which reads the `library` once.

    >>> examples, truth = unmingle.demo_audio()
    >>> unmingle.Identifier(examples)(truth["music"]).sources[0].name
    'music'
    """

    writes_one_file = False

    def __init__(self, library: Sources) -> None:
        if isinstance(library, str | os.PathLike):
            if not Path(library).is_dir():
                raise UnmingleError(f"the library {library} is not a folder")
            library = _sources_in(Path(library))
        self.cast = Cast(library, most=limits.LIBRARY_MODELS)
        self.cast.algorithm.require("library")
        self.files = self.cast.files
        self.calls: dict[str, Call | None] = {}

    def settings(self) -> object:
        return [self.cast.members, self.calls]

    def prepare(self, progress: Progress) -> None:
        self.calls = self.calls or {given.name: None if given.spans else call_of(given) for given in self.cast.members}
        self.cast.learn(progress, voices=True)

    def destination(self, stem: Path, format: str, depth: int | None) -> Destination:
        """A label track, and the summary, which also holds the stamp."""
        return Destination([stem.with_name(f"{stem.name}.{suffix}") for suffix in ("txt", "json")])

    def check(self, destination: Destination) -> None:
        """Every destination will do, since text files have no depth or audio format."""

    def stamp_of(self, path: Path) -> str | None:
        try:
            return str(json.loads(path.with_suffix(".json").read_bytes())["stamp"])
        except OSError, ValueError, LookupError, TypeError:
            return None

    def run(self, recording: Recording, destination: Destination | None, progress: Progress) -> Identification:
        result = self.identify(recording, progress)
        if destination:
            summary = json.dumps({**result.summary(), "stamp": destination.stamp})
            write_bytes(destination.paths[1], summary.encode(), overwrite=True)
            write_bytes(destination.paths[0], format_labels(result.labels).encode(errors="replace"), overwrite=True)
        return result

    def identify(self, recording: Recording, progress: Progress) -> Identification:
        """A source is present if its spectra explain the recording, or if the shape of its call is found in it.

        The spectra alone miss a call that sounds for only a small share of the time.
        """
        names, models = self.cast.names, self.cast.models(recording)
        priors, voices = [model.prior for model in models], [model.voice for model in models]
        result = detect_sources(recording, priors, voices, LIBRARY_COSTS, portion(progress, 0, DETECTION_SHARE))
        searches = portions(portion(progress, DETECTION_SHARE, 1), len(names))
        chances, energies, labels = dict[str, float](), dict[str, float](), list[Span]()
        for index, name in enumerate(names):
            odds, energy, call = result.odds[index], float(result.energies[index]), self.calls[name]
            finds = find_calls(recording, call, name, progress=searches[index]) if call else []
            chances[name] = max([float(odds / (1 + odds)), *(each.score for each in finds)])
            if call and finds and not (odds > 1 and energy):
                energy = share_of_energy(recording, call, finds) * result.total_energy
            if chances[name] > 0.5 and energy:
                energies[name] = energy
                labels += finds or [replace(stretch, name=name) for stretch in result.stretches[index]]
        loudest_first = sorted(energies, key=lambda name: -energies[name])
        found = [Found(name, chances[name], ratio_db(energies[name], result.total_energy)) for name in loudest_first]
        explained = sum(energies.values()) / result.total_energy if result.total_energy else 1.0
        progress(1)
        return Identification(found, max(1 - explained, 0.0), sorted(labels), chances)


def identify(
    mixture: Sound,
    library: Sources,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Identification:
    """Tell which of a library's sources sound in a recording.

    Args:
        mixture: A file or an Audio.
        library: A folder of models or example audio, or sources as for `separate`. It may have up to 256.
        out: A folder. It gets `<mixture>.txt`, an Audacity label track of when each source sounds, and the summary as
            `<mixture>.json`.
        overwrite: Replace those files if they exist.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        The sources that are likelier there than not, with their levels in decibels, and when they sound.

    >>> examples, truth = unmingle.demo_audio()
    >>> result = unmingle.identify(truth["voice"], examples)
    >>> [found.name for found in result.sources], result.probabilities["music"] < 0.5
    (['voice'], True)
    """
    return Identifier(library)(mixture, out=out, overwrite=overwrite, progress=progress)


def _sources_in(library: Path) -> dict[str, list[Path]]:
    """Each model is a source, and so is each audio file at the top. The audio under a subfolder is one source's."""
    sources: dict[str, list[Path]] = {}
    for path in audio_files(library, also=container.SUFFIX):
        top, *below = path.relative_to(library).parts
        name = top if below and path.suffix.lower() != container.SUFFIX else path.stem
        sources.setdefault(name, []).append(path)
    return sources
