"""What budgets can be met, and with how much slack."""

import math
from dataclasses import replace
from decimal import Decimal

import numpy as np

from rlx.solvers.criteria.discounted import Discounted
from rlx.solvers.criteria.process import PayingCycle, Process
from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.certificate import check_response
from rlx.solvers.reference.column_generation import ColumnGeneration
from rlx.solvers.reference.mixture import budget_tolerance
from rlx.solvers.support.arrays import Bools, Floats
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.errors import Infeasible, InputError, Uncertified
from rlx.solvers.support.parameters import exact_text

_BUDGET_DIGITS = 6
"""A suggested budget has few enough digits to be typed."""
_MOST_RELAXATIONS = 20
"""Attempts to loosen budgets. Each allows four times as much for rounding as the last."""


@per_model
def achievable(model: Model, signal: str) -> tuple[float, float]:
    """The lowest and the highest total of a signal over all policies.

    Either is NaN if no total is finite, or if it cannot be certified, as when it exceeds 1e308.
    """
    if signal not in model.all_signals:
        raise model.no_signal(signal)
    per_pair = model.counted(signal)
    process = model.process_for(np.vstack([model.rows, per_pair]))

    def most(sign: float) -> float:
        try:
            check_response(best := process.best_response(sign * per_pair), process.noise)
        except PayingCycle:
            return sign * math.inf
        except (InputError, Uncertified):
            return math.nan
        return sign * best.value + 0.0

    lowest, highest = most(-1), most(1)
    return min(lowest, highest), highest


@per_model
def slater_margin(model: Model) -> float:
    """ξ, the most slack that one policy leaves on all constraints; negative if infeasible."""
    if not model.constraints:
        return math.inf
    margin, _ = ColumnGeneration(model, direction=np.ones(len(model.bounds))).widest_margin()
    return 0.0 if margin < 0 and is_feasible(model) else margin


def multiplier_cap(model: Model, tau: float) -> float:
    """An upper bound on every optimal multiplier at temperature `tau`. It is finite only under a
    discount, and with a positive Slater margin."""
    if not isinstance(model.criterion, Discounted) or not 0 < slater_margin(model) < math.inf:
        return math.inf
    spread = float(np.ptp(model.reward)) + tau * math.log(model.dynamics.pairs.widest)
    return spread * model.criterion.total_weight / slater_margin(model)


def is_feasible(model: Model) -> bool:
    """Whether some policy meets all the budgets."""
    return not model.constraints or ColumnGeneration(model).find_feasible()


def with_certain_goals(model: Model) -> Process:
    """The model's process, without the actions that break a budget such as `goal>=1`.

    The graph decides this, since a probability of 1e-20 of missing the goal is lost in rounding.
    """
    for each in model.constraints if model.criterion.ends_in_closed_classes else ():
        if (each.sense, each.budget) != (">=", 1) or not (goals := _goals(model, each)).any():
            continue
        if certain := model.process.surely_reaching(goals):
            return certain
        if is_feasible(model):  # Otherwise the usual message, with the range, says more.
            raise Infeasible(
                f"No policy meets {each}: each has a chance of missing it, although one too small "
                f"to show in the total. {each.signal}>=0.999999999 can be met.",
                {each.signal: achievable(model, each.signal)},
                [f"{each.signal}>=0.999999999"],
            )
    return model.process


def _goals(model: Model, constraint: Constraint) -> Bools:
    """The terminal states whose probability of being reached is the signal's total; all False if
    the total is not such a probability."""
    dynamics, branches, name = model.dynamics, model.all_branches(), constraint.signal
    counted = model.counted(name)
    at_end = counted[dynamics.pairs.starts[:-1]] * dynamics.terminal
    paid = branches.signals.get(name, branches.of_pair.spread(model.all_signals[name]))
    goals = at_end == 1
    goals[model.groups.get(name, branches.target[paid == 1])] = True
    goals &= dynamics.terminal
    excess = counted + dynamics.successors.times(at_end - goals)
    is_chance = np.abs(excess[~dynamics.pairs.spread(dynamics.terminal)]) <= budget_tolerance(model)
    return np.asarray(goals & is_chance.all())


def with_budgets(model: Model, budgets: Floats) -> Model:
    """The same model with these budgets, one for each of its constraints."""
    moved = zip(model.constraints, budgets.tolist(), strict=True)
    return replace(model, constraints=tuple(replace(each, budget=to) for each, to in moved))


def infeasible(model: Model) -> Infeasible:
    """The error for a model whose budgets no policy meets, with budgets that one does."""
    ranges = {each.signal: achievable(model, each.signal) for each in model.constraints}
    alone = [_within_reach(model, index) for index in range(len(model.constraints))]
    lines = [
        f"No policy meets {given}: {_range_text(model, given.signal)}."
        for given, reachable in zip(model.constraints, alone, strict=True)
        if given != reachable
    ] or ["Each budget can be met alone, but no policy meets them all together."]
    nearest = _jointly_feasible(replace(model, constraints=tuple(alone)), ranges)
    budgets = "budget is" if len(nearest) == 1 else "budgets are"
    lines.append(f"The nearest feasible {budgets} {', '.join(map(str, nearest))}.")
    if model.criterion.total_weight > 1:
        weight = model.criterion.total_weight
        example = f" One unit in every step makes {weight:.6g}." if weight < math.inf else ""
        lines.append(
            f"A budget bounds the {model.criterion.noun}, not the amount in a step.{example}"
        )
    return Infeasible("\n".join(lines), ranges, map(str, nearest))


def with_rounded_budget(model: Model, constraint: Constraint) -> Constraint:
    """The constraint with its budget rounded to a few digits, in the direction that loosens it."""
    lowest, highest = achievable(model, constraint.signal)
    budget = constraint.budget
    if budget == 0 or not math.isfinite(budget):
        return constraint
    noise = budget_tolerance(model) * abs(budget) / 4
    size = min(abs(budget), highest - lowest if highest - lowest > 8 * noise else math.inf)
    quantum = Decimal(10) ** (math.floor(math.log10(size)) + 1 - _BUDGET_DIGITS)
    steps = Decimal(constraint.sign * budget + min(noise, float(quantum) / 2)) / quantum
    return replace(constraint, budget=constraint.sign * float(math.floor(steps) * quantum) + 0.0)


def _within_reach(model: Model, index: int) -> Constraint:
    """The constraint itself if some policy meets it, or else the tightest that one does."""
    constraint = model.constraints[index]
    best = achievable(model, constraint.signal)[constraint.sense == ">="]
    if (
        constraint.sign * (best - constraint.budget) >= 0
        or ColumnGeneration(model, [index]).find_feasible()
    ):
        return constraint
    return with_rounded_budget(model, replace(constraint, budget=best))


def _range_text(model: Model, signal: str) -> str:
    lowest, highest = achievable(model, signal)
    ends = (Constraint(signal, "<=", lowest), Constraint(signal, ">=", highest))
    low, high = map(exact_text, sorted(with_rounded_budget(model, end).budget for end in ends))
    if math.isnan(highest) or math.isnan(lowest):
        return (
            f"{signal} is at least {low}" if math.isnan(highest) else f"{signal} is at most {high}"
        )
    return f"{signal} can range from {low} to {high}"


def _jointly_feasible(
    model: Model, ranges: dict[str, tuple[float, float]]
) -> tuple[Constraint, ...]:
    """Loosen the constraints that block each other, each by the same share of its range.

    A range is capped at ten times the budget, since one action with a huge cost can inflate it.
    """
    widths, budgets = (
        np.nan_to_num([np.ptp(ranges[c.signal]) for c in model.constraints], nan=1e100),
        np.abs(model.bounds),
    )
    units = np.where(
        budgets > 0, np.clip(widths, 1e-6 * budgets, 10 * budgets), np.clip(widths, 1e-100, 1)
    )
    loosened = model
    for attempt in range(_MOST_RELAXATIONS):
        if is_feasible(loosened):
            break
        margin, prices = ColumnGeneration(loosened, direction=units).widest_margin()
        shortfall = np.maximum(-margin, 4**attempt * budget_tolerance(model)) * units
        constraints = tuple(
            with_rounded_budget(model, replace(each, budget=each.use(-by))) if price > 0 else each
            for each, by, price in zip(
                loosened.constraints, shortfall.tolist(), prices, strict=True
            )
        )
        loosened = replace(model, constraints=constraints)
    return loosened.constraints
