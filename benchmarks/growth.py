"""Ten times the size should take at most 15 times as long."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import rlx
from benchmarks import modellers, models
from benchmarks.harness import Row, timed

MOST_GROWTH = 15


def _ring(size: int, lean: float, jump: float, **criterion: object) -> rlx.Model:
    """Two actions lean left and right, and each step jumps to a random state with some chance."""
    rng, here = np.random.default_rng(0), np.arange(size)[:, None]
    moves = (here + 1) % size, (here - 1) % size, rng.integers(size, size=(size, 2))
    target = np.stack(np.broadcast_arrays(*moves), axis=-1)
    chances = [[lean, 1 - lean - jump, jump], [1 - lean - jump, lean, jump]]
    source, action, _ = np.indices(target.shape).reshape(3, -1)
    columns = target.ravel(), np.broadcast_to(chances, target.shape).ravel()
    reward = rng.random(2 * size).repeat(3)
    return rlx.from_edges(source, action, *columns, reward, start="uniform", **criterion)


def _solved(build: Callable[[int], rlx.Model]) -> Callable[[int], object]:
    return lambda size: rlx.solve(build(size))


WORK: list[tuple[str, int, Callable[[int], object]]] = [
    (
        "leaning ring with rare jumps, γ 0.999",
        12_000,
        _solved(partial(_ring, lean=0.7, jump=0.001, gamma=0.999)),
    ),
    (
        "slowly mixing ring, average",
        10_000,
        _solved(partial(_ring, lean=0.55, jump=0, average=True)),
    ),
    (
        "deterministic ring with rare jumps, γ 0.999",
        20_000,
        _solved(lambda size: models.ring(size, 0).model(0.999)),
    ),
    ("the same with one budget", 20_000, _solved(lambda size: models.ring(size).model(0.999))),
    (
        "frontier of a machine, average",
        1_000,
        lambda size: rlx.frontier(modellers.machine(size).posed(0, average=True)),
    ),
    (
        "`grid` until its first step",
        100_000,
        lambda size: rlx.run(f"grid:size={round(size**0.5)}", steps=1),
    ),
]


def rows(quick: bool) -> Iterator[Row]:
    for name, size, work in WORK[: 2 if quick else None]:
        small, large = (timed(partial(work, each), budget=2)[0] for each in (size, 10 * size))
        yield Row(f"{name}, {10 * size:,} states", large)
        yield Row(f"beside {size:,} states", large / small, limit=MOST_GROWTH, unit="×")
