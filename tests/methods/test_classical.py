"""The classical methods against plain loops on dense arrays, and what their steps show."""

import numpy as np
import pytest

import rlx
from rlx.exploration.exploration import Exploration
from rlx.exploration.source import ModelSource
from rlx.running import run_config
from rlx.solvers.theory.display import display

STATES, ACTIONS, GAMMA = 7, 3, 0.9
RNG = np.random.default_rng(0)
P = RNG.dirichlet(np.full(STATES, 0.3), (STATES, ACTIONS))
R = RNG.normal(size=(STATES, ACTIONS))
MODEL = rlx.from_arrays(P, R, layout="SAS", gamma=GAMMA, start="uniform")
UNIFORM = np.full(R.shape, 1 / ACTIONS)


def evaluated(policy):
    """V, Q and the visits."""
    inverse = np.linalg.inv(np.eye(STATES) - GAMMA * np.einsum("sa,sat->st", policy, P))
    values = inverse @ (policy * R).sum(axis=1)
    return values, R + GAMMA * P @ values, inverse.mean(axis=0)


def greedy(q):
    return np.eye(ACTIONS)[q.argmax(axis=1)]


def test_value_iteration():
    trace, values = rlx.run(MODEL, "value-iteration", steps=60), np.zeros(STATES)
    for row in trace.rows:
        q = R + GAMMA * P @ values
        assert row["value"] == pytest.approx(evaluated(greedy(q))[0].mean(), rel=1e-12)
        assert row["residual"] == pytest.approx(np.abs(q.max(axis=1) - values).max(), abs=1e-13)
        values = q.max(axis=1)
    assert trace["residual_bound"] == pytest.approx(trace["residual"][0] * GAMMA ** trace["t"])


def test_policy_iteration():
    policy = UNIFORM
    for value in rlx.run(MODEL, "policy-iteration", steps=6)["value"]:
        values, q, _ = evaluated(policy)
        assert value == pytest.approx(values.mean(), rel=1e-12)
        policy = greedy(q)
    assert value == pytest.approx(rlx.solve(MODEL).value)


def test_policy_gradient():
    theta = np.zeros(R.shape)
    for value in rlx.run(MODEL, "policy-gradient", eta=0.7, steps=50)["value"]:
        policy = np.exp(theta) / np.exp(theta).sum(axis=1, keepdims=True)
        values, q, visits = evaluated(policy)
        assert value == pytest.approx(values.mean(), rel=1e-11)
        theta += 0.7 * visits[:, None] * policy * (q - values[:, None])


@pytest.mark.parametrize("spec", ["cliff:slip=0.2", "riverswim:horizon=5", "bernoulli"])
@pytest.mark.parametrize("feedback", ["episodes", "generative", "rollouts"])
def test_q_learning_updates_after_each_transition_in_turn(spec, feedback):
    class Plain(rlx.Method):
        parameters = ()

        def step(self, state, at, p):
            pairs, seen = at.model.pairs, at.experience
            q = state.memory[0] if state.memory else np.zeros(pairs.total)
            for i, pair in enumerate(seen.pair):
                ahead = seen.discount[i] * q[pairs[seen.next_state[i]]].max()
                q[pair] += 0.4 * (seen.reward[i] + ahead - q[pair])
            return state._replace(memory=(q,))

    def q_sum(now):
        return np.sum(np.sin(now.next_state.memory[0]))

    options = {"feedback": feedback, "samples": 1, "steps": 12, "metrics": q_sum}
    ours = rlx.run(spec, "q-learning", alpha=0.4, epsilon=1, **options)["q_sum"]
    assert ours == pytest.approx(rlx.run(spec, Plain, **options)["q_sum"]) and ours.any()


@pytest.mark.parametrize("spec", ["riverswim", "riverswim:horizon=20"])
def test_explorers_have_sublinear_regret_where_random_exploration_fails(spec):
    methods = ["ucbvi", "thompson", "q-learning"]
    regret = rlx.compare(spec, methods, seeds=8, steps=400, every=200)["strong_regret"][0]
    _, half, whole = regret.mean(axis=1).T
    assert (whole[:2] < 1.25 * half[:2]).all() and whole[2] > 1.9 * half[2] > 5 * whole[:2].max()


@pytest.mark.parametrize("spec", ["riverswim", "cliff:slip=0.2", "riverswim:horizon=6"])
@pytest.mark.parametrize("samples", [1, 3])
def test_q_learning_gives_a_seed_the_same_numbers_in_a_large_batch(spec, samples):
    options = {"steps": 12, "samples": samples, "alpha": 0.7}
    together = rlx.compare(spec, "q-learning", seeds=60, metrics=["q_error"], **options)
    for seed in (0, 31, 59):
        alone = rlx.run(spec, "q-learning", seed=seed, **options)
        for field in ("value", "q_error"):
            assert together[field][0, 0, seed].tolist() == alone[field].tolist()


def test_explorers_learn_the_cliff_with_their_defaults():
    runs = rlx.compare("cliff", ["ucbvi", "thompson"], seeds=2, steps=500, every=250)
    _, half, whole = runs["strong_regret"][0].mean(axis=1).T
    assert (whole < 1.25 * half).all()


def test_ucbvi_under_a_generative_model_is_the_plug_in_planner():
    class PlugIn(rlx.Method):
        def step(self, state, at, p):
            return state.with_policy(rlx.solve(at.estimated_model).policy.ravel())

    options = {"feedback": "generative", "steps": 8}
    for model in (MODEL, "chain"):
        ours = rlx.run(model, "ucbvi", bonus=0, **options)["value"]
        assert ours == pytest.approx(rlx.run(model, PlugIn, **options)["value"])


@pytest.mark.parametrize("method", ["value-iteration", "policy-iteration"])
@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("gym:FrozenLake-v1:is_slippery=False", {"gamma": 1}),
        ("gym:FrozenLake-v1", {"gamma": 0.95}),
        ("cliff:slip=0.1", {"gamma": 1}),
        ("cliff", {"minimize": "steps", "horizon": 12}),
    ],
)
def test_the_planners_end_at_the_optimum(method, spec, options):
    assert rlx.run(spec, method, steps=150, **options)["error"][-1] < 1e-9


@pytest.mark.parametrize("seed", range(12))
def test_policy_iteration_ends_at_the_optimal_average(seed):
    model = rlx.load(f"garnet:states=12,branching=1,constraints=0,seed={seed}", average=True)
    try:
        errors = rlx.run(model, "policy-iteration", steps=30)["error"]
    except rlx.InputError as refusal:
        assert "cannot be undone" in str(refusal)
    else:
        assert errors[-3:].max() < 1e-9


def test_the_plain_gradient_vanishes_where_the_natural_one_does_not():
    plain, natural = (
        rlx.run("vanishing", x, eta=1, steps=200) for x in ("policy-gradient", "npg-pd")
    )
    assert plain["error"][-1] > 0.99 and natural["error"][-1] < 1e-6


@pytest.mark.parametrize(
    ("spec", "method", "options", "cause"),
    [
        ("riverswim", "q-learning", {"feedback": "exact"}, "learns from samples"),
        ("riverswim", "thompson", {"bonus": 1}, "has no bonus"),
        ("riverswim", "ucbvi", {"eta": 1}, "ucbvi has no eta"),
        ("riverswim", "value-iteration", {"features": "random"}, "takes no features"),
        ("riverswim:average=on", "value-iteration", {}, "grow without bound"),
        ("riverswim:length=2000", "thompson", {}, "the limit is 5,000,000"),
    ],
)
def test_bad_combinations_are_refused_with_the_reason(spec, method, options, cause):
    with pytest.raises(rlx.InputError, match=cause):
        rlx.run(spec, method, steps=1, **options)


def shown(spec, method, t, **options):
    exploration = Exploration.begin(ModelSource.open(spec, **options), run_config(method))
    exploration.seek(t)
    return display(exploration.current.phase, exploration.current.step)


@pytest.mark.parametrize("options", [{}, {"horizon": 3}, {"minimize": "falls"}])
def test_a_shown_backup_adds_up_to_the_next_value(options):
    now, then = (shown("cliff:slip=0.2", "value-iteration", t, **options) for t in (2, 3))
    for state, following in enumerate(then.quantities["values"].numbers):
        backups = now.backups(state)
        for each in backups:
            assert each.q == pytest.approx(each.reward + each.discount * each.chances @ each.values)
        assert [each.q for each in backups if each.is_best] == pytest.approx([following])


def test_what_each_method_shows():
    values = shown("riverswim", "value-iteration", 700).quantities["values"]
    assert values.numbers == pytest.approx(values.optimal)
    assert values.optimal[0] == pytest.approx(rlx.solve("riverswim").value)
    assert list(shown("riverswim", "q-learning", 3).quantities) == ["q", "counts"]
    counts, bonus, _ = shown("riverswim", "ucbvi", 9).quantities.values()
    default = run_config("ucbvi").method.bonus
    assert bonus.numbers == pytest.approx(default / np.sqrt(counts.numbers.clip(1)))
    assert not shown("chain", "rpg-pd", 1).quantities


def test_a_learner_is_not_called_stalled_or_oscillating_while_it_learns():
    assert rlx.run("cliff", "q-learning", steps=100).verdict == "too early"
    assert rlx.run("cliff:width=40", "value-iteration", steps=30).verdict == "too early"
