"""The best deterministic policy within the budgets, by branch and bound.

A node of the search bans some pairs. Its bound is the optimum over the policies that avoid them and
may randomise. Where that optimum randomises in a state, the node has two children: one bans the
state's likeliest action, and the other bans the rest of its actions. The node with the highest
bound is taken next, so that bound is also the best value that is not yet ruled out.

The dual simplex method of `deterministic_simplex.py` finds most bounds in a few pivots. Where it
does not apply or does not converge, column generation solves the restricted model itself. A policy
counts only once it has been evaluated exactly. Good policies come early from rounding the nodes'
optima or, without the simplex method, from a local search around the policies in the optimum.

A `choice` is a deterministic policy, as one pair for each state. `uses` is an occupancy by pair.
"""

import heapq
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rlx.solvers.criteria.process import support
from rlx.solvers.graphs.reach import Arcs
from rlx.solvers.planning.policy import one_hot
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.outcome import Outcome
from rlx.solvers.reference.column_generation import ColumnGeneration
from rlx.solvers.reference.deterministic_simplex import Basis, Tableau
from rlx.solvers.reference.exact import optimum
from rlx.solvers.reference.mixture import PolicyColumn, budget_tolerance
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import Infeasible, InputError, Uncertified, option
from rlx.solvers.support.progress import report, retitled

TOLERANCE = 1e-8
"""A value and a bound agree if they differ by at most this share of the policy's total absolute
reward, or of the optimal value if that is larger."""
_MOST_OPEN = 1_000_000
"""The most open nodes in the heap, about 1 GB. Further nodes are searched depth first."""
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""Multiplying by it spreads the bits of a hash."""
_TRANSIENT_WEIGHT = 1e-30
"""A tiny occupancy for reachable states that the criterion gives none, to allow branching there."""
_NODES_BETWEEN_ROUNDINGS = 8
"""Rounding a node's optimum costs about as much as solving a few nodes."""
_LOCAL_SWITCHES, _LOCAL_ROUNDS = 32, 8
"""How many single-action switches a round of the local search evaluates, and the most rounds."""


@dataclass(frozen=True, eq=False)
class BestDeterministic:
    """The best policy that the search found. Values are signed so that more is better."""

    value: float
    slack: Floats
    policy: Floats
    visits: Floats
    bound: float
    """No deterministic policy within the budgets has a higher value. It is `value` once proved."""
    nodes: int
    was_interrupted: bool

    @property
    def multipliers(self) -> Floats:
        """NaN for each budget: the best value is a step function of it, so there is no price."""
        return np.full(len(self.slack), np.nan)


class _Node(NamedTuple):
    negated_bound: float
    """So that a heap gives the highest bound first."""
    negated_number: int
    """So that among equal bounds the newest node comes first, which reaches a leaf sooner."""
    banned: Ints
    basis: Basis | None
    """None once column generation has taken over."""
    pair: int
    """The pair to branch on."""


class _Evaluation(NamedTuple):
    merit: tuple[float, float]
    """Minus the share by which the policy breaks the budgets, and then its value."""
    choice: Ints
    visits: Floats


_SolvedNode = tuple[float, Basis | None, int | None]
"""A solved node's bound, its basis, and the pair to branch on unless it needs no children."""


def best_deterministic(model: Model, seconds: float, gap: float = 0.0) -> BestDeterministic:
    """Search until the bound is within the share `gap` of the value, or for `seconds` at most.

    After Ctrl+C it gives the best policy so far. Raises `Infeasible` if it proves that none meets
    the budgets, and `Uncertified` if it finds none in time.
    """
    deadline = time.monotonic() + seconds
    search, was_interrupted = _BranchAndBound(model, gap), False
    try:
        search.run(deadline)
    except KeyboardInterrupt:
        if search.best is None:
            raise
        was_interrupted = True
    if search.best is None and search.bound == -math.inf:
        raise Infeasible(
            "No deterministic policy meets the budgets, though one that randomises does. Loosen a "
            f"budget, or leave out {option('deterministic', True)}."
        )
    if search.best is None:
        raise Uncertified(
            "rlx found no deterministic policy that meets the budgets, and no proof that there is "
            f"none. Loosen a budget, or give a longer {option('time_limit')}."
        )
    value, (outcome, slack) = search.value, search.best
    bound = search.bound if search.bound > value + search.tolerance else value
    return BestDeterministic(
        value, slack, outcome.policy, outcome.visits, bound, search.nodes, was_interrupted
    )


class _BranchAndBound:
    """The state of the search: the best policy so far, and the nodes that are still open."""

    def __init__(self, model: Model, gap: float) -> None:
        self._model, self._pairs, self._gap = model, model.process.pairs, gap
        self._root = optimum(model)
        self._share = max(TOLERANCE, 100 * model.process.noise)
        self.best: tuple[Outcome, Floats] | None = None
        """The best policy so far, with its slacks."""
        self.value, self.tolerance, self.nodes = -math.inf, 0.0, 0
        self._open: list[_Node] = []
        self._depth_first: list[_Node] = []
        """The further open nodes, beyond `_MOST_OPEN`. The newest is taken first."""
        self._pruned_bound = -math.inf
        """The highest bound of the nodes that were pruned."""
        self._parent_bound = self._root.value
        """The bound of the node whose children are being solved."""
        self._tried: set[int] = set()
        """The hashes of the policies that have been evaluated."""
        self._tableau: Tableau | None = None

    @property
    def bound(self) -> float:
        """The best value that is not yet ruled out."""
        bounds = [-node.negated_bound for node in (*self._open[:1], *self._depth_first)]
        return max(self.value, self._pruned_bound, self._parent_bound, *bounds)

    @cached_property
    def _dominated(self) -> Bools:
        return dominated_pairs(self._model)

    @property
    def _cutoff(self) -> float:
        """A node whose bound is no higher than this is not worth searching."""
        if self.best is None:
            return -math.inf
        return self.value + max(self.tolerance, self._gap * abs(self.value))

    def run(self, deadline: float) -> None:
        for _, part in self._root.mixture.parts:
            self._try(part.choice)
        if self._parent_bound <= self._cutoff:
            return
        with suppress(Uncertified):
            self._tableau = Tableau(self._model, self._root, self._dominated)
        self._add(np.zeros(0, np.intp), None if self._tableau is None else Basis())
        if self._tableau is None:
            for _, part in self._root.mixture.parts:
                self._search_locally(part.choice, deadline)
        while (self._depth_first or self._open) and time.monotonic() < deadline:
            # The bound is noted before its node is taken, so that Ctrl+C cannot lose it.
            self._parent_bound = -(
                self._depth_first[-1] if self._depth_first else self._open[0]
            ).negated_bound
            node = self._depth_first.pop() if self._depth_first else heapq.heappop(self._open)
            if self._parent_bound <= self._cutoff:
                self._pruned_bound = max(self._pruned_bound, self._parent_bound)
                continue
            report(self._progress())
            own = self._pairs[self._pairs.owner[node.pair]]
            others = [pair for pair in range(own.start, own.stop) if pair != node.pair]
            for banned in ([node.pair], others):
                self._add(np.append(node.banned, banned), node.basis)
        self._parent_bound = -math.inf

    def _search_locally(self, choice: Ints | None, deadline: float) -> None:
        """Switch one action at a time, in the most visited states, for as long as that helps."""
        policy, owner = None if choice is None else self._evaluate(choice), self._pairs.owner
        for _ in range(_LOCAL_ROUNDS):
            if policy is None or self._parent_bound <= self._cutoff:
                return
            report(self._progress())
            weights = policy.visits[owner] * ~self._dominated
            weights[policy.choice] = 0
            switches = np.argsort(-weights, kind="stable")[:_LOCAL_SWITCHES]
            best = policy
            for pair in switches[weights[switches] > 0]:
                if time.monotonic() >= deadline:
                    return
                switched = policy.choice.copy()
                switched[owner[pair]] = pair
                if (found := self._evaluate(switched)) and found.merit > best.merit:
                    best = found
            policy = None if best is policy else best

    def _progress(self) -> str:
        task, sign = "Searching the deterministic policies", self._model.objective.sign
        if self.best is None:
            return f"{task}: none meets the budgets yet"
        return f"{task}: best {sign * self.value:.7g}, bound {sign * self.bound:.7g}"

    def _add(self, banned: Ints, basis: Basis | None) -> None:
        """Solve a child of the current node, try the policies that it suggests, and queue it."""
        self.nodes += 1
        found: _SolvedNode | None = None if basis is None else self._by_simplex(banned, basis)
        if found is None:
            with retitled(self._progress(), lambda: None):
                found = self._by_column_generation(banned)
        bound, basis, pair = found
        bound = min(bound, self._parent_bound)
        if bound <= self._cutoff or pair is None:
            self._pruned_bound = max(self._pruned_bound, bound)
        elif len(self._open) < _MOST_OPEN:
            heapq.heappush(self._open, _Node(-bound, -self.nodes, banned, basis, pair))
        else:
            self._depth_first.append(_Node(-bound, -self.nodes, banned, basis, pair))

    def _by_simplex(self, banned: Ints, basis: Basis) -> _SolvedNode | None:
        """Solve a node by the dual simplex method; None if that fails."""
        assert self._tableau is not None
        try:
            bound, basis, uses = self._tableau.solve(basis, banned, self._cutoff)
            if uses is None:
                return bound, basis, None
            if (pair := self._branching_pair(uses)) is None:
                self._try(self._tableau.likeliest(uses))
                # Under an average, the policy may never reach these states from the start.
                return (bound, basis, None) if bound <= self._cutoff else None
            if self.nodes % _NODES_BETWEEN_ROUNDINGS == 1:
                self._try(self._tableau.rounded(uses, self.value))
        except Uncertified:
            return None
        return bound, basis, pair

    def _by_column_generation(self, banned: Ints) -> _SolvedNode:
        """Solve a node of any model. If even this fails, the node keeps its parent's bound."""
        allowed = ~self._dominated
        allowed[banned] = False
        kept, bound, uses = np.flatnonzero(allowed), math.inf, np.zeros(self._pairs.total)
        model, objective = self._model.restricted(allowed), np.eye(len(self._model.rows))[0]
        try:
            generation = ColumnGeneration(model)
            if not generation.find_feasible(objective):
                return -math.inf, None, None
            mixture = generation.maximise(objective)
            bound = float(mixture.totals[0]) + mixture.certificate.duality_gap
            for weight, part in mixture.parts:
                self._try(None if part.choice is None else kept[part.choice])
                uses[kept] += weight * _uses(model, part)
            self._try(self._pairs.argmax(np.where(allowed, uses, -1)))
        except InputError:  # No policy that is left has a finite total.
            return -math.inf, None, None
        except Uncertified:
            pass
        if (pair := self._branching_pair(uses)) is not None:
            return bound, None, pair
        # No state randomises, so branch in any state that still has several allowed actions.
        is_open = allowed & self._pairs.spread(self._pairs.sum(allowed.astype(float)) > 1)
        if is_open.any():
            return bound, None, int(np.argmax(np.where(is_open, uses, -1)))
        is_settled = self._try(kept)  # This is the one policy that is left.
        return -math.inf if is_settled else bound, None, None

    def _branching_pair(self, uses: Floats) -> int | None:
        """The likeliest pair of the state that randomises most, if any does."""
        used = np.flatnonzero(uses)
        owners = self._pairs.owner[used]
        if not len(shared := np.flatnonzero(owners[1:] == owners[:-1])):
            return None
        lesser = np.minimum(uses[used[shared]], uses[used[shared + 1]])
        own = self._pairs[owners[shared[lesser.argmax()]]]
        return int(own.start + uses[own].argmax())

    def _try(self, choice: Ints | None) -> bool:
        """Evaluate a policy unless that has been done. False if it cannot be evaluated."""
        if choice is None:
            return False
        return hash(choice.tobytes()) in self._tried or self._evaluate(choice) is not None

    def _evaluate(self, choice: Ints) -> _Evaluation | None:
        """Evaluate a policy exactly, and keep it if it is the best so far. None if that fails."""
        model, process = self._model, self._model.process
        try:
            outcome = Outcome(process, one_hot(choice, self._pairs.total))
            occupancy = process.over_steps(choice, outcome.visits)
            totals, sizes = model.rows @ occupancy, model.absolute_rows @ occupancy
            if model.criterion.ends_in_closed_classes:
                totals = np.array([outcome.total(row) for row in model.rows])
        except Uncertified:
            return None
        self._tried.add(hash(choice.tobytes()))
        slack, scale = totals[1:] - model.bounds, np.abs(model.bounds)
        slack[np.abs(slack) <= 2 * budget_tolerance(model) * (sizes[1:] + scale)] = 0
        if np.isfinite(totals).all() and (slack >= 0).all() and totals[0] > self.value:
            self.best, self.value = (outcome, slack), float(totals[0])
            self.tolerance = self._share * max(float(sizes[0]), abs(self._root.value))
        violation = np.maximum(-slack, 0) @ (1 / np.where(scale > 0, scale, 1))
        return _Evaluation((-float(violation), float(totals[0])), choice, outcome.visits)


def dominated_pairs(model: Model) -> Bools:
    """Pairs for which another in their state has the same transitions, and no signal that is worse.

    Such pairs are common, as with orders beyond a store's capacity. Each one that was left in would
    double the search.
    """
    process, dynamics = model.process, model.process.discounted
    # Equal rows of transitions have equal sums of their edges' hashes.
    hashes = (
        dynamics.probability.view(np.uint64) + dynamics.target.astype(np.uint64)
    ) * _HASH_MULTIPLIER
    hashes = (
        (hashes ^ hashes >> 31) * (2 * dynamics.target.astype(np.uint64) + 1) * _HASH_MULTIPLIER
    )
    kinds = [np.add.reduceat(hashes ^ hashes >> 31, dynamics.edges.starts[:-1])]
    kinds += [] if process.durations is None else [process.durations]
    kinds = [kind[model.stages.model_pair] for kind in kinds] + [process.pairs.owner]
    signals = process.per_step(model.rows)
    # Sorted so, pairs with the same state and transitions are neighbours, with the better first.
    order = np.lexsort([*-signals, *kinds])
    is_alike = np.all([kind[order[1:]] == kind[order[:-1]] for kind in kinds], axis=0)
    dominated = np.zeros(len(order), dtype=bool)
    dominated[order[1:]] = is_alike & (np.diff(signals[:, order]) <= 0).all(axis=0)
    if model.criterion.ends_in_closed_classes:
        dominated &= signals.any(axis=0)  # Only a pair that pays nothing can be taken for ever.
    return dominated


def _uses(model: Model, part: PolicyColumn) -> Floats:
    """The occupancy by pair of a policy or a cycle, with a tiny weight on transient pairs."""
    if part.choice is None:
        return part.occupancy
    uses = one_hot(part.choice, model.process.pairs.total)
    weights = part.visits
    if not model.criterion.has_bounded_episodes:
        moves = Arcs(model.dynamics.state_count, *support(model.dynamics, uses))
        weights = np.maximum(weights, _TRANSIENT_WEIGHT * moves.reached(model.start > 0))
    return uses * model.process.pairs.spread(weights)
