"""A policy as a table, as an array, and as words for one state.

The *process* is the model unrolled over its steps: under a horizon it has states and pairs for each
step, and otherwise it has the model's own.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx.export.table import Table, Tabular, end_to_end
from rlx.export.text import percent
from rlx.solvers.answer.folding import model_pairs
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError, listed

MOST_CELLS = 200_000_000
"""A policy as a dense array may take 1.6 GB."""


def action_name(model: Model, action: int | np.integer) -> str:
    """What people call an action: its label or, on a map, the name of its move, such as `left`."""
    label, layout = model.dynamics.action_labels[action], model.layout
    moves = layout.map.moves if layout and layout.map else {}
    return moves[label].name if label in moves else label


def action_phrase(model: Model, action: int | np.integer) -> str:
    """An action's name for a sentence, with the word "action" before it if it is only a number."""
    name = action_name(model, action)
    return name if any(letter.isalpha() for letter in name) else f"action {name}"


def label_column(labels: Labels, indices: Ints) -> NDArray[Any]:
    """The labels at these places, as Python's own strings, since pandas does not know NumPy's."""
    if len(indices) < len(labels):
        return Labels(labels.values[indices]).texts().astype(object)
    return labels.texts().astype(object)[indices]


def state_columns(model: Model, states: Ints) -> dict[str, Any]:
    """Table columns that name these states of the process: `state`, and for a horizon `step`."""
    step, state = np.divmod(states, model.dynamics.state_count)
    steps = {"step": step} if model.criterion.has_steps else {}
    return steps | {"state": label_column(model.dynamics.state_labels, state)}


def pair_columns(model: Model, pairs: Ints) -> dict[str, Any]:
    """Table columns that name these pairs of the process: `state_columns`, and `action`."""
    state, action = states_and_actions(model, pairs)
    return state_columns(model, state) | {
        "action": label_column(model.dynamics.action_labels, action)
    }


def states_and_actions(model: Model, pairs: Ints) -> tuple[Ints, Ints]:
    """The state of the process, and the action, of each of these pairs of the process."""
    states = model.stages.pairs.starts.searchsorted(pairs, "right") - 1
    return states, model.dynamics.action[model_pairs(model, pairs)]


def actions_in(model: Model, state: int) -> Ints:
    """The actions that are available in a state of the process, in the order of its pairs."""
    own = model.stages.pairs[state]
    return model.dynamics.action[model_pairs(model, np.arange(own.start, own.stop))]


def defined_pairs(model: Model, pairs: Ints) -> Ints:
    """These pairs of the process, without any whose state the model lacks at that step."""
    if model.dynamics.step is None:
        return pairs
    return pairs[model.process.defined[model.stages.pairs.owner[pairs]]]


@dataclass(frozen=True, eq=False)
class PolicyTable(Tabular):
    """One policy, with the model that names its states and actions."""

    model: Model
    policy: Floats
    """Each state-action pair's probability; under a horizon, step by step."""

    def table(self) -> Table:
        """A line for each action that is taken, in each state and under a horizon at each step."""
        pairs = defined_pairs(self.model, np.flatnonzero(self.policy))
        return pair_columns(self.model, pairs) | {"probability": self.policy[pairs]}

    def record(self) -> Mapping[str, Any]:
        return self.table()

    def matrix(self) -> Floats:
        """A row for each state and a column for each action, with 0 where one is unavailable.
        Under a horizon, one such matrix for each step."""
        dynamics, stages = self.model.dynamics, self.model.criterion.stages
        states, actions = dynamics.state_count, len(dynamics.action_labels)
        if stages * states * actions > MOST_CELLS:
            raise InputError(
                f"{stages * states:,} states by {actions:,} action names is too large for an "
                "array; table() lists only the actions that are taken."
            )
        matrix = np.zeros((stages, states, actions))
        pairs = defined_pairs(self.model, np.flatnonzero(self.policy))
        state, action = states_and_actions(self.model, pairs)
        matrix.reshape(-1, actions)[state, action] = self.policy[pairs]
        return matrix if self.model.criterion.has_steps else matrix[0]

    def text(self, state: int, name: Callable[[Model, int], str] = action_name) -> str:
        """What the policy does in a state, likeliest first: `up`, or `up (70%) or down (30%)`."""
        dynamics = self.model.dynamics
        if dynamics.terminal[state % dynamics.state_count]:
            return "(terminal)"
        chances = self.policy[self.model.stages.pairs[state]]
        actions = actions_in(self.model, state)
        used = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
        names = [name(self.model, action) for action in actions[used]]
        if len(names) == 1 or (np.ptp(chances[used]) == 0 and len(names) > 2):
            return listed(names, 5) + " evenly" * (len(names) > 1)
        choices = [f"{n} ({percent(p)})" for n, p in zip(names, chances[used], strict=True)]
        return " or ".join(choices) if len(choices) == 2 else listed(choices, 3)


@dataclass(frozen=True, eq=False)
class DrawTable(Tabular):
    """Policies of which one is drawn at the start, each with its chance."""

    parts: Sequence[tuple[float, PolicyTable]]

    def table(self) -> Table:
        return by_part([(weight, policy.table()) for weight, policy in self.parts])

    def record(self) -> Mapping[str, Any]:
        return self.table()

    def text(self, state: int) -> str:
        return " / ".join(policy.text(state) for _, policy in self.parts)


def by_part(parts: Sequence[tuple[float, Table]]) -> Table:
    """One table for a draw among policies: each policy's lines, with its number and weight."""
    tables = []
    for part, (weight, table) in enumerate(parts, 1):
        rows = len(next(iter(table.values())))
        tables.append({"part": np.full(rows, part), "weight": np.full(rows, weight), **table})
    return end_to_end(tables)
