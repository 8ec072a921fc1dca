import json

import numpy as np
import pytest

import rlx
from rlx.cli.main import main
from rlx.exploration.exploration import Exploration
from rlx.exploration.saving import reopen, save
from rlx.exploration.source import ModelSource
from rlx.running import run_config


def distance(now):
    return np.abs(now.state.memory[0] - now.optimal_values).max()


def summed_phi(now):
    return now.previous + now["phi"]


def test_a_metric_sees_the_methods_state_and_the_truth():
    trace = rlx.run("riverswim", "value-iteration", steps=50, metrics=[distance])
    assert (trace["distance"] <= trace["residual"] / 0.05 + 1e-12).all()
    assert trace["distance"][-1] < 0.95**50 * trace["distance"][0]
    metrics = {"true": lambda now: now.truth.value, "drawn": lambda now: now.counts.sum()}
    trace = rlx.run("riverswim", "ucbvi", steps=9, metrics=metrics)
    assert trace["true"] == pytest.approx(trace["value"])
    assert trace["drawn"].tolist() == trace["samples"].tolist()


def test_a_metric_is_measured_at_every_step_whatever_is_kept():
    every = np.cumsum(rlx.run("chain", steps=300)["phi"])
    kept = rlx.run("chain", steps=300, every=100, metrics=summed_phi)["summed_phi"]
    assert kept == pytest.approx(every[::100])


def test_the_bound_and_the_envelope_lie_above_the_potential():
    trace = rlx.run("chain", steps=300, every=7, metrics=["bound", "envelope"])
    assert (trace["phi"] <= trace["envelope"] * (1 + 1e-12)).all()
    assert (trace["envelope"] < trace["bound"]).all()
    assert np.isnan(rlx.run("chain", "npg-pd", steps=1, metrics="bound")["bound"]).all()


def test_a_metric_in_a_file_is_printed_exported_and_drawn(tmp_path, capsys):
    (tmp_path / "mine.py").write_text("def twice(now):\n    return 2 * now['value']\n")
    words = ["run", "chain", "--steps", "2", "--metric", f"{tmp_path}/mine.py:twice"]
    assert main([*words, "--format", "json", "--figure", str(tmp_path / "twice.svg")]) == 0
    assert all(x["twice"] == 2 * x["value"] for x in json.loads(capsys.readouterr().out)["rows"])
    assert main(words) == 0 and "twice" in capsys.readouterr().out
    assert (tmp_path / "twice.svg").stat().st_size


def test_going_back_repeats_a_metric_and_a_saved_file_keeps_its_history(tmp_path):
    config = run_config("rpg-pd", metrics=[summed_phi])
    exploration = Exploration.begin(ModelSource.open("chain"), config)
    exploration.seek(300), exploration.seek(150)
    whole = rlx.run("chain", steps=300, metrics=[summed_phi])["summed_phi"]
    assert exploration.current.row["summed_phi"] == pytest.approx(whole[150])
    save(exploration, tmp_path / "kept.rlx")
    history = reopen(tmp_path / "kept.rlx").current.history
    assert history.summary().first["summed_phi"] == pytest.approx(whole)


@pytest.mark.parametrize(
    ("metrics", "cause"),
    [
        ([lambda now: 1], "needs a name"),
        ({"value": lambda now: 1}, "Give yours another name"),
        ({"many": lambda now: now.state.log_policy}, r"one number, not shape \(12,\)"),
        ({"none": lambda now: None}, "one number, not NoneType"),
        ({"broken": lambda now: 1 / 0}, r"failed at line \d+: ZeroDivisionError"),
        ({"typo": lambda now: now["valeu"]}, "Did you mean 'value'"),
        ("residaul", "Did you mean 'residual'"),
    ],
)
def test_mistakes_get_a_message(metrics, cause):
    with pytest.raises(rlx.InputError, match=cause):
        rlx.run("chain", steps=1, metrics=metrics)
