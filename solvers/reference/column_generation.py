"""The constrained optimum by column generation (Dantzig and Wolfe, 1960).

With m budgets, some optimum draws one of at most m + 1 deterministic policies at the start. The
master program mixes the policies found so far (the *columns*), and gives prices λ. The next column
is the best response to r + λ·g, where r is the reward and g holds the constraints' signals. When
that column no longer improves the mixture, its value bounds that of every feasible policy. This
proves optimality or, with r left out, infeasibility.

The *size* of a total is Σ occupancy·|signal|. Every tolerance here is a share of a size, so that a
huge number on an action that is not taken has no effect on it.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from rlx.solvers.criteria.process import BestResponse, KnownPolicy, PayingCycle, Process
from rlx.solvers.planning.linearised import BudgetedProblem
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.certificate import certified, check_response
from rlx.solvers.reference.master import Master, Unbounded
from rlx.solvers.reference.mixture import (
    MasterSolution,
    PolicyColumn,
    UnboundedTotal,
    budget_tolerance,
)
from rlx.solvers.support.arrays import Floats, typical_sizes
from rlx.solvers.support.errors import RlxError, Uncertified

_FEWEST_TO_GUESS = 30
"""With fewer states times budgets, column generation alone is as quick."""
_MOST_ROWS_WITHOUT_FLOATS = 8
"""The master works in decimals, which are slow. With more budgets, floats do the first search."""
_MASTER_DIGITS = 40
"""The master's decimal digits. More are added if the model's numbers span a wide range."""
_LEAST_KEPT_WEIGHT = 1e-6
"""A column is dropped if removing the budgets' tolerance cuts its weight to this share."""
_GUESS_FAILURES = (RlxError, ArithmeticError, np.linalg.LinAlgError)
_EXACT_EVERY = 8
"""One column in this many is a true best response, so that small gains cannot go on for ever."""
_MOST_COLUMNS = 2000
"""For each row of the master program. A few dozen are usual."""
_SPARE_NUMBERS = 4_000_000
"""The most array entries kept for columns that the mixture does not use at present."""
_WARM_PRICE_STEPS = (1e-6, 3e-4, 1e-3, 4e-3, 0.02, 0.2, 0.0)
"""A warm start moves its multipliers by these shares, until policies bracket each budget."""


@dataclass(frozen=True)
class WarmStart:
    """Where the search begins. All compare equal, so that a cached optimum serves any of them."""

    policy: KnownPolicy | None = field(default=None, compare=False)
    multipliers: Floats | None = field(default=None, compare=False)


class ColumnGeneration:
    """Optimises over the policies that meet some of a model's budgets."""

    def __init__(
        self,
        model: Model,
        held: list[int] | None = None,
        direction: Floats | None = None,
        process: Process | None = None,
        warm_start: WarmStart | None = None,
    ) -> None:
        """`held` numbers the constraints to be met, by default all. For each of them, `direction`
        is the slack that counts as a margin of 1. A *goal* is a weight for each of `model.rows`."""
        self.model, self.process = model, process or model.process
        self.noise = self.process.noise
        self._constraint_rows = 1 + np.array(
            range(len(model.bounds)) if held is None else held, dtype=np.intp
        )
        self._bounds, self._absolute_rows = (
            model.bounds[self._constraint_rows - 1],
            model.absolute_rows,
        )
        self.budget_tolerance = budget_tolerance(model)
        if direction is None:
            usual = typical_sizes(self._absolute_rows[self._constraint_rows])
            direction = np.where(self._bounds != 0, np.abs(self._bounds), usual)
        self._direction = direction
        self._columns: list[PolicyColumn] = []
        self._warm_start = warm_start or WarmStart()
        self._near = self._warm_start.policy
        self._master: Master
        self._latest: PolicyColumn

    def find_feasible(self, goal: Floats | None = None) -> bool:
        """Whether some policy meets the budgets. The search starts near the optimum of `goal`."""
        self._begin(goal)
        if self._master.is_feasible:
            return True
        prices, response = self._generate(None, with_margin=False)
        if response is None:
            return True
        bound, size = self._dual_bound(prices, response)
        if not bound < -self.noise * size:
            raise Uncertified("Rounding cannot tell whether these budgets can be met.")
        return False

    def widest_margin(self) -> tuple[float, Floats]:
        """The most slack that all budgets can have at once, and each budget's price there."""
        self._begin(None, with_margin=True)
        try:
            prices, _ = self._generate(None, with_margin=True)
        except UnboundedTotal:
            return math.inf, np.zeros(len(self._constraint_rows))
        weights, margin = self._rebalanced()
        sizes = sum(abs(w) * self._slack_sizes(self._columns[at]) for at, w in weights.items())
        uncertainty = 2 * self.budget_tolerance * float(prices[self._constraint_rows] @ sizes)
        margin = (
            margin if abs(margin - self._master.margin) <= 2 * uncertainty else self._master.margin
        )
        return 0.0 if abs(margin) <= uncertainty else margin, prices[self._constraint_rows]

    def maximise(self, goal: Floats) -> MasterSolution:
        """The best feasible mixture for `goal`. `find_feasible` must have succeeded first."""
        prices, response = self._generate(goal)
        assert response is not None
        relaxed = self._master.weights()
        exact = {
            at: w
            for at, w in self._rebalanced()[0].items()
            if w > _LEAST_KEPT_WEIGHT * relaxed[at] or relaxed[at] <= 0 < w
        }
        bound, _ = self._dual_bound(prices, response, goal)
        try:
            return self._mixture(exact, goal, prices - goal, bound, response)
        except Uncertified:
            return self._mixture(relaxed, goal, prices - goal, bound, response)

    def _mixture(
        self,
        weights: dict[int, float],
        goal: Floats,
        prices: Floats,
        bound: float,
        response: BestResponse,
    ) -> MasterSolution:
        """The solution with these column weights. Raises `Uncertified` if it fails its check."""
        used = [(w, self._columns[at]) for at, w in weights.items() if w > 0]
        whole = sum(w for w, column in used if column.choice is not None)
        if not whole > 0:
            raise Uncertified("The mixture of policies was lost in rounding.")
        parts = tuple((w / whole, column) for w, column in used)
        totals, sizes = sum(w * np.stack([c.totals, c.sizes]) for w, c in parts) * np.ones((2, 1))
        slack_sizes, prices = (
            sizes[self._constraint_rows] + np.abs(self._bounds),
            prices[self._constraint_rows],
        )
        certificate = certified(
            response,
            value=(float(goal @ totals), self._goal_size(goal, sizes)),
            bound=bound,
            uncertainty=self.noise * float(prices @ slack_sizes),
            slack=(
                totals[self._constraint_rows] - self._bounds,
                2 * self.budget_tolerance * slack_sizes,
            ),
            noise=self.noise,
        )
        # A price is reported as 0 if its effect on the mixture's policies is within rounding error.
        largest_slack = np.max(
            [np.abs(self._slacks(self._columns[at])) for at in self._master.weights()], axis=0
        )
        is_significant = prices * (largest_slack + slack_sizes) > self.budget_tolerance * (
            np.abs(goal) @ sizes
        )
        return MasterSolution(parts, totals, sizes, prices * is_significant, response, certificate)

    def _goal_size(self, goal: Floats, sizes: Floats) -> float:
        """The scale for the value's error: the goal's size or, if that is negligible, the goal's
        smallest non-zero term."""
        terms, size = np.abs(goal) @ self._absolute_rows, float(np.abs(goal) @ sizes)
        least = float(terms.min(where=terms > 0, initial=np.inf))
        return size if size > 1e3 * self.budget_tolerance * least else least

    def _begin(self, goal: Floats | None, with_margin: bool = False) -> None:
        """Sets up the master program with the first columns."""
        columns = (
            self._warm_columns(goal) or self._guessed_columns(goal) or [self._first_column(goal)]
        )
        if len(self._constraint_rows) > _MOST_ROWS_WITHOUT_FLOATS:
            self._restart(columns, None)
            with suppress(*_GUESS_FAILURES), np.errstate(all="raise", under="ignore"):
                self._generate(None, with_margin)
                if goal is not None and self._master.is_feasible:
                    self._generate(goal)
            columns = [self._columns[at] for at in self._master.weights()] or columns
        self._restart(
            columns,
            _MASTER_DIGITS + 2 * _orders_of_magnitude(self._absolute_rows, self.model.bounds),
        )

    def _restart(self, columns: list[PolicyColumn], digits: int | None) -> None:
        """A new master program, in decimals with these digits or else in floats."""
        first, *further = sorted(columns, key=lambda each: each.choice is None)
        self._columns = [first]
        self._master = Master(*self._entries(first), self._direction, digits)
        for column in further:
            self._add(column)

    def _first_column(self, goal: Floats | None) -> PolicyColumn:
        weights = np.zeros(len(self._absolute_rows))
        weights[self._constraint_rows] = 1 / self._direction
        try:
            return self._column(self._respond(weights if goal is None else goal))
        except PayingCycle:
            return self._column(self._respond(0 * weights))

    def _warm_columns(self, goal: Floats | None) -> list[PolicyColumn]:
        """Best responses to the multipliers of a warm start, and to others close by."""
        if goal is None or (prices := self._warm_start.multipliers) is None:
            return []
        columns: list[PolicyColumn] = []
        with suppress(PayingCycle):
            for step in _WARM_PRICE_STEPS:
                response = self._respond(goal + np.append(0, prices))
                if not columns or response.choice is not columns[-1].choice:
                    columns.append(self._column(response))
                is_met = np.array([self._slacks(each) >= 0 for each in columns])
                if (is_met.any(axis=0) & ~(is_met.all(axis=0) & (prices > 0))).all():
                    break
                prices = prices * np.where(is_met[-1], 1 - step, 1 + step)
        return columns

    def _guessed_columns(self, goal: Floats | None) -> list[PolicyColumn]:
        """Columns from the process's heuristic guess. Failure is ignored: it costs only time."""
        if (
            len(self._constraint_rows) <= (goal is None)
            or self.process.pairs.count * len(self._constraint_rows) < _FEWEST_TO_GUESS
        ):
            return []
        units = np.maximum(
            np.abs(self._bounds), typical_sizes(self._absolute_rows[self._constraint_rows])
        )
        objective = (np.zeros(len(self._absolute_rows)) if goal is None else goal) @ self.model.rows
        signals, columns = (
            np.vstack([objective, self.model.rows[self._constraint_rows] / units[:, None]]),
            [],
        )
        direction = (
            None if goal is not None else self._direction / units / (self._direction / units).max()
        )
        with (
            suppress(*_GUESS_FAILURES),
            np.errstate(all="raise", under="ignore"),
        ):
            for near, visits in self.process.guessed_policies(
                BudgetedProblem(signals, self._bounds / units, direction)
            ):
                columns.append(self._column_from_visits(near, visits))
        return columns

    def _generate(
        self, goal: Floats | None, with_margin: bool = False
    ) -> tuple[Floats, BestResponse | None]:
        """Adds columns until none improves the master. With no `goal`, it seeks feasibility.

        Returns the weights of `model.rows` at the last prices, and the best response to them. The
        response is None if only a feasible mixture was wanted, and one was found.
        """
        weights, _ = self._reprice(goal, with_margin)
        for count in range(1, _MOST_COLUMNS * (1 + len(self._constraint_rows))):
            if goal is None and not with_margin and self._master.is_feasible:
                return weights, None
            # While the prices still move, a better policy serves as well as the best.
            if (
                len(self._constraint_rows)
                and count % _EXACT_EVERY
                and self._added_improvement(weights)
            ):
                following, moved = self._reprice(goal, with_margin)
                if moved:
                    weights = following
                    continue
            try:
                self._add(self._column(response := self._respond(weights)))
            except PayingCycle as cycle:
                response, visits = None, self.model.dynamics.pairs.sum(cycle.occupancy)
                self._add(PolicyColumn.of(self.model, None, visits, cycle.occupancy))
            following, moved = self._reprice(goal, with_margin)
            # At the same prices, the best response would only be found again.
            settled = goal is not None and response and np.array_equal(following, weights)
            if settled or not moved:
                if response is None:
                    break
                check_response(response, self.noise)
                return weights, response
            weights = following
        raise Uncertified("The search for the best mixture of policies did not end.")

    def _reprice(self, goal: Floats | None, with_margin: bool) -> tuple[Floats, bool]:
        """Solves the master program. Returns the weights of the `rows`, and whether it pivoted."""
        master, weights = self._master, np.zeros(len(self._absolute_rows))
        try:
            if goal is None:
                weights[self._constraint_rows], moved = master.lower_shortfall(
                    self.noise, with_margin
                )
                return weights, moved
            gains = np.array([goal @ each.totals for each in self._columns])
            sizes = np.array([np.abs(goal) @ each.sizes for each in self._columns])
            weights[self._constraint_rows], moved = master.maximise(gains, sizes, self.noise)
        except Unbounded as unbounded:
            raise self._unbounded(unbounded.weights) from None
        return goal + weights, moved

    def _added_improvement(self, weights: Floats) -> bool:
        """Adds a policy that is better than the last, if one is cheap. Returns whether it did."""
        # A policy on the way to the best may be one that cannot be evaluated.
        with suppress(Uncertified):
            if found := self._near and self.process.improved_policy(
                self._signal(weights), self._near
            ):
                self._add(self._column_from_visits(*found))
                return True
        return False

    def _respond(self, weights: Floats) -> BestResponse:
        self._near = response = self.process.best_response(self._signal(weights), self._near)
        return response

    def _signal(self, weights: Floats) -> Floats:
        """The weighted sum of the `rows`, lowered by its rounding error.

        Where huge terms cancel, that error could otherwise pass for a gain and hide a real one.
        """
        signal = weights @ self.model.rows
        if np.count_nonzero(weights) > 1:
            signal -= (self.noise * np.abs(weights)) @ self._absolute_rows
        if not np.isfinite(signal).all():
            raise Uncertified("The prices are beyond the range of double precision.")
        return signal

    def _column(self, response: BestResponse) -> PolicyColumn:
        for known in self._columns:
            if known.choice is response.choice:
                return known
        return self._column_from_visits(response, response.find_visits())

    def _column_from_visits(self, near: KnownPolicy, visits: Floats) -> PolicyColumn:
        self._near = near
        occupancy = self.process.over_steps(near.choice, visits)
        column = PolicyColumn.of(self.model, near.choice, visits, occupancy)
        return replace(column, is_unichain=near.anchor is not None)

    def _add(self, column: PolicyColumn) -> None:
        rows = len(self._constraint_rows) + 1
        spare = max(
            1, min(4 * rows, _SPARE_NUMBERS // (len(column.visits) + len(column.occupancy)))
        )
        if len(self._columns) > rows + 2 * spare:
            recent = range(len(self._columns) - spare, len(self._columns))
            kept = sorted({*self._master.weights(), *recent})
            self._master.keep(kept)
            self._columns = [self._columns[each] for each in kept]
        self._columns.append(column)
        self._latest = column
        self._master.add(*self._entries(column), column.choice is not None)

    def _slacks(self, column: PolicyColumn) -> Floats:
        return np.asarray(
            column.totals[self._constraint_rows] - self._bounds * (column.choice is not None)
        )

    def _slack_sizes(self, column: PolicyColumn) -> Floats:
        return np.asarray(
            column.sizes[self._constraint_rows] + np.abs(self._bounds) * (column.choice is not None)
        )

    def _entries(self, column: PolicyColumn) -> tuple[Floats, Floats]:
        """The column's slacks, relaxed by the budgets' tolerance, and their sizes."""
        sizes = self._slack_sizes(column)
        return self._slacks(column) + self.budget_tolerance * sizes, sizes

    def _rebalanced(self) -> tuple[dict[int, float], float]:
        """The weights and margin of the master's basis without the budgets' tolerance. A slack
        within rounding error counts as 0."""
        slacks = {}
        for at in self._master.weights():
            slack, sizes = self._slacks(self._columns[at]), self._slack_sizes(self._columns[at])
            slacks[at] = slack * (np.abs(slack) > self.budget_tolerance * sizes)
        return self._master.rebalanced(slacks)

    def _dual_bound(
        self, weights: Floats, response: BestResponse, goal: Floats | float = 0.0
    ) -> tuple[float, float]:
        """An upper bound on any feasible policy's value, and the size of the bound's terms.

        The response's value is computed both from its values and from its visits; the larger
        counts.
        """
        column, prices = self._latest, (weights - goal)[self._constraint_rows]
        size = float(np.abs(weights) @ column.sizes + prices @ np.abs(self._bounds))
        earned = max(float(weights @ column.totals), response.value)
        return earned - float(prices @ self._bounds), size

    def _unbounded(self, weights: dict[int, float]) -> RlxError:
        used = [(w, self._columns[at]) for at, w in weights.items() if w > 0]
        if all(column.choice is not None for _, column in used):  # Only cycles can grow freely.
            return Uncertified("The mixture of policies was lost in rounding.")
        # Beside the cycle that pays, there may be others that only add slack to a budget.
        visits = max(used, key=lambda each: each[0] * each[1].totals[0])[1].visits
        return UnboundedTotal(
            f"The total has no bound: a cycle through state "
            f"{self.model.dynamics.state_name(np.argmax(visits))} pays for ever. "
            "Use a horizon, a discount or the average.",
            np.asarray(sum(w * column.totals for w, column in used)),
        )


def _orders_of_magnitude(absolute: Floats, bounds: Floats) -> int:
    """The most powers of ten that one signal spans, with its budget."""
    budgets = np.abs(np.append(0.0, bounds))
    largest = np.maximum(absolute.max(axis=1), budgets)
    least = absolute.min(axis=1, where=absolute > 0, initial=np.inf)
    least = np.minimum(least, np.where(budgets > 0, budgets, np.inf))[largest > 0]
    return int((np.log10(largest[largest > 0]) - np.log10(least)).max(initial=0))
