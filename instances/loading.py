"""Opens any MODEL: a built-in, a file, a function, a Gymnasium environment or a Python object."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

from rlx.instances.builtin import FAMILIES, build, read_spec
from rlx.instances.draft import Draft
from rlx.instances.own import OwnFunction, split_code
from rlx.instances.question import (
    QUESTION_OPTIONS,
    Question,
    base_model,
    checked_question,
    criterion_options,
    named_signals,
    posed,
)
from rlx.instances.readers import gym
from rlx.instances.readers.graph import graph_draft, is_graph
from rlx.instances.readers.nested import is_nested, nested_draft
from rlx.instances.readers.reading import READING_OPTIONS, Reading
from rlx.instances.readers.registry import READERS, REFUSALS
from rlx.instances.readers.streams import existing, format_suffix, naming
from rlx.instances.readers.tables.headings import Columns
from rlx.instances.readers.tables.models import TABLE_OPTIONS, read_table
from rlx.instances.readers.tables.objects import is_table
from rlx.instances.timing import notes_on_time
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError, option, quoted, unknown_name
from rlx.solvers.support.parameters import Parameter, Values, checked

READABLE_SUFFIXES = tuple(suffix for each in READERS for suffix in each.suffixes)
"""How the names of model files end, in lower case; test with `name.lower().endswith(...)`."""

OPTIONS = (*QUESTION_OPTIONS, "terminal_values", *READING_OPTIONS, "parameters")
"""The keywords of `load`."""


class Options(Question, total=False):
    """Every keyword of `load`: the question, and how the input is to be read.

    A function that takes a MODEL declares `**options: Unpack[Options]` and calls
    `load(model, **options)`. A keyword that is None counts as not given.
    """

    parameters: Mapping[str, Any] | None
    """Other values for the parameters of a built-in or of `file.py:name`."""
    columns: Columns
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
    """The model before its endings, start and budgets were changed. Other questions can be asked
    of it without reading the input again."""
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
    loaded = load_fully(model, options)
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
        declared = OwnFunction.load(code[0]).parameters
        values = checked(declared, code[1])
    elif spec.partition(":")[0].strip() in FAMILIES:
        family, values, _ = read_spec(spec)
        declared = family.own_parameters
    else:
        return ()
    return tuple(replace(it, default=values.get(it.name, it.default)) for it in declared)


def named_code(spec: object) -> tuple[str, dict[str, str]] | None:
    """`file.py:name` and its parameters' texts, if loading this would run the user's code."""
    return split_code(spec) if isinstance(spec, str) and not _is_built_in_or_gym(spec) else None


def load_fully(model: Any, options: Mapping[str, Any]) -> Loaded:
    """As `load`, with the model before the question and with the notes."""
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
    # The encoding may be meant for the terminal values alone.
    used = {name for name, value in flags.items() if value is not False}
    used -= {"encoding"} if "terminal_values" in question else set()
    name = os.fsdecode(model) if isinstance(model, str | os.PathLike) else None
    declared: tuple[Parameter, ...] = ()
    found: Draft | Model
    if code := named_code(model):
        own = OwnFunction.load(code[0])
        declared, result = own.parameters, own.call(code[1] | dict(parameters))
        with naming(code[0]):
            found = _converted(result, reading, used, question)
        # A built-in that the function has changed is the user's own model.
        if isinstance(found, Model):
            found = replace(found, suggested_tau=None, is_built_in=False)
    elif isinstance(model, str) and not _is_file(model) and not model.startswith(gym.PREFIX):
        _check_unused(used)
        found = build(model, criterion_options(question), parameters)
        # The name may hold a part of the criterion, as chain:gamma=0.9 does beside a horizon.
        question |= found.criterion.options
    elif parameters:
        raise InputError("Only a built-in or file.py:name has parameters.")
    elif name is None:
        found = _converted(model, reading, used, question)
    elif isinstance(model, str) and model.startswith(gym.PREFIX):
        _check_unused(used)
        with naming(name):
            found = gym.gym_draft(name, question.get("start"))
    else:
        found = _read(name, reading, used)
    with naming(name if isinstance(found, Draft) else None):
        base = base_model(found, question, reading)
    base = base if name is None else replace(base, name=name)
    question.pop("terminal_values", None)
    asked = posed(base, question)
    notes = (*(found.notes if isinstance(found, Draft) else ()), *notes_on_time(asked))
    return Loaded(asked, base, tuple(dict.fromkeys(notes)), declared)


def _is_built_in_or_gym(spec: str) -> bool:
    """A built-in's name wins over a file of that name, which `./name` reaches."""
    return spec.partition(":")[0].strip() in FAMILIES or spec.startswith(gym.PREFIX)


def _is_file(spec: str) -> bool:
    has_path = any(mark in spec.partition(":")[0] for mark in "./\\~") or ":\\" in spec
    return not _is_built_in_or_gym(spec) and (has_path or os.path.lexists(spec))


def _read(name: str, reading: Reading, used: set[str]) -> Draft:
    path = existing(name)
    with naming(name):
        lower = path.name.lower()
        reader = next((each for each in READERS if lower.endswith(each.suffixes)), READERS[0])
        try:
            _check_unused(used, but=reader.options)
            return reader.read(path, reading)
        except InputError:
            # A table may have any suffix, such as .mdp, so it was tried as one first.
            if refusal := REFUSALS.get(format_suffix(path)):
                raise InputError(refusal) from None
            raise


def _converted(given: Any, reading: Reading, used: set[str], question: Values) -> Draft | Model:
    """A Python object as a draft, or as the model that it is. `used` names the reading options."""
    if is_table(given) and not is_graph(given) and (used or not is_nested(given)):
        _check_unused(used, but=TABLE_OPTIONS)
        return replace(read_table(given, reading), name="table")
    _check_unused(used)
    if isinstance(given, Model):
        return given
    if is_graph(given):
        return graph_draft(given)
    if hasattr(given, "unwrapped"):
        return gym.gym_draft(given, question.get("start"))
    if is_nested(given):
        return replace(nested_draft(given, question.get("start")), name="table")
    raise InputError(
        f"Cannot load an object of type {quoted(type(given).__name__)}. Give a name, a path, a "
        "table, a graph, an environment or a model. Arrays go to from_arrays or from_edges, and a "
        "function to from_function."
    )


def _check_unused(used: set[str], but: tuple[str, ...] = ()) -> None:
    for name in sorted(used - set(but)):
        meant = READING_OPTIONS[name].applies_to
        raise InputError(f"{option(name)} applies only to {meant}; leave it out.")
