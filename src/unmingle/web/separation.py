"""What a separation is made from, and what it gives."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace

import unmingle
from unmingle.web.names import unique
from unmingle.web.repairs import Take
from unmingle.web.tracks import Track
from unmingle.web.work import REST, Changes, File, Mark, SourceRow, Work, new_key


@dataclass(frozen=True)
class SourceExamples:
    """All that one source is learned from."""

    source: str
    files: tuple[File, ...]
    marks: tuple[Mark, ...]


@dataclass(frozen=True)
class Recipe:
    """What decides the parts, apart from the recording. Names do not."""

    examples: tuple[SourceExamples, ...]
    rest: bool


@dataclass(frozen=True)
class Part:
    track: Track
    level_db: float
    model: unmingle.Model | None
    turns: tuple[Mark, ...]


@dataclass(frozen=True)
class Separation:
    """The parts, with the sound and the recipe that they were made from."""

    take: Take
    recipe: Recipe
    parts: Mapping[str, Part]  # By the source's key, or REST.
    sources: Mapping[str, SourceRow]  # As they were, for the part of a source that has been removed since.
    speakers: int | None = None  # If it was made by `--speakers`. Then the recipe has the turns that it found.

    def sources_in(self, work: Work) -> dict[str, SourceRow]:
        return {key: work.sources.get(key, self.sources[key]) for key in self.parts if key != REST}


def examples_of(work: Work, source: str) -> SourceExamples:
    """A model cannot be pooled with anything, so a source that has one goes by it alone."""
    files = sorted((file for file in work.files.values() if file.source == source), key=lambda file: file.digest)
    if models := [file for file in files if file.is_model]:
        return SourceExamples(source, (models[0],), ())
    return SourceExamples(source, tuple(files), tuple(work.marks_of(source, "example", "turn")))


def recipe_of(work: Work) -> Recipe:
    """Sources without examples take no part.

    The others come in the order that the command gives them when it reads the marks from a label file: first those
    with files, and then by their first mark. In another order the sums could be rounded differently.
    """
    given = [examples_of(work, key) for key in work.source_keys()]
    with_files = [each for each in given if each.files]
    marked = sorted((each for each in given if each.marks and not each.files), key=lambda each: each.marks[0].span())
    return Recipe((*with_files, *marked), work.is_on("rest"))


def library_names(sources: Mapping[str, SourceRow]) -> dict[str, str]:
    """By key, names that differ from each other and from the rest's, and that `-s NAME=` and label files can hold."""
    names: dict[str, str] = {}
    for key, source in sources.items():
        letters = ("-" if each == "=" or unicodedata.category(each) in ("Cc", "Cs") else each for each in source.name)
        names[key] = unique("".join(letters).strip(), [REST, *names.values()])
    return names


def with_speakers(work: Work, turns: Mapping[str, list[unmingle.Span]]) -> tuple[Changes, dict[str, str]]:
    """The changes that give each speaker a source with their turns as its marks, and the sources' keys by speaker.

    The turns replace those of an earlier split. Sources that have nothing else are used again, and keep any name that
    the user gave them.
    """
    marks: dict[str, Mark | None] = {key: None for key, mark in work.marks.items() if mark.kind == "turn"}
    in_use = {mark.source for key, mark in work.marks.items() if key not in marks}
    in_use |= {file.source for file in work.files.values()}
    free = [key for key in work.source_keys() if key not in in_use]
    sources: dict[str, SourceRow | None] = {key: None for key in free[len(turns) :] if _is_unnamed(work.sources[key])}
    rank, colour = (max(getattr(each, column) for each in work.sources.values()) for column in ("rank", "colour"))
    keys = {}
    for index, (speaker, spans) in enumerate(turns.items()):
        key = keys[speaker] = free[index] if index < len(free) else new_key()
        added = index - len(free) + 1
        source = work.sources.get(key) or SourceRow("Source 0", rank + added, colour + added)
        sources[key] = replace(source, name=f"Speaker {index + 1}") if _is_unnamed(source) else source
        marks |= {new_key(): Mark.of(span, key, "turn") for span in spans}
    return {"sources": sources, "marks": marks}, keys


def _is_unnamed(source: SourceRow) -> bool:
    word, _, number = source.name.partition(" ")
    return word in ("Source", "Speaker") and number.isdigit()
