"""The master program of column generation, a small linear program that mixes known policies:

    maximise Σ w_j gain_j   subject to   Σ w_j slack_j ≥ 0,   Σ w_j = 1,   w ≥ 0

Column j is a policy, with its weight w_j, its value gain_j, and a slack for each budget (a *row*).
A column may also be a cycle, which takes no part in Σ w_j = 1.

A policy that takes an action with a huge cost can have entries 1e100 times those of the others, and
near the optimum the columns are almost equal. So the revised simplex method runs here in decimal
arithmetic. Plain floats are quicker with many rows, and serve to come near the answer.
"""

from decimal import Context, Decimal, localcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import Uncertified

_GUARD_DIGITS = 20
"""A difference that keeps fewer of its digits than this is taken to be an exact zero."""
_FLOAT_CANCELLATION = 1e-12
"""The same for floats, as a share of the terms."""
_PIVOTS_FOR_EACH_VARIABLE = 50
"""A bound on the simplex method, which rounding could send round in circles."""

Numbers = NDArray[Any]
"""Decimals, or floats."""


class Unbounded(Exception):
    """The gain has no bound along these weights of the columns."""

    def __init__(self, weights: dict[int, float]) -> None:
        self.weights = weights


class Master:
    """The variables are each row's surplus, a shortfall, a margin, and then the columns' weights.

    The shortfall loosens all rows at once along `direction`, as phase one's artificial variable,
    and the margin tightens them. Since the right-hand side is (0, …, 0, 1), the last column of the
    basis's inverse holds the values of the basic variables.
    """

    def __init__(
        self, slacks: Floats, sizes: Floats, direction: Floats, digits: int | None
    ) -> None:
        """Starts from one policy's `slacks`, whose rounding errors are proportional to `sizes`.
        With `digits` None, it works in floats."""
        rows = self.rows = len(slacks)
        self._shortfall, self._margin, self._first_column = rows, rows + 1, rows + 2
        self._in_floats, self._context = digits is None, Context(prec=(digits or 0) + _GUARD_DIGITS)
        self._tiny: Any = _FLOAT_CANCELLATION if digits is None else Decimal(10) ** -digits
        self._matrix = np.zeros((rows + 1, rows + 2))
        self._matrix[:rows] = np.column_stack([-np.eye(rows), direction, -direction])
        self._sizes = np.abs(self._matrix)
        self.add(slacks, sizes)
        self._basis = np.array([*range(rows), self._first_column])
        self._inverse = self._as_numbers(self._matrix[:, self._basis])
        if rows and slacks.min() < 0:
            with localcontext(self._context):
                rates = self._in_basis(self._shortfall)
                self._pivot(
                    self._shortfall, int(np.argmax(self._inverse[:-1, -1] / rates[:-1])), rates
                )

    @property
    def is_feasible(self) -> bool:
        return self.margin >= 0

    @property
    def margin(self) -> float:
        return self._margin_at(self._inverse[:, -1])

    def add(self, slacks: Floats, sizes: Floats, is_policy: bool = True) -> None:
        self._matrix = np.column_stack([self._matrix, np.append(slacks, is_policy)])
        self._sizes = np.column_stack([self._sizes, np.append(sizes, is_policy)])

    def keep(self, columns: list[int]) -> None:
        """Forget the other columns. Those given are in order, and include the ones in use."""
        kept = np.append(np.arange(self._first_column), np.add(columns, self._first_column))
        self._matrix, self._sizes = self._matrix[:, kept], self._sizes[:, kept]
        self._basis = np.searchsorted(kept, self._basis)

    def weights(self) -> dict[int, float]:
        """The weight of each column in the basis."""
        return self._by_column(self._inverse[:, -1])

    def rebalanced(self, slacks: dict[int, Floats]) -> tuple[dict[int, float], float]:
        """The weights and the margin that this basis has if its columns' slacks change a little."""
        basis = self._matrix[:, self._basis]
        for place in np.flatnonzero(self._basis >= self._first_column):
            basis[:-1, place] = slacks[self._basis[place] - self._first_column]
        with localcontext(self._context):
            moved, levels = self._as_numbers(basis), self._inverse[:, -1]
            for _ in range(4):
                levels = levels + self._inverse[:, -1] - self._inverse @ (moved @ levels)
        return self._by_column(levels), self._margin_at(levels)

    def lower_shortfall(self, noise: float, with_margin: bool) -> tuple[Floats, bool]:
        """Minimises the shortfall and, if asked, maximises the margin. Returns as `maximise`."""
        costs = np.zeros(self._matrix.shape[1])
        costs[self._shortfall], costs[self._margin] = -1, 1
        return self._solve(costs, np.abs(costs), [] if with_margin else [self._margin], noise)

    def maximise(self, gains: Floats, sizes: Floats, noise: float) -> tuple[Floats, bool]:
        """Solves the program. Returns each row's price, and whether there was any pivot.

        A column enters only if it gains more than `noise` times the sizes of its terms.
        """
        for place in np.flatnonzero(self._basis == self._shortfall).tolist():
            surplus = int(np.flatnonzero(self._inverse[place])[0])
            with localcontext(self._context):
                self._pivot(surplus, place, self._in_basis(surplus))
        costs, sizes = (np.append(np.zeros(self._first_column), each) for each in (gains, sizes))
        return self._solve(costs, sizes, [self._shortfall, self._margin], noise)

    def _solve(
        self, costs: Floats, cost_sizes: Floats, barred: list[int], noise: float
    ) -> tuple[Floats, bool]:
        tried: set[bytes] = set()
        with localcontext(self._context):
            for _ in range(_PIVOTS_FOR_EACH_VARIABLE * len(costs)):
                duals = self._times(self._inverse.T, costs[self._basis]).astype(float)
                reduced_cost = costs - duals @ self._matrix
                reduced_cost /= cost_sizes + np.abs(duals) @ self._sizes + 1e-300
                reduced_cost[self._basis] = reduced_cost[barred] = 0
                if not reduced_cost[entering := int(reduced_cost.argmax())] > noise:
                    return np.maximum(-duals[:-1], 0), bool(tried)
                # A basis that comes back means stalling, which Bland's rule always ends.
                if (basis := np.sort(self._basis).tobytes()) in tried:
                    entering = int(np.argmax(reduced_cost > noise))
                tried.add(basis)
                rates = self._in_basis(entering)
                self._pivot(entering, self._leaving(entering, rates), rates)
        raise Uncertified("The budgets' prices did not settle.")

    def _leaving(self, entering: int, rates: Numbers) -> int:
        """The ratio test: the position in the basis of the variable that reaches 0 first."""
        falling = np.flatnonzero(rates > 0)
        if not len(falling):
            own = {entering - self._first_column: 1.0} if entering >= self._first_column else {}
            raise Unbounded(self._by_column(-rates) | own)
        falling = falling[np.argsort(self._basis[falling])]
        return int(falling[np.argmin(self._inverse[falling, -1] / rates[falling])])

    def _pivot(self, entering: int, leaving: int, rates: Numbers) -> None:
        columns = np.flatnonzero(self._inverse[leaving])
        before, pivot_row = (
            self._inverse[:, columns],
            self._inverse[leaving, columns] / rates[leaving],
        )
        after = self._zero_if_cancelled(before - rates[:, None] * pivot_row, np.abs(before))
        after[leaving] = pivot_row
        self._inverse[:, columns], self._basis[leaving] = after, entering

    def _in_basis(self, variable: int) -> Numbers:
        """How fast each basic variable falls as this one enters."""
        return self._times(self._inverse, self._matrix[:, variable])

    def _times(self, matrix: Numbers, vector: Floats) -> Numbers:
        present = np.flatnonzero(vector) if vector.any() else np.zeros(1, dtype=np.intp)
        terms = matrix[:, present] * self._as_numbers(vector[present])
        return self._zero_if_cancelled(terms.sum(axis=1), np.abs(terms).max(axis=1))

    def _zero_if_cancelled(self, numbers: Numbers, terms: Numbers) -> Numbers:
        """Sets to 0, in place, the numbers that are within the rounding error of their `terms`."""
        numbers[np.abs(numbers) <= self._tiny * terms] = self._tiny * 0
        return numbers

    def _as_numbers(self, numbers: Floats) -> Numbers:
        if self._in_floats:
            return numbers.copy()
        convert = self._context.create_decimal_from_float
        return np.array(list(map(convert, numbers.ravel().tolist()))).reshape(numbers.shape)

    def _margin_at(self, levels: Numbers) -> float:
        at = dict(zip(self._basis.tolist(), levels, strict=True))
        return float(at.get(self._margin, 0)) - float(at.get(self._shortfall, 0))

    def _by_column(self, levels: Numbers) -> dict[int, float]:
        basic = zip(self._basis.tolist(), levels, strict=True)
        return {
            each - self._first_column: float(level)
            for each, level in basic
            if each >= self._first_column
        }
