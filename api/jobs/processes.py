"""Worker processes on this machine."""

import os
import signal
import sys
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from typing import Any

from loky import ProcessPoolExecutor

from rlx.jobs.pool import POLL_SECONDS, Parcel, Pool
from rlx.solvers.support.parameters import Values

_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_Future = Future[list[Any]]


@dataclass
class _Processes:
    executor: Executor
    count: int

    def workers(self) -> int:
        return self.count

    def send(self, parcel: Parcel) -> Parcel:
        return parcel

    def submit(self, sent: Parcel, batch: Sequence[Values]) -> _Future:
        return self.executor.submit(sent.run, batch)

    def finished(self, futures: Collection[_Future]) -> Iterable[_Future]:
        return wait(futures, POLL_SECONDS, FIRST_COMPLETED).done


@contextmanager
def processes(count: int) -> Iterator[Pool]:
    """A pool of `count` workers. If one dies, its futures raise `BrokenExecutor`."""
    # The explorer replaces sys.stderr with an object that a child process cannot inherit.
    with redirect_stderr(sys.__stderr__):
        executor = ProcessPoolExecutor(
            count, initializer=_start_worker, initargs=[os.getpid()], env=_ONE_THREAD
        )
        executor.submit(int)
    try:
        yield _Processes(executor, count)
    finally:
        executor.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    """Set up a worker to ignore Ctrl+C, which the parent handles, and to exit with the parent."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        os._exit(1)

    sys.stdout = sys.stderr  # Standard output is for the parent's result.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
