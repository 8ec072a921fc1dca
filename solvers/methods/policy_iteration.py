"""Policy iteration (Howard, 1960)."""

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.feedback.planning import greedy_policy, near_best
from rlx.solvers.methods.method import Method, State
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings


class PolicyIteration(Method):
    """From the uniform policy: evaluate, and then take the greedy policy."""

    name = "policy-iteration"
    summary = "Evaluates the policy, and then takes the best action in every state."
    formula = "π(s) ← the a with the greatest r + γ Σ P(s′) V_π(s′)"
    parameters = ()
    charts = ("value_gap", "value")
    batched = ignores_budgets = True
    takes_features = False

    def step(self, state: State, at: Observation, p: Settings) -> State:
        pairs, q = at.model.pairs, at.q(at.model.reward)
        policy = greedy_policy(pairs, q)
        if at.model.offsets is not None:
            # Under a total, the first of tied actions may never end. So a best action is kept.
            is_kept = pairs.any((at.policy == 1) & near_best(pairs, q))
            policy = np.where(pairs.spread(is_kept), at.policy, policy)
        return state.with_policy(policy)

    def shows(self, state: State, at: Observation, p: Settings) -> dict[str, Floats]:
        return {"values": at.values(at.model.reward), "q": at.q(at.model.reward)}
