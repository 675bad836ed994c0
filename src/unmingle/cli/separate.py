"""The commands that separate, and the one that scores the result."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import unmingle
from unmingle.cli.options import (
    DEFAULT_BATCH,
    DEFAULT_ENCODING,
    BatchOptions,
    Encoding,
    Fast,
    MethodName,
    Out,
    Overwrite,
    Rest,
    SourceWords,
    Speakers,
    TunedFile,
    check_plot,
    parse_source,
    parse_sources,
    run_job,
)
from unmingle.cli.terminal import progress_bar, say

Files = Annotated[list[Path], Parameter(consume_multiple=True)]


def demo(*, out: Out = "unmingle-demo", method: MethodName = "templates", overwrite: Overwrite = False) -> None:
    """Separate a voice from a band, on audio that comes with unmingle.

    Parameters
    ----------
    out
        The folder for the mixture, the parts and a picture.
    method
        The default method, or the paper's.
    """
    with progress_bar("Separating") as bar:
        result = unmingle.demo(out, method=method, overwrite=overwrite, progress=bar)
    say("mixture", result.mixture)
    for name, score in result.scores.items():
        say(
            name,
            result.parts[name],
            f"SI-SDR gain {score.si_sdr_gain_db:.1f} dB",
            f"SNR gain {score.snr_gain_db:.1f} dB",
        )
    say("picture", result.picture)


def separate(
    mixtures: list[Path],
    /,
    *,
    source: SourceWords = None,
    labels: Path | None = None,
    speakers: Speakers = None,
    out: Out,
    rest: Rest = False,
    method: MethodName | None = None,
    fast: Fast = False,
    tuned: TunedFile = None,
    library: Path | None = None,
    plot: Path | None = None,
    encoding: Encoding = DEFAULT_ENCODING,
    batch: BatchOptions = DEFAULT_BATCH,
) -> int:
    """Split recordings into one part per source, and print each part's level against the mixture.

    Example: unmingle separate talk.m4a -s voice=voice.wav -s street=0:03-0:08 -o parts

    Parameters
    ----------
    mixtures
        Recordings, or folders of them.
    labels
        A label file that marks where each source sounds.
    out
        The folder for the parts: OUT/<mixture>/<name>.wav.
    method
        That of the models, or else templates. The paper's method, ica, needs a source for every part.
    library
        A folder of models, in place of --source: separate with those that are found to be present.
    plot
        Draw the one mixture and its parts in this .png, .svg or .pdf file.
    """
    job: unmingle.Job[unmingle.Parts]
    if library is None:
        job = unmingle.Separator(
            parse_sources(source), labels=labels, speakers=speakers, rest=rest, method=method, fast=fast, tuned=tuned
        )
    elif source or labels or speakers or method not in (None, "templates"):
        raise unmingle.UnmingleError(
            "--library chooses the sources itself, and takes no --source, --labels, --speakers or ICA"
        )
    else:
        job = unmingle.LibrarySeparator(library, fast=fast, tuned=tuned)
    check_plot(plot, mixtures, batch)

    def report(mixture: Path, parts: unmingle.Parts) -> None:
        for name, path in parts.paths.items():
            say(path, f"{parts.levels_db[name]:.1f} dB")
        if plot:
            unmingle.plot_parts(mixture, parts.paths, plot, overwrite=batch.overwrite)

    return run_job(job, mixtures, out, report, "Separating", batch, encoding)


def denoise(
    noisy: list[Path],
    /,
    *,
    noise: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True, json_list=False, metavar="SOURCE")] = None,
    out: Out,
    keep: Literal["speech"] | None = None,
    strength: float = 1.0,
    fast: Fast = False,
    tuned: TunedFile = None,
    encoding: Encoding = DEFAULT_ENCODING,
    batch: BatchOptions = DEFAULT_BATCH,
) -> int:
    """Remove the noise from recordings. Speech and music stay, and so do birds where there is neither.

    Example: unmingle denoise talk.m4a -o clean.m4a

    Parameters
    ----------
    noisy
        Recordings, or folders of them.
    noise
        The noise alone: a model, an audio file, a folder, or a time range. Then only what sounds like it goes.
    out
        A file for one recording, and a folder for several.
    keep
        Keep only the speech, and remove music too.
    strength
        How much of the noise to remove, from 0 to 1.
    """
    examples = [parse_source(word)[1] for word in noise] if noise else None
    job = unmingle.Denoiser(examples, keep=keep, strength=strength, fast=fast, tuned=tuned)
    return run_job(job, noisy, out, lambda _, path: say(path), "Denoising", batch, encoding)


def evaluate(*, truth: Files, parts: Files, mixture: Path | None = None) -> None:
    """Score parts against the true sources, in decibels.

    Parameters
    ----------
    truth
        The true sources.
    parts
        One part for each, in the same order.
    mixture
        The gains are measured from this. By default it is the sum of the true sources.
    """
    scores = unmingle.evaluate(truth, parts, mixture=mixture)
    say("part", "SNR", "SI-SDR", "SNR gain", "SI-SDR gain")
    for path, score in zip(parts, scores, strict=True):
        say(path, *("-" if value is None else f"{value:.2f}" for value in vars(score).values()))
