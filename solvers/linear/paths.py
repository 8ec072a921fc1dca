"""Chains in which states have a single successor, summed by jumps of 1, 2, 4, ... moves.

Most states of a real model have one successor once the policy is fixed. Following those paths to
where they branch leaves a far smaller system, and nothing in it is ever subtracted.
"""

from collections.abc import Callable

import numpy as np

from rlx.solvers.linear.dense import MOST_RETURNS
from rlx.solvers.linear.system import Factors, Warm
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.segments import sum_by

_NEGLIGIBLE = 1e-130
"""A weight below this changes nothing, even beside a signal of the largest size admitted."""
_MOST_JUMPS = 64
"""Each jump doubles the distance. With a discount every weight is negligible before 2⁶⁴ moves."""

Factorise = Callable[[Ints, Ints, Floats, Floats], Factors]
"""Factorises I − P, given the tail, head and weight of each arc, and each state's leak."""


class Paths:
    """Solves x = b + weight·x[target], where a state that `ends` its path is its own target."""

    def __init__(
        self,
        target: Ints,
        weight: Floats,
        ends: Bools,
        least: float = _NEGLIGIBLE,
        most_jumps: int = _MOST_JUMPS,
    ):
        """Paths are followed until their weight is below `least`."""
        self._jumps: list[tuple[Ints, Floats]] = []
        self.is_complete = False
        while not self.is_complete and len(self._jumps) < most_jumps:
            self._jumps.append((target, weight))
            weight, target = weight * weight.take(target), target.take(target)
            self.is_complete = not ((weight > least) & ~ends.take(target)).any()
        self.end, self.end_weight = target, weight * ends.take(target)
        """Where each path branches, and the weight with which it gets there."""

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        x = rhs.copy()
        for target, weight in self._jumps:
            x += (
                sum_by(target, weight * x, len(target))
                if transposed
                else weight * x.take(target, -1)
            )
        return x


def _one_on_each_cycle(target: Ints) -> Ints:
    """The lowest state of each cycle of two or more states, where s always moves to target[s]."""
    lowest, far = np.arange(len(target)), target
    for _ in range(len(target).bit_length()):
        lowest, far = np.minimum(lowest, lowest.take(far)), far.take(far)
    return np.asarray(lowest[far[target[far] != far]])


class Contraction:
    """Solves with I − P by summing along paths of single successors.

    The states that have several successors form a smaller system, which goes to `factorise`.
    """

    warm: Warm = ()

    @np.errstate(all="ignore")
    def __init__(
        self, tail: Ints, head: Ints, flow: Floats, leak: Floats, factorise: Factorise
    ) -> None:
        """`flow` is each arc's discounted probability. No arc may be a self-loop."""
        size = len(leak)
        branches, outflow = np.bincount(tail, minlength=size) > 1, leak + sum_by(tail, flow, size)
        target, weight = np.arange(size), np.zeros(size)
        target[tail], weight[tail] = head, flow / outflow[tail]

        def followed(least: float, most_jumps: int = _MOST_JUMPS) -> Paths:
            target[branches], weight[branches] = np.flatnonzero(branches), 1.0
            return Paths(target.copy(), weight.copy(), branches, least, most_jumps)

        # Rounding grows with the laps around a cycle, so a cycle that hardly leaks is cut open.
        is_discounted = leak.min() * MOST_RETURNS >= 1
        paths = followed(_NEGLIGIBLE) if is_discounted else followed(0.0, size.bit_length())
        if not paths.is_complete:
            branches[_one_on_each_cycle(target)] = True
            paths = followed(0.0)
        self._paths, self._branches = paths, branches
        self._core = core = np.flatnonzero(branches)
        self._holding_time = np.where(branches, 0.0, 1 / outflow)
        forks = np.flatnonzero(branches.take(tail))
        if len(core):
            number = np.cumsum(branches) - 1
            self._tail, self._head, self._flow = number[tail[forks]], head[forks], flow[forks]
            onward = self._flow * paths.end_weight[self._head]
            kept = np.flatnonzero(onward)
            lost = self._gathered(leak, paths.solve(leak * self._holding_time, False))
            ends = number[paths.end[self._head[kept]]]
            self._reduced = factorise(self._tail[kept], ends, onward[kept], lost)

    def _gathered(self, rhs: Floats, along_paths: Floats) -> Floats:
        """For each branching state, the total of `rhs` until the next branching state."""
        ahead = self._flow * along_paths.take(self._head, -1)
        return rhs.take(self._core, -1) + sum_by(self._tail, ahead, len(self._core))

    @property
    def is_direct(self) -> bool:
        return not len(self._core) or self._reduced.is_direct

    @np.errstate(all="ignore")
    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        paths, core, size = self._paths, self._core, rhs.shape[-1]
        if not transposed:
            x = paths.solve(rhs * self._holding_time, False)
            if len(core):
                at_core = np.zeros(rhs.shape)
                at_core[..., core] = self._reduced.solve(self._gathered(rhs, x), False)
                x += paths.end_weight * at_core.take(paths.end, -1)
            return x
        if not len(core):
            return paths.solve(rhs, True) * self._holding_time
        arriving = sum_by(paths.end, paths.end_weight * rhs, size).take(core, -1)
        at_core = self._reduced.solve(arriving, True)
        leaving = sum_by(self._head, self._flow * at_core.take(self._tail, -1), size)
        x = paths.solve((rhs + leaving) * ~self._branches, True)
        x = np.where(self._branches, 0.0, x) * self._holding_time
        x[..., core] = at_core
        return x
