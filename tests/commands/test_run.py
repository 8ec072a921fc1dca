import csv
import io
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import own_methods
import pytest
from processes import RLX

import rlx
from rlx.cli.main import main
from rlx.comparing.entries import method_spec
from rlx.exploration.exploration import Exploration
from rlx.exploration.source import ModelSource
from rlx.running import run_config
from rlx.solvers.methods import METHODS
from rlx.solvers.running.config import RunConfig


@pytest.fixture
def command(capsys):
    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def test_json_rows_have_the_fixed_names(command):
    status, out, err = command("run bandit --eta 0.25 --tau 0.1 --steps 10 --every 4 --format json")
    rows = strict_json(out)["rows"]
    assert (status, [row["t"] for row in rows]) == (0, [0, 4, 8, 10])
    assert list(rows[-1])[:7] == ["t", "value", "slack", "lambda", "kl", "lambda_gap", "phi"]
    assert rows[-1]["lambda"] == pytest.approx([0.5292785828, 0.186759921246])
    assert "start: 0" in err


def test_a_run_says_how_near_the_optimum_it_came(command):
    _, out, _ = command("run chain --steps 0")
    first, best = rlx.run("chain", steps=0)["value"][0], rlx.solve("chain").value
    assert (
        f"is {100 * (1 - first / best):.3g}% below the optimum {best:.4g}; " in out.split("\n")[0]
    )


def test_the_table_has_a_dozen_rows_unless_every_is_given(command):
    short, whole = (command("run chain --steps 200" + x)[1] for x in ("", " --every 1"))
    assert [line.split()[0] for line in short.splitlines()[-11:]] == [
        str(20 * i) for i in range(11)
    ]
    assert len(whole.splitlines()) == len(short.splitlines()) + 190


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ("", "newton-pd"),
        ("--seed 3 --initial random --iterate average", "newton-pd"),
        ("--eta-dual 0.1", "rpg-pd"),
        ("--change 1:tau=0.1", "rpg-pd"),
        ("--preset tuned", "rpg-pd"),
        ("--feedback rollouts", "rpg-pd"),
        ("--features groups", "rpg-pd"),
    ],
)
def test_a_users_model_gets_newton_pd_unless_they_tune_or_learn(command, tmp_path, options, method):
    rlx.write_model(rlx.load("tree"), tmp_path / "mine.csv")
    line = f"run {tmp_path}/mine.csv --gamma 0.9 --start 0 --steps 2 --format json {options}"
    assert strict_json(command(line)[1])["params"]["method"] == method


FAULTS = Path(__file__).parents[1] / "cases" / "faults"
CASES = json.loads((FAULTS / "cases.json").read_text())


@pytest.mark.parametrize("case", [each for each in CASES if each["kind"] == "default run"])
def test_the_default_run_ends_at_the_optimum(command, case, monkeypatch):
    monkeypatch.chdir(FAULTS)
    status, out, err = command(case["command"] + " --every 1000 --format json")
    assert strict_json(out)["rows"][-1]["value"] == pytest.approx(case["value"], rel=1e-8)
    assert status == 0 and "is at the optimum" in err and "infeasible" not in err


def test_the_explorer_chooses_the_method_for_each_model_until_one_is_named(tmp_path):
    rlx.write_model(rlx.load("tree"), tmp_path / "mine.csv")
    mine = ModelSource.open(f"{tmp_path}/mine.csv", gamma=0.9, start="0")
    first = Exploration.begin(ModelSource.open("chain"))
    second = first.with_source(mine)
    named = first.with_method(METHODS["rpg-pd"]).with_source(mine)
    stages = first, second, second.with_source(first.source), named
    names = [each.current.config.method.name for each in stages]
    assert names == ["rpg-pd", "newton-pd", "rpg-pd", "rpg-pd"]
    assert rlx.run(mine.model, steps=0).params["method"] == "newton-pd"


def test_a_result_is_printed_though_its_file_appeared_meanwhile(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    squatting = "from own_methods import Plain\nclass Mine(Plain):\n    def init(self, *given):\n"
    squatting += "        open('out.csv', 'a').close()\n        return super().init(*given)\n"
    (tmp_path / "mine.py").write_text(squatting)
    status, out, err = command("run chain --method mine.py:Mine --steps 2 --output out.csv")
    assert (status, len(out.splitlines())) == (2, 6)
    assert "out.csv exists" in err


def test_what_overflows_is_null(command):
    _, out, _ = command("run chain --eta 1e6 --steps 200 --format json")
    assert strict_json(out)["rows"][-1]["value"] is None


def test_csv_has_full_precision(command):
    _, out, _ = command("run tree --steps 3 --format csv")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [float(row["slack_risk"]) for row in rows] == rlx.run("tree", steps=3)["slack"][
        :, 0
    ].tolist()


def test_the_printed_values_repeat_the_run(command):
    _, out, err = command("run garnet --preset tuned --steps 20 --format csv")
    options = err.partition("tuned: ")[2].splitlines()[0]
    assert command(f"run garnet {options} --steps 20 --format csv")[1] == out


def test_a_copied_command_repeats_an_exploration(command):
    source = ModelSource.open("garnet:states=5", gamma=0.8, start="2", constraints=["cost2<=0.7"])
    exploration = Exploration.begin(source, RunConfig(METHODS["rpg-pd"], iterate="average"))
    for t, name, value in ((5, "tau_dual", 0), (9, "eta_dual", (0.1, 0.2)), (9, "tau", 0.4)):
        exploration.seek(t)
        exploration.set_parameter(name, value)
    exploration.seek(30)
    _, out, _ = command(exploration.command().removeprefix("rlx ") + " --format json")
    assert strict_json(out)["rows"][-1]["phi"] == exploration.current.row["phi"]


def test_a_copied_command_repeats_a_run_that_learns(command, tmp_path):
    np.save(tmp_path / "my phi.npy", np.arange(24.0).reshape(6, 2, 2) ** 2)
    for features in (tmp_path / "my phi.npy", "random:d=3,seed=4"):
        options = {"features": features, "initial": "random", "tau": "0.3 * 0.99^t", "seed": 3}
        config = run_config("rpg-pd", feedback="episodes", **options)
        exploration = Exploration.begin(ModelSource.open("chain"), config)
        exploration.seek(10)
        exploration.set_parameter("samples", 5)
        exploration.set_parameter("eta", "0.5/t^0.5")
        exploration.seek(30)
        regret = exploration.current.row["strong_regret"]
        _, out, err = command(exploration.command().removeprefix("rlx ") + " --format json")
        assert strict_json(out)["rows"][-1]["strong_regret"] == regret
        assert "The fit misses" in err
        spec = shlex.quote(method_spec(exploration.current.run, 30))
        _, out, _ = command(f"compare chain --method {spec} --steps 30 --format json")
        assert strict_json(out)["runs"][0]["final"]["strong_regret"] == regret


def test_people_get_the_columns_that_matter_and_those_they_ask_for(command, tmp_path):
    line = f"run chain --feedback rollouts --steps 5 --metric weak_regret --figure {tmp_path}/a.svg"
    status, out, _ = command(line + " --against samples")
    assert status == 0 and out.splitlines()[-7].split()[-2:] == ["strong_violation", "weak_regret"]
    assert "Weak regret" in (tmp_path / "a.svg").read_text()


def test_an_own_method_may_call_its_parameters_as_the_feedback_does(command):
    line = f"run chain --method {own_methods.__file__}:Namesakes --seed 0.25 --bonus -1 --steps 1"
    params = strict_json(command(line + " --format json")[1])["params"]
    assert (params["seed"], params["bonus"], params["samples"]) == (0.25, -1, 3)


def test_an_own_method_brings_its_own_flags_and_prints_aside(command):
    line = f"run --method {own_methods.__file__}:Noisy --steps 2 --format json"
    assert strict_json(command(line + " --decay 0.5 chain")[1])["params"]["decay"] == 0.5


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("run chian", 2, "Did you mean 'chain'"),
        ("slove chain", 2, "Did you mean 'solve'"),
        ("run chain --method rpgpd", 2, "Did you mean 'rpg-pd'"),
        ("run chain --eta nan", 2, "eta must be a number above 0"),
        ("run chain --eta -0.1", 2, "eta must be a number above 0"),
        ("run chain --eta -1e-3", 2, "eta must be a number above 0"),
        ("run chain --gamma 1.5", 2, "gamma must be"),
        ("run chain --steps -1", 2, "steps must be"),
        ("run chain --steps 1e8", 2, "--every"),
        ("run chain --method npg-pd --tau 0.1", 2, "npg-pd has no tau"),
        ("run chain --kp 1", 2, "Unknown parameter 'kp'"),
        ("run chain --eta-dual [1,2]", 2, "one for each constraint"),
        ("run chain --change 5", 2, "50:eta=0.1"),
        (f"run chain --output {'x' * 300}.csv", 2, "Cannot write"),
        ("run chain --output a.csv --policy a.csv", 2, "the same file"),
        ("sweep chain --steps 1e9 --output a.txt", 2, ".csv or .json"),
        ("run chain --method pid --method dual", 2, "--method is given twice"),
        ("chain --method pid --method dual", 2, "--method is given twice"),
        ("run chain --metric regret", 2, "Unknown metric"),
        ("run chain --against samples", 2, "draw no samples"),
        ("run chain --initial absent.csv", 2, "There is no file absent.csv"),
        ("run chain --bogus", 2, "--bogus"),
        ("run chain --constraint effort<=-1", 3, "0 to 10"),
        ("sweep chain --eta 0.1,1 --constraint effort<=-1", 3, "0 to 10"),
        ("chain", 2, "use `rlx run"),
        ("--resume", 2, "no exploration to resume"),
    ],
)
def test_bad_input_names_its_cause(command, line, status, cause):
    got, out, err = command(line)
    assert (got, out) == (status, "")
    assert cause in err


def test_files_are_written_but_never_replaced_unasked(command, tmp_path):
    line = f"run tree --steps 5 --output {tmp_path}/a.json --policy {tmp_path}/p.csv"
    assert command(line)[0] == 0
    assert len(strict_json((tmp_path / "a.json").read_text())["rows"]) == 6
    assert (tmp_path / "p.csv").read_text().startswith("state,action,probability\n")
    assert command(line)[0] == 2
    assert command(line + " --force")[0] == 0


def test_list_names_everything(command):
    record = strict_json(command("list --format json")[1])
    assert [len(record[kind]) for kind in ("instances", "methods", "experiments")] == [15, 15, 8]
    assert "length=6" in command("list")[1]


def test_version(command):
    assert command("--version")[1].startswith("rlx 0.")


def test_a_closed_pipe_ends_the_run_quietly():
    done = subprocess.run(
        f"{RLX} run chain --steps 5000 --every 1 | head -1",
        shell=True,
        capture_output=True,
        text=True,
    )
    assert done.stdout.split()[:2] == ["At", "step"]
    assert "Error" not in done.stderr


def test_output_survives_an_ascii_locale():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "λ*" in subprocess.check_output([RLX, "list"], env=environment).decode()


@pytest.mark.parametrize(
    "code", ["import rlx", "from rlx.cli.parsing import parser_for; parser_for(None)"]
)
def test_heavy_libraries_load_only_when_needed(code):
    heavy = "{'textual', 'plotext', 'networkx', 'scipy', 'matplotlib', 'distributed', 'loky'}"
    probe = f"{code}\nimport sys; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "[]\n"


PLAIN, HOMONYMS = (f"{own_methods.__file__}:{name}" for name in ("Plain", "Homonyms"))


@pytest.mark.parametrize("name", ["sweep", "compare"])
def test_each_own_method_brings_its_flags(command, name):
    line = f"{name} chain --method {PLAIN} --method pid --decay 0.1,0.2 --steps 2 --format json"
    runs = strict_json(command(line)[1])["runs"]
    assert [run["params"].get("decay") for run in runs] == [0.1, 0.2, None]


def test_a_flag_that_could_mean_two_things_is_refused_only_if_it_is_typed(command):
    assert command(f"run chain --method {HOMONYMS} --accuracy 0.1 --steps 2")[0] == 0
    for line in ("run chain --horizon 3", "compare chain --accuracy=0.1"):
        status, _, err = command(f"{line} --method {HOMONYMS}")
        assert status == 2 and "could mean the option" in err
    line = f"compare chain --method {HOMONYMS}:accuracy=3 --accuracy 0.1 --steps 2 --format json"
    result = strict_json(command(line)[1])
    assert (result["accuracy"], result["runs"][0]["params"]["accuracy"]) == (0.1, 3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run chain --method pid:eta_dual=0.1", "write --method pid --eta-dual 0.1"),
        ("run chain --method newton-pd --eta 0.1", "has no eta; it takes no parameters."),
        ("sweep chain --method newton-pd --eta 0.1,0.2", "newton-pd has no eta"),
        ("sweep chain --method npg-pd --tau 0.1:1:3", "npg-pd has no tau"),
    ],
)
def test_an_option_in_the_wrong_place_is_named(command, line, message):
    status, _, err = command(line)
    assert status == 2 and message in err


@pytest.mark.parametrize("method", ["newton-pd", "rpg-pd", "npg-pd", "pid", "value-iteration"])
@pytest.mark.parametrize("start", ["a", "end"])
def test_a_total_whose_optimum_ends_at_once(method, start):
    edges = ["a", "a"], ["safe", "go"], ["end", "end"], [1, 1], [0, 1]
    model = rlx.from_edges(*edges, signals={"c": [0, 1]}, constraints="c<=0", gamma=1, start=start)
    trace = rlx.run(model, method, steps=20)
    assert np.isfinite(trace["value"]).all() and trace.charts() and "At step 20" in str(trace)


def test_a_run_says_when_it_ignores_the_budgets_or_was_tuned_on_the_truth():
    assert "value-iteration maximises" in str(rlx.run("chain", "value-iteration", steps=1))
    assert "alone" not in str(rlx.run("chain", "value-iteration", steps=1, drop_constraint="all"))
    options = {"preset": "tuned", "steps": 1}
    assert "true model" in rlx.run("chain", feedback="episodes", **options)._repr_html_()
    assert "true model" not in rlx.run("chain", **options)._repr_html_()
