"""Chosen stretches of a recording, held in memory one after another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import lengths, merge
from unmingle.io.decoding import Recording
from unmingle.io.spans import Span, sample_ranges


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Some stretches of a recording, end to end, and where each came from."""

    samples: Array  # (channels, length)
    rate: int
    stretches: Array  # (count, 2): the samples of the recording that it holds.
    reached: int  # How far the recording was read: to its end, if a stretch went beyond that.

    @classmethod
    def read(cls, recording: Recording, stretches: Array) -> Excerpt:
        """`stretches` are (count, 2) starts and stops in samples. They may overlap, and reach past either end."""
        stretches = merge(np.clip(stretches, 0, 2**53).astype(np.int64))
        held, position = [np.zeros((recording.channels, 0), np.float32)], 0
        for block in recording.blocks():
            within = np.clip(stretches - position, 0, block.shape[1])
            held += [block[:, start:stop].copy() for start, stop in within[lengths(within) > 0]]
            position += block.shape[1]
            if position >= stretches[-1, 1]:
                break
        return cls(np.concatenate(held, axis=1), recording.rate, np.minimum(stretches, position), position)

    def place(self, positions: Array) -> Array:
        """Where samples of the recording lie in the excerpt. One that it lacks lies where the next stretch starts."""
        sizes = lengths(self.stretches)
        index = np.maximum(np.searchsorted(self.stretches[:, 0], positions, side="right") - 1, 0)
        within = np.clip(positions - self.stretches[index, 0], 0, sizes[index])
        return (np.cumsum(sizes)[index] - sizes[index] + within).astype(np.intp)

    def origin(self, places: Array) -> Array:
        """The reverse: where samples of the excerpt lie in the recording."""
        starts = np.cumsum(lengths(self.stretches)) - lengths(self.stretches)
        index = np.searchsorted(starts, places, side="right") - 1
        return self.stretches[index, 0] + places - starts[index]

    def runs(self, spans: Sequence[Span]) -> Array:
        """(count, 2): the samples of the excerpt that each span covers, which may be none."""
        return self.place(sample_ranges(spans, self.rate))


def longest_s(recording: Recording) -> float:
    """A generous bound on a recording's length, so that a mark which ends in a mistyped time costs no memory."""
    return 2 * recording.length_hint / recording.rate + 3600
