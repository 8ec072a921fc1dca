"""Natural policy gradient primal-dual, the plain method."""

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State, clip, filled, natural_step
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings


class NpgPd(Method):
    """log π += η Q_{r+λ·g};  λ ← clip(λ − η_λ V_g)."""

    name = "npg-pd"
    title = "natural primal-dual"
    summary = "The plain method: its last iterate orbits, and only its average settles."
    formula = "log π += η (Q_r + λ·Q_g)"
    batched = True

    def step(self, state: State, at: Observation, p: Settings) -> State:
        q = at.q(at.model.lagrangian_reward(self.price(state, at, p)))
        multipliers = clip(state.multipliers - p.eta_dual * at.slack, p)
        return State(natural_step(state, at, p.eta * q), multipliers)

    def price(self, state: State, at: Observation, p: Settings) -> Floats:
        """The multipliers that the policy responds to."""
        return state.multipliers

    def explain(self, state: State, at: Observation, p: Settings, i: int) -> str:
        return filled("clip({} − {}·{})", i, state.multipliers, p.eta_dual, at.slack)
