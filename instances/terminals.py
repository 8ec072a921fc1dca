"""Terminal states: each has one pair, which stays put and has 0 for every signal."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rlx.solvers.mdp.dynamics import EVERY_STEP, Dynamics
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.segments import Segments

TERMINAL_ACTION = "(terminal)"


class Pairs(NamedTuple):
    """The pairs of the states that go on, in the order of the states, and then their edges."""

    state: Ints
    action: Ints
    edge_count: Ints
    target: Ints
    probability: Floats
    step: Ints | None = None
    """By pair."""


def completed(
    states: Labels, actions: Labels, given: Pairs, signals: Sequence[Floats]
) -> tuple[Dynamics, list[Floats]]:
    """The dynamics in which a state without pairs is terminal, and the signals to go with them."""
    state, action, sizes, target, chance, step = given
    choices = np.bincount(state, minlength=len(states))
    terminal = choices == 0
    pairs = Segments(np.maximum(choices, 1))
    if terminal.any():
        if TERMINAL_ACTION not in actions.texts():
            actions = Labels(np.append(actions.texts(), Labels.of(TERMINAL_ACTION).values))
        moving = ~terminal[pairs.owner]
        action = _placed(action, moving, actions.index(TERMINAL_ACTION))
        signals = [_placed(values, moving, 0.0) for values in signals]
        sizes = _placed(sizes, moving, 1)
        step = None if step is None else _placed(step, moving, EVERY_STEP)
        real = np.repeat(moving, sizes)
        target = _placed(target, real, np.flatnonzero(terminal))
        chance = _placed(chance, real, 1.0)
    edges = Segments(sizes)
    return Dynamics(states, actions, pairs, action, edges, target, chance, terminal, step), [
        *signals
    ]


def ended(
    dynamics: Dynamics, signals: Sequence[Floats], ending: Bools
) -> tuple[Dynamics, list[Floats]]:
    """The same dynamics and signals, with these states terminal too."""
    owner, sizes = dynamics.pairs.owner, dynamics.edges.sizes
    pair = ~(ending | dynamics.terminal)[owner]
    edge = np.repeat(pair, sizes)
    kept = Pairs(
        owner[pair],
        dynamics.action[pair],
        sizes[pair],
        dynamics.target[edge],
        dynamics.probability[edge],
        None if dynamics.step is None else dynamics.step[pair],
    )
    signals = [values[pair] for values in signals]
    return completed(dynamics.state_labels, dynamics.action_labels, kept, signals)


def _placed(values: Any, where: Bools, elsewhere: Any) -> Any:
    whole = np.empty(len(where), values.dtype)
    whole[where], whole[~where] = values, elsewhere
    return whole
