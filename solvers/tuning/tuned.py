"""The `tuned` preset: parameters in the model's own units, aimed at the true optimum.

For a regularised method, τ is lowered until the saddle's value is near the optimum, and τ_λ = 0, so
that budgets are met. η = 1/τ makes the policy's step a round of soft policy iteration, so λ does
gradient descent on the dual function. η_λ is a share of the Newton step on that function.
For a method with τ = 0, no step size is known to be stable, so the candidates are a fixed grid.

A short pilot run picks among the candidates. Convergence is not guaranteed; for that, `newton-pd`
is the method to use.
"""

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import Any

import numpy as np

from rlx.solvers.methods.method import Method
from rlx.solvers.methods.parameters import SHARED, Gain
from rlx.solvers.metrics.error import ErrorScale
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import best_response, optimum, saddle, slater_margin
from rlx.solvers.running.config import RunConfig
from rlx.solvers.running.loop import take_steps
from rlx.solvers.running.run import Run
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings, Values
from rlx.solvers.support.progress import report
from rlx.solvers.theory.stability import step_limit

MOST_LOSS, MOST_VIOLATION = 6e-3, 3e-4
"""The saddle's allowed loss and violation, as shares of the optimum and of a budget. They are small
enough for a run near the saddle to end within 1% and 0.1%."""
FIRST_TAU, TAU_SHRINK, MOST_SHRINKS = 0.4, 0.7, 30
"""τ starts at this share of the optimum's reward per step, and falls until it loses little."""
NEWTON_SHARES = (0.25, 0.35, 0.5, 0.9, 0.1, 2.5, 8, 75)
"""The candidates for η_λ, as multiples of the Newton step. The policy responds to λ one step late,
and a quarter of the Newton step damps that lag critically. Larger shares can be stable where the
curvature at the saddle is below its mean."""
STEPS, DUAL_STEPS = (0.1, 0.3, 1, 3, 10), (0.1, 0.01, 1)
"""The candidates for η and η_λ if τ = 0, for signals with a range of 1. The papers use the first of
each."""
PENALTY_RATIO = 1e4
"""An amount this many times any that the optimum earns is a penalty that only forbids an action.
It is left out when a signal's range is measured."""
PILOT_ACCURACY, PILOT_STEPS, PILOT_STRETCH = 3e-4, 2000, 10
"""A pilot run aims at this error within this many steps, and is checked every few steps."""
PILOT_EDGES = 30_000
"""On a model with more transitions than this, the pilot would cost more than it saves."""


def rounded(value: float) -> float:
    """Round to two significant digits, so that a chosen value is easy to read and to type back."""
    return float(f"{min(max(value, 1e-150), 1e150):.2g}")


def reward_spread(model: Model) -> float:
    return float(np.ptp(model.reward)) or 1.0


def filled(values: Values, **chosen: Any) -> Values:
    """The values, with each that is None replaced by the chosen one."""
    return {name: chosen.get(name) if value is None else value for name, value in values.items()}


def tuned(model: Model, method: Method, values: Values, given: Set[str]) -> Values:
    """Fill in the values that are None, and rescale gains that were not `given`."""
    report("Tuning")
    if any(values[name] is None for name in values.keys() - {each.name for each in SHARED}):
        return values
    if method.regularisation(values).tau == 0:
        candidates = _unregularised(model, method, values, given)
    else:
        candidates = _regularised(model, values)
    return _first_to_settle(model, method, list({repr(each): each for each in candidates}.values()))


def _regularised(model: Model, values: Values) -> list[Values]:
    """The candidate values for a method with τ > 0. They differ only in η_λ."""
    tau_dual = _dual_weight(model) if values["tau_dual"] is None else values["tau_dual"]
    tau = values["tau"] or _largest_tau(model, tau_dual)
    # Rounding must not take ητ above 1.
    eta = next(eta for eta in (rounded(x / tau) for x in (1, 0.97, 0.94)) if eta * tau <= 1)
    values = filled(values, tau=tau, tau_dual=tau_dual, eta=eta)
    if not model.constraints:
        return [filled(values, eta_dual=values["eta"])]
    steps = _newton_steps(model, tau, tau_dual)
    first, *others = (filled(values, eta_dual=_per_constraint(x * steps)) for x in NEWTON_SHARES)
    # An unstable run can stay near the saddle for longer than a pilot lasts.
    return [first, *(p for p in others if p["eta"] < step_limit(model, Settings(**p)))]


def _unregularised(model: Model, method: Method, values: Values, given: Set[str]) -> list[Values]:
    """The candidate values for a method with τ = 0, scaled to the ranges of the signals."""
    reward, *margins = ranges_of(model)
    margin = np.array(margins or [1.0])
    gains = {
        each.name: _per_constraint(each.default * reward / margin**each.POWER)
        for each in method.parameters
        if isinstance(each, Gain) and each.name not in given
    }
    values, price = filled(values | gains, tau_dual=0.0), reward / margin**2
    return [
        filled(values, eta=rounded(eta / reward), eta_dual=_per_constraint(eta_dual * price))
        for eta in STEPS
        for eta_dual in DUAL_STEPS
    ]


def _largest_tau(model: Model, tau_dual: float) -> float:
    """A τ whose saddle loses at most `MOST_LOSS` of the optimum's value."""
    scale = ErrorScale.relative(model)
    tau = rounded(FIRST_TAU * scale.value_unit / (optimum(model).visits.sum() or 1.0))
    for _ in range(MOST_SHRINKS):
        loss = (scale.best - saddle(model, tau, tau_dual).value) / scale.value_unit
        if loss <= MOST_LOSS:
            break
        # The loss falls at least as fast as τ, and at most about as fast as τ².
        tau = rounded(tau * min(TAU_SHRINK, (MOST_LOSS / loss) ** 0.5))
    return tau


def _dual_weight(model: Model) -> float:
    """τ_λ: 0 if some policy is strictly feasible, and otherwise a small positive number.

    Without strict feasibility, τ_λ = 0 would make λ* infinite. The saddle then violates each budget
    by τ_λλ*, which is kept to about `MOST_VIOLATION`.
    """
    if slater_margin(model) > 0:
        return 0.0
    ranges = ranges_of(model)
    price = optimum(model).multipliers + ranges[0] / ranges[1:]
    return rounded((MOST_VIOLATION * ErrorScale.relative(model).slack_unit / price).min())


def _newton_steps(model: Model, tau: float, tau_dual: float) -> Floats:
    """The Newton step size of each multiplier: 1/curvature of the dual function at the saddle.

    The Hessian is `Saddle.covariance`/τ + τ_λI. Where the optimum is deterministic the dual is
    flat, so each curvature is taken to be at least its mean between λ = 0 and λ*. The steps of
    correlated constraints are scaled down, since their effects add up.
    """
    point, ranges = saddle(model, tau, tau_dual), ranges_of(model)
    hessian = point.covariance / tau + tau_dual * np.eye(len(model.constraints))
    violation = -Evaluation(model, best_response(model, model.problem.reward)).slack
    mean = ranges[1:] ** 2 / ranges[0] * (point.visits.sum() or 1.0)
    np.divide(violation, point.multipliers, out=mean, where=violation * point.multipliers > 0)
    curvature = np.maximum(np.diag(hessian), mean)
    overlap = np.linalg.eigvalsh(hessian / np.outer(*[np.sqrt(curvature)] * 2))[-1]
    return np.asarray(1 / (curvature * max(1.0, overlap)))


def ranges_of(model: Model) -> Floats:
    """The range of the reward and then of each constraint's signal, without any penalties."""
    problem, best = model.problem, optimum(model)
    is_used = problem.pairs.spread(best.visits) * best.policy > 1 / PENALTY_RATIO**2
    sizes = np.abs(problem.objectives)
    limits = PENALTY_RATIO * sizes[:, is_used].max(axis=1, initial=0.0)
    rows = zip(problem.objectives, sizes, limits, strict=True)
    usual = ((f[size <= limit], f) for f, size, limit in rows)
    return np.array(
        [(len(unpenalised) and np.ptp(unpenalised)) or np.ptp(f) or 1.0 for unpenalised, f in usual]
    )


def _per_constraint(steps: Floats) -> float | tuple[float, ...]:
    each = tuple(map(rounded, steps))
    return each if len(set(each)) > 1 else each[0]


def _first_to_settle(model: Model, method: Method, candidates: Sequence[Values]) -> Values:
    """Run the candidates side by side, as a pilot, and pick the one that settles first.

    A candidate has settled once it has stayed near the common reference point for the last quarter
    of its steps. If none does, the nearest is picked. If no pilot can run, the first is picked.
    """
    edges = model.dynamics.edges.total * model.criterion.stages
    if len(candidates) == 1 or not method.batched or edges > PILOT_EDGES:
        return candidates[0]
    run, scale = Run.of(model, RunConfig(method), *candidates), ErrorScale.relative(model)
    goal = gaps_of(run.phases[0]).reference
    scale, binding = replace(scale, best=goal.value), goal.multipliers > 0
    loop, worst = run.start(), []
    while loop.t < PILOT_STEPS:
        report("Trying step sizes", loop.t / PILOT_STEPS)
        steps = take_steps(run.phases[0], loop, PILOT_STRETCH)
        totals, loop = np.array([step.truth.totals for step in steps]), steps[-1].following
        slack = np.where(binding, -np.abs(totals[..., 1:] - goal.slack), totals[..., 1:])
        worst.append(scale.error(totals[..., 0], slack).max(axis=0))
        lately = np.max(worst[-max(2, len(worst) // 4) :], axis=0)
        if len(worst) > 2 and lately.min() <= PILOT_ACCURACY:
            break
    return candidates[int(np.argmin(lately))]
