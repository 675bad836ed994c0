"""The search for the sets of sources that explain some frames best, and each source's probability under them.

A set's score is its `bound`, less a cost for each source in it. Costs are negative log priors, per frame.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from unmingle.activity.presence.bound import Codebook, Evidence, Explanation, SourceFit
from unmingle.dsp.arrays import Array, evenly_spaced
from unmingle.dsp.grid import interpolate
from unmingle.methods.templates import states
from unmingle.methods.templates.model import Templates

FRAMES = 128  # The search looks at this many, evenly spaced.
SOURCE_COST = 2.2  # Of each of the library's sources.
OTHER_COST = 1.0  # Of the blend of them all. It is cheaper, so a source must fit better than sounds in general do.
FEWEST_TO_BLEND = 8  # A blend of fewer models would be too like each of them.
NOVEL_STATES = 6  # Learned from what the best set leaves over,
LEAST_LEFT = 0.2  # which is taken to be at least this share of the mixture.
NOVEL_COST = 11.0  # It is high, since states that are learned from the mixture itself always fit.
NOVEL_BAND_COST = 14.0  # A further cost for learning them, times the share of the cells that they explain.
NOVEL_FRAMES = 256  # With fewer frames than this to share that cost, each pays more.
SHARPNESS = 0.9  # Turns a difference of scores into log odds. It was set so that the probabilities are calibrated.
SURE_FRAMES = 64  # Examples never match exactly, so certainty grows with the frames only up to this many.
OUTLIER = 30.0  # Power beyond this many times the fit is unexplained.
SHORTLIST = 12  # After the second round, only so many of the best candidates are tried again.
FINALISTS = 3  # In each round, so many get further updates before one is chosen.
MOST_SOURCES = 8
BACKGROUND_SHARE = 0.3  # Of the frames, the quietest, from which the background's states are learned.
BACKGROUND_STATES = 2

OTHER, NOVEL, BACKGROUND = -1, -2, -3
"""Sources that stand for what the library lacks: a blend of all its models, states that are learned on the spot, and
those of the quietest frames."""

LIBRARY_COSTS = {OTHER: OTHER_COST, NOVEL: NOVEL_COST}
"""A library is meant to hold most of what sounds, so an unknown source is improbable."""

SEARCH_COSTS = {OTHER: OTHER_COST, NOVEL: 2.0, BACKGROUND: 1.0}
"""In a search for a few sources, a background and unknown sounds are to be expected."""


def codebooks(models: Sequence[Templates], hertz: Array) -> dict[int, Codebook]:
    """Each model's states at these frequencies and at a mean power of 1, by its index, and the blend of them all."""
    found, everything = {}, []
    for index, model in enumerate(models):
        spectra = interpolate(model.states, model.states_hz, hertz) * (hertz <= model.rate / 2) + np.float32(1e-9)
        spectra = spectra / (model.states_usage @ spectra).mean()
        found[index] = Codebook.of(spectra, model.states_usage)
        everything.append(spectra)
    if len(models) >= FEWEST_TO_BLEND:
        found[OTHER] = Codebook.of(*states.learn_states(np.vstack(everything)))
    return found


def explain(
    powers: Array, library: Mapping[int, Codebook], costs: Mapping[int, float]
) -> tuple[dict[int, float], dict[int, Array]]:
    """Each source's probability, and the shares of (frames, bands) powers that the likely sources take."""
    if BACKGROUND in costs:
        levels = np.log(powers + states.floor(powers)).mean(1)
        quietest = powers[levels <= np.quantile(levels, BACKGROUND_SHARE)]
        library = {**library, BACKGROUND: Codebook.of(*states.learn_states(quietest, BACKGROUND_STATES))}
    seen = search(powers, library, costs)
    scores = np.array([bound - cost(key, costs) for key, (bound, _) in seen.items()])
    weights = np.exp(SHARPNESS * min(len(powers) / SURE_FRAMES, 1) * (scores - scores.max()))
    probabilities = {
        source: float(weights[[source in key for key in seen]].sum() / weights.sum()) for source in [*library, NOVEL]
    }
    likely = {source for source, probability in probabilities.items() if probability > 0.5}
    fits: dict[int, SourceFit] = {}
    for index in np.argsort(-scores):  # The best set, and then any likely source that it lacks.
        explanation = list(seen.values())[index][1]
        fits = {source: fit for source, fit in explanation.items() if source in likely or not fits} | fits
    return probabilities, _shares(powers, fits)


def _shares(powers: Array, fits: Explanation) -> dict[int, Array]:
    """Each source's share of each cell. The search saw only some of the frames, so all are now fitted afresh."""
    blank = {source: SourceFit(fit.codebook, fit.gain, 0 * powers + fit.powers.mean(0)) for source, fit in fits.items()}
    final = Evidence(powers).improve(blank, sorted(blank) * 3)[1]
    claims = {source: fit.powers + 1e-6 * fit.powers.mean(0) + 1e-20 for source, fit in final.items()}
    fitted = sum(claims.values())
    total = fitted + np.maximum(powers - OUTLIER * fitted, 0)  # What stands far over the fit goes to no source.
    return {source: claim / total for source, claim in claims.items()}


def search(
    powers: Array, library: Mapping[int, Codebook], costs: Mapping[int, float]
) -> dict[frozenset[int], tuple[float, Explanation]]:
    """The sets that a greedy search passes, with their bounds. It adds a source, and then tries without each."""
    evidence = Evidence(powers[evenly_spaced(len(powers), FRAMES)])
    seen: dict[frozenset[int], tuple[float, Explanation]] = {}

    def visit(fits: Explanation, order: Sequence[int]) -> float:
        bound, fits = evidence.improve(fits, order)
        if NOVEL in fits:
            total = sum(fit.powers for fit in fits.values()) + evidence.floor
            bound -= NOVEL_BAND_COST * max(NOVEL_FRAMES / len(powers), 1) * float((fits[NOVEL].powers / total).mean())
        if bound > seen.get(key := frozenset(fits), (-np.inf,))[0]:
            seen[key] = bound, fits
        return bound

    def add(fits: Explanation, source: int, codebook: Codebook) -> float:
        return visit(evidence.joined(fits, source, codebook), [source, *fits, source])

    def polish(key: frozenset[int]) -> None:
        visit(seen[key][1], sorted(key) * 2)

    def score(key: frozenset[int]) -> float:
        return seen[key][0] - cost(key, costs)

    candidates, current = list(library), frozenset[int]()
    for depth in range(MOST_SOURCES):
        fits = seen[current][1] if current else {}
        bounds = {source: add(fits, source, library[source]) for source in candidates if source not in current}
        ranked = sorted(bounds, key=bounds.__getitem__, reverse=True)
        if not ranked:
            break
        candidates = [*current, *ranked[:SHORTLIST]] if depth else candidates
        for source in ranked[:FINALISTS]:
            polish(current | {source})
        grown = max((current | {source} for source in ranked[:FINALISTS]), key=score)
        for source in grown if depth else ():
            fewer = {other: fit for other, fit in seen[grown][1].items() if other != source}
            visit(fewer, sorted(fewer) * 3)
        if depth > 1 and score(grown) < score(current):
            break
        current = grown

    # Last, unknown sound is tried beside the best set, and in place of each of its sources.
    best = max(seen, key=score)
    for kept in [best, *(best - {source} for source in best)]:
        fits = {source: seen[best][1][source] for source in kept}
        left = evidence.powers - sum((fit.powers for fit in fits.values()), np.float32(0))
        add(
            fits, NOVEL, Codebook.of(*states.learn_states(np.maximum(left, LEAST_LEFT * evidence.powers), NOVEL_STATES))
        )
        polish(kept | {NOVEL})
    return seen


def cost(sources: frozenset[int], costs: Mapping[int, float]) -> float:
    """The cost of a set. A source that `costs` does not name has the usual one."""
    return sum(costs.get(source, SOURCE_COST) for source in sources)
