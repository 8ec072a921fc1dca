"""The columns that only some runs have, and all the columns of a given run."""

from rlx.solvers.metrics.columns import BY_NAME, METRICS
from rlx.solvers.metrics.estimates import Q_ERROR, RESIDUAL, RESIDUAL_BOUND
from rlx.solvers.running.config import RunConfig
from rlx.solvers.running.metric import Metric
from rlx.solvers.support.errors import unknown_name
from rlx.solvers.theory.guarantees import BOUND
from rlx.solvers.theory.proof import ENVELOPE

OPTIONAL = {each.name: each for each in (RESIDUAL, RESIDUAL_BOUND, Q_ERROR, ENVELOPE, BOUND)}
"""Columns that the method or the user must ask for. Each is NaN where it does not apply."""
BUILT_IN = BY_NAME | OPTIONAL


def named_metrics(name: str) -> list[Metric]:
    """The built-in metric of this name, followed by any that is drawn on the same chart."""
    if name not in BUILT_IN:
        raise unknown_name("metric", name, BUILT_IN)
    metric = BUILT_IN[name]
    return [metric, BUILT_IN[metric.beside]] if metric.beside else [metric]


def columns_of(config: RunConfig, of_method: bool = True) -> tuple[Metric, ...]:
    """The columns of every run, then those of the method's charts, then those that were asked for.

    Without `of_method`, runs of different methods have the same columns.
    """
    charted = [x for name in config.method.charts if of_method for x in named_metrics(name)]
    return tuple({each.name: each for each in (*METRICS, *charted, *config.metrics)}.values())
