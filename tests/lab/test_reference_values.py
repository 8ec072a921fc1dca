"""Every entry of limits-values.json."""

import runpy
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from lab_reference import VALUES, failures, near, numbers, study, values_of

from rlx.instances.lab import layered, vectors
from rlx.instances.lab.leaking import Leaking, design_certificate, gold_geometry
from rlx.instances.lab.leaking_oracles import GraphOracle
from rlx.instances.lab.margin import LinearPolicy, margin_tree
from rlx.instances.lab.ring import Ring
from rlx.solvers.lab import design, importance, linear_q, occam, two_worlds
from rlx.solvers.lab.supervised import mistake_bound


def rows(*path):
    found = VALUES
    for key in path:
        found = found[key]
    return pytest.mark.parametrize("row", found)


def check(found, row, *keys):
    assert {key: found[key] for key in keys} == near({key: row[key] for key in keys})


def leaves(tree, path=()):
    """The numbers and texts of nested lists and dictionaries, by their paths."""
    if not isinstance(tree, dict | list):
        return {path: tree}
    items = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {at: leaf for key, each in items for at, leaf in leaves(each, (*path, key)).items()}


def test_the_file_is_what_its_script_makes():
    script = runpy.run_path(str(Path(__file__).with_name("make_reference_values.py")))
    assert leaves(script["values"]()) == near(leaves(VALUES))


@rows("occam", "n_for_eps")
def test_occam_size(row):
    assert numbers("occam", row, "K", "delta", "eps")["N_for_eps"] == row["N"]


@rows("occam", "curve")
def test_occam_curve(row):
    check(numbers("occam", row, "K", "eta", "N", "delta"), row, "p_wrong", "mean_excess", "bound")


@rows("importance", "moments")
def test_importance_moments(row):
    policy = int("".join(map(str, row["k"])), row["A"])
    mean, variance = Ring(5, row["A"], row["H"]).moments()
    assert (mean[policy], variance[policy]) == near((row["mean"], row["variance"]))
    value = importance.value(np.array(policy), row["A"], row["H"])
    assert (value, importance.variance(value, row["A"], row["H"])) == (row["mean"], row["variance"])


@rows("importance", "bound")
def test_importance_bound_needs_the_square(row):
    found = numbers("importance", row, "A", "H", "delta", "eps", N=row["N_unsquared"])
    assert found["N_for_eps"] == row["N"]
    assert found["bound"] == near(row["bound_at_N_unsquared"])
    policies = row["A"] ** row["H"]
    unsquared = occam.size_for(policies, row["delta"], row["eps"], (row["H"] * policies) ** 0.5)
    assert unsquared == row["N_unsquared"]


@rows("importance", "best_seen")
def test_importance_best_seen(row):
    assert numbers("importance", row, "A", "H", "N")["p_best_seen"] == near(row["p"])


@rows("needle")
def test_needle(row):
    check(numbers("needle", row, "A", "H", "q"), row, *row.keys() - {"A", "H", "q"})


@rows("offline", "test")
def test_offline_sizes(row):
    check(numbers("offline", row, "d", "H"), row, "r", "N_floor", "N_star", "N_hoeffding")
    assert two_worlds.power(row["N_star"], row["r"]) == near(row["power_at_N_star"])
    assert two_worlds.power(row["N_star"] - 1, row["r"]) == near(row["power_one_less"])


@rows("offline", "instance")
def test_offline_instance(row):
    offline = study("offline", d=row["d"], H=row["H"], n=row["n"])
    assert offline.r == row["r"]
    assert offline.instance.rewards[:, layered.X] == near(row["x_rewards"])
    assert offline.instance.x_values() == near(row["x_values"])
    assert offline.deviations**2 == near(row["lspe_variance_by_layer"])


@rows("offline", "wrong_forms")
def test_offline_wrong_forms_fail_the_certificate(row):
    k, horizon, r = row["d"] // 2, row["H"], row["r"]
    right = layered.hard(k, horizon, r)
    rewards = right.rewards.copy()
    if row["variant"].startswith("exponent"):
        rewards[:-1, layered.X] /= k**0.5
    else:
        rewards[-1, layered.X] = 0 if row["variant"].endswith("0") else r * (k**0.5 - 1)
    checks = layered.worlds_certificate(
        layered.hard(k, horizon, 0), replace(right, rewards=rewards), np.random.default_rng(0)
    )
    check(values_of(checks), row, "start_value", "residual")
    assert failures(checks) == {"start_value", "residual"}


@rows("completeness")
def test_completeness(row):
    found = numbers("completeness", row, "d", "H", "n", r=row["twin_r"])
    check(found, row, "hard_residual", "twin_residual", "hard_rmse", "twin_rmse")


def test_vectors():
    expected = VALUES["vectors"]
    assert vectors.cubes() == expected["cube"]
    assert "".join("+-"[int(sign < 0)] for sign in vectors.signs()[33]) == expected["signs_v33"]
    overlaps = vectors.overlaps(1024)
    assert Counter(f"{g + 0:g}" for g in overlaps[0, 1:]) == expected["row0_counts"]
    assert (overlaps[:32, :32] == np.eye(32)).all()
    assert set(np.unique(overlaps - np.eye(1024))) == {-0.25, 0, 0.25}


@rows("linear-q", "instance")
def test_leaking_graph(row):
    checks = Leaking(gold_geometry(row["m"]), row["H"]).certificate(row["star"])
    check(values_of(checks), row, "residual", "min_gap", "start_value")


@rows("linear-q", "no_gap")
def test_shrinking_tree(row):
    checks = Leaking(gold_geometry(row["m"]), row["H"]).certificate(row["star"], shrinking=True)
    check(values_of(checks), row, "residual", "min_gap", "start_value")


@rows("linear-q", "ceilings")
def test_linear_q_ceilings(row):
    for ceiling, key, half in (
        (linear_q.generative_ceiling, "no_gap_generative", "queries_for_half"),
        (linear_q.online_ceiling, "gap_online", "episodes_for_half"),
    ):
        assert ceiling(row["m"], row["H"], row["budget"]) == near(row[key])
        assert linear_q.budget_for_half(ceiling, row["m"], row["H"]) == row[half]


def test_design():
    expected, geometry = VALUES["linear-q"]["design"], gold_geometry(1024)
    pairs = design.Design(geometry)
    assert pairs.states.tolist() == expected["states"]
    assert design_certificate(pairs)[0].value == near(expected["max_leverage"])
    oracle = GraphOracle(Leaking(geometry, 30), np.arange(1024), None, np.random.default_rng(0))
    assert np.allclose(pairs.fit(design.probe_graph(oracle, pairs)), geometry.vectors, atol=1e-12)
    assert (oracle.counter.used == expected["probe_queries"]).all()


@rows("linear-policy")
def test_linear_policy(row):
    checks = LinearPolicy(margin_tree(row["H"]), row["leaf"]).certificate()
    assert not failures(checks)
    check(values_of(checks), row, "margin", "min_gap", "start_value")
    stated = numbers("linear-policy", row, "H")["max_mistakes_per_layer"]
    assert mistake_bound(values_of(checks)["margin"]) <= stated == row["max_mistakes_per_layer"]


@rows("imitation")
def test_imitation(row):
    check(numbers("imitation", row, "A", "H", "eta", "n"), row, "success")
