"""Every metric, declared once. Each becomes a field of the rows, and a column of the exports."""

from collections.abc import Callable

import numpy as np

from rlx.solvers.metrics.block import Block
from rlx.solvers.metrics.error import ErrorScale
from rlx.solvers.metrics.gaps import kl_gap, lambda_gap
from rlx.solvers.running.metric import Metric
from rlx.solvers.support.arrays import Floats


def _value_gap(block: Block) -> Floats:
    return ErrorScale.relative(block.model).best - block.model.objective.sign * block["value"]


def _error(block: Block) -> Floats:
    gained = block.model.objective.sign * block["value"]
    return ErrorScale.relative(block.model).error(gained, block["slack"])


def _played(block: Block) -> tuple[Floats, Floats]:
    """The value gap and the slacks of the policies that were played, even if rows show a mean."""
    if block.phase.config.iterate == "last" or block.phase.replays_format_2:
        return block["value_gap"], block["slack"]
    totals = np.array([step.truth.totals for step in block.steps])
    return ErrorScale.relative(block.model).best - totals[..., 0], totals[..., 1:]


def _regret(block: Block, name: str, least: float) -> Floats:
    """The running sum of value gaps, each raised to at least `least`.

    With `least` = 0 (strong regret), a step above the optimum does not cancel one below it.
    """
    return block.running_sum(name, np.maximum(_played(block)[0], least))


def _summed_violation(block: Block, name: str, least: float) -> Floats:
    """The running sum of violations, each raised to at least `least`, for the worst constraint.

    With `least` = 0 (strong violation), a feasible step does not cancel an infeasible one.
    """
    sums = block.running_sum(name, np.maximum(0.0 - _played(block)[1], least))
    return sums.max(axis=-1) if block.model.constraints else np.zeros(sums.shape[:-1])


def _summed(name: str, measure: Callable[[Block, str, float], Floats], least: float) -> Metric:
    return Metric(name, name.replace("_", " ").capitalize(), lambda b: measure(b, name, least))


SUMS = (
    _summed("weak_regret", _regret, -np.inf),
    _summed("strong_regret", _regret, 0.0),
    _summed("weak_violation", _summed_violation, -np.inf),
    _summed("strong_violation", _summed_violation, 0.0),
)
"""Sums over all the steps before a row, including steps whose rows are not kept."""

METRICS = (
    Metric("t", "Step", lambda b: b.per_step([step.loop.t for step in b.steps])),
    Metric("value", "Value", lambda b: b.model.objective.sign * b.totals[..., 0] + 0.0, symbol="V"),
    Metric("slack", "Slack", lambda b: b.totals[..., 1:], per_constraint=True),
    Metric(
        "lambda", "λ", lambda b: np.array([x.multipliers for x in b.iterates]), per_constraint=True
    ),
    Metric("kl", "KL gap", kl_gap, symbol="K", log=True),
    Metric("lambda_gap", "λ gap", lambda_gap, symbol="D", log=True),
    Metric("phi", "Potential", lambda b: b["kl"] + b["lambda_gap"], symbol="Φ", log=True),
    Metric("value_gap", "Value gap", _value_gap),
    Metric("violation", "Violation", lambda b: (0.0 - b["slack"]).max(axis=-1, initial=0.0)),
    Metric("error", "Error", _error, log=True),
    Metric("samples", "Samples", lambda b: b.per_step([s.loop.counts.samples for s in b.steps])),
    *SUMS,
    Metric("misfit", "Advantage missed", lambda b: b.per_step([step.misfit for step in b.steps])),
)

BY_NAME = {each.name: each for each in METRICS}
