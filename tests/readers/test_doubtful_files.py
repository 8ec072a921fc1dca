"""Files that could be misread without a word."""

import networkx as nx
import numpy as np
import pytest

import rlx

HEADER = "state,action,next_state,probability,reward"


def loaded(tmp_path, text):
    path = tmp_path / "model.csv"
    path.write_text(text)
    return rlx.load(path, gamma=0.5)


@pytest.mark.parametrize(("zero", "one"), [("-", "1"), ("$ -", "$1"), ("no", "Yes")])
def test_a_spreadsheets_stand_ins_for_numbers(tmp_path, zero, one):
    rows = f"{HEADER},cost\na,x,a,1,1,{zero}\na,y,a,1,2,{zero}\na,z,a,1,3,{one}\n"
    assert loaded(tmp_path, rows).signals["cost"].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("name", "cells"), [("notes", ("2024", "")), ("by", ("-", "Ann")), ("seen", ("yes", ""))]
)
def test_remarks_are_no_signal(tmp_path, name, cells):
    assert not loaded(
        tmp_path, f"{HEADER},{name}\na,x,a,1,1,{cells[0]}\na,y,a,1,2,{cells[1]}\n"
    ).signals


def test_a_table_from_r_with_row_names(tmp_path):
    rows = HEADER.replace(",", " ") + '\n"1" "a" "x" "a" 1 3\n"2" "a" "y" "a" 1 4\n'
    assert loaded(tmp_path, rows).reward.tolist() == [3, 4]


def test_done_is_a_signal_only_where_the_episode_ends_anyway(tmp_path):
    rows = f"{HEADER},done\n0,0,1,1,20,True\n1,0,1,1,REWARD,True\n"
    assert loaded(tmp_path, rows.replace("REWARD", "0")).reward.tolist() == [20, 0]
    with pytest.raises(rlx.InputError, match="Line 2: 'done' seems to end the episode"):
        loaded(tmp_path, rows.replace("REWARD", "-1"))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (f"{HEADER},cost,\na,x,a,1,1,0,\na,y,a,1,-1,500,1,\n", "Line 3 has 8 cells"),
        (f"{HEADER}\na,x,worn\u200b,1,1\nworn,x,a,1,1\n", "meant to be"),
    ],
)
def test_slips_are_named(tmp_path, rows, cause):
    with pytest.raises(rlx.InputError, match=cause):
        loaded(tmp_path, rows)


def test_a_graph_with_two_spellings_of_reward():
    graph = nx.DiGraph([(0, 1, {"reward": 1}), (1, 0, {"Reward": 2})])
    with pytest.raises(rlx.InputError, match="both 'reward' and 'Reward'"):
        rlx.from_graph(graph, gamma=0.5)


@pytest.mark.parametrize("name", ["mu0", "rho0", "initial_distribution"])
def test_usual_names_of_the_start(tmp_path, name):
    np.savez(tmp_path / "m.npz", P=[np.eye(2)], R=[1, 2], **{name: [0.25, 0.75]})
    assert rlx.load(tmp_path / "m.npz", gamma=0.5).start.tolist() == [0.25, 0.75]
