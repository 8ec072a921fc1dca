import json
from itertools import pairwise, product

import numpy as np
import pytest

import rlx
from rlx.cli.main import main
from rlx.exploration.source import ModelSource
from rlx.jobs.models import ParametricModel
from rlx.solvers.planning import policy_iteration
from rlx.solvers.support.progress import listening
from rlx.varying import sensitivity
from rlx.varying.source import default_range, variable_parameters, vary_source

PRESS = """
import rlx

def press(fee=5.0, wear=0.1, crew=1):
    return rlx.from_edges(
        ["good", "good", "worn", "worn"],
        ["run", "run", "run", "repair"],
        ["good", "worn", "worn", "good"],
        [1 - wear, wear, 1, 1],
        [10, 10, 4, -fee * crew],
        gamma=0.95,
        start="good",
    )
"""


@pytest.fixture
def press(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "press.py").write_text(PRESS)
    return "press.py:press"


def values_of_press(fee, wear=0.1, gamma=0.95):
    """Repairing when worn, and running on, in closed form."""
    stay = 1 - gamma * (1 - wear)
    repair = (10 - gamma * wear * fee) / (stay - gamma**2 * wear)
    return repair, (10 + gamma * wear * 4 / (1 - gamma)) / stay


def printed(capsys, words, status=0):
    assert main(["vary", *words.split()]) == status
    return capsys.readouterr()


def test_the_press_switches_where_the_closed_forms_cross(press, capsys):
    record = json.loads(printed(capsys, f"{press}:fee=5,30,40,60 --format json").out)
    for point, fee in zip(record["points"], (5, 30, 40, 60), strict=True):
        repair, run = values_of_press(fee)
        assert (point["params"], point["status"], point["lambda"]) == ({"fee": fee}, "optimal", [])
        assert point["value"] == pytest.approx(max(repair, run))
        assert point["regret"] == pytest.approx(max(run - repair, 0))
    (switch,) = record["switches"]
    assert (switch["parameter"], switch["states"]) == ("fee", ["worn"])
    assert switch["at"] == pytest.approx(35.310345, abs=1e-6)
    assert "fee = 5 is optimal from 5 to 35.3103" in " ".join(
        printed(capsys, f"{press}:fee=5,60").out.split()
    )


def random_family(seed):
    rng = np.random.default_rng(seed)
    ends = rng.dirichlet(np.full(4, 0.5), size=(2, 4, 2))
    rewards = rng.normal(size=(2, 4, 2))
    return lambda x: ((1 - x) * ends[0] + x * ends[1], (1 - x * x) * rewards[0] + x * rewards[1])


def best_by_enumeration(p, r, criterion):
    def value(policy):
        moves, pay = p[range(4), policy], r[range(4), policy]
        if "gamma" in criterion:
            return np.linalg.solve(np.eye(4) - criterion["gamma"] * moves, pay)[0]
        return (np.linalg.matrix_power(moves, 4096) @ pay)[0]

    return max(product(range(2), repeat=4), key=value)


@pytest.mark.parametrize("criterion", [{"gamma": 0.9}, {"average": True}])
@pytest.mark.parametrize("seed", range(4))
def test_every_switch_agrees_with_enumeration(seed, criterion):
    arrays = random_family(seed)

    def model(x=0.0):
        p, r = arrays(x)
        s, a, n = np.indices(p.shape).reshape(3, -1)
        return rlx.from_edges(s, a, n, p.ravel(), r[s, a], start=0, **criterion)

    def best(x):
        return best_by_enumeration(*arrays(x), criterion)

    switches = rlx.vary(model, parameters={"x": "0..1:11"}).switches
    coarse = [best(x) for x in np.linspace(0, 1, 41)]
    assert len(switches) == sum(np.not_equal(a, b).sum() for a, b in pairwise(coarse))
    for each in switches:
        differing = np.flatnonzero(np.not_equal(best(each.at - 1e-6), best(each.at + 1e-6)))
        assert each.states == list(map(str, differing))


def test_a_budgets_switches_are_the_corners_of_the_frontier():
    model = rlx.load("garnet:states=8,constraints=1")
    budgets = [each["budget"] for each in rlx.frontier(model).record()["points"]]
    result = rlx.vary(model, constraints=f"cost1<={budgets[0] - 1}..{budgets[-1] + 1}:5")
    span = budgets[-1] - budgets[0] + 2
    assert [each.at for each in result.switches if each.at > budgets[0] + 1e-5] == pytest.approx(
        budgets[1:], abs=2e-6 * span
    )
    (boundary,) = result.boundaries
    assert boundary.changes[0][2:] == ("infeasible", "optimal")
    assert boundary.at == pytest.approx(budgets[0], abs=1e-6 * span)
    assert result.points[0].status == "infeasible" and result.points[result.present].regret == 0
    assert result["lambda"].shape == (5, 1)


@pytest.mark.parametrize("criterion", [{"gamma": 0.9}, {"gamma": 1}, {"horizon": 3}])
def test_a_switch_in_a_rarely_visited_state_counts_and_one_never_visited_does_not(criterion):
    def model(pay=0.0):
        return rlx.from_edges(
            ["a", "a", "rare", "rare", "never", "never"],
            ["go", "go", "x", "y", "x", "y"],
            ["end", "rare", "end", "end", "end", "end"],
            [1 - 1e-13, 1e-13, 1, 1, 1, 1],
            [1, 1, pay, 0.3, pay, 0.6],
            start="a",
            **criterion,
        )

    (switch,) = rlx.vary(model, parameters={"pay": [0, 1]}).switches
    assert (switch.at, switch.states) == (pytest.approx(0.3, abs=1e-6), ["rare"])


def test_a_choice_between_two_long_run_averages_is_a_switch():
    def model(pay=0.0):
        edges = ["s", "s", "l", "r"], ["l", "r", "stay", "stay"], ["l", "r", "l", "r"]
        return rlx.from_edges(*edges, [1] * 4, [0, 0, pay, 0.4], start="s", average=True)

    (switch,) = rlx.vary(model, parameters={"pay": [0.1, 1]}).switches
    assert (switch.at, switch.states) == (pytest.approx(0.4, abs=1e-6), ["s"])


def test_equally_good_actions_and_reordered_states_are_no_switch():
    def model(pay=1.0):
        rows = [("a", "x", "b", 1, pay), ("a", "y", "b", 1, pay), ("b", "z", "a", 1, 0)]
        rows = rows[::-1] if round(100 * pay) % 2 else rows
        return rlx.from_edges(*zip(*rows, strict=True), start="a", gamma=0.5)

    result = rlx.vary(model, parameters={"pay": [1, 1.01, 1.02, 1.03]})
    assert (result.switches, result["regret"].tolist()) == ([], [0] * 4)


def test_several_parameters_vary_one_at_a_time_and_are_ranked(press):
    result = rlx.vary(f"{press}:fee=5,0,10,wear=0.1,0.05,0.3", gamma=[0.95, 0.94], jobs=2)
    assert len(result.points) == 6
    expected = [max(values_of_press(**point.params)) for point in result.points]
    assert result["value"] == pytest.approx(expected)
    assert [line["parameter"] for line in result.ranking()] == ["wear", "gamma", "fee"]
    tornado = result.charts()[0]
    assert tornado.series[1].x[0] == pytest.approx(max(values_of_press(5, 0.3)))
    assert rlx.figure(tornado).axes[0].get_yticklabels()[0].get_text() == "wear: 0.05 to 0.3"
    assert result.solution_at(2).value == pytest.approx(expected[2])


def test_regret_is_a_loss_when_a_cost_is_minimised_too():
    def model(price=1.0):
        edges = [0, 0], ["a", "b"], [0, 0], [1, 1], [0, 0]
        return rlx.from_edges(*edges, signals={"cost": [price, 2]}, minimize="cost", gamma=0.5)

    result = rlx.vary(model, parameters={"price": [1, 5]})
    assert (result["value"].tolist(), result["regret"].tolist()) == ([2, 4], [0, 6])


def test_a_weight_in_a_tables_objective_varies_alone_and_in_draws(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = "state,action,next_state,probability,cost,failures\na,risk,a,1,1,0.1\na,guard,a,1,3,0\n"
    (tmp_path / "pump.csv").write_text(rows)
    words = "pump.csv --average --minimize cost+price*failures --let price=10,50 --format json"
    record = json.loads(printed(capsys, words).out)
    assert [each["value"] for each in record["points"]] == pytest.approx([2, 3])
    assert record["switches"][0]["at"] == pytest.approx(20)
    question = {"average": True, "minimize": "cost + price*failures"}
    drawn = rlx.vary("pump.csv", let={"price": 1}, draws={"price": [0, 10, 50]}, **question)
    assert drawn["value"] == pytest.approx([1, 2, 3])
    assert "price*failures" in drawn.charts()[0].x_label
    swept = rlx.sweep("pump.csv", "dual", let={"price": [10, 50]}, steps=1, **question)
    assert swept["value"] == pytest.approx([2, 3])


@pytest.mark.parametrize("heading", ["value", "cost"])
def test_each_point_is_a_separate_solve_with_terminal_values_too(tmp_path, heading):
    rows = (
        "state,action,next_state,probability,cost,faults\na,x,a,1,1,0.1\na,y,b,1,3,0\nb,x,b,1,2,0\n"
    )
    (model := tmp_path / "m.csv").write_text(rows)
    (ends := tmp_path / "ends.csv").write_text(f"state,{heading}\na,7\nb,-4\n")
    options = {"terminal_values": ends, "start": "a"}
    varied = {"let": {"p": [10, 1, 50]}, "horizon": [3, 5], "gamma": [1, 0.9]}
    for point in rlx.vary(model, minimize="cost + p*faults", **varied, **options).points:
        price, horizon, gamma = (point.params[name] for name in ("p", "horizon", "gamma"))
        question = {"minimize": f"cost + {price}*faults", "horizon": horizon, "gamma": gamma}
        assert point.value == pytest.approx(rlx.solve(model, **question, **options).value)


def test_a_small_gain_in_a_large_average_is_a_switch():
    def model(pay=0.0):
        edges = ["s", "s", "l", "r"], ["l", "r", "stay", "stay"], ["l", "r", "l", "r"]
        return rlx.from_edges(
            *edges, [1] * 4, [0, 0, 1e4 + pay, 1e4 + 0.4], start="s", average=True
        )

    assert rlx.vary(model, parameters={"pay": [0, 1]}).switches[0].at == pytest.approx(
        0.4, abs=1e-6
    )


def test_a_whole_number_switches_at_a_whole_number_and_a_formula_follows(press):
    result = rlx.vary(f"{press}:crew=1,20,fee=50*wear,wear=0.1")
    assert result.points[1].params == {"crew": 20, "fee": 5, "wear": 0.1}
    assert [each.at for each in result.switches] == [8]
    assert "from 1 to 7." in " ".join(str(result).split())


def test_a_policy_has_no_regret_past_its_own_horizon(press):
    result = rlx.vary(press, horizon=[4, 2, 9])
    assert result["value"].tolist() == [
        rlx.solve(rlx.load(press, horizon=h)).value for h in (4, 2, 9)
    ]
    assert result["regret"][1] > 0 and np.isnan(result["regret"][2])


def test_draws_give_the_spread_and_each_policys_mean_and_share(press, tmp_path, capsys):
    fees = np.random.default_rng(0).normal(30, 10, 40).round(2)
    (tmp_path / "draws.csv").write_text("fee\n" + "\n".join(map(str, fees)))
    record = json.loads(printed(capsys, f"{press} --draws draws.csv --format json").out)
    repair, run = np.broadcast_arrays(*values_of_press(fees))
    assert record["spread"]["mean"] == pytest.approx(np.maximum(repair, run).mean())
    assert record["spread"]["low"] == pytest.approx(np.quantile(np.maximum(repair, run), 0.025))
    assert [x["mean"] for x in record["policies"]] == pytest.approx([repair.mean(), run.mean()])
    assert [x["best"] for x in record["policies"]] == [(repair > run).mean(), (repair < run).mean()]
    assert rlx.vary(press, draws={"fee": fees}, jobs=2).policies == record["policies"]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("chain", 2, "Give a parameter several values"),
        ("chain:slip=0.1,0.2 --deterministic", 2, "rlx solve --deterministic"),
        ("chain:slop=0.1,0.2", 2, "Did you mean 'slip'"),
        ("chain --gamma 0.5,1.5", 2, "gamma must be"),
        ("chain:slip=0:0.4:5", 2, "write 0..0.4:5"),
        ("chain:slip=0..0.4:20000", 2, "limit is 10,000"),
        ("chain --constraint effort<=-2,-1", 3, "At budget_effort = -2"),
        ("press.py:press:wear=0.1,2", 2, "At wear = 2"),
        ("press.py:press --draws typo.csv", 2, "Did you mean 'fee'"),
        ("press.py:press --draws blank.csv", 2, "the fee is empty"),
        ("press.py:press:wear=0.1,0.2 --draws blank.csv", 2, "give wear only one"),
        ("press.py:press --draws absent.csv", 2, "absent.csv"),
    ],
)
def test_bad_input_is_named(press, tmp_path, capsys, words, status, cause):
    (tmp_path / "typo.csv").write_text("fe,wear\n1,0.1\n")
    (tmp_path / "blank.csv").write_text("fee,wear\n1,0.1\n,0.2\n")
    assert cause in printed(capsys, words, status).err


def test_a_switch_costs_few_solves_and_their_number_is_limited(monkeypatch):
    built, at = [], ParametricModel.at
    monkeypatch.setattr(ParametricModel, "at", lambda *x: built.append(1) or at(*x))
    options = {"gamma": "0.1..0.99:20", "drop_constraint": "all"}
    switches = rlx.vary("garnet:states=60", **options).switches
    assert len(switches) > 5 and len(built) <= 21 + 5 * len(switches)
    monkeypatch.setattr(sensitivity, "MAX_SWITCHES", 3)
    result = rlx.vary("garnet:states=60", **options)
    assert result.switches == switches[:3] and not result.record()["all_switches_located"]
    assert "where the search stopped" in " ".join(str(result).split())


@pytest.mark.parametrize(("criterion", "probes"), [({"gamma": 0.95}, 1), ({"average": True}, 2)])
def test_a_switch_between_linear_losses_needs_no_search(criterion, probes):
    built = []

    def model(fee=0.0):
        built.append(fee)
        edges = ["good", "good", "worn", "worn"], [0, 0, 0, 1], ["good", "worn", "worn", "good"]
        return rlx.from_edges(*edges, [0.9, 0.1, 1, 1], [10, 10, 4, -fee], **criterion)

    (switch,) = rlx.vary(model, parameters={"fee": [5, 90]}).switches
    assert switch.at == pytest.approx(35.310345 if "gamma" in criterion else 56, abs=1e-5)
    assert len(set(built)) == 2 + probes


def test_each_points_policy_is_predicted_from_the_two_before_it(monkeypatch):
    rounds, evaluate = [], policy_iteration.evaluate
    monkeypatch.setattr(policy_iteration, "evaluate", lambda *x: rounds.append(1) or evaluate(*x))
    model = rlx.load("garnet:states=100,actions=8", drop_constraint="all")
    result = rlx.vary(model, gamma="0.3..0.9:40", switches=False)
    assert len(set(result["regret"])) > 30 and len(rounds) <= 48


def test_an_interruption_keeps_the_finished_points():
    def interrupt(task, done):
        if task == "Solving" and done and done >= 0.5:
            raise KeyboardInterrupt

    with listening(interrupt), pytest.warns(match="Interrupted"):
        result = rlx.vary("chain:slip=0.1..0.3:10")
    assert 0 < len(result.points) < 10 and "optimum" in str(result)


def test_each_number_of_an_explored_model_can_vary():
    source = ModelSource.open("chain")
    parameters = variable_parameters(source)
    assert {"slip", "length", "gamma", "budget_effort"} <= {each.name for each in parameters}
    for each in parameters:
        result = vary_source(source, each.name, *default_range(each), count=3)
        assert result.points[0].value == rlx.solve("chain").value
        assert len(set(result["value"])) > 1 and result.charts() and result.sections()
