"""Finds the values of one parameter at which the optimal policy changes.

Between two values with different optimal policies, each policy loses something at the other's
end. Taking both losses as linear gives the point where the policies are equally good, and the model
is solved there. That point either has a third policy, and both halves are searched, or it narrows
the bracket (Eisner and Severance, 1976). If both policies are optimal there, as they are when the
losses are linear, it is the switch. Where the bracket is slow to narrow, it is halved.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rlx.export.policy import action_name, state_columns
from rlx.solvers.reference import optimum
from rlx.solvers.support.arrays import Bools, Ints
from rlx.solvers.support.errors import RlxError
from rlx.varying.optima import ROUNDING, Solved, Unsolved, matching_pairs

PRECISION = 1e-6
"""A switch is located to within this share of the parameter's range."""

_MAX_SLOW_STEPS = 3
"""After this many estimates in a row that do not halve the bracket, it is halved."""
_MAX_CHANGES = 100
"""A switch lists the actions of at most this many states. `states` names them all."""


class Change(NamedTuple):
    """What the optimal policy does in one state, on each side of a switch."""

    state: str
    step: int | None
    below: str
    above: str

    def place(self, others: int) -> str:
        """The state for people, with the count of other states that change too."""
        step = "" if self.step is None else f" at step {self.step}"
        return self.state + step + f" and {others:,} more" * (others > 0)


class Switch(NamedTuple):
    """Where a model begins or ceases to have an optimum, it has no states, and its one change
    gives the status on each side."""

    parameter: str
    at: float
    """For a whole number, the first value with the new policy."""
    within: float
    """The switch lies at most this far from `at`."""
    states: list[str]
    """The visited states in which the policy changes."""
    changes: list[Change]
    value: float
    """The optimum there."""

    @property
    def rounded(self) -> float:
        """The number with the fewest digits among those where the switch may lie."""
        candidates = (float(f"{self.at:.{digits}g}") for digits in range(1, 18))
        return next(each for each in (0.0, *candidates) if abs(each - self.at) <= self.within)


def switches_between(
    low: Solved | Unsolved,
    high: Solved | Unsolved,
    name: str,
    tolerance: float,
    solve: Callable[..., Solved | Unsolved],
) -> Iterator[Switch]:
    """The switches between two values of the parameter `name`, in rising order.

    `solve(values, *near)` solves the model, starting from its neighbours' optima.
    """
    is_whole = isinstance(low.values[name], int)
    given = low.values[name], high.values[name]
    brackets = [(low, high, 0, np.zeros(0, bool))]
    while brackets:
        low, high, slow_steps, known = brackets.pop()
        x, width, share = low.values[name], high.values[name] - low.values[name], 0.5
        is_found = False
        if isinstance(low, Solved) and isinstance(high, Solved):
            differs = differing_pairs(low, high)
            # Two policies that a wider bracket has told apart need not be told apart again.
            states, share = _crossing(low, high, differs, np.array_equal(differs, known))
            if not len(states):
                continue
            known = differs
            # At a given value such as a price of 0, many policies may tie that are not neighbours.
            end, other = (low, high) if share == 0 else (high, low)
            if share in (0, 1) and end.values[name] not in given and not is_whole:
                is_found = _ties_with(other, end, tolerance / width)
        elif isinstance(low, Unsolved) and isinstance(high, Unsolved):
            continue
        if (
            not is_found
            and width > (1 if is_whole else tolerance)
            and x < x + width / 2 < x + width
        ):
            # A probe keeps clear of the ends, so that an exact estimate is bracketed by the next.
            margin = min(1 if is_whole else 0.9 * tolerance, width / 2)
            offset = width * (share if slow_steps < _MAX_SLOW_STEPS else 0.5)
            offset = min(max(offset, margin), width - margin)
            offset = round(offset) if is_whole else offset
            near = (low, high) if 2 * offset <= width else (high, low)
            middle = solve(low.values | {name: x + offset}, *near)
            for ends, part in (((middle, high), width - offset), ((low, middle), offset)):
                brackets.append((*ends, slow_steps + 1 if part > 0.51 * width else 0, known))
            continue
        at, within = (x + width, 0.0) if is_whole else (x + share * width, tolerance)
        if isinstance(low, Solved) and isinstance(high, Solved):
            labels = list(dict.fromkeys(state_columns(low.model, states)["state"].tolist()))
            value = low.value + (at - x) / width * (high.value - low.value)
            yield Switch(name, at, within, labels, changes_in(low, high, states), value)
        else:
            yield Switch(name, at, within, [], [Change("", None, low.status, high.status)], np.nan)


def merged(switches: Iterable[Switch]) -> list[Switch]:
    """With switches at one value made one, since a solve that falls on a switch finds two."""
    kept: list[Switch] = []
    for each in switches:
        if kept and kept[-1].states and each.states and each.at - kept[-1].at < 2 * each.within:
            last = kept.pop()
            changes = {(x.state, x.step): x for x in last.changes}
            for x in each.changes:
                changes[x.state, x.step] = changes.get((x.state, x.step), x)._replace(above=x.above)
            states = list(dict.fromkeys([*last.states, *each.states]))
            kept.append(last._replace(states=states, changes=list(changes.values())))
        else:
            kept.append(each)
    return kept


def differing_pairs(first: Solved, second: Solved) -> Bools:
    """The first's pairs that only one of the policies takes, in the states that both visit."""
    matching = matching_pairs(first.model, second.model)
    differs = first.taken != ((matching >= 0) & second.taken[matching])
    if not differs.any():
        return np.asarray(differs)
    visited = first.model.process.pairs.spread(first.visited)
    return np.asarray(differs & visited & _visited_by(second, first, matching))


def changes_in(low: Solved, high: Solved, states: Ints) -> list[Change]:
    """The actions of both policies in these states of `low`."""

    def actions(point: Solved, state: int) -> str:
        model, starts = point.model, point.model.process.pairs.starts
        taken = starts[state] + np.flatnonzero(point.taken[starts[state] : starts[state + 1]])
        numbers = model.dynamics.action[model.stages.model_pair[taken]]
        return " or ".join(action_name(model, each) for each in numbers.tolist())

    columns = state_columns(low.model, states := states[:_MAX_CHANGES])
    steps = columns["step"].tolist() if "step" in columns else [None] * len(states)
    starts, matching = low.model.process.pairs.starts, matching_pairs(low.model, high.model)
    changes = []
    for state, label, step in zip(states, columns["state"], steps, strict=True):
        theirs = high.model.process.pairs.owner[matching[starts[state] : starts[state + 1]].max()]
        changes.append(Change(label, step, actions(low, state), actions(high, theirs)))
    return changes


def _crossing(low: Solved, high: Solved, differs: Bools, is_known: bool) -> tuple[Ints, float]:
    """The states of `low` in which the policy switches, and the share of the way to that switch.

    There are no states if the policies differ only between actions that are equally good.
    """
    matching, owner = matching_pairs(low.model, high.model), low.model.process.pairs.owner
    if not differs.any():
        return owner[:0], 0.5
    # By the performance difference lemma, a policy loses its occupancy times its shortfall.
    at_low = np.where(matching >= 0, high.occupancy[matching] * low.shortfall, 0.0)
    at_high = np.where(matching >= 0, low.occupancy * high.shortfall[matching], 0.0)
    if (matters := differs & (at_low + at_high > 0)).any():
        share = float(at_low.sum() / (at_low + at_high).sum())
        # As a budget moves, the policies stay and their weights move, so the losses trade places.
        budget_moves = not np.array_equal(low.model.bounds, high.model.bounds)
        if budget_moves and np.array_equal(low.model.rows, high.model.rows):
            share = 1 - share
        return np.unique(owner[matters]), share
    # Q does not show a better long-run average, a missing action, or what a budget needs.
    if not is_known and _actions_suffice(low, high) and _actions_suffice(high, low):
        return owner[:0], 0.5
    # At equal prices, a policy that takes fewer actions than its neighbour lies on the switch.
    more_actions = 2 * np.count_nonzero(differs & low.taken) - np.count_nonzero(differs)
    return np.unique(owner[differs]), 0.5 + 0.5 * float(np.sign(more_actions))


def _ties_with(other: Solved, here: Solved, precision: float) -> bool:
    """Whether the other's policy is optimal here too, so that the switch lies here.

    Before rounding, what each action that it takes instead loses in Q here must be under the share
    `precision` of what it gains at the other's end.
    """
    models = here.model, other.model
    if here.model.constraints or here.model.dynamics is not other.model.dynamics:
        return False
    if not all(each.process.mixes_freely and each.allowed is None for each in models):
        return False
    ours, theirs = here.best.priced_choice, other.best.priced_choice
    states = np.flatnonzero((ours != theirs) & (here.visited | other.visited))
    loss, gain = (q[ours[states]] - q[theirs[states]] for q, _ in (here.q, other.q))
    return bool((np.abs(loss) < precision * -gain).all())


def _visited_by(other: Solved, here: Solved, matching: Ints) -> Bools:
    """For each pair here, whether the other policy visits its state."""
    visited = (matching >= 0) & other.visited[other.model.process.pairs.owner[matching]]
    pairs = here.model.process.pairs
    return np.asarray(pairs.spread(pairs.sum(visited.astype(float)) > 0))


def _actions_suffice(other: Solved, here: Solved) -> bool:
    """Whether the optimum here can be had with the actions that the other takes where it visits."""
    model, matching = here.model, matching_pairs(here.model, other.model)
    allowed = ((matching >= 0) & other.taken[matching]) | ~_visited_by(other, here, matching)
    if not model.process.pairs.sum(allowed.astype(float)).all():
        return False
    try:
        loss = here.best.value - optimum(model.restricted(allowed), here.best).value
    except RlxError:
        return False
    size = np.append(1.0, here.best.multipliers) @ model.absolute_rows @ here.best.draw.occupancy
    return bool(loss <= ROUNDING * size)
