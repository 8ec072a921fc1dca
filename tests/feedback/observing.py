"""One observation of a policy, for many seeds at once."""

import numpy as np

from rlx.solvers.feedback import FEEDBACKS
from rlx.solvers.feedback.counts import Counts
from rlx.solvers.feedback.draws import RandomStreams, Seeds
from rlx.solvers.support.parameters import Settings


def some_policy(model):
    pairs = model.problem.pairs
    return np.exp(pairs.log_softmax(np.random.default_rng(0).normal(size=pairs.total)))


def observe(feedback, model, policy, samples=1, seeds=None, bonus=0.0):
    batch = policy if seeds is None else np.tile(policy, (seeds, 1))
    p, draws = Settings(samples=samples, bonus=bonus), RandomStreams(Seeds(range(seeds or 1)), 0)
    return FEEDBACKS[feedback].observe(model, batch, Counts(), p, draws)


def assert_unbiased(draws, truth):
    """Rare events may not have happened at all, which the last term allows for."""
    error = draws.std(axis=0) / np.sqrt(len(draws))
    assert (np.abs(draws.mean(axis=0) - truth) <= 4.5 * error + 2e-3).all()
    assert error.max() < 0.1
