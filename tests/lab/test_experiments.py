"""Whole experiments through the Python API."""

import json
import re
import subprocess
import sys
from functools import cache
from itertools import product

import numpy as np
import pytest
from lab_reference import study

import rlx
from rlx.export.table import strict
from rlx.lab.curves import curves_of
from rlx.lab.entry import ExperimentOptions
from rlx.lab.needle import NeedleGame
from rlx.lab.registry import EXPERIMENTS
from rlx.lab.report import read_spec, stream
from rlx.solvers.support.progress import Cancelled, listening
from rlx.tui.kit.canvas import Canvas
from rlx.tui.lab.illustrations import description_lines
from rlx.tui.lab.panes import RunPane
from rlx.tui.lab.session import Moment
from rlx.tui.lab.settings import Settings

finished = cache(rlx.limits)
ONLINE, NO_GAP = "linear-q:n=1,runs=300", "linear-q:setting=a,H=4,runs=300"


def curve(spec, label, title=None):
    """By its label without the count of runs."""
    charts = [chart for chart in finished(spec).charts if title in (None, chart.title)]
    curves = [each for chart in charts for each in curves_of(chart)]
    return [each for each in curves if f"{each.name}: {each.kind}" == label]


@pytest.mark.parametrize(
    ("spec", "simulated", "exact"),
    [
        ("occam", "2^64 inputs", "mean: exact"),
        ("occam", "2^1024 inputs", "mean: exact"),
        ("occam:K=9,bits=11,eta=0.1,N=30", "2^11 inputs", "mean: exact"),
        ("importance", "S = 8", "value: exact"),
        ("importance", "S = 1,000,000", "value: exact"),
        ("needle", "sweep", "ceiling: bound"),
        ("needle", "random", "random: exact"),
        ("needle:A=3,H=2", "sweep", "ceiling: bound"),
        ("offline:d=6,H=3,world=0", "optimal-test", "optimal-test: exact"),
        (NO_GAP, "sweep", "sweep: exact"),
        ("linear-policy:runs=300", "sweep", "ceiling: bound"),
        ("linear-policy:runs=300", "random", "random: exact"),
        ("completeness", "hard", "hard: exact"),
        ("completeness", "twin", "twin: exact"),
        ("imitation", "cloning", "cloning: exact"),
        ("imitation:A=3,H=4", "cloning", "cloning: exact"),
    ],
)
def test_simulated_curves_lie_within_five_errors(spec, simulated, exact):
    runs, known = curve(spec, f"{simulated}: simulated")[0], curve(spec, exact)[0]
    assert (np.abs(runs.y - np.interp(runs.x, known.x, known.y)) <= 5 * runs.error).all()


@pytest.mark.parametrize("spec", ["offline:control=on", "offline:d=6,H=3,world=0"])
def test_lspe_has_its_exact_error_and_stays_under_the_ceiling(spec):
    (runs,), (known,) = (
        curve(spec, "lspe: simulated", "Error by layer"),
        curve(spec, "deviation: exact"),
    )
    assert (np.abs(runs.y - known.y) <= 5 * runs.error).all()
    (runs,), (ceiling,) = curve(spec, "lspe: simulated", "Success"), curve(spec, "ceiling: bound")
    assert (runs.y <= ceiling.y + 5 * runs.error).all()
    (exact,) = curve(spec, "lspe: exact", "Success")
    assert (np.abs(runs.y - exact.y) <= 5 * runs.error).all() and (exact.y <= ceiling.y).all()


def test_the_default_rollouts_meet_the_premise_of_their_proof_and_fewer_do_not():
    default, few = (rlx.limits("linear-q:setting=c,runs=100", n=n).figures for n in (None, 500))
    assert (default["premise"].value, default["rollout_success"].value) == (1, 1)
    assert (few["premise"].value, few["rollout_success"].value) == (0, 1)
    assert "not below" not in "".join(step.text for step in run_steps("linear-q:setting=c"))


def test_the_costs_cross_once():
    (needed,), (enough,) = (curve(ONLINE, f"{name}: bound", "Cost") for name in ("a and b", "c"))
    assert (needed.direction, enough.direction) == ("≥", "≤")
    assert ((needed.y > enough.y) == (needed.x > 2100)).all()


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_bound_and_nothing_else_has_a_direction(name):
    report = finished(ONLINE if name == "linear-q" else name)
    curves = [each for chart in report.charts for each in curves_of(chart)]
    for each in (*report.figures.values(), *curves):
        assert (each.direction in ("≤", "≥")) == (each.kind == "bound")


def run_steps(spec):
    """Every step of a short run, or four of a long one."""
    run = study(spec).stepped_run()
    steps = range(run.steps + 1) if run.steps <= 40 else (0, 1, run.steps // 2, run.steps)
    return [run.at(t, True) for t in steps]


def drawn(spec, step, size):
    """The text of the pane of one run."""
    experiment, values = read_spec(spec, {})
    built, canvas = study(spec), Canvas(*size)
    pane, run = RunPane(lambda cell, leaves: None), built.stepped_run()
    pane.moment = Moment(Settings(experiment, values), built, {}, "", run.about, "", 1, step, False)
    pane.draw(canvas)
    return " ".join(" ".join(row[1:-1] for row in canvas.text().split("\n")).split())


@pytest.mark.parametrize(
    "spec",
    [
        *EXPERIMENTS,
        "offline:control=on",
        "offline:d=32,H=5",
        "offline:d=4,H=20",
        "completeness:d=6,H=12",
        "linear-q:setting=a",
        "linear-q:setting=a,m=64,learner=probe,budget=6400",
        "linear-q:setting=c,m=64",
        "linear-policy:learner=perceptron",
    ],
)
def test_at_80_by_24_nothing_is_cut_off(spec):
    canvas = Canvas(76, 60)
    canvas.write_lines(description_lines(study(spec).description(), 76, 19))
    first_page = "".join(canvas.text().split("\n")[:19])
    assert "Task" in first_page
    assert not re.search("[^─]…", canvas.text())
    steps = run_steps(spec)
    for step in (*steps[:2], steps[len(steps) // 2], steps[-1]):
        text = drawn(spec, step, (52, 20))
        assert step.text in text
        assert not re.search(r"\S…", text)


def test_the_drawing_of_offline_is_enough_to_rebuild_it():
    """Its rewards and features are read off the text, and must give the instance's."""
    built = study("offline")
    parts = built.description()
    r = 1 / int(re.search(r"r = 1/(\d+)", parts["Hidden"][0])[1])
    at_x = [float(x) * r for x in re.findall(r"(\d+) r", parts["Rewards"][0].lines[2])]
    assert at_x == built.instance.rewards[:, -1].tolist()
    vectors = [re.search(r"\((.*)\)", row[2])[1] for row in parts["Features"][0].rows]
    written = [[float(x) for x in each.split()] for each in vectors]
    assert written == built.instance.features[[0, 0, -1], [0, 1, 0]].tolist()


def test_the_options_of_limits_are_the_experiments_parameters():
    names = {each.name for experiment in EXPERIMENTS.values() for each in experiment.parameters}
    assert set(ExperimentOptions.__annotations__) == names


def test_a_report_reads_well_in_print_and_in_a_notebook():
    report = finished("needle")
    assert "any learner's success" in str(report) and "all 6 checks pass" in str(report)
    assert "<table>" in report._repr_html_()


@pytest.mark.parametrize("spec", ["offline:control=on", "offline:d=4,H=2,control=on"])
def test_simulated_losses_of_the_first_choice(spec):
    (losses,) = (chart for chart in finished(spec).charts if chart.title == "Loss in control")
    test, lspe, test_runs, lspe_runs = losses.series
    for known, runs in ((test, test_runs), (lspe, lspe_runs)):
        assert (np.abs(runs.y - known.y) <= 5 * runs.error).all()


@pytest.mark.parametrize(
    ("spec", "key", "expected"),
    [
        ("importance:N=64,runs=1000", "best_seen", 0.6350134757561),
        ("importance", "estimate", 6),
        ("needle", "queries_to_hit", 128.5),
        ("offline:control=on", "test_false_alarms", 0.1),
        (ONLINE, "random_success", 0.22),
        (ONLINE, "survivor_success", 0.40),
        (NO_GAP, "probe_success", 0.78),
    ],
)
def test_simulated_figures(spec, key, expected):
    figure = finished(spec).figures[key]
    assert abs(figure.value - expected) <= 5 * figure.error < 0.3 * max(expected, 0.5)


@pytest.mark.parametrize("name", ["survivor", "random"])
def test_online_learners_stay_under_the_ceiling(name):
    runs, ceiling = curve(ONLINE, f"{name}: simulated")[0], curve(ONLINE, "ceiling: bound")[0]
    assert (runs.y <= ceiling.y[runs.x.astype(int)] + 5 * runs.error).all()


@pytest.mark.parametrize(
    "spec",
    [
        "occam:K=2,bits=2,eta=0.49,N=1,delta=5e-324,eps=1e-6",
        "occam:K=64,bits=1024,N=5000",
        "importance:A=4,H=1,S=2,N=1",
        "importance:H=12,S=1000000,N=20",
        "needle:H=1,q=0",
        "needle:A=4,H=6,q=4096,learner=random",
        "offline:d=4,H=2,n=1,world=0,control=on",
        "offline:d=32,H=5,n=10000000,control=on",
        "linear-q:setting=a,m=64,H=2,budget=0",
        "linear-q:setting=a,m=64,H=40,budget=1000000",
        "linear-q:setting=a,m=64,H=3,learner=probe,budget=6400",
        "linear-q:setting=a,m=64,H=3,learner=probe",
        "linear-q:setting=b,m=64,H=2,budget=2000",
        "linear-q:setting=b,m=64,H=3,budget=0,learner=random",
        "linear-q:setting=c,m=64,H=4,n=1",
        "linear-q:setting=c,m=128,H=2,learner=probe",
        "linear-policy:H=2,q=0",
        "linear-policy:H=11,learner=perceptron",
        "completeness:d=4,H=20,n=1,r=0",
        "completeness:d=6,H=2,n=10000000,r=1",
        "imitation:H=1,n=1,eta=0",
        "imitation:H=12,n=99,eta=0.45",
    ],
)
def test_corners(spec):
    report = rlx.limits(spec, runs=10)
    assert report.passed
    assert "null" not in json.dumps(strict([each.value for each in report.figures.values()]))
    for chart in report.charts:
        assert all(
            np.isfinite(each.y).all() and len(each.x) == len(each.y) for each in chart.series
        )
    steps = run_steps(spec)
    for step, size in product((*steps[:2], steps[-1]), [(36, 14), (112, 20)]):
        assert step.text in drawn(spec, step, size)
    for width, height in ((60, 13), (76, 19), (186, 45)):
        assert description_lines(study(spec).description(), width, height)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_one_seed_gives_one_result_however_it_is_reached(name):
    spec = name + (":m=64,H=3,runs=110" if name == "linear-q" else ":runs=110")
    streamed = study(spec, seed=7)
    for report in stream(EXPERIMENTS[name], streamed):
        streamed.stepped_run()
        record = strict(report.record())
    assert report.done == 1
    assert report.passed
    assert record == strict(rlx.limits(spec, seed=7).record())
    assert record["charts"] != strict(rlx.limits(spec, seed=8).record())["charts"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("nedle", "Did you mean 'needle'"),
        ("needle:h=3", "Did you mean 'H'"),
        ("needle:H=13", "from 1 to 12"),
        ("needle:H=nan", "from 1 to 12"),
        ("needle:A=3,H=8", "from 1 to 7, not 8: A\\^H is at most 4,096"),
        ("needle:H=3,q=9", "from 0 to 8"),
        ("needle:seed=3", "seed=N"),
        ("occam:bits=8", "from 16 to 1,024"),
        ("importance:A=4,H=7", "from 1 to 6"),
        ("offline:d=7", "even"),
        ("offline:H=11", "from 2 to 10"),
        ("linear-q:m=100", "64, 128"),
        ("linear-q:budget=2001", "from 0 to 2,000"),
        ("linear-q:setting=c,learner=sweep", "one of design-rollouts, probe"),
        ("imitation:A=3,eta=0.1", "only if A = 2"),
        ("imitation:n=4", "odd"),
    ],
)
def test_refusals_name_the_limit(spec, message):
    with pytest.raises(rlx.InputError, match=message):
        rlx.limits(spec)


def test_defaults_give_way_to_joint_limits():
    assert read_spec("needle:H=6", {})[1]["q"] == 64
    assert read_spec("imitation:A=5", {})[1].items() >= {"A": 5, "H": 5, "n": 9, "eta": 0}.items()
    assert read_spec("linear-q", {"setting": "c"})[1]["learner"] == "design-rollouts"
    with pytest.raises(rlx.InputError, match="twice"):
        rlx.limits("needle:H=6", H=5)


def test_a_run_can_be_cancelled():
    def cancel(task, fraction):
        if fraction:
            raise Cancelled

    with listening(cancel), pytest.raises(Cancelled):
        rlx.limits("needle")


def test_the_user_as_learner_gets_the_budget_and_one_guess():
    wins = 0
    for round in range(40):
        game = NeedleGame(study("needle:H=2,q=1"), round)
        while not game.over:
            assert game.shown().pictures[0].hidden is None
            game.pick()
        assert game.queries == 1
        assert ("wrong" in game.shown().text) == (game.shown().pictures[0].hidden > 1)
        wins += "wrong" not in game.shown().text
    assert 10 <= wins <= 30


def test_importing_rlx_loads_no_experiment():
    code = "import rlx, sys; print({'rlx.lab.registry', 'networkx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_runs_that_never_play_the_best_policy_do_not_claim_certainty():
    estimate = rlx.limits("importance", H=12, N=10).figures["estimate"]
    assert estimate.error == pytest.approx(12 * (4095 / 10 / 200) ** 0.5)
    assert abs(estimate.value - 12) < 5 * estimate.error
