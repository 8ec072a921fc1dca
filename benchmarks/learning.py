"""A hundred seeds under each sampled feedback, beside a loop that takes one seed at a time."""

import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import rlx
from benchmarks import learning_explorers, learning_peers, models
from benchmarks.harness import Row, timed
from rlx.export.text import counted
from rlx.solvers.methods import METHODS
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import multiplier_cap
from rlx.solvers.support.arrays import Floats

SEEDS, ETA, TAU = 100, 0.05, 0.1
PEERS = {
    "rollouts": learning_peers.Rollouts,
    "generative": learning_peers.Generative,
    "episodes": learning_peers.Episodes,
}


def rows(quick: bool) -> Iterator[Row]:
    for name in ("riverswim", "riverswim:horizon=20"):
        model, bonus = rlx.load(name), METHODS["ucbvi"].bonus
        yield _explorers(model, "q-learning", learning_explorers.QLearning(model).run, SEEDS, 5)
        yield _explorers(model, "ucbvi", learning_explorers.Ucbvi(model).run, SEEDS, 5, bonus=bonus)
    model = _steps_that_differ()
    yield _explorers(model, "rpg-pd", learning_explorers.RpgPd(model).run, 1, 1, eta=ETA, tau=TAU)
    for feedback in PEERS:
        for name in ("chain", "tree", "grid", "ding2023"):
            yield _seeds(name, rlx.load(name), feedback, 100, None)
        for edges in () if quick else (models.chain(10_000), models.tree(10_000), models.grid(100)):
            yield _seeds(edges.name, edges.model(0.9), feedback, 4, 2)
        short, long = (_peak_bytes(feedback, steps) for steps in (1000, 10_000))
        yield Row(
            f"{feedback}: memory of 10,000 steps over 1,000", long / short, limit=1.5, unit="×"
        )


def _seeds(name: str, model: Model, feedback: str, steps: int, target: float | None) -> Row:
    """Both measure the true value and slack at every step. The time is for one step of a seed."""
    peer, cap = PEERS[feedback](model), multiplier_cap(model, TAU)
    options = {"feedback": feedback, "samples": 1, "eta": ETA, "tau": TAU}

    def ours(seeds: int = SEEDS) -> Floats:
        runs = rlx.compare(model, "rpg-pd", seeds=seeds, steps=steps - 1, every=steps, **options)
        value, gap, regret = (runs[x][0, 0, :, -1] for x in ("value", "value_gap", "weak_regret"))
        return steps * (value + gap) - regret - gap

    def theirs() -> Floats:
        return np.array([peer.run(seed, steps, ETA, TAU, cap)[0] for seed in range(SEEDS)])

    ours(1)  # The optimum and the solvers' plans are found once for each model.
    (seconds, values), (peer_seconds, peer_values) = timed(ours), timed(theirs)
    error = np.sqrt((values.var() + peer_values.var()) / SEEDS)
    assert abs(values.mean() - peer_values.mean()) <= 5 * error + 1e-9, f"{name}, {feedback}"
    work, each = f"{feedback}, {SEEDS} seeds, {name}", SEEDS * steps
    return Row(work, seconds / each, peer_seconds / each, "NumPy loop", target)


def _explorers(
    model: Model, method: str, peer: Callable[..., float], seeds: int, target: float, **given: Any
) -> Row:
    """Under `episodes`. The time is for one episode of one seed."""
    steps = 200 if seeds > 1 else 2000
    options = {"feedback": "episodes", "steps": steps - 1, "every": steps, **given}

    def ours() -> Floats:
        runs = rlx.compare(model, method, seeds=seeds, **options)
        value, gap, regret = (runs[x][0, 0, :, -1] for x in ("value", "value_gap", "weak_regret"))
        return steps * (value + gap) - regret - gap

    def theirs() -> Floats:
        return np.array([peer(seed, steps, **given) for seed in range(seeds)])

    rlx.run(model, method, **options | {"steps": 1})
    (seconds, values), (peer_seconds, peer_values) = timed(ours), timed(theirs)
    error = np.sqrt((values.var() + peer_values.var()) / seeds) or 0.004 * abs(values.mean())
    assert abs(values.mean() - peer_values.mean()) <= 5 * error, f"{model.name}, {method}"
    work, each = f"{method} from episodes, {counted(seeds, 'seed')}, {model.name}", seeds * steps
    return Row(work, seconds / each, peer_seconds / each, "NumPy loop", target)


def _steps_that_differ(states: int = 30, actions: int = 4, steps: int = 10) -> Model:
    """Each step has dense random transitions, rewards and costs of its own."""
    rng, shape = np.random.default_rng(0), (steps, states, actions)
    chances, (reward, cost) = rng.dirichlet(np.ones(states), shape), rng.random((2, *shape))
    question = {"horizon": steps, "start": 0, "constraints": f"cost<={0.45 * steps}"}
    model = rlx.from_arrays(chances, reward, layout="HSAS", signals={"cost": cost}, **question)
    return replace(model, name=f"{states} states and {steps} steps that differ")


def _peak_bytes(feedback: str, steps: int) -> int:
    model = rlx.load("chain")
    rlx.run(model, feedback=feedback, steps=1)
    tracemalloc.start()
    rlx.run(model, feedback=feedback, steps=steps, every=steps)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
