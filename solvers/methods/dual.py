"""Projected subgradient descent on the dual function."""

from dataclasses import replace

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State, clip, filled
from rlx.solvers.methods.parameters import ETA, ETA_DUAL
from rlx.solvers.support.parameters import Parameter, Settings


class Dual(Method):
    """π ← a best response to r + λ·g;  λ ← clip(λ − η_λ V_g(that response))."""

    name = "dual"
    title = "dual descent"
    summary = "An exact best response, then a step on λ: it jumps between deterministic policies."
    formula = "π ← a best policy for r + λ·g"
    parameters = (
        replace(ETA, help="Step size: this method steps only on λ, so it just sets η_λ."),
        ETA_DUAL,
    )

    def sweep_axes(self) -> tuple[Parameter, ...]:
        return (ETA,)

    def step(self, state: State, at: Observation, p: Settings) -> State:
        priced = at.model.lagrangian_reward(state.multipliers)
        if not np.isfinite(priced).all():
            return State(state.log_policy + np.nan, state.multipliers)
        policy = at.best_response(priced)
        slack = at.nearby(policy).slack
        return State(np.log(policy), clip(state.multipliers - p.eta_dual * slack, p), (slack,))

    def explain(self, state: State, at: Observation, p: Settings, i: int) -> str:
        slack = self.step(state, at, p).memory or (np.nan,)
        return filled("clip({} − {}·{})", i, state.multipliers, p.eta_dual, *slack)
