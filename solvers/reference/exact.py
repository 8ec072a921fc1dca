"""The exact optimum of a constrained MDP."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from rlx.solvers.criteria.process import BestResponse, KnownPolicy, PayingCycle, Process
from rlx.solvers.linear.chain import NEGLIGIBLE_SHARE
from rlx.solvers.planning.policy import DeterministicPolicy, one_hot
from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.certificate import TOLERANCE, Certificate, check_response, refusal
from rlx.solvers.reference.column_generation import ColumnGeneration, WarmStart
from rlx.solvers.reference.feasibility import infeasible, with_certain_goals
from rlx.solvers.reference.mixed_policy import OptimalMixture
from rlx.solvers.reference.mixture import MasterSolution, PolicyColumn, budget_tolerance
from rlx.solvers.reference.truncation import truncated_guess
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.errors import RlxError

_MOST_ENTRY_SEARCHES = 8
"""The limit for `_with_cycles_entered`. Beyond it, the optimum counts as not attained."""
_MOST_EDGES_KEPT = 300_000
"""The largest model whose factorisation an optimum keeps. That takes tens of megabytes."""
_LEAST_ENTRY = 1e-6
"""A smaller probability of entering a cycle may come from the budgets' tolerance alone."""


@dataclass(frozen=True, eq=False)
class Optimum:
    """The best value within the budgets, with its multipliers λ, its policy and its proof."""

    value: float
    slack: Floats
    """Each budget's slack, set to 0 if within rounding error. `certificate` has any violation."""
    multipliers: Floats
    certificate: Certificate
    process: Process
    priced_choice: Ints
    priced_values: Floats
    """An optimal policy for the Lagrangian reward r + λ·g, and its values."""
    resume: DeterministicPolicy | None
    """That policy with its factorisation, for a warm start; None on a large model."""
    find_mixture: Callable[[], OptimalMixture]

    @property
    def upper_bound(self) -> float:
        """A value that no policy within the budgets exceeds."""
        return self.value + self.certificate.duality_gap

    @cached_property
    def mixture(self) -> OptimalMixture:
        """The policies that it mixes. Without budgets, their visits cost a solve of their own."""
        return self.find_mixture()

    @property
    def policy(self) -> Floats:
        return self.mixture.policy

    @property
    def visits(self) -> Floats:
        return self.mixture.visits


def optimum(model: Model, warm_start: Optimum | None = None) -> Optimum:
    """The best policy that meets every budget.

    `warm_start` is the optimum of a similar model with the same states and action labels, whose
    numbers and available actions may differ. It saves time, and decides only between ties.

    Raises `Infeasible` if no policy meets the budgets, `InputError` if a total has no bound, and
    `Uncertified` if the answer fails its check.
    """
    return _optimum(model, _warm_start_from(warm_start, model))


def _warm_start_from(neighbour: Optimum | None, model: Model) -> WarmStart:
    """A warm start from a similar model's optimum, with its policy mapped to this model's pairs."""
    if neighbour is None or neighbour.process.pairs.count != model.process.pairs.count:
        return WarmStart()
    theirs, ours = (
        np.resize(each.dynamics.action, each.pairs.total)
        for each in (neighbour.process, model.process)
    )
    pairs = model.process.pairs
    choice = pairs.argmax(1.0 * (ours == pairs.spread(theirs[neighbour.priced_choice])))
    same_criterion = type(neighbour.process) is type(model.process)
    near = KnownPolicy(choice, resume=neighbour.resume if same_criterion else None)
    same_budgets = len(neighbour.multipliers) == len(model.constraints)
    return WarmStart(near, neighbour.multipliers if same_budgets else None)


@per_model
def _optimum(model: Model, warm_start: WarmStart) -> Optimum:
    process = model.process
    if free_to_stop := process.stopping_anywhere():
        _best_mixture(model, free_to_stop)  # Raises if states with no way out pay for ever.
    if not model.constraints:
        with suppress(PayingCycle):  # Column generation then names a state on the cycle.
            return _unconstrained(process, warm_start.policy)
    if model.constraints and warm_start.policy is None:
        warm_start = truncated_guess(model) or warm_start
    solution = _best_mixture(model, with_certain_goals(model), warm_start)
    if solution is None:
        raise infeasible(model)
    mixed = _preferring_stationary(model, solution)
    totals, sizes = model.rows @ mixed.occupancy, model.absolute_rows @ mixed.occupancy
    slack = totals[1:] - model.bounds
    slack[np.abs(slack) <= 2 * budget_tolerance(model) * (sizes[1:] + np.abs(model.bounds))] = 0
    value, priced = float(solution.totals[0]) + 0.0, _response_fields(process, solution.response)
    return Optimum(value, slack, solution.prices, solution.certificate, *priced, lambda: mixed)


@per_model
def optimum_without_staying(model: Model) -> OptimalMixture | None:
    """An optimum that does not choose to stay anywhere for ever, if there is one."""
    return _without_staying(model, optimum(model).value)


def best_response(model: Model, signal: Floats, start_policy: Floats | None = None) -> Floats:
    """A deterministic policy that maximises the signal's total; NaN if that has no bound.

    Where actions tie, it keeps the likeliest action of `start_policy`.
    """
    process = model.process
    near = None if start_policy is None else KnownPolicy(process.pairs.argmax(start_policy))
    try:
        return one_hot(process.best_response(signal, near).choice, process.pairs.total)
    except PayingCycle:
        return np.full(process.pairs.total, np.nan)


def _unconstrained(process: Process, near: KnownPolicy | None) -> Optimum:
    best, empty = process.best_response(process.signals[0], near), np.zeros(0)
    check_response(best, process.noise)
    find_visits, gap = cache(best.find_visits), 0.0
    if not process.mixtures_are_stationary:
        # Without a discount, the value is computed again from the visits, as a check.
        reward, visits = process.signals[0].take(best.choice), find_visits()
        gap, sizes = abs(best.value - float(reward @ visits)), np.abs(reward)
        if not gap <= TOLERANCE * float(sizes @ visits) + NEGLIGIBLE_SHARE * sizes.max():
            raise refusal(f"its value {best.value:.7g} may be off by {gap:.2g}")

    def find_mixture() -> OptimalMixture:
        occupancy = process.over_steps(best.choice, visits := find_visits())
        totals = process.signals @ occupancy, np.abs(process.signals) @ occupancy
        only = PolicyColumn(best.choice, visits, occupancy, *totals)
        return OptimalMixture(process, [(1.0, only)], best.choice)

    proof = Certificate(gap + best.loss, best.residual, 0.0)
    return Optimum(
        best.value + 0.0, empty, empty, proof, *_response_fields(process, best), find_mixture
    )


def _response_fields(
    process: Process, best: BestResponse
) -> tuple[Process, Ints, Floats, DeterministicPolicy | None]:
    """The fields of `Optimum` that describe the best response to its multipliers."""
    is_small = process.dynamics.edges.total <= _MOST_EDGES_KEPT
    return process, best.choice, best.values, best.resume if is_small else None


def _best_mixture(
    model: Model, process: Process, warm_start: WarmStart | None = None
) -> MasterSolution | None:
    search = ColumnGeneration(model, process=process, warm_start=warm_start)
    reward = np.eye(len(model.rows))[0]
    return search.maximise(reward) if search.find_feasible(reward) else None


def _preferring_stationary(model: Model, solution: MasterSolution) -> OptimalMixture:
    """An optimal mixture, if possible one whose totals a stationary policy attains."""
    best, value = solution.response, solution.totals[0]
    mixed = OptimalMixture(model.process, solution.parts, best.choice, best.anchor)
    if mixed.is_stationary:
        return mixed
    if (other := _without_staying(model, value)) and other.is_stationary:
        return other
    other = _with_cycles_entered(model, mixed, value)
    return other if other.is_stationary else mixed


def _without_staying(model: Model, value: float) -> OptimalMixture | None:
    try:
        solution = (ending := model.process.without_staying()) and _best_mixture(model, ending)
    except RlxError:
        return None
    if not solution or solution.totals[0] < value - TOLERANCE / 100 * solution.sizes[0]:
        return None
    return _with_cycles_entered(
        model,
        OptimalMixture(model.process, solution.parts, solution.response.choice),
        value,
        ending,
    )


def _with_cycles_entered(
    model: Model, mixed: OptimalMixture, value: float, process: Process | None = None
) -> OptimalMixture:
    """The mixture, averaged with other optima so that its policy reaches the cycles it uses.

    The linear program can put occupancy on a cycle that the policy never enters. Each search
    maximises the flow into such cycles, subject to the budgets and to keeping `value`.
    """
    dynamics = model.dynamics
    for _ in range(_MOST_ENTRY_SEARCHES if mixed.has_cycles else 0):
        if not (unentered := mixed.unentered()).any():
            break
        entry = dynamics.successors.times(unentered.astype(float)) * ~dynamics.pairs.spread(
            unentered
        )
        signals = {str(index): row for index, row in enumerate([*model.rows, -entry])}
        bounds = zip(signals, [value, *model.bounds, -1.0], strict=True)
        limits = tuple(Constraint(name, ">=", float(bound)) for name, bound in bounds)
        entry_model = Model(dynamics, entry, model.criterion, model.start, "", signals, limits)
        try:
            found = _best_mixture(entry_model, process or model.process)
        except RlxError:
            break
        if found is None or found.totals[0] < _LEAST_ENTRY:
            break
        further = [
            (w, PolicyColumn.of(model, c.choice, c.visits, c.occupancy)) for w, c in found.parts
        ]
        mixed = replace(
            mixed, parts=[(weight / 2, part) for weight, part in (*mixed.parts, *further)]
        )
    return mixed
