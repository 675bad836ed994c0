"""What a model file holds."""

from pathlib import Path

import numpy as np

from unmingle.files import container
from unmingle.files.places import PathLike, check_free
from unmingle.models import Model, load
from unmingle.templates.model import Templates
from unmingle.tuned import Tuned


def inspect(
    model: Model | Tuned | PathLike, *, plot: PathLike | None = None, overwrite: bool = False
) -> dict[str, str | int | float]:
    """The facts of a model or a tuned network. `plot` names a .png, .svg or .pdf file to draw a model in."""
    if not isinstance(model, Model | Tuned):
        check_free([] if plot is None else [Path(plot)], [model], overwrite=overwrite)
        model = Tuned.load(model) if plot is None and container.load(Path(model))[0] == "tuned" else load(model)
    if isinstance(model, Tuned):
        count = sum(each.size for each in model.refiner.weights.values())
        return {"kind": "tuned network", "weights": count, "steps": model.steps, "held_out_gain_db": model.gain_db}
    if plot is not None:
        from unmingle.plots.models import plot_model

        plot_model(model, plot, overwrite=overwrite)
    prior = model.prior
    facts = {"name": model.name, "method": model.method, "examples_s": model.seconds, "rate_hz": prior.rate}
    if isinstance(prior, Templates):
        return {**facts, "bandwidth_hz": prior.bandwidth_hz, "templates": len(prior.short) + len(prior.long)}  # type: ignore[dict-item]
    exponent = float(np.median(prior.exponents))
    return {**facts, "filters": prior.taps, "window_ms": 1000 * prior.window_s, "median_exponent": exponent}  # type: ignore[dict-item]
