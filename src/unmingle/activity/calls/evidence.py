"""The measurements from which a candidate is judged.

Most are distances between patches. No fixed distance parts calls from other sounds, since some calls repeat exactly
and others loosely. So they come together with the distances that the examples keep from one another.
"""

from typing import Any

import numpy as np

from unmingle.activity.calls.candidates import Candidates
from unmingle.activity.calls.learning import evenly_chosen
from unmingle.activity.calls.shape import Call
from unmingle.activity.calls.spectra import NOISE_CEILING, dimmed
from unmingle.activity.calls.variety import variety
from unmingle.activity.calls.views import distance, levels, nearest, normalised, views, whole_view
from unmingle.dsp.arrays import Array
from unmingle.dsp.logistic import sigmoid

HOPELESS = -7.0  # Candidates with lower log odds than this, against the examples alone, are dropped at once.
UNLIKELY = -1.0  # Those under this show what the recording's other sounds are like.
MOST_PEERS = 96  # Of the likely candidates, and of the others, with which each candidate is compared.
VOTE_SHARPNESSES = (3, 8)  # How fast a peer's vote falls with its distance: a wide poll, and a close one.
NEAREST = (1, 3)  # The distance to a group is measured to its nearest member, and as the mean over its nearest three.
LONGEST_CHAIN = 8  # The most links in a chain of peers that leads from an example to a candidate.
NEIGHBOURS = 4  # The likely calls, on each side in time, that a candidate is compared with.
BOUT_LENGTHS = 100  # Calls this many of their lengths apart are hardly of one bout.
COUNTER_WEIGHT = 5.0  # Log odds lost for each unit of distance by which a counter-example is nearer than any example.


def against_examples(found: Candidates, call: Call) -> Array:
    """(count, measures): how each candidate compares with the examples, and they with one another."""
    seen, known = views(found.patches), views(call.patches)
    to_mean = [distance(ours @ normalised(theirs.sum(0))) for ours, theirs in zip(seen, known, strict=True)]
    return _table(
        *variety(call),  # How much the examples differ.
        call.variety is not None,  # Whether they are a saved model's mean.
        np.log(len(call.hertz)),  # The number of bands.
        *to_mean,  # The distance to the examples' mean, in each view.
        nearest(seen[0] @ known[0].T),  # The distance to the nearest example.
        levels(found.patches),
        _at_one_level(found.patches, call.patches),
        *np.abs(found.warps - call.warps.mean(0)).T,  # How unusual its length and its pitch are.
        *found.neighbours.T,  # How much louder the sound just before it is, and just after.
    )


def against_peers(found: Candidates, log_odds: Array, call: Call, marks: Array) -> Array:
    """(count, measures): how each candidate compares with the recording's likely calls, and its unlikely ones.

    `marks` are (count, 2) times. The calls of one recording share a voice and a place, so they resemble each other
    more than they do the examples. The same holds for the renditions of another sound, which are rejected together.
    """
    seen, known, order = whole_view(found.patches), whole_view(call.patches), np.argsort(-log_odds, kind="stable")
    likely = evenly_chosen(order[log_odds[order] > 0], MOST_PEERS)
    peers = np.array([*likely, *order[log_odds[order] <= 0][:MOST_PEERS]], int)
    likeness, to_known = _likeness(seen, peers), seen @ known.T
    to_likely, to_unlikely = np.hstack([to_known, likeness[:, : len(likely)]]), likeness[:, log_odds[peers] < UNLIKELY]
    centre = distance(seen @ normalised(known.sum(0) + seen[likely].sum(0)))
    votes = np.concatenate([np.ones(len(known)), _bounded(2 * log_odds[peers])])
    to_voters = distance(np.hstack([to_known, likeness]))
    polls = [np.exp(-sharpness * to_voters) for sharpness in VOTE_SHARPNESSES]
    return _table(
        _bounded(log_odds),  # The first scorer's verdict.
        centre,  # The distance to the mean of the examples and the likely calls,
        np.median(centre[likely]) if likely else 0,  # and what that distance usually is.
        *(nearest(to_likely, count) for count in NEAREST),
        *(nearest(to_unlikely, count) for count in NEAREST),
        *(weights @ votes / weights.sum(1) for weights in polls),  # The verdicts on its peers, the nearer the more.
        distance(_chained(to_known.max(1), likeness, peers)),
        *_nearby(found, seen, log_odds, call),
        *_passed_over(found, seen, log_odds, marks),
    )


def counter_evidence(found: Candidates, call: Call) -> Array:
    """What to take off each candidate's log odds for being more like a counter-example than like any example."""
    if call.others is None:
        return np.zeros(len(found), np.float32)
    seen = whole_view(found.patches)
    return COUNTER_WEIGHT * np.maximum(
        nearest(seen @ whole_view(call.patches).T) - nearest(seen @ whole_view(call.others).T), 0
    )


def _at_one_level(patches: Array, known: Array) -> Array:
    """The distance to the examples' mean, with the louder of the two turned down: a faint call shows only its peaks."""
    model = known.mean(0, keepdims=True)
    ratios = ((patches.max((1, 2)) + NOISE_CEILING) / (model.max() + NOISE_CEILING))[:, None, None]
    ours, theirs = dimmed(patches, np.minimum(1 / ratios, 1)), dimmed(model, np.minimum(ratios, 1))
    return distance((whole_view(ours) * whole_view(theirs)).sum(1))


def _chained(direct: Array, likeness: Array, peers: Array) -> Array:
    """The weakest link in the best chain of peers from an example to each candidate: calls may change step by step."""
    reached, links = direct[peers], likeness[peers]
    for _ in range(LONGEST_CHAIN):
        reached = np.maximum(reached, np.minimum(links, reached).max(1))
    return np.maximum(direct, np.minimum(likeness, reached).max(1))


def _nearby(found: Candidates, seen: Array, log_odds: Array, call: Call) -> list[Array]:
    """What the candidates just before and after say: calls come in bouts, and change little within one."""
    everyone, starts, loudness = np.arange(len(found)), found.times[:, 0], levels(found.patches)
    likely = np.flatnonzero((log_odds > UNLIKELY) | (everyone == log_odds.argmax()))
    places = np.searchsorted(likely, everyone)[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS + 1)
    neighbours = likely[np.clip(places, 0, len(likely) - 1)]
    exists = (places >= 0) & (places < len(likely)) & (neighbours != everyone[:, None])
    chances = exists * sigmoid(log_odds[neighbours])
    weights = chances * np.exp(-np.abs(starts[neighbours] - starts[:, None]) / (BOUT_LENGTHS * call.duration_s))
    likeness = np.stack([np.einsum("ij,ij->i", seen, seen[column]) for column in neighbours.T], 1)
    company = weights.sum(1) + 0.1  # A little is added, so that a lone candidate has finite measures.
    return [
        np.log(company),  # How many calls are near in time.
        (weights * _bounded(log_odds[neighbours])).max(1),  # The surest of them.
        nearest(likeness * np.sqrt(chances)),  # The distance to the most similar one.
        (weights * (loudness[:, None] - loudness[neighbours])).sum(1) / company,  # Its level over theirs.
    ]


def _passed_over(found: Candidates, seen: Array, log_odds: Array, marks: Array) -> list[Any]:
    """What the unmarked sounds between the marks say.

    If none of them is a convincing call, then every call there was marked, and they are counter-examples. If some
    are, then the marks are a few picked from many, and they say little.
    """
    between = (marks.min(initial=np.inf) < found.times[:, 0]) & (found.times[:, 0] < marks.max(initial=0))
    passed = np.flatnonzero(between)
    passed = passed[np.argsort(-log_odds[passed], kind="stable")[:MOST_PEERS]]
    likeness, best = _likeness(seen, passed), log_odds[passed].max(initial=HOPELESS)
    unmarked_calls = np.log1p(sigmoid(log_odds[passed]).sum() / max(len(marks), 1))
    distances = [nearest(likeness, count) for count in NEAREST]
    return [len(marks) > 1, between, _bounded(best), _bounded(log_odds - best), unmarked_calls, *distances]


def _likeness(seen: Array, chosen: Array) -> Array:
    """Each candidate's correlation with the chosen ones, itself excepted."""
    likeness = seen @ seen[chosen].T
    likeness[chosen, np.arange(len(chosen))] = -1
    return likeness


def _bounded(log_odds: Array) -> Array:
    """Log odds as a measure from −1 to 1, so that no extreme value carries a scorer past what it has seen."""
    return np.tanh(log_odds / -HOPELESS)


def _table(*columns: Any) -> Array:
    """(count, measures), from columns and from numbers that hold for all. The scorers' weights depend on the order."""
    return np.stack(np.broadcast_arrays(*columns), 1).astype(np.float32)
