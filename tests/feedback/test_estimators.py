"""Each feedback against the true values, and against a dense model built from its own counts."""

from dataclasses import replace

import numpy as np
import pytest
from feedback.observing import assert_unbiased, observe, some_policy
from random_models import random_model

import rlx
from rlx.solvers.criteria import criterion_of
from rlx.solvers.feedback.distributions import Distributions
from rlx.solvers.feedback.draws import random_bits
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.support.segments import Segments

SEEDS = 600
CRITERIA = [
    {"gamma": 0.8},
    {"gamma": 0},
    {"horizon": 1},
    {"horizon": 4},
    {"horizon": 5, "gamma": 0.7},
]


def under(model, options):
    return replace(model, criterion=criterion_of(options))


def ending_model():
    """Every action may end the episode, one of them in a cycle that is never left."""
    rows = [
        ("a", "go", "b", 0.7, 1, 2),
        ("a", "go", "end", 0.3, 0, 1),
        ("a", "wait", "a", 0.6, 0.5, 0),
        ("a", "wait", "x", 0.4, 0, 0),
        ("b", "go", "a", 0.5, 3, 1),
        ("b", "go", "end", 0.5, -1, 0),
        ("x", "go", "y", 1, 0, 0),
        ("y", "go", "x", 1, 0, 0),
    ]
    *edges, cost = zip(*rows, strict=True)
    return rlx.from_edges(*edges, signals={"c": cost}, constraints="c<=1", gamma=1, start="a")


MODELS = [under(random_model(s, 6, constraints=2), c) for s in (0, 3, 8) for c in CRITERIA]
MODELS += [under(ending_model(), each) for each in CRITERIA] + [
    rlx.load("ding2023:states=4,gamma=0.6")
]


@pytest.mark.parametrize("model", [*MODELS, ending_model()], ids=repr)
def test_rollouts_are_unbiased(model):
    policy = some_policy(model)
    truth, at = Evaluation(model, policy), observe("rollouts", model, policy, 8, SEEDS)
    for signal in (*model.problem.objectives, model.problem.entropy_signal(np.log(policy))):
        assert_unbiased(at.q(signal), truth.q(signal))
    assert_unbiased(at.totals, truth.totals)
    if np.isfinite(model.criterion.total_weight):
        assert_unbiased(at.visits, truth.visits)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_episodes_take_each_edge_as_often_as_the_policy_does(model):
    policy, dynamics = some_policy(model), model.dynamics
    uses = Evaluation(model, policy).occupancy.reshape(-1, dynamics.pair_count).sum(axis=0)
    live = ~dynamics.terminal[dynamics.pairs.owner]
    samples, (tried, counts, *_) = observe("episodes", model, policy, 8, SEEDS).drawn
    edges = dynamics.edges.spread(live)
    assert_unbiased(
        counts[:, edges] / 8, (dynamics.edges.spread(uses) * dynamics.probability)[edges]
    )
    assert (tried == dynamics.edges.sum(counts) * live).all() and (samples == tried.sum(1)).all()


@pytest.mark.parametrize("samples", [3, 500])
def test_a_generative_model_draws_each_edge_with_its_chance(samples):
    model = random_model(3, 6)
    drawn, (_, counts, *_) = observe("generative", model, some_policy(model), samples, SEEDS).drawn
    assert_unbiased(counts / samples, model.dynamics.probability)
    assert (drawn == samples * (model.dynamics.pair_count - model.dynamics.terminal.sum())).all()


@pytest.mark.parametrize("feedback", ["generative", "episodes"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_method_gets_the_exact_values_of_the_estimated_model(model, feedback):
    policy, dynamics, stages = some_policy(model), model.dynamics, model.criterion.stages
    at = observe(feedback, model, policy, 2, bonus=0.3)
    tried, counts, *sums = at.drawn.arrays
    moves = np.eye(dynamics.state_count)[dynamics.pairs.owner] * (tried == 0)[:, None]
    shares = counts * dynamics.edges.spread((tried > 0) / tried.clip(1))
    np.add.at(moves, (dynamics.edges.owner, dynamics.target), shares)
    signals = model.problem.objectives[:, : dynamics.pair_count]
    paid = signals
    if branches := model.branches and model.all_branches():
        share = np.append(0, model.bounds / model.criterion.total_weight)[:, None]
        signs = np.array([[1], [-1]])
        paid = signs * np.array(list(branches.signals.values())) - share
        signals = signs * np.array(sums) / tried.clip(1) - share
    if feedback == "episodes":
        hoped = np.where(tried > 0, signals, paid.max(axis=1)[:, None])
        hoped += 0.3 * np.ptp(paid, axis=1)[:, None] / np.sqrt(tried.clip(1))
        signals = np.where(dynamics.terminal[dynamics.pairs.owner], signals, hoped)
    choose = np.eye(dynamics.state_count)[:, dynamics.pairs.owner]
    values, best, q = np.zeros((len(signals), dynamics.state_count)), 0 * model.start, []
    for step in (
        policy.reshape(stages, -1)[::-1] if "horizon" in model.criterion.options else [policy] * 300
    ):
        q.insert(0, signals + model.gamma * values @ moves.T)
        values = (q[0] * step) @ choose.T
        best = dynamics.pairs.max(signals[0] + model.gamma * moves @ best)
    assert at.q(at.model.objectives) == pytest.approx(np.hstack(q[:stages]))
    assert at.totals == pytest.approx(values @ model.start)
    assert at.nearby(at.best_response(at.model.reward)).value == pytest.approx(best @ model.start)


@pytest.mark.parametrize("model", [ending_model(), under(rlx.load("chain"), {"average": True})])
def test_a_generative_model_serves_without_a_discount(model):
    policy, reward = some_policy(model), model.problem.reward
    assert np.isfinite(observe("generative", model, policy, 1, 50).q(reward)).all()
    at, truth = observe("generative", model, policy, 10**6), Evaluation(model, policy)
    assert at.totals == pytest.approx(truth.totals, abs=0.01)
    assert at.q(reward) == pytest.approx(truth.q(reward), abs=0.03)


def test_paths_that_are_too_many_to_keep_are_walked_again(monkeypatch):
    model, policy = MODELS[0], some_policy(MODELS[0])
    kept = observe("rollouts", model, policy, 5).q(model.reward)
    monkeypatch.setattr("rlx.solvers.feedback.rollouts._MOST_KEPT_MOVES", 10)
    assert observe("rollouts", model, policy, 5).q(model.reward).tolist() == kept.tolist()


@pytest.mark.parametrize("count", [10, 1000])
def test_an_outcome_without_a_chance_is_never_drawn(count):
    chances = Distributions(Segments(np.array([4, 1, 3])), np.array([0, 1, 2, 0, 5, 0, 1e-100, 0]))
    points = np.array([0, 2**32 // 3 - 1, 2**32 // 3 + 1, 2**32 - 1, 2**32, 2**33, 3 * 2**32 - 1])
    assert chances.draw(np.tile(points, count))[:7].tolist() == [1, 1, 2, 2, 4, 6, 6]


def test_the_generator_is_splitmix64():
    """The first numbers of its reference implementation, from the state 0."""
    bits = random_bits(np.zeros(1, np.uint64), np.arange(1, 4))
    assert bits.tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
