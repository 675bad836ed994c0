"""What spoils a recording, judged from a few stretches of it: its hum, and its pauses or the hiss under its music."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unmingle.activity.noise.ends import audible, without_fades
from unmingle.activity.noise.music import is_music
from unmingle.activity.noise.pauses import quietest
from unmingle.dsp.arrays import Array
from unmingle.repair.hiss import SHORTEST_S, find_floor, hiss_of
from unmingle.repair.hum import IN_MUSIC, LENIENT, Tolerance, find_hum, hum_of
from unmingle.repair.lines import Tone
from unmingle.repair.timescale import in_samples

SLOWEST_VOICE_RATE = 2000  # A slower recording is of something else, such as an ECG.
BASS_BLOCK_S, BASS_SHARE = 0.004, 0.7  # Means over this time keep this share of a tone at 80 Hz.
BETTER_PAUSES = 0.6  # Some stretches have no pause, so of their quietest parts this share is kept.


@dataclass(frozen=True)
class Survey:
    """Each channel's steady `tones`, and the (channels, length) `stretches` with those taken out."""

    rate: int
    tones: Sequence[Sequence[Tone]]
    stretches: Sequence[Array]

    @cached_property
    def is_music(self) -> bool:
        return is_music(self.stretches, self.rate)

    @property
    def has_pauses(self) -> bool:
        """Whether the quietest parts can be taken for noise alone. Those of music or of a heartbeat cannot."""
        return self.rate >= SLOWEST_VOICE_RATE and not self.is_music

    @property
    def is_bass(self) -> bool:
        """Whether nearly all the energy lies under about 100 Hz, and so is left in the means of short blocks."""
        size, slow, total = max(round(BASS_BLOCK_S * self.rate), 1), 0.0, 0.0
        for stretch in self.stretches:
            blocks = stretch[:, : stretch.shape[1] // size * size].reshape(len(stretch), -1, size)
            if blocks.size:
                slow += blocks.mean(2).var(1, dtype=np.float64).sum()
                total += stretch.var(1, dtype=np.float64).sum()
        return slow > BASS_SHARE * total

    def hum(self, chunk: Array) -> Array:
        """The part of a (channels, length) chunk of the recording that is its steady tones."""
        hum = np.zeros_like(chunk)
        if any(self.tones):
            part = audible(chunk, self.rate)
            hum[:, part] = [hum_of(each[part], self.rate, tones) for each, tones in zip(chunk, self.tones, strict=True)]
        return hum

    def hiss(self, chunk: Array) -> Array:
        """The part of a chunk without hum that is the steady noise under it."""
        if not self._floors:
            return np.zeros_like(chunk)
        return np.stack([hiss_of(each, self.rate, floor) for each, floor in zip(chunk, self._floors, strict=True)])

    def pauses(self) -> Array:
        """The quietest parts of the stretches, end to end, as (channels, length)."""
        sounding = (each - each.mean(1, keepdims=True) for each in self.stretches if np.ptp(each, axis=1).any())
        parts = [quietest(each, self.rate) for each in sounding]
        quiet = np.concatenate(parts, axis=1) if parts else np.zeros((1, 1))
        return quietest(quiet, self.rate, BETTER_PAUSES) if len(parts) > 2 else quiet

    @cached_property
    def _floors(self) -> list[Array]:
        long_enough = [each for each in self.stretches if each.shape[1] >= in_samples(SHORTEST_S, self.rate)]
        return [find_floor(channel, self.rate) for channel in zip(*long_enough, strict=True)]


def survey_noise(stretches: Sequence[Array], channels: int, rate: int) -> Survey:
    """Survey a recording, given (channels, length) `stretches` from all along it, in order."""
    if not stretches:
        return Survey(rate, [[]] * channels, [])
    stretches = without_fades(stretches, rate)
    sounding = [each[:, audible(each, rate)] for each in stretches]

    def tones_of(tolerance: Tolerance) -> list[list[Tone]]:
        return [find_hum(channel, rate, tolerance) for channel in zip(*sounding, strict=True)]

    def cleaned(tones: list[list[Tone]]) -> Survey:
        survey = Survey(rate, tones, stretches)
        return replace(survey, stretches=[each - survey.hum(each) for each in stretches]) if any(tones) else survey

    # Hum holds as still as any chord, so only what is left without it shows whether this is music. If it is, some of
    # those tones may be its drones and held notes, and are judged again.
    survey = cleaned(tones_of(LENIENT))
    if any(survey.tones) and survey.is_music and (sure := tones_of(IN_MUSIC)) != survey.tones:
        return cleaned(sure)
    return survey
