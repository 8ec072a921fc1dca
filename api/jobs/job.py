"""Runs one method on one model, for a batch of parameter values at once."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rlx.solvers.feedback.draws import SEED
from rlx.solvers.methods.own import OwnMethod
from rlx.solvers.metrics.block import Block, Sums, row_type
from rlx.solvers.metrics.error import ErrorScale
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import optimum
from rlx.solvers.running.config import RunConfig
from rlx.solvers.running.loop import Step
from rlx.solvers.running.metric import Metric
from rlx.solvers.running.phase import Phase
from rlx.solvers.running.run import Run
from rlx.solvers.support.arrays import Floats, Rows
from rlx.solvers.support.errors import RlxError
from rlx.solvers.support.parameters import Values
from rlx.solvers.support.progress import portion, report, retitled
from rlx.solvers.theory.columns import BUILT_IN, columns_of
from rlx.solvers.tuning.presets import prepare, resolve

_BATCH_PAIRS = 16_000
"""The most state-action pairs, summed over a batch's runs, that stay in the processor's cache."""
_LARGEST_BATCH = 256
"""Beyond this many runs, NumPy's overhead for each call is already negligible."""
_STEPS_HELD, _NUMBERS_HELD = 24, 8_000_000
"""Steps are gathered until there are this many, or they hold this many numbers, and are then
measured together. One step of one run holds at most pairs × states numbers."""

LATE = 0.8
"""The *late* steps of a run are those from this share of its length on."""


class RunResult(NamedTuple):
    """What came of one run."""

    values: Values
    """The parameters' values, including those that the preset chose."""
    rows: Rows
    """The metrics at each kept step. After a failure they hold NaN, apart from t."""
    late_error: float = math.inf
    """The largest error over the late steps. Unlike the last error, it is not small by luck when
    the iterates oscillate."""
    steps_to_accuracy: float = math.inf
    """The step from which the error stayed within the accuracy, if that held for all late steps."""
    samples_to_accuracy: float = math.inf
    failure: RlxError | None = None

    @property
    def cause_of_failure(self) -> str | None:
        """The error that ended the run, or the overflow that spoilt it, if there was either."""
        if self.failure:
            return str(self.failure)
        rows = self.rows
        finite = np.isfinite(rows["value"]) & np.isfinite(rows["lambda"]).all(axis=-1)
        step = rows["t"][finite.argmin()]
        return None if finite[-1] else f"The numbers overflowed by step {step:.0f}."


def _absolute_error(block: Block) -> Floats:
    gained = block.model.objective.sign * block["value"]
    return ErrorScale.absolute(block.model).error(gained, block["slack"])


_ABSOLUTE_ERROR = Metric("error", "Absolute error", _absolute_error, log=True)


@dataclass(frozen=True, eq=False)
class Job:
    """One method on one model. A worker is sent it once, and then batches of given values."""

    model: Model
    config: RunConfig
    steps: int
    every: int
    _: KW_ONLY
    accuracy: float = 0.0
    absolute: bool = False
    """Whether the error is in the units of the signals, and not a share of optimum or budget."""
    against_optimum: bool = False
    """Whether the KL and λ gaps are to the optimum, and not to a regularised saddle point."""
    _chosen: dict[str, Values] = field(default_factory=dict, init=False)

    @property
    def user_code(self) -> dict[str, Any]:
        method = self.config.method
        metrics = {each.name: each for each in self.config.metrics if each.name not in BUILT_IN}
        return metrics | ({method.name: method} if isinstance(method, OwnMethod) else {})

    @property
    def batch_size(self) -> int:
        """How many runs to batch: enough to share NumPy's overhead, few enough to fit the cache."""
        model, config = self.model, self.config
        fitting = _BATCH_PAIRS // model.problem.pairs.total
        wanted = max(1, fitting, config.feedback.least_batch(model, config.given))
        return min(_LARGEST_BATCH, wanted) if config.can_batch else 1

    @cached_property
    def kept(self) -> Floats:
        """The steps whose rows are kept."""
        return np.append(np.arange(0.0, self.steps, self.every), self.steps)

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        """The fields of its rows."""
        columns = columns_of(self.config, of_method=False)
        return tuple(_ABSOLUTE_ERROR if self.absolute and x.name == "error" else x for x in columns)

    @property
    def row_type(self) -> np.dtype[np.void]:
        return row_type(self.metrics, len(self.model.constraints))

    def __call__(self, batch: Sequence[Values]) -> list[RunResult]:
        """A run's result for each set of given values. One failure does not affect the rest."""
        try:
            with retitled("Solving", lambda: None):
                optimum(self.model)
        except RlxError as error:
            return [self._failed(given, error) for given in batch]
        if together := self._as_one_batch(batch):
            return together
        outcomes = []
        for index, given in enumerate(batch):
            with portion("Running", index / len(batch), (index + 1) / len(batch)):
                outcomes += self._as_one_batch([given])
        return outcomes

    def _as_one_batch(self, batch: Sequence[Values]) -> list[RunResult]:
        """The results, or an empty list if these runs turn out not to work as one batch."""
        rows, members = self._blank(len(batch)), list(batch)
        try:
            with retitled("Choosing parameters", lambda: None):
                members = list(map(self._resolved, batch))
            scores = self._measure(self._run(members), rows)
        except RlxError as error:
            return [self._failed(members[0], error, rows[0])] if len(batch) == 1 else []
        return [] if scores is None else list(map(RunResult, members, rows, *scores.T.tolist()))

    def _resolved(self, given: Values) -> Values:
        """`given`, completed by the preset, whose choice is reused if only the seed differs."""
        key = repr({name: value for name, value in given.items() if name != SEED.name})
        if key not in self._chosen:
            self._chosen.clear()
            config = replace(self.config, given=given)
            # Reuse the cached declarations, which take a tenth of a tiny run's time to make.
            vars(config)["parameters"] = self.config.parameters
            self._chosen[key] = resolve(self.model, config)
        return self._chosen[key] | given

    def _run(self, members: list[Values]) -> Run:
        model, config = self.model, self.config
        if not config.changes:
            return Run.of(model, config, *members)
        alone = [prepare(model, replace(config, given=values)) for values in members]
        starts = sorted({phase.start for run in alone for phase in run.phases})
        phases = (Phase(model, config, t, [x.phase_at(t).values for x in alone]) for t in starts)
        return Run(model, config, tuple(phases))

    def _measure(self, run: Run, rows: Rows) -> Floats | None:
        """Take all steps, and fill in `rows`, of shape (runs, kept steps).

        Gives each run's late error, and its steps and samples to the accuracy, as (runs, 3). Gives
        None if the batched runs would differ from the same runs done singly (see
        `Run.can_run_as_batch`).
        """
        settled, sums, filled = np.full((len(rows), 2), np.inf), Sums(), 0
        late_error = np.zeros(len(rows))
        for phase, steps in self._blocks(run):
            if not run.can_run_as_batch:
                return None
            t = np.arange(steps[0].loop.t, steps[-1].following.t)
            kept = (t % self.every == 0) | (t == self.steps)
            block = Block(phase, steps, sums, kept, against_optimum=self.against_optimum)
            fresh, sums = block.rows(self.metrics).reshape(-1, len(rows)), block.sums_at(-1)
            rows[:, filled : filled + len(fresh)] = fresh.T
            filled += len(fresh)
            late = block["error"][t >= LATE * self.steps]
            late_error = np.maximum(late_error, late.max(axis=0, initial=0.0))
            if self.accuracy:
                _update_settling(settled, block, self.accuracy)
        settled[late_error > self.accuracy] = np.inf
        return np.column_stack([late_error, settled])

    def _blocks(self, run: Run) -> Iterator[tuple[Phase, list[Step]]]:
        """The steps in blocks, each within one phase, since single steps are slow to measure."""
        gathered: list[Step] = []
        pairs = self.model.problem.pairs
        size = len(run.phases[0].members) * pairs.total * len(pairs.sizes)
        least = min(_STEPS_HELD, _NUMBERS_HELD // size)
        # The counts of sampled transitions fill the cache, and only extra metrics may need them.
        drops_counts = self.config.feedback.is_sampled and not self.config.metrics
        for phase, steps in run.walk(run.start(), self.steps):
            report("Running", steps[0].loop.t / (self.steps + 1))
            gathered += map(Step.without_counts, steps) if drops_counts else steps
            following = steps[-1].following.t
            ended = following > self.steps or run.phase_at(following) is not phase
            if ended or len(gathered) >= least:
                yield phase, gathered
                gathered = []

    def _blank(self, count: int) -> Rows:
        rows = np.full((count, len(self.kept)), np.nan, self.row_type)
        rows["t"] = self.kept
        return rows

    def _failed(self, values: Values, error: RlxError, rows: Rows | None = None) -> RunResult:
        # A copy has no traceback, which would keep the run's arrays alive.
        return RunResult(values, self._blank(1)[0] if rows is None else rows, failure=copy(error))


def _update_settling(settled: Floats, block: Block, accuracy: float) -> None:
    """Update `settled` in place with a further block of steps.

    `settled` has shape (runs, 2): the step and the sample count since which the error has stayed
    within `accuracy`. Both are infinite if the latest error is not within it.
    """
    error, t, samples = (block[x].reshape(len(block.steps), -1) for x in ("error", "t", "samples"))
    stays = np.logical_and.accumulate(error[::-1] <= accuracy)[::-1]
    first, runs = stays.argmax(axis=0), np.arange(len(settled))
    here = np.where(stays[-1, :, None], np.stack([t[first, runs], samples[first, runs]], 1), np.inf)
    settled[:] = np.where(stays[0, :, None], np.minimum(settled, here), here)
