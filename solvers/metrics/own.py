"""A user's own metric: a function from the `Snapshot` of a step to one number."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from rlx.solvers.feedback.draws import RandomStreams
from rlx.solvers.feedback.observation import ExactObservation, Observation
from rlx.solvers.methods.method import State
from rlx.solvers.metrics.block import Block
from rlx.solvers.metrics.estimates import optimal_q, optimal_values
from rlx.solvers.problem.model import Model
from rlx.solvers.running.metric import Metric
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, unknown_name
from rlx.solvers.support.parameters import Settings
from rlx.solvers.support.user_code import blamed


class Snapshot:
    """One step of a run, as a user's metric sees it: exact values, and the method's state.

    `now["value_gap"]` is a field of the step's row, which may be a metric named before this one.

    >>> import rlx
    >>> def total_gap(now):
    ...     return now.previous + now["value_gap"]
    >>> trace = rlx.run("riverswim", "policy-iteration", steps=3, metrics=[total_gap])
    >>> bool(trace["total_gap"][-1] == trace["value_gap"].sum())
    True
    """

    def __init__(self, block: Block, index: int, previous: float) -> None:
        self._block, self._index, self._step = block, index, block.steps[index]
        self.t: int = self._step.loop.t
        self.model: Model = block.model
        """The true model."""
        self.previous = previous
        """This metric's value at the step before, and 0 at step 0."""

    def __getitem__(self, field: str) -> Any:
        if field not in self._block.columns:
            raise unknown_name("field", str(field), self._block.columns)
        return self._block[field][self._index].copy()

    @property
    def state(self) -> State:
        """The method's state before this step's update."""
        return self._step.loop.state.copy()

    @property
    def next_state(self) -> State:
        """The method's state after this step's update."""
        return self._step.following.state.copy()

    @property
    def p(self) -> Settings:
        """The run's parameters at this step."""
        return deepcopy(self._block.phase.settings_at(self.t))

    @cached_property
    def truth(self) -> Observation:
        """The exact evaluation of the policy that was played, under any feedback."""
        self._step.truth.policy.flags.writeable = False
        return ExactObservation(self._step.fresh(), RandomStreams(self._block.phase.seeds, self.t))

    @property
    def counts(self) -> Floats:
        """By pair, the draws before this step."""
        counts = self._step.counts
        return np.zeros(self.model.stages.pairs.total) if counts is None else counts.copy()

    @property
    def optimal_values(self) -> Floats:
        """V* by state, of the objective alone, whatever the budgets."""
        return optimal_values(self.model)

    @property
    def optimal_q(self) -> Floats:
        """Q* by pair, of the objective alone."""
        return optimal_q(self.model)


@dataclass(frozen=True)
class _Measure:
    name: str
    function: Callable[[Snapshot], Any]

    def __call__(self, block: Block) -> Floats:
        values = [float(block.before.get(self.name, 0.0))]
        for index in range(len(block.steps)):
            with blamed(f"The metric {self.name}"):
                value = self.function(Snapshot(block, index, values[-1]))
            if isinstance(value, np.ndarray | np.generic) and value.size == 1:
                value = value.item()
            if not isinstance(value, Real):
                found = (
                    f"shape {value.shape}"
                    if isinstance(value, np.ndarray)
                    else type(value).__name__
                )
                raise InputError(f"The metric {self.name} must return one number, not {found}.")
            values.append(float(value))
        block.sums[self.name] = np.array(values)
        return np.array(values[1:])


def own_metric(name: str, function: Callable[[Snapshot], Any]) -> Metric:
    """The column that a user's function makes. It is called at every step of every run."""
    title = name.replace("_", " ")
    return Metric(name, title[0].upper() + title[1:], _Measure(name, function), batched=False)
