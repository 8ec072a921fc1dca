"""The declaration of a column of a run's rows."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from rlx.solvers.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    title: str
    measure: Callable[[Any], Floats]
    """Takes a `Block`, which holds the earlier columns, and returns a value for each step."""
    _: KW_ONLY
    symbol: str = ""
    per_constraint: bool = False
    log: bool = False
    """Whether it is charted on a log scale."""
    beside: str = ""
    """Another metric, such as a bound on this one, that is drawn on the same chart."""
    batched: bool = True
    """Whether `measure` also works on a batch of runs."""
