"""A Markov chain's equations in decimal arithmetic, for when double precision cannot decide.

Decimals have any number of digits and do not overflow, but are about a hundred times slower.
"""

import heapq
from collections.abc import Callable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from typing import NamedTuple

import numpy as np

from rlx.solvers.graphs.graph import EVALUATING
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import Uncertified
from rlx.solvers.support.progress import report

LEAST_DIGITS = 38
"""Digits for sums of positive terms. Differences of values need more, because they cancel."""
MOST_OPERATIONS = 20_000_000
"""The limit on one elimination, at the least number of digits. It takes about five seconds."""
_STATES_BETWEEN_REPORTS = 500

BEYOND_RANGE = (
    "This policy's total, or its expected number of steps, is finite but exceeds 1e308, the "
    "largest number that rlx can give. Use a discount, a horizon or the average."
)

ZERO, ONE = Decimal(0), Decimal(1)
Decimals = Sequence[Decimal]
Row = dict[int, Decimal]
"""The probability of moving to each other state."""


def precision(digits: int) -> Context:
    return Context(prec=digits, Emin=MIN_EMIN, Emax=MAX_EMAX)


def to_decimals(numbers: Floats) -> list[Decimal]:
    """The numbers rounded to `LEAST_DIGITS`, which is enough to tell all doubles apart."""
    return list(map(precision(LEAST_DIGITS).create_decimal_from_float, numbers.tolist()))


def to_floats(numbers: Decimals) -> Floats:
    return np.array(list(map(float, numbers)))


def decimal_rows(size: int, row: Ints, column: Ints, weight: Floats) -> list[Row]:
    """The rows of a sparse matrix, with repeated entries added up."""
    rows: list[Row] = [{} for _ in range(size)]
    for i, j, amount in zip(row.tolist(), column.tolist(), to_decimals(weight), strict=True):
        rows[i][j] = rows[i][j] + amount if j in rows[i] else amount
    return rows


class _Pivot(NamedTuple):
    """A state as it was when it was eliminated."""

    state: int
    outflow: Decimal
    """Its leak plus its probability of moving to the remaining states."""
    leaving: Row
    entering: Row
    """The moves into it, divided by `outflow`."""


class DecimalChain:
    """Eliminates states without subtraction, those with the fewest neighbours first.

    The last state of each closed class has no way out, and so becomes that class's *anchor*. All
    methods compute in the current decimal context.
    """

    def __init__(self, rows: Sequence[Row], leak: Decimals, cost: float = 1) -> None:
        """`rows` hold no self-loops. `cost` is the relative price of one operation."""
        leaving, lost = [dict(row) for row in rows], list(leak)
        sources: list[set[int]] = [set() for _ in rows]
        for state, row in enumerate(rows):
            for target in row:
                sources[target].add(state)
        self._pivots: list[_Pivot] = []
        self.anchors: list[int] = []
        queue = [(len(sources[k]) * len(leaving[k]), k) for k in range(len(rows))]
        heapq.heapify(queue)
        operations = 0
        while queue:
            listed, k = heapq.heappop(queue)
            if (work := len(sources[k]) * len(leaving[k])) > listed:
                heapq.heappush(queue, (work, k))
                continue
            if (operations := operations + work) * cost > MOST_OPERATIONS:
                raise Uncertified(
                    "This model has events so rare that double precision cannot decide, and it is "
                    "too large for higher precision. Use fewer states, a discount or a horizon."
                )
            if work > _STATES_BETWEEN_REPORTS or len(queue) % _STATES_BETWEEN_REPORTS == 0:
                report(EVALUATING)
            if not (outflow := sum(leaving[k].values(), lost[k])):
                self.anchors.append(k)
                continue
            entering = {i: leaving[i].pop(k) / outflow for i in sources[k]}
            for i, share in entering.items():
                row = leaving[i]
                lost[i] += share * lost[k]
                for j, chance in leaving[k].items():
                    row[j] = row.get(j, ZERO) + share * chance
                row.pop(i, None)
            for j in leaving[k]:
                sources[j] |= sources[k]
                sources[j] -= {j, k}
            self._pivots.append(_Pivot(k, outflow, leaving[k], entering))

    def totals(self, rhs: Decimals, at_anchors: Decimals | None = None) -> list[Decimal]:
        """From each state, the expected total of `rhs` until the chain stops or is at an anchor.

        Reaching anchor k adds `at_anchors[k]`.
        """
        x = self._collected(rhs)
        for k in self.anchors:
            x[k] = ZERO if at_anchors is None else at_anchors[k]
        for k, outflow, leaving, _ in reversed(self._pivots):
            x[k] = sum((chance * x[j] for j, chance in leaving.items()), x[k]) / outflow
        return x

    def gain(self, rhs: Decimals, durations: Decimals) -> list[Decimal]:
        """From each state, the long-run amount of `rhs` for each unit of time."""
        rates, times = self._collected(rhs), self._collected(durations)
        for k in self.anchors:
            rates[k] /= times[k]
        return self.totals([ZERO] * len(rhs), rates) if self.anchors else [ZERO] * len(rhs)

    def visits(self, start: Decimals) -> list[Decimal]:
        """The expected visits to each state before an anchor is reached."""
        return self._visits_before(self._arrivals(start), lambda anchor: ZERO)

    def limit(self, start: Decimals, durations: Decimals) -> list[Decimal]:
        """The long-run visits to each state for each unit of time."""
        arrivals, times = self._arrivals(start), self._collected(durations)
        return self._visits_before([ZERO] * len(start), lambda k: arrivals[k] / times[k])

    def _collected(self, rhs: Decimals) -> list[Decimal]:
        """Forward substitution: the total of `rhs` that each state collects until the chain is back
        in that state, or in one that is eliminated later.
        """
        x = list(rhs)
        for k, _, _, entering in self._pivots:
            for i, share in entering.items():
                x[i] += share * x[k]
        return x

    def _arrivals(self, start: Decimals) -> list[Decimal]:
        """Forward substitution for the transpose. An anchor gets the probability of reaching it."""
        x = list(start)
        for k, outflow, leaving, _ in self._pivots:
            x[k] /= outflow
            for j, chance in leaving.items():
                x[j] += chance * x[k]
        return x

    def _visits_before(
        self, x: list[Decimal], at_anchor: Callable[[int], Decimal]
    ) -> list[Decimal]:
        """Back substitution for the transpose, in place, given the visits to each anchor."""
        for k in self.anchors:
            x[k] = at_anchor(k)
        for k, _, _, entering in reversed(self._pivots):
            x[k] = sum((share * x[i] for i, share in entering.items()), x[k])
        return x


class DecimalSystem:
    """A `System` of doubles that computes in decimals, for chains on which doubles overflow."""

    warm = ()
    is_direct = True

    def __init__(self, tail: Ints, head: Ints, flow: Floats, leak: Floats) -> None:
        moving = tail != head
        with localcontext(precision(LEAST_DIGITS)):
            rows = decimal_rows(len(leak), tail[moving], head[moving], flow[moving])
            self.chain = DecimalChain(rows, to_decimals(leak))

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        return self.computed(self.chain.visits if transposed else self.chain.totals, rhs)

    @staticmethod
    def computed(method: Callable[..., Decimals], rhs: Floats, *further: Floats) -> Floats:
        """The result of one of the chain's methods, for each row of `rhs`."""
        with localcontext(precision(LEAST_DIGITS)):
            given = list(map(to_decimals, further))
            return np.apply_along_axis(lambda b: to_floats(method(to_decimals(b), *given)), -1, rhs)
