"""The commands that restore damaged audio."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import unmingle
from unmingle.cli.options import (
    DEFAULT_BATCH,
    DEFAULT_ENCODING,
    BatchOptions,
    Encoding,
    MethodName,
    Out,
    check_plot,
    parse_source,
    run_job,
)
from unmingle.cli.terminal import say

CleanSource = Annotated[
    list[str] | None,
    Parameter(
        name=["--source", "-s"],
        allow_leading_hyphen=True,
        json_list=False,
        metavar="SOURCE",
        help="The same kind of sound, undamaged: a model, an audio file, a folder, or a time range. Seldom needed.",
    ),
]
Method = Annotated[
    MethodName | None, Parameter(help="The paper's method, ica, needs a source, and restores less well.")
]
Plot = Annotated[Path | None, Parameter(help="Draw the one recording's repairs in this .png, .svg or .pdf file.")]


def declip(
    clipped: list[Path],
    /,
    *,
    out: Out,
    source: CleanSource = None,
    method: Method = None,
    plot: Plot = None,
    encoding: Encoding = DEFAULT_ENCODING,
    batch: BatchOptions = DEFAULT_BATCH,
) -> int:
    """Restore clipped peaks, and print each channel's clipping levels.

    Example: unmingle declip concert.wav -o restored.wav

    Parameters
    ----------
    clipped
        Recordings, or folders of them.
    out
        A file for one recording, and a folder for several.
    """

    def report(repair: unmingle.Repair) -> None:
        for channel, levels in enumerate(repair.levels):
            if count := sum(each.samples for each in repair.damage if each.channel == channel):
                at = " and ".join(f"{level:+.4g}" for level in levels if math.isfinite(level))
                say(repair.output, f"channel {channel + 1}", f"restored {count} samples, clipped at {at}")

    job = unmingle.Declipper(_examples(source), method=method)
    return _run(job, clipped, out, report, "Declipping", plot, batch, encoding)


def inpaint(
    damaged: list[Path],
    /,
    *,
    gaps: Path | None = None,
    out: Out,
    source: CleanSource = None,
    method: Method = None,
    plot: Plot = None,
    encoding: Encoding = DEFAULT_ENCODING,
    batch: BatchOptions = DEFAULT_BATCH,
) -> int:
    """Fill dropouts, clicks or marked gaps of up to 0.2 s, and print each one.

    Example: unmingle inpaint call.wav -o restored.wav

    Parameters
    ----------
    damaged
        Recordings, or folders of them.
    gaps
        An Audacity label track that marks the gaps. Without it, dropouts and clicks are found.
    out
        A file for one recording, and a folder for several.
    """

    def report(repair: unmingle.Repair) -> None:
        for each in repair.damage:
            what = (
                f"{'filled' if each.restored else 'left'} a {each.kind} of {1000 * (each.stop_s - each.start_s):.2f} ms"
            )
            say(repair.output, f"channel {each.channel + 1}", f"{what} at {each.start_s:.4f} s")

    job = unmingle.Inpainter(_examples(source), gaps=gaps, method=method)
    return _run(job, damaged, out, report, "Filling", plot, batch, encoding)


def _examples(words: list[str] | None) -> list[unmingle.Source] | None:
    return [parse_source(word)[1] for word in words] if words else None


def _run(
    job: unmingle.Job[unmingle.Repair],
    inputs: list[Path],
    out: str,
    report: Callable[[unmingle.Repair], None],
    title: str,
    plot: Path | None,
    batch: BatchOptions,
    encoding: Encoding,
) -> int:
    check_plot(plot, inputs, batch)

    def show(damaged: Path, repair: unmingle.Repair) -> None:
        report(repair)
        if not repair.damage:
            say(repair.output, "unchanged")
        if plot:
            unmingle.plot_repair(damaged, repair, plot, overwrite=batch.overwrite)

    return run_job(job, inputs, out, show, title, batch, encoding)
