"""The sum over the first H steps, V_f = E Σ γ^t f for t = 0 … H−1.

A policy depends on the step, so the states of the process are (t, s), step by step. Values follow
by backward induction, V_t = f_π,t + γP_π,t V_t+1 from V_H = 0, and visits by a pass forward.
Terminal values are part of the last step's signal. Here f_π,t and P_π,t are the expected signal and
the transition matrix under policy π at step t.

Far from the horizon, the optimal decision rule and the state distribution of a stationary model
often converge. The remaining steps are then extrapolated instead of computed one by one.
"""

from functools import cached_property, partial

import numpy as np

from rlx.solvers.criteria.criterion import Criterion
from rlx.solvers.criteria.discounted import GAMMA
from rlx.solvers.criteria.process import NOISE, BestResponse, KnownPolicy, Process, TimeSteps
from rlx.solvers.linear.system import System, Warm
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.mdp.stages import Stages, StepTransitions
from rlx.solvers.planning.greedy import SEARCHING, TIE, greedy
from rlx.solvers.support.arrays import EPSILON, Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, option
from rlx.solvers.support.parameters import Values, Whole, exact_text
from rlx.solvers.support.progress import report
from rlx.solvers.support.segments import Segments, sum_by

_BLOCK_PAIRS, _MOST_BLOCK_STEPS = 100_000, 100
"""Steps are taken in blocks whose Q fits the cache, with a convergence test after each."""
_ROUNDING = 4 * EPSILON
"""The relative error of one step. Repeating it over all steps stays within the process's noise."""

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
    def from_options(cls, options: Values) -> Criterion | None:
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
        return np.where(self.stages.step == 0, 1.0, 0.0)

    @cached_property
    def defined(self) -> Bools:
        """The states (t, s) from which no policy reaches a state with no transitions."""
        undefined = ~self.pairs.any(self.stages.has_rows).reshape(self.steps, -1)
        for t in reversed(range(self.steps - 1) if undefined.any() else ()):
            leading_there = self.step_transitions.times(1.0 * undefined[t + 1], 1.0, t) > 0
            undefined[t] |= self.stages.pairs_at(t).any(leading_there)
        return ~undefined.ravel()

    def _check_rows(self) -> None:
        """Refuse a model in which a state is reachable at a step where it has no transitions."""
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

    def discounted_next_values(self, values: Floats, step: int | None = None) -> Floats:
        if step is not None:
            return self.step_transitions.times(values, self.gamma, step)
        ahead = np.zeros((*values.shape[:-1], self.pairs.total))
        for t, following in enumerate(self.by_step(values)[1:]):
            ahead[..., self.stages.at(t)] = self.discounted_next_values(following, t)
        return ahead

    def system(self, policy: Floats, warm: Warm) -> System:
        return _BackwardInduction(self, policy)

    def exact_system(self, policy: Floats) -> System:
        return self.system(policy, ())

    def absorption_probabilities(self, policy: Floats) -> Floats:
        """For each state, the probability of having terminated there by the horizon."""
        undiscounted = StepTransitions(self.stages, self.dynamics)
        chances = self.by_step(self.start)[0]
        for t in range(self.steps):
            uses = self.stages.pairs_at(t).spread(chances) * policy[self.stages.at(t)]
            chances = undiscounted.transposed_times(uses, t)
        return np.where(self.dynamics.terminal, chances, 0.0)

    def best_response(self, signal: Floats, near: KnownPolicy | None = None) -> BestResponse:
        """An optimal deterministic policy for `signal`, by backward induction."""
        states = self.dynamics.state_count
        values = np.zeros((self.steps + 1, states))
        choice = np.array(near.choice if near else self.pairs.starts[:-1]).reshape(-1, states)
        is_stationary, settled = len(signal) < self.pairs.total, 0
        for first in reversed(range(0, self.steps, self._block_steps)):
            report(SEARCHING)
            self._induct(signal, values, choice, first, min(first + self._block_steps, self.steps))
            if is_stationary and first and _differs_by_a_constant(*values[first : first + 2]):
                # Every earlier step then has the same best actions, and adds that constant again.
                settled, earlier = first, np.arange(first, 0, -1)[:, None]
                added = self.gamma ** earlier[::-1] * np.median(values[first] - values[first + 1])
                np.add(values[first], added.cumsum(axis=0)[::-1], out=values[:first])
                np.subtract(choice[first], earlier * len(signal), out=choice[:first])
                break
        value, chosen = float(self.start[:states] @ values[0]), choice.ravel()
        if near and np.array_equal(near.choice, chosen):
            chosen = near.choice  # The caller knows its visits already.
        find_visits = partial(self._visits, choice, settled)
        # Backward induction solves the Bellman equation by construction.
        return BestResponse(chosen, values[:-1].ravel(), value, 0.0, 0.0, find_visits)

    def _induct(self, signal: Floats, values: Floats, choice: Ints, first: int, end: int) -> None:
        """Fill in the best values and pairs of the steps from `first` to before `end`.

        Both arrays have a row for each step. Where actions tie, `choice` keeps what it holds.
        """
        stages, states = self.stages, self.dynamics.state_count
        offset, by_step = stages.at(first).start, len(signal) == self.pairs.total
        q = []
        for t in reversed(range(first, end)):
            q.append(self.backup(signal[stages.at(t)] if by_step else signal, values[t + 1], t))
            values[t] = stages.pairs_at(t).max(q[-1])
        pairs = Segments(self.pairs.sizes[first * states : end * states])
        best, before = values[first:end].ravel(), choice[first:end].ravel() - offset
        chosen = greedy(pairs, np.concatenate(q[::-1]), before, TIE * np.abs(best), best)
        choice[first:end] = offset + chosen.reshape(-1, states)

    def _visits(self, choice: Ints, settled: int) -> Floats:
        """The discounted state distribution at each step, flattened from shape (steps, states).

        `choice` holds the chosen pair for each step and state. Its actions are the same at all
        steps up to `settled`.
        """
        visits, t = np.zeros((self.steps, self.dynamics.state_count)), 0
        visits[0] = self.start[: visits.shape[1]]
        while t < self.steps - 1:
            here = self.stages.at(t)
            uses = np.zeros(here.stop - here.start)
            uses[choice[t] - here.start] = staying = self.gamma * visits[t]
            t += 1
            visits[t] = self.step_transitions.transposed_times(uses, t - 1)
            if t % self._block_steps == 0:
                report(SEARCHING)
                if t < settled and (np.abs(visits[t] - staying) <= _ROUNDING * staying).all():
                    discounts = self.gamma ** np.arange(1, settled - t + 1)
                    np.multiply(discounts[:, None], visits[t], out=visits[t + 1 : settled + 1])
                    t = settled
        return visits.ravel()

    @cached_property
    def _block_steps(self) -> int:
        return max(1, min(_MOST_BLOCK_STEPS, _BLOCK_PAIRS * self.steps // self.pairs.total))


def _differs_by_a_constant(values: Floats, following: Floats) -> bool:
    """Whether a backup has added the same amount in every state, up to each state's rounding."""
    added = values - following
    return bool((np.abs(added - np.median(added)) <= _ROUNDING * np.abs(values)).all())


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
                ahead = self._policy[..., stages.at(t)] * process.discounted_next_values(
                    x[t + 1], t
                )
                x[t] += stages.pairs_at(t).sum(ahead)
        return solution
