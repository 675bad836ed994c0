"""From examples to a model."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from unmingle.arrays import Progress, ignore_progress
from unmingle.audio import Sound
from unmingle.errors import UnmingleError
from unmingle.files.places import PathLike, check_free
from unmingle.models import Method, Model
from unmingle.tasks.examples import Clips, expand, gather, listed
from unmingle.tasks.jobs import paths_among
from unmingle.templates import learning


def learn(
    examples: Sound | Iterable[Sound],
    *,
    name: str | None = None,
    method: Method = "templates",
    window_s: float | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Model:
    """Learn one source from audio in which it sounds alone: an Audio, a file, a folder, or several of them.

    The name defaults to the first file's stem. `window_s` is the length of the ICA method's filters. With `out` the
    model is also saved.
    """
    sounds = listed(examples)
    if not sounds:
        raise UnmingleError("there are no examples to learn from")
    check_method(method)
    if window_s is not None and (method != "ica" or not 0 < window_s <= 1):
        raise UnmingleError("the window is an option of the ICA method, and must be above 0 and at most 1 s")
    name = default_name(sounds[0]) if name is None else name
    sounds = list(expand(sounds))
    if out is not None:
        check_free([Path(out)], paths_among(*sounds), overwrite=overwrite)
    model = learn_clips(name, gather(name, sounds), method, progress, window_s)
    if out is not None:
        model.save(out, overwrite=overwrite)
    return model


def learn_clips(name: str, clips: Clips, method: Method, progress: Progress, window_s: float | None = None) -> Model:
    if method == "ica":
        from unmingle import ica

        return Model(name, ica.learn(clips.samples, clips.rate, window_s=window_s, progress=progress), clips.seconds)
    return Model(name, learning.learn(clips.samples, clips.rate, progress=progress), clips.seconds)


def check_method(method: str) -> None:
    if method not in get_args(Method):
        raise UnmingleError(f"there is no method {method!r}; choose {' or '.join(get_args(Method))}")


def default_name(sound: object) -> str:
    """What a source is called when it is given no name: its file's stem, or its folder's name."""
    if not isinstance(sound, str | os.PathLike):
        return "source"
    path = Path(sound)
    return (path.resolve().name or "source") if path.is_dir() else path.stem
