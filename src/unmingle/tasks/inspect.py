"""What a model file holds."""

from pathlib import Path

from unmingle.io.paths import PathLike, check_free
from unmingle.methods import method_named
from unmingle.models import container
from unmingle.models.model import Model, load
from unmingle.models.tuned import Tuned


def inspect(
    model: Model | Tuned | PathLike, *, plot: PathLike | None = None, overwrite: bool = False
) -> dict[str, str | int | float]:
    """Tell what a model or a tuned network holds.

    Args:
        model: Either of those, or its file.
        plot: A .png, .svg or .pdf file in which to draw a model's templates, or its basis functions.
        overwrite: Replace that file if it exists.

    Returns:
        Facts by name. A name ends in its unit, as "examples_s" and "rate_hz" do.

    >>> unmingle.inspect(unmingle.learn(unmingle.demo_audio()[0]["voice"]))["kind"]
    'voice'
    """
    if not isinstance(model, Model | Tuned):
        check_free([] if plot is None else [Path(plot)], [model], overwrite=overwrite)
        model = Tuned.load(model) if plot is None and container.load(Path(model))[0] == "tuned" else load(model)
    if isinstance(model, Tuned):
        count = sum(each.size for each in model.refiner.weights.values())
        return {"kind": "tuned network", "weights": count, "steps": model.steps, "held_out_gain_db": model.gain_db}
    if plot is not None:
        from unmingle.plots.models import plot_model

        plot_model(model, plot, overwrite=overwrite)
    kind = "voice" if model.voice else "call" if model.call else "sound"
    facts: dict[str, str | int | float] = {"kind": kind, **method_named(model.method).facts(model.prior)}
    if model.band:
        facts |= {"low_hz": model.band.low_hz, "high_hz": model.band.high_hz}
    return {
        "name": model.name,
        "method": model.method,
        "examples_s": model.seconds,
        "rate_hz": model.prior.rate,
        **facts,
    }
