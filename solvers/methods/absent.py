"""A placeholder for a user's method that a saved file names, since opening a file runs no code."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Parameter, PerConstraint, Settings
from rlx.solvers.support.schedule import is_schedule


@dataclass(frozen=True)
class _Kept(Parameter):
    """A saved parameter whose declaration is in the code that was not loaded."""

    limits = "as it was saved"

    def parse(self, given: Any) -> Any:
        with suppress(InputError):
            if is_schedule(given):
                return PerConstraint(self.name, self.help, decays=True).parse(given)
        return tuple(given) if isinstance(given, list) else given

    def nudge(self, value: Any, direction: int) -> Any:
        return value


class Absent(Method):
    summary = "Your own method. Its code is not loaded, so this run stands still."

    def __init__(self, name: str, parameters: Iterable[str]) -> None:
        self.name = name
        self.parameters = tuple(_Kept(each, self.summary) for each in parameters)

    def step(self, state: State, at: Observation, p: Settings) -> State:
        return state
