"""Options that several commands share, and the running of a job under them."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import unmingle
from unmingle.cli.terminal import progress_bar, tell

SOURCE = "a model, an audio file, a folder of audio, or a time range of the mixture such as 0:03-0:08"

Out = Annotated[str, Parameter(alias="-o", allow_leading_hyphen=True)]
SourceWords = Annotated[
    list[str] | None,
    Parameter(
        name=["--source", "-s"],
        allow_leading_hyphen=True,
        metavar="[NAME=]SOURCE",
        help=f"One source: {SOURCE}. Repeat it for each; a name given twice pools its examples.",
    ),
]
MethodName = Literal["templates", "ica"]
Fast = Annotated[bool, Parameter(help="Skip the network: quicker, and less clean.")]
TunedFile = Annotated[Path | None, Parameter(help="Use the network that `unmingle tune` wrote to this file.")]
Rest = Annotated[
    bool, Parameter(help="Make a part, rest, of what no source explains. With one source this is always so.")
]
Speakers = Annotated[
    int | None,
    Parameter(metavar="N", help="In place of sources: find so many speakers, from 1 to 8."),
]
Overwrite = Annotated[
    bool, Parameter(help="Replace existing outputs, and a mixture's earlier parts. An input is never replaced.")
]


@Parameter(name="*", group="Output")
@dataclass(frozen=True)
class Encoding:
    format: Literal["wav", "flac", "aiff", "mp3", "m4a", "opus", "ogg", "mp4", "mov", "mkv", "webm"] | None = None
    """The format of the files in an output folder: wav by default. The last four keep a video's picture."""
    depth: Literal[16, 24, 32] | None = None
    """Bits per sample. 32 is float, and the default for wav. All else is turned down where it would clip."""


@Parameter(name="*", group="Many files")
@dataclass(frozen=True)
class BatchOptions:
    overwrite: Overwrite = False
    resume: bool = False
    """Skip files that are already done with the same models and settings."""
    jobs: int = 1
    """Work on this many files at once, with one core each."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose workers see the same files."""


DEFAULT_ENCODING, DEFAULT_BATCH = Encoding(), BatchOptions()


def refuse_options(kind: object, value: object) -> None:
    """A value may start with a dash. But one that looks like an option means that the value was forgotten."""
    for word in value if isinstance(value, list) else [value]:
        if isinstance(word, str) and re.fullmatch(r"-[a-z]|--[a-z][a-z-]*(=.*)?", word):
            raise ValueError(f"{word} is an option, so the value is missing. For a file of that name, write ./{word}")


def parse_sources(words: Sequence[str] | None) -> dict[str, list[unmingle.Source]]:
    """A word that names an existing path is a path. Any other splits at its first `=`."""
    sources: dict[str, list[unmingle.Source]] = {}
    for word in words or ():
        name, source = parse_source(word)
        if name is None and isinstance(source, unmingle.Span):
            raise unmingle.UnmingleError(f"the range {word} needs a name, as in noise={word}")
        sources.setdefault(unmingle.default_name(source) if name is None else name, []).append(source)
    return sources


def parse_source(word: str) -> tuple[str | None, Path | unmingle.Span]:
    name, text = (None, word) if os.path.exists(word) or "=" not in word else word.split("=", 1)  # noqa: PTH110
    if os.path.exists(text):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        return name, Path(text)
    if span := unmingle.Span.parse(text):
        return name, span
    raise unmingle.UnmingleError(f"{text or word} is neither a file, a folder, nor a time range such as 0:03-0:08")


def check_plot(plot: Path | None, inputs: Sequence[Path], batch: BatchOptions) -> None:
    if plot:
        if len(inputs) > 1 or inputs[0].is_dir():
            raise unmingle.UnmingleError("--plot draws one recording; give one file")
        unmingle.check_picture(plot, inputs, overwrite=batch.overwrite)


def run_job(
    job: unmingle.Job[Any],
    inputs: Sequence[Path],
    out: str | None,
    report: Callable[[Path, Any], None],
    title: str,
    batch: BatchOptions,
    encoding: Encoding = DEFAULT_ENCODING,
) -> int:
    """Report each file's result as it comes and the failures at the end, and return the exit status."""
    failures, skipped, count = [], 0, 0
    with (
        unmingle.cluster(batch.scheduler) if batch.scheduler else nullcontext() as executor,
        progress_bar(title) as bar,
    ):
        for outcome in unmingle.batch(
            job,
            inputs,
            out=out,
            format=encoding.format,
            depth=encoding.depth,
            overwrite=batch.overwrite,
            resume=batch.resume,
            jobs=batch.jobs,
            executor=executor,
            progress=bar,
        ):
            count += 1
            for text in outcome.notes:
                tell(_about(outcome.file, text))
            if outcome.error:
                failures.append(_about(outcome.file, outcome.error))
            elif outcome.result is None:
                skipped += 1
            else:
                report(outcome.file, outcome.result)
    if skipped:
        tell(f"skipped {skipped} of {count} files, which were already done")
    for failure in failures:
        tell(f"error: {failure}")
    if failures and count > 1:
        tell(f"{len(failures)} of {count} files failed")
    return int(bool(failures))


def _about(file: Path, text: str) -> str:
    return text if str(file) in text else f"{file}: {text}"
