"""Separation of audio as it arrives."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from unmingle import limits
from unmingle.audio import as_samples, whole_rate
from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import Grid, grid
from unmingle.errors import UnmingleError
from unmingle.io.paths import PathLike
from unmingle.jobs.sources import Cast, Sources
from unmingle.methods.blind.features import blind_grid
from unmingle.methods.blind.live import PARTS, LiveEnhancement
from unmingle.methods.blind.runtime import require_rate
from unmingle.methods.default import offset_shares
from unmingle.methods.refiner.live import LiveSeparation
from unmingle.models.tuned import Tuned, choose_refiner

OVERLOAD = 1e6  # Samples stop at this, so that their powers stay finite.
INAUDIBLE = 1e-8  # A frame whose magnitudes are all under this is silence, and teaches nothing.
OFFSET_FRAMES = 8  # The time constant with which the offset is followed.


class Stream:
    """Push samples in, and get each part back at most `latency_s` later: 48 ms, or 32 ms with `low_latency`.

    `models` are the sources, as `separate` takes them. With None it denoises, in 40 or 20 ms, and the parts are
    "speech", "music", "other" and "noise". All but the last are what `denoise` keeps. `rate` is in hertz, and
    `channels` is their number. `rest`, `fast` and `tuned` are those of `separate`.

    The output lines up with the input, does not depend on its block sizes, and has its length after `flush`.

    >>> live = unmingle.Stream(unmingle.demo_audio()[0], 16000)
    >>> len(live.push(np.zeros(2000))["voice"]) + len(live.flush()["voice"])
    2000
    """

    _waiting: Array  # Input that does not yet fill a block.
    _owed: int  # Samples that went in and have not come out.

    def __init__(
        self,
        models: Sources | None,
        rate: int,
        *,
        channels: int = 1,
        rest: bool = False,
        fast: bool = False,
        tuned: Tuned | PathLike | None = None,
        low_latency: bool = False,
    ) -> None:
        self.rate, self.channels = whole_rate(rate), channels
        limits.check_format("the stream", self.rate, channels)
        self._start: Callable[[Grid, int], LiveEnhancement | LiveSeparation]
        if models is None:
            if rest or fast or tuned is not None:
                raise UnmingleError("--rest, --fast and --tuned are for a stream with sources; give one with --source")
            require_rate(self.rate, "a stream with no source")
            self.names, self._rest = list(PARTS), True
            self._cells, self._start = blind_grid(self.rate), LiveEnhancement
        else:
            cast = Cast(models)
            cast.algorithm.require("live")
            self.names, priors = cast.part_names(rest), [model.prior for model in cast.models()]
            self._cells, self._rest = grid(self.rate), len(self.names) > len(priors)
            self._start = partial(LiveSeparation, priors=priors, rest=self._rest, refiner=choose_refiner(fast, tuned))
        stft = self._cells.stft
        self.block = stft.hop // 2 if low_latency else stft.hop  # Samples are processed so many at a time.

        # Only the end of each frame is used: one block, and a quarter of the frame to fade into the next. The
        # enhancer's frames are short enough to use whole.
        self._fade = self.block if models is None else stft.size // 4
        rise = np.sin(np.pi / 2 * (np.arange(self._fade, dtype=np.float32) + 0.5) / self._fade) ** 2
        shape = np.concatenate([rise, np.ones(self.block - self._fade, np.float32), rise[::-1]])
        self._synthesis = shape / stft.window[-len(shape) :] ** 2
        self._restart()
        self._process(np.random.default_rng(0).random((channels, self.block), np.float32))  # Loads all that is lazy.
        self._restart()

    @property
    def latency_s(self) -> float:
        """The longest that a sample waits for the input that its output needs."""
        return (self.block + self._fade - 1) / self.rate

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
        phases = stft.hop // self.block
        self._separator = self._start(self._cells, phases)
        self._earlier = deque([np.zeros((self.channels, 1, stft.bins), np.complex64)] * phases)  # One hop's spectra.
        self._waiting = np.zeros((self.channels, 0), np.float32)
        self._owed = 0
        self._seen = 0  # Blocks.
        self._flat = self.channels == 1
        self._offset = np.zeros((self.channels, 1), np.float32)
        self._frame = np.zeros((self.channels, stft.size), np.float32)
        self._offsets = np.zeros((self.channels, self._fade), np.float32)
        self._overlap = np.zeros((parts, self.channels, self._fade), np.float32)

    def _drain(self) -> dict[str, Array]:
        done, whole = [self._overlap[..., :0]], self._waiting.shape[1] // self.block * self.block
        for start in range(0, whole, self.block):
            finished = self._process(self._waiting[:, start : start + self.block])
            done += [finished if self._seen > 1 else finished[..., self._fade :]]
        parts = np.concatenate(done, axis=-1)[..., : self._owed]
        self._waiting, self._owed = self._waiting[:, whole:], self._owed - parts.shape[-1]
        return {name: part[0] if self._flat else part.T for name, part in zip(self.names, parts, strict=True)}

    def _process(self, block: Array) -> Array:
        """Take one block in, and finish the block that ends one fade earlier."""
        stft, self._seen = self._cells.stft, self._seen + 1
        change = (block.mean(1, keepdims=True) - self._offset) / min(self._seen, OFFSET_FRAMES * len(self._earlier))
        offset = self._offset + change * (np.linspace(0, 1, self.block, dtype=np.float32) if self._seen > 1 else 1)
        if (block == block[:, :1]).all():  # Silence gives silence, with no tail of an earlier offset.
            offset = block
        self._offset = offset[:, -1:]
        self._frame = np.hstack([self._frame[:, self.block :], block - offset])
        offsets = np.hstack([self._offsets, np.broadcast_to(offset, block.shape)])
        self._offsets = offsets[:, self.block :]
        with parallel.single_blas():
            frames = stft.inverse(self._separate(stft.transform(self._frame[:, None])))[:, :, 0]
        frames = frames[..., -len(self._synthesis) :] * self._synthesis
        frames[..., : self._fade] += self._overlap
        self._overlap = frames[..., self.block :]
        return (
            frames[..., : self.block] + offset_shares(len(frames), self._rest)[:, None, None] * offsets[:, : self.block]
        )

    def _separate(self, spectra: Array) -> Array:
        self._earlier.append(spectra)
        before = self._earlier.popleft()
        if np.abs(spectra).max() < INAUDIBLE:
            return offset_shares(len(self.names), self._rest)[:, None, None, None] * spectra
        return self._separator.step(spectra, before)


def stream(
    blocks: Iterable[ArrayLike],
    models: Sources | None,
    rate: int,
    *,
    channels: int = 1,
    rest: bool = False,
    fast: bool = False,
    tuned: Tuned | PathLike | None = None,
    low_latency: bool = False,
) -> Iterator[dict[str, Array]]:
    """A `Stream` as a generator: what is ready of each part after each block, and then the remainder.

    Each of the `blocks` is (frames,) or (frames, channels) samples, and each part has that form. `models`, `rate`,
    `channels`, `rest`, `fast`, `tuned` and `low_latency` are those of `Stream`.

    >>> noisy = unmingle.demo_audio()[1]["voice"].samples[:8000]
    >>> ready = unmingle.stream(np.split(noisy, 10), None, 16000)
    >>> sum(len(parts["speech"]) for parts in ready)
    8000
    """
    live = Stream(models, rate, channels=channels, rest=rest, fast=fast, tuned=tuned, low_latency=low_latency)
    yield from map(live.push, blocks)
    yield live.flush()
