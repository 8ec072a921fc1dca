"""What a method may ask of its data, and that none of it gives the truth away."""

from dataclasses import replace

import numpy as np
import pytest
from feedback.observing import assert_unbiased, observe, some_policy

import rlx
from rlx.solvers.mdp.dynamics import EVERY_STEP
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.timing import StepAmounts, Timing

SAMPLED = ["rollouts", "generative", "episodes"]


def lottery(size=4, steps=1, ends=False, **question):
    """Rewards and costs depend on the next state. With several steps, so do the transitions."""
    rng = np.random.default_rng(size)
    source, action, turn = np.indices((size, 2 * steps, 3)).reshape(3, -1)
    target = (source + turn * (1 + action % 2)) % (size + ends)
    chances = rng.dirichlet([2, 2, 2], size * 2 * steps).ravel()
    reward, cost = rng.random((2, len(source)))
    model = rlx.from_edges(
        source, action, target, chances, reward, signals={"c": cost}, start=0, **question
    )
    if steps == 1:
        return model
    dynamics = model.dynamics
    step = np.where(dynamics.terminal[dynamics.pairs.owner], EVERY_STEP, dynamics.action // 2)
    by_step = {"action": dynamics.action % 2, "step": step, "action_labels": Labels.numbered(2)}
    return replace(model, dynamics=replace(dynamics, **by_step))


def with_terminal_values(model):
    values = np.linspace(1, -1, model.dynamics.state_count)
    return replace(model, timing=Timing(terminal_values={"reward": values, "c": values**2}))


def with_a_dear_step(model):
    dear = StepAmounts(np.array([1]), np.array([1]), np.array([0]), np.array([2.0]))
    return replace(model, timing=Timing(step_signals={"reward": dear}))


MODELS = {
    "discount": lottery(gamma=0.6, constraints="c<=1.3"),
    "minimised": lottery(ends=True, gamma=0.6, minimize="c"),
    "horizon": lottery(ends=True, horizon=3, gamma=0.9, constraints="c<=1.4"),
    "steps": lottery(steps=3, ends=True, horizon=3, constraints="c<=1.6"),
    "large steps": lottery(90, steps=2, horizon=2),
    "large": lottery(90, gamma=0.3),
    "amounts by step": with_a_dear_step(lottery(horizon=3)),
    "values at the end": with_terminal_values(lottery(ends=True, gamma=0.6, constraints="c<=2")),
    "values at the horizon": with_terminal_values(
        lottery(ends=True, horizon=3, gamma=0.8, constraints="c<=2")
    ),
    "both": with_terminal_values(lottery(steps=2, ends=True, horizon=2)),
}
TOTAL = with_terminal_values(lottery(2, ends=True, gamma=1))
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
or_a_total = pytest.mark.parametrize("model", [*MODELS.values(), TOTAL], ids=[*MODELS, "total"])


@or_a_total
def test_rollouts_give_unbiased_values_and_gradients(model):
    policy, pairs = some_policy(model), model.problem.pairs

    def gradient(at):
        q = at.q(at.model.reward)
        return at.occupancy * (q - pairs.spread(pairs.sum(policy * q)))

    at = observe("rollouts", model, policy, 1 + (model is TOTAL), 300 if pairs.total > 99 else 3000)
    truth = observe("exact", model, policy)
    assert_unbiased(at.q(at.model.reward), truth.q(truth.model.reward))
    assert_unbiased(at.totals, truth.totals)
    assert_unbiased(gradient(at), gradient(truth))


@or_a_total
def test_many_draws_give_the_true_backup_values_and_optimum(model):
    policy, reward = some_policy(model), model.problem.reward
    at, truth = observe("generative", model, policy, 10**5), observe("exact", model, policy)
    values = truth.values(reward)
    assert at.model.objectives == pytest.approx(model.problem.objectives, abs=0.01)
    assert at.backup(reward, values) == pytest.approx(truth.q(reward), abs=0.02)
    assert at.totals == pytest.approx(truth.totals, abs=0.02)
    best = model.objective.sign * rlx.solve(model).value
    assert Evaluation(model, truth.solve()).value == pytest.approx(best)
    for learnt in (at, at.posterior_sample()):
        assert Evaluation(model, learnt.solve()).value == pytest.approx(best, abs=0.03)


@or_a_total
def test_the_estimated_model_is_the_one_that_the_method_is_told_about(model):
    at = observe("generative", model, policy := some_policy(model), 2)
    estimate = Evaluation(at.estimated_model, policy)
    assert estimate.totals == pytest.approx(at.totals)
    assert estimate.q(estimate.model.problem.reward) == pytest.approx(at.q(at.model.reward))
    assert at.estimated_model.dynamics.edges.widest <= 3


@pytest.mark.parametrize(
    ("feedback", "samples"), [*((each, 3) for each in SAMPLED), ("generative", 300)]
)
@each_model
def test_experience_lists_what_was_counted(model, feedback, samples):
    at = observe(feedback, model, some_policy(model), samples)
    seen, slots = at.experience, len(at.policy)
    listed = np.bincount(seen.pair, minlength=slots)
    shares_steps = model.stages.is_uniform and not model.timing.step_signals
    if shares_steps and feedback != "generative":
        listed = np.tile(listed.reshape(model.criterion.stages, -1).sum(0), model.criterion.stages)
    counts = np.nan_to_num(at.counts, posinf=0)
    for_rewards = samples * (counts > 0) * (feedback == "rollouts")
    assert (listed + for_rewards).tolist() == counts.tolist()
    assert seen.state.tolist() == model.problem.pairs.owner[seen.pair].tolist()
    if feedback != "generative":
        goes_on = np.flatnonzero(np.diff(seen.episode) == 0)
        assert seen.next_state[goes_on].tolist() == seen.state[goes_on + 1].tolist()
        assert (np.diff(seen.step)[goes_on] == 1).all() and seen.discount[goes_on].all()


@each_model
def test_the_rewards_of_an_episode_add_up_to_the_value(model):
    seen = observe("episodes", model, policy := some_policy(model), 20_000).experience
    returns = np.bincount(seen.episode, seen.reward)[:, None]
    assert_unbiased(returns, Evaluation(model, policy).value)


def coin(chance):
    return rlx.from_edges(
        [0] * 4, [0, 0, 1, 1], [0] * 4, [0.5, 0.5, chance, 1 - chance], [1, 0] * 2, gamma=0
    )


@pytest.mark.parametrize("feedback", SAMPLED)
def test_a_reward_that_depends_on_the_outcome_is_known_only_from_its_draws(feedback):
    runs = [rlx.run(coin(0.501), "npg-pd", feedback=feedback, steps=10, seed=s) for s in range(30)]
    assert 7 <= sum(each.policy[0, 1] > 0.5 for each in runs) <= 23


@pytest.mark.parametrize("feedback", SAMPLED)
def test_nothing_tells_two_models_apart_while_their_draws_agree(feedback):
    told = []

    class Curious(rlx.Method):
        def init(self, model, p):
            told[-1].append(model.objectives.tolist())
            return super().init(model, p)

        def step(self, state, at, p):
            sample, mean = at.posterior_sample().model.reward, at.estimated_model.reward
            told[-1].append(
                np.hstack([at.model.reward, at.totals, at.bonus, sample, mean]).tolist()
            )
            return state

    for chance in (0.5, 0.500001):
        told.append([])
        rlx.run(coin(chance), Curious, feedback=feedback, steps=5)
    assert told[0] == told[1]


@pytest.mark.parametrize("bonus", [0, 0.1, 1, 50])
@each_model
def test_an_untried_pair_looks_as_good_as_any_tried_one(model, bonus):
    at = observe("episodes", model, some_policy(model), 1, bonus=bonus)
    live = ~model.dynamics.terminal[model.dynamics.pairs.owner][model.stages.model_pair]
    for step in range(model.criterion.stages):
        here = live & (model.stages.step == step)
        tried, untried = (at.model.objectives[:, here & x] for x in (at.counts > 0, at.counts == 0))
        assert (untried.min(axis=1, initial=np.inf) >= tried.max(axis=1, initial=-np.inf)).all()


def test_a_posterior_sample_has_the_dirichlet_and_beta_moments():
    model = rlx.from_edges([0, 0, 1], [0] * 3, [0, 1, 0], [0.3, 0.7, 1], [0, 1, 0], gamma=0.5)
    at = observe("generative", model, np.ones(2), 4, seeds=4000)
    moved, sample = 4 * at.model.reward[:, 0], at.posterior_sample(2.0)
    chance = sample.backup(np.zeros(2), np.tile([0.0, 2.0], (4000, 1)))[:, 0]
    mean = (moved + 1) / 6
    for drawn in (chance, sample.model.reward[:, 0]):
        assert_unbiased((drawn - mean)[:, None], 0)
        assert_unbiased(((drawn - mean) ** 2 - mean * (1 - mean) / 7)[:, None], 0)


def test_budgets_that_the_estimate_cannot_meet_are_broken_as_little_as_possible():
    at = observe("generative", model := rlx.load("chain"), some_policy(model))
    least = at.nearby(at.solve(margins=at.model.margins - 1))
    assert least.slack == pytest.approx([4], abs=1e-3)


@pytest.mark.parametrize("method", ["npg-pd", "q-learning", "ucbvi", "thompson"])
@pytest.mark.parametrize("name", ["steps", "values at the horizon", "minimised", "large steps"])
def test_a_seed_runs_the_same_in_a_batch_on_these_models(name, method):
    options = {"feedback": "episodes", "steps": 6, "every": 1}
    batch = rlx.compare(MODELS[name], method, seeds=3, **options)["value"][0, 0, 2]
    assert batch.tolist() == rlx.run(MODELS[name], method, seed=2, **options)["value"].tolist()


@pytest.mark.parametrize("feedback", SAMPLED)
def test_a_discount_by_duration_is_refused_for_samples_but_runs_exactly(feedback):
    model = lottery(gamma=0.8)
    model = replace(
        model, signals={"duration": model.signals["c"]}, branches=None, timing=Timing("durations")
    )
    with pytest.raises(rlx.InputError, match="durations or rates"):
        rlx.run(model, "npg-pd", feedback=feedback)
    for method in ("value-iteration", "policy-iteration", "newton-pd"):
        assert rlx.run(model, method, steps=60)["error"][-1] < 1e-6


@pytest.mark.parametrize("method", ["policy-iteration", "newton-pd"])
def test_an_average_by_time_is_reached(method):
    model = lottery(average=True)
    durations = {"duration": 5 * model.signals["c"] ** 3}
    model = replace(model, signals=durations, branches=None, timing=Timing("durations"))
    assert rlx.run(model, method, steps=60)["error"][-1] < 1e-6


def quitting(**question):
    """Working pays 0.5 for ever, and quitting pays nothing."""
    return rlx.from_edges([0, 0], [0, 1], [0, 1], [1, 1], [0.5, 0], start=0, **question)


@pytest.mark.parametrize("feedback", ["generative", "episodes"])
@pytest.mark.parametrize("question", [{"gamma": 0.9}, {"horizon": 9}])
def test_a_bonus_of_ones_own_is_not_paid_after_the_end(feedback, question):
    model = quitting(**question)
    at = observe(feedback, model, some_policy(model), samples=500)
    reward, bonus = at.model.reward, 1 / np.maximum(at.counts, 1)
    assert at.q(bonus)[1] == pytest.approx(bonus[1])
    assert at.best_response(reward + bonus)[0] == at.solve(reward + bonus)[0] == 1
    assert at.solve(reward + 5)[0] == 1
    assert at.backup(0, np.ones(at.pairs.count))[0] == pytest.approx(model.gamma)


def test_the_cap_does_not_give_away_a_mean_reward():
    def cap(chance):
        edges = [0, 0, 0, 1], [0, 0, 1, 1], [0, 1, 0, 0], [1 - chance, chance, 1, 1], [0, 1, 0, 0]
        question = {"gamma": 0.9, "start": 0, "constraints": "cost<=2"}
        model = rlx.from_edges(*edges, signals={"cost": [1, 1, 0, 0]}, **question)
        return rlx.run(model, "npg-pd", feedback="episodes", steps=0).run.phases[0].settings.cap

    assert cap(0.3) == pytest.approx(1 / (0.1 * 2)) == cap(0.6)


@pytest.mark.parametrize(("typed", "meant"), [("step", "steps"), ("metric", "metrics")])
def test_a_misspelt_keyword_of_run_is_named(typed, meant):
    with pytest.raises(rlx.InputError, match=f"Did you mean .{meant}."):
        rlx.run("riverswim", "ucbvi", **{typed: 5})
