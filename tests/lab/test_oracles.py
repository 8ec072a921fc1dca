"""Oracles count, refuse, and keep the hidden answer to themselves."""

from contextlib import suppress
from itertools import product

import numpy as np
import pytest

from rlx.instances.lab import layered
from rlx.instances.lab.counting import BudgetSpent, RequestCounter
from rlx.instances.lab.leaking import Leaking, gold_geometry
from rlx.instances.lab.leaking_oracles import GraphOracle, OnlineOracle, ShrinkingOracle
from rlx.instances.lab.noisy_bit import ExampleOracle, NoisyBit
from rlx.instances.lab.ring import Ring, RingOracle
from rlx.instances.lab.tree import Expert, TreeOracle, needle_tree
from rlx.solvers.lab import needle
from rlx.solvers.support.errors import InputError

RANDOM = np.random.default_rng(0)
TREE, GRAPH = needle_tree(2, 3), Leaking(gold_geometry(64), 4)
HIDDEN, RUN, ONE = np.array([5]), np.array([0]), np.array([1])

SIX_AT_A_TIME = {
    "examples": (ExampleOracle(NoisyBit(2, 8, 0.1), 1, 12, RANDOM), lambda o: o.draw(6)),
    "episodes": (RingOracle(Ring(8, 2, 3), 1, 12, RANDOM), lambda o: o.reset(6)),
    "queries": (TreeOracle(TREE, HIDDEN, 12), lambda o: needle.sweep(o, 6, RANDOM)),
    "labels": (Expert(TREE, HIDDEN, 12, 0, RANDOM), lambda o: o.demonstrate(2)),
    "samples": (layered.DataOracle(layered.hard(1, 3, 0), 1, 12, RANDOM), lambda o: o.sample(1)),
    "counter of the tree": (
        ShrinkingOracle(GRAPH, HIDDEN, 12, RANDOM),
        lambda o: o.query(np.array([[0], [0]]), np.array([1, 2]), 3),
    ),
    "counter of the graph": (
        GraphOracle(GRAPH, HIDDEN, 12, RANDOM),
        lambda o: o.query(np.r_[0, 0], 0, np.r_[0, 0], np.r_[1, 2], np.r_[2, 4]),
    ),
    "counter online": (
        OnlineOracle(GRAPH, HIDDEN, 12, RANDOM),
        lambda o: [o.reset(RUN) for _ in range(6)],
    ),
}


@pytest.mark.parametrize("name", SIX_AT_A_TIME)
def test_counts_and_refuses_past_the_budget(name):
    oracle, ask = SIX_AT_A_TIME[name]
    for used in (6, 12):
        ask(oracle)
        assert getattr(oracle, name.split()[0]).used == [used]
    with pytest.raises(BudgetSpent, match="budget of 12"):
        ask(oracle)
    assert getattr(oracle, name.split()[0]).used == [12]
    assert not {"hidden", "stars", "instance", "tree", "ring"} & vars(oracle).keys()


def test_an_expert_gives_no_rewards():
    with pytest.raises(BudgetSpent):
        needle.sweep(Expert(TREE, HIDDEN, 12, 0, RANDOM), 1, RANDOM)


def test_pairs_that_do_not_exist_are_refused():
    with pytest.raises(InputError, match="from 1 to 2"):
        TreeOracle(TREE, HIDDEN, 9).query(1, np.array([[5]]), np.array([[0]]))
    with pytest.raises(InputError, match="other than i"):
        GraphOracle(GRAPH, HIDDEN, 9, RANDOM).query(RUN, 0, ONE, ONE, ONE)
    with pytest.raises(InputError, match="other than i"):
        ShrinkingOracle(GRAPH, HIDDEN, 9, RANDOM).query(np.array([[2, 2]]), ONE)
    with pytest.raises(InputError, match="at most 4"):
        ShrinkingOracle(GRAPH, HIDDEN, 9, RANDOM).query(np.array([[2, 3, 2, 3, 2]]), ONE)


def test_online_oracles_need_a_reset():
    with pytest.raises(InputError):
        OnlineOracle(GRAPH, HIDDEN, 9, RANDOM).step(RUN, ONE)
    with pytest.raises(InputError):
        RingOracle(Ring(8, 2, 3), 1, 9, RANDOM).step(ONE)


def test_a_sequence_through_star_tells_nothing_before_the_last_layer():
    oracle = ShrinkingOracle(GRAPH, np.array([5, 6]), 9, RANDOM)
    rewards, ended = oracle.query(np.array([[0, 5, 7]]), ONE)
    assert rewards[0] == rewards[1] < 0
    assert not ended.any()


def oracle_of(kind, runs=1):
    """With a budget of 12 and, online, an episode under way."""
    hidden = np.full(runs, 5)
    if kind in (TreeOracle, Expert):
        return kind(TREE, hidden, 12, *(0, RANDOM) * (kind is Expert))
    instances = {
        ExampleOracle: NoisyBit(2, 8, 0.1),
        RingOracle: Ring(8, 2, 3),
        layered.DataOracle: layered.hard(1, 3, 0),
    }
    if kind in instances:
        oracle = kind(instances[kind], runs, 12, RANDOM)
    else:
        oracle = kind(GRAPH, hidden, 12, np.random.default_rng(1))
    if hasattr(oracle, "reset"):
        oracle.reset(1 if kind is RingOracle else np.arange(runs))
    return oracle


def counts(oracle):
    return [
        each.used.tolist() for each in vars(oracle).values() if isinstance(each, RequestCounter)
    ]


SEVERAL, COLUMN, PATH = np.arange(2, 6), np.arange(3, 7)[:, None], np.array([[0]])
UNPAID = {
    "a column of states": (TreeOracle, "query", 2, COLUMN, PATH),
    "a column of actions": (TreeOracle, "query", 2, PATH + 3, np.array([[0], [1]])),
    "a third axis": (TreeOracle, "query", 2, COLUMN[None].T, PATH),
    "a negative action in the tree": (TreeOracle, "query", 2, PATH + 3, PATH - 1),
    "a negative layer in the tree": (TreeOracle, "query", -2, PATH + 3, PATH),
    "the leaves' layer": (TreeOracle, "query", 3, PATH + 7, PATH),
    "labels of a negative layer": (Expert, "label", -1),
    "no demonstration": (Expert, "demonstrate", 0),
    "a refund of labels": (Expert, "demonstrate", -1),
    "a refund of examples": (ExampleOracle, "draw", -3),
    "a refund of samples": (layered.DataOracle, "sample", -1),
    "part of a sample": (layered.DataOracle, "sample", 0.5),
    "repeats for each pair": (layered.DataOracle, "sample", np.array([1, 1])),
    "a refund of episodes": (RingOracle, "reset", -1),
    "a row of actions for one episode": (RingOracle, "step", np.array([[0, 1]])),
    "a negative action on the ring": (RingOracle, "step", PATH - 1),
    "no repeats in the tree": (ShrinkingOracle, "query", PATH, ONE, 0),
    "a refund of repeats": (ShrinkingOracle, "query", PATH, ONE, -5),
    "one action for many sequences": (ShrinkingOracle, "query", COLUMN, ONE),
    "a column of actions for sequences": (ShrinkingOracle, "query", COLUMN * 0, COLUMN),
    "an empty sequence": (ShrinkingOracle, "query", PATH[:, :0], ONE),
    "a wrapped sequence of weight 1.5": (ShrinkingOracle, "query", np.array([[2, -62]]), ONE),
    "no repeats in the graph": (GraphOracle, "query", RUN, 0, RUN, ONE, RUN),
    "repeats that overflow": (GraphOracle, "query", RUN, 0, RUN, SEVERAL, np.full(4, 2**62)),
    "a column of actions in the graph": (GraphOracle, "query", RUN, 0, RUN, COLUMN, ONE),
    "a layer for each query": (GraphOracle, "query", RUN, SEVERAL - 2, RUN, ONE, ONE),
    "a layer past the last": (GraphOracle, "query", RUN, 4, RUN, ONE, ONE),
    "a negative action in the graph": (GraphOracle, "query", RUN, 0, ONE, ONE - 64, ONE),
    "a run named twice": (OnlineOracle, "step", np.r_[0, 0], np.r_[1, 2]),
    "a run named from both ends": (OnlineOracle, "step", np.r_[0, -1], np.r_[1, 2]),
    "a run reset twice": (OnlineOracle, "reset", np.r_[0, 0]),
    "runs as a mask": (OnlineOracle, "reset", np.array([True])),
    "many actions in one step": (OnlineOracle, "step", RUN, SEVERAL),
    "a column of actions in one step": (OnlineOracle, "step", RUN, COLUMN),
    "a negative action online": (OnlineOracle, "step", RUN, -ONE),
}


@pytest.mark.parametrize("name", UNPAID)
def test_a_request_that_would_not_be_paid_in_full_is_refused(name):
    kind, method, *request = UNPAID[name]
    oracle = oracle_of(kind)
    before = counts(oracle)
    with pytest.raises(InputError):
        getattr(oracle, method)(*request)
    assert counts(oracle) == before


@pytest.mark.parametrize("kind", [TreeOracle, GraphOracle, ShrinkingOracle, OnlineOracle])
def test_whatever_the_shapes_each_reward_costs_at_least_one(kind):
    shapes = [(), (1,), (2,), (1, 1), (2, 1), (1, 2), (2, 2), (2, 1, 2)]
    answered = 0
    for runs, *chosen in product((1, 2), shapes, shapes, shapes):
        oracle = oracle_of(kind, runs)
        zero, one, three = map(np.full, chosen, (0, 1, 3))
        with suppress(InputError):
            if kind is OnlineOracle:
                rewards, meter = oracle.step(zero, one)[0], oracle.steps
            elif kind is TreeOracle:
                rewards, meter = oracle.query(2, three, one)[0], oracle.queries
            elif kind is GraphOracle:
                rewards, meter = oracle.query(zero, 0, three, one, 1)[0], oracle.counter
            else:
                rewards, meter = oracle.query(three, one)[0], oracle.counter
            assert rewards.size == meter.used.sum()
            answered += 1
    assert answered


def test_changing_an_answer_does_not_change_the_instance():
    ring = RingOracle(Ring(10**6, 2, 3), 1, 9, RANDOM)
    start = ring.reset(1)
    before, start[:] = start.item(), 0
    assert ring.step(PATH)[1].item() - before in (0, 1)
    with pytest.raises(ValueError, match="read-only"):
        oracle_of(GraphOracle).geometry.p[0, 1] = 1
