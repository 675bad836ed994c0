"""What kind of sound a source is, which decides how it is searched for: a voice, a call, or neither."""

import numpy as np

from unmingle import limits
from unmingle.activity.calls import Call, learn_call
from unmingle.activity.voices.signature import signature_of
from unmingle.audio import as_recording
from unmingle.errors import UnmingleError
from unmingle.io.decoding import Recording
from unmingle.jobs.sources import SourceInput

WORD_S = 0.8  # Examples of speech that are shorter than this are of a word, and not of a speaker.


def is_voice(given: SourceInput, recording: Recording | None = None) -> bool:
    """Whether a source is somebody's voice. Brief examples of speech are of a word, which is searched for as a call."""
    if given.model:
        return bool(given.model.voice and given.model.voice.is_current)
    sounds = map(as_recording, given.sounds)
    seconds = [
        *(each.length_hint / each.rate for each in sounds),
        *(span.duration_s for span in given.spans),
    ]
    if np.median(seconds) < WORD_S:
        return False
    clips = given.clips(recording)
    return signature_of(clips.samples, clips.rate) is not None


def call_of(given: SourceInput, recording: Recording | None = None) -> Call | None:
    """The shape to search for, or None if the source is not a call. Marks are read from the `recording`."""
    if given.model:
        return given.model.call
    call = learn_call(recording, given.spans, map(as_recording, given.sounds), repeated=False)
    marked_s = sum(span.duration_s for span in given.spans)
    if call is None and not given.sounds and marked_s < limits.SHORTEST_EXAMPLE_S:  # Nor can spectra be learned.
        fault = "hold nothing that stands out from the sound around them" if marked_s else "have no length"
        raise UnmingleError(f"the marks of {given.name} {fault}; mark each call from its start to its end")
    return call
