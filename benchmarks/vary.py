"""100 points of `vary` beside 25 separate solves. Neither side counts the building of its models.

Each point is an optimum with the present policy's regret. A second row also locates the switches,
whose number depends on the model and not on the points.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

import rlx
from benchmarks import modellers, models
from benchmarks.harness import Row, check_agreement
from benchmarks.models import Edges
from rlx.solvers.problem.model import Model

POINTS, SOLVES = 100, 25

Family = Callable[[float], Model]


def rows(quick: bool) -> Iterator[Row]:
    size = 2_000 if quick else 20_000
    machine, stock = modellers.machine(size), modellers.inventory(size)
    tandem, random = modellers.tandem(size), models.sparse_random(size)
    service = modellers.service(size)
    yield from _race(f"{machine.name}, a price", _priced(machine, gamma=0.999), 1, 2)
    yield from _race(f"{stock.name}, a price", _priced(stock, gamma=0.99), 1, 2)
    yield from _race(f"{service.name}, a price, average", _priced(service, average=True), 20, 40)
    yield from _race(f"{tandem.name}, γ", lambda x: _priced(tandem, gamma=x)(5), 0.98, 0.99)
    yield from _race(f"{random.name}, γ", lambda x: _priced(random, gamma=x)(0), 0.9, 0.99)
    # These two have some 500 switches each, so only their first rows are taken.
    yield next(_race(f"{tandem.name}, a budget", lambda x: tandem.posed(x, gamma=0.99), 50, 60))
    yield next(_race(f"{stock.name}, a price, 50 steps", _priced(stock, horizon=50), 1, 2))


def _priced(edges: Edges, **criterion: object) -> Family:
    """The model without budgets, as a function of the price of its first cost."""
    cost = next(iter(edges.costs.values()))
    return lambda x: replace(edges, reward=edges.reward - x * cost, costs={}).posed(0, **criterion)


def _race(name: str, family: Family, low: float, high: float) -> Iterator[Row]:
    values, building = np.linspace(low, high, POINTS), 0.0

    def model(x: float = 0.0) -> Model:
        nonlocal building
        start = time.process_time()
        built = family(x)
        building += time.process_time() - start
        return built

    def seconds_since(start: float) -> float:
        return time.process_time() - start - building

    sampled, start = slice(None, None, POINTS // SOLVES), time.process_time()
    separate = [rlx.solve(model(x)).value for x in values[sampled].tolist()]
    peer = seconds_since(start), f"{SOLVES} solves"
    for switches in (False, True):
        building, start = 0.0, time.process_time()
        result = rlx.vary(model, parameters={"x": values.tolist()}, switches=switches)
        seconds = seconds_since(start)
        check_agreement(name, result["value"][sampled], separate)
        if switches:
            yield Row(
                f"the same, with its {len(result.record()['switches'])} switches", seconds, *peer
            )
        else:
            yield Row(f"{POINTS} points of vary, {name}", seconds, *peer, target=1)
