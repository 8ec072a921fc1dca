"""Follows a policy through the true model, for many episodes at once.

The policy may be a batch, of shape (runs, slots); slots are then numbered through the flattened
array. Each episode has a random key from which all its moves follow, whatever runs beside it.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rlx.solvers.feedback.distributions import SHIFT, Distributions, halves
from rlx.solvers.feedback.draws import Bits, exponential, random_bits
from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.progress import report

GROUP = 32_000
"""Episodes to walk at once: enough to share NumPy's overheads, few enough to stay in cache."""
LONGEST_WALK = 10_000_000
"""A policy that walks longer is taken never to end."""

_STRETCH_MOVES, _LONGEST_STRETCH = 2000, 32
"""When few episodes are left, they make several moves between two checks of which have ended."""
_FEW = 5
"""So few episodes move quicker in plain Python than with several NumPy calls for each move."""
_POSITION_ZERO = np.zeros(1, np.intp)


class Moves(NamedTuple):
    """Some transitions. Those of one episode are in the order of time."""

    episode: Ints
    """The position of each one's episode among those that were asked for."""
    time: Ints
    """How many moves that episode made before. It has one entry if all have made as many."""
    slot: Ints
    branch: Ints
    """Numbered as in `Model.all_branches`."""


class Walker:
    def __init__(
        self, model: Model, policy: Floats, over: Bools | None = None, in_step: bool = False
    ) -> None:
        """An episode ends at the horizon, after its given length, or as follows.

        With `over`, of shape (runs, states), it ends on arriving in one of those states. Otherwise
        it ends after its first move in a final state, which stands for all that would follow.
        With `in_step`, each lot of `Moves` holds exactly one move of every episode that goes on.
        """
        self._simulator = simulator = simulator_of(model)
        self._actions, self._over = Distributions(simulator.stages.pairs, policy), over
        self._ends_on_arrival = over is not None and bool(over.any())
        self._is_batch = policy.size > simulator.slot_count
        self._longest = 1 if in_step else _LONGEST_STRETCH
        self._has_steps = model.criterion.has_steps

    def episodes(
        self, run: Ints, keys: Bits, lengths: Ints, state: Ints | None = None
    ) -> Iterator[Moves]:
        """The moves of episodes from `state`, or by default from the model's start.

        `run` is the row of the policy that each episode follows.
        """
        simulator = self._simulator
        for_state, for_action = halves(random_bits(keys, _POSITION_ZERO))
        state = simulator.first_state.draw(for_state) if state is None else state
        slot = self._actions.draw(
            (run * simulator.stages.pairs.count + state << SHIFT) + for_action
        )
        if self._over is not None:
            lengths = lengths * ~self._over[run, state]
        return self.moves(slot, keys, lengths)

    def discounted_lengths(self, keys: Bits) -> Ints:
        """Lengths that end with chance 1 − γ after each move, so that plain sums are discounted."""
        gamma = self._simulator.criterion.gamma
        if gamma in (0, 1):
            return np.full(keys.shape, LONGEST_WALK if gamma else 1)
        return np.minimum(1 - exponential(keys) / math.log(gamma), LONGEST_WALK).astype(np.intp)

    def moves(self, slot: Ints, keys: Bits, lengths: Ints) -> Iterator[Moves]:
        """The moves of episodes that each begin with their `slot` and then follow the policy."""
        simulator, stages = self._simulator, self._simulator.stages
        run = slot // simulator.slot_count
        layer = run * stages.count
        if self._has_steps:
            step = stages.pairs.owner.take(slot - run * simulator.slot_count)
            step //= simulator.dynamics.state_count
            layer, lengths = layer + step, np.minimum(lengths, stages.count - step)
        # With the longest first, those that go on are a slice, and no array need be filtered.
        minus_length = -lengths
        episode = stable_order(minus_length)
        keys, columns = keys.take(episode), np.array([minus_length, run, layer]).take(episode, 1)
        slot = slot.take(episode)
        going: slice | Ints = slice(columns[0].searchsorted(0))
        t = 0
        while len(episode := episode[going]):
            report("Sampling")
            slot, keys = slot[going], keys[going]
            columns = columns[:, going] if isinstance(going, slice) else columns.take(going, 1)
            minus_length, run, layer = columns[0], columns[1], columns[2]
            span = max(
                1, min(_STRETCH_MOVES // len(episode), self._longest, -int(minus_length[0]) - t)
            )
            times = np.arange(t + 1, t + span + 1)[:, None]
            if self._has_steps:
                # The moves past an episode's end are dropped, and need only stay in range.
                layer = layer + np.minimum(times, -1 - minus_length)
            tickets = self._tickets(random_bits(keys, times), run, layer)
            if len(episode) > _FEW or span == 1:
                slots, path, following = self._together(slot, run, *tickets)
            else:
                slots, path, following = self._one_by_one(slot, run, *tickets, -minus_length - t)
            is_last = self._is_last(run, path)
            if span == 1:
                yield Moves(episode, times[0] - 1, slots[0], path[0])
            else:
                made = times <= -minus_length
                if is_last is not None:
                    is_last = np.logical_or.accumulate(is_last)
                    made[1:] &= ~is_last[:-1]
                time, which = made.nonzero()
                yield Moves(episode.take(which), time + t, slots[made], path[made])
            t, slot = t + span, following
            going = slice(minus_length.searchsorted(-t))
            if is_last is not None and is_last[-1].any():
                going = np.flatnonzero(~is_last[-1][going])

    def _tickets(self, bits: Bits, run: Ints, layer: Ints) -> tuple[Ints, Ints]:
        """By move and episode: what to add to a pair's first ticket, and to a next state's.

        `layer` counts, through runs and steps, where each next state lies in the policy.
        """
        for_branch, for_slot = halves(bits)
        if self._is_batch or self._has_steps:
            for_slot += layer * (self._simulator.dynamics.state_count << 32)
        if self._is_batch and not self._has_steps:
            for_branch -= run * (self._simulator.slot_count << 32)
        return for_branch, for_slot

    def _together(
        self, slot: Ints, run: Ints, for_branches: Ints, for_slots: Ints
    ) -> tuple[Ints, Ints, Ints]:
        """The slots and the branches, by move and episode, and the slot after the last move."""
        simulator, slots, branches = self._simulator, [], []
        first_slot = run * simulator.slot_count if self._has_steps else 0
        for for_branch, for_slot in zip(for_branches, for_slots, strict=True):
            if self._has_steps:
                for_branch += simulator.pair_tickets.take(slot - first_slot)
            else:
                for_branch += slot << SHIFT
            slots.append(slot)
            branches.append(simulator.next_branch.draw(for_branch))
            for_slot += simulator.state_tickets.take(branches[-1], None, None, "wrap")
            slot = self._actions.draw(for_slot)
        if len(slots) == 1:  # Then the arrays are long, and a copy would take time.
            return slots[0][None], branches[0][None], slot
        return np.array(slots), np.array(branches), slot

    def _one_by_one(
        self, slot: Ints, run: Ints, for_branches: Ints, for_slots: Ints, left: Ints
    ) -> tuple[Ints, Ints, Ints]:
        """The same in plain Python, for the moves that each episode has `left`."""
        simulator, slot = self._simulator, slot.copy()
        slots, branches = np.zeros((2, *for_slots.shape), np.intp)
        pair_tickets = simulator.pair_tickets.data if self._has_steps else None
        state_tickets, draw_branch = simulator.state_tickets.data, simulator.next_branch.draw_one
        for i, (here, count) in enumerate(zip(slot.tolist(), left.tolist(), strict=True)):
            path, first_slot = list[int](), int(run[i]) * simulator.slot_count
            tickets = for_branches[:count, i].tolist(), for_slots[:count, i].tolist()
            for for_branch, for_slot in zip(*tickets, strict=True):
                pair = pair_tickets[here - first_slot] if pair_tickets else here << 32
                path += here, (branch := draw_branch(for_branch + pair))
                here = self._actions.draw_one(for_slot + state_tickets[branch])
            slots[:count, i], branches[:count, i], slot[i] = path[::2], path[1::2], here
        return slots, branches, slot

    def _is_last(self, run: Ints, branch: Ints) -> Bools | None:
        """Whether each branch ends its episode; None if only lengths do."""
        simulator = self._simulator
        if self._over is not None:
            if not self._ends_on_arrival:
                return None
            state = simulator.branches.target.take(branch)
            return self._over.take(run * self._over.shape[1] + state if self._is_batch else state)
        if self._has_steps or simulator.final_branches is None:
            return None
        return simulator.final_branches.take(branch)


def stable_order(numbers: Ints) -> Ints:
    """The order that sorts them. NumPy sorts 16-bit integers in linear time."""
    are_small = max(numbers.max(), -numbers.min()) < 2**15
    return np.argsort(numbers.astype(np.int16) if are_small else numbers, kind="stable")
