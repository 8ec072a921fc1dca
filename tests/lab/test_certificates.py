"""Each certificate fails, on the line that it should, when the instance is broken."""

from dataclasses import replace

import numpy as np
import pytest
from lab_reference import failures, study

from rlx.instances.lab import layered
from rlx.instances.lab.leaking import Leaking, design_certificate, gold_geometry
from rlx.instances.lab.margin import LinearPolicy, margin_tree
from rlx.instances.lab.noisy_bit import NoisyBit
from rlx.instances.lab.ring import Ring
from rlx.instances.lab.tree import Expert, NeedleTree, expert_certificate, needle_tree
from rlx.solvers.lab.design import Design
from rlx.solvers.lab.linear_q import Geometry


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_occam():
    class SecondBit(NoisyBit):
        def label(self, inputs, flipped):
            return super().label(inputs >> 1, flipped)

    assert failures(SecondBit(4, 9, 0.1).certificate()) == {"true_error", "other_errors"}
    assert failures(NoisyBit(4, 9, 0.0).certificate()) == {"best_error"}


def test_importance():
    class PaysActionZero(Ring):
        def move(self, states, actions, coins):
            return (actions == 0).astype(int), super().move(states, actions, coins)[1]

    assert {"mean", "variance", "bias"} <= failures(PaysActionZero(8, 2, 6).certificate())


def test_needle():
    class TwoNeedles(NeedleTree):
        def reward(self, hidden, states, actions):
            return super().reward(hidden, states, actions) + super().reward(
                hidden + 1, states, actions
            )

    tree = needle_tree(2, 4)
    two = TwoNeedles(tree.children, tree.layers)
    assert failures(two.certificate(3, 2, 4)) == {"rewarding_leaves", "other_paths"}
    assert failures(needle_tree(2, 3).certificate(3, 2, 4)) == {
        "leaves",
        "decision_states",
        "nodes",
    }


def test_offline(random):
    null, real = layered.hard(4, 4, 0), layered.hard(4, 4, 1 / 16)
    stretched = [replace(world, features=2 * world.features) for world in (null, real)]
    assert failures(layered.worlds_certificate(*stretched, random)) == {"feature_norm", "coverage"}
    rewards = real.rewards.copy()
    rewards[1, 0] = 0.1
    telling = replace(real, rewards=rewards)
    assert "early_difference" in failures(layered.worlds_certificate(null, telling, random))
    weak = layered.hard(4, 4, 1 / 20)
    assert failures(layered.control_certificate(null, weak)) == {"loss_of_stopping"}


def test_completeness():
    swapped = study("completeness")
    hard, twin = swapped.instances.values()
    swapped.instances = {"hard": twin, "twin": hard}
    assert failures(swapped.certificate()) == {"twin_residual", "hard_incomplete"}


@pytest.mark.parametrize("shrinking", [False, True])
def test_linear_q(shrinking):
    geometry = gold_geometry(64)
    assert "residual" in failures(Leaking(geometry, 5, penalty=0.4).certificate(5, shrinking))
    vectors = geometry.vectors.copy()
    vectors[9] = (vectors[5] + vectors[9]) / 2**0.5
    overlaps = vectors @ vectors.T
    crowded = Leaking(Geometry(vectors, overlaps, overlaps + 0.5), 5)
    assert {"overlap", "largest_p"} <= failures(crowded.certificate(5, shrinking))


def test_a_design_of_short_features_is_not_optimal():
    design = Design(gold_geometry(64))
    design.features = design.geometry.features(design.actions ^ 1, design.actions)
    assert failures(design_certificate(design)) == {"max_leverage"}


def test_linear_policy():
    class Leaky(LinearPolicy):
        def inputs(self, layer):
            return np.roll(super().inputs(layer), self.hidden, axis=0)

    tree = margin_tree(8)
    assert failures(LinearPolicy(tree, 170, 0.2).certificate()) == {"misjudged_states", "margin"}
    assert "feature_leak" in failures(Leaky(tree, 170).certificate())
    assert "min_gap" in failures(LinearPolicy(needle_tree(2, 8), 170).certificate())


def test_imitation(random):
    tree = needle_tree(2, 8)
    liar = Expert(tree, np.array([77]), 8, 1.0, random)
    assert failures(expert_certificate(tree, 77, liar)) == {"expert_value"}


def test_the_shortcut_of_stationary_layers_matches_a_full_induction():
    instance, star = Leaking(gold_geometry(64), 6, penalty=0.3), 40
    geometry, values, residual = instance.geometry, np.zeros(64), 0
    for layer in reversed(range(6)):
        ahead, values = values, np.full(64, -np.inf)
        for i, a in np.argwhere(~np.eye(64, dtype=bool)).tolist():
            p, g = geometry.p[i, a], geometry.overlaps[a, star]
            q = p * g if layer == 5 else p if a == star else p * (ahead[a] - 0.3)
            values[i], residual = max(values[i], q), max(residual, abs(q - p * g))
    solution = instance.solve(star)
    assert (solution.residual, solution.start_value) == pytest.approx((residual, values.mean()))
