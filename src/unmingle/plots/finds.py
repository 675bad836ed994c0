"""Finds, drawn as boxes on the spectrogram."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PolyCollection

from unmingle.activity.calls.spectra import Frames
from unmingle.audio import Sound, as_recording
from unmingle.dsp.arrays import Array
from unmingle.io.decoding import Recording
from unmingle.io.occurrence import Occurrence
from unmingle.io.paths import PathLike
from unmingle.io.spans import Span
from unmingle.log import printable
from unmingle.plots.figures import drawing

COLUMNS = 1400  # In a row of the picture.
ROWS = 256  # Of frequency.
MOST_ROWS = 6
CALLS_IN_A_ROW = 60  # A row lasts about this many finds' lengths, so that each can be made out.
RANGE_DB = 60
MOST_IN_LEGEND = 10


def plot_finds(recording: Sound, finds: Sequence[Span], path: PathLike, *, overwrite: bool = False) -> None:
    """Draw a box for each find on the recording's spectrogram. The higher its score, the bolder it is.

    Args:
        recording: A file or an Audio.
        finds: What `find` gave, or any Spans. Each name gets a colour.
        path: A .png, .svg or .pdf file.
        overwrite: Replace that file if it exists.

    >>> voice = unmingle.demo_audio()[1]["voice"]
    >>> unmingle.plot_finds(voice, [unmingle.Span(1, 1.5, "word", 100, 4000)], "finds.png")
    """
    sound = as_recording(recording)
    duration_s = sum(block.shape[1] for block in sound.blocks()) / sound.rate
    usual_s = float(np.median([each.duration_s for each in finds] or [0])) or duration_s
    rows = int(np.clip(np.ceil(duration_s / (CALLS_IN_A_ROW * usual_s)), 1, MOST_ROWS))
    top_hz = min(1.5 * max((each.high_hz for each in finds), default=np.inf), sound.rate / 2)
    with drawing(path, (14, 1.2 + 1.7 * rows), overwrite=overwrite) as figure:
        step_s, decibels = _spectrogram(sound, duration_s / (rows * COLUMNS), usual_s, top_hz)
        names, top = list(dict.fromkeys(each.name for each in finds)), decibels.max()
        floor = max(top - RANGE_DB, min(np.median(decibels), top - 1))
        for row, axes in enumerate(figure.subplots(rows, squeeze=False)[:, 0]):
            extent = (0, len(decibels) * step_s, 0, top_hz)
            axes.imshow(decibels.T, "Greys", aspect="auto", vmin=floor, vmax=top, origin="lower", extent=extent)
            boxes = [_boxes([each for each in finds if each.name == name], i, top_hz) for i, name in enumerate(names)]
            for each in boxes:
                axes.add_collection(each)
            axes.set(xlim=(row * duration_s / rows, (row + 1) * duration_s / rows), ylim=(0, top_hz), ylabel="Hz")
        axes.set_xlabel("seconds")
        titles = [f"{printable(name)} ({sum(each.name == name for each in finds)})" for name in names[:MOST_IN_LEGEND]]
        if titles:
            figure.legend(boxes[: len(titles)], titles, loc="outside upper left", ncols=5, frameon=False)


def _spectrogram(recording: Recording, step_s: float, usual_s: float, top_hz: float) -> tuple[float, Array]:
    """The columns' spacing, and (columns, ROWS) decibels. A column shows the loudest of the frames in it."""
    window_s = max(min(usual_s / 4, ROWS / top_hz), 32 / top_hz)
    frames = Frames(recording.rate, min(step_s, window_s), window_s)
    filters, group = frames.filters((np.arange(ROWS) + 0.5) * top_hz / ROWS), max(int(step_s / frames.step_s), 1)
    columns: dict[int, Array] = {}
    for first, powers in frames.powers(recording):
        places, starts = np.unique((first + np.arange(len(powers))) // group, return_index=True)
        for place, column in zip(places.tolist(), np.maximum.reduceat(powers, starts) @ filters, strict=True):
            columns[place] = np.maximum(columns.get(place, 0), column)
    return group * frames.step_s, 10 * np.log10(np.array(list(columns.values())) + 1e-30)


def _boxes(spans: list[Span], index: int, top_hz: float) -> PolyCollection:
    corners = []
    for span in spans:
        low_hz, high_hz = span.low_hz, min(span.high_hz, top_hz)
        corners.append([(span.start_s, low_hz), (span.stop_s, low_hz), (span.stop_s, high_hz), (span.start_s, high_hz)])
    widths = [0.3 + 1.2 * (span.score if isinstance(span, Occurrence) else 1) ** 2 for span in spans]
    return PolyCollection(corners, facecolors="none", edgecolors=[colormaps["Set1"](index % 9)], linewidths=widths)
