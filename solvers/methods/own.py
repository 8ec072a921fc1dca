"""A user's own method: its mistakes become messages that name the line."""

from copy import copy
from typing import Any

import numpy as np

from rlx.solvers.feedback import FEEDBACKS
from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State
from rlx.solvers.problem.problem import Problem
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, quoted, unknown_name
from rlx.solvers.support.parameters import Parameter, Settings
from rlx.solvers.support.user_code import blamed

_RESERVED = (
    "cap change changes constraint every features feedback figure force format gamma glyphs help "
    "initial iterate jobs layout method metric metrics model outcome output policy preset resume "
    "scheduler start steps version"
)
"""Names that the commands and `rlx.run` use themselves."""
_DECLARATIONS: dict[str, Any] = {
    "formula": str,
    "feedback": str,
    "bonus": int | float | None,
    "charts": tuple | list,
    "ignores_budgets": bool,
}
"""The attributes that are copied from a user's method, if they have these types. One of another
type, such as a function called `bonus`, has the user's own meaning and is ignored."""


class OwnMethod(Method):
    """Wraps a user's subclass of `Method`, or an instance of one, and checks what it returns."""

    reads_model = True

    def __init__(self, method: Any, name: str = "") -> None:
        self.name = name or getattr(method, "name", "") or _class_name(method)
        with blamed(self.name):
            self._method = method() if isinstance(method, type) else method
        if not isinstance(self._method, Method):
            raise InputError(f"{self.name} must be a subclass of rlx.Method.")
        if type(self._method).step is Method.step:
            raise InputError(f"{self.name} needs a method step(self, state, at, p).")
        self.summary = self._method.summary or "Your own method."
        self.parameters, self.batched = tuple(self._method.parameters), self._method.batched
        for attribute, kind in _DECLARATIONS.items():
            if isinstance(declared := getattr(self._method, attribute), kind):
                setattr(self, attribute, declared)
        if self.feedback not in FEEDBACKS:
            raise unknown_name(f"feedback of {self.name}", str(self.feedback), FEEDBACKS)
        for each in self.parameters:
            if not isinstance(each, Parameter):
                raise InputError(f"{self.name}'s parameters must be rlx.Real, Whole or Choice.")
            if each.name in _RESERVED.split() or not each.name.isidentifier():
                raise InputError(f"{self.name} cannot call a parameter {quoted(each.name)}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return OwnMethod, (self._method, self.name)

    def init(self, model: Problem, p: Settings) -> State:
        with blamed(self.name):
            first = self._checked(self._method.init(model, _copied(p)), Method().init(model, p))
        return first._replace(log_policy=model.pairs.log_softmax(first.log_policy))

    def step(self, state: State, at: Observation, p: Settings) -> State:
        with blamed(self.name):
            moved = self._checked(self._method.step(state.copy(), at, _copied(p)), state)
        return moved._replace(log_policy=at.pairs.log_softmax(moved.log_policy))

    def estimates(self, state: State) -> dict[str, Floats]:
        with blamed(self.name):
            return _arrays(self._method.estimates(state.copy()))

    def shows(self, state: State, at: Observation, p: Settings) -> dict[str, Floats]:
        with blamed(self.name):
            return _arrays(self._method.shows(state.copy(), at, _copied(p)))

    def explain(self, state: State, at: Observation, p: Settings, i: int) -> str:
        with blamed(self.name):
            return str(self._method.explain(state, at, p, i))

    def _checked(self, state: Any, like: State) -> State:
        if not isinstance(state, State):
            raise InputError(f"{self.name} must return an rlx.State, not {type(state).__name__}.")
        memory = tuple(_numeric(self.name, each) for each in state.memory)
        log_policy, multipliers = (np.array(each, dtype=float) for each in state[:2])
        for field, got, due in zip(
            State._fields, (log_policy, multipliers), like[:2], strict=False
        ):
            if got.shape != due.shape:
                raise InputError(
                    f"{self.name} returned {field} of shape {got.shape}, not {due.shape}."
                )
        return State(log_policy, multipliers, memory)


def _numeric(name: str, item: Any) -> Any:
    """An item of `memory` as an array of its own type, which a saved file can hold."""
    array = np.array(item)
    if array.dtype.kind not in "biufc":
        raise InputError(f"{name} may keep only numbers and arrays of numbers in memory.")
    return array


def _arrays(named: Any) -> dict[str, Floats]:
    return {str(name): np.array(numbers, dtype=float) for name, numbers in named.items()}


def _copied(p: Settings) -> Settings:
    return Settings(**{name: copy(value) for name, value in vars(p).items()})


def _class_name(method: Any) -> str:
    return (method if isinstance(method, type) else type(method)).__name__
