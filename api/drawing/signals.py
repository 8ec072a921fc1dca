"""What a reward or a cost depends on, so that a drawing can show it in the simplest true way."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.cache import per_model

_MOST_TRANSITIONS = 500_000
"""Above this, the transitions are not searched for a signal that is paid on arrival."""
_ROUNDING = 1e-12
"""Expected amounts are sums, so those that are meant to be equal differ by up to this share."""


@dataclass(frozen=True, eq=False)
class SignalPattern:
    depends_on: Literal["state", "action", "arrival", "pair"]
    """`arrival` means the state that a step enters, and `pair` both the state and the action."""
    amounts: Floats
    """For each state, action or pair. NaN where the signal is never paid."""
    low: float
    high: float

    @property
    def is_by_state(self) -> bool:
        return self.depends_on in ("state", "arrival")


def signal_at(model: Model, name: str, pairs: Ints, steps: Ints | int) -> Floats:
    """The signal's expected amount in these pairs, each at its step."""
    return np.asarray(model.all_signals[name][pairs])


@per_model
def pattern_of(model: Model, name: str) -> SignalPattern:
    dynamics, signal = model.dynamics, model.all_signals[name]
    acting = ~dynamics.terminal[dynamics.pairs.owner]
    paid, states = signal[acting], dynamics.state_count
    if (found := _by_key(dynamics.pairs.owner[acting], paid, states)) is not None:
        return _pattern("state", found)
    if (found := _by_key(dynamics.action[acting], paid, len(dynamics.action_labels))) is not None:
        return _pattern("action", found)
    if dynamics.edges.total <= _MOST_TRANSITIONS:
        branches = model.all_branches()
        possible = branches.of_pair.spread(acting)
        by_branch = branches.signals.get(name, branches.of_pair.spread(signal))
        if (found := _by_key(branches.target[possible], by_branch[possible], states)) is not None:
            return _pattern("arrival", found)
    return _pattern("pair", np.where(acting, signal, np.nan))


def _by_key(keys: Ints, amounts: Floats, count: int) -> Floats | None:
    """The one amount that goes with each of `count` keys, or None if a key has several."""
    table = np.full(count, np.nan)
    table[keys] = amounts
    return table if (np.abs(table[keys] - amounts) <= _ROUNDING * np.abs(amounts)).all() else None


def _pattern(kind: Literal["state", "action", "arrival", "pair"], amounts: Floats) -> SignalPattern:
    known = amounts[~np.isnan(amounts)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    return SignalPattern(kind, amounts, float(low), float(high))
