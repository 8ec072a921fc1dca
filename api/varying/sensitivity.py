"""The optimum as parameters vary, one at a time.

A *switch* is a value of a parameter at which the optimal policy changes.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from rlx.export.chart import Chart, Series
from rlx.export.metric_charts import SYMBOLS
from rlx.export.rows import constraint_names
from rlx.export.table import end_to_end
from rlx.export.text import Numeral, Section, counted, number
from rlx.solvers.support.parameters import Parameter, Real, Values, Whole
from rlx.varying.optima import Build, Solved, Unsolved
from rlx.varying.points import Optimiser, Point, PointResults, fill, shown
from rlx.varying.switches import PRECISION, Switch, merged, switches_between

MAX_SWITCHES = 500
"""The most switches that are located for one parameter. Each costs about three solves, and a large
model may have a million."""

_MAX_LINES = 12
"""A longer table is shortened for people, since files hold all of it."""
_SWITCH_DIGITS = 10
"""Enough digits for a switch in a narrow range. It is already rounded to its accuracy."""
_OVERSPENT = Numeral("breaks a budget")


@dataclass(eq=False)
class _AlongAxes(Optimiser):
    """Solves each parameter's points in rising order, each warm-started from the two before it."""

    latest: Sequence[Solved | Unsolved] = ()
    """The last two points, the newer first."""
    switch_counts: Counter[str] = field(default_factory=Counter)

    def do(self, task: Values) -> tuple[Point, list[Switch]]:
        """Solve the point `task["values"]`, and find the switches since the previous point.

        The parameter `task["name"]` varies, and `task["below"]` is its previous value. Without that
        key, no switches are searched for.
        """
        values, name = task["values"], task["name"]
        here = self.solved(values, *self.latest)
        self.latest = [here, *self.latest[:1]]
        switches_left = MAX_SWITCHES + 1 - self.switch_counts[name]
        if "below" not in task or switches_left <= 0:
            return self.point(here), []
        if (below := self.latest[-1]).values != values | {name: task["below"]}:
            below = self.solved(values | {name: task["below"]}, here)
        search = switches_between(below, here, name, task["tolerance"], self.solved)
        switches = list(islice(search, switches_left))
        self.switch_counts[name] += len(switches)
        return self.point(here), switches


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
        places = [{name: values[0] for name, values in axes.items()}]
        self._tasks: list[Values] = []
        """One for each value of each parameter, with the `index` of its point."""
        self._found: dict[int, tuple[Point, list[Switch]]] = {}
        self._numeric, self._searched = set[str](), set[str]()
        for name, values in axes.items():
            index_of = {values[0]: 0}
            for value in (each for each in values if each not in index_of):
                index_of[value] = len(places)
                places.append(places[0] | {name: value})
            if isinstance(declared[name], Real | Whole) and str not in map(type, values):
                self._numeric.add(name)
                # Policies for different horizons cannot be compared, as their steps differ.
                self._searched |= {name} if locates_switches and name != "horizon" else set()
            ordered = sorted(index_of) if name in self._numeric else list(index_of)
            for position, value in enumerate(ordered if len(ordered) > 1 else []):
                task = {"index": index_of[value], "values": places[index_of[value]], "name": name}
                if position and name in self._searched:
                    below = ordered[position - 1]
                    # On a log scale, a share of the whole range is too coarse at the small end.
                    scale = min(ordered[-1] - ordered[0], max(abs(below), abs(value)))
                    task |= {"below": below, "tolerance": PRECISION * scale}
                self._tasks.append(task)
        self.axes = list(dict.fromkeys(task["name"] for task in self._tasks))
        """The names of the parameters that vary."""
        super().__init__(build, declared, places)

    def fill(self, jobs: int = 1) -> None:
        work = self._with_present_policy(_AlongAxes)
        try:
            fill(work, self._tasks, jobs, "Solving", self._found)
        finally:
            self._points |= {self._tasks[k]["index"]: x[0] for k, x in self._found.items()}

    @property
    def switches(self) -> list[Switch]:
        """Where the optimal policy changes in a state that it visits, by rising value."""
        return [each for name in self.axes for each in self._switches(name) if each.states]

    @property
    def boundaries(self) -> list[Switch]:
        """Where the model begins or ceases to have an optimum."""
        return [each for name in self.axes for each in self._switches(name) if not each.states]

    def along(self, name: str) -> list[Point]:
        """The finished points on which a parameter varies, by rising value."""
        indices = (task["index"] for task in self._tasks if task["name"] == name)
        return [self._points[index] for index in indices if index in self._points]

    def ranking(self) -> list[Values]:
        """Each parameter's extremes and the optimum's range (`swing`), the largest range first."""
        lines = [
            {
                "parameter": name,
                "low": points[0].params[name],
                "high": points[-1].params[name],
                "value_at_low": points[0].value,
                "value_at_high": points[-1].value,
                "swing": float(np.ptp([each.value for each in points])),
            }
            for name in self.axes
            if (points := [each for each in self.along(name) if not each.error])
        ]
        return sorted(lines, key=lambda line: -line["swing"])

    def record(self) -> Mapping[str, Any]:
        def as_dict(switch: Switch) -> Values:
            return switch._asdict() | {"changes": [each._asdict() for each in switch.changes]}

        return {
            **super().record(),
            "switches": list(map(as_dict, self.switches)),
            "all_switches_located": all(map(self._has_all_switches, self.axes)),
            "boundaries": list(map(as_dict, self.boundaries)),
            "ranking": self.ranking(),
        }

    def charts(self) -> list[Chart]:
        """A tornado chart if several parameters vary, then the optimum along each numeric one."""
        ranking = self.ranking()
        curves = [self._curve(x["parameter"]) for x in ranking if x["parameter"] in self._numeric]
        return curves if len(ranking) == len(curves) < 2 else [self._tornado(ranking), *curves]

    def _sections(self, present: Point) -> Iterator[Section]:
        ranking = self.ranking()
        if len(ranking) > 1:
            first = _in_words(ranking[0]["parameter"])
            lines = [{k.replace("_", " "): [v] for k, v in line.items()} for line in ranking]
            text = f"The optimum is {number(present.value)}, and {first} moves it the most."
            yield Section(text, end_to_end(lines))
        for line in ranking:
            name = line["parameter"]
            text = (
                f"As {_in_words(name)} goes from {shown(line['low'])} to {shown(line['high'])}, "
                f"the optimum goes from {number(line['value_at_low'])} to "
                f"{number(line['value_at_high'])}. {self._range_of_present(name, present)}"
            )
            yield Section(text.strip(), self._point_table(name))
            yield from self._switch_sections(name)
        yield Section(f"Regret is what {self._present_name()} would lose at each point.")

    def _present_name(self) -> str:
        params = self.points[self.present or 0].params
        return "the best policy for " + ", ".join(f"{x} = {shown(params[x])}" for x in self.axes)

    def _switches(self, name: str, up_to: float = math.inf) -> list[Switch]:
        """One parameter's switches and boundaries, up to the point whose value is `up_to`."""
        found = [
            switch
            for k in sorted(self._found)
            for switch in self._found[k][1]
            if switch.parameter == name and self._tasks[k]["values"][name] <= up_to
        ]
        return merged(found[:MAX_SWITCHES])

    def _has_all_switches(self, name: str) -> bool:
        count = sum(x.parameter == name for _, found in self._found.values() for x in found)
        return name in self._searched and self.is_complete and count <= MAX_SWITCHES

    def _range_of_present(self, name: str, present: Point) -> str:
        """Between which values the present policy stays optimal, in a sentence."""
        points = self.along(name)
        if not self._has_all_switches(name) or all(x.params != present.params for x in points):
            return ""
        # A whole number's switch is at the first value that has the new policy.
        step = int(isinstance(self.declared[name], Whole))
        switches = [each.rounded for each in self._switches(name)]
        below = len(self._switches(name, up_to=present.params[name]))
        low = [points[0].params[name], *switches][below]
        high = [*switches, points[-1].params[name] + step][below] - step
        ends = shown(low, _SWITCH_DIGITS), shown(high, _SWITCH_DIGITS)
        span = f"only at {ends[0]}" if ends[0] == ends[1] else f"from {ends[0]} to {ends[1]}"
        if ends[0] != ends[1] and any(each.multipliers.any() for each in points):
            return f"The optimum uses the same actions {span}, though their chances may change."
        # The policy may still be suboptimal in a state that it does not visit at the present value.
        loses = any(each.regret != 0 for each in points if low < each.params[name] <= high)
        policy = f"The best policy for {name} = {shown(present.params[name])}"
        return "" if loses else f"{policy} is optimal {span}."

    def _point_table(self, name: str) -> Values:
        points = self.along(name)
        chosen = np.linspace(0, len(points) - 1, _MAX_LINES).round().astype(int)
        points = [points[index] for index in np.unique(chosen)]
        table: Values = {
            name: [shown(each.params[name]) for each in points],
            "optimum": [each.status if each.error else each.value for each in points],
        }
        for index, signal in enumerate(constraint_names(self.model)):
            table[f"price of {signal}"] = [each.price(index) for each in points]
        regrets = [_OVERSPENT if x.present_is_feasible is False else x.regret for x in points]
        return table | {"regret": regrets}

    def _switch_sections(self, name: str) -> Iterator[Section]:
        if switches := [each for each in self._switches(name) if each.states]:
            listed = switches[:_MAX_LINES]
            text = f"The optimal policy has {counted(len(switches), 'switch', 'switches')}"
            if not self._has_all_switches(name):
                text += f" up to {shown(switches[-1].at)}, where the search stopped"
            table: Values = {
                name: [shown(each.rounded, _SWITCH_DIGITS) for each in listed],
                "optimum": [each.value for each in listed],
                "in state": [each.changes[0].place(len(each.states) - 1) for each in listed],
                "below": [each.changes[0].below for each in listed],
                "above": [each.changes[0].above for each in listed],
            }
            yield Section(
                text + f". The first {len(listed)} are" * (listed != switches) + ":", table
            )
        for each in (each for each in self._switches(name) if not each.states):
            _, _, below, above = each.changes[0]
            at = shown(each.rounded, _SWITCH_DIGITS)
            yield Section(f"At {name} = {at}, the status changes from {below} to {above}.")

    def _curve(self, name: str) -> Chart:
        points, switches = self.along(name), [x for x in self._switches(name) if x.states]
        corners = [(x.params[name], x.value) for x in points] + [(x.at, x.value) for x in switches]
        x = np.array([each.params[name] for each in points], float)
        sign = self.model.objective.sign
        present = [x.value - sign * x.regret if x.present_is_feasible else np.nan for x in points]
        series = (
            Series("optimum", *np.array(sorted(corners), float).T),
            Series(self._present_name(), x, np.array(present), "points"),
        )
        label = SYMBOLS.get(name, _in_words(name))
        return Chart(
            f"The optimum as {label} varies",
            series,
            label.removeprefix("the "),
            self.value_label,
            # Values that crowd at the small end of a wide range were meant for a log scale.
            log_x=bool(x[0] > 0 and np.median(x) < x[-1] / 5),
            marks=tuple(each.at for each in switches) if len(switches) <= 2 * _MAX_LINES else (),
            mark_label="the policy switches",
        )

    def _tornado(self, ranking: list[Values]) -> Chart:
        rows, series = np.arange(float(len(ranking))), []
        for end in ("low", "high"):
            values = np.array([line[f"value_at_{end}"] for line in ranking])
            series.append(Series(f"at its {end} end", values, rows, "tornado"))
        names = (f"{x['parameter']}: {shown(x['low'])} to {shown(x['high'])}" for x in ranking)
        return Chart(
            "What moves the optimum",
            tuple(series),
            self.value_label,
            marks=(self.points[self.present or 0].value,),
            mark_label="at the first values",
            y_names=tuple(names),
        )


def _in_words(parameter: str) -> str:
    return re.sub("^budget_", "the budget on ", parameter)
