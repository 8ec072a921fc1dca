"""Optimistic projected gradients (Ding, Wei, Zhang and Ribeiro, 2023)."""

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State, clip, filled
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings
from rlx.solvers.support.segments import Segments


class OpgPd(Method):
    """From the anchor, a projected step with the last probe's gradients gives a new probe, and
    one with the new probe's gradients gives the next anchor. The state is the anchor."""

    name = "opg-pd"
    summary = "Looks one projected step ahead, and converges without regularisation."
    formula = "π ← the projection of π + η (Q_r + λ·Q_g), with Q from one step ahead"
    batched = True

    def step(self, state: State, at: Observation, p: Settings) -> State:
        model = at.model

        def from_anchor(q: Floats, slack: Floats) -> tuple[Floats, Floats]:
            policy = project(model.pairs, at.policy + p.eta * q)
            return policy, clip(state.multipliers - p.eta_dual * slack, p)

        last = state.memory or (at.q(model.lagrangian_reward(state.multipliers)), at.slack)
        policy, multipliers = from_anchor(*last)
        probe = at.nearby(policy)
        q, slack = probe.q(model.lagrangian_reward(multipliers)), probe.slack
        policy, multipliers = from_anchor(q, slack)
        return State(np.log(policy), multipliers, (q, slack))

    def explain(self, state: State, at: Observation, p: Settings, i: int) -> str:
        probe_slack = self.step(state, at, p).memory[1]
        return filled("clip({} − {}·{})", i, state.multipliers, p.eta_dual, probe_slack)


def project(pairs: Segments, point: Floats) -> Floats:
    """The nearest distribution in each state, by Michelot's method: drop what falls below the
    level that the rest would need, until nothing does."""
    point = point - pairs.spread(pairs.max(point))
    kept = point > -1
    while True:
        level = (pairs.sum(np.where(kept, point, 0.0)) - 1) / pairs.sum(kept.astype(float))
        excess = point - pairs.spread(level)
        above = kept & (excess > 0)
        if np.array_equal(above, kept):
            return np.asarray(np.maximum(excess, 0.0))
        kept = above
