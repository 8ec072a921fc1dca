"""Runs to the end, and keeps some of the rows."""

import numpy as np

from rlx.solvers.metrics.block import Block, Sums
from rlx.solvers.metrics.columns import METRICS
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.running.loop import Step
from rlx.solvers.running.metric import Metric
from rlx.solvers.running.run import Run
from rlx.solvers.support.arrays import Ints, Rows
from rlx.solvers.support.progress import report


def trace(
    run: Run,
    last: int,
    every: int = 1,
    also: Ints | None = None,
    metrics: tuple[Metric, ...] = METRICS,
) -> tuple[Rows, Step]:
    """Every `every`-th row from 0, row `last` and the rows `also`, with the last step."""
    if not run.can_run_as_batch:
        return _one_by_one(run, last, every, metrics)
    for phase in run.phases:
        gaps_of(phase)  # An infeasible model is refused before any step.
    kept, sums = [], Sums()
    for phase, steps in run.walk(run.start(), last):
        if not run.can_run_as_batch:
            return _one_by_one(run, last, every, metrics)
        report("Running", steps[0].loop.t / (last + 1))
        t = np.arange(steps[0].loop.t, steps[-1].following.t)
        wanted = (t % every == 0) | (t == last)
        block = Block(phase, steps, sums, wanted if also is None else wanted | np.isin(t, also))
        rows, sums = block.rows(metrics), block.sums_at(-1)
        if len(rows):
            kept.append(rows)
    return np.concatenate(kept), steps[-1]


def _one_by_one(
    batch: Run, last: int, every: int, metrics: tuple[Metric, ...]
) -> tuple[Rows, Step]:
    """`trace` for a batch whose runs must each run alone. The `Step` is that of the last run."""
    rows = []
    for run in batch.alone():
        own, step = trace(run, last, every, None, metrics)
        rows.append(own)
    return np.stack(rows, axis=1), step
