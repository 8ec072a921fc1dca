"""The numbers behind one step of a primal-dual method, for the explorer."""

from dataclasses import dataclass

import numpy as np

from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.running.loop import Step, fitted, observed
from rlx.solvers.running.phase import Phase
from rlx.solvers.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class Inspection:
    """The parts of one step's Q, by pair, and the estimates that the method received.

    `reward`, `price` and `entropy` are the exact Q of r, of λ·g and of −τ log π.
    """

    reward: Floats
    price: Floats
    entropy: Floats
    estimate: Floats | None
    """Under sampled feedback, the estimate of reward + price + entropy."""
    fit: Floats | None
    """With features, the fit to the Q that the feedback gave."""
    tried: Floats | None
    """Under a sampled feedback, how often each pair was tried, this step's draws included."""
    totals: Floats
    """The value and the slacks that the method received, which may be estimates."""
    formulas: list[str]
    """Each multiplier's update, with its numbers filled in."""


@np.errstate(all="ignore")
def inspection(phase: Phase, step: Step) -> Inspection:
    problem, config, state, t = phase.model.problem, phase.config, step.loop.state, step.loop.t
    entropy_bonus = phase.tau_at(t) * np.where(
        step.truth.policy > 0, problem.entropy_signal(state.log_policy), 0.0
    )
    parts = step.fresh().q(
        np.stack([problem.reward, state.multipliers @ problem.margins, entropy_bonus])
    )
    observation, sampled = observed(phase, step), config.feedback.is_sampled
    signal = observation.model.lagrangian_reward(state.multipliers) + entropy_bonus

    def formula(i: int) -> str:
        # `explain` may use up random numbers, so each call gets a fresh observation.
        at = fitted(phase, config.feedback.for_method(observed(phase, step)))
        return config.method.explain(state, at, phase.settings_at(t), i)

    return Inspection(
        parts[0],
        parts[1],
        parts[2],
        observation.q(signal) if sampled else None,
        fitted(phase, observation).q(signal) if config.features else None,
        np.nan_to_num(observation.counts, posinf=0.0) if sampled else None,
        observation.totals,
        list(map(formula, range(len(problem.constraints)))),
    )


def values_between(model: Model, ends: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """V_r along two lines between the policies `ends`, at the mixing weights `shares`.

    The first line mixes their action probabilities, and the second their occupancy measures.
    """
    values = Evaluation(model, np.outer(1 - shares, ends[0]) + np.outer(shares, ends[1])).value
    return values, (1 - shares) * values[0] + shares * values[-1]
