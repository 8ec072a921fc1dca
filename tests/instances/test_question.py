"""The options of the question mean the same for every way of opening a model."""

import json
import shlex

import networkx as nx
import numpy as np
import pytest
from driving import field, text_after, typed
from model_contents import assert_sound, by_pair, contents, successors

import rlx
from rlx.cli.main import main
from rlx.exploration.exploration import Exploration
from rlx.exploration.saving import reopen, save
from rlx.exploration.source import ModelSource
from rlx.solvers.problem.model import Objective
from rlx.tui.app import ExplorerApp, Opening

COLUMNS = [0, 0, 1, 1, 2], [0, 1, 0, 1, 0], [1, 2, 2, 0, 0], [1] * 5
SIGNALS = {"cost": [1, 4, 1, 0, 9], "wear": [2, 0, 2, 0, 0]}
TABLE = "state,action,next_state,probability,cost,wear\n" + "\n".join(
    ",".join(map(str, row)) for row in zip(*COLUMNS, *SIGNALS.values(), strict=True)
)
QUESTION = {"gamma": 0.5, "minimize": "Cost", "until": 2, "start": 0, "constraints": "wear==1"}
WORDS = shlex.split("--gamma 0.5 --minimize cost --until 2 --start 0 --constraint wear=1")


@pytest.fixture(autouse=True)
def in_a_folder_with_the_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "costs.csv").write_text(TABLE)


def from_arrays(**question):
    chances, signals = np.zeros((3, 2, 3)), np.zeros((2, 3, 2))
    chances[COLUMNS[:3]] = 1
    signals[:, COLUMNS[0], COLUMNS[1]] = list(SIGNALS.values())
    return rlx.from_arrays(chances, signals=dict(zip(SIGNALS, signals, strict=True)), **question)


def from_graph(**question):
    graph = nx.DiGraph()
    for state, action, target, _, cost, wear in zip(*COLUMNS, *SIGNALS.values(), strict=True):
        graph.add_edge(state, target, action=action, cost=cost, wear=wear)
    return rlx.from_graph(graph, **question)


OPENERS = {
    "file": lambda **question: rlx.load("costs.csv", **question),
    "edges": lambda **question: rlx.from_edges(*COLUMNS, signals=SIGNALS, **question),
    "arrays": from_arrays,
    "graph": from_graph,
    "model": lambda **it: rlx.load(rlx.load("costs.csv", gamma=0.9, maximize="wear"), **it),
}


@pytest.mark.parametrize("way", OPENERS)
def test_every_way_in_takes_the_whole_question(way):
    model = OPENERS[way](**QUESTION)
    assert_sound(model)
    assert ("2", "0") not in successors(model)
    assert by_pair(model, model.reward) == {
        ("0", "0"): -1,
        ("0", "1"): -4,
        ("1", "0"): -1,
        ("1", "1"): 0,
    }
    assert (model.objective, list(model.signals)) == (("cost", -1), ["wear"])
    assert list(map(str, model.constraints)) == ["wear<=1", "wear>=1"]
    assert (model.gamma, model.start_name, model.until) == (0.5, "0", ("2",))


@pytest.mark.parametrize("way", [way for way in OPENERS if way != "model"])
def test_without_a_reward_the_objective_is_asked_for(way):
    with pytest.raises(rlx.MissingOption, match="minimize=NAME") as asked:
        OPENERS[way](gamma=0.5)
    assert (asked.value.option, asked.value.choices) == ("minimize", ("cost", "wear"))


def test_an_equality_binds_from_either_side():
    for budget in (1, 6):
        model = rlx.load("chain", constraints=f"effort=={budget}")
        assert rlx.solve(model).use == pytest.approx([budget, budget])


def test_the_reward_becomes_a_signal_like_the_others():
    chain = rlx.load("chain")
    turned = rlx.load(chain, minimize="effort", constraints="reward>=1")
    assert turned.signals["reward"].tolist() == chain.reward.tolist()
    assert contents(rlx.load(turned, maximize="reward"))["reward"] == contents(chain)["reward"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minimize": "effort", "maximize": "reward"}, "not both"),
        ({"minimize": "efort"}, "Did you mean 'effort'"),
        ({"until": [1, 9]}, "to end in '9'"),
        ({"minimise": "effort"}, "Did you mean 'minimize'"),
        ({"constraints": "effort!=1"}, "A constraint looks like"),
        ({"constraints": "effort=<1"}, "A constraint looks like"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(rlx.InputError, match=message):
        rlx.load("chain", **options)


def solved(capsys, words):
    assert main(["solve", *words, "--format", "json"]) == 0
    return json.loads(capsys.readouterr().out)["value"]


def test_an_export_and_its_command_give_the_same_answer(capsys):
    value = solved(capsys, ["costs.csv", *WORDS])
    assert main(["export", "costs.csv", "out.csv", *WORDS]) == 0
    command = shlex.split(capsys.readouterr().err.splitlines()[-1])
    assert solved(capsys, command[1:]) == pytest.approx(value)


def test_a_saved_exploration_and_its_command_carry_the_question(tmp_path):
    source = ModelSource.open("costs.csv", gamma=0.9, maximize="wear")
    source = source.with_objective(Objective("cost", -1)).with_until(["2"])
    save(Exploration.begin(source.with_parameter("gamma", 0.5)), "a.rlx")
    assert "costs.csv --gamma 0.5 --minimize cost --until 2 " in reopen("a.rlx").command()
    expected = rlx.load("costs.csv", gamma=0.5, minimize="cost")
    (tmp_path / "costs.csv").unlink()
    assert contents(reopen("a.rlx").source.with_until([]).model) == contents(expected)


def test_the_explorer_asks_for_the_objective_and_shows_the_question():
    app = ExplorerApp(Opening("costs.csv"))
    text_after(app, typed("min cost"), "enter", "enter", *field("until", "2"))
    model = app.page.edits.exploration.model
    assert (model.objective, model.gamma, model.until) == (("cost", -1), 0.9, ("2",))


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("3*cost - wear", (3, -1)),
        ("-cost", (-1, 0)),
        ("COST/2+wear*1e-1", (0.5, 0.1)),
        ("cost + 2 * cost - 1e+2*wear", (3, -100)),
    ],
)
def test_a_weighted_sum_is_an_objective_or_a_budget(text, weights):
    model = rlx.load("costs.csv", gamma=0.5, maximize=text, constraints="cost+wear<=99")
    cost, wear = model.signals["cost"], model.signals["wear"]
    assert model.reward == pytest.approx(weights[0] * cost + weights[1] * wear)
    assert model.signals["cost+wear"].tolist() == (cost + wear).tolist()


@pytest.mark.parametrize("text", ["cost*wear", "cost/0", "cost +", "2/cost", "1e400*cost"])
def test_what_is_no_weighted_sum_is_refused(text):
    with pytest.raises(rlx.InputError, match=r"weighted sum|formula"):
        rlx.load("costs.csv", gamma=0.5, maximize=text)


def test_a_weighted_sum_keeps_the_amounts_of_each_transition():
    columns = ["a", "a"], ["go", "go"], ["won", "lost"], [0.5, 0.5], [10, 0]
    model = rlx.from_edges(
        *columns, signals={"co-pay": 1}, gamma=1, start="a", maximize="reward - 2*'co-pay' + lost"
    )
    assert sorted(set(model.all_branches().signals[model.objective.name])) == [-2, 0, 8]
    assert rlx.solve(model).value == pytest.approx(3.5)


def test_steps_and_terminal_states_are_signals():
    columns = ["a"] * 3, ["go"] * 3, ["a", "won", "lost"], [0.5, 0.1, 0.4]
    for name, value in (("steps", 2), ("won", 0.2)):
        model = rlx.from_edges(*columns, gamma=1, start="a", maximize=name)
        assert rlx.solve(model).value == pytest.approx(value)


def test_a_budget_can_be_dropped():
    chain = rlx.load("chain")
    assert rlx.load(chain) is chain
    for name in ("all", "Effort"):
        assert rlx.load(chain, drop_constraint=name).constraints == ()
    with pytest.raises(rlx.InputError, match="Did you mean 'effort'"):
        rlx.load(chain, drop_constraint="efort")
    source = ModelSource.open("chain").without_constraint(*chain.constraints)
    assert source.words() == ["chain", "--drop-constraint", "effort"]
    assert source.with_constraint(*chain.constraints).words() == ["chain"]
