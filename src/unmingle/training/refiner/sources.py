"""Endless sources for training, each with a model that was learned from other audio than is mixed."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import soxr

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import grid
from unmingle.dsp.smoothing import drift
from unmingle.methods.default import METHOD
from unmingle.methods.refiner.runtime import shipped
from unmingle.methods.templates.learning import learn
from unmingle.methods.templates.model import Templates
from unmingle.progress import ignore_progress
from unmingle.training import effects, synthetic
from unmingle.training.refiner import recipe

POOL_SIZE = 10  # So many sources are kept ready for each kind and rate.
USES = 12  # A model is costly to learn, so each source serves this many mixtures.
SOURCE_S = 36
SLOWEST_RATE = 800  # Below this, durations are stretched, since frames are longer there too.


@dataclass(frozen=True)
class Clip:
    """One file of training audio."""

    kind: str  # speech, music or noise.
    samples: Array
    rate: int
    top_hz: float

    @classmethod
    def of(cls, kind: str, samples: Array, rate: int) -> Clip:
        """Opus decodes at 48 kHz whatever it was made from, so wideband speech is told by its spectrum."""
        cells = grid(rate)
        powers = np.square(cells.magnitudes(cells.stft.analyse(samples[None, : 10 * rate]))).sum(0)
        is_wideband = powers[cells.hertz > 9000].sum() < 1e-3 * powers[cells.hertz > 4000].sum()
        if kind == "speech" and rate > 16000 and is_wideband:
            samples, rate = soxr.resample(samples, rate, 16000), 16000
        return cls(kind, samples, rate, min(0.475 * rate, 19000))


@dataclass
class AugmentedSource:
    origin: int  # The index of its clip, or a negative number if it was generated. No mixture holds an origin twice.
    samples: Array
    model: Templates
    uses: int = 0


class SourcePool:
    def __init__(self, clips: list[Clip], random: np.random.Generator) -> None:
        self.clips, self.random = clips, random
        self.ready: dict[tuple[str, int], list[AugmentedSource]] = defaultdict(list)

    def take(self, kind: str, rate: int, taken: list[int]) -> AugmentedSource:
        """A source whose origin is not among those `taken`."""
        ready = self.ready[kind, rate]
        index = int(self.random.integers(POOL_SIZE))
        if index >= len(ready) or ready[index].origin in taken:
            ready.append(self._make(kind, rate, taken))
            index = len(ready) - 1
        source = ready[index]
        source.uses += 1
        if source.uses >= USES:
            del ready[index]
        return source

    def _make(self, kind: str, rate: int, taken: list[int]) -> AugmentedSource:
        """A model from one stretch of a newly varied source, and another stretch to mix."""
        random, second = self.random, max(rate, SLOWEST_RATE)
        samples, origin, speed = self._sound(kind, rate, SOURCE_S * second, taken)
        cut = int(len(samples) * random.uniform(0.4, 0.6))
        examples, mixed = (samples[:cut], samples[cut:])[:: random.choice([1, -1])]
        if kind in recipe.EXAMPLES_OF_OTHERS and random.random() < recipe.EXAMPLES_OF_OTHERS[kind]:
            examples = self._similar_examples(examples, origin, rate, speed)
        if random.random() < recipe.SHORT_EXAMPLES.get(kind, recipe.SHORT_EXAMPLES["other"]):
            length = int(random.uniform(*recipe.SHORT_EXAMPLES_S) * second)
            examples = effects.excerpt(random, examples, min(length, len(examples)))

        # The examples and the mixed stretch share one room and one equaliser, and a faint hiss in place of silence.
        in_a_room = random.random() < recipe.IN_A_ROOM.get(kind, recipe.IN_A_ROOM["other"])
        reverb_s = random.uniform(*recipe.REVERBERATION_S) if in_a_room else 0
        ripple_db, tilt_db = random.uniform(0, recipe.RIPPLE_DB), random.normal(0, recipe.TILT_SPREAD_DB)
        both = effects.colour(random, np.concatenate([examples, mixed]), rate, ripple_db, tilt_db, reverb_s)
        both += random.standard_normal(len(both), np.float32) * np.float32(1e-4 * both.std() + 1e-9)
        examples, mixed = both[: len(examples)], both[len(examples) :]
        if rate > 4000 and random.random() < recipe.MARKED.get(kind, recipe.MARKED["other"]):
            examples = self._marked(examples[: recipe.MARKED_S * rate], rate)
        if random.random() < recipe.OTHER_MICROPHONE:
            mixed = effects.colour(random, mixed, rate, random.uniform(0, recipe.OTHER_MICROPHONE_RIPPLE_DB))
        return AugmentedSource(origin, mixed - drift(mixed, rate), learn([examples], rate))

    def _sound(self, kind: str, rate: int, length: int, taken: list[int]) -> tuple[Array, int, float]:
        """About `length` samples of this kind, their origin, and the speed at which it was played."""
        random = self.random
        origin, speed = -1 - int(random.integers(1 << 30)), 1.0
        if kind in synthetic.KINDS:
            samples = synthetic.KINDS[kind](random, rate, length * 3 // 4)
        elif kind == "babble":
            voices = [self._play(self._pick("speech", []), rate, length, 1) for _ in range(random.integers(3, 8))]
            samples = np.sum([effects.excerpt(random, voice / voice.std(), length * 3 // 4) for voice in voices], 0)
        else:
            origin = self._pick(kind, taken)
            speed = np.exp(random.normal(0, recipe.SPEED_SPREAD[kind]))
            slowing = min(rate / 4000, 1) ** 0.7  # At a very low rate, this brings the sound down into the band.
            samples = self._play(origin, rate, length * 3 // 2, speed * slowing)
        if kind in recipe.AMBIENT and rate > 4000 and random.random() < recipe.OVER_AMBIENCE:
            ambience = effects.excerpt(random, self._play(self._pick("noise", []), rate, length, 1), len(samples))
            level = effects.log_uniform(random, *recipe.AMBIENCE_LEVEL)
            samples = samples + ambience * np.float32(level * samples.std() / (ambience.std() + 1e-9))
        return samples, origin, speed

    def _marked(self, examples: Array, rate: int) -> Array:
        """What is left of the examples once a background has been added, and taken out again."""
        noise = self.take(effects.draw(self.random, recipe.BACKGROUND), rate, [])
        under = effects.excerpt(self.random, noise.samples, len(examples))
        gain = effects.log_uniform(self.random, *recipe.BACKGROUND_LEVEL) * examples.std() / (under.std() + 1e-9)
        marked = (examples + np.float32(gain) * under)[None]
        return METHOD.separate(marked, rate, [noise.model], True, shipped(), ignore_progress)[1, 0]

    def _similar_examples(self, examples: Array, origin: int, rate: int, speed: float) -> Array:
        """Of six other clips of the same kind, the two that are nearest in the lowest cells, where pitch shows."""
        cells = grid(rate)

        def colour_of(samples: Array) -> Array:
            return np.sqrt(cells.magnitudes(cells.stft.analyse(samples[None] / (samples.std() + 1e-9))).mean(0))

        kind = self.clips[origin].kind
        others = [self._play(self._pick(kind, [origin]), rate, 8 * rate, speed) for _ in range(6)]
        own = colour_of(examples)
        others.sort(key=lambda other: float(np.square(colour_of(other) - own)[:24].sum()))
        return np.concatenate([other / (other.std() + 1e-9) for other in others[:2]]) * examples.std()

    def _pick(self, kind: str, taken: list[int]) -> int:
        """The index of a clip. Its odds are the root of its duration, so that a few long clips do not dominate."""
        fitting = [index for index, each in enumerate(self.clips) if each.kind == kind and index not in taken]
        weights = np.sqrt([len(self.clips[index].samples) / self.clips[index].rate for index in fitting])
        return int(self.random.choice(fitting, p=weights / weights.sum()))

    def _play(self, index: int, rate: int, length: int, speed: float) -> Array:
        """At most `length` samples from anywhere in a clip, at this rate and speed."""
        clip = self.clips[index]
        wanted = min(int(length * speed * clip.rate / rate), len(clip.samples))
        piece = effects.excerpt(self.random, clip.samples, wanted).astype(np.float32)
        samples = soxr.resample(piece, clip.rate * speed, rate, "MQ")
        top_hz = clip.top_hz * speed
        if top_hz < 0.45 * rate and self.random.random() < recipe.BRIGHTENED:
            samples = effects.brighten(self.random, samples, rate, top_hz)
        return samples
