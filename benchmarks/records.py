"""Answers from logs: how often the bounds hold on models whose truth is known, and the time taken.

The row on ICU-Sepsis (Choudhary, Gupta and Thomas, 2024) needs that package's data:
`uv pip install --no-deps icu-sepsis`.
"""

import subprocess
import sys
import warnings
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import rlx
from benchmarks.harness import Row, timed


class World(NamedTuple):
    """A true model, the practice that is logged, and how the log is made and read."""

    model: rlx.Model
    practice: Any
    episodes: int
    time_limit: int | None
    options: dict[str, Any]


def _world(rows: list[tuple], rng: Any, episodes: int, limit: int | None, **options: Any) -> World:
    """Rows are (state, action, next state, probability, reward, cost). The practice is random."""
    state, action, target, chance, reward, cost = zip(*rows, strict=True)
    signals = {"cost": cost}
    model = rlx.from_edges(
        state, action, target, chance, reward, signals=signals, start=0, **options
    )
    available = rlx.evaluate(model, "uniform").policy > 0
    weights = rng.gamma(2, size=available.shape[-2:]) * available
    return World(model, weights / weights.sum(axis=-1, keepdims=True), episodes, limit, options)


def machine(rng: Any) -> World:
    """Fifteen levels of wear, three speeds and a repair, under a discount."""
    rows = []
    for wear in range(15):
        rows.append((wear, "repair", 0, 1.0, -4.0, 1.0))
        for speed in (1, 2, 3):
            output, wearing = speed * (1 - wear / 20) * rng.uniform(0.8, 1.2), 0.25 * speed
            breaking = 0.01 * speed * (1 + wear)
            rows.append((wear, speed, min(wear + 1, 14), wearing * (1 - breaking), output, 0.0))
            rows.append((wear, speed, wear, (1 - wearing) * (1 - breaking), output, 0.0))
            rows.append((wear, speed, 0, breaking, -8.0, 3.0))
    return _world([(s, str(a), *rest) for s, a, *rest in rows], rng, 150, 40, gamma=0.95)


def stock(rng: Any) -> World:
    """Lost sales, with orders of up to four, over twelve steps."""
    demand = rng.dirichlet(np.full(5, 3.0))
    rows = [
        (held, order, left, chance, 5 * (held + order - left) - 2 * order - 2 * (order > 0), left)
        for held in range(12)
        for order in range(min(5, 12 - held))
        for wanted, chance in enumerate(demand)
        for left in [max(held + order - wanted, 0)]
    ]
    return _world(rows, rng, 200, None, horizon=12)


def queue(rng: Any) -> World:
    """Three service rates for a queue of up to ten, under the average."""
    arriving, rows = rng.uniform(0.25, 0.4), []
    for length in range(11):
        for effort, serving in enumerate((0.2, 0.4, 0.6)):
            moves = [(min(length + 1, 10), arriving), (max(length - 1, 0), serving)]
            moves.append((length, 1 - arriving - serving))
            rows += [(length, effort, to, p, -to - effort**2, effort) for to, p in moves]
    return _world(rows, rng, 100, 100, average=True)


def ferry(rng: Any) -> World:
    """Twenty legs at three speeds, each with a small chance of sinking, as a total."""
    rows = []
    for leg in range(20):
        for speed in (1, 2, 3):
            sinking, onward = 0.004 * speed * rng.lognormal(0, 0.7), min(leg + speed, 20)
            rows.append((leg, speed, 21, sinking, 0.0, 1.0))
            rows.append((leg, speed, onward, 1 - sinking, float(onward == 20), 1.0))
    return _world(rows, rng, 1000, None, gamma=1)


def random_states(rng: Any) -> World:
    """Thirty states with four actions, each with five next states and noisy amounts."""
    rows = [
        (state, action, target, chance, mean + rng.normal(0, 0.3), rng.random())
        for state in range(30)
        for action, mean in enumerate(rng.random(4))
        for target, chance in zip(rng.choice(30, 5), rng.dirichlet(np.ones(5)), strict=True)
    ]
    return _world(rows, rng, 100, 20, gamma=0.9)


FAMILIES = (machine, stock, queue, ferry, random_states)


def true_totals(world: World, found: Any) -> dict[str, float]:
    """The true totals of a policy from a log. States that the log lacks keep to the practice."""
    model, policy = world.model, np.array(world.practice)
    states = np.array([model.states.index(each) for each in found.states])
    actions = np.array([model.actions.index(each) for each in found.actions])
    policy[..., states, :] = 0
    policy[..., states[:, None], actions] = found.policy
    return rlx.evaluate(model, policy).totals


def logged(world: World, seed: int) -> rlx.Model:
    played = rlx.simulate(
        world.model, world.practice, episodes=world.episodes, time_limit=world.time_limit, seed=seed
    )
    ends = list(played.endings)
    with warnings.catch_warnings(action="ignore"):  # They tell of the moves that were cut off.
        return rlx.load(played.log_table(), log=True, censored=True, until=ends, **world.options)


class Trial(NamedTuple):
    """One log. Gains are true ones, over the logged practice."""

    bound_held: bool
    budget_bound_held: bool
    shows_gain: bool
    gain: float
    frequencies_gain: float


def trial(family: Any, seed: int, with_budget: bool) -> Trial:
    world = family(np.random.default_rng([2027, seed]))
    log, practice = logged(world, seed), rlx.evaluate(world.model, world.practice)
    if with_budget:
        log = rlx.load(log, constraints=[f"cost<={0.95 * practice.totals['cost']!r}"])
    found, lucky = rlx.solve(log), rlx.solve(log, caution=0)
    truth = true_totals(world, found)
    return Trial(
        truth["reward"] >= found.bound,
        all(truth["cost"] <= bound for bound in found.budget_bounds),
        found.bound > found.logged_value,
        truth["reward"] - practice.value,
        true_totals(world, lucky)["reward"] - practice.value,
    )


def rows(quick: bool) -> Iterator[Row]:
    count = 40 if quick else 200
    for family in FAMILIES:
        for with_budget in (False, True):
            mean = Trial(*np.mean([trial(family, seed, with_budget) for seed in range(count)], 0))
            work = f"{count} logs of {family.__name__}{', one budget' * with_budget}"
            yield Row(f"{work}: bound fails", 100 - 100 * mean.bound_held, limit=10, unit="%")
            if with_budget:
                failed = 100 - 100 * mean.budget_bound_held
                yield Row(f"{work}: budget's bound fails", failed, limit=10, unit="%")
                continue
            yield Row(f"{work}: bound shows a gain", 100 * mean.shows_gain, unit="%")
            kept = 100 * mean.gain / mean.frequencies_gain
            yield Row(f"{work}: share of the frequencies' true gain", kept, unit="%")
    yield from _sepsis(1 if quick else 8)
    yield from _large_log(500_000 if quick else 5_000_000)


def _sepsis(logs: int) -> Iterator[Row]:
    try:
        package = metadata.distribution("icu-sepsis")
    except metadata.PackageNotFoundError:
        return
    data = np.load(str(package.locate_file("icu_sepsis/envs/assets/dynamics.npz")))
    # The last three states are death, survival, and one that follows both.
    moves, patients = data["tx_mat"], 713
    source, action, target = moves[:patients].nonzero()
    edges = source, action, target, moves[source, action, target], 1.0 * (target == patients + 1)
    model = rlx.from_edges(*edges, gamma=1, start=data["d_0"][: patients + 2])
    practice = rlx.evaluate(model, "uniform").policy.copy()
    practice[:patients, : moves.shape[1]] = data["expert_policy"][:patients]
    world = World(model, practice, 20_000, None, {"gamma": 1})
    found = [rlx.solve(logged(world, seed)) for seed in range(logs)]
    survival = np.array([true_totals(world, each)["reward"] for each in found])
    errors = np.abs(survival - [each.value for each in found])
    work = f"ICU-Sepsis, worst of {logs} logs of 20,000 stays"
    yield Row(f"{work}: true mortality", 100 - 100 * survival.min(), limit=19, unit="%")
    yield Row(f"{work}: error of the estimate", 100 * errors.max(), limit=2, unit="points")


def _large_log(size: int) -> Iterator[Row]:
    model = rlx.load("garnet:states=500", gamma=0.95)
    played = rlx.simulate(model, "uniform", episodes=size // 50, time_limit=50).log_table()
    columns = ["episode", "state", "action", "next_state", "reward"]
    with TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        pd.DataFrame(played)[columns].to_csv(path, index=False, float_format="%.3f")
        ours, _ = timed(lambda: rlx.solve(path, log=True, gamma=0.95).record(), 3, 20)
        counting = ["state", "action", "next_state"]
        peer, _ = timed(lambda: pd.read_csv(path).groupby(counting).size(), 3, 20)
        work = f"log of {size:,} rows, from the file to the answer"
        yield Row(work, ours, peer, "pandas, to read and count", target=0.5)
        program = (
            "import sys, rlx; rlx.solve(sys.argv[1], log=True, gamma=0.95).record();"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        peak = subprocess.check_output([sys.executable, "-c", program, path])
        yield Row(f"{work}: memory", int(peak) / 1024, limit=2000, unit="MB")
