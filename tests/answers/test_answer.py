"""The parts of the answer, against dense arithmetic on small, awkward models."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from dense_answers import CRITERIA, Dense, solved

import rlx

LAKE = "gym:FrozenLake-v1:cost.hole=tile:H"


@pytest.mark.parametrize("criterion", CRITERIA)
def test_totals_values_and_endings_are_the_policys(criterion):
    for best in solved(criterion):
        model = best.model
        parts = [(weight, Dense(model, part.policy)) for weight, part in best.mixed.parts]
        for name, signal in model.all_signals.items():
            expected = sum(weight * part.total(signal) for weight, part in parts)
            assert best.totals[name] == pytest.approx(expected, abs=1e-8, nan_ok=True)
        endings = sum(weight * part.endings() for weight, part in parts)
        found = [best.endings.get(state, 0) for state in best.states]
        assert found == pytest.approx(endings, abs=1e-9)
        start = model.process.start
        assert start[start > 0] @ best.values.ravel()[start > 0] == pytest.approx(best.value)
        if best.parts:
            name = model.objective.name
            mixed = sum(part.weight * part.totals[name] for part in best.parts)
            assert mixed == pytest.approx(best.value, abs=1e-8)
            assert all(np.isin(part.policy, (0, 1)).all() for part in best.parts)
        assert best.sections(3, details=True)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_optimum_takes_only_actions_that_lose_nothing(criterion):
    for best in solved(criterion):
        table, pairs = best.action_table(), best.model.process.pairs
        assert (table["loss"] >= 0).all() and pairs.any(table["loss"] == 0).all()
        for _, part in best.mixed.parts:
            taken = pairs.spread(part.visits) * part.policy > 1e-9
            assert not table["loss"][taken].any()
            assert table["tied"][taken & (part.policy < 1)].all()


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_folded_policy_unfolds_to_the_policy(criterion):
    for best in solved(criterion):
        result = best if best.is_stationary else best.parts[0]
        folds, count = pd.DataFrame(result.folded_table()), len(best.states)
        assert folds.visits.is_monotonic_decreasing
        texts = np.full((best.model.criterion.stages, count), "(terminal)", dtype=object)
        for fold in folds.to_dict("records"):
            steps = slice(fold.get("first_step", 0), fold.get("last_step", 0) + 1)
            states = slice(int(fold["first_state"]), int(fold["last_state"]) + 1)
            first, last = (best.states.index(str(at)) for at in (states.start, states.stop - 1))
            assert (texts[steps, first : last + 1] == "(terminal)").all()
            texts[steps, first : last + 1] = fold["policy"]
            visits = result.visits.reshape(-1, count)[steps, first : last + 1]
            assert fold["visits"] == pytest.approx(visits.sum())
        assert texts.ravel().tolist() == list(map(result.policy_table.text, range(texts.size)))


def test_a_threshold_is_two_lines_at_any_size():
    folds = rlx.solve(rlx.load("chain:length=3000,share=100", horizon=5)).folded_table()
    assert len(folds["policy"]) < 12 and max(folds["states"]) > 2900


def test_a_draw_is_folded_part_by_part_and_a_q_that_cancels_is_zero():
    best = rlx.solve(rlx.load(LAKE, gamma=1, constraints="hole<=0.05"))
    first = pd.DataFrame(best.folded_table()).groupby("part").first()
    assert first.weight.tolist() == pytest.approx([43 / 60, 17 / 60])
    assert (first.last_state[1], first.visits[1]) == ("3", np.inf)
    assert best.action_table()["q"][:4].tolist() == [0, 0, 0, 0]


def test_q_has_the_users_sign_and_ties_are_marked():
    edges = [("a", "bus", "b", 1, 0.1 + 0.2), ("a", "tram", "b", 1, 0.3), ("a", "taxi", "b", 1, 2)]
    edges += [("b", "walk", "home", 1, 4)]
    model = rlx.from_edges(*zip(*edges, strict=True), gamma=0.5, start="a", minimize="reward")
    table = pd.DataFrame(rlx.solve(model).action_table()).set_index("action")
    rows = table.loc[["bus", "tram", "taxi", "walk"]]
    assert rows.q.tolist() == pytest.approx([2.3, 2.3, 4, 4])
    assert rows.loss.tolist() == pytest.approx([0, 0, 1.7, 0], abs=0, rel=1e-12)
    assert rows.tied.tolist() == [True, True, False, False]


def test_a_huge_penalty_makes_no_ties():
    edges = [(0, "a", 0, 1, 1.0), (0, "b", 0, 1, 1 - 1e-6), (0, "never", 0, 1, -1e30)]
    table = rlx.solve(rlx.from_edges(*zip(*edges, strict=True), gamma=0.9)).action_table()
    assert table["loss"].tolist() == pytest.approx([0, 1e-6, 1e30])


def test_under_an_average_a_lower_gain_loses_for_ever():
    edges = [(0, "a", 1, 1, 0), (0, "b", 2, 1, 100), (1, "a", 1, 1, 2), (2, "a", 2, 1, 1)]
    best = rlx.solve(rlx.from_edges(*zip(*edges, strict=True), average=True, start=0))
    assert best.action_table()["loss"].tolist() == [0, np.inf, 0, 0]
    assert best.values.tolist() == [2, 2, 1] and best.value_table()["bias"].tolist() == [-2, 0, 0]


def test_a_draw_is_never_given_as_one_policy():
    best = rlx.solve(rlx.load(LAKE, gamma=1, constraints="hole<=0.05"))
    assert (best.status, best.is_stationary) == ("optimal", False)
    with pytest.raises(rlx.InputError, match="a draw among several"):
        best.policy  # noqa: B018
    assert list(best.table()) == ["part", "weight", "state", "action", "probability"]
    assert [part.chance_of_ending for part in best.parts] == pytest.approx([0, 1])


def test_a_signal_met_for_ever_has_an_infinite_total():
    model = rlx.from_edges(
        [0, 0], ["stay", "go"], [0, 1], 1, [0, -1], signals={"time": [1, 1]}, gamma=1, start=0
    )
    best = rlx.solve(model)
    assert (best.totals, best.chance_of_ending) == ({"reward": 0, "time": np.inf}, 0)


def test_a_bound_that_is_not_attained_is_not_called_optimal(command, tmp_path):
    rows = ["state,action,next_state,probability,reward,fuel", "a,quit,end,1,0,0"]
    rows += ["a,enter,b,1,-1,0", "b,lap,b,1,1,1", "b,quit,end,1,0,0"]
    (tmp_path / "laps.csv").write_text("\n".join(rows))
    line = "solve laps.csv --gamma 1 --start a --constraint 'fuel<=5'"
    found = json.loads(command(f"{line} --format json")[1])
    assert (found["status"], found["value"]) == ("supremum", pytest.approx(5))
    status, out, err = command(f"{line} --policy p.csv")
    assert "Supremum: 5" in out and "Optimal" not in out and "'b'" in out
    assert status == 2 and "no policy to give" in err and not (tmp_path / "p.csv").exists()


def test_the_value_alone_solves_nothing_more(monkeypatch):
    monkeypatch.setattr("rlx.solvers.reference.exact.OptimalMixture", None)
    assert rlx.solve(rlx.load("garnet:constraints=0")).value > 0


def test_pandas_takes_every_table():
    model = rlx.load("chain", horizon=3)
    best, trace = rlx.solve(model), rlx.run(model, steps=3)
    results = [best, best.parts[0], trace, trace.policy_table, rlx.frontier(model)]
    results += [best.value_table(), best.action_table(), best.folded_table()]
    found = rlx.evaluate(model, "uniform")
    results += [found, found.loss_table(), best.randomising_table(), rlx.solve(model, tau=0.1)]
    results += [rlx.solve(rlx.load(LAKE, gamma=1, constraints="hole<=0.05"))]
    results += [rlx.sweep("chain", steps=3, eta=[0.1, 0.2], jobs=1), rlx.limits("needle:H=3")]
    played = rlx.simulate(model, episodes=5)
    results += [played, played.episode_table(), played.episode(0)]
    for result in results:
        table = result.table()
        frame = pd.DataFrame(table)
        assert list(frame) == list(table) and len(frame) == len(next(iter(table.values()))) > 0
        assert frame.groupby(next(iter(table))).size().sum() == len(frame)
        with np.errstate(invalid="ignore"):  # The quantiles of a column may be infinite.
            assert repr(frame.describe(include="all")) and frame.to_csv() and frame.to_json()
        pd.testing.assert_frame_equal(pd.DataFrame(result), frame, check_dtype=False)
    assert pd.DataFrame(best.table()).state.str.len().max() == 1


@pytest.mark.parametrize("criterion", [{}, {"horizon": 4}, {"average": True}], ids=str)
@pytest.mark.parametrize("tau", [None, 0.1])
def test_a_solution_can_be_pickled(criterion, tau):
    solution = rlx.solve(rlx.load("tree", **criterion), tau)
    assert pickle.loads(pickle.dumps(solution)).record() == solution.record()
