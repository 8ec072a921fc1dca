"""Models from `from_function`, and MODEL as `file.py:name`."""

import itertools
import json
import shlex

import pytest
from driving import field, text_after, to_field
from model_contents import by_pair, contents, successors

import rlx
from rlx.cli.main import main
from rlx.exploration.exploration import Exploration
from rlx.exploration.saving import reopen, save
from rlx.exploration.source import ModelSource
from rlx.instances import function
from rlx.solvers.support.progress import Cancelled, listening
from rlx.tui.app import ExplorerApp, Opening

CODE = """
from pathlib import Path

import rlx

Path("ran").touch()


def walk(length=3, pay: float = 1, gamma=0.5, lazy=False, unit="m", table=None):
    def successors(n):
        if n < length:
            yield "on", n + 1, 1, pay
            yield "wait", n, 1, 0

    print("building")
    return rlx.from_function(successors, 0, gamma=gamma)


def undecided():
    return rlx.from_function(lambda n: [(0, 0, 1, 1)], 0)


def broken():
    return 1 / 0


def successors(state):
    yield 0, state, 1, 0


def table():
    return [{"state": 0, "next_state": 0, "probability": 1, "cost": 2}]
"""


@pytest.fixture(autouse=True)
def in_a_folder_with_the_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(CODE)


def queues(state):
    first, second = state
    if first < 2:
        yield "admit", (first + 1, second), 0.5, 1
        yield "admit", (first, 1), 0.5, 3, {"risk": 2}
        yield "admit", (first, 99), 0, 0
        yield "refuse", state, 1, 0


def test_the_reachable_states_are_found():
    model = rlx.from_function(queues, start=(0, 0), gamma=0.9, constraints="risk<=1")
    states = list(itertools.product(range(3), range(2)))
    rows = [(state, *row[:4], row[4:] and 2) for state in states for row in queues(state) if row[2]]
    *columns, risk = zip(*rows, strict=True)
    options = {"gamma": 0.9, "start": (0, 0), "constraints": "risk<=1"}
    by_hand = rlx.from_edges(*columns, signals={"risk": [it or 0 for it in risk]}, **options)
    assert contents(model) == contents(by_hand)
    assert list(model.dynamics.state_labels) == list(map(str, states))


@pytest.mark.parametrize("other", [(10, 0), (-1, 0), (True, 0), (2**70, 0), (0.5, 1), (1,), "x"])
def test_labels_are_those_of_from_edges(other):
    states = [(2, 1), other, (2, 10), (2, 2)]
    model = rlx.from_function(lambda s: [(0, (2, 2), 1, 0)], (2, 1), states=states, gamma=0.9)
    by_hand = rlx.from_edges(states, [0] * 4, [(2, 2)] * 4, 1, 0, gamma=0.9)
    assert list(model.dynamics.state_labels) == list(by_hand.dynamics.state_labels)


def test_several_starts_and_further_states():
    model = rlx.from_function(queues, {(1, 1): 0.25, (1, 0): 0.75}, states=[(2, 5)], gamma=0.9)
    assert model.start.tolist() == [0.75, 0.25, 0, 0, 0]


def test_a_signal_that_first_comes_late_is_0_before():
    def count(n):
        return [("on", n + 1, 1, 0, *[{"late": n}] * (n >= 29_999))] if n < 30_000 else None

    model = rlx.from_function(count, 0, gamma=0.9)
    assert {k: v for k, v in by_pair(model, model.signals["late"]).items() if v} == {
        ("29999", "on"): 29_999
    }
    assert successors(model)["12345", "on"] == {"12346": 1}


def test_an_endless_function_shows_progress_and_stops_at_the_limit(monkeypatch):
    def endless(n):
        yield "on", n + 1, 1, 0

    def cancel(task, _):
        assert "2,001 so far" in task
        raise Cancelled

    with listening(cancel), pytest.raises(Cancelled):
        rlx.from_function(endless, 0, gamma=0.9)
    monkeypatch.setattr(function, "MOST_STATES", 1000)
    monkeypatch.setattr(function, "MOST_TRANSITIONS", 30_000)
    with pytest.raises(rlx.InputError, match="more than 1,000 states"):
        rlx.from_function(endless, 0, gamma=0.9)
    with pytest.raises(rlx.InputError, match="more than 30,000 transitions"):
        rlx.from_function(lambda _: itertools.repeat((0, 0, 1, 0)), 0, gamma=0.9)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("go", 0, 1)], "It must yield"),
        ([5], "It must yield"),
        ([("go", 0, "likely", 0)], "It must yield"),
        ([("go", 0, 1, None)], "reward of going to '0' is nan"),
        ([("go", 0, 1, 0, True)], "It must yield"),
        ([("go", [0], 1, 0)], "numbers, texts or tuples, not '.0.'"),
        ([("go", "0", 1, 0)], "Two different states have the label '0'"),
        ([("go", 0, 0.5, 0)], "state '0', action 'go', the probability sums to 0.5"),
        ([], "yields nothing"),
    ],
)
def test_mistakes_are_named(rows, message):
    with pytest.raises(rlx.InputError, match=message):
        rlx.from_function(lambda _: rows, 0, gamma=0.9)


def test_a_function_is_a_model_with_parameters(capsys):
    assert main(["solve", "mine.py:walk:length=2,pay=1.5,lazy=True", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["value"] == pytest.approx(1.5 + 0.75)
    assert rlx.load("mine.py:table", gamma=0.5, minimize="cost").reward.tolist() == [-2]


@pytest.mark.parametrize(
    ("spec", "names"),
    [
        ("chain:length=4", ["length", "slip", "share"]),
        ("mine.py:walk:length=4", ["length", "pay", "gamma", "lazy", "unit"]),
    ],
)
def test_parameters_are_listed_and_replaced_alike(spec, names):
    declared = rlx.model_parameters(spec)
    assert ([each.name for each in declared], declared[0].default) == (names, 4)
    other = rlx.load(spec, parameters={"length": 9})
    assert contents(other) == contents(rlx.load(spec.replace("4", "9")))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mine.py:wlak", "Did you mean 'walk'"),
        ("mine.py:walk:size=2", "Unknown parameter 'size'"),
        ("mine.py:walk:length=2.5", "length must be a whole number"),
        ("mine.py:broken", "failed at line 24: ZeroDivisionError"),
        ("mine.py:successors", "It must return the model"),
        ("mine.py:undecided", "the function itself must give that, as gamma="),
    ],
)
def test_refusals(spec, message):
    with pytest.raises(rlx.InputError, match=message):
        rlx.load(spec, gamma=0.9)


def test_a_parameter_is_a_field_and_goes_into_the_command():
    app = ExplorerApp(Opening("mine.py:walk"))
    text = text_after(app, *field("length", "6"), "y")
    assert shlex.split(app.clipboard)[2] == "mine.py:walk:length=6", text
    assert app.page.edits.exploration.model.dynamics.state_count == 7


def test_a_saved_exploration_runs_its_code_only_with_consent(tmp_path):
    save(Exploration.begin(ModelSource.open("mine.py:walk:length=5")), "a.rlx")
    (tmp_path / "ran").unlink()
    saved = reopen("a.rlx")
    assert "mine.py:walk:length=5" in saved.command()
    assert saved.source.with_start("1").with_parameter("gamma", 0.7).model.gamma == 0.7
    with pytest.raises(rlx.InputError, match="never runs code"):
        saved.source.with_own_parameter("length", 6)
    there_and_back = "p", to_field("gamma"), ["left", "right"], "escape"
    every_view = *"1234", "y", "escape", "r", "U"
    text_after(ExplorerApp(Opening("a.rlx")), "R", "enter", *there_and_back, *every_view)
    assert not (tmp_path / "ran").exists()
    assert "Reloaded" in text_after(ExplorerApp(Opening("a.rlx")), "R", "down", "enter")
    assert (tmp_path / "ran").exists()
