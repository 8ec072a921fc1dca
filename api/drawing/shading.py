"""Shades, and the scales on which they are drawn.

A *shade* is a number for each state, such as its value or its visits, that a drawing shows as a
colour or a bar.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from rlx.drawing.policy import DrawnPolicy, StateValues
from rlx.drawing.signals import is_flow, pattern_of, signal_at
from rlx.export.text import number
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.outcome import Outcome
from rlx.solvers.support.arrays import Floats, Ints

VISITS, VALUE, BIAS, TRIED, NONE = _OWN_NAMES = "visits", "value", "bias", "tried", "none"
SOLVED = (VALUE, BIAS)
"""These shades need a policy evaluation on the whole model. The others are read state by state."""

_ROUNDING = 1e-9
"""Amounts that differ by less than this share of their size count as equal."""

Amounts = Callable[[Ints, Ints | int], Floats]
"""Takes some states and the step of each, and gives a number for each."""


class ShadeScale(NamedTuple):
    low: float
    high: float
    logarithmic: bool

    def levels(self, amounts: Floats) -> Floats:
        """Each amount's place on the scale, from 0 at the low end to 1 at the high one."""
        span = self.high - self.low
        above = np.clip(amounts - self.low, 0, span)
        if not span:
            return above
        return np.asarray(np.log1p(above) / np.log1p(span) if self.logarithmic else above / span)


@dataclass(frozen=True, eq=False)
class Shading:
    """One shade, ready to be read for the states that are on show."""

    name: str
    meaning: str
    amounts: Amounts
    logarithmic: bool = False
    ends: tuple[float, float] | None = None
    """The low and high ends of the scale. If None, the scale spans the states that are shown."""
    on_arrival: bool = False
    """Whether the amount is paid for entering a state, so that terminal states have one too."""
    is_mean: bool = False
    """Whether the amount is a signal's mean over the actions, where no policy is drawn."""

    @property
    def label(self) -> str:
        return "" if self.name == NONE else "mean " * self.is_mean + self.name

    @property
    def width(self) -> int:
        """The usual greatest length of `text`, in characters."""
        return len({VISITS: "100%", NONE: ""}.get(self.name, "-0.00123"))

    def text(self, amount: float, exact: bool = False) -> str:
        """An amount in three digits. With `exact`, even a share of under 1% gets its digits."""
        if self.name == NONE:
            return ""
        if self.name == VISITS:
            small = exact and _ROUNDING < amount < 0.01
            return f"{100 * amount:.2g}%" if small else whole_percent(amount)
        return amount_text(amount)

    def scale(self, amounts: Floats) -> ShadeScale:
        """The scale for these amounts. That of visits and of counts begins at 0."""
        finite = amounts[np.isfinite(amounts)] if self.ends is None else np.array(self.ends)
        if self.name == VISITS or self.logarithmic or not len(finite):
            finite = np.append(finite, 0.0)
        low, high = float(finite.min()), float(finite.max())
        return ShadeScale(
            low, high if high - low > _ROUNDING * abs(high) else low, self.logarithmic
        )


def amount_text(amount: float) -> str:
    """An amount to three significant digits, which is as many as fit in a drawing."""
    return number(float(amount), 3)


def whole_percent(share: float) -> str:
    if _ROUNDING < share < 0.005:
        return "<1%"
    return f"{abs(share):.0%}" if math.isfinite(share) else "-"


def shades_of(model: Model, sampled: bool = False) -> dict[str, str]:
    """The shades that every policy on this model has: what each one means, by its name."""
    objective, criterion = model.objective.name, model.criterion
    shades = {VISITS: criterion.visits_meaning}
    if model.timing.takes_time:
        shades[VISITS] = "share of the decisions made there, however long each lasts"
    # On a log's empirical model, the values of a policy chosen from that log are optimistic.
    if model.log is None:
        shades[VALUE] = value_meaning(model)
        if criterion.is_rate:
            shades[BIAS] = f"extra {objective} from starting there"
    if sampled:
        shades[TRIED] = "times that an action was tried there"
    for shade, signal in signal_shades(model).items():
        shades[shade] = f"expected {signal} {_when(model, signal)}"
    return shades | {NONE: "the policy alone"}


def value_meaning(model: Model) -> str:
    return f"{model.criterion.noun} of {model.objective.name} from there"


def shades_offered(policy: DrawnPolicy) -> dict[str, str]:
    """`shades_of` the model, and the policy's own shades. The default shade comes first."""
    if policy.is_hidden:
        signals = signal_shades(policy.model).items()
        return {shade: _signal_meaning(policy.model, name) for shade, name in signals}
    usual = shades_of(policy.model, sampled=policy.tried is not None)
    own = {each.name: each.meaning for each in policy.shades}
    first = (name for name in (policy.first_shade, *own, TRIED) if name in own or name in usual)
    return dict.fromkeys(first, "") | usual | own


def signal_shades(model: Model) -> dict[str, str]:
    """Maps shade names to signals. One named like a built-in shade gets the prefix `signal`."""
    return {f"signal {it}" if it in _OWN_NAMES else it: it for it in model.all_signals}


def needs_solve(policy: DrawnPolicy, name: str) -> bool:
    return name in SOLVED and all(each.name != name for each in policy.shades)


def shading(policy: DrawnPolicy, name: str) -> Shading:
    """The shade of this name, which must be among `shades_offered`."""
    model, meaning = policy.model, shades_offered(policy)[name]
    for given in policy.shades:
        if given.name == name:
            return given_shading(model, given)
    if name in SOLVED:
        return given_shading(model, StateValues(name, meaning, _values(policy, name)))
    if name == NONE:
        return Shading(name, meaning, lambda states, steps: np.full(states.shape, np.nan))
    if name == VISITS:
        return Shading(name, meaning, _shares(policy))
    if name == TRIED:
        return Shading(name, meaning, partial(_tries, policy), logarithmic=True)
    signal = signal_shades(model)[name]
    if policy.is_hidden and (pattern := pattern_of(model, signal)).depends_on == "arrival":
        return Shading(name, meaning, lambda states, _: pattern.amounts[states], on_arrival=True)
    is_mean = policy.is_hidden and not pattern_of(model, signal).is_by_state
    return Shading(name, meaning, partial(_expected, policy, signal), is_mean=is_mean)


def given_shading(model: Model, given: StateValues) -> Shading:
    shape = model.criterion.stages, model.dynamics.state_count
    by_step = np.broadcast_to(given.values.reshape(-1, shape[1]), shape)

    def amounts(states: Ints, steps: Ints | int) -> Floats:
        return np.asarray(by_step[steps, states], float)

    return Shading(given.name, given.meaning, amounts, given.logarithmic, given.ends)


def _when(model: Model, name: str) -> str:
    return "for each unit of time there" if is_flow(model, name) else "in a step from there"


def _signal_meaning(model: Model, name: str) -> str:
    paid = {"state": _when(model, name), "arrival": "on entering"}
    return f"{name} {paid.get(pattern_of(model, name).depends_on, 'averaged over the actions')}"


def _shares(policy: DrawnPolicy) -> Amounts:
    """Each state's share of its step's visits. Under a total, the sum omits terminal states."""
    model = policy.model
    visits = policy.visits.reshape(-1, model.dynamics.state_count)
    counts = ~model.dynamics.terminal if model.criterion.ends_in_closed_classes else True
    total = cache(lambda step: visits[step].sum(where=counts))

    @np.errstate(all="ignore")
    def shares(states: Ints, steps: Ints | int) -> Floats:
        distinct, place = np.unique(steps, return_inverse=True)
        return np.asarray(visits[steps, states] / np.array(list(map(total, distinct)))[place])

    return shares


def _values(policy: DrawnPolicy, name: str) -> Floats:
    model = policy.model
    if not np.isfinite(policy.chances).all():
        return np.full(len(policy.visits), np.nan)
    outcome = Outcome(model.process, policy.chances)
    objective = model.counted(model.objective.name)
    return outcome.bias(objective) if name == BIAS else outcome.values(objective)


def _tries(policy: DrawnPolicy, states: Ints, steps: Ints | int) -> Floats:
    assert policy.tried is not None
    by_state, pairs, *_ = policy.choices(states, steps)
    return by_state.sum(policy.tried[pairs])


def _expected(policy: DrawnPolicy, signal: str, states: Ints, steps: Ints | int) -> Floats:
    by_state, pairs, chances, at_step = policy.choices(states, steps)
    return by_state.sum(chances * signal_at(policy.model, signal, pairs, at_step))
