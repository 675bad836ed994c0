"""Fit the network to the user's own sources."""

import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import soxr

from unmingle.dsp.grid import grid
from unmingle.errors import UnmingleError
from unmingle.io.paths import PathLike, check_free
from unmingle.jobs.sources import Cast, Sources
from unmingle.log import note
from unmingle.methods.refiner.runtime import Refiner
from unmingle.models.tuned import Tuned
from unmingle.progress import Progress, ignore_progress

FEWEST_FRAMES = 248  # 8 s: enough to learn from, to mix, and to hold out.


def tune(
    sources: Sources,
    *,
    seconds: float = 60,
    steps: int | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Tuned:
    """Train the network further on remixes of your own sources. It needs the `train` extra.

    Args:
        sources: Example audio of two or more, given as for `separate`, with at least 8 s of each. Models will not do.
        seconds: About how long to train for.
        steps: Train for so many steps instead, which gives the same weights each time.
        out: A file to save the result in.
        overwrite: Replace that file if it exists.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        The network, for the option `tuned`. If a held-out stretch did not improve, it has the shipped weights.

    A low rate and a single step keep this example quick:

    >>> examples = {name: unmingle.Audio(each.samples[::8], 2000) for name, each in unmingle.demo_audio()[0].items()}
    >>> unmingle.tune(examples, steps=1, out="pair.unmingle").steps
    1
    >>> list(unmingle.separate(examples["voice"], examples, tuned="pair.unmingle"))
    ['voice', 'music']
    """
    deadline = time.monotonic() + seconds
    if not 0 < seconds < float("inf") or (steps is not None and steps < 1):
        raise UnmingleError("tuning needs a time, or a number of steps, above 0")
    cast = Cast(sources)
    if len(cast.members) < 2 or any(each.model for each in cast.members):
        raise UnmingleError("tuning mixes the sources, so it needs example audio, not models, of two or more")
    check_free([] if out is None else [Path(out)], cast.files, overwrite=overwrite)
    gathered = [each.clips() for each in cast.members]
    rate = min(clips.rate for clips in gathered)
    for name, clips in zip(cast.names, gathered, strict=True):
        if clips.seconds < (needed := FEWEST_FRAMES * grid(rate).stft.hop / rate):
            raise UnmingleError(
                f"tuning needs {np.ceil(needed):.0f} s of each source, and {name} has {clips.seconds:.1f} s"
            )
    if not find_spec("torch"):
        raise UnmingleError("tuning needs PyTorch; install unmingle's 'train' extra")
    from unmingle.training.refiner.tuning import fine_tune

    examples = [[soxr.resample(clip, clips.rate, rate) for clip in clips.samples] for clips in gathered]
    weights, gain_db, taken = fine_tune(examples, rate, deadline, steps, progress)
    if not gain_db:
        note("tuning did not help on the held-out examples, so the result holds the shipped weights")
    tuned = Tuned(Refiner(weights), gain_db, taken)
    if out is not None:
        tuned.save(out, overwrite=overwrite)
    return tuned
