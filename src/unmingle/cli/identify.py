"""The command that tells which sources are present."""

import json as jsonlib
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import unmingle
from unmingle.cli.options import DEFAULT_BATCH, BatchOptions, run_job
from unmingle.cli.terminal import say


def identify(
    mixtures: list[Path],
    /,
    *,
    library: Path,
    json: bool = False,
    out: Annotated[str | None, Parameter(alias="-o")] = None,
    batch: BatchOptions = DEFAULT_BATCH,
) -> int:
    """Tell which of a library's sources are in each recording, how surely, and how loud.

    Parameters
    ----------
    mixtures
        Recordings, or folders of them.
    library
        A folder of models from learn. Audio files in it are learned on the spot.
    json
        Print one line of JSON for each recording.
    out
        A folder for label tracks that say when each source sounds.
    """

    def report(file: Path, found: unmingle.Identification) -> None:
        if json:
            say(jsonlib.dumps({"file": str(file), **found.summary()}))
            return
        for source in found.sources:
            say(file, source.name, f"probability {source.probability:.2f}", f"{source.level_db:.1f} dB")
        say(file, "(unexplained)", f"{found.unexplained:.0%} of the sound")

    return run_job(unmingle.Identifier(library), mixtures, out, report, "Identifying", batch)
