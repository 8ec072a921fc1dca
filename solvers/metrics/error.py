"""The error common to all methods: distance from the optimum's value, and violation."""

import math
from dataclasses import dataclass

import numpy as np

from rlx.solvers.problem.model import Model
from rlx.solvers.reference import optimum
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.cache import per_model

ROUNDING = 1e-9
"""A total below this share of the total of its absolute terms counts as 0."""
ROUNDING_PER_STEP = 1e-14
"""Where γ is very near 1, `ROUNDING` gives way to this number times the sum of the visits."""
_SHARE_OF_TERMS = 1e-3
"""Where terms cancel to 0, the unit of error is at least this share of their size."""


@dataclass(frozen=True, eq=False)
class ErrorScale:
    """The units in which the value gap and each violation are measured."""

    best: float
    """The optimum of `model.reward`, which when minimising is the negative of the user's."""
    value_unit: float
    slack_unit: Floats

    @staticmethod
    @per_model
    def relative(model: Model) -> "ErrorScale":
        """Errors as shares of the optimum and of each budget, or absolute where these are 0."""
        best = optimum(model).value
        units = [
            abs(total) if abs(total) > ROUNDING * terms else _unit_of_zero(sizes, terms)
            for total, terms, sizes in zip(
                (best, *model.bounds), _absolute_totals(model), model.absolute_rows, strict=True
            )
        ]
        return ErrorScale(best, float(units[0]), np.array(units[1:]))

    @classmethod
    def absolute(cls, model: Model) -> "ErrorScale":
        return cls(optimum(model).value, 1.0, np.ones(len(model.constraints)))

    def error(self, value: Floats, slack: Floats) -> Floats:
        """The larger of the value gap and the worst violation; infinite after an overflow."""
        violation = (-slack / self.slack_unit).max(axis=-1, initial=0.0)
        error = np.maximum(np.abs(value - self.best) / self.value_unit, violation)
        return np.where(np.isnan(error), np.inf, error)


@per_model
def rounding_errors(model: Model) -> Floats:
    """How far the value may be from the optimum, and each slack below 0, by rounding alone."""
    scale, length = ErrorScale.relative(model), optimum(model).visits.sum()
    sizes = np.maximum(np.append(scale.value_unit, scale.slack_unit), _absolute_totals(model))
    return np.asarray(max(ROUNDING, ROUNDING_PER_STEP * length) * sizes)


@per_model
def _absolute_totals(model: Model) -> Floats:
    """The optimal policy's totals of |reward| and of each |bounded signal|."""
    best = optimum(model)
    occupancy = model.problem.pairs.spread(best.visits) * best.policy
    return np.asarray(model.process.per_step(model.absolute_rows) @ occupancy)


def _unit_of_zero(sizes: Floats, terms: float) -> float:
    """The unit of error for a total whose target is 0. It is 1 for amounts of a usual size.

    `sizes` holds the signal's absolute amounts, and `terms` their total at the optimum. The unit is
    smaller if the median of `sizes` is small, and larger if `terms` is large. A large median does
    not raise the unit, since it may come from penalties.
    """
    median = float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0
    return max(min(1.0, 10.0 ** math.ceil(math.log10(median))), terms * _SHARE_OF_TERMS)
