"""Who speaks in each frame of a conversation, given the centroid of each voice: a hidden Markov model.

A state is one speaker, or two at once. The speaker who holds the floor keeps it through a pause, in which all single
states are equally likely. So a turn's edges follow the speech, and a short reply is not lost in the silence around it.
"""

from itertools import combinations

import numpy as np

from unmingle.activity.voices.encoder import Speech
from unmingle.activity.voices.fingerprints import discriminate
from unmingle.dsp.arrays import Array
from unmingle.dsp.kmeans import unit
from unmingle.dsp.markov import forward_backward
from unmingle.dsp.smoothing import moving_mean

VOICE_TRUST = 0.25  # The weight of one frame's embedding. Its neighbours heard nearly the same sound.
PATH_TRUST = 0.3  # The weight of its fingerprint.
COUNT_TRUST = 1.0  # The weight of its count of the speakers.
OVERLAP_BIAS = 2.0  # Added to the log odds of an overlap, since missing one costs far more than suspecting one.
WEAKER = 0.35  # In an overlap, the weight of the evidence for the less likely of the two, who is partly masked.
CHANGE = 0.003  # The probability in each frame that an overlap starts or ends.
# The probability in each frame that one speaker takes over from another, in mid-speech and in a pause. The first is
# low, or a raised voice would seem a new speaker.
SWAP, IN_PAUSE = 1e-4, 0.03
LEAP = 1e-6  # The probability of a step in which more than two people start or stop.
# A single known speaker is alone where an overlap is less likely than this, on average over so many frames each way.
LONE_OVERLAP, LONE_REACH = 0.35, 12
AGAINST_MARKS = 12  # Taken off the log likelihood of a state for each mark that it contradicts.
ROUNDS = 3  # Of following the speakers, and learning their centroids again from what was found.


def follow_speakers(speech: Speech, centroids: Array, anchors: Array, certain: Array) -> tuple[Array, Array, Array]:
    """Run the model, and learn the centroids again from what it finds.

    `anchors` are sums of embeddings that count towards each centroid whatever is found. `certain` is
    (speakers, frames): 1 or 0 where marks say that a speaker does or does not speak, and NaN elsewhere.

    Returns each speaker's probability of having the floor and of having it alone, both (speakers, frames), and the new
    centroids.
    """
    count = len(centroids)
    pairs = np.array(list(combinations(range(count), 2)), np.intp).reshape(-1, 2)
    members = np.vstack([np.eye(count), np.eye(count)[pairs].sum(1)]).astype(np.float32)  # (states, speakers)
    if count == 1:
        always = np.ones((1, len(speech.counts)), np.float32)
        is_alone = moving_mean(speech.counts[:, 2], LONE_REACH) < LONE_OVERLAP
        return always, always * is_alone, unit(speech.sums(speech.counts[None, :, 1]) + anchors)
    contradictions = (certain.T == 1) @ (1 - members.T) + (certain.T == 0) @ members.T
    is_certain, sizes = (certain == 1).any(0), members.sum(1)
    several = np.clip(speech.counts[:, 2:], 1e-3, 1 - 1e-3)
    how_many = COUNT_TRUST * np.where(sizes > 1, np.log(several) + OVERLAP_BIAS, np.log1p(-several))
    # How far each frame is one speaker's alone. At first only the marks tell.
    own = (certain == 1) * (np.nansum(certain, 0) == 1) * speech.counts[:, 1]
    for round_ in range(ROUNDS):
        who = VOICE_TRUST * speech.project(centroids)  # As in training, these are the speakers' logits.
        if round_ or own.sum(1).min() > 0:
            paths = discriminate(speech.fingerprints, own * speech.clearness, is_certain)
            who += PATH_TRUST * speech.clearness[:, None] * paths
        who *= speech.present[:, None]
        of_pairs = who[:, pairs].max(2) - WEAKER * np.ptp(who[:, pairs], axis=2)
        logs = np.hstack([who, of_pairs]) + how_many - AGAINST_MARKS * contradictions
        likelihoods = np.exp(logs - logs.max(1, keepdims=True), dtype=np.float32)
        posteriors = forward_backward(likelihoods, _transitions(members), speech.counts[:, 0])
        own = posteriors[:, :count].T * speech.counts[:, 1]
        centroids = unit(speech.sums(own) + anchors + 1e-3 * centroids)
    return (posteriors @ members).T, posteriors[:, :count].T, centroids


def _transitions(members: Array) -> Array:
    """(2, states, states): the probability of each step, during speech and in a pause."""
    changes, others = np.abs(members[:, None] - members).sum(2), max(members.shape[1] - 1, 1)
    kinds = [changes == 1, changes == 2, changes > 2]  # By how many people start or stop.
    moves = np.array([np.select(kinds, [CHANGE, swap, LEAP]) for swap in (SWAP, IN_PAUSE)]) / others
    return (moves + np.eye(len(members)) * (1 - moves.sum(2, keepdims=True))).astype(np.float32)
