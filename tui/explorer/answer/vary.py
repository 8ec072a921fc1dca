"""The optimum as one of the model's numbers varies, with the policy at any point of the curve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from rlx.exploration.exploration import Exploration
from rlx.exploration.source import ModelSource
from rlx.export.text import Numeral
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import RlxError
from rlx.solvers.support.parameters import Choice, Parameter, Real, Whole
from rlx.solving.solution import Solution, solve
from rlx.tui.explorer.answer.curve_view import CurveView
from rlx.tui.explorer.page import ExplorerPage, Update
from rlx.tui.kit.dialogs import Chooser
from rlx.tui.kit.keys import Key
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.styles import WARNING
from rlx.tui.kit.table import Columns
from rlx.varying.points import Point
from rlx.varying.sensitivity import Sensitivity
from rlx.varying.source import default_range, source_at, variable_parameters, vary_source
from rlx.varying.switches import PRECISION, Switch

_POINTS = Whole("points", "How many values are solved.", 21, low=2, high=500)
_MOST_SWITCH_ROWS = 40
"""With more switches than this, the table has only the evenly spaced points."""


class _Request(NamedTuple):
    source: ModelSource
    parameter: Real | Whole
    """Its default is the model's present value."""
    low: float
    high: float
    points: int


@dataclass(frozen=True, eq=False)
class _Curve:
    request: _Request
    result: Sensitivity

    @cached_property
    def rows(self) -> dict[float, Point | Switch]:
        """The points solved and the switches of the optimal policy, by rising parameter value."""
        name, switches = self.request.parameter.name, self.result.switches
        rows: dict[float, Point | Switch] = {it.params[name]: it for it in self.result.along(name)}
        rows |= {it.at: it for it in switches if len(switches) <= _MOST_SWITCH_ROWS}
        return dict(sorted(rows.items()))

    @property
    def places(self) -> Floats:
        return np.array(list(self.rows), float)

    def source_for(self, x: float) -> ModelSource:
        """The model at the row x. For a switch, whose place is approximate, it is just past x."""
        source, parameter, low, high, _ = self.request
        if isinstance(parameter, Whole):
            return source_at(source, parameter.name, round(x))
        past = 2 * PRECISION * (high - low) * isinstance(self.rows[x], Switch)
        return source_at(source, parameter.name, min(x + past, max(high, x)))

    def table(self) -> Columns:
        def last_cell(row: Point | Switch) -> Any:
            if isinstance(row, Switch):
                return Numeral("switch"), WARNING
            if row.error or row.present_is_feasible is False:
                return Numeral(row.status if row.error else "overspent")
            return row.regret

        rows = self.rows.values()
        heading = _label(self.request.parameter)
        return {
            f"{heading} ": list(self.rows),
            "optimum": [row.value for row in rows],
            "regret": list(map(last_cell, rows)),
        }

    def sentence(self, x: float) -> str:
        row, parameter = self.rows[x], self.request.parameter
        if isinstance(row, Switch):
            change, others = row.changes[0], len(row.states) - 1
            where = f"state {change.state}" + f" and {others:,} more" * (others > 0)
            return f"The policy switches in {where}: from {change.below} to {change.above}."
        if row.error:
            return "There is no optimum here."
        if x == parameter.default:
            return "This is the model's own value. ← → move along the curve, and V varies another."
        own = f"The policy for {_label(parameter)} = {readable(parameter.default)}"
        if row.present_is_feasible is False:
            return f"{own} would break a budget here."
        if math.isnan(row.regret):
            return f"{own} cannot be followed here."
        if row.regret:
            return f"{own} would lose {readable(row.regret)} here."
        return f"{own} is still optimal here."


class VaryView(CurveView):
    TITLE = "Vary"
    HELP = (
        "How far does the answer hold? The curve gives the exact optimum as one of the model's "
        "numbers varies, and ▼ marks each value at which the optimal policy switches. The present "
        "policy is the one that is optimal for the model as it is, and its regret is what it would "
        "lose at another value. The optimal policy at the upright line is drawn. p sets the range."
    )
    KEYS = (
        Key("right", "The next point or switch", "walk", (1,), "next", "What if"),
        Key("left", "The previous point or switch", "walk", (-1,), group="What if"),
        Key("V", "Choose what varies", "choose_parameter", (), "vary", "What if"),
        Key("enter", "Make this the model's value", "use_point", (), "use it", "What if"),
    )

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__(page)
        self._request: _Request | None = None
        self._curve: _Curve | None = None
        self._point: tuple[float, Solution | str] | None = None
        """The place on show, with its optimum or the reason why it has none."""

    def parameters(self, exploration: Exploration) -> Sequence[Parameter]:
        if (request := self._request_for(exploration.source)) is None:
            return ()
        names = tuple(each.name for each in variable_parameters(exploration.source))
        varied = request.parameter
        return [
            Choice("parameter", "The number that varies.", varied.name, choices=names),
            replace(varied, name="from", symbol="", help="Its lowest value.", default=request.low),
            replace(varied, name="to", symbol="", help="Its highest value.", default=request.high),
            _POINTS,
        ]

    def set_setting(self, name: str, value: Any) -> None:
        if name == "parameter":
            self.settings = {}  # The old range was for the previous parameter.
        elif self._request is not None:
            self.settings |= {"parameter": self._request.parameter.name}
        super().set_setting(name, value)

    def observe(self, exploration: Exploration) -> Update:
        return partial(self._present, self._request_for(exploration.source))

    def go_to(self, x: float) -> None:
        self.place = x
        self.in_background(partial(self._solved_at, self._shown(), x), self._found)

    def pick(self, x: float) -> None:
        self.check_ready()
        self.go_to(float(self.places[np.abs(self.places - x).argmin()]))

    def action_choose_parameter(self) -> None:
        known = variable_parameters(self.page.edits.exploration.source)
        options = [
            (f"{it.name} {it.symbol}", f"now {it.text(it.default)}. {it.help}", it.name)
            for it in known
        ]
        self.app.push_screen(Chooser("Vary what?", options, partial(self.set_setting, "parameter")))

    def action_use_point(self) -> None:
        curve, x = self._shown(), self.place
        self.page.edits.edit_source(lambda source: curve.source_for(x))

    def _request_for(self, source: ModelSource) -> _Request | None:
        """What the settings ask to vary; None if the model has nothing to vary.

        The default is a real parameter, since an integer one often changes the set of states.
        """
        known = sorted(variable_parameters(source), key=lambda each: isinstance(each, Whole))
        named = [each for each in known if each.name == self.settings.get("parameter")]
        if not named:
            self.settings = {}
        if not known:
            return None
        parameter = (named or known)[0]
        low, high = default_range(parameter)
        low, high = sorted((self.settings.get("from", low), self.settings.get("to", high)))
        return _Request(source, parameter, low, high, self.settings.get("points", _POINTS.default))

    def _shown(self) -> _Curve:
        self.check_ready()
        assert self._curve is not None
        return self._curve

    def _present(self, request: _Request | None) -> None:
        if request is None:
            self._request, self.places = None, np.zeros(0)
            self.explain("This model has no parameter, discount, horizon or budget to vary.")
        elif request != self._request:
            self._request, self._point, self.places = request, None, np.zeros(0)
            self.work_out("Solving each point", partial(self._first_point, request), self._found)
        elif self._curve is not None and self._point is not None:
            self._show(self._curve, *self._point)

    def _first_point(self, request: _Request) -> tuple[_Curve, float, Solution | str]:
        source, parameter, low, high, points = request
        curve = _Curve(request, vary_source(source, parameter.name, low, high, points))
        if not curve.result.charts():
            raise RlxError(" ".join(each.text for each in curve.result.sections()))
        return self._solved_at(curve, parameter.default)

    def _solved_at(self, curve: _Curve, x: float) -> tuple[_Curve, float, Solution | str]:
        try:
            best = solve(curve.source_for(x).model)
        except RlxError as error:
            return curve, x, str(error)
        self.page.drawing.prepare(best.model)
        return curve, x, best

    def _found(self, found: tuple[_Curve, float, Solution | str]) -> None:
        curve, x, best = found
        if curve.request == self._request:
            self._curve, self._point, self.places, self.place = curve, (x, best), curve.places, x
            self.page.change()

    def _show(self, curve: _Curve, x: float, best: Solution | str) -> None:
        label = _label(curve.request.parameter)
        self.points.set_table("Points", curve.table())
        chart = replace(curve.result.charts()[0], title="Optimum", x_label=label, y_label="")
        self.show_curve(chart, x, readable(curve.rows[x].value))
        self.show_solution(f"Optimal for {label} = {readable(x)}", best)
        self.status = curve.sentence(x)


def _label(parameter: Parameter) -> str:
    return parameter.symbol or parameter.name
