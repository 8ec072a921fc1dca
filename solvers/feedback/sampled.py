"""What the feedbacks that draw samples share: limits on drawing, and hiding the true model."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from rlx.solvers.criteria.process import support
from rlx.solvers.feedback.estimated_signals import known_signals, with_objectives
from rlx.solvers.feedback.feedback import Feedback
from rlx.solvers.feedback.observation import Observation
from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.graphs.reach import closed_classes
from rlx.solvers.mdp.dynamics import MOST_TRANSITIONS
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.problem import Problem
from rlx.solvers.reference import slater_margin
from rlx.solvers.support.arrays import Floats, frozen
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.errors import InputError, option
from rlx.solvers.support.parameters import Settings, Values, Whole

MOST_SAMPLES = 50_000_000
"""The transitions that one step of one run may be expected to draw: a few seconds' work."""
LONGEST_MEAN_WALK = 100_000
"""The limit on an episode's mean length. Moves are sequential, so this takes a few seconds."""

SAMPLES = Whole(
    "samples",
    "How many rollouts or next states each step draws from every pair, or episodes from the start.",
    1,
    low=1,
    high=MOST_SAMPLES,
)


class Sampled(Feedback):
    is_sampled = True

    def check(self, model: Model) -> None:
        if model.timing.takes_time and (model.gamma < 1 or model.criterion.is_rate):
            raise InputError(
                "Sampled feedback counts each transition as one unit of time, and this model has "
                f"durations or rates. Give {option('feedback', 'exact')}."
            )
        simulator = simulator_of(model)
        if simulator.depends_on_step and simulator.edges.total > MOST_TRANSITIONS:
            raise InputError(
                "This model depends on the step, so a learner counts each step's transitions "
                f"apart. There are {simulator.edges.total:,}; the limit is {MOST_TRANSITIONS:,}."
            )

    def can_batch(self, members: Sequence[Values]) -> bool:
        return len({values[SAMPLES.name] for values in members}) == 1

    def shares_rewards(self, model: Model) -> bool:
        return known_signals(model).are_exact

    def first_problem(self, model: Model) -> Problem:
        if self.replays_format_2:
            return model.problem
        return with_objectives(model.problem, known_signals(model).before_any_draw)

    def multiplier_cap(self, model: Model, tau: float) -> float:
        """The cap on λ, from the range of what transitions pay, since mean rewards are hidden."""
        cap, name = super().multiplier_cap(model, tau), model.objective.name
        if cap == np.inf or self.replays_format_2 or name not in model.all_branches().signals:
            return cap
        wider_by = known_signals(model).range[0, 0] - np.ptp(model.reward)
        return cap + float(wider_by) * model.criterion.total_weight / slater_margin(model)

    def for_method(self, observation: Observation) -> Observation:
        return _Sealed(observation)

    def sampled_model(self, model: Model) -> Model:
        """The model to draw from. In format 2, every transition paid its pair's true mean."""
        return _without_branches(model) if self.replays_format_2 else model


@per_model
def _without_branches(model: Model) -> Model:
    return replace(model, branches=None)


def sample_count(p: Settings) -> int:
    """The value of `samples`, which all runs of a batch share."""
    return p.samples if isinstance(p.samples, int) else int(np.ravel(p.samples)[0])


def check_sample_count(samples: float) -> None:
    if not samples <= MOST_SAMPLES:
        raise InputError(
            f"A step would draw about {samples:,.0f} transitions; the limit is {MOST_SAMPLES:,}. "
            f"Lower {option('samples')}, or choose another feedback."
        )


def check_walks(model: Model, policy: Floats, count: int, from_every_pair: bool) -> None:
    """Refuse `count` episodes from the start, or from every pair, if they would be too long."""
    longest, origins = model.criterion.total_weight, policy.shape[-1] if from_every_pair else 1
    if longest <= LONGEST_MEAN_WALK and count * origins * longest <= MOST_SAMPLES:
        return
    exact = Evaluation(model, policy)
    live = np.broadcast_to(1.0 * simulator_of(model).live_pairs, policy.shape)
    lengths = exact.q(live) if from_every_pair else np.vecdot(exact.occupancy, live)[..., None]
    lengths = np.nan_to_num(lengths, posinf=np.inf)
    if lengths.max() > LONGEST_MEAN_WALK or _never_ends(model, policy):
        raise InputError(
            f"Under this policy an episode may last over {LONGEST_MEAN_WALK:,} moves on average, "
            f"which is the limit for sampling. Lower {option('gamma')}, or give a horizon."
        )
    check_sample_count(count * np.maximum(lengths, 1).sum(axis=-1).max())


def _never_ends(model: Model, policy: Floats) -> bool:
    """Whether the policy's chain has a closed class of non-final states.

    The expected episode lengths do not reveal one, since they count reaching it as an end.
    """
    if not model.criterion.ends_in_closed_classes or policy.all():
        return False
    dynamics, live = model.dynamics, ~simulator_of(model).final_states
    supports = (support(dynamics, each) for each in np.atleast_2d(policy))
    return any((closed_classes(dynamics.state_count, *each)[live] >= 0).any() for each in supports)


class _Sealed(Observation):
    """The read-only answers of an estimate, without a reference to that estimate.

    An estimate holds the true model, to draw from it or to solve along its graph. So estimates are
    kept in a table of this module, and no attribute of what a method is given leads to one.
    """

    def __init__(self, estimate: Observation) -> None:
        _estimates[self] = estimate
        self.policy, self.pairs, self.streams = estimate.policy, estimate.pairs, estimate.streams

    @property
    def _inner(self) -> Observation:
        return _estimates[self]

    def _wrapped(self, inner: Observation) -> Observation:
        return _Sealed(inner)

    @property
    def visits(self) -> Floats:
        return frozen(self._inner.visits)

    @property
    def occupancy(self) -> Floats:
        return frozen(self._inner.occupancy)

    @property
    def totals(self) -> Floats:
        return frozen(self._inner.totals)


_estimates: WeakKeyDictionary[_Sealed, Observation] = WeakKeyDictionary()
