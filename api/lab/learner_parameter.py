"""The parameter `learner`: a built-in one by name, or a user's own."""

from dataclasses import dataclass
from typing import Any

from rlx.solvers.support.errors import InputError, unknown_name
from rlx.solvers.support.parameters import Parameter


@dataclass(frozen=True)
class OwnLearner:
    """A user's learner: a name `file.py:Name` to load later, or an object `code` and its name."""

    name: str
    code: Any = None

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, kw_only=True)
class Learner(Parameter):
    """One of the built-in `choices`, or an `OwnLearner`."""

    choices: tuple[str, ...]

    @property
    def limits(self) -> str:
        return f"one of {', '.join(self.choices)}, or your own as file.py:Name"

    def parse(self, given: Any) -> str | OwnLearner:
        if isinstance(given, OwnLearner):
            return given
        if callable(given) or hasattr(given, "learn"):
            return OwnLearner(getattr(given, "__name__", type(given).__name__), given)
        if not isinstance(given, str):
            raise self.refusal(given)
        path, _, name = (text := given.strip()).rpartition(":")
        if path and name.isidentifier():
            return OwnLearner(text)
        if text not in self.choices:
            unknown = unknown_name(self.name, text, self.choices)
            raise InputError(f"{unknown} Give your own as file.py:Name.")
        return text

    def nudge(self, value: Any, direction: int) -> str:
        at = self.choices.index(value) + direction if value in self.choices else 0
        return self.choices[at % len(self.choices)]


def learner_parameter(*choices: str) -> Learner:
    """The parameter `learner` with these built-in choices, of which the first is the default."""
    about = "The learner whose run you step through. Type file.py:Name for your own."
    return Learner(
        "learner", about, choices[0], symbol="learner" * (len(choices) > 1), choices=choices
    )
