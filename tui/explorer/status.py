"""How a run is doing: a sentence for the status line, and the text of the Progress pane.

The screen calls the regularisation weight τ friction, a Lagrange multiplier λ a price, and the
point that a run should converge to its target. With τ > 0, that is the regularised saddle point.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from rich.style import Style

from rlx.exploration.timeline import Timeline
from rlx.solvers.metrics.error import ErrorScale, rounding_errors
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import optimum
from rlx.solvers.support.arrays import Floats
from rlx.solvers.theory.verdict import Verdict, verdict
from rlx.tui.explorer.inspector import action_names, pairs_of, quantity_columns, step_display
from rlx.tui.kit.canvas import Line, Span, shortened, wrapped
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.styles import BAD, GOOD, MUTED, PLAIN, STRONG, WARNING
from rlx.tui.kit.table import Columns, table_lines

_VERDICT_STYLES = {
    "too early": MUTED,
    "converging": GOOD,
    "converged": GOOD + STRONG,
    "oscillating": WARNING,
    "stalled": WARNING,
    "diverging": BAD + STRONG,
}
_MEANINGS = {
    "now": "Now is the policy at this step.",
    "best": "Best is the exact optimum π*.",
    "target": "The target is also called the saddle π*_τ.",
    "price": "The price λ is the reward that the method charges for a unit of a budget.",
}


def verdict_of(timeline: Timeline) -> Verdict:
    """The verdict, such as converging, on the steps since the parameters last changed."""
    phase = timeline.phase
    summary = timeline.history.summary()
    past, first_phi = summary.between(phase.start, timeline.t), float(summary.first["phi"][0])
    return verdict(phase, past.low, past.high, timeline.row, first_phi)


def verdict_word(timeline: Timeline, judged: Verdict) -> tuple[str, Style]:
    """The verdict's word and style. It is green only if the run's target is the optimum."""
    if judged in ("converging", "converged") and _cost_of_friction(timeline):
        return ("settled", WARNING) if judged == "converged" else (judged, PLAIN)
    return "too early to say" if judged == "too early" else judged, _VERDICT_STYLES[judged]


def status_wordings(timeline: Timeline) -> list[list[Span]]:
    """The run's status, in versions from the longest to the shortest."""
    model, row = timeline.run.model, timeline.row
    if not (np.isfinite(row["value"]) and np.isfinite(row["slack"]).all()):
        overflow: list[Span] = [("diverging", BAD + STRONG), ": the numbers overflowed"]
        return [[*overflow, "; lower the step η, then press r"], overflow]
    if not timeline.t:
        return [["press n for one step of the method, or space to play"], ["press n to step"]]
    judged, costs = verdict_of(timeline), _cost_of_friction(timeline)
    word = verdict_word(timeline, judged)
    if costs and judged in ("converging", "converged"):
        fullest = f", but friction τ keeps its target {' and '.join(costs)}"
        endings = [
            fullest,
            f", but friction τ keeps its target {costs[0]}",
            f", but its target is {costs[0]}",
            " on its target",
        ]
        if judged == "converged":
            endings.insert(0, f"{fullest}; newton-pd (m) reaches the optimum")
        return [[word, ending] for ending in endings]
    shortfalls = _shortfalls(model, model.objective.sign * float(row["value"]), row["slack"])
    start: list[Span] = [] if judged == "too early" else [word, ": "]
    standings = (
        (" and ".join(shortfalls), shortfalls[0]) if shortfalls else ("as good as the best",)
    )
    return [[*start, subject + each] for each in standings for subject in ("the policy is ", "")]


def progress_text(timeline: Timeline, state: int, stage: int) -> Callable[[int, int], list[Line]]:
    """A function that lays out the Progress pane for a width and a height.

    The pane has the objective, the budgets and their prices, then a classical method's quantities
    in the selected state, and as much explanation as fits.
    """
    model, config = timeline.run.model, timeline.config
    tables, pairs = [_totals(timeline)], pairs_of(model, state, stage)
    if columns := quantity_columns(step_display(timeline.phase, timeline.step), pairs):
        heading = shortened(f"state {model.dynamics.state_labels[state]}", 12)
        tables.append({heading: action_names(model, pairs), **dict(list(columns.items())[:2])})
    remarks = []
    if config.method.ignores_budgets and model.constraints:
        remarks.append("The method ignores budgets.")
    if model.log is not None:
        remarks.append("These numbers take the log's frequencies for the truth.")
    if config.feedback.is_sampled:
        remarks.append(f"{float(timeline.row['samples']):,.0f} samples drawn.")
    if costs := _cost_of_friction(timeline):
        remarks.append(
            "Target is where the method settles; less friction τ brings it nearer the best."
        )
    elif not (remarks or config.method.charts or "target" in tables[0]):
        remarks.append("The method's target is the best policy.")
    terms = {*tables[0], *tables[0][""]}
    meanings = [text for term, text in _MEANINGS.items() if term in terms]
    extras = [
        f"The target is {' and '.join(costs)}." if costs else "",
        config.method.summary and f"{config.method.name}: {config.method.summary}",
        " ".join(meanings),
    ]

    def lines(width: int, height: int) -> list[Line]:
        blocks = [table_lines(table, width, least_width=width) for table in tables]
        if remarks:
            blocks.append(wrapped(" ".join(remarks), width, MUTED))
        spaced = [line for block in blocks for line in ("", *block)][1:]
        if len(spaced) > height:
            return [line for block in blocks for line in block]
        for extra in (wrapped(text, width, MUTED) for text in extras if text):
            if len(spaced) + 1 + len(extra) <= height:
                spaced += ["", *extra]
        return spaced

    return lines


def _totals(timeline: Timeline) -> Columns:
    """The objective, then each budget's use and price: now, at the target and at the optimum."""
    model, row = timeline.run.model, timeline.row
    priced, noise = not timeline.config.method.ignores_budgets, rounding_errors(model)

    def column(value: float, slack: Floats, prices: Floats) -> list[Any]:
        cells: list[Any] = [value]
        for i, each in enumerate(model.constraints):
            used = each.use(float(slack[i]))
            style = WARNING if slack[i] < -noise[1 + i] else PLAIN
            cells += [(used * (abs(used) > noise[1 + i]), style), *[float(prices[i])] * priced]
        return cells

    names = [name for each in model.constraints for name in (each.signal, *["price"] * priced)]
    points = (
        {"target": gaps_of(timeline.phase).reference} if timeline.phase.regularisation.tau else {}
    )
    points["best"] = optimum(model)
    return {
        "": [model.objective.name, *names],
        "now": column(float(row["value"]), row["slack"], row["lambda"]),
        **{
            heading: column(model.objective.sign * float(at.value), at.slack, at.multipliers)
            for heading, at in points.items()
        },
    }


def _cost_of_friction(timeline: Timeline) -> list[str]:
    """How the regularised saddle point falls short of the optimum, in words; empty if τ = 0."""
    target = gaps_of(timeline.phase).reference
    has_friction = timeline.phase.regularisation.tau > 0
    return _shortfalls(timeline.run.model, target.value, target.slack) if has_friction else []


def _shortfalls(model: Model, value: float, slack: Floats) -> list[str]:
    """Phrases for a policy's worst violation and its value gap, such as `0.54 over budget` and `12%
    below the best`. `value` is the value of `model.reward`, which is maximised."""
    scale, noise, found = ErrorScale.relative(model), rounding_errors(model), []
    if (broken := slack < -noise[1:]).any():
        worst = np.argmin(broken * slack / scale.slack_unit)
        side = "over" if model.constraints[worst].sense == "<=" else "off"
        found.append(f"{readable(-slack[worst], digits=2)} {side} budget")
    if (loss := scale.best - value) > noise[0]:
        relative = scale.value_unit == abs(scale.best)
        size = readable(100 * loss / scale.value_unit if relative else loss, digits=2)
        side = "below" if model.objective.sign > 0 else "above"
        both = (readable(model.objective.sign * each, digits=3) for each in (value, scale.best))
        # A loss of over 100% is clearer as the two values.
        huge = relative and loss > scale.value_unit
        found.append(
            "at {}, against {} at best".format(*both)
            if huge
            else f"{size}{'%' * relative} {side} the best"
        )
    return found
