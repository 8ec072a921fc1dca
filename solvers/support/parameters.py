"""Declarations of parameters, from which their form fields, flags, validation and help come.

To *nudge* a value is to move it one step up or down, as a key in the explorer does. A *spec* is a
text of the form `name:key=value,key=value`.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from types import SimpleNamespace
from typing import Any, Literal

from rlx.solvers.support.errors import InputError, listed, quoted, unknown_name
from rlx.solvers.support.expression import Expression, names_in, read_number
from rlx.solvers.support.schedule import Schedule, is_schedule, read_schedule

Values = dict[str, Any]
"""Parameters' values by name."""
Settings = SimpleNamespace
"""What a method's `step` gets: each parameter as an attribute, and `cap`, the bound on λ. In a
batch of runs, each has a leading axis with one entry for each run."""

_ROUND_NUMBERS = (1.0, 1.5, 2.0, 3.0, 5.0, 7.0)
"""The values in each power of ten through which a nudge moves."""
_LARGEST_NUDGED_BY_ONE = 20
"""Above this, a whole number is nudged through the round numbers, to save key presses."""
_KEY = r"\s*[^\W\d][^=,:()]*="
"""The start of `key=value` in a spec."""


def exact_text(number: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(number)).removesuffix(".0")


@dataclass(frozen=True)
class Parameter(ABC):
    """A named setting. A default of None leaves the value to a preset."""

    name: str
    help: str
    default: Any = None
    _: KW_ONLY
    symbol: str = ""

    @property
    def label(self) -> str:
        return self.symbol or self.name

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    @abstractmethod
    def limits(self) -> str:
        """The admitted values, completing "must be ..."."""

    @abstractmethod
    def parse(self, given: Any) -> Any:
        """The checked value of typed text or of a Python object."""

    @abstractmethod
    def nudge(self, value: Any, direction: int) -> Any:
        """The next admitted value up (+1) or down (−1), or `value` at a limit."""

    def text(self, value: Any) -> str:
        """Text that `parse` reads back as `value`."""
        return str(value)

    def refusal(self, given: Any) -> InputError:
        """The error for a value that is not admitted."""
        return InputError(f"{self.name} must be {self.limits}, not {quoted(given)}.")


@dataclass(frozen=True, kw_only=True)
class Real(Parameter):
    """A finite number from `low` to `high`. `ends` says which of the two it may equal.

    A key in the explorer nudges it by `step`, or without one along 1, 1.5, 2, 3, 5, 7, 10, ...

    >>> Real("slip", "The chance of slipping.", 0.1, low=0, high=1, ends="[)").parse("3/4")
    0.75
    """

    low: float = -math.inf
    high: float = math.inf
    ends: Literal["[]", "(]", "[)", "()"] = "[]"
    step: float | None = None
    decays: bool = False
    """Whether it also accepts a `Schedule`, a formula in the step t, as a run's parameters do."""

    @property
    def limits(self) -> str:
        if self.low == self.high:
            return f"{self.low:.10g}"
        lower = f"{'at least' if self.ends[0] == '[' else 'above'} {self.low:.10g}"
        upper = f"{'at most' if self.ends[1] == ']' else 'below'} {self.high:.10g}"
        bounds = [text for text, at in ((lower, self.low), (upper, self.high)) if math.isfinite(at)]
        return f"a number {' and '.join(bounds)}" if bounds else "a finite number"

    def admits(self, value: float) -> bool:
        above = value >= self.low if self.ends[0] == "[" else value > self.low
        below = value <= self.high if self.ends[1] == "]" else value < self.high
        return math.isfinite(value) and above and below

    def parse(self, given: Any) -> Any:
        if self.decays and is_schedule(given):
            low = self.low if self.ends[0] == "[" else math.nextafter(self.low, math.inf)
            high = self.high if self.ends[1] == "]" else math.nextafter(self.high, -math.inf)
            return read_schedule(given, self.constant, (low, high))
        return self.constant(given)

    def constant(self, given: Any) -> Any:
        """As `parse`, for a value that is no schedule."""
        try:
            value = read_number(given)
        except (TypeError, ValueError, OverflowError):
            raise self.refusal(given) from None
        if not self.admits(value):
            raise self.refusal(given)
        return value

    def nudge(self, value: Any, direction: int) -> Any:
        if isinstance(value, Schedule):
            return self.parse(self.text(self.nudge(value.factor, direction)) + value.rest)
        if self.step is None:
            moved = _next_round_number(value, direction)
        else:
            moved = round(value + direction * self.step, 10)
        candidates = (moved, min(max(moved, self.low), self.high))
        return next((near for near in candidates if self.admits(near)), value)

    def text(self, value: Any) -> str:
        return str(value) if isinstance(value, Schedule) else exact_text(value)


@dataclass(frozen=True, kw_only=True)
class PerConstraint(Real):
    """One number for all constraints, or one for each, written `[0.1,0.002]`."""

    def constant(self, given: Any) -> Any:
        if isinstance(given, str) and given.strip().startswith("["):
            given = given.strip().strip("[]").replace(",", " ").split()
        if isinstance(given, str) or not isinstance(given, Iterable):
            return super().constant(given)
        return tuple(Real.constant(self, each) for each in given)

    def nudge(self, value: Any, direction: int) -> Any:
        if isinstance(value, tuple):
            return tuple(Real.nudge(self, each, direction) for each in value)
        return super().nudge(value, direction)

    def text(self, value: Any) -> str:
        if isinstance(value, tuple):
            return f"[{','.join(map(exact_text, value))}]"
        return super().text(value)


@dataclass(frozen=True, kw_only=True)
class Whole(Parameter):
    """An integer among low, low + stride, ..., high.

    >>> Whole("size", "How many states.", 5, low=1, high=1000).parse("2^6")
    64
    """

    low: int
    high: int
    stride: int = 1

    @property
    def limits(self) -> str:
        kind = ("an even", "an odd")[self.low % 2] if self.stride == 2 else "a whole"
        return f"{kind} number from {self.low:,} to {self.high:,}"

    def parse(self, given: Any) -> int:
        try:
            value = read_number(given)
        except (TypeError, ValueError, OverflowError):
            raise self.refusal(given) from None
        if not self.low <= value <= self.high or (value - self.low) % self.stride:
            raise self.refusal(given)
        return int(value)

    def nudge(self, value: Any, direction: int) -> int:
        moved = value + direction * self.stride
        if moved > _LARGEST_NUDGED_BY_ONE and self.stride == 1:
            moved = round(_next_round_number(value, direction))
        return int(min(max(moved, self.low), self.high))


@dataclass(frozen=True, kw_only=True)
class Choice(Parameter):
    """One of a few values, typed as its text. True and False are typed as `on` and `off`.

    >>> Choice("rule", "How to step.", "plain", choices=("plain", "damped")).parse("damped")
    'damped'
    """

    choices: tuple[Any, ...]

    @property
    def limits(self) -> str:
        return "one of " + ", ".join(map(self.text, self.choices))

    def parse(self, given: Any) -> Any:
        by_text = {self.text(choice): choice for choice in self.choices}
        typed = self.text(given).strip()
        if typed not in by_text:
            raise unknown_name(self.name, typed, by_text)
        return by_text[typed]

    def nudge(self, value: Any, direction: int) -> Any:
        at = self.choices.index(value) + direction if value in self.choices else 0
        return self.choices[at % len(self.choices)]

    def text(self, value: Any) -> str:
        return ("off", "on")[value] if isinstance(value, bool) else str(value)


def _next_round_number(value: float, direction: int) -> float:
    """The nearest of 1, 1.5, 2, 3, 5 and 7 times a power of ten, above (+1) or below (−1)."""
    if value < 0:
        return -_next_round_number(-value, -direction)
    if value == 0:
        return 0.001 * direction
    decade = math.floor(math.log10(value))
    candidates = [float(f"{m}e{decade + shift}") for shift in (-1, 0, 1) for m in _ROUND_NUMBERS]
    beyond = (each for each in candidates[::direction] if (each - value) * direction > 0)
    return next(beyond, value)


def checked(parameters: Iterable[Parameter], given: Mapping[str, Any]) -> Values:
    """Each given value, parsed. None counts as not given.

    A number may be a formula in the other given numbers, as in `{"tau": 0.1, "eta": "tau^2"}`.
    """
    by_name = {parameter.name: parameter for parameter in parameters}
    present = {name: value for name, value in given.items() if value is not None}
    for name in present:
        if name not in by_name:
            raise unknown_name("parameter", name, by_name)
    values = with_formulas_evaluated(by_name, present)
    return {name: each.parse(values[name]) for name, each in by_name.items() if name in values}


def with_formulas_evaluated(declared: Mapping[str, Parameter], given: Mapping[str, Any]) -> Values:
    """The given values, with each formula that names other parameters replaced by its result.

    The result is rounded for a whole number, and is a schedule if it depends on the step t.
    """
    values = dict(given)
    if not any(isinstance(value, str) for value in values.values()):  # The usual case in a sweep.
        return values
    numbers = [name for name in given if isinstance(declared.get(name), Real | Whole)]
    waiting = {name: needs for name in numbers if (needs := {*names_in(given[name])} & {*numbers})}
    while waiting:
        name = next((name for name, needs in waiting.items() if not needs & waiting.keys()), None)
        if name is None:
            raise InputError(f"The formulas for {listed(waiting)} depend on each other.")
        texts = {x: declared[x].text(declared[x].parse(values[x])) for x in waiting.pop(name)}
        text = Expression(given[name]).substituted(texts)
        if not is_schedule(text):
            # Fifteen digits, so that 0.1^2 is 0.01 and not 0.010000000000000002.
            value = float(f"{Expression(text).value():.15g}")
            is_whole = isinstance(declared[name], Whole) and math.isfinite(value)
            text = exact_text(round(value) if is_whole else value)
        values[name] = declared[name].parse(text)
    return values


def with_defaults(parameters: Iterable[Parameter], given: Mapping[str, Any]) -> Values:
    """A value for every parameter: the given one, checked, or its default."""
    declared = tuple(parameters)
    return {each.name: each.default for each in declared} | checked(declared, given)


def split_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Split `name:key=value,key=value`. A value may hold commas, and the name may hold colons.

    >>> split_spec("mine.py:Method:eta=0.1,0.2,tau=0.3")
    ('mine.py:Method', {'eta': '0.1,0.2', 'tau': '0.3'})
    """
    name, *rest = re.split(f":(?={_KEY})", spec.rstrip(":, "), maxsplit=1)
    given: dict[str, str] = {}
    for item in re.split(f",[, ]*(?={_KEY})", rest[0]) if rest else ():
        key, _, value = (part.strip() for part in item.partition("="))
        if key in given:
            raise InputError(f"The parameter {quoted(key)} is given twice.")
        given[key] = value
    return name.strip(), given


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """As `split_spec`, for a built-in's name, which holds no colon."""
    name, given = split_spec(spec)
    name, _, stray = name.partition(":")
    if stray:
        raise InputError(f"Expected name=value after {quoted(name)}, not {quoted(stray)}.")
    return name.strip(), given


def joined_spec(name: str, given: Mapping[str, Any]) -> str:
    """The inverse of `split_spec`."""
    return f"{name}:{','.join(f'{k}={v}' for k, v in given.items())}" if given else name


def format_spec(name: str, parameters: Iterable[Parameter], values: Mapping[str, Any]) -> str:
    """The inverse of `parse_spec`, leaving defaults out."""
    changed = [each for each in parameters if values.get(each.name, each.default) != each.default]
    return joined_spec(name, {each.name: each.text(values[each.name]) for each in changed})
