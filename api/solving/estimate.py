"""Offline results from a log of transitions: a cautious policy, and estimates of its totals.

The *logged practice* is the behaviour policy, and the *bare frequencies* are the empirical model,
whose probabilities and amounts are the log's frequencies and means.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np

from rlx.export.table import Columns, Table
from rlx.export.text import DIGITS, ROUNDING, Readable, Section, counted, number, percent
from rlx.running import described
from rlx.solvers.answer.folding import largest
from rlx.solvers.answer.followed import FollowedPolicy, MixedPolicy
from rlx.solvers.offline.cautious import cautious_policy
from rlx.solvers.offline.cross_fitting import EstimatedTotal, cross_fitted
from rlx.solvers.offline.fit import FEW_RECORDS, Fit, Prediction
from rlx.solvers.offline.records import Records
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.outcome import Outcome
from rlx.solvers.reference import optimum
from rlx.solvers.support.arrays import Bools, Floats
from rlx.solvers.support.errors import Infeasible, InputError, RlxError
from rlx.solvers.support.parameters import Real
from rlx.solving import wording
from rlx.solving.result import PolicyResult

CAUTION = Real(
    "caution",
    "For a log: how much evidence an action needs to replace the logged practice. With 0, the "
    "policy is the optimum of the bare frequencies.",
    1.0,
    low=0,
    high=100,
)
ASSUMPTION = (
    "This assumes that the state holds whatever the logged decisions depended on. If they also "
    "depended on something that the log lacks, the estimate may be wrong by any amount."
)
_OWN_POLICY = "The estimate is too hopeful if the policy was chosen from these same records."
_PAIRS_SHOWN = 5
_PAIRS_IN_JSON = 100
_NOTABLE_SHARE = 0.0005
"""A smaller `uncovered_share` is not worth a sentence."""


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(PolicyResult, Readable):
    """A policy's totals, estimated from records of a log that were not used to choose it.

    `bound` and `budget_bounds` each hold with 95% confidence. As a table it is the policy.
    """

    model: Model
    _prediction: Prediction
    _estimates: Mapping[str, EstimatedTotal]
    caution: float | None
    """None if the policy is the user's own."""

    status = "estimated"

    def __repr__(self) -> str:
        return f"<Estimate on {self.model.name}: value {self.value:.4g}, bound {self.bound:.4g}>"

    @cached_property
    def mixed(self) -> MixedPolicy:
        prediction = self._prediction
        followed = FollowedPolicy(self.model, prediction.policy.ravel(), prediction.visits.ravel())
        return MixedPolicy([(1.0, followed)])

    @cached_property
    def totals(self) -> dict[str, float]:
        """The estimate for every signal, the objective first."""
        return {name: each.value for name, each in self._estimates.items()}

    @property
    def value(self) -> float:
        return self.totals[self.model.objective.name]

    @property
    def standard_error(self) -> float:
        return self._estimates[self.model.objective.name].standard_error

    @property
    def bound(self) -> float:
        """The value is no worse than this, with 95% confidence."""
        return self._estimates[self.model.objective.name].bound(self.model.objective.sign)

    @property
    def use(self) -> list[float]:
        """The estimate for each constraint's signal."""
        return [self.totals[each.signal] for each in self.model.constraints]

    @property
    def slack(self) -> Floats:
        return np.array(
            [c.sign * (self.totals[c.signal] - c.budget) for c in self.model.constraints]
        )

    @property
    def budget_bounds(self) -> list[float]:
        """Each constraint's signal is no worse than this, with 95% confidence."""
        return [self._estimates[c.signal].bound(c.sign) for c in self.model.constraints]

    @property
    def met(self) -> Bools:
        """Whether each budget is met even at its bound."""
        bounds = zip(self.model.constraints, self.budget_bounds, strict=True)
        return np.array([c.sign * (bound - c.budget) >= 0 for c, bound in bounds], dtype=bool)

    @cached_property
    def logged_totals(self) -> dict[str, float]:
        """Each signal's total under the logged practice."""
        practice = Outcome(self.model.process, self._prediction.fit.logged.policy.ravel())
        return {name: practice.total(self.model.counted(name)) for name in self.model.all_signals}

    @property
    def logged_value(self) -> float:
        return self.logged_totals[self.model.objective.name]

    @cached_property
    def fitted_value(self) -> float:
        """The empirical model's optimal value, which is optimistic; NaN if it has no optimum."""
        try:
            return self.model.objective.sign * optimum(self.model).value + 0.0
        except RlxError:
            return math.nan

    @property
    def uncovered_share(self) -> float:
        """The share of the policy's decisions that the log shows fewer than five times."""
        return self._prediction.uncovered_share

    @property
    def assumption(self) -> str:
        return ASSUMPTION if self.caution is not None else f"{ASSUMPTION} {_OWN_POLICY}"

    @property
    def at_stake(self) -> Floats:
        """For each state, how much of the value depends on the estimation errors in its Q."""
        return self.model.dynamics.pairs.sum(self._prediction.value_at_stake)

    def more_data(self, most: int | None = None) -> Columns:
        """The state-action pairs for which more records would help, the most helpful first."""
        dynamics, at_stake = self.model.dynamics, self._prediction.value_at_stake
        pairs = np.flatnonzero(at_stake > ROUNDING * (at_stake.max() + abs(self.value)))
        pairs = pairs[largest(at_stake[pairs], most)]
        return Columns(
            state=[dynamics.state_labels[each] for each in dynamics.pairs.owner[pairs]],
            action=[dynamics.action_labels[each] for each in dynamics.action[pairs]],
            records=self._prediction.fit.seen[pairs].round().astype(int),
            at_stake=at_stake[pairs],
        )

    def table(self) -> Table:
        return self.policy_table.table()

    def record(self) -> Mapping[str, Any]:
        names = (
            *("status", "value", "bound", "standard_error", "logged_value", "fitted_value"),
            *("slack", "use", "budget_bounds", "met", "totals", "logged_totals"),
            *("uncovered_share", "caution", "assumption"),
        )
        return {
            **{name: getattr(self, name) for name in names},
            "more_data": self.more_data(_PAIRS_IN_JSON).record()["rows"],
            "model": described(self.model),
        }

    def headline(self, digits: int = DIGITS) -> str:
        side = "at least" if self.model.objective.sign > 0 else "at most"
        return (
            f"Estimated value: {number(self.value, digits)}, and {side} "
            f"{number(self.bound, digits)} with 95% confidence "
            f"({wording.objective_total(self.model)})"
        )

    def sections(self, top: int = wording.TOP.default, details: bool = False) -> list[Section]:
        """The estimate in words and short tables, whose lists have at most `top` lines."""
        digits = wording.digits_for(details)
        sections = [Section(self.headline(digits), topic="Answer")]
        sections += [Section(text, topic="Answer") for text in wording.mean_over_starts(self)]
        sections += [Section(self._comparison(digits), topic="Answer")]
        sections += self._policy_sections(top, details) if self.caution is not None else ()
        sections += [self._budgets()] if self.model.constraints else []
        sections += wording.other_totals(self)
        places = self.more_data(top if details else min(top, _PAIRS_SHOWN))
        if places["state"]:
            places["value at stake"] = places.pop("at_stake")
            sections += [Section("More records would help most here:", places, "More data")]
        return wording.with_digits([*sections, Section(self.assumption, topic="Caveat")], digits)

    def _comparison(self, digits: int) -> str:
        gain = self.model.objective.sign * (self.bound - self.logged_value)
        shown = "show" if gain > 0 else "do not show"
        sentences = [
            f"The logged practice gets {number(self.logged_value, digits)}, so the records {shown} "
            "that this policy is better."
        ]
        if not math.isnan(self.fitted_value):
            excess = self.model.objective.sign * (self.fitted_value - self.value)
            lucky = ", since it picks the actions that were lucky" * (excess > self.standard_error)
            claim = number(self.fitted_value, digits)
            sentences.append(f"The optimum of the bare frequencies would claim {claim}{lucky}.")
        if self.uncovered_share >= _NOTABLE_SHARE:
            sentences.append(
                f"{percent(self.uncovered_share)} of this policy's decisions are ones that the log "
                f"shows fewer than {FEW_RECORDS} times."
            )
        return " ".join(sentences)

    def _policy_sections(self, top: int, details: bool) -> Iterator[Section]:
        dynamics, prediction = self.model.dynamics, self._prediction
        difference = np.abs(prediction.policy - prediction.fit.practice).max(axis=0)
        changed = dynamics.pairs.any(difference > 1e-9)
        if not changed.any():
            yield Section("The records support no change from the logged practice.", topic="Policy")
            return
        if kept := np.count_nonzero(~changed & (dynamics.pairs.sizes > 1)):
            where = f"{counted(int(changed.sum()), 'state')}, and keeps to it in {kept:,}"
            yield Section(f"The policy leaves the logged practice in {where}.", topic="Policy")
        yield from wording.policy(self, top, details)

    def _budgets(self) -> Section:
        table: Table = {
            "budget": list(map(wording.budget_text, self.model.constraints)),
            "estimated use": self.use,
            "95% bound": self.budget_bounds,
            "shown to be met": self.met,
            "logged practice": [self.logged_totals[c.signal] for c in self.model.constraints],
        }
        return Section("", table, "Budgets")

    def _reward_values(self) -> NoReturn:
        raise InputError(
            "A log gives an honest estimate only from the start, and not each state's value. Give "
            "another start to estimate that state's."
        )


def estimate_best(model: Model, caution: float | None = None) -> Estimate:
    """The cautious policy for a model that was read from a log, with its estimates."""
    caution = CAUTION.parse(CAUTION.default if caution is None else caution)
    try:
        if model.constraints:
            optimum(model)
    except Infeasible as infeasible:
        infeasible.args = (f"On the frequencies in this log: {infeasible}",)
        raise
    return _estimated(model, partial(cautious_policy, caution=caution), caution)


def estimate_policy(model: Model, policy: Floats) -> Estimate:
    """The estimates for a policy, by the pairs of the process, on a model read from a log."""
    return _estimated(model, lambda fit: policy, None)


def _estimated(model: Model, choose: Callable[[Fit], Floats], caution: float | None) -> Estimate:
    assert model.log is not None
    if model.dynamics.step is not None or model.timing.step_signals:
        raise InputError(
            "A log's records are pooled over all steps, so it cannot have amounts by step. Make "
            "the step a part of the state instead."
        )
    return Estimate(model, *cross_fitted(model, Records.of(model, model.log), choose), caution)
