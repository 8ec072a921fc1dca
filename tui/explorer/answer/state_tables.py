"""Tables of a model's states and of one state's actions. Only the rows on screen are computed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlx.drawing.marks import marks_of
from rlx.drawing.policy import ABSENT, TERMINAL, DrawnPolicy
from rlx.drawing.shading import VISITS, shading
from rlx.drawing.signals import pairs_at, signal_at
from rlx.export.text import Numeral, percent
from rlx.solvers.answer.losses import Losses
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import listed
from rlx.tui.kit.canvas import line_width
from rlx.tui.kit.styles import MUTED, PLAIN, STRONG
from rlx.tui.kit.table import Columns

_MOST_LISTED = 12
"""The most actions or next states listed in one cell. No pane is wide enough for more."""
_GAP, _NUMBER_WIDTH = 3, 7
"""The cells that a table needs between its columns, and for a usual number."""


@dataclass(frozen=True)
class LazyColumn:
    """A column whose cells are worked out only when they come on screen."""

    count: int
    cell: Callable[[int], Any]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, row: int) -> Any:
        return self.cell(row)


def state_title(model: Model, state: int, step: int) -> str:
    at_step = f" at step {step}" * model.criterion.has_steps
    return f"State {model.dynamics.state_labels[state]}{at_step}"


def own_pairs(model: Model, state: int, step: int) -> tuple[Ints, Ints]:
    """The pairs available in this state at this step, as indices in the model and the process."""
    _, pairs, at_step = pairs_at(model, np.array([state]), step)
    is_absent = not model.stages.is_uniform and not model.stages.has_rows[at_step[0]]
    count = 0 if is_absent or model.dynamics.terminal[state] else len(pairs)
    return pairs[:count], at_step[:count]


def no_actions(model: Model, state: int) -> str:
    """Why a state has no actions to list."""
    if model.dynamics.terminal[state]:
        return "This state is terminal: the episode ends here."
    return "The model does not have this state at this step."


def policy_by_state(policy: DrawnPolicy, values: dict[str, Floats], step: int) -> Columns:
    """A table of each state's actions, `values` and visits at one step.

    `values` holds further columns by heading, each indexed by the states of the process.
    """
    model, marks, visits = policy.model, marks_of(policy.model), shading(policy, VISITS)
    count = model.dynamics.state_count

    def action(state: int) -> Any:
        (likeliest,), _ = policy.likeliest(np.array([state]), step)
        if likeliest in (TERMINAL, ABSENT):
            return marks.name(likeliest), MUTED
        actions, chances = policy.ranked_actions(state, step)
        taken = zip(actions[chances > 0][:_MOST_LISTED], chances, strict=False)
        texts = (marks.name(it) + f" {percent(chance)}" * bool(chance < 1) for it, chance in taken)
        return ", ".join(texts), STRONG

    def share(state: int) -> Numeral:
        amount = float(visits.amounts(np.array([state]), step)[0])
        return Numeral("" if model.dynamics.terminal[state] else visits.text(amount, exact=True))

    return {
        "state": LazyColumn(count, model.dynamics.state_labels.__getitem__),
        "action": LazyColumn(count, action),
        **{name: each[step * count : (step + 1) * count] for name, each in values.items()},
        "visits": LazyColumn(count, share),
    }


def actions_by_loss(policy: DrawnPolicy, losses: Losses, state: int, step: int) -> Columns:
    """One state's actions from the best down, with the policy's chance of each, its Q and loss."""
    model = policy.model
    pairs, at_step = own_pairs(model, state, step)
    q, loss, _ = (each[at_step - model.stages.at(step).start] for each in losses.at(step))
    order = np.lexsort([-policy.chances[at_step], loss])
    actions, chances = model.dynamics.action[pairs[order]], policy.chances[at_step[order]]
    name = marks_of(model).name
    return {
        "action": LazyColumn(
            len(pairs), lambda i: (name(actions[i]), STRONG if chances[i] else PLAIN)
        ),
        "chance": LazyColumn(len(pairs), lambda i: Numeral(percent(chances[i]))),
        "priced Q" if model.constraints else "Q": model.objective.sign * q[order] + 0.0,
        "loss": loss[order],
    }


def roles(model: Model, reachable: Bools | None, state: int) -> str:
    """Whether the state is a start, terminal or unreachable. `reachable` is None until known."""
    holds = {
        "start": model.start[state] > 0 and model.start_name != "uniform",
        "terminal": model.dynamics.terminal[state],
        "unreachable": reachable is not None and not reachable[state],
    }
    return ", ".join(role for role, is_true in holds.items() if is_true)


def model_by_state(model: Model, reachable: Bools | None, step: int) -> Columns:
    dynamics, name = model.dynamics, marks_of(model).name

    def actions(state: int) -> str:
        return listed(map(name, dynamics.action[own_pairs(model, state, step)[0]]), _MOST_LISTED)

    return {
        "state": LazyColumn(dynamics.state_count, dynamics.state_labels.__getitem__),
        "": LazyColumn(dynamics.state_count, lambda state: (roles(model, reachable, state), MUTED)),
        "actions": LazyColumn(dynamics.state_count, actions),
    }


def next_states(model: Model, pair: int) -> tuple[Ints, Floats]:
    """Where a pair leads and with what chances, the likeliest first."""
    edges = model.dynamics.edges[pair]
    chances = model.dynamics.probability[edges]
    order = np.argsort(-chances, kind="stable")
    return model.dynamics.target[edges][order], chances[order]


def actions_with_outcomes(
    model: Model, signals: list[str], state: int, step: int, width: int
) -> Columns:
    """One state's actions, with their expected signals and as many next states as fit."""
    pairs, at_step = own_pairs(model, state, step)
    name, labels = marks_of(model).name, model.dynamics.state_labels
    if not len(pairs):
        return {}

    taken = max(len("action"), marks_of(model).name_width) + _GAP
    room = width - taken - sum(max(len(signal), _NUMBER_WIDTH) + _GAP for signal in signals)

    def next_states_text(row: int) -> str:
        targets, chances = next_states(model, pairs[row])
        ways = zip(targets[:_MOST_LISTED], chances, strict=False)
        texts = [labels[to] + f" ({percent(p)})" * (len(targets) > 1) for to, p in ways]
        while True:
            rest = len(targets) - len(texts)
            text = ", ".join(texts) + f" and {rest:,} more" * bool(rest)
            if len(texts) == 1 or line_width(text) <= room:
                return text
            texts.pop()

    # The fixed headings end in a space, so that they cannot collide with a signal's name.
    return {
        "action ": LazyColumn(
            len(pairs), lambda i: (name(model.dynamics.action[pairs[i]]), STRONG)
        ),
        **{signal: signal_at(model, signal, pairs, at_step) for signal in signals},
        "next state ": LazyColumn(len(pairs), next_states_text),
    }
