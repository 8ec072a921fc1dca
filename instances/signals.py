"""Finds the signal that a user names in an objective or a budget.

A name is one of the model's own signals, `steps`, a terminal state, or a weighted sum of these.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rlx.instances.numbering import label_text
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.problem.constraint import LARGEST_MAGNITUDE
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, quoted, unknown_name
from rlx.solvers.support.expression import Expression

STEPS = "steps"
"""The signal that is 1 at every step until the episode ends."""

_MOST_SUGGESTED = 12
"""How many terminal states a message offers as signals."""


def with_signal(model: Model, name: str, until: Collection[str] = ()) -> tuple[Model, str]:
    """The model with the signal that `name` stands for, and that signal's name in the model.

    The states in `until` count as terminal.
    """
    name = label_text(name)
    if own := _spelling(name, model.all_signals) or _spelling(name.strip(), model.all_signals):
        return model, own
    for column, why in model.left_out.items():
        if column.casefold() == name.casefold():
            raise InputError(f"{quoted(column)} is not a signal: {why}.")
    name, dynamics = name.strip(), model.dynamics
    endings = [*until, *dynamics.state_labels.texts()[dynamics.terminal].tolist()]
    if name.casefold() == STEPS:
        return _added(model, STEPS, step_counts(dynamics)), STEPS
    if state := _spelling(name, endings):
        return _with_entering(model, state), state
    if not any(operator in name for operator in "+-*/"):
        raise unknown_name("signal", name, [*model.all_signals, STEPS, *endings[:_MOST_SUGGESTED]])
    return _with_sum(model, name, until), name


def step_counts(dynamics: Dynamics) -> Floats:
    """The signal `steps`, by pair."""
    return dynamics.pairs.spread(~dynamics.terminal).astype(float)


def _spelling(name: str, known: Collection[str]) -> str | None:
    """The known name that is meant, which may be in another letter case."""
    if name in known:
        return name
    alike = {each for each in known if each.casefold() == name.casefold()}
    return alike.pop() if len(alike) == 1 else None


def _with_entering(model: Model, label: str) -> Model:
    """With a signal that is 1 on entering this state."""
    state, branches = model.dynamics.state_labels.index(label), model.all_branches()
    enters = (branches.target == state) & branches.of_pair.spread(branches.state != state)
    by_branch = enters.astype(float)
    return _added(model, label, branches.of_pair.sum(branches.probability * by_branch), by_branch)


def _with_sum(model: Model, text: str, until: Collection[str]) -> Model:
    """With a signal such as `50000*qaly - cost`, whose name is that text."""
    weights = []
    for name, weight in Expression(text).weights().items():
        model, name = with_signal(model, name, until)
        weights.append((weight, name))
    with np.errstate(over="ignore", invalid="ignore"):
        by_pair = np.sum([weight * model.all_signals[name] for weight, name in weights], axis=0)
    if not (np.abs(by_pair) <= LARGEST_MAGNITUDE).all():
        raise InputError(f"{quoted(text)} must stay within ±{LARGEST_MAGNITUDE:g}.")
    if model.branches is None or all(name not in model.branches.signals for _, name in weights):
        return _added(model, text, by_pair)
    branches = model.all_branches()
    parts = [
        weight * branches.signals.get(name, branches.of_pair.spread(model.all_signals[name]))
        for weight, name in weights
    ]
    return _added(model, text, by_pair, np.sum(parts, axis=0))


def _added(model: Model, name: str, by_pair: Floats, by_branch: Floats | None = None) -> Model:
    branches = model.branches
    if by_branch is not None:
        branches = model.all_branches()
        branches = replace(branches, signals={**branches.signals, name: by_branch})
    return replace(model, signals={**model.signals, name: by_pair}, branches=branches)
