"""Policy iteration (Howard, 1960)."""

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.feedback.planning import TIE
from rlx.solvers.methods.method import Method, State, greedy_step
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings


class PolicyIteration(Method):
    """From the uniform policy: evaluate, and then take the greedy policy."""

    name = "policy-iteration"
    summary = "Evaluates the policy, and then takes the best action in every state."
    formula = "π(s) ← the a with the greatest r + γ Σ P(s′) V_π(s′)"
    parameters = ()
    charts = ("value_gap", "value")
    batched = reads_model = ignores_budgets = True
    takes_features = False

    def step(self, state: State, at: Observation, p: Settings) -> State:
        pairs, reward = at.pairs, at.model.reward
        q = at.q(reward)
        if at.model.criterion.is_rate:
            # Gain comes before bias, since a policy may have several recurrent classes.
            gains = at.backup(0 * reward, pairs.sum(at.policy * q) - at.values(reward))
            rounding = TIE * np.abs(q).max(axis=-1, keepdims=True)
            q = np.where(gains >= pairs.spread(pairs.max(gains)) - rounding, q, -np.inf)
        return state.with_policy(greedy_step(at, q))

    def shows(self, state: State, at: Observation, p: Settings) -> dict[str, Floats]:
        return {"values": at.values(at.model.reward), "q": at.q(at.model.reward)}
