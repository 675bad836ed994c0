"""What the refiner is trained on: which sources are mixed, at which rates, and how each is varied.

`sources.py` makes the sources, and `scenes.py` mixes them. The kinds of source are:

| speech, music, noise | A recording from the folder of that name |
| babble | Three to seven recorded voices at once |
| notes, calls, barks, pulses, clatter, steady | Made by the generator of that name in `synthetic.py` |
"""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

Kinds = Mapping[str, int]
"""The kinds that one source may be of, each with its odds."""


class Known(Enum):
    """Which sources of a mixture have examples. What is left over is the rest."""

    ALL = auto()
    FIRST = auto()
    FIRST_TWO = auto()
    NONE = auto()  # The first source is a noise, and is learned from the mixture's pauses, as `denoise` learns it.


class Scene(NamedTuple):
    weight: int
    known: Known
    sources: list[Kinds]


SPEECH, MUSIC, NOISE = {"speech": 1}, {"music": 1}, {"noise": 1}
INSTRUMENTS = {"music": 1, "notes": 1}
BACKGROUND = {"noise": 1, "steady": 1}
DISTURBANCE = {"noise": 12, "babble": 2, "steady": 2, "clatter": 1, "calls": 1, "barks": 1}
FIELD_SOUND = {"calls": 4, "barks": 1, "pulses": 1, "noise": 2, "notes": 1}
ANYTHING_BUT_SPEECH = {"music": 2, "notes": 1, "calls": 3, "barks": 1, "clatter": 1, "noise": 1, "pulses": 1}
ANYTHING = {"speech": 2, "music": 2, "notes": 3, "noise": 1, "calls": 1}

SCENES = (
    # `separate`, with examples of every source.
    Scene(20, Known.ALL, [SPEECH, SPEECH]),
    Scene(18, Known.ALL, [SPEECH, DISTURBANCE]),
    Scene(18, Known.ALL, [SPEECH, MUSIC]),
    Scene(12, Known.ALL, [INSTRUMENTS | {"music": 3}, INSTRUMENTS | NOISE]),
    Scene(18, Known.ALL, [FIELD_SOUND, BACKGROUND]),
    Scene(3, Known.ALL, [ANYTHING] * 3),
    Scene(1, Known.ALL, [ANYTHING] * 4),
    # `denoise --noise`: only the noise has examples, and the rest is what is wanted.
    Scene(30, Known.FIRST, [DISTURBANCE | {"music": 2}, SPEECH]),
    Scene(16, Known.FIRST, [BACKGROUND, ANYTHING_BUT_SPEECH]),
    # `separate --rest`: only what is wanted has examples.
    Scene(10, Known.FIRST, [{"speech": 3, "calls": 1} | INSTRUMENTS, BACKGROUND | MUSIC | SPEECH]),
    Scene(1, Known.FIRST_TWO, [SPEECH, SPEECH | MUSIC, BACKGROUND]),
    # `denoise`, where the blind network is of no use.
    Scene(3, Known.NONE, [{"noise": 2, "steady": 1}, {"speech": 1, "calls": 1, "pulses": 1}]),
)

RATES = {16000: 0.44, 8000: 0.22, 44100: 0.13, 48000: 0.13, 4000: 0.04, 400: 0.04}
"""The chance of each rate. Low rates cost least, and teach the bands under 8 kHz as well as high ones do."""

# Recordings at the lowest rates come from stethoscopes and electrodes, so most scenes there are replaced by this one.
BODY_SIGNALS = [{"steady": 1, "noise": 1}, {"pulses": 2, "noise": 1, "calls": 1}]
BODY_SIGNAL_CHANCE = {4000: 0.6, 400: 0.9}

# The chance of each change to a mixture.
LIVE = 0.12  # It is separated as a stream is, with no future and no long window.
ONE_IS_LOUD = 0.3  # One source is raised by `LOUD_DB`, as a voice is over a faint noise.
LEVEL_WANDERS = 0.15  # Of each source, as when someone moves about.
COMES_AND_GOES = 0.05  # Of each source.
TAKE_TURNS = 0.2  # Two voices mostly speak one at a time.
ONE_IS_ABSENT = 0.04  # A source that has examples does not sound, and its part must come out silent.

LEVEL_SPREAD_DB = 2.5  # The standard deviation of each source's level.
LOUD_DB = (4, 24)
WANTED_ABOVE_NOISE_DB = {Known.FIRST: 2, Known.NONE: 7}  # Recordings that are denoised hold more signal than noise.

# Examples never hold all that a source can do, so sounds are added to it that its model has not heard.
VARIED = ("noise", "steady", "clatter", "calls", "barks")  # The kinds of which that is most true.
SIMILAR_SOUND_BESIDE_SPEECH = 0.25  # A varied source gains the most similar other source of its kind.
SIMILAR_SOUND = 0.03  # The same, with no speech in the mixture. It is rare, as the sound could then be anyone's.
CALLERS = ("calls", "barks", "notes")
NEW_CALL = 0.6  # With no speech in the mixture, a caller gains a new call. So unknown calls are not taken for noise.
NEW_CALL_IS_BRIEF = 0.6
OTHER_NOISE = 0.3  # Beside speech, a varied source gains bursts of any recorded noise, which are no part of the voice.
UNHEARD_LEVEL_BESIDE_SPEECH = (0.3, 2.5)  # The range of an added sound's amplitude, against its source's.
UNHEARD_LEVEL = (0.3, 8)

# How each source is varied. Where chances differ by kind, "other" stands for every kind that is not named.
SPEED_SPREAD = {"speech": 0.08, "music": 0.15, "noise": 0.3}  # Of the logarithm of the speed: as much as sounds real.
OVER_AMBIENCE = 0.3  # Recordings of the `AMBIENT` kinds often hold the noise of their place too.
AMBIENT = ("noise", "clatter", "calls", "barks")
AMBIENCE_LEVEL = (0.05, 1.5)
EXAMPLES_OF_OTHERS = {"speech": 0.3, "music": 0.05}  # The examples are only of a similar voice, or similar music.
SHORT_EXAMPLES = dict.fromkeys(["noise", "steady", "babble", "barks", "clatter"], 0.45) | {"other": 0.15}
SHORT_EXAMPLES_S = (1, 7)  # Users mark only a few seconds, and of a noise above all.
MARKED = dict.fromkeys(["speech", "calls", "barks"], 0.2) | {"other": 0.0}
"""The examples were marked over a background, which was then taken out as `separate` takes it out."""
BACKGROUND_LEVEL = (0.1, 1.0)  # The range of its amplitude, against the examples'.
MARKED_S = 10  # Such examples are no longer than this.
IN_A_ROOM = dict.fromkeys(["notes", "calls", "barks", "clatter"], 0.6) | {"other": 0.12}  # Generated sounds are dry.
REVERBERATION_S = (0.2, 0.9)
RIPPLE_DB = 5  # The most by which a random equaliser ripples.
TILT_SPREAD_DB = 1.2  # The standard deviation of its slope, per octave.
OTHER_MICROPHONE = 0.2  # The mixture is coloured differently from the examples.
OTHER_MICROPHONE_RIPPLE_DB = 4
BRIGHTENED = 0.85  # A recording that is narrower than the rate gains a top band, which would otherwise go untrained.
