"""The voice encoder as users run it: for every 40 ms, how many people speak, and what they sound like."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import soxr

from unmingle.activity.voices.fingerprints import fingerprints
from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array
from unmingle.dsp.inference import Session, read_weights
from unmingle.dsp.smoothing import moving_mean
from unmingle.dsp.stft import Stft, power
from unmingle.io.chunks import pieces

GRAPH = Path(__file__).with_name("encoder.onnx")
WEIGHTS = Path(__file__).with_name("encoder.safetensors")

LOWEST_RATE = 6000  # Audio at a lower rate has too little of a voice to know it by.
RATE = 16_000
STFT = Stft(640, 320)  # 40 ms windows, which resolve a voice's harmonics, every 20 ms.
STRIDE = 2  # Spectra for each frame that the network gives.
HOP = STRIDE * STFT.hop
HOP_S = HOP / RATE
BANDS = 96
MEL_KNEE_HZ = 700  # The mel scale is linear below about this frequency, and logarithmic above.
LOWEST_HZ, HIGHEST_HZ = 50, 7600
DIMENSIONS = 128
LEVEL_REACH = 100  # The level is the mean of the spectra this far either way: 2 s.
LEVEL_BANDS = slice(6, 70)  # It is measured where speech is and rumble is not, from about 200 to 3,500 Hz.
DEPTH = 3e-5  # Log powers stop 45 dB under that level.
PIECE, MARGIN = 750, 40  # The network takes so many frames at a time, and hears so many more on either side.


@dataclass(frozen=True, eq=False)
class Speech:
    """What the encoder hears in a recording. Frame t covers the time from t to t + 1 times HOP_S."""

    embeddings: Array  # (frames, DIMENSIONS), in half precision, which takes 23 MB an hour.
    counts: Array  # (frames, 3): the probabilities that nobody speaks, that one person does, and that several do.
    loudness: Array  # (frames,): the root of the power where speech lies, on a scale of each piece's own.
    fingerprints: Array  # (frames, features), in bytes, which takes 37 MB an hour.

    @cached_property
    def clearness(self) -> Array:
        """From 0 to 1: how far each frame is as loud as the seconds around it, and so free of echo and noise."""
        return np.minimum(self.loudness / (moving_mean(self.loudness, LEVEL_REACH // STRIDE) + 1e-12), 1)

    def share_of_one(self) -> float:
        """How much of the sound, by loudness, is one person's speech."""
        return float(np.average(self.counts[:, 1], weights=self.loudness + 1e-12))

    def share_overlapped(self) -> float:
        """How much of the speech, by loudness, is several people's at once."""
        return float(self.counts[:, 2] @ self.loudness / (self.present @ self.loudness + 1e-12))

    @property
    def present(self) -> Array:
        return 1 - self.counts[:, 0]

    def project(self, centroids: Array) -> Array:
        """(frames, speakers): each embedding's component along each of the (speakers, DIMENSIONS) centroids."""
        return np.concatenate([embeddings @ centroids.T for _, embeddings in self._pieces()])

    def sums(self, weights: Array) -> Array:
        """(speakers, DIMENSIONS): the embeddings summed under (speakers, frames) weights."""
        return np.array([weights[:, now] @ embeddings for now, embeddings in self._pieces()], np.float32).sum(0)

    def _pieces(self, length: int = 8192) -> Iterator[tuple[slice, Array]]:
        for start in range(0, len(self.counts), length):
            yield slice(start, start + length), self.embeddings[start : start + length].astype(np.float32)


def encode(blocks: Iterable[Array], rate: int) -> Speech:
    """Run the encoder over (channels, length) blocks. The channels' powers are added, so that none cancels another."""
    _session()  # Before the threads, so that they do not each start one.

    def of_piece(samples: Array) -> list[Array]:
        samples = samples - samples.mean(1, keepdims=True)
        samples = np.pad(samples / (np.abs(samples).max() or 1), [(0, 0), (0, -samples.shape[1] % HOP)])
        powers = band_powers(samples).sum(0)[:-1]
        embeddings, counts = embed(powers)
        loudness, prints = np.sqrt(powers[1::STRIDE, LEVEL_BANDS].sum(1)), fingerprints(samples, HOP, powers[1::STRIDE])
        return [embeddings.astype(np.float16), counts, loudness, prints]

    waiting = pieces(_resampled(blocks, rate), (PIECE + 2 * MARGIN) * HOP, 2 * MARGIN * HOP)
    found: list[list[Array]] = []
    while group := list(islice(waiting, parallel.cores())):
        found += parallel.each(of_piece, group)
    kept = [slice(MARGIN if index else 0, -MARGIN if index < len(found) - 1 else None) for index in range(len(found))]
    trimmed = [[field[frames] for field in piece] for piece, frames in zip(found, kept, strict=True)]
    return Speech(*map(np.concatenate, zip(*trimmed, strict=True)))


def embed(powers: Array) -> tuple[Array, Array]:
    """The `Speech.embeddings` and `Speech.counts` of an even number of spectra, as (spectra, BANDS) powers."""
    embeddings, logits = _session().run(features=features(powers[None]))
    odds = np.exp(logits[0] - logits[0].max(1, keepdims=True))
    return embeddings[0], odds / odds.sum(1, keepdims=True)


@cache
def version() -> int:
    """A number for the shipped weights. Embeddings from other weights cannot be compared with theirs."""
    return zlib.crc32(WEIGHTS.read_bytes())


@cache
def _session() -> Session:
    return Session(GRAPH, read_weights(WEIGHTS))


def _resampled(blocks: Iterable[Array], rate: int) -> Iterator[Array]:
    """The blocks at `RATE`. The last sample is held a little longer, so that even a single sample gives a frame."""
    resampler = None
    for block in blocks:
        resampler = resampler or soxr.ResampleStream(rate, RATE, len(block), quality="MQ")
        yield block if rate == RATE else resampler.resample_chunk(np.ascontiguousarray(block.T)).T
    assert resampler is not None
    tail = np.repeat(block[:, -1:].T, rate // 100, axis=0)
    yield resampler.resample_chunk(tail, last=True).T


@cache
def mel_filters() -> tuple[Array, Array]:
    """The centres of the bands in hertz, and the (bins, bands) triangles that sum the bins into them."""
    mels = np.linspace(np.log1p(LOWEST_HZ / MEL_KNEE_HZ), np.log1p(HIGHEST_HZ / MEL_KNEE_HZ), BANDS)
    bins = np.log1p(np.linspace(0, RATE / 2, STFT.bins) / MEL_KNEE_HZ)
    triangles = np.maximum(1 - np.abs(bins[:, None] - mels) / (mels[1] - mels[0]), 0)
    return MEL_KNEE_HZ * np.expm1(mels), triangles.astype(np.float32)


def band_powers(samples: Array) -> Array:
    """From (..., length) samples at `RATE` to (..., spectra, bands)."""
    return power(STFT.analyse(samples)) @ mel_filters()[1]


def features(powers: Array) -> Array:
    """Log powers against the level nearby, so that the gain does not matter, scaled to lie around ±1."""
    level = moving_mean(powers[..., LEVEL_BANDS].mean(-1), LEVEL_REACH)[..., None] + 1e-20
    return np.log(powers / level + DEPTH) / 3 + 1.5
