"""The open recording, and all that can be done to it. It lives in the server, so reloading the page loses nothing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath

import unmingle
from unmingle.web import opening, storage
from unmingle.web.history import History, Tab
from unmingle.web.opening import Identity
from unmingle.web.repairs import Take, repairs_of
from unmingle.web.separation import (
    Part,
    Separation,
    SourceExamples,
    examples_of,
    library_names,
    recipe_of,
    with_speakers,
)
from unmingle.web.storage import Journal, Storage
from unmingle.web.tracks import Track
from unmingle.web.work import REST, Changes, File, Mark, Work
from unmingle.web.worker import Worker
from unmingle.web.workspace import Folder, Stored, Workspace

DRAWING_FROM = 0.95  # The last of a separation's progress bar is for reading the parts back.


@dataclass
class Opened:
    """One recording: its file, the work on it, its sound after any repairs, and what was last made of that."""

    identity: Identity
    journal: Journal
    take: Take
    separation: Separation | None = None
    finds: Mapping[str, list[unmingle.Occurrence]] = field(default_factory=dict)  # By the source's key.

    @property
    def work(self) -> Work:
        return self.journal.history.work

    @property
    def key(self) -> str:
        """What the work is kept under."""
        return self.journal.folder.name

    @property
    def is_demo(self) -> bool:
        return self.key == opening.DEMO

    @property
    def is_intact(self) -> bool:
        """Another program may replace the file that the command was given."""
        return self.identity.is_of(self.take.original.file.path)

    @property
    def is_stale(self) -> bool:
        """Whether separating again would give other parts."""
        made = self.separation
        return made is not None and (made.take.repairs, made.recipe) != (repairs_of(self.work), recipe_of(self.work))

    def check_intact(self) -> None:
        if not self.is_intact:
            raise unmingle.UnmingleError(f"{self.take.name} has changed or gone since it was opened; open it again")


class Project:
    """The methods that take long are jobs, for the worker's thread."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.worker, self.storage = workspace, Worker(workspace.plain), Storage()
        self.opened: Opened | None = None
        self.downloads: dict[str, Stored] = {}  # Files that wait for the browser to fetch them.
        self._previous: Opened | None = None  # So that opening the wrong file does not even cost the parts.
        self._uploads: dict[str, Stored] = {}  # Examples and models, by their hash.

    def close(self) -> None:
        self.worker.stop()

    def current(self) -> Opened:
        if self.opened is None:
            raise unmingle.UnmingleError("open a recording first")
        return self.opened

    def tracks(self) -> dict[str, Track]:
        if self.opened is None:
            return {}
        take, separation = self.opened.take, self.opened.separation
        parts = [part.track for part in separation.parts.values()] if separation else []
        return {track.key: track for track in (take.original, take.current, *parts)}

    def open(self, file: Stored, *, even_if_short: bool = False, is_demo: bool = False) -> None:
        """A file that cannot be used replaces nothing."""
        opening.check_readable(file)
        identity, name = Identity.of(file.path), PurePath(file.name).name
        track = Track(file, self.workspace.folder(), self.worker.stage("Reading"))
        if not track.level:
            raise unmingle.UnmingleError(f"{name} is silent, so it was not opened")
        if opening.seems_cut_short(file, [message["text"] for message in self.worker.messages]):
            self.worker.messages, fault = [], f"{name} is cut short, and ends at {track.duration_s:.2f} s"
            if self.opened and not even_if_short:
                return self.worker.tell("doubt", f"{fault}, so it was not opened")
            self.worker.tell("note", fault)
        fresh = opening.demo_work() if is_demo else opening.blank_work(self.opened.work if self.opened else None)
        journal = self._journal(opening.DEMO if is_demo else identity.digest, name, fresh)
        self._uploads = self._kept_models() | self._uploads  # For the sources that come along.
        opened = Opened(identity, journal, Take((track,)))
        for earlier in (self._previous, self.opened):
            if earlier and (earlier.key, earlier.take.name) == (opened.key, name):
                opened.separation, opened.finds = earlier.separation, earlier.finds
        self._previous, self.opened = self.opened, opened
        self.catch_up()

    def open_demo(self) -> None:
        opening.write_demo((file := self.workspace.place("demo.wav")).path)
        self.open(file, is_demo=True)

    def clear(self, key: str) -> None:
        """Remove a recording's kept work. If it is the open one, that starts afresh."""
        self.worker.check_idle()
        if folder := self.storage.folders().get(key):
            storage.clear(folder)
        self._previous = None
        if (opened := self.opened) and opened.key == key:
            fresh = opening.demo_work() if opened.is_demo else opening.blank_work()
            journal = self._journal(key, opened.take.name, fresh)
            self.opened = Opened(opened.identity, journal, Take((opened.take.original,)))

    def add_upload(self, file: Stored) -> str:
        opening.check_readable(file)
        self._uploads[digest := Identity.of(file.path).digest] = file
        return digest

    def stored(self, file: File) -> Stored | None:
        """Example audio is not kept between runs, and must be dropped in again."""
        stored = self._kept_models().get(file.digest) or self._uploads.get(file.digest)
        return stored if stored and stored.path.exists() else None

    def update(self, change: Callable[[History], History]) -> None:
        opened = self.current()
        opened.journal.update(change)
        for file in opened.work.files.values():
            if file.is_model and (stored := self.stored(file)):
                opened.journal.keep_model(file.digest, stored.path)

    def catch_up(self) -> Take:
        """Make the repairs that the work has and the sound has not, as after an undo or a restart."""
        opened = self.current()
        opened.check_intact()
        opened.take = opened.take.repaired(repairs_of(opened.work), self.workspace, self.worker)
        return opened.take

    def repair(self, changes: Changes, tab: Tab) -> None:
        """A repair that is needless or impossible changes nothing."""
        opened = self.current()
        opened.check_intact()
        wanted = repairs_of(opened.work.changed(changes))
        on_trial = set(wanted) - set(repairs_of(opened.work))
        take = opened.take.repaired(wanted, self.workspace, self.worker, on_trial)
        self.update(lambda history: history.edit(changes, tab))
        opened.take = take

    def separate(self) -> None:
        """All the sources go to the library together, since each one's marks are evidence about the others."""
        opened, take = self.current(), self.catch_up()
        work = opened.work
        if not (recipe := recipe_of(work)).examples:
            raise unmingle.UnmingleError("give a source an example first: drag over a place where it sounds")
        sources = {each.source: work.sources[each.source] for each in recipe.examples}
        names = library_names(sources)
        given = {names[each.source]: self._given(each) for each in recipe.examples}
        folder, progress = self.workspace.folder(), self.worker.stage("Separating", 0, DRAWING_FROM)
        parts = unmingle.separate(take.current.file.path, given, rest=recipe.rest, out=folder.path, progress=progress)
        keys = {name: key for key, name in names.items()}
        opened.separation = Separation(take, recipe, self._drawn(parts, keys, folder), sources)

    def split_speakers(self, speakers: int, tab: Tab) -> None:
        """The turns become marks, so that they are kept, and can be corrected like any others."""
        opened, take = self.current(), self.catch_up()
        folder, progress = self.workspace.folder(), self.worker.stage("Splitting the speakers", 0, DRAWING_FROM)
        mixture, rest = take.current.file.path, opened.work.is_on("rest")
        parts = unmingle.separate(mixture, speakers=speakers, rest=rest, out=folder.path, progress=progress)
        turns = {name: [turn for turn in parts.turns if turn.name == name] for name in parts if name != REST}
        changes, keys = with_speakers(opened.work, turns)
        drawn = self._drawn(parts, keys, folder)
        self.update(lambda history: history.edit(changes, tab))
        sources = {key: opened.work.sources[key] for key in keys.values()}
        opened.separation = Separation(take, recipe_of(opened.work), drawn, sources, speakers)

    def find(self, key: str) -> None:
        opened, take = self.current(), self.catch_up()
        work = opened.work
        if key not in work.sources or not (given := self._given(examples_of(work, key))):
            raise unmingle.UnmingleError("give the source an example first: drag over a place where it sounds")
        name = library_names({key: work.sources[key]})[key]
        found = unmingle.find(
            take.current.file.path,
            {name: given},
            rejected=[mark.span(name) for mark in work.marks_of(key, "rejected")],
            sensitivity=work.sources[key].sensitivity,
            progress=self.worker.stage("Finding"),
        )
        opened.finds = {**opened.finds, key: list(found)}

    def _journal(self, key: str, name: str, fresh: Work) -> Journal:
        return Journal(self.storage.root / key, name, fresh, partial(self.worker.tell, "error"))

    def _kept_models(self) -> dict[str, Stored]:
        """The models that are kept with the open recording's work, by their hash."""
        if (opened := self.opened) is None:
            return {}
        kept = {file: opened.journal.model_path(file.digest) for file in opened.work.files.values()}
        return {file.digest: Stored(file.name, path) for file, path in kept.items() if path.exists()}

    def _given(self, examples: SourceExamples) -> list[unmingle.Source]:
        given: list[unmingle.Source] = []
        for file in examples.files:
            if (stored := self.stored(file)) is None:
                raise unmingle.UnmingleError(f"{file.name} was not kept; drop it on its source again, or remove it")
            given.append(stored.path)
        return [*given, *(mark.span() for mark in examples.marks)]

    def _drawn(self, parts: unmingle.Parts, keys: Mapping[str, str], folder: Folder) -> dict[str, Part]:
        """The parts under their sources' keys, which `keys` gives by name."""
        drawn, models = {}, {model.name: model for model in parts.models}
        for name, path in parts.paths.items():
            key = keys.get(name, REST)
            track = Track(
                Stored(name, path, folder), self.workspace.folder(), self.worker.stage("Drawing", DRAWING_FROM)
            )
            turns = tuple(Mark.of(turn, key, "turn") for turn in parts.turns if turn.name == name)
            drawn[key] = Part(track, parts.levels_db[name], models.get(name), turns)
        self.current().check_intact()
        return drawn
