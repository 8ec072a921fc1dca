"""Several policies side by side, with the cost for each unit that one gains over another."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from rlx.export.table import Columns, Table, Tabular
from rlx.export.text import HINT, ROUNDING, Numeral, Readable, Section, number
from rlx.running import described
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError, option, quoted
from rlx.solving import wording
from rlx.solving.assessment import Assessment
from rlx.solving.estimate import Estimate
from rlx.solving.solution import Solution

EFFECT_NAMES = ("effect", "qaly", "qalys", "reward", "utility")
"""Signals that are taken for the effect unless the user names one, since more of them is better."""


class CostEffectiveness(NamedTuple):
    """Where one strategy stands among the others, by cost and effect."""

    dominated: str
    """`strongly` if another costs no more and achieves no less; `extendedly` if a mixture of two
    others does; otherwise empty."""
    by: tuple[str, ...]
    """The strategies that dominate it or, if none do, the next cheaper one that is undominated."""
    cost_per_unit: float
    """The incremental cost-effectiveness ratio against that cheaper one; NaN if there is none."""


@dataclass(frozen=True, eq=False, repr=False)
class Strategies(Tabular, Readable):
    """Several policies on one model. `strategies["name"]` is the result of one by itself.

    As a table it has a line for each policy, and then one for the optimum. For a log there is no
    optimum, and each value is an estimate with a bound.
    """

    model: Model
    assessments: Mapping[str, Assessment | Estimate]
    cost: str | None
    effect: str | None
    """The signals by which they are compared, if both are known."""

    def __repr__(self) -> str:
        return f"<Strategies on {self.model.name}: {', '.join(self.assessments)}>"

    def __getitem__(self, name: str) -> Assessment | Estimate:
        return self.assessments[name]

    @property
    def optimum(self) -> float | None:
        """The optimal value, if the model has one."""
        return None if (best := self._best) is None else best.value

    @cached_property
    def comparisons(self) -> dict[str, CostEffectiveness]:
        """Each strategy's standing, by rising cost, unless its cost or effect is not finite."""
        if self.cost is None or self.effect is None:
            return {}
        sign = -1.0 if self.effect in _unwanted(self.model) else 1.0
        points = {
            name: (each.totals[self.cost], sign * each.totals[self.effect])
            for name, each in self.assessments.items()
        }
        return compared({name: at for name, at in points.items() if all(map(math.isfinite, at))})

    def table(self) -> Table:
        lines = [self._line(name) for name in self._names]
        totals = [self[name].totals for name in self._names]
        if best := self._best:
            known = {"policy": "optimum", "value": best.value, "value_gap": 0.0, "feasible": True}
            lines.append(dict.fromkeys(lines[0]) | known)
            totals.append(best.totals)
        table = Columns({heading: [line[heading] for line in lines] for heading in lines[0]})
        for name in self.model.all_signals:
            table[f"signal {name}" if name in table else name] = [each[name] for each in totals]
        return table

    def record(self) -> Mapping[str, Any]:
        best = self._best
        return {
            "strategies": self.strategies,
            "optimum": self.optimum,
            "optimum_totals": best and best.totals,
            "cost": self.cost,
            "effect": self.effect,
            "remark": self._remark,
            "model": described(self.model),
        }

    @property
    def strategies(self) -> list[dict[str, Any]]:
        """A record for each policy: its line of the table, with its slacks and its totals."""
        return [
            self._line(name) | {"slack": self[name].slack, "totals": self[name].totals}
            for name in self._names
        ]

    def sections(self, top: int = wording.TOP.default, details: bool = False) -> list[Section]:
        """The best of the policies, and the table of all. `details` adds digits and signals."""
        digits, model, best = wording.digits_for(details), self.model, self._best
        assessed = [self[name] for name in self._names]
        compared_by = filter(None, (self.cost, self.effect))
        needed = [model.objective.name, *compared_by, *(c.signal for c in model.constraints)]
        signals = list(dict.fromkeys([*needed, *wording.shown_signals(model)]))
        signals = signals if details else signals[: max(len(set(needed)), wording.MOST_ACROSS)]
        # The fixed headings end in a space, so that they cannot collide with a signal's name.
        table: dict[str, list[Any]] = {"policy ": self._names}
        table |= {name: [each.totals[name] for each in assessed] for name in signals}
        if best:
            table["worse by "] = [self._line(name)["value_gap"] for name in self._names]
        if model.log is not None:
            table["95% bound "] = [self._line(name)["bound"] for name in self._names]
        if model.constraints:
            table["within budget "] = [bool(each.met.all()) for each in assessed]
        if self.comparisons:
            table["cost per unit "] = [self._ratio_text(name, digits) for name in self._names]
        if best:
            own = {"policy ": "the optimum", "worse by ": 0.0, "within budget ": True}
            table = {h: [*cells, (best.totals | own).get(h, "")] for h, cells in table.items()}
        sections = [Section(self._headline(digits), topic="Answer")]
        sections += [Section("", table, "Strategies", digits), *self._notes()]
        return sections + [Section(self._remark, topic="Caveat")] * bool(self._remark)

    @property
    def _best(self) -> Solution | None:
        first = next(iter(self.assessments.values()))
        return first.optimum if isinstance(first, Assessment) else None

    @property
    def _remark(self) -> str:
        """Why there is no optimum, or what a log's estimates assume."""
        return max(
            (
                x.remark if isinstance(x, Assessment) else x.assumption
                for x in self.assessments.values()
            ),
            key=len,
        )

    @property
    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self.comparisons, *self.assessments]))

    def _line(self, name: str) -> dict[str, Any]:
        found = self[name]
        line: dict[str, Any] = {"policy": name, "value": found.value}
        line |= (
            {"bound": found.bound}
            if isinstance(found, Estimate)
            else {"value_gap": found.value_gap}
        )
        line["feasible"] = bool(found.met.all())
        if self.comparisons:
            dominated, _, ratio = self.comparisons.get(name, CostEffectiveness("", (), math.nan))
            line |= {"dominated": dominated or None, "cost_per_unit": ratio}
        return line

    def _ratio_text(self, name: str, digits: int) -> str:
        if name not in self.comparisons:
            return Numeral("-")
        dominated, by, ratio = self.comparisons[name]
        if dominated:
            return f"dominated by {'a mix of ' * (len(by) > 1)}{' and '.join(by)}"
        if math.isnan(ratio):
            return f"the same as {by[0]}" if by else "the cheapest"
        return Numeral(number(ratio, digits))

    def _headline(self, digits: int) -> str:
        model, sign = self.model, self.model.objective.sign
        allowed = [
            n for n, x in self.assessments.items() if x.met.all() and not math.isnan(x.value)
        ]
        if not allowed:
            meets = "meets" if model.log is None else "is shown to meet"
            lack = f"{meets} the budgets" if model.constraints else "has a value"
            return f"None of these policies {lack}."
        name = max(allowed, key=lambda each: sign * self[each].value)
        among = "of these policies" + " that meet the budgets" * (len(allowed) < len(self._names))
        value = f"{number(self[name].value, digits)} ({wording.objective_total(model)})"
        if isinstance(found := self[name], Estimate):
            return f"By its estimate, the best {among} is {name}, with {value}."
        standing = f" {found.standing(digits)}" if self._best else ""
        return f"The best {among} is {name}, with {value}.{standing}"

    def _notes(self) -> list[Section]:
        if not self.comparisons:
            hint = f"{option('cost', 'NAME')} and {option('effect', 'NAME')}"
            text = f"For a cost-effectiveness table, give {hint}."
            return [Section(text, topic=HINT)] * (len(self.model.all_signals) > 1)
        gained = "avoided" if self.effect in _unwanted(self.model) else "gained"
        text = (
            f"The cost per unit is the extra {self.cost} for each unit of {self.effect} {gained}, "
            "against the next cheaper policy that is not dominated. A policy is dominated if "
            "others achieve as much for less."
        )
        return [Section(text, topic="Strategies")]


def compared(points: Mapping[str, tuple[float, float]]) -> dict[str, CostEffectiveness]:
    """Each strategy's standing, by rising cost, from its (cost, effect).

    The undominated strategies lie on the upper convex hull of the points, along which the cost for
    each unit gained rises.
    """

    def step(first: str, second: str) -> tuple[float, float]:
        """The extra cost and the extra effect of the second, with rounding as 0."""
        cost, effect = (
            0.0 if abs(b - a) <= ROUNDING * max(abs(a), abs(b)) else b - a
            for a, b in zip(points[first], points[second], strict=True)
        )
        return cost, effect

    def dominates(first: str, second: str) -> bool:
        cost, effect = step(first, second)
        return cost >= 0 >= effect and (cost, effect) != (0, 0)

    def ratio(first: str, second: str) -> float:
        cost, effect = step(first, second)
        return cost / effect

    names = sorted(points, key=lambda name: (points[name][0], -points[name][1]))
    candidates = [name for name in names if not any(dominates(other, name) for other in names)]
    twin = {name: next(c for c in candidates if step(c, name) == (0, 0)) for name in candidates}
    hull: list[str] = []
    for name in dict.fromkeys(twin.values()):
        while len(hull) > 1 and ratio(*hull[-2:]) > (1 + ROUNDING) * ratio(hull[-1], name):
            hull.pop()
        hull.append(name)

    def standing(name: str) -> CostEffectiveness:
        if name not in twin:
            better = next(other for other in [*hull, *names] if dominates(other, name))
            return CostEffectiveness("strongly", (better,), math.nan)
        cheaper = sum(step(each, name)[0] > 0 for each in hull)
        if twin[name] not in hull:
            return CostEffectiveness("extendedly", (hull[cheaper - 1], hull[cheaper]), math.nan)
        if not cheaper:
            return CostEffectiveness("", (twin[name],) * (twin[name] != name), math.nan)
        return CostEffectiveness("", (hull[cheaper - 1],), ratio(hull[cheaper - 1], name))

    return {name: standing(name) for name in names}


def cost_and_effect(
    model: Model, cost: str | None, effect: str | None
) -> tuple[str, str] | tuple[None, None]:
    """The cost and effect signals: as given, or inferred from names, objective and budgets."""
    names, is_asked = list(model.all_signals), cost is not None or effect is not None
    costs = [name for name in names if name.casefold() in ("cost", "costs")] or _unwanted(model)
    cost = cost or _only([name for name in costs if name != effect])
    effects = [name for name in names if name.casefold() in EFFECT_NAMES]
    effects = effects or [each.signal for each in model.constraints if each.sense == ">="]
    effect = effect or _only([name for name in effects if name != cost])
    if cost is not None and cost == effect:
        raise InputError(f"{quoted(cost)} cannot be both the cost and the effect.")
    if cost is not None and effect is not None:
        return cost, effect
    if is_asked:
        raise InputError(f"Give both {option('cost', 'NAME')} and {option('effect', 'NAME')}.")
    return None, None


def _unwanted(model: Model) -> list[str]:
    """The signals of which less is better: a minimised objective, and any with an upper bound."""
    minimised = [model.objective.name] * (model.objective.sign < 0)
    return list(dict.fromkeys(minimised + [c.signal for c in model.constraints if c.sense == "<="]))


def _only(names: list[str]) -> str | None:
    return names[0] if len(names) == 1 else None
