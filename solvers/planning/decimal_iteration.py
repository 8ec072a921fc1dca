"""Policy iteration in decimal arithmetic, for the choices that double precision cannot decide.

With rare events a value may be 1e25 times an action's advantage, and yet that advantage decides the
result, since it is earned at every visit. So actions are compared here by differences of values,

    advantage(s, a) = f(s, a) − g·τ(s, a) + Σ P(s′|s, a) (V(s′) − V(s)) − leak(s, a) V(s)

Here f is the signal, τ a step's duration, leak the probability of stopping, and g the gain (0 under
a total). The precision grows by a digit for each digit of the expected number of steps.
"""

from collections.abc import Callable
from decimal import Decimal, getcontext, localcontext
from typing import NamedTuple

import numpy as np

from rlx.solvers.linear.decimals import (
    LEAST_DIGITS,
    ONE,
    ZERO,
    DecimalChain,
    Decimals,
    decimal_rows,
    precision,
    to_decimals,
    to_floats,
)
from rlx.solvers.planning.greedy import SEARCHING, most_rounds
from rlx.solvers.planning.policy import Planner
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import Uncertified
from rlx.solvers.support.progress import report

_GUARD_DIGITS = 8
"""How many of a value's last digits rounding may have spoilt."""
_INPUT_ROUNDING = Decimal("1e-14")
"""An advantage below this share of its own terms may come from rounding in the model's numbers."""
_DIGITS_AT_DOUBLE_COST = 300
"""A product of decimals with this many digits takes about twice as long as the shortest."""


class DecimalOptimum(NamedTuple):
    choice: Ints
    values: Floats
    """From each state, the total or under an average the gain."""
    residual: float
    """The largest advantage that is left."""


def decimal_policy_iteration(
    planner: Planner,
    choice: Ints,
    signal: Floats,
    made_proper: Callable[[Ints, Ints], Ints] | None,
) -> DecimalOptimum:
    """The best policy, starting from `choice`.

    A total needs `made_proper(improved, before)`, which undoes changes that never terminate.
    Without that function, the criterion is the average.
    """
    with localcontext(precision(LEAST_DIGITS)):
        mdp = _DecimalMDP(planner, signal)
        for _ in range(most_rounds(planner.pairs)):
            report(SEARCHING)
            improved, values, residual = mdp.improved(choice.tolist(), made_proper is None)
            if made_proper and not np.array_equal(improved, choice):
                improved = made_proper(improved, choice)
            if np.array_equal(improved, choice):
                return DecimalOptimum(choice, to_floats(values), float(residual))
            choice = improved
    raise Uncertified("Policy iteration did not settle.")


class _DecimalMDP:
    def __init__(self, planner: Planner, signal: Floats) -> None:
        dynamics, self._pairs = planner.dynamics, planner.pairs
        moving = (dynamics.source != dynamics.target) & (dynamics.probability > 0)
        moves = dynamics.edges.owner, dynamics.target, planner.gamma * dynamics.probability
        self._rows = decimal_rows(dynamics.pair_count, *(each[moving] for each in moves))
        self._signal, self._leak = to_decimals(signal), to_decimals(planner.leak)
        self._durations = to_decimals(planner.durations)

    def _chain(self, choice: list[int]) -> DecimalChain:
        """The policy's chain. Also raises the precision to what differences of its values need."""
        rows, leak = [self._rows[pair] for pair in choice], [self._leak[pair] for pair in choice]
        context = getcontext()
        while True:  # The steps are accurate at any precision, so the second pass is the last.
            chain = DecimalChain(rows, leak, 1 + (context.prec / _DIGITS_AT_DOUBLE_COST) ** 2)
            needed = LEAST_DIGITS + max(ONE, *chain.totals([ONE] * len(choice))).adjusted()
            if needed <= context.prec:
                return chain
            context.prec = needed + LEAST_DIGITS

    def improved(self, choice: list[int], is_average: bool) -> tuple[Ints, Decimals, Decimal]:
        """One round: the next choice, and this one's values and largest advantage."""
        chain = self._chain(choice)
        earned, times = (
            [each[pair] for pair in choice] for each in (self._signal, self._durations)
        )
        gain, gain_size = chain.gain(earned, times), chain.gain(list(map(abs, earned)), times)
        values = chain.totals([f - g * t for f, g, t in zip(earned, gain, times, strict=True)])
        sizes = chain.totals(
            [abs(f) + g * t for f, g, t in zip(earned, gain_size, times, strict=True)]
        )
        if is_multichain := len(chain.anchors) > 1:
            mean_bias = chain.gain(values, [ONE] * len(choice))
            values = [h - mean for h, mean in zip(values, mean_bias, strict=True)]
            sizes = [size + abs(mean) for size, mean in zip(sizes, mean_bias, strict=True)]
        by_gain, by_value, residual = list(choice), list(choice), ZERO
        for state, (first, count) in enumerate(zip(*self._spans(), strict=True)):
            most_gain = most_value = ZERO
            for pair in range(first, first + count):
                if pair == choice[state]:
                    continue
                if is_multichain:
                    gain_advantage, error = self._advantage(state, pair, ZERO, gain, gain_size)
                    if gain_advantage > max(error, most_gain):
                        by_gain[state], most_gain = pair, gain_advantage
                    if gain_advantage < -error:
                        continue
                net = self._signal[pair] - gain[state] * self._durations[pair]
                advantage, error = self._advantage(state, pair, net, values, sizes)
                residual = max(residual, advantage)
                if advantage > max(error, most_value):
                    by_value[state], most_value = pair, advantage
        improved = np.array(by_value if by_gain == choice else by_gain)
        return improved, gain if is_average else values, residual

    def _spans(self) -> tuple[list[int], list[int]]:
        return self._pairs.starts[:-1].tolist(), self._pairs.sizes.tolist()

    def _advantage(
        self, state: int, pair: int, net: Decimal, values: Decimals, sizes: Decimals
    ) -> tuple[Decimal, Decimal]:
        """A pair's advantage and its possible error. `sizes` are the values' sums of |terms|."""
        here, row = values[state], self._rows[pair]
        terms = [net, -self._leak[pair] * here, *(p * (values[j] - here) for j, p in row.items())]
        size = sum((p * sizes[j] for j, p in row.items()), sizes[state] + abs(self._signal[pair]))
        rounding = size.scaleb(_GUARD_DIGITS - getcontext().prec)
        return sum(terms, ZERO), rounding + _INPUT_ROUNDING * sum(map(abs, terms), ZERO)
