"""Value iteration (Bellman, 1957)."""

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.feedback.planning import greedy_policy
from rlx.solvers.methods.method import Method, State, greedy_step, refuse_average
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.problem import Problem
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings


class ValueIteration(Method):
    """The memory holds V, which starts at 0. The policy is greedy for V."""

    name = "value-iteration"
    summary = "Backs up every state's value from its successors', and acts greedily."
    formula = "V(s) ← max over a of r + γ Σ P(s′) V(s′)"
    parameters = ()
    charts = ("residual", "value_gap")
    batched = reads_model = ignores_budgets = True
    takes_features = False

    def check(self, model: Model) -> None:
        refuse_average(self, model)

    def init(self, model: Problem, p: Settings) -> State:
        state = super().init(model, p)
        q = model.reward + np.zeros(state.log_policy.shape)
        return state.with_policy(greedy_policy(model.pairs, q), np.zeros_like(model.pairs.max(q)))

    def step(self, state: State, at: Observation, p: Settings) -> State:
        reward = at.model.reward
        values = at.pairs.max(at.backup(reward, state.memory[0]))
        return state.with_policy(greedy_step(at, at.backup(reward, values)), values)

    def estimates(self, state: State) -> dict[str, Floats]:
        return {"values": state.memory[0]}

    def shows(self, state: State, at: Observation, p: Settings) -> dict[str, Floats]:
        return self.estimates(state) | {"q": at.backup(at.model.reward, state.memory[0])}
