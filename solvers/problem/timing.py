"""How a model depends on time: amounts by step, terminal values, durations and rates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from rlx.solvers.criteria import Criterion
from rlx.solvers.criteria.process import TimeSteps
from rlx.solvers.mdp.stages import Stages
from rlx.solvers.problem.branches import Branches
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.segments import sum_by

DURATION = "duration"
"""The signal that holds the time that a transition takes."""


class StepAmounts(NamedTuple):
    """Equally long arrays: amounts that override a signal at a given step, state and action."""

    step: Ints
    state: Ints
    action: Ints
    amount: Floats


@dataclass(frozen=True, eq=False)
class Timing:
    """The parts of a model that depend on time. Signals are as in `Model.all_signals`."""

    kind: Literal["steps", "durations", "rates"] = "steps"
    """Whether every transition takes one unit of time, takes its `DURATION`, or comes after an
    exponential time whose mean is `DURATION`."""
    flows: Mapping[str, Floats] = field(default_factory=dict)
    """With rates, what a pair adds to a signal for each unit of time. The pair's amount in the
    model already includes its flow times its mean duration."""
    step_signals: Mapping[str, StepAmounts] = field(default_factory=dict)
    terminal_values: Mapping[str, Floats] = field(default_factory=dict)
    """By state: what is paid once if the episode ends there."""
    objective_values: Floats | None = None
    """By state: the part of the objective's terminal values that was given for no particular
    signal. It moves to any signal that becomes the objective."""

    @property
    def takes_time(self) -> bool:
        """Whether transitions differ from one unit of time."""
        return self.kind != "steps"


class TimedSignals:
    """Works a model's timing into its signals, so that the solvers need only amounts by pair."""

    def __init__(
        self,
        criterion: Criterion,
        stages: Stages,
        signals: Mapping[str, Floats],
        branches: Branches | None,
        timing: Timing,
    ) -> None:
        self._criterion, self._stages, self._dynamics = criterion, stages, stages.dynamics
        self._signals, self._given_branches, self._timing = signals, branches, timing

    @cached_property
    def branches(self) -> Branches:
        given = self._given_branches
        return (
            Branches.of_edges(self._dynamics)
            if given is None
            else given.for_dynamics(self._dynamics)
        )

    @cached_property
    def time_steps(self) -> TimeSteps:
        timing, durations, discounts = self._timing, None, None
        if timing.takes_time:
            # A terminal state stays put, and time must pass there too.
            durations = np.where(self._is_terminal, 1.0, self._signals[DURATION])
            discounts = self._discounts(durations) if self._criterion.gamma < 1 else None
        varies = timing.step_signals or timing.terminal_values or discounts
        by_step = self._criterion.has_steps and (varies or not self._stages.is_uniform)
        return TimeSteps(durations, discounts, self._stages if by_step else None)

    def counted(self, name: str) -> Floats:
        dynamics, (_, discounts, stages) = self._dynamics, self.time_steps
        pair = slice(None) if stages is None else stages.model_pair
        amounts = self._signals[name][pair]
        if stages is not None:
            amounts = amounts * stages.has_rows
        if (replacement := self._replacements.get(name)) is not None:
            amounts = np.where(np.isnan(replacement), amounts, replacement)
        if discounts and self._timing.kind == "rates":
            # With the discount rate β = −ln γ and the pair's total jump rate Λ, the amount
            # (flow + Σ rate·lump)/(β + Λ) is the undiscounted amount times Λ/(β + Λ).
            amounts = amounts * dynamics.edges.sum(discounts[0])[pair]
        if (terminal := self._timing.terminal_values.get(name)) is None:
            return amounts
        share = discounts[1] if discounts else self._criterion.terminal_share()
        amounts = amounts + (share * self._is_terminal * dynamics.pairs.spread(terminal))[pair]
        if stages is not None:
            weights = discounts[0] if discounts else self._criterion.gamma * dynamics.probability
            at_horizon = dynamics.edges.sum(weights * terminal[dynamics.target])
            last = stages.at(stages.count - 1)
            amounts[last] += at_horizon[stages.model_pair[last]] * stages.has_rows[last]
        return amounts

    def paid(self, name: str, pair: Ints, branch: Ints) -> Floats:
        if name in self.branches.signals:
            amounts = self.branches.signals[name].take(branch)
        else:
            amounts = self._signals[name].take(self.branches.of_pair.owner.take(branch))
        if name not in self._replacements:
            return amounts
        replacement = self._replacements[name].take(pair)
        return np.where(np.isnan(replacement), amounts, replacement)

    @cached_property
    def _is_terminal(self) -> Bools:
        """By pair."""
        return self._dynamics.pairs.spread(self._dynamics.terminal)

    @cached_property
    def _replacements(self) -> Mapping[str, Floats]:
        """The amounts that are given by step, by the pairs of the process; NaN where none is."""
        replacements = {}
        for name, (step, state, action, amount) in self._timing.step_signals.items():
            pair = self._stages.find(step, state, action)
            replacements[name] = np.full(self._stages.pairs.total, np.nan)
            replacements[name][pair[pair >= 0]] = amount[pair >= 0]
        return replacements

    def _discounts(self, mean_durations: Floats) -> tuple[Floats, Floats]:
        """p·E γ^d for each edge, and 1 − Σ p·E γ^d for each pair.

        Here p is a transition's probability and d its duration. The second array is computed
        without subtraction, so that it keeps its precision when γ^d is near 1.
        """
        dynamics, branches, gamma = self._dynamics, self.branches, self._criterion.gamma
        durations = branches.of_pair.spread(mean_durations)
        if DURATION in branches.signals:
            ended = branches.of_pair.spread(self._is_terminal)
            durations = np.where(ended, durations, branches.signals[DURATION])
        beta = -math.log(gamma) if gamma else math.inf
        decay = np.multiply(beta, durations, out=np.zeros(len(durations)), where=durations > 0)
        if self._timing.kind == "rates":
            decay = np.log1p(decay)  # For an exponential time, E γ^d = 1/(1 + β·E d).
        discounted = branches.probability * np.exp(-decay)
        weights = sum_by(branches.edges(dynamics), discounted, dynamics.edges.total)
        return weights, branches.of_pair.sum(branches.probability * -np.expm1(-decay))
