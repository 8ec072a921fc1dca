"""Finds the signal that a user names in an objective or a budget.

A name is one of the model's own signals, `steps`, a terminal state, or a weighted sum of these.
"""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rlx.instances.names import spelling, without_unit
from rlx.instances.numbering import common_keys, label_text
from rlx.solvers.mdp.dynamics import EVERY_STEP, Dynamics
from rlx.solvers.problem.constraint import LARGEST_MAGNITUDE
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.timing import StepAmounts
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, option, quoted, unknown_name
from rlx.solvers.support.expression import Expression, names_in

STEPS = "steps"
"""The signal that is 1 at every step until the episode ends."""

_MOST_SUGGESTED = 12
"""How many terminal states a message offers as signals."""


class _Signal(NamedTuple):
    """All that a model holds about one signal. None stands for a part that it lacks.

    `by_branch` is for each outcome of a pair, `flow` is per unit of time for each pair, and
    `by_record` is for each record of a log.
    """

    by_pair: Floats
    by_branch: Floats | None = None
    by_step: StepAmounts | None = None
    flow: Floats | None = None
    terminal_values: Floats | None = None
    by_record: Floats | None = None


def with_signal(model: Model, name: str, until: Collection[str] = ()) -> tuple[Model, str]:
    """The model with the signal that `name` stands for, and that signal's name in the model.

    The states in `until` count as terminal.
    """
    name = label_text(name)
    if own := spelling(name, model.all_signals) or spelling(name.strip(), model.all_signals):
        return model, own
    for column, why in model.left_out.items():
        if column.casefold() == name.casefold():
            raise InputError(f"{quoted(column)} is not a signal: {why}.")
    name, dynamics = name.strip(), model.dynamics
    endings = [*until, *dynamics.state_labels.texts()[dynamics.terminal].tolist()]
    if name.casefold() == STEPS:
        return _with_stored(model, STEPS, _constant(model, 1.0)), STEPS
    if state := spelling(name, endings):
        is_there = dynamics.state_labels.texts() == state
        return _with_stored(
            model, state, _constant(model, 0.0)._replace(terminal_values=1.0 * is_there)
        ), state
    if not _is_sum(name):
        raise unknown_name("signal", name, [*model.all_signals, STEPS, *endings[:_MOST_SUGGESTED]])
    return _with_sum(model, name, until), name


def with_terminal_values(model: Model, name: str, values: Floats) -> Model:
    """The model with these values, by state, for a signal. A new signal pays nothing else."""
    if not (np.abs(values) <= LARGEST_MAGNITUDE).all():
        raise InputError(f"A terminal value must be a number within ±{LARGEST_MAGNITUDE:g}.")
    signal = (
        _signal(model, name)
        if name in model.all_signals
        else _constant(model, float(name == STEPS))
    )
    return _with_sums_renewed(
        _with_stored(model, name, signal._replace(terminal_values=values)), name
    )


def with_objective_values(model: Model, values: Floats | None) -> Model:
    """The model with terminal values that belong to its objective, whichever signal that is.

    They are added to that signal's own terminal values. `without_objective_values` undoes this.
    """
    if values is None:
        return model
    name = model.objective.name
    total = values + model.timing.terminal_values.get(name, 0.0)
    model = with_terminal_values(model, name, total)
    return replace(model, timing=replace(model.timing, objective_values=values))


def without_objective_values(model: Model) -> Model:
    """The inverse of `with_objective_values`, for a model whose objective is about to change."""
    timing, name = model.timing, model.objective.name
    if timing.objective_values is None:
        return model
    rest = timing.terminal_values.get(name, 0.0) - timing.objective_values
    signal = _signal(model, name)._replace(terminal_values=rest if rest.any() else None)
    model = replace(model, timing=replace(timing, objective_values=None))
    return _with_sums_renewed(_with_stored(model, name, signal), name)


def with_start_counted(model: Model) -> Model:
    """The model in which an episode that starts among a label's states has reached that label.

    A label here names a group of states, as in a DRN file, and has a signal for reaching them. This
    changes only the labels that the question uses, or that an earlier question has changed.
    """
    asked = [model.objective.name, *(each.signal for each in model.constraints)]
    asked += [name for text in filter(_is_sum, asked) for name in names_in(text)]
    for label, states in model.groups.items():
        name = f"{label}.label" if f"{label}.label" in model.all_signals else label
        counts_start = bool(model.start[states].any()) and (name in asked or label in model.until)
        values = model.timing.terminal_values.get(name)
        if name in model.all_signals and (counts_start or values is not None):
            inside = np.bincount(states, minlength=model.dynamics.state_count).astype(float)
            if values is None or np.array_equal(values, inside):  # Keep the user's own values.
                signal = _reaching(model, label, inside, counts_start)
                model = _with_sums_renewed(_with_stored(model, name, signal), name)
    return model


def _reaching(model: Model, label: str, inside: Floats, counts_start: bool) -> _Signal:
    """The signal that is 1 on entering the states where `inside` is 1, and perhaps at the start.

    Write f for `inside`. Along any episode s₀, …, s_T, telescoping gives
    f(s₀) = Σ γᵗ (f(sₜ) − γ f(sₜ₊₁)) + γᵀ f(s_T). So to count the start, each transition also pays
    f(sₜ) − γ f(sₜ₊₁), and f becomes the terminal value.
    """
    criterion, terminal, branches = model.criterion, model.dynamics.terminal, model.all_branches()
    here, there = branches.of_pair.spread(inside[branches.state]), inside[branches.target]
    amounts, values = there * (1 - here), None
    if counts_start and not criterion.is_rate:
        if criterion.ends_in_closed_classes and inside[~terminal].any():
            raise InputError(
                f"The start is among the states labelled {quoted(label)}. For the chance of "
                f"reaching them, add {option('until', label)}."
            )
        goes_on = branches.of_pair.spread(~terminal[branches.state])
        amounts, values = amounts + goes_on * (here - criterion.gamma * there), inside
    by_pair = branches.of_pair.sum(branches.probability * amounts)
    return _Signal(by_pair, amounts, terminal_values=values)


def step_counts(dynamics: Dynamics) -> Floats:
    """The signal `steps`, by pair."""
    return dynamics.pairs.spread(~dynamics.terminal).astype(float)


def _is_sum(text: str) -> bool:
    return any(operator in text for operator in "+-*/−×·")


def _constant(model: Model, amount: float) -> _Signal:
    """The same amount at every step."""
    by_record = np.full(len(model.log.state), amount) if model.log else None
    return _Signal(amount * step_counts(model.dynamics), by_record=by_record)


def _with_sum(model: Model, text: str, until: Collection[str] = ()) -> Model:
    """The model with a new signal for the weighted sum `text`, such as `50000*qaly - cost`."""
    weights, signals = [], []
    try:
        terms = Expression(_with_names_quoted(text, model.all_signals)).weights()
    except InputError as error:
        advice = "In a sum, a name of several words goes in quotes: \"2*'lost sales' + cost\"."
        raise InputError(f"{error} {advice}") from None
    for name, weight in terms.items():
        model, name = with_signal(model, name, until)
        weights.append(weight)
        signals.append(_signal(model, name))

    def total(parts: list[Floats | None]) -> Any:
        given = [
            weight * part for weight, part in zip(weights, parts, strict=True) if part is not None
        ]
        return sum(given) + 0.0 if given else None

    largest = sum(
        abs(w) * float(np.abs(it.by_pair).max()) for w, it in zip(weights, signals, strict=True)
    )
    if max(largest, *map(abs, weights)) > LARGEST_MAGNITUDE:
        raise InputError(
            f"The weighted sum {quoted(text)} must stay within ±{LARGEST_MAGNITUDE:g}."
        )
    by_branch = by_step = None
    if any(it.by_branch is not None for it in signals):
        spread = model.all_branches().of_pair.spread
        by_branch = total(
            [spread(it.by_pair) if it.by_branch is None else it.by_branch for it in signals]
        )
    if listed := [it.by_step for it in signals if it.by_step]:
        step, state, action, _ = map(np.concatenate, zip(*listed, strict=True))
        first = np.unique(common_keys([step, state, action])[0], return_index=True)[1]
        where = StepAmounts(step[first], state[first], action[first], np.zeros(len(first)))
        by_step = where._replace(
            amount=total([_at_steps(model.dynamics, it, where) for it in signals])
        )
    summed = _Signal(
        total([it.by_pair for it in signals]),
        by_branch,
        by_step,
        total([it.flow for it in signals]),
        total([it.terminal_values for it in signals]),
        total([it.by_record for it in signals]),
    )
    return _with_stored(model, text, summed)


def _with_names_quoted(text: str, signals: Collection[str]) -> str:
    """A sum with quotes around the model's names that are not one word, such as `Cost (EUR)`."""
    names = {form for name in signals if name != text for form in (name, without_unit(name))}
    # A name with an operator, such as that of an earlier sum, must be quoted by the user.
    names = {
        it for it in names if not (it.isidentifier() or it.isdigit() or _is_sum(without_unit(it)))
    }
    if not names:
        return text
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = rf"""("[^"]*"|'[^']*'|`[^`]*`)|(?<!\w)(?:{choices})(?!\w)"""
    return re.sub(pattern, lambda found: found[1] or f"`{found[0]}`", text, flags=re.IGNORECASE)


def _at_steps(dynamics: Dynamics, signal: _Signal, where: StepAmounts) -> Floats:
    """What the signal pays at some steps, states and actions."""
    step = np.full(dynamics.pair_count, EVERY_STEP) if dynamics.step is None else dynamics.step
    pairs = StepAmounts(step, dynamics.pairs.owner, dynamics.action, signal.by_pair)
    every_step = np.full(len(where.step), EVERY_STEP)
    amounts = np.zeros(len(where.step))
    # Each later source replaces the earlier ones.
    for at, source in ((every_step, pairs), (where.step, pairs), (where.step, signal.by_step)):
        if source is not None:
            wanted, given = common_keys([at + 1, *where[1:3]], [source.step + 1, *source[1:3]])
            by_key = np.full(max(wanted.max(), given.max()) + 1, np.nan)
            by_key[given] = source.amount
            amounts = np.where(np.isnan(by_key[wanted]), amounts, by_key[wanted])
    return amounts


def _with_sums_renewed(model: Model, changed: str) -> Model:
    """The model with every weighted sum of the signal `changed` computed again."""
    for text in model.all_signals:
        names = names_in(_with_names_quoted(text, model.all_signals)) if _is_sum(text) else ()
        if text != changed and any(spelling(name, [changed]) for name in names):
            with suppress(InputError):  # A column's own name may look like a sum.
                model = _with_sum(model, text)
                if text == model.objective.name:
                    model = with_objective_values(model, model.timing.objective_values)
    return model


def _signal(model: Model, name: str) -> _Signal:
    timing = model.timing
    return _Signal(
        model.all_signals[name],
        model.all_branches().signals.get(name) if model.branches else None,
        timing.step_signals.get(name),
        timing.flows.get(name),
        timing.terminal_values.get(name),
        model.log.signals[name] if model.log else None,
    )


def _with_stored(model: Model, name: str, signal: _Signal) -> Model:
    """The model with this signal added, or in place of the one of that name."""

    def changed(parts: Mapping[str, Any], part: Any) -> dict[str, Any]:
        return {key: it for key, it in {**parts, name: part}.items() if it is not None}

    timing, branches, log = model.timing, model.branches, model.log
    if signal.by_branch is not None:
        branches = model.all_branches()
        branches = replace(branches, signals=changed(branches.signals, signal.by_branch))
    is_objective = name == model.objective.name
    return replace(
        model,
        reward=model.objective.sign * signal.by_pair + 0.0 if is_objective else model.reward,
        signals=model.signals if is_objective else changed(model.signals, signal.by_pair),
        branches=branches,
        timing=replace(
            timing,
            flows=changed(timing.flows, signal.flow),
            step_signals=changed(timing.step_signals, signal.by_step),
            terminal_values=changed(timing.terminal_values, signal.terminal_values),
        ),
        log=log and replace(log, signals=changed(log.signals, signal.by_record)),
    )
