"""The commands that make model files and show what they hold."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import unmingle
from unmingle.cli.options import MethodName, Out, Overwrite, SourceWords, parse_sources
from unmingle.cli.terminal import progress_bar, say


def learn(
    examples: list[Path],
    /,
    *,
    out: Out,
    mark: Annotated[list[str] | None, Parameter(alias="-s", metavar="RANGE")] = None,
    labels: Path | None = None,
    method: MethodName = "templates",
    window_ms: float | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Learn a model of one source, from audio in which it sounds alone, or from marks in a recording.

    Example: unmingle learn takes/ -o voice.unmingle

    Parameters
    ----------
    examples
        Audio files, or folders of them: half a second at least, and better a minute.
    out
        The model file. The source is named after it.
    mark
        Where the source sounds in the one recording: a range such as 0:03-0:08, or a box such as 0.6-1.4@3700-4700.
        Repeat it for each. The background is taken out.
    labels
        A label file of such marks. If they have several names, those with the model's name are used.
    method
        The default method, or the paper's.
    window_ms
        The length of the ICA method's filters. The paper's is 8.
    """
    window_s = None if window_ms is None else window_ms / 1000
    marks = [*(unmingle.read_labels(labels) if labels else ()), *map(_parse_mark, mark or ())]
    with progress_bar("Learning") as bar:
        model = unmingle.learn(
            examples,
            marks=marks,
            name=Path(out).stem,
            method=method,
            window_s=window_s,
            out=out,
            overwrite=overwrite,
            progress=bar,
        )
    say(out, f"learned from {model.seconds:.1f} s")


def _parse_mark(word: str) -> unmingle.Span:
    if span := unmingle.Span.parse(word.rpartition("=")[2]):
        return span
    raise unmingle.UnmingleError(f"{word} is not a time range such as 0:03-0:08, or a box such as 0.6-1.4@3700-4700")


def tune(*, source: SourceWords, out: Out, seconds: float = 60, overwrite: Overwrite = False) -> None:
    """Fine-tune the network to your sources, for separate --tuned. It needs the train extra.

    Parameters
    ----------
    source
        Examples of one source, as a file or a folder. Give two sources or more, with 8 s or more of each.
    out
        The tuned file.
    seconds
        The time to spend.
    """
    with progress_bar("Tuning") as bar:
        tuned = unmingle.tune(parse_sources(source), seconds=seconds, out=out, overwrite=overwrite, progress=bar)
    say(out, f"{tuned.gain_db:+.2f} dB on held-out examples, in {tuned.steps} steps")


def inspect(model: Path, /, *, plot: Path | None = None, overwrite: Overwrite = False) -> None:
    """Show what a model holds.

    Parameters
    ----------
    model
        A file from learn or tune.
    plot
        Draw its templates, or its basis functions and densities, in this .png, .svg or .pdf file.
    """
    for key, value in unmingle.inspect(model, plot=plot, overwrite=overwrite).items():
        say(key, f"{round(value, 2):g}" if isinstance(value, float) else value)
