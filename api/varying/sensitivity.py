"""The optimum as parameters vary, one at a time."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, islice, pairwise
from typing import Any

import numpy as np

from rlx.export.chart import Chart, Series
from rlx.export.metric_charts import SYMBOLS
from rlx.export.text import Numeral, Section, counted, number
from rlx.solvers.support.parameters import Parameter, Real, Values, Whole
from rlx.varying.optima import Build, Solved, Unsolved
from rlx.varying.points import Optimiser, Point, PointResults, fill, shown, value_label
from rlx.varying.switches import PRECISION, Boundary, Switch, SwitchSearch, merged

MAX_SWITCHES = 500
"""For one parameter. Each costs about three solves, and a large model may have a million."""

_MAX_LINES = 25
"""A longer table is shortened for people, since files hold all of it."""
_SWITCH_DIGITS = 6
"""As many as `PRECISION` supports."""
_Found = tuple[Point, list[Switch | Boundary]]


@dataclass(eq=False)
class _AlongAxes:
    """Solves each point, and searches the way from its lower neighbour for switches."""

    optimiser: Optimiser
    last: Solved | Unsolved | None = None
    found: Counter[str] = field(default_factory=Counter)

    @property
    def user_code(self) -> Mapping[str, Any]:
        return self.optimiser.user_code

    def __call__(self, batch: Sequence[Values]) -> list[_Found]:
        return [self._step(**task) for task in batch]

    def _step(
        self, values: Values, name: str, below: float | None, ends: tuple[float, float]
    ) -> _Found:
        solved, last = self.optimiser.solved, self.last
        self.last = here = solved(values, last)
        changes: list[Switch | Boundary] = []
        if below is not None and self.found[name] <= MAX_SWITCHES:
            if last is None or last.values != values | {name: below}:
                last = solved(values | {name: below}, here)
            # On a log scale, a share of the whole range would be too coarse at the small end.
            scale = min(ends[1] - ends[0], max(abs(below), abs(values[name])))
            is_whole = isinstance(below, int)
            search = SwitchSearch(
                name,
                lambda x, near: solved(values | {name: x}, near),
                1 if is_whole else PRECISION * scale,
                is_whole,
            )
            changes += islice(search.between(last, here), MAX_SWITCHES + 1 - self.found[name])
            self.found[name] += len(changes)
        return self.optimiser.point(here), changes


class Sensitivity(PointResults):
    """The exact optimum at each value of some parameters, with the switches of its policy.

    Each parameter varies alone, while the others keep their first values. The *present policy* is
    the optimum at the first point that has one. `result["value"]` and `result["regret"]` are
    arrays with an entry for each point, and so is `result[name]` for a parameter.
    """

    def __init__(
        self,
        build: Build,
        declared: Mapping[str, Parameter],
        axes: Mapping[str, Sequence[Any]],
        locates_switches: bool = True,
    ) -> None:
        """`axes` has the checked values of each parameter. Nothing is solved until `fill`."""
        first = {name: values[0] for name, values in axes.items()}
        self.axes = {x: list(dict.fromkeys(axes[x])) for x in axes if len(set(axes[x])) > 1}
        others = (first | {x: value} for x, values in self.axes.items() for value in values[1:])
        super().__init__(build, declared, [first, *others])
        self.locates_switches = locates_switches
        self._tasks: list[Values] = []
        self._indices: list[int] = []
        """The point of each task. The first point has a task on every axis."""
        self._found: dict[int, _Found] = {}
        numbers = count(1)
        for name, values in self.axes.items():
            along = [(values[0], 0), *zip(values[1:], numbers, strict=False)]
            along = sorted(along) if self._is_numeric(name) else along
            for (below, _), (_, index) in pairwise([(None, 0), *along]):
                below = below if self._is_searched(name) else None
                task = {"values": self.places[index], "name": name, "below": below}
                self._tasks.append(task | {"ends": (along[0][0], along[-1][0])})
                self._indices.append(index)

    def fill(self, jobs: int = 1) -> None:
        work = _AlongAxes(self._optimiser())
        try:
            fill(work, self._tasks, jobs, "Solving", self._found)
        finally:
            for task, (point, _) in self._found.items():
                self._keep(self._indices[task], point)

    @property
    def switches(self) -> list[Switch]:
        """Where the optimal policy changes in a state that it visits, by rising value."""
        return [
            x
            for name in self.axes
            for x in self._changes(name)[:MAX_SWITCHES]
            if isinstance(x, Switch)
        ]

    @property
    def boundaries(self) -> list[Boundary]:
        """Where the model begins or ceases to have an optimum."""
        return [
            x
            for name in self.axes
            for x in self._changes(name)[:MAX_SWITCHES]
            if isinstance(x, Boundary)
        ]

    def along(self, name: str) -> list[Point]:
        """The finished points on which a parameter varies, by rising value."""
        indices = (
            i for i, task in zip(self._indices, self._tasks, strict=True) if task["name"] == name
        )
        return [self._points[index] for index in indices if index in self._points]

    def ranking(self) -> list[Values]:
        """Each parameter's ends, and how far the optimum moves. The largest swing is first."""
        lines = []
        for name in self.axes:
            if points := [each for each in self.along(name) if not each.error]:
                values, regrets = [x.value for x in points], [x.regret for x in points]
                lines.append(
                    {
                        "parameter": name,
                        "low": points[0].params[name],
                        "high": points[-1].params[name],
                        "value_at_low": values[0],
                        "value_at_high": values[-1],
                        "swing": max(values) - min(values),
                        "max_regret": float(np.fmax.reduce(regrets)),
                    }
                )
        return sorted(lines, key=lambda line: -line["swing"])

    def record(self) -> Mapping[str, Any]:
        switches = [
            x._asdict() | {"changes": [c._asdict() for c in x.changes]} for x in self.switches
        ]
        return {
            **super().record(),
            "switches": switches,
            "all_switches_located": self.locates_switches
            and self.is_complete
            and not any(map(self._is_cut_short, self.axes)),
            "boundaries": [each._asdict() for each in self.boundaries],
            "ranking": self.ranking(),
        }

    def sections(self) -> list[Section]:
        if self.present is None:
            return [self._without_optimum()]
        ranking = self.ranking()
        sections = [self._tornado_section(ranking)] if len(ranking) > 1 else []
        for line in ranking:
            name = line["parameter"]
            sections.append(Section(f"{self._movement(line)} {self._holding(name)}".strip()))
            if len(ranking) == 1:
                sections[-1] = sections[-1]._replace(table=self._point_table(name))
            sections += self._switch_sections(name)
        present = ", ".join(f"{x} = {shown(self._present_point.params[x])}" for x in self.axes)
        legend = f"The present policy is the optimum at {present}. Regret is what it would lose."
        if len(ranking) == 1 and len(points := self.along(ranking[0]["parameter"])) > _MAX_LINES:
            legend += f" The table shows some of the {len(points):,} points; CSV and JSON have all."
        return [each._replace(topic="Sensitivity") for each in (*sections, Section(legend))]

    def charts(self) -> list[Chart]:
        """A tornado chart if several parameters vary, then the optimum along each numeric one."""
        ranking = self.ranking()
        names = [line["parameter"] for line in ranking]
        curves = [self._curve(name) for name in names if self._is_numeric(name)]
        return (
            [self._tornado(ranking), *curves]
            if len(ranking) > 1 or (ranking and not curves)
            else curves
        )

    def _is_numeric(self, name: str) -> bool:
        numbers = all(isinstance(value, int | float) for value in self.axes[name])
        return numbers and isinstance(self.declared[name], Real | Whole)

    def _is_searched(self, name: str) -> bool:
        """Policies for different horizons cannot be compared, since they have different steps."""
        return self.locates_switches and self._is_numeric(name) and name != "horizon"

    def _changes(self, name: str, up_to: float = math.inf) -> list[Switch | Boundary]:
        """What was found between the points of a parameter, as far as the point `up_to`."""
        tasks = (task for task in sorted(self._found) if self._tasks[task]["name"] == name)
        return merged(
            each
            for task in tasks
            for each in self._found[task][1]
            if self._tasks[task]["values"][name] <= up_to
        )

    def _is_cut_short(self, name: str) -> bool:
        found = (each for _, changes in self._found.values() for each in changes)
        return sum(each.parameter == name for each in found) > MAX_SWITCHES

    def _movement(self, line: Values) -> str:
        """How the optimum moves along one parameter, in a sentence."""
        ends = line["value_at_low"], line["value_at_high"]
        low, high = shown(line["low"]), shown(line["high"])
        span = f"As {_in_words(line['parameter'])} goes from {low} to {high}, the optimum"
        if number(line["swing"], scale=abs(ends[0])) == "0":
            return f"{span} stays at {number(ends[0])}."
        if line["swing"] > abs(ends[1] - ends[0]) * (1 + PRECISION):
            values = [each.value for each in self.along(line["parameter"]) if not each.error]
            return f"{span} moves between {number(min(values))} and {number(max(values))}."
        verb = "rises" if ends[1] > ends[0] else "falls"
        return f"{span} {verb} from {number(ends[0])} to {number(ends[1])}."

    def _holding(self, name: str) -> str:
        """How far the present policy stays optimal, in a sentence."""
        changes, here = self._changes(name), self._present_point.params[name]
        is_on_axis = any(each is self._present_point for each in self.along(name))
        is_known = self._is_searched(name) and self.is_complete and not self._is_cut_short(name)
        if not is_known or not is_on_axis:
            return ""
        # A whole number's switch is at the first value that has the new policy.
        last = 1 if isinstance(self.declared[name], Whole) else 0
        # A switch may lie at the present value itself, so the search says on which side it was.
        lower = self._changes(name, up_to=here)
        ends = [f"down to {shown(x.at, _SWITCH_DIGITS)}" for x in lower[-1:]]
        ends += [f"up to {shown(x.at - last, _SWITCH_DIGITS)}" for x in changes[len(lower) :][:1]]
        reach = " and ".join(ends) or "throughout"
        if len(ends) == 2 and ends[0].split()[-1] == ends[1].split()[-1]:
            return "The present policy is optimal only at its own point."
        if (
            any(each.regret or not each.present_is_feasible for each in self.along(name))
            and self.model.constraints
        ):
            return f"The optimum takes the present policy's actions {reach}, with other chances."
        return f"The present policy stays optimal {reach}."

    def _point_table(self, name: str) -> Values:
        points = self.along(name)
        chosen = np.linspace(0, len(points) - 1, _MAX_LINES if len(points) <= _MAX_LINES else 11)
        points = [points[index] for index in np.unique(chosen.round().astype(int))]
        table: Values = {
            name: [shown(each.params[name]) for each in points],
            "optimum": [each.status if each.error else each.value for each in points],
        }
        for index, budget in enumerate(self.model.constraints):
            if prices := [dict(enumerate(each.multipliers)).get(index) for each in points]:
                table[f"price of {budget.signal}" + " " * index] = prices
        table["regret"] = [
            Numeral("breaks a budget") if each.present_is_feasible is False else each.regret
            for each in points
        ]
        return table

    def _switch_sections(self, name: str) -> list[Section]:
        changes = self._changes(name)
        switches = [each for each in changes[:MAX_SWITCHES] if isinstance(each, Switch)]
        sections = []
        if switches:
            times = "once" if len(switches) == 1 else counted(len(switches), "time")
            text = f"The optimal policy switches {times}"
            if self._is_cut_short(name):
                text += f" up to {shown(switches[-1].at)}, where the search stopped"
            listed = switches[: _MAX_LINES // 2]
            text += f". The first {len(listed)} are:" if len(listed) < len(switches) else ":"
            firsts = [each.changes[0] for each in listed]
            table: Values = {
                name: [shown(each.at, _SWITCH_DIGITS) for each in listed],
                "optimum": [each.value for each in listed],
                "in state": list(map(_where, listed)),
                "below": [each.below for each in firsts],
                "above": [each.above for each in firsts],
            }
            sections.append(Section(text, table))
        for each in (x for x in changes[:MAX_SWITCHES] if isinstance(x, Boundary)):
            is_below = each.below not in ("optimal", "supremum")
            side, status = ("Below", each.below) if is_below else ("From", each.above)
            cause = (
                "no policy meets the budgets" if status == "infeasible" else "there is no answer"
            )
            place = f"{side} {name} = {shown(each.at, _SWITCH_DIGITS)}" + " on" * (not is_below)
            sections.append(Section(f"{place}, {cause}."))
        return sections

    def _tornado_section(self, ranking: list[Values]) -> Section:
        headings = {
            "parameter": "parameter",
            "low": "from",
            "high": "to",
            "value_at_low": "optimum from",
            "value_at_high": "optimum to",
            "swing": "swing",
            "max_regret": "largest regret",
        }
        table = {heading: [line[key] for line in ranking] for key, heading in headings.items()}
        if self.model.constraints:
            for index, line in enumerate(ranking):
                if any(each.present_is_feasible is False for each in self.along(line["parameter"])):
                    table["largest regret"][index] = Numeral("breaks a budget")
        value, first = number(self._present_point.value), _in_words(ranking[0]["parameter"])
        return Section(f"The optimum is {value}, and {first} moves it the most.", table)

    def _curve(self, name: str) -> Chart:
        points = self.along(name)
        switches = [each for each in self.switches if each.parameter == name]
        x = np.array([each.params[name] for each in points], float)
        corners = [(x.params[name], x.value) for x in points] + [(x.at, x.value) for x in switches]
        along, optima = np.array(sorted(corners), float).T
        series = [Series("optimum", along, optima, slot=0)]
        regrets = {p.params[name]: p.regret if p.present_is_feasible else math.nan for p in points}
        if np.isfinite(list(regrets.values())).sum() > 1:
            # The present policy loses nothing up to the nearest switch on each side.
            lower = len(self._changes(name, up_to=self._present_point.params[name]))
            nearest = self._changes(name)[max(lower - 1, 0) : lower + 1]
            regrets |= {each.at: 0.0 for each in nearest if not self.model.constraints}
            losses = np.interp(along, *np.array(sorted(regrets.items())).T)
            present = optima - self.model.objective.sign * losses
            series.append(Series("present policy", along, present, slot=1))
        ratios = x[1:] / x[:-1] if x.min() > 0 else np.zeros(0)
        is_geometric = (
            len(ratios) > 1 and np.ptp(ratios) < 0.1 * (ratios.min() - 1) and x[-1] >= 10 * x[0]
        )
        symbol = SYMBOLS.get(name, _in_words(name))
        return Chart(
            f"The optimum as {symbol} varies",
            tuple(series),
            symbol.removeprefix("the "),
            value_label(self.model),
            log_x=bool(is_geometric),
            marks=tuple(each.at for each in switches) if len(switches) <= _MAX_LINES else (),
            mark_label="the policy switches",
        )

    def _tornado(self, ranking: list[Values]) -> Chart:
        rows = np.arange(float(len(ranking)))
        series = (
            Series(
                label,
                np.array([line[f"value_at_{end}"] for line in ranking]),
                rows,
                "tornado",
                slot=slot,
            )
            for slot, (end, label) in enumerate(
                (("low", "at its low end"), ("high", "at its high end"))
            )
        )
        names = (
            f"{x['parameter']}: {shown(x['low'], 3)} to {shown(x['high'], 3)}" for x in ranking
        )
        return Chart(
            "What moves the optimum",
            tuple(series),
            value_label(self.model),
            marks=(self._present_point.value,),
            mark_label="the present optimum",
            y_names=tuple(names),
        )


def _in_words(parameter: str) -> str:
    return re.sub("^budget_", "the budget on ", parameter)


def _where(switch: Switch) -> str:
    """The first state of a switch, and how many more there are."""
    first, others = switch.changes[0], len(switch.states) - 1
    step = "" if first.step is None else f" at step {first.step}"
    return first.state + step + f" and {others:,} more" * (others > 0)
