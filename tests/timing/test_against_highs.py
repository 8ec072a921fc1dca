"""Random tables with steps, terminal values, durations and rates, against linear programs that are
written straight from the tables' rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import rlx

STATES, END = 6, 6


def random_rows(rng, step=None, states=range(STATES), ends=False):
    rows = []
    for state in states:
        for action in rng.choice(3, rng.integers(1, 4), replace=False):
            # The next state on a ring keeps every policy's chain irreducible.
            targets = {(state + 1) % STATES, *rng.integers(STATES, size=2).tolist(), *[END] * ends}
            for target, chance in zip(targets, rng.dirichlet(np.ones(len(targets))), strict=True):
                amounts = {"reward": rng.normal(), "cost": rng.random()}
                place = {"step": step, "state": state, "action": f"a{action}", "next_state": target}
                rows.append(place | {"probability": chance} | amounts)
    return pd.DataFrame(rows)


def best(objective, flows, supply, cost=None, budget=None):
    limits = {} if cost is None else {"A_ub": [cost], "b_ub": [budget]}
    found = linprog(-objective, A_eq=flows, b_eq=supply, method="highs", **limits)
    assert found.status == 0
    return -found.fun, found.x


def check(table, reward, cost, flows, supply, **options):
    """With no budget, and with one halfway between the least cost and the free optimum's."""
    free, uses = best(reward, flows, supply)
    assert rlx.solve(table, **options).value == pytest.approx(free, rel=1e-7, abs=1e-9)
    budget = float(cost @ uses - best(-cost, flows, supply)[0]) / 2 + 1e-6
    model = rlx.load(table, constraints=[f"cost<={budget!r}"], **options)
    found = rlx.solve(model)
    assert found.value == pytest.approx(best(reward, flows, supply, cost, budget)[0], abs=1e-6)
    followed = rlx.evaluate(model, found.policy)
    assert followed.value == pytest.approx(found.value, abs=1e-7)
    assert followed.totals["cost"] <= budget + 1e-7
    played = rlx.simulate(model, found, episodes=2000).totals["reward"]
    assert played["mean"] == pytest.approx(found.value, abs=5 * played["error"] + 1e-6)


def terminal_table(rng):
    amounts = {"reward": 3 * rng.normal(size=STATES + 1), "cost": rng.random(STATES + 1)}
    return pd.DataFrame({"state": range(STATES + 1), **amounts})


def horizon_program(table, horizon, gamma, terminal):
    """A variable for each step and pair, then one for each state at the horizon."""
    size, columns, amounts = STATES + 1, [], []
    for step in range(horizon):
        own = table[table.step == step]
        usual = table[table.step.isna()]
        replaced = (usual.state.astype(str) + usual.action).isin(own.state.astype(str) + own.action)
        for (state, _), rows in pd.concat([own, usual[~replaced]]).groupby(["state", "action"]):
            column = np.zeros((horizon + 1, size))
            column[step, state] = 1
            discount = gamma ** rows.get("duration", 1)
            np.subtract.at(column[step + 1], rows.next_state, rows.probability * discount)
            columns.append(column.ravel())
            amounts.append(rows.probability @ rows[["reward", "cost"]])
    for step, state in np.ndindex(horizon + 1, size):
        if step == horizon or state == END:
            columns.append(np.eye((horizon + 1) * size)[step * size + state])
            amounts.append(terminal.loc[state, ["reward", "cost"]])
    supply = np.append(np.full(size, 1 / size), np.zeros(horizon * size))
    return *np.array(amounts, dtype=float).T, np.array(columns).T, supply


@pytest.mark.parametrize("seed", range(8))
def test_steps_and_terminal_values_under_a_horizon(seed):
    rng, gamma = np.random.default_rng(seed), (1, 0.8)[seed % 2]
    by_step = [random_rows(rng, step, rng.choice(STATES, 3, replace=False)) for step in (0, 1, 3)]
    table = pd.concat([random_rows(rng, np.nan, ends=True), *by_step], ignore_index=True)
    if seed >= 4:
        table["duration"] = rng.integers(0, 4, len(table)) / 2
    terminal = terminal_table(rng)
    program = horizon_program(table, 4, gamma, terminal)
    check(table, *program, horizon=4, gamma=gamma, start="uniform", terminal_values=terminal)


@pytest.mark.parametrize("seed", range(3))
def test_rewards_by_step_on_shared_transitions(seed):
    rng = np.random.default_rng(seed)
    moves = random_rows(rng, ends=True).drop(columns=["step", "reward", "cost"])
    pairs = moves[["state", "action"]].drop_duplicates()
    tariff = pairs.merge(pd.DataFrame({"step": range(5)}), how="cross")
    tariff[["reward", "cost"]] = rng.random((len(tariff), 2))
    program = horizon_program(moves.merge(tariff), 5, 1, 0 * terminal_table(rng))
    check(moves, *program, rewards=tariff, horizon=5, start="uniform")
    assert rlx.load(moves, rewards=tariff, horizon=5).dynamics.transition_count == len(moves)


def stationary_program(table, weights, amounts, size):
    """`weights` and `amounts` are each row's part in its pair's flows and signals."""
    pair = table.groupby(["state", "action"]).ngroup().to_numpy()
    flows = np.zeros((size, pair.max() + 1))
    flows[table.state, pair] = 1
    np.subtract.at(flows, (table.next_state, pair), weights)
    return *(np.bincount(pair, each) for each in amounts), flows


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("seed", range(6))
def test_durations_and_terminal_values_under_a_discount_or_a_total(seed, gamma):
    rng = np.random.default_rng(seed)
    table, terminal = random_rows(rng, ends=True).drop(columns="step"), terminal_table(rng)
    if seed % 3:
        table["duration"] = rng.uniform(0.1, 3, len(table))
    if seed % 3 == 2:
        table.loc[table.state == 2, "duration"] = 0.0
        table.loc[table.next_state == END, "duration"] = 0.0
    weights = table.probability * gamma ** table.get("duration", 1)
    amounts = [table.probability * table[name] for name in ("reward", "cost")]
    reward, cost, flows = stationary_program(table, weights, amounts, STATES + 1)
    reward, cost = np.append(reward, terminal.reward[END]), np.append(cost, terminal.cost[END])
    flows, supply = np.c_[flows, np.eye(STATES + 1)[END]], np.full(STATES + 1, 1 / (STATES + 1))
    options = {"gamma": gamma, "start": "uniform", "terminal_values": terminal}
    check(table, reward, cost, flows, supply, **options)


@pytest.mark.parametrize("seed", range(6))
def test_durations_under_the_average(seed):
    rng = np.random.default_rng(seed)
    table = random_rows(rng).drop(columns="step")
    table["duration"] = rng.uniform(0.1, 3, len(table)) * ((table.state != 2) | (seed % 2 == 0))
    amounts = [table.probability * table[name] for name in ("reward", "cost", "duration")]
    reward, cost, time, flows = stationary_program(table, table.probability, amounts, STATES)
    check(table, reward, cost, np.vstack([flows, time]), np.eye(STATES + 1)[-1], average=True)


@pytest.mark.parametrize("gamma", [0.8, 1])
@pytest.mark.parametrize("seed", range(4))
def test_rates_discounted_or_on_average(seed, gamma):
    rng = np.random.default_rng(seed)
    table = random_rows(rng).drop(columns=["step", "probability"])
    table["rate"] = rng.lognormal(size=len(table))
    by_pair = table.groupby(["state", "action"]).rate
    table["reward_rate"] = by_pair.transform(lambda rates: rng.normal())
    total = by_pair.transform("sum") - np.log(gamma)
    share = 1 / by_pair.transform("size")
    reward = (table.reward_rate * share + table.rate * table.reward) / total
    amounts = [reward, table.rate * table.cost / total, share / total]
    reward, cost, time, flows = stationary_program(table, table.rate / total, amounts, STATES)
    if gamma < 1:
        check(table, reward, cost, flows, np.eye(STATES)[0], gamma=gamma, start=0)
    else:
        check(table, reward, cost, np.vstack([flows, time]), np.eye(STATES + 1)[-1], average=True)
