"""The equations of one policy, x = b + Px or x = b + Pᵀx, on that policy's own graph.

P includes the discount. The first equation gives values, and the *transposed* one gives visits.

A policy that is nearly deterministic has a far sparser graph than the model, so nothing is planned
in advance. The cheapest algorithm that makes progress is taken: plain sweeps, then BiCGSTAB, and
then elimination.

Under a discount, a total or an average, every number that rlx calls exact comes from `Chain.solve`,
which returns a solution only on one of these grounds:

- elimination never subtracted, so that each entry has a small relative error, with no overflow;
- iteration left a tiny residual in every entry, on a chain that is proved to stop soon;
- it was computed in decimal arithmetic.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import cached_property, partial

import numpy as np

from rlx.solvers.graphs.graph import EVALUATING, Graph
from rlx.solvers.graphs.search import expands
from rlx.solvers.linear.choice import DENSE_CORE, choose_solver
from rlx.solvers.linear.decimals import DecimalSystem
from rlx.solvers.linear.dense import DenseSystem, accurate_inverse, diagonal
from rlx.solvers.linear.krylov import MOST_STEPS, bicgstab, bounds_steps
from rlx.solvers.linear.paths import Contraction, Paths
from rlx.solvers.linear.rows import SparseRows
from rlx.solvers.linear.system import Factors, Warm, system_of
from rlx.solvers.support.arrays import EPSILON, Floats, Ints
from rlx.solvers.support.errors import Uncertified
from rlx.solvers.support.progress import report
from rlx.solvers.support.segments import sum_by

ACCURACY = 1e-11
"""The relative error that a solution may have, unless rounding leaves more."""
NEGLIGIBLE_SHARE = 1e-30
"""A value below this share of the smallest non-zero |b| need not be accurate."""
_MOST_REDUCTION = 1e-13
"""The smallest factor by which one correction can multiply the residual, given rounding."""
_MOST_REFINEMENTS = 24
"""Each refinement gains about twelve digits, and signals span at most 200 orders of magnitude."""
_MOST_EXCESS = 16
"""Where refinement stalls, the residual may be this many times the tolerance."""
_MOST_RETURNS_IF_SMALL = 100
"""Small models are solved to 13 digits, so their inverses may lose only two."""
_SWEEPS_AT_ONCE = 4
"""Sweeps between two checks of the residual, since a check costs as much as a sweep."""
_SLOWEST_SWEEP = 0.85
"""Plain sweeps give way to BiCGSTAB once each leaves more than this share of the residual."""
_FEWEST_TO_LEAVE_OUT, _LARGEST_NEARBY_SHARE = 20_000, 0.25
"""`_visits_nearby` pays only with at least this many states, and at most this share nearby."""
_PRODUCTS_FOR_A_DIGIT = 20
"""If BiCGSTAB needs more matrix-vector products for each digit, elimination is usually cheaper."""
_PATIENCE = 6
"""On a graph with no small separators, BiCGSTAB is allowed this many times as many products."""
_QUICK_LEAK = 0.05
"""With this chance of ending at every step, iteration is sure to be quick."""
_LIKELIEST_SHARE = 0.98
"""If likeliest successors take this share of the flow, they make a good preconditioner."""
_NEARLY_ALL_ON_PATHS = 0.85
"""If a smaller share of states have a single successor, the model's shared plan is cheaper."""
_SAMPLED_STATES = 200
"""Enough to judge the shape of a chain."""


class Algorithm(IntEnum):
    SWEEPS = 0
    KRYLOV = 1
    PATIENT_KRYLOV = 2
    """With more products, on a graph that elimination would fill in."""
    ELIMINATION = 3


class Chain:
    """A Markov chain that stops with some probability, its *leak*, in each state."""

    warm: Warm = ()

    def __init__(
        self,
        moves: SparseRows,
        leak: Floats,
        algorithm: Algorithm = Algorithm.SWEEPS,
        shared: Callable[[], Factors | None] | None = None,
    ) -> None:
        """`moves` is P, and `leak` is 1 minus each of its row sums.

        `algorithm` is what a similar policy has needed. `shared` may offer an elimination that was
        planned for all policies of the model.
        """
        self.moves, self.leak, self.size, self._find_shared = moves, leak, len(leak), shared
        self.is_small = self.size <= DENSE_CORE
        self.algorithm = Algorithm.ELIMINATION if self.is_small else algorithm
        self._least_leak = float(leak.min())
        self.tolerance = max(ACCURACY * self._least_leak, 8 * EPSILON)
        """The residual that a state may have, as a share of the terms of its equation."""
        if self.algorithm is Algorithm.SWEEPS:
            if _share_on_paths(moves) > 0.5:
                # The first policy may be the only one, and then a shared plan would be wasted.
                self.algorithm, self._find_shared = Algorithm.ELIMINATION, None
            elif not 0 < self._least_leak == leak.max():
                self.algorithm = Algorithm.KRYLOV

    @property
    def is_direct(self) -> bool:
        """Whether elimination alone solves it."""
        return self.algorithm is Algorithm.ELIMINATION and self._factors.is_direct

    @cached_property
    def _estimated_steps(self) -> Floats:
        return self.estimate(np.ones(self.size), False, None, self.tolerance)

    @property
    def has_finite_steps(self) -> bool:
        """Whether elimination proves that the chain stops. Otherwise it would meet a pivot of 0."""
        return self.is_direct and bool(np.isfinite(self._estimated_steps).all())

    @property
    def steps(self) -> Floats:
        """From each state, the expected number of steps until the chain stops."""
        if self.has_finite_steps:
            return self._estimated_steps
        return self.solve(np.ones(self.size), False)

    def solve(
        self,
        rhs: Floats,
        transposed: bool,
        guess: Floats | None = None,
        negligible: Callable[[Floats], float] | None = None,
    ) -> Floats:
        """The checked solution for each row of `rhs`. An entry beyond 1e308 is infinite.

        `negligible(x)` is a size below which the entries of x need not be accurate.
        """
        if rhs.ndim > 1 and not self.is_direct:
            return np.array([self.solve(each, transposed, None, negligible) for each in rhs])
        if not np.isfinite(rhs).all():
            return rhs * np.nan
        x = self.estimate(rhs, transposed, guess, self.tolerance)
        if not self.is_direct:
            x = self._refined(x, rhs, transposed, negligible)
        return x if np.isfinite(x).all() else self._in_decimals.solve(rhs, transposed)

    def _refined(
        self, x: Floats, rhs: Floats, transposed: bool, negligible: Callable[[Floats], float] | None
    ) -> Floats:
        """Corrects x until each entry's residual is tiny beside that entry's own terms, so that a
        huge number in one state does not hide errors in the others."""
        moves, given = self.moves, np.abs(rhs)
        outflow: Floats | float = 1.0
        if self._least_leak * MOST_STEPS < 1:  # Computing 1 − P(s, s) would lose digits.
            moves = moves.off_diagonal()
            outflow = self.leak + moves.row_sums()
        times = partial(moves.transposed_times, size=self.size) if transposed else moves.times
        least = NEGLIGIBLE_SHARE * given.min(where=given > 0, initial=np.inf)
        for _ in range(_MOST_REFINEMENTS):
            residual = rhs + times(x) - outflow * x
            terms = given + outflow * np.abs(x) + times(np.abs(x))
            allowed = self.tolerance * (terms + max(least, negligible(x) if negligible else 0))
            if not (excess := (np.abs(residual) / allowed).max()) > 1:
                return x
            # Rounding in the largest equations would drown what is left in the others.
            residual[np.abs(residual) <= 4 * EPSILON * terms] = 0
            x = x + self._correction(residual, transposed, max(0.2 / excess, _MOST_REDUCTION))
            if self.is_direct:
                return self._factors.solve(rhs, transposed)
        if excess > _MOST_EXCESS:
            raise Uncertified("A policy's values could not be found to full accuracy.")
        return x

    def estimate(
        self, rhs: Floats, transposed: bool, guess: Floats | None, reduction: float
    ) -> Floats:
        """An unchecked solution, whose residual is about `reduction` times that of the guess."""
        if self.algorithm is Algorithm.ELIMINATION:
            return self._factors.solve(rhs, transposed)
        if rhs.ndim > 1:
            rows = zip(rhs, [None] * len(rhs) if guess is None else guess, strict=True)
            return np.array([self.estimate(b, transposed, x, reduction) for b, x in rows])
        if guess is None:
            return self._correction(rhs, transposed, max(reduction, _MOST_REDUCTION))
        residual = rhs + self._times(guess, transposed) - guess
        needed = self.tolerance * np.abs(guess).mean() / (np.abs(residual).max() + 1e-300)
        x = guess + self._correction(residual, transposed, max(reduction, needed, _MOST_REDUCTION))
        return self._factors.solve(rhs, transposed) if self.is_direct else x

    def _times(self, x: Floats, transposed: bool) -> Floats:
        return self.moves.transposed_times(x, self.size) if transposed else self.moves.times(x)

    @np.errstate(all="ignore")
    def _correction(self, rhs: Floats, transposed: bool, reduction: float) -> Floats:
        """Solves for `rhs` until the residual is about `reduction` times `rhs`.

        Whenever an algorithm is too slow, `self.algorithm` moves on to the next for good.
        """
        report(EVALUATING)
        if not rhs.any() or (reduction >= 1 and self._stops_soon):
            return np.zeros(self.size)
        if transposed and (x := self._visits_nearby(rhs, reduction)) is not None:
            return x
        if self.algorithm is Algorithm.SWEEPS:
            if self._stops_soon and (x := self._swept(rhs, transposed, reduction)) is not None:
                return x
            self.algorithm = Algorithm.KRYLOV
        if self.algorithm is Algorithm.KRYLOV:
            # On a graph that eliminates well, iteration pays only if it is sure to be quick.
            quick = self._least_leak >= _QUICK_LEAK and len(self.moves.weights) > 2
            tried = (quick or self._shared is None) and self._stops_soon
            if tried and (x := self._by_krylov(rhs, transposed, reduction)) is not None:
                return x
            is_patient = tried and self._shared is None and self._expands()
            self.algorithm = Algorithm.PATIENT_KRYLOV if is_patient else Algorithm.ELIMINATION
        if self.algorithm is Algorithm.PATIENT_KRYLOV:
            if self._stops_soon and (x := self._by_krylov(rhs, transposed, reduction)) is not None:
                return x
            self.algorithm = Algorithm.ELIMINATION
        return self._factors.solve(rhs, transposed)

    @cached_property
    def _stops_soon(self) -> bool:
        """Whether the chain makes so few steps that a small residual proves a small error."""
        if self._least_leak * MOST_STEPS >= 0.5:
            return True
        steps = self._by_krylov(np.ones(self.size), False, 0.1 / self.size**0.5)
        return steps is not None and bounds_steps(steps, steps - self.moves.times(steps))

    def _expands(self) -> bool:
        tail, head, _ = self.moves.entries()
        return not self.follows_paths and expands(Graph.merging(self.size, tail, head)[0])

    def _visits_nearby(self, rhs: Floats, reduction: float) -> Floats | None:
        """The visits, computed only on the states near the start `rhs`; None if that does not pay.

        A sweep carries visits one step further, so the sweeps would never reach the other states.
        """
        most, leak = int(_LARGEST_NEARBY_SHARE * self.size), self._least_leak
        is_quick = self.size >= _FEWEST_TO_LEAVE_OUT and _QUICK_LEAK <= leak == self.leak.max() < 1
        if not (is_quick and np.count_nonzero(rhs) < most):
            return None
        sweeps = int(np.log(reduction * leak / 2) / np.log1p(-leak)) + 2 * _SWEEPS_AT_ONCE
        if (near := self.moves.within_steps(np.flatnonzero(rhs), sweeps, most)) is None:
            return None
        x = Chain(self.moves.among(near), self.leak[near])._swept(rhs[near], True, reduction, 1.0)
        return None if x is None else sum_by(near, x, self.size)

    def _swept(
        self, rhs: Floats, transposed: bool, reduction: float, slowest: float = _SLOWEST_SWEEP
    ) -> Floats | None:
        """Solves by sweeps x ← b + Px, or returns None if their rate is worse than `slowest`.

        Every row leaks 1 − γ here, so the slowest mode of the error is known. For values it is a
        constant, which is added at the end (MacQueen, 1966). For visits it is their sum, which the
        first x already has right.
        """

        def norm(v: Floats) -> float:
            return float(np.abs(v).sum() if transposed else (v.max() - v.min()) / 2)

        leak = self.leak[0]
        x, size = rhs / leak if transposed else rhs, np.inf
        goal = reduction * (norm(rhs) if transposed else np.abs(rhs).max())
        while size > goal:
            for _ in range(_SWEEPS_AT_ONCE):
                before, x = x, self._times(x, transposed)
                x += rhs
            change = x - before
            last, size = size, norm(change)
            if size <= 4 * EPSILON * (norm(x) if transposed else np.abs(x).max()):
                break
            if not size < slowest**_SWEEPS_AT_ONCE * last:
                return None
        return x if transposed else x + (change.max() + change.min()) / 2 * (1 - leak) / leak

    def _by_krylov(self, rhs: Floats, transposed: bool, reduction: float) -> Floats | None:
        """Solves by BiCGSTAB, or returns None if too much of the residual is left."""

        def preconditioned(y: Floats) -> Floats:
            return (
                y if self._likeliest_paths is None else self._likeliest_paths.solve(y, transposed)
            )

        def times(y: Floats) -> Floats:
            x = preconditioned(y)
            return x - self._times(x, transposed)

        scale, reduction = np.abs(rhs).max(), max(reduction, _MOST_REDUCTION)
        most = int(_PRODUCTS_FOR_A_DIGIT * (2 - np.log10(reduction)))
        most *= _PATIENCE if self.algorithm is Algorithm.PATIENT_KRYLOV else 1
        y = bicgstab(times, rhs / scale, reduction, most)
        left = np.linalg.norm(times(y) - rhs / scale) / np.linalg.norm(rhs / scale)
        return (
            scale * preconditioned(y) if left <= max(10 * reduction, 1e-6) and left < 0.3 else None
        )

    @cached_property
    def follows_paths(self) -> bool:
        """Whether nearly all of the flow goes to each state's likeliest successor."""
        sample = self.moves.weights[:, :: self.size // _SAMPLED_STATES + 1]
        return bool(sample.max(axis=0).mean() >= _LIKELIEST_SHARE)

    @cached_property
    def _likeliest_paths(self) -> Paths | None:
        """A preconditioner: the chain with only each state's likeliest successor."""
        if not self.follows_paths:
            return None
        weights, states = self.moves.weights, np.arange(self.size)
        likeliest = weights.argmax(axis=0)
        weight = np.minimum(weights[likeliest, states], 1 - 1e-9)
        return Paths(self.moves.columns[likeliest, states], weight, weight == 0, least=0.05)

    @cached_property
    def _shared(self) -> Factors | None:
        return self._find_shared() if self._find_shared else None

    @cached_property
    def _factors(self) -> Factors:
        if (
            not self.is_small
            and _share_on_paths(self.moves) < _NEARLY_ALL_ON_PATHS
            and self._shared
        ):
            return self._shared
        tail, head, flow = self.moves.entries()
        if self.is_small:
            return _factorised(tail, head, flow, self.leak)
        moving = np.flatnonzero(tail != head)
        return Contraction(tail[moving], head[moving], flow[moving], self.leak, _factorised)

    @cached_property
    def _in_decimals(self) -> DecimalSystem:
        return DecimalSystem(*self.moves.entries(), self.leak)


def _share_on_paths(moves: SparseRows) -> float:
    """The share of a sample of the states that have at most one successor besides themselves."""
    sample = slice(None, None, len(moves) // _SAMPLED_STATES + 1)
    moving = (moves.weights[:, sample] > 0) & (
        moves.columns[:, sample] != np.arange(len(moves))[sample]
    )
    single = np.count_nonzero(moving.sum(axis=0) <= 1) / moving.shape[1]
    return float(single - len(moves.overflow_rows) / len(moves))


def _factorised(tail: Ints, head: Ints, flow: Floats, leak: Floats) -> Factors:
    size = len(leak)
    if size <= DENSE_CORE:
        matrix = sum_by(tail * size + head, -flow, size**2).reshape(size, size)
        diagonal(matrix)[...] = leak
        return DenseSystem(matrix, partial(accurate_inverse, most_returns=_MOST_RETURNS_IF_SMALL))
    graph, entry = Graph.merging(size, tail, head)
    entries = sum_by(entry, -flow, graph.entry_count)
    entries[:size] = leak
    return system_of(choose_solver(graph), entries)
