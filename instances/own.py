"""A user's own model as `file.py:name`: a function that returns one, with keyword parameters."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from numbers import Real as Number
from typing import Any

from rlx.instances.user_code import load_object
from rlx.solvers.support.errors import InputError, MissingOption, quoted
from rlx.solvers.support.parameters import Choice, Parameter, Real, Whole, checked, parse_spec
from rlx.solvers.support.user_code import blamed

_SPEC = re.compile(r"(.+?\.py:\w+)(?::(.*))?", re.DOTALL | re.IGNORECASE)
_LARGEST_WHOLE = 10**15
_HELP = "A parameter of your function."


@dataclass(frozen=True)
class Text(Parameter):
    limits = "a text without commas"

    def parse(self, given: Any) -> str:
        if "," in str(given):
            raise self.refusal(given)
        return str(given).strip()

    def nudge(self, value: Any, direction: int) -> Any:
        return value


@dataclass(frozen=True, kw_only=True)
class OnOff(Choice):
    """Also takes the words that Python has for on and off."""

    def parse(self, given: Any) -> Any:
        return super().parse({"true": True, "false": False}.get(str(given).lower(), given))


@dataclass(frozen=True, kw_only=True)
class _WholeByDefault(Whole):
    def refusal(self, given: Any) -> InputError:
        return InputError(
            f"{self.name} must be a whole number, as its default is, not {quoted(given)}. To allow "
            f"fractions, write that default as {self.default}.0."
        )


def split_code(spec: str) -> tuple[str, dict[str, str]] | None:
    """`file.py:name` and the values that follow it, if the text names code. This runs nothing."""
    found = _SPEC.fullmatch(spec)
    return found and (found[1], parse_spec(f"parameters:{found[2] or ''}")[1])


def parameter_like(name: str, default: Any) -> Parameter | None:
    """The parameter that a default value implies; None unless it is a bool, number or string."""
    if isinstance(default, bool):
        return OnOff(name, _HELP, default, choices=(False, True))
    if isinstance(default, Integral):
        return _WholeByDefault(name, _HELP, int(default), low=-_LARGEST_WHOLE, high=_LARGEST_WHOLE)
    if isinstance(default, Number):
        return Real(name, _HELP, float(default))
    return Text(name, _HELP, default) if isinstance(default, str) else None


@dataclass(frozen=True)
class OwnFunction:
    name: str
    function: Callable[..., Any]
    parameters: tuple[Parameter, ...]

    @classmethod
    def load(cls, name: str) -> "OwnFunction":
        """The function that `file.py:name` names. This runs the file."""
        return cls.of(name, load_object(name))

    @classmethod
    def of(cls, name: str, function: Callable[..., Any]) -> "OwnFunction":
        """Wrap a function. Its keywords with a number, string or bool default become parameters."""
        with blamed(name):
            declared = inspect.signature(function).parameters.values()
        parameters = []
        for each in declared:
            if each.default is each.empty and each.kind not in (
                each.VAR_KEYWORD,
                each.VAR_POSITIONAL,
            ):
                raise InputError(
                    f"{name} needs a default for {quoted(each.name)}. It must return the model, "
                    "as `return rlx.from_function(successors, start, gamma=0.9)` does."
                )
            is_real = each.annotation in (float, "float") and isinstance(each.default, Number)
            parameter = parameter_like(each.name, float(each.default) if is_real else each.default)
            parameters += [parameter] if parameter else []
        return cls(name, function, tuple(parameters))

    def call(self, given: Mapping[str, Any]) -> Any:
        values = checked(self.parameters, given)
        try:
            with blamed(self.name):
                return self.function(**values)
        except MissingOption as missing:
            raise InputError(
                f"{self.name}: {missing} Here the function itself must give that, as "
                f"{missing.option}=..., and the command line may then replace it."
            ) from None
