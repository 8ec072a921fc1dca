"""Variables, formulas, the user's metrics and fitted slopes: what it takes to test a rate."""

import json

import numpy as np
import pytest
from scipy import stats

import rlx
from rlx.cli.main import main
from rlx.export.chart import Chart, Series
from rlx.export.figure_options import adjusted, power_laws

X = np.geomspace(1, 1000, 8)


def printed(capsys, words, status=0):
    assert main(words.split()) == status
    return capsys.readouterr()


def test_one_variable_sets_the_parameters_the_steps_and_an_absolute_accuracy(capsys):
    words = "sweep chain --let eps=0.6,0.5,0.4 --tau eps^2 --eta eps^4 --accuracy eps --absolute "
    words += "--steps 25/eps^6 --metric steps_to_accuracy --fit --slope -6"
    record = json.loads(printed(capsys, words + " --format json").out)
    needed, best = [], rlx.solve("chain").value
    for eps, run in zip((0.6, 0.5, 0.4), record["runs"], strict=True):
        assert run["axes"] == {"eps": eps}
        alone = rlx.run("chain", tau=eps**2, eta=eps**4, steps=round(25 / eps**6))
        error = np.maximum(np.abs(alone["value"] - best), -alone["slack"][:, 0])
        needed.append(np.flatnonzero(error > eps)[-1] + 1)
        assert run["steps_to_accuracy"] == needed[-1]
        assert run["final"]["error"] == pytest.approx(error[-1])
    slope = np.polyfit(np.log([0.6, 0.5, 0.4]), np.log(needed), 1)[0]
    assert record["slopes"][0]["slope"] == pytest.approx(slope)
    assert f"against ε is {slope:.3g}" in printed(capsys, words).out


def test_the_discount_the_horizon_and_a_budget_are_axes_of_any_model(tmp_path):
    rlx.write_model(rlx.load("chain"), path := tmp_path / "chain.csv")
    question = {"gamma": [0.5, 1], "horizon": "2,4", "constraints": "effort<=0.5,1", "start": "0"}
    result = rlx.sweep(path, "dual", steps=0, **question)
    assert (
        len(set(zip(result["gamma"], result["horizon"], result["budget_effort"], strict=True))) == 8
    )
    for gamma, horizon, budget, value, gap in zip(
        *(result[x] for x in ("gamma", "horizon", "budget_effort", "value", "value_gap")),
        strict=True,
    ):
        asked = {"gamma": gamma, "horizon": horizon, "constraints": f"effort<={budget}"}
        assert value + gap == pytest.approx(rlx.solve(path, start="0", **asked).value)


def test_a_variable_ties_a_model_to_a_method_and_a_model_without_it_is_built_once():
    result = rlx.compare(
        ["chain:gamma=1-h", "bandit"], "npg-pd:eta=h", let={"h": "0.1,0.2"}, steps=1
    )
    assert result.methods == ["npg-pd:eta=h,h=0.1", "npg-pd:eta=h,h=0.2"]
    assert len(result.models) == 3
    for run in result.runs:
        assert run.model.name == "bandit" or run.job.model.gamma == 1 - run.given["eta"]


def test_sweep_and_compare_take_the_same_seeds_and_default_method():
    own = rlx.from_edges([0, 0], ["a", "b"], [0, 0], [1, 1], [1, 2], gamma=0.5)
    for model in ("chain", own):
        expected = rlx.run(model, steps=1).params["method"]
        for result in (rlx.sweep(model, steps=1), rlx.compare(model, steps=1)):
            assert next(iter(result.record()["runs"]))["params"]["method"] == expected
    options = {"feedback": "rollouts", "eta": [0.1, 0.2], "seeds": 3, "seed": 4, "steps": 5}
    swept, compared = rlx.sweep("chain", **options), rlx.compare("chain", **options)
    assert swept["seed"].tolist() == [4, 5, 6] * 2
    assert swept.summary()["value_high"] == compared.summary()["value_high"]
    curves = (x.charts("value", against="eta")[0].series[0].y for x in (swept, compared))
    assert np.array_equal(*curves)
    assert "<table>" in swept._repr_html_() and "<table>" in compared._repr_html_()


def test_a_users_metric_is_summarised_exported_and_charted_also_by_workers(tmp_path, capsys):
    (tmp_path / "mine.py").write_text("def doubled(now):\n    return 2.0 * now.t\n")
    words = "compare chain --method rpg-pd --method npg-pd --steps 4"
    words += f" --metric {tmp_path}/mine.py:doubled"
    record = json.loads(printed(capsys, words + " --jobs 2 --fit --format json").out)
    assert [row["doubled"] for row in record["runs"][1]["rows"]] == [0, 2, 4, 6, 8]
    assert record["summary"][0]["doubled"] == 8
    assert record["slopes"][0]["slope"] == pytest.approx(1)
    swept = rlx.sweep("chain", steps=[1, 3], metrics={"tripled": lambda now: 3.0 * now.t})
    assert swept["tripled"].tolist() == swept.charts("tripled")[0].series[0].y.tolist() == [3, 9]


def test_compare_shows_the_samples_drawn(capsys):
    words = (
        "compare chain --method rpg-pd --feedback generative --samples 2 --steps 5 --metric samples"
    )
    heading, line = printed(capsys, words).out.splitlines()[1:3]
    assert "samples" in heading.split()[:4] and line.split()[2] == "120"


def test_the_error_under_a_generative_model_falls_as_one_over_root_n():
    options = {"feedback": "generative", "samples": "100:1e6:3", "seeds": 12, "steps": 12}
    slopes = rlx.sweep("chain", "newton-pd", **options).slopes()
    assert -0.7 < slopes["low"][0] < -0.5 < slopes["high"][0] < -0.3


def test_a_single_curves_interval_is_that_of_least_squares():
    y = X**-0.5 * np.exp(np.random.default_rng(0).normal(0, 0.2, len(X)))
    ((_, fit),) = power_laws(Chart("", (Series("", X, y),)))
    line = stats.linregress(np.log(X), np.log(y))
    assert (fit.low, fit.high) == pytest.approx(stats.t.interval(0.95, 6, line.slope, line.stderr))


def test_the_interval_holds_when_a_seed_tilts_its_whole_curve():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(100):
        draws = X ** rng.normal(-0.5, 0.03, (10, 1))
        ((_, fit),) = power_laws(Chart("", (Series("", X, draws.mean(axis=0), draws=draws),)))
        covered += fit.low < -0.5 < fit.high
    assert covered >= 85


def test_bands_do_not_plunge_on_a_log_scale():
    draws = np.abs(np.random.default_rng(0).normal(size=(11, len(X)))) / X
    draws[:3, 2], draws[:3, 5] = 0, 1e-30
    chart = Chart("", (Series("", X, X, draws=draws),))
    for band in ("interval", "quantiles"):
        (series,) = adjusted(chart, {"band": band, "log_axes": "xy"}).series
        assert (series.band[0] > 0).all()
        assert rlx.figure(chart, band=band, log_axes="y").axes[0].get_ylim()[0] > 1e-6
    assert series.y == pytest.approx(np.median(draws, axis=0))
    assert series.band[1] == pytest.approx(np.sort(draws, axis=0)[9])


def test_limits_bound_the_axes_and_the_fit():
    chart = Chart("old", (Series("", X, np.minimum(0.1, 1 / X)),))
    figure = rlx.figure(chart, fit=True, slope=-1, xlim=(X[3], None), ylim="1e-4,1", title="new")
    (axes,) = figure.axes
    assert (axes.get_xlim()[0], axes.get_ylim(), axes.get_title()) == (X[3], (1e-4, 1), "new")
    assert all(np.isfinite(line.get_ydata()).sum() >= 2 for line in axes.lines)
    labels = [text.get_text() for text in figure.legends[0].texts]
    assert labels == ["fitted slope -1 (95%: -1 to -1)", "reference slope -1"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--let eps", "--let looks like"),
        ("--let t=1,2", "cannot name a variable"),
        ("--let tau=1,2", "tau is a parameter"),
        ("--let eps=1,2 --tau esp^2", "tau uses 'esp'"),
        ("--let eps=1,2 --tau=-eps", "tau must be"),
        ("--tau eta --eta tau", "depend on each other"),
        ("--accuracy 3", "accuracy must be"),
        ("--xlim 5", "two numbers"),
        ("--xlim 5,1", "lower end first"),
        ("--fit --xlim 0,1", "above 0"),
        ("--fit --log-axes y", "log-log"),
        ("--eta 0.1,0.2 --against tau", "Unknown axis 'tau'"),
    ],
)
def test_bad_input_is_refused_before_the_work(capsys, words, cause):
    assert cause in printed(capsys, f"sweep chain --steps 1e9 {words}", 2).err
