"""Turns a map so that actions with names such as `north` and `left` point the way they move."""

import numpy as np

from rlx.drawing.coordinates import StateAxis
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.support.arrays import ranges

_WORDS = {"↑": "up north n u", "↓": "down south s d", "←": "left west w l", "→": "right east e r"}
ARROWS = {word: arrow for arrow, words in _WORDS.items() for word in (arrow, *words.split())}
"""The arrow for each lower-case action name that is a direction."""

_MOST_ACTIONS = 64
"""A model with more actions than this is assumed not to describe moves on a map."""
_SAMPLED_PAIRS = 2000
"""So many pairs are enough to tell which way an action moves."""


def oriented(
    dynamics: Dynamics, axes: list[StateAxis]
) -> tuple[list[StateAxis], tuple[int, int] | None]:
    """The axes, reversed where need be, and the indices of the horizontal and the vertical one.

    The indices are None unless every action named after a direction then moves in that direction.
    """
    if len(axes) < 2 or len(dynamics.action_labels) > _MOST_ACTIONS:
        return axes, None
    # For the horizontal (False) and the vertical (True) actions: (axis, whether to reverse it).
    found: dict[bool, set[tuple[int, bool]]] = {False: set(), True: set()}
    for action, label in enumerate(dynamics.action_labels):
        if (arrow := ARROWS.get(label.lower())) and action in dynamics.action:
            axis, rises = _heading(dynamics, axes, action)
            found[arrow in "↑↓"].add((axis, rises != (arrow in "↑→")))
    if len(found[False]) != 1 or len(found[True]) != 1:
        return axes, None
    (across, _), (up, _) = ways = found[False].pop(), found[True].pop()
    if across == up:
        return axes, None
    turned = [axis.reversed() if (at, True) in ways else axis for at, axis in enumerate(axes)]
    return turned, (across, up)


def _heading(dynamics: Dynamics, axes: list[StateAxis], action: int) -> tuple[int, bool]:
    """The axis along which the action most often moves one place, and whether that is upward."""
    pairs = np.flatnonzero(dynamics.action == action)
    pairs = pairs[:: 1 + len(pairs) // _SAMPLED_PAIRS]
    sizes = dynamics.edges.sizes[pairs]
    edges = ranges(dynamics.edges.starts[pairs], sizes)
    source, target = dynamics.pairs.owner[pairs].repeat(sizes), dynamics.target[edges]
    moves = np.array([axis.index[target] - axis.index[source] for axis in axes])
    # A jump, such as the way back to the start, says nothing of the direction.
    drift = (moves * (np.abs(moves) == 1)) @ dynamics.probability[edges]
    axis = int(np.abs(drift).argmax())
    return axis, bool(drift[axis] > 0)
