import re

import networkx as nx
import pytest
from model_contents import by_pair, contents, successors

import rlx


def crossing():
    graph = nx.MultiDiGraph(gamma=0.5, start="bank")
    graph.add_edge("bank", "far side", action="swim", probability=0.75, reward=8, colour="red")
    graph.add_edge("bank", "bank", action="swim", probability=0.25, risk=2.0)
    graph.add_edge("bank", "far side", action="ferry", reward=1)
    graph.add_node("island")
    return graph


def test_attributes(round_trip):
    model = rlx.load(crossing(), constraints=["risk<=0.1"])
    assert successors(model) == {
        ("bank", "swim"): {"far side": 0.75, "bank": 0.25},
        ("bank", "ferry"): {"far side": 1},
    }
    assert by_pair(model, model.reward) == {("bank", "swim"): 6, ("bank", "ferry"): 1}
    assert list(model.signals) == ["risk"]
    assert by_pair(model, model.signals["risk"]) == {("bank", "swim"): 0.5, ("bank", "ferry"): 0}
    assert (model.gamma, model.start_name, model.dynamics.state_count) == (0.5, "bank", 3)
    assert contents(round_trip(model)) == contents(model)


def test_an_undirected_graph_without_actions_moves_to_neighbours():
    graph = nx.grid_2d_graph(1, 2)
    nx.set_edge_attributes(graph, -1, "reward")
    assert successors(rlx.from_graph(graph, gamma=0.9)) == {
        ("(0, 0)", "(0, 1)"): {"(0, 1)": 1},
        ("(0, 1)", "(0, 0)"): {"(0, 0)": 1},
    }


@pytest.mark.parametrize("name", ["model.graphml", "model.graphml.gz"])
def test_graphml(tmp_path, name):
    nx.write_graphml(crossing(), tmp_path / name)
    assert contents(rlx.load(tmp_path / name)) == contents(rlx.from_graph(crossing()))


def test_graphml_with_defaults_and_no_namespace(read):
    model = read(
        """<graphml><key id="r" for="edge" attr.name="Reward" attr.type="double">
        <default>3</default></key><graph edgedefault="directed">
        <edge source="a" target="b"/><edge source="a" target="a"><data key="r">1</data></edge>
        </graph></graphml>""",
        "model.graphml",
    )
    assert by_pair(model, model.reward) == {("a", "a"): 1, ("a", "b"): 3}


def test_igraphs_nodes_go_by_their_names(read):
    model = read(
        """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
        <key id="v_name" for="node" attr.name="name" attr.type="string"/>
        <key id="e_reward" for="edge" attr.name="reward" attr.type="double"/>
        <graph id="G" edgedefault="undirected">
        <node id="n0"><data key="v_name">home</data></node>
        <node id="n1"><data key="v_name">work</data></node>
        <edge source="n0" target="n1"><data key="e_reward">2</data></edge></graph></graphml>""",
        "model.graphml",
    )
    assert by_pair(model, model.reward) == {("home", "work"): 2, ("work", "home"): 2}


def test_a_weight_that_is_no_probability_is_a_signal():
    roads = nx.DiGraph([(0, 1, {"weight": 0.5}), (0, 2, {"weight": 3}), (1, 2, {"weight": 1})])
    assert rlx.solve(rlx.from_graph(roads, gamma=0.5, minimize="weight", start=0)).policy[0, 0] == 1


def test_graphml_edges_that_share_an_id_are_all_kept(read):
    text = re.sub(r'(<edge .*) id="\d"', r'\1 id="e"', "\n".join(nx.generate_graphml(crossing())))
    assert text.count('id="e"') == 3
    assert contents(read(text, "model.graphml", gamma=None)) == contents(rlx.load(crossing()))


def test_entities_neither_explode_nor_read_files(read, tmp_path):
    (tmp_path / "private").write_text("private")
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    for entities in (f'<!ENTITY e0 "ha">{nested}', f'<!ENTITY e10 SYSTEM "{tmp_path}/private">'):
        with pytest.raises(rlx.InputError, match="not valid GraphML"):
            read(f"<!DOCTYPE graphml [{entities}]><graphml>&e10;</graphml>", "model.graphml")


def test_refusals():
    with pytest.raises(rlx.MissingOption, match="gamma="):
        rlx.load(nx.DiGraph([(0, 1, {"reward": 2})]))
    with pytest.raises(rlx.MissingOption, match=r"It has no reward.* 'weight'"):
        rlx.from_graph(nx.DiGraph([(0, 1, {"weight": 2})]), gamma=0.9)
    with pytest.raises(rlx.InputError, match="Two nodes have the same label"):
        rlx.from_graph(nx.DiGraph([(1, "1", {"reward": 2})]), gamma=0.9)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"Risk": 1}, "both 'Risk' and 'risk'|both 'risk' and 'Risk'"),
        ({"reward": 1, "reward (usd)": 5}, "both 'reward' and 'reward .usd.'"),
        ({"rewards": 5}, "both 'reward' and 'rewards'"),
        ({"risk": "1"}, "'risk' is not a signal: '1' is no number"),
    ],
)
def test_an_attribute_that_one_edge_writes_differently_is_not_taken_for_0(attributes, message):
    graph = crossing()
    graph.add_edge("far side", "bank", action="return", **attributes)
    with pytest.raises(rlx.InputError, match=message):
        rlx.from_graph(graph, constraints="risk<=1")


def test_a_reward_on_a_node_is_not_ignored():
    graph = crossing()
    graph.add_node("far side", reward=3)
    with pytest.raises(rlx.InputError, match="Node 'far side' has a reward"):
        rlx.from_graph(graph)
