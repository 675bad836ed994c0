"""What the blind networks are trained on: which sounds are kept and removed, at which levels, and how each is varied.

`scenes.py` mixes them. The kinds of sound are:

| clean-speech, speech, music, song, noise, nature | A recording from the corpus's folder of that name |
| babble | Six to thirteen voices at once, in a room |
| place | Three to five other noises at once, as in a street or a canteen. The corpus has few such recordings |
| steadied | A recorded noise with random phases, which keeps its colour and loses its events |
| notes, tones, calls, barks, pulses, clatter, steady, hiss | Made by the generator of that name in `synthetic.py` |
"""

from collections.abc import Mapping
from typing import NamedTuple

from unmingle.methods.blind.filtering import Keep
from unmingle.methods.blind.runtime import Network


class Layer(NamedTuple):
    """One sound of a scene."""

    kinds: Mapping[str, float]  # What it may be, each with its odds.
    level_db: tuple[float, float] = (0, 0)  # The range of its level while it sounds.
    chance: float = 1.0


class Scene(NamedTuple):
    weight: float
    keep: Keep
    kept: list[Layer]
    removed: list[Layer]
    one_microphone: float = 0.0  # The chance that the kept sounds have the same mean spectrum. They may take turns.


CLEAN_SPEECH = {"clean-speech": 1}
SPEECH = {"clean-speech": 1, "speech": 4}  # The second folder has most of the speakers, but also some noise.
MUSIC = {"music": 20, "song": 1, "notes": 2, "tones": 1}
NOISE = {
    "noise": 22,
    "place": 8,
    "steadied": 3,
    "steady": 3,
    "babble": 4,
    "nature": 3,
    "clatter": 1,
    "barks": 0.7,
    "calls": 0.3,
}
IN_A_PLACE = Layer({"noise": 6, "steadied": 2, "babble": 1, "nature": 1}, (-12, 0))
IN_A_CROWD = Layer({"speech": 1}, (-4, 0))
STEADY_NOISE = {"steadied": 3, "hiss": 2}
EVENTS = {"calls": 4, "nature": 2, "barks": 1, "pulses": 1, "clatter": 1, "music": 2, "tones": 1, "clean-speech": 1}
OVER_A_FLOOR = ("calls", "nature", "barks", "pulses", "clatter")  # These come with a steady noise, which is taken out.

NEAR_VOICES = [Layer(CLEAN_SPEECH), Layer(CLEAN_SPEECH, (-8, 0), 0.06)]  # A second person is kept too.
TWO_VOICES = [Layer(SPEECH, (-3, 3)), Layer(SPEECH, (-6, 3))]
NOISES = [Layer(NOISE, (-22, 4)), Layer(NOISE, (-32, -4), 0.35), Layer(STEADY_NOISE, (-45, -15), 0.3)]
FAINT_NOISE = [Layer(NOISE, (-45, -20), 0.5)]
# If music were clean more often, or its noise fainter, the network would learn never to remove anything from it.
NOISE_IN_MUSIC = [Layer(NOISE, (-16, 4), 0.7), Layer(STEADY_NOISE, (-24, 0), 0.55)]

ENHANCER_SCENES = {
    "speech in noise": Scene(62, Keep.SPEECH, NEAR_VOICES, NOISES),
    "clean speech": Scene(5, Keep.SPEECH, NEAR_VOICES, FAINT_NOISE),
    "long pause": Scene(3, Keep.SPEECH, [], NOISES),
    "speech from music": Scene(
        6, Keep.SPEECH, [Layer(CLEAN_SPEECH, chance=0.9)], [Layer({"music": 1}, (-20, 3)), *FAINT_NOISE]
    ),
    "speech and music": Scene(6, Keep.SPEECH_AND_MUSIC, [*NEAR_VOICES, Layer(MUSIC, (-18, 3), 0.85)], NOISE_IN_MUSIC),
    "music in noise": Scene(10, Keep.SPEECH_AND_MUSIC, [Layer(MUSIC)], NOISE_IN_MUSIC),
    "events in steady noise": Scene(
        8,
        Keep.ALL_BUT_STEADY_NOISE,
        [Layer(EVENTS, chance=0.95), Layer(EVENTS, (-20, 0), 0.3)],
        [Layer(STEADY_NOISE, (-36, 8), 0.9)],
    ),
}
SPLITTER_SCENES = {
    "two voices": Scene(84, Keep.SPEECH, TWO_VOICES, [Layer(NOISE, (-40, -10), 0.2)], one_microphone=0.2),
    "one voice": Scene(8, Keep.SPEECH, [Layer(SPEECH)], [Layer(NOISE | {"music": 10}, (-25, 0), 0.6)]),
}
SCENES: dict[Network, dict[str, Scene]] = {"enhancer": ENHANCER_SCENES, "splitter": SPLITTER_SCENES}

CLIP_S = 4.0
RATES = {16_000: 0.88, 48_000: 0.12}
"""The chance of each rate. The network sees the same cells at any, and 16 kHz is the cheapest to mix."""
LIVE = 0.12  # The share of the enhancer's batches that it hears as it hears a stream, with no future.

# How a recording is chosen. The odds of clean speech go by its duration.
BY_LENGTH = 0.65  # Those of other sounds go by this power of it, since a long one holds little that is new.
OWN_RATE = 0.5  # Speech comes from the files at 16 kHz, which are lossless, or at high rates from full-band ones.

# How each sound is varied.
SPEED_SPREAD = {"clean-speech": 0.09, "speech": 0.1, "music": 0.15, "song": 0.08, "noise": 0.35, "nature": 0.3}
"""The standard deviation of the logarithm of a recording's speed."""
BACKWARDS = 0.15  # A noise is played backwards.
SWELLS = 0.2  # A noise's level wanders.
RIPPLE_DB = {"clean-speech": 5, "speech": 3, "other": 7}  # The most by which a random equaliser ripples.
TILT_SPREAD_DB = {"clean-speech": 1.0, "speech": 0.7, "other": 1.8}  # The standard deviation of its slope, per octave.
RUMBLE = 0.25  # A noise is tilted further towards the bass, as walls, vehicles and wind leave it.
# The chance of a room's echo. What is kept keeps it, since a dry voice would sound unlike the recording.
IN_A_ROOM = {
    "clean-speech": 0.15,
    "speech": 0.15,
    "babble": 0.8,
    "place": 0.8,
    "music": 0.1,
    "other": 0.3,
}
OVERDRIVEN = 0.03  # A sound is distorted, as by too high a gain.
STARTS_OR_STOPS = 0.15  # A sound is there for only a part of the clip.
BRIGHTENED = 0.7  # A recording that is narrower than the rate gains a top band, so that bandwidth tells nothing.

# How the whole scene is varied.
TAKE_TURNS = 0.5  # Of the scenes with one microphone.
OVERLAP_S = (-0.3, 1.5)  # For so long both speak, at each change of speaker.
NARROW = 0.14  # It has passed through a lower rate or a codec, and has nothing above a frequency in `NARROW_HZ`.
NARROW_HZ = (3400, 22_000)
TELEPHONE = 0.25  # Of those, the share that was at 8 kHz.
SILENT_END = 0.04  # It starts or ends with silence or a fade.
