"""Q-learning (Watkins, 1989)."""

import numpy as np

from rlx.solvers.feedback.experience import Experience
from rlx.solvers.feedback.observation import Observation
from rlx.solvers.feedback.planning import greedy_policy
from rlx.solvers.feedback.walking import stable_order
from rlx.solvers.methods.method import Method, State, refuse_average
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.problem import Problem
from rlx.solvers.support.arrays import Floats, Ints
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
_LEAST_ROUND, _ENTRIES_FOR_AN_UPDATE = 16, 300
"""A *round* is several independent updates, made in one vectorised operation. It costs as much as
`_LEAST_ROUND` single updates, plus one for every `_ENTRIES_FOR_AN_UPDATE` entries of Q."""


class QLearning(Method):
    """`state.memory[0]` is Q, which starts at 0. The policy is ε-greedy for Q."""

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
        q = _updated(state.memory[0], at.experience, at.pairs, np.ravel(p.alpha))
        return _epsilon_greedy(state, at.pairs, q, p)

    def estimates(self, state: State) -> dict[str, Floats]:
        return {"q": state.memory[0]}

    def shows(self, state: State, at: Observation, p: Settings) -> dict[str, Floats]:
        return self.estimates(state) | {"counts": at.counts}


def _updated(q: Floats, seen: Experience, pairs: Segments, alpha_by_run: Floats) -> Floats:
    """A copy of Q, of shape (..., pairs), after the update for each transition in turn."""
    order, round_ends = _independent_rounds(seen, pairs, q.size)
    run, pair, next_state = seen.run[order], seen.pair[order], seen.next_state[order]
    reward, discount = seen.reward[order], seen.discount[order]
    alpha, table = alpha_by_run.take(run, mode="clip"), q.flatten()
    # These index the flattened arrays of shape (runs, pairs) and (runs, states).
    entry, following = run * pairs.total + pair, run * pairs.count + next_state

    done = 0
    for end in round_ends:
        now, done = slice(done, end), end
        best = pairs.max(table.reshape(q.shape)).take(following[now])
        table[entry[now]] += alpha[now] * (reward[now] + discount[now] * best - table[entry[now]])

    # The rest go one at a time. A list is quicker to read than an array, but costs a copy.
    offset, ahead = run[done:] * pairs.total, next_state[done:]
    actions_from, actions_to = offset + pairs.starts[ahead], offset + pairs.starts[ahead + 1]
    rest = entry[done:], alpha[done:], reward[done:], discount[done:], actions_from, actions_to
    cells = table.tolist() if len(ahead) > len(table) else table.data
    for i, rate, r, gamma, low, high in zip(*(x.tolist() for x in rest), strict=True):
        cells[i] += rate * (r + gamma * max(cells[low:high]) - cells[i])
    return np.asarray(cells).reshape(q.shape)


def _independent_rounds(
    seen: Experience, pairs: Segments, size: int
) -> tuple[Ints | slice, list[int]]:
    """An order of the updates, and the end of each round of them that can be made all at once.

    No update of a round reads what another writes. The updates after the last round, which are too
    few to gain from that, are to be made one at a time.
    """
    moves_to_a_later_state = (pairs.starts.take(seen.next_state) > seen.pair) | (seen.discount == 0)
    if moves_to_a_later_state.all() and (np.diff(seen.run * pairs.total + seen.pair) > 0).all():
        return slice(None), [len(seen)]  # As in one episode under a horizon.
    least, lengths = _LEAST_ROUND + size // _ENTRIES_FOR_AN_UPDATE, np.bincount(seen.run)
    if len(lengths) < least:
        return slice(None), []
    # Round k holds the k-th update of every run.
    k = np.arange(len(seen)) - (lengths.cumsum() - lengths).take(seen.run)
    sizes = np.bincount(k)
    return stable_order(k), sizes[sizes >= least].cumsum().tolist()


def _epsilon_greedy(state: State, pairs: Segments, q: Floats, p: Settings) -> State:
    uniform = pairs.spread(1 / pairs.sizes)
    return state.with_policy((1 - p.epsilon) * greedy_policy(pairs, q) + p.epsilon * uniform, q)
