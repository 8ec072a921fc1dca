"""Answers from logs, against the models that the logs were drawn from."""

import numpy as np
import pandas as pd
import pytest

import rlx
from rlx.exploration.exploration import Exploration
from rlx.exploration.saving import reopen, save
from rlx.exploration.source import ModelSource

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def random_model(seed, states=12, timed=False, **options):
    """Noisy rewards, and a chance of ending at every step."""
    rng = np.random.default_rng(seed)
    state, action, branch = np.indices((states, 3, 4)).reshape(3, -1)
    target = np.where(branch == 0, (state + 1) % states, rng.integers(states, size=len(state)))
    if options.get("gamma") == 1:
        target[branch == 3] = states
    chance = rng.dirichlet(np.full(4, 3), states * 3).ravel()
    reward = rng.random(states * 3).repeat(4) + rng.normal(0, 0.5, len(state))
    more = {"duration": rng.uniform(0.5, 2, len(state))} if timed else {}
    signals = {"cost": rng.random(len(state))}
    edges = state, action, target, chance, reward
    return rlx.from_edges(*edges, signals=signals, start=0, **more, **options)


def log_of(model, seed, episodes=100):
    limit = None if model.dynamics.terminal.any() else 15
    played = rlx.simulate(model, "uniform", episodes=episodes, seed=seed, time_limit=limit)
    return pd.DataFrame(played.log_table())


def stays(*groups):
    """One-step stays: each group is an action with its numbers of recoveries and of deaths."""
    rows = [
        ("ill", action, end, count, float(end == "well"))
        for action, *counts in groups
        for end, count in zip(("well", "dead"), counts, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["state", "action", "next_state", "count", "reward"])
    return rlx.load(table, gamma=1, start="ill", until=["well", "dead"])


@pytest.mark.parametrize(
    ("timed", "options"),
    [
        (False, {"gamma": 0.9}),
        (False, {"gamma": 1}),
        (False, {"horizon": 15}),
        (False, {"average": True}),
        (False, {"gamma": 0.9, "minimize": "reward"}),
        (False, {"gamma": 0.9, "constraints": "cost<=5"}),
        (True, {"gamma": 0.9}),
        (True, {"average": True}),
    ],
    ids=str,
)
def test_the_bound_holds_and_the_estimate_is_nearer_than_the_frequencies(timed, options):
    held, errors, claims, gains = [], [], [], []
    for seed in range(20):
        model = random_model(seed, timed=timed, **options)
        found = rlx.solve(log_of(model, seed), log=True, **options)
        truth, sign = rlx.evaluate(model, found.policy_table.table()), model.objective.sign
        costs_held = all(truth.totals["cost"] <= each for each in found.budget_bounds)
        held.append(sign * (truth.value - found.bound) >= 0 and costs_held)
        errors.append((found.value - truth.value) / found.standard_error)
        claims.append(sign * (found.fitted_value - truth.value) / found.standard_error)
        gains.append(sign * (truth.value - rlx.evaluate(model, "uniform").value))
    assert sum(held) >= 18
    assert 0.4 < np.sqrt(np.mean(np.square(errors))) < 1.5
    assert abs(np.mean(errors)) < np.nanmean(claims)
    assert np.mean(gains) > 0


def test_a_users_policy_is_estimated_without_bias():
    model, always_first = random_model(0, gamma=0.9), dict.fromkeys(range(12), 0)
    truth = rlx.evaluate(model, always_first).value
    found = [rlx.evaluate(log_of(model, s), always_first, log=True, gamma=0.9) for s in range(30)]
    values = np.array([each.value for each in found])
    assert values.mean() == pytest.approx(truth, abs=3 * values.std() / np.sqrt(30))
    assert np.mean([each.standard_error for each in found]) == pytest.approx(values.std(), rel=0.4)


def test_the_logged_value_is_the_mean_total_of_the_episodes():
    log = log_of(random_model(1, gamma=1), 1)
    expected = log.groupby("episode").reward.sum().mean()
    assert rlx.solve(log, log=True, gamma=1).logged_value == pytest.approx(expected)


def test_an_action_that_was_lucky_twice_is_not_chosen():
    log = stays(("usual", 800, 200), ("new", 2, 0))
    found = rlx.solve(log)
    assert found.fitted_value == 1 and found.status == "estimated"
    assert found.policy[found.states.index("ill"), found.actions.index("new")] < 0.01
    assert found.value == pytest.approx(0.8, abs=0.01)
    assert found.more_data()["action"][0] == "new"
    lucky = rlx.solve(log, caution=0)
    assert lucky.uncovered_share == 1 and lucky.bound < 0.5


def test_an_action_that_is_clearly_better_is_chosen():
    found = rlx.solve(stays(("usual", 800, 200), ("new", 380, 20)))
    assert found.policy[found.states.index("ill"), found.actions.index("new")] == 1
    assert found.logged_value < found.bound < found.value == pytest.approx(0.95, abs=0.01)


def test_no_failure_in_a_few_records_is_no_promise():
    """The exact binomial bound for 30 successes in 30 is 0.905."""
    assert rlx.evaluate(stays(("usual", 80, 20), ("new", 30, 0)), {"ill": "new"}).bound < 0.93


def test_an_action_that_was_never_seen_counts_as_the_worst():
    found = rlx.evaluate(stays(("usual", 800, 200)), {"ill": {"usual": 0.5, "untried": 0.5}})
    assert found.uncovered_share == pytest.approx(0.5)
    assert 0.3 < found.bound < 0.4


def test_counts_and_rows_in_any_order_give_one_answer():
    rows = log_of(random_model(2, gamma=0.9), 2).drop(columns=["episode", "step", "done"])
    counts = rows.value_counts().reset_index()
    tables = rows, rows.sample(frac=1, random_state=0), counts
    first, *others = (rlx.solve(each, log=True, gamma=0.9, start=0) for each in tables)
    for other in others:
        assert (other.value, other.bound) == pytest.approx((first.value, first.bound), rel=1e-9)


def test_budgets_that_the_frequencies_cannot_meet_are_said_to_be_theirs():
    log = log_of(random_model(3, gamma=0.9), 3)
    with pytest.raises(rlx.Infeasible, match="On the frequencies in this log"):
        rlx.solve(log, log=True, gamma=0.9, constraints="cost<=0.1")


def test_no_exact_answer_is_given_from_a_log():
    log = rlx.load(
        log_of(random_model(3, gamma=0.9), 3), log=True, gamma=0.9, constraints="cost<=5"
    )
    for exact in (rlx.frontier, lambda it: rlx.solve(it, deterministic=True)):
        with pytest.raises(rlx.InputError, match="needs known probabilities"):
            exact(log)
    assert "certificate" not in rlx.solve(log).record()


def test_a_saved_exploration_keeps_its_log(tmp_path):
    log_of(random_model(4, timed=True, gamma=0.9), 4).to_csv(tmp_path / "log.csv", index=False)
    source = ModelSource.open(str(tmp_path / "log.csv"), log=True, gamma=0.9)
    save(Exploration.begin(source, start=False), tmp_path / "a.rlx")
    (tmp_path / "log.csv").unlink()
    assert rlx.solve(reopen(tmp_path / "a.rlx").model).bound == rlx.solve(source.model).bound


def test_an_action_whose_ending_was_never_seen_does_not_pay_for_ever():
    rows = [("usual", "client", 1900), ("usual", "gone", 100), ("offer", "client", 40)]
    table = pd.DataFrame(rows, columns=["action", "next_state", "count"])
    table = table.assign(state="client", reward=1.0)
    found = rlx.solve(table, gamma=1, start="client", until="gone")
    assert np.isnan(found.fitted_value) and found.bound < found.logged_value < 21
