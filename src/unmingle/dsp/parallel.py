"""Threads over independent pieces of work, each with a single-threaded BLAS.

The matrices here are too small for BLAS to share well, and this way the result does not depend on the core count.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_MOST_THREADS = 4  # Each holds a part's spectra, so more would cost memory and gain little.
_cores = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, _MOST_THREADS)
_this_thread = threading.local()
_lock, _limit, _holders = threading.Lock(), ExitStack(), 0
_limited: ThreadpoolController | None = None

# Apple's Accelerate has no switch that threadpoolctl knows. It reads this when it is first used.
os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")


def cores() -> int:
    """How many threads the caller may start."""
    return 1 if getattr(_this_thread, "is_worker", False) else _cores


@contextmanager
def one_core() -> Iterator[None]:
    """Within this, the calling thread starts no others. It is for a thread that is one worker among several."""
    before, _this_thread.is_worker = getattr(_this_thread, "is_worker", False), True
    try:
        with single_blas():
            yield
    finally:
        _this_thread.is_worker = before


def each[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The result of `work` on each item, in order, computed on as many threads as `cores` allows."""
    items = list(items)
    with single_blas():
        if cores() == 1 or len(items) < 2:
            return [work(item) for item in items]
        with ThreadPoolExecutor(cores(), initializer=setattr, initargs=(_this_thread, "is_worker", True)) as pool:
            return list(pool.map(work, items))


@contextmanager
def single_blas() -> Iterator[None]:
    """Within this, BLAS runs on one thread. That limit holds for the whole process, so the last thread out lifts it.

    SciPy brings a BLAS of its own and may be imported at any time, so each import leads to a new look-up.
    """
    global _holders, _limited
    with _lock:
        controller = _controller(len(sys.modules))
        if not _holders or controller is not _limited:
            _limit.enter_context(controller.limit(limits=1, user_api="blas"))
        _holders, _limited = _holders + 1, controller
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@lru_cache(maxsize=1)
def _controller(modules: int) -> ThreadpoolController:
    """The loaded libraries. The number of `modules` is only the key of the cache, which an import thus renews."""
    return ThreadpoolController()
