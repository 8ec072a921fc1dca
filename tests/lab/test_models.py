"""The lab's hard instances as models."""

import numpy as np
import pytest
from lab_reference import near, study, values_of

import rlx


@pytest.mark.parametrize(
    "spec",
    [
        "needle:A=3,H=3",
        "linear-policy:H=4",
        "offline:d=6,H=3",
        "linear-q:m=64,H=3",
    ],
)
def test_a_model_is_worth_what_the_labs_certificate_says(spec):
    seeded = spec if spec.startswith("offline") else f"{spec},seed=4"
    certified = values_of(study(spec, seed=4).certificate())["start_value"]
    assert rlx.solve(seeded).value == near(certified)


def test_the_needle_is_the_labs_for_the_same_seed():
    model = rlx.load("needle:H=4,seed=7")
    (pair,) = np.flatnonzero(model.all_signals["reward"])
    assert pair - 2 * 7 == study("needle:H=4", seed=7).leaf
    assert rlx.evaluate(model, "uniform").value == near(1 / 16)


@pytest.mark.parametrize("world", [0, 1])
def test_every_policy_of_offline_is_worth_its_world(world):
    assert rlx.evaluate(f"offline:world={world}", "uniform").value == near(world)


def test_a_tree_past_the_limit_is_refused():
    with pytest.raises(rlx.InputError, match="limit is 4,096"):
        rlx.load("needle:A=3,H=8")
