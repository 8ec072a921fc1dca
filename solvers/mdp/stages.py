"""The pairs that are available at each step of a horizon, and their transitions."""

from functools import cached_property

import numpy as np

from rlx.solvers.linear.rows import SparseRows
from rlx.solvers.mdp.dynamics import EVERY_STEP, Dynamics
from rlx.solvers.mdp.transitions import transitions_of
from rlx.solvers.support.arrays import Bools, Floats, Ints, ranges
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.segments import Segments, sum_by

MOST_PAIR_STEPS = 50_000_000
"""A policy has one number for each pair at each step, so this is 400 MB."""


class Stages:
    """Numbers the states and pairs of a process: step by step, and in a step state by state.

    The *process* is the model unrolled over the horizon. With S states in the model, state s at
    step t is number t·S + s. Without a horizon there is one step, with the model's own states and
    pairs. A state that has no rows (no given transitions) at some step gets one placeholder pair
    there, which pays nothing and leads nowhere.
    """

    def __init__(self, dynamics: Dynamics, count: int, allowed: Bools | None = None) -> None:
        """`count` is the number of steps. `allowed` masks the pairs of the unrestricted process."""
        self.dynamics, self.count = dynamics, count
        self.is_uniform = dynamics.step is None and allowed is None
        """Whether every step has exactly the model's pairs."""
        step = dynamics.step
        repeated = dynamics.pair_count if step is None else np.count_nonzero(step == EVERY_STEP)
        if count > 1 and count * max(repeated, dynamics.state_count) > MOST_PAIR_STEPS:
            raise InputError(
                f"{count:,} steps of {max(repeated, dynamics.state_count):,} pairs are too many; "
                f"the limit on their product is {MOST_PAIR_STEPS:,}."
            )
        self._allowed = allowed

    @cached_property
    def pairs(self) -> Segments:
        """The pairs of each state of the process."""
        if not self.is_uniform:
            return Segments(np.bincount(self._listing[0]))
        own = self.dynamics.pairs
        return own if self.count == 1 else Segments(np.tile(own.sizes, self.count))

    @cached_property
    def model_pair(self) -> Ints:
        """The model's pair for each pair of the process."""
        if self.is_uniform:
            return np.tile(np.arange(self.dynamics.pair_count), self.count)
        return self._listing[1]

    @cached_property
    def has_rows(self) -> Bools:
        """For each pair of the process, False if it is a placeholder."""
        if self.dynamics.step is None:
            return np.ones(self.pairs.total, dtype=bool)
        return self._listing[2]

    @property
    def step(self) -> Ints:
        """The step of each pair of the process."""
        return self.pairs.owner // self.dynamics.state_count

    def at(self, step: int) -> slice:
        """Where a step's pairs lie among those of the process."""
        if self.is_uniform:
            return slice(step * self.dynamics.pair_count, (step + 1) * self.dynamics.pair_count)
        first, states = self.pairs.starts, self.dynamics.state_count
        return slice(int(first[step * states]), int(first[(step + 1) * states]))

    def pairs_at(self, step: int) -> Segments:
        """The pairs of each state at one step, counted from the step's first pair."""
        return self.dynamics.pairs if self.is_uniform else self._pairs_by_step[step]

    def find(self, step: Ints, state: Ints, action: Ints) -> Ints:
        """The pair of the process for each step, state and action, or −1 where there is none."""
        action_count = len(self.dynamics.action_labels)
        keys = self.pairs.owner * action_count + self.dynamics.action[self.model_pair]
        order = np.argsort(keys, kind="stable")
        wanted = (step * self.dynamics.state_count + state) * action_count + action
        found = order[np.minimum(keys.searchsorted(wanted, sorter=order), len(keys) - 1)]
        return np.where((keys[found] == wanted) & self.has_rows[found], found, -1)

    @cached_property
    def _pairs_by_step(self) -> list[Segments]:
        return [Segments(sizes) for sizes in self.pairs.sizes.reshape(self.count, -1)]

    @cached_property
    def _listing(self) -> tuple[Ints, Ints, Bools]:
        """For each pair of the process: its state, the model's pair, and whether it has rows."""
        dynamics, states = self.dynamics, self.dynamics.state_count
        step = np.full(dynamics.pair_count, EVERY_STEP) if dynamics.step is None else dynamics.step
        own = np.flatnonzero((step != EVERY_STEP) & (step < self.count))
        repeated = np.flatnonzero(step == EVERY_STEP)
        pair = np.concatenate([own, np.tile(repeated, self.count)])
        steps = np.concatenate([step[own], np.arange(self.count).repeat(len(repeated))])
        state = steps * states + dynamics.pairs.owner[pair]
        lacking = np.flatnonzero(np.bincount(state, minlength=self.count * states) == 0)
        listed = len(pair)
        state = np.concatenate([state, lacking])
        pair = np.concatenate([pair, dynamics.pairs.starts[lacking % states]])
        # `unique` keeps the first of equal keys, so a step's own pair replaces the repeated one.
        keys = pair if dynamics.step is None else dynamics.action[pair]
        kept = np.unique(state * (keys.max() + 1) + keys, return_index=True)[1]
        if self._allowed is not None:
            kept = kept[self._allowed]
        return state[kept], pair[kept], kept < listed


class StepTransitions:
    """Products with the transition matrix P_t of one step.

    Pairs that hold at every step are stored once, so memory grows only with the model's own size.
    """

    def __init__(self, stages: Stages, dynamics: Dynamics) -> None:
        """`dynamics` are those of the stages, perhaps with discounts in their probabilities."""
        self._stages, self._dynamics = stages, dynamics
        if dynamics.step is None:
            return
        order = np.argsort(dynamics.step, kind="stable")
        firsts = dynamics.step[order].searchsorted(np.arange(stages.count + 1))
        repeated, *own, _ = np.split(order, firsts)
        self._repeated, self._own = _rows(dynamics, repeated), [_rows(dynamics, it) for it in own]
        row = np.zeros(dynamics.pair_count, dtype=np.intp)
        row[repeated] = 1 + np.arange(len(repeated))
        for pairs in own:
            row[pairs] = 1 + len(repeated) + np.arange(len(pairs))
        self._row = row[stages.model_pair] * stages.has_rows
        """For each pair of the process, its row in its step's stacked matrix: first an empty row
        for placeholders, then the pairs that hold at every step, then the pairs of that step."""

    def times(self, values: Floats, gamma: float, step: int) -> Floats:
        """γP_t·V: from values of shape (..., states) to an array of shape (..., step's pairs)."""
        stages = self._stages
        if self._dynamics.step is None:
            product = transitions_of(self._dynamics).successor_mean(values, gamma)
            return product if stages.is_uniform else product.take(self._model_pairs(step), -1)
        parts = [rows.times(gamma * values) for rows in self._blocks(step)]
        stack = np.concatenate([np.zeros((*values.shape[:-1], 1)), *parts], axis=-1)
        return stack.take(self._row[stages.at(step)], -1)

    def transposed_times(self, uses: Floats, step: int) -> Floats:
        """P_tᵀ·x: from the weights of a step's pairs to the weights of the next states."""
        dynamics, states = self._dynamics, self._dynamics.state_count
        if dynamics.step is None:
            if not self._stages.is_uniform:
                uses = sum_by(self._model_pairs(step), uses, dynamics.pair_count)
            return dynamics.successors.transposed_times(uses, states)
        blocks = self._blocks(step)
        stack = sum_by(self._row[self._stages.at(step)], uses, 1 + sum(map(len, blocks)))
        arrivals, first = np.zeros((*uses.shape[:-1], states)), 1
        for rows in blocks:
            arrivals += rows.transposed_times(stack[..., first : first + len(rows)], states)
            first += len(rows)
        return arrivals

    def _model_pairs(self, step: int) -> Ints:
        return self._stages.model_pair[self._stages.at(step)]

    def _blocks(self, step: int) -> list[SparseRows]:
        return [rows for rows in (self._repeated, self._own[step]) if rows is not None]


def _rows(dynamics: Dynamics, pairs: Ints) -> SparseRows | None:
    """The rows of the transition matrix for some pairs, or None for no pairs."""
    if not len(pairs):
        return None
    sizes = dynamics.edges.sizes[pairs]
    edges = ranges(dynamics.edges.starts[pairs], sizes)
    return SparseRows.of(Segments(sizes), dynamics.target[edges], dynamics.probability[edges])
