"""Finds the signal that a user names in an objective or a budget.

A name is one of the model's own signals, `steps`, a terminal state, or a weighted sum of these.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from rlx.instances.numbering import label_text
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.problem.constraint import LARGEST_MAGNITUDE
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, quoted, unknown_name

STEPS = "steps"
"""The signal that is 1 at every step until the episode ends."""

_NUMBER = r"(?:\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d+)?"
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
    terms = _terms(name, model.all_signals)
    if terms == [(1.0, name)]:
        raise unknown_name("signal", name, [*model.all_signals, STEPS, *endings[:_MOST_SUGGESTED]])
    return _with_sum(model, name, terms, until), name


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


def _terms(text: str, signals: Iterable[str]) -> list[tuple[float, str]]:
    """The weight and the name of each term of a sum such as `50000*qaly - cost/2`."""
    # The model's own names are tried first, since they may hold any of the operators.
    names = "|".join([*map(re.escape, sorted(signals, key=len, reverse=True)), r"[^-+*/]+?"])
    term = re.compile(
        rf"\s*([-+]?)\s*(?:({_NUMBER})\s*[*×]\s*)?({names})"
        rf"(?:\s*[*×]\s*({_NUMBER}))?(?:\s*/\s*({_NUMBER}))?\s*(?=[-+]|\Z)",
        re.IGNORECASE,
    )
    terms, at = [], 0
    while at < len(text) or not terms:
        if not (found := term.match(text, at)):
            raise _no_sum(text)
        sign, before, name, after, divisor = found.groups()
        try:
            weight = float(sign + (before or "1")) * float(after or 1) / float(divisor or 1)
        except (ValueError, ZeroDivisionError):
            raise _no_sum(text) from None
        terms.append((weight, name))
        at = found.end()
    return terms


def _no_sum(text: str) -> InputError:
    return InputError(
        f"{quoted(text)} is neither a signal nor a weighted sum of signals, such as "
        "'50000*qaly - cost'."
    )


def _with_sum(
    model: Model, text: str, terms: list[tuple[float, str]], until: Collection[str]
) -> Model:
    weights = []
    for weight, name in terms:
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
