"""A constrained MDP."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rlx.solvers.criteria import Criterion
from rlx.solvers.criteria.process import Process
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.mdp.stages import Stages
from rlx.solvers.problem.branches import Branches
from rlx.solvers.problem.constraint import Constraint, Constraints, parsed_constraints
from rlx.solvers.problem.layout import Layout
from rlx.solvers.problem.log import Log
from rlx.solvers.problem.problem import Problem
from rlx.solvers.problem.timing import TimedSignals, Timing
from rlx.solvers.support.arrays import Bools, Floats, Ints, frozen
from rlx.solvers.support.errors import (
    InputError,
    MissingOption,
    listed,
    option,
    quoted,
    unknown_name,
)

MOST_CONSTRAINTS = 64
"""Work grows with the cube of their number."""


class Objective(NamedTuple):
    """The signal that is maximised, or with the sign −1 minimised."""

    name: str = "reward"
    sign: float = 1.0


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An MDP and the question that is asked of it; `rlx.load` makes one.

    The question is to maximise the total of `reward` under the `criterion`, from the distribution
    `start` of shape (states,), subject to the `constraints`. `reward` and each of `signals` have
    shape (pairs,): an expected amount for each available state and action. A model never changes.
    """

    dynamics: Dynamics
    reward: Floats
    criterion: Criterion
    start: Floats
    start_name: str
    """A state's label, `uniform`, or a few words on where the distribution came from."""
    signals: Mapping[str, Floats] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    objective: Objective = field(default_factory=Objective)
    """What `reward` is to the user. When a cost is minimised, `reward` is its negative."""
    name: str = "model"
    layout: Layout | None = None
    suggested_tau: float | None = None
    """Set by built-ins: the regularisation weight τ that best shows their `textbook` run."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The file's columns or graph's attributes that were not read as signals, each with why."""
    groups: Mapping[str, Ints] = field(default_factory=dict)
    """Named sets of states, such as the labels of a model checker's file."""
    until: tuple[str, ...] = ()
    """The states and groups that the user has made terminal. `dynamics` already shows that."""
    branches: Branches | None = None
    """Each transition's own amounts, if a signal differs between the transitions of one pair."""
    timing: Timing = field(default_factory=Timing)
    log: Log | None = None
    """Set if the probabilities are only the frequencies in these records."""
    allowed: Bools | None = None
    """Under a horizon, the pairs of the process that `restricted` has kept."""
    is_built_in: bool = False
    encoding: str | None = None
    """The encoding that the user gave for the model's file. A policy's file is read in it too."""
    columns: Any = None
    """The headings that the user named for the model's table. A policy's table may have them."""

    def __post_init__(self) -> None:
        for array in (self.reward, self.start, *self.signals.values()):
            frozen(array)
        if len(self.constraints) > MOST_CONSTRAINTS:
            raise InputError(
                f"{len(self.constraints)} constraints are given; the limit is {MOST_CONSTRAINTS}."
            )
        for constraint in self.constraints:
            if constraint.signal not in self.all_signals:
                raise self.no_signal(constraint.signal)
        by_step = self.dynamics.step is not None or self.timing.step_signals
        if by_step and not self.criterion.has_steps:
            raise MissingOption(
                f"This model depends on the step, so it needs {option('horizon', 'H')}.", "horizon"
            )

    def __getstate__(self) -> dict[str, object]:
        """Pickle only the fields. A worker process recomputes the cached properties."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def refuse_log(self, answer: str) -> None:
        """Refuse to give an exact `answer`, such as "A frontier", from observed frequencies."""
        if self.log is not None:
            raise InputError(
                f"{answer} needs known probabilities. From a log it would pick the actions that "
                "were lucky, and promise too much. solve and evaluate give estimates with a bound."
            )

    def no_signal(self, name: str) -> InputError:
        """The error for a name that is not one of the signals."""
        for column, why in self.left_out.items():
            if column.casefold() == name.casefold():
                return InputError(f"{quoted(column)} is not a signal: {why}.")
        return unknown_name("signal", name, self.signals)

    def __repr__(self) -> str:
        limits = "".join(f", {constraint}" for constraint in self.constraints)
        return f"<Model {self.name}: {self.dynamics.state_count} states, {self.criterion}{limits}>"

    def _repr_html_(self) -> str:
        dynamics, sense = self.dynamics, "maximise" if self.objective.sign > 0 else "minimise"
        facts = {
            "states": f"{dynamics.state_count:,}: {listed(dynamics.state_labels, 8)}",
            "actions": listed(dynamics.action_labels, 8),
            "transitions": f"{dynamics.transition_count:,}",
            "signals": listed(self.all_signals),
            "objective": f"{sense} {self.objective.name}",
            "criterion": str(self.criterion),
            "start": self.start_name,
            "budgets": listed(map(str, self.constraints)) or "none",
        }
        row = '<tr><th>{}</th><td style="text-align: left">{}</td></tr>'
        rows = "".join(row.format(name, html.escape(text)) for name, text in facts.items())
        return f"<table><caption>{html.escape(self.name)}</caption>{rows}</table>"

    @property
    def states(self) -> list[str]:
        """The states' labels, in the order of the rows of a policy."""
        return list(self.dynamics.state_labels)

    @property
    def actions(self) -> list[str]:
        """The actions' labels, in the order of the columns of a policy."""
        return list(self.dynamics.action_labels)

    @property
    def gamma(self) -> float:
        return self.criterion.gamma

    @cached_property
    def all_signals(self) -> Mapping[str, Floats]:
        """The objective, then the other signals, with the user's sign: a cost is not negated."""
        return {self.objective.name: self.objective.sign * self.reward + 0.0, **self.signals}

    @cached_property
    def stages(self) -> Stages:
        """The states and pairs by which policies, visits and values are laid out."""
        return Stages(self.dynamics, self.criterion.stages, self.allowed)

    @cached_property
    def _timed_signals(self) -> TimedSignals:
        return TimedSignals(
            self.criterion, self.stages, self.all_signals, self.branches, self.timing
        )

    def counted(self, name: str) -> Floats:
        """A signal's amounts, adjusted so that their dot product with an occupancy is its total.

        They have the user's sign, and include amounts by step, terminal values and, in continuous
        time, the discount until the jump. There is one for each of the model's pairs or, if
        anything depends on the step, for each pair of the process.
        """
        return self._timed_signals.counted(name)

    def paid(self, name: str, pair: Ints, branch: Ints) -> Floats:
        """What single transitions pay of a signal, with no discount and no terminal value.

        `pair` numbers them as the process does, and `branch` as `all_branches` does.
        """
        return self._timed_signals.paid(name, pair, branch)

    @cached_property
    def rows(self) -> Floats:
        """The counted objective, then each bounded signal, signed so that more is better."""
        signs = [self.objective, *((each.signal, each.sign) for each in self.constraints)]
        return frozen(np.stack([sign * self.counted(name) + 0.0 for name, sign in signs]))

    @cached_property
    def absolute_rows(self) -> Floats:
        return frozen(np.abs(self.rows))

    @cached_property
    def bounds(self) -> Floats:
        """For each constraint, the least total that its row of `rows` must have."""
        return frozen(np.array([each.sign * each.budget for each in self.constraints]))

    @cached_property
    def process(self) -> Process:
        """The `Process` that evaluates policies and plans under the criterion."""
        return self.process_for(self.rows)

    def process_for(self, signals: Floats) -> Process:
        """The model's process, with `signals` in place of `rows`."""
        time = self._timed_signals.time_steps
        return self.criterion.process(self.dynamics, self.start, signals, time)

    @cached_property
    def problem(self) -> Problem:
        """What a method may know: the signals and budgets, without the transitions."""
        process, bounds = self.process, np.append(0.0, self.bounds)
        unit = process.unit_signal
        margins = self.rows if unit is None else self.rows - bounds[:, None] * unit
        objectives, offsets = frozen(process.per_step(margins)), -bounds if unit is None else None
        return Problem(process.pairs, objectives, self.constraints, self.criterion, offsets)

    def all_branches(self) -> Branches:
        """The ways in which each pair can turn out."""
        return self._timed_signals.branches

    def restricted(self, allowed: Bools) -> "Model":
        """The same model with only the allowed pairs of the process, in their order.

        Each state of the process must keep one pair.
        """
        if self.criterion.has_steps:
            kept = (
                np.ones(len(allowed), dtype=bool) if self.allowed is None else self.allowed.copy()
            )
            kept[kept.copy()] = allowed
            return replace(self, allowed=kept)
        flows = {name: flow[allowed] for name, flow in self.timing.flows.items()}
        return replace(
            self,
            dynamics=self.dynamics.restricted(allowed),
            reward=self.reward[allowed],
            signals={name: amounts[allowed] for name, amounts in self.signals.items()},
            branches=self.branches and self.all_branches().restricted(allowed),
            timing=replace(self.timing, flows=flows),
        )

    def with_start(self, start: str) -> "Model":
        """The same model, started in the state of that label or, for `uniform`, anywhere."""
        return replace(self, start=start_distribution(self.dynamics, start), start_name=start)

    def with_constraints(self, constraints: Constraints) -> "Model":
        """The same model, with these constraints in place of its own on the same signals."""
        given = parsed_constraints(constraints)
        bounds = [(each.signal, each.sense) for each in given]
        for signal, sense in bounds:
            if bounds.count((signal, sense)) > 1:
                raise InputError(f"{quoted(signal)} is given two {sense} budgets; keep one.")
        order = list(dict.fromkeys(each.signal for each in (*self.constraints, *given)))
        replaced = {each.signal for each in given}
        kept = [each for each in self.constraints if each.signal not in replaced]
        if not self.constraints:
            return replace(self, constraints=tuple(given))
        merged = sorted(kept + given, key=lambda each: order.index(each.signal))
        return replace(self, constraints=tuple(merged))


def start_distribution(dynamics: Dynamics, start: str) -> Floats:
    if start == "uniform":
        return np.full(dynamics.state_count, 1 / dynamics.state_count)
    distribution = np.zeros(dynamics.state_count)
    distribution[dynamics.state_labels.index(start, "start state")] = 1.0
    return distribution
