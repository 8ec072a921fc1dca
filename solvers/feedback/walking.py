"""Follows a policy through the true model, for many episodes at once.

A move draws a branch (an outcome of the action) and then the next pair from the policy. Each draw
looks up a *point*: a distribution's number plus a uniform number, as distributions.py explains.
An episode's random numbers depend on its key alone, whichever episodes are walked beside it.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rlx.solvers.feedback.distributions import POINT_BITS, Distributions, halves
from rlx.solvers.feedback.draws import Bits, exponential, random_bits
from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.progress import report

GROUP = 32_000
"""Episodes to walk at once: enough to share NumPy's overheads, few enough to stay in cache."""
LONGEST_WALK = 10_000_000
"""A policy that walks longer is taken never to end."""

_STRETCH_MOVES, _LONGEST_STRETCH = 2400, 128
"""Episodes make a stretch of moves between two checks of which have ended. These limit a stretch's
moves over all episodes, and its moves in one episode."""
_STRETCH_WITH_ENDS = 32
"""Replaces `_LONGEST_STRETCH` where a state may end an episode, since later moves are wasted."""
_FEW = 8
"""Up to this many episodes move quicker in plain Python than with NumPy."""
_ZERO = np.zeros(1, np.intp)


class Moves(NamedTuple):
    """Some transitions, in the order of time. Each array has one entry for each."""

    episode: Ints
    """The position of its episode among those that were asked for."""
    time: Ints
    """How many moves that episode made before. If all made as many, there is a single entry."""
    pair: Ints
    """An index into the flattened policy."""
    branch: Ints
    """An index into `Model.all_branches`."""


class Walker:
    """Draws the episodes of a policy of shape (pairs,), or of a batch of shape (runs, pairs).

    An episode ends at the horizon, or after its given length, or in a final state. By default it
    makes one move in a final state, which stands for all that would follow. With `over`, of shape
    (runs, states), it ends instead on arriving in one of those states.

    With `in_step`, each `Moves` holds exactly one move of every episode that has not ended.
    """

    def __init__(
        self, model: Model, policy: Floats, over: Bools | None = None, in_step: bool = False
    ) -> None:
        self._simulator = simulator = simulator_of(model)
        self._actions, self._over = Distributions(simulator.stages.pairs, policy), over
        self._is_batch = policy.size > simulator.pair_count
        self._has_steps = model.criterion.has_steps
        if over is None:
            self._ends_in_states = not self._has_steps and simulator.final_branches is not None
        else:
            self._ends_in_states = bool(over.any())
        longest = _STRETCH_WITH_ENDS if self._ends_in_states else _LONGEST_STRETCH
        self._longest_stretch = 1 if in_step else longest

    def discounted_lengths(self, keys: Bits) -> Ints:
        """Geometric episode lengths with mean 1/(1 − γ), so plain sums estimate discounted ones."""
        gamma = self._simulator.criterion.gamma
        if gamma in (0, 1):
            return np.full(keys.shape, LONGEST_WALK if gamma else 1)
        return np.minimum(1 - exponential(keys) / math.log(gamma), LONGEST_WALK).astype(np.intp)

    def episodes(
        self, run: Ints, keys: Bits, lengths: Ints, state: Ints | None = None
    ) -> Iterator[Moves]:
        """The moves of episodes from `state`, or by default from the model's start.

        Each argument has one entry for each episode. `run` picks the policy from a batch.
        """
        simulator = self._simulator
        for_state, for_pair = halves(random_bits(keys, _ZERO))
        state = simulator.first_state.draw(for_state) if state is None else state
        for_pair += (run * simulator.stages.pairs.count + state) << POINT_BITS
        if self._over is not None:
            lengths = lengths * ~self._over[run, state]
        return self.moves(self._actions.draw(for_pair), keys, lengths)

    def moves(self, pair: Ints, keys: Bits, lengths: Ints) -> Iterator[Moves]:
        """The moves of episodes that each begin with their `pair` and then follow the policy."""
        simulator, stages = self._simulator, self._simulator.stages
        run = pair // simulator.pair_count
        stage = run * stages.count  # The step of the horizon, counted through the runs.
        if self._has_steps:
            state = stages.pairs.owner.take(pair - run * simulator.pair_count)
            step = state // simulator.dynamics.state_count
            stage, lengths = stage + step, np.minimum(lengths, stages.count - step)
        # With the longest first, those that go on are a slice, and no array need be filtered.
        minus_length = -lengths
        episode = stable_order(minus_length)
        columns: tuple[Ints, ...] = episode, *(x.take(episode) for x in (minus_length, run, stage))
        pair, keys, t = pair.take(episode), keys.take(episode), 0
        going: slice | Ints = slice(columns[1].searchsorted(0))
        while len(pair := pair[going]):
            report("Sampling")
            keys, columns = keys[going], tuple(x[going] for x in columns)
            episode, minus_length, run, stage = columns
            # All move together until only a few are left, and those few move to their ends.
            are_few = len(pair) <= _FEW
            wanted = -int(minus_length[0 if are_few else _FEW]) - t
            span = max(1, min(wanted, _STRETCH_MOVES // len(pair), self._longest_stretch))
            times = np.arange(t + 1, t + span + 1)[:, None]
            if self._has_steps:
                # The moves past an episode's end are dropped, and need only stay in range.
                stage = stage + np.minimum(times, -1 - minus_length)
            offsets = self._offsets(random_bits(keys, times), run, stage)
            if are_few and span > 1:
                pairs, branches, pair = self._one_by_one(pair, run, *offsets, -t - minus_length)
            else:
                pairs, branches, pair = self._together(pair, run, *offsets)
            has_ended = self._has_ended(run, branches) if self._ends_in_states else None
            if span == 1:
                yield Moves(episode, times[0] - 1, pairs[0], branches[0])
            else:
                is_made = times <= -minus_length
                if has_ended is not None:
                    is_made[1:] &= ~has_ended[:-1]
                made = is_made.ravel().nonzero()[0]
                time = made // len(pair)
                own = episode.take(made - time * len(pair))
                yield Moves(own, time + t, pairs.take(made), branches.take(made))
            t += span
            going = slice(minus_length.searchsorted(-t))
            if has_ended is not None and has_ended[-1].any():
                going = np.flatnonzero(~has_ended[-1][going])

    def _offsets(self, bits: Bits, run: Ints, stage: Ints) -> tuple[Ints, Ints]:
        """The parts of the points that are known before walking, each of shape (moves, episodes).

        Adding the present pair to `for_branch` gives the point that draws the branch. Adding the
        next state to `for_pair` gives the point that draws the next pair, at the step `stage`.
        """
        for_branch, for_pair = halves(bits)
        if self._is_batch or self._has_steps:
            for_pair += stage * (self._simulator.dynamics.state_count << 32)
        if self._is_batch and not self._has_steps:
            for_branch -= run * (self._simulator.pair_count << 32)
        return for_branch, for_pair

    def _together(
        self, pair: Ints, run: Ints, for_branches: Ints, for_pairs: Ints
    ) -> tuple[Ints, Ints, Ints]:
        """Walk a stretch for all episodes at once, with NumPy.

        Returns the pairs and branches, each of shape (moves, episodes), and each episode's next
        pair.
        """
        simulator, pairs, branches = self._simulator, [], []
        draw_branch, draw_pair = simulator.next_branch.draw, self._actions.draw
        first_pair = run * simulator.pair_count if self._has_steps else 0
        for for_branch, for_pair in zip(for_branches, for_pairs, strict=True):
            if self._has_steps:
                for_branch += simulator.pair_points.take(pair - first_pair)
            else:
                for_branch += pair << POINT_BITS
            pairs.append(pair)
            branches.append(branch := draw_branch(for_branch))
            for_pair += simulator.target_points[branch]
            pair = draw_pair(for_pair)
        if len(pairs) == 1:  # Then the arrays are long, and a copy would take time.
            return pairs[0][None], branches[0][None], pair
        return np.array(pairs), np.array(branches), pair

    def _one_by_one(
        self, pair: Ints, run: Ints, for_branches: Ints, for_pairs: Ints, left: Ints
    ) -> tuple[Ints, Ints, Ints]:
        """As `_together`, in plain Python. Each episode stops after its `left` moves."""
        simulator, following = self._simulator, []
        pairs, branches = np.zeros((2, *for_pairs.shape), np.intp)
        draw_branch, draw_pair = simulator.next_branch.draw_one, self._actions.draw_one
        pair_points = simulator.pair_points.data if self._has_steps else None
        target_points = simulator.target_points.data
        episodes = zip(pair.tolist(), run.tolist(), left.tolist(), strict=True)
        for i, (here, own_run, count) in enumerate(episodes):
            own_pairs, own_branches, first_pair = [], [], own_run * simulator.pair_count
            offsets = for_branches[:count, i].tolist(), for_pairs[:count, i].tolist()
            for for_branch, for_pair in zip(*offsets, strict=True):
                for_branch += pair_points[here - first_pair] if pair_points else here << 32
                own_pairs.append(here)
                own_branches.append(branch := draw_branch(for_branch))
                here = draw_pair(for_pair + target_points[branch])
            pairs[:count, i], branches[:count, i] = own_pairs, own_branches
            following.append(here)
        return pairs, branches, np.array(following)

    def _has_ended(self, run: Ints, branches: Ints) -> Bools:
        """By move and episode, whether a final state has ended it, at that move or before."""
        simulator = self._simulator
        if self._over is None:
            assert simulator.final_branches is not None
            is_last = simulator.final_branches.take(branches)
        else:
            state = simulator.branches.target.take(branches)
            is_last = self._over.take(
                run * self._over.shape[1] + state if self._is_batch else state
            )
        return np.logical_or.accumulate(is_last) if len(is_last) > 1 else is_last


def stable_order(numbers: Ints) -> Ints:
    """A stable argsort. NumPy sorts 16-bit integers in linear time."""
    if len(numbers) > _FEW and max(numbers.max(), -numbers.min()) < 2**15:
        numbers = numbers.astype(np.int16)
    return numbers.argsort(kind="stable")
