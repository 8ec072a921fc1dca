"""The optimum of a model at some parameter values, and how its policy does at other values.

The Lagrangian reward is r + λ·g, for the objective r, the constraints' signals g and their
multipliers λ. An `Optimum`'s `priced_choice` and `priced_values` are optimal for that reward.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rlx.jobs.axes import resolved
from rlx.solvers.answer.followed import FollowedPolicy, MixedPolicy, deciding_states
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.planning.greedy import greedy
from rlx.solvers.planning.policy import one_hot
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import Optimum, optimum
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import Infeasible, RlxError, Uncertified
from rlx.solvers.support.parameters import Parameter, Values
from rlx.solvers.support.progress import retitled
from rlx.solving.solution import Solution, solve

Build = Callable[[Mapping[str, Any]], Model]
"""Gives the model for some parameter values."""

ROUNDING = 1e-9
"""A difference below this share of the terms that it comes from is taken for a tie."""
_Q_ROUNDING = 1e-11
"""The tolerance for a tie between two Q-values. It is smaller, since one solve gives both."""
_FARTHEST_PREDICTION = 2.0
"""A warm start extrapolates from two optima by at most this many times their distance apart."""
_LEAST_PROBABILITY = 1e-9
"""A smaller probability counts as 0, since it arises only from the solver's relaxing a budget."""


class Score(NamedTuple):
    """How one model's optimal policy does on another model."""

    value: float
    regret: float
    """That model's optimal value minus the policy's, as a loss. Rounding error counts as 0."""
    is_feasible: bool


class Unsolved(NamedTuple):
    """Parameter values at which there is no optimum."""

    values: Values
    error: RlxError

    @property
    def status(self) -> str:
        if isinstance(self.error, Infeasible):
            return "infeasible"
        return "uncertified" if isinstance(self.error, Uncertified) else "invalid"


@dataclass(frozen=True, eq=False)
class Solved:
    """A model with its optimum. Arrays are by the pairs and states of the model's process."""

    values: Values
    model: Model
    best: Optimum

    @cached_property
    def solution(self) -> Solution:
        return solve(self.model)

    @property
    def value(self) -> float:
        """The optimal value, with the sign of the user's objective."""
        return self.model.objective.sign * self.best.value + 0.0

    @property
    def status(self) -> str:
        return self.solution.status if self.model.constraints else "optimal"

    @cached_property
    def policy(self) -> Floats:
        """The optimal π(a|s) by pair. If possible it is the greedy one, which saves a solve."""
        if self.model.constraints or not self.model.process.mixtures_are_stationary:
            return self.best.policy
        return one_hot(self.best.priced_choice, self.model.process.pairs.total)

    @cached_property
    def parts(self) -> Sequence[tuple[float, FollowedPolicy]]:
        """(probability, stationary policy) pairs, of which the optimum draws one at the start."""
        if self.model.constraints and not self.solution.is_stationary:
            return self.solution.mixed.parts
        return MixedPolicy.from_solver(self.model, self.policy, self.best.visits).parts

    @cached_property
    def taken(self) -> Bools:
        """The pairs that the policy takes with a positive probability."""
        return self.policy > _LEAST_PROBABILITY

    @cached_property
    def visited(self) -> Bools:
        """A mask of the states that the policy can reach, and that have a decision to make."""
        visits = self.best.visits if self.model.criterion.has_steps else None
        reached = FollowedPolicy(self.model, self.policy * self.taken, visits).reached
        return np.asarray(reached & deciding_states(self.model))

    @cached_property
    def occupancy(self) -> Floats:
        return np.asarray(self.model.process.pairs.spread(self.best.visits) * self.policy)

    @cached_property
    def q(self) -> tuple[Floats, Floats]:
        """Q*(s, a) for the Lagrangian reward, and the same backup of absolute values.

        The second array gives the scale of the rounding error in the first.
        """
        model, process, best = self.model, self.model.process, self.best
        weights, values = np.append(1.0, best.multipliers), best.priced_values
        reward = process.per_step(weights @ model.rows)
        if (
            not process.mixtures_are_stationary
        ):  # For average reward, Q backs up the bias, not the gain.
            system = process.exact_system(one_hot(best.priced_choice, process.pairs.total))
            earned = reward[best.priced_choice]
            values = system.solve(earned, False)
            reward = reward - process.gain_for(system, earned, process.durations)
        sizes = process.backup(process.per_step(weights @ model.absolute_rows), np.abs(values))
        return process.backup(reward, values), sizes

    @cached_property
    def shortfall(self) -> Floats:
        """V*(s) − Q*(s, a), with rounding set to 0."""
        process, best, (q, sizes) = self.model.process, self.best, self.q
        chosen = process.pairs.spread(best.priced_choice)
        with np.errstate(invalid="ignore"):
            gap = q[chosen] - q
            return np.where(gap > _Q_ROUNDING * (sizes + sizes[chosen]), gap, 0.0)

    @cached_property
    def fingerprint(self) -> str:
        """A hash that is equal for optima that take the same actions in the same visited states."""
        model = self.model
        pairs = np.flatnonzero(self.taken & model.process.pairs.spread(self.visited))
        steps, states, actions = _step_state_action(model, pairs)
        labels = (
            model.dynamics.state_labels.values[states],
            model.dynamics.action_labels.values[actions],
        )
        lines = sorted(zip(steps.tolist(), *(each.tolist() for each in labels), strict=True))
        return hashlib.sha256(repr(lines).encode()).hexdigest()

    def score_on(self, other: "Solved") -> Score | None:
        """This policy's score on the other model, or None if it cannot be evaluated there."""
        model, totals = other.model, np.zeros((2, len(other.model.rows)))
        # If only rewards or budgets differ, the occupancy is the same, and needs no solve.
        same_visits = _same_chains(self.model, model)
        no_budgets = not (self.model.constraints or model.constraints)
        no_loss = Score(other.value, 0.0, True)
        if (
            same_visits
            and no_budgets
            and (self.best.priced_choice == other.best.priced_choice).all()
        ):
            return no_loss
        try:
            for weight, own in self.parts:
                if (followed := own if same_visits else _carried_over(own, other)) is None:
                    return None
                if no_budgets and not same_visits and np.array_equal(followed.policy, other.policy):
                    return no_loss
                sizes = model.absolute_rows @ followed.occupancy
                totals += weight * np.array([list(map(followed.total, model.rows)), sizes])
        except Uncertified:
            return None
        shortfalls = np.append(other.best.value, model.bounds) - totals[0]
        shortfalls[np.abs(shortfalls) <= ROUNDING * totals[1]] = 0.0
        value = model.objective.sign * float(totals[0, 0]) + 0.0
        return Score(value, float(shortfalls[0]), bool((shortfalls[1:] <= 0).all()))


def solved_at(
    build: Build, declared: Mapping[str, Parameter], values: Values, near: Sequence[Solved] = ()
) -> Solved | Unsolved:
    """Build and solve one model. `near` has optima to start from, the nearest first."""
    try:
        with retitled("Solving", lambda: None):
            model = build(resolved(declared, values))
            # What the solver has worked out about the transitions is kept with the dynamics.
            if near and _are_copies(near[0].model.dynamics, model.dynamics):
                model = replace(model, dynamics=near[0].model.dynamics)
            return Solved(values, model, optimum(model, _warm_start(model, values, near)))
    except RlxError as error:
        return Unsolved(values, error.with_traceback(None))


def _warm_start(model: Model, values: Values, near: Sequence[Solved]) -> Optimum | None:
    """A start for the solver: the nearest optimum or, under a discount, a prediction from two.

    The prediction extrapolates the multipliers and values of the two nearest optima linearly, and
    takes the greedy policy for the result. That saves most rounds of policy iteration, and a wrong
    prediction costs only time.
    """
    if not near or (model.criterion.has_steps and not model.constraints):
        return None  # One backward induction needs no first policy.
    first, second = near[0], near[:2][-1]
    moved = [name for name, value in first.values.items() if value != second.values[name]]
    x = [each[name] for each in (values, first.values, second.values) for name in moved]
    are_alike = all(
        each.dynamics is model.dynamics
        and len(each.constraints) == len(model.constraints)
        and each.process.mixtures_are_stationary
        and not each.criterion.has_steps
        for each in (model, first.model, second.model)
    )
    if not are_alike or list(map(type, x)) != [float] * 3:
        return first.best
    share = float(np.clip((x[0] - x[1]) / (x[2] - x[1]), -_FARTHEST_PREDICTION, 1))
    a, b, process = first.best, second.best, model.process
    prices = np.maximum(a.multipliers + share * (b.multipliers - a.multipliers), a.multipliers / 2)
    guess = a.priced_values + share * (b.priced_values - a.priced_values)
    q = process.backup(np.append(1.0, prices) @ model.rows, guess)
    choice = greedy(process.pairs, q, a.priced_choice, _Q_ROUNDING * np.abs(guess))
    # If a neighbour has the predicted policy, reuse the factorisation of its linear system.
    resume = b.resume if np.array_equal(choice, b.priced_choice) else a.resume
    resume = resume and resume.with_guess(guess)
    return replace(a, multipliers=prices, priced_choice=choice, resume=resume)


def _are_copies(first: Dynamics, second: Dynamics) -> bool:
    """Whether these are two objects with the same states, actions and transitions."""

    def arrays(of: Dynamics) -> list[Any]:
        sizes = of.pairs.sizes, of.edges.sizes, of.action, of.terminal, of.step, of.leak
        return [of.probability, of.target, *sizes, of.state_labels.values, of.action_labels.values]

    return first is not second and all(map(np.array_equal, arrays(first), arrays(second)))


def _same_chains(first: Model, second: Model) -> bool:
    """Whether every policy has the same occupancy measure in both models."""
    return (
        first.dynamics is second.dynamics
        and first.criterion.options == second.criterion.options
        and first.rows.shape[1] == second.rows.shape[1]
        and np.array_equal(first.start, second.start)
        and not any(x.timing.takes_time or x.allowed is not None for x in (first, second))
    )


def _carried_over(own: FollowedPolicy, other: Solved) -> FollowedPolicy | None:
    """The policy `own` on the other model, or None if it is undefined in a state it reaches."""
    model, matching = other.model, matching_pairs(other.model, own.model)
    policy, pairs = np.where(matching >= 0, own.policy[matching], 0.0), model.process.pairs
    undecided = pairs.sum(policy) < 1 - _LEAST_PROBABILITY
    followed = FollowedPolicy(model, np.where(pairs.spread(undecided), other.policy, policy))
    is_stuck = undecided.any() and (undecided & followed.reached & deciding_states(model)).any()
    return None if is_stuck else followed


def matching_pairs(model: Model, other: Model) -> Ints:
    """For each pair of `model`, the pair of `other` with the same step and labels, or −1."""
    ours, theirs = model.dynamics, other.dynamics
    states = _matching_labels(ours.state_labels, theirs.state_labels)
    actions = _matching_labels(ours.action_labels, theirs.action_labels)
    same_shape = (
        model.stages.is_uniform
        and other.stages.is_uniform
        and model.stages.count == other.stages.count
        and np.array_equal(states[ours.pairs.owner], theirs.pairs.owner)
        and np.array_equal(actions[ours.action], theirs.action)
    )
    pairs = np.arange(model.process.pairs.total)
    if same_shape:
        return pairs
    step, state, action = _step_state_action(model, pairs)
    found = other.stages.find(step, states[state], actions[action])
    return np.where((states[state] >= 0) & (actions[action] >= 0), found, -1)


def _step_state_action(model: Model, pairs: Ints) -> tuple[Ints, Ints, Ints]:
    step, state = np.divmod(model.process.pairs.owner[pairs], model.dynamics.state_count)
    return step, state, model.dynamics.action[model.stages.model_pair[pairs]]


def _matching_labels(ours: Labels, theirs: Labels) -> Ints:
    """Where each of our labels stands among theirs, or −1."""
    if ours is theirs or np.array_equal(ours.values, theirs.values):
        return np.arange(len(ours))
    places = {label: index for index, label in enumerate(theirs)}
    return np.array([places.get(label, -1) for label in ours])
