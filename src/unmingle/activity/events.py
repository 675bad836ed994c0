"""When a sound that comes and goes is sounding, learned from a few marks and the recording around them.

Five marks are too few to train on, so they are multiplied: copies at other levels and pitches are planted all over
the unmarked sound, and a classifier learns to tell those from the unmarked sound itself. It thus learns whatever sets
the source apart in this recording. Real occurrences among the unmarked sound are few, and leave it in a second round.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmingle.activity.background import DEPTH
from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import runs_of, widen
from unmingle.dsp.logistic import sigmoid
from unmingle.dsp.smoothing import moving_maximum, moving_mean

NEARBY = 20  # The frames on either side of a mark that show what lies under it.
OCCURRENCE_MARGIN = 3  # Frames this near to a known occurrence may hold its faint ends, and are not learned from.
SUSPECT_MARGIN = 4  # The same for those that the first round finds.
SUBTRACTED, SURROUNDINGS_QUANTILE = 2, 0.75  # A mark loses so many times this quantile of the powers beside it.
MOST_FRAMES = 3000  # Of unmarked sound, to learn from.
PLANTINGS = 2  # Times over that sound.
LEVELS_DB = (-10, 5)  # A call may come from further away than any that was marked, or from a little nearer.
SHIFT_BANDS = 1.2  # The deviation of a copy's pitch.
TILT = 0.5  # The deviation of the log gain at a copy's highest band, and of the opposite at its lowest.
SPACING = (15, 40)  # The frames from one copy to the next.
SOUNDING = 0.1  # A copy sounds in the frames that have this share of its greatest energy.
REACHES = (0, 1, 5, 25)  # A band's level is taken now, briefly, for longer, and all around: so many frames each way.
FLICKER_REACH = 4
FEATURE_FLOOR = 0.5  # Added to a level, against the usual one, so that dips far below that do not count.
SMOOTHING = 2  # The log odds are averaged over so many frames each way.
HIDDEN = 192  # Random features, which let a linear classifier draw a curved boundary.
PLANTED_WEIGHT = 0.3  # Of all the planted frames together, against all the unmarked ones.
RIDGE = 0.03  # The penalty on the weights, which keeps the classifier from learning five calls by heart.
CONSTANT = 10  # The feature whose weight is the offset. It is large, so that the ridge hardly holds that back.
MARKED_ODDS = 0.5  # The log odds that three quarters of the marks must reach.
NEWTON_STEPS = 5
SHUT, OPEN = -1.6, 0.0  # The gate's log odds. They are low, since losing a call is worse than keeping another sound.
MARGIN = 5  # Frames that a call's faint ends may reach beyond what is detected.


@dataclass(frozen=True, eq=False)
class EventDetector:
    """A logistic regression on the features of each frame and on random hinges of them."""

    bands: Array  # A mask of the bands that it uses.
    centre: Array  # (features,): their mean in the unmarked sound.
    directions: Array  # (features, HIDDEN): each hinge is max(0, centred features · direction + offset).
    offsets: Array  # (HIDDEN,)
    weights: Array  # (features + HIDDEN + 1,)

    @classmethod
    def learn(cls, powers: Array, marked: Array, found: Array, bands: Array) -> EventDetector:
        """Train a detector on (frames, bands) powers.

        The other arguments are masks: of the `marked` frames, of those in which more occurrences were already `found`,
        and of the `bands` in which the sound may lie.
        """
        random, unmarked = np.random.default_rng(0), ~widen(marked | found, OCCURRENCE_MARGIN)
        heard, powers = powers, powers[:, bands]
        usual = _usual(powers)
        calls = _without_surroundings(powers, marked, unmarked)
        chosen = np.flatnonzero(unmarked)[:MOST_FRAMES]
        planted = np.concatenate([_plant(calls, powers[chosen], usual, random) for _ in range(PLANTINGS)])
        features = _features(powers, usual)
        centre = features[chosen].mean(0)
        # Each direction is smooth over neighbouring bands, and its hinge bends at one of the planted frames.
        directions = moving_mean(random.standard_normal((len(centre), HIDDEN), np.float32), 2, axis=0)
        projected = (planted - centre) @ directions
        spread = projected.std(0) + 1e-6
        offsets = -projected[random.integers(len(planted), size=HIDDEN), np.arange(HIDDEN)] / spread
        detector = cls(bands, centre, directions / spread, offsets, np.zeros(len(centre) + HIDDEN + 1, np.float32))

        positives, others = detector._expand(planted), detector._expand(features[chosen])
        _fit(detector.weights, positives, others)
        occurring = widen(moving_mean(others @ detector.weights, SMOOTHING) > 0, SUSPECT_MARGIN)
        if not occurring.all():
            _fit(detector.weights, positives, others[~occurring])

        # Real calls may have something that the planted ones lack. The marked ones, at least, must pass with ease.
        log_odds = detector.log_odds(heard)
        weakest = np.quantile([log_odds[start:stop].max() for start, stop in runs_of(marked)], 0.25)
        detector.weights[-1] += max(MARKED_ODDS - weakest, 0) / CONSTANT
        return detector

    def log_odds(self, powers: Array) -> Array:
        """The log odds that the sound is there, in each frame of (frames, bands) powers that last some seconds."""
        powers = powers[:, self.bands]
        return moving_mean(self._expand(_features(powers, _usual(powers))) @ self.weights, SMOOTHING)

    def probabilities(self, powers: Array) -> Array:
        """How far the source's gate is open in each frame, from 0 to 1. It opens early, and for doubtful sounds too."""
        return moving_mean(moving_maximum(np.interp(self.log_odds(powers), [SHUT, OPEN], [0, 1]), MARGIN), 1)

    def _expand(self, features: Array) -> Array:
        """The inputs of the regression: the features, their hinges, and a constant."""
        centred = features - self.centre
        hinges = np.maximum(centred @ self.directions + self.offsets, 0)
        return np.hstack([centred / 2, hinges / 2, np.full((len(features), 1), CONSTANT, np.float32)])


def _usual(powers: Array) -> Array:
    """Each band's median power."""
    return np.median(powers[::2], axis=0) + DEPTH


def _features(powers: Array, usual: Array) -> Array:
    """Each band's level over the `usual` one, briefly and for longer; how it flickers; and how it has just risen."""
    now, brief, longer, around = (
        np.log(moving_mean(powers, reach, axis=0) / usual + FEATURE_FLOOR) for reach in REACHES
    )
    flicker = moving_mean(np.abs(np.diff(now, axis=0, prepend=now[:1])), FLICKER_REACH, axis=0)
    return np.hstack([brief, longer, 2 * flicker, brief - around])


def _without_surroundings(powers: Array, marked: Array, unmarked: Array) -> list[Array]:
    """The powers of each mark, less those of the unmarked frames beside it."""
    calls = []
    for start, stop in runs_of(marked):
        nearby = slice(max(start - NEARBY, 0), stop + NEARBY)
        beside = powers[nearby][unmarked[nearby]] if unmarked[nearby].any() else powers[unmarked]
        level = moving_mean(powers[start:stop], 1, axis=0) + DEPTH
        under = SUBTRACTED * np.quantile(beside, SURROUNDINGS_QUANTILE, axis=0)
        calls.append(powers[start:stop] * np.maximum(1 - under / level, 0))
    return calls


def _plant(calls: Sequence[Array], powers: Array, usual: Array, random: np.random.Generator) -> Array:
    """The features of the frames in which varied copies of the `calls` sound, once they are added to `powers`."""
    powers, sounding, start = powers.copy(), np.zeros(len(powers), bool), 0
    bands = np.arange(powers.shape[1])
    while start < len(powers):
        call = calls[int(random.integers(len(calls)))][: len(powers) - start]
        call = call.take(bands + round(random.normal(0, SHIFT_BANDS)), axis=1, mode="clip")
        gain = 10 ** (random.uniform(*LEVELS_DB) / 10)
        tilt = np.exp(random.normal(0, TILT) * np.linspace(-1, 1, len(bands)))
        call = call * gain * tilt
        powers[start : start + len(call)] += call
        energy = moving_mean(call.sum(1), 1)
        sounding[start : start + len(call)] = energy >= SOUNDING * energy.max()
        start += len(call) + int(random.integers(*SPACING))
    return _features(powers, usual)[sounding]


def _fit(weights: Array, positives: Array, negatives: Array) -> None:
    """Improve the `weights` in place, by Newton's method."""
    rows, counts = np.vstack([positives, negatives]), [len(positives), len(negatives)]
    labels = np.repeat([1, 0], counts).astype(np.float32)
    importance = np.repeat([PLANTED_WEIGHT / counts[0], 1 / counts[1]], counts).astype(np.float32)
    for _ in range(NEWTON_STEPS):
        predicted = sigmoid(rows @ weights)
        scaled = rows * np.sqrt(importance * predicted * (1 - predicted))[:, None]
        gradient = rows.T @ (importance * (predicted - labels)) + RIDGE * weights
        weights -= np.linalg.solve(scaled.T @ scaled + RIDGE * np.eye(len(weights)), gradient)
