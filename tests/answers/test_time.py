"""Answers and episodes on models that depend on the step or take time, and logs of episodes."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest

import rlx

KINDS = {
    "steps": {"horizon": 3},
    "steps, durations": {"horizon": 3, "gamma": 0.8},
    "durations": {"gamma": 0.8},
    "durations, total": {"gamma": 1},
    "durations, average": {"average": True},
    "rates": {"gamma": 0.7},
    "rates, average": {"average": True},
}


def timed_model(kind, seed):
    """Three states and an end, with terminal values, and a budget between two policies' uses."""
    rng, rows, ends = np.random.default_rng(seed), [], "average" not in kind
    for step, state, action in product(range(3 if "steps" in kind else 1), range(3), "abc"):
        if action == "c" and (step + state) % 3:
            continue
        targets = [(state + 1) % 3, state, *[3] * ends]
        for target, chance in zip(targets, rng.dirichlet(np.ones(len(targets))), strict=True):
            row = {"state": state, "action": action, "next_state": target}
            row |= {"reward": rng.normal(), "cost": rng.random()}
            row |= {"step": step} if "steps" in kind else {}
            row |= {"duration": rng.exponential()} if "durations" in kind else {}
            flows = {"rate": (2 + state) * chance, "reward_rate": state - (action == "a")}
            rows.append(row | (flows if "rates" in kind else {"probability": chance}))
    values = pd.DataFrame({"state": range(4), "reward": rng.normal(size=4), "cost": rng.random(4)})
    options = KINDS[kind] | ({"terminal_values": values} if ends else {})
    model = rlx.load(pd.DataFrame(rows), start=0, **options)
    uses = rlx.solve(model).totals["cost"], rlx.solve(model, minimize="cost").value
    return rlx.load(model, constraints=f"cost<={np.mean(uses) + 1e-9}")


@pytest.fixture(params=KINDS)
def model(request):
    models = (timed_model(request.param, seed) for seed in range(9))
    return next(each for each in models if rlx.solve(each).randomises)


def test_simulated_means_agree_with_the_exact_ones(model):
    limit = 20 if model.criterion.is_rate else None
    for policy in ("optimal", "uniform"):
        played = rlx.simulate(model, policy, episodes=4000, time_limit=limit)
        for name, exact in rlx.evaluate(model, policy).totals.items():
            found = played.totals[name]
            assert found["exact"] == pytest.approx(exact)
            assert found["mean"] == pytest.approx(exact, abs=4 * found["error"] + 1e-6)
        assert "lack" not in str(played)


def test_losses_add_up_and_the_optimum_loses_nothing(model):
    best, found = rlx.solve(model), rlx.evaluate(model, "uniform")
    assert found.lost.sum() == pytest.approx(found.value_gap - best.multipliers @ found.slack)
    actions = pd.DataFrame(best.action_table())
    assert not actions.loss[actions.probability > 0].any()
    assert rlx.evaluate(model, best.table()).value_gap == 0
    assert best.values.ravel()[0] == pytest.approx(best.value)
    assert best.sections(details=True) and found.sections(details=True)


def test_the_frontier_passes_through_the_optimum(model):
    curve = rlx.frontier(model)
    on_curve = np.interp(model.constraints[0].budget, curve.budgets, curve.values)
    assert on_curve == pytest.approx(rlx.solve(model).value)


def test_the_deterministic_optimum_agrees_with_enumeration(model):
    if model.criterion.has_steps:
        model = rlx.load(model, horizon=2, constraints=f"cost<={rlx.solve(model).use[0]}")
    pairs, values = model.stages.pairs, []
    for choice in product(*map(range, pairs.starts[:-1], pairs.starts[1:])):
        found = rlx.evaluate(model, 1.0 * np.isin(np.arange(pairs.total), choice))
        values += [found.value] * bool(found.met.all())
    assert rlx.solve(model, deterministic=True).value == pytest.approx(max(values))


def test_an_episode_adds_up_to_its_total():
    played = rlx.simulate(timed_model("steps, durations", 0), "uniform", episodes=10)
    for number, total in enumerate(played["reward"]):
        steps = pd.DataFrame(played.episode(number))
        after = 0.8 ** steps.duration.cumsum()
        earned = steps.reward @ after.shift(fill_value=1) + steps["terminal reward"] @ after
        assert earned == pytest.approx(total)


def test_waiting_times_are_exponential():
    model = rlx.load(
        pd.DataFrame([{"state": 0, "action": 0, "next_state": 1, "rate": 4, "reward_rate": 2}]),
        gamma=1,
        start=0,
    )
    found = rlx.simulate(model).totals["reward"]
    assert (found["mean"], found["median"]) == pytest.approx((0.5, math.log(2) / 2), rel=0.05)


def test_states_without_rows_at_a_step_are_in_no_table():
    rows = [(0, "seed", "sow", "crop", 1, -1), (1, "crop", "reap", "seed", 1, 6)]
    table = pd.DataFrame(
        rows, columns=["step", "state", "action", "next_state", "probability", "reward"]
    )
    best = rlx.solve(table, horizon=2, start="seed")
    for each in (best.table(), best.value_table(), best.action_table()):
        assert list(each["state"]) == ["seed", "crop"]
    assert np.isnan(best.values).sum() == 2 and best.policy.sum() == 2


def test_an_average_starts_in_the_long_run_however_slowly_it_is_reached():
    edges = [("new", 0, "new", 1 - 1e-6, 0), ("new", 0, "old", 1e-6, 0), ("old", 0, "old", 1, 2)]
    played = rlx.simulate(
        rlx.from_edges(*zip(*edges, strict=True), average=True, start="new"), episodes=9
    )
    assert played.starts_in_long_run and played.totals["reward"]["mean"] == 2
    assert "The exact mean is 2." in " ".join(str(played).split())


def test_a_written_log_holds_every_step_and_reads_back(answer, command):
    lake = "gym:FrozenLake-v1:cost.hole=tile:H --gamma 0.9"
    answer(f"simulate {lake} --policy uniform --episodes 500 --write-log log.csv --each each.csv")
    log, each = pd.read_csv("log.csv"), pd.read_csv("each.csv")
    assert list(log) == [
        "episode",
        "step",
        "state",
        "action",
        "next_state",
        "reward",
        "hole",
        "done",
    ]
    episodes = log.groupby("episode")
    assert (episodes.size() == each.steps).all() and (episodes.cumcount() == log.step).all()
    assert (episodes.next_state.shift().dropna() == log.state[log.step > 0]).all()
    assert (log.hole * 0.9**log.step).groupby(log.episode).sum().tolist() == pytest.approx(
        each.hole.tolist()
    )
    assert episodes.done.last().all() and log.done.sum() == 500

    logged = "log.csv --log --gamma 0.9"
    assert answer(f"solve {logged}")["status"] == "estimated"
    found = answer(f"evaluate {logged} --minimize hole --policy uniform")
    assert found["value"] == pytest.approx(each.hole.mean(), abs=0.02)
    both = answer(f"evaluate {logged} --policy uniform --policy optimal")
    assert both["optimum"] is None and all(x["bound"] < x["value"] for x in both["strategies"])
    out = command(f"simulate {logged} --episodes 9")[1]
    assert "frequencies" in out and "exact" not in out
    for line in ("frontier", "solve --deterministic", "solve --tau 1"):
        status, _, err = command(f"{line} {logged}")
        assert status == 2 and "known probabilities" in err
