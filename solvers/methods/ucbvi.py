"""Optimism in the face of uncertainty (Azar, Osband and Munos, 2017; Efroni et al., 2020)."""

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings


class Ucbvi(Method):
    """`episodes` supplies the optimistic model. Under `generative` this is the plug-in planner."""

    name = "ucbvi"
    summary = "Plans on the estimated model, with a bonus for what it has seldom tried."
    formula = "π ← the best policy for r + bonus·range/√N on the estimated model"
    parameters = ()
    feedback, bonus = "episodes", 1.0
    charts = ("strong_regret", "value_gap")
    batched = reads_model = needs_samples = True
    takes_features = False

    def step(self, state: State, at: Observation, p: Settings) -> State:
        return state.with_policy(at.solve())

    def shows(self, state: State, at: Observation, p: Settings) -> dict[str, Floats]:
        q = at.nearby(at.solve()).q(at.model.reward)
        return {"counts": at.counts, "bonus": at.bonus, "q": q}
