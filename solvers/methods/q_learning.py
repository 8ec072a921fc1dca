"""Q-learning (Watkins, 1989)."""

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.feedback.planning import greedy_policy
from rlx.solvers.methods.method import Method, State, refuse_average
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.problem import Problem
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Parameter, Real, Settings
from rlx.solvers.support.segments import Segments

ALPHA = Real(
    "alpha",
    "Learning rate: how far Q moves toward what each transition suggests.",
    0.1,
    symbol="α",
    low=0,
    high=1,
    ends="(]",
)
EPSILON = Real(
    "epsilon", "Exploration: the chance of acting at random.", 0.1, symbol="ε", low=0, high=1
)


class QLearning(Method):
    """The memory holds Q, which starts at 0. The policy is ε-greedy for Q."""

    name = "q-learning"
    summary = "Updates Q after each transition, and explores by acting at random now and then."
    formula = "Q(s, a) += α (r + γ max Q(s′) − Q(s, a))"
    parameters = (ALPHA, EPSILON)
    feedback, bonus = "episodes", None
    charts = ("q_error", "value_gap")
    batched = needs_samples = ignores_budgets = True
    takes_features = False

    def check(self, model: Model) -> None:
        refuse_average(self, model)

    def sweep_axes(self) -> tuple[Parameter, ...]:
        return self.parameters

    def init(self, model: Problem, p: Settings) -> State:
        state = super().init(model, p)
        return _epsilon_greedy(state, model.pairs, np.zeros(state.log_policy.shape), p)

    def step(self, state: State, at: Observation, p: Settings) -> State:
        seen, pairs, q = at.experience, at.pairs, state.memory[0].copy()
        table, offset = q.reshape(-1), seen.run * pairs.total
        entry, alpha = offset + seen.pair, np.ravel(p.alpha).take(seen.run, mode="clip")
        first, end = (offset + pairs.starts.take(seen.next_state + x) for x in (0, 1))
        if (np.diff(entry) > 0).all() and ((first > entry) | (seen.discount == 0)).all():
            # No update reads what an earlier one wrote, as in one episode under a horizon.
            best = pairs.max(q).reshape(-1).take(seen.run * pairs.count + seen.next_state)
            table[entry] += alpha * (seen.reward + seen.discount * best - table[entry])
        else:
            # Python reads a list faster than an array, if there are enough updates to pay for it.
            cells = table.tolist() if len(seen) > len(table) else table.data
            columns = entry, alpha, seen.reward, seen.discount, first, end
            for i, rate, r, gamma, low, high in zip(*(x.tolist() for x in columns), strict=True):
                cells[i] += rate * (r + gamma * max(cells[low:high]) - cells[i])
            table[:] = cells
        return _epsilon_greedy(state, pairs, q, p)

    def estimates(self, state: State) -> dict[str, Floats]:
        return {"q": state.memory[0]}

    def shows(self, state: State, at: Observation, p: Settings) -> dict[str, Floats]:
        return self.estimates(state) | {"counts": at.counts}


def _epsilon_greedy(state: State, pairs: Segments, q: Floats, p: Settings) -> State:
    uniform = pairs.spread(1 / pairs.sizes)
    return state.with_policy((1 - p.epsilon) * greedy_policy(pairs, q) + p.epsilon * uniform, q)
