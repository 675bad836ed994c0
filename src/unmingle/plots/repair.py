"""A recording with its damage marked, above close views of the largest repairs."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from unmingle.audio import Sound, as_recording
from unmingle.dsp.arrays import Array
from unmingle.io.decoding import Recording
from unmingle.io.excerpts import Excerpt
from unmingle.io.paths import PathLike
from unmingle.plots.figures import ACCENT, INK, drawing
from unmingle.plots.overview import overview
from unmingle.repair.damage import Damage, Repair
from unmingle.repair.timescale import in_samples

CLOSE_VIEWS = 3
UNREPAIRED = "#8a8a8a"  # The colour of damage that was left as it is.
PEAK_MARGIN_S, GAP_MARGIN_S = 0.008, 0.003  # A close view shows at least this much on each side.


def plot_repair(damaged: Sound, repair: Repair, path: PathLike, *, overwrite: bool = False) -> None:
    """Draw the waveform before and after a repair, with the damage marked, and close views of the three largest.

    Args:
        damaged: The file or the Audio that was repaired.
        repair: What `declip` or `inpaint` gave for it.
        path: A .png, .svg or .pdf file.
        overwrite: Replace that file if it exists.

    >>> tone = unmingle.Audio(np.sin(0.37 * np.arange(8000)), 8000)
    >>> unmingle.plot_repair(tone, unmingle.inpaint(tone, gaps=unmingle.Span(0.5, 0.51)), "repair.png")
    """
    before, after = as_recording(damaged), as_recording(repair.output)
    largest = sorted((each for each in repair.damage if each.restored), key=lambda each: -each.samples)[:CLOSE_VIEWS]
    with drawing(path, (12, 5.5 if largest else 3), overwrite=overwrite) as figure:
        grid = figure.add_gridspec(2 if largest else 1, len(largest) or 1)
        _draw_whole(figure.add_subplot(grid[0, :]), before, after, repair.damage)
        for column, damage in enumerate(sorted(largest)):
            _draw_close(figure.add_subplot(grid[1, column]), before, after, damage)


def _draw_whole(axes: Axes, before: Recording, after: Recording, damage: Sequence[Damage]) -> None:
    for recording, colour, label in (after, ACCENT, "restored"), (before, INK, "damaged"):
        view = overview(recording)
        axes.fill_between(view.times_s, -view.peaks, view.peaks, color=colour, lw=0, label=label)
    for restored, colour, label in (True, ACCENT, ""), (False, UNREPAIRED, "too long to fill"):
        if spans := [(each.start_s, each.stop_s - each.start_s) for each in damage if each.restored == restored]:
            axes.broken_barh(spans, (0, 0.04), transform=axes.get_xaxis_transform(), color=colour, label=label)
    count = sum(each.samples for each in damage if each.restored)
    axes.set_title(f"{count:,} samples restored" if damage else "no damage", loc="left", fontweight="bold")
    axes.set(xlim=(0, view.duration_s), xlabel="seconds")
    axes.margins(y=0.12)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0)


def _draw_close(axes: Axes, before: Recording, after: Recording, damage: Damage) -> None:
    rate = before.rate
    start, stop = round(damage.start_s * rate), round(damage.stop_s * rate)
    if damage.kind == "clipping":  # A stretch can last seconds, so show its highest peak.
        start += int(np.abs(_excerpt(after, damage.channel, start, stop)).argmax())
        stop, margin = start, in_samples(PEAK_MARGIN_S, rate)
    else:
        margin = max((stop - start) // 2, in_samples(GAP_MARGIN_S, rate))
    start, stop = max(start - margin, 0), stop + margin
    for recording, colour in (after, ACCENT), (before, INK):
        samples = _excerpt(recording, damage.channel, start, stop)
        axes.plot((start + np.arange(len(samples))) / rate, samples, color=colour, lw=1)
    axes.set_title(f"{damage.kind}, channel {damage.channel + 1}", loc="left")
    axes.set_xlabel("seconds")
    axes.locator_params(axis="x", nbins=5)
    axes.ticklabel_format(axis="x", useOffset=False)


def _excerpt(recording: Recording, channel: int, start: int, stop: int) -> Array:
    return Excerpt.read(recording, np.array([[start, stop]])).samples[channel]
