"""Builds the charts of an exploration's runs.

A run's slot is its index among the runs, which picks its colour and marker. Its target, or
reference, is the point that it should converge to: the regularised saddle point if the
regularisation weight τ > 0, and otherwise the optimum. Φ is the KL gap plus the λ gap to it.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rlx.exploration.exploration import Exploration
from rlx.exploration.timeline import Timeline
from rlx.export.chart import Chart, Series
from rlx.export.leading import leading_metrics
from rlx.export.metric_charts import Panel
from rlx.export.rows import constraint_names
from rlx.export.text import number
from rlx.solvers.feedback.sampled import SAMPLES
from rlx.solvers.methods.parameters import ETA, TAU
from rlx.solvers.metrics.columns import SUMS
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.support.arrays import Floats
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.styles import slot_marker

BandEdges = Callable[[Panel, Floats], tuple[Floats, Floats] | None]
"""Gives the low and the high edge of a band around a chart's curve, at some steps."""

_MOST_CONSTRAINTS = 6
"""The most constraints drawn in one chart, which is the number of colours and markers."""
_PARAMETERS_IN_LABELS = (ETA, TAU, SAMPLES)
_GAPS_TO_REFERENCE = ("kl", "lambda_gap", "phi")
_GAPS_TO_OPTIMUM = ("error", "value_gap", "violation")
_TITLES = {
    "kl": "KL gap: the policy to its target",
    "lambda_gap": "λ gap: the price to its target",
    "phi": "Potential Φ: the two gaps together",
    "value_gap": "Value gap: what the policy loses",
    "strong_regret": "Strong regret: all value lost so far",
}

CAPTIONS = {
    "KL gap": "How far the policy is from the target, as a KL divergence. It should fall.",
    "λ gap": "The method puts a price λ on the budget. "
    "This is half its squared distance to the target.",
    "Value": "What the policy earns in total, or pays if the objective is a cost.",
    "Slack": "What the policy leaves of the budget. Below 0, the budget is broken.",
    "Phase portrait": "Each run's path: what it leaves of the budget, against its price.",
    "Error": "The larger of the value gap and the violation, as a share. It should fall.",
    "Violation": "How far the policy is over its budget.",
    "Weak regret": "The value gaps of all steps so far, added up.",
    "Value gap": "How much less this policy earns than the best one. It should fall to 0.",
    "Strong regret": "What learning has cost so far. It levels off once the best is found.",
    "Bellman residual": "The largest change that a backup makes to V. Each step shrinks it by γ.",
    "Largest error of Q": "How far the learned Q is from the optimal Q*, where it is worst.",
}
"""By chart title, the caption that fills the empty chart before the run's first step."""


def round_end(last_step: int) -> int:
    """The end of the step axis: a round number that is at least `last_step`, and at least 20.

    The axis thus grows in jumps, and during play a chart changes only near its cursor.
    """
    unit = 10 ** (len(str(max(last_step, 10))) - 1)
    return int(
        next(unit * times for times in (1, 2, 3, 5, 10) if unit * times >= max(last_step, 20))
    )


def run_label(run: Timeline) -> str:
    """The method with its main parameters, as in `rpg-pd η 0.11 τ 0.5`."""
    config, values = run.config, run.phase.values
    shown = {p.label: values[p.name] for p in _PARAMETERS_IN_LABELS if values.get(p.name)}
    usual_feedback = config.feedback.name == config.method.feedback
    if usual_feedback and values.get(SAMPLES.name) == 1:
        del shown[SAMPLES.label]
    sizes = [f"{label} {number(v, 3) if isinstance(v, float) else v}" for label, v in shown.items()]
    kinds = ["avg"] * (config.iterate == "average")
    kinds += [config.feedback.name] * (config.feedback.is_sampled and not usual_feedback)
    kinds += [config.features.name] if config.features else []
    return " ".join([config.method.name.rpartition(":")[2], *kinds, *sizes])


def _distinct_label(run: Timeline, runs: list[Timeline]) -> str:
    """The run's label, plus the parameters that set it apart from runs with the same label."""
    label, values = run_label(run), run.phase.values
    alike = [each.phase.values for each in runs if run_label(each) == label]
    differing = [
        f"{each.label} {number(value, 3) if isinstance(value, float) else each.text(value)}"
        for each in run.config.parameters
        for value in [values[each.name]]
        if each not in _PARAMETERS_IN_LABELS
        and any(other.get(each.name) != value for other in alike)
    ]
    return " ".join([label, *differing])


class Curves:
    """The charts of an exploration at its current step.

    With pinned runs, a chart has one curve per run and shows only the constraint `constraint`.
    """

    def __init__(
        self,
        exploration: Exploration,
        constraint: int = 0,
        by_samples: bool = False,
        bands: Mapping[int, BandEdges] | None = None,
    ) -> None:
        """`by_samples` plots against samples drawn, and leaves out runs that draw none. `bands`
        maps a run's slot to the band around its curves."""
        self.model, self.runs = exploration.model, list(exploration.runs)
        self.timeline = exploration.current
        self.row = self.timeline.row
        self._metrics = {each.name: each for run in self.runs for each in run.columns}
        self.constraint = min(constraint, len(self.model.constraints) - 1)
        self.summaries = [run.history.summary() for run in self.runs]
        self._by_samples, self._bands = by_samples, bands or {}

    @cached_property
    def labels(self) -> list[str]:
        """A label for each run. Runs that are exactly alike get primes."""
        plain = [_distinct_label(run, self.runs) for run in self.runs]
        return [text + "′" * plain[:i].count(text) for i, text in enumerate(plain)]

    def all(self) -> list[Chart]:
        """The charts of the Run view, the most important first."""
        first = *self._user_metrics, *self._leading[:2]
        sums = (each.name for each in SUMS)
        return self._charts(*first, "value", "slack", "lambda", *self._leading, *sums)

    def compared(self) -> list[Chart]:
        """The charts of Compare. Gaps to a target come last, and only if all runs share it."""
        gaps = self._leading if self._share_reference else ()
        declared = {tuple(run.config.method.charts) for run in self.runs}
        first = *self._user_metrics, *(declared.pop()[:1] if len(declared) == 1 else ())
        sums = (each.name for each in SUMS)
        return self._charts(*first, *_GAPS_TO_OPTIMUM, *sums, "value", "slack", "lambda", *gaps)

    def chart(self, title: str, series: list[Series], readout: str, **options: Any) -> Chart:
        """A chart against t, with the cursor and the marks of changed parameters."""
        return Chart(title, tuple(series), readout=readout, **self._x_axis, **options)

    @property
    def floor(self) -> float:
        """The level below which the chart of Φ shows only rounding."""
        return self.metric("phi").floor or 0.0

    def metric(self, name: str) -> Chart:
        """The chart of one metric, with a curve for each run or for each constraint."""
        metric = self._metrics[name]
        shown = self._shown_constraints if metric.per_constraint else [None]
        panels = [Panel(self.model, metric, i) for i in shown]
        slots = [slot for slot in self._slots if self._has(self.runs[slot], name)]
        # Gaps and slacks are differences of values, so one far below `scale` is shown as 0.
        scale = 0.0 if metric.log else abs(float(self.row["value"]))
        scale = {"value": 0.0, "error": 1.0}.get(name, scale)
        now = [float(each.of(self.row)) for each in panels if self._has(self.timeline, name)]
        texts = [readable(each, scale, 3) for each in now]
        if len(self.runs) > 1 or len(panels) > 1:
            texts = [f"{slot_marker(slot)} {text}" for slot, text in enumerate(texts)]
        readout = "  ".join(texts)
        options: dict[str, Any] = {"readout": readout, "y_label": metric.title, **self._x_axis}
        if name in _TITLES:
            options["title"] = _TITLES[name]
        if name == "lambda":
            best = gaps_of(self.timeline.phase).reference.multipliers
            options["levels"] = tuple((self._price_name, best[i]) for i in self._shown_constraints)
        if name in _GAPS_TO_REFERENCE and not self._share_reference:
            options["title"] = f"{metric.title}, each to its own target"
        if len(panels) == 1:
            series = [self._series(panels[0], slot) for slot in slots]
            if (beside := self._metrics.get(metric.beside)) and len(slots) == 1:
                guide = self._series(Panel(self.model, beside), slots[0])
                series = [
                    replace(series[0], label=""),
                    replace(guide, label=beside.title, style="guide"),
                ]
                options["keyed"] = True
        else:
            names, options["title"] = constraint_names(self.model), metric.title
            series = [
                replace(self._series(x, 0), label=names[i], slot=i) for i, x in enumerate(panels)
            ]
        return panels[0].chart(series, **options)

    def portrait(self) -> Chart:
        """Each run's path so far in the plane of slack and λ."""
        i, series = self.constraint, []
        for slot, (run, summary) in enumerate(zip(self.runs, self.summaries, strict=True)):
            path, row = summary.between(0, self.timeline.t).first, run.row
            x, y = (np.append(path[field][:, i], row[field][i]) for field in ("slack", "lambda"))
            # Samples that are many steps apart would be joined by chords, not by the orbit.
            series.append(
                Series(
                    self.labels[slot], x, y, "line" if summary.stride <= 2 else "points", slot=slot
                )
            )
        best = gaps_of(self.timeline.phase).reference.multipliers[i]
        title = f"Phase portrait: {constraint_names(self.model)[i]}"
        return Chart(title, tuple(series), "slack", "λ", levels=((self._price_name, best),))

    @property
    def _price_name(self) -> str:
        return "target λ*_τ" if self.timeline.phase.regularisation.tau else "optimum λ*"

    @property
    def _user_metrics(self) -> list[str]:
        """The metrics that the user has added, but for those that are drawn beside another."""
        metrics = [each for run in self.runs for each in run.config.metrics]
        return [it.name for it in metrics if all(it.name != each.beside for each in metrics)]

    @cached_property
    def _leading(self) -> tuple[str, ...]:
        """The metrics to chart first: the current run's, unless those start with a gap to the
        target and a pinned run's do not."""
        each = [
            leading_metrics(x.phase, y.high) for x, y in zip(self.runs, self.summaries, strict=True)
        ]
        return next((names for names in each if names[0] not in _GAPS_TO_REFERENCE), each[0])

    @cached_property
    def _share_reference(self) -> bool:
        weights = {run.phase.regularisation for run in self.runs}
        return len(weights) == 1 or not any(each.tau for each in weights)

    @cached_property
    def _slots(self) -> list[int]:
        drawing = [run.config.feedback.is_sampled or not self._by_samples for run in self.runs]
        return [slot for slot, shown in enumerate(drawing) if shown]

    @cached_property
    def _x_axis(self) -> dict[str, Any]:
        field, first = "samples" if self._by_samples else "t", self.summaries[0].first
        starts = [phase.start for phase in self.timeline.run.phases[1:]]
        marks = np.interp(starts, first["t"], first[field]) if self._by_samples else starts
        end = round_end(int(max(each.high[field][-1] for each in self.summaries)))
        at_end = self.timeline.t == self.timeline.history.count - 1
        cursor = None if at_end else float(self.row[field])
        return {"x_label": field, "x_range": (0, end), "marks": tuple(marks), "cursor": cursor}

    @property
    def _shown_constraints(self) -> range:
        """The constraints that get a curve."""
        if len(self.runs) > 1 or self._bands:
            return range(self.constraint, self.constraint + 1)
        return range(len(self.model.constraints))[:_MOST_CONSTRAINTS]

    def _charts(self, *names: str) -> list[Chart]:
        def applies(name: str) -> bool:
            of_budgets = self._metrics[name].per_constraint or name.endswith("violation")
            return bool(self.model.constraints) or not of_budgets

        return [self.metric(name) for name in dict.fromkeys(names) if applies(name)]

    @staticmethod
    def _has(run: Timeline, metric: str) -> bool:
        return any(each.name == metric for each in run.columns)

    def _series(self, panel: Panel, slot: int) -> Series:
        summary = self.summaries[slot]
        t, y = summary.curve(panel.metric.name, panel.constraint)
        x: Floats = np.sort(summary.curve("samples")[1]) if self._by_samples else t
        band = self._bands[slot](panel, t) if slot in self._bands else None
        return Series(self.labels[slot], x, y, slot=slot, band=band)
