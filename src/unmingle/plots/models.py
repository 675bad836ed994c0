"""What a model has learned. For the ICA method these are the paper's Figures 3 and 4."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unmingle.dsp.arrays import Array
from unmingle.io.paths import PathLike
from unmingle.log import printable
from unmingle.methods.templates.model import LEVEL, Templates
from unmingle.models.model import Model
from unmingle.plots.figures import ACCENT, INK, drawing

if TYPE_CHECKING:
    from unmingle.methods.ica import Basis

SHOWN = 8  # Basis functions in a row of the picture.


def plot_model(model: Model, path: PathLike, *, overwrite: bool) -> None:
    with drawing(path, (12, 7.5), overwrite=overwrite) as figure:
        figure.suptitle(f"{printable(model.name)}, learned from {model.seconds:.1f} s", fontweight="bold")
        if isinstance(model.prior, Templates):
            _draw_templates(figure, model.prior)
        else:
            _draw_basis(figure, model.prior)


def _draw_templates(figure: Figure, prior: Templates) -> None:
    axes = figure.subplot_mosaic([["short", "long"], ["spectrum", "spectrum"]], height_ratios=[2, 1])
    for window, (hertz, templates, _) in zip(("short", "long"), prior.resolutions, strict=True):
        decibels = 20 * np.log10(templates.T / templates.max(1) + 1e-9)
        axes[window].pcolormesh(np.arange(len(templates)), hertz, decibels, cmap="magma", vmin=-50, rasterized=True)
        axes[window].set(title=f"Templates of the {window} window", xlabel="most used first", ylabel="Hz")
        axes[window].set_yscale("function", functions=(lambda f: np.sqrt(np.abs(f)), np.square))
        axes[window].set_ylim(0, hertz[-1])
    _draw_spectrum(axes["spectrum"], prior.short_hz, prior.profile[LEVEL])


def _draw_basis(figure: Figure, basis: Basis) -> None:
    rows = figure.add_gridspec(3, 1, height_ratios=[2, 1.2, 1.3])
    top, middle, bottom = (figure.add_subfigure(rows[row]) for row in range(3))
    functions = basis.functions
    chosen = np.linspace(0, len(functions) - 1, 2 * SHOWN).astype(int)
    top.suptitle(f"Basis functions, {1000 * basis.window_s:.0f} ms each, from the strongest to the weakest")
    for axes, index in zip(top.subplots(2, SHOWN).ravel(), chosen, strict=True):
        axes.plot(functions[index], color=INK, lw=0.8)
        axes.set(xticks=[], yticks=[], title=f"no. {index + 1}")
    middle.suptitle("Histograms of their coefficients (log scale), and the fitted generalized Gaussians")
    edges = basis.histogram_edges
    values = np.linspace(edges[0], edges[-1], 400)
    fits = basis.density(values)
    for axes, index in zip(middle.subplots(1, SHOWN), chosen[::2], strict=True):
        axes.stairs(np.log10(basis.histograms[index] + 1e-5), edges, baseline=-5, fill=True, color=INK, alpha=0.4)
        axes.plot(values, np.log10(fits[index] + 1e-9), color=ACCENT, lw=1)
        axes.set(ylim=(-4, 1), yticks=[], title=f"no. {index + 1}, q = {basis.exponents[index]:.2f}")
    _draw_spectrum(bottom.subplots(), basis.spectrum_hz, basis.spectrum)


def _draw_spectrum(axes: Axes, hertz: Array, powers: Array) -> None:
    axes.plot(hertz, 10 * np.log10(powers / powers.max() + 1e-10), color=INK)
    axes.set(title="Average spectrum", xlabel="Hz", ylabel="dB", xlim=(0, hertz[-1]))
