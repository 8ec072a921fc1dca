"""Posterior sampling (Strens, 2000; Osband, Russo and Van Roy, 2013)."""

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.feedback.posterior import PRIOR
from rlx.solvers.methods.method import Method, State
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Parameter, Settings


class Thompson(Method):
    name = "thompson"
    title = "posterior sampling"
    summary = "Draws one model from the posterior, and follows that model's best policy."
    formula = "π ← the best policy of one model that is drawn from the posterior"
    parameters = (PRIOR,)
    feedback, bonus = "episodes", None
    charts = ("strong_regret", "value_gap")
    batched = reads_model = needs_samples = True
    takes_features = False

    def sweep_axes(self) -> tuple[Parameter, ...]:
        return self.parameters

    def step(self, state: State, at: Observation, p: Settings) -> State:
        return state.with_policy(at.posterior_sample(p.prior).solve())

    def shows(self, state: State, at: Observation, p: Settings) -> dict[str, Floats]:
        sample = at.posterior_sample(p.prior)
        return {"counts": at.counts, "q": sample.nearby(sample.solve()).q(sample.model.reward)}
