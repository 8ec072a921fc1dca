import numpy as np
import pytest

import rlx


def before(terms):
    return np.cumsum(terms, axis=0) - terms


@pytest.mark.parametrize("spec", ["chain", "bandit"])
def test_the_sums_run_over_every_step_whatever_is_kept(spec):
    full = rlx.run(spec, "npg-pd", steps=400)
    gap, excess = rlx.solve(spec).value - full["value"], -full["slack"]
    expected = {
        "weak_regret": before(gap),
        "strong_regret": before(gap.clip(0)),
        "weak_violation": before(excess).max(axis=1),
        "strong_violation": before(excess.clip(0)).max(axis=1),
        "samples": 0 * gap,
    }
    sparse = rlx.run(spec, "npg-pd", steps=400, every=150)
    for name, column in expected.items():
        assert full[name] == pytest.approx(column, abs=1e-9)
        assert sparse[name].tolist() == full[name][[0, 150, 300, 400]].tolist()
    assert full["strong_violation"][-1] > full["weak_violation"][-1] + 1


def test_nothing_is_violated_without_a_budget():
    run = rlx.run("garnet:constraints=0", steps=5)
    assert not run["weak_violation"].any() and not run["strong_violation"].any()


def test_the_sums_are_over_the_policies_played_whichever_iterate_is_shown():
    last, mean = (rlx.run("chain", "npg-pd", steps=300, iterate=x) for x in ("last", "average"))
    for name in ("weak_regret", "strong_regret", "weak_violation", "strong_violation"):
        assert mean[name] == pytest.approx(last[name], abs=1e-9)
