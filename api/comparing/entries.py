"""The models and the methods of a sweep or a comparison, each with its name.

A *MODEL* is one model as the user gave it, such as `chain:slip=0.1,0.2`, which may stand for
several. The *variables* are the numbers that the user defines with `let`, for use in formulas.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from rlx.export.rows import constraint_names
from rlx.export.text import number
from rlx.instances.features import KINDS
from rlx.jobs.axes import GridPoint, axis_values, combinations, grid, varying
from rlx.jobs.models import MAX_MODELS, ParametricModel
from rlx.running import find_method, run_config, run_params
from rlx.solvers.feedback import FEEDBACK
from rlx.solvers.feedback.draws import SEED
from rlx.solvers.methods.method import Method
from rlx.solvers.problem.model import Model
from rlx.solvers.running.config import ITERATE, PRESET, STEPS, RunConfig
from rlx.solvers.running.run import Run
from rlx.solvers.support.errors import InputError, unknown_name
from rlx.solvers.support.parameters import Values, joined_spec, split_spec
from rlx.solvers.support.progress import report
from rlx.solvers.tuning.presets import checked_values

_CHOICES = {each.name: each for each in (FEEDBACK, PRESET, ITERATE)}
"""The options for which each value needs a separate `RunConfig`."""
_LABEL_DIGITS = 6
"""Enough to tell apart the values of a fine grid."""
_NO_VARIABLES = GridPoint({}, {})


class NamedModel(NamedTuple):
    name: str
    group: str
    """A name shared by the models that differ only in their seeds, and are summarised together."""
    model: Model
    place: Mapping[str, Any] = {}
    """Its value on each axis of the grid."""


class NamedMethod(NamedTuple):
    """A method with one value for each of its options."""

    label: str
    """Shared by the methods that are summarised together, because only their seeds differ."""
    config: RunConfig
    """Methods that share this object may be run side by side, as one batch."""
    given: Mapping[str, Any] | None = None
    """Its parameters' values, in place of those in `config`."""
    place: Mapping[str, Any] = {}
    """Its value on each axis of the grid."""

    @property
    def own_config(self) -> RunConfig:
        """`config`, with the values in `given` if there are any."""
        return self.config if self.given is None else replace(self.config, given=self.given)

    def seeded(self, count: int) -> list[Values]:
        """The given values with each of `count` seeds, counting up from the given seed."""
        given = dict(self.config.given if self.given is None else self.given)
        declared = next(each for each in self.config.parameters if each.name == SEED.name)
        first = SEED.parse(given.get(SEED.name, declared.default or SEED.default))
        return [given | {SEED.name: declared.parse(first + k)} for k in range(count)]


class MethodEntry(NamedTuple):
    """A method as the user listed it, whose options may still have several values."""

    label: str
    method: Method | None
    """None leaves the choice to the model, as in `run`."""
    options: Values
    shown: Values
    """The options that appear in its label, if the user gave no label."""


class ModelList:
    """The models that the user listed. Each is built once, however often it is asked for.

    `garnet:seed=0..29` is one group of models, and so is a list under one label.
    """

    def __init__(self, models: Any, options: Mapping[str, Any]) -> None:
        self._entries = [
            (label, [ParametricModel(each, options) for each in members])
            for label, entry in _labelled(models, "model")
            for members in [entry if label and isinstance(entry, list) else [entry]]
        ]
        self._built: dict[tuple[ParametricModel, str], NamedModel] = {}
        self._group_of: dict[tuple[Any, ...], str] = {}
        self._names, self._groups = _UniqueNames(), _UniqueNames()

    def at(self, variables: Sequence[Values]) -> list[list[NamedModel]]:
        """The models for each set of values of the variables."""
        found: list[list[NamedModel]] = [[] for _ in variables]
        for index, (label, members) in enumerate(self._entries):
            for member in members:
                grids = [member.grid(each) for each in variables]
                varied = varying(point.values for points in grids for point in points)
                for models, points in zip(found, grids, strict=True):
                    for done, point in enumerate(points):
                        report("Building the models", done / len(points))
                        if (key := (member, repr(point.values))) not in self._built:
                            self._built[key] = self._named(index, label, member, point, varied)
                        models.append(self._built[key])
        if not found[0]:
            raise InputError("Give at least one model.")
        return found

    def firsts(self) -> list[tuple[Model, tuple[str, ...]]]:
        """The first model that was built of each MODEL, with its reader's notes."""
        first: dict[ParametricModel, Model] = {}
        for (member, _), named in self._built.items():
            first.setdefault(member, named.model)
        return [(model, member.notes) for member, model in first.items()]

    def _named(
        self, entry: int, label: str, member: ParametricModel, point: GridPoint, varied: list[str]
    ) -> NamedModel:
        """Build one model. Its name shows the values that vary; its group's name omits the seed."""
        model = member.at(point.values)
        family, own = (label, {}) if label else split_spec(model.name)
        shown = (
            varied if label else [x for x in varied if not member.is_in_text(x) and x not in own]
        )
        own |= {name: _text(point.values[name]) for name in shown}
        name = group = joined_spec(family, own)
        if SEED.name in varied and label:
            group = joined_spec(family, {k: v for k, v in own.items() if k != SEED.name})
        elif SEED.name in varied:
            group = joined_spec(family, own | {SEED.name: member.given[SEED.name]})
        key = entry, group, *constraint_names(model)
        self._group_of[key] = self._group_of.get(key) or self._groups.unique(group)
        place = {name: point.place[name] for name in varied}
        if len(self._entries) > 1:
            place["model"] = self._group_of[key] if not varied else family
        return NamedModel(self._names.unique(name), self._group_of[key], model, place)


def method_entries(methods: Any, find: Callable[[Any], Method] = find_method) -> list[MethodEntry]:
    """The entries for a method, a list or a dict by label. `find` turns a name into a method."""
    return [_entry(label, each, find) for label, each in _labelled(methods, "method")]


def named_methods(
    entries: Sequence[MethodEntry],
    shared: Mapping[str, Any],
    model: Model,
    variables: GridPoint = _NO_VARIABLES,
) -> list[NamedMethod]:
    """Each method with each combination of its own options and the shared ones.

    A shared option goes to the methods that take it, and is refused if none does. `model` serves
    to check the options. Formulas may use `variables.values`, and labels show `variables.place`.
    """
    shared = _without_none(shared)
    configs = [list(_configs(x.method, shared | _without_none(x.options), model)) for x in entries]
    taken = [{p.name for config, _ in each for p in config.parameters} for each in configs]
    taken_anywhere = set[str]().union(*taken) & shared.keys()
    found, labels = [], _UniqueNames()
    for entry, own_configs, taken_here in zip(entries, configs, taken, strict=True):
        optional = taken_here | (taken_anywhere - entry.options.keys())
        methods = [
            each
            for config, choices in own_configs
            for each in _with_values(config, choices, optional, model, variables.values)
        ]
        axes = [name for name in varying(x.place for x in methods) if name != SEED.name]
        label_of: dict[str, str] = {}
        for each in methods:
            varied = {x: each.place[x] for x in axes if x in each.place} | variables.place
            if (key := repr(varied)) not in label_of:
                label_of[key] = labels.unique(_label(entry, each.config.method.name, varied))
            place = {"method": entry.label or each.config.method.name, **each.place}
            place |= _feature_numbers(place) | variables.place
            found.append(each._replace(label=label_of[key], place=place))
    return found


def repeating(run: Run, steps: int) -> RunConfig:
    """The configuration that repeats a run's first `steps` steps."""
    values = run.phases[0].values
    given = {each.name: values[each.name] for each in run.config.parameters}
    return replace(run.config, given=given, changes=run.changes(steps))


def method_spec(run: Run, steps: int) -> str:
    """The text of a method that repeats a run's first `steps` steps."""
    config, params = run.config, run_params(run, steps)
    declared = {each.name: each for each in config.parameters}
    given = {name: each.text(params[name]) for name, each in declared.items()}
    if params[SEED.name] == declared[SEED.name].default:
        del given[SEED.name]
    if config.feedback.is_sampled or config.feedback.name != config.method.feedback:
        given[FEEDBACK.name] = config.feedback.name
    if config.iterate != ITERATE.default:
        given[ITERATE.name] = config.iterate
    # A comma would end the option, so the features' own parameters are parted by colons.
    given |= {"features": params["features"].replace(",", ":")} if config.features else {}
    given |= {"initial": params["initial"]} if "initial" in params else {}
    for t, values in run.changes(steps).items():
        given |= {f"{name}@{t}": declared[name].text(value) for name, value in values.items()}
    return joined_spec(config.method.name, given)


class _UniqueNames(Counter[str]):
    def unique(self, name: str) -> str:
        """The name, with `#2`, `#3` and so on after it if it has been given out before."""
        self[name] += 1
        return name if self[name] == 1 else self.unique(type(name)(f"{name} #{self[name]}"))


def _labelled(entries: Any, what: str) -> list[tuple[str, Any]]:
    """(label, entry) pairs for one entry, a list or a dict. Only a dict gives labels."""
    if isinstance(entries, Mapping):
        pairs = [(key if isinstance(key, str) else str(key), x) for key, x in entries.items()]
    else:
        several = isinstance(entries, list | tuple | Iterator) and not _is_method_with_options(
            entries
        )
        pairs = [("", each) for each in (entries if several else [entries])]
    if not pairs:
        raise InputError(f"Give at least one {what}.")
    return pairs


def _is_method_with_options(entry: Any) -> bool:
    return isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], Mapping)


def _entry(label: str, entry: Any, find: Callable[[Any], Method]) -> MethodEntry:
    """The entry for a method, a text such as `rpg-pd:eta=0.1,tau@50=0`, or (method, options)."""
    method, further = entry if _is_method_with_options(entry) else (entry, {})
    name, typed = split_spec(method) if isinstance(method, str) else (method, {})
    options: Values = {}
    for key, value in typed.items():
        option, at, t = key.replace("-", "_").partition("@")
        if at:
            options.setdefault("changes", {}).setdefault(STEPS.parse(t), {})[option] = value
        else:
            options[option] = value
    shown = {key.replace("-", "_"): value for key, value in typed.items()}
    shown |= {key: v for key, v in further.items() if isinstance(v, str | int | float)}
    return MethodEntry(label, None if name is None else find(name), options | dict(further), shown)


def _without_none(options: Mapping[str, Any]) -> Values:
    return {name: value for name, value in options.items() if value is not None}


def _configs(
    method: Method | None, options: Values, model: Model
) -> Iterator[tuple[RunConfig, Values]]:
    """(configuration, choices) for each combination of feedback, preset, iterate and features."""
    if "method" in options:
        raise InputError("Unknown parameter 'method'. The method's name comes before the colon.")
    axes = {x: axis_values(_CHOICES[x], options[x]) for x in options if x in _CHOICES}
    features = _feature_axis(options.get("features"))
    for choices, chosen in product(combinations(axes), features):
        config = run_config(method, **options | {"features": chosen} | choices).settled_for(model)
        yield config, choices | {"features": chosen} if len(features) > 1 else choices


def _with_values(
    config: RunConfig, choices: Values, optional: set[str], model: Model, variables: Values
) -> list[NamedMethod]:
    """Each combination of the configuration's values, as yet without a label.

    `optional` names the options that other runs take, so that these runs may ignore them.
    """
    declared = {each.name: each for each in config.parameters}
    points = grid(declared, {k: v for k, v in config.given.items() if k in declared}, variables)
    refused = {k: v for k, v in config.given.items() if k not in declared and k not in optional}
    checked_values(model, config, points[0].values | refused)
    changes = {STEPS.parse(t): checked_values(model, config, x) for t, x in config.changes.items()}
    config = replace(config, given=points[0].values, changes=changes)
    return [NamedMethod("", config, point.values, choices | point.place) for point in points]


def _feature_axis(given: Any) -> list[Any]:
    """The features that a list of texts, or a text such as `random:d=5,20`, stands for."""
    if isinstance(given, list) and given and all(isinstance(each, str) for each in given):
        return [spec for each in given for spec in _feature_axis(each)]
    name, typed = split_spec(given) if isinstance(given, str) else ("", {})
    if name not in KINDS or not typed:
        return [given]
    # Within a method's options, colons part the parameters of features.
    typed = split_spec(re.sub(r"(?<=\d):(?=[a-z])", ",", given))[1]
    declared = {each.name: each for each in KINDS[name].parameters}
    for key in typed.keys() - declared.keys():
        raise unknown_name("parameter", key, declared)
    if len(points := grid(declared, typed)) > MAX_MODELS:
        raise InputError(f"That makes {len(points):,} features; the limit is {MAX_MODELS:,}.")
    return [joined_spec(name, point.values) for point in points]


def _feature_numbers(place: Values) -> Values:
    """A grid axis for each parameter of the features, such as `features_d`, if features vary."""
    if "features" not in place:
        return {}
    kind, numbers = split_spec(place["features"])
    return {"features": kind} | {f"features_{name}": int(text) for name, text in numbers.items()}


def _label(entry: MethodEntry, method_name: str, varied: Values) -> str:
    texts = {name: _text(value) for name, value in varied.items()}
    if not entry.label:
        return joined_spec(method_name, entry.shown | texts)
    return type(entry.label)(" ".join([entry.label, *(f"{k}={v}" for k, v in texts.items())]))


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{','.join(map(_text, value))}]"
    return _number_text(value) if isinstance(value, float) else str(value)


@lru_cache(maxsize=4096)
def _number_text(value: float) -> str:
    """A number as a label shows it. It is cached, since a grid repeats each value many times."""
    return number(value, _LABEL_DIGITS).replace(",", "")
