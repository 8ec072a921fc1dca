"""The optimum under draws of uncertain parameters, and which policy does best across them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rlx.export.chart import Chart, Series
from rlx.export.text import Numeral, Section, counted, number, percent
from rlx.solvers.support.parameters import Parameter, Values
from rlx.varying.optima import Build, Solved, Unsolved
from rlx.varying.points import Optimiser, Point, PointResults, fill, value_label
from rlx.varying.switches import differing_actions

MAX_POLICIES = 10
"""The most frequent optima that are evaluated on every draw. Each costs a linear solve a draw."""

_QUANTILES = {"least": 0.0, "low": 0.025, "median": 0.5, "high": 0.975, "greatest": 1.0}
_Score = tuple[float, bool, bool]
"""A policy's value on a draw, whether it meets the budgets there, and whether it is the best."""


@dataclass(eq=False)
class _OnDraws:
    """Solves each draw, and evaluates on it the optimal policies of the draws `rivals`."""

    optimiser: Optimiser
    rivals: Sequence[Values] = ()

    @property
    def user_code(self) -> Mapping[str, Any]:
        return self.optimiser.user_code

    @cached_property
    def policies(self) -> list[tuple[Solved, str]]:
        solved = map(self.optimiser.solved, self.rivals)
        return [(each, each.fingerprint()) for each in solved if isinstance(each, Solved)]

    def __call__(self, batch: Sequence[Values]) -> list[Any]:
        measure = self._scores if self.rivals else self._point
        return [measure(self.optimiser.solved(values)) for values in batch]

    def _point(self, here: Solved | Unsolved) -> tuple[Point, str]:
        return self.optimiser.point(here), here.fingerprint() if isinstance(here, Solved) else ""

    def _scores(self, here: Solved | Unsolved) -> list[_Score]:
        assert isinstance(here, Solved)
        scores, own = [], here.fingerprint()
        for rival, fingerprint in self.policies:
            earnings = rival.earnings_on(here)
            is_feasible = earnings is not None and earnings.is_feasible
            is_best = fingerprint == own or (is_feasible and here.loss_of(earnings) == 0)
            value = math.nan if earnings is None else here.model.objective.sign * earnings.value
            scores.append((value + 0.0, is_feasible, is_best))
        return scores


class Uncertainty(PointResults):
    """The exact optimum for each row of a table of parameter values.

    `spread` describes the optimum over the rows. `policies` has the most frequent optimal policies,
    each with its `mean` over all rows and the share of rows in which it is `best`.
    """

    def __init__(
        self, build: Build, declared: Mapping[str, Parameter], places: Sequence[Values]
    ) -> None:
        super().__init__(build, declared, places)
        self.policies: list[Values] = []
        """The best mean first. `solution_at(policy["point"])` gives the whole policy."""
        self.distinct_policies = 0

    def fill(self, jobs: int = 1) -> None:
        optimiser = self._optimiser()
        found: dict[int, tuple[Point, str]] = {}
        try:
            fill(_OnDraws(optimiser), self.places, jobs, "Solving", found)
        finally:
            for index, (point, _) in found.items():
                self._keep(index, point)
        fingerprints = {index: found[index][1] for index in sorted(found) if found[index][1]}
        counts = Counter(fingerprints.values())
        first = {each: index for index, each in reversed(fingerprints.items())}
        rivals = [first[each] for each, _ in counts.most_common(MAX_POLICIES)]
        if not rivals:
            return
        work = _OnDraws(optimiser, [self.places[index] for index in rivals])
        scores: dict[int, list[_Score]] = {}
        fill(work, [self.places[index] for index in fingerprints], jobs, "Evaluating", scores)
        means = np.mean([scores[draw] for draw in sorted(scores)], axis=0).tolist()
        sign = self.model.objective.sign
        order = sorted(
            range(len(rivals)), key=lambda k: (math.isnan(means[k][0]), -sign * means[k][0])
        )
        solved = [work.policies[k][0] for k in order]
        self.distinct_policies = len(counts)
        self.policies = [
            {"point": rivals[k], "mean": means[k][0], "feasible": means[k][1], "best": means[k][2]}
            | {"differences": [each._asdict() for each in differing_actions(solved[0], policy)]}
            for k, policy in zip(order, solved, strict=True)
        ]

    @property
    def spread(self) -> dict[str, float]:
        """The optimum's mean, deviation, ends, median, and 2.5% (`low`) and 97.5% quantiles."""
        if not len(values := self._optima()):
            return {}
        deviation = float(np.std(values, ddof=1)) if len(values) > 1 else math.nan
        quantiles = np.quantile(values, list(_QUANTILES.values())).tolist()
        return {"mean": float(values.mean()), "deviation": deviation} | dict(
            zip(_QUANTILES, quantiles, strict=True)
        )

    def record(self) -> Mapping[str, Any]:
        return {
            **super().record(),
            "switches": [],
            "spread": self.spread,
            "distinct_policies": self.distinct_policies,
            "policies": self.policies,
        }

    def sections(self) -> list[Section]:
        if not (spread := self.spread):
            return [self._without_optimum()]
        count = len(self._optima())
        text = (
            f"Over {counted(count, 'draw')}, the optimum has a mean of {number(spread['mean'])}. "
            f"In 95% of them it lies between {number(spread['low'])} and {number(spread['high'])}."
        )
        if missing := len(self._points) - count:
            text += f" This leaves out {counted(missing, 'draw')} with no optimum."
        return [
            each._replace(topic="Sensitivity") for each in (Section(text), *self._policy_sections())
        ]

    def charts(self) -> list[Chart]:
        """A histogram of the optimum."""
        if not len(values := self._optima()):
            return []
        counts, edges = np.histogram(
            values, "sturges" if np.ptp(values) > 1e-9 * abs(values[0]) else 1
        )
        bars = Series(
            "",
            (edges[:-1] + edges[1:]) / 2,
            counts / len(values),
            "bars",
            width=edges[1] - edges[0],
        )
        title = f"The optimum over {counted(len(values), 'draw')}"
        marks = (float(values.mean()),)
        return [
            Chart(
                title,
                (bars,),
                value_label(self.model),
                "share of the draws",
                marks=marks,
                mark_label="the mean",
            )
        ]

    def _optima(self) -> Any:
        return np.array([each.value for each in self.points if not each.error])

    def _policy_sections(self) -> list[Section]:
        policies = self.policies
        if not policies:
            return []
        top, has_budgets = policies[0], bool(self.model.constraints)
        table: Values = {
            "policy": list(range(1, len(policies) + 1)),
            "mean": [each["mean"] for each in policies],
            "best in": [Numeral(percent(each["best"])) for each in policies],
        }
        if has_budgets:
            table["within budget in"] = [Numeral(percent(each["feasible"])) for each in policies]
        table["optimum of draw"] = [each["point"] + 1 for each in policies]
        if len(policies) > 1:
            table["differs from policy 1"] = [_difference_text(x["differences"]) for x in policies]
        mean, share = number(top["mean"]), percent(top["best"])
        text = f"Policy 1 has the best mean, {mean}, and is the best in {share} of the draws."
        if (distinct := self.distinct_policies) > len(policies):
            text += f" These are the {len(policies)} most frequent of {distinct:,} optima."
        sections = [Section(text, table)]
        if has_budgets:
            note = "A policy is the best wherever the optimum takes its actions, with any chances."
            return [*sections, Section(note)]
        gain = self.model.objective.sign * (self.spread["mean"] - top["mean"])
        worth = number(gain, scale=abs(top["mean"]))
        if worth not in ("-", "0"):
            text = f"Knowing the parameters before choosing would gain {worth} on average."
            sections.append(Section(text))
        return sections


def _difference_text(changes: Sequence[Values]) -> str:
    if not changes:
        return ""
    first = changes[0]
    step = "" if first["step"] is None else f" at step {first['step']}"
    return f"in {first['state']}{step}: {first['above']}" + ", and more" * (len(changes) > 1)
