"""When each source sounds in one recording."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from unmingle.activity.events import MARGIN
from unmingle.activity.timeline import Activity
from unmingle.activity.voices import encoder, speakers
from unmingle.activity.voices.signature import Signature
from unmingle.activity.voices.turns import Turns, find_turns
from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import grid
from unmingle.dsp.intervals import widen
from unmingle.dsp.smoothing import moving_mean
from unmingle.errors import UnmingleError
from unmingle.io.decoding import Recording
from unmingle.io.excerpts import longest_s
from unmingle.io.spans import frames_in
from unmingle.jobs.sources import SourceInput, speaker_name
from unmingle.log import note
from unmingle.methods.default import METHOD
from unmingle.progress import Progress
from unmingle.scene.roles import Role, assign_roles, choose_background
from unmingle.scene.surroundings import Surroundings

MOST_OVERLAPPED = 0.27  # With a larger share of the speech overlapped, people are not taking turns.
GROWN_S = 8.0  # So much of a speaker in this recording is a better example than a model from elsewhere.
LEAST_GROWN_S = 1.0  # A speaker who has no other example gets this much, even if none of it is sure.


class SceneAnalysis:
    """The roles of the `given` sources, or of a `count` of speakers, and the turns of those that are voices.

    With `rest`, there is a part for all else, and people who were not asked for get roles too. Each pass over the
    recording is made only if it is needed, so sources that come with clean examples cost next to nothing here.
    """

    def __init__(
        self, recording: Recording, given: Sequence[SourceInput], count: int | None, rest: bool, progress: Progress
    ) -> None:
        self.recording, self.rest, self._progress = recording, rest, progress
        self.turns: Turns | None = None
        self.take_turns = False  # Whether there are several speakers, who seldom speak at once.
        self.speakers: list[Role] = []  # Those whom `turns` follows, in its order.
        with parallel.single_blas():
            self.roles = [Role.of(each, recording, rest) for each in given]
            if any(role.examples for role in self.roles):
                assign_roles(self.roles, self.recording, self.surroundings, lambda: self._speech)
                if not rest:
                    choose_background(self.roles, self.surroundings)
            self._follow_voices(count)
        vars(self).pop("_speech", None)  # Drop the cached value: it grows with the recording's length.

    @cached_property
    def surroundings(self) -> Surroundings:
        """The roles' examples and what lies around them, with a row for each role."""
        pace = METHOD.pace([role.model.prior for role in self.roles if role.model])
        return Surroundings(self.recording, [role.examples for role in self.roles], pace)

    def grow(self) -> None:
        """Add to each speaker's examples what is surely theirs, if there is anybody to tell them from."""
        if self.turns is None or (len(self.speakers) == 1 and (self.speakers[0].examples or self.speakers[0].model)):
            return
        for row, role in enumerate(self.speakers):
            sure = self.turns.sure(row, at_least_s=0 if role.model or role.examples else LEAST_GROWN_S)
            if not role.model or sum(span.duration_s for span in sure) >= GROWN_S:
                role.model, role.examples = None, role.examples + sure
            if self.turns.centroids[row].any():
                role.voice = Signature(self.turns.centroids[row], encoder.version())
        vars(self).pop("surroundings", None)  # Drop the cached value, so that it is read for the new examples.

    def activity(self, rows: int, exempt: Sequence[int]) -> Activity | None:
        """When each of `rows` parts sounds, by the voices, the detectors and the marks. None if nothing tells.

        The `exempt` rows are a background, which goes on under the others' marks.
        """
        detectors = {row: role.detector for row, role in enumerate(self.roles) if role.detector}
        marks, rate = [role.marks for role in self.roles], self.recording.rate
        if not (self.turns or detectors or sum(map(bool, marks)) > 1):
            return None
        hop = (self.surroundings.cells if detectors or any(marks) else grid(rate)).stft.hop
        activity = Activity(rows, hop, rate)
        for role, sounding in zip(self.speakers, self.turns.sounding if self.turns else (), strict=True):
            activity.observe(self.roles.index(role), sounding, encoder.HOP_S, encoder.HOP_S / 2)
        if detectors:
            found = self.surroundings.detect(self.recording, list(detectors.values()))
            for row, probabilities in zip(detectors, found, strict=True):
                found_by_shape = widen(frames_in(self.roles[row].occurrences, hop / rate, len(probabilities)), MARGIN)
                either = np.maximum(probabilities, moving_mean(found_by_shape.astype(float), 1))
                activity.observe(row, either, hop / rate)
        activity.apply_marks(marks, exempt, longest_s(self.recording))
        return activity

    @cached_property
    def _speech(self) -> encoder.Speech:
        """The voice encoder's pass over the whole recording."""

        def blocks() -> Iterator[Array]:
            done = 0
            for block in self.recording.blocks():
                done += block.shape[1]
                self._progress(done / max(self.recording.length_hint, done))
                yield block

        return encoder.encode(blocks(), self.recording.rate)

    def _follow_voices(self, count: int | None) -> None:
        """Set `turns`, and add a role for each speaker who is found. Nothing is set unless this is a conversation."""
        voices = [role for role in self.roles if role.voice and role.is_foreground]
        are_marked = any(role.examples for role in voices)
        if not (count or len(voices) > 1 or are_marked or (voices and self.rest)):
            return
        if self.recording.rate < encoder.LOWEST_RATE or not (self._speech.present > 0.5).any():
            if count:
                raise UnmingleError(f"found no speech in {self.recording.name}; mark each source, as in -s dog=3-8")
            return
        if not (count or are_marked) and self._speech.share_overlapped() > MOST_OVERLAPPED:
            return
        allows_strangers = self.rest and all(role.is_foreground for role in self.roles)
        known = [(role.marks, role.voice) for role in voices if role.voice]
        turns = find_turns(self._speech, known, count or (None if allows_strangers else 0))
        if not (count or are_marked or turns.are_taken):
            return
        found = [
            Role(
                speaker_name(index),
                voice=Signature(centroid, encoder.version()),
                is_foreground=True,
                is_named=bool(count),
            )
            for index, centroid in enumerate(turns.centroids[len(voices) :])
        ]
        self.turns, self.speakers, self.roles = turns, voices + found, self.roles + found
        self.take_turns = len(self.speakers) > 1 and self._speech.share_overlapped() <= MOST_OVERLAPPED
        self._note_doubles(turns)

    def _note_doubles(self, turns: Turns) -> None:
        cosines = np.triu(turns.centroids @ turns.centroids.T, 1)
        if cosines.max() > speakers.SAME:
            first, second = (self.speakers[row].name for row in np.unravel_index(cosines.argmax(), cosines.shape))
            note(f"{first} and {second} sound like one person; if they are two, mark a turn of each that went wrong")
