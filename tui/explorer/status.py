"""How a run is doing: a sentence for the status line, and the numbers of the Progress pane."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.style import Style

from rlx.exploration.timeline import Timeline
from rlx.export.standing import standing
from rlx.solvers.metrics.error import ErrorScale, rounding_errors
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.reference import optimum
from rlx.solvers.theory.verdict import Verdict, verdict
from rlx.tui.explorer.inspector import action_names, pairs_of, quantity_columns, step_display
from rlx.tui.kit.canvas import Canvas, Line, Span, line_width, shortened, tabulated, wrapped
from rlx.tui.kit.numbers import Precision, readable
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

_PRICE = "price λ"
_ROWS_FOR_MEANINGS = 12
_MEANINGS = {
    "now": "now: the policy at this step.",
    "target": "target: the saddle π*_τ, for which the method is heading.",
    "best": "best: the exact optimum π*.",
    "price": "price λ: the reward that the method charges for using one unit of a budget.",
}


def verdict_of(timeline: Timeline) -> Verdict:
    """Judges the steps since the parameters last changed."""
    phase = timeline.phase
    summary = timeline.history.summary()
    past, first_phi = summary.between(phase.start, timeline.t), float(summary.first["phi"][0])
    return verdict(phase, past.low, past.high, timeline.row, first_phi)


def verdict_word(timeline: Timeline, judged: Verdict) -> tuple[str, Style]:
    """A run that heads for a target other than the optimum is not shown in green."""
    if judged in ("converging", "converged") and cost_of_friction(timeline):
        return ("settled", WARNING) if judged == "converged" else (judged, PLAIN)
    return "too early to judge" if judged == "too early" else judged, _VERDICT_STYLES[judged]


def cost_of_friction(timeline: Timeline) -> list[str]:
    """How the saddle π*_τ falls short of the optimum: `0.54 over budget`, `12% below the best`.

    It is empty for a run that heads for the optimum itself.
    """
    phase, model = timeline.phase, timeline.run.model
    if not phase.regularisation.tau:
        return []
    target, scale, noise = (
        gaps_of(phase).reference,
        ErrorScale.relative(model),
        rounding_errors(model),
    )
    costs = []
    if (broken := target.slack < -noise[1:]).any():
        worst = np.argmin(broken * target.slack / scale.slack_unit)
        side = "over" if model.constraints[worst].sense == "<=" else "off"
        costs.append(f"{readable(-target.slack[worst], digits=2)} {side} budget")
    if (loss := scale.best - target.value) > noise[0]:
        relative = scale.value_unit == abs(scale.best)
        size = readable(100 * loss / scale.value_unit if relative else loss, digits=2)
        side = "below" if model.objective.sign > 0 else "above"
        costs.append(f"{size}{'%' * relative} {side} the best")
    return costs


@dataclass(frozen=True)
class RunStatus:
    t: int
    verdict: tuple[str, Style]
    endings: tuple[str, ...]
    """Ways to go on from the verdict, from the fullest to the shortest."""

    @classmethod
    def of(cls, timeline: Timeline) -> "RunStatus":
        t, now = timeline.t, standing(timeline.run.model, timeline.row)
        if now is None:
            advice = ": the numbers overflowed; lower the step η, then press r"
            return cls(t, ("diverging", BAD + STRONG), (advice, ": the numbers overflowed"))
        if not t:
            return cls(t, ("", PLAIN), ("press n for one step of the method, or space to play",))
        judged, costs = verdict_of(timeline), cost_of_friction(timeline)
        word = verdict_word(timeline, judged)
        if costs and judged in ("converging", "converged"):
            held = [
                f" on a target that {cause} holds {cost}"
                for cost in (" and ".join(costs), costs[0])
                for cause in ("friction τ", "τ")
            ]
            advised = [f"{held[0]}; newton-pd (m) reaches the optimum"] * (judged == "converged")
            return cls(t, word, (*advised, *held, " on its target"))
        where = f"{now.distance} the optimum"
        budgets = f", {now.feasibility}" * bool(timeline.run.model.constraints)
        return cls(
            t, word, (f": the policy is {where}{budgets}", f": {where}{budgets}", f": {where}", "")
        )

    def draw(self, canvas: Canvas, play_state: Span) -> None:
        head: list[Span] = [(f"t = {self.t}", STRONG), "  ", play_state, (" · ", MUTED)]
        lines = [[*head, self.verdict, ending] for ending in self.endings]
        canvas.write(0, 0, next((x for x in lines if line_width(x) <= canvas.width), lines[-1]))


@dataclass(frozen=True)
class RunProgress:
    """The policy's totals and prices, beside those of the run's target and of the optimum."""

    rows: list[tuple[str, Style, float, float, float]]
    """A name, the style of the present number, and the number now, at the target and at best."""
    has_target: bool
    remark: str
    state_table: Columns
    """What a classical method keeps for the actions of the selected state."""

    @classmethod
    def of(cls, timeline: Timeline, state: int, stage: int) -> "RunProgress":
        model, row, method = timeline.run.model, timeline.row, timeline.config.method
        target, best = gaps_of(timeline.phase).reference, optimum(model)
        sign, noise = model.objective.sign, rounding_errors(model)
        rows = [
            (
                model.objective.name,
                PLAIN,
                float(row["value"]),
                sign * target.value,
                sign * best.value,
            )
        ]
        for i, each in enumerate(model.constraints):
            now, aim, ideal = (
                each.use(float(x[i])) for x in (row["slack"], target.slack, best.slack)
            )
            style = WARNING if row["slack"][i] < -noise[1 + i] else PLAIN
            prices = float(row["lambda"][i]), target.multipliers[i], best.multipliers[i]
            rows.append((each.signal, style, now, aim, ideal))
            rows += [] if method.ignores_budgets else [(_PRICE, PLAIN, *prices)]
        remarks = ["It ignores budgets."] * (method.ignores_budgets and bool(model.constraints))
        if model.log is not None:
            remarks.append("These take the log's frequencies for the truth.")
        if timeline.config.feedback.is_sampled:
            remarks.append(f"{float(row['samples']):,.0f} samples drawn.")
        if costs := cost_of_friction(timeline):
            remarks.append(f"Friction τ holds the target {', '.join(costs)}.")
        has_target = timeline.phase.regularisation.tau > 0
        pairs = pairs_of(model, state, stage)
        table: dict[str, Any] = {}
        if columns := quantity_columns(step_display(timeline.phase, timeline.step), pairs):
            heading = shortened(f"state {model.dynamics.state_labels[state]}", 12)
            table = {heading: action_names(model, pairs), **dict(list(columns.items())[:2])}
        return cls(rows, has_target, " ".join(remarks), table)

    def draw(self, canvas: Canvas) -> None:
        body = canvas.inside()
        lines = self._table(body.width)
        of_state = table_lines(self.state_table, body.width, least_width=body.width)
        cut = len(lines) + len(of_state) > body.height
        canvas.framed("Progress", foot="more in One step" if cut else "")
        meanings = [text for heading, text in _MEANINGS.items() if self._shows(heading)]
        parts = [
            of_state[: max(0, body.height - len(lines))],
            wrapped(self.remark, body.width, MUTED) if self.remark else [],
            wrapped("\n".join(meanings), body.width, MUTED)
            if body.height > _ROWS_FOR_MEANINGS
            else [],
        ]
        gap = [""] * (len(lines) + sum(len(part) + 1 for part in parts[:2] if part) <= body.height)
        for part in parts:
            if part and len(lines) + len(gap) + len(part) <= body.height:
                lines += [*gap, *part]
        body.write_lines(lines)

    def _shows(self, heading: str) -> bool:
        return {"target": self.has_target, "price": any(row[0] == _PRICE for row in self.rows)}.get(
            heading, True
        )

    def _table(self, width: int) -> list[Line]:
        headings = ["now", "target", "best"] if self.has_target else ["now", "best"]
        if Precision.is_full:
            return [
                line
                for name, style, now, *_ in self.rows
                for line in ([(name, MUTED)], [(readable(now), style)])
            ]
        for digits, gap, longest in ((4, 2, 12), (3, 2, 10), (3, 2, 6), (3, 1, 6), (2, 1, 5)):
            table: list[list[Span]] = [[(each, MUTED) for each in ("", *headings)]]
            for name, style, now, target, best in self.rows:
                others = (target, best) if self.has_target else (best,)
                size = max(map(abs, (now, *others)))
                now_text, *texts = (readable(x, size, digits) for x in (now, *others))
                name = "price" if name == _PRICE and longest < len(name) else name
                table.append([(shortened(name, longest), MUTED), (now_text, style), *texts])
            lines = tabulated(table, "<>", gap, width)
            if max(map(line_width, lines)) <= width:
                break
        return lines
