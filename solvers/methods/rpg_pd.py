"""Regularised policy gradient primal-dual (Ding, Wei, Zhang and Ribeiro, 2023)."""

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State, clip, filled, natural_step
from rlx.solvers.methods.parameters import ETA, ETA_DUAL, TAU, TAU_DUAL
from rlx.solvers.support.parameters import Settings


class RpgPd(Method):
    """log π += η Q_{r+λ·g−τ log π};  λ ← clip(λ − η_λ(V_g + τ_λ λ))."""

    name = "rpg-pd"
    title = "regularised primal-dual"
    summary = "Steps the policy and the price together, with a weight τ that makes them settle."
    formula = "log π += η (Q_r + λ·Q_g + τ·Q_H)"
    parameters = (ETA, TAU, ETA_DUAL, TAU_DUAL)
    batched = True
    diagnostics = ("proof", "stability")

    def step(self, state: State, at: Observation, p: Settings) -> State:
        multipliers = state.multipliers
        signal = at.model.entropy_signal(state.log_policy)
        signal *= p.tau
        signal += at.model.lagrangian_reward(multipliers)
        move = at.q(signal)
        move *= p.eta
        gradient = at.slack + p.tau_dual * multipliers
        return State(natural_step(state, at, move), clip(multipliers - p.eta_dual * gradient, p))

    def explain(self, state: State, at: Observation, p: Settings, i: int) -> str:
        numbers = state.multipliers, p.eta_dual, at.slack, p.tau_dual, state.multipliers
        return filled("clip({} − {}·({} + {}·{}))", i, *numbers)
