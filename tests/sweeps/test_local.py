import json
import signal
import subprocess

import numpy as np
import own_methods
import psutil
import pytest
from processes import RLX, wait_for

import rlx
from rlx.cli.main import main
from rlx.solvers.methods import METHODS


def assert_cells_equal_single_runs(model, result, method=None):
    assert result.done.all()
    for run in result.record()["runs"]:
        params = run["params"] | ({"method": method} if method else {})
        alone = rlx.run(model or run["model"], **params)
        for field, value in run["final"].items():
            assert np.array_equal(alone[field][-1], value, equal_nan=True), field


@pytest.mark.parametrize("spec", ["ding2023", "bandit", "chain:length=300", "garnet:states=800"])
def test_a_cell_is_the_single_run_bit_for_bit_even_when_it_diverges(spec):
    model = rlx.load(spec)
    result = rlx.sweep(model, steps=40, eta=[0.05, 2, 1e12], tau="0.1,1")
    assert_cells_equal_single_runs(model, result)
    assert np.isnan(result["value"]).tolist() == [False] * 4 + [True] * 2


@pytest.mark.parametrize("iterate", ["last", "average"])
@pytest.mark.parametrize("method", [name for name, each in METHODS.items() if each.sweep_axes()])
def test_every_method_sweeps(method, iterate):
    model = rlx.load("garnet:states=6")
    axis = {METHODS[method].sweep_axes()[0].name: "0.1:0.9:3"}
    assert_cells_equal_single_runs(
        model, rlx.sweep(model, method, steps=15, iterate=iterate, **axis)
    )


@pytest.mark.parametrize("method", [own_methods.Plain, f"{own_methods.__file__}:Plain"])
def test_workers_get_the_users_own_method(method, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", own_methods.__file__.rpartition("/")[0])
    result = rlx.sweep("tree", method, steps=30, eta=[0.1, 0.2], decay=[0, 0.1], jobs=2)
    assert_cells_equal_single_runs("tree", result, method)


def test_ranges_are_log_spaced():
    assert rlx.sweep("bandit", steps=0, eta="0.01:1:3")["eta"] == pytest.approx([0.01, 0.1, 1])


@pytest.mark.parametrize(
    ("axes", "cause"),
    [
        ({"eta": "0.1:1"}, "0.01:1:32"),
        ({"tau": "0:1:5"}, "above 0"),
        ({"eta": "0.1,,1"}, "eta must be"),
        ({"eta": "0.1:1:2000", "tau": "0.1:1:2000"}, "limit is 1,000,000"),
        ({"eat": [1]}, "Did you mean 'eta'"),
        ({"eta": "0.1..1"}, "0..29"),
        ({"seed": "5..1"}, "runs backwards"),
        ({"seed": "0..999999999999"}, "limit is 1,000,000"),
        ({"iterate": "last,mean"}, "Unknown iterate 'mean'"),
        ({"jobs": 0}, "jobs must be"),
    ],
)
def test_bad_axes_are_named(axes, cause):
    with pytest.raises(rlx.InputError, match=cause):
        rlx.sweep("bandit", **axes)


@pytest.mark.parametrize(("jobs", "number"), [("1", signal.SIGINT), ("2", signal.SIGTERM)])
def test_an_interrupted_sweep_keeps_what_it_finished(jobs, number):
    words = "sweep chain --eta 0.01:1:200 --tau 0.1:1:200 --steps 200 --format json --jobs"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([RLX, *words.split(), jobs], **pipes) as process:
        wait_for(
            lambda: (line := process.stderr.readline()).startswith("Sweep") and " 0%" not in line,
            90,
        )
        workers = psutil.Process(process.pid).children()
        process.send_signal(number)
        output, _ = process.communicate(timeout=30)
    record = json.loads(output)
    assert (process.returncode, record["complete"]) == (130, False)
    assert 0 < len(record["runs"]) < 40_000
    first = record["runs"][0]
    assert rlx.run("chain", **first["params"])["phi"][-1] == first["final"]["phi"]
    wait_for(lambda: not any(each.is_running() and each.status() != "zombie" for each in workers))


def test_a_models_parameters_are_axes():
    result = rlx.sweep("garnet:seed=3..4,states=5:20:3,constraints=1,2", steps=9, eta=[0.1, 0.2])
    assert result["states"].tolist() == ([5] * 4 + [10] * 4 + [20] * 4) * 2
    assert result["model_seed"].tolist() == [3] * 12 + [4] * 12
    assert np.isnan(result["slack"][:, 1]).tolist() == [True, True, False, False] * 6
    assert_cells_equal_single_runs(None, result)
    assert {len(column) for column in result.table().values()} == {24}


def test_each_method_that_is_named_is_swept_along_the_axes_that_it_has(capsys):
    words = "sweep bandit --method npg-pd --method rpg-pd --tau 0.1,0.3 --iterate last,average"
    assert main([*words.split(), "--steps", "3", "--format", "json"]) == 0
    runs = [run["params"] for run in json.loads(capsys.readouterr().out)["runs"]]
    assert [(run["method"], run["tau"]) for run in runs if run["iterate"] == "average"] == [
        ("npg-pd", 0),
        ("rpg-pd", 0.1),
        ("rpg-pd", 0.3),
    ]


def test_an_infeasible_model_fails_its_own_runs_alone(capsys):
    words = "sweep ding2023:gamma=0.1,0.9 --constraint utility>=2 --steps 3 --format json"
    assert main(words.split()) == 0
    output, messages = capsys.readouterr()
    low, high = json.loads(output)["runs"]
    assert (low["final"]["value"], high["failure"]) == (None, None)
    assert f"1 of 2 runs failed. The first: {low['failure']}" in messages


def test_the_late_error_is_not_flattered_by_a_lucky_moment_of_an_orbit():
    result = rlx.sweep("ding2023", "npg-pd", eta=[0.1])
    assert result["late_error"][0] == rlx.run("ding2023", "npg-pd", eta=0.1)["error"][800:].max()
    assert result["late_error"][0] > 20 * result["error"][0]


def test_a_chart_runs_along_the_longest_axis_with_a_band_over_random_models():
    result = rlx.sweep("garnet:states=5,seed=0..2", steps=5, tau=[0.1, 0.3], eta="0.01:1:4")
    (chart,) = result.charts("value_gap")
    assert (chart.x_label, chart.log_x) == ("Step size η", True)
    assert [each.label for each in chart.series] == ["τ = 0.1", "τ = 0.3"]
    gaps = result["value_gap"].reshape(3, 2, 4)[:, 1]
    assert chart.series[1].y == pytest.approx(gaps.mean(axis=0))
    half = 4.30265273 * gaps.std(axis=0, ddof=1) / 3**0.5
    assert chart.series[1].band[1] == pytest.approx(gaps.mean(axis=0) + half)


OWN_MODEL = """
import rlx

def arms(pay=1.0, count=2, seed=0, name="a", doubled=False):
    reward = [(1 + doubled) * pay * arm + seed + len(name) for arm in range(count)]
    return rlx.from_edges([0] * count, range(count), [0] * count, [1] * count, reward, gamma=0.5)
"""


def test_the_parameters_of_the_users_own_model_are_axes_too(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_MODEL)
    spec = f"{tmp_path}/mine.py:arms:pay=0.5,2,count=2..3,name=a,bc,doubled=off,on"
    result = rlx.sweep(spec, "dual", steps=1, jobs=2)
    best = (1 + result["doubled"]) * result["pay"] * (result["count"] - 1)
    assert len(best) == 16
    assert result["value"] == pytest.approx(2 * (best + np.char.str_len(result["name"])))
    assert_cells_equal_single_runs(None, result)
    summary = rlx.compare(f"{tmp_path}/mine.py:arms:seed=0..2", "dual", steps=1).summary()
    assert (summary["runs"], summary["value"]) == ([3], [pytest.approx(6)])


def test_the_feedback_its_options_and_the_seed_are_axes():
    axes = {
        "feedback": "exact,rollouts,episodes",
        "samples": [1, 4],
        "bonus": "0,1",
        "seed": "0..2",
    }
    result = rlx.sweep("chain", steps=8, jobs=2, **axes)
    assert result["feedback"].tolist() == ["exact"] * 3 + ["rollouts"] * 6 + ["episodes"] * 12
    assert result["given_samples"][3:9].tolist() == [1, 1, 1, 4, 4, 4]
    assert_cells_equal_single_runs("chain", result)
    exact, rollouts, *_ = result.charts()[0].series
    assert exact.y.tolist() == pytest.approx([result["error"][0]] * 2)
    assert rollouts.y == pytest.approx(result["error"][3:9].reshape(2, 3).mean(axis=1))


def test_features_and_schedules_are_axes():
    result = rlx.sweep("ding2023", steps=5, features="random:d=5,20,seed=1", eta="0.1,0.5/t^0.5")
    assert result["features_d"].tolist() == [5, 5, 20, 20]
    assert result.charts()[0].series[1].x.tolist() == [5, 20]
    assert_cells_equal_single_runs("ding2023", result)
    listed = rlx.sweep("ding2023", steps=5, features=["none", "random"])
    assert listed["features"].tolist() == ["none", "random"]


DYING = """
import os, pathlib, rlx

class Dying(rlx.Method):
    parameters = (rlx.Real("heat", "", 1.0), rlx.Whole("deaths", "", 1, low=0, high=99))

    def step(self, state, at, p):
        folder = pathlib.Path(__file__).parent
        if p.heat == 2 and len(deaths := list(folder.glob("*.died"))) < p.deaths:
            (folder / f"{len(deaths)}.died").touch()
            os._exit(1)
        return state
"""


def test_a_lost_workers_runs_are_done_again(tmp_path):
    (tmp_path / "dying.py").write_text(DYING)
    result = rlx.sweep("bandit", f"{tmp_path}/dying.py:Dying", heat=[1, 2, 3], steps=2, jobs=2)
    assert (tmp_path / "0.died").exists()
    assert result.done.all() and np.isfinite(result["value"]).all()


def test_a_run_that_ends_every_worker_is_given_up(tmp_path):
    (tmp_path / "dying.py").write_text(DYING)
    with pytest.raises(rlx.RlxError, match="died 3 times in a row"):
        rlx.sweep("bandit", f"{tmp_path}/dying.py:Dying", heat=2, deaths=99, seed="0,1", jobs=2)
