"""From examples to a model."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from unmingle.activity.calls import learn_call
from unmingle.audio import Sound, as_recording
from unmingle.errors import UnmingleError
from unmingle.io.labels import read_labels
from unmingle.io.paths import PathLike, check_free
from unmingle.io.spans import Span
from unmingle.jobs.examples import expand, gather_clips, listed
from unmingle.jobs.job import paths_among
from unmingle.jobs.sources import SourceInput, default_name, learn_clips
from unmingle.methods import DEFAULT, method_named
from unmingle.methods.protocol import MethodName
from unmingle.models.model import Model
from unmingle.progress import Progress, ignore_progress
from unmingle.scene.analysis import SceneAnalysis
from unmingle.scene.learning import learn_scene


def learn(
    examples: Sound | Iterable[Sound],
    *,
    marks: PathLike | Span | Sequence[Span] = (),
    name: str | None = None,
    method: MethodName = DEFAULT,
    window_s: float | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Model:
    """Learn one source, from audio in which it sounds alone, or from marks in a recording.

    Args:
        examples: An Audio, a file, a folder, or several of them. With `marks`, one recording.
        marks: Spans, or a label file, that say where in the recording the source sounds. The background is taken out.
            Of marks with several names, those called `name` are used.
        name: It defaults to the first file's stem.
        method: "templates" or "ica".
        window_s: The length of the ICA method's filters, in seconds.
        out: A file to save the model in.
        overwrite: Replace that file if it exists.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        The model, which serves a mixture of any rate.

    >>> unmingle.learn(unmingle.demo_audio()[0]["voice"], name="narrator")
    Model('narrator', templates, from 26.0 s)
    """
    sounds = listed(examples)
    if not sounds:
        raise UnmingleError("there are no examples to learn from")
    chosen = method_named(method)
    if window_s is not None:
        chosen.require("window")
        if not 0 < window_s <= 1:
            raise UnmingleError(f"the window must be above 0 and at most 1 s, not {window_s:g} s")
    name = default_name(sounds[0]) if name is None else name
    sounds = list(expand(sounds))
    if out is not None:
        check_free([Path(out)], paths_among(*sounds, marks), overwrite=overwrite)
    spans = _marks_of(name, read_labels(marks) if isinstance(marks, str | os.PathLike) else listed(marks))
    if not spans:
        model = learn_clips(name, gather_clips(name, sounds), method, progress, window_s, voice=True)
        model = replace(model, call=None if model.voice else learn_call(examples=map(as_recording, sounds)))
    elif len(sounds) > 1:
        raise UnmingleError(f"marks belong to one recording, and {len(sounds)} were given")
    elif chosen.can("activity"):
        analysis = SceneAnalysis(as_recording(sounds[0]), [SourceInput(name, spans=spans)], None, True, progress)
        model = learn_scene(analysis).models[0]
    else:
        model = learn_clips(name, gather_clips(name, [], spans, as_recording(sounds[0])), method, progress, window_s)
    if out is not None:
        model.save(out, overwrite=overwrite)
    return model


def _marks_of(name: str, spans: list[Span]) -> list[Span]:
    """The marks to learn from: all of them, unless they have several names."""
    if not all(isinstance(span, Span) for span in spans):
        raise UnmingleError("marks are a label file, or Spans")
    names = sorted({span.name for span in spans} - {""})
    if len(names) > 1 and name not in names:
        raise UnmingleError(f"the marks are of {', '.join(names[:8])}; name the model after the one to learn")
    return [span for span in spans if len(names) < 2 or span.name in (name, "")]
