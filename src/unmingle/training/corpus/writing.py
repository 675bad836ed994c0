"""Turn a recording's files into one WAV file in each folder of the corpus that it suits."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import soundfile

from unmingle.training.corpus import preparation
from unmingle.training.corpus.origins import Places
from unmingle.training.corpus.planning import Entry
from unmingle.training.corpus.preparation import Clip


class Selection(NamedTuple):
    name: str
    select: Callable[[Clip], Clip | None]
    least_s: float  # A recording with less is not written.
    most_s: float  # Of one source. More would add little variety, and all of it is held in memory.


KNOWN_SPEAKERS = Selection("speech", preparation.speech_of, 1, 600)
FOLDERS = {
    "speech": [KNOWN_SPEAKERS, Selection("clean-speech", preparation.clean_speech_of, 1, 1200)],
    "music": [Selection("music", preparation.sound_of, 1, 60)],
    "song": [Selection("song", preparation.sound_of, 1, 60)],
    "noise": [Selection("noise", preparation.sound_of, 0.25, 300)],
    "nature": [Selection("nature", preparation.sound_of, 0.25, 300)],
}


def gather(recording: Entry, places: Places, out: Path) -> None:
    """Write a recording into each folder that it is good enough for."""
    contents = (origin.read(places, path) for origin, path in recording.files)
    if recording.kind == "rooms":
        write(out / recording.split / "rooms", recording.name, preparation.room_response(next(contents)))
        return
    folders = [each for each in FOLDERS[recording.kind] if not (recording.anonymous and each is KNOWN_SPEAKERS)]
    kept: dict[Selection, list[Clip]] = {folder: [] for folder in folders}

    def seconds(folder: Selection) -> float:
        return sum(clip.seconds for clip in kept[folder])

    for content in contents:
        wanting = [folder for folder in folders if seconds(folder) < folder.most_s]
        if not wanting:
            break
        clip = preparation.decode(content, max(folder.most_s for folder in wanting))
        for folder in wanting:
            if selected := folder.select(clip):
                kept[folder].append(selected)
    for folder in folders:
        if seconds(folder) >= folder.least_s:
            write(out / recording.split / folder.name, recording.name, preparation.joined(kept[folder]))


def write(folder: Path, name: str, clip: Clip) -> None:
    """A training run that reads the folder meanwhile never sees half a file."""
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = folder / f"{name}.part"
    soundfile.write(unfinished, clip.samples, clip.rate, "PCM_16", format="WAV")
    unfinished.replace(folder / f"{name}.wav")
