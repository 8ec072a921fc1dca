"""What a feedback is: the way in which a method learns about its policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from rlx.solvers.feedback.counts import Counts
from rlx.solvers.feedback.draws import RandomStreams
from rlx.solvers.feedback.observation import ExactObservation, Observation
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.problem import Problem
from rlx.solvers.reference import multiplier_cap
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Parameter, Settings, Values


@dataclass(frozen=True)
class Feedback:
    """The base class is exact feedback, which evaluates the policy on the true model."""

    name: ClassVar[str] = "exact"
    summary: ClassVar[str] = "The true values of the current policy."
    parameters: ClassVar[tuple[Parameter, ...]] = ()
    is_sampled: ClassVar[bool] = False
    stays_noisy: ClassVar[bool] = False
    """Whether its error stays as large however long the run, so that presets need small steps."""

    estimates_model: bool = True
    """Off if the method reads no estimated model. Rollouts then skip counting next states."""
    replays_format_2: bool = False
    """Set for a run from a saved file of format 2, whose numbers came from other estimates."""

    def check(self, model: Model) -> None:
        """Raise an `InputError` for a model on which this feedback has no meaning."""

    def can_batch(self, members: Sequence[Values]) -> bool:
        """Whether runs with these parameter values can step as one batch."""
        return True

    def shares_rewards(self, model: Model) -> bool:
        """Whether all runs of a batch receive the same rewards, as a user's method expects."""
        return True

    def least_batch(self, model: Model, given: Mapping[str, Any]) -> int:
        """How many runs it takes to share the overheads of drawing."""
        return 1

    def first_problem(self, model: Model) -> Problem:
        """The problem that a method's `init` receives, before anything has been drawn."""
        return model.problem

    def multiplier_cap(self, model: Model, tau: float) -> float:
        """The bound on every optimal multiplier that a method gets as `p.cap`."""
        return multiplier_cap(model, tau)

    def observe(
        self, model: Model, policy: Floats, past: Counts, p: Settings, streams: RandomStreams
    ) -> Observation:
        """The method's observation at one step. Like a method's step, this is a pure function."""
        return ExactObservation(Evaluation(model, policy), streams)

    def for_method(self, observation: Observation) -> Observation:
        """The observation in the form in which the method may hold it."""
        return observation
