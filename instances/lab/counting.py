"""Checks and counts what learners ask of an oracle.

A lower bound holds only if every answer is counted. So an oracle broadcasts a request to the shape
of its answer before it counts it, and refuses the negative indices that NumPy would accept.
"""

import numpy as np
from numpy.typing import ArrayLike

from rlx.solvers.support.arrays import Ints
from rlx.solvers.support.errors import InputError, RlxError

MOST_REPEATS = 10**9
"""Far above any budget, and low enough that no count overflows."""


class BudgetSpent(RlxError):
    """The oracle refused, and neither answered nor counted the request."""


def within(name: str, given: ArrayLike, low: int, high: int) -> Ints:
    """`given` as an integer array. Raises `InputError` unless all of it is in [low, high]."""
    values = np.asarray(given)
    if values.dtype.kind not in "iu" or (
        values.size and not low <= values.min() <= values.max() <= high
    ):
        raise InputError(f"The {name} must be whole numbers from {low:,} to {high:,}.")
    return values.astype(np.intp, copy=False)


def one_within(name: str, given: ArrayLike, low: int, high: int) -> int:
    if np.ndim(given):
        raise InputError(f"The {name} must be one number, not an array.")
    return int(within(name, given, low, high))


def aligned(dimensions: int, *arrays: ArrayLike) -> tuple[Ints, ...]:
    """The arrays, broadcast to one shape. Raises `InputError` unless it has `dimensions` axes."""
    try:
        together = np.broadcast_arrays(*arrays)
    except ValueError:
        together = ()
    if not together or together[0].ndim != dimensions:
        shapes = ", ".join(str(np.shape(each)) for each in arrays)
        raise InputError(f"The shapes {shapes} do not make one {dimensions}-dimensional request.")
    return together


class RequestCounter:
    """Counts the requests of each run, and refuses those past the budget, if there is one."""

    def __init__(self, unit: str, runs: int, budget: int | None = None) -> None:
        self.unit, self.budget = unit, budget
        self.used: Ints = np.zeros(runs, dtype=np.intp)

    def spend(self, amount: int | Ints, runs: Ints | None = None) -> None:
        """Add `amount` to the count of every run, or once for each entry of `runs`."""
        used = self.used.copy()
        np.add.at(used, slice(None) if runs is None else runs, amount)  # type: ignore[arg-type]
        if self.budget is not None and used.max() > self.budget:
            raise BudgetSpent(f"That would pass the budget of {self.budget:,} {self.unit}.")
        self.used = used
