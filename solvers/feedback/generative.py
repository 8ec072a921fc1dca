"""A generative model: a simulator that can be asked for a next state of any pair."""

from collections.abc import Iterator

import numpy as np

from rlx.solvers.feedback.counts import Counts, Tally
from rlx.solvers.feedback.distributions import POINT_BITS, halves
from rlx.solvers.feedback.draws import Bits, RandomStreams, random_bits
from rlx.solvers.feedback.estimated_model import EstimatedModel, estimated_problem
from rlx.solvers.feedback.experience import Experience, check_listed, experience_of
from rlx.solvers.feedback.observation import Observation
from rlx.solvers.feedback.plug_in import PlugIn
from rlx.solvers.feedback.sampled import SAMPLES, Sampled, check_sample_count, sample_count
from rlx.solvers.feedback.simulator import Simulator, simulator_of
from rlx.solvers.feedback.walking import GROUP, Moves
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints, ranges
from rlx.solvers.support.parameters import Settings

_BINOMIAL_COST, _GENERATOR_COST = 5, 1000
"""The time to draw one branch's count, and to set up a generator, relative to one single draw."""


class Generative(Sampled):
    name = "generative"
    summary = "The model estimated from next states that are drawn from every pair."
    parameters = (SAMPLES,)

    def observe(
        self, model: Model, policy: Floats, past: Counts, p: Settings, streams: RandomStreams
    ) -> Observation:
        model, count, keys = self.sampled_model(model), sample_count(p), streams.next_keys()
        counts = draw_from_every_pair(model, count, keys, policy.shape[:-1], past)
        estimate = EstimatedModel(model, counts, lambda: estimated_problem(model, counts))
        return PlugIn(estimate, policy, streams, lambda: _experience(model, count, keys))


def draw_from_every_pair(
    model: Model, count: int, keys: Bits, batch: tuple[int, ...], past: Counts
) -> Counts:
    """The past counts, with `count` more transitions from each pair. Each run has its own key.

    A *row* is a pair whose draws are counted; see `Simulator`.
    """
    simulator, tally = simulator_of(model), Tally(model, batch, past)
    check_sample_count(count * simulator.rows.total)
    first_pairs = np.arange(len(keys))[:, None] * simulator.pair_count
    if _is_quicker_by_counts(simulator, count):
        row, branch, times = _multinomials(simulator, count, keys)
        tally.add((first_pairs + row).ravel(), np.tile(branch, len(keys)), times.ravel())
    else:
        for row, branch in _one_at_a_time(simulator, count, keys):
            tally.add((first_pairs + row).ravel(), branch.ravel())
    return tally.counts()


def _is_quicker_by_counts(simulator: Simulator, count: int) -> bool:
    rows, widest = simulator.rows.total, simulator.branches.of_pair.widest
    return count * rows > _BINOMIAL_COST * widest * rows + _GENERATOR_COST


def _one_at_a_time(simulator: Simulator, count: int, keys: Bits) -> Iterator[tuple[Ints, Ints]]:
    """Yields the draws in chunks: each one's row, and its branch in each run, as (runs, draws)."""
    total, size = count * simulator.rows.total, max(1, GROUP // len(keys))
    for first in range(0, total, size):
        index = np.arange(first, min(first + size, total))
        row, (points, _) = index // count, halves(random_bits(keys[:, None], index))
        points += simulator.model_pair.take(row) << POINT_BITS
        yield row, simulator.next_branch.draw(points)


def _multinomials(simulator: Simulator, count: int, keys: Bits) -> tuple[Ints, Ints, Floats]:
    """Each branch of each row: the row, the branch, and how often each run drew it."""
    of_pair, probability = simulator.branches.of_pair, simulator.branches.probability
    sizes = of_pair.sizes[simulator.model_pair]
    branch = ranges(of_pair.starts[simulator.model_pair], sizes)
    # Padding goes first, since the last outcome gets whatever the others leave.
    real = np.arange(of_pair.widest) >= of_pair.widest - sizes[:, None]
    chances = np.zeros(real.shape)
    chances[real] = (probability / of_pair.spread(of_pair.sum(probability)))[branch]
    generators = (np.random.default_rng(key) for key in keys.tolist())
    times = np.array([each.multinomial(count, chances)[real] for each in generators], float)
    return real.nonzero()[0], branch, times


def _experience(model: Model, count: int, keys: Bits) -> Experience:
    """The same draws again, as `count` rounds through all pairs.

    Where the steps of a horizon share their transitions, each draw is listed for every step.
    """
    simulator = simulator_of(model)
    check_listed(len(keys) * count * simulator.pair_count)
    if _is_quicker_by_counts(simulator, count):
        _, each_branch, times = _multinomials(simulator, count, keys)
        drawn = np.array([each_branch.repeat(each) for each in times.astype(np.intp)])
        drawn = drawn.reshape(len(keys), -1, count)
        # They were drawn as counts, so their order is still to be drawn.
        noise = random_bits(keys[:, None], np.arange(drawn[0].size)).reshape(drawn.shape)
        drawn = np.take_along_axis(drawn, noise.argsort(axis=-1), -1)
    else:
        groups = [branch for _, branch in _one_at_a_time(simulator, count, keys)]
        drawn = np.concatenate(groups, axis=1).reshape(len(keys), -1, count)
    run, row, number = np.indices(drawn.shape).reshape(3, -1)
    moves = (
        Moves(
            run * count + number, 0 * run, run * simulator.pair_count + first + row, drawn.ravel()
        )
        for first in range(0, simulator.pair_count, simulator.rows.total)
    )
    return experience_of(model, moves, count)
