"""The optimum as one budget varies, with the policy at any point of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rlx.exploration.exploration import Exploration
from rlx.solvers.problem.constraint import BUDGET
from rlx.solvers.problem.model import Model
from rlx.solvers.support.parameters import Choice, Parameter
from rlx.solving.frontier import FrontierResult, frontier
from rlx.solving.solution import Solution
from rlx.tui.explorer.answer.curve_view import CurveView
from rlx.tui.explorer.answer.state_tables import LazyColumn
from rlx.tui.explorer.budgets import SENSE_SIGNS
from rlx.tui.explorer.page import ExplorerPage, Update
from rlx.tui.explorer.views.model import how_to_add_a_signal
from rlx.tui.kit.keys import Key
from rlx.tui.kit.numbers import readable

_PROBE = replace(BUDGET, name="at budget", help="The point whose optimal policy is drawn.")


@dataclass(frozen=True)
class _FrontierPoint:
    curve: FrontierResult
    budget: float
    best: Solution


class FrontierView(CurveView):
    TITLE = "Frontier"
    HELP = (
        "The curve gives the best value for each budget on one signal, with the other budgets "
        "held. It is straight between its corners, and its slope is the price λ: what one more "
        "unit of budget is worth. It spans the budgets that can be met and that matter. The "
        "optimal policy at the upright line is drawn. A click moves that line anywhere, and p "
        "chooses the signal or an exact budget."
    )
    KEYS = (
        Key("right", "The next corner", "walk", (1,), "corner", "Frontier"),
        Key("left", "The previous corner", "walk", (-1,), group="Frontier"),
        Key("enter", "Make this the model's budget", "use_point", (), "use it", "Frontier"),
        Key("E", "Export the frontier", "export_frontier", group="Frontier"),
        Key("", "Export the policy at this point", "export_point"),
    )

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__(page)
        self._started: tuple[Model, str] | None = None
        self._point: _FrontierPoint | None = None
        self._chosen = ""

    def parameters(self, exploration: Exploration) -> Sequence[Parameter]:
        model, point = exploration.model, self._point
        if not model.signals:
            return ()
        names = tuple(model.signals)
        signal = Choice("signal", "Whose budget varies.", self._signal(model), choices=names)
        return [signal, *([replace(_PROBE, default=point.budget)] if point else [])]

    def set_setting(self, name: str, value: Any) -> None:
        if name == _PROBE.name:
            self.go_to(value)
        else:
            self._chosen = value
            self.page.change()

    def observe(self, exploration: Exploration) -> Update:
        model, advice = exploration.model, how_to_add_a_signal(exploration.source)
        return partial(self._present, model, self._signal(model), advice)

    def go_to(self, x: float) -> None:
        self.place = x
        self.in_background(partial(_point_at, self._shown().curve, x), self._found)

    def pick(self, x: float) -> None:
        self.go_to(float(f"{x:.3g}"))

    def action_use_point(self) -> None:
        point = self._shown()
        self.page.edits.set_constraint(point.curve.constraint_at(point.budget))

    def action_export_frontier(self) -> None:
        curve = self._shown().curve
        self.page.files.export("the frontier", "frontier.csv", lambda: curve)

    def action_export_point(self) -> None:
        best = self._shown().best
        self.page.files.export("the policy", "policy.csv", lambda: best.policy_table)

    def _signal(self, model: Model) -> str:
        names = self._chosen, *(each.signal for each in model.constraints), *model.signals
        return next((name for name in names if name in model.signals), "")

    def _shown(self) -> _FrontierPoint:
        self.check_ready()
        assert self._point is not None
        return self._point

    def _present(self, model: Model, signal: str, advice: str) -> None:
        if (model, signal) != self._started:
            self._started, self._point, self.places = (model, signal), None, np.zeros(0)
            if signal:
                job = partial(_first_point, model, signal)
                self.work_out("Finding the frontier", job, self._found)
            else:
                self.explain(f"A frontier trades the objective against a second signal. {advice}")
        elif self._point is not None:
            self._show(self._point)

    def _found(self, point: _FrontierPoint) -> None:
        if self._started is not None and point.curve.model is self._started[0]:
            if point.budget not in self.places:
                self.places = np.union1d(point.curve.budgets, [point.budget])
            self._point, self.place = point, point.budget
            self.page.change()

    def _show(self, point: _FrontierPoint) -> None:
        curve, budget = point.curve, point.budget
        bound, value = f"{curve.signal} {SENSE_SIGNS[curve.sense]}", readable(point.best.value)
        values = np.interp(self.places, curve.budgets, curve.values)
        prices = LazyColumn(len(values), lambda row: curve.price_at(self.places[row]))
        self.points.set_table("Budgets", {bound: self.places, "value": values, "price λ": prices})
        self.show_curve(replace(curve.chart(), x_label=bound), budget, value)
        self.show_solution(f"Optimal for {bound} {readable(budget)}", point.best)
        price = readable(curve.price_at(budget))
        self.status = (
            f"Here the best value is {value}, and each further unit of budget gains {price}."
        )


def _first_point(model: Model, signal: str) -> _FrontierPoint:
    curve = frontier(model, signal)
    budgets = (each.budget for each in model.constraints if each.signal == signal)
    return _point_at(curve, next(budgets, float(curve.budgets[len(curve.budgets) // 2])))


def _point_at(curve: FrontierResult, budget: float) -> _FrontierPoint:
    budget = float(np.clip(budget, curve.budgets[0], curve.budgets[-1]))
    return _FrontierPoint(curve, budget, curve.at(budget))
