"""A network that was tuned to particular sources, and its file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unmingle.errors import UnmingleError
from unmingle.io.paths import PathLike
from unmingle.methods.refiner.runtime import Refiner, shipped
from unmingle.models import container

NETWORK = 1  # The graph that the weights fit. A later graph gets a new number, and this one stays in the package.
LARGEST_WEIGHT = 100  # No trained weight comes near this.


@dataclass(frozen=True, eq=False, repr=False)
class Tuned:
    """The network as `tune` left it, for the option `tuned`. `save` and `Tuned.load` write and read its file.

    `gain_db` is how much it gained over the shipped weights on held-out examples, in so many `steps`. `tune` has an
    example.
    """

    refiner: Refiner
    gain_db: float
    steps: int

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        numbers = {"network": NETWORK, "gain_db": self.gain_db, "steps": self.steps}
        container.save(path, "tuned", {**self.refiner.weights, **numbers}, overwrite=overwrite)

    @classmethod
    def load(cls, path: PathLike) -> Tuned:
        kind, fields = container.load(Path(path))
        if kind != "tuned":
            raise UnmingleError(f"{path} is a source's model, not a tuned network; give it with --source")
        with container.checking(Path(path)):
            if fields["network"] != NETWORK:
                raise UnmingleError(f"{path} is from a newer version (network {fields['network']}); upgrade unmingle")
            weights = {name: np.asarray(fields[name]) for name in shipped().weights}
            for name, known in shipped().weights.items():
                if weights[name].shape != known.shape or np.abs(weights[name]).max() > LARGEST_WEIGHT:
                    raise ValueError(f"{name} does not fit the network")
            return cls(Refiner(weights), float(fields["gain_db"]), int(fields["steps"]))

    def __repr__(self) -> str:
        return f"Tuned({self.gain_db:+.2f} dB in {self.steps} steps)"


def choose_refiner(fast: bool, tuned: Tuned | PathLike | None) -> Refiner | None:
    """The network that the options `fast` and `tuned` ask for: none, a tuned one, or the shipped one."""
    if tuned is None:
        return None if fast else shipped()
    if fast:
        raise UnmingleError("--fast skips the network that --tuned supplies; choose one")
    return (tuned if isinstance(tuned, Tuned) else Tuned.load(tuned)).refiner
