"""Learning online: episodes from the start, and optimism about what they have seldom tried.

A pair that was tried N times gets its estimate plus bonus·range/√N, in the reward and in each
constraint's signal g. A pair that was never tried is modelled as a self-loop, and pays the most
that any transition does plus the bonus for N = 1. So it looks at least as good as any pair that was
tried.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rlx.solvers.feedback.counts import Counts, Tally
from rlx.solvers.feedback.draws import Bits, RandomStreams, random_bits
from rlx.solvers.feedback.estimated_model import EstimatedModel
from rlx.solvers.feedback.estimated_signals import known_signals, with_objectives
from rlx.solvers.feedback.experience import experience_of
from rlx.solvers.feedback.observation import Observation
from rlx.solvers.feedback.plug_in import PlugIn
from rlx.solvers.feedback.sampled import SAMPLES, Sampled, check_walks, sample_count
from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.feedback.walking import GROUP, Moves, Walker
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.problem import Problem
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, option
from rlx.solvers.support.parameters import Real, Settings

BONUS = Real(
    "bonus",
    "Optimism: a pair tried N times looks better by this share of each signal's range, over √N.",
    0.0,
    low=0,
    high=1e100,
)
_BATCH_PAIRS = 32_000
"""The least runs × pairs in a batch. Episodes move one step at a time, so NumPy's overheads are
shared only in a large batch."""
_MOST_KEPT_MOVES = 1_000_000
"""If a step makes more moves and the method asks for them, its episodes are walked again."""


class Episodes(Sampled):
    name = "episodes"
    summary = "The model estimated from episodes of the current policy, which must explore."
    parameters = (SAMPLES, BONUS)

    def check(self, model: Model) -> None:
        super().check(model)
        if model.criterion.has_bounded_episodes:
            return
        reason = (
            "Under a long-run average an episode never ends"
            if model.criterion.is_rate
            else "Under a total, an episode need not end, and optimism would give an untried pair "
            "an infinite value"
        )
        raise InputError(
            f"{reason}. Give a discount or a horizon, or {option('feedback', 'generative')}."
        )

    def least_batch(self, model: Model, given: Mapping[str, Any]) -> int:
        return _BATCH_PAIRS // model.problem.pairs.total

    def shares_rewards(self, model: Model) -> bool:
        return False

    def first_problem(self, model: Model) -> Problem:
        if self.replays_format_2:
            return model.problem
        return with_objectives(model.problem, known_signals(model).untried)

    def observe(
        self, model: Model, policy: Floats, past: Counts, p: Settings, streams: RandomStreams
    ) -> Observation:
        model, count = self.sampled_model(model), sample_count(p)
        check_walks(model, policy, count, from_every_pair=False)
        keys, tally = streams.next_keys(), Tally(model, policy.shape[:-1], past)
        kept, made = [], 0
        for moves in _played(model, policy, count, keys):
            tally.add(moves.pair, moves.branch)
            if (made := made + len(moves.pair)) <= _MOST_KEPT_MOVES:
                kept.append(moves)
        counts, bonus = tally.counts(), np.asarray(getattr(p, BONUS.name, 0.0))
        played = kept if made <= _MOST_KEPT_MOVES else None
        return PlugIn(
            EstimatedModel(model, counts, lambda: self._optimistic(model, counts, bonus)),
            policy,
            streams,
            lambda: experience_of(model, played or _played(model, policy, count, keys), count),
            lambda: self._bonuses(model, counts, bonus)[..., 0, :],
        )

    def _optimistic(self, model: Model, counts: Counts, bonus: Floats) -> Problem:
        signals, is_tried = known_signals(model), simulator_of(model).by_pair(counts.by_row) > 0
        objectives = np.where(is_tried[..., None, :], signals.estimated(counts), signals.untried)
        if bonus.any():
            objectives += self._bonuses(model, counts, bonus)
        return with_objectives(model.problem, objectives)

    def _bonuses(self, model: Model, counts: Counts, bonus: Floats) -> Floats:
        """bonus·range/√N, of shape (..., objectives, pairs). A final state gets none."""
        simulator, tried = simulator_of(model), counts.by_row
        earns = tried > 0 if self.replays_format_2 else simulator.live
        shares = bonus / np.sqrt(np.maximum(tried, 1)) * earns
        return simulator.by_pair(shares[..., None, :] * known_signals(model).range)


def _played(model: Model, policy: Floats, count: int, keys: Bits) -> Iterator[Moves]:
    """The moves of `count` episodes for each run's key. Episodes are numbered through the runs."""
    walker, total = Walker(model, policy), len(keys) * count
    for first in range(0, total, GROUP):
        run, index = np.divmod(np.arange(first, min(first + GROUP, total)), count)
        own_keys = random_bits(keys.take(run), index)
        for moves in walker.episodes(run, own_keys, walker.discounted_lengths(own_keys)):
            yield moves._replace(episode=moves.episode + first) if first else moves
