"""`rlx.draw` and `rlx draw`."""

import re
import runpy
from pathlib import Path

import drawn_models
import numpy as np
import pytest

import rlx
from rlx.cli.main import main

ROOT = Path(__file__).parents[2]
QUEUES = f"{drawn_models.__file__}:queues"


def marks(figure):
    return {text.get_position(): text.get_text() for text in figure.axes[0].texts}


def test_the_manuals_map_has_the_optimal_move_in_each_cell():
    rental = runpy.run_path(str(ROOT / "scripts" / "draw_rental.py"))["rental"](most=8, fee=1)
    solution, found = rlx.solve(rental), marks(rlx.draw(rental))
    moves = np.array(solution.actions)[solution.policy.argmax(axis=1)]
    assert {f"({y:.0f}, {x:.0f})": mark for (x, y), mark in found.items()} == dict(
        zip(solution.states, moves, strict=True)
    )
    assert int(found[0, 8]) > 0 > int(found[8, 0])


def test_a_line_shows_the_threshold_of_the_optimum():
    model = drawn_models.wear()
    solution = rlx.solve(model)
    axes = rlx.draw(model).axes[0]
    names = [tick.get_text() for tick in axes.get_yticklabels()]
    rows = dict(zip(names, axes.images[0].get_array(), strict=True))
    assert (
        rows["replace"].tolist() == solution.policy[:, solution.actions.index("replace")].tolist()
    )
    assert (np.diff(rows["replace"]) != 0).sum() == 1


def test_a_map_holds_the_other_coordinates_and_takes_names():
    names = ("first", rlx.Maths("$q_2$"), "mood")
    model = drawn_models.queues()
    figure = rlx.draw(model, names=names, axes=names[:2], state=(0, 0, "rush"), title="$5")
    solution = rlx.solve(model)
    for (x, y), mark in marks(figure).items():
        row = solution.policy[solution.states.index(f"({x:.0f}, {y:.0f}, rush)")]
        assert mark == solution.actions[row.argmax()][0]
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("first", "$q_2$")
    assert figure.get_suptitle() == "\\$5\nmood: rush"


@pytest.mark.parametrize("kind", ["map", "line", "graph", "neighbourhood", "list"])
def test_labels_stay_text(kind, tmp_path):
    states = [(r"$\oops$", 1), (r"$\oops$", 2), ("_<b>\x1b", 1), ("_<b>\x1b", 2)]
    rows = [(s, a, states[i - 1], 1, 0) for i, s in enumerate(states) for a in (r"$\no$", "_x")]
    model = rlx.from_edges(*zip(*rows, strict=True), signals={r"$\bad$": [1] * 8}, gamma=0.9)
    rlx.save_figure(rlx.draw(model, kind=kind, shade=r"$\bad$"), tmp_path / "a.svg")
    assert "oops" in (text := (tmp_path / "a.svg").read_text()) and "\x1b" not in text


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("gym:Taxi-v4", "--gamma 0.9 --shade value --state 17"),
        ("grid:size=40", "--shade hazard --policy uniform"),
        ("chain", "--horizon 5 --step 4 --shade visits"),
        ("tree", "--average --shade bias"),
        ("garnet:states=100", "--shade visits"),
        ("bandit", ""),
    ],
)
def test_the_command_prints_a_drawing_or_saves_it(spec, options, tmp_path, capsys):
    words = ["draw", spec, *options.split(), "--title", "Plan"]
    assert main(words) == 0
    assert re.match(r"Plan · .*\d+ states?.*\n.*\S", capsys.readouterr().out, re.DOTALL)
    assert main([*words, "--figure", str(tmp_path / "a.png")]) == 0
    assert (tmp_path / "a.png").stat().st_size > 5000
    assert main([*words, "--figure", str(tmp_path / "a.png")]) == 2


@pytest.mark.parametrize(
    ("spec", "options", "cause"),
    [
        (QUEUES, "--axes x1,x9", "Unknown axis 'x9'"),
        (QUEUES, "--axes x1,x1", "two different"),
        (QUEUES, "--axes x1 --kind graph", "other drawings none"),
        (QUEUES, "--names a,b", "3 coordinates"),
        (QUEUES, "--kind tree", "cannot be drawn as a tree"),
        (QUEUES, "--kind mapp", "Did you mean 'map'"),
        (QUEUES, "--shade vists", "Did you mean 'visits'"),
        (QUEUES, "--state (0,0)", "Unknown state"),
        (QUEUES, "--step 1", "Only a horizon"),
        ("chain", "--horizon 3 --step 3", "step must be"),
        (f"{drawn_models.__file__}:clinic", "--kind map", "neither numbers nor tuples"),
        ("chain", "--figure a.jpg", ".pdf, .png or .svg"),
    ],
)
def test_bad_input_names_its_cause(spec, options, cause, capsys):
    assert main(["draw", spec, *options.split()]) == 2
    assert cause in capsys.readouterr().err


def test_no_policy_is_called_optimal_where_only_a_draw_of_several_is():
    model = rlx.from_edges(
        ["here", "here", "there"],
        ["stay", "go", "stay"],
        ["here", "there", "there"],
        [1, 1, 1],
        [0, 0, 1],
        signals={"away": [0, 0, 1]},
        constraints=["away<=0.5"],
        average=True,
        start="here",
    )
    with pytest.raises(rlx.InputError, match="among 2 policies"):
        rlx.draw(model)
    for part in rlx.solve(model).parts:
        assert rlx.draw(part).get_suptitle() == "Policy"
