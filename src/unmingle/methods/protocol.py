"""What a method must do. The rest of the package reaches a method only through this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol

from unmingle.dsp.arrays import Array
from unmingle.errors import UnmingleError
from unmingle.progress import Progress

if TYPE_CHECKING:
    from unmingle.methods.refiner.runtime import Refiner

MethodName = Literal["templates", "ica"]

Ability = Literal["rest", "activity", "network", "live", "library", "window", "repair without examples"]
"""What some methods can do and others cannot."""


@dataclass(frozen=True)
class Clips:
    """Mono examples of one source. Each channel is a clip of its own, so that nothing cancels in a downmix."""

    samples: list[Array]
    rate: int
    seconds: float
    pace: int = 1  # How many times shorter than usual the windows must be, to suit a brief sound.
    whole_band: bool = False  # Whether a band that the clips lack is one that the source lacks, and not the recorder.


class Prior(Protocol):
    """What a method learned of one source: a dataclass whose fields, numbers and float32 arrays, are what is stored."""

    method: ClassVar[MethodName]

    @property
    def rate(self) -> int: ...

    def check(self) -> None:
        """Raise ValueError unless learning could have produced these values."""


class Method[P: Prior](ABC):
    """Samples are float32 throughout, and rates are in hertz."""

    prior_type: type[P]
    refusals: ClassVar[Mapping[Ability, str]]
    """For each ability that the method lacks, what to tell the user who asks for it."""

    def can(self, ability: Ability) -> bool:
        return ability not in self.refusals

    def require(self, ability: Ability) -> None:
        if not self.can(ability):
            raise UnmingleError(self.refusals[ability])

    def pace(self, priors: Sequence[P]) -> int:
        """How many times shorter than usual the windows are with which it separates these sources."""
        return 1

    @abstractmethod
    def learn(self, clips: Clips, window_s: float | None, progress: Progress) -> P:
        """The prior of the source that sounds in the `clips`."""

    @abstractmethod
    def separate(
        self, mixture: Array, rate: int, priors: Sequence[P], rest: bool, refiner: Refiner | None, progress: Progress
    ) -> Array:
        """(channels, length) samples as (parts, channels, length), which sum to them. The rest is the last part."""

    @abstractmethod
    def declip(self, samples: Array, lower: Array, upper: Array, rate: int, prior: P | None) -> Array:
        """One channel's `samples`, with a new value between the bounds wherever `lower` < `upper`."""

    @abstractmethod
    def inpaint(self, samples: Array, gaps: Array, wanted: slice, rate: int, prior: P | None) -> Array:
        """One channel's `samples`, with those of the (count, 2) `gaps` filled that start in the `wanted` stretch."""

    @abstractmethod
    def facts(self, prior: P) -> dict[str, int | float]:
        """What `inspect` shows of a prior."""
