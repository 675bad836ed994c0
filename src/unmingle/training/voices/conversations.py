"""Four seconds of two people at one microphone, with who speaks in each frame: the voice encoder's training data."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft
import soundfile
import soxr

from unmingle.activity.voices import encoder
from unmingle.activity.voices.encoder import HOP, RATE
from unmingle.dsp.arrays import Array
from unmingle.training import effects, synthetic
from unmingle.training.effects import Random, excerpt, log_uniform

FRAMES = 100
LENGTH = FRAMES * HOP
SPEEDS = (1.0, 0.92, 1.09, 0.85, 1.18)  # A voice that is played at another speed counts as another speaker.
CHANNELS = 500  # So many paths from a mouth to the microphone are made in advance.

PATTERNS = {  # How often each way of sharing the four seconds comes.
    "turn": 0.52,  # One stops and the other starts, after a pause or before the first has finished.
    "reply": 0.22,  # One goes on, and the other puts in a word.
    "together": 0.05,
    "alone": 0.06,
    "nobody": 0.15,  # Only noise, music or an animal, which must not be taken for a voice.
}
DRY = 0.3  # The share of close microphones, which hear no room.
MEASURED = 0.3  # Of the rooms. The others are synthetic, since few measured ones are small.
TELEPHONE = 0.25
NOISY = 0.55  # The share with a recorded background. All have some hiss.
OVERDRIVEN = 0.15
SPEAKING_DB = -25  # A speaker counts as heard down to this, against their own mean power,
MASKED_DB = -20  # and down to this against the other's power at that moment.


class Corpus(NamedTuple):
    """One half of what `training.corpus` gathers, as 16-bit samples at the encoder's rate."""

    speakers: list[Array]
    backgrounds: list[Array]
    rooms: list[Array]

    @classmethod
    def read(cls, folder: Path) -> Corpus:
        def read(*kinds: str) -> list[Array]:
            paths = [path for kind in kinds for path in sorted((folder / kind).glob("*.wav"))]
            return [soxr.resample(*soundfile.read(path, dtype="int16"), RATE) for path in paths]

        return cls(read("speech"), read("noise", "nature", "music"), read("rooms"))


class Batch(NamedTuple):
    features: Array  # (batch, spectra, bands)
    speakers: Array  # (batch, 2): each one's class.
    shares: Array  # (batch, 2, frames): each one's share of the speech, and 0 where they are not heard.


class Conversations:
    def __init__(self, corpus: Corpus, random: Random, speeds: tuple[float, ...] = SPEEDS) -> None:
        self.corpus, self.random, self.speeds = corpus, random, speeds
        weights = np.array([len(each) for each in corpus.speakers]) ** 0.9  # A brief clip is soon learned by heart.
        self.cumulative = np.cumsum(weights) / weights.sum()
        self.channels = [self._channel() for _ in range(CHANNELS)]
        made = [make(random, RATE, 2 * LENGTH) for make in synthetic.KINDS.values() for _ in range(25)]
        self.backgrounds = corpus.backgrounds + made
        self.hisses = [synthetic.noise(random, RATE, 2 * LENGTH) for _ in range(24)]

    @property
    def classes(self) -> int:
        return len(self.corpus.speakers) * len(self.speeds)

    def batch(self, size: int) -> Batch:
        """The second half has the first half's speakers again, in other conversations."""
        pairs = [self._pair() for _ in range(size // 2)] * 2
        powers, shares = map(np.array, zip(*map(self._example, pairs), strict=True))
        return Batch(encoder.features(powers), np.array(pairs), shares)

    def _pair(self) -> Array:
        """The classes of two different people."""
        people = np.searchsorted(self.cumulative, self.random.random(2))
        if people[0] == people[1] or self.random.random() < 0.5:  # Neighbours share a corpus, and are more alike.
            people[1] = (people[0] + self.random.integers(1, min(20, len(self.cumulative)))) % len(self.cumulative)
        return people * len(self.speeds) + self.random.integers(len(self.speeds), size=2)

    def _example(self, pair: Array) -> tuple[Array, Array]:
        random, (people, speeds) = self.random, np.divmod(pair, len(self.speeds))
        spectrum, heard = np.zeros(LENGTH // 2 + 1, np.complex64), np.zeros((2, FRAMES), np.float32)
        levels = 10 ** (random.normal(0, 3.5, 2) / 20)
        for who, (start, stop) in enumerate(turns := self._turns()):
            track = np.zeros(LENGTH, np.float32)
            track[start:stop] = self._speech(people[who], self.speeds[speeds[who]], stop - start)
            response, decay = self.channels[random.integers(CHANNELS)]
            spectrum += scipy.fft.rfft(track) * (response * np.float32(levels[who]))
            powers = np.convolve(np.square(track).reshape(FRAMES, HOP).mean(1), decay)[:FRAMES]
            heard[who] = levels[who] ** 2 * powers * (powers > 10 ** (SPEAKING_DB / 10))
        background = self._background(is_alone=not turns)
        masking = np.maximum(10 ** (MASKED_DB / 10) * heard[::-1], 0.03 * background.var())
        heard = np.sqrt(heard) * (heard > masking)
        samples = scipy.fft.irfft(spectrum) + background
        if random.random() < OVERDRIVEN:
            samples = np.tanh(samples * np.float32(log_uniform(random, 0.15, 0.8)))
        powers = encoder.band_powers(samples)[:-1] * self._microphone()
        return powers, heard / (heard.sum(0) + 1e-9)

    def _turns(self) -> list[tuple[int, int]]:
        """The samples in which each of up to two people speaks."""
        random, seconds = self.random, LENGTH / RATE
        change, word = random.uniform(1.2, seconds - 1.2), log_uniform(random, 0.25, 1.5)
        overlap = random.uniform(0, 1.6) if random.random() < 0.55 else -random.uniform(0, 0.9)
        reply = random.uniform(0, seconds - word)
        patterns: dict[str, list[tuple[float, float]]] = {
            "turn": [(0, change + overlap / 2), (change - overlap / 2, seconds)],
            "reply": [(0, seconds), (reply, reply + word)],
            "together": [(0, seconds), (0, seconds)],
            "alone": [(random.uniform(0, 1.5), random.uniform(2, seconds))],
            "nobody": [],
        }
        turns = patterns[random.choice(list(PATTERNS), p=list(PATTERNS.values()))]
        last = LENGTH - 3 * HOP  # The room's tail would wrap round to the start.
        return [(int(start * RATE), min(int(stop * RATE), last)) for start, stop in turns]

    def _speech(self, person: int, speed: float, length: int) -> Array:
        """`length` samples of a speaker whose mean power is 1."""
        samples = excerpt(self.random, self.corpus.speakers[person], int(length * speed) + 8).astype(np.float32)
        samples = soxr.resample(samples, RATE * speed, RATE, "QQ") if speed != 1 else samples
        edge = np.minimum(np.arange(length, dtype=np.float32) / 160, 1)
        return samples[:length] * edge * edge[::-1] / np.float32(0.04 * 32768)

    def _channel(self) -> tuple[Array, Array]:
        """A response's spectrum, of unit gain for speech, and how its energy is spread over the first frames."""
        response = room(self.random, self.corpus.rooms) if self.random.random() > DRY else np.ones(1, np.float32)
        padded = np.pad(response, (0, LENGTH - len(response)))
        decay = np.square(padded).reshape(FRAMES, HOP).sum(1)[:3]  # Later echoes do not count as speaking.
        spectrum = scipy.fft.rfft(effects.colour(self.random, padded, RATE, self.random.uniform(0, 4)))
        speech = slice(150 * LENGTH // RATE, 1500 * LENGTH // RATE)
        return spectrum / np.sqrt(np.mean(np.abs(spectrum[speech]) ** 2)), decay / decay.sum()

    def _background(self, *, is_alone: bool) -> Array:
        """Hiss, and perhaps a recorded sound. Where nobody speaks there is another over that, which comes and goes."""
        random = self.random

        def at(sounds: list[Array], least_db: float, most_db: float, speed: float = 1.0) -> Array:
            sound = excerpt(random, sounds[random.integers(len(sounds))], int(LENGTH * speed) + 8).astype(np.float32)
            sound = (soxr.resample(sound, RATE * speed, RATE, "QQ") if speed != 1 else sound)[:LENGTH]
            return sound * np.float32(10 ** (-random.uniform(least_db, most_db) / 20) / (sound.std() + 1e-6))

        total = at(self.hisses, 18, 60)
        if random.random() < NOISY:
            total += at(self.backgrounds, 0, 25, log_uniform(random, 0.7, 1.4))
        if is_alone:
            gate = np.clip(8 * effects.wander(random, LENGTH, 8) + random.uniform(0, 12), 0, 1)
            total += gate * at(self.backgrounds, -3, 6, log_uniform(random, 0.5, 2))
        return total

    def _microphone(self) -> Array:
        """The power gain of each band: a random curve, which may be cut off as a telephone's or a codec's is."""
        random, hertz = self.random, encoder.mel_filters()[0]
        decibels = random.uniform(0, 5) * effects.wander(random, len(hertz), 5) + random.normal(0, 1.2) * np.log2(hertz)
        gains = 10 ** (decibels / 10)
        if random.random() < TELEPHONE:
            gains /= (1 + (random.uniform(80, 320) / hertz) ** 8) * (1 + (hertz / random.uniform(3300, 3900)) ** 80)
        elif random.random() < 0.2:
            gains /= 1 + (hertz / random.uniform(4000, 7500)) ** 40
        return gains.astype(np.float32)


def room(random: Random, measured: list[Array]) -> Array:
    """An impulse response: a measured one that dies away sooner, or a direct path, early echoes and a diffuse tail."""
    time = np.arange(int(0.5 * RATE)) / RATE
    if random.random() < MEASURED:
        response = measured[random.integers(len(measured))][: len(time)].astype(np.float32)
        return (response * np.exp(-random.uniform(0, 15) * time[: len(response)])).astype(np.float32)
    density = np.clip((time / 0.04) ** 2, 0.02, 1) * (time > 0.002)
    tail = random.normal(size=len(time)) * (random.random(len(time)) < density) / np.sqrt(density + 1e-3)
    tail *= 1e-3 ** (time / log_uniform(random, 0.12, 0.7))
    tail *= 10 ** (random.uniform(-14, 3) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail.astype(np.float32)
