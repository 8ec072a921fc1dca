"""The plain method on an augmented Lagrangian."""

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import State
from rlx.solvers.methods.npg_pd import NpgPd
from rlx.solvers.methods.parameters import ETA, ETA_DUAL, gain
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings


class Augmented(NpgPd):
    """As `npg-pd`, but the policy responds to max(λ − κ V_g, 0)."""

    name = "augmented"
    title = "augmented Lagrangian"
    summary = "The policy pays at once for a violation, which damps the orbit."
    formula = "log π += η (Q_r + max(λ − κ·slack, 0)·Q_g)"
    parameters = (
        ETA,
        ETA_DUAL,
        gain("kappa", "Penalty: the price added for each unit of violation.", 1.0, "κ"),
    )

    def price(self, state: State, at: Observation, p: Settings) -> Floats:
        price: Floats = np.maximum(state.multipliers - p.kappa * at.slack, 0.0)
        return price
