"""Greedy and optimal policies, for a method's own Q or for the model that it has estimated.

A pair is a state and an action. Policies and Q are arrays by pair, and `pairs` groups them by
state.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.model import Model, Objective
from rlx.solvers.problem.problem import Problem
from rlx.solvers.problem.timing import StepAmounts, Timing
from rlx.solvers.reference import best_response, optimum, slater_margin
from rlx.solvers.support.arrays import Bools, Floats
from rlx.solvers.support.errors import Infeasible, InputError, Uncertified
from rlx.solvers.support.progress import retitled
from rlx.solvers.support.segments import Segments

TIE = 1e-12
"""Actions whose Q differ by less than this share of the best differ only by rounding."""
_EXTRA_RELAXATION = 1e-4
"""Infeasible or barely feasible budgets are relaxed until they are feasible, and then further by
this share of the constraints' scale. With much less, the exact solver can fail to certify its
answer."""


def near_best(pairs: Segments, q: Floats) -> Bools:
    """A mask of the pairs whose Q is the greatest in their state, up to rounding.

    `q` and the mask have shape (..., pairs).
    """
    best = pairs.max(q)
    return q >= pairs.spread(best - TIE * np.abs(best))


def greedy_policy(pairs: Segments, q: Floats) -> Floats:
    """The deterministic policy, by pair, that takes the first best action of each state."""
    best = near_best(pairs, q)
    if pairs.even and pairs.widest == 2:  # A quicker way where every state has two actions.
        best[..., 1::2] = ~best[..., ::2]
        return best.astype(float)
    first = pairs.spread(pairs.argmax(best.astype(float)))
    return np.asarray(first == np.arange(pairs.total), float)


def improved_policy(pairs: Segments, q: Floats, policy: Floats) -> Floats:
    """The greedy policy, keeping any best action that `policy` takes with probability 1.

    Without a discount or a horizon, switching to the first of several tied actions could give a
    policy that never terminates. If nothing changes, the result is `policy` itself.
    """
    is_kept = pairs.spread(pairs.any((policy == 1) & near_best(pairs, q)))
    return policy if is_kept.all() else np.where(is_kept, policy, greedy_policy(pairs, q))


def best_policy(
    model_of_run: Callable[[int], Model],
    problem: Problem,
    shape: tuple[int, ...],
    reward: Floats | None,
    margins: Floats | None,
) -> Floats:
    """For each run of a batch, the optimal policy within the budgets, by the exact solver.

    `model_of_run(i)` supplies the transitions of run i, and `problem` the reward and the margins
    (the constraints' signals g, whose totals must be ≥ 0). `reward` and `margins`, where given,
    replace the problem's. `shape` is that of the result: (pairs,) or (runs, pairs).
    """
    objectives = np.empty((*shape[:-1], 1 + len(problem.constraints), shape[-1]))
    objectives[..., 0, :] = problem.reward if reward is None else reward
    objectives[..., 1:, :] = problem.margins if margins is None else margins
    if not np.isfinite(objectives).all():
        raise InputError("solve needs a finite reward and finite margins for every pair.")
    by_run = objectives.reshape(-1, *objectives.shape[-2:])
    with retitled("Planning", lambda: None):
        policies = [
            _optimal_policy(model_of_run(i), each, problem) for i, each in enumerate(by_run)
        ]
    return np.reshape(policies, shape)


def _optimal_policy(model: Model, objectives: Floats, problem: Problem) -> Floats:
    """The optimal policy on the model's transitions, with `objectives` in place of its signals.

    `objectives` has shape (1 + constraints, pairs): the reward, then the margins. If no policy is
    feasible, all budgets are relaxed by the least violation that a policy can achieve.
    """
    if not problem.constraints:
        return best_response(model, objectives[0])
    if model.timing.takes_time:
        raise InputError("A method cannot solve within budgets on a model with durations or rates.")
    names = [f"objective {index}" for index in range(len(objectives))]
    signals, by_step = dict(zip(names, objectives, strict=True)), {}
    if model.criterion.has_steps:
        # Under a horizon the objectives may differ by step, which `Model.signals` cannot hold.
        stages, dynamics = model.stages, model.dynamics
        where = (
            stages.step,
            dynamics.pairs.owner[stages.model_pair],
            dynamics.action[stages.model_pair],
        )
        by_step = {name: StepAmounts(*where, amounts) for name, amounts in signals.items()}
        signals = dict.fromkeys(names, np.zeros(dynamics.pair_count))
    lower_bounds = np.zeros(len(names)) if problem.offsets is None else -problem.offsets

    def loosened(by: float) -> Model:
        bounds = zip(names[1:], lower_bounds[1:].tolist(), strict=True)
        return replace(
            model,
            reward=signals[names[0]],
            objective=Objective(names[0]),
            signals={name: signals[name] for name in names[1:]},
            constraints=tuple(Constraint(name, ">=", floor - by) for name, floor in bounds),
            branches=None,
            timing=Timing(step_signals=by_step),
        )

    with suppress(Infeasible, Uncertified):
        return optimum(loosened(0.0)).policy
    violation = max(0.0, -slater_margin(loosened(0.0)))
    extra = _EXTRA_RELAXATION * (violation + np.abs(objectives[1:]).max())
    return optimum(loosened(violation + extra)).policy
