"""`python -m unmingle.training.corpus CLONES POOL OUT`: gather the training audio from its public sources."""

import functools
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cyclopts

from unmingle.training.corpus.origins import Places
from unmingle.training.corpus.planning import plan
from unmingle.training.corpus.sources import SOURCES
from unmingle.training.corpus.writing import gather


def main(clones: Path, pool: Path, out: Path, *, only: str = "", processes: int | None = None) -> None:
    """Gather the audio.

    Parameters
    ----------
    clones
        A folder with the git clones and the unpacked packages that docs/training-data.md lists.
    pool
        The audio of docs/training-audio.tsv, in the folders speech, music and noise.
    out
        The folder to write.
    only
        Write only the files whose names start with this regular expression.
    processes
        How many to work with. The default is one for each core.
    """
    places = Places(clones, pool)
    recordings = [recording for recording in plan(SOURCES, places) if re.match(only, recording.name)]
    with ProcessPoolExecutor(processes) as workers:
        list(workers.map(functools.partial(gather, places=places, out=out), recordings, chunksize=4))


if __name__ == "__main__":
    cyclopts.run(main)
