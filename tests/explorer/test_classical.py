"""What the explorer shows of the classical methods, of users' metrics, and of logs."""

import re

import numpy as np
import pytest
from driving import LARGE, drive, field, press, screen_text, text_after, to_field, typed

import rlx
from rlx.export.text import number
from rlx.running import run_config
from rlx.solvers.methods import METHODS
from rlx.tui.app import ExplorerApp, Opening


def app_for(spec, method, steps=0, **options):
    return ExplorerApp(Opening(spec, options, run_config(method), steps))


def test_a_backup_has_the_numbers_of_an_independent_value_iteration():
    # In the chain, a move slips with chance 0.1 and the reward is state / 5.
    state, values = np.arange(6), np.zeros(6)
    moves = np.maximum(state - 1, 0), np.minimum(state + 1, 5)
    for _ in range(4):
        before = values
        q = [state / 5 + 0.9 * (0.9 * before[to] + 0.1 * before) for to in moves]
        values = np.max(q, axis=0)
    text = text_after(app_for("chain", "value-iteration", 3), "1", ".", ".", size=LARGE)
    numbers = f"0.9·{number(before[3], 3)} + 0.1·{number(before[2], 3)}"
    assert re.search(r"right +0.4 \+ 0.9·\(0.9·V\(3\) \+ 0.1·V\(2\)\)", text), text
    assert f"= 0.4 + 0.9·({numbers})" in text and f"= {number(q[1][2])}" in text
    assert f"V is {number(before[2])} here, and its backup is {number(values[2])}" in text


def test_the_residual_is_charted_under_its_bound():
    app = app_for("chain", "value-iteration", 20)
    assert "ignores budgets" in text_after(app, size=LARGE)
    residual, bound = app.page.view.charts.charts[0].series
    assert bound.y == pytest.approx(residual.y[0] * 0.9**bound.x)
    assert (residual.y <= bound.y * (1 + 1e-12)).all()


@pytest.mark.parametrize(
    ("method", "headings", "chart"),
    [("q-learning", r"Q +Q\*", "Largest error of Q"), ("ucbvi", "N +bonus", "Strong regret")],
)
def test_choosing_a_method_brings_its_feedback_numbers_and_chart(method, headings, chart):
    text = text_after(app_for("riverswim", "rpg-pd"), "N", "m", typed(method), "enter")
    assert re.search(f"state 0 +{headings}", text) and chart in text and "t = 10 " in text


@pytest.mark.parametrize("options", [{"horizon": 4}, {"average": True}])
def test_every_method_can_be_pinned_beside_another_and_seen_in_each_view(options):
    async def script(pilot):
        await press(pilot, "n", "n", "c")
        for name in METHODS:
            pilot.app.page.edits.use_method(METHODS[name])
            await press(pilot, ["1"], ["4"], ["1"])
        return pilot.app.page.edits.exploration

    exploration = drive(app_for("chain", "npg-pd", **options), script)
    assert [run.t for run in exploration.runs] == [2, 2]


def test_a_users_metric_is_charted_first(tmp_path):
    (tmp_path / "mine.py").write_text("def doubled(now):\n    return 2 * now['value']\n")
    app = ExplorerApp(Opening(config=run_config("rpg-pd", metrics=f"{tmp_path}/mine.py:doubled")))
    assert "doubled" in text_after(app, "N").casefold()
    (curve,) = app.page.view.charts.charts[0].series
    assert curve.y == pytest.approx(2 * rlx.run("chain", steps=10)["value"])


def test_terminal_values_are_given_in_the_pane(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "state,action,next_state,probability,reward\na,go,b,1,1\nb,go,a,1,0\n"
    (tmp_path / "moves.csv").write_text(rows)
    (tmp_path / "ends.csv").write_text("state,reward\na,0\nb,10\n")
    app = ExplorerApp(Opening("moves.csv", {"horizon": 3, "start": "a"}))
    text_after(app, *field("terminal_values", "ends.csv"))
    assert rlx.solve(app.page.edits.exploration.model).value == 12


@pytest.mark.parametrize(
    ("answer", "shown"), [("Yes", "From the log"), ("No", "no probability column")]
)
def test_a_table_without_probabilities_may_be_a_log(answer, shown, tmp_path):
    (path := tmp_path / "log.csv").write_text("state,action,next_state,reward\n" + "a,go,a,1\n" * 3)
    app = ExplorerApp(Opening(str(path), {"gamma": 0.9}))
    assert shown in " ".join(text_after(app, typed(answer), "enter").split())


def test_a_log_asks_where_its_episodes_end(tmp_path):
    rows = "state,action,next_state,reward\n" + "a,go,a,1\na,go,home,1\na,go,lost,0\n" * 5
    (path := tmp_path / "log.csv").write_text(rows)

    async def script(pilot):
        assert "Where do the episodes of log.csv end?" in screen_text(pilot.app)
        await press(pilot, typed("home"), "enter", typed("none"), "enter")
        assert "From the log, estimate" in screen_text(pilot.app)
        await press(pilot, "p", to_field("censored"), "right")
        assert "never left" in screen_text(pilot.app)
        return pilot.app.page.edits.exploration.source.options

    options = drive(ExplorerApp(Opening(str(path), {"log": True, "gamma": 0.9})), script)
    assert (options["until"], options["censored"]) == (["home"], True)
