"""The occupancy-measure linear program, solved by column generation.

A small program mixes the deterministic policies found so far and prices the constraints. Policy
iteration at those prices finds the next policy, until none helps.
"""

import math
from dataclasses import dataclass

import numpy as np

from rlx.solvers.arrays import Floats, Ints
from rlx.solvers.model import Model
from rlx.solvers.reference.planning import Plan, respond
from rlx.solvers.reference.rounding import constraint_scales, relative_noise
from rlx.solvers.reference.simplex import Simplex


@dataclass(frozen=True, eq=False)
class _Column:
    choice: Ints
    visits: Floats
    totals: Floats


class Mixer:
    """Optimises over the policies that meet a model's constraints.

    `goals` stacks the per-pair signals that may be maximised, and the search starts from the best
    policy for the first. Call `find_feasible` before `maximise`.
    """

    def __init__(self, model: Model, goals: Floats, units: Floats | None = None) -> None:
        """`units` says how much slack of each constraint counts as a margin of 1."""
        self.model = model
        self.noise = relative_noise(model)
        self.scales = constraint_scales(model)
        self.multipliers = np.zeros(len(self.scales))
        self._goals = len(goals)
        signed = [each.sign * model.signals[each.signal] for each in model.constraints]
        self._signals = np.vstack([goals, *signed])
        self._bounds = np.array([each.sign * each.budget for each in model.constraints])
        direction = np.ones(len(signed)) if units is None else units / self.scales
        self._margin_unit = float(direction.max(initial=0)) or 1.0
        self.response = respond(model, goals[0])
        self._columns = [self._column(self.response.plan)]
        self._simplex = Simplex(self._slacks(self._columns[0]), direction / self._margin_unit)
        self._loosened = False

    def widen_margin(self, enough: float = math.inf) -> float:
        """The largest margin that all constraints can have at once, or one above `enough`."""
        self._generate(None, enough * self._margin_unit)
        return self._simplex.margin / self._margin_unit

    def find_feasible(self) -> bool:
        if not self.model.constraints:
            return True
        if self._simplex.margin < -self.noise and self.widen_margin(self.noise) < -self.noise:
            return False
        # With no room to spare, rounding alone would decide which policies count as feasible.
        self._loosened = self._simplex.margin < self.noise
        self._simplex.require_margin(self.noise)
        return True

    def maximise(self, weights: Floats) -> None:
        """Find the feasible mixture that is best for Σ weight·goal."""
        self._generate(weights)

    def goal_totals(self) -> tuple[Floats, Floats]:
        """Each goal's sum under the latest mixture, and how much of that may be rounding."""
        goals, occupancy = self._signals[: self._goals], self.occupancy()
        return goals @ occupancy, self.noise * (np.abs(goals) @ occupancy)

    def occupancy(self) -> Floats:
        """Discounted uses of each pair under the latest mixture."""
        occupancy = np.zeros(self.model.dynamics.pair_count)
        for column, share in self._mixture():
            occupancy[column.choice] += share * column.visits
        return occupancy

    def _generate(self, weights: Floats | None, enough: float = math.inf) -> None:
        """Add policies while they raise the weighted goals or, with None, the margin."""
        self._reprice(weights)
        while weights is not None or self._simplex.margin <= enough:
            goals = np.zeros(self._goals) if weights is None else weights
            signal = np.append(goals, self.multipliers) @ self._signals
            self.response = respond(self.model, signal, self.response.plan)
            self._add(self._column(self.response.plan))
            if not self._reprice(weights):
                return

    def _reprice(self, weights: Floats | None) -> bool:
        gains = None
        if weights is not None:
            gains = np.array([each.totals[: self._goals] for each in self._columns]) @ weights
        prices, moved = self._simplex.maximise(gains, self.noise / 4)
        self.multipliers = prices / self.scales
        return moved

    def _add(self, column: _Column) -> None:
        spare = 4 * len(self._signals)
        if len(self._columns) > 3 * spare:
            recent = range(len(self._columns) - spare, len(self._columns))
            kept = sorted({*self._simplex.weights(), *recent})
            self._simplex.keep(kept)
            self._columns = [self._columns[each] for each in kept]
        self._columns.append(column)
        self._simplex.add(self._slacks(column))

    def _column(self, plan: Plan) -> _Column:
        visits = np.maximum(plan.evaluation.visits, 0)
        return _Column(plan.choice, visits, self._signals.take(plan.choice, axis=1) @ visits)

    def _slacks(self, column: _Column) -> Floats:
        return np.asarray((column.totals[self._goals :] - self._bounds) / self.scales)

    def _mixture(self) -> list[tuple[_Column, float]]:
        simplex = self._simplex
        weights = simplex.unloosened_weights(self.noise) if self._loosened else simplex.weights()
        total = sum(weights.values())
        return [(self._columns[at], share / total) for at, share in weights.items() if share > 0]
