"""The sum over the first H steps, V_f = E Σ γ^t f for t = 0 … H−1.

A policy depends on the step, so the states of the process are (t, s), step by step. Values follow
by backward induction, V_t = f_π,t + γP_π,t V_t+1 from V_H = 0, and visits by a pass forward.
Terminal values are part of the last step's signal.
"""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from rlx.solvers.criteria.criterion import Criterion
from rlx.solvers.criteria.discounted import GAMMA
from rlx.solvers.criteria.process import NOISE, Near, Process, Response, TimeSteps
from rlx.solvers.linear.system import System, Warm
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.mdp.stages import Stages, StepTransitions
from rlx.solvers.planning.greedy import TIE, greedy
from rlx.solvers.planning.policy_iteration import SEARCHING
from rlx.solvers.support.arrays import EPSILON, Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, option
from rlx.solvers.support.parameters import Values, Whole, exact_text
from rlx.solvers.support.progress import report
from rlx.solvers.support.segments import sum_by

_EDGES_BETWEEN_REPORTS = 1_000_000
_STEP_OVERHEAD = 1000
"""NumPy's calls for one step take about as long as this many edges."""

HORIZON = Whole(
    "horizon",
    "Count only this many steps. There is then no discount unless γ is given.",
    symbol="H",
    low=1,
    high=100_000,
)


class Horizon(Criterion):
    name, noun, parameters = "horizon", "sum over the horizon", (HORIZON, GAMMA)
    meaning = "A value is the expected sum from the start over the first H steps."
    visits_meaning = "chance of being there"
    has_steps = True

    @classmethod
    def asked_by(cls, options: Values) -> Criterion | None:
        return cls(options.get("gamma", 1.0), options["horizon"]) if "horizon" in options else None

    def __str__(self) -> str:
        discount = f", γ = {exact_text(self.gamma)}" * (self.gamma < 1)
        return f"horizon {self.stages}{discount}"

    @property
    def options(self) -> Values:
        return {"horizon": self.stages, "gamma": self.gamma}

    @cached_property
    def total_weight(self) -> float:
        return float((self.gamma ** np.arange(self.stages)).sum())

    def process(
        self, dynamics: Dynamics, start: Floats, signals: Floats, time: TimeSteps
    ) -> Process:
        stages = time.stages or Stages(dynamics, self.stages)
        return HorizonProcess(stages, self.gamma, start, signals, time)


class HorizonProcess(Process):
    def __init__(
        self, stages: Stages, gamma: float, start: Floats, signals: Floats, time: TimeSteps
    ) -> None:
        super().__init__(stages.dynamics, gamma, start, signals, time)
        self.stages, self.steps = stages, stages.count
        self.noise = NOISE + EPSILON * self.steps
        self.pairs, self.start = stages.pairs, np.zeros(stages.pairs.count)
        self.start[: len(start)] = start
        self.step_transitions = StepTransitions(stages, self.discounted)
        if self.dynamics.step is not None:
            self._check_rows()

    @property
    def unit_signal(self) -> Floats | float:
        if self.time.discounts is None:
            return 1 / float((self.gamma ** np.arange(self.steps)).sum())
        return (self.stages.step == 0).astype(float)

    @cached_property
    def defined(self) -> Bools:
        """The states of the process from which no policy comes to a state that has no rows."""
        undefined = ~self.pairs.any(self.stages.has_rows).reshape(self.steps, -1)
        for t in reversed(range(self.steps - 1) if undefined.any() else ()):
            leading_there = self.step_transitions.times(1.0 * undefined[t + 1], 1.0, t) > 0
            undefined[t] |= self.stages.pairs_at(t).any(leading_there)
        return ~undefined.ravel()

    def _check_rows(self) -> None:
        lacking = ~self.pairs.any(self.stages.has_rows).reshape(self.steps, -1)
        reached = self.by_step(self.start)[0] > 0
        for t in range(self.steps if lacking.any() else 0):
            if (stuck := reached & lacking[t]).any():
                advice = f"a shorter {option('horizon')}" if t else f"another {option('start')}"
                raise InputError(
                    f"State {self.dynamics.state_name(stuck.argmax())} can be reached at step {t}, "
                    f"but has no rows for that step. Add them, or give {advice}."
                )
            uses = self.stages.pairs_at(t).spread(1.0 * reached)
            reached = self.step_transitions.transposed_times(uses, t) > 0

    def by_step(self, by_state: Floats) -> Floats:
        """A view of shape (steps, ..., states) of an array of shape (..., steps × states)."""
        return np.moveaxis(by_state.reshape(*by_state.shape[:-1], self.steps, -1), -2, 0)

    def per_step(self, by_pair: Floats) -> Floats:
        return by_pair if self.time.stages else np.tile(by_pair, self.steps)

    def over_steps(self, pairs: Ints, amounts: Floats) -> Floats:
        columns = self.signals.shape[-1]
        return sum_by(pairs % columns, amounts, columns)

    def ahead(self, values: Floats, step: int | None = None) -> Floats:
        if step is not None:
            return self.step_transitions.times(values, self.gamma, step)
        ahead = np.zeros((*values.shape[:-1], self.pairs.total))
        for t, following in enumerate(self.by_step(values)[1:]):
            ahead[..., self.stages.at(t)] = self.ahead(following, t)
        return ahead

    def system(self, policy: Floats, warm: Warm) -> System:
        return _BackwardInduction(self, policy)

    def exact_system(self, policy: Floats) -> System:
        return self.system(policy, ())

    def endings(self, policy: Floats) -> Floats:
        undiscounted = StepTransitions(self.stages, self.dynamics)
        chances = self.by_step(self.start)[0]
        for t in range(self.steps):
            uses = self.stages.pairs_at(t).spread(chances) * policy[self.stages.at(t)]
            chances = undiscounted.transposed_times(uses, t)
        return np.where(self.dynamics.terminal, chances, 0.0)

    def respond(self, signal: Floats, near: Near | None = None) -> Response:
        stages, q = self.stages, np.empty(self.pairs.total)
        values = np.zeros((self.steps + 1, self.dynamics.state_count))
        for t in self._reporting(range(self.steps - 1, -1, -1)):
            here = stages.at(t)
            earned = signal[here] if len(signal) == len(q) else signal
            q[here] = self.backup(earned, values[t + 1], t)
            values[t] = stages.pairs_at(t).max(q[here])
        best, first = values[:-1].ravel(), near.choice if near else self.pairs.starts[:-1]
        choice = greedy(self.pairs, q, first, TIE * np.abs(best), best)
        # Backward induction solves the Bellman equation by construction.
        return Response(
            choice, best, float(self.start @ best), 0.0, 0.0, partial(self._visits, choice)
        )

    def _visits(self, choice: Ints) -> Floats:
        stages, visits = self.stages, self.start.reshape(self.steps, -1).copy()
        chosen = choice.reshape(self.steps, -1)
        for t in self._reporting(range(self.steps - 1)):
            here = stages.at(t)
            uses = np.zeros(here.stop - here.start)
            uses[chosen[t] - here.start] = self.gamma * visits[t]
            visits[t + 1] = self.step_transitions.transposed_times(uses, t)
        return visits.ravel()

    def _reporting(self, steps: range) -> Iterator[int]:
        every = 1 + _EDGES_BETWEEN_REPORTS // (self.dynamics.edges.total + _STEP_OVERHEAD)
        for t in steps:
            if t % every == 0:
                report(SEARCHING)
            yield t


class _BackwardInduction:
    """A policy's equations. One pass back gives its values, and one pass forward its visits."""

    warm: Warm = ()

    def __init__(self, process: HorizonProcess, policy: Floats) -> None:
        self._process, self._policy = process, policy

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        process, stages, solution = self._process, self._process.stages, np.array(rhs)
        x = process.by_step(solution)
        if transposed:
            for t in range(process.steps - 1):
                uses = stages.pairs_at(t).spread(process.gamma * x[t])
                uses = uses * self._policy[..., stages.at(t)]
                x[t + 1] += process.step_transitions.transposed_times(uses, t)
        else:
            for t in reversed(range(process.steps - 1)):
                ahead = self._policy[..., stages.at(t)] * process.ahead(x[t + 1], t)
                x[t] += stages.pairs_at(t).sum(ahead)
        return solution
