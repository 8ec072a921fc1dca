"""The question that is asked of a model: its criterion, objective, endings, start and budgets.

Every way of opening a model ends in `posed`, so these options mean the same everywhere.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np

from rlx.instances.draft import REWARD, Draft
from rlx.instances.numbering import label_text
from rlx.instances.signals import STEPS, step_counts, with_signal
from rlx.instances.starts import Start, named_states, started
from rlx.instances.terminals import ended
from rlx.solvers.criteria import CRITERION_OPTIONS, Criterion, criterion_of
from rlx.solvers.problem.constraint import Constraint, Constraints, parsed_constraints
from rlx.solvers.problem.model import Model, Objective, start_distribution
from rlx.solvers.support.errors import InputError, MissingOption, listed, quoted, unknown_name
from rlx.solvers.support.parameters import Parameter, Values, checked

SENSES = {"maximize": 1.0, "minimize": -1.0}
QUESTION_OPTIONS = (*CRITERION_OPTIONS, *SENSES, "until", "start", "constraints", "drop_constraint")
EVERY_CONSTRAINT = "all"

BEYOND_SHARE = " beyond share"
"""Ends the name of the signal by which a built-in keeps its share of a total."""


class QuestionWithoutStart(TypedDict, total=False):
    """The keywords of `from_function`, which takes its start by position."""

    gamma: float | None
    """The discount. With 1, the plain total counts."""
    horizon: int | None
    """How many steps count."""
    average: bool | None
    """Whether the long-run average counts."""
    maximize: str | None
    """The objective: a signal, `steps`, a terminal state, or a sum such as `5*qaly - cost`."""
    minimize: str | None
    """The objective, as for `maximize`, if less of it is better."""
    until: Any
    """Where episodes end: a state's label or a DRN file's label, or a list of them."""
    constraints: Constraints
    """Budgets such as `"risk<=0.5"`. Each replaces the model's own budget on its signal."""
    drop_constraint: str | Iterable[str] | None
    """The signals whose budgets are removed from the model, or `"all"`."""


class Question(QuestionWithoutStart, total=False):
    """The keywords that `load` and every `from_` function take. Each replaces the model's own."""

    start: Start | None
    """A state's label, `"uniform"`, `{label: probability}`, or one probability for each state."""


def checked_question(options: Mapping[str, Any]) -> Values:
    """The options that are given, checked as far as that can be done without a model."""
    question = {name: value for name, value in options.items() if value is not None}
    for name in question.keys() - set(QUESTION_OPTIONS):
        raise unknown_name("option", name, QUESTION_OPTIONS)
    if SENSES.keys() <= question.keys():
        raise InputError("Give --minimize or --maximize, not both. A budget can bound the other.")
    given = {name: question.pop(name, None) for name in CRITERION_OPTIONS}
    criterion = checked(
        CRITERION_OPTIONS.values(), {name: it for name, it in given.items() if it is not False}
    )
    criterion_of(criterion)
    for name in question.keys() & {"until", "drop_constraint"}:
        question[name] = list(map(label_text, _several(question[name])))
    if "constraints" in question:
        question["constraints"] = bounds_of(question["constraints"])
    return criterion | question


def criterion_options(options: Mapping[str, Any]) -> Values:
    return {name: value for name, value in options.items() if name in CRITERION_OPTIONS}


def is_switch(option: Parameter) -> bool:
    """Whether a criterion's option is only given or not, as `average` is."""
    try:
        return option.parse(True) is True
    except InputError:
        return False


def objective_option(objective: Objective) -> Values:
    """The option that asks for this objective; none is needed to maximise the reward."""
    if objective == Objective(REWARD):
        return {}
    return {"maximize" if objective.sign > 0 else "minimize": objective.name}


def posed(found: Draft | Model, options: Mapping[str, Any]) -> Model:
    """The model that these `Question` options make of what was read."""
    question = checked_question(options)
    model = _until(measured(found, question), question.get("until", ()))
    if model.is_built_in and math.isinf(model.criterion.total_weight) and not model.until:
        raise InputError(
            f"{model.name} never ends, so it has no finite total. Give a discount below 1, "
            "--horizon or --average, or name the states in which it ends with --until."
        )
    model = _without_budgets(model, question.get("drop_constraint", ()))
    return _with_budgets(started(model, question.get("start")), question.get("constraints", ()))


def measured(found: Draft | Model, question: Mapping[str, Any]) -> Model:
    """The model under a checked question's criterion and objective, with nothing lost that
    another question might need."""
    criterion = criterion_of(criterion_options(question))
    if isinstance(found, Draft):
        model = _model_of(found, criterion, question)
    else:
        model = found if criterion is None else replace(found, criterion=criterion)
    for sense in question.keys() & SENSES.keys():
        model, name = with_signal(model, str(question[sense]), _ending_states(model, question))
        model = _with_objective(model, Objective(name, SENSES[sense]))
    return model


def _model_of(draft: Draft, criterion: Criterion | None, question: Mapping[str, Any]) -> Model:
    """Its objective is the reward, or for the time being any signal if the question names one."""
    if REWARD not in draft.signals and not question.keys() & SENSES.keys():
        raise _no_objective(draft)
    start = question.get("start", draft.start)
    draft.check_labels([*question.get("until", ()), *named_states(start)])
    signals = dict(draft.signals) or {STEPS: step_counts(draft.dynamics)}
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
    )
    return model if "start" in question else started(model, draft.start, draft.start_origin)


def _with_objective(model: Model, objective: Objective) -> Model:
    if objective == model.objective:
        return model
    signals = dict(model.all_signals)
    reward = objective.sign * signals.pop(objective.name) + 0.0
    return replace(model, reward=reward, signals=signals, objective=objective)


def _ending_states(model: Model, question: Mapping[str, Any]) -> list[str]:
    return [name for name in question.get("until", ()) if name not in model.groups]


def _own_criterion(discounts: Mapping[str, Any]) -> Criterion:
    name = next(iter(discounts), "")
    for rival in list(discounts)[1:]:
        if not np.array_equal(discounts[rival], discounts[name]):
            raise MissingOption(
                f"Either of {quoted(name)} and {quoted(rival)} may be its discount. Give --gamma.",
                "gamma",
            )
    if criterion := criterion_of({"gamma": discounts.get(name)}):
        return criterion
    raise MissingOption(
        "It does not say how rewards add up over time. Give a discount such as --gamma 0.99, or "
        "--gamma 1 for the plain total, --horizon H or --average.",
        "gamma",
    )


def _no_objective(draft: Draft) -> InputError:
    if not draft.signals:
        reasons = (f" {quoted(name)} is not one: {why}." for name, why in draft.left_out.items())
        return InputError(
            f"It has no reward, and no other signal to optimise.{next(reasons, '')} The objective "
            "can also be the number of steps, as in --minimize steps, or reaching a terminal state."
        )
    return MissingOption(
        "It has no reward. Say what to optimise with --minimize NAME or --maximize NAME; its "
        f"signals are {listed(map(quoted, draft.signals))}.",
        "minimize",
        draft.signals,
    )


def _several(given: Any) -> Iterable[Any]:
    """A tuple is one label, as it is for a state."""
    is_one = isinstance(given, str | bytes | tuple) or not isinstance(given, Iterable)
    return [given] if is_one else given


def _until(model: Model, names: Iterable[str]) -> Model:
    names = [name for name in dict.fromkeys(names) if name not in model.until]
    if not names:
        return model
    labels = model.dynamics.state_labels
    ending = np.zeros(len(labels), dtype=bool)
    for name in names:
        if name in model.groups:
            ending[model.groups[name]] = True
    if states := {name for name in names if name not in model.groups}:
        named = np.fromiter(map(states.__contains__, labels.texts().tolist()), bool, len(labels))
        for name in sorted(states - set(labels.texts()[named])):
            known = [*model.groups, *map(labels.__getitem__, range(min(len(labels), 2000)))]
            raise unknown_name("state or label for --until", name, known)
        ending |= named
    dynamics, (reward, *signals) = ended(
        model.dynamics, [model.reward, *model.signals.values()], ending
    )
    return replace(
        model,
        dynamics=dynamics,
        reward=reward,
        signals=dict(zip(model.signals, signals, strict=True)),
        until=(*model.until, *names),
        # A tree with a branch cut off is no longer the balanced one that its drawing shows.
        layout=None if model.layout and model.layout.kind == "tree" else model.layout,
    )


def bounds_of(constraints: Constraints) -> list[Constraint]:
    """An equality such as `c==2` is an upper and a lower bound."""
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
    bounded = {each: each.signal.removesuffix(BEYOND_SHARE) for each in model.constraints}
    for name in signals:
        named = [
            it for it in bounded if name.casefold() in map(str.casefold, (it.signal, bounded[it]))
        ]
        if not named and name != EVERY_CONSTRAINT:
            raise unknown_name("budget", name, [*dict.fromkeys(bounded.values()), EVERY_CONSTRAINT])
        kept = tuple(each for each in model.constraints if named and each not in named)
        model = replace(model, constraints=kept)
    return model
