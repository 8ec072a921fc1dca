"""The frontier: the optimum as a concave, piecewise linear function of one budget.

The best policy when each unit of the budgeted signal costs λ gives a point at which the frontier
has the slope λ. So taking the slope of a chord as that price either finds a corner above the chord,
or shows that the chord is part of the frontier. Between two points the frontier lies above their
chord and below their two tangents, which bounds the error of stopping early.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.column_generation import ColumnGeneration
from rlx.solvers.reference.feasibility import infeasible
from rlx.solvers.reference.mixture import UnboundedTotal
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, Uncertified, listed
from rlx.solvers.support.progress import report, retitled

TOLERANCE = 1e-4
"""The default relative error. A large model has thousands of corners, so not all are found."""
WORK_FOR_ALL_CORNERS = 1_000_000
"""By default every corner is found if the searches for them, times the pairs, stay below this."""
_BEYOND_CYCLE = 1e-10
"""The price is set this share beyond the one at which a cycle breaks even."""
_MOST_POINTS = 10_000_000
_MOST_CYCLES = 100
"""Bounds on the searches for corners and for cycles, which rounding could prolong for ever."""


@dataclass(frozen=True, eq=False)
class Frontier:
    """The frontier's corners by rising budget, over the range where it is feasible and binds."""

    model: Model
    signal: str
    sense: Literal["<=", ">="]
    budgets: Floats
    values: Floats
    multipliers: Floats
    """At each corner, the objective gained for each unit by which the budget is loosened."""
    achievable: tuple[float, float]
    """The signal's lowest and highest total among the policies that meet the other budgets."""
    error: float
    """The most by which the optimum beats the lines between the corners; 0 if all are given."""

    def price_at(self, budget: float) -> float:
        """The value gained for a further unit of budget; infinite where no policy is feasible."""
        if self.sense == "<=":
            corner = int(np.searchsorted(self.budgets, budget, "right")) - 1
        else:
            corner = int(np.searchsorted(self.budgets, budget, "left"))
        return float(self.multipliers[corner]) if 0 <= corner < len(self.budgets) else math.inf

    def model_with(self, constraint: Constraint) -> Model:
        """The model with this constraint in the place of the one that varies."""
        own = [
            constraint if _same_bound(each, constraint) else each for each in self.model.constraints
        ]
        return replace(self.model, constraints=(*own, *([] if constraint in own else [constraint])))


class _TooManyCorners(Uncertified):
    """The search for corners has reached its limit."""


class _Point(NamedTuple):
    """A policy's value and its signal's total (`spent`, negated for a lower bound), the rounding
    error of each, and the price at which the policy is optimal."""

    value: float
    spent: float
    value_noise: float
    spent_noise: float
    slope: float


class _CornerSearch:
    """Finds the policies that are best at a price, among those that meet the other budgets."""

    def __init__(self, model: Model, varied: Constraint) -> None:
        others = tuple(each for each in model.constraints if not _same_bound(each, varied))
        self._generation = ColumnGeneration(
            replace(model, constraints=(*others, varied)), list(range(len(others)))
        )
        self._axes = np.eye(len(others) + 2)[[0, -1]] * [[1], [-1]]
        if not self._generation.find_feasible(self._axes[0]):
            raise infeasible(replace(model, constraints=others))

    def best(self, value_weight: float, price: float) -> _Point:
        """The point that maximises value_weight·value − price·spent."""
        mixture = self._generation.maximise(np.array([value_weight, -price]) @ self._axes)
        noise = self._generation.budget_tolerance * (np.abs(self._axes) @ mixture.sizes)
        slope = price / value_weight if value_weight else math.inf
        value, spent = (self._axes @ mixture.totals).tolist()
        return _Point(value, spent, float(noise[0]), float(noise[1]), slope)

    def end(self, value_weight: float, price: float) -> _Point:
        """As `best`, for an end of the frontier. If a cycle trades budget for value without limit,
        this is the last corner before the cycle is used."""
        for _ in range(_MOST_CYCLES):
            try:
                return self.best(value_weight, price)
            except UnboundedTotal as unbounded:
                gained, spent = self._axes @ unbounded.along
                if gained > 0 >= spent:
                    raise
                value_weight, price = (
                    (1.0, gained / spent * (1 + math.copysign(_BEYOND_CYCLE, spent)))
                    if gained
                    else (1.0, 0.0)
                )
        raise Uncertified("The frontier's end was not found.")

    def most_spent(self) -> float:
        try:
            return self.best(0.0, -1.0).spent
        except UnboundedTotal:
            return math.inf
        except Uncertified:  # A policy may put off its end for longer than can be counted.
            return math.nan


def trace_frontier(
    model: Model, signal: str | None = None, tolerance: float | None = None
) -> Frontier:
    """The frontier for the budget on `signal`, with the other budgets fixed.

    `tolerance` is the error allowed, as a share of the value; with 0 every corner is found.
    """
    varied = _varied(model, signal)
    search = _CornerSearch(model, varied)
    last, first = search.end(1.0, 0.0), search.end(0.0, 1.0)
    outline, error = _outline(search, [first, last], TOLERANCE if tolerance is None else tolerance)
    most_searches = WORK_FOR_ALL_CORNERS // model.process.pairs.total
    if tolerance is None and error and 4 * len(outline) < most_searches:
        with suppress(_TooManyCorners):
            outline, error = _outline(search, outline, 0.0, most_searches)
    points = _corners(outline)
    values, spent = np.array(points).T[:2]
    prices = np.append(np.diff(values) / np.diff(spent), last.slope)
    order = int(-varied.sign)
    least = points[0].spent if first.slope == math.inf else -math.inf
    ends = order * np.array([least, np.maximum(search.most_spent(), points[-1].spent)]) + 0.0
    lowest, highest = ends[::order].tolist()
    return Frontier(
        model,
        varied.signal,
        varied.sense,
        order * spent[::order] + 0.0,
        model.objective.sign * values[::order] + 0.0,
        prices[::order],
        (lowest, highest),
        error,
    )


def _varied(model: Model, signal: str | None) -> Constraint:
    """The constraint to vary, given as `name`, `name<=` or `name>=`. Its budget is a dummy 0."""
    if signal is None:
        if not model.signals:
            raise InputError(
                "This model has no signal to budget: add a numeric column to its file."
            )
        if not model.constraints and len(model.signals) > 1:
            raise InputError(f"Choose whose budget varies with --signal: {listed(model.signals)}.")
        signal = model.constraints[0].signal if model.constraints else next(iter(model.signals))
    if signal in model.all_signals:
        own = (replace(each, budget=0.0) for each in model.constraints if each.signal == signal)
        return next(own, Constraint(signal, "<=", 0.0))
    if signal.rstrip().endswith(("<=", ">=", "≤", "≥")):
        bound = Constraint.parse(signal + "0")
        if (signal := bound.signal) in model.all_signals:
            return bound
    raise model.no_signal(signal)


def _same_bound(one: Constraint, other: Constraint) -> bool:
    return (one.signal, one.sense) == (other.signal, other.sense)


def _outline(
    search: _CornerSearch, known: list[_Point], tolerance: float, most_searches: int = _MOST_POINTS
) -> tuple[list[_Point], float]:
    """Points of the frontier from left to right, and the most by which it exceeds their chords."""
    first, last = known[0], known[-1]
    found, ahead, error = [first], known[:0:-1], 0.0

    def share_done() -> float:
        return (found[-1].spent - first.spent) / (last.spent - first.spent)

    with retitled("Finding the frontier", share_done):
        while ahead:
            left, right = found[-1], ahead[-1]
            if _spends_more(right, left) and _earns_more(right, left):
                report("Finding the frontier")
                slope = (right.value - left.value) / (right.spent - left.spent)
                size = min(abs(left.value), abs(right.value), last.value - first.value)
                if (excess := _height_bound(left, right, slope)) < tolerance * size:
                    error = max(error, excess)
                elif (most_searches := most_searches - 1) < 0:
                    raise _TooManyCorners("The search for the frontier's corners did not end.")
                else:
                    point = search.best(1.0, slope)
                    between = not (_spends_more(left, point) or _spends_more(point, right))
                    if between and _above_chord(left, point, right):
                        ahead.append(point)
                        continue
            found.append(ahead.pop())
    return found, error


def _height_bound(left: _Point, right: _Point, slope: float) -> float:
    """The height above the chord of the point where the two tangents meet."""
    rising, falling = left.slope - slope, slope - right.slope
    if not (rising > 0 and falling > 0):
        return 0.0
    return (right.spent - left.spent) / (1 / rising + 1 / falling)


def _corners(points: list[_Point]) -> list[_Point]:
    """The points without those that are dominated, or at which the slope does not change."""
    kept: list[_Point] = []
    for point in points:
        if kept and not _earns_more(point, kept[-1]):
            continue
        while kept and not _spends_more(point, kept[-1]):
            kept.pop()
        while len(kept) > 1 and not _above_chord(kept[-2], kept[-1], point):
            kept.pop()
        kept.append(point)
    return kept


def _earns_more(one: _Point, other: _Point) -> bool:
    return one.value - other.value > max(one.value_noise, other.value_noise)


def _spends_more(one: _Point, other: _Point) -> bool:
    return one.spent - other.spent > max(one.spent_noise, other.spent_noise)


def _above_chord(left: _Point, point: _Point, right: _Point) -> bool:
    slope = (right.value - left.value) / (right.spent - left.spent)
    near = left if point.spent - left.spent < right.spent - point.spent else right
    height = point.value - near.value - slope * (point.spent - near.spent)
    noise = max(each.value_noise + slope * each.spent_noise for each in (point, near))
    return height > noise
