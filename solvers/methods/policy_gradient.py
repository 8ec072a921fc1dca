"""The plain gradient of a softmax policy (Williams, 1992; Agarwal et al., 2021)."""

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State
from rlx.solvers.methods.parameters import ETA
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings


class PolicyGradient(Method):
    """π is the softmax of θ, so log π serves as θ."""

    name = "policy-gradient"
    summary = "Climbs the plain gradient, which vanishes in the states that it seldom visits."
    formula = "θ(s, a) += η w(s) π(a|s) (Q(s, a) − V(s))"
    parameters = (ETA,)
    charts = ("value_gap", "value")
    batched = ignores_budgets = True
    takes_features = False

    def step(self, state: State, at: Observation, p: Settings) -> State:
        logits = state.log_policy + p.eta * _gradient(at)
        return state._replace(log_policy=at.pairs.log_softmax(logits))

    def shows(self, state: State, at: Observation, p: Settings) -> dict[str, Floats]:
        return {"gradient": _gradient(at), "q": at.q(at.model.reward)}


def _gradient(at: Observation) -> Floats:
    pairs, q = at.pairs, at.q(at.model.reward)
    return at.occupancy * (q - pairs.spread(pairs.sum(at.policy * q)))
