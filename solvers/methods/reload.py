"""Optimistic natural gradients (Moskovitz et al., 2023)."""

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State, clip, filled, natural_step
from rlx.solvers.support.parameters import Settings


class Reload(Method):
    """log π += η(2q_t − q_{t−1});  λ ← clip(λ − η_λ(2V_g,t − V_g,t−1))."""

    name = "reload"
    title = "extrapolated gradients"
    summary = "The policy and the price both extrapolate their last two gradients."
    formula = "log π += η (2q − the previous q), where q = Q_r + λ·Q_g"
    batched = True

    def step(self, state: State, at: Observation, p: Settings) -> State:
        q = at.q(at.model.lagrangian_reward(state.multipliers))
        last_q, last_slack = state.memory or (q, at.slack)
        return State(
            natural_step(state, at, p.eta * (2 * q - last_q)),
            clip(state.multipliers - p.eta_dual * (2 * at.slack - last_slack), p),
            (q, at.slack),
        )

    def explain(self, state: State, at: Observation, p: Settings, i: int) -> str:
        last_slack = state.memory[1] if state.memory else at.slack
        numbers = state.multipliers, p.eta_dual, at.slack, last_slack
        return filled("clip({} − {}·(2·{} − {}))", i, *numbers)
