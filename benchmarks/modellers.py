"""One budget on the queues, stocks and machines that modellers write, against HiGHS."""

from collections.abc import Callable, Iterator
from statistics import geometric_mean

import numpy as np
from scipy import stats

from benchmarks.harness import Row
from benchmarks.models import Edges
from benchmarks.programs import Question, average, race, total
from rlx.solvers.support.arrays import Floats, Ints


def admission(size: int) -> Edges:
    """Admit or reject the arrivals to an overloaded queue. The budget is on the queue's length."""
    length, admits = np.arange(size)[:, None], np.array([0, 1])
    moves = [(length + admits, 0.505), (length - 1, 0.495)]
    return _edges(f"admission {size:,}", moves, 0.505 * admits * (length < size - 1) - 1, length)


def service(size: int) -> Edges:
    """Choose one of four service rates. The budget is on energy, which grows as their cube."""
    length, rate = np.arange(size)[:, None], np.array([0.2, 0.35, 0.5, 0.65])
    moves = [(length + 1, 0.33), (length - 1, rate), (length, 0.67 - rate)]
    return _edges(f"service {size:,}", moves, -1.0 - length, rate**3)


def inventory(size: int) -> Edges:
    """Order 0, 4, 8 or 12 units against a Poisson demand. The budget is on the backlog."""
    index, order, demands = np.arange(size)[:, None], np.arange(0, 13, 4), np.arange(9)
    chances = stats.poisson.pmf(demands, 3) / stats.poisson.cdf(8, 3)
    moves = [(index + order - demand, chances[demand]) for demand in demands]
    stock = index - size // 2
    cost = 1 + 20 * (order > 0) + order**2 + 0.2 * np.maximum(stock, 0)
    return _edges(f"inventory {size:,}", moves, -cost, np.maximum(-stock, 0))


def machine(size: int) -> Edges:
    """Run, repair or replace a machine that wears. The budget is on the cost of maintenance."""
    wear = np.arange(size)[:, None]
    kept = np.hstack([wear, np.maximum(wear - 5, 0), 0 * wear])
    moves = [(kept, 0.5), (kept + 1, 0.35), (kept + 2, 0.15)]
    maintenance = np.array([0, 1, 0.02 * size])
    return _edges(f"machine {size:,}", moves, -0.1 - (wear / size) ** 2, maintenance)


def tandem(size: int) -> Edges:
    """Speed up neither, one or both of two queues in series. The budget is on speeding up."""
    side = round(size**0.5)
    first, second = np.indices((side, side)).reshape(2, -1, 1)
    here, fast = first * side + second, np.array([[0, 1, 0, 1], [0, 0, 1, 1]])
    rates = 0.24 + 0.14 * fast
    moves = [
        (here + side * (first < side - 1), 0.22),
        (here + (1 - side) * ((first > 0) & (second < side - 1)), rates[0]),
        (here - (second > 0), rates[1]),
        (here, 0.78 - rates.sum(axis=0)),
    ]
    return _edges(f"tandem {side}²", moves, -1.0 - first - 2 * second, fast.sum(axis=0))


def walk(size: int) -> Edges:
    """Let a random walk drift, or push it either way. The budget is on pushing."""
    place, push = np.arange(size)[:, None], np.array([0, -0.2, 0.2])
    moves = [(place + 1, 0.5 + push), (place - 1, 0.5 - push)]
    return _edges(f"walk {size:,}", moves, -1.0 - np.abs(place - size // 2), np.abs(5 * push))


def _edges(
    name: str, moves: list[tuple[Ints, Floats | float]], reward: Floats, cost: Floats
) -> Edges:
    """Each move is a target and a chance. These and the signals broadcast to (states, actions)."""
    reward, cost, *columns = np.broadcast_arrays(reward, cost, *(x for move in moves for x in move))
    states, actions = reward.shape
    target, chance = np.stack(columns[::2], -1).clip(0, states - 1), np.stack(columns[1::2], -1)
    source, action, _ = np.indices(target.shape).reshape(3, -1)
    reward, cost = (1.0 * each.repeat(len(moves)) for each in (reward, cost))
    moved = target.ravel(), chance.ravel()
    return Edges(name, states, actions, source, action, *moved, reward, {"cost": cost})


AVERAGES: list[tuple[Callable[[int], Edges], Callable[[int], float]]] = [
    (admission, lambda size: 30),
    (service, lambda size: 0.052),
    (inventory, lambda size: 0.1),
    (machine, lambda size: 0.03),
    (tandem, lambda size: 0.3),
    (walk, lambda size: 0.1),
]
"""Each family, with a budget that binds."""
TOTALS: list[tuple[Callable[[int], Edges], Callable[[int], int], Callable[[int], float]]] = [
    (service, lambda size: 0, lambda size: 0.4 * size),
    (inventory, lambda size: size // 2, lambda size: size**2 / 330),
    (tandem, lambda size: 0, lambda size: 4 * size**0.5),
    (walk, lambda size: size // 2, lambda size: 0.62 * size),
]
"""Each family, the state that ends its episodes, and a budget that binds."""


def questions(size: int) -> Iterator[Question]:
    for family, budget in AVERAGES:
        yield average(family(size), budget(size))
    for family, goal, budget in TOTALS:
        edges = family(size)
        yield total(edges, np.arange(edges.states) == goal(size), budget(size))


def rows(quick: bool) -> Iterator[Row]:
    found = []
    for size in (2_000, 20_000)[: 1 if quick else None]:
        for question in questions(size):
            found.append(race(question, 2))
            yield found[-1]
    means = (geometric_mean([getattr(row, side) for row in found]) for side in ("rlx", "peer"))
    yield Row("the geometric mean of those", *means, "HiGHS", 5)
