import numpy as np
import pytest
from own_methods import Plain
from rows import matrix

import rlx
from rlx.exploration import timeline
from rlx.exploration.exploration import Exploration
from rlx.exploration.source import ModelSource
from rlx.running import find_method
from rlx.solvers.methods import METHODS
from rlx.solvers.metrics import history
from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.running.config import RunConfig
from rlx.solvers.support.progress import Cancelled, listening
from rlx.solvers.theory.verdict import verdict
from rlx.tui.explorer.status import verdict_of


def begin(spec="chain", method="rpg-pd", **given):
    return Exploration.begin(ModelSource.open(spec), RunConfig(METHODS[method], given))


def row(exploration, run=0):
    return matrix(exploration.runs[run].row)[:-1]


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(history, "BUCKETS", 16)
    monkeypatch.setattr(timeline, "_MOST_CHECKPOINTS", 6)


@pytest.mark.parametrize(
    ("spec", "method"), [("chain", "pid"), ("garnet:states=900", "rpg-pd"), ("tree", "opg-pd")]
)
def test_any_walk_repeats_the_numbers_of_one_straight_run(spec, method, little_memory):
    exploration = begin(spec, method)
    straight = matrix(rlx.run(spec, method, steps=150).rows)
    for t in np.random.default_rng(0).integers(0, 151, 12).tolist():
        for near in (t, max(t - 1, 0), t):
            exploration.seek(near)
            assert np.array_equal(row(exploration), straight[near])


def test_memory_is_bounded_and_no_peak_is_lost(little_memory):
    exploration = begin(method="npg-pd")
    for t in (7, 333, 100, 3001):
        exploration.seek(t)
    run = exploration.current
    summary, values = run.history.summary(), rlx.run("chain", "npg-pd", steps=3001)["value"]
    starts = np.arange(0, 3002, summary.stride)
    assert len(starts) <= 16 and len(run.checkpoints) <= 6
    assert np.array_equal(summary.high["value"], np.maximum.reduceat(values, starts))
    assert np.array_equal(summary.low["value"], np.minimum.reduceat(values, starts))


def test_a_change_continues_from_the_iterate_and_replaces_the_future(little_memory):
    exploration = begin(eta=0.05, tau=0.3)
    exploration.seek(400)
    exploration.seek(101)
    value = row(exploration)[1]
    assert exploration.set_parameter("tau", 0.6)
    assert not exploration.set_parameter("eta", 0.1)
    assert (exploration.furthest_step, row(exploration)[1]) == (101, value)
    expected = rlx.run(
        "chain", steps=200, eta=0.05, tau=0.3, changes={101: {"tau": 0.6, "eta": 0.1}}
    )
    for t in (200, 50, 150):
        exploration.seek(t)
        assert np.array_equal(row(exploration), matrix(expected.rows)[t])
    assert exploration.restarted().current.phase.values["tau_dual"] == 0.6


def test_pins_step_together_and_keep_their_own_parameters():
    exploration = begin(eta=0.05)
    exploration.seek(30)
    exploration.pin()
    exploration = exploration.with_method(METHODS["reload"])
    exploration.seek(300)
    for run, method in enumerate(("reload", "rpg-pd")):
        expected = matrix(rlx.run("chain", method, steps=300, eta=0.05).rows)[-1]
        assert np.array_equal(row(exploration, run), expected)
    for _ in range(4):
        exploration.pin()
    with pytest.raises(rlx.InputError, match="At most 6"):
        exploration.pin()


def test_running_until_stops_at_the_first_row_below():
    exploration = begin()
    assert exploration.seek_phi(1e-6, 10_000)
    assert exploration.t == np.argmax(rlx.run("chain", steps=1000)["phi"] < 1e-6)
    assert not begin(eta=50).seek_phi(1e-6, 10_000)


def test_cancelling_leaves_all_runs_at_one_step():
    exploration = begin()
    exploration.pin()

    def cancel(task, fraction):
        if exploration.t > 200:
            raise Cancelled

    with pytest.raises(Cancelled), listening(cancel):
        exploration.seek(10**6)
    assert 200 < exploration.t == exploration.runs[1].t < 1000


def test_a_refused_change_leaves_the_run_whole():
    exploration = begin()
    exploration.seek(20)
    before = row(exploration)
    with pytest.raises(rlx.Infeasible):
        exploration.with_source(exploration.source.with_constraint(Constraint.parse("effort<=-1")))
    with pytest.raises(rlx.InputError):
        exploration.set_parameter("eta", float("nan"))
    assert np.array_equal(row(exploration), before)


@pytest.mark.parametrize(
    ("spec", "method", "given", "steps", "expected"),
    [
        ("chain", "rpg-pd", {}, [0, 5], "too early"),
        ("chain", "rpg-pd", {}, [20, 60, 200], "converging"),
        ("chain", "rpg-pd", {}, [600, 9000], "converged"),
        ("chain", "rpg-pd", {"eta": 0.2, "tau": 0.3}, [300, 2000, 9000], "oscillating"),
        ("chain", "rpg-pd", {"eta": 5}, [20, 50, 3000], "diverging"),
        ("chain", "npg-pd", {}, [300, 1000, 9000], "oscillating"),
        ("paradox", "npg-pd", {}, [600, 1000], "oscillating"),
        ("bandit", "npg-pd", {}, [1500, 5000], "oscillating"),
        ("paradox", "dual", {"eta": 0.01}, [400], "oscillating"),
        ("paradox", "reload", {}, [300, 500, 900], "converging"),
        ("paradox", "opg-pd", {}, [400], "converging"),
        ("chain", "opg-pd", {}, [400], "converged"),
        ("ding2023", "rpg-pd", {"eta": 0.1}, [20, 100, 1000], "converging"),
    ],
)
def test_verdicts(spec, method, given, steps, expected):
    exploration = begin(spec, method, **given)
    for t in steps:
        exploration.seek(t)
        assert (t, verdict_of(exploration.current)) == (t, expected)
    assert rlx.run(spec, method, steps=t, every=t or 1, **given).record()["verdict"] == expected


@pytest.mark.parametrize("spec", ["chain", "bandit", "paradox", "ding2023"])
@pytest.mark.parametrize(
    ("method", "given"),
    [
        ("rpg-pd", {}),
        ("rpg-pd", {"eta": 0.3, "tau": 0.3}),
        ("rpg-pd", {"eta": 0.3, "tau": "0.3*0.995^t"}),
        ("npg-pd", {}),
        ("npg-pd", {"iterate": "average"}),
        ("reload", {}),
        ("augmented", {}),
    ],
)
def test_verdicts_hold_over_a_far_longer_run(spec, method, given):
    trace = rlx.run(spec, method, steps=6000, **given)
    phase, rows = trace.run.phases[0], trace.rows
    distance = np.sqrt(np.abs(rows["phi"])) if phase.regularisation.tau else rows["error"]
    for t in (20, 50, 100, 200, 400, 800, 1300, 2000):
        past = rows[: t + 1]
        said = verdict(phase, past, past, rows[t], rows["phi"][0])
        then, in_the_end = distance[t * 3 // 4 : t + 1].max(), distance[4500:].max()
        assert said != "converging" or in_the_end < then / 2
        assert said != "converged" or in_the_end < 1e-3
        assert said not in ("oscillating", "stalled", "diverging") or in_the_end > 1e-3


def test_a_run_that_stands_still_short_of_the_optimum_has_stalled():
    exploration = Exploration.begin(
        ModelSource.open("chain"), RunConfig(find_method(Plain), {"decay": 0.3})
    )
    exploration.seek(5000)
    assert verdict_of(exploration.current) == "stalled"


def test_a_run_has_not_stalled_while_its_price_moves():
    exploration = begin("chain", "dual", eta=1e-5)
    exploration.seek(100)
    assert np.ptp(exploration.trace()["value"][1:]) == 0
    assert verdict_of(exploration.current) == "too early"


def test_a_run_is_not_converged_for_having_come_back_from_afar():
    exploration = begin(eta=30)
    exploration.seek(30)
    exploration.set_parameter("eta", 0.11)
    exploration.seek(360)
    assert verdict_of(exploration.current) == "converging"


def test_values_that_followed_a_change_survive_a_change_of_model():
    exploration = begin(tau=0.5, tau_dual=0.5)
    exploration.set_parameter("tau", 0.2)
    assert (
        exploration.with_source(exploration.source.with_start("1")).current.phase.values["tau_dual"]
        == 0.2
    )
