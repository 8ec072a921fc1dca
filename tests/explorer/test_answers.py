"""The question and its answer in the explorer, checked against the API."""

import csv
import re

import drawn_models
import pytest
from driving import LARGE, SMALL, journey, text_after, to_field, typed

import rlx
from rlx.exploration.saving import reopen
from rlx.export.model import write_model
from rlx.export.text import number
from rlx.tui.app import ExplorerApp, Opening

LAKE = "gym:FrozenLake-v1:cost.hole=tile:H"
DRAWN = {"gamma": 1, "constraints": ["hole<=0.05"]}
"""On the lake, no stationary policy is then optimal, and no method can step."""
EPISODES = "3", "3", "3"


def after(*keys, spec="chain", size=SMALL, **options):
    return text_after(ExplorerApp(Opening(spec, options)), *keys, size=size)


def saved_as(name):
    return ["ctrl+u", *name, "enter"]


def flat(text):
    """The text of the leftmost panes as one line, for sentences that wrap."""
    return " ".join(" ".join(row.strip("│ ").split("││")[0].split()) for row in text.split("\n"))


@pytest.mark.parametrize(
    "options", [{}, {"horizon": 7}, {"average": True}, {"minimize": "hazard"}], ids=str
)
def test_the_answer_is_that_of_solve(options):
    best = rlx.solve(rlx.load("grid", **options))
    text = after("3", ".", spec="grid", size=LARGE, **options)
    assert best.headline() in text and f"value {number(best.values.ravel()[1])}" in text
    table = best.action_table()
    for action, q, loss in zip(
        *(table[name][5:10] for name in ("action", "q", "loss")), strict=True
    ):
        assert re.search(rf"│ {action} +\S+% +{number(q)} +{number(loss)} ", text)


def test_a_table_opens_on_its_best_policy_with_no_word_of_a_run(tmp_path):
    write_model(model := drawn_models.clinic(), tmp_path / "clinic.csv")
    best, text = rlx.solve(model), after(spec=str(tmp_path / "clinic.csv"), gamma=0.95)
    for state in ("healthy", "mild", "severe"):
        row = best.states.index(state)
        action = best.actions[best.policy[row].argmax()]
        assert re.search(rf"{state} +{action} +{number(best.values[row])} ", text)
    assert "t = " not in text and "paused" not in text


def test_the_details_have_the_certificate_and_give_the_view_back():
    assert "Certificate: duality gap" in after("3", "enter", "end")
    assert "goes right" in after("3", "enter", "escape")


def test_the_best_deterministic_policy_is_shown_and_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = rlx.solve("grid:size=3", deterministic=True)
    keys = "3", "M", typed("determ"), "enter", "E", saved_as("a.csv")
    assert found.headline() in flat(after(*keys, spec="grid:size=3"))
    assert rlx.evaluate("grid:size=3", "a.csv").value == pytest.approx(found.value)


def test_the_optimum_stays_on_show_if_no_deterministic_policy_meets_the_budgets():
    keys = "3", "M", typed("determ"), "enter"
    text = after(*keys, spec="bandit", size=LARGE, constraints=["first==0.5"])
    assert "No deterministic policy" in text and "Optimal value" in text


def test_a_log_shows_its_estimate_and_never_the_frequencies_values(tmp_path):
    played = rlx.simulate("grid:size=3", "uniform", episodes=40, time_limit=30)
    rlx.write_result(played.log_table(), path := tmp_path / "log.csv")
    estimate, options = rlx.solve(path, log=True, gamma=0.9), {"log": True, "gamma": 0.9}
    text = after("v", spec=str(path), size=LARGE, **options)
    assert estimate.headline() in flat(text) and "More data would help" in text
    assert "at stake" in text and "of reward from there" not in text and "ptimal" not in text
    assert "exact" not in after("3", "3", spec=str(path), **options)


def test_a_model_that_depends_on_the_step_lists_that_steps_actions():
    spec = f"{drawn_models.__file__}:seasons"
    assert re.search(r"water +100% +7 +0 .*\n.*wait +0% +4 +3 ", after(".", ">", spec=spec))
    assert "does not have this state at this step" in after("2", ",", spec=spec)


def test_the_frontier_is_walked_and_a_corner_becomes_the_budget():
    curve = rlx.frontier("chain")
    app = ExplorerApp(Opening("chain"))
    text = text_after(app, "3", "3", "right", "enter")
    assert f"the best value is {number(curve.values[1])}" in text
    assert app.page.edits.exploration.model.constraints[0].budget == curve.budgets[1]


def test_a_parameter_is_varied_and_the_drawing_follows():
    spec, what_if = f"{drawn_models.__file__}:wear:most=60", ["3"] * 3
    app = ExplorerApp(Opening(spec))
    text = text_after(app, *what_if, "left", "left", "left", "enter")
    gamma = app.page.edits.exploration.model.gamma
    assert gamma < 0.99 and f"Optimal for γ = {number(gamma)}" in text
    assert f" {number(rlx.solve(spec, gamma=gamma).value)} ╮" in text


def test_the_exported_policy_attains_the_optimum(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    after("E", saved_as("draw.csv"), spec=LAKE, **DRAWN)
    found = rlx.evaluate(rlx.load(LAKE, **DRAWN), "draw.csv")
    assert found.totals == pytest.approx({"reward": 7 / 30, "hole": 0.05})


@pytest.mark.parametrize("key", ["1", "n", "r", "c", "4"])
def test_what_needs_a_run_says_why_there_is_none(key):
    text = after(key, spec=LAKE, **DRAWN)
    assert "Optimal value: 0.2333" in text
    assert "always leaves in the end" in " ".join(text.split())


def test_an_exploration_without_a_run_is_saved_and_reopened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    after("s", saved_as("lake.rlx"), spec=LAKE, **DRAWN)
    assert "Optimal value: 0.2333" in after(spec="lake.rlx")


def test_the_worst_episode_is_walked_and_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    played = rlx.simulate("grid", episodes=2000)
    worst = played["hazard"].argmax()
    steps = played.episode(worst)
    text = after(
        *EPISODES, "w", "right", "right", "E", saved_as("all.csv"), spec="grid", size=LARGE
    )
    assert re.search("{exact:.4g} +{mean:.4g} ± ".format(**played.totals["hazard"]), text)
    assert f"episode {worst}:" in text and "Step 2 of" in text
    assert f"{steps['state'][2]}, {steps['action'][2]} leads to {steps['next_state'][2]}" in text
    with (tmp_path / "all.csv").open() as file:
        assert [float(row["hazard"]) for row in csv.DictReader(file)] == played["hazard"].tolist()


@pytest.mark.parametrize(
    ("criterion", "options"), [("horizon", {"horizon": 20}), ("average", {"average": True})]
)
def test_a_criterion_from_the_pane_keeps_the_share_and_is_saved(
    criterion, options, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    choose = "p", to_field("criterion"), "enter", typed(criterion), "enter", "escape"
    after(*choose, "N", "s", saved_as("a.rlx"))
    saved = reopen("a.rlx")
    assert saved.model.constraints[0].budget == pytest.approx(0.4 * options.get("horizon", 1))
    expected = rlx.run(rlx.load("chain", **options), steps=10)["value"][-1]
    assert saved.current.row["value"] == pytest.approx(expected)


def test_a_sweep_goes_on_where_some_saddles_cannot_be_certified():
    def small_sweep(app):
        app.page.view_named("Sweep").settings |= {"cells": 2, "steps": 5}
        return ["4", "4"]

    assert "best is η" in after(small_sweep, average=True)


def test_an_equality_is_typed_nudged_and_removed_as_one_budget():
    def budgets(*keys):
        app = ExplorerApp(Opening(LAKE, {"gamma": 0.9}))
        text_after(app, "2", "C", typed("hole==0.2"), "enter", *keys)
        return list(map(str, app.page.edits.exploration.model.constraints))

    assert budgets() == ["hole<=0.2", "hole>=0.2"]
    assert budgets("p", to_field("the budget hole=="), "right") == ["hole<=0.21", "hole>=0.21"]
    assert budgets("X", "enter") == []


def test_the_problem_has_its_goals_and_each_actions_outcomes():
    text = after("2", "right", spec="grid", size=LARGE, minimize="hazard", until=["24"], horizon=9)
    assert "the sum over the horizon (horizon 9) from state 0 until 24." in text
    assert "hazard  minimise" in text and re.search(r"right +0 +0.125 +2 \(90%\), ", text)


def test_an_action_leads_on_to_any_of_its_next_states():
    assert "State 1 ─" in after("2", "tab", "down", "enter", "enter")


@pytest.mark.parametrize(
    ("spec", "advice"),
    [("gym:FrozenLake-v1", "cost.NAME=RULE"), (f"{drawn_models.__file__}:stock", "fifth item")],
)
def test_the_advice_on_a_signal_suits_the_kind_of_model(spec, advice):
    assert advice in after("2", "C", spec=spec, size=LARGE, gamma=0.9)


BUDGETED = {"gamma": 0.99, "constraints": ["hole<=0.02"]}
JOURNEYS = {
    "problem": ("chain", {}, ["2", "right"], ["going right costs 1 effort", "State 1"]),
    "answer": ("chain", {}, ["3", "right"], ["Optimal policy", "State 1"]),
    "answer-draw": (LAKE, DRAWN, ["M", typed("Policy 2"), "enter"], ["Policy 2 of 2"]),
    "frontier": ("chain", {}, ["3", "3", "right"], ["Optimal for effort"]),
    "episode": (LAKE, BUDGETED, ["3", "3", "w", "right", "right"], ["discounted", "Step 2 of"]),
    "what-if": ("riverswim", {}, [*EPISODES, "3", "left"], ["Optimal for γ"]),
}


@pytest.mark.parametrize("name", JOURNEYS)
def test_view(snap_compare, name):
    spec, options, keys, shows = JOURNEYS[name]
    app = ExplorerApp(Opening(spec, options))
    assert snap_compare(app, terminal_size=SMALL, run_before=journey(*keys, shows=shows))
