"""Draws a model from the posterior, given the counts.

A pair's next state has a Dirichlet posterior over all states. The mean of an amount that depends on
the next state has a Beta posterior over its range, which is exact if it takes only two values.
"""

import numpy as np

from rlx.solvers.feedback.counts import Counts
from rlx.solvers.feedback.draws import Bits
from rlx.solvers.feedback.estimated_model import EstimatedModel
from rlx.solvers.feedback.estimated_signals import known_signals, with_objectives
from rlx.solvers.feedback.estimated_transitions import (
    Support,
)
from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Real
from rlx.solvers.support.segments import Segments

PRIOR = Real(
    "prior",
    "How many draws the uniform prior over each pair's next state counts for.",
    1.0,
    low=0.1,
    high=1e9,
)
MOST_ENTRIES = 5_000_000
"""Drawing this many probabilities takes about half a second for each step."""


def posterior_sample(model: Model, counts: Counts, keys: Bits, prior: Floats) -> EstimatedModel:
    """One model for each run, drawn with that run's key and weight of the prior."""
    simulator, signals, support = simulator_of(model), known_signals(model), _full_support(model)
    size, batch, live = model.dynamics.state_count, counts.by_row.shape[:-1], simulator.live
    seen = np.zeros((len(keys), support.of_row.count, size))
    seen[:, simulator.edges.owner, simulator.target] = counts.by_edge
    seen += np.reshape(prior, (-1, 1, 1)) / size
    generators = [np.random.default_rng(key) for key in keys.tolist()]
    weights = np.array([x.standard_gamma(each) for x, each in zip(generators, seen, strict=True)])
    weights[:, ~live] = simulator.state[~live, None] == np.arange(size)
    chances = weights / weights.sum(axis=-1, keepdims=True)

    tried = counts.by_row.reshape(len(keys), -1)
    sums = [each.reshape(tried.shape) for each in counts.sums]
    means = list(sums)
    for place in sorted({place for _, _, place in signals.random}):
        amounts = list(simulator.branches.signals.values())[place]
        least, spread = amounts.min(), np.ptp(amounts) or 1.0
        highs = np.clip((sums[place] - least * tried) / spread, 0, tried)
        by_run = zip(generators, highs, tried - highs, strict=True)
        shares = np.array([x.beta(1 + high, 1 + low) for x, high, low in by_run])
        means[place] = least + spread * shares
    means = [each.reshape(*batch, -1) for each in means]
    by_row = chances.reshape(*batch, -1, size)
    objectives = signals.with_means(means, lambda values: by_row @ values)
    drawn = support, chances.reshape(*batch, -1)
    return EstimatedModel(model, counts, lambda: with_objectives(model.problem, objectives), drawn)


@per_model
def _full_support(model: Model) -> Support:
    simulator, size = simulator_of(model), model.dynamics.state_count
    rows = simulator.rows.total
    if rows * size > MOST_ENTRIES:
        raise InputError(
            f"A posterior gives a chance to every state after every pair, which makes "
            f"{rows * size:,} here; the limit is {MOST_ENTRIES:,}. ucbvi has no such limit."
        )
    return Support(simulator, Segments(np.full(rows, size)), np.tile(np.arange(size), rows))
