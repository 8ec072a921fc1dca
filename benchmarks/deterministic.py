"""The best deterministic policy, against the usual mixed-integer program solved by HiGHS."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from statistics import geometric_mean

import numpy as np
from scipy import sparse, stats
from scipy.optimize import Bounds, LinearConstraint, milp

import rlx
from benchmarks.harness import Row, timed
from rlx.solvers.support.arrays import Floats, Ints

GAP = 1e-4
"""Both must prove that no policy is better by this share of the value. It is HiGHS's default."""
CAP = 10.0
"""The seconds after which either is stopped. If only HiGHS is, the ratio is a lower bound."""

Moves = list[tuple[Ints, Floats | float]]
Family = tuple[Moves, Floats, list[Floats]]
"""Targets with their chances, the reward and three costs; all broadcast to (states, actions)."""


def random(size: int, rng: np.random.Generator) -> Family:
    chances = rng.dirichlet(np.ones(5), (size, 4))
    moves: Moves = [(rng.integers(size, size=(size, 4)), chances[..., k]) for k in range(5)]
    return moves, rng.random((size, 4)), list(rng.random((3, size, 4)))


def machine(size: int, rng: np.random.Generator) -> Family:
    """Run, repair or replace. The budgets are on money, on downtime and on new machines."""
    wear, pace = np.arange(size)[:, None], size // 50
    kept = np.hstack([wear, np.maximum(wear - 5 * pace, 0), 0 * wear])
    chances = rng.dirichlet([50, 30, 15, 5])
    moves: Moves = [(kept + by, p) for by, p in zip((0, 1, pace, 3 * pace), chances, strict=True)]
    costs = [
        np.array([0, 1, 4]) + wear / size * [0, 1, 0],
        np.array([0, 2, 1]),
        np.array([0, 0, 1]),
    ]
    return moves, 1 - (wear / size) ** 2 + 0 * kept, costs


def inventory(size: int, rng: np.random.Generator) -> Family:
    """Order one of four amounts. The budgets are on shortages, deliveries and storage."""
    stock, mean = np.arange(size)[:, None], size / 20 * rng.uniform(0.9, 1.1)
    order, demands = np.arange(4) * (size // 12), np.arange(0, int(2 * mean), size // 100)
    chances = stats.norm.pdf(demands, mean, mean / 3)
    chances /= chances.sum()
    held = np.minimum(stock + order, size - 1)
    moves: Moves = [(held - demand, p) for demand, p in zip(demands, chances, strict=True)]
    sold = np.minimum(held[..., None], demands) @ chances
    costs = [demands @ chances - sold, (order > 0) + 0 * stock, held]
    return moves, 3 * sold - order - 0.1 * held - 0.2 * mean * (order > 0), costs


def queues(size: int, rng: np.random.Generator) -> Family:
    """Speed up either of two queues in series. The budgets are on each speed-up, and on losses."""
    side, arrival = round(size**0.5), rng.uniform(0.22, 0.26)
    first, second = np.indices((side, side)).reshape(2, -1, 1)
    here, fast = first * side + second, np.array([[0, 1, 0, 1], [0, 0, 1, 1]])
    rates = 0.22 + 0.14 * fast
    moves: Moves = [
        (here + side * (first < side - 1), arrival),
        (here + (1 - side) * ((first > 0) & (second < side - 1)), rates[0]),
        (here - (second > 0), rates[1]),
        (here, 1 - arrival - rates.sum(axis=0)),
    ]
    return moves, -1.0 - first - 2 * second, [fast[0], fast[1], first == side - 1]


FAMILIES = random, machine, inventory, queues
CRITERIA = {"γ = 0.95": {"gamma": 0.95}, "average": {"average": True}}


def posed(family: Family, budgets: int, criterion: dict) -> Callable[[], rlx.Model]:
    """Each budget lies halfway between the best policy's use and that of a thrifty policy."""
    moves, reward, costs = family
    reward, *columns = np.broadcast_arrays(reward, *costs, *(x for move in moves for x in move))
    target = np.stack(columns[3::2], -1).clip(0, len(reward) - 1)
    source, action, _ = np.indices(target.shape).reshape(3, -1)
    signals = {f"cost{k}": 1.0 * columns[k].repeat(len(moves)) for k in range(budgets)}
    edges = source, action, target.ravel(), np.stack(columns[4::2], -1).ravel()
    build = partial(
        rlx.from_edges,
        *edges,
        reward.repeat(len(moves)),
        signals=signals,
        start="uniform",
        **criterion,
    )
    free = rlx.solve(build()).totals
    thrift = " + ".join(f"{1 / max(free[name], 1e-3):f}*{name}" for name in signals)
    thrifty = rlx.solve(build(), minimize=thrift).totals
    limits = [f"{name}<={(free[name] + thrifty[name]) / 2:.4g}" for name in signals]
    return partial(build, constraints=limits)


def mixed_integer_program(model: rlx.Model, gap: float, seconds: float) -> tuple[float, float]:
    """The best value found and the proved bound, with x ≤ z/(1−γ) and one z = 1 in each state."""
    dynamics, pairs = model.dynamics, model.dynamics.pair_count
    states, shape = dynamics.state_count, (dynamics.state_count, dynamics.pair_count)
    own = sparse.csr_array((np.ones(pairs), (dynamics.pairs.owner, np.arange(pairs))), shape)
    arriving = sparse.csr_array(
        (dynamics.probability, (dynamics.target, dynamics.edges.owner)), shape
    )
    # Scaled so that a state has about one visit, which suits HiGHS's absolute tolerances.
    weight, flow, start = (
        states * model.criterion.total_weight,
        own - model.gamma * arriving,
        states * model.start,
    )
    if model.criterion.is_rate:
        flow, start = sparse.vstack([flow, np.ones((1, pairs))]), np.append(0 * start, weight)
    identity = sparse.eye_array(pairs)
    rows = [
        [flow, None],
        [sparse.csr_array(model.rows[1:]), None],
        [identity, -weight * identity],
        [None, own],
    ]
    lower = [start, states * model.bounds, np.full(pairs, -np.inf), np.ones(states)]
    upper = [start, np.full(len(model.bounds), np.inf), np.zeros(pairs), np.ones(states)]
    found = milp(
        np.append(-model.rows[0], np.zeros(pairs)),
        constraints=LinearConstraint(
            sparse.block_array(rows), *map(np.concatenate, (lower, upper))
        ),
        integrality=np.repeat([0, 1], pairs),
        bounds=Bounds(0, np.repeat([np.inf, 1], pairs)),
        options={"mip_rel_gap": gap, "time_limit": seconds},
    )
    if found.fun is None:
        return -np.inf, -np.inf if found.status == 2 else np.inf
    return -found.fun / states, -found.mip_dual_bound / states


def cases(quick: bool, seed: int = 1) -> Iterator[tuple[str, Callable[[], rlx.Model]]]:
    """Each family at each size with 1 to 3 budgets. The criteria take turns."""
    grid = product((100, 300, 1000)[: 1 if quick else None], FAMILIES, (1, 2, 3))
    for place, (size, family, budgets) in enumerate(grid, seed):
        name, criterion = list(CRITERIA.items())[(place + place // 12) % 2]
        built = posed(family(size, np.random.default_rng(place)), budgets, criterion)
        yield f"{family.__name__} {size:,}, {name}, {budgets} budget{'s' * (budgets > 1)}", built


def branch_and_bound(model: rlx.Model) -> tuple[float, float]:
    """The best value found and the proved bound, which are both −∞ if no policy is feasible."""
    try:
        best = rlx.solve(model, deterministic=True, gap=GAP, time_limit=CAP)
    except rlx.Infeasible:
        return -np.inf, -np.inf
    except rlx.Uncertified:
        return -np.inf, np.inf
    return best.value, best.bound


def race(name: str, build: Callable[[], rlx.Model]) -> Row:
    """Each answer must lie within the other's bound, up to HiGHS's tolerances."""
    ours, own = timed(lambda: branch_and_bound(build()))
    theirs, other = timed(partial(mixed_integer_program, build(), GAP, CAP), repeats=1)
    allowed = 1e-5 * abs(rlx.solve(build()).value)
    assert other[0] <= own[1] + allowed and own[0] <= other[1] + allowed, name

    def stopped(value: float, bound: float) -> str:
        is_proved = bound == value or (bound - value) / abs(value) <= 1.001 * GAP
        return "" if is_proved else ", stopped"

    return Row(name + stopped(*own), ours, theirs, "HiGHS" + stopped(*other))


def rows(quick: bool) -> Iterator[Row]:
    found = []
    for name, build in cases(quick):
        found.append(race(name, build))
        yield found[-1]
    means = (geometric_mean([getattr(row, side) for row in found]) for side in ("rlx", "peer"))
    yield Row("the geometric mean of those", *means, "HiGHS", 2)
