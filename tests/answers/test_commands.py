import csv
import json

import numpy as np
import pytest

import rlx
from rlx.export.text import number


def chances(path):
    with path.open() as stream:
        header, *rows = csv.reader(stream)
    assert header == ["state", "action", "probability"]
    return [float(row[2]) for row in rows]


def test_solve_shows_use_and_price_and_the_certificate_on_request(command, tmp_path):
    status, out, _ = command("solve bandit --policy policy.csv")
    assert status == 0 and out.startswith("Optimal value: 0.44") and "duality gap" not in out
    assert "second <= 0.3 0.3 0 0.8" in " ".join(out.split()) and "rlx vary" in out
    assert "duality gap" in command("solve bandit --details")[1]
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
        ("solve chain --values a.csv --policy a.csv", "name the same file"),
        ("solve chain --actions a.txt", "end its name in .csv"),
        ("solve chain --top -1", "top must be"),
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
    assert chances(tmp_path / "policy.csv") == [1, 1]


def test_a_minimised_cost_keeps_its_sign_and_its_price_is_a_gain(answer):
    line = "bandit --minimize first --constraint 'reward>=0.4'"
    best, looser = answer(f"solve {line}"), answer(f"solve {line.replace('0.4', '0.39')}")
    assert best["value"] == best["totals"]["first"] > 0
    price = best["lambda"][best["model"]["constraints"].index("reward>=0.4")]
    assert best["value"] - looser["value"] == pytest.approx(0.01 * price) and price > 0
    assert answer(f"solve {line} --tau 0.001")["value"] == pytest.approx(best["value"], abs=0.01)


def test_a_total_always_says_whether_the_policy_ends(command, tmp_path):
    (tmp_path / "m.csv").write_text("state,action,next_state,probability,reward\na,stay,a,1,0\n")
    assert "The chance that it ends is 0%." in command("solve m.csv --gamma 1")[1]


@pytest.mark.parametrize("name", ["solve", "frontier"])
def test_an_uncertified_answer_is_exit_4(command, monkeypatch, name):
    monkeypatch.setattr("rlx.solvers.reference.certificate.TOLERANCE", -1.0)
    monkeypatch.setattr("rlx.solvers.reference.certificate._NOISES", -1.0)
    status, out, err = command(f"{name} chain --format json")
    assert (status, json.loads(out)["status"]) == (4, "uncertified") and "certified" in err
    assert command(f"{name} chain")[:2] == (4, "")
    with pytest.raises(rlx.Uncertified):
        rlx.solve("chain")


def test_a_large_frontier_says_its_error(command, answer, monkeypatch):
    monkeypatch.setattr("rlx.solvers.reference.frontier.WORK_FOR_ALL_CORNERS", 0)
    line = "frontier tree:depth=8"
    rough, exact = answer(line), answer(f"{line} --exact")
    assert exact["error"] == 0 < rough["error"] and len(rough["points"]) < len(exact["points"])
    (budgets, values), (at, found) = (
        np.array([[each["budget"], each["value"]] for each in curve["points"]]).T
        for curve in (rough, exact)
    )
    assert (found - np.interp(at, budgets, values)).max() <= rough["error"]
    assert f"within {number(rough['error'], 2)}" in " ".join(command(line)[1].split())
    assert "within" in rlx.frontier("tree:depth=5", tolerance=0.1).chart().title


def test_solve_writes_a_report_that_names_its_command(command, tmp_path):
    assert command("solve chain --deterministic --report r.html")[0] == 0
    assert "rlx solve chain --deterministic" in (tmp_path / "r.html").read_text()
    assert command("solve chain --report r.html")[:2] == (2, "")
