"""The criteria: the ways of summing a signal over time."""

from collections.abc import Mapping
from typing import Any

from rlx.solvers.criteria.average import Average
from rlx.solvers.criteria.criterion import Criterion
from rlx.solvers.criteria.discounted import Discounted
from rlx.solvers.criteria.horizon import Horizon
from rlx.solvers.criteria.total import Total
from rlx.solvers.support.parameters import checked

__all__ = ["CRITERIA", "CRITERION_OPTIONS", "Criterion", "criterion_of"]

CRITERIA: tuple[type[Criterion], ...] = (Average, Horizon, Total, Discounted)
"""In order of precedence: `criterion_of` returns the first that matches the options."""

CRITERION_OPTIONS = {each.name: each for kind in CRITERIA for each in kind.parameters}


def criterion_of(options: Mapping[str, Any]) -> Criterion | None:
    """The criterion that `CRITERION_OPTIONS` such as `gamma` ask for; None if none is given."""
    values = checked(CRITERION_OPTIONS.values(), options)
    return next(filter(None, (kind.from_options(values) for kind in CRITERIA)), None)
