"""Finds the values of one parameter at which the optimal policy changes.

Between two values with different optimal policies, each policy loses something at the other's
end. Taking both losses as linear gives the point where the policies are equally good, and the model
is solved there. That point either has a third policy, and both halves are searched, or it narrows
the bracket (Eisner and Severance, 1976). Where this is slow to narrow it, the bracket is halved.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlx.export.policy import action_name, state_columns
from rlx.solvers.reference import optimum
from rlx.solvers.support.arrays import Ints
from rlx.solvers.support.errors import RlxError
from rlx.varying.optima import Solved, Unsolved, matching_pairs

PRECISION = 1e-6
"""A switch is located to within this share of the parameter's range."""

_MAX_SLOW_STEPS = 3
"""After this many estimates in a row that do not halve the bracket, it is halved."""
_TIED = 1e-8
"""Two optima that differ by less than this share of their terms are equal, as certificates go."""
_MAX_CHANGES = 100
"""A switch lists the actions of at most this many states. `states` names them all."""


class Change(NamedTuple):
    """What the optimal policy does in one state, on each side of a switch."""

    state: str
    step: int | None
    below: str
    above: str


class Switch(NamedTuple):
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


class Boundary(NamedTuple):
    """A value at which the model begins or ceases to have an optimum."""

    parameter: str
    at: float
    below: str
    above: str
    """The status on each side, such as `infeasible` and `optimal`."""


@dataclass(frozen=True)
class SwitchSearch:
    parameter: str
    solve: Callable[[float, Solved | Unsolved], Solved | Unsolved]
    """Solves the model at a value, starting from a neighbour's optimum."""
    tolerance: float
    is_whole: bool

    def between(
        self, low: Solved | Unsolved, high: Solved | Unsolved
    ) -> Iterator[Switch | Boundary]:
        """Everything that changes between two values, from the lower to the higher."""
        brackets = [(low, high, 0)]
        while brackets:
            low, high, slow_steps = brackets.pop()
            x, width = self._x(low), self._x(high) - self._x(low)
            if isinstance(low, Solved) and isinstance(high, Solved):
                states, share = _difference(low, high)
                if not len(states):
                    continue
            elif isinstance(low, Solved) or isinstance(high, Solved):
                share = 0.5
            else:
                continue
            if width <= self.tolerance or not x < x + width / 2 < x + width:
                at = _roundest(x, self._x(high)) if share == 0.5 else x + share * width
                at = self._x(high) if self.is_whole else at
                if isinstance(low, Solved) and isinstance(high, Solved):
                    yield self._switch(low, high, states, at)
                else:
                    yield Boundary(self.parameter, at, low.status, high.status)
                continue
            # A probe keeps clear of the ends, so that an exact estimate is bracketed by the next.
            margin = min(self.tolerance * (1 if self.is_whole else 0.9), width / 2)
            offset = width * (share if slow_steps < _MAX_SLOW_STEPS else 0.5)
            offset = min(max(offset, margin), width - margin)
            offset = round(offset) if self.is_whole else offset
            nearer_is_low = isinstance(high, Unsolved) or (
                isinstance(low, Solved) and 2 * offset <= width
            )
            middle = self.solve(x + offset, low if nearer_is_low else high)
            for ends, part in (((middle, high), width - offset), ((low, middle), offset)):
                brackets.append((*ends, slow_steps + 1 if part > 0.51 * width else 0))

    def _x(self, point: Solved | Unsolved) -> float:
        x: float = point.values[self.parameter]
        return x

    def _switch(self, low: Solved, high: Solved, states: Ints, at: float) -> Switch:
        labels = state_columns(low.model, states)["state"].tolist()
        changes = _changes(low, high, states)
        value = float(
            np.interp(at, [self._x(low), self._x(high)], [low.best.value, high.best.value])
        )
        sign = low.model.objective.sign
        return Switch(
            self.parameter,
            at,
            0.0 if self.is_whole else self.tolerance,
            list(dict.fromkeys(labels)),
            changes,
            sign * value + 0.0,
        )


def merged(found: Iterable[Switch | Boundary]) -> list[Switch | Boundary]:
    """With switches at one value made one, since a solve that falls on a switch finds two."""
    kept: list[Switch | Boundary] = []
    for each in found:
        last = kept[-1] if kept else None
        if (
            isinstance(each, Switch)
            and isinstance(last, Switch)
            and each.at - last.at < 2 * each.within
        ):
            changes = {(x.state, x.step): x for x in last.changes}
            for x in each.changes:
                changes[x.state, x.step] = changes.get((x.state, x.step), x)._replace(above=x.above)
            states = list(dict.fromkeys([*last.states, *each.states]))
            kept[-1] = last._replace(states=states, changes=list(changes.values()))
        else:
            kept.append(each)
    return kept


def differing_actions(first: Solved, second: Solved) -> list[Change]:
    """What two optima do in the states that both visit and treat differently."""
    return _changes(first, second, _difference(first, second)[0])


def _changes(low: Solved, high: Solved, states: Ints) -> list[Change]:
    columns = state_columns(low.model, states := states[:_MAX_CHANGES])
    steps = columns["step"].tolist() if "step" in columns else [None] * len(states)
    starts, matching = low.model.process.pairs.starts, matching_pairs(low.model, high.model)
    changes = []
    for state, label, step in zip(states, columns["state"], steps, strict=True):
        theirs = high.model.process.pairs.owner[matching[starts[state] : starts[state + 1]].max()]
        changes.append(Change(label, step, _actions(low, state), _actions(high, theirs)))
    return changes


def _difference(low: Solved, high: Solved) -> tuple[Ints, float]:
    """The states of `low` that both policies visit and treat differently, and where they cross.

    The crossing is a share of the way from `low` to `high`. There are no states if the policies
    differ only between actions that are equally good at both ends.
    """
    to_high, pairs = matching_pairs(low.model, high.model), low.model.process.pairs
    shared = to_high >= 0
    differs = low.taken != (shared & high.taken[to_high])
    if not differs.any():
        return np.zeros(0, np.intp), 0.5
    visited_by_high = shared & high.visited[high.model.process.pairs.owner[to_high]]
    common = low.visited & (pairs.sum(visited_by_high.astype(float)) > 0)
    differs &= pairs.spread(common)
    if not differs.any():
        return np.zeros(0, np.intp), 0.5
    # By the performance difference lemma, a policy loses its occupancy times its shortfall.
    at_low = np.where(shared, high.occupancy[to_high] * low.shortfall, 0.0)
    at_high = np.where(shared, low.occupancy * high.shortfall[to_high], 0.0)
    losses = float(at_low.sum()), float(at_high.sum())
    if (matters := differs & (at_low + at_high > 0)).any():
        differs = matters
    else:
        # Q does not show a better long-run average, a missing action, or a budget's own needs.
        losses = _restricted_loss(low, high), _restricted_loss(high, low)
        if not any(losses):
            return np.zeros(0, np.intp), 0.5
        if low.model.constraints:
            return np.unique(pairs.owner[differs]), 0.5
    share = losses[0] / sum(losses) if math.isfinite(sum(losses)) else 0.5
    # As a budget moves, the policies stay and their weights move, so the two losses trade places.
    only_budgets_move = low.model.dynamics is high.model.dynamics or np.array_equal(
        low.model.rows, high.model.rows
    )
    if only_budgets_move and not np.array_equal(low.model.bounds, high.model.bounds):
        share = 1 - share
    return np.unique(pairs.owner[differs]), share


def _restricted_loss(here: Solved, other: Solved) -> float:
    """What is lost here by keeping to the actions that the other optimum takes where it visits."""
    pairs, matching = here.model.process.pairs, matching_pairs(here.model, other.model)
    kept = (matching >= 0) & other.taken[matching]
    visited = other.visited[other.model.process.pairs.owner[matching]] & (matching >= 0)
    is_bound = pairs.spread(pairs.sum(visited.astype(float)) > 0)
    if (pairs.sum((kept | ~is_bound).astype(float)) == 0).any():
        return math.inf
    try:
        restricted = optimum(here.model.restricted(kept | ~is_bound), here.best)
    except RlxError:
        return math.inf
    loss, prices = here.best.value - restricted.value, np.append(1.0, here.best.multipliers)
    size = prices @ here.model.absolute_rows @ here.best.draw.occupancy
    return loss if loss > _TIED * size else 0.0


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` to `high`."""
    middle = (low + high) / 2
    candidates = (0.0, *(float(f"{middle:.{digits}g}") for digits in range(1, 18)))
    return next(each for each in candidates if low <= each <= high)


def _actions(point: Solved, state: int) -> str:
    """The actions that the policy takes in a state of the process, as `run` or `run or repair`."""
    model, starts = point.model, point.model.process.pairs.starts
    taken = starts[state] + np.flatnonzero(point.taken[starts[state] : starts[state + 1]])
    actions = model.dynamics.action[model.stages.model_pair[taken]]
    return " or ".join(action_name(model, each) for each in actions.tolist())
