"""The model under study, with the MODEL text and options that make it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rlx.export.command import option
from rlx.instances.builtin import read_spec
from rlx.instances.builtin.family import Family
from rlx.instances.loading import load_with_notes, named_code
from rlx.instances.question import (
    QUESTION_OPTIONS,
    SENSES,
    apply_question,
    objective_option,
)
from rlx.instances.readers.reading import GYM_PREFIX
from rlx.solvers.criteria import CRITERION_OPTIONS, criterion_of
from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.model import Model, Objective
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Parameter, Values, checked, exact_text, format_spec


@dataclass(frozen=True, eq=False)
class ModelSource:
    """A model together with how it was opened, so that the explorer can change one thing about it.

    `spec` is the MODEL text, and `options` are keywords of `load`. `base` is the model as it was
    read, so the options can change even if the file is gone. A built-in keeps its criterion in
    `spec` with its other parameters, since its budgets depend on the criterion.
    """

    spec: str
    options: Mapping[str, Any]
    base: Model
    declared: tuple[Parameter, ...] | None = None
    """The parameters of `file.py:name`. They are None until the user has had that file run."""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.options.get("parameters", {}), dict):
            raise ValueError("its parameters have no names")

    @classmethod
    def open(cls, spec: str, **options: Any) -> "ModelSource":
        _, base, notes, declared = load_with_notes(spec, options)
        if code := named_code(spec):
            spec, texts = code
            options["parameters"] = checked(declared, texts | options.get("parameters", {}))
        if base.is_built_in:
            family, values, _ = read_spec(spec, {}, options.pop("parameters", {}))
            spec = family.spec(values, base.criterion)
            options = _without(options, CRITERION_OPTIONS)
        return cls(spec, options, replace(base, name=spec), declared, notes)

    @cached_property
    def model(self) -> Model:
        """The base model with the options applied."""
        return apply_question(
            self.base, {k: v for k, v in self.options.items() if k in QUESTION_OPTIONS}
        )

    @property
    def family(self) -> Family | None:
        return read_spec(self.spec)[0] if self.base.is_built_in else None

    @property
    def parameters(self) -> list[tuple[Parameter, Any]]:
        """The parameters of a built-in or of `file.py:name`, each with its value."""
        if self.base.is_built_in:
            family, values, _ = read_spec(self.spec)
            return [(each, values[each.name]) for each in family.own_parameters]
        given = self.options.get("parameters", {})
        declared = _parameters_like(given) if self.declared is None else self.declared
        return [(each, given.get(each.name, each.default)) for each in declared]

    @property
    def needs_consent(self) -> bool:
        """Whether reloading would run code that only a saved file has named."""
        return self.declared is None and named_code(self.spec) is not None

    def reloaded(self) -> "ModelSource":
        return ModelSource.open(self.spec, **self.options)

    def is_stale(self) -> bool:
        """Whether opening `spec` now would give another model, or none."""
        if self.family is not None or self.needs_consent:
            return False
        try:
            models = self.model, self.reloaded().model
        except InputError:
            return True
        arrays = (
            (
                m.rows,
                m.bounds,
                m.start,
                m.dynamics.target,
                m.dynamics.probability,
                m.dynamics.pairs.sizes,
            )
            for m in models
        )
        return not all(map(np.array_equal, *arrays))

    def with_parameter(self, name: str, value: Any) -> "ModelSource":
        """A copy with a new value for an option of the criterion or a parameter of the model."""
        if name in CRITERION_OPTIONS:
            return self.with_criterion(self.model.criterion.options | {name: value})
        return self.with_own_parameter(name, value)

    def with_own_parameter(self, name: str, value: Any) -> "ModelSource":
        if self.needs_consent:
            raise InputError(
                f"Opening a file never runs code. R runs {self.spec}, if you trust it."
            )
        changed = self.options.get("parameters", {}) | {name: value}
        # A typed budget would hide the effect of `share`, and may name a signal that is gone.
        sets_budget = name in ("share", "constraints") and self.family
        dropped = ["constraints", "drop_constraint"] if sets_budget else []
        options = _without(self.options, dropped) | {"parameters": changed}
        return ModelSource.open(self.spec, **options)

    def with_criterion(self, options: Values) -> "ModelSource":
        if self.family is None:
            return replace(self, options=options | _without(self.options, CRITERION_OPTIONS))
        spec = self.family.spec(
            read_spec(self.spec)[1], criterion_of(options) or self.base.criterion
        )
        return ModelSource.open(spec, **self.options)

    def with_objective(self, objective: Objective) -> "ModelSource":
        asked = objective_option(objective)
        if not asked and objective != self.base.objective:
            asked = {"maximize": objective.name}
        return replace(self, options=_without(self.options, SENSES) | asked)

    def with_until(self, labels: list[str]) -> "ModelSource":
        return replace(self, options={**self.options, "until": labels})

    def with_start(self, start: str) -> "ModelSource":
        source = replace(self, options={**self.options, "start": start})
        # Which of an environment's states are terminal depends on its start.
        return source.reloaded() if self.spec.startswith(GYM_PREFIX) else source

    def with_constraint(self, *sides: Constraint) -> "ModelSource":
        """A copy with these constraints added. Each replaces any with the same signal and sense."""
        bounds = {(each.signal, each.sense): each for each in (*self.model.constraints, *sides)}
        return self._with_constraints(list(bounds.values()))

    def without_constraint(self, *sides: Constraint) -> "ModelSource":
        return self._with_constraints([it for it in self.model.constraints if it not in sides])

    def words(self) -> list[str]:
        """The command-line words that open this model."""
        return command_words(self.spec, self.options)

    def _with_constraints(self, constraints: list[Constraint]) -> "ModelSource":
        """A copy with exactly these constraints, stored as changes to those of the base model."""
        own, bounded = self.base.constraints, {each.signal for each in constraints}
        changed = {each.signal for each in set(own) ^ set(constraints)}
        changes = {
            "constraints": [str(each) for each in constraints if each.signal in changed],
            "drop_constraint": sorted(changed - bounded),
        }
        options = _without(self.options, changes) | {k: v for k, v in changes.items() if v}
        return replace(self, options=options)


def command_words(spec: str, options: Mapping[str, Any]) -> list[str]:
    """The command-line words for the MODEL text `spec` and these keywords of `load`."""
    values = options.get("parameters", {})
    spec = format_spec(spec, [replace(it, default=None) for it in _parameters_like(values)], values)
    words = [f"./{spec}" if spec.startswith("-") else spec]
    for name, given in _without(options, ["parameters"]).items():
        flag = "--constraint" if name == "constraints" else f"--{name.replace('_', '-')}"
        for value in given if isinstance(given, list | tuple) else [given]:
            text = exact_text(value) if isinstance(value, float) else str(value)
            words += [flag] if value is True else option(flag, text)
    return words


def _parameters_like(values: Mapping[str, Any]) -> list[Parameter]:
    if not values:
        return []
    from rlx.instances.own import parameter_like  # Its import would slow the explorer's start.

    return list(filter(None, map(parameter_like, values, values.values())))


def _without(options: Mapping[str, Any], names: Collection[str]) -> Values:
    return {name: value for name, value in options.items() if name not in names}
