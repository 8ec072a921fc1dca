"""A MODEL whose parameters, discount, horizon or budgets take several values.

A *MODEL* is what the user gives to name a model, such as `chain:slip=0.1,0.2` or a file's path.
"""

import inspect
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rlx.instances.builtin import FAMILIES
from rlx.instances.loading import Loaded, load_with_notes, model_parameters
from rlx.instances.own import OwnFunction
from rlx.instances.question import QUESTION_OPTIONS, SENSES, apply_question
from rlx.instances.readers import gym
from rlx.jobs.axes import GridPoint, grid
from rlx.solvers.criteria import CRITERION_OPTIONS
from rlx.solvers.problem.constraint import BUDGET, Constraint
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError, unknown_name
from rlx.solvers.support.expression import Expression, names_in
from rlx.solvers.support.parameters import (
    Parameter,
    Real,
    Values,
    Whole,
    exact_text,
    joined_spec,
    split_spec,
)

MAX_MODELS = 10_000
"""The most models that one MODEL may stand for. A sweep holds them all in memory."""

CRITERION_NUMBERS = {
    name: each for name, each in CRITERION_OPTIONS.items() if isinstance(each, Real | Whole)
}
"""The discount and the horizon."""

_BOUND = re.compile(r"(.+?)(<=|>=|≤|≥|==?)([^<>=≤≥]+)", re.DOTALL)
_SEVERAL_NUMBERS = re.compile(r"[-\d.].*(,|:|\.\.).*")


class ParametricModel:
    """Builds a model for any values of its parameters.

    `model` and `options` are as for `load`, or `model` is a Python function that returns a model.
    Their numbers may be lists, ranges or formulas, as in `chain:slip=0.1,0.2`, `gamma=[0.9, 0.99]`
    and `constraints="risk<=0..1:11"`. That budget's name as a parameter is `budget_risk`.
    """

    def __init__(self, model: Any, options: Mapping[str, Any]) -> None:
        self._options = {name: value for name, value in options.items() if value is not None}
        name, typed = split_spec(model) if isinstance(model, str) else (model, {})
        self._own = _own_parameters(name, typed)
        """The parameters that stand in the MODEL text."""
        self._model, self._typed = (name, typed) if self._own else (model, {})
        if self._own:
            typed = typed | self._options.pop("parameters", {})
            for key in () if _is_gym(name) else typed.keys() - self._own.keys():
                raise unknown_name("parameter", key, self._own)
        self.declared: dict[str, Parameter] = CRITERION_NUMBERS | self._own
        self.given: Values = {key: typed[key] for key in typed if key in self._own}
        """What the user gave for each parameter, unchecked."""
        for key in CRITERION_NUMBERS:
            if key in self._options and key not in self.given:
                self.given[key] = self._options.pop(key)
                self._own.pop(key, None)
        self._budgets: dict[str, str] = {}
        """The start of each budget's text, such as `risk<=`, by its name as a parameter."""
        constraints = self._options.pop("constraints", ())
        for each in [constraints] if isinstance(constraints, str | Constraint) else constraints:
            self._declare_budget(str(each))
        self.objective = str(next((options[x] for x in SENSES if options.get(x)), ""))
        """The objective as typed. Its weights may be variables, as in `cost + price*failures`."""
        self._last: tuple[Any, Loaded] | None = None
        """The last model that was read or built, with the values that it depends on."""

    def __getstate__(self) -> Values:
        """Leave the cached model out of a pickle, since a worker builds its own."""
        return vars(self) | {"_last": None}

    @property
    def notes(self) -> tuple[str, ...]:
        """What the reader said about the last model that was built."""
        return self._last[1].notes if self._last else ()

    def grid(self, variables: Mapping[str, Any] = {}) -> list[GridPoint]:
        """Every combination of the given values."""
        weights = {name: variables[name] for name in names_in(self.objective) if name in variables}
        declared = {name: Real(name, "") for name in weights} | self.declared
        points = grid(declared, self.given | weights, variables)
        if len(points) > MAX_MODELS:
            raise InputError(f"That makes {len(points):,} models; the limit is {MAX_MODELS:,}.")
        return points

    def is_in_text(self, name: str) -> bool:
        """Whether this parameter belongs to the MODEL text, and not to the other options."""
        return name in self._own

    def at(self, values: Mapping[str, Any]) -> Model:
        """The model with these checked values.

        A file is not read again if only the criterion, the objective or the budgets change.
        """
        own = {name: value for name, value in values.items() if name in self._own}
        criterion = {x: values[x] for x in CRITERION_NUMBERS if x in values and x not in own}
        budgets = [text + BUDGET.text(values[name]) for name, text in self._budgets.items()]
        options = self._options | criterion | {"constraints": budgets or None}
        variables = {x: exact_text(values[x]) for x in values if x not in self.declared}
        if variables.keys() & set(names_in(self.objective)):
            objective = Expression(self.objective).substituted(variables)
            options |= {sense: objective for sense in SENSES if sense in options}
        # A built-in's budgets follow from its criterion, so it is built again for another one.
        key = own, criterion if self._last and self._last[1].base.is_built_in else None
        if self._last and self._last[0] == key:
            question = {name: options[name] for name in options if name in QUESTION_OPTIONS}
            return apply_question(self._last[1].base, question)
        loaded = self._load(own, options)
        self._last = (own, criterion if loaded.base.is_built_in else None), loaded
        return loaded.model

    def _load(self, own: Values, options: Values) -> Loaded:
        if not self._own and not inspect.isroutine(self._model):
            return load_with_notes(self._model, options)
        texts = self._typed | {name: self._own[name].text(value) for name, value in own.items()}
        if isinstance(self._model, str):
            return load_with_notes(joined_spec(self._model, texts), options)
        function = OwnFunction.of(self._model.__name__, self._model)
        loaded = load_with_notes(function.call(own), options)
        name = joined_spec(function.name, texts)
        return loaded._replace(
            model=replace(loaded.model, name=name), base=replace(loaded.base, name=name)
        )

    def _declare_budget(self, text: str) -> None:
        if not (parts := _BOUND.fullmatch(text)):
            Constraint.parse(text)  # Its error says what a constraint looks like.
            return
        signal, sense, values = (part.strip() for part in parts.groups())
        name = f"budget_{signal}"
        while name in self.declared:
            name += sense
        self.declared[name] = replace(BUDGET, name=name)
        self.given[name], self._budgets[name] = values, signal + sense


def _is_gym(model: Any) -> bool:
    return isinstance(model, str) and model.startswith(gym.PREFIX)


def _own_parameters(model: Any, typed: Mapping[str, str]) -> dict[str, Parameter]:
    """By name, the parameters that the MODEL text itself may hold."""
    if inspect.isroutine(model):
        return {each.name: each for each in OwnFunction.of(model.__name__, model).parameters}
    if _is_gym(model):
        # An environment declares nothing, so whatever is given several numbers is taken as real.
        return {key: Real(key, "") for key in typed if _SEVERAL_NUMBERS.fullmatch(typed[key])}
    if not isinstance(model, str):
        return {}
    own = {each.name: each for each in model_parameters(model)}
    return {**CRITERION_OPTIONS, **own} if model in FAMILIES else own
