"""Constraint-rectified policy optimisation (Xu, Liang and Lan, 2021)."""

from rlx.solvers.evaluation import Evaluation
from rlx.solvers.methods.method import Method, Settings, State, natural_step
from rlx.solvers.methods.parameters import ETA


class Crpo(Method):
    """log π += η Q_g for the most violated constraint, or η Q_r if there is none."""

    name = "crpo"
    summary = "No multiplier: it repairs the most violated constraint, or else gains reward."
    parameters = (ETA,)
    batched = True

    def step(self, state: State, at: Evaluation, p: Settings) -> State:
        shortfall = at.totals.copy()
        # The reward is objective 0, and wins unless a slack is negative.
        shortfall[..., 0] = 0
        q = at.q(at.model.objectives[shortfall.argmin(axis=-1)])
        return State(natural_step(state, at, p.eta * q), state.multipliers)
