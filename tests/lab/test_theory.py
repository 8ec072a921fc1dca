"""Formulas and ceilings against SciPy, brute force, and the steps of their proofs."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from lab_reference import near
from scipy.stats import binom

from rlx.instances.lab import layered
from rlx.instances.lab.leaking import Leaking, gold_geometry
from rlx.instances.lab.leaking_oracles import GraphOracle, OnlineOracle
from rlx.instances.lab.margin import MARGIN, margin_tree, node_inputs
from rlx.solvers.lab import design, least_squares, linear_q, needle, occam, two_worlds
from rlx.solvers.lab.binomial import Binomial
from rlx.solvers.lab.supervised import best_success, mistake_bound, perceptron


@pytest.mark.parametrize(
    ("n", "p"), [(0, 0.3), (1, 0.5), (40, 0), (40, 1), (999, 1e-300), (5000, 0.005), (10**8, 0.75)]
)
def test_binomial(n, p):
    counts = np.array([-1, 0, int(n * p), int(n * p + n**0.5), n])
    assert Binomial(n, p).at_most(counts) == near(binom.cdf(counts, n, p))
    assert Binomial(n, p).above(counts[2]) == near(binom.sf(counts[2], n, p))


def test_p_wrong_by_enumerating_every_dataset():
    noise, total = 0.3, 0.0
    for data in itertools.product(itertools.product((0, 1), repeat=4), repeat=3):
        bits, flips = np.array(data)[:, :3], np.array(data)[:, 3]
        errors = (bits != (bits[:, 0] ^ flips)[:, None]).sum(axis=0)
        total += (errors[1:].min() <= errors[0]) * np.where(flips, noise, 1 - noise).prod() / 8**3
    assert occam.p_wrong(3, [noise], 3)[0] == near(total)


def test_only_the_worst_noise_has_the_slope_of_the_bound():
    noises = np.arange(100) * 0.005
    small, large = ((0.5 - noises) * occam.p_wrong(16, noises, n) for n in (100, 1600))
    assert large.max() / small.max() == pytest.approx(1 / 4, rel=0.05)
    assert large[80] / small[80] < 1e-4


@pytest.mark.parametrize("leaves", [2, 5, 9])
def test_the_needle_ceiling_is_the_value_of_the_best_strategy(leaves):
    @cache
    def wins(candidates, budget):
        """For how many hidden leaves the best adaptive learner is right."""
        if not candidates or not budget:
            return min(len(candidates), 1)
        return max((q in candidates) + wins(candidates - {q}, budget - 1) for q in range(leaves))

    for budget in range(leaves + 1):
        assert needle.ceiling(leaves, budget) == wins(frozenset(range(leaves)), budget) / leaves
    least = needle.queries_for_90(leaves)
    assert needle.ceiling(leaves, least - 1) < 0.9 <= needle.ceiling(leaves, least)


@pytest.mark.parametrize("coins", [1, 2, 7, 200, 10**6])
def test_neyman_pearson(coins):
    threshold, at_tie = two_worlds.neyman_pearson(coins)
    assert 0 <= at_tie <= 1
    for bias, power in ((0, 0.1), (0.002, two_worlds.power(coins, 0.002))):
        law = binom(coins, (1 + bias) / 2)
        assert law.sf(threshold) + at_tie * law.pmf(threshold) == near(power)


@pytest.mark.parametrize(("k", "horizon"), [(2, 2), (2, 3), (3, 2), (3, 3), (5, 2), (2, 6)])
def test_the_three_sample_sizes_by_a_scan(k, horizon):
    r = layered.coin_mean(k, horizon)
    enough = two_worlds.sufficient(r)
    powers = np.array([two_worlds.power(coins, r) for coins in range(1, enough + 1)])
    assert np.diff(powers).min() > -1e-12
    assert two_worlds.necessary(r) <= 1 + np.argmax(powers >= 0.9) == two_worlds.least_coins(r)
    middle = enough * (1 + r / 2) / 2
    assert max(binom.sf(middle, enough, 0.5), binom.cdf(middle, enough, (1 + r) / 2)) <= 0.1


def test_each_layer_multiplies_the_error_by_root_k():
    instance = layered.hard(3, 5, layered.coin_mean(3, 5))
    data = layered.dataset(instance, 20, 11, np.random.default_rng(0))
    errors = least_squares.lspe(data).values - instance.x_values()
    assert errors[:, :-1] == near(math.sqrt(3) * errors[:, 1:])


def test_online_ceiling_against_the_best_possible_episode():
    """Without star, no way of choosing actions tries more than 4, or survives more often."""
    p = gold_geometry(1024).p * (1 - np.eye(1024))
    tries, survival = np.ones(1024), np.ones(1024)
    for horizon in range(2, 13):
        tries, survival = 1 + (p * tries).max(axis=1), (p * survival).max(axis=1)
        proved = (10 * tries.max() + 1) / 1024 + 10 * survival.max()
        assert min(1, proved) <= linear_q.online_ceiling(1024, horizon, 10)
    assert survival.max() == near(0.75**11)
    assert 3.8 < tries.max() < 4


@pytest.mark.parametrize(("horizon", "queries"), [(2, 1), (4, 6), (8, 50), (12, 400)])
def test_generative_ceiling_against_the_exact_distance_of_the_most_telling_coins(horizon, queries):
    heads = np.arange(queries + 1)
    fair, bent = (binom.pmf(heads, queries, (1 + mean) / 2) for mean in (0, 0.75**horizon))
    proved = (queries + 1) / 1024 + np.abs(fair - bent).sum() / 2
    assert proved <= linear_q.generative_ceiling(1024, horizon, queries) < 1


@pytest.mark.parametrize("horizon", [2, 3, 30])
@pytest.mark.parametrize("name", linear_q.PREFERENCES)
def test_elimination_never_loses_star_and_ends_with_it(name, horizon):
    random, stars = np.random.default_rng(0), np.arange(128)
    oracle = OnlineOracle(Leaking(gold_geometry(128), horizon), stars, 127, random)
    learner = linear_q.ActionElimination(oracle, linear_q.PREFERENCES[name](oracle, random))
    learner.play_until(3)
    assert learner.candidates[stars, stars].all()
    assert (oracle.counter.used <= 3).all()
    learner.play_until(127)
    assert (learner.candidates == np.eye(128)).all()


def test_design_rollouts_are_optimal_at_every_state_but_star():
    geometry, stars, states = gold_geometry(256), np.arange(0, 256, 13), np.arange(256)
    oracle = GraphOracle(Leaking(geometry, 30), stars, None, np.random.default_rng(0))
    theta = design.design_rollouts(oracle, design.Design(geometry), 500)
    for run, star in enumerate(stars):
        for layer in range(30):
            scores = design.action_scores(geometry, theta[:, layer])
            actions = design.greedy(geometry, scores, np.full(256, run), states)
            assert (np.delete(actions, star) == star).all()
    assert oracle.counter.used.mean() == pytest.approx(830_000, rel=0.02)


def test_the_perceptron_keeps_its_bound_for_every_node_of_the_widest_layer():
    hidden = 2 * np.arange(0, 1024, 3) + 1
    labels = margin_tree(11).optimal_q(hidden)[10].argmax(axis=-1)
    updates = perceptron(node_inputs(10), labels)
    assert len(updates) <= mistake_bound(MARGIN)
    assert ((updates[-1].weights @ node_inputs(10).T > 0) == labels).all()


@pytest.mark.parametrize(("coins", "bias"), [(1, 0.5), (8, 0), (8, 1), (200, 1 / 16), (9000, 0.01)])
def test_the_two_worlds_ceiling_is_the_success_of_picking_the_likelier(coins, bias):
    laws = binom.pmf(np.arange(coins + 1)[:, None], coins, [0.5, (1 + bias) / 2])
    assert two_worlds.ceiling(coins, bias) == near(laws.max(axis=1).sum() / 2)


@pytest.mark.parametrize("noise", [0, 0.3, 0.49])
def test_the_occam_ceiling_is_the_success_of_picking_the_likeliest(noise):
    """All that 4 examples tell is where each of 3 bits differs from the label."""
    errors = np.array(list(itertools.product((0, 1), repeat=12))).reshape(-1, 4, 3).sum(axis=1)
    likelihoods = noise**errors * (1 - noise) ** (4 - errors) / 2**8
    assert occam.ceiling(3, noise, 4) == near(likelihoods.max(axis=1).sum() / 3)


def test_reading_the_experts_states_leaves_one_vote():
    assert [best_success(0.2, n) for n in (1, 2, 9)] == near([0.8, 0.8, binom.cdf(4, 9, 0.2)])
    assert best_success(0, 1) == 1


@pytest.mark.parametrize("dimension", [1, 32, 100, 1000, 3072])
def test_the_packing_leaves_room_for_each_vector(dimension):
    """The exact share of sign vectors that overlap a given one by more than 1/4."""
    too_near = 2 * binom.sf(5 * dimension // 8, dimension, 0.5)
    assert (linear_q.packed_actions(dimension) - 1) * too_near < 1


@pytest.mark.parametrize("ceiling", [linear_q.generative_ceiling, linear_q.online_ceiling])
def test_the_budget_for_half_at_sizes_beyond_machine_integers(ceiling):
    budget = linear_q.budget_for_half(ceiling, 10**40, 3000)
    assert ceiling(10**40, 3000, budget - 1) < 0.5 <= ceiling(10**40, 3000, budget)


def test_the_design_spans_every_feature_with_small_coefficients():
    """As the proof of `samples_enough` needs, and it makes the design D-optimal."""
    geometry = gold_geometry(1024)
    longest = linear_q.LARGEST_P * geometry.vectors
    coefficients = np.linalg.solve(design.Design(geometry).features.T, longest.T)
    assert np.linalg.norm(coefficients, axis=0) == near(np.ones(1024))
