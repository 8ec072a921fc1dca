"""The status line: the step, the verdict, and how good and how feasible the policy is."""

import math
from dataclasses import dataclass

import numpy as np

from rlx.export.text import number
from rlx.solvers.accuracy import Yardstick
from rlx.solvers.timeline import Timeline
from rlx.solvers.verdict import Verdict, verdict
from rlx.tui.kit.canvas import Canvas, Span, line_width
from rlx.tui.kit.styles import BAD, GOOD, MUTED, PLAIN, STRONG, WARNING

VERDICT_STYLES = {
    "starting": MUTED,
    "converging": GOOD,
    "converged": GOOD + STRONG,
    "oscillating": WARNING,
    "stalled": WARNING,
    "diverging": BAD + STRONG,
}

_ROUNDING = 1e-9


def verdict_of(timeline: Timeline) -> Verdict:
    leg = timeline.leg
    summary, yardstick = timeline.history.summary(), Yardstick.relative(leg.model)
    past, first_phi = summary.between(leg.start, timeline.t), float(summary.first["phi"][0])
    return verdict(past, timeline.row, yardstick, leg.values["tau"] > 0, first_phi)


@dataclass(frozen=True)
class Status:
    t: int
    verdict: Verdict
    values: tuple[str, ...]
    """How far the value is from the optimum, the fullest wording first."""
    feasibility: Span

    @classmethod
    def of(cls, timeline: Timeline) -> "Status":
        yardstick, row = Yardstick.relative(timeline.course.model), timeline.row
        value, slack = float(row["value"]), row["slack"]
        if not math.isfinite(value):
            return cls(
                timeline.t, "diverging", ("the numbers overflowed",), ("lower η, then r", BAD)
            )
        gap = value - yardstick.best
        relative = yardstick.value_unit == abs(yardstick.best)
        size = (
            f"{number(100 * abs(gap) / yardstick.value_unit, 3)}%"
            if relative
            else number(abs(gap), 3)
        )
        distance = (
            "at"
            if abs(gap) <= _ROUNDING * yardstick.value_unit
            else f"{size} {'above' if gap > 0 else 'below'}"
        )
        values: tuple[str, ...] = (
            f"value {number(value)} is {distance} the optimum {number(yardstick.best)}",
            f"value {distance} optimum",
            f"{distance} optimum",
        )
        feasibility = ("feasible", GOOD)
        if (slack < -_ROUNDING * yardstick.slack_unit).any():
            worst = -slack[np.argmin(slack / yardstick.slack_unit)]
            feasibility = (f"infeasible by {number(worst, 2)}", WARNING)
        judged = verdict_of(timeline)
        if judged == "converged" and timeline.leg.values["tau"] and distance != "at":
            values = (*(f"{each}, due to τ" for each in values), values[-1])
        return cls(timeline.t, judged, values, feasibility)

    def draw(self, canvas: Canvas, play_state: Span) -> None:
        for value in self.values:
            head: list[Span] = [(f"t = {self.t}", STRONG), play_state]
            parts = [
                *head,
                (self.verdict, VERDICT_STYLES[self.verdict]),
                (value, PLAIN),
                self.feasibility,
            ]
            line = [piece for part in parts for piece in (part, "  ")]
            if line_width(line[:-1]) <= canvas.width:
                break
        canvas.write(0, 0, line)
