"""What the Answer view shows of an optimum or of a log's estimate. Built in the background."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rlx.drawing.policy import DrawnPolicy, StateValues
from rlx.export.text import HINT, Section, counted, percent
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solving.estimate import Estimate
from rlx.solving.result import PolicyResult
from rlx.solving.solution import Solution, solve
from rlx.tui.explorer.answer.exact_view import drawn_policy
from rlx.tui.kit.numbers import readable

_MOST_LINES = 10
"""The most lines in each list of states in the details."""
_SEARCH_SECONDS = 15
"""The time limit of the search for a deterministic policy. It is short, since the user waits."""
_IN_OTHER_PANES = ("Policy", "More data")
"""The topics whose tables the summary leaves out."""


@dataclass(frozen=True)
class ShownAnswer:
    result: Solution | Estimate
    """The result that the summary and the details describe."""
    status: str
    title: str = ""
    policy: PolicyResult | None = None
    """The policy that is drawn: the result's own, or one of those that the result mixes."""

    @cached_property
    def summary(self) -> list[Section]:
        """The printed answer without its lists of states, which have panes of their own here."""
        return [
            each._replace(text="") if each.topic == "Budgets" and each.table else each
            for each in self.result.sections(_MOST_LINES)
            if each.topic != HINT and not (each.topic in _IN_OTHER_PANES and each.table)
        ]

    @cached_property
    def details(self) -> list[Section]:
        return [it for it in self.result.sections(_MOST_LINES, details=True) if it.topic != HINT]

    @cached_property
    def columns(self) -> dict[str, Floats]:
        """For the table of states: numbers by the states of the process."""
        if isinstance(self.policy, Estimate):
            return {"at stake": np.tile(self.policy.at_stake, self.policy.model.criterion.stages)}
        return self.policy.value_columns() if self.policy else {}

    @cached_property
    def drawn(self) -> DrawnPolicy | None:
        if isinstance(self.policy, Estimate):
            meaning = "where more data would help: the value that hangs on too few records there"
            return drawn_policy(self.policy, StateValues("at stake", meaning, self.policy.at_stake))
        return drawn_policy(self.policy, with_values=True) if self.policy else None

    def worked_out(self) -> "ShownAnswer":
        """Fill the slow caches now, so that no key waits for them, and return this answer."""
        _ = self.summary, self.columns, self.drawn
        if self.policy and isinstance(self.result, Solution):
            self.result.losses.at(0)
        return self


def answer_for(model: Model, caution: float | None) -> ShownAnswer:
    best = solve(model, caution=None if model.log is None else caution)
    if isinstance(best, Estimate):
        title = "Cautious policy" if best.caution else "Optimum of the bare frequencies"
        status = "This is an estimate from a log. More data would help where much is at stake."
        return ShownAnswer(best, status, title, best).worked_out()
    if best.status == "supremum":
        status = "Policies come as close to this value as you like, but none was found to earn it."
        return ShownAnswer(best, status).worked_out()
    return _policies_of(best)[0].worked_out()


def other_policies(model: Model) -> list[tuple[str, str, Callable[[], ShownAnswer]]]:
    """For a model with budgets: each policy's name, a description, and the job that shows it."""
    choices: list[tuple[str, str, Callable[[], ShownAnswer]]] = [
        (it.title, f"value {readable(it.policy.totals[model.objective.name])}", it.worked_out)
        for it in _policies_of(solve(model))
        if it.policy
    ]
    search = partial(_deterministic, model)
    return [*choices, ("Best deterministic policy", "meets the budgets, never randomises", search)]


def _policies_of(best: Solution) -> list[ShownAnswer]:
    """The optimum if it is one policy, and then those that it mixes."""
    status = "This policy is proved optimal. The arrows or a click select a state."
    if count := len(best.randomising):
        status = f"It randomises in {counted(count, 'state')}. M offers policies that do not."
    whole = [ShownAnswer(best, status, "Optimal policy", best)] * best.is_stationary
    parts = best.parts if len(best.parts) > 1 else []
    status = "The optimum is a mixture, and this is one of its policies. M shows the others."
    return whole + [
        ShownAnswer(best, status, f"Policy {at} of {len(parts)}: weight {percent(it.weight)}", it)
        for at, it in enumerate(parts, 1)
    ]


def _deterministic(model: Model) -> ShownAnswer:
    found = solve(model, deterministic=True, time_limit=_SEARCH_SECONDS)
    title = f"Best deterministic policy{' found' * (found.status != 'optimal')}"
    status = "It meets the budgets and never randomises. M goes back to the optimum."
    return ShownAnswer(found, status, title, found).worked_out()
