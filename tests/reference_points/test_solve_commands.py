import csv
import json
import shlex

import numpy as np
import pytest

import rlx
from rlx.cli.main import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def chances(path):
    with path.open() as stream:
        header, *rows = csv.reader(stream)
    assert header == ["state", "action", "probability"]
    return [float(row[2]) for row in rows]


def test_solve_shows_use_price_and_certificate(command, tmp_path):
    status, out, _ = command("solve bandit --policy policy.csv")
    assert status == 0 and "Optimal value: 0.44" in out and "duality gap" in out
    assert "second 0.3 <= 0.3 0 yes 0.8" in " ".join(out.split())
    assert chances(tmp_path / "policy.csv") == pytest.approx([0.2, 0.3, 0.5])


@pytest.mark.parametrize(
    "model",
    [
        "chain --constraint 'effort<=-1'",
        "tree --constraint 'risk>=100'",
        "bandit --constraint 'first>=0.7' --constraint 'second>=0.6123456789'",
        "chain --tau 0.1 --constraint 'effort<=1' --constraint 'effort>=2'",
    ],
)
def test_the_nearest_budgets_can_be_typed_back(command, model):
    status, out, err = command(f"solve {model} --format json")
    answer = json.loads(out)
    assert (status, answer["status"]) == (3, "infeasible")
    assert all(each in err for each in answer["nearest"])
    typed = " ".join(f"--constraint '{each}'" for each in answer["nearest"])
    status, out, _ = command(f"solve {model.split()[0]} {typed} --format json")
    assert (status, json.loads(out)["status"]) == (0, "optimal")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve chain --tau -1", "tau must be"),
        ("solve chain --tau-dual 1", "give tau above 0"),
        ("frontier chain --signal efort", "Did you mean 'effort'"),
        ("frontier chain --policy p.csv", "needs --at"),
        ("frontier garnet:constraints=0", "no signal"),
    ],
)
def test_bad_input(command, line, cause):
    status, out, err = command(line)
    assert (status, out) == (2, "") and cause in err


def test_frontier_of_the_bandit(command, tmp_path):
    status, out, _ = command("frontier bandit --at 0.5 --policy policy.csv --format json")
    points = [
        [each[key] for key in ("budget", "value", "lambda")] for each in json.loads(out)["points"]
    ]
    assert status == 0
    assert np.array(points) == pytest.approx(np.array([[0, 0.24, 1], [0.7, 0.94, 0.2], [1, 1, 0]]))
    assert chances(tmp_path / "policy.csv") == pytest.approx([0.5, 0.3, 0.2])


def test_the_slope_is_the_price_of_loosening():
    upper, lower = rlx.frontier("bandit"), rlx.frontier("bandit", "second>=")
    assert [upper.price_at(b) for b in (-1, 0, 0.8, 2)] == pytest.approx([np.inf, 1, 0.2, 0])
    assert lower.budgets == pytest.approx([0.3])
    assert [lower.price_at(b) for b in (0, 0.5)] == [0, np.inf]


def test_the_policy_is_a_labelled_matrix(tmp_path):
    model = rlx.from_edges(
        ["a", "a", "b"], ["x", "y", "y"], ["a", "b", "b"], 1, [1, 0, 3], gamma=0.5
    )
    best = rlx.solve(model)
    assert (best.states, best.actions) == (["a", "b"], ["x", "y"])
    assert best.policy.tolist() == [[0, 1], [0, 1]]
    rlx.write_result(best, tmp_path / "policy.csv")
    assert chances(tmp_path / "policy.csv") == [0, 1, 1]
