"""Each speed-up, by the work that it saves. Every limit lies well below the count without it."""

from collections import Counter

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import rlx
from rlx.solvers.criteria.process import Process
from rlx.solvers.graphs.reach import Arcs
from rlx.solvers.linear import dense
from rlx.solvers.linear.chain import Chain
from rlx.solvers.linear.elimination import Reduction
from rlx.solvers.linear.rows import SparseRows
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.reference import optimum, saddle, truncation
from rlx.solvers.reference.master import Master
from rlx.solvers.reference.soft_policy_iteration import SoftRound
from rlx.solvers.support.segments import Segments


@pytest.fixture
def work(monkeypatch):
    counts = Counter()

    def count(name, owner, method, amount=lambda *_: 1):
        original = getattr(owner, method)

        def counted(*given, **named):
            counts[name] += amount(*given)
            return original(*given, **named)

        monkeypatch.setattr(owner, method, counted)

    count("factorisations", Chain._factors, "func")
    count("factorised states", Chain._factors, "func", lambda chain: chain.size)
    count("backups", Process, "backup")
    count("products", SparseRows, "times")
    count("swept states", SparseRows, "transposed_times", lambda rows, *_: len(rows))
    count("summed pivots", dense, "accurate_inverse")
    count("soft states", SoftRound, "__init__", lambda _, model, *__: len(model.start))
    count("plans", Reduction, "__init__")
    count("searches", Arcs, "distances")
    count("columns", Master, "add")
    return counts


def model_of(target, chance, reward, cost=0.0, **options):
    """Targets have shape (states, actions, successors), and signals (states, actions)."""
    source, action, _ = np.indices(target.shape)
    reward, cost = (np.broadcast_to(each, target.shape[:2]) for each in (reward, cost))
    columns = source, action, target, np.broadcast_to(chance, target.shape), reward[source, action]
    signals = {"cost": cost[source, action].ravel()}
    return rlx.from_edges(*map(np.ravel, columns), signals=signals, start="uniform", **options)


def steps(size, *moves):
    """Targets at these distances for each action, stopping at both ends."""
    return np.clip(np.arange(size)[:, None, None] + moves, 0, size - 1)


def random_signal(size, actions=2, seed=0):
    return np.random.default_rng(seed).random((size, actions))


def random_targets(size, actions=2, successors=3):
    return np.random.default_rng(1).integers(size, size=(size, actions, successors))


def test_sweeps_look_ahead_between_evaluations(work):
    optimum(model_of(steps(2000, [-1, 0], [1, 0]), [0.9, 0.1], random_signal(2000), gamma=0.999))
    assert work["factorisations"] <= 12


def test_a_shortcut_heads_for_a_distant_reward(work):
    reward = np.eye(5000, 1)
    target = steps(5000, [-1, 0], [1, 0])
    target = np.where(random_signal(5000, 1)[..., None] < 0.5, target, target[:, ::-1])
    optimum(model_of(target, [0.9, 0.1], reward, gamma=0.9999))
    assert work["factorisations"] <= 15


def test_a_shortcut_spreads_an_action_among_ties(work):
    """Pushing a walk costs 1 and drifting nothing, but at first the two tie except at the wall."""
    target, chance = steps(5000, [-1, 1], [-1, 1]), [[0.7, 0.3], [0.5, 0.5]]
    model = model_of(target, chance, [-1, 0], 1, gamma=1, until="0", constraints="cost<=1e15")
    assert optimum(model).value == 0
    assert work["factorisations"] <= 20


def test_likeliest_successors_precondition_a_ring_with_rare_jumps(work):
    target = np.dstack([(np.arange(3000)[:, None] + [1, 2]) % 3000, random_targets(3000, 2, 1)])
    optimum(model_of(target, [0.999, 0.001], random_signal(3000), gamma=0.999))
    assert work["plans"] == 0
    assert work["products"] <= 300


def test_a_tree_that_sweeps_slowly_is_eliminated(work):
    optimum(rlx.load("tree:depth=10"))
    assert work["swept states"] <= 50 * 2**11


def test_iteration_goes_on_where_elimination_would_fill_in(work):
    target = np.dstack([steps(4000, [-1, 1], [-1, 1]), random_targets(4000, 2, 1)])
    chance = [[0.7, 0.299, 0.001], [0.299, 0.7, 0.001]]
    optimum(model_of(target, chance, random_signal(4000), gamma=0.999))
    assert work["factorisations"] == 0


def test_the_policies_of_a_band_share_one_plan_that_needs_no_search(work):
    target = steps(1000, *(order - np.arange(7) for order in (0, 5, 10)))
    optimum(model_of(target, 1 / 7, random_signal(1000, 3), gamma=0.999))
    assert work["factorisations"] > work["plans"] == 1
    assert work["searches"] <= 1


def test_the_linearised_guess_leaves_few_columns_to_generate(work):
    reward, cost = random_signal(1000), random_signal(1000, seed=1)
    options = {"gamma": 0.9, "constraints": "cost<=4"}
    assert optimum(model_of(random_targets(1000), 1 / 3, reward, cost, **options)).multipliers > 0
    assert work["columns"] <= 6


def admission(size, budget=30):
    length = np.arange(size)[:, None]
    options = {"average": True, "constraints": f"cost<={budget}"}
    return model_of(steps(size, [0, -1], [1, -1]), [0.505, 0.495], [0, 1], length, **options)


def test_a_truncation_finds_the_multipliers_of_a_long_queue(work):
    optimum(admission(10_000))
    assert work["factorised states"] <= 200_000


def test_the_states_near_the_start_find_the_multipliers_of_a_discounted_model(work, monkeypatch):
    def solved(fewest_states):
        monkeypatch.setattr(truncation, "_FEWEST_STATES", fewest_states)
        signals = random_signal(5000), random_signal(5000, seed=1)
        options = {"gamma": 0.9, "constraints": "cost<=4"}
        model = model_of(steps(5000, [-1, 1], [1, -1]), [0.7, 0.3], *signals, **options)
        model = model.with_start("2500")
        work.clear()
        best, soft = optimum(model), saddle(model, 0.003, 0.0)
        return np.r_[best.value, best.multipliers, soft.multipliers, soft.policy], work.copy()

    (found, spent), (expected, spent_without) = solved(0), solved(np.inf)
    assert found[1] > 0
    assert found == pytest.approx(expected, abs=1e-9)
    assert spent["soft states"] <= 0.7 * spent_without["soft states"]


def test_a_warm_start_reuses_its_neighbours_factors(work):
    model = model_of(steps(1000, [-1, 1], [1, -1]), [0.7, 0.3], random_signal(1000), gamma=0.999)
    neighbour = optimum(model)
    work.clear()
    optimum(model.with_start("0"), warm_start=neighbour)
    assert work["factorisations"] == 0


@pytest.mark.parametrize("jumps", [0, 5])
def test_visits_are_swept_only_near_the_start(work, jumps):
    """A walk from the middle of a line. A few states also jump far, which makes their rows long."""
    size, here = 40_000, np.arange(40_000)
    jumping = size // 2 + np.arange(jumps)
    tail = np.r_[here, here, jumping]
    head = np.r_[(here - 1) % size, (here + 1) % size, 1000 * np.arange(jumps)]
    order, flow = np.argsort(tail, kind="stable"), 0.9 / np.bincount(tail)[tail]
    moves = SparseRows.of(Segments(np.bincount(tail)), head[order], flow[order])
    start = 1.0 * (here == size // 2)
    visits = Chain(moves, np.full(size, 1 - 0.9)).solve(start, True)
    exact = spsolve(sparse.eye(size, format="csc") - sparse.csc_array((flow, (head, tail))), start)
    assert visits == pytest.approx(exact, rel=1e-9, abs=1e-39)
    assert work["swept states"] <= 300 * size


@pytest.mark.parametrize(("gamma", "is_summed"), [(0.999, False), (1 - 1e-7, True)])
def test_pivots_are_sums_only_where_a_leak_may_be_tiny(work, gamma, is_summed):
    model = model_of(steps(1000, [-1, 1], [1, -1]), [0.7, 0.3], 1.0, gamma=gamma)
    assert Evaluation.uniform(model).value == pytest.approx(1 / (1 - gamma), rel=1e-12)
    assert bool(work["summed pivots"]) == is_summed


def test_earlier_solutions_predict_those_of_a_run(work):
    model, warm = model_of(random_targets(3000), 1 / 3, random_signal(3000), gamma=0.99), ()
    for step in range(20):
        work.clear()
        policy = np.exp(model.dynamics.pairs.log_softmax(model.reward * step / 100))
        evaluation = Evaluation(model, policy, warm)
        evaluation.values(model.reward)
        warm = evaluation.warm
    assert work["products"] <= 8
