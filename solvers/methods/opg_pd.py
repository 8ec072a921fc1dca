"""Optimistic projected gradients (Ding, Wei, Zhang and Ribeiro, 2023)."""

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State, clip, filled
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings
from rlx.solvers.support.segments import Segments


class OpgPd(Method):
    """Takes two projected steps from the present point.

    The first uses the gradients of the last trial point, and gives a new trial point. The second
    uses the gradients there, and gives the next point. The memory holds those gradients.
    """

    name = "opg-pd"
    title = "optimistic primal-dual"
    summary = "Looks one projected step ahead, and converges without regularisation."
    formula = "π ← the projection of π + η (Q_r + λ·Q_g), with Q from one step ahead"
    batched = True

    def step(self, state: State, at: Observation, p: Settings) -> State:
        model = at.model

        def projected_step(q: Floats, slack: Floats) -> tuple[Floats, Floats]:
            policy = project(model.pairs, at.policy + p.eta * q)
            return policy, clip(state.multipliers - p.eta_dual * slack, p)

        last = state.memory or (at.q(model.lagrangian_reward(state.multipliers)), at.slack)
        policy, multipliers = projected_step(*last)
        trial = at.nearby(policy)
        q, slack = trial.q(model.lagrangian_reward(multipliers)), trial.slack
        policy, multipliers = projected_step(q, slack)
        return State(np.log(policy), multipliers, (q, slack))

    def explain(self, state: State, at: Observation, p: Settings, i: int) -> str:
        trial_slack = self.step(state, at, p).memory[1]
        return filled("clip({} − {}·{})", i, state.multipliers, p.eta_dual, trial_slack)


def project(pairs: Segments, point: Floats) -> Floats:
    """The nearest distribution in each state, by Michelot's method.

    It subtracts the constant that makes the entries sum to 1, drops any that turn negative, and
    repeats until none does.
    """
    point = point - pairs.spread(pairs.max(point))
    kept = point > -1
    while True:
        level = (pairs.sum(np.where(kept, point, 0.0)) - 1) / pairs.sum(kept.astype(float))
        excess = point - pairs.spread(level)
        above = kept & (excess > 0)
        if np.array_equal(above, kept):
            return np.asarray(np.maximum(excess, 0.0))
        kept = above
