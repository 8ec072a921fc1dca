"""What the Answer view shows of an optimum or of an estimate from a log. Workers make these."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from rlx.drawing.policy import DrawnPolicy, StateValues
from rlx.export.table import Result
from rlx.export.text import Section, counted, percent
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solving.estimate import CAUTION, Estimate, estimate_best
from rlx.solving.result import PolicyResult
from rlx.solving.solution import Solution, solve
from rlx.tui.explorer.answer import state_tables as tables
from rlx.tui.explorer.answer.exact_view import drawn_policy
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.table import Columns

_MOST_LINES = 10
"""Of each list of states in the details."""
_MOST_PLACES = 200
"""Of those where more data would help."""
_SEARCH_SECONDS = 15
"""For a deterministic policy. Someone who watches the screen waits less long than a script."""
_IN_OTHER_PANES = ("Policy", "More data")
"""The topics whose tables the summary leaves out."""

PolicyChoice = tuple[str, str, Callable[[], "ShownAnswer"]]
"""A name, a description, and the job that gives the answer with that policy on show."""


class ShownPolicy(NamedTuple):
    title: str
    result: PolicyResult
    drawn: DrawnPolicy
    columns: dict[str, Floats]
    """For the table of states: numbers by the states of the process."""


class SideTable(NamedTuple):
    """The arguments of `TablePane.set_table`, for the pane beside the answer."""

    title: str
    table: Columns
    note: str = ""
    foot: str = ""
    empty: str = ""


class ShownAnswer(ABC):
    options: tuple[str, ...] = ()
    """Those with which `rlx solve` gives the result."""

    def __init__(
        self, result: Solution | Estimate, policy: ShownPolicy | None, status: str
    ) -> None:
        self.result, self.policy, self.status = result, policy, status
        self.summary = [
            each._replace(text="") if each.topic == "Budgets" and each.table else each
            for each in result.sections(_MOST_LINES)
            if each.topic != "Next" and not (each.topic in _IN_OTHER_PANES and each.table)
        ]
        """The printed answer without its lists of states, which have panes of their own here."""

    @cached_property
    def details(self) -> list[Section]:
        return [it for it in self.result.sections(_MOST_LINES, details=True) if it.topic != "Next"]

    @abstractmethod
    def side_table(self, state: int, step: int) -> SideTable: ...

    @abstractmethod
    def other_policies(self) -> list[PolicyChoice]: ...

    def state_in_side_table(self, row: int) -> int | None:
        """The state that a row is about, unless all are about the selected one."""
        return None

    def export(self, what: str) -> Result:
        """The `policy`, the states' `values` or the `actions`' Q. A draw is exported whole."""
        is_draw = len(self.result.mixed.parts) > 1
        result = self.result if is_draw or self.policy is None else self.policy.result
        if what == "policy":
            return result.policy_table
        return result.value_table() if what == "values" else result.action_table()


class ShownOptimum(ShownAnswer):
    def __init__(self, best: Solution, shown: int = 0) -> None:
        """`shown` picks among the optimum and the policies that it mixes."""
        self.best, policy = best, None
        answer = self._answer()
        if best.status != "supremum":
            title, result = self._policy(answer, shown)
            policy = ShownPolicy(title, result, drawn_policy(result, True), result.value_columns())
            best.losses.at(0)  # The solves that this takes belong beside the page's work.
        super().__init__(answer, policy, self._status(shown))

    def side_table(self, state: int, step: int) -> SideTable:
        if self.policy is None:
            return SideTable("", {})
        model, drawn = self.best.model, self.policy.drawn
        table = tables.actions_by_worth(drawn, self.best.losses, state, step)
        value = self.policy.columns["value"][step * model.dynamics.state_count + state]
        title, note = tables.state_title(model, state, step), f"value {readable(value)}"
        foot = "Q is net of the prices λ" * bool(model.constraints)
        return SideTable(title, table, note, foot, tables.no_actions(model, state))

    def other_policies(self) -> list[PolicyChoice]:
        name = self.best.model.objective.name
        choices: list[PolicyChoice] = [
            (title, f"value {readable(result.totals[name])}", partial(ShownOptimum, self.best, at))
            for at, (title, result) in enumerate(self._policies)
        ]
        if self.best.model.constraints:
            search = partial(ShownDeterministic, self.best)
            choices.insert(
                1, ("Best deterministic policy", "meets the budgets, never randomises", search)
            )
        return choices

    def _answer(self) -> Solution:
        return self.best

    def _policy(self, answer: Solution, shown: int) -> tuple[str, PolicyResult]:
        return self._policies[shown]

    @cached_property
    def _policies(self) -> list[tuple[str, PolicyResult]]:
        """The optimum if it is one policy, and then those that it mixes."""
        best = self.best
        parts = best.parts if len(best.parts) > 1 and best.status != "supremum" else []
        whole: list[tuple[str, PolicyResult]] = [("Optimal policy", best)] * best.is_stationary
        return whole + [
            (f"Policy {index} of {len(parts)}: weight {percent(part.weight)}", part)
            for index, part in enumerate(parts, 1)
        ]

    def _status(self, shown: int) -> str:
        best = self.best
        if best.status == "supremum":
            return (
                "Policies come as close to this value as you like, but none was found to earn it."
            )
        if not best.is_stationary:
            return (
                f"The optimum draws one of {len(best.parts)} policies at the start. M shows each."
            )
        if shown:
            return "The optimum mixes this policy with others; alone, it may break a budget."
        if count := len(best.randomising):
            where = counted(count, "state")
            return f"The optimum randomises in {where}. M offers policies that do not."
        return "This policy is proved optimal. The arrows or a click select a state."


class ShownDeterministic(ShownOptimum):
    """The best policy that never randomises. Its Q and losses are those of the optimum."""

    options = ("--deterministic", "--time-limit", str(_SEARCH_SECONDS))

    def _answer(self) -> Solution:
        found: Solution = solve(self.best.model, deterministic=True, time_limit=_SEARCH_SECONDS)
        return found

    def _policy(self, answer: Solution, shown: int) -> tuple[str, PolicyResult]:
        return f"Best deterministic policy{' found' * (answer.status != 'optimal')}", answer

    def _status(self, shown: int) -> str:
        return "This policy meets the budgets and never randomises. M goes back to the optimum."


class ShownEstimate(ShownAnswer):
    def __init__(self, estimate: Estimate) -> None:
        self.estimate, self._places = estimate, estimate.more_data(_MOST_PLACES)
        meaning = "where more data would help: the value that hangs on too few records there"
        at_stake = StateValues("at stake", meaning, estimate.at_stake)
        drawn = drawn_policy(estimate, False, at_stake)
        by_step = {at_stake.name: np.tile(at_stake.values, estimate.model.criterion.stages)}
        title = "Cautious policy" if estimate.caution else "Optimum of the bare frequencies"
        status = "This is an estimate from a log. More data would help where much is at stake."
        super().__init__(estimate, ShownPolicy(title, estimate, drawn, by_step), status)
        if estimate.caution not in (None, CAUTION.default):
            self.options = (CAUTION.flag, CAUTION.text(estimate.caution))

    def side_table(self, state: int, step: int) -> SideTable:
        table = {name: self._places[name] for name in ("state", "action", "records")}
        return SideTable("More data would help", table, empty="No action needs more records.")

    def state_in_side_table(self, row: int) -> int:
        return self.estimate.model.dynamics.state_labels.index(self._places["state"][row])

    def other_policies(self) -> list[PolicyChoice]:
        model, caution = self.estimate.model, self.estimate.caution or CAUTION.default
        return [
            ("Cautious policy", "needs evidence to change", partial(answer_for, model, caution)),
            ("Optimum of the frequencies", "trusts every record", partial(answer_for, model, 0.0)),
        ]


def answer_for(model: Model, caution: float | None) -> ShownAnswer:
    if model.log is not None:
        return ShownEstimate(estimate_best(model, caution))
    return ShownOptimum(solve(model))
