"""Opens any MODEL: a built-in, a file, a function, a Gymnasium environment or a Python object."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

from rlx.instances.builtin import FAMILIES, build, read_spec
from rlx.instances.draft import Draft
from rlx.instances.question import (
    QUESTION_OPTIONS,
    Question,
    apply_question,
    base_model,
    checked_question,
    criterion_options,
    named_signals,
)
from rlx.instances.readers.reading import GYM_PREFIX, READING_OPTIONS, ColumnNames, Reading
from rlx.instances.readers.streams import naming
from rlx.instances.starts import Start
from rlx.instances.timing import notes_on_time
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError, unknown_name
from rlx.solvers.support.parameters import Parameter, checked

OPTIONS = (*QUESTION_OPTIONS, "terminal_values", *READING_OPTIONS, "parameters")
"""The keywords of `load`."""


class Options(Question, total=False):
    """Every keyword of `load`: the question, and how the input is to be read.

    A function that takes a MODEL declares `**options: Unpack[Options]` and calls
    `load(model, **options)`. A keyword that is None counts as not given.
    """

    parameters: Mapping[str, Any] | None
    """Other values for the parameters of a built-in or of `file.py:name`."""
    columns: ColumnNames
    """What a table calls its columns or a .npz its arrays, as `{"state": "origin"}`; or the names
    of all columns in order."""
    rewards: Any
    """A further table with the reward and other signals, or a list of such tables."""
    log: bool | None
    """Whether each row of the table is an observed transition."""
    censored: bool | None
    """Whether a state of a log that is never left is where the records were cut off."""
    encoding: str | None
    """The encoding of text files, such as `"cp1250"`."""
    sheet: str | None
    """The sheet of a workbook."""
    outcome: str | int | None
    """Which model of a table that holds several."""
    layout: str | None
    """The axes of a .npz's arrays, such as `"ASS"`."""


class Loaded(NamedTuple):
    """A model, and what was learnt while loading it."""

    model: Model
    base: Model
    """The model before `until`, the start and the budgets were applied. Other questions can be
    asked of it without reading the input again."""
    notes: tuple[str, ...] = ()
    """Sentences for the user on the choices that were made in reading the input."""
    declared: tuple[Parameter, ...] = ()
    """The parameters of `file.py:name`."""


def load(model: Any, **options: Unpack[Options]) -> Model:
    """Open a model, or ask another question of one.

    `model` is a built-in such as `chain:length=50`, a file, `file.py:name`, `gym:ID`, a DataFrame,
    a list of records, a table P[state][action], a networkx graph, an environment or a Model.

    The criterion (`gamma`, `horizon`, `average`), the objective (`minimize`, `maximize`), `start`,
    `terminal_values` and `constraints` replace the model's own. `until` makes states terminal, and
    `drop_constraint` removes budgets. `columns`, `rewards`, `log`, `censored`, `sheet`, `encoding`,
    `outcome` and `layout` say how to read the input. `parameters` gives other values to a built-in
    or to `file.py:name`. Where an option is needed and missing, `MissingOption` says which.

    >>> load("chain:length=5", gamma=0.5, drop_constraint="all").constraints
    ()
    """
    if isinstance(model, Model) and all(value is None for value in options.values()):
        return model
    loaded = load_with_notes(model, options)
    for note in loaded.notes:
        warnings.warn(note, stacklevel=2)
    return loaded.model


def model_parameters(spec: str) -> tuple[Parameter, ...]:
    """The parameters that a MODEL text declares, each with its value there as the default.

    `load(spec, parameters={...})` gives the model for other values. A file has none. For
    `file.py:name` this runs the file, but not the function.

    >>> model_parameters("chain:length=50")[0].default
    50
    """
    if code := named_code(spec):
        from rlx.instances.own import OwnFunction

        declared = OwnFunction.load(code[0]).parameters
        values = checked(declared, code[1])
    elif spec.partition(":")[0].strip() in FAMILIES:
        family, values, _ = read_spec(spec)
        declared = family.own_parameters
    else:
        return ()
    return tuple(replace(it, default=values.get(it.name, it.default)) for it in declared)


def named_code(spec: object) -> tuple[str, dict[str, str]] | None:
    """(`file.py:name`, its parameters as texts) if loading `spec` would run the user's code, and
    otherwise None."""
    if not isinstance(spec, str) or _is_built_in_or_gym(spec):
        return None
    from rlx.instances.own import split_code

    return split_code(spec)


def load_with_notes(model: Any, options: Mapping[str, Any]) -> Loaded:
    """As `load`, but also returns the base model, the notes and the declared parameters."""
    given = {name: value for name, value in options.items() if value is not None}
    for unknown in given.keys() - set(OPTIONS):
        raise unknown_name("option", unknown, OPTIONS)
    parameters = given.pop("parameters", {})
    flags = {name: given.pop(name) for name in READING_OPTIONS if name in given}
    question = checked_question(given)
    reading = Reading(
        **flags,
        horizon=question.get("horizon"),
        until=tuple(question.get("until", ())),
        signals=named_signals(question),
    )
    name = os.fsdecode(model) if isinstance(model, str | os.PathLike) else None
    declared: tuple[Parameter, ...] = ()
    found: Draft | Model
    if isinstance(model, str) and not (_is_file(model) or named_code(model) or _is_gym(model)):
        reading.refuse_options()
        found = build(model, criterion_options(question), parameters)
        # The name may hold a part of the criterion, as chain:gamma=0.9 does beside a horizon.
        question |= found.criterion.options
    else:
        found, declared = _users_model(model, parameters, reading, question.get("start"))
    with naming(name if isinstance(found, Draft) else None):
        base = base_model(found, question, reading)
    encoding, columns = reading.encoding or base.encoding, reading.columns or base.columns
    base = replace(base, name=name or base.name, encoding=encoding, columns=columns)
    question.pop("terminal_values", None)
    asked = apply_question(base, question)
    notes = (*(found.notes if isinstance(found, Draft) else ()), *notes_on_time(asked))
    return Loaded(asked, base, tuple(dict.fromkeys(notes)), declared)


def _users_model(
    model: Any, parameters: Mapping[str, Any], reading: Reading, start: Start | None
) -> tuple[Draft | Model, tuple[Parameter, ...]]:
    """Any model but a built-in, and the parameters that it declares."""
    # Importing the readers takes longer than building a built-in.
    from rlx.instances.own import OwnFunction
    from rlx.instances.readers import gym
    from rlx.instances.readers.registry import read_file, read_object

    if code := named_code(model):
        own = OwnFunction.load(code[0])
        result = own.call(code[1] | dict(parameters))
        with naming(code[0]):
            found = read_object(result, reading, start)
        # A built-in that the function has changed is the user's own model.
        if isinstance(found, Model):
            found = replace(found, suggested_tau=None, is_built_in=False)
        return found, own.parameters
    if parameters:
        raise InputError("Only a built-in or file.py:name has parameters.")
    if not isinstance(model, str | os.PathLike):
        return read_object(model, reading, start), ()
    if isinstance(model, str) and _is_gym(model):
        reading.refuse_options()
        with naming(model):
            return gym.gym_draft(model, start), ()
    return read_file(os.fsdecode(model), reading), ()


def _is_gym(spec: str) -> bool:
    return spec.startswith(GYM_PREFIX)


def _is_built_in_or_gym(spec: str) -> bool:
    """Whether `spec` names a built-in or a Gymnasium environment.

    A built-in takes precedence over a file of the same name, which is opened as `./name`.
    """
    return spec.partition(":")[0].strip() in FAMILIES or _is_gym(spec)


def _is_file(spec: str) -> bool:
    has_path = any(mark in spec.partition(":")[0] for mark in "./\\~") or ":\\" in spec
    return not _is_built_in_or_gym(spec) and (has_path or os.path.lexists(spec))
