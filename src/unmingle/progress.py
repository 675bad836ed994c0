"""The callback that long work reports to."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share of the work that is done, from 0 to 1. An exception that it raises cancels the work."""


def ignore_progress(share: float) -> None:
    """The callback for callers who do not watch."""


def portion(progress: Progress, start: float, stop: float) -> Progress:
    """The callback for a step that takes the whole from `start` to `stop`."""
    return lambda share: progress(start + share * (stop - start))


def portions(progress: Progress, count: int) -> list[Progress]:
    """The callbacks for `count` steps that each take an equal share."""
    return [portion(progress, index / count, (index + 1) / count) for index in range(count)]
