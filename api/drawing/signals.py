"""What a reward or a cost depends on, so that a drawing can show it in the simplest true way."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlx.solvers.problem.model import Model
from rlx.solvers.problem.timing import DURATION
from rlx.solvers.support.arrays import Floats, Ints, ranges
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.segments import Segments

_MOST_TRANSITIONS = 500_000
"""Above this, the transitions are not searched for a signal that is paid on arrival."""
_ROUNDING = 1e-12
"""Expected amounts are sums, so those that are meant to be equal differ by up to this share."""


@dataclass(frozen=True, eq=False)
class SignalPattern:
    depends_on: Literal["state", "action", "arrival", "pair"]
    """`arrival` means the state that a step enters, and `pair` both the state and the action."""
    amounts: Floats
    """The amount for each state or each action, as `depends_on` says; NaN where it is never paid.
    For `pair`, the amounts that occur, in no particular order."""
    low: float
    high: float

    @property
    def is_by_state(self) -> bool:
        return self.depends_on in ("state", "arrival")


def pairs_at(model: Model, states: Ints, steps: Ints | int) -> tuple[Segments, Ints, Ints]:
    """The pairs of some states, each state at its step.

    Returns the pairs' grouping by state, their indices in the model, and those in the process.
    """
    dynamics, stages = model.dynamics, model.stages
    if stages.is_uniform:
        by_state = Segments(dynamics.pairs.sizes[states])
        pairs = ranges(dynamics.pairs.starts[states], by_state.sizes)
        step = by_state.spread(np.broadcast_to(steps, states.shape))
        return by_state, pairs, step * dynamics.pair_count + pairs
    states = steps * dynamics.state_count + states
    by_state = Segments(stages.pairs.sizes[states])
    at_step = ranges(stages.pairs.starts[states], by_state.sizes)
    return by_state, stages.model_pair[at_step], at_step


def is_flow(model: Model, name: str) -> bool:
    """Whether a drawing gives this signal per unit of time, as it does for a model of rates."""
    return model.timing.kind == "rates" and name != DURATION


def signal_at(model: Model, name: str, pairs: Ints, at_step: Ints) -> Floats:
    """A signal's expected amount in some pairs, which are numbered as `pairs_at` gives them."""
    if name in model.timing.step_signals:
        branches = model.all_branches()
        own = Segments(branches.of_pair.sizes[pairs])
        branch = ranges(branches.of_pair.starts[pairs], own.sizes)
        return own.sum(branches.probability[branch] * model.paid(name, own.spread(at_step), branch))
    amounts = model.all_signals[name][pairs]
    if is_flow(model, name):
        durations = model.all_signals[DURATION][pairs]
        return np.divide(amounts, durations, out=np.zeros(len(pairs)), where=durations > 0)
    return np.asarray(amounts)


@per_model
def pattern_of(model: Model, name: str) -> SignalPattern:
    """The simplest thing that determines the signal: the state, action, next state or pair."""
    dynamics, pairs = model.dynamics, np.arange(model.dynamics.pair_count)
    acting, states = ~dynamics.terminal[dynamics.pairs.owner], dynamics.state_count
    if name in model.timing.step_signals:
        usual, by_step = model.all_signals[name][acting], model.timing.step_signals[name].amount
        return _pattern("pair", np.append(usual, by_step))
    signal = signal_at(model, name, pairs, pairs)
    paid = signal[acting]
    if (found := _by_key(dynamics.pairs.owner[acting], paid, states)) is not None:
        return _pattern("state", found)
    if (found := _by_key(dynamics.action[acting], paid, len(dynamics.action_labels))) is not None:
        return _pattern("action", found)
    if dynamics.edges.total <= _MOST_TRANSITIONS and not is_flow(model, name):
        branches = model.all_branches()
        possible = branches.of_pair.spread(acting)
        by_branch = branches.signals.get(name, branches.of_pair.spread(signal))
        if (found := _by_key(branches.target[possible], by_branch[possible], states)) is not None:
            return _pattern("arrival", found)
    return _pattern("pair", paid)


def _by_key(keys: Ints, amounts: Floats, count: int) -> Floats | None:
    """The one amount that goes with each of `count` keys, or None if a key has several."""
    table = np.full(count, np.nan)
    table[keys] = amounts
    return table if (np.abs(table[keys] - amounts) <= _ROUNDING * np.abs(amounts)).all() else None


def _pattern(kind: Literal["state", "action", "arrival", "pair"], amounts: Floats) -> SignalPattern:
    known = amounts[~np.isnan(amounts)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    return SignalPattern(kind, amounts, float(low), float(high))
