"""A mixture above its parts."""

from collections.abc import Mapping

from unmingle.audio import Sound, as_recording
from unmingle.io.paths import PathLike
from unmingle.log import printable
from unmingle.plots.figures import INK, drawing
from unmingle.plots.overview import overview

RANGE_DB = 70  # The spectrograms show this far under the mixture's loudest cell.


def plot_parts(mixture: Sound, parts: Mapping[str, Sound], path: PathLike, *, overwrite: bool = False) -> None:
    """Draw the waveform and the spectrogram of a mixture and of each part, all on the same scales.

    Args:
        mixture: A file or an Audio.
        parts: What `separate` gave, or any files or Audio by name. For long parts on disk, give `parts.paths`.
        path: A .png, .svg or .pdf file.
        overwrite: Replace that file if it exists.

    >>> truth = unmingle.demo_audio()[1]
    >>> mixture = unmingle.Audio(truth["voice"].samples + truth["music"].samples, 16000)
    >>> unmingle.plot_parts(mixture, truth, "parts.png")
    """
    rows = [("mixture", mixture), *parts.items()]
    with drawing(path, (12, 0.5 + 1.9 * len(rows)), overwrite=overwrite) as figure:
        views = [overview(as_recording(sound)) for _, sound in rows]
        top = views[0].decibels.max()
        grid = figure.subplots(len(rows), 2, sharex=True, sharey="col", width_ratios=[2, 3])
        for (name, _), view, (wave, spectrogram) in zip(rows, views, grid, strict=True):
            wave.fill_between(view.times_s, -view.peaks, view.peaks, color=INK, lw=0)
            wave.set_title(printable(name), loc="left", fontweight="bold")
            extent = (0, view.duration_s, 0, view.top_hz)
            spectrogram.imshow(
                view.decibels.T, "magma", aspect="auto", vmin=top - RANGE_DB, vmax=top, origin="lower", extent=extent
            )
            spectrogram.set_ylabel("Hz")
        for axes in grid[-1]:
            axes.set_xlabel("seconds")
