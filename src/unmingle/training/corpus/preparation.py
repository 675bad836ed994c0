"""Judge, trim, level and join recordings."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.fft
import scipy.io
import soundfile
import soxr

from unmingle.dsp.arrays import Array

RATES = (16_000, 32_000, 48_000)
LEVEL = 0.04  # Root mean square.
PEAK = 0.99  # Just short of full scale.
FRAME_S = 0.032  # Short enough to fit into the pauses between words.
BAND_HZ = 250
BANDWIDTH_DB = 60  # A band that is this far under the strongest one counts as empty.
SILENCE_DB = 70  # A frame that is this far under the loud ones has been gated or padded, and says nothing of the room.
ENDS_DB = 60  # A sound has died away when it is this far under its loud frames.
SPEECH_DB = 25  # Speech starts with the first frame that is this near to the loud ones, and ends with the last.
LOUD_SHARE = 0.95  # The loud frames are this quantile of the levels, which a click does not move.
FLOOR_SHARE = 0.07  # Even fluent reading pauses for this share of its frames.
LEAST_RANGE_DB = 22  # Between a clip's loud and quiet moments. In a noisier one, speech cannot be labelled by level.
CLEAN_RANGE_DB = 38  # The same, for a clip that a denoiser is to take as its target.
MARGIN_S = 0.096  # Kept before and after speech, for its soft consonants.
CLEAN_MARGIN_S = 0.3  # A denoiser must also hear some of the pause.
CLIPPED_SHARE = 2e-4  # Of samples at the peak. An unclipped recording reaches its peak only once or twice.
TREBLE_HZ = (4000, 7000)
DULL_DB = -35  # The treble's share of the power. In clear speech it is about -20 dB.
ROOM_S = 1.0  # Longer responses are slow to convolve with, and add little.
ROOM_LEAD = 24  # Samples before the direct sound's peak, which hold its rise.


class Clip(NamedTuple):
    samples: Array  # (samples,)
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def at(self, rate: int) -> Clip:
        return self if rate == self.rate else Clip(soxr.resample(self.samples, self.rate, rate), rate)

    def frames(self) -> Array:
        step = round(FRAME_S * self.rate)
        return self.samples[: len(self.samples) // step * step].reshape(-1, step)

    def decibels(self) -> Array:
        """The level of each frame, without its offset, so that digital silence counts as silence at any value."""
        return 10 * np.log10(self.frames().var(1) + 1e-14)

    def spectrum(self) -> Array:
        """The power in each band of BAND_HZ, from 0 Hz up."""
        frames = self.frames()
        windowed = frames * np.blackman(frames.shape[1]).astype(np.float32)
        power = np.square(np.abs(scipy.fft.rfft(windowed))).mean(0)
        return np.bincount((scipy.fft.rfftfreq(frames.shape[1], 1 / self.rate) // BAND_HZ).astype(int), power)


def decode(content: bytes, most_s: float) -> Clip:
    """The first channel of an audio file, without its offset. Of a longer file than `most_s`, the middle."""
    with soundfile.SoundFile(io.BytesIO(content)) as file:
        length = round(most_s * file.samplerate)
        if file.frames > length:
            file.seek((file.frames - length) // 2)
        samples = file.read(min(length, file.frames), dtype="float32", always_2d=True)[:, 0]
        return Clip(samples - samples.sum() / max(len(samples), 1), file.samplerate)


def room_response(content: bytes) -> Clip:
    """A response of the Aachen database, from its direct sound on."""
    response, rate = scipy.io.loadmat(io.BytesIO(content))["h_air"].ravel(), RATES[-1]
    response = response[max(np.abs(response).argmax() - ROOM_LEAD, 0) :][: round(ROOM_S * rate)]
    return Clip(PEAK * response / np.abs(response).max(), rate)


def sound_of(clip: Clip) -> Clip | None:
    """The clip without the digital silence at its ends, or None if that is all there is."""
    return _trimmed(clip, ENDS_DB, 0) if _sounds(clip) else None


def speech_of(clip: Clip) -> Clip | None:
    """The clip without the silence at its ends, or None if it is too noisy to tell speech from pauses."""
    if not _sounds(clip) or np.ptp(np.quantile(clip.decibels(), [FLOOR_SHARE, LOUD_SHARE])) < LEAST_RANGE_DB:
        return None
    return _trimmed(clip, SPEECH_DB, MARGIN_S)


def clean_speech_of(clip: Clip) -> Clip | None:
    """The clip with a little silence at its ends, or None if it is noisy, gated, clipped or dull."""
    if not _sounds(clip):
        return None
    clip = _trimmed(clip, SPEECH_DB, CLEAN_MARGIN_S)
    decibels, sizes = clip.decibels(), np.abs(clip.samples)
    loud = np.quantile(decibels, LOUD_SHARE)
    if loud - np.quantile(decibels[decibels > loud - SILENCE_DB], FLOOR_SHARE) < CLEAN_RANGE_DB:
        return None
    if np.mean(sizes > PEAK * min(sizes.max(), 1)) > CLIPPED_SHARE:
        return None
    spectrum = clip.spectrum()
    treble = spectrum[TREBLE_HZ[0] // BAND_HZ : TREBLE_HZ[1] // BAND_HZ].sum()
    return clip if treble > spectrum.sum() * 10 ** (DULL_DB / 10) else None


def joined(clips: Sequence[Clip]) -> Clip:
    """The clips one after another, each levelled, at the lowest of RATES that holds most of them."""
    rate = sorted(map(_lowest_rate, clips))[len(clips) // 2]
    return Clip(np.concatenate([_levelled(clip.at(rate).samples) for clip in clips]), rate)


def _sounds(clip: Clip) -> bool:
    return bool(clip.frames().any())


def _trimmed(clip: Clip, depth_db: float, margin_s: float) -> Clip:
    """From the first frame within `depth_db` of the loud ones to the last, and `margin_s` beyond."""
    decibels, step, margin = clip.decibels(), clip.frames().shape[1], round(margin_s * clip.rate)
    sounding = np.flatnonzero(decibels > np.quantile(decibels, LOUD_SHARE) - depth_db)
    return Clip(clip.samples[max(sounding[0] * step - margin, 0) : (sounding[-1] + 1) * step + margin], clip.rate)


def _lowest_rate(clip: Clip) -> int:
    spectrum = clip.spectrum()[1:]  # The lowest band is left out, since rumble would hide all the others.
    highest_hz = (np.flatnonzero(spectrum >= spectrum.max() * 10 ** (-BANDWIDTH_DB / 10))[-1] + 1) * BAND_HZ
    return next((rate for rate in RATES if highest_hz <= rate / 2), RATES[-1])


def _levelled(samples: Array) -> Array:
    return samples * min(LEVEL / np.sqrt(np.square(samples).mean()), PEAK / np.abs(samples).max())
