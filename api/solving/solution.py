"""`solve` and its results: the exact optimum, the best deterministic policy, and the saddle."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from rlx.export.policy import state_columns
from rlx.export.table import Columns, Table
from rlx.export.text import (
    DIGITS,
    FULL,
    HINT,
    ROUNDING,
    Readable,
    Section,
    counted,
    number,
)
from rlx.instances.loading import Options, load
from rlx.running import described
from rlx.solvers.answer.folding import largest, randomising
from rlx.solvers.answer.followed import MixedPolicy
from rlx.solvers.methods.parameters import TAU, TAU_DUAL
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import Certificate, Optimum, Saddle, optimum, saddle
from rlx.solvers.reference.deterministic import BestDeterministic, best_deterministic
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, option
from rlx.solvers.support.parameters import Real
from rlx.solving import wording
from rlx.solving.estimate import estimate_best
from rlx.solving.mixture import MixturePart, mixture_section
from rlx.solving.result import PolicyResult

TIME_LIMIT = Real(
    "time_limit", "The most seconds to search for a deterministic policy.", 60.0, low=0, high=1e7
)
GAP = Real(
    "gap",
    "Stop that search once no policy can be better by more than this share of the value.",
    0.0,
    low=0,
    high=1,
)


@dataclass(frozen=True, eq=False, repr=False)
class Solution(PolicyResult, Readable):
    """The policy that `solve` found, with its value.

    `slack`, `use`, `binding` and `multipliers` have an entry for each constraint. As a table it
    is the policy, so `write_result(solution, "policy.csv")` writes `state,action,probability`.
    """

    model: Model
    point: Optimum | Saddle | BestDeterministic
    tau: float = field(default=0.0, kw_only=True)
    tau_dual: float = field(default=0.0, kw_only=True)
    """The weights that regularise the policy and the prices. They are 0 except at a saddle."""

    def __repr__(self) -> str:
        return f"<Solution of {self.model.name}: value {self.value:.10g}>"

    @property
    def value(self) -> float:
        """The objective's total from the start."""
        return self.model.objective.sign * self.point.value + 0.0

    @property
    def status(self) -> str:
        """`optimal`; `supremum` if no policy was found that attains the value; or `feasible` for
        a deterministic policy that has not been proved to be the best."""
        return "optimal"

    @property
    def is_stationary(self) -> bool:
        """Whether one policy is the answer. If not, `remark` says why."""
        return True

    @property
    def remark(self) -> str:
        return ""

    @property
    def certificate(self) -> Certificate | None:
        """The checks that prove an exact optimum; None for any other solution."""
        return None

    @cached_property
    def parts(self) -> list[MixturePart]:
        """The deterministic policies that an exact optimum mixes, heaviest first.

        Drawing one at the start is optimal. The list is empty if the optimum must randomise to
        leave a cycle.
        """
        return []

    @property
    def slack(self) -> Floats:
        """How much of each budget is left."""
        return self.point.slack.copy()

    @property
    def multipliers(self) -> Floats:
        """By how much the value improves for each unit by which a budget is loosened."""
        return self.point.multipliers.copy()

    @property
    def use(self) -> list[float]:
        """The total of each constraint's signal."""
        return [self.totals[each.signal] for each in self.model.constraints]

    @property
    def binding(self) -> Bools:
        """Whether each budget is used up."""
        return (self.multipliers > 0) | (self.slack <= 0)

    @cached_property
    def mixed(self) -> MixedPolicy:
        return MixedPolicy.from_solver(self.model, self.point.policy, self.point.visits)

    @cached_property
    def totals(self) -> dict[str, float]:
        """Every signal's total, the objective first. One that grows for ever is infinite."""
        bounds = zip(self.model.constraints, self.slack, strict=True)
        known = {each.signal: each.budget for each, slack in bounds if slack == 0}
        known[self.model.objective.name] = self.value
        return {
            name: known[name] if name in known else self._total(self.model.counted(name))
            for name in self.model.all_signals
        }

    @cached_property
    def randomising(self) -> Ints:
        """The states in which the policy randomises, each as step × state_count + state."""
        if not self.is_stationary:
            return np.zeros(0, np.intp)
        return np.flatnonzero(randomising(self.model, self.point.policy))

    @property
    def randomises(self) -> bool:
        """Whether the answer leaves anything to chance, in a state or in a draw at the start."""
        return not self.is_stationary or bool(len(self.randomising))

    def randomising_table(self, most: int | None = None) -> Columns:
        """The states that randomise, with the policy in each, the most visited first."""
        visits = self.mixed.visits
        states = self.randomising[largest(visits[self.randomising], most)]
        texts = list(map(self.policy_table.text, states.tolist()))
        return Columns(state_columns(self.model, states), visits=visits[states], policy=texts)

    def table(self) -> Table:
        return self.policy_table.table()

    def record(self) -> Mapping[str, Any]:
        return {
            "status": self.status,
            "value": self.value,
            "slack": self.slack,
            "lambda": self.multipliers,
            "use": self.use,
            "binding": self.binding,
            **self._totals_record(),
            "model": described(self.model),
        }

    def headline(self, digits: int = DIGITS) -> str:
        """The value in one sentence."""
        return f"Optimal value: {self._value_text(digits)}"

    def sections(self, top: int = wording.TOP.default, details: bool = False) -> list[Section]:
        """The answer in words and short tables, whose lists of states have at most `top` lines.

        `details` adds more digits, the mixture, each state's value and Q, and the certificate.
        """
        digits = wording.digits_for(details)
        sections = [Section(self.headline(digits), topic="Answer")]
        starts = [] if self.status == "supremum" else wording.mean_over_starts(self)
        if remarks := self._remarks(digits) + starts:
            sections.append(Section(" ".join(remarks), topic="Answer"))
        sections += self._policy_sections(top, details)
        sections += [self._budgets()] if self.model.constraints else []
        sections += wording.other_totals(self)
        if self.status != "supremum":
            sections += wording.endings(self, top, digits)
            sections += [wording.states(self, top)] if details and top else []
        sections += [Section(self._checks(), topic="Certificate")] if details else []
        if self.randomises and not self.tau:
            flag = option("deterministic", True)
            text = f"{flag} finds the best policy that leaves nothing to chance."
            sections.append(Section(text, topic=HINT))
        return wording.with_digits(sections, digits)

    def _remarks(self, digits: int) -> list[str]:
        return [self.remark] * bool(self.remark)

    def _value_text(self, digits: int) -> str:
        sense = "maximised" if self.model.objective.sign > 0 else "minimised"
        value = number(self.value, digits, scale=self._value_scale)
        return f"{value} ({wording.objective_total(self.model)}, {sense})"

    @property
    def _value_scale(self) -> float:
        """The scale of the value's rounding error: the total of |reward| if terms can cancel."""
        reward = self.model.rows[0]
        cancels = self.status != "supremum" and reward.min() < 0 < reward.max()
        return self.mixed.size(reward) if cancels else 0.0

    def _total(self, signal: Floats) -> float:
        return self.mixed.total(signal)

    def _policy_sections(self, top: int, details: bool) -> Iterator[Section]:
        return wording.policy(self, top, details)

    def _budgets(self) -> Section:
        table = {**wording.budget_columns(self), "unused": self.slack, "price λ": self.multipliers}
        meaning = (
            "A price is how much the value improves for each unit that its budget is loosened."
        )
        return Section(meaning, table, "Budgets")

    @abstractmethod
    def _checks(self) -> str:
        """What was checked or measured, for those who ask for the details."""


@dataclass(frozen=True, eq=False, repr=False)
class OptimalSolution(Solution):
    """The exact optimum, over all policies."""

    point: Optimum

    def __reduce__(self) -> tuple[Any, ...]:
        # The point holds the solver's working state, which cannot be pickled, so it is found again.
        return solve, (self.model,)

    @property
    def status(self) -> str:
        return "optimal" if self.point.mixture.is_attained else "supremum"

    @property
    def is_stationary(self) -> bool:
        return self.point.mixture.is_stationary

    @property
    def remark(self) -> str:
        return self.point.mixture.remark

    @property
    def certificate(self) -> Certificate:
        return self.point.certificate

    @cached_property
    def parts(self) -> list[MixturePart]:
        if self.point.mixture.has_cycles:
            return []
        parts = sorted(self.point.mixture.parts, key=lambda part: -part[0])
        return [MixturePart(self.model, weight, column) for weight, column in parts]

    @cached_property
    def mixed(self) -> MixedPolicy:
        if self.status == "supremum":
            raise InputError(f"There is no policy to give. {self.remark}")
        if self.is_stationary:
            return super().mixed
        return MixedPolicy([(part.weight, part.mixed.parts[0][1]) for part in self.parts])

    @cached_property
    def endings(self) -> dict[str, float] | None:
        return None if self.status == "supremum" else super().endings

    def record(self) -> Mapping[str, Any]:
        parts: list[Mapping[str, Any]] = [{"weight": 1.0, "totals": self.totals}]
        if len(self.parts) != 1:
            parts = [part.record() for part in self.parts]
        return {
            **super().record(),
            "stationary": self.is_stationary,
            "randomises": self.randomises,
            "remark": self.remark,
            "parts": parts,
            "certificate": asdict(self.certificate),
        }

    def headline(self, digits: int = DIGITS) -> str:
        if self.status == "optimal":
            return super().headline(digits)
        bound = "Supremum" if self.model.objective.sign > 0 else "Infimum"
        return f"{bound}: {self._value_text(digits)}"

    def _total(self, signal: Floats) -> float:
        draw = self.point.mixture
        return super()._total(signal) if draw.is_attained else float(draw.occupancy @ signal)

    def _reward_values(self) -> Floats:
        return super()._reward_values() if self.model.constraints else self.losses.values

    def _policy_sections(self, top: int, details: bool) -> Iterator[Section]:
        if self.is_stationary:
            yield from super()._policy_sections(top, details)
        if (count := len(self.randomising)) and not (top and self.rule):
            where = f"It chooses at random in {counted(count, 'state')}"
            table = self.randomising_table(top) if top else None
            yield Section(where + (":" if top else "."), table, "Policy")
        if len(self.parts) > 1 and (details or not self.is_stationary):
            yield mixture_section(self.parts, top)
        if not self.is_stationary:
            for index, part in enumerate(self.parts[:top], 1):
                yield from wording.policy(part, top, details, f"Policy {index}")

    def _checks(self) -> str:
        gap, residual, violation = (number(x, 2) for x in asdict(self.certificate).values())
        return (
            f"Certificate: duality gap {gap}, Bellman residual {residual}, violation {violation}."
        )


@dataclass(frozen=True, eq=False, repr=False)
class SaddleSolution(Solution):
    """The saddle of the regularised Lagrangian, to which the regularised methods converge."""

    point: Saddle

    def record(self) -> Mapping[str, Any]:
        weights = {"tau": self.tau, "tau_dual": self.tau_dual}
        spread = {"entropy": self.point.entropy, "sigma2": self.point.sigma2}
        return {**super().record(), **weights, **spread}

    def headline(self, digits: int = DIGITS) -> str:
        weights = f"τ = {number(self.tau, FULL)}, τ_λ = {number(self.tau_dual, FULL)}"
        return f"Value at the saddle for {weights}: {self._value_text(digits)}"

    def _budgets(self) -> Section:
        meaning = "The saddle is not the optimum: with τ_λ above 0 it overspends a budget by τ_λ·λ."
        return super()._budgets()._replace(text=meaning)

    def _checks(self) -> str:
        return f"Entropy {number(self.point.entropy)}, σ² = {number(self.point.sigma2)}."


@dataclass(frozen=True, eq=False, repr=False)
class DeterministicSolution(Solution):
    """The best policy that never randomises or, if the search stopped early, the best so far."""

    point: BestDeterministic
    optimum: float
    """The optimal value of the policies that may randomise."""

    @property
    def status(self) -> str:
        return "optimal" if self.point.bound == self.point.value else "feasible"

    @property
    def bound(self) -> float:
        """The best value that is not ruled out for a deterministic policy."""
        return self.model.objective.sign * self.point.bound + 0.0

    @property
    def value_gap(self) -> float:
        """By how much the optimum, which may randomise, is better."""
        gap = self.model.objective.sign * (self.optimum - self.value)
        return gap if gap > ROUNDING * self.mixed.size(self.model.rows[0]) else 0.0

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl+C stopped the search."""
        return self.point.was_interrupted

    def record(self) -> Mapping[str, Any]:
        names = "bound", "optimum", "value_gap", "interrupted"
        return {**super().record(), **{name: getattr(self, name) for name in names}}

    def headline(self, digits: int = DIGITS) -> str:
        found = " found" * (self.status != "optimal")
        return f"Value of the best deterministic policy{found}: {self._value_text(digits)}"

    def _remarks(self, digits: int) -> list[str]:
        remarks = ["That equals the optimum, so randomising would gain nothing."]
        if self.value_gap:
            best = number(self.optimum, digits)
            lost = wording.gap_text(self.value_gap, self.optimum, digits)
            remarks = [f"That is {lost} worse than the optimum, {best}, which randomises."]
        if self.status != "optimal":
            stopped = "was interrupted" if self.interrupted else "stopped"
            possible = wording.gap_text(self.bound - self.value, self.optimum, digits)
            remarks.append(
                f"The search {stopped} before it had proved this policy the best. Another "
                f"deterministic one may be better by at most {possible}."
            )
        return remarks

    def _budgets(self) -> Section:
        return Section("", {**wording.budget_columns(self), "unused": self.slack}, "Budgets")

    def _checks(self) -> str:
        nodes = counted(self.point.nodes, "node")
        bound = number(self.bound, wording.DETAILED_DIGITS)
        return f"Branch and bound solved {nodes}, and no deterministic policy beats {bound}."


def solve(
    model: Any,
    tau: float | None = None,
    tau_dual: float | None = None,
    *,
    deterministic: bool = False,
    time_limit: float | None = None,
    gap: float | None = None,
    caution: float | None = None,
    **options: Unpack[Options],
) -> Solution | Any:
    """The best policy within the budgets. `model` and `options` are those of `load`.

    - With `deterministic` it is the best policy that never randomises. That search ends after
      `time_limit` seconds, or within the share `gap` of the best, and survives Ctrl+C.
    - With `tau` above 0 it is the regularised saddle, whose `tau_dual` is `tau` unless given.
    - For a log it is an `Estimate`, whose policy is as careful as `caution` asks.

    Raises `Infeasible`, with the nearest budgets that can be met, if no policy meets these, and
    `Uncertified` if the answer fails its check.

    >>> best = solve("chain", gamma=0.9, constraints="effort<=4")
    >>> round(best.value, 2), best.multipliers.round(2).tolist()
    (3.76, [0.94])
    >>> solve("chain", gamma=0.9, constraints="effort<=8", deterministic=True).rule
    'The policy: right in states 0 to 4; left in state 5.'
    """
    tau, tau_dual = _regularisation(tau, tau_dual)
    limits = _search_limits(deterministic, tau, time_limit, gap)
    model = load(model, **options)
    if caution is not None and model.log is None:
        raise InputError(f"{option('caution')} applies only to a log; see {option('log', True)}.")
    if tau:
        model.refuse_log("The saddle")
        return SaddleSolution(model, saddle(model, tau, tau_dual), tau=tau, tau_dual=tau_dual)
    if deterministic:
        model.refuse_log("The best deterministic policy")
        found = best_deterministic(model, *limits)
        return DeterministicSolution(model, found, OptimalSolution(model, optimum(model)).value)
    if model.log is not None:
        return estimate_best(model, caution)
    return OptimalSolution(model, optimum(model))


def _search_limits(
    deterministic: bool, tau: float, time_limit: Any, gap: Any
) -> tuple[float, float]:
    """The seconds and the gap of a search for a deterministic policy, checked and filled in."""
    flag = option("deterministic", True)
    if deterministic and tau:
        raise InputError(f"The saddle always randomises, so give {flag} or {option('tau')}.")
    limits = []
    for parameter, given in ((TIME_LIMIT, time_limit), (GAP, gap)):
        if given is not None and not deterministic:
            raise InputError(f"{option(parameter.name)} applies only with {flag}.")
        limits.append(parameter.parse(parameter.default if given is None else given))
    return limits[0], limits[1]


def _regularisation(tau: Any, tau_dual: Any) -> tuple[float, float]:
    """τ and τ_λ, checked and filled in."""
    primal = 0.0 if tau is None else TAU.parse(tau)
    dual = primal if tau_dual is None else TAU_DUAL.parse(tau_dual)
    if dual and not primal:
        raise InputError(
            f"{option('tau_dual')} belongs to the regularised saddle, so give tau above 0 too."
        )
    return primal, dual
