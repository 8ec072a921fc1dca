"""Sweeps against the same runs one by one, and two step sizes against one."""

import statistics
from collections.abc import Iterator

import numpy as np

import rlx
from benchmarks.harness import Row, check_agreement, timed
from rlx.instances.builtin import FAMILIES
from rlx.solvers.reference import saddle

_MOST_STEPS = 200_000


def rows(quick: bool) -> Iterator[Row]:
    yield _sweep(100 if quick else 500)
    ratios = []
    for name in FAMILIES:
        row = _step_sizes(name)
        ratios.append(row.ratio)
        yield row
    yield Row(
        "the same, median over the built-ins", 1, statistics.median(ratios), target=10, unit=""
    )


def _sweep(steps: int) -> Row:
    axes = {"eta": "0.01:1:32", "tau": "0.01:1:32"}
    ours, result = timed(lambda: rlx.sweep(rlx.load("ding2023"), steps=steps, **axes), budget=5)

    def one_by_one() -> list[float]:
        model = rlx.load("ding2023")
        runs = (rlx.run(model, steps=steps, every=steps, **each) for each in result.params)
        return [trace["value"][-1] for trace in runs]

    theirs, values = timed(one_by_one, repeats=1)
    work = f"sweep of 1,024 configurations on ding2023, {steps} steps"
    check_agreement(work, result["value"], values)
    return Row(work, ours, theirs, "one by one", target=5)


def _step_sizes(name: str) -> Row:
    """Both go to the same saddle. One step size gets the best of twelve around the predicted η."""
    model, tau = rlx.load(name), 0.08 if name == "ding2023" else 0.1
    predicted = tau / (tau**2 + saddle(model, tau, tau).sigma2)
    best = _MOST_STEPS
    for factor in (1, 0.85, 1.15, 0.7, 1.3, 0.5, 1.5, 0.35, 1.7, 0.2, 1.9, 3):
        best = _steps_needed(model, best, eta=factor * predicted, tau=tau)
    two = _steps_needed(model, _MOST_STEPS, preset="tuned", tau=tau, tau_dual=tau)
    return Row(
        f"steps until Φ < 1e-8 Φ_0 on {name}, τ = {tau}: tuned", two, best, "at the best η", unit=""
    )


def _steps_needed(model: rlx.Model, most: int, **parameters: object) -> int:
    steps = 500
    while True:
        phi = rlx.run(model, steps=min(steps, most), **parameters)["phi"]
        below = np.flatnonzero(phi < 1e-8 * phi[0])
        if len(below) or steps >= most:
            return int(below[0]) if len(below) else most
        steps *= 4
