"""The whole answer beside the value alone, and episodes beside the loops that users write."""

import math
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import gymnasium
import numpy as np

import rlx
from benchmarks.harness import Row, timed
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats

EPISODES = 10_000
LAKE, GAMMA = "FrozenLake8x8-v1", 0.99


def rows(quick: bool) -> Iterator[Row]:
    states, steps = (10_000, 20) if quick else (1_000_000, 365)
    yield _printed(f"{states:,} states", f"garnet:states={states},constraints=0")
    horizon = f"garnet:states=10000,constraints=1,horizon={steps}"
    yield _printed(f"10,000 states over {steps} steps, with a budget", horizon)
    tracemalloc.start()
    rlx.solve(horizon).sections()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Row("memory of that, with the solve", peak / 1e9, limit=2, unit="GB")

    lake = rlx.load(f"gym:{LAKE}:cost.hole=tile:H", gamma=GAMMA, constraints="hole<=0.02")
    yield _episodes(LAKE, lake, "Gymnasium's loop", _gymnasium)
    yield _episodes(LAKE, lake, "NumPy, side by side", _side_by_side)
    garnet = rlx.load("garnet:states=10000,constraints=0")
    yield _episodes("10,000 states", garnet, "NumPy, side by side", _side_by_side)


def _printed(name: str, spec: str) -> Row:
    solving, best = timed(partial(rlx.solve, rlx.load(spec)), repeats=1)
    telling, _ = timed(best.sections, repeats=1)
    return Row(f"the printed answer, {name}", telling, solving, "its solve")


def _episodes(
    name: str, model: Model, peer_name: str, peer: Callable[[Model, Floats, int], Floats]
) -> Row:
    best = rlx.solve(model)
    seconds, played = timed(partial(rlx.simulate, model, best, episodes=EPISODES))
    peer_seconds, totals = timed(partial(peer, model, best.policy, played.time_limit))
    for each in (played["reward"], totals):
        assert abs(each.mean() - best.value) < 5 * each.std() / math.sqrt(EPISODES), name
    return Row(f"{EPISODES:,} episodes, {name}", seconds, peer_seconds, peer_name, 2)


def _gymnasium(model: Model, policy: Floats, limit: int) -> Floats:
    lake, rng = gymnasium.make(LAKE).unwrapped, np.random.default_rng(0)
    ends, totals = policy.cumsum(axis=1), np.zeros(EPISODES)
    lake.reset(seed=0)
    for episode in range(EPISODES):
        state, _ = lake.reset()
        for t in range(limit):
            state, reward, ended, *_ = lake.step(int(ends[state].searchsorted(rng.random())))
            if ended:
                totals[episode] = GAMMA**t * float(reward)
                break
    return totals


def _side_by_side(model: Model, policy: Floats, limit: int) -> Floats:
    """On tables padded to the most successors, and with each pair's mean as its reward."""
    dynamics, rng = model.dynamics, np.random.default_rng(0)
    pair = np.zeros(policy.shape, np.intp)
    pair[dynamics.pairs.owner, dynamics.action] = np.arange(dynamics.pair_count)
    place = dynamics.edges.owner, np.arange(dynamics.edges.total)
    place = place[0], place[1] - dynamics.edges.starts[place[0]]
    chance = np.zeros((dynamics.pair_count, dynamics.edges.widest))
    target = np.zeros(chance.shape, np.intp)
    chance[place], target[place] = dynamics.probability, dynamics.target
    acting, moving = policy.cumsum(axis=1)[:, :-1], chance.cumsum(axis=1)[:, :-1]
    state = rng.choice(dynamics.state_count, EPISODES, p=model.start)
    going, totals = np.arange(EPISODES), np.zeros(EPISODES)
    for t in range(limit):
        taken = pair[state, (acting[state] < rng.random((len(state), 1))).sum(axis=1)]
        totals[going] += model.gamma**t * model.reward[taken]
        state = target[taken, (moving[taken] < rng.random((len(state), 1))).sum(axis=1)]
        if (ended := dynamics.terminal[state]).any():
            going, state = going[~ended], state[~ended]
            if not len(state):
                break
    return totals
