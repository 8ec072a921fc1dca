"""Monte Carlo estimates: Q̂_f(s, a) is the mean, over n rollouts that begin with (s, a), of Σ f.

A rollout ends with probability 1 − γ after each move, so its plain sum is unbiased for the
discounted one. The paths are kept, so that they give Q̂ of whichever signal the method asks about.

A product of two estimates is unbiased only if they are independent. So the visits come from
separate rollouts, and a reward that depends on the next state from separate draws.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rlx.solvers.feedback.counts import Counts, Tally
from rlx.solvers.feedback.draws import Bits, RandomStreams, random_bits
from rlx.solvers.feedback.estimated_model import EstimatedModel, estimated_problem
from rlx.solvers.feedback.estimated_signals import known_signals
from rlx.solvers.feedback.experience import Experience, experience_of
from rlx.solvers.feedback.generative import draw_from_every_pair
from rlx.solvers.feedback.lazy import lazy
from rlx.solvers.feedback.observation import Observation
from rlx.solvers.feedback.plug_in import PlugIn
from rlx.solvers.feedback.sampled import SAMPLES, Sampled, check_walks, sample_count
from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.feedback.walking import Moves, Walker
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.problem import Problem
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.errors import InputError, option
from rlx.solvers.support.parameters import Settings

_GROUP, _GROUP_MOVES = 100_000, 1_000_000
"""How many rollouts are walked at once, and how many moves in a group make the time spent on its
few longest rollouts negligible."""
_DEFAULT_COUNT = 10
_TURN = 64
"""How many `Moves` are walked before any is counted, since each of the two fills the CPU cache."""
_MOST_KEPT_MOVES = 10_000_000
"""Past 160 MB of paths, it is better to walk them again for each question."""


class Rollouts(Sampled):
    name = "rollouts"
    summary = "Means over fresh rollouts from every pair: unbiased, and noisy for ever."
    parameters = (replace(SAMPLES, default=_DEFAULT_COUNT),)
    stays_noisy = True

    def check(self, model: Model) -> None:
        super().check(model)
        if model.criterion.is_rate:
            raise InputError(
                "Under a long-run average a rollout never ends. Give a discount or a horizon, or "
                f"{option('feedback', 'generative')}."
            )

    def least_batch(self, model: Model, given: Mapping[str, Any]) -> int:
        count = given.get(SAMPLES.name)  # Not yet checked: a bad one fails in its own run.
        count = count if isinstance(count, int) and count > 0 else _DEFAULT_COUNT
        rollouts = model.problem.pairs.total * count
        return round(min(_GROUP, _GROUP_MOVES / model.criterion.total_weight) / rollouts)

    def observe(
        self, model: Model, policy: Floats, past: Counts, p: Settings, streams: RandomStreams
    ) -> Observation:
        model, count = self.sampled_model(model), sample_count(p)
        problem = model.problem
        if not known_signals(model).are_exact:
            keys = streams.next_keys()
            fresh = draw_from_every_pair(model, count, keys, policy.shape[:-1], Counts())
            problem, past = estimated_problem(model, fresh), past.plus(fresh)
        return _MonteCarlo(_SharedByStep(self, model, problem, count, past), policy, streams)


@dataclass
class _SharedByStep:
    """What the rollouts of one step share. `counts` grows with each set that is walked."""

    feedback: Rollouts
    model: Model
    problem: Problem
    count: int
    counts: Counts


class _Paths(NamedTuple):
    """Some moves of the rollouts that begin at the pairs `origins`.

    For each move, `origin` is its rollout's index within `origins`, and `pair` is the pair taken.
    """

    origins: slice
    origin: Ints
    pair: Ints


class _MonteCarlo(PlugIn):
    """Values and visits are means over rollouts. The other answers are the estimated model's."""

    def __init__(self, step: _SharedByStep, policy: Floats, streams: RandomStreams) -> None:
        check_walks(step.model, policy, step.count, from_every_pair=True)
        self._step, self.policy = step, policy
        self._walker, self._keys = Walker(step.model, policy), streams.next_keys()
        self._start = step.problem.pairs.spread(step.model.process.start)
        self._move_weights = _move_weights(step.model)
        self._kept: list[_Paths] = []
        self._occupancy = self._mean_occupancy(self._keys, None)
        self.totals = step.problem.totals(self._occupancy)
        estimate = EstimatedModel(step.model, step.counts, lambda: step.problem)
        walker, keys, pairs = self._walker, self._keys, policy.shape[-1]

        def experience() -> Experience:
            moves = (
                each._replace(episode=each.episode + origins.start * step.count)
                for origins, each in _rollouts(walker, keys, step.count, pairs, None)
            )
            return experience_of(step.model, moves, pairs * step.count)

        super().__init__(estimate, policy, streams, experience)

    @property
    def drawn(self) -> Counts:
        return self._step.counts

    @lazy
    def occupancy(self) -> Floats:
        if self._step.feedback.replays_format_2:
            return self._occupancy
        return self._mean_occupancy(self.streams.next_keys(), np.flatnonzero(self._start))

    @lazy
    def visits(self) -> Floats:
        return self.model.pairs.sum(self.occupancy)

    def _mean_occupancy(self, keys: Bits, first_pairs: Ints | None) -> Floats:
        """The occupancy, estimated from new rollouts that begin at `first_pairs`.

        Their moves are added to the counts. With None they begin at every pair, and are kept for Q.
        """
        step, policy, pairs = self._step, self.policy, self.policy.shape[-1]
        weight = self._start * policy / step.count
        weight = (weight if first_pairs is None else weight[..., first_pairs]).ravel()
        rows_only = not step.feedback.estimates_model or step.feedback.replays_format_2
        tally = Tally(step.model, policy.shape[:-1], step.counts, rows_only)
        uses, made = np.zeros(policy.size), 0
        for origins, moves in _rollouts(self._walker, keys, step.count, pairs, first_pairs):
            origin = moves.episode // step.count if step.count > 1 else moves.episode
            np.add.at(uses, moves.pair, weight[origins].take(origin))
            tally.add(moves.pair, moves.branch)
            if first_pairs is None and (made := made + len(origin)) <= _MOST_KEPT_MOVES:
                self._kept.append(_Paths(origins, origin, moves.pair))
        if made > _MOST_KEPT_MOVES:
            self._kept.clear()
        step.counts = tally.counts()
        return uses.reshape(policy.shape) * self._move_weights

    def values(self, signal: Floats) -> Floats:
        return self.model.pairs.sum(self.policy * self.q(signal))

    def q(self, signal: Floats) -> Floats:
        if np.ndim(signal) > self.policy.ndim:
            return np.array([self.q(each) for each in signal])
        count, pairs = self._step.count, self.policy.shape[-1]
        earned = np.broadcast_to(signal * self._move_weights, self.policy.shape).ravel()
        sums = np.zeros(len(earned))
        for paths in self._kept or (
            _Paths(origins, moves.episode // count, moves.pair)
            for origins, moves in _rollouts(self._walker, self._keys, count, pairs, None)
        ):
            np.add.at(sums[paths.origins], paths.origin, earned.take(paths.pair))
        return sums.reshape(self.policy.shape) / count

    def nearby(self, policy: Floats) -> Observation:
        return _MonteCarlo(self._step, policy, self.streams)

    def best_response(self, signal: Floats) -> Floats:
        raise InputError(
            "This method needs a best response, which rollouts cannot give: they evaluate only the "
            f"policy that they follow. Give {option('feedback', 'generative')} or "
            f"{option('feedback', 'episodes')}."
        )


def _rollouts(
    walker: Walker, keys: Bits, count: int, pairs: int, first_pairs: Ints | None
) -> Iterator[tuple[slice, Moves]]:
    """The moves of `count` rollouts from each of `first_pairs`, or from every pair, in each run.

    These origins are numbered through the runs. Each lot of moves comes with its slice of them.
    """
    in_a_run = pairs if first_pairs is None else len(first_pairs)
    for origins in _groups(len(keys), in_a_run, count):
        rollout = np.arange(origins.start * count, origins.stop * count)
        run = rollout // (in_a_run * count)
        number = rollout - run * (in_a_run * count)
        pair = (
            rollout // count if first_pairs is None else run * pairs + first_pairs[number // count]
        )
        own_keys = random_bits(keys.take(run), number)
        moves = walker.moves(pair, own_keys, walker.discounted_lengths(own_keys))
        while turn := list(islice(moves, _TURN)):
            yield from ((origins, each) for each in turn)


@per_model
def _move_weights(model: Model) -> Floats:
    """By pair, how many steps one move counts for: 1, except in a final state.

    Without a horizon, the one move in a final state stands for all that would follow.

    Under the total-reward criterion, a terminal state pays once, and any other final state pays
    nothing.
    """
    criterion, simulator = model.criterion, simulator_of(model)
    if criterion.has_steps:
        return np.ones(simulator.pair_count)
    terminal = model.dynamics.terminal[simulator.state]
    final = criterion.total_weight if criterion.has_bounded_episodes else 1.0 * terminal
    return np.where(simulator.live, 1.0, final)


def _groups(runs: int, origins: int, count: int) -> Iterator[slice]:
    """Split the rollouts' first pairs, numbered through the runs, into slices to walk at once.

    A slice holds whole runs, or a part of a run that is cut in the same place in every run. So a
    run's sums are rounded just as they would be if it ran alone.
    """
    size = max(1, _GROUP // count)
    stride = max(1, size // origins) * origins
    for first in range(0, runs * origins, stride):
        last = min(first + stride, runs * origins)
        yield from (slice(at, min(at + size, last)) for at in range(first, last, size))
