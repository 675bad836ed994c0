"""The command that tells when each source sounds."""

import math
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import unmingle
from unmingle.cli.options import DEFAULT_BATCH, BatchOptions, SourceWords, Speakers, check_plot, parse_sources, run_job
from unmingle.cli.terminal import say, tell


def find(
    recordings: list[Path],
    /,
    *,
    source: SourceWords = None,
    labels: Path | None = None,
    speakers: Speakers = None,
    rejected: Path | None = None,
    sensitivity: float = 0.5,
    out: Annotated[str | None, Parameter(alias="-o", allow_leading_hyphen=True)] = None,
    format: Literal["audacity", "raven", "textgrid", "rttm", "csv"] | None = None,
    plot: Path | None = None,
    batch: BatchOptions = DEFAULT_BATCH,
) -> int:
    """List every occurrence of a sound: file, name, start and end in seconds, lowest and highest hertz, and score.

    Example: unmingle find dawn.wav -s wren=3.1-3.6 -s wren=7.9-8.5 -o wren.txt

    Parameters
    ----------
    recordings
        Recordings, or folders of them.
    labels
        A label file that marks a few occurrences of each source.
    rejected
        A label file of wrong finds. They and their like are left out.
    sensitivity
        From 0, for the fewest false finds, to 1, for the fewest misses.
    out
        A label file (.txt for Audacity, .selections.txt for Raven, .TextGrid, .rttm or .csv), or a folder for them.
    format
        The format of the label files in an output folder: audacity by default.
    plot
        Draw the finds on the one recording's spectrogram, in this .png, .svg or .pdf file.
    """
    job = unmingle.Finder(
        parse_sources(source),
        labels=labels,
        speakers=speakers,
        rejected=rejected or (),
        sensitivity=sensitivity,
        format=format,
    )
    check_plot(plot, recordings, batch)

    def report(recording: Path, found: list[unmingle.Occurrence]) -> None:
        for each in found:
            edges = each.low_hz, each.high_hz
            band = [f"{hertz:.0f}" if each.is_box and hertz < math.inf else "-" for hertz in edges]
            say(recording, each.name, f"{each.start_s:.4f}", f"{each.stop_s:.4f}", *band, f"{each.score:.2f}")
        if not found:
            tell(f"found nothing in {recording}")
        if plot:
            unmingle.plot_finds(recording, found, plot, overwrite=batch.overwrite)

    return run_job(job, recordings, out, report, "Searching", batch)
