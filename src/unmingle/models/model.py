"""A source's model, of either method, and its file."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args

from unmingle import limits
from unmingle.activity.band import Band
from unmingle.activity.calls import Call, averaged
from unmingle.activity.voices.signature import Signature
from unmingle.errors import UnmingleError
from unmingle.io.paths import PathLike
from unmingle.methods import method_named
from unmingle.methods.protocol import MethodName
from unmingle.models import container

EXTRAS: dict[str, type[Call | Signature | Band]] = {"call": Call, "voice": Signature, "band": Band}
"""The optional fields of a model. In a file, each one's own fields come after its name and a dot."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What was learned from `seconds` of a source's examples. It holds no audio, and serves any rate.

    `learn` and `load` give one, and so does `Parts.models`.

    >>> model = unmingle.learn(unmingle.demo_audio()[0]["music"], name="band")
    >>> model.name, model.method, model.seconds > 10
    ('band', 'templates', True)
    """

    name: str
    prior: Any  # The `prior_type` of its method.
    seconds: float
    call: Call | None = None  # Its shape, for `find`, if it is a short sound that was repeated in the examples.
    voice: Signature | None = None
    band: Band | None = None
    foreground: bool = False  # Whether it was marked over a background, and so must never be taken for one.

    def __post_init__(self) -> None:
        if self.call:  # A model may be shared, so it holds only what its examples have in common.
            object.__setattr__(self, "call", averaged(self.call))

    @property
    def method(self) -> MethodName:
        return self.prior.method

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a `.unmingle` file. It does not hold the name: a loaded model is named after its file."""
        values = {field.name: getattr(self.prior, field.name) for field in fields(self.prior)}
        for name in EXTRAS:
            if extra := getattr(self, name):
                stored = {field.name: getattr(extra, field.name) for field in fields(extra)}
                values |= {f"{name}.{key}": value for key, value in stored.items() if value is not None}
        values |= {"foreground": 1} if self.foreground else {}
        container.save(path, self.method, {**values, "seconds": self.seconds}, overwrite=overwrite)

    def __repr__(self) -> str:
        return f"Model({self.name!r}, {self.method}, from {self.seconds:.1f} s)"


def load(path: PathLike) -> Model:
    """Read a model, and name it after its file.

    Args:
        path: A file that `Model.save` or `unmingle learn` wrote, with this release or any earlier one.

    >>> unmingle.learn(unmingle.demo_audio()[0]["music"]).save("band.unmingle")
    >>> unmingle.load("band.unmingle").name
    'band'
    """
    path = Path(path)
    kind, stored = container.load(path)
    values: dict[str, Any] = dict(stored)
    if kind == "tuned":
        raise UnmingleError(f"{path} is a tuned network, not a source's model; give it with --tuned")
    with container.checking(path):
        seconds = float(values.pop("seconds"))
        if kind not in get_args(MethodName):
            raise ValueError(f"it is of an unknown kind, {kind!r}")
        foreground, extras = bool(values.pop("foreground", 0)), dict[str, Any]()
        for name, extra in EXTRAS.items():
            if own := {key.partition(".")[2]: values.pop(key) for key in stored if key.startswith(f"{name}.")}:
                extras[name] = extra(**own)
                extras[name].check()
        prior = method_named(kind).prior_type(**values)
        if type(prior.rate) is not int or not limits.LOWEST_RATE <= prior.rate <= limits.HIGHEST_RATE:
            raise ValueError("its rate is impossible")
        prior.check()
    return Model(path.stem, prior, seconds, foreground=foreground, **extras)
