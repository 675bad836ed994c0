"""What each source is in one recording: a voice, a call, another sound, or the background."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from unmingle.activity import background
from unmingle.activity.calls import find_calls, learn_call
from unmingle.activity.events import EventDetector
from unmingle.activity.voices import encoder
from unmingle.activity.voices.signature import LIKELY_SPEECH, SURELY_SPEECH, Signature, signature_of
from unmingle.audio import Sound
from unmingle.io.decoding import Recording
from unmingle.io.spans import Span
from unmingle.jobs.sources import SourceInput
from unmingle.log import note
from unmingle.models.model import Model
from unmingle.scene.copies import find_copies
from unmingle.scene.surroundings import Surroundings

# A source's *margin* is its marks' prominence, less PROMINENT_DB, with the next two terms. Under 0, it is background.
PROMINENT_DB = 5.0
VOICE_DB = 6.0  # Added for a voice, and taken off for a mark without speech in a recording that has some.
SECOND_DB = 5.0  # Taken off for the least prominent of several, since the second thing that people mark is the noise.
DOUBT_DB = 1.5  # Within this of the threshold, a note asks for another mark.
SENSITIVITY = 0.55  # Of the search for a call. A missed one would be learned as background, which costs more.
MOST_FINDS = 12  # Of a saved call's occurrences, so many stand in for marks.
# A mark lacks the recording's speech if the share of speech outside it exceeds this, plus twice the share inside it.
SPEECH_ELSEWHERE = 0.1
HOLDS_BACKGROUND_DB = -12  # A mark holds much of the background if the quietest frames are no further under it.


@dataclass(eq=False)
class Role:
    """One source in one recording."""

    name: str
    model: Model | None = None  # One that is ready. Without it, the source is learned from `sounds` and `examples`.
    sounds: Sequence[Sound] = ()
    marks: Sequence[Span] = ()  # The user's, which are certain.
    examples: list[Span] = field(default_factory=list)  # The marks, and other stretches that hold the source.
    occurrences: Sequence[Span] = ()  # If it is a call, those that `find` finds by its shape.
    voice: Signature | None = None
    detector: EventDetector | None = None
    is_foreground: bool = False  # Whether it is known to stand over a background.
    is_named: bool = True  # A source that nobody asked for goes to the rest.

    @classmethod
    def of(cls, given: SourceInput, recording: Recording, rest: bool) -> Role:
        """Example files that were cut from the recording become stretches of it, and so do a saved call's finds."""
        copies = find_copies(given.sounds, recording)
        examples, model = [*given.spans, *filter(None, copies)], given.model
        if examples or model is None:
            sounds = [sound for sound, copy in zip(given.sounds, copies, strict=True) if copy is None]
            return cls(given.name, None, sounds, given.spans, examples)
        finds = []
        if model.call and model.foreground and rest:
            finds = find_calls(recording, model.call, sensitivity=SENSITIVITY)
        surest = sorted(finds, key=lambda each: -each.score)[:MOST_FINDS]
        examples = [Span(each.start_s, each.stop_s) for each in surest if each.score > 0.5]
        voice = model.voice if model.voice and model.voice.is_current else None
        return cls(
            given.name,
            model,
            examples=examples,
            occurrences=finds,
            voice=voice,
            is_foreground=model.foreground or bool(voice),
        )


def assign_roles(
    roles: Sequence[Role], recording: Recording, around: Surroundings, speech: Callable[[], encoder.Speech]
) -> None:
    """Fill in each role's `voice`, `detector`, `occurrences` and `is_foreground`, from what its examples show.

    `speech` runs the voice encoder over the whole recording, so it is called only in a doubtful case.
    """
    can_hold_speech = around.excerpt.rate >= encoder.LOWEST_RATE and around.pace == 1
    if can_hold_speech:
        _hear_voices(roles, around)
    margins_db: dict[int, float] = {}  # By row, for the sources that may be the background.
    for row, role in enumerate(roles):
        if not (around.marked[row].any() and around.unmarked.any()):
            continue
        if not role.voice and around.holds_events(row):
            if not role.model and (call := learn_call(recording, role.examples, repeated=False)):
                role.occurrences = find_calls(recording, call, marks=role.examples, sensitivity=SENSITIVITY)
            role.detector = around.detector(row, role.occurrences)
        role.is_foreground = bool(role.model or role.detector) or all(span.is_box for span in role.examples)
        if not role.is_foreground:
            prominence_db = background.prominence_db(around.powers, around.marked[row], around.unmarked)
            margins_db[row] = prominence_db - PROMINENT_DB + VOICE_DB * bool(role.voice)

    voiceless = [row for row in margins_db if not roles[row].voice]
    if margins_db and len(roles) > 1:
        least = min(margins_db, key=lambda row: margins_db[row] - VOICE_DB * bool(roles[row].voice))
        margins_db[least] -= SECOND_DB  # For a crowd, this all but cancels its being a voice.
    elif voiceless and can_hold_speech and -DOUBT_DB < margins_db[0] < VOICE_DB:
        alone = around.at_frames(speech().counts[:, 1], encoder.HOP_S)
        if alone[around.unmarked].mean() > SPEECH_ELSEWHERE + 2 * alone[around.marked[0]].mean():
            margins_db[0] -= VOICE_DB
    for row, margin_db in margins_db.items():
        roles[row].is_foreground = bool(margin_db > 0)
        if abs(margin_db) < DOUBT_DB and len(roles) == 1:
            _ask_for_another_mark(roles[row])


def choose_background(roles: Sequence[Role], around: Surroundings) -> None:
    """Where there is no rest, and no source was found to be the background, choose one that is marked beside a voice.

    A mark on a street stands out if a bus happens to pass in it. But the street must go to some part, and to leave it
    with the voice would be the worst choice. A sound with several marks on single occurrences is never chosen.
    """
    if not (all(role.is_foreground for role in roles) and any(role.voice for role in roles) and around.unmarked.any()):
        return
    quiet = background.quietest(around.powers, around.unmarked)
    levels_db = {
        role: around.level_db(quiet, row)
        for row, role in enumerate(roles)
        if around.marked[row].any()
        and not (role.voice or role.model or all(span.is_box for span in role.examples))
        and not (role.detector and len(role.examples) > 1)
    }
    if levels_db and max(levels_db.values()) > HOLDS_BACKGROUND_DB:
        role = max(levels_db, key=levels_db.__getitem__)
        role.is_foreground, role.detector, role.occurrences = False, None, ()


def _hear_voices(roles: Sequence[Role], around: Surroundings) -> None:
    """Give a signature to each source whose examples are of a voice. A lone voice must pass a stricter test."""
    clips = {
        role: [samples[samples.var(1).argmax()] for samples, _ in around.examples(row)]
        for row, role in enumerate(roles)
        if role.examples and not role.model
    }
    if len(roles) > 1:
        for role, own in clips.items():
            role.voice = signature_of(own, around.excerpt.rate, LIKELY_SPEECH)
        clips = {role: own for role, own in clips.items() if role.voice}
    if sum(bool(role.voice) for role in roles) < 2:
        for role, own in clips.items():
            role.voice = signature_of(own, around.excerpt.rate, SURELY_SPEECH)


def _ask_for_another_mark(role: Role) -> None:
    if role.is_foreground:
        note(f"{role.name} hardly stands out from the background; mark the background alone too, as a second source")
    else:
        note(f"took {role.name} for the background, which is in doubt; mark another sound too, as a second source")
