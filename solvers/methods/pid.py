"""A PID controller on the multiplier (Stooke, Achiam and Abbeel, 2020)."""

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State, clip, filled, natural_step
from rlx.solvers.methods.parameters import ETA, ETA_DUAL, gain
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings


class Pid(Method):
    """I ← max(I − V_g, 0);  λ ← clip(−k_p V_g + η_λ I + k_d max(V_g,t−1 − V_g,t, 0))."""

    name = "pid"
    title = "PID control of the price"
    summary = "λ reacts to the violation, to its sum and to its growth."
    formula = "log π += η (Q_r + λ·Q_g)"
    parameters = (
        ETA,
        ETA_DUAL,
        gain("kp", "Proportional gain: the price for each unit of violation.", 0.2, "k_p"),
        gain("kd", "Derivative gain: the price for slack lost since the last step.", 0.01, "k_d"),
    )
    batched = True

    def step(self, state: State, at: Observation, p: Settings) -> State:
        q = at.q(at.model.lagrangian_reward(state.multipliers))
        integral, loss = _errors(state, at)
        multipliers = clip(-p.kp * at.slack + p.eta_dual * integral + p.kd * loss, p)
        return State(natural_step(state, at, p.eta * q), multipliers, (integral, at.slack))

    def explain(self, state: State, at: Observation, p: Settings, i: int) -> str:
        integral, loss = _errors(state, at)
        numbers = p.kp, at.slack, p.eta_dual, integral, p.kd, loss
        return filled("clip(−{}·{} + {}·{} + {}·{})", i, *numbers)


def _errors(state: State, at: Observation) -> tuple[Floats, Floats]:
    """The summed violation, and the slack lost since the last step."""
    integral, last_slack = state.memory or (np.zeros_like(at.slack), at.slack)
    return np.maximum(integral - at.slack, 0.0), np.maximum(last_slack - at.slack, 0.0)
