"""The workers of a Dask cluster that the user runs."""

import logging
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from rlx.jobs.pool import POLL_SECONDS, Parcel, Pool
from rlx.solvers.support.errors import InputError, RlxError
from rlx.solvers.support.parameters import Values
from rlx.solvers.support.progress import Cancelled, listening

_TIMEOUT = 5
"""Seconds to wait for the scheduler."""


class _Cluster:
    def __init__(self, client: Any) -> None:
        self._client, self._comm = client, client.scheduler_comm
        self._threads, self._counted = 0, -float("inf")

    @property
    def is_lost(self) -> bool:
        return bool(self._client.status != "running" or self._comm.closed())

    def workers(self) -> int:
        if self.is_lost:
            raise ConnectionError
        if time.monotonic() > self._counted + 1:
            threads = self._client.nthreads(callback_timeout=6 * _TIMEOUT)
            self._threads, self._counted = sum(threads.values()), time.monotonic()
        return self._threads

    def send(self, parcel: Parcel) -> Any:
        # A task and not scattered data, so that the scheduler can make it again if a worker dies.
        return self._client.submit(_identity, parcel, key=f"rlx-job-{parcel.key}")

    def submit(self, sent: Any, batch: Sequence[Values]) -> Any:
        return self._client.submit(_run, sent, batch, pure=False)

    def finished(self, futures: Collection[Any]) -> Iterable[Any]:
        if not any(each.done() for each in futures):
            time.sleep(POLL_SECONDS / 5)
        return [each for each in futures if each.done()]


@contextmanager
def cluster(address: str) -> Iterator[Pool]:
    """The pool of workers that the scheduler at `address` manages."""
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise InputError("--scheduler needs Dask: install rlx with its extra, [dask].") from None
    with _quiet():
        try:
            client = distributed.Client(address, timeout=_TIMEOUT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        pool = _Cluster(client)
        try:
            yield pool
        except RlxError:
            raise
        except Exception as error:
            if pool.is_lost or isinstance(error, ConnectionError | TimeoutError):
                raise RlxError(f"Lost the Dask scheduler at {address}.") from error
            cause = f"{type(error).__name__}: {error}"
            raise RlxError(f"The cluster failed ({cause}). Each worker needs this rlx.") from error
        finally:
            with suppress(OSError):
                client.close(timeout=1)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence Dask's client, which logs tracebacks of the failures that it also raises."""
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)


def _identity(parcel: Parcel) -> Parcel:
    return parcel


def _run(parcel: Parcel, batch: Sequence[Values]) -> list[Any]:
    """Run a batch on a worker.

    Dask cannot stop a task that has begun, so each progress report checks for cancellation.
    """
    worker = import_module("distributed").get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_unwanted(part: str, done: float | None) -> None:
        if task.state == "cancelled" or worker.status.name in ("closing", "closed"):
            raise Cancelled

    with listening(stop_if_unwanted):
        return parcel.run(batch)
