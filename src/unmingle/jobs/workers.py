"""Executors for a batch: processes on this machine, and a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from unmingle.errors import UnmingleError
from unmingle.log import note

MOST_ON_WINDOWS = 61  # It cannot wait on more processes at once.
CONNECT_S = 10  # How long a scheduler may take to answer.
WATCH_S = 2  # Between two looks at a cluster's workers.


@contextmanager
def processes(count: int) -> Iterator[Executor]:
    """Up to `count` processes, which end at once, and not after their tasks, if this one is interrupted or killed."""
    context = multiprocessing.get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)
    count = min(count, MOST_ON_WINDOWS) if sys.platform == "win32" else count
    with theirs, ours, ProcessPoolExecutor(count, context, _start_worker, (theirs,)) as pool:
        try:
            yield pool
        except BaseException:
            ours.close()
            raise


def _start_worker(parent: Connection) -> None:
    """Make a worker end at once on Ctrl-C, which reaches every process of the group, and when `parent` is closed."""

    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For a BLAS that is yet to load.


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """Connect to a Dask scheduler, for `batch`. It needs the `cluster` extra.

    While the scheduler has no workers, tasks wait for some, with a note. If it is lost, the unfinished files fail.

    Args:
        address: What `dask scheduler` prints, such as "tcp://127.0.0.1:8786".

    Returns:
        A context manager that gives an `Executor`, and closes the connection at its end.

    >>> unmingle.demo_audio()[1]["voice"].write("archive/take.wav")
    >>> with unmingle.cluster(address) as executor:
    ...     [each.error for each in unmingle.batch(unmingle.Inpainter(), ["archive"], out="mended", executor=executor)]
    [None]
    """
    try:
        from distributed import Client
    except ImportError as error:
        raise UnmingleError("a scheduler needs Dask; install unmingle's 'cluster' extra") from error
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UnmingleError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    finished = threading.Event()
    threading.Thread(target=_watch, args=(client, address, finished), daemon=True).start()
    with ExitStack() as stack:
        for name in ("distributed.client", "distributed.batched"):  # They tell of a lost scheduler with a traceback.
            dask_log = logging.getLogger(name)
            stack.callback(dask_log.setLevel, dask_log.level)
            dask_log.setLevel(logging.CRITICAL)
        stack.enter_context(client)
        stack.callback(finished.set)
        yield client.get_executor(pure=False)


def _watch(client: Any, address: str, finished: threading.Event) -> None:
    """Give a note each time that the cluster is left without workers, until the batch has `finished`."""
    had_workers = True
    while not finished.is_set():
        with suppress(Exception):  # The tasks report a lost scheduler.
            has_workers = bool(client.nthreads())
            if had_workers and not has_workers:
                note(f"waiting, since the scheduler at {address} has no workers; start one with: dask worker {address}")
            had_workers = has_workers
        finished.wait(WATCH_S)
