"""The model of a source: templates at two resolutions, states, and statistics per frequency."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import frame_size
from unmingle.methods.protocol import MethodName

SPANS = (1, 3)
"""The lengths of the short and the long window, in frames."""

STATISTICS = ("level", "steadiness", "spread", "flux", "roughness")
"""The rows of a profile. With m the magnitudes of one cell over time, they are: the mean of m² as a share of the total;
median m over mean m; the deviation of log m; and the mean step of log m to the next frame, and to the next cell."""
LEVEL, STEADINESS = STATISTICS.index("level"), STATISTICS.index("steadiness")


@dataclass(frozen=True, eq=False)
class Templates:
    """Templates are (count, cells), as magnitudes per bin, at the frequencies in `_hz`, most used first."""

    method: ClassVar[MethodName] = "templates"

    rate: int
    bandwidth_hz: float  # The examples say nothing above this.
    drift: float  # The energy of the slow drift under the examples, over that of the remainder.
    profile: Array  # (statistics, cells), at `short_hz`.
    short_hz: Array
    short: Array
    short_usage: Array  # (count,): each template's share of the activation in the examples.
    long_hz: Array
    long: Array
    long_usage: Array
    states_hz: Array
    states: Array  # (count, bands), as powers per bin.
    states_usage: Array  # (count,): each state's probability.

    @property
    def resolutions(self) -> tuple[tuple[Array, Array, Array], ...]:
        """Frequencies, templates and usage, for each of `SPANS`."""
        return (self.short_hz, self.short, self.short_usage), (self.long_hz, self.long, self.long_usage)

    @property
    def pace(self) -> int:
        """How many times shorter than usual its windows were, which shows in how far apart its frequencies lie."""
        usual_hz = self.rate / frame_size(self.rate)
        return 2 ** int(np.clip(np.rint(np.log2((self.short_hz[1] - self.short_hz[0]) / usual_hz)), 0, 8))

    @property
    def steadiness(self) -> float:
        """The median magnitude over the mean, where the source is strong: 0.94 for hiss, and about 0.2 for speech."""
        return float(np.average(self.profile[STEADINESS], weights=np.sqrt(self.profile[LEVEL])))

    def played_at(self, rate: int) -> Templates:
        """The model of the same samples, played at another rate. Every frequency moves in proportion."""
        factor = rate / self.rate
        return replace(
            self,
            rate=rate,
            bandwidth_hz=min(self.bandwidth_hz * factor, rate / 2),
            short_hz=self.short_hz * np.float32(factor),
            long_hz=self.long_hz * np.float32(factor),
            states_hz=self.states_hz * np.float32(factor),
        )

    def check(self) -> None:
        """Raise ValueError unless learning could have produced this."""
        for hertz, templates, usage in (*self.resolutions, (self.states_hz, self.states, self.states_usage)):
            if hertz.ndim != 1 or usage.ndim != 1 or templates.shape != (len(usage), len(hertz)):
                raise ValueError("its templates do not match their frequencies")
            if not (1 <= len(usage) <= 1024 and 2 <= len(hertz) <= 8192 and (np.diff(hertz) > 0).all()):
                raise ValueError("its templates have an impossible size or order")
            if not (templates.min() >= 0 and 0 < templates.max() <= 1e6 and usage.min() > 0 and usage.max() <= 2):
                raise ValueError("its templates have impossible values")
        if self.profile.shape != (len(STATISTICS), len(self.short_hz)):
            raise ValueError("its statistics do not match their frequencies")
        if not (self.profile.min() >= 0 and self.profile.max() <= 100 and self.profile[LEVEL].any()):
            raise ValueError("its statistics have impossible values")
        if not (0 < self.bandwidth_hz <= self.rate / 2 and 0 <= self.drift <= 1e12):
            raise ValueError("its bandwidth or drift is impossible")
