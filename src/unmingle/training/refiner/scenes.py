"""Endless mixtures with known parts, drawn as `recipe.py` says."""

from collections.abc import Iterator

import numpy as np

from unmingle.activity.noise.pauses import quietest
from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import grid
from unmingle.methods.templates.learning import learn
from unmingle.training import effects, synthetic
from unmingle.training.refiner import recipe
from unmingle.training.refiner.recipe import Known
from unmingle.training.refiner.samples import Mixture
from unmingle.training.refiner.sources import AugmentedSource, Clip, SourcePool

FRAMES = 240  # In one sample: 7.7 s. A network that has seen only short ones does worse on a whole chunk.


class Scenes:
    def __init__(self, clips: list[Clip], random: np.random.Generator) -> None:
        self.pool, self.random = SourcePool(clips, random), random

    def __iter__(self) -> Iterator[Mixture]:
        random, weights = self.random, np.array([scene.weight for scene in recipe.SCENES])
        while True:
            rate = int(random.choice(list(recipe.RATES), p=list(recipe.RATES.values())))
            _, known, sources = recipe.SCENES[random.choice(len(weights), p=weights / weights.sum())]
            if rate in recipe.BODY_SIGNAL_CHANCE and random.random() < recipe.BODY_SIGNAL_CHANCE[rate]:
                sources, known = list(recipe.BODY_SIGNALS), Known.ALL if known is Known.ALL else Known.FIRST
            yield self._mixture([effects.draw(random, kinds) for kinds in sources], rate, known)

    def _mixture(self, kinds: list[str], rate: int, known: Known) -> Mixture:
        random, length, with_speech = self.random, (FRAMES + 8) * grid(rate).stft.hop, "speech" in kinds
        sources: list[AugmentedSource] = []
        for kind in kinds:
            sources.append(self.pool.take(kind, rate, [source.origin for source in sources]))
        truth = np.array([effects.excerpt(random, source.samples, length) for source in sources])
        levels = recipe.UNHEARD_LEVEL_BESIDE_SPEECH if with_speech else recipe.UNHEARD_LEVEL
        for part, kind, source in zip(truth, kinds, sources, strict=True):
            for sound in self._unheard_sounds(kind, source, sources, with_speech, length):
                part += sound * (part.std() * effects.log_uniform(random, *levels) / (sound.std() + 1e-9))
        self._set_levels(truth, known)
        if kinds[:2] == ["speech", "speech"] and random.random() < recipe.TAKE_TURNS:
            floor = 10 * effects.wander(random, length, 5)  # Where this is near 0, both speak.
            truth[:2] *= np.clip([3 + floor, 3 - floor], 0, 1)
        truth[-1] += 1e-5 * random.standard_normal(length, np.float32)  # No mixture may be wholly silent.
        if known is Known.NONE:
            return Mixture(rate, truth, [learn(list(quietest(truth.sum(0)[None], rate)), rate)], FRAMES)
        count = {Known.ALL: len(sources), Known.FIRST: 1, Known.FIRST_TWO: 2}[known]
        models = [source.model for source in sources[:count]]
        return Mixture(rate, truth, models, FRAMES, live=random.random() < recipe.LIVE)

    def _set_levels(self, truth: Array, known: Known) -> None:
        """Scale the (parts, length) samples in place."""
        random, (count, length) = self.random, truth.shape
        truth /= truth.std(1, keepdims=True) + 1e-9
        levels_db = random.normal(0, recipe.LEVEL_SPREAD_DB, len(truth))
        if random.random() < recipe.ONE_IS_LOUD:
            levels_db[random.integers(count)] += random.uniform(*recipe.LOUD_DB)
        levels_db[1] += recipe.WANTED_ABOVE_NOISE_DB.get(known, 0)
        for part, level_db in zip(truth, levels_db, strict=True):
            part *= 10 ** (level_db / 20)
            if random.random() < recipe.LEVEL_WANDERS:
                part *= np.exp(0.5 * effects.wander(random, length, 3))
            if random.random() < recipe.COMES_AND_GOES:  # A steep ramp turns the wandering line into a switch.
                part *= np.clip(30 * effects.wander(random, length, 3) + 15, 0, 1)
        if random.random() < recipe.ONE_IS_ABSENT:
            truth[random.integers(count)] = 0

    def _unheard_sounds(
        self, kind: str, source: AugmentedSource, present: list[AugmentedSource], with_speech: bool, length: int
    ) -> Iterator[Array]:
        """Sounds that belong to a source although its examples did not hold them."""
        random, rate, origins = self.random, source.model.rate, [each.origin for each in present]
        others = [each for each in self.pool.ready[kind, rate] if each.origin not in origins]
        chance = recipe.SIMILAR_SOUND_BESIDE_SPEECH if with_speech else recipe.SIMILAR_SOUND
        if kind in recipe.VARIED and others and random.random() < chance:
            nearest = min(others, key=lambda each: float(np.square(_character(each) - _character(source)).sum()))
            yield effects.excerpt(random, nearest.samples, length)
        if kind in recipe.CALLERS and not with_speech and random.random() < recipe.NEW_CALL:
            calls = synthetic.calls(random, rate, length, lowest_hz=float(random.choice([150, 1500])))
            yield calls * effects.bursts(random, length, rate) if random.random() < recipe.NEW_CALL_IS_BRIEF else calls
        if kind in recipe.VARIED and with_speech and random.random() < recipe.OTHER_NOISE:
            other = effects.excerpt(random, self.pool.take("noise", rate, origins).samples, length)
            yield other * effects.bursts(random, length, rate)


def _character(source: AugmentedSource) -> Array:
    """Where a source's energy lies, and how steady it is there."""
    level, steadiness = source.model.profile[:2]
    colour = level**0.25
    colour /= np.linalg.norm(colour)
    return np.append(colour, 1.5 * np.square(colour) @ steadiness)
