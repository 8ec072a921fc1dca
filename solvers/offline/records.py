"""A log's records, in folds, so that a policy can be judged on records that did not choose it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.problem.log import Log
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.segments import sum_by

FOLDS = 5
FEWEST_EPISODES = 25
"""With fewer, the spread between episodes says too little, and records are split one by one."""
_TABLE_CELLS_PER_RECORD = 4
"""A table of all (state, action, next state) is quicker than a search, while it is this small."""
_MIXING = np.uint64(0x9E3779B97F4A7C15)
"""An odd number whose products scatter the bits of a key (Knuth's multiplicative hash)."""


class Moments(NamedTuple):
    """For each edge, the number of records and each signal's sum and sum of squares.

    Every array has shape (..., edges).
    """

    counts: Floats
    amounts: Mapping[str, Floats]
    squares: Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Records:
    """Equally long arrays, with one entry for each record."""

    edge_count: int
    edge: Ints
    """The model's edge that was observed."""
    fold: Ints
    count: Floats | None
    """How often the record was seen; None stands for once."""
    amounts: Mapping[str, Floats]
    episode: Ints | None
    """Set if whole episodes go to one fold. The fold of episode i is i mod `FOLDS`."""
    first_states: Ints | None
    """Each episode's first state, if those are the model's start."""

    @classmethod
    def of(cls, model: Model, log: Log) -> "Records":
        dynamics, edge = model.dynamics, _edges(model.dynamics, log)
        # Records that leave a state which the question has made terminal have no edge.
        kept = slice(None) if edge.min() >= 0 else np.flatnonzero(edge >= 0)
        edge, count = edge[kept], None if log.count is None else log.count[kept].astype(float)
        amounts = {
            name: log.signals[name][kept] if name in log.signals else _known(model, name)[edge]
            for name in model.all_signals
        }
        if log.episode is None or log.episode[-1] + 1 < FEWEST_EPISODES:
            return cls(dynamics.edges.total, *_split_at_random(edge, count, amounts), None, None)
        first = log.state[np.flatnonzero(np.diff(log.episode, prepend=-1))].astype(np.intp)
        is_start = np.allclose(np.bincount(first, None, len(model.start)) / len(first), model.start)
        episode = np.asarray(log.episode[kept], dtype=np.intp)
        size = dynamics.edges.total
        return cls(
            size, edge, episode % FOLDS, count, amounts, episode, first if is_start else None
        )

    @cached_property
    def cell(self) -> Ints:
        """Each record's place in a flattened array of shape (folds, edges)."""
        cell = self.fold * self.edge_count
        cell += self.edge
        return cell

    @cached_property
    def by_fold(self) -> Moments:
        """The moments of each fold, of shape (folds, edges)."""
        cells = FOLDS * self.edge_count

        def sums(values: Floats) -> Floats:
            weighted = values if self.count is None else values * self.count
            return sum_by(self.cell, weighted, cells).reshape(FOLDS, -1)

        return Moments(
            np.bincount(self.cell, self.count, cells).astype(float).reshape(FOLDS, -1),
            {name: sums(each) for name, each in self.amounts.items()},
            {name: sums(each**2) for name, each in self.amounts.items()},
        )

    def moments(self, fold_weights: Floats) -> Moments:
        """The sums over all folds, each with its weight."""
        count, amounts, squares = self.by_fold
        return Moments(
            fold_weights @ count,
            {name: fold_weights @ each for name, each in amounts.items()},
            {name: fold_weights @ each for name, each in squares.items()},
        )


def _edges(dynamics: Dynamics, log: Log) -> Ints:
    """The edge of each record, or −1 if the model has none."""
    states, actions = dynamics.state_count, len(dynamics.action_labels)
    wanted = np.ravel_multi_index((log.state, log.action, log.target), (states, actions, states))
    pair_keys = dynamics.pairs.owner * actions + dynamics.action
    keys = dynamics.edges.spread(pair_keys) * states + dynamics.target
    if (cells := states * actions * states) <= _TABLE_CELLS_PER_RECORD * len(wanted):
        table = np.full(cells, -1)
        table[keys] = np.arange(len(keys))
        return table.take(wanted)
    order = np.argsort(keys, kind="stable")
    found = order.take(keys[order].searchsorted(wanted), mode="clip")
    return np.where(keys.take(found) == wanted, found, -1)


def _known(model: Model, name: str) -> Floats:
    """By edge, a signal that was not logged but given, such as a table of rewards."""
    dynamics, branches = model.dynamics, model.all_branches()
    if name not in branches.signals:
        return dynamics.edges.spread(model.all_signals[name])
    weighted = branches.probability * branches.signals[name]
    return sum_by(branches.edges(dynamics), weighted, dynamics.edges.total) / dynamics.probability


def _split_at_random(
    edge: Ints, count: Floats | None, amounts: Mapping[str, Floats]
) -> tuple[Ints, Ints, Floats, Mapping[str, Floats]]:
    """The edge, fold, count and amounts of records whose counts are shared out among the folds.

    Equal records are merged first, so the result is the same for any order of the rows, and for a
    log as for its table of counts.
    """
    key = edge.astype(np.uint64)
    for each in amounts.values():
        key = (key * _MIXING ^ (each + 0.0).view(np.uint64)) * _MIXING
        key ^= key >> np.uint64(32)
    _, first, group = np.unique(key, return_index=True, return_inverse=True)
    totals = np.bincount(group, count).astype(np.intp)
    shares = np.random.default_rng(0).multinomial(totals, np.full(FOLDS, 1 / FOLDS))
    group, fold = shares.nonzero()
    rows = first[group]
    kept = {name: each[rows] for name, each in amounts.items()}
    return edge[rows], fold, shares[group, fold].astype(float), kept
