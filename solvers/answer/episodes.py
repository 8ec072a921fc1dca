"""Plays whole episodes of a policy, many side by side.

A discount weights an episode's steps; it is not treated as a probability of stopping.
Episode i depends only on the seed and i, so any one episode can be replayed by itself.

Under an average, an episode starts from the policy's long-run distribution. Its mean is then
unbiased at any length, however slowly the chain mixes.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rlx.solvers.answer.followed import FollowedPolicy, MixedPolicy
from rlx.solvers.criteria.process import support
from rlx.solvers.feedback.distributions import halves, one_distribution
from rlx.solvers.feedback.draws import Seeds, exponential, random_bits
from rlx.solvers.feedback.walking import GROUP, Walker
from rlx.solvers.graphs.reach import Arcs
from rlx.solvers.problem.timing import DURATION
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, Uncertified, option
from rlx.solvers.support.progress import report

MOST_MOVES = 5_000_000_000
"""A few minutes' work."""
MOST_TOTALS = 50_000_000
"""Episodes times signals. With and without the discount, these take 800 MB."""

LONG_LIMIT = 100_000
"""The default time limit of episodes that end with probability 1. Hardly any should reach it."""
SHORT_LIMIT = 1000
"""The default time limit of episodes that may go on for ever."""
NEGLIGIBLE_WEIGHT = 1e-9
"""Under a discount, endless episodes are played until the discount factor falls below this."""

_STEPS_BETWEEN_REPORTS = 50


class EpisodeMoves(NamedTuple):
    """One step of the episodes that are still going, or all steps of one. Each array is by move."""

    episode: Ints
    """The episode's place among those that were asked for."""
    pair: Ints
    """The model's pair."""
    process_pair: Ints
    branch: Ints
    duration: Floats | None
    """The time that the move took, unless each takes one unit."""


class EpisodeTotals(NamedTuple):
    """What each episode earned, and how it stopped. Each array has a last axis of episodes."""

    totals: Floats
    """Under the criterion, with a row for each of the model's signals."""
    sums: Floats
    """The same with no discount."""
    steps: Ints
    last_state: Ints
    part: Ints
    """Which policy was drawn."""
    cut: Bools
    """Whether the time limit stopped the episode before it was over."""
    weights: Floats | None
    """For an average over time, each episode's length in time, by which it counts in a mean."""
    weight_left: float = 0.0
    """The largest discount factor at which an episode's total was cut short."""


class EpisodePlayer:
    """Plays a policy on its model, with a seed and a time limit in steps."""

    def __init__(self, mixed: MixedPolicy, seed: int, time_limit: int | None = None) -> None:
        self.mixed, self.model, self.branches = mixed, mixed.model, mixed.model.all_branches()
        model, criterion = self.model, self.model.criterion
        seeds = Seeds([seed, f"{seed} starts", f"{seed} times"])
        self._key, self._start_key, self._time_key = seeds.keys[:, None]
        self.policies = [part.policy for _, part in mixed.parts]

        long_run = self._long_run() if criterion.is_rate else None
        self.starts_in_long_run = long_run is not None
        starts = long_run or [model.start] * len(mixed.parts)
        chances = np.concatenate([w * x for (w, _), x in zip(mixed.parts, starts, strict=True)])
        self._start_distribution = one_distribution(chances)

        over, endless = zip(*(self._final_states(part) for _, part in mixed.parts), strict=True)
        self._is_over = np.stack(over)
        """For each policy and state, whether nothing more can happen from there."""
        self._walker = Walker(model, np.stack(self.policies), self._is_over, in_step=True)
        is_settling = criterion.is_rate and not self.starts_in_long_run and not time_limit
        self.warm_up = SHORT_LIMIT if is_settling else 0
        """Steps that an average leaves out, if the long-run distribution could not be found."""
        self.time_limit = time_limit or self.warm_up + self._usual_limit(any(endless))
        if criterion.has_steps:
            self.time_limit = min(self.time_limit, criterion.stages)

    def play(self, count: int) -> EpisodeTotals:
        """The totals of the episodes 0 to `count` − 1."""
        model, names = self.model, list(self.model.all_signals)
        if count * len(names) > MOST_TOTALS:
            raise InputError(f"Episodes times signals may be at most {MOST_TOTALS:,}. Play fewer.")
        if not self._is_over.any():
            self._check_moves(count * self.time_limit)
        sums, steps = np.zeros((len(names), count)), np.zeros(count, np.intp)
        totals = np.zeros_like(sums) if model.gamma < 1 else sums
        part, state = self.starts_of(np.arange(count))
        clock, last_branch = np.zeros(count), np.zeros(count, np.intp)
        for first, t, moves in self.all_moves(count):
            episode = first + moves.episode
            steps[episode], last_branch[episode] = t + 1, moves.branch
            if t < self.warm_up:
                continue
            discount = model.gamma ** (t if moves.duration is None else clock[episode])
            for row, name in enumerate(names):
                amounts = self.amounts(name, moves)
                np.add.at(sums[row], episode, amounts)
                if model.gamma < 1:
                    np.add.at(
                        totals[row], episode, discount * self._discounted(name, moves, amounts)
                    )
            if moves.duration is not None:
                clock[episode] += moves.duration
        state = np.where(steps > 0, self.branches.target[last_branch], state)
        clock = clock if model.timing.takes_time else np.maximum(steps - self.warm_up, 0.0)

        cut = ~self._is_over[part, state]
        cut &= not (model.criterion.has_steps and self.time_limit == model.criterion.stages)
        if model.criterion.is_rate:
            # An episode that is over earns nothing in the steps that are left.
            clock += self.time_limit - np.maximum(steps, self.warm_up)
            means = np.divide(sums, clock, out=np.zeros_like(sums), where=clock > 0)
            weights = clock if model.timing.takes_time and clock.any() else None
            return EpisodeTotals(means, means, steps, state, part, cut, weights)
        for name, paid in self.terminal_values(state, cut).items():
            sums[names.index(name)] += paid
            if model.gamma < 1:
                totals[names.index(name)] += model.gamma**clock * paid
        weight_left = float(np.max(model.gamma ** clock[cut], initial=0))
        return EpisodeTotals(totals, sums, steps, state, part, cut, None, weight_left)

    def all_moves(self, count: int) -> Iterator[tuple[int, int, EpisodeMoves]]:
        """Play `count` episodes in groups, yielding (the group's first episode, step, moves)."""
        for first in range(0, count, GROUP):
            numbers, made = np.arange(first, min(first + GROUP, count)), 0
            for t, moves in enumerate(self.moves(numbers)):
                yield first, t, moves
                made += len(moves.episode)
                if t % _STEPS_BETWEEN_REPORTS == 0:
                    self._check_moves(made * count / len(numbers))
                    done = max(t / self.time_limit, 1 - len(moves.episode) / len(numbers))
                    report("Playing episodes", (first + done * len(numbers)) / count)

    def starts_of(self, numbers: Ints) -> tuple[Ints, Ints]:
        """The policy that each of these episodes draws, and its first state."""
        drawn = self._start_distribution.draw(halves(random_bits(self._start_key, numbers))[0])
        return np.divmod(drawn, self.model.dynamics.state_count)

    def moves(self, numbers: Ints) -> Iterator[EpisodeMoves]:
        """The moves of the episodes with these numbers, one step at a time."""
        model, (part, state) = self.model, self.starts_of(numbers)
        keys, time_keys = (random_bits(key, numbers) for key in (self._key, self._time_key))
        walk = self._walker.episodes(part, keys, np.full(len(keys), self.time_limit), state)
        for episode, time, slot, branch in walk:
            if len(self.policies) > 1:
                slot = slot % model.stages.pairs.total
            pair = model.stages.model_pair.take(slot) if model.criterion.has_steps else slot
            duration = model.paid(DURATION, slot, branch) if model.timing.takes_time else None
            if duration is not None and model.timing.kind == "rates":
                duration = duration * exponential(random_bits(time_keys[episode], time[:1].copy()))
            yield EpisodeMoves(episode, pair, slot, branch, duration)

    def amounts(self, name: str, moves: EpisodeMoves) -> Floats:
        """What each move adds to a signal, with no discount."""
        model = self.model
        if name in self.branches.signals or name in model.timing.step_signals:
            amounts = model.paid(name, moves.process_pair, moves.branch)
        else:
            amounts = model.all_signals[name].take(moves.pair)
        if (flow := self._flow(name, moves)) is None or moves.duration is None:
            return amounts
        # The model's amount includes flow × mean duration. Use the sampled duration instead.
        lump = amounts - flow * model.paid(DURATION, moves.process_pair, moves.branch)
        return lump + flow * moves.duration

    def terminal_values(self, last_state: Ints, cut: Bools) -> dict[str, Floats]:
        """What episodes are paid at their ends, for each signal that has terminal values."""
        model = self.model
        has_ended = ~cut & (model.dynamics.terminal[last_state] | model.criterion.has_steps)
        values = {} if model.criterion.is_rate else model.timing.terminal_values
        return {name: by_state[last_state] * has_ended for name, by_state in values.items()}

    def _flow(self, name: str, moves: EpisodeMoves) -> Floats | float | None:
        """In continuous time, what each move adds to a signal for each unit of time, if any."""
        timing = self.model.timing
        if timing.kind == "rates" and name == DURATION:
            return 1.0
        return timing.flows[name].take(moves.pair) if name in timing.flows else None

    def _discounted(self, name: str, moves: EpisodeMoves, amounts: Floats) -> Floats:
        """The amounts, discounted to the start of their moves.

        This changes them only in a model of rates, where a lump sum is paid at the end of the move
        and a flow is paid throughout it.
        """
        gamma, time = self.model.gamma, moves.duration
        if self.model.timing.kind != "rates" or time is None:
            return amounts
        flow, beta = self._flow(name, moves), -math.log(gamma) if gamma else math.inf
        flow = 0.0 if flow is None else flow
        return np.asarray(
            (amounts - flow * time) * gamma**time - flow * np.expm1(-beta * time) / beta
        )

    def _long_run(self) -> list[Floats] | None:
        """For each policy, how often it decides in each state in the long run."""
        try:
            return [part.visits for _, part in self.mixed.parts]
        except Uncertified:
            return None

    def _final_states(self, followed: FollowedPolicy) -> tuple[Bools, bool]:
        """The states in which an episode is over, and whether an episode may never reach one."""
        model, dynamics = self.model, self.model.dynamics
        if model.criterion.has_steps:
            return dynamics.terminal, False
        paying = np.zeros(dynamics.pair_count, dtype=bool)
        for name, by_pair in model.all_signals.items():
            own = self.branches.signals.get(name)
            paying |= by_pair != 0 if own is None else self.branches.of_pair.any(own != 0)
        tail, head = support(dynamics, followed.policy)
        backward = Arcs(dynamics.state_count, head, tail)
        eventful = dynamics.terminal | dynamics.pairs.any(paying & (followed.policy > 0))
        over = dynamics.terminal | ~backward.reached(eventful)
        if not (endless := ~backward.reached(over)).any() or endless.all():
            return over, bool(endless.any())
        return over, bool((endless & followed.reached).any())

    def _usual_limit(self, is_endless: bool) -> int:
        model = self.model
        if not is_endless and not model.criterion.is_rate:
            return LONG_LIMIT
        if model.gamma == 1:
            return SHORT_LIMIT
        gamma = model.gamma
        if model.timing.takes_time:
            # If no state has more than N expected discounted steps ahead of it, the discount
            # factor after k steps falls like (1 − 1/N)^k.
            ones = np.ones(model.dynamics.pair_count)
            gamma = 1 - 1 / max(part.outcome.values(ones).max() for _, part in self.mixed.parts)
        steps = math.log(NEGLIGIBLE_WEIGHT) / math.log(gamma) if gamma > 0 else 1
        # Episodes that can end get at least SHORT_LIMIT steps to do so, whatever the discount.
        return min(max(math.ceil(steps), SHORT_LIMIT * bool(self._is_over.any())), LONG_LIMIT)

    def _check_moves(self, moves: float) -> None:
        if moves > MOST_MOVES:
            raise InputError(
                f"These episodes take over {MOST_MOVES:,} steps in all, which is the limit. Play "
                f"fewer, or give a {option('time_limit')} below {self.time_limit:,}."
            )
