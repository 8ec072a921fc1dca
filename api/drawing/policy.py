"""A policy on its model. Reading it costs by the states asked for, not by the model's size."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints, ranges
from rlx.solvers.support.segments import Segments, sum_by

CERTAIN = 0.995
"""A chance from here up is shown as 100%."""
_FAVOURED = 1.01
"""An action stands out once it is this much likelier than under the uniform policy."""
_TIE_DIGITS = 9
"""Chances are rounded before they are ranked, so that rounding errors break no tie."""

UNDECIDED, TERMINAL = -1, -2
"""These stand in for a state's likeliest action."""


class StateValues(NamedTuple):
    """A number for each state, by which a drawing can shade and label the states."""

    name: str
    """A word or two for the key, such as `V` or `bonus`."""
    meaning: str
    """What the number is, for the list of shades."""
    values: Floats
    """Of shape (states,), or under a horizon also (steps × states,). NaN is left unshaded."""
    logarithmic: bool = False
    """For counts, so that one try shows beside a million."""
    ends: tuple[float, float] | None = None
    """Fixes the scale, so that values can be seen to grow from one frame to the next."""


class PairChances(NamedTuple):
    """The state-action pairs of some states, laid end to end, with the policy's chance of each."""

    states: Segments
    pairs: Ints
    chances: Floats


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
    """The policy that a run should reach, in the shape of `chances`."""
    tried: Floats | None = None
    """Under a sampled feedback, how often each of the model's pairs has been tried."""
    shades: tuple[StateValues, ...] = ()
    """Further numbers to shade by. The first is shown until the user chooses another."""

    def choices(self, states: Ints, steps: Ints | int) -> PairChances:
        dynamics = self.model.dynamics
        own = Segments(dynamics.pairs.sizes[states])
        pairs = ranges(dynamics.pairs.starts[states], own.sizes)
        before = np.broadcast_to(steps, states.shape).repeat(own.sizes) * dynamics.pair_count
        return PairChances(own, pairs, self.chances[before + pairs])

    def likeliest(self, states: Ints, steps: Ints | int) -> tuple[Ints, Floats]:
        """Each state's likeliest action, and its chance."""
        dynamics = self.model.dynamics
        own, pairs, chances = self.choices(states, steps)
        best = own.argmax(np.nan_to_num(chances).round(_TIE_DIGITS))
        decided = (chances[best] * own.sizes > _FAVOURED) | (own.sizes == 1)
        actions = np.where(decided, dynamics.action[pairs[best]], UNDECIDED)
        return np.where(dynamics.terminal[states], TERMINAL, actions), chances[best]

    def chances_by_action(self, states: Ints, steps: Ints, most: int) -> tuple[Ints, Floats, int]:
        """The likeliest actions of these states, a row of chances for each, and how many there are.

        A chance is NaN where the action is unavailable. A state of −1 is a gap.
        """
        dynamics = self.model.dynamics
        (columns,) = np.nonzero((states >= 0) & ~dynamics.terminal[states])
        if not len(columns):
            return columns, np.zeros((0, len(states))), 0
        own, pairs, chances = self.choices(states[columns], steps[columns])
        actions, rows = np.unique(dynamics.action[pairs], return_inverse=True)
        kept = np.sort(
            _ranked(np.arange(len(actions)), sum_by(rows, chances, len(actions)))[0][:most]
        )
        row_of = np.full(len(actions), len(kept))
        row_of[kept] = np.arange(len(kept))
        table = np.full((len(kept) + 1, len(states)), np.nan)
        table[row_of[rows], own.spread(columns)] = chances
        return actions[kept], table[:-1], len(actions)

    def ranked_actions(self, state: int, step: int) -> tuple[Ints, Floats]:
        """A state's actions and their chances, the likeliest first."""
        _, pairs, chances = self.choices(np.array([state]), step)
        return _ranked(self.model.dynamics.action[pairs], chances)

    def successors(self, state: int, step: int) -> tuple[Ints, Floats]:
        """Where any action may lead, and the policy's chance of going there, likeliest first."""
        dynamics = self.model.dynamics
        _, pairs, chances = self.choices(np.array([state]), step)
        edges = slice(dynamics.edges.starts[pairs[0]], dynamics.edges.starts[pairs[-1] + 1])
        flows = chances.repeat(dynamics.edges.sizes[pairs]) * dynamics.probability[edges]
        targets, place = np.unique(dynamics.target[edges], return_inverse=True)
        return _ranked(targets, sum_by(place, flows, len(targets)))

    def arrivals(self, sources: Ints, state: int, step: int) -> tuple[Ints, Floats]:
        """The sources, and the policy's chance of going from each to the state, likeliest first."""
        dynamics = self.model.dynamics
        own, pairs, chances = self.choices(sources, step)
        sizes = dynamics.edges.sizes[pairs]
        edges = ranges(dynamics.edges.starts[pairs], sizes)
        entering = Segments(sizes).sum(
            dynamics.probability[edges] * (dynamics.target[edges] == state)
        )
        return _ranked(sources, own.sum(chances * entering))


def _ranked(items: Ints, chances: Floats) -> tuple[Ints, Floats]:
    order = np.argsort(-chances.round(_TIE_DIGITS), kind="stable")
    return items[order], chances[order]
