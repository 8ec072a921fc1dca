"""What the keys do, checked on the screen's text and against the API."""

import asyncio
import csv
import json
import re
import shlex
import threading
from itertools import takewhile

import numpy as np
import own_methods
import pytest
from driving import (
    LARGE,
    drive,
    field,
    key_event,
    mouse_events,
    press,
    screen_text,
    send,
    text_after,
    to_field,
    typed,
)

import rlx
from rlx.cli.commands.explore import offered_tours
from rlx.cli.main import main
from rlx.exploration.resuming import resumable_explorations
from rlx.exploration.saving import reopen
from rlx.export.text import number
from rlx.running import run_config
from rlx.solvers.methods import METHODS
from rlx.solvers.running.config import RunConfig
from rlx.tui.app import ExplorerApp, Opening
from rlx.tui.explorer.seed_bands import SeedBand

EDGES = "state,action,next_state,probability,reward,risk\n"
EDGES += "[/b],go,end,1,2,1\n[/b],=1+1,[/b],1,0.1,0\nlost \x1b[31m,go,end,1,0,0\n"
SWEEP = ["4", "4"]
ORBIT, BUDGET = (("t", typed(title), "enter") for title in ("The orbit", "A budget"))


def after(*keys, spec="chain", size=(80, 24), **options):
    return text_after(ExplorerApp(Opening(spec, options, tours=offered_tours)), *keys, size=size)


@pytest.mark.parametrize(
    ("keys", "t"),
    [
        ([], 0),
        (["left"], 0),
        (["n", "right", "n", "left"], 2),
        (["N", "]", "B", "N"], 110),
        (["]", "r"], 0),
        (["]", "home", "n", "end"], 100),
        ([["g", *"1234", "enter", "left"]], 1233),
    ],
)
def test_stepping_shows_the_numbers_of_the_api(keys, t):
    text = after(*keys)
    assert f"t = {t}  paused" in text
    assert f"─ {number(rlx.run('chain', steps=t)['kl'][-1], 3)}" in text


def test_space_plays_and_pauses():
    async def script(pilot):
        app = pilot.app
        await pilot.press("space")
        while app.page.edits.exploration.t < 5:
            await pilot.pause(0.02)
        playing = screen_text(app)
        await pilot.press("space")
        await press(pilot)
        return playing, screen_text(app), app.page.edits.exploration.t

    playing, paused, t = drive(ExplorerApp(), script)
    assert "playing 30/s" in playing
    assert f"t = {t}  paused" in paused


def test_run_until():
    t = (rlx.run("chain")["phi"] < 1e-3).argmax()
    assert f"t = {t}  paused" in after("u", typed("1e-3"), "enter")


def test_a_changed_tau_leaves_a_mark_and_says_that_the_saddle_moved():
    text = after("N", *field("tau", "0.3")[:-1])
    assert "t = 10 " in text and "▼" in text
    assert "target has moved to the value 3.603" in text


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (["p", typed("-1")], "eta must be a number"),
        (["p", "enter", ["ctrl+u", *"nan"], "enter"], "'nan'"),
        (field("gamma", "2")[:-1], "gamma must be a number"),
        (field("the budget effort<=", "-1")[:-1], "0 to 10"),
        (field("length", "1e9")[:-1], "2,500,000"),
        (field("start", "9")[:-1], "Unknown start state '9'"),
        (["o", typed("chian"), "enter"], "Did you mean 'chain'"),
        (["x"], "No run is pinned"),
    ],
)
def test_bad_input_names_its_cause_and_the_run_survives(keys, cause):
    text = after("N", *keys)
    assert cause in text
    assert "t = 10 " in text and f"─ {number(rlx.run('chain', steps=10)['kl'][-1], 3)}" in text


@pytest.mark.parametrize("view", ["", "1", "11", "4", "44"])
def test_a_run_that_blows_up_crashes_no_view(view):
    assert "diverging" in after(*field("eta", "1e6"), "]", *view, size=LARGE)


def test_undo_brings_back_the_run_before_a_change_of_model():
    assert "t = 0 " in after("]", "i", typed("tree"), "enter")
    assert "t = 100 " in after("]", "i", typed("tree"), "enter", "U")


def test_the_copied_command_is_shown_and_sent_to_the_clipboard():
    app = ExplorerApp()
    text = text_after(app, "N", "y", size=LARGE)
    options = "--eta 0.11 --tau 0.5 --eta-dual 0.11 --tau-dual 0.5 --steps 10"
    assert app.clipboard == f"rlx run chain --method rpg-pd {options}"
    assert app.clipboard in text


def sweep_of_four_cells(*keys):
    app = ExplorerApp()

    async def script(pilot):
        app.page.view_named("Sweep").settings["cells"] = 2
        await press(pilot, *keys, SWEEP)
        return screen_text(app)

    return drive(app, script)


def test_an_own_method_steps_and_sweeps():
    load = [":", typed("own method"), "enter", typed(f"{own_methods.__file__}:Plain"), "enter"]
    assert f"─ {number(rlx.run('chain', 'npg-pd', steps=10)['lambda_gap'][-1], 3)}" in after(
        *load, "N"
    )
    assert "best is η" in sweep_of_four_cells(*load)


def test_a_method_with_one_step_size_is_swept_along_that_alone():
    async def script(pilot):
        await press(pilot, SWEEP)
        return pilot.app.page.view.map.grid.sweep

    sweep = drive(ExplorerApp(Opening("bandit", config=RunConfig(METHODS["dual"]))), script)
    assert len(sweep.runs) == len(set(sweep["eta_dual"])) == 15


def test_a_method_without_a_step_size_has_no_sweep():
    text = text_after(ExplorerApp(Opening(config=RunConfig(METHODS["newton-pd"]))), SWEEP)
    assert "newton-pd has no step size or weight" in text and "cells" not in text


def test_the_sweep_names_the_cell_of_least_error_and_not_the_largest_tau():
    async def script(pilot):
        await press(pilot, SWEEP)
        return pilot.app.page.view.map.grid.sweep, screen_text(pilot.app)

    sweep, text = drive(ExplorerApp(), script)
    best = sweep["late_error"].argmin()
    eta, tau = sweep["eta"][best], sweep["tau"][best]
    error = rlx.run("chain", eta=eta, tau=tau, steps=500)["error"][400:].max()
    assert f"best is η {eta:.3g}, τ {tau:.3g}: error {100 * error:.3g}%" in text
    assert tau < sweep["tau"][np.nanargmin(sweep["phi"])]


def charts_after(*keys, spec="chain", **opening):
    async def script(pilot):
        await press(pilot, *keys)
        return {chart.title.partition(":")[0]: chart for chart in pilot.app.page.view.charts.charts}

    return drive(ExplorerApp(Opening(spec, **opening)), script)


@pytest.mark.parametrize(
    ("spec", "method", "first"),
    [
        ("chain", "npg-pd", ["KL gap", "λ gap"]),
        ("grid", "rpg-pd", ["KL gap", "λ gap"]),
        ("grid", "npg-pd", ["Value gap", "Violation"]),
        ("chain", "dual", ["Value gap", "Violation"]),
    ],
)
def test_the_charts_lead_with_the_kl_gap_only_where_it_means_something(spec, method, first):
    charts = charts_after("N", spec=spec, config=RunConfig(METHODS[method]))
    assert list(charts)[:2] == first
    summed = rlx.run(spec, method, steps=10)["strong_violation"]
    assert np.array_equal(charts["Strong violation"].series[0].y, summed)


def test_runs_with_different_saddles_are_compared_only_against_the_optimum():
    assert "Potential Φ" in charts_after("c", "4")
    charts = charts_after("c", *field("tau", "1"), "4")
    assert list(charts)[1:4] == ["Error", "Value gap", "Violation"]
    assert not [title for title in charts if title.startswith(("KL", "Potential"))]


def test_a_gap_under_the_floor_is_marked_and_not_raised_to_it():
    keys = ["g", *"3000", "enter"]
    chart = charts_after(keys, spec="bandit")["KL gap"]
    assert chart.series[0].y[-1] < chart.floor
    assert "↓: under" in after(keys, spec="bandit")


def test_the_compare_view_shades_other_seeds_and_charts_against_samples():
    config = run_config("npg-pd", feedback="episodes", features="random:d=9,seed=1", seed=3)
    against = ["p", to_field("against"), "right", "escape"]
    (curve,) = charts_after("N", "N", "4", *field("seeds", "8"), *against, config=config)[
        "Value"
    ].series
    options = {"feedback": "episodes", "features": "random:d=9,seed=1", "steps": 20}
    seeds = [rlx.run("chain", "npg-pd", seed=seed, **options) for seed in range(3, 11)]
    assert np.array_equal(curve.x, seeds[0]["samples"])
    assert np.array_equal(curve.y, seeds[0]["value"])
    assert np.allclose(curve.band, np.quantile([x["value"] for x in seeds], [0.05, 0.95], axis=0))


def test_a_long_name_gives_way_to_the_numbers_of_the_ranking():
    config = run_config("rpg-pd", feedback="generative", features="random:d=12", iterate="average")
    text = text_after(ExplorerApp(Opening(config=config)), "4")
    assert re.search(r"● rpg-pd avg gen.*… not yet +- +27.\d% too early", text), text


def test_stepping_does_not_wait_for_the_other_seeds(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(SeedBand, "fill", lambda band: released.wait(60))

    async def script(pilot):
        await press(pilot, "4")
        pilot.app.page.view.settings["seeds"] = 8
        await send(pilot.app, key_event("]"))
        while "t = 100 " not in (text := screen_text(pilot.app)):
            await pilot.pause(0.01)
        released.set()
        return text

    app = ExplorerApp(Opening(config=run_config("npg-pd", feedback="episodes")))
    assert "running 8 seeds" in drive(app, script)


def test_the_compare_view_copies_and_exports_all_its_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    app = ExplorerApp(Opening("garnet", {"constraints": ["cost1<=1.5"]}))

    async def script(pilot):
        await press(
            pilot, "N", *field("tau", "0.25"), "N", "c", "m", typed("pid"), "enter", "a", "4"
        )
        await press(pilot, "E", "enter", "y")
        return [float(run.row["value"]) for run in app.page.edits.exploration.runs]

    shown = drive(app, script)
    assert main([*shlex.split(app.clipboard)[1:], "--format", "json"]) == 0
    assert [run["final"]["value"] for run in json.loads(capsys.readouterr().out)["runs"]] == shown
    lines = list(csv.DictReader((tmp_path / "comparison.csv").read_text("utf-8").splitlines()))
    assert [float(line["value"]) for line in lines if line["t"] == "20"] == shown


def test_enter_on_a_cell_opens_that_run():
    async def script(pilot):
        await press(pilot, SWEEP, "left", "up")
        heat = pilot.app.page.view.map.grid
        await press(pilot, "enter")
        return heat.sweep, pilot.app.page.edits.exploration

    sweep, exploration = drive(ExplorerApp(), script)
    values = exploration.current.phase.values
    (cell,) = (index for index, run in sweep.outcomes.items() if run.values == values)
    assert (cell, exploration.t) == (5 * 15 + 11, 500)
    assert exploration.current.row["phi"] == sweep["phi"][cell]


def test_a_file_is_picked_asked_about_constrained_reloaded_and_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    path = tmp_path / "models" / "mine.csv"
    path.write_text(EDGES)

    async def script(pilot):
        app = pilot.app
        await press(pilot, "o", typed("mod"), "enter", "enter")
        assert "γ for mine.csv" in screen_text(app)
        await press(pilot, typed("0.5"), "enter")
        assert app.page.view.TITLE == "Answer" and "t = " not in screen_text(app)
        await press(pilot, "2", *field("start", "[/b]"))
        for shown in ("[/b]", "=1+1"):
            assert shown in screen_text(app)
        await press(pilot, *field("new budget", "risk<=0.25"))
        assert "keeps risk at most 0.25" in screen_text(app)
        path.write_text(EDGES.replace("2,1", "2,3"))
        await press(pilot, "R", "N")
        assert app.page.edits.exploration.model.signals["risk"].max() == 3
        await press(pilot, "s", "enter", "e", typed("t.json"), "enter")
        path.unlink()

    drive(ExplorerApp(), script)
    assert len(json.loads((tmp_path / "t.json").read_text())["rows"]) == 11
    text = after(spec="exploration.rlx")
    assert "t = 10 " in text and "at most 0.25" in text


def test_a_file_with_several_outcomes_asks_for_one(tmp_path):
    path = tmp_path / "two.csv"
    path.write_text(
        "idoutcome,state,action,next_state,probability,reward\ndry,0,0,0,1,1\nwet,0,0,0,1,3\n"
    )
    assert "─ 6 ╮" in after(typed("wet"), "enter", "n", "z", "z", spec=str(path), gamma=0.5)


def test_replacing_a_file_is_asked_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "trace.csv"
    path.write_text("precious")
    after("e", "enter", "enter", "escape")
    assert path.read_text() == "precious"
    after("e", "enter", "down", "enter")
    assert path.read_text().startswith("t,value,")


@pytest.mark.parametrize(
    ("search", "name", "begins"),
    [
        ("screen svg", "rlx.svg", b"<svg"),
        ("figure", "rlx.pdf", b"%PDF"),
        ("export policy", "policy.csv", b"state,action,probability"),
        ("edge list", "model.csv", b""),
    ],
)
def test_the_palette_takes_results_away(search, name, begins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert f"Saved {name}" in after("N", ":", typed(search), "enter", "enter")
    content = (tmp_path / name).read_bytes()
    assert len(content) > 100 and content.startswith(begins)


def test_a_large_model_is_drawn_around_the_state_that_was_found():
    assert "70001" in after("/", typed("70000"), "enter", spec="chain:length=100000")


def test_clicks_move_the_cursor_select_a_state_and_change_the_view():
    async def script(pilot):
        await press(pilot, "]")
        ruler = next(line for line in screen_text(pilot.app).splitlines() if "─40─" in line)
        for click in (
            lambda: mouse_events(ruler.index("40"), 12),
            lambda: click_on(pilot.app, "0.6"),
            lambda: click_on(pilot.app, "One step"),
        ):
            await send(pilot.app, *click())
            await press(pilot)
        return screen_text(pilot.app)

    assert "Step 40 → 41 in state 3" in drive(ExplorerApp(), script)


@pytest.mark.parametrize(
    ("target", "shown"),
    [
        ("Compare", "Pinned runs"),
        ("Lab", "experiment"),
        ("n step", "t = 1 "),
        ("? help", "What this screen shows"),
        ("New here", "Guided tours"),
        ("rpg-pd", "Choose the method"),
        ("8 more", "criterion"),
        ("press 1", "Step 0 → 1"),
    ],
)
def test_whatever_looks_clickable_is(target, shown):
    async def script(pilot):
        assert shown not in screen_text(pilot.app)
        await send(pilot.app, *click_on(pilot.app, target))
        await press(pilot)
        return screen_text(pilot.app)

    assert shown in drive(ExplorerApp(Opening(tours=offered_tours)), script)


@pytest.mark.parametrize(
    ("keys", "target", "shown"),
    [
        ("m", "esc cancels", "Progress"),
        ("?", "esc closes", "Progress"),
        ("y", "esc closes", "Progress"),
        (":", "enter picks", "t = 1 "),
        (":", "↓ ", "↑ "),
        ("p", "more ↕", "first policy"),
    ],
)
def test_the_hints_of_dialogs_and_panes_are_clickable(keys, target, shown):
    async def script(pilot):
        await press(pilot, keys)
        assert shown not in screen_text(pilot.app)
        await send(pilot.app, *click_on(pilot.app, target))
        await press(pilot)
        return screen_text(pilot.app)

    assert shown in drive(ExplorerApp(), script)


def test_tab_completes_the_path_to_open(tmp_path, monkeypatch):
    (tmp_path / "bicycle.csv").touch()
    monkeypatch.chdir(tmp_path)
    assert "› bicycle.csv" in text_after(ExplorerApp(), "o", typed("bi"), "tab")


def test_the_proof_shows_rounding_as_zero():
    text = text_after(ExplorerApp(Opening(options={"minimize": "reward"})), "]", "1", "1")
    assert re.search(r"never below 0 += 0 ", text), text


def test_tours_and_other_models_do_not_lose_the_users_work():
    app = ExplorerApp(Opening("tree", tours=offered_tours))
    two_tours = *ORBIT, "n", "escape", *ORBIT, "escape"
    text_after(app, "]", "c", *two_tours, "U", "i", "enter", "N", *BUDGET)
    app.keep(unasked=False)
    kept = [reopen(path) for path in resumable_explorations()]
    assert [(each.source.spec, each.t, len(each.runs)) for each in kept] == [
        ("chain", 10, 2),
        ("tree", 100, 2),
        ("chain", 1, 1),
        ("tree", 100, 2),
    ]


def test_the_command_on_screen_can_be_pasted_as_it_stands():
    app = ExplorerApp(Opening("garnet", {"constraints": ["cost1<=1.5"]}))
    lines = text_after(app, "N", *field("tau", "0.25"), "N", "y").splitlines()
    shown = "\n".join(takewhile(str.strip, lines[2:]))
    assert "\\\n" in shown
    assert shlex.split(shown.replace("\\\n", "")) == shlex.split(app.clipboard)


def test_steps_after_taking_over_are_kept_and_a_mere_look_is_not():
    app = ExplorerApp(Opening(tours=offered_tours))
    text_after(app, *ORBIT, "escape", "N")
    app.keep(unasked=False)
    (kept,) = resumable_explorations()
    look = ExplorerApp(Opening(str(kept)))
    assert "t = 10 " in text_after(look, "4")
    look.keep(unasked=False)
    assert resumable_explorations() == [kept]


def exploration_after(*keys, **options):
    async def script(pilot):
        await press(pilot, *keys)
        return pilot.app.page.edits.exploration

    return drive(ExplorerApp(Opening(**options, tours=offered_tours)), script)


@pytest.mark.parametrize(
    "keys",
    [
        ["r", "r"],
        ["r", "U", "r"],
        ["r", "U", "U"],
        ["p", to_field("method"), "right", "right", "escape", "U"],
        ["p", to_field("gamma"), "left", "left", "escape"],
        [*BUDGET, "enter", "n", "escape"],
        [*BUDGET, "c", "enter", "escape", "U"],
        ["p", to_field("instance"), "right", "right", "escape", "U"],
    ],
)
def test_undo_goes_back_past_a_change_that_took_several_keys(keys):
    exploration = exploration_after("]", *field("eta", "0.05"), "N", *keys, "U")
    assert (exploration.t, exploration.source.spec) == (110, "chain")
    assert exploration.current.run.changes(110) == {100: {"eta": 0.05}}


def test_undo_brings_back_a_restart_that_was_stepped():
    assert exploration_after("]", "r", "N", "r", "U").t == 10


def test_undo_after_a_tour_finds_the_method_that_was_just_chosen():
    exploration = exploration_after("]", "m", typed("npg"), "enter", *BUDGET, "escape", "U")
    assert (exploration.t, exploration.current.config.method.name) == (100, "npg-pd")


def test_escape_leaves_the_parameters_before_it_leaves_a_tour():
    assert "A budget" in after(*BUDGET, "p", "escape")


def test_a_run_in_the_quiet_part_of_a_swing_is_not_ranked():
    text = after("t", typed("paper"), "enter", "enter", "enter")
    assert re.search(r"npg-pd η 0.1 +973 so far", text)
    assert re.search(r"rpg-pd η 0.1 τ 0.08 +\d+ +[\d.]+ m?s", text)
    assert rlx.run("ding2023", "npg-pd", steps=1060)["slack"][-1] < -0.05


def test_the_lab_keeps_its_parameters_between_visits():
    visit = ["l", "enter"]
    assert re.search(
        r"seed +7\b",
        after(
            *visit,
            "p",
            to_field("seed"),
            "7",
            "enter",
            ["escape"] * 3,
            *visit,
            "p",
            to_field("seed"),
        ),
    )


def test_another_model_does_not_inherit_a_tours_method():
    exploration = exploration_after(*ORBIT, "escape", "o", typed("grid"), "enter")
    assert exploration.source.spec == "grid"
    assert exploration.current.config == RunConfig(METHODS["rpg-pd"])


def test_the_pane_says_when_no_step_size_is_stable():
    assert "No η is stable" in after(
        *field("eta_dual", "5"), *field("tau_dual", "0"), "p", to_field("eta")
    )


def test_the_opening_run_says_what_friction_costs_and_its_advice_works():
    saddle, best = rlx.solve("chain", tau=0.5), rlx.solve("chain")
    over, below = (
        f"{-saddle.slack[0]:.2f} over budget",
        f"{1 - saddle.value / best.value:.1%} below",
    )
    text = after(*"]]]]")
    assert f"settled, but friction τ keeps its target {over}" in text
    assert "converged" not in text
    assert f"{below} the best; newton-pd (m) reaches the optimum" in after(*"]]]]", size=LARGE)
    text = after(*"]]]]", "m", typed("newton-pd"), "enter", "]")
    assert "converged: the policy is as good as the best" in text


def test_the_opening_screen_states_the_problem_explains_its_charts_and_offers_a_key():
    text = after()
    for expected in ("keeps effort at most 4", "How far the policy is", "a price λ", "press n"):
        assert expected in text
    assert "How far the policy is" not in after("n")


def test_the_hash_key_shows_all_digits():
    assert f" {float(rlx.run('chain', steps=10)['kl'][-1])!r} " in after("N", "#")


def test_the_footer_offers_no_key_that_would_be_typed_into_a_field():
    assert "q quit" in after("p") and "q quit" not in after("p", "enter") + after("o")


def test_a_budget_is_removed_in_the_pane():
    exploration = exploration_after("p", to_field("the budget effort<="), "x")
    assert not exploration.model.constraints


def test_a_budget_that_changes_its_meaning_says_so():
    keys = *field("the budget effort<=", "2"), "p", to_field("criterion"), "enter", typed("aver")
    assert "now bounds the long-run average" in after(*keys, "enter")


def test_help_words_a_value_by_the_criterion():
    text = after("?", average=True, size=(100, 80))
    assert "long-run average" in text and "discounted" not in text


def test_the_picker_suggests_the_prefix_of_a_gymnasium_environment():
    assert "gym:FrozenLake-v1" in after("o", typed("FrozenLake-v1"))


@pytest.mark.parametrize("eta", [1e-5, 1900])
def test_the_sweep_holds_the_current_run(eta):
    async def script(pilot):
        pilot.app.page.view_named("Sweep").settings |= {"cells": 2, "steps": 5}
        await press(pilot, SWEEP)
        return pilot.app.page.view.map.grid.across

    low, high = drive(ExplorerApp(Opening(config=run_config("rpg-pd", eta=eta))), script)
    assert low < eta < high


@pytest.mark.parametrize("key", ["n", "space"])
def test_an_own_model_opens_on_its_answer_and_a_key_starts_its_run(key, tmp_path):
    (path := tmp_path / "mine.csv").write_text(EDGES)

    async def script(pilot):
        page = pilot.app.page
        assert (page.view.TITLE, page.edits.exploration.runs) == ("Answer", [])
        assert "t = " not in screen_text(pilot.app)
        await send(pilot.app, key_event(key))
        while not page.edits.exploration.t:
            await pilot.pause(0.01)
        return page.view.TITLE

    assert drive(ExplorerApp(Opening(str(path), {"gamma": 0.5})), script) == "Run"
    asked = Opening(str(path), {"gamma": 0.5}, run_config("npg-pd"))
    assert "t = 0 " in text_after(ExplorerApp(asked))


def click_on(app, text):
    above = screen_text(app).partition(text)[0].split("\n")
    return mouse_events(len(above[-1]), len(above) - 1)


def test_a_click_and_keys_that_arrive_together_act_in_order():
    async def script(pilot):
        await press(pilot, "]", "]", ":", typed("100 steps"))
        await send(pilot.app, *click_on(pilot.app, "100 steps back"), key_event("n"))
        await press(pilot)
        return pilot.app.page.edits.exploration.t

    assert drive(ExplorerApp(), script) == 101


@pytest.mark.parametrize(
    ("before", "target", "keys"),
    [
        ([SWEEP, ":", typed("export the sweep")], "Export the sweep", ["escape", "1"]),
        ([*BUDGET], "1 of ", ["escape"]),
    ],
)
def test_a_click_misses_what_the_keys_just_before_it_have_closed(before, target, keys):
    async def script(pilot):
        await press(pilot, *before)
        await send(pilot.app, *map(key_event, keys), *click_on(pilot.app, target))
        await press(pilot)
        return pilot.app.screen, pilot.app.page.guide.place

    app = ExplorerApp(Opening(tours=offered_tours))
    assert drive(app, script) == (app.page, None)


def test_quitting_waits_for_a_file_that_is_being_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    async def script(pilot):
        await press(pilot, "e")
        disk = threading.Event()
        pilot.app.page.work(disk.wait)
        await send(pilot.app, key_event("enter"), key_event("q"))
        assert pilot.app.return_code is None
        disk.set()
        while pilot.app.return_code is None:
            await asyncio.sleep(0.01)

    drive(ExplorerApp(Opening(steps=3000)), script)
    assert len((tmp_path / "trace.csv").read_text().splitlines()) == 3002
