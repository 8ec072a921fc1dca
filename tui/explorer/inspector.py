"""This step's arithmetic: the selected state's actions, and each multiplier's update."""

from collections.abc import Callable

import numpy as np

from rlx.drawing.marks import marks_of
from rlx.exploration.timeline import Timeline
from rlx.export.text import number
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.support.arrays import Floats
from rlx.solvers.theory.inspection import Inspection
from rlx.tui.kit.canvas import Line, Span, line_width, tabulated, wrapped
from rlx.tui.kit.styles import MUTED, STRONG


def inspect(
    timeline: Timeline, found: Inspection, state: int, stage: int
) -> tuple[str, Callable[[int], list[Line]]]:
    """A heading, and the text for any width."""
    model = timeline.run.model
    dynamics = model.dynamics
    pairs = model.problem.pairs[stage * dynamics.state_count + state]
    columns = _columns(timeline, found, pairs)
    name = marks_of(model).name
    actions = [name(each)[:12] for each in dynamics.action[model.stages.model_pair[pairs]]]
    remark, updates = _remark(timeline, found), _updates(timeline, found)

    def table(digits: int, gap: int) -> list[Line]:
        rows: list[list[Span]] = [[(heading, MUTED) for heading in ("", *columns)]]
        for action, *numbers in zip(actions, *columns.values(), strict=True):
            rows.append([(action, STRONG), *(number(each, digits) for each in numbers)])
        return tabulated(rows, "<>", gap)

    def lines(width: int) -> list[Line]:
        for digits, gap in ((6, 2), (5, 2), (4, 2), (4, 1), (3, 1), (2, 1)):
            text = table(digits, gap)
            if max(map(line_width, text)) <= width:
                break
        text += wrapped(remark, width, MUTED) if remark else []
        for heading, formula in updates:
            text += ["", heading, *wrapped(formula, width)]
        return text

    place = f"in state {dynamics.state_labels[state]}"
    if (stages := model.criterion.stages) > 1:
        place += f", at step {stage} of 0–{stages - 1} (< >)"
    return f"Step {timeline.t} → {timeline.t + 1} {place}", lines


@np.errstate(all="ignore")
def _columns(timeline: Timeline, found: Inspection, pairs: slice) -> dict[str, Floats]:
    phase, step = timeline.phase, timeline.step
    columns = {"π_t": step.truth.policy[pairs]}
    if phase.config.is_exact and (phase.model.constraints or phase.tau_at(timeline.t)):
        columns["Q_r"] = found.reward[pairs]
        if phase.model.constraints:
            columns["λ·Q_g"] = found.price[pairs]
        if phase.tau_at(timeline.t):
            columns["τ·Q_H"] = found.entropy[pairs]
    columns["Q"] = found.reward[pairs] + found.price[pairs] + found.entropy[pairs]
    for heading, known in (("est. Q", found.estimate), ("fit", found.fit), ("tried", found.tried)):
        if known is not None:
            columns[heading] = known[pairs]
    columns["π_t+1"] = np.exp(step.following.state.log_policy[pairs])
    columns["π*"] = gaps_of(phase).reference.policy[pairs]
    return columns


def _remark(timeline: Timeline, found: Inspection) -> str:
    """How far what the method is told lies from the truth, over the whole model."""
    sentences, sign = [], timeline.run.model.objective.sign
    if timeline.config.feedback.is_sampled:
        true, told = (
            number(sign * each[0], 4) for each in (timeline.step.truth.totals, found.totals)
        )
        samples = f"{timeline.step.following.experience.samples:,.0f}"
        sentences.append(
            f"The value is {true}, and is estimated as {told} after {samples} samples."
        )
    if timeline.config.features:
        sentences.append(f"The fit misses {timeline.row['misfit']:.1%} of the advantage.")
    return " ".join(sentences)


def _updates(timeline: Timeline, found: Inspection) -> list[tuple[Line, str]]:
    phase, step = timeline.phase, timeline.step
    updates: list[tuple[Line, str]] = []
    for i, constraint in enumerate(phase.model.constraints):
        slack, best = float(step.truth.slack[i]), gaps_of(phase).reference.multipliers[i]
        facts = {"uses": constraint.use(slack), "slack": slack, "λ*": best}
        if phase.config.feedback.is_sampled:
            facts = {"slack": slack, "est.": found.totals[1 + i], "λ*": best}
        listed = " · ".join(f"{name} {number(each, 4)}" for name, each in facts.items())
        following, formula = number(step.following.state.multipliers[i]), found.formulas[i]
        text = f"λ ← {formula} = {following}" if formula else f"λ ← {following}"
        bound = f"{constraint.signal} {constraint.sense} {number(constraint.budget, 4)}"
        updates.append(([(bound, STRONG), (f"  {listed}", MUTED)], text))
    return updates
