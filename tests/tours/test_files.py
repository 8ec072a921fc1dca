"""A lecturer's own tour: what is read, and what is refused."""

import re

import pytest

import rlx
from rlx.cli.main import main
from rlx.cli.tours.files import MOST_STOPS, built_in_tours, open_tour
from rlx.solvers.support.errors import InputError

TOUR = """\
# Café

A summary.

## Two runs

    rlx compare chain --method npg-pd --method rpg-pd \\
        --eta 0.1 --steps 30 --chart "Phase portrait"

The price λ swings,
and then settles.

A second paragraph.

## The lab

    rlx limits needle:H=3 --seed 2 --steps 4

A needle.
"""
CODE = "open('ran', 'w')\nclass Mine: pass\ndef walk(): pass\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def opened(folder, content):
    path = folder / "tour.md"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return open_tour(str(path))


def with_command(command):
    return f"# Title\n\n## Good\nrlx\n\n## Bad\n\n    {command}\n\nText.\n"


@pytest.mark.parametrize(
    "content",
    [
        TOUR,
        TOUR.encode("utf-8-sig"),
        TOUR.encode("utf-16"),
        TOUR.replace("\n", "\r\n"),
        TOUR.replace("\n", "  \n").replace("    ", "\t"),
        "\n\n" + TOUR.rstrip(),
        TOUR.replace('"Phase portrait"', "“Phase portrait”").replace(" --seed", " –seed"),
        TOUR.replace("    rlx limits", "```console\n$ rlx limits").replace("s 4", "s 4\n```"),
        TOUR.replace("    rlx limits", "`rlx limits").replace("s 4", "s 4`"),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "spaces", "ends", "autocorrected", "fenced", "ticks"],
)
def test_a_tour_is_read_as_people_save_it(tmp_path, content):
    tour = opened(tmp_path, content)
    assert (tour.title, tour.summary) == ("Café", "A summary.")
    assert [(stop.heading, stop.text) for stop in tour.stops] == [
        ("Two runs", "The price λ swings, and then settles.\nA second paragraph."),
        ("The lab", "A needle."),
    ]
    runs, lab = (stop.scene() for stop in tour.stops)
    assert (runs.view, runs.t, runs.chart) == ("Compare", 30, 0)
    assert [run.config.method.name for run in runs.exploration.runs] == ["npg-pd", "rpg-pd"]
    assert (lab.settings.values["H"], lab.settings.seed, lab.t) == (3, 2, 4)


def test_a_stop_shows_the_run_that_its_command_makes(tmp_path):
    command = "rlx run tree:depth=2 --method pid --eta 0.2 --steps 25 --state 3 --view inspect"
    scene = opened(tmp_path, with_command(command)).stops[1].scene()
    scene.exploration.seek(scene.t)
    expected = rlx.run("tree:depth=2", "pid", eta=0.2, steps=25)["value"][-1]
    assert (scene.exploration.current.row["value"], scene.state) == (expected, 3)


@pytest.mark.parametrize("name", ["orbit", "noise", "features"])
def test_the_command_that_y_copies_makes_a_stop(tmp_path, name):
    for stop in [each for each in built_in_tours()[name].stops if each.scene][:4]:
        shown = stop.scene().exploration
        shown.seek(5)
        again = opened(tmp_path, with_command(shown.command())).stops[1].scene()
        again.exploration.seek(again.t)
        assert again.exploration.current.row["value"] == shown.current.row["value"]


def test_a_prediction_makes_two_stops_and_the_first_has_not_run(tmp_path):
    text = "# T\n## Ask\nrlx run chain --steps 40 --chart phi\n\nLook.\n\nPredict: up?\n\nNo."
    question, answer = opened(tmp_path, text).stops
    assert (question.text, question.asks) == ("Look.\nPredict: up?", True)
    assert (answer.text, answer.asks) == ("No.", False)
    before, after = question.scene(), answer.scene()
    assert (before.t, before.exploration.furthest_step, after.t) == (0, 0, 40)
    assert before.chart == after.chart


@pytest.mark.parametrize(
    "command", ["rlx run chain --view Answer", "rlx limits needle --chart Suc"]
)
def test_a_prediction_hides_a_scene_that_has_no_steps_to_hold_back(tmp_path, command):
    question, answer = opened(tmp_path, f"# T\n## Ask\n{command}\n\nPredict: what?").stops
    assert question.scene().panes == () != answer.scene().panes
    assert answer.text == question.text


@pytest.mark.parametrize(
    "shown",
    [
        *(f"--view {view}" for view in ("Run", "Inspect", "Proof", "Compare", "Sweep", "Answer")),
        *(f"--view {view}" for view in ("Frontier", "Model", "Episode", "Drawing")),
        *(f"--chart '{chart}'" for chart in ("KL gap", "λ gap", "Potential", "Value", "Slack")),
        *(f"--view Proof --chart {chart}" for chart in ("Φ", "Violation")),
        "--view Inspect --chart From",
        "--view Compare --chart 'Phase portrait'",
    ],
)
def test_the_views_and_charts_of_earlier_releases_keep_their_names(tmp_path, shown):
    assert (
        opened(tmp_path, with_command(f"rlx run chain --steps 5 {shown}")).stops[1].scene().t == 5
    )


def test_a_models_file_is_found_beside_the_tour(tmp_path):
    (folder := tmp_path / "week 1").mkdir()
    (folder / "m.csv").write_text("state,action,next_state,probability,reward\na,go,a,1,2\n")
    scene = opened(folder, with_command("rlx run m.csv --gamma 0.5")).stops[1].scene()
    assert scene.exploration.current.row["value"] == pytest.approx(4)


@pytest.mark.parametrize(
    "command",
    [
        "rlx run mine.py:walk",
        "rlx run mine:walk",
        "rlx run chain --method mine.py:Mine",
        "rlx run chain --method mine:Mine",
        "rlx compare chain --method rpg-pd --method mine:Mine",
        "rlx limits needle:learner=mine.py:Mine",
        "rlx limits needle:learner=mine.py:Mine,H=3",
        "rlx limits needle:learner=mine:Mine",
        "rlx run gym:mine:Walk-v0",
    ],
)
def test_a_tour_runs_no_code(tmp_path, command):
    (tmp_path / "mine.py").write_text(CODE)
    with pytest.raises(InputError, match=r"line 8: (A tour runs no code|There is no|Unknown)"):
        opened(tmp_path, with_command(command))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("", 1, "needs a title"),
        ("Notes\n# Title", 1, "begins with its title"),
        ("# Title\n\n## Stop\n\n", 3, "needs a text, or a command"),
        ("# Title\n## Stop\nrlx run chain\n\nrlx run tree", 5, "one command"),
        ("# Title\n## Stop\nrlx\n" + "word " * 200, 2, "Make two stops"),
        ("# Title\n" + "## Stop\nrlx\n" * (MOST_STOPS + 1), 2 * MOST_STOPS + 2, "at most"),
        (with_command("rlx run chian"), 8, "chain"),
        (with_command("rlx run missing.csv"), 8, "missing.csv"),
        (with_command("rlx run chain --eta -1"), 8, "eta"),
        (with_command("rlx run chain --view Prof"), 8, "Proof"),
        (with_command("rlx run chain --chart nothing"), 8, "chart"),
        (with_command("rlx run chain --pane polcy"), 8, "policy"),
        (with_command("rlx limits offline --part Feature"), 8, "Features"),
        (with_command("rlx limits offline --view Proof"), 8, "Problem"),
        (with_command("rlx run chain --logged-episodes 0"), 8, "logged-episodes"),
        (with_command("rlx run chain --state 99"), 8, "99"),
        (with_command("rlx run chain --output x.csv"), 8, "writes files"),
        (with_command("rlx run chain --chart 'Phase"), 8, "not complete"),
        (with_command("rlx export chain x.csv"), 8, "not rlx export"),
        (with_command("rlx limits needle:H=99"), 8, "H"),
    ],
    ids=lambda each: str(each)[-40:],
)
def test_a_bad_tour_is_refused_with_its_line(tmp_path, content, line, cause):
    with pytest.raises(InputError, match=rf"tour.md, line {line}: .*{re.escape(cause)}"):
        opened(tmp_path, content)
    assert [path.name for path in tmp_path.iterdir()] == ["tour.md"]


def test_escapes_in_a_tour_do_not_reach_the_terminal(tmp_path):
    tour = opened(tmp_path, "# A\x1b[2J\n\x1b[1m\n## B\x1b[2J\nrlx\n[bold]C\x1b]0;x\x07")
    (stop,) = tour.stops
    assert "[bold]C" in stop.text
    assert (tour.title + tour.summary + stop.heading + stop.text).isprintable()


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--tour", "orbits"], "orbit"), (["tree", "--tour", "orbit"], "brings its own models")],
)
def test_the_command_says_what_is_wrong(capsys, words, cause):
    assert main(words) == 2
    assert cause in capsys.readouterr().err
