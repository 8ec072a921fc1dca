"""A policy for a drawing. Each query reads only the states that it is asked about."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlx.drawing.signals import pairs_at, signal_at
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints, ranges
from rlx.solvers.support.segments import Segments, sum_by

CERTAIN = 0.995
"""A chance from here up is shown as 100%."""
_FAVOURED = 1.01
"""An action stands out once it is this much likelier than under the uniform policy."""
_TIE_DIGITS = 9
"""Chances are rounded before they are ranked, so that rounding errors break no tie."""

UNDECIDED, TERMINAL, ABSENT = -1, -2, -3
"""Codes in place of a state's likeliest action: the policy is about uniform there; the state is
terminal; the model does not have the state at that step."""


class StateValues(NamedTuple):
    """A number for each state, by which a drawing can shade and label the states."""

    name: str
    """A word or two for the key, such as `V` or `bonus`."""
    meaning: str
    """What the number is, for the list of shades."""
    values: Floats
    """Of shape (states,), or under a horizon also (steps × states,). NaN is left unshaded."""
    logarithmic: bool = False
    """Whether to use a log scale, so that a count of 1 is visible beside a million."""
    ends: tuple[float, float] | None = None
    """Fixes the scale, so that values can be seen to grow from one frame to the next."""


class PairChances(NamedTuple):
    """The state-action pairs of some states, laid end to end, with the policy's chance of each."""

    states: Segments
    pairs: Ints
    """Each pair's index in the model."""
    chances: Floats
    at_step: Ints
    """Each pair's index in the process, which under a horizon has a copy of it for each step."""


class ByAction(NamedTuple):
    """A number for each of some actions in each of some states."""

    actions: Ints
    table: Floats
    """Of shape (actions, states). NaN where the action is unavailable, or the state is −1."""
    total: int
    """How many actions these states have, listed or not."""


@dataclass(frozen=True, eq=False)
class DrawnPolicy:
    """A policy with what may be drawn beside it. Under a horizon the arrays hold all steps, one
    after the other."""

    model: Model
    chances: Floats
    """The policy: the probability of each state-action pair, given its state."""
    visits: Floats
    """The weight of each state under the policy."""
    target: Floats | None = None
    """The policy to which a run should converge, in the shape of `chances`."""
    tried: Floats | None = None
    """Under a sampled feedback, how often each of the model's pairs has been tried."""
    shades: tuple[StateValues, ...] = ()
    """Further numbers to shade by. The first is shown until the user chooses another."""
    first_shade: str = ""
    """The name of the shade to show at first, if it is not the first of `shades`."""
    is_hidden: bool = False
    """Whether only the model is drawn, with its rewards and costs."""

    @classmethod
    def model_alone(cls, model: Model) -> "DrawnPolicy":
        """A drawing of the model with no policy. A hidden uniform policy finds all its moves."""
        pairs = model.stages.pairs
        return cls(model, pairs.spread(1 / pairs.sizes), np.zeros(0), is_hidden=True)

    def choices(self, states: Ints, steps: Ints | int) -> PairChances:
        """The pairs of some states, each at its step, with the policy's chance of each."""
        by_state, pairs, at_step = pairs_at(self.model, states, steps)
        return PairChances(by_state, pairs, self.chances[at_step], at_step)

    def likeliest(self, states: Ints, steps: Ints | int) -> tuple[Ints, Floats]:
        """Each state's likeliest action, and its chance. See `UNDECIDED` for the exceptions."""
        dynamics = self.model.dynamics
        by_state, pairs, chances, at_step = self.choices(states, steps)
        best = by_state.argmax(np.nan_to_num(chances).round(_TIE_DIGITS))
        decided = (chances[best] * by_state.sizes > _FAVOURED) | (by_state.sizes == 1)
        actions = np.where(decided, dynamics.action[pairs[best]], UNDECIDED)
        if not self.model.stages.is_uniform:
            actions[~self.model.stages.has_rows[at_step[best]]] = ABSENT
        return np.where(dynamics.terminal[states], TERMINAL, actions), chances[best]

    def chances_by_action(self, states: Ints, steps: Ints, most: int) -> ByAction:
        """The policy's probabilities in these states, for the `most` likeliest actions."""
        return self._by_action(states, steps, most, None)

    def signal_by_action(self, signal: str, states: Ints, steps: Ints, most: int) -> ByAction:
        """A signal's amounts in these states, for at most `most` evenly spaced actions."""
        return self._by_action(states, steps, most, signal)

    def _by_action(self, states: Ints, steps: Ints, most: int, signal: str | None) -> ByAction:
        dynamics = self.model.dynamics
        (columns,) = np.nonzero((states >= 0) & ~dynamics.terminal[states])
        if len(columns) and not self.model.stages.is_uniform:
            columns = columns[self.likeliest(states[columns], steps[columns])[0] != ABSENT]
        if not len(columns):
            return ByAction(columns, np.zeros((0, len(states))), 0)
        by_state, pairs, amounts, at_step = self.choices(states[columns], steps[columns])
        actions, rows = np.unique(dynamics.action[pairs], return_inverse=True)
        count = len(actions)
        if signal is None:
            kept = np.sort(_ranked(np.arange(count), sum_by(rows, amounts, count))[0][:most])
        else:
            kept = np.arange(0, count, -(-count // max(1, most)))
            amounts = signal_at(self.model, signal, pairs, at_step)
        # The actions that are left out all go to one further row, which is then dropped.
        row_of = np.full(count, len(kept))
        row_of[kept] = np.arange(len(kept))
        table = np.full((len(kept) + 1, len(states)), np.nan)
        table[row_of[rows], by_state.spread(columns)] = amounts
        return ByAction(actions[kept], table[:-1], count)

    def ranked_actions(self, state: int, step: int) -> tuple[Ints, Floats]:
        """A state's actions and their chances, the likeliest first."""
        _, pairs, chances, _ = self.choices(np.array([state]), step)
        return _ranked(self.model.dynamics.action[pairs], chances)

    def successors(self, state: int, step: int) -> tuple[Ints, Floats]:
        """Where any action may lead, and the policy's chance of going there, likeliest first."""
        dynamics = self.model.dynamics
        _, pairs, chances, _ = self.choices(np.array([state]), step)
        edges = ranges(dynamics.edges.starts[pairs], dynamics.edges.sizes[pairs])
        flows = chances.repeat(dynamics.edges.sizes[pairs]) * dynamics.probability[edges]
        targets, place = np.unique(dynamics.target[edges], return_inverse=True)
        return _ranked(targets, sum_by(place, flows, len(targets)))

    def arrivals(self, sources: Ints, state: int, step: int) -> tuple[Ints, Floats]:
        """The sources, and the policy's chance of going from each to the state, likeliest first."""
        dynamics = self.model.dynamics
        own, pairs, chances, _ = self.choices(sources, step)
        sizes = dynamics.edges.sizes[pairs]
        edges = ranges(dynamics.edges.starts[pairs], sizes)
        entering = Segments(sizes).sum(
            dynamics.probability[edges] * (dynamics.target[edges] == state)
        )
        return _ranked(sources, own.sum(chances * entering))


def _ranked(items: Ints, chances: Floats) -> tuple[Ints, Floats]:
    order = np.argsort(-chances.round(_TIE_DIGITS), kind="stable")
    return items[order], chances[order]
