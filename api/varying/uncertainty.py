"""The optimum under draws of uncertain parameters, and which policy does best across them."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rlx.export.chart import Chart, Series
from rlx.export.text import Numeral, Section, counted, number, percent
from rlx.solvers.support.parameters import Values
from rlx.varying.optima import Solved
from rlx.varying.points import Optimiser, Point, PointResults, fill
from rlx.varying.switches import changes_in, differing_pairs

MAX_POLICIES = 10
"""How many of the most frequent optimal policies are evaluated, at a linear solve for each draw."""

_QUANTILES = {"least": 0.0, "low": 0.025, "median": 0.5, "high": 0.975, "greatest": 1.0}


@dataclass(eq=False)
class _OnDraws(Optimiser):
    """Solves the model for each draw, and evaluates the policies of `rivals` on it."""

    rivals: Sequence[Values] = ()
    """The draws whose optimal policies are to be evaluated on every draw."""

    @cached_property
    def policies(self) -> list[Solved]:
        return [each for each in map(self.solved, self.rivals) if isinstance(each, Solved)]

    def do(self, task: Values) -> Any:
        """Solve the model for one draw.

        Without `rivals`, return the point and its policy's fingerprint. With them, return for each
        rival policy its value on this draw, whether it meets the budgets, and whether it is
        optimal.
        """
        here = self.solved(task)
        if not self.rivals or not isinstance(here, Solved):
            return self.point(here), here.fingerprint if isinstance(here, Solved) else ""
        rows = []
        for rival in self.policies:
            value, regret, is_feasible = rival.score_on(here) or (math.nan, math.nan, False)
            is_best = rival.fingerprint == here.fingerprint or (is_feasible and regret == 0)
            rows.append((value, is_feasible, is_best))
        return rows


class Uncertainty(PointResults):
    """The exact optimum for each row of a table of parameter values."""

    policies: Sequence[Values] = ()
    """The most frequent optimal policies, in order of their `mean` value over all draws, best
    first. `best` and `feasible` are the shares of draws in which a policy is optimal and meets the
    budgets. `point` is the index of the first draw for which it is the optimum."""

    def fill(self, jobs: int = 1) -> None:
        work = self._with_present_policy(_OnDraws)
        found: dict[int, tuple[Point, str]] = {}
        try:
            fill(work, self.places, jobs, "Solving", found)
        finally:
            self._points |= {index: point for index, (point, _) in found.items()}
        fingerprints = {index: found[index][1] for index in sorted(found) if found[index][1]}
        first = {each: index for index, each in reversed(fingerprints.items())}
        rivals = [first[x] for x, _ in Counter(fingerprints.values()).most_common(MAX_POLICIES)]
        if not rivals:
            return
        work.rivals, scores = [self.places[index] for index in rivals], dict[int, Any]()
        fill(work, [self.places[index] for index in fingerprints], jobs, "Evaluating", scores)
        means = np.mean([scores[draw] for draw in sorted(scores)], axis=0)
        order = np.argsort(-self.model.objective.sign * means[:, 0], kind="stable")
        self.policies = [
            dict(zip(("mean", "feasible", "best"), means[k].tolist(), strict=True))
            | {
                "point": rivals[k],
                "differs": _difference(work.policies[order[0]], work.policies[k]),
            }
            for k in order
        ]

    @property
    def spread(self) -> dict[str, float]:
        """The optimum's mean, ends and median, and its 2.5% (`low`) and 97.5% quantiles."""
        if not (values := [each.value for each in self.points if not each.error]):
            return {}
        quantiles = np.quantile(values, list(_QUANTILES.values())).tolist()
        return {"mean": float(np.mean(values))} | dict(zip(_QUANTILES, quantiles, strict=True))

    def record(self) -> Mapping[str, Any]:
        return {
            **super().record(),
            "switches": [],
            "spread": self.spread,
            "policies": self.policies,
        }

    def charts(self) -> list[Chart]:
        """A histogram of the optimum."""
        if not (values := [each.value for each in self.points if not each.error]):
            return []
        is_spread = np.ptp(values) > 1e-9 * abs(values[0])
        counts, edges = np.histogram(values if is_spread else values[:1], "sturges")
        middles, width = (edges[:-1] + edges[1:]) / 2, edges[1] - edges[0]
        bars = Series("", middles, counts / counts.sum(), "bars", width=width)
        title = f"The optimum over {counted(len(values), 'draw')}"
        return [Chart(title, (bars,), self.value_label, "share of the draws")]

    def _sections(self, present: Point) -> Iterator[Section]:
        mean, low, high = (number(self.spread[name]) for name in ("mean", "low", "high"))
        missing = sum(each.error is not None for each in self.points)
        yield Section(
            f"Over {counted(len(self.points) - missing, 'draw')}, the mean optimum is {mean}. "
            f"In 95% of them it lies between {low} and {high}."
            + f" This leaves out {counted(missing, 'draw')} with no optimum."
            * (missing > 0)
        )
        if not (policies := self.policies):
            return
        table: Values = {
            "policy": list(range(1, len(policies) + 1)),
            "mean": [each["mean"] for each in policies],
        }
        best = [Numeral(percent(each["best"])) for each in policies]
        text = "Of the most frequent optimal policies, policy 1 has the best mean. "
        if self.model.constraints:
            feasible = [Numeral(percent(each["feasible"])) for each in policies]
            table |= {"best actions in": best, "within budget in": feasible}
            text += (
                f"It meets the budgets in {feasible[0]} of the draws. Its actions are the best in "
                f"{best[0]}, but the probabilities with which to take them may differ by draw."
            )
        else:
            table["best in"] = best
            text += f"It is the best in {best[0]} of the draws."
        table["from draw"] = [each["point"] + 1 for each in policies]
        table["unlike policy 1"] = [each["differs"] for each in policies]
        yield Section(text, table)


def _difference(first: Solved, second: Solved) -> str:
    """How the second policy differs from the first, as in `run in worn and 2 more`."""
    states = np.unique(first.model.process.pairs.owner[differing_pairs(first, second)])
    changes = changes_in(first, second, states[:1])
    return f"{changes[0].above} in {changes[0].place(len(states) - 1)}" if changes else ""
