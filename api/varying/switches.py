"""Finds the *switches*: the values of one parameter at which the optimal policy changes.

A *bracket* is an interval whose ends have different optimal policies. Each policy has a loss at the
opposite end. Taking both losses as linear in the parameter gives the point where the policies are
equally good, and the model is solved there (Eisner and Severance, 1976). If a third policy is
optimal at that point, both halves are searched. If both policies are, as when the losses really are
linear, it is the switch. Otherwise it narrows the bracket. A bracket that is slow to narrow is
bisected.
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
    """A value of a parameter at which the optimal policy changes.

    It may instead be a value where the model begins or ceases to have an optimum. Then `states` is
    empty, and `changes` has one entry, with the status on each side.
    """

    parameter: str
    at: float
    """For a whole number, the first value with the new policy."""
    within: float
    """The switch lies at most this far from `at`."""
    states: list[str]
    """The visited states in which the policy changes."""
    changes: list[Change]
    value: float
    """The optimal value at the switch."""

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
            # A tie at one end puts the switch there, unless the user gave that value: at one such
            # as a weight of 0, policies may tie although other switches lie between them.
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
            # Stay a margin from the ends, so that after an exact estimate the next solve gives a
            # bracket narrower than the tolerance.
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
    """The switches, with those at the same value merged: a solve exactly on a switch finds two."""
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
    """A mask of `first`'s pairs that only one of the policies takes, in states that both visit."""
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
    """The states of `low` in which the policy switches, and an estimate of where it does.

    The estimate is a share of the way from `low` to `high`. There are no states if the policies
    differ only between equally good actions. `differs` is from `differing_pairs`, and `is_known`
    says that a wider bracket has already shown those differences to matter.
    """
    matching, owner = matching_pairs(low.model, high.model), low.model.process.pairs.owner
    if not differs.any():
        return owner[:0], 0.5
    # By the performance difference lemma, a policy's loss is its occupancy times V* − Q*.
    at_low = np.where(matching >= 0, high.occupancy[matching] * low.shortfall, 0.0)
    at_high = np.where(matching >= 0, low.occupancy * high.shortfall[matching], 0.0)
    if (matters := differs & (at_low + at_high > 0)).any():
        share = float(at_low.sum() / (at_low + at_high).sum())
        # If only a budget moves, the optimum mixes the same deterministic policies with changing
        # weights, so the two losses swap roles.
        budget_moves = not np.array_equal(low.model.bounds, high.model.bounds)
        if budget_moves and np.array_equal(low.model.rows, high.model.rows):
            share = 1 - share
        return np.unique(owner[matters]), share
    # Q-values tie, but they do not reveal a higher gain, an action that one model lacks, or an
    # action that a budget requires. So test each policy's actions on the other model.
    if not is_known and _actions_suffice(low, high) and _actions_suffice(high, low):
        return owner[:0], 0.5
    # With equal multipliers, the switch is at the end whose policy takes fewer actions.
    more_actions = 2 * np.count_nonzero(differs & low.taken) - np.count_nonzero(differs)
    return np.unique(owner[differs]), 0.5 + 0.5 * float(np.sign(more_actions))


def _ties_with(other: Solved, here: Solved, precision: float) -> bool:
    """Whether `other`'s policy is also optimal at `here`, so that the switch lies at `here`.

    In each visited state where the policies differ, the unrounded gap between the two actions'
    Q-values at `here` must be less than `precision` times the gap at `other`.
    """
    models = here.model, other.model
    if here.model.constraints or here.model.dynamics is not other.model.dynamics:
        return False
    if not all(each.process.mixtures_are_stationary and each.allowed is None for each in models):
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
    """Whether `here` keeps its optimal value if restricted to the actions that `other` takes.

    States that `other` does not visit keep all of their actions.
    """
    model, matching = here.model, matching_pairs(here.model, other.model)
    allowed = ((matching >= 0) & other.taken[matching]) | ~_visited_by(other, here, matching)
    if not model.process.pairs.sum(allowed.astype(float)).all():
        return False
    try:
        loss = here.best.value - optimum(model.restricted(allowed), here.best).value
    except RlxError:
        return False
    size = np.append(1.0, here.best.multipliers) @ model.absolute_rows @ here.best.mixture.occupancy
    return bool(loss <= ROUNDING * size)
