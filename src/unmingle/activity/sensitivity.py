"""The one setting that trades misses against false finds."""

import math

from unmingle.errors import UnmingleError

DEFAULT_SENSITIVITY = 0.5
REACH = 6.0  # At either end of the scale, the threshold on the log odds has moved by this much.


def check_sensitivity(sensitivity: float) -> None:
    if not 0 <= sensitivity <= 1:
        raise UnmingleError(f"the sensitivity must be from 0 to 1, not {sensitivity:g}")


def least_log_odds(sensitivity: float) -> float:
    """The log odds that a find needs. By default it must be more likely right than wrong."""
    return 2 * REACH * (DEFAULT_SENSITIVITY - sensitivity)


def least_probability(sensitivity: float) -> float:
    """The same threshold, as a probability."""
    return 1 / (1 + math.exp(-least_log_odds(sensitivity)))
