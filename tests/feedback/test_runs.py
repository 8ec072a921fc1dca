import gc
import tracemalloc
import types
import weakref

import numpy as np
import own_methods
import pytest
from rows import matrix

import rlx
from rlx.exploration.exploration import Exploration
from rlx.exploration.source import ModelSource
from rlx.jobs.job import Job
from rlx.running import run_config
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.methods import METHODS
from rlx.solvers.metrics.trace import trace
from rlx.solvers.running.run import Run
from rlx.solvers.support.progress import listening
from rlx.solvers.theory.columns import columns_of
from rlx.solvers.tuning.presets import resolve

SAMPLED = ["rollouts", "generative", "episodes"]
LAKE = "gym:FrozenLake-v1:cost.hole=tile:H"


def seeds(model, method, count, steps, every=1, **options):
    model, config = (
        rlx.load(model) if isinstance(model, str) else model,
        run_config(method, **options),
    )
    members = [resolve(model, config) | {"seed": seed} for seed in range(count)]
    return trace(Run.of(model, config, *members), steps, every, None, columns_of(config))[0]


def test_a_safe_average_is_not_safe_learning():
    plain = seeds("chain", "npg-pd", 16, 3000, 750, feedback="episodes", eta=0.1)
    assert plain["strong_violation"][[1, 2, 4]].mean(1) == pytest.approx([540, 1070, 2130], abs=20)
    assert plain["weak_violation"][-1].mean() == pytest.approx(-980, abs=20)
    steps = {"eta": 2, "tau": 0.03, "eta_dual": 0.003, "tau_dual": 0}
    damped = seeds("chain", "rpg-pd", 16, 3000, 750, feedback="episodes", **steps)
    assert damped["strong_violation"][[1, 2, 4]].mean(1) == pytest.approx([490, 500, 510], abs=20)


@pytest.mark.parametrize(
    ("samples", "eta", "count", "gap"),
    [(1, 0.1, 8, 1.47), (16, 0.1, 2, 0.38), (16, 0.025, 2, 0.28)],
)
def test_noise_sets_a_floor(samples, eta, count, gap):
    options = {"feedback": "rollouts", "samples": samples, "eta": eta, "tau": 0.08}
    rows = seeds("ding2023", "rpg-pd", count, 1200, **options)
    assert rows["value_gap"][900:].mean() == pytest.approx(gap, rel=0.12)


@pytest.mark.parametrize("criterion", [{"gamma": 0.9}, {"horizon": 6}])
@pytest.mark.parametrize("feedback", SAMPLED)
@pytest.mark.parametrize("method", [*METHODS, own_methods.Plain])
def test_a_seed_runs_the_same_alone_as_in_a_batch(method, feedback, criterion):
    model = rlx.load("garnet:states=5", **criterion)
    if (method, feedback) == ("dual", "rollouts"):
        with pytest.raises(rlx.InputError, match="best response, which rollouts cannot give"):
            rlx.run(model, method, feedback=feedback)
        return
    batch = seeds(model, method, 3, 12, feedback=feedback)
    alone = rlx.run(model, method, feedback=feedback, steps=12, seed=2)
    assert np.array_equal(matrix(batch[:, 2]), matrix(alone.rows), equal_nan=True)
    assert np.isfinite(alone["value"]).all() and (np.diff(alone["samples"]) > 0).all()
    settles_at_once = method in ("value-iteration", "policy-iteration", "q-learning")
    assert settles_at_once or batch["value"][:, 0].tolist() != batch["value"][:, 1].tolist()


@pytest.mark.parametrize("feedback", SAMPLED)
@pytest.mark.parametrize(
    ("spec", "options"),
    [("chain:length=300", {"samples": 60}), (LAKE, {"features": "random"}), ("ding2023", {})],
)
def test_batches_agree_on_other_shapes_too(spec, options, feedback):
    model = rlx.load(spec, gamma=0.9)
    options = options | {"feedback": feedback, "eta": 0.3, "tau": 0.1, "initial": "random"}
    alone = rlx.run(model, "rpg-pd", steps=3, seed=1, **options)
    batch = seeds(model, "rpg-pd", 3, 3, **options)
    assert np.array_equal(matrix(batch[:, 1]), matrix(alone.rows))


def test_a_large_models_rollouts_share_a_batch_while_they_are_few():
    model, options = rlx.load("chain:length=9000"), {"feedback": "rollouts", "eta": 0.3, "tau": 0.1}
    few, many = (Job(model, run_config("rpg-pd", samples=n, **options), 2, 1) for n in (1, 10))
    assert few.batch_size > 1 == many.batch_size
    last = few([{"samples": 1, "eta": 0.3, "tau": 0.1, "seed": seed} for seed in range(6)])[-1]
    alone = rlx.run(model, "rpg-pd", steps=2, samples=1, seed=5, **options)
    assert np.array_equal(matrix(last.rows), matrix(alone.rows))


@pytest.mark.parametrize("feedback", SAMPLED)
def test_a_sampled_run_measures_the_true_value_of_its_policy(feedback):
    model = rlx.load("grid")
    run = rlx.run(model, "rpg-pd", feedback=feedback, steps=0)
    exact = rlx.run(model, "rpg-pd", steps=0)
    assert run["value"] == pytest.approx(exact["value"], rel=1e-13)
    assert run["slack"] == pytest.approx(exact["slack"], rel=1e-13)


@pytest.mark.parametrize("feedback", SAMPLED)
def test_a_run_that_blows_up_harms_no_other(feedback):
    model, config = rlx.load("tree"), run_config("rpg-pd", feedback=feedback, eta=0.1)
    calm = resolve(model, config)
    rows, _ = trace(Run.of(model, config, calm | {"eta": 1e30}, calm), 40)
    assert np.isnan(rows["value"][-1, 0])
    assert (
        rows["value"][:, 1].tolist() == trace(Run.of(model, config, calm), 40)[0]["value"].tolist()
    )


@pytest.mark.parametrize("feedback", SAMPLED)
def test_going_back_repeats_the_draws(feedback):
    config = run_config("opg-pd", feedback=feedback, seed=5)
    exploration = Exploration.begin(ModelSource.open("tree"), config)
    assert not exploration.current.step.tried.any()
    rows = rlx.run("tree", "opg-pd", feedback=feedback, seed=5, steps=300).rows
    for t in (300, 17, 299, 140):
        exploration.seek(t)
        assert exploration.current.row["strong_regret"] == rows["strong_regret"][t]
        assert exploration.current.step.tried.sum() == rows["samples"][t]


def test_heavy_sampling_shows_its_progress():
    shares = set()
    with listening(lambda task, share: shares.add(share)):
        rlx.run("chain", feedback="rollouts", samples=10_000, steps=4)
    assert shares >= {0, 0.2, 0.4, 0.6, 0.8}


def test_rollouts_of_a_probe_are_paid_for():
    drawn = [
        rlx.run("chain", method, feedback="rollouts", steps=50)["samples"][-1]
        for method in ("npg-pd", "opg-pd")
    ]
    assert drawn == pytest.approx([50 * 12 * 10 * 10, 2 * 50 * 12 * 10 * 10], rel=0.05)


def reachable_from(*roots):
    """Through attributes, containers, closures, bound methods, weak references and array bases."""
    seen, waiting = {}, list(roots)
    while waiting:
        each = waiting.pop()
        if id(each) in seen or isinstance(each, type | types.ModuleType):
            continue
        seen[id(each)] = each
        if isinstance(each, types.FunctionType):
            waiting += [each.__closure__, each.__defaults__, each.__kwdefaults__]
            continue
        waiting += gc.get_referents(each)
        waiting += [each()] if isinstance(each, weakref.ref) else []
        waiting += [each.base] if isinstance(each, np.ndarray) else []
    return list(seen.values())


@pytest.mark.parametrize("features", [None, "random"])
@pytest.mark.parametrize("feedback", ["exact", *SAMPLED])
def test_a_method_that_samples_cannot_reach_the_true_transitions(feedback, features):
    model, found = rlx.load("garnet:states=7"), []

    class Curious(rlx.Method):
        def init(self, model, p):
            found.extend(reachable_from(model, p))
            return super().init(model, p)

        def step(self, state, at, p):
            at.q(at.model.reward), at.rng
            found.extend(reachable_from(state, at, at.q, at.nearby(at.policy), p))
            return state

    rlx.run(model, Curious, feedback=feedback, features=features, steps=2)
    chances, edges = model.dynamics.probability, model.dynamics.edges.total
    arrays = [each for each in found if isinstance(each, np.ndarray)]
    leaks = [
        any(isinstance(each, rlx.Model | Dynamics) for each in found),
        any(np.isin(chances[chances < 1], each).any() for each in arrays if each.dtype == float),
        any(each.size == edges for each in arrays),
    ]
    assert leaks == [feedback == "exact"] * 3


@pytest.mark.parametrize("options", [*({"feedback": f} for f in SAMPLED), {"features": "random"}])
@pytest.mark.parametrize("preset", ["textbook", "tuned"])
def test_presets_do_not_depend_on_the_seed(preset, options):
    first, second = (rlx.run("tree", preset=preset, steps=0, seed=s, **options) for s in (0, 1))
    assert first.params | {"seed": 1} == second.params


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"feedback": "rollouts"}, 0.1),
        ({"feedback": "generative"}, 0.02),
        ({"feedback": "episodes"}, 0.03),
        ({"features": "random:d=40"}, 0.05),
    ],
)
def test_a_run_that_names_no_method_learns_a_users_model(options, error, tmp_path):
    rlx.write_model(built_in := rlx.load("garnet"), tmp_path / "mine.csv")
    question = {"gamma": 0.9, "start": "uniform", "constraints": built_in.constraints}
    errors = rlx.run(rlx.load(tmp_path / "mine.csv", **question), **options)["error"]
    assert errors[0] > 0.9 and errors[-200:].mean() < error


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ({}, {"samples": 3}, "exact feedback has no samples. Choose one that does: rollouts"),
        ({}, {"feedback": "rollouts", "bonus": 1}, "rollouts feedback has no bonus"),
        ({}, {"feedback": "rollout"}, "Did you mean 'rollouts'"),
        ({}, {"feedback": "episodes", "samples": 0}, "samples must be a whole number from 1"),
        ({}, {"feedback": "rollouts", "samples": 1e6}, "120,000,000 transitions; the limit is"),
        ({}, {"feedback": "generative", "samples": 1e7}, "120,000,000 transitions; the limit is"),
        ({}, {"feedback": "episodes", "samples": 1e7}, "100,000,000 transitions; the limit is"),
        ({"gamma": 0.999999}, {"feedback": "episodes", "eta": 1}, "last over 100,000 moves"),
        ({"average": True}, {"feedback": "rollouts"}, "a rollout never ends"),
        ({"average": True}, {"feedback": "episodes"}, "an episode never ends"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(model, options, cause):
    with pytest.raises(rlx.InputError, match=cause):
        rlx.run(rlx.load("chain", **model), "npg-pd", **options)


def test_a_total_is_learnt_where_episodes_end():
    lake = rlx.load(LAKE, gamma=1)
    for feedback in ("rollouts", "generative"):
        values = rlx.run(lake, "npg-pd", feedback=feedback, samples=20, eta=1, steps=150)["value"]
        assert values[0] < 0.02 and values[-1] > 0.5
    with pytest.raises(rlx.InputError, match="Under a total, an episode need not end"):
        rlx.run(lake, feedback="episodes")


def test_rollouts_that_would_never_end_are_refused():
    class Upward(rlx.Method):
        def step(self, state, at, p):
            up = at.model.pairs.spread(at.model.pairs.starts[1:] - 1) == np.arange(len(at.policy))
            return state._replace(log_policy=np.log(1.0 * up))

    with pytest.raises(rlx.InputError, match="last over 100,000 moves"):
        rlx.run(rlx.load(LAKE, gamma=1), Upward, feedback="rollouts", steps=1)


def test_a_methods_own_samples_serve_the_feedback_too():
    run = rlx.run("chain", own_methods.Namesakes, feedback="generative", steps=1)
    assert run["samples"][1] == 3 * 12
    with pytest.raises(rlx.InputError, match="samples must be a whole number from 1"):
        rlx.run("chain", own_methods.Namesakes, feedback="generative", samples=0)


@pytest.mark.parametrize(
    ("method", "feedback"),
    [*(("rpg-pd", each) for each in SAMPLED), ("q-learning", "episodes")],
)
def test_memory_does_not_grow_with_the_steps(method, feedback):
    model, peaks = rlx.load("paradox", gamma=0.5, drop_constraint="all"), []
    for steps in (10, 300, 900):
        tracemalloc.start()
        rlx.run(model, method, feedback=feedback, samples=1, steps=steps, every=steps)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]
