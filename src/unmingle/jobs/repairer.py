"""What `declip` and `inpaint` share: their examples, and a recording in windows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from unmingle.dsp.arrays import Array
from unmingle.io.chunks import pieces
from unmingle.io.decoding import Recording
from unmingle.jobs.job import Job
from unmingle.jobs.sources import Cast, Source
from unmingle.methods import DEFAULT, method_named
from unmingle.methods.protocol import MethodName, Prior
from unmingle.progress import Progress
from unmingle.repair.damage import Damage, Kind, Repair


class Repairer(Job[Repair]):
    """A job that may take clean examples of the recording's sound."""

    def __init__(self, source: Source | Sequence[Source] | None, method: MethodName | None) -> None:
        self.cast = None if source is None else Cast({"source": source}, method=method)
        self.algorithm = self.cast.algorithm if self.cast else method_named(method or DEFAULT)
        if not self.cast:
            self.algorithm.require("repair without examples")
        self.files = self.cast.files if self.cast else []

    def settings(self) -> object:
        return self.cast and [self.cast.members, self.cast.method]

    def prepare(self, progress: Progress) -> None:
        if self.cast:
            self.cast.learn(progress)

    def prior(self, recording: Recording) -> Prior | None:
        """What the examples say of the sound, if there are any."""
        return self.cast.models(recording)[0].prior if self.cast else None


@dataclass(frozen=True)
class Window:
    """One channel's samples from frame `start` on. The `wanted` ones are to be mended; the others are context."""

    samples: Array
    channel: int
    start: int
    wanted: slice
    rate: int
    is_last: bool

    def damage(self, start: int, stop: int, kind: Kind, samples: int, restored: bool = True) -> Damage:
        """The damage from sample `start` of this window to `stop`, at its time in the recording."""
        start_s, stop_s = (self.start + start) / self.rate, (self.start + stop) / self.rate
        return Damage(start_s, stop_s, self.channel, kind, samples, restored)


def in_windows(
    recording: Recording, length: int, context: int, mend: Callable[[Window], Array], progress: Progress
) -> Iterator[Array]:
    """(1, channels, length) blocks of what `mend` makes of each window.

    A window starts with what the one before made of their overlap, so a repair goes on from there without a seam.
    """
    start, carried = 0, None
    chunks = pieces(recording.blocks(), length + 2 * context, 2 * context, slack=length // 2)
    for chunk, following in pairwise(chain(chunks, [None])):
        assert chunk is not None
        chunk, end = chunk.copy(), chunk.shape[1]
        if carried is not None:
            chunk[:, : 2 * context] = carried
        wanted = slice(0 if carried is None else context, end if following is None else end - context)
        total = max(recording.length_hint, start + end)
        for channel, samples in enumerate(chunk):
            chunk[channel] = mend(Window(samples, channel, start, wanted, recording.rate, following is None))
            reached = wanted.start + (wanted.stop - wanted.start) * (channel + 1) / len(chunk)
            progress((start + reached) / total)
        yield chunk[None, :, wanted]
        start, carried = start + length, chunk[:, -2 * context :]
    progress(1)
