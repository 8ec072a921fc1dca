"""Constraint-rectified policy optimisation (Xu, Liang and Lan, 2021)."""

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State, natural_step
from rlx.solvers.methods.parameters import ETA, WEIGHT
from rlx.solvers.support.parameters import Settings


class Crpo(Method):
    """log π += η Q_{weight·g} for the most violated constraint, or η Q_r if there is none."""

    name = "crpo"
    title = "repair, then improve"
    summary = "No multiplier: it repairs the most violated constraint, or else gains reward."
    formula = "log π += η Q_g of the most violated budget, or else η Q_r"
    parameters = (ETA, WEIGHT)
    batched = True

    def step(self, state: State, at: Observation, p: Settings) -> State:
        weights = np.ones(at.totals.shape)
        weights[..., 1:] = p.weight
        shortfall = at.totals * weights
        # The reward is objective 0, and wins unless a slack is negative.
        shortfall[..., 0] = 0
        worst = shortfall.argmin(axis=-1)
        step = p.eta * np.take_along_axis(weights, worst[..., None], -1)
        signals = np.broadcast_to(at.model.objectives, (*weights.shape, at.policy.shape[-1]))
        q = at.q(np.take_along_axis(signals, worst[..., None, None], -2)[..., 0, :])
        return State(natural_step(state, at, step * q), state.multipliers)
