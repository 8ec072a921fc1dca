"""The limits lab: how soon each experiment shows a curve, when it ends, and its peak memory."""

import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

from benchmarks.harness import Row

LARGEST = {
    "occam": "occam:K=64,bits=1024,N=5000",
    "importance": "importance:H=12,S=1000000,N=100000",
    "needle": "needle:H=12,q=4096",
    "offline": "offline:d=32,H=5,n=10000000,control=on",
    "linear-q:setting=a": "linear-q:setting=a,H=40,budget=1000000,n=20000",
    "linear-q:setting=b": "linear-q:setting=b,H=40,budget=2000,n=20000",
    "linear-q:setting=c": "linear-q:setting=c,H=40,n=20000",
    "linear-policy": "linear-policy:H=11,q=2048",
    "completeness": "completeness:d=4,H=20,n=10000000",
    "imitation": "imitation:H=12,n=99",
}


def sweep_leaves(oracle: Any) -> int:
    """A user's own learner, which takes the oracle's calls one at a time."""
    for leaf in range(oracle.budget):
        if oracle.query(oracle.horizon - 1, *divmod(leaf, oracle.actions))[0] >= 1:
            return leaf
    return int(oracle.budget)


def measure(spec: str, learner: Any = None) -> tuple[float, float, float]:
    """CPU seconds to the first report and to the last, loading the lab included, and peak MB."""
    import rlx  # noqa: F401

    start = time.process_time()
    from rlx.lab.own_learner import build_study
    from rlx.lab.report import read_spec, stream

    experiment, values = read_spec(spec, {"learner": learner})
    study = build_study(experiment, values, 0)
    study.stepped_run()
    times = [time.process_time() - start for _ in stream(experiment, study)]
    return times[0], times[-1], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def rows(quick: bool) -> Iterator[Row]:
    # A new process for each, so that no cache is warm and no peak is inherited.
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        first, end, _ = pool.submit(measure, "needle", sweep_leaves).result()
        yield Row("`needle`, own learner: first curve", first, limit=1)
        yield Row("`needle`, own learner: end", end, limit=5)
        for default, largest in LARGEST.items():
            first, end, _ = pool.submit(measure, default).result()
            yield Row(f"`{default}`: first curve", first, limit=1)
            yield Row(f"`{default}`: end", end, limit=5)
            if not quick:
                first, end, peak = pool.submit(measure, largest).result()
                yield Row(f"`{largest}`: first curve", first)
                yield Row(f"`{largest}`: end", end)
                yield Row(f"`{largest}`: peak memory", peak, limit=500, unit="MB")
