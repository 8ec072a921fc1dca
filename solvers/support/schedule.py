"""A parameter whose value is a formula in the step t."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from rlx.solvers.support.errors import InputError, quoted
from rlx.solvers.support.expression import NUMBER, Expression, names_in

EXAMPLES = "0.3*0.99^t or 0.5/t^0.5"

_LEADING_FACTOR = re.compile(rf"(\[[^\]]*\]|[-+]?{NUMBER})(?=[*/])")
_SMALLEST_SHARE = 1e-150
"""Decay stops at this share of the first value, before subnormal numbers slow the arithmetic."""


class Schedule(str):
    """A formula in t. It is a `str`, so that it is printed, compared and saved as typed."""

    factor: float | tuple[float, ...]
    """The leading number, or one for each constraint. `Parameter.nudge` changes only this."""
    rest: str
    """The text after that number, such as `*0.99^t`."""
    formula: Expression
    """The whole formula, in the names `factor` and `t`."""
    limits: tuple[float, float]
    floor: float = 0.0
    """The value at which decay stops; see `_SMALLEST_SHARE`."""

    def at(self, t: int) -> Any:
        """The value at step t, kept within the parameter's limits."""
        if isinstance(self.factor, tuple):
            return tuple(self._clipped(each, t) for each in self.factor)
        return self._clipped(self.factor, t)

    def unclipped(self, factor: float, t: int) -> float:
        """The value at step t, ignoring limits. If step 0 has none, as in 1/t, step 1 is used."""
        value = self.formula.value({"factor": factor, "t": t})
        if t == 0 and not math.isfinite(value):
            return self.unclipped(factor, 1)
        if math.isnan(value):
            raise InputError(f"The schedule {quoted(self)} has no value at step {t:,}.")
        return value

    def _clipped(self, factor: float, t: int) -> float:
        low, high = self.limits
        value = max(self.unclipped(factor, t), low)
        return min(self.floor if 0 <= value < self.floor else value, high)


def is_schedule(given: object) -> bool:
    """Whether this is a text that mentions the step t."""
    return "t" in names_in(given)


def read_schedule(text: str, parse: Callable[[Any], Any], limits: tuple[float, float]) -> Schedule:
    """The schedule that a text describes. `parse` checks a plain value of the parameter."""
    tidy = re.sub(r"\s*([^\w\s.])\s*", r"\1", text.strip()).replace("**", "^").replace("·", "*")
    schedule = Schedule(tidy := re.sub(r"√t\b", "√(t)", tidy).replace("√", "sqrt"))
    if leading := _LEADING_FACTOR.match(tidy):
        schedule.factor = parse(leading[1]) if tidy[0] == "[" else float(leading[1])
        schedule.rest = tidy[leading.end() :]
    else:
        schedule.factor, schedule.rest = (
            1.0,
            f"*({tidy})" if re.search("[-+]", tidy) else f"*{tidy}",
        )
    # This checks the text as it was typed, so that a message quotes that.
    Expression("1" + schedule.rest if tidy[0] == "[" else tidy).value({"t": 1})
    schedule.formula, schedule.limits = Expression("factor" + schedule.rest), limits
    factors = schedule.factor if isinstance(schedule.factor, tuple) else (schedule.factor,)
    firsts = [schedule.unclipped(each, 0) for each in factors]
    for first in firsts:
        if first <= 0 or math.isinf(first):  # A finite excess is clipped, and not refused.
            parse(first)
    schedule.floor = _SMALLEST_SHARE * min(map(abs, firsts), default=0.0)
    return schedule


def value_at(value: Any, t: int) -> Any:
    """A schedule's value at step t, or a constant as it is."""
    return value.at(t) if isinstance(value, Schedule) else value


def values_at(values: Mapping[str, Any], t: int) -> dict[str, Any]:
    return {name: value_at(value, t) for name, value in values.items()}
