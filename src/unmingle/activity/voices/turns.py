"""The speakers' turns in a whole recording, from their marks, from their signatures, or from nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmingle import limits
from unmingle.activity.voices import speakers
from unmingle.activity.voices.conversation import follow_speakers
from unmingle.activity.voices.encoder import DIMENSIONS, HOP_S, Speech
from unmingle.activity.voices.signature import Signature
from unmingle.dsp.arrays import Array
from unmingle.dsp.intervals import lengths, mask_of, merge, runs_of
from unmingle.dsp.kmeans import unit
from unmingle.dsp.smoothing import moving_maximum, moving_mean
from unmingle.io.occurrence import Occurrence
from unmingle.io.spans import Span, frames_in

SIGNATURE_WEIGHT = 150.0  # As much as a second or so of speech: the recording's own sound must count for more.
STRANGER = 0.15  # A voice whose cosine with a signature is under this is somebody else's.
MISTAKEN = 0.1  # So is one whose cosine with another known signature is this much higher.
SURE = 0.9  # The probability from which a stretch is taken to be one speaker's alone.
SURE_FRAMES = 12  # It must last for half a second.
TURN_FRAMES = 38  # People who take turns are often alone for a second and a half,
TURN_SHARE = 0.3  # and at least this share of their speech is in such stretches.
PAUSE_FRAMES = 8  # A pause of a third of a second does not end a turn.
WORD_FRAMES = 5  # Nothing shorter is a turn.
BREATH = 5  # A speaker counts as sounding so many frames before and after their speech, for breaths and echoes.
MAYBE_SPEECH, MAYBE_REACH = 0.3, 2  # Somebody may be speaking within so many frames of one with this probability.


@dataclass(frozen=True, eq=False)
class Turns:
    """The known speakers come first, and then those who were found, in order of first speech."""

    sounding: Array  # (speakers, frames): the probability that each one is heard.
    alone: Array  # (speakers, frames): whether each one surely speaks alone.
    centroids: Array  # (speakers, DIMENSIONS)
    speech: Array  # (frames,): whether anybody may be speaking.

    def sure(self, speaker: int, at_least_s: float) -> list[Span]:
        """The stretches that are surely this speaker's alone. If they are too short in all, the likeliest are added."""
        runs, least = self._sure_runs(speaker, SURE_FRAMES), round(at_least_s / HOP_S)
        if lengths(runs).sum() < least:
            likeliest = np.zeros(len(self.speech), bool)
            likeliest[np.argsort(-moving_mean(self.sounding[speaker], SURE_FRAMES), kind="stable")[:least]] = True
            runs = merge(np.concatenate([runs, runs_of(likeliest)]))
        return [Span(start * HOP_S, stop * HOP_S) for start, stop in runs.tolist()]

    def of(self, speaker: int, name: str, least: float = 0.5) -> list[Occurrence]:
        """The stretches in which a speaker has at least this probability of speaking, joined over short pauses."""
        runs = merge(runs_of((self.sounding[speaker] > least) & self.speech), PAUSE_FRAMES)
        return [
            Occurrence(start * HOP_S, stop * HOP_S, name, score=float(self.sounding[speaker, start:stop].mean()))
            for start, stop in runs[lengths(runs) >= WORD_FRAMES].tolist()
        ]

    @property
    def are_taken(self) -> bool:
        """Whether people take turns. Where they all talk on together, who is loudest says little of who is silent."""
        frames = np.array([lengths(self._sure_runs(each, TURN_FRAMES)).sum() for each in range(len(self.alone))])
        are_often_alone = frames.sum() >= TURN_SHARE * max(self.speech.sum(), 1)
        return bool(are_often_alone and (frames > 0).sum() >= min(len(frames), 2))

    def _sure_runs(self, speaker: int, least: int) -> Array:
        runs = runs_of(self.alone[speaker])
        return runs[lengths(runs) >= least]


def find_turns(speech: Speech, known: Sequence[tuple[Sequence[Span], Signature]], more: int | None) -> Turns:
    """Follow the `known` speakers, who each have a signature and may have marks, and so many `more`.

    With None for `more`, all are added who are clearly other people. A known speaker who has no marks may be absent.
    """
    frames, points = len(speech.counts), speakers.windows(speech)
    marked = np.array([frames_in(marks, HOP_S, frames) for marks, _ in known], bool).reshape(-1, frames)
    anchors = speech.sums(marked * (marked.sum(0) == 1) * speech.counts[:, 1])
    anchors += SIGNATURE_WEIGHT * np.array([each.direction for _, each in known], np.float32).reshape(-1, DIMENSIONS)

    present = np.ones(len(known), bool)
    while True:  # Each round drops one known speaker who proves to be absent, until none does.
        if more is None:
            centroids = speakers.with_strangers(points, anchors[present], limits.SPEAKERS)
        else:
            centroids = speakers.cluster_speakers(points, anchors[present], more)[0]
        padding = [(0, len(centroids) - int(present.sum())), (0, 0)]  # A row for each speaker who was found.
        certain = np.where(marked.any(0), np.pad(marked[present], padding), np.nan)
        holding, alone, centroids = follow_speakers(speech, centroids, np.pad(anchors[present], padding), certain)
        absent = _absent(centroids, unit(anchors[present]), marked[present].sum(1) > 0, more is None)
        if absent is None:
            break
        present[np.flatnonzero(present)[absent]] = False

    heard = moving_mean(moving_maximum(speech.present, BREATH), 1)
    alone = (alone > SURE) & mask_of(merge(runs_of(speech.present > 0.5), 2 * BREATH), frames)
    first_speech = [_first_speech(each * speech.present) for each in holding[present.sum() :]]
    order = np.append(np.arange(present.sum()), present.sum() + np.argsort(first_speech)).astype(np.intp)

    def for_all(rows: Array) -> Array:
        """In their order, with zeros for those who are absent."""
        whole = np.zeros((len(rows) + (~present).sum(), rows.shape[1]), rows.dtype)
        whole[np.append(present, np.ones(len(rows) - present.sum(), bool))] = rows[order]
        return whole

    may_speak = moving_maximum(speech.present, MAYBE_REACH) > MAYBE_SPEECH
    return Turns(for_all(holding * heard), for_all(alone), for_all(centroids), may_speak)


def _absent(centroids: Array, signatures: Array, is_marked: Array, strangers: bool) -> int | None:
    """The index of a known speaker whose centroid has settled on somebody else's voice, or None if there is none.

    That voice is another known speaker's or, if there may be `strangers`, a stranger's. A marked speaker is present.
    """
    own = centroids[: len(signatures)]
    matches = own @ signatures.T
    match = np.where(is_marked, np.inf, matches.diagonal())
    shared = (own @ own.T - np.eye(len(own))).max(1, initial=0) > speakers.SAME
    mistaken = match < matches.max(1, initial=-1) - MISTAKEN
    doubted = np.flatnonzero(~is_marked & (shared | mistaken | (strangers & (match < STRANGER))))
    return int(doubted[match[doubted].argmin()]) if len(doubted) else None


def _first_speech(speaking: Array) -> int:
    """The frame by which a speaker has said a word."""
    return int(np.searchsorted(np.cumsum(speaking > 0.5), WORD_FRAMES))
