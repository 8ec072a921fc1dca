import csv
import json
import signal
import subprocess

import numpy as np
import own_methods
import pytest
from processes import RLX, wait_for
from scipy import stats

import rlx
from rlx.cli.main import main
from rlx.jobs.job import Job
from rlx.solvers.support.progress import listening

TO_THE_SADDLE = ("kl", "lambda_gap", "phi")


class Fragile(rlx.Method):
    """Raises at step 5 under some seeds, and otherwise moves at random."""

    batched = True

    def step(self, state, at, p):
        luck = at.rng.random()
        if at.t == 5 and luck < 0.4:
            raise ValueError("unlucky")
        return state._replace(log_policy=state.log_policy + at.rng.random(state.log_policy.shape))


def printed(capsys, words, status=0):
    assert main(["compare", *words.split()]) == status
    return capsys.readouterr()


def test_each_run_is_the_single_run_with_its_params():
    methods = ["rpg-pd:eta=0.1,0.2,tau=0.3", "npg-pd:iterate=average,eta@7=0.5", "pid:kp=1"]
    result = rlx.compare(["chain", "garnet:seed=1..2"], methods, seeds=2, steps=20, every=6)
    runs = list(result.record()["runs"])
    assert len(runs) == 3 * 4 * 2
    assert result.methods[:2] == ["rpg-pd:eta=0.1,tau=0.3", "rpg-pd:eta=0.2,tau=0.3"]
    assert runs[4]["params"]["changes"] == {7: {"eta": 0.5}}
    for run in runs:
        alone = rlx.run(run["model"], **run["params"], every=6)
        assert run["final"] == run["rows"][-1]
        for field in run["final"].keys() - TO_THE_SADDLE:
            assert np.array_equal([row[field] for row in run["rows"]], alone[field]), field


def test_even_the_gaps_are_to_the_true_optimum():
    result = rlx.compare("bandit", "rpg-pd:eta=0.1,tau=0.5", steps=600)
    trace, best = rlx.run("bandit", eta=0.1, tau=0.5, steps=600), rlx.solve("bandit")
    assert trace["kl"][-1] < 1e-10
    assert result["kl"][0, 0, 0, -1] == pytest.approx(
        stats.entropy(best.policy[0], trace.policy[0])
    )
    gap = ((trace["lambda"][-1] - best.multipliers) ** 2).sum() / 2
    assert result["lambda_gap"][0, 0, 0, -1] == pytest.approx(gap)


@pytest.mark.parametrize("accuracy", [0.5, 0.05, 0.001])
def test_the_steps_to_an_accuracy_count_every_step_whichever_rows_are_kept(accuracy):
    methods = ["rpg-pd:tau=0.08", "opg-pd", "npg-pd"]
    result = rlx.compare("ding2023", methods, eta=0.1, every=400, accuracy=accuracy)
    for run, steps in zip(
        result.record()["runs"], result.summary()["steps_to_accuracy"], strict=True
    ):
        since = np.flatnonzero(rlx.run("ding2023", **run["params"])["error"] > accuracy)[-1] + 1
        assert steps == (since if since <= 800 else np.inf)


def test_runs_that_draw_nothing_are_done_once_and_listed_for_each_seed(monkeypatch):
    batches, call = [], Job.__call__
    monkeypatch.setattr(Job, "__call__", lambda job, x: batches.append(len(x)) or call(job, x))
    result = rlx.compare("chain", ["rpg-pd", "dual"], seeds=50, steps=5, seed=7)
    assert batches == [1, 1]
    assert sorted(set(result.table()["seed"])) == list(range(7, 57))
    summary = result.summary()
    assert summary["error_low"] == summary["error"] == summary["error_high"]


def test_random_models_are_summarised_together_and_other_ones_apart():
    result = rlx.compare("garnet:seed=0..4,states=5,9", "npg-pd", seeds=3, steps=10)
    summary = result.summary()
    assert summary["model"] == ["garnet:seed=0..4,states=5", "garnet:seed=0..4,states=9"]
    # Three copies of each run must not narrow the interval.
    gaps = result["value_gap"][1::2, 0, 0, -1]
    interval = stats.t.interval(0.95, 4, gaps.mean(), stats.sem(gaps))
    assert (summary["value_gap_low"][1], summary["value_gap_high"][1]) == pytest.approx(interval)
    band = result.charts("value_gap")[1].series[0].band
    assert (band[0][-1], band[1][-1]) == pytest.approx(interval)


def test_failures_are_counted_and_harm_no_other_run():
    models = {"fine": "chain", "infeasible": rlx.load("chain", constraints=["effort<=-1"])}
    with pytest.warns(match="34 of 40 runs failed"):
        result = rlx.compare(models, [Fragile, "rpg-pd:eta=1e12,tau=1"], seeds=10, steps=40)
    values = []
    for seed in range(10):
        try:
            values.append(rlx.run("chain", Fragile, seed=seed, steps=40)["value"][-1])
        except rlx.InputError:
            values.append(np.nan)
    failed, summary = np.isnan(values).sum(), result.summary()
    assert 0 < failed < 10
    assert np.array_equal(result["value"][0, 0, :, -1], values, equal_nan=True)
    assert (summary["runs"], summary["failed"]) == ([10] * 4, [failed, 10, 10, 10])
    assert summary["value"][0] == pytest.approx(np.nanmean(values))
    causes = " ".join(set(filter(None, result.table()["failure"])))
    assert "unlucky" in causes and "overflowed" in causes and "0 to 10" in causes
    (chart,) = result.charts()
    assert chart.series[0].label == f"Fragile ({failed} of 10 failed)"


def test_an_option_goes_to_the_methods_that_take_it():
    methods = ["rpg-pd", "npg-pd:eta=0.3", (own_methods.Plain, {"decay": 0.1}), "npg-pd:eta=0.3"]
    result = rlx.compare("bandit", methods, eta=0.2, tau=[0.1, 0.5], steps=0)
    assert result.methods == [
        "rpg-pd:tau=0.1",
        "rpg-pd:tau=0.5",
        "npg-pd:eta=0.3",
        "Plain:decay=0.1",
        "npg-pd:eta=0.3 #2",
    ]
    assert [run["params"]["eta"] for run in result.record()["runs"]] == [0.2, 0.2, 0.3, 0.2, 0.3]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("chain --method npg-pd --tau 0.1", "npg-pd has no tau"),
        ("chain --method npg-pd:tau=0.1 --method rpg-pd --tau 0.1", "npg-pd has no tau"),
        ("chain --method rpg-pd:eat=1", "Did you mean 'eta'"),
        ("chain --method rpg-pd:eta=1,eta=2", "given twice"),
        ("chain --method rpg-pd:eta", "name=value"),
        ("chain --method rpg-pd:steps=5", "Unknown parameter 'steps'"),
        ("chain --method rpg-pd:method=5", "Unknown parameter 'method'"),
        ("chain --method rpg-pd:eta@5=-1", "eta must be"),
        ("chain --method rgp-pd", "Did you mean 'rpg-pd'"),
        ("chain:slop=0.1,0.2 --method rpg-pd", "Did you mean 'slip'"),
        ("garnet:seed=0..99999 --method rpg-pd", "limit is 10,000"),
        ("chain --method rpg-pd --seeds 0", "seeds must be"),
        ("chain --method rpg-pd --seeds 1000 --steps 1e9 --every 1", "--every"),
        ("chain --method rpg-pd --steps 1e9 --metric eror", "Did you mean 'error'"),
        ("chain --method rpg-pd --steps 1e9 --against samples", "draw no samples"),
        ("chain --method rpg-pd --steps 1e9 --label a --label b", "--label"),
        ("chain --method rpg-pd --steps 1e9 --label $x^$ --maths --figure a.pdf", "maths"),
        ("chain --method rpg-pd --steps 1e9 --summary a.csv --output a.csv", "same file"),
    ],
)
def test_bad_input_is_refused_before_the_work(words, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in printed(capsys, words, 2).err


def test_the_command_gives_runs_a_summary_a_table_and_a_figure(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = f"chain bandit --method rpg-pd --method {own_methods.__file__}:Noisy:decay=0.1 "
    words += "--seeds 2 --steps 4 --label =A --label $\\eta$ --maths "
    files = "--format json --output runs.csv --summary summary.csv --figure a.svg"
    record = json.loads(printed(capsys, words + files).out)
    assert [run["seed"] for run in record["runs"]] == [0, 1] * 4
    assert {"model", "method", "seed", "params", "final"} <= record["runs"][0].keys()
    assert record["runs"][2]["params"]["decay"] == 0.1
    lines = list(csv.DictReader((tmp_path / "runs.csv").read_text().splitlines()))
    assert len(lines) == 8 * 5
    assert (lines[0]["method"], lines[0]["slack_first"], lines[-1]["t"]) == ("'=A", "", "4")
    assert (
        len((tmp_path / "summary.csv").read_text().splitlines()) == 1 + len(record["summary"]) == 5
    )
    assert "=A ran with eta=0.11,tau=0.5" in printed(capsys, words).out


def test_a_comparison_in_which_every_model_is_infeasible_says_so_by_its_status(capsys):
    output = printed(capsys, "chain --method rpg-pd --constraint effort<=-1 --format json", 3).out
    assert json.loads(output)["summary"][0]["failed"] == 1


def test_progress_rises_within_a_run_too():
    seen = []
    with listening(lambda task, done: task == "Comparing" and seen.append(done)):
        rlx.compare("chain", ["rpg-pd", "npg-pd"])
    assert seen == sorted(seen) and len(set(seen)) > 10 and seen[-1] == 1


def test_an_interrupted_comparison_keeps_what_it_finished(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import rlx, time, pathlib\nclass Slow(rlx.Method):\n"
        "    def step(self, *_): pathlib.Path('begun').touch(), time.sleep(99)"
    )
    words = "compare chain --method rpg-pd --method slow.py:Slow --seeds 3 --format json"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([RLX, *words.split()], cwd=tmp_path, **pipes) as process:
        wait_for((tmp_path / "begun").exists, 60)
        process.send_signal(signal.SIGINT)
        output, messages = process.communicate(timeout=30)
    record = json.loads(output)
    assert (process.returncode, record["complete"], len(record["runs"])) == (130, False, 3)
    assert "Stopped after 3 of 6 runs" in messages


def test_pandas_takes_every_table():
    pandas = pytest.importorskip("pandas")
    result = rlx.compare(["chain", "bandit"], ["rpg-pd", "npg-pd"], steps=3)
    sweep = rlx.sweep("garnet:constraints=1,2", ["rpg-pd", "pid"], steps=3, eta=[0.1, 0.2])
    frames = [pandas.DataFrame(each.table()) for each in (result, result.summary(), sweep)]
    assert list(map(len, frames)) == [16, 4, 8]
    assert frames[0].query("t == 3")["error"].tolist() == frames[1]["error"].tolist()


def test_seeds_go_side_by_side_and_each_gets_its_own_run(monkeypatch):
    batches, walk = [], Job._measure
    monkeypatch.setattr(Job, "_measure", lambda *x: batches.append(len(x[-1])) or walk(*x))
    method = "rpg-pd:eta=2,tau=0.03,eta_dual=0.003,tau_dual=0"
    result = rlx.compare("chain", method, feedback="episodes", seeds=9, steps=400, accuracy=0.2)
    assert batches == [9]
    runs = list(result.record()["runs"])
    alone = rlx.run("chain", **runs[5]["params"])
    assert np.array_equal(alone["strong_regret"], result["strong_regret"][0, 0, 5])
    since = np.flatnonzero(alone["error"] > 0.2)[-1] + 1
    assert runs[5]["samples_to_accuracy"] == alone["samples"][since] > 0
    summary, finals = result.summary(), result["strong_regret"][0, 0, :, -1]
    assert summary["samples_to_accuracy"] == [np.median([x["samples_to_accuracy"] for x in runs])]
    high = stats.t.interval(0.95, 8, finals.mean(), stats.sem(finals))[1]
    assert summary["strong_regret_high"] == [pytest.approx(high)]
    (curve,) = result.charts(against="samples")[0].series
    assert curve.x == pytest.approx(result["samples"][0, 0].mean(axis=0))


def test_features_vary_within_a_method_and_an_array_must_fit_every_model():
    result = rlx.compare("chain", "npg-pd:features=random:d=2,3:seed=1,eta=0.2", steps=1)
    params = [run["params"] for run in result.record()["runs"]]
    assert [each["features"] for each in params] == ["random:d=2,seed=1", "random:d=3,seed=1"]
    with pytest.raises(rlx.InputError, match="shape"):
        rlx.compare(["chain", "bandit"], "npg-pd", features=np.ones((12, 2)), steps=10**9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"job": 2}, "Did you mean 'jobs'"),
        ({"sedes": 2}, "Did you mean 'seeds'"),
        ({"eta": "1-gamma"}, "formula for eta uses 'gamma'"),
        ({"let": {"e": "0.1,0.2"}}, "No formula uses the variable e"),
        ({"methods": "q-learning", "feedback": "exact"}, "q-learning"),
    ],
)
def test_a_comparison_that_cannot_be_meant_is_refused(options, message):
    with pytest.raises(rlx.InputError, match=message):
        rlx.compare("riverswim", **{"methods": "rpg-pd", "steps": 2} | options)
