"""Carries out batches of work in this process, in worker processes, or on a Dask cluster."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from functools import lru_cache
from itertools import accumulate, islice
from typing import Any

from rlx.jobs.pool import Parcel, Pool, Work
from rlx.solvers.support.errors import RlxError
from rlx.solvers.support.parameters import Values, Whole
from rlx.solvers.support.progress import portion, report

Batch = tuple[Work, Sequence[Values]]
"""What to do, and the sets of parameter values to do it for."""
Finished = tuple[int, list[Any]]
"""A batch's number, and a result for each of its sets of values."""

JOBS = Whole("jobs", "How many processes share the work.", 1, low=1, high=1024)

_QUEUED = 256
"""Batches queued beyond those running, so that no worker waits and an adaptive cluster grows."""
_MAX_LOSSES = 3
"""Give up after this many workers die with no batch finished in between: the work is the cause."""


def outcomes(
    batches: Sequence[Batch], jobs: int, scheduler: str | None, task: str, apart: bool = False
) -> Generator[Finished, None, None]:
    """Each batch's number and results, as it finishes. Progress is reported as `task`.

    With `apart`, even a lone worker is another process, so that it slows no thread of this one.
    """
    ends = [0, *accumulate(len(values) for _, values in batches)]
    waiting = dict(enumerate(batches))
    if not batches:
        return
    if scheduler is not None:
        from rlx.jobs.cluster import cluster

        with cluster(scheduler) as pool:
            yield from _on_pool(pool, waiting, ends[-1], task)
    elif apart or min(jobs, len(batches)) > 1:
        yield from _in_processes(jobs, waiting, ends[-1], task)
    else:
        for number, (work, values) in waiting.items():
            with portion(task, ends[number] / ends[-1], ends[number + 1] / ends[-1]):
                results = work(values)
            yield number, results


def _in_processes(
    jobs: int, waiting: dict[int, Batch], total: int, task: str
) -> Iterator[Finished]:
    """Run the waiting batches in worker processes, and yield each as it finishes.

    A worker that dies breaks the whole pool, so a new pool takes over the unfinished batches.
    """
    from rlx.jobs.processes import processes

    losses = 0
    while waiting:
        try:
            with processes(min(jobs, len(waiting))) as pool:
                for number, results in _on_pool(pool, dict(waiting), total, task):
                    del waiting[number]
                    losses = 0
                    yield number, results
        except BrokenExecutor as error:
            losses += 1
            if losses == _MAX_LOSSES:
                raise RlxError(
                    f"A worker process died {losses} times in a row, perhaps for lack of memory."
                ) from error


def _on_pool(pool: Pool, batches: Mapping[int, Batch], total: int, task: str) -> Iterator[Finished]:
    """Submit the batches to the pool, and yield each as it finishes.

    `total` is for progress reports. It counts all sets of values, including those already done.
    """
    send = lru_cache(maxsize=1)(lambda work: pool.send(Parcel.of(work)))
    unsent, pending = iter(batches.items()), dict[Any, int]()
    done = total - sum(len(values) for _, values in batches.values())
    while done < total:
        workers = pool.workers()
        for number, (work, values) in islice(unsent, max(0, workers + _QUEUED - len(pending))):
            pending[pool.submit(send(work), values)] = number
        # Successes first, so that a failure loses none of them.
        for future in sorted(pool.finished(pending), key=lambda x: x.exception() is not None):
            results = future.result()
            done += len(results)
            yield pending.pop(future), results
        report(task if workers else "Waiting for a worker of the cluster", done / total)
