"""Noisy clips with their clean truth, drawn as `recipe.py` says."""

from collections import defaultdict, deque
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from unmingle.dsp.arrays import Array
from unmingle.training import effects, synthetic
from unmingle.training.blind import recipe
from unmingle.training.blind.recipe import Layer, Scene
from unmingle.training.effects import draw
from unmingle.training.library import folder, play

LEVEL_BLOCK_S = 0.1  # A sound's level is that of its blocks of this length that are within `ACTIVE` of the loudest.
ACTIVE = 1e-3
READY = 150  # So many sounds of each kind are kept to be used again.
FRESH = 4  # The sounds of a kind that were used last, which the next layer may not take.


class Clip(NamedTuple):
    samples: Array  # (3, length): the noisy clip, all that is to be kept, and the first sound of that.
    scene: Scene
    kinds: list[str]  # Of all its sounds, kept or removed.


class Scenes:
    """`corpus` is the folder of one split. A sound is costly to prepare, so it serves about `uses` clips."""

    def __init__(
        self, corpus: Path, random: effects.Random, rate: int, seconds: float = recipe.CLIP_S, uses: int = 3
    ) -> None:
        self.corpus, self.random, self.rate, self.length = corpus, random, rate, round(seconds * rate)
        self.uses, self.ready = uses, defaultdict[tuple[str, bool], deque[Array]](lambda: deque(maxlen=READY))

    def clip(self, scene: Scene) -> Clip:
        random, kinds = self.random, list[str]()

        def sounds(layers: list[Layer], is_kept: bool) -> list[Array]:
            chosen = [(layer, draw(random, layer.kinds)) for layer in layers if random.random() < layer.chance]
            kinds.extend(kind for _, kind in chosen)
            return [self._layer(layer, kind, is_kept) for layer, kind in chosen]

        kept, silence = sounds(scene.kept, is_kept=True), np.zeros(self.length, np.float32)
        if random.random() < scene.one_microphone:
            kept = self._at_one_microphone(*kept)
        clean = sum(kept, silence)
        samples = np.stack([sum(sounds(scene.removed, is_kept=False), clean), clean, kept[0] if kept else silence])
        top_hz = 4000 if random.random() < recipe.TELEPHONE else effects.log_uniform(random, *recipe.NARROW_HZ)
        if random.random() < recipe.NARROW and top_hz < self.rate / 2:
            samples = effects.low_pass(samples, self.rate, top_hz)
        if random.random() < recipe.SILENT_END:
            samples *= self._switch(ramp_s=effects.log_uniform(random, 0.001, 1))
        return Clip(samples, scene, kinds)

    def _at_one_microphone(self, first: Array, second: Array) -> list[Array]:
        """Two voices whose colour does not tell them apart. They may take turns."""
        random, second = self.random, effects.matched(second, first, self.rate)
        if random.random() >= recipe.TAKE_TURNS:
            return [first, second]
        times = np.arange(self.length, dtype=np.float32) / np.float32(self.rate)
        start, stop = np.sort(random.uniform(0.1, 1.4, 2)) * times[-1]  # Of the second voice's turn.
        inside = np.minimum(times - np.float32(min(start, 0.8 * times[-1])), np.float32(stop) - times)
        reach = np.float32(random.uniform(*recipe.OVERLAP_S) / 2)
        return [first * (20 * (reach - inside)).clip(0, 1), second * (20 * (reach + inside)).clip(0, 1)]

    def _layer(self, layer: Layer, kind: str, is_kept: bool) -> Array:
        random, ready = self.random, self.ready[kind, is_kept]
        if is_new := len(ready) < 3 * FRESH or random.random() < 1 / self.uses:
            ready.append(self._varied(kind, is_kept))
        # The sound goes to the end of the queue, and the last few are passed over, so that no clip has one twice.
        ready.append(samples := ready.pop() if is_new else _taken(ready, int(random.integers(len(ready) - FRESH))))
        if kind not in recipe.STEADY_NOISE and random.random() < recipe.STARTS_OR_STOPS:
            samples = samples * self._switch(ramp_s=effects.log_uniform(random, 0.02, 0.5))
        return samples * np.float32(10 ** (random.uniform(*layer.level_db) / 20))

    def _varied(self, kind: str, is_kept: bool) -> Array:
        """A new sound, through an equaliser and perhaps a room, at a level of 1."""
        random, rate = self.random, self.rate

        def of_kind(table: Mapping[str, float]) -> float:
            return table.get(kind, table["other"])

        samples, is_steady = self._sound(kind), kind in recipe.STEADY_NOISE
        if is_kept and kind in recipe.OVER_A_FLOOR:
            samples = effects.without_floor(samples, rate)
        tilt_db = random.normal(0, of_kind(recipe.TILT_SPREAD_DB))
        if not is_kept and random.random() < recipe.RUMBLE:
            tilt_db -= random.uniform(0, 5)
        room = self._room() if not is_steady and random.random() < of_kind(recipe.IN_A_ROOM) else None
        ripple_db = random.uniform(0, of_kind(recipe.RIPPLE_DB))
        samples = effects.colour(random, samples, rate, ripple_db, tilt_db, room=room)
        if not (is_kept or is_steady) and random.random() < recipe.SWELLS:
            samples *= np.exp(random.uniform(0.3, 1) * effects.wander(random, self.length, random.uniform(2, 12)))
        samples -= samples.mean()
        samples /= self._level(samples)
        if random.random() < recipe.OVERDRIVEN:
            limit = effects.log_uniform(random, 1, 5)
            samples = np.tanh(samples / limit) * np.float32(limit)
        return samples

    def _sound(self, kind: str) -> Array:
        random = self.random
        if kind in synthetic.KINDS:
            return synthetic.KINDS[kind](random, self.rate, self.length)
        if kind == "babble":
            voices = [self._layer(recipe.IN_A_CROWD, "speech", is_kept=False) for _ in range(random.integers(6, 14))]
            return np.sum([np.roll(voice, random.integers(self.length)) for voice in voices], 0)
        if kind == "place":
            kinds = [draw(random, recipe.IN_A_PLACE.kinds) for _ in range(random.integers(3, 6))]
            return np.sum([self._layer(recipe.IN_A_PLACE, each, is_kept=False) for each in kinds], 0)
        if kind == "steadied":
            return effects.steadied(random, self._recording("noise"), self.rate)
        return self._recording(kind)

    def _recording(self, kind: str) -> Array:
        """A short sound comes again after a pause, or is followed by another. A voice does neither."""
        random, rate, is_voice = self.random, self.rate, kind in recipe.SPEECH
        if kind in recipe.CLEAN_SPEECH:
            files = folder(self.corpus / kind, wideband=rate <= 16_000 if random.random() < recipe.OWN_RATE else None)
        else:
            files = folder(self.corpus / kind, recipe.BY_LENGTH)
        samples, start, path = np.zeros(self.length, np.float32), 0, files.pick(random)
        while start < self.length:
            speed = np.exp(random.normal(0, recipe.SPEED_SPREAD[kind]))
            piece, top_hz = play(random, path, rate, self.length, speed)
            samples[start : start + len(piece)] = piece[: self.length - start]
            start += self.length if is_voice else len(piece) + int(random.exponential(0.3) * rate)
            path = files.pick(random) if random.random() < 0.3 else path
        if top_hz < 0.45 * rate and random.random() < recipe.BRIGHTENED:
            samples = effects.brighten(random, samples, rate, top_hz)
        if kind == "noise" and random.random() < recipe.BACKWARDS:
            samples = samples[::-1]
        spare = self.length - len(piece)
        return np.roll(samples, random.integers(spare if is_voice else self.length)) if spare else samples

    def _room(self) -> Array:
        """A measured response, made a little larger or smaller, and with its echo turned down by a random amount."""
        response, rate = soundfile.read(folder(self.corpus / "rooms").pick(self.random), dtype="float32")
        response = soxr.resample(response, rate * self.random.uniform(0.8, 1.25), self.rate, "LQ")
        response[self.rate // 400 :] *= self.random.uniform(0.2, 1)
        return response

    def _switch(self, ramp_s: float) -> Array:
        """An envelope that rises from nothing within the first two thirds of the clip, or the same backwards."""
        since = np.arange(self.length, dtype=np.float32) - np.float32(self.random.uniform(0, 2 / 3) * self.length)
        return (since / np.float32(ramp_s * self.rate)).clip(0, 1)[:: self.random.choice([1, -1])]

    def _level(self, samples: Array) -> np.float32:
        block = int(LEVEL_BLOCK_S * self.rate)
        powers = np.square(samples[: len(samples) // block * block]).reshape(-1, block).mean(1)
        return np.sqrt(powers[powers >= ACTIVE * powers.max()].mean()) + np.float32(1e-9)


def _taken(queue: deque[Array], index: int) -> Array:
    item = queue[index]
    del queue[index]
    return item
