"""The lab, driven by keys."""

import json
import random
import re
import threading

import pytest
from driving import LARGE, SMALL, drive, journey, press, screen_text, settle, text_after, typed

import rlx
from rlx.export.table import strict
from rlx.lab.needle import Needle
from rlx.lab.registry import EXPERIMENTS
from rlx.lab.report import read_spec
from rlx.tui.app import ExplorerApp
from rlx.tui.kit.shell import Shell
from rlx.tui.lab.front import LabScreen
from rlx.tui.lab.screen import ExperimentScreen
from rlx.tui.lab.settings import Settings


def opened(name, **given):
    settings = Settings(EXPERIMENTS[name], {"runs": 50} | given)
    return Shell(lambda: ExperimentScreen(settings, print))


RUNS = {
    "occam": ({}, ["]"], "Example 100 fools"),
    "importance": ({}, ["]"], "Episode 100 agrees"),
    "needle": ({}, [["N"] * 4, "v"], "◆ leaf 205"),
    "offline": ({"control": True}, [["n"] * 4], "2 times the error in layer 1"),
    "linear-q-b": ({"m": 256}, [["n"] * 5], "Episode 5 ends early"),
    "linear-q-c": ({"setting": "c", "m": 64, "H": 12}, ["end"], "which is right"),
    "linear-policy": ({"learner": "perceptron"}, ["end"], "Layer 7, mistake"),
    "completeness": ({}, ["end"], "on its twin"),
    "imitation": ({"H": 5}, [["n"] * 3], "Walk 3 has the labels"),
}
PROBLEMS = {
    "offline": ({}, "(.5 .5 .5 .5 0 0 0 0)"),
    "linear-q-a": ({"setting": "a", "m": 64}, "φ(i, w, a) = w·p·v_a"),
    "linear-q-b": ({"m": 64}, "chance 1 − p"),
    "linear-policy": ({}, "margin 0.45"),
    "completeness": ({}, "(.25 .25 .25 .25 0 0 0 0)"),
}


def opened_row(name, given):
    return opened("linear-q" if "linear-q" in name else name, **given)


@pytest.mark.parametrize("name", RUNS)
def test_run(snap_compare, name):
    given, keys, told = RUNS[name]
    run = journey(*keys, shows=[told])
    assert snap_compare(opened_row(name, given), terminal_size=SMALL, run_before=run)


@pytest.mark.parametrize("name", PROBLEMS)
def test_problem(snap_compare, name):
    given, told = PROBLEMS[name]
    run = journey(shows=[told, "Task"])
    assert snap_compare(opened_row(name, given), terminal_size=SMALL, run_before=run)


@pytest.mark.parametrize(
    ("keys", "size"), [("3", SMALL), ("1", LARGE), ("n", LARGE)], ids=["small", "problem", "run"]
)
def test_results(snap_compare, keys, size):
    run = journey(*keys, shows=["any learner, upper bound"], charts=True)
    assert snap_compare(opened("offline"), terminal_size=size, run_before=run)


def test_a_small_chart_shows_the_bound_and_the_stepped_learner_and_zoom_shows_all():
    small = text_after(opened("needle", learner="random"), "3", size=(80, 21))
    zoomed = text_after(opened("needle", learner="random"), "z")
    names = ("any learner, upper bound", "random, simulated", "sweep, simulated", "random, exact")
    assert [name in small for name in names] == [True, True, False, False]
    assert all(name in zoomed for name in names)


def test_an_own_learner_is_typed_stepped_mended_and_copied(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "my own.py"
    path.write_text("def first(oracle):\n    oracle.query(2, 0, 1)\n    return 0\n")

    async def script(pilot):
        await press(pilot, ["p", *["down"] * 3, "enter"], ["backspace"] * 5)
        await press(pilot, typed("my own.py:first"), ["enter", "escape"], "n")
        text = screen_text(pilot.app)
        assert "query(2, 0, 1) → " in text
        assert "my own.py:first failed at line 2" in text
        assert "simulating" not in text
        path.write_text("def first(oracle):\n    return 0\n")
        await press(pilot, "o", "enter", "y")
        assert pilot.app.clipboard.startswith("rlx limits 'needle:H=3,q=8,learner=my own.py:first")
        await press(pilot, "escape")
        assert "first, simulated" in screen_text(pilot.app)
        await press(pilot, "n")
        assert "It answers 0" in screen_text(pilot.app)

    drive(opened("needle", H=3), script)


def test_map(snap_compare):
    run = journey(["down"] * 3, shows=["exponential", "polynomial", "Wang, Foster and Kakade"])
    assert snap_compare(Shell(lambda: LabScreen({}, print)), terminal_size=SMALL, run_before=run)


def test_picking_leaves(snap_compare):
    run = journey(["u", "enter", "right", "right", "enter", "v"], shows=["The needle was leaf"])
    assert snap_compare(opened("needle", H=5), terminal_size=SMALL, run_before=run)


def test_from_the_explorer_and_back():
    async def script(pilot):
        await press(pilot, "n", "l", ["down"] * 4, "enter")
        assert "Choose between a sure 0.5" in screen_text(pilot.app)
        await press(pilot, "escape", "escape")
        assert "t = 1 " in screen_text(pilot.app)

    drive(ExplorerApp(), script)


def test_back_and_forth_and_reset_repeat_the_screen():
    async def script(pilot):
        await press(pilot, "2")
        start = screen_text(pilot.app)
        await press(pilot, ["n"] * 3)
        third = screen_text(pilot.app)
        await press(pilot, ["N", "left", "B", "right"])
        assert screen_text(pilot.app) == third != start
        await press(pilot, "r")
        assert screen_text(pilot.app) == start

    drive(opened("needle", learner="random"), script)


def test_play_stops_at_the_end():
    async def script(pilot):
        await press(pilot, ["+", "+", "space"])
        while pilot.app.screen.playing:
            await pilot.pause(0.02)
        await settle(pilot)
        assert "t = 4  the run has ended" in screen_text(pilot.app)

    drive(opened("completeness"), script)


def test_the_export_equals_the_copied_command(tmp_path):
    path = tmp_path / "needle.json"

    async def script(pilot):
        await press(pilot, ["p", "right", "escape", "d", "n"], "y")
        assert pilot.app.clipboard == "rlx limits needle:A=3,H=7,runs=250 --seed 1"
        await press(pilot, "escape", "e", typed(str(path)), "enter")

    drive(opened("needle", runs=250), script)
    expected = rlx.limits("needle:A=3,H=7,runs=250", seed=1).record()
    assert json.loads(path.read_text()) == strict(expected)


def test_joint_limits_in_the_form():
    async def script(pilot):
        await press(pilot, ["2", "p", "down", "left", "left"])
        assert "q = 64" in screen_text(pilot.app)
        await press(pilot, ["down", "9", "9", "enter"])
        assert "to 64" in " ".join(row[1:27].strip() for row in screen_text(pilot.app).split("\n"))
        await press(pilot, ["escape", "up", "right"])
        assert re.search("queries q +127", screen_text(pilot.app))

    drive(opened("needle"), script)


def test_nothing_hidden_shows_until_it_is_revealed():
    assert "205" not in text_after(opened("needle", q=256), "N")


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        (["c"], "all 6 checks pass"),
        (["?", "space"], "What the run does not show"),
        (["z", "z", "z", "."], "at 272:  ■ 0.4012"),
    ],
)
def test_certificate_help_and_cursor(keys, shown):
    assert shown in text_after(opened("offline"), *keys)


@pytest.mark.parametrize("spec", [*EXPERIMENTS, "linear-q:setting=a", "linear-q:setting=c"])
def test_the_checks_and_numbers_fit_in_80_columns_with_room_between_them(spec):
    report = rlx.limits(spec, runs=10)
    longest_source = {"how it is known": [f"simulated ({read_spec(spec, {})[1]['runs']:,} runs)"]}
    for table in (report.checks_table(), report.figures_table() | longest_source):
        widths = [max(map(len, [heading, *cells])) for heading, cells in table.items()]
        assert sum(widths) + 2 * (len(widths) - 1) <= 76


def test_steps_do_not_wait_for_the_simulation(monkeypatch):
    gate, search = threading.Event(), Needle._search
    monkeypatch.setattr(Needle, "_search", lambda *given: gate.wait(30) and search(*given))

    async def script(pilot):
        gate.clear()
        await pilot.press("d", "n")
        for _ in range(500):
            if "Query 1:" in (text := screen_text(pilot.app)):
                break
            await pilot.pause(0.01)
        gate.set()
        assert "Query 1:" in text
        assert "simulating 0%" in text

    gate.set()
    drive(opened("needle"), script)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_random_keys_and_sizes(name):
    chance = random.Random(name)
    keys = [*"nNB]vuzp.,rd1234", "end", "enter", "up", "down", "down", "left", "left", "right"]

    async def script(pilot):
        for size in ((64, 18), (170, 50), (20, 5)):
            await pilot.resize_terminal(*size)
            await press(pilot, chance.choices(keys, k=20))
        assert pilot.app.is_running

    drive(opened(name, **({"m": 64, "H": 3} if name == "linear-q" else {})), script)
