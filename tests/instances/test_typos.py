from itertools import permutations, product

import networkx as nx
import pytest
from model_contents import contents

import rlx


def ending_in(terminal, *others, **options):
    """A ring of the other states, each of which can also stop in the terminal one."""
    count = len(others)
    targets = [*others[1:], others[0], *[terminal] * count]
    actions = ["on"] * count + ["stop"] * count
    return rlx.from_edges(others * 2, actions, targets, 1, 1, gamma=0.9, **options)


@pytest.mark.parametrize(
    ("typo", "label"),
    [
        *((typo, "good") for typo in ("godo", "god", "goood", "hood", "Good", "good.", "#good")),
        ("stae 7", "state 7"),
        ("('low', 1)", "(low, 1)"),
        ("(np.str_('low'), np.float64(1.0))", "(low, 1)"),
        ("( 1,-2 )", "(1, -2)"),
        ("[1 2]", "(1, 2)"),
        ("s01", "s1"),
        ("s_1", "s1"),
        ("-0.0", "0"),
        (".5", "0.5"),
        ("1e3", "1000"),
        ("+1", "1"),
        ("(1, -.5)", "(1, -0.5)"),
        ("\N{MINUS SIGN}1", "-1"),
        ("'good'", "good"),
        ("5.551115123125783e-17", "0"),
        ("in-repair", "in repair"),
        ("wo\u200brn", "worn"),
        ("ｗｏｒｎ", "worn"),
    ],
)
def test_a_typo_is_a_question(typo, label):
    with pytest.raises(rlx.InputError, match="meant to be") as question:
        ending_in(typo, label, "other")
    assert repr(typo) in str(question.value) and repr(label) in str(question.value)


@pytest.mark.parametrize(
    "labels",
    [
        ("s10", "s1"),
        ("(3, 4)", "(3, 3)"),
        ("(1, 11)", "(11, 1)"),
        ("(1, 1)", "11"),
        ("(1,  1)", "11"),
        ("(-1, 0)", "(1, 0)"),
        ("-1", "1", "x"),
        ("s-1", "s1"),
        ("1.5", "15", "x"),
        ("x4y3", "x4y2"),
        ("state 10", "state 1"),
        ("D", "A", "B"),
        ("A+", "A"),
        ("s'", "s"),
        ("s.5", "s0.5"),
        ("HHH", "HH", "H"),
        ("roomC", "roomA", "roomB"),
        ("dead", "good", "bad"),
    ],
    ids=str,
)
def test_a_scheme_of_names_is_none(labels):
    assert ending_in(*labels).dynamics.terminal.sum() == 1


@pytest.mark.parametrize("blank", "._ -")
def test_the_boards_of_a_game_are_none(blank):
    boards = sorted(set(map("".join, permutations("XXO" + blank * 3))))
    moves = [(it, at) for it, at in product(boards, range(6)) if it[at] == blank]
    after = [f"{it[:at]}O{it[at + 1 :]}" for it, at in moves]
    source, action = zip(*moves, strict=True)
    model = rlx.from_edges(source, action, after, 1, 0, gamma=0.9)
    assert model.dynamics.terminal.sum() == len(set(after))


def test_a_real_pair_can_be_declared_and_stays_so_in_an_export(tmp_path):
    with pytest.raises(rlx.InputError, match=r"list it in states=, or name it with until="):
        ending_in("fail", "fair", "good")
    model = ending_in("fail", "fair", "good", states=["fail"])
    assert contents(ending_in("fail", "fair", "good", until="fail")) == contents(model)
    rlx.write_model(model, tmp_path / "m.csv")
    assert contents(rlx.load(tmp_path / "m.csv", gamma=0.9)) == contents(model)


def test_a_misspelt_source_is_a_question_unless_it_is_the_start():
    columns = ["good", "worn", "wron"], ["run", "run", "fix"], ["worn", "good", "good"], 1, 0
    with pytest.raises(rlx.InputError, match=r"'wron' meant to be 'worn'\? Nothing enters it"):
        rlx.from_edges(*columns, gamma=0.9)
    assert rlx.from_edges(*columns, gamma=0.9, start="wron").start_name == "wron"


def test_a_node_is_declared_by_an_attribute():
    graph = nx.DiGraph([("fair", "fail", {"reward": 1})])
    with pytest.raises(rlx.InputError, match="terminal=True"):
        rlx.from_graph(graph, gamma=0.9, start="fair")
    graph.add_node("fail", terminal=True)
    assert rlx.from_graph(graph, gamma=0.9, start="fair").dynamics.terminal.sum() == 1
