"""Separation of audio as it arrives."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from unmingle import limits, parallel
from unmingle.arrays import Array
from unmingle.audio import as_samples, whole_rate
from unmingle.cells import grid
from unmingle.errors import UnmingleError
from unmingle.files.places import PathLike
from unmingle.refiner.features import Context
from unmingle.refiner.refinement import refine_frames
from unmingle.refiner.runtime import State
from unmingle.tasks.sources import Cast, Sources
from unmingle.tasks.splitting import offset_shares
from unmingle.templates.model import Templates
from unmingle.templates.separation import SILENCE, masked
from unmingle.templates.tracking import Tracker
from unmingle.tuned import Tuned, choose_refiner

OVERLOAD = 1e6  # Samples stop at this, so that their powers stay finite.
INAUDIBLE = 1e-8  # A frame whose magnitudes are all under this is silence, and teaches nothing.
OFFSET_FRAMES = 8  # The time constant with which the offset is followed.


class Stream:
    """Push samples in, and get each part back at most `latency_s` later. The options are those of `separate`.

    The output lines up with the input, does not depend on its block sizes, and has its length after `flush`.
    """

    def __init__(
        self,
        models: Sources,
        rate: int,
        *,
        channels: int = 1,
        rest: bool = False,
        fast: bool = False,
        tuned: Tuned | PathLike | None = None,
    ) -> None:
        self.rate, self.channels = whole_rate(rate), channels
        limits.check_format("the stream", self.rate, channels)
        cast = Cast(models)
        if cast.method != "templates":
            raise UnmingleError("live audio needs models of the default method; the ICA method needs the whole file")
        self.names = cast.part_names(rest)
        self._priors = [model.prior for model in cast.models() if isinstance(model.prior, Templates)]
        self._rest, self._refiner = len(self.names) > len(self._priors), choose_refiner(fast, tuned)
        self._cells = grid(self.rate)
        self._restart()
        self._process(np.random.default_rng(0).random((channels, self.block), np.float32))  # Loads all that is lazy.
        self._restart()

    @property
    def block(self) -> int:
        """Output comes in multiples of this many samples."""
        return self._cells.stft.hop

    @property
    def latency_s(self) -> float:
        """The longest that a sample waits for the input that its output needs."""
        return (self._cells.stft.size - 1) / self.rate

    def push(self, samples: ArrayLike) -> dict[str, Array]:
        """Take (frames,) or (frames, channels) samples, and return what is ready of each part, which may be nothing."""
        given = as_samples(samples, self.rate, self.channels)
        self._waiting = np.hstack([self._waiting, given.reshape(-1, self.channels).T.clip(-OVERLOAD, OVERLOAD)])
        self._owed, self._flat = self._owed + len(given), given.ndim == 1
        return self._drain()

    def flush(self) -> dict[str, Array]:
        """End the input, and return the remainder of each part. A later push starts anew."""
        padding = np.repeat(self._offset, self.block + -self._waiting.shape[1] % self.block, axis=1)
        self._waiting = np.hstack([self._waiting, padding])
        parts = self._drain()
        self._restart()
        return parts

    def _restart(self) -> None:
        stft, parts = self._cells.stft, len(self.names)
        self._tracker = Tracker(self._priors, self._cells, rest=self._rest)
        self._states: list[State] | list[None] = [None] * parts
        self._waiting: Array = np.zeros((self.channels, 0), np.float32)
        self._owed: int = 0  # Samples that went in and have not come out.
        self._seen = 0  # Blocks.
        self._flat = self.channels == 1
        self._offset = np.zeros((self.channels, 1), np.float32)
        self._last_block = np.zeros((self.channels, stft.hop), np.float32)
        self._last_spectra = np.zeros((self.channels, 1, stft.bins), np.complex64)
        self._overlap = np.zeros((parts, self.channels, stft.hop), np.float32)

    def _drain(self) -> dict[str, Array]:
        done, whole = [self._overlap[..., :0]], self._waiting.shape[1] // self.block * self.block
        for start in range(0, whole, self.block):
            finished = self._process(self._waiting[:, start : start + self.block])
            done += [finished] if self._seen > 1 else []  # The first block out lies before the first sample.
        parts = np.concatenate(done, axis=-1)[..., : self._owed]
        self._waiting, self._owed = self._waiting[:, whole:], self._owed - parts.shape[-1]
        return {name: part[0] if self._flat else part.T for name, part in zip(self.names, parts, strict=True)}

    def _process(self, block: Array) -> Array:
        """Take one block in, and finish the block before it."""
        stft, self._seen = self._cells.stft, self._seen + 1
        change = (block.mean(1, keepdims=True) - self._offset) / min(self._seen, OFFSET_FRAMES)
        offset = self._offset + change * (np.linspace(0, 1, stft.hop, dtype=np.float32) if self._seen > 1 else 1)
        if (block == block[:, :1]).all():  # Silence gives silence, with no tail of an earlier offset.
            offset = block
        self._offset = offset[:, -1:]
        frame, self._last_block = np.hstack([self._last_block, block - offset]), block - offset
        with parallel.single_blas():
            frames = stft.inverse(self._separate(stft.transform(frame[:, None])))[:, :, 0]
        finished = self._overlap + frames[..., : stft.hop]
        self._overlap = frames[..., stft.hop :] + offset_shares(len(frames), self._rest)[:, None, None] * offset
        return finished

    def _separate(self, spectra: Array) -> Array:
        cells, before, self._last_spectra = self._cells, self._last_spectra, spectra
        magnitudes = cells.magnitudes(spectra) + SILENCE
        if magnitudes.max() < INAUDIBLE:
            return offset_shares(len(self.names), self._rest)[:, None, None, None] * spectra
        fits = self._tracker.step(magnitudes)
        parts = masked(spectra, fits, cells)
        if self._refiner is None:
            return parts
        if not self._tracker.age:
            self._context = Context.of(*self._tracker.memory(), self._priors, cells)
        refined, self._states = refine_frames(
            spectra, before, fits, list(parts), self._context, cells, self._refiner, self._states
        )
        return np.stack(refined)


def stream(
    blocks: Iterable[ArrayLike],
    models: Sources,
    rate: int,
    *,
    channels: int = 1,
    rest: bool = False,
    fast: bool = False,
    tuned: Tuned | PathLike | None = None,
) -> Iterator[dict[str, Array]]:
    """A `Stream` as a generator: what is ready of each part after each block, and then the remainder."""
    live = Stream(models, rate, channels=channels, rest=rest, fast=fast, tuned=tuned)
    yield from map(live.push, blocks)
    yield live.flush()
