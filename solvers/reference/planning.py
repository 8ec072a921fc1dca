"""Policy iteration: the best deterministic policy for one per-pair signal."""

from dataclasses import dataclass

import numpy as np

from rlx.solvers.arrays import Floats, Ints
from rlx.solvers.evaluation import Evaluation, Warm, successor_mean
from rlx.solvers.model import Model
from rlx.solvers.progress import report
from rlx.solvers.reference.rounding import EPSILON, relative_noise


@dataclass(frozen=True, eq=False)
class Plan:
    """A deterministic policy, as the pair chosen in each state."""

    choice: Ints
    evaluation: Evaluation

    @classmethod
    def of(cls, model: Model, choice: Ints, warm: Warm = ()) -> "Plan":
        policy = np.zeros(model.dynamics.pair_count)
        policy[choice] = 1.0
        return cls(choice, Evaluation(model, policy, warm))


@dataclass(frozen=True, eq=False)
class Response:
    """A plan that no change of action improves, with its V and Q of the signal."""

    plan: Plan
    values: Floats
    q: Floats


def best_response(model: Model, signal: Floats, start_policy: Floats | None = None) -> Floats:
    """A deterministic policy that maximises the signal's discounted sum from every state.

    Where actions tie, it keeps the likeliest action of `start_policy`.
    """
    pairs = model.dynamics.pairs
    start = None if start_policy is None else Plan.of(model, pairs.argmax(start_policy))
    return respond(model, signal, start).plan.evaluation.policy


def respond(model: Model, signal: Floats, plan: Plan | None = None) -> Response:
    """Improve `plan` until it is optimal in every state."""
    pairs = model.dynamics.pairs
    if plan is None:
        uniform = Evaluation(model, np.exp(model.dynamics.uniform_log_policy()))
        plan = Plan.of(model, pairs.argmax(uniform.q(signal)), uniform.warm)
    record = None
    while True:
        report("Finding the best policy")
        values = plan.evaluation.values(signal)
        q = signal + model.gamma * successor_mean(model.dynamics, values)
        gain = pairs.max(q) - q[plan.choice]
        sizes = np.abs(values)
        better = gain > 8 * EPSILON * (sizes + 1e-4 * sizes.max())
        if not better.any():
            return Response(plan, values, q)
        if record is None or (values - record).sum() > 0:
            record = values
        elif gain.max() <= relative_noise(model) * sizes.max():
            # Tied actions that rounding tells apart would take turns for ever.
            return Response(plan, values, q)
        plan = Plan.of(model, np.where(better, pairs.argmax(q), plan.choice), plan.evaluation.warm)
