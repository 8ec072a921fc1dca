"""The text of the Inspect view: one step's arithmetic in one state, and each multiplier's update.

A pair is a state-action pair, a stage is a step of a finite horizon, and a price is a Lagrange
multiplier λ.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from rlx.drawing.marks import marks_of
from rlx.exploration.timeline import Timeline
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.problem.model import Model
from rlx.solvers.running.loop import Step
from rlx.solvers.running.phase import Phase
from rlx.solvers.support.arrays import Floats
from rlx.solvers.theory.display import ActionBackup, Display, display
from rlx.solvers.theory.inspection import inspection
from rlx.tui.explorer.budgets import SENSE_SIGNS
from rlx.tui.kit.canvas import Line, Span, line_width, tabulated, wrapped
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.styles import GOOD, MUTED, STRONG
from rlx.tui.kit.table import table_lines

_MOST_ACTIONS, _MOST_SUCCESSORS = 50, 4

T = TypeVar("T")


def _cached_per_step(compute: Callable[[Phase, Step], T]) -> Callable[[Phase, Step], T]:
    """Cache `compute` for the latest step, so that selecting another state recomputes nothing."""
    last: list[tuple[Step, T]] = []

    def kept(phase: Phase, step: Step) -> T:
        if not last or last[0][0] is not step:
            last[:] = [(step, compute(phase, step))]
        return last[0][1]

    return kept


step_display, _step_inspection = _cached_per_step(display), _cached_per_step(inspection)


def action_names(model: Model, pairs: slice) -> list[str]:
    """The names of the actions of some pairs of `model.stages`, as the drawing gives them."""
    return list(map(marks_of(model).name, model.dynamics.action[model.stages.model_pair[pairs]]))


def pairs_of(model: Model, state: int, stage: int) -> slice:
    """The slice of `model.stages` pairs of a state at a stage, cut to `_MOST_ACTIONS`."""
    pairs = model.stages.pairs[stage * model.dynamics.state_count + state]
    return slice(pairs.start, min(pairs.stop, pairs.start + _MOST_ACTIONS))


def quantity_columns(shown: Display, pairs: slice) -> dict[str, Floats]:
    """Table columns of the method's per-pair quantities, such as Q, each beside its optimum."""
    columns = {}
    for each in shown.quantities.values():
        if each.by == "pair":
            columns[each.symbol] = each.numbers[pairs]
            if each.optimal is not None:
                columns[f"{each.symbol}*"] = each.optimal[pairs]
    return columns


def arithmetic(
    timeline: Timeline, state: int, stage: int
) -> tuple[str, Callable[[int], list[Line]]]:
    """The title of the step's arithmetic, and a function that lays its text out for a width."""
    model, shown = timeline.run.model, step_display(timeline.phase, timeline.step)
    pairs, index = pairs_of(model, state, stage), stage * model.dynamics.state_count + state
    actions, backups = action_names(model, pairs), shown.backups(index)[:_MOST_ACTIONS]
    own = quantity_columns(shown, pairs) if shown.quantities else _q_columns(timeline, pairs)
    table = {"action": actions, "π now": timeline.step.truth.policy[pairs], **own}
    with np.errstate(all="ignore"):
        table["π next"] = np.exp(timeline.step.following.state.log_policy[pairs])
    target = "π target" if timeline.phase.regularisation.tau else "π best"
    table[target] = gaps_of(timeline.phase).reference.policy[pairs]
    remark = _value_remark(shown, backups, index) if backups else _remark(timeline, shown)
    updates = [] if timeline.config.method.ignores_budgets else _price_updates(timeline)

    def lines(width: int) -> list[Line]:
        text = wrapped(shown.formula, width, STRONG) if shown.formula else []
        text += (
            _backup_lines(model, actions, backups, width) if backups else table_lines(table, width)
        )
        text += wrapped(remark, width, MUTED) if remark else []
        for heading, formula in updates:
            text += ["", heading, *wrapped(formula, width)]
        return text

    place = f"in state {model.dynamics.state_labels[state]}"
    if (stages := model.criterion.stages) > 1:
        place += f", at step {stage} of 0–{stages - 1} (< >)"
    return f"Step {timeline.t} → {timeline.t + 1} {place}", lines


def _backup_lines(
    model: Model, actions: list[str], backups: list[ActionBackup], width: int
) -> list[Line]:
    """Each action's Bellman backup. The next states are named if there is room."""

    def sum_text(each: ActionBackup, named: bool) -> str:
        order = np.argsort(-each.chances, kind="stable")
        terms = [
            f"{readable(each.chances[i], digits=3)}·" * bool(each.chances[i] < 1)
            + (
                f"V({model.dynamics.state_labels[each.next_states[i]]})"
                if named
                else _factor(each.values[i])
            )
            for i in order[:_MOST_SUCCESSORS]
        ]
        ahead = " + ".join(terms + ["…"] * (len(order) > _MOST_SUCCESSORS)) or "0"
        ahead = f"({ahead})" if len(order) > 1 else ahead
        return f"{readable(each.reward)} + {readable(each.discount)}·{ahead}"

    # Write each sum with state names and then numbers, with numbers only, or not at all.
    for ways in ((True, False), (False,), ()):
        rows: list[list[Span]] = [
            [
                (action, STRONG),
                *(f"{'= ' * bool(i)}{sum_text(each, named)}" for i, named in enumerate(ways)),
                f"= {readable(each.q)}",
                ("best" * each.is_best, GOOD),
            ]
            for action, each in zip(actions, backups, strict=True)
        ]
        if max(map(line_width, lines := tabulated(rows, "<", 1))) <= width:
            break
    return lines


def _factor(value: float) -> str:
    text = readable(value, digits=3)
    return f"({text})" if value < 0 else text


def _value_remark(shown: Display, backups: list[ActionBackup], state: int) -> str:
    values, best = shown.quantities["values"], [each.q for each in backups if each.is_best]
    text = f"V is {readable(values.numbers[state])} here"
    text += f", and its backup is {readable(best[0])}." if best else "."
    if values.optimal is not None:
        text += f" The optimal V* is {readable(values.optimal[state])}."
    return text


@np.errstate(all="ignore")
def _q_columns(timeline: Timeline, pairs: slice) -> dict[str, Floats]:
    """A primal-dual method's columns: the exact Q, its terms, and any estimate or fit of it."""
    phase, found = timeline.phase, _step_inspection(timeline.phase, timeline.step)
    parts = {"Q_r": found.reward[pairs]}
    if phase.model.constraints:
        parts["+ λ·Q_g"] = found.price[pairs]
    if phase.tau_at(timeline.t):
        parts["+ τ·Q_H"] = found.entropy[pairs]
    total = found.reward[pairs] + found.price[pairs] + found.entropy[pairs]
    columns = parts | {"= Q": total} if phase.config.is_exact and len(parts) > 1 else {"Q": total}
    feedback = {"estimate": found.estimate, "fit": found.fit, "tried": found.tried}
    return columns | {name: each[pairs] for name, each in feedback.items() if each is not None}


def _remark(timeline: Timeline, shown: Display) -> str:
    """The note under the table: what the columns mean, and the error of any estimate or fit."""
    if shown.quantities:
        by_pair = (each for each in shown.quantities.values() if each.by == "pair")
        return " ".join(f"{it.symbol}: {it.title}." for it in by_pair if it.symbol not in it.title)
    config, sign = timeline.config, timeline.run.model.objective.sign
    sentences = [
        "Q is an action's value: Q_r for the reward, Q_g for the budgets, Q_H for the entropy.",
        "Its chance π grows if its Q is higher than the others'.",
    ]
    if config.feedback.is_sampled:
        estimate = _step_inspection(timeline.phase, timeline.step).totals[0]
        sentences.append(
            f"The value is {readable(sign * timeline.step.truth.totals[0])}, and is estimated as "
            f"{readable(sign * estimate)} after {timeline.step.samples_after:,.0f} samples."
        )
    if config.features:
        sentences.append(f"The fit misses {timeline.row['misfit']:.1%} of the advantage.")
    return " ".join(sentences)


def _price_updates(timeline: Timeline) -> list[tuple[Line, str]]:
    """For each constraint, a heading with its value and slack, and λ's update in numbers."""
    phase, step = timeline.phase, timeline.step
    updates: list[tuple[Line, str]] = []
    for i, constraint in enumerate(phase.model.constraints):
        found, slack = _step_inspection(phase, step), float(step.truth.slack[i])
        size = abs(constraint.budget)
        used = readable(constraint.use(slack), size)
        facts = f"The policy has {used}, so the slack is {readable(slack, size)}"
        if phase.config.feedback.is_sampled:
            facts += f", estimated as {readable(found.totals[1 + i], size)}"
        following, formula = readable(step.following.state.multipliers[i]), found.formulas[i]
        bound = f"{constraint.signal} {SENSE_SIGNS[constraint.sense]} {readable(constraint.budget)}"
        text = f"λ ← {formula} = {following}" if formula else f"λ ← {following}"
        updates.append(([(bound, STRONG), (f"  {facts}.", MUTED)], text))
    return updates
