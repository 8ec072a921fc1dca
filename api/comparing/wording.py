"""The summary of a sweep or a comparison, in sentences and short tables."""

import math
from collections.abc import Sequence
from typing import Any

from rlx.comparing.group import Group
from rlx.export.table import Table
from rlx.export.text import ROUNDING, Numeral, Section, counted, number, percent
from rlx.solvers.support.errors import option
from rlx.solvers.support.parameters import Values, exact_text

MAX_LINES = 25
"""A longer table shows only its best lines, since files hold all of them."""

_DEFAULT_METRICS = ("value_gap", "violation")


def summary_table(groups: Sequence[Group], keys: Table, metrics: Sequence[str]) -> Values:
    """A line for each group: the columns `keys`, its errors, and the steps and samples needed."""
    lines = [group.summary for group in groups]
    table: Values = {name: list(map(as_cell, column)) for name, column in keys.items()}
    if any(line["failed"] for line in lines):
        table["failed"] = [line["failed"] for line in lines]
    has_budgets = any(group.first.job.model.constraints for group in groups)
    is_relative = not groups[0].first.job.absolute
    asked = [name for name in metrics if any(f"{name}_high" in line for line in lines)]
    for name in ("late_error", *(asked or _DEFAULT_METRICS[: 1 + has_budgets])):
        table[name.replace("_", " ")] = [_with_interval(line, name, is_relative) for line in lines]
    if any(line["runs"] > 1 for line in lines):
        table["reached"] = [Numeral(f"{line['reached']}/{line['runs']}") for line in lines]
    table["steps needed"] = [_count(line["steps_to_accuracy"]) for line in lines]
    if any(line["samples"] > 0 for line in lines):
        table["samples needed"] = [_count(line["samples_to_accuracy"]) for line in lines]
    return table


def best_of(groups: Sequence[Group], count: int = 1) -> list[Group]:
    """The groups with the smallest late error, the best first. Those that failed come last."""

    def rank(group: Group) -> float:
        errors = [result.late_error for _, result in group.runs]
        if group.failures:
            return math.inf
        return errors[0] if len(errors) == 1 else float(group.summary["late_error"])

    return sorted(groups, key=rank)[:count]


def error_text(group: Group) -> str:
    error = group.summary["late_error"]
    return number(error, 3) if group.first.job.absolute else _share(error)


def after_steps(groups: Sequence[Group]) -> str:
    steps = {group.first.job.steps for group in groups}
    return f"after {counted(steps.pop(), 'step')}" if len(steps) == 1 else "at the end of each run"


def legend(groups: Sequence[Group]) -> Section:
    """What the columns of `summary_table` mean."""
    job, accuracies = groups[0].first.job, {group.first.job.accuracy for group in groups}
    accuracy = number(job.accuracy) if job.absolute else percent(job.accuracy)
    unit = "" if job.absolute else ", as a share of the optimum or of the budget"
    text = (
        "The late error is the largest value gap or violation in the last fifth of the steps"
        f"{unit}. Other metrics are at the last step. "
        "The steps needed are those until the error stays within "
        f"{accuracy if len(accuracies) == 1 else 'the accuracy'}; - means that it does not."
    )
    if any(len(group.runs) > 1 for group in groups):
        text += " Steps and samples needed are medians; the rest are means ± a 95% interval."
    return Section(text, topic="Legend")


def remarks(group: Group) -> list[str]:
    """Sentences on the values that the preset chose, and on why the first failed run failed."""
    label, chosen = group.first.method.label, set()
    for run, result in (each for each in group.runs if not each[1].failure):
        values, declared = main_values(result.values), run.job.config.method.parameters
        left_open = [x for x in declared if x.name in values and x.name not in run.given]
        chosen.add(",".join(f"{x.name}={x.text(values[x.name])}" for x in left_open))
    texts = "values for each model, listed in the JSON" if len(chosen) > 1 else "".join(chosen)
    causes = [f"{label}: {cause.splitlines()[0]}" for cause in group.failures[:1]]
    return [f"{label} ran with {texts}.", *causes] if texts else causes


def slope_sections(slopes: Sequence[Values], reference: str | None) -> list[Section]:
    """A sentence for each line of `Runs.slopes`."""
    sections, several_charts = [], len({line["chart"] for line in slopes}) > 1
    for line in slopes:
        slope, low, high = (number(line[name], 3) for name in ("slope", "low", "high"))
        which = filter(None, [line["y"], line["curve"], line["chart"] * several_charts])
        text = f"{', '.join(which)}: the log-log slope against {line['x']} is {slope}"
        text += f" (95% interval {low} to {high})" if math.isfinite(line["low"]) else ""
        sections.append(Section(text + (f", beside {reference}." if reference else ".")))
    needs = f"two points above 0, within {option('xlim')} if that is given"
    return sections or [Section(f"There is no slope to fit. A curve needs {needs}.")]


def main_values(values: Values) -> Values:
    """The values, without `eta_dual` or `tau_dual` where it equals `eta` or `tau`."""
    followers = {f"{name}_dual" for name, x in values.items() if values.get(f"{name}_dual") == x}
    return {name: value for name, value in values.items() if name not in followers}


def as_cell(value: Any) -> Any:
    """The value for a table. A tuple, one for each constraint, becomes a text like `[0.1,0.2]`."""
    return f"[{','.join(map(exact_text, value))}]" if isinstance(value, tuple) else value


def _with_interval(line: Values, name: str, is_relative: bool) -> Numeral:
    mean = line.get(name, math.nan)
    half = line.get(f"{name}_high", math.nan) - mean
    if is_relative and name in ("late_error", "error"):
        spread = f" ± {number(100 * half, 2)}%" if half > ROUNDING else ""
        return Numeral(_share(mean) + spread)
    # A gap or a violation is a difference of totals, so it is shown as 0 if it is within their
    # rounding error.
    scale = abs(line["value"]) if name in _DEFAULT_METRICS else 0.0
    spread = number(half, 2, scale=max(scale, abs(mean)))
    return Numeral(number(mean, 3, scale=scale) + f" ± {spread}" * (spread not in ("-", "0")))


def _share(error: float) -> str:
    return percent(0.0 if error < ROUNDING else error)


def _count(median: float) -> Numeral:
    return Numeral(f"{median:,.0f}" if math.isfinite(median) else "-")
