"""A policy's sentence is read back word by word, and compared with the policy."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dense_answers import CRITERIA, solved
from scipy import stats

import rlx
from rlx.solvers.answer.folding import numbering
from rlx.solvers.mdp.labels import Labels


def action_by(sentence, step, state):
    """What the sentence says to do, for models whose states are whole numbers."""
    said = None
    for part in re.split(r"(?<=\.) ", sentence):
        if random := re.match(r"(?:In|As an exception, at step (\d+) in) state (\d+) it", part):
            if int(random[2]) == state and int(random[1] or step) == step:
                return "random"
            continue
        lead, _, clauses = part.removesuffix(".").partition(": ")
        steps = [int(each) for each in re.findall(r"\d+", lead)] or [step]
        for clause in clauses.split("; ") if clauses and steps[0] <= step <= steps[-1] else ():
            action, _, where = clause.removeprefix("otherwise ").partition(" in ")
            ranges = re.findall(r"(\d+)(?: to (\d+))?", where)
            if any(int(low) <= state <= int(high or low) for low, high in ranges):
                assert said is None
                said = action
            elif not ranges:
                said = said or action
    return said and said.removeprefix("action ")


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_sentence_holds_in_every_state_that_the_policy_visits(criterion):
    ruled = [best for best in solved(criterion) if best.rule]
    assert len(ruled) >= 8
    for best in ruled:
        policy = best.policy.reshape(-1, *best.policy.shape[-2:])
        visited = best.mixed.parts[0][1].reached.reshape(len(policy), -1)
        for step, state in np.argwhere(visited & ~best.model.dynamics.terminal):
            chances = policy[step, state]
            expected = best.actions[chances.argmax()] if (chances > 0).sum() == 1 else "random"
            assert action_by(best.rule, step, int(best.states[state])) == expected, best.rule


def stock_model(action_name=str, state_name=str):
    rows, chances = [], stats.poisson.pmf(range(25), 10) / stats.poisson.cdf(24, 10)
    for stock in range(61):
        for order in range(61 - stock):
            left = np.maximum(stock + order - np.arange(25), 0)
            short = np.maximum(np.arange(25) - stock - order, 0)
            cost = 64 * (order > 0) + chances @ (left + 9 * short)
            names = state_name(stock), action_name(order)
            rows += [(*names, state_name(x), p, -cost) for x, p in zip(left, chances, strict=True)]
    return rlx.from_edges(*zip(*rows, strict=True), average=True, start=state_name(0))


def test_an_order_up_to_rule():
    """Veinott and Wagner's case with a mean demand of 10, whose best (s, S) is (6, 40)."""
    best = rlx.solve(stock_model(int, int))
    assert best.rule == "The policy: at 6 or below, order up to 40; above that, order nothing."
    assert len(best.table()["state"]) == 61
    named = rlx.solve(stock_model("make {}".format, "stock={}".format))
    assert "at 6 or below, make up to 40; above that, make nothing" in named.rule

    almost = dict(zip(range(61), np.where(np.arange(61) < 7, 40 - np.arange(61), 0), strict=True))
    assert "up to" not in rlx.evaluate(best.model, almost | {3: 36}).rule
    assert "up to" not in rlx.evaluate(best.model, almost | {3: 0}).rule


def ring(names, actions):
    edges = [(a, x, b, 1, 0) for a, b in zip(names, np.roll(names, -1), strict=True) for x in "kr"]
    model = rlx.from_edges(*zip(*edges, strict=True), gamma=0.9, start="uniform")
    return rlx.evaluate(model, dict(zip(names, actions, strict=True)))


@pytest.mark.parametrize(
    ("names", "said"),
    [
        ("age=10 age=8 age=9 age=11", "k in states age=8 to age=10; r in state age=11"),
        ("x=-2 x=-1 x=0 x=1", "k in states x=-2 to x=0; r in state x=1"),
        ("a1 a2 a4 a3", "k in states a1, a2 and a4; r in state a3"),
        ("a1 b2 c3 d4", "k in states a1, b2 and c3; r in state d4"),
        ("excellent fair good poor", "k in states excellent, fair and good; r in state poor"),
    ],
)
def test_only_numbered_states_make_a_range(names, said):
    found = ring(names.split(), "kkkr")
    assert found.rule == f"The policy: {said}."
    assert max(found.folded_table()["states"]) == (
        3 if " to " in said else 2 if "a2" in said else 1
    )


def test_a_scattered_policy_has_no_sentence_but_a_table():
    best = rlx.solve("garnet:constraints=0")
    assert not best.rule and "most visited" in str(best)


def test_a_policy_file_lists_only_the_actions_that_are_taken(answer):
    answer("solve chain --policy p.csv")
    table = pd.read_csv(Path("p.csv"))
    assert len(table) == 7 and (table.probability > 0).all()


def test_a_numbered_action_is_called_an_action_and_a_derived_budget_is_short():
    text = " ".join(str(rlx.solve("tree")).split())
    assert re.search(r"at random: action 0 \(.*%\) or action 1 \(", text)
    assert re.search(r"risk <= 0\.\d{1,6} ", text)


def test_names_are_read_as_a_prefix_and_a_number():
    read = {
        "x=-3": ("x=", -3), "x=": None, "x=2.5": ("x=", 2.5), "pump-3": ("pump-", 3),
        "pump-12": ("pump-", 12), "(1, 10)": ("(1, ", 10), "(1, 9)": ("(1, ", 9), "good": None,
        "1e-05": ("", 1e-5), "7": ("", 7), "x=1": ("x=", 1), "a1e999": ("a", np.inf), "": None,
    }  # fmt: skip
    series, numbers, _ = numbering(Labels.of(*read))
    prefixes = [each[0] if each else place for place, each in enumerate(read.values())]
    assert series.tolist() == list(map(prefixes.index, prefixes))
    np.testing.assert_equal(numbers, [each[1] if each else np.nan for each in read.values()])
    assert numbering(Labels.of("good", "bad")).order.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("back", "options", "is_said"),
    [
        ("a", {"gamma": 0.9}, True),
        ("a", {"gamma": 0.9, "start": "a"}, False),
        ("a", {"average": True}, False),
        ("b", {"average": True}, True),
    ],
)
def test_a_value_that_is_a_mean_over_starts_says_so(back, options, is_said):
    model = rlx.from_edges(["a", "b"], ["go", "go"], ["a", back], [1, 1], [1, 3], **options)
    for result in (rlx.solve(model), rlx.evaluate(model, "uniform")):
        assert ("mean over 2 possible start states" in str(result)[:200]) == is_said
