"""One step of a run: measure the policy, give the method its feedback, and let the method step."""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from rlx.solvers.feedback.counts import Counts
from rlx.solvers.feedback.draws import RandomStreams, exponential, random_bits
from rlx.solvers.feedback.estimated_model import true_matrices
from rlx.solvers.feedback.features import Fitted
from rlx.solvers.feedback.observation import ExactObservation, Observation
from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.linear.system import Warm
from rlx.solvers.methods.method import State
from rlx.solvers.methods.own import OwnMethod
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.running.by_pair import ByPair
from rlx.solvers.running.global_generators import call_seeded, restoring_generators
from rlx.solvers.running.phase import Phase
from rlx.solvers.support.arrays import Floats, frozen
from rlx.solvers.support.parameters import Settings
from rlx.solvers.support.segments import sum_by

_BLOCK_STEPS = 128
_BLOCK_EDGES = 400_000
"""Steps are measured in blocks of at most so many steps and edges, to share NumPy's overheads."""
_DENSE_STATES = 130
"""Up to about this many states, a step also fills a dense matrix."""
_LEAST_LOG_PROBABILITY = -30.0
"""The floor on a given first policy. Updates are multiplicative, so 0 would stay 0."""


class LoopState(NamedTuple):
    """All that a run needs to go on from step `t`."""

    t: int
    state: State
    counts: Counts = Counts()
    average: tuple[Floats, ...] = ()
    """For the average iterate, the sums of the occupancies and multipliers before step t."""
    warm: Warm = ()
    """The last solutions of an iterative solver, from which the next solve starts."""

    @property
    def nbytes(self) -> int:
        arrays = *self.state[:2], *self.state.memory, *self.counts.arrays, *self.average
        return sum(each.nbytes for each in (*arrays, *self.warm))


class Iterate(NamedTuple):
    """A policy and multipliers, with their true occupancy and totals."""

    log_policy: Floats
    policy: Floats
    multipliers: Floats
    occupancy: Floats
    totals: Floats

    @property
    def value(self) -> Floats:
        return self.totals[..., 0]

    @property
    def slack(self) -> Floats:
        return self.totals[..., 1:]


class Step(NamedTuple):
    """One step of a run: the state before (`loop`) and after (`following`), and exact values."""

    model: Model
    loop: LoopState
    truth: Iterate
    """The exact evaluation of the policy played, even if rows describe the average iterate."""
    following: LoopState
    misfit: Floats | float
    """With features, the share of the advantage that the fit missed."""

    @property
    def tried(self) -> Floats | None:
        """By the model's pairs, the draws before this step; None if nothing is ever drawn."""
        if (by_row := self._draws_by_row()) is None:
            return None
        return sum_by(simulator_of(self.model).model_pair, by_row, self.model.dynamics.pair_count)

    @property
    def counts(self) -> Floats | None:
        """As `tried`, but by the policy's pairs, which under a horizon repeat for each step."""
        by_row = self._draws_by_row()
        return None if by_row is None else simulator_of(self.model).by_pair(by_row)

    @property
    def samples_after(self) -> Floats | float:
        """The number of transitions drawn up to and including this step."""
        return self.following.counts.samples

    def _draws_by_row(self) -> Floats | None:
        before, after = self.loop.counts, self.following.counts
        return before.by_row if before.arrays else 0 * after.by_row if after.arrays else None

    def without_counts(self) -> "Step":
        """A smaller copy without the counts by pair, which no built-in metric reads."""
        loop, following = (
            each._replace(counts=Counts(each.counts.samples))
            for each in (self.loop, self.following)
        )
        return self._replace(loop=loop, following=following)

    def fresh(self) -> Evaluation:
        """A new true evaluation of this step's policy. Using it does not affect later steps."""
        return Evaluation(self.model, self.truth.policy, self.loop.warm)

    @property
    def iterate(self) -> Iterate:
        """What a row describes: the policy played, or the policy of the mean occupancy so far.

        The totals of the second are the running means of the totals. That would not hold for the
        mean of the action probabilities.
        """
        if not self.following.average:
            return self.truth
        problem = self.model.problem
        occupancy, multipliers = (each / self.following.t for each in self.following.average)
        uses = np.maximum(occupancy, 0.0)
        visits = problem.pairs.spread(problem.pairs.sum(uses))
        with np.errstate(all="ignore"):
            log_policy = np.where(visits == 0, self.truth.log_policy, np.log(uses / visits))
        return Iterate(
            log_policy, np.exp(log_policy), multipliers, occupancy, problem.totals(occupancy)
        )


@np.errstate(all="ignore")
def first_state(phase: Phase) -> LoopState:
    """The state at step 0: the method's own, with the user's first policy if one is given."""
    config, problem = phase.config, phase.feedback.first_problem(phase.model)
    # Step −1 has draws of its own, so that those of the start are not those of the first step.
    streams, given = RandomStreams(phase.seeds, -1), (problem, phase.settings)
    own = isinstance(config.method, OwnMethod)
    with restoring_generators() if own else nullcontext():
        state = (
            call_seeded(streams, config.method.init, *given) if own else config.method.init(*given)
        )
    if config.initial != "uniform":
        chosen = np.zeros(state.log_policy.shape) + _initial_logits(phase, streams)
        state = state._replace(log_policy=problem.pairs.log_softmax(chosen))
    average = (np.zeros(()),) * 2 if config.iterate == "average" else ()
    return LoopState(0, state, average=average)


def _initial_logits(phase: Phase, streams: RandomStreams) -> Floats:
    if isinstance(initial := phase.config.initial, ByPair):
        return np.maximum(np.log(initial.on(phase.model)), _LEAST_LOG_PROBABILITY)
    # Normalised exponentials are uniform on each state's simplex.
    bits = random_bits(streams.next_keys()[:, None], np.arange(phase.model.problem.pairs.total))
    return np.log(exponential(bits if len(bits) > 1 else bits[0]))


@np.errstate(all="ignore")
def take_steps(phase: Phase, loop: LoopState, count: int) -> list[Step]:
    """The next `count` steps. A run whose numbers overflow goes on with NaN."""
    model, method, feedback, steps = phase.model, phase.config.method, phase.feedback, []
    own, is_exact = isinstance(method, OwnMethod), phase.config.is_exact
    p = phase.settings if own else _as_arrays(phase.settings)
    with restoring_generators() if own else nullcontext():
        for t in range(loop.t, loop.t + count):
            _, state, counts, average, warm = loop
            if phase.decaying:
                p = phase.settings_at(t)
            policy, streams = np.exp(state.log_policy), RandomStreams(phase.seeds, t)
            if feedback.is_sampled:
                true = _measured(model, policy, warm)
                observation = feedback.observe(model, policy, counts, p, streams)
            else:
                true = evaluation = Evaluation(model, policy, warm)
                observation = ExactObservation(evaluation, streams)
            truth = Iterate(
                state.log_policy, policy, state.multipliers, true.occupancy, true.totals
            )
            if average:
                average = average[0] + truth.occupancy, average[1] + state.multipliers
            at = observation if is_exact else fitted(phase, feedback.for_method(observation))
            if own:
                for array in (policy, true.visits, true.occupancy, true.totals):
                    frozen(array)  # A user's `+=` must not rewrite what the rows are made from.
                state = call_seeded(streams, method.step, state, at, p)
            else:
                state = method.step(state, at, p)
            following = LoopState(t + 1, state, observation.drawn, average, true.warm)
            steps.append(Step(model, loop, truth, following, at.misfit))
            loop = following
    return steps


class _Measured(NamedTuple):
    visits: Floats
    occupancy: Floats
    totals: Floats
    warm: Warm = ()


def _measured(model: Model, policy: Floats, warm: Warm) -> Evaluation | _Measured:
    """The true evaluation of a learner's policy, of which only the visits and totals are needed."""
    if not model.criterion.has_steps or (matrices := true_matrices(model)) is None:
        return Evaluation(model, policy, warm, once=True)
    visits = matrices.equations(policy).visits()
    occupancy = model.problem.pairs.spread(visits) * policy
    return _Measured(visits, occupancy, model.problem.totals(occupancy))


def _as_arrays(p: Settings) -> Settings:
    """The settings with floats as 0-d arrays, which NumPy need not convert at every use."""
    return Settings(**{k: np.array(v) if isinstance(v, float) else v for k, v in vars(p).items()})


def fitted(phase: Phase, observation: Observation) -> Observation:
    """The observation with its Q replaced by the fit, if the run has features."""
    if phase.features is None:
        return observation
    return Fitted(observation, phase.model.dynamics.pairs, phase.features)


def observed(phase: Phase, step: Step) -> Observation:
    """The feedback of this step, drawn again, before any fit to features."""
    t, counts = step.loop.t, step.loop.counts
    streams = RandomStreams(phase.seeds, t)
    return phase.feedback.observe(
        phase.model, step.truth.policy, counts, phase.settings_at(t), streams
    )


def block_length(model: Model, batch: int = 1) -> int:
    """Steps to take between reports: enough to share overheads, few enough to stay in cache."""
    dynamics = model.dynamics
    work = batch * (dynamics.edges.total + min(dynamics.state_count, _DENSE_STATES) ** 2)
    return max(1, min(_BLOCK_STEPS, _BLOCK_EDGES // work))
