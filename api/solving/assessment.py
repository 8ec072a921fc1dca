"""What a user's own policy earns, how far that is from the optimum, and where it loses."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rlx.export.policy import state_columns
from rlx.export.table import Columns, Table
from rlx.export.text import DIGITS, Readable, Section, number
from rlx.instances.policies import read_mixture
from rlx.running import described
from rlx.solvers.answer.folding import largest
from rlx.solvers.answer.followed import FollowedPolicy, MixedPolicy
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.certificate import TOLERANCE
from rlx.solvers.reference.mixture import budget_tolerance
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import RlxError
from rlx.solving import wording
from rlx.solving.result import PolicyResult
from rlx.solving.solution import Solution, solve

_LOSSES_IN_JSON = 100
"""The JSON record lists this many of the states that lose most. `loss_table` has them all."""


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(PolicyResult, Readable):
    """The exact totals of one policy. `slack` and `met` have an entry for each constraint.

    As a table it has a line for each signal.
    """

    model: Model
    _mixed: MixedPolicy

    def __repr__(self) -> str:
        return f"<Assessment of a policy on {self.model.name}: value {self.value:.10g}>"

    @property
    def mixed(self) -> MixedPolicy:
        return self._mixed

    @property
    def value(self) -> float:
        return self.totals[self.model.objective.name]

    @cached_property
    def slack(self) -> Floats:
        """How much of each budget is left; 0 where that is only rounding."""
        slacks = []
        for each in self.model.constraints:
            slack = each.sign * (self.totals[each.signal] - each.budget)
            size = self.mixed.size(self.model.counted(each.signal)) + abs(each.budget)
            slacks.append(0.0 if abs(slack) <= self._rounding * size else slack)
        return np.array(slacks)

    @property
    def met(self) -> Bools:
        """Whether each budget is met."""
        return self.slack >= 0

    @property
    def optimum(self) -> Solution | None:
        """The model's optimum; None if it has none, and then `remark` says why."""
        return self._solved if isinstance(self._solved, Solution) else None

    @property
    def remark(self) -> str:
        return "" if self.optimum else f"There is no optimum to compare with. {self._solved}"

    @property
    def value_gap(self) -> float:
        """By how much the optimum is better. Only a policy that breaks a budget can beat it."""
        if self.optimum is None:
            return math.nan
        gap = self.model.objective.sign * (self.optimum.value - self.value)
        return 0.0 if abs(gap) <= self._rounding * self.mixed.size(self.model.rows[0]) else gap

    @cached_property
    def lost(self) -> Floats:
        """Each state's part in `value_gap`, with each budget's slack counted at its price."""
        return self._by_step(self.mixed.mean(self.losses.lost_by))

    def losing_states(self, most: int | None = None) -> Ints:
        """The states that lose, the worst first, each as step × state_count + state."""
        lost = self.lost.ravel()
        states = np.flatnonzero(lost > 0)
        return states[largest(lost[states], most)]

    def loss_table(self, most: int | None = None) -> Columns:
        """The states in which the policy loses, the worst first."""
        states = self.losing_states(most)
        return Columns(
            state_columns(self.model, states),
            lost=self.lost.ravel()[states],
            visits=self.mixed.visits[states],
            policy=list(map(self.policy_table.text, states.tolist())),
        )

    def table(self) -> Table:
        best = self.optimum.totals if self.optimum else dict.fromkeys(self.totals, math.nan)
        return {
            "signal": list(self.totals),
            "total": list(self.totals.values()),
            "at_optimum": list(best.values()),
        }

    def record(self) -> Mapping[str, Any]:
        return {
            "value": self.value,
            "slack": self.slack,
            "value_gap": self.value_gap,
            "feasible": self.met.all(),
            **self._totals_record(),
            "optimum": self.optimum and self.optimum.value,
            "remark": self.remark,
            "losses": self.loss_table(_LOSSES_IN_JSON).record()["rows"] if self.optimum else [],
            "model": described(self.model),
        }

    def sections(self, top: int = wording.TOP.default, details: bool = False) -> list[Section]:
        """The value beside the optimum, the budgets, and the `top` states that lose most.

        `details` adds more digits, and each state's value and Q.
        """
        digits, model = wording.digits_for(details), self.model
        value = number(self.value, digits, scale=self.mixed.size(model.rows[0]))
        headline = f"Value: {value} ({wording.objective_total(model)}). {self.standing(digits)}"
        sections = [Section(headline, topic="Answer")]
        sections += [Section(text, topic="Answer") for text in wording.mean_over_starts(self)]
        if model.constraints:
            table = {**wording.budget_columns(self), "unused": self.slack, "met": self.met}
            sections.append(Section("", table, "Budgets"))
        sections += [*wording.other_totals(self), *wording.endings(self, top, digits)]
        if self.optimum and top:
            sections += self._loss_sections(top, digits)
            sections += [wording.states(self, top)] if details else []
        return wording.with_digits(sections, digits)

    def standing(self, digits: int = DIGITS) -> str:
        """How the value compares with the optimum, in a sentence or two."""
        if (best := self.optimum) is None:
            return self.remark
        gap, name = self.value_gap, "optimum" if best.status == "optimal" else "bound"
        broken = "" if self.met.all() else " It breaks a budget."
        if math.isnan(gap):
            return f"It has no value, since it gains and loses for ever.{broken}"
        if gap == 0:
            return f"That equals the {name}.{broken}"
        distance = f"{wording.gap_text(gap, best.value, digits)} {'worse' if gap > 0 else 'better'}"
        return f"That is {distance} than the {name}, {number(best.value, digits)}.{broken}"

    def _loss_sections(self, top: int, digits: int) -> Iterator[Section]:
        if not len(states := self.losing_states(top)):
            if self.value_gap > 0:
                text = "No action loses at the optimum's prices: the gap is from unspent budget."
                yield Section(text, topic="Losses")
            return
        text = "The states where it loses most:"
        if self.model.constraints:
            lost = number(float(self.lost.sum()), digits)
            text = f"With each budget counted at its price, it loses {lost} in all, and most here:"
        best = wording.best_actions(self, states)["best action"]
        yield Section(text, self.loss_table(top) | {"best action": best}, "Losses")

    @property
    def _rounding(self) -> float:
        """The share of a total that counts as rounding error; at least what the solver allows."""
        least = 0.0 if self.model.process.mixtures_are_stationary else TOLERANCE / 100
        return max(4 * budget_tolerance(self.model), least)

    @cached_property
    def _solved(self) -> Solution | str:
        try:
            return solve(self.model)
        except RlxError as error:
            return str(error)


def mixed_policy(model: Model, given: Any) -> MixedPolicy:
    """A policy in any of the forms that `evaluate` takes, checked against the model."""
    if isinstance(given, str) and given == "optimal":
        return solve(model).mixed
    if isinstance(given, PolicyResult) and given.model is model:
        return given.mixed
    return MixedPolicy(
        [(w, FollowedPolicy(model, policy)) for w, policy in read_mixture(model, given)]
    )
