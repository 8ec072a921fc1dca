import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from random_models import random_model
from rows import matrix
from scipy.stats import poisson
from shared_files import MODELS, needs_models

import rlx
from rlx.instances.builtin import FAMILIES
from rlx.solvers.support.parameters import Settings
from rlx.solvers.theory.stability import step_limit


def scaled(model, reward, costs):
    factors = dict(zip(model.signals, np.resize(costs, len(model.signals)), strict=True))
    return replace(
        model,
        reward=model.reward * reward,
        signals={name: values * factors[name] for name, values in model.signals.items()},
        constraints=tuple(
            replace(c, budget=c.budget * factors[c.signal]) for c in model.constraints
        ),
    )


def assert_ends_near_the_optimum(model, **options):
    trace = rlx.run(model, "rpg-pd", steps=2000, every=2000, **options)
    assert trace["value"][-1] == pytest.approx(rlx.solve(model).value, rel=0.01)
    for constraint, slack in zip(model.constraints, trace["slack"][-1], strict=True):
        assert slack >= -0.001 * (abs(constraint.budget) or 1)


@pytest.mark.parametrize("name", [name for name in FAMILIES if rlx.load(name).constraints])
@pytest.mark.parametrize(
    ("reward", "costs"), [(1, 1), (1e-3, 1), (1e4, 1), (1, 1e-3), (1, 1e4), (1e4, (1e-3, 1e4))]
)
def test_tuned_reaches_the_optimum_on_any_scale(name, reward, costs):
    assert_ends_near_the_optimum(scaled(rlx.load(name), reward, costs), preset="tuned")


@pytest.mark.parametrize("name", ["riverswim", "cliff", "bernoulli", "vanishing", "needle"])
def test_tuned_reaches_the_optimum_without_budgets(name):
    assert_ends_near_the_optimum(rlx.load(name), preset="tuned")


@pytest.mark.parametrize("spec", ["chain:share=0", "chain:share=2", "garnet:constraints=0"])
def test_tuned_copes_with_no_room_and_with_nothing_binding(spec):
    model = rlx.load(spec, start="3")
    assert_ends_near_the_optimum(model, preset="tuned")


def inventory(demand, gamma, stock_outs, orders):
    """Fewer orders mean more stock-outs, so the two budgets pull against each other."""
    stock, order, asked = np.indices((20, 8, 30)).reshape(3, -1)
    held = np.minimum(stock + order, 19)
    profit = 5 * np.minimum(asked, held) - 0.8 * held - 2 * order - 6 * (order > 0)
    return rlx.from_edges(
        *(stock, order, np.maximum(held - asked, 0), poisson.pmf(asked, demand), profit),
        signals={"out": 1.0 * (asked > held), "orders": 1.0 * (order > 0)},
        constraints=[f"out<={stock_outs}", f"orders<={orders}"],
        gamma=gamma,
        start="0",
    )


@pytest.mark.parametrize(
    "case",
    [
        (4.791, 0.99, 15.8, 63.7),
        (4.792, 0.999, 68.9, 662.0),
        (2.067, 0.9, 5.29, 1.45),
        (4.66, 0.95, 3.98, 12.3),
    ],
)
def test_tuned_reaches_the_optimum_and_stays_when_budgets_pull_against_each_other(case):
    model = inventory(*case)
    trace, best = rlx.run(model, "rpg-pd", steps=4000), rlx.solve(model)
    assert (best.multipliers > 0).all()
    assert trace.params["eta"] < step_limit(model, Settings(**trace.params))
    assert trace["value"][2000:] == pytest.approx(best.value, rel=0.01)
    assert (trace["slack"][2000:] >= -0.001 * np.array(case[2:])).all()


@pytest.mark.parametrize("method", ["npg-pd", "pid", "crpo", "augmented"])
def test_tuned_runs_alike_in_any_units(method):
    model = random_model(5, constraints=2)
    plain = rlx.run(model, method, steps=30)
    rescaled = rlx.run(scaled(model, 1e4, 1e-2), method, steps=30)
    assert rescaled["value"] == pytest.approx(1e4 * plain["value"])


@needs_models
def test_a_users_constrained_files_need_no_method_options():
    for entry in json.loads((MODELS / "answers.json").read_text()):
        if "multipliers" in entry:
            options = {name: entry[name] for name in ("gamma", "start", "constraints")}
            assert_ends_near_the_optimum(rlx.load(MODELS / entry["file"], **options))


@pytest.mark.parametrize("name", ["grid", "garnet"])
def test_default_budgets_bind(name):
    assert (rlx.solve(name).multipliers > 0.01).all()


@pytest.mark.parametrize("method", ["rpg-pd", "pid", "crpo"])
def test_giving_the_chosen_values_back_repeats_the_run(method):
    model = scaled(random_model(5, constraints=2), 50, (1, 1e3))
    first = rlx.run(model, method, steps=50)
    assert first.params["preset"] == "tuned"
    again = rlx.run(model, **first.params | {"preset": None})
    assert np.array_equal(matrix(first.rows), matrix(again.rows))


def test_given_values_mean_textbook_and_are_not_rescaled():
    params = rlx.run(random_model(5), steps=0, eta=0.25).params
    assert (params["preset"], params["eta"], params["eta_dual"]) == ("textbook", 0.25, 0.25)
    assert params["tau_dual"] == params["tau"]


@pytest.mark.parametrize(
    "held", [{}, {"eta_dual": 0.3}, {"tau_dual": 0.1}, {"eta_dual": 0.02, "tau_dual": 0}]
)
def test_the_stability_limit_separates_runs_that_converge(held):
    model = rlx.load("paradox")
    limit = step_limit(
        model, Settings(**rlx.run(model, steps=0, eta=0.0123, tau=0.5, **held).params)
    )
    below, above = (
        rlx.run(model, steps=4000, every=4000, eta=factor * limit, tau=0.5, **held)["phi"][-1]
        for factor in (0.9, 1.1)
    )
    assert below < 1e-8
    assert not above < 1e-4


@pytest.mark.parametrize("preset", ["textbook", "tuned"])
@pytest.mark.parametrize("constraints", [0, 2])
def test_any_part_of_the_parameters_may_be_given(preset, constraints):
    model = random_model(2, states=4, constraints=constraints)
    choices = {"eta": [0.1], "eta_dual": [0.2], "tau": [0, 0.3], "tau_dual": [0, 0.1]}
    for values in product(*([None, *each] for each in choices.values())):
        given = {name: v for name, v in zip(choices, values, strict=True) if v is not None}
        trace = rlx.run(model, steps=2, preset=preset, **given)
        assert given.items() <= trace.params.items()
        assert np.isfinite(trace["value"]).all()


def with_penalty(model, penalty):
    """The model with one more action in each state, which stays put and costs this much."""
    dynamics, here = model.dynamics, np.arange(model.dynamics.state_count)
    pair = dynamics.edges.owner

    def column(per_pair, added):
        return np.append(per_pair[pair], np.broadcast_to(added, here.shape))

    return rlx.from_edges(
        column(dynamics.pairs.owner, here),
        column(dynamics.action, 99),
        np.append(dynamics.target, here),
        np.append(dynamics.probability, np.ones(len(here))),
        column(model.reward, -penalty),
        signals={name: column(values, 0) for name, values in model.signals.items()},
        constraints=model.constraints,
        gamma=model.gamma,
        start=model.start,
    )


@pytest.mark.parametrize("name", ["chain", "garnet", "ding2023"])
@pytest.mark.parametrize("penalty", [1e6, 1e12, 1e20, 1e30])
def test_a_huge_penalty_on_a_forbidden_action_changes_neither_saddle_nor_tuning(name, penalty):
    model = rlx.load(name)
    forbidding = with_penalty(model, penalty)
    for tau in (0.001, 0.1, 30):
        plain, saddle = rlx.solve(model, tau), rlx.solve(forbidding, tau)
        assert saddle.value == pytest.approx(plain.value, rel=1e-8)
        assert saddle.multipliers == pytest.approx(plain.multipliers, rel=1e-7)
    assert_ends_near_the_optimum(forbidding)


def test_tuned_finds_the_price_where_one_choice_decides_the_whole_future():
    model = rlx.from_edges(
        *(["s", "s", "bad", "ok"], ["risky", "safe", "stay", "stay"], ["bad", "ok", "bad", "ok"]),
        *(1, [0, 0, 2, 1]),
        signals={"cost": [0, 0, 1, 0]},
        constraints="cost<=500",
        gamma=0.999,
        start="s",
    )
    assert_ends_near_the_optimum(model)
