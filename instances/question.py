"""The question asked of a model: its criterion, objective, terminal states, start and budgets.

Every way of opening a model ends in `apply_question`, so these options mean the same everywhere.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np

from rlx.instances.draft import REWARD, Draft
from rlx.instances.names import spelling
from rlx.instances.numbering import label_text
from rlx.instances.readers.reading import Reading
from rlx.instances.signals import (
    STEPS,
    step_counts,
    with_objective_values,
    with_signal,
    with_start_counted,
    with_terminal_values,
    without_objective_values,
)
from rlx.instances.starts import Start, named_states, state_label, with_start
from rlx.instances.terminal_values import OF_THE_OBJECTIVE, by_signal, read_terminal_values
from rlx.instances.terminals import with_terminal_states
from rlx.instances.timing import check_steps_fit
from rlx.solvers.criteria import CRITERION_OPTIONS, Criterion, criterion_of
from rlx.solvers.problem.constraint import Constraint, Constraints, parsed_constraints
from rlx.solvers.problem.model import Model, Objective, start_distribution
from rlx.solvers.support.errors import (
    InputError,
    MissingOption,
    listed,
    option,
    quoted,
    unknown_name,
)
from rlx.solvers.support.expression import names_in
from rlx.solvers.support.parameters import Parameter, Values, checked

SENSES = {"maximize": 1.0, "minimize": -1.0}
QUESTION_OPTIONS = (*CRITERION_OPTIONS, *SENSES, "until", "start", "constraints", "drop_constraint")
"""The options that can be changed without reading any file again."""
EVERY_CONSTRAINT = "all"

BEYOND_SHARE = " beyond share"
"""Under the undiscounted total, a built-in's budget bounds a signal minus an allowance for each
step. That derived signal is named after the original one, with this suffix."""


class QuestionWithoutStart(TypedDict, total=False):
    """The keywords of `from_function`, which takes its start by position."""

    gamma: float | None
    """The discount. With 1, the criterion is the undiscounted total."""
    horizon: int | None
    """The number of steps of a finite horizon."""
    average: bool | None
    """Whether the criterion is the long-run average."""
    maximize: str | None
    """The objective: a signal, `steps`, a terminal state, or a sum such as `5*qaly - cost`."""
    minimize: str | None
    """The objective, as for `maximize`, if less of it is better."""
    until: Any
    """Where episodes end: a state's label or a DRN file's label, or a list of them."""
    constraints: Constraints
    """Budgets such as `"risk<=0.5"`. Each replaces the model's own budget on its signal."""
    terminal_values: Any
    """What is paid once for the state in which an episode ends: a table with a state column and a
    column for each signal, or `{state: value}` for the objective."""
    drop_constraint: str | Iterable[str] | None
    """The signals whose budgets are removed from the model, or `"all"`."""


class Question(QuestionWithoutStart, total=False):
    """The keywords that `load` and every `from_` function take. Each replaces the model's own."""

    start: Start | None
    """A state's label, `"uniform"`, `{label: probability}`, or one probability for each state."""


def checked_question(options: Mapping[str, Any]) -> Values:
    """The options that are given, checked as far as that can be done without a model."""
    question = {name: value for name, value in options.items() if value is not None}
    for name in question.keys() - Question.__annotations__.keys():
        raise unknown_name("option", name, Question.__annotations__)
    if SENSES.keys() <= question.keys():
        raise InputError(
            f"Give {option('minimize')} or {option('maximize')}, not both. A budget can bound the "
            "other, or the objective can be a weighted sum such as 'gain - 2*cost'."
        )
    given = {name: question.pop(name, None) for name in CRITERION_OPTIONS}
    criterion = checked(
        CRITERION_OPTIONS.values(), {name: it for name, it in given.items() if it is not False}
    )
    criterion_of(criterion)
    for name in question.keys() & {"until", "drop_constraint"}:
        question[name] = list(map(label_text, _as_labels(question[name])))
    if "constraints" in question:
        question["constraints"] = bounds_of(question["constraints"])
    return criterion | question


def criterion_options(options: Mapping[str, Any]) -> Values:
    """Those of the options that choose the criterion."""
    return {name: value for name, value in options.items() if name in CRITERION_OPTIONS}


def is_switch(parameter: Parameter) -> bool:
    """Whether a criterion's option is only given or not, as `average` is."""
    try:
        return parameter.parse(True) is True
    except InputError:
        return False


def objective_option(objective: Objective) -> Values:
    """The option that asks for this objective; none is needed to maximise the reward."""
    if objective == Objective(REWARD):
        return {}
    return {"maximize" if objective.sign > 0 else "minimize": objective.name}


def apply_question(found: Draft | Model, options: Mapping[str, Any]) -> Model:
    """The model that these `Question` options make of what was read."""
    question = checked_question(options)
    model = base_model(found, question)
    model = with_terminal_states(
        model, [state_label(model, it) for it in question.get("until", ())]
    )
    never_ends = model.criterion.ends_in_closed_classes and not model.dynamics.terminal.any()
    if model.is_built_in and never_ends:
        raise InputError(
            f"{model.name} never ends, so it has no finite total. Give a discount below 1, "
            f"{option('horizon')} or {option('average', True)}, or name the states in which it "
            f"ends with {option('until')}."
        )
    model = _without_budgets(model, question.get("drop_constraint", ()))
    model = _with_budgets(with_start(model, question.get("start")), question.get("constraints", ()))
    check_steps_fit(model)
    return with_start_counted(model)


def base_model(
    found: Draft | Model, question: Mapping[str, Any], reading: Reading | None = None
) -> Model:
    """The model with a checked question's criterion, terminal values and objective.

    Its states, start and budgets are unchanged, so that another question can be asked of it.
    """
    criterion = criterion_of(criterion_options(question))
    columns = list(found.terminal_values.items()) if isinstance(found, Draft) else []
    if "terminal_values" in question:
        given, states = question["terminal_values"], found.dynamics.state_labels
        columns += read_terminal_values(given, states, reading or Reading()).items()
    signals = found.signals if isinstance(found, Draft) else found.all_signals
    values = by_signal(columns, signals, named_signals(question))
    of_objective = None if OF_THE_OBJECTIVE in signals else values.pop(OF_THE_OBJECTIVE, None)
    if isinstance(found, Model):
        model = without_objective_values(found)
        model = model if criterion is None else replace(model, criterion=criterion)
        of_objective = found.timing.objective_values if of_objective is None else of_objective
    elif REWARD in signals or REWARD in values or question.keys() & SENSES.keys():
        model = _model_of(found, criterion, question)
    else:
        raise _no_objective(found)
    objective = model.objective if isinstance(found, Model) else Objective(REWARD)
    for name, by_state in values.items():
        model = with_terminal_values(model, name, by_state)
    for sense in question.keys() & SENSES.keys():
        ending_states = [name for name in question.get("until", ()) if name not in model.groups]
        model, name = with_signal(model, str(question[sense]), ending_states)
        objective = Objective(name, SENSES[sense])
    return with_objective_values(_with_objective(model, objective), of_objective)


def named_signals(question: Mapping[str, Any]) -> tuple[str, ...]:
    """The names in a checked question's objective and budgets."""
    texts = [str(question[sense]) for sense in SENSES if sense in question]
    texts += [each.signal for each in question.get("constraints", ())]
    return (*texts, *(name for text in texts for name in names_in(text)))


def _model_of(draft: Draft, criterion: Criterion | None, question: Mapping[str, Any]) -> Model:
    """The draft as a model, with a provisional objective: the reward, or else its first signal."""
    signals = dict(draft.signals)
    start = question.get("start", draft.start)
    draft.check_labels([*question.get("until", ()), *named_states(start)])
    if criterion is None and (draft.dynamics.step is not None or draft.timing.step_signals):
        raise MissingOption(
            f"It depends on the step, so it needs {option('horizon', 'H')}.", "horizon"
        )
    log = draft.log
    if not signals:
        signals[STEPS] = step_counts(draft.dynamics)
        log = log and replace(log, signals={STEPS: np.ones(len(log.state))})
    objective = REWARD if REWARD in signals else next(iter(signals))
    model = Model(
        draft.dynamics,
        signals.pop(objective),
        criterion or _own_criterion(draft.discounts),
        start_distribution(draft.dynamics, "uniform"),
        "uniform",
        signals,
        objective=Objective(objective),
        name=draft.name,
        layout=draft.layout,
        left_out=draft.left_out,
        groups=draft.groups,
        branches=draft.branches,
        timing=draft.timing,
        log=log,
    )
    return model if "start" in question else with_start(model, draft.start, draft.start_origin)


def _with_objective(model: Model, objective: Objective) -> Model:
    if objective == model.objective:
        return model
    signals = dict(model.all_signals)
    reward = objective.sign * signals.pop(objective.name) + 0.0
    return replace(model, reward=reward, signals=signals, objective=objective)


def _own_criterion(discounts: Mapping[str, Any]) -> Criterion:
    """The criterion given by the source's own discount, which must exist and be unambiguous."""
    name = next(iter(discounts), "")
    for rival in list(discounts)[1:]:
        if not np.array_equal(discounts[rival], discounts[name]):
            raise MissingOption(
                f"Either of {quoted(name)} and {quoted(rival)} may be its discount. Give "
                f"{option('gamma')}.",
                "gamma",
            )
    if criterion := criterion_of({"gamma": discounts.get(name)}):
        return criterion
    raise MissingOption(
        "It does not say how rewards add up over time. Give a discount such as "
        f"{option('gamma', 0.99)}, or {option('gamma', 1)} for the plain total, "
        f"{option('horizon', 'H')} or {option('average', True)}.",
        "gamma",
    )


def _no_objective(draft: Draft) -> InputError:
    if not draft.signals:
        reasons = (f" {quoted(name)} is not one: {why}." for name, why in draft.left_out.items())
        return InputError(
            f"It has no reward, and no other signal to optimise.{next(reasons, '')} The objective "
            f"can also be the number of steps, as in {option('minimize', STEPS)}, or a terminal "
            "state to reach or avoid."
        )
    return MissingOption(
        f"It has no reward. Say what to optimise with {option('minimize', 'NAME')} or "
        f"{option('maximize', 'NAME')}; its signals are {listed(map(quoted, draft.signals))}.",
        "minimize",
        draft.signals,
    )


def _as_labels(given: Any) -> Iterable[Any]:
    """One label or several, as an iterable of labels. A tuple is one label, as for a state."""
    is_one = isinstance(given, str | bytes | tuple) or not isinstance(given, Iterable)
    return [given] if is_one else given


def bounds_of(constraints: Constraints) -> list[Constraint]:
    """The constraints, parsed. An equality such as `c==2` gives an upper and a lower bound."""
    bounds: list[Constraint] = []
    for each in [constraints] if isinstance(constraints, str | Constraint) else constraints or ():
        sides = isinstance(each, str) and re.fullmatch(r"(.*?[^<>=!])==?([^<>=≤≥]+)", each, re.S)
        texts = [f"{sides[1]}{sense}{sides[2]}" for sense in ("<=", ">=")] if sides else [each]
        bounds += parsed_constraints(texts)
    return bounds


def _with_budgets(model: Model, bounds: Iterable[Constraint]) -> Model:
    given = []
    for bound in bounds:
        model, name = with_signal(model, bound.signal)
        given.append(replace(bound, signal=name))
    if not given:
        return model
    shares = {each.signal + BEYOND_SHARE for each in given}
    own = tuple(each for each in model.constraints if each.signal not in shares)
    return replace(model, constraints=own).with_constraints(given)


def _without_budgets(model: Model, signals: Iterable[str]) -> Model:
    for name in signals:
        bounded = [each.signal.removesuffix(BEYOND_SHARE) for each in model.constraints]
        dropped = spelling(name.removesuffix(BEYOND_SHARE), bounded)
        if dropped is None and name != EVERY_CONSTRAINT:
            raise unknown_name("budget", name, [*dict.fromkeys(bounded), EVERY_CONSTRAINT])
        kept = [
            it
            for it, on in zip(model.constraints, bounded, strict=True)
            if dropped not in (None, on)
        ]
        model = replace(model, constraints=tuple(kept))
    return model
