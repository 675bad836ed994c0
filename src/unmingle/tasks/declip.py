"""Restoring clipped peaks."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from unmingle.audio import Sound
from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import merge, runs_of
from unmingle.io.chunks import chunk_length, pieces
from unmingle.io.decoding import Recording
from unmingle.io.encoding import Destination
from unmingle.io.paths import PathLike
from unmingle.jobs.job import deliver
from unmingle.jobs.repairer import Repairer, Window, in_windows
from unmingle.jobs.sources import Source
from unmingle.log import note
from unmingle.methods.protocol import MethodName
from unmingle.progress import Progress, ignore_progress
from unmingle.repair.damage import Damage, Repair
from unmingle.repair.levels import Levels, histograms
from unmingle.repair.peaks import REACH_S
from unmingle.repair.timescale import in_samples
from unmingle.repair.trial import EXCERPT_S, clipping_levels

WINDOW_S = 7.0  # So much is restored at a time, and the solver's templates are learned from it.
STRETCH_S = 0.1  # Clipped samples that are no further apart are reported as one stretch.


class Declipper(Repairer):
    """`declip` as a job for `batch`, which learns the source once. The options are those of `declip`.

    >>> unmingle.Declipper()(unmingle.demo_audio()[1]["music"]).damage
    []
    """

    def __init__(self, source: Source | Sequence[Source] | None = None, *, method: MethodName | None = None) -> None:
        super().__init__(source, method)

    def run(self, recording: Recording, destination: Destination | None, progress: Progress) -> Repair:
        rate, prior = recording.rate, self.prior(recording)
        levels, damage = find_levels(recording), list[Damage]()

        def mend(window: Window) -> Array:
            samples, wanted = window.samples, window.wanted
            lower, upper = levels[window.channel].bounds(samples)
            # The window before has mended the samples up to here, so they now count as intact.
            lower[: wanted.start] = upper[: wanted.start] = samples[: wanted.start]
            clipped = (lower < upper)[: wanted.stop]
            if not clipped.any():
                return samples
            for start, stop in merge(runs_of(clipped), round(STRETCH_S * rate)).tolist():
                damage.append(window.damage(start, stop, "clipping", int(clipped[start:stop].sum())))
            restored = self.algorithm.declip(samples, lower, upper, rate, prior)
            return np.concatenate([restored[: wanted.stop], samples[wanted.stop :]])

        context = in_samples(REACH_S, rate)
        length = max(min(in_samples(WINDOW_S, rate), chunk_length(recording, 1)), 2 * context)
        output = deliver(in_windows(recording, length, context, mend, progress), recording, destination)[0]
        if not damage:
            note(f"left {recording.name} unchanged: it is not clipped")
        return Repair(output, sorted(damage), [(each.low, each.high) for each in levels])


def find_levels(recording: Recording) -> list[Levels]:
    """The levels at which each channel was clipped, whether or not the clipping is still flat."""
    length = in_samples(EXCERPT_S, recording.rate)

    def in_pieces(channel: int) -> Iterator[Array]:
        return (piece[channel] for piece in pieces(recording.blocks(), length, slack=length // 2))

    each = enumerate(histograms(recording.blocks, recording.channels))
    return [clipping_levels(histogram, partial(in_pieces, channel), recording.rate) for channel, histogram in each]


def declip(
    clipped: Sound,
    source: Source | Sequence[Source] | None = None,
    *,
    method: MethodName | None = None,
    out: PathLike | None = None,
    format: str | None = None,
    depth: int | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Repair:
    """Find the levels at which each channel was clipped, and restore the peaks beyond them.

    The clipping may be flat, or blurred since by resampling or a lossy codec. Other samples come back exactly.

    Args:
        clipped: A file or Audio.
        source: A model, clean examples, or an intact Span. Seldom needed, except by the ICA method.
        method: "templates", the default, or "ica".
        out: A file to write, in place of returning the audio. `format`, `depth` and `overwrite` are for this file.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        The restored audio or its file, the damaged stretches, and each channel's (low, high) levels.

    >>> time_s = np.arange(8000) / 8000
    >>> chord = np.sin(2 * np.pi * 197 * time_s) + np.sin(2 * np.pi * 313 * time_s)
    >>> repair = unmingle.declip(unmingle.Audio(np.clip(chord, -1, 1), 8000))
    >>> repair.levels
    [(-1.0, 1.0)]
    >>> round(float(repair.audio.samples.max()))
    2
    """
    job = Declipper(source, method=method)
    return job(clipped, out=out, format=format, depth=depth, overwrite=overwrite, progress=progress)
