"""The optimum as a function of one budget."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from rlx.export.chart import Chart, Series
from rlx.export.table import Columns, Table, Tabular
from rlx.export.text import Readable, Section, number
from rlx.instances.loading import Options, load
from rlx.running import described
from rlx.solvers.problem.constraint import BUDGET, Constraint
from rlx.solvers.reference.frontier import Frontier, trace_frontier
from rlx.solvers.support.parameters import Real
from rlx.solving import wording
from rlx.solving.solution import Solution, solve

TOLERANCE = Real("tolerance", "The error allowed, as a share of the value.", low=0, high=1)

MOST_CORNERS_SHOWN = 20
"""As many as fit on a small screen."""


@dataclass(frozen=True, eq=False, repr=False)
class FrontierResult(Frontier, Tabular, Readable):
    """The optimum as a function of one budget, with the other budgets held."""

    def __repr__(self) -> str:
        corners = f"{len(self.budgets)} corners, {self.accuracy}"
        return f"<Frontier of {self.signal} on {self.model.name}: {corners}>"

    @property
    def accuracy(self) -> str:
        return f"within {number(self.error, 2)}" if self.error else "exact"

    def constraint_at(self, budget: float) -> Constraint:
        return Constraint(self.signal, self.sense, BUDGET.parse(budget))

    def at(self, budget: float) -> Solution:
        """What `solve` gives with this budget."""
        return solve(self.model_with(self.constraint_at(budget)))

    def chart(self) -> Chart:
        curve = Series("", self.budgets, self.values, "line" if len(self.values) > 1 else "points")
        title = f"Frontier, {self.accuracy}" if self.error else "Frontier"
        return Chart(title, (curve,), f"budget: {self.signal} {self.sense}", "best value")

    def charts(self) -> list[Chart]:
        return [self.chart()]

    def shape(self) -> str:
        """What the curve does between its corners."""
        if not self.error:
            return "The value is a straight line between the corners."
        return f"The value is {self.accuracy} of the straight lines between the corners."

    def sections(self, top: int = MOST_CORNERS_SHOWN, details: bool = False) -> list[Section]:
        """The ends of the curve in words, and `top` of its corners, or with `details` all."""
        digits, count = wording.digits_for(details), len(self.budgets)
        tight, loose = (0, -1) if self.sense == "<=" else (-1, 0)
        first, last = (
            f"{number(self.values[at], digits)} with {self.signal} {self.sense} "
            f"{number(self.budgets[at], digits)}"
            for at in (tight, loose)
        )
        ends = f"is {first}" if count == 1 else f"goes from {first} to {last}"
        beyond = "gains nothing more"
        if price := self.multipliers[loose]:
            beyond = f"gains {number(price, digits)} for each unit, without end"
        headline = (
            f"The best value ({wording.objective_total(self.model)}) {ends}. No policy meets a "
            f"tighter budget, and a looser one {beyond}."
        )
        most = count if details else min(count, max(top, 2))
        shown = np.linspace(0, count - 1, most).round().astype(np.intp)
        table = {
            f"{self.signal} {self.sense}": self.budgets[shown],
            "value": self.values[shown],
            "price λ": self.multipliers[shown],
        }
        corners = self.shape() + f" Here are {most} of all {count:,}." * (most < count)
        text = f"{corners} A price is the gain for each unit that the budget is loosened."
        return [Section(headline, topic="Answer"), Section(text, table, "Frontier", digits)]

    def table(self) -> Table:
        return {"budget": self.budgets, "value": self.values, "lambda": self.multipliers}

    def record(self) -> Mapping[str, Any]:
        return {
            "signal": self.signal,
            "sense": self.sense,
            "achievable": self.achievable,
            "error": self.error,
            "model": described(self.model),
            "points": Columns(self.table()).record()["rows"],
        }


def frontier(
    model: Any,
    signal: str | None = None,
    tolerance: float | None = None,
    **options: Unpack[Options],
) -> FrontierResult:
    """The corners of the best value against the budget on `signal`.

    `model` and `options` are those of `load`. The signal is by default the first constraint's. One
    without a constraint is bounded from above; `"utility>="` or `"cost<="` chooses the side.

    `tolerance` is the error allowed between the corners, as a share of the value, and `.error` is
    what remains. With 0 every corner is found, which is the default up to 2,000 pairs; above that
    it is 1e-4.

    >>> curve = frontier("bandit", "first")
    >>> curve.budgets.round(2).tolist(), curve.values.round(2).tolist()
    ([0.0, 0.7, 1.0], [0.24, 0.94, 1.0])
    """
    allowed = None if tolerance is None else TOLERANCE.parse(tolerance)
    model = load(model, **options)
    model.refuse_log("A frontier")
    return FrontierResult(**vars(trace_frontier(model, signal, allowed)))
