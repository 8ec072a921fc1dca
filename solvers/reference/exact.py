"""The exact optimum of a constrained MDP, and the proof that it is one."""

from dataclasses import dataclass

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.evaluation import Evaluation
from rlx.solvers.model import Model
from rlx.solvers.reference.cache import per_model
from rlx.solvers.reference.feasibility import infeasible
from rlx.solvers.reference.mixing import Mixer
from rlx.solvers.reference.planning import Response
from rlx.solvers.reference.rounding import EPSILON


@dataclass(frozen=True)
class Certificate:
    """No feasible policy beats the value by more than duality_gap + bellman_residual/(1−γ)."""

    duality_gap: float
    """The distance from the policy's value to the best value of r + λ·g."""
    bellman_residual: float
    """How far that best value is from solving its Bellman equation, in the worst state."""
    violation: float
    """The most by which the policy breaks a budget."""


@dataclass(frozen=True, eq=False)
class Optimum:
    value: float
    slack: Floats
    multipliers: Floats
    policy: Floats
    """Each pair's probability. In states that it never visits it is greedy for r + λ·g."""
    visits: Floats
    certificate: Certificate


@per_model
def optimum(model: Model) -> Optimum:
    """The best policy that meets every budget. Raises `Infeasible` if none does."""
    mixer = Mixer(model, model.reward[None])
    if not mixer.find_feasible():
        raise infeasible(model)
    mixer.maximise(np.ones(1))
    response = mixer.response
    evaluation = response.plan.evaluation
    policy = _policy(model, mixer.occupancy(), response)
    if not np.array_equal(policy, evaluation.policy):
        evaluation = Evaluation(model, policy, evaluation.warm)
    value, slack = float(evaluation.value), evaluation.slack
    bounds = np.array([each.sign * each.budget for each in model.constraints])
    certificate = Certificate(
        abs(float(model.start @ response.values - mixer.multipliers @ bounds) - value),
        float(np.abs(model.dynamics.pairs.max(response.q) - response.values).max()),
        max(0.0, -float(slack.min(initial=0))),
    )
    visits = np.maximum(evaluation.visits, 0)
    return Optimum(value + 0.0, slack + 0.0, mixer.multipliers, policy, visits, certificate)


def _policy(model: Model, occupancy: Floats, greedy: Response) -> Floats:
    """The policy of an occupancy measure; where that is lost in rounding, the greedy one."""
    pairs = model.dynamics.pairs
    occupancy[occupancy < EPSILON * occupancy.max()] = 0
    occupancy[greedy.plan.choice[pairs.sum(occupancy) == 0]] = 1.0
    return occupancy / pairs.spread(pairs.sum(occupancy))
