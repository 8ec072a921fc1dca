"""Several values for a parameter, and the grid of all combinations of several parameters.

An *axis* is one parameter's list of values. A *place* on the grid has one value from each axis.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from rlx.solvers.support.errors import InputError, option, quoted
from rlx.solvers.support.expression import FUNCTIONS, names_in
from rlx.solvers.support.parameters import Parameter, Real, Values, Whole, with_formulas_evaluated

MAX_RUNS = 1_000_000
"""The most runs in one sweep or comparison. Their plan and last rows then take about a gigabyte."""

Several = float | str | Iterable[float | str] | None
"""One number, a list, or a text with values, ranges and formulas, such as `"0.01:1:32"`."""

_COUNT = Whole("The count of a range", "", low=1, high=MAX_RUNS)
_WHOLE_RANGE = re.compile(r"\s*(-?\d{1,16})\.\.(-?\d{1,16})\s*")
_SPACED_RANGE = re.compile(r"([^:]+?)(\.\.|:)([^:]+):([^:]+)")


class GridPoint(NamedTuple):
    values: Values
    """Each parameter's checked value."""
    place: Values
    """The same, except that a parameter which depends on others has the text of its formula."""


def grid(
    declared: Mapping[str, Parameter], given: Mapping[str, Any], variables: Mapping[str, Any] = {}
) -> list[GridPoint]:
    """Every combination of the `given` values, the first parameter changing slowest.

    A value may be a formula in the other parameters and in `variables`.

    >>> declared = {"a": Real("a", ""), "b": Real("b", "")}
    >>> [point.values for point in grid(declared, {"a": "1,2", "b": "a/x"}, {"x": 4})]
    [{'a': 1.0, 'b': 0.25}, {'a': 2.0, 'b': 0.5}]
    """
    axes = {name: axis_values(declared[name], values) for name, values in given.items()}
    places = combinations(axes)
    if not any(is_formula(declared[x], value) for x in axes for value in axes[x]):
        return [GridPoint(place, place) for place in places]
    return [GridPoint(resolved(declared, place, variables), place) for place in places]


def declared_variables(let: Any, taken: Iterable[str]) -> dict[str, Parameter]:
    """A declaration for each variable in `let`. A name that is in `taken` is refused."""
    if not isinstance(let, Mapping):
        raise InputError('let looks like {"eps": [0.1, 0.2]}.')
    for name in let:
        if not str(name).isidentifier() or name in ("t", *taken, *FUNCTIONS):
            raise InputError(f"{quoted(name)} cannot name a variable. Choose a word such as eps.")
    return {name: Real(name, "") for name in let}


def refuse_unused(let: Mapping[str, Any], *options: Any) -> None:
    """Refuse a variable that no text among the options names, since it would only repeat work."""

    def words(given: Any) -> Iterator[str]:
        if isinstance(given, str):
            yield from re.findall(r"\w+", given)
        elif isinstance(given, Mapping | list | tuple):
            for each in given.values() if isinstance(given, Mapping) else given:
                yield from words(each)

    used = set(words([let, *options])) if let else set()
    for name in (each for each in let if each not in used):
        raise InputError(f"No formula uses the variable {name}. Use it, or leave it out.")


def resolved(
    declared: Mapping[str, Parameter], place: Mapping[str, Any], variables: Mapping[str, Any] = {}
) -> Values:
    """The values of one place on a grid, with each formula replaced by its checked result."""
    known = {name: Real(name, "") for name in variables} | dict(declared)
    given = {**variables, **place}
    for name, value in place.items():
        # A lone word is more likely a mistyped number, which its parameter refuses.
        if is_formula(known[name], value) and not value.strip().isidentifier():
            for word in (x for x in names_in(value) if x not in (*given, *FUNCTIONS, "t")):
                raise InputError(
                    f"The formula for {name} uses {quoted(word)}, which has no value here. Give it "
                    f"one with {option('let')}, and use that name wherever the value is meant."
                )
    found = with_formulas_evaluated(known, given)
    return {
        name: known[name].parse(found[name]) if is_formula(known[name], value) else value
        for name, value in place.items()
    }


def axis_values(parameter: Parameter, given: Any) -> list[Any]:
    """The checked values of one value, of a sequence, or of a text. Formulas stay as text.

    A text lists values and ranges: `0..29` is whole numbers, `0..1:11` is 11 evenly spaced values,
    and `0.01:1:32` is 32 values on a log scale.
    """
    if isinstance(given, str):
        items = [each for text in _split_at_commas(given) for each in _expanded(parameter, text)]
    else:
        items = list(given) if isinstance(given, Iterable) else [given]
    if not items:
        raise InputError(f"{parameter.name} needs at least one value.")
    return [item if is_formula(parameter, item) else parameter.parse(item) for item in items]


def is_formula(parameter: Parameter, given: Any) -> bool:
    """Whether this value of a numeric parameter names anything but the step t."""
    return isinstance(parameter, Real | Whole) and any(name != "t" for name in names_in(given))


def combinations(axes: Mapping[str, Sequence[Any]]) -> list[Values]:
    """Every combination of one value from each axis, the first axis changing slowest."""
    check_count(math.prod(map(len, axes.values())))
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def varying(places: Iterable[Mapping[str, Any]]) -> list[str]:
    """The names that have different values in different places."""
    first: Values = {}
    differing = {
        name
        for place in places
        for name, value in place.items()
        if first.setdefault(name, value) != value
    }
    return [name for name in first if name in differing]


def check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"That makes {runs:,} runs or more; the limit is {MAX_RUNS:,}.")


def _split_at_commas(text: str) -> Iterator[str]:
    """The parts between commas, leaving alone those in brackets, as in `[1,2]` or `max(1,t)`."""
    start = depth = 0
    for mark in re.finditer(r"[,()\[\]]", text):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if mark[0] == "," and depth <= 0:
            yield text[start : mark.start()]
            start = mark.end()
    yield text[start:]


def _expanded(parameter: Parameter, text: str) -> Iterable[Any]:
    """The values of a range such as `0..1:11`, or the text alone if it is not a range."""
    if ends := _WHOLE_RANGE.fullmatch(text):
        first, last = map(int, ends.groups())
        if last < first:
            raise InputError(f"The range {text.strip()} of {parameter.name} runs backwards.")
        check_count(last - first + 1)
        return range(first, last + 1)
    if not isinstance(parameter, Real | Whole) or not (":" in text or ".." in text):
        return [text]
    parts = _SPACED_RANGE.fullmatch(text)
    low, high = (parameter.parse(parts[1]), parameter.parse(parts[3])) if parts else (None, None)
    if not parts or not isinstance(low, int | float) or not isinstance(high, int | float):
        raise InputError(
            f"A range of {parameter.name} looks like 0..1:11 (evenly spaced), 0.01:1:32 "
            f"(log-spaced) or 0..29 (whole numbers), not {quoted(text)}."
        )
    count = _COUNT.parse(parts[4])
    if parts[2] == "..":
        # Fifteen digits, so that the values are 0.3 and not 0.30000000000000004.
        values = [float(f"{each:.15g}") for each in np.linspace(low, high, count)]
    elif min(low, high) > 0:
        values = np.geomspace(low, high, count).tolist()
    else:
        raise InputError(
            f"The range {text.strip()} of {parameter.name} is log-spaced, so its ends must be "
            f"above 0. For evenly spaced values, write {parts[1].strip()}..{parts[3]}:{count}."
        )
    if isinstance(parameter, Whole):
        first, stride = parameter.low % parameter.stride, parameter.stride
        return dict.fromkeys(first + stride * round((each - first) / stride) for each in values)
    return values
