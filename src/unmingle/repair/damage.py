"""What `declip` and `inpaint` found, and what they made of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from unmingle.audio import Audio

Kind = Literal["clipping", "gap", "dropout", "click"]


@dataclass(frozen=True, order=True, slots=True)
class Damage:
    """One damaged stretch of one channel. Times are in seconds, and channels count from 0.

    >>> tone = unmingle.Audio(np.sin(0.37 * np.arange(8000)), 8000)
    >>> unmingle.inpaint(tone, gaps=unmingle.Span(0.5, 0.51)).damage
    [Damage(start_s=0.5, stop_s=0.51, channel=0, kind='gap', samples=80, restored=True)]
    """

    start_s: float
    stop_s: float
    channel: int
    kind: Kind
    samples: int  # How many were damaged: a stretch of clipping holds intact ones too.
    restored: bool = True  # A gap that is too long is left as it was.


@dataclass(frozen=True, eq=False)
class Repair:
    """What `declip` and `inpaint` give: the restored audio or the file that holds it, and the damage in order of time.

    >>> repair = unmingle.declip(unmingle.demo_audio()[1]["voice"])
    >>> repair.audio, repair.damage, repair.levels
    (Audio(160000 frames, 1 channels, 16000 Hz), [], [(-inf, inf)])
    """

    output: Audio | Path
    damage: Sequence[Damage]
    levels: Sequence[tuple[float, float]] = ()  # From `declip`, for each channel; infinite on a side that is intact.

    @property
    def audio(self) -> Audio:
        return self.output if isinstance(self.output, Audio) else Audio.read(self.output)
