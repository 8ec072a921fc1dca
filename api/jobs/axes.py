"""Several values for one parameter, written alike in options, in methods and in models."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from rlx.solvers.support.errors import InputError, quoted
from rlx.solvers.support.parameters import Parameter, Real, Values, Whole
from rlx.solvers.support.parameters import joined_spec as joined_spec
from rlx.solvers.support.parameters import split_spec as split_spec

MOST_RUNS = 1_000_000

_COUNT = Whole("the count in LOW:HIGH:COUNT", "", low=1, high=MOST_RUNS)
_WHOLE_RANGE = re.compile(r"\s*(-?\d{1,16})\.\.(-?\d{1,16})\s*")
_ITEM_COMMA = re.compile(r",(?![^\[]*\])")
"""A comma that is not inside brackets, where it parts the values for several constraints."""


def axis_values(parameter: Parameter, given: Any) -> list[Any]:
    """The values of one value, a sequence, `a,b,c`, `0..29`, or `low:high:count` on a log scale."""
    if isinstance(given, str):
        items = [each for text in _ITEM_COMMA.split(given) for each in _expanded(parameter, text)]
    else:
        items = list(given) if isinstance(given, Iterable) else [given]
    if not items:
        raise InputError(f"{parameter.name} needs at least one value.")
    return [parameter.parse(item) for item in items]


def combinations(axes: Mapping[str, Sequence[Any]]) -> list[Values]:
    """Every one, the first axis changing slowest."""
    check_count(math.prod(map(len, axes.values())))
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def check_count(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"That makes {runs:,} runs or more; the limit is {MOST_RUNS:,}.")


def _expanded(parameter: Parameter, text: str) -> Iterable[Any]:
    if ends := _WHOLE_RANGE.fullmatch(text):
        first, last = map(int, ends.groups())
        if last < first:
            raise InputError(f"The range {text.strip()} of {parameter.name} runs backwards.")
        check_count(last - first + 1)
        return range(first, last + 1)
    if not isinstance(parameter, Real | Whole) or not (":" in text or ".." in text):
        return [text]
    parts = text.split(":")
    if len(parts) != 3:
        raise InputError(
            f"A range of {parameter.name} looks like 0.01:1:32 (log-spaced) or 0..29 (whole "
            f"numbers), not {quoted(text)}."
        )
    low, high = (parameter.parse(part) for part in parts[:2])
    if min(low, high) <= 0:
        raise InputError(f"A range of {parameter.name} is log-spaced: its ends must be above 0.")
    values = np.geomspace(low, high, _COUNT.parse(parts[2])).tolist()
    return dict.fromkeys(map(round, values)) if isinstance(parameter, Whole) else list(values)
