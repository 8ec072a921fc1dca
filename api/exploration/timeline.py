"""A run that can be stepped back and forth, in bounded memory.

Steps are pure, so any step is found again by replaying from a checkpoint.
"""

from collections import deque
from collections.abc import Callable
from copy import copy, deepcopy
from time import thread_time
from typing import NamedTuple

import numpy as np

from rlx.solvers.metrics.block import Block, Sums, row_type
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.metrics.history import History
from rlx.solvers.running.config import RunConfig
from rlx.solvers.running.loop import LoopState, Step
from rlx.solvers.running.phase import Phase
from rlx.solvers.running.run import Run
from rlx.solvers.support.arrays import Bools, Rows
from rlx.solvers.support.progress import listening, report
from rlx.solvers.theory.columns import columns_of
from rlx.solvers.theory.proof import ENVELOPE

_CHECKPOINT_BYTES = 96 * 2**20
_MOST_CHECKPOINTS, _MOST_RECENT = 2048, 256
"""Limits on the evenly spaced checkpoints, and on those of the latest steps. The second kind makes
a step back instant."""

Test = Callable[[Rows], Bools]
"""Says of each row whether to stop there."""


class Checkpoint(NamedTuple):
    loop: LoopState
    sums: Sums


class Timeline:
    """A run with a cursor, the history of its rows, and checkpoints from which to replay."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.columns = tuple(dict.fromkeys([*columns_of(run.config), ENVELOPE]))
        self.history = History(row_type(self.columns, len(run.model.constraints)))
        self.checkpoints = {0: Checkpoint(run.start(), {})}
        self.seconds, self.timed_steps = 0.0, 0
        """Processor time spent on steps, and how many they were."""
        self.step: Step
        self.row: Rows
        self.here: Checkpoint
        """The step under the cursor, its numbers and its checkpoint, from the first `seek` on."""
        self._spacing = 1
        self._recent: deque[Checkpoint] = deque()

    @property
    def t(self) -> int:
        return self.step.loop.t

    @property
    def phase(self) -> Phase:
        return self.run.phase_at(self.t)

    @property
    def config(self) -> RunConfig:
        return self.run.config

    def seek(self, target: int, until: Test | None = None) -> None:
        """Go to `target`, or only to the first row on the way there that passes `until`."""
        loop, sums = self.nearest_checkpoint(min(target, self.history.count))
        began = thread_time()
        for phase, steps in self.run.walk(loop, target):
            self.seconds += thread_time() - began
            self.timed_steps += len(steps)
            block = Block(phase, steps, sums)
            rows = block.rows(self.columns)
            passed = np.flatnonzero(until(rows) & (rows["t"] > self.t)).tolist() if until else []
            count = passed[0] + 1 if passed else len(steps)
            sums = block.sums_at(count)
            self._record(block, rows[:count])
            if passed or self.t == target:
                return
            report("Stepping", (self.t - loop.t) / (target - loop.t))
            began = thread_time()

    def redirect(self, run: Run) -> None:
        """Follow a run that differs from the present one from the current step on."""
        here, phase = self.here, run.phase_at(self.t)
        # Try one step and the reference point first, so that a failure leaves the history intact.
        start = Checkpoint(run.start(), {}) if self.t == 0 else here
        next(run.walk(start.loop, self.t)), gaps_of(phase)
        self.run = run
        self.history.forget_from(self.t)
        self.checkpoints = {t: each for t, each in self.checkpoints.items() if t < self.t}
        self.checkpoints[self.t] = start
        self._recent.clear()
        with listening(None):
            self.seek(self.t)

    def copy(self) -> "Timeline":
        twin = copy(self)
        twin.history, twin.checkpoints = deepcopy(self.history), dict(self.checkpoints)
        twin._recent = self._recent.copy()
        return twin

    def matches_history(self, replayed: Rows) -> bool:
        """Whether `replayed` matches the first rows of the earliest buckets, up to rounding."""
        shown = self.history.buckets[0, : len(replayed)]
        return all(
            np.allclose(replayed[field], shown[field], rtol=1e-6, atol=1e-12, equal_nan=True)
            for field in ("value", "lambda")
        )

    def nearest_checkpoint(self, t: int) -> Checkpoint:
        """The latest checkpoint at or before step `t`."""
        kept = self.checkpoints[max(at for at in self.checkpoints if at <= t)]
        near = (each for each in self._recent if kept.loop.t < each.loop.t <= t)
        return max(near, key=lambda each: each.loop.t, default=kept)

    def _record(self, block: Block, rows: Rows) -> None:
        """Add the steps of `rows` to the history and checkpoints, and move the cursor."""
        steps = block.steps[: len(rows)]
        self.history.extend(rows[self.history.count - steps[0].loop.t :])
        self.step, self.row = steps[-1], rows[-1]
        limit = max(4, min(_MOST_CHECKPOINTS, _CHECKPOINT_BYTES // self.step.following.nbytes))
        passed = [Checkpoint(step.loop, block.sums_at(i)) for i, step in enumerate(steps)]
        self.here = passed[-1]
        self.checkpoints |= {c.loop.t: c for c in passed if c.loop.t % self._spacing == 0}
        while len(self.checkpoints) > limit:
            self._spacing *= 2
            self.checkpoints = {t: c for t, c in self.checkpoints.items() if t % self._spacing == 0}
        if self._recent and self._recent[-1].loop.t == steps[0].loop.t:
            self._recent.pop()
        self._recent.extend([*passed, Checkpoint(self.step.following, block.sums_at(len(rows)))])
        while len(self._recent) > min(_MOST_RECENT, max(3, limit // 2)):
            self._recent.popleft()
