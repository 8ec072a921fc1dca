"""What a criterion is: the way in which a signal f is summed along a policy's path."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from rlx.solvers.criteria.process import Process, TimeSteps
from rlx.solvers.criteria.staying import may_stay
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Parameter, Values


@dataclass(frozen=True)
class Criterion(ABC):
    """Defines the value of a signal f under a policy π: V_f(π) = Σ w(s) π(a|s) f(s, a).

    The weight w(s) measures the visits to state s under π, in a way that each criterion defines.
    """

    gamma: float
    stages: int = 1
    """The number of decision rules in a policy: the horizon if there is one, and otherwise 1."""
    parameters: ClassVar[tuple[Parameter, ...]]
    """The options that select this criterion."""
    name: ClassVar[str]
    noun: ClassVar[str]
    """What V_f is called, as in "the discounted sum of risk"."""
    meaning: ClassVar[str]
    """A sentence on what a value is, for help."""
    visits_meaning: ClassVar[str] = "share of time spent there"
    """How to describe a state's share of the weights w to the user."""
    value_note: ClassVar[str] = ""
    """A sentence that a table of values and Q needs, if any."""

    has_steps: ClassVar[bool] = False
    """Whether policies and values depend on the step, and episodes stop after `stages` moves."""
    is_rate: ClassVar[bool] = False
    """Whether V_f is an amount for each unit of time. Episodes then never end, and Q is defined
    by the bias (the differential value) of the next state."""
    ends_in_closed_classes: ClassVar[bool] = False
    """Whether an episode lasts until it enters a closed class of states, with no bound on its
    length. The weights of that class would be infinite, and are left out."""

    @classmethod
    @abstractmethod
    def from_options(cls, options: Values) -> "Criterion | None":
        """The criterion of this class that the validated options select, or None."""

    @property
    def options(self) -> Values:
        """The options that select this criterion; the inverse of `from_options`."""
        return {"gamma": self.gamma}

    @property
    @abstractmethod
    def total_weight(self) -> float:
        """Σ w, which is the total of a signal that is always 1; infinite if that has no bound."""

    @property
    def has_bounded_episodes(self) -> bool:
        """Whether the mean length of a sampled episode is at most `total_weight` for any policy.

        A sampled episode continues with probability γ after each move, so the expectation of its
        undiscounted sum is the discounted value.
        """
        return not (self.is_rate or self.ends_in_closed_classes)

    @property
    def is_plain_discount(self) -> bool:
        """Whether V_f is the discounted sum over an infinite horizon, as most theorems assume."""
        return self.has_bounded_episodes and not self.has_steps

    def terminal_share(self) -> float:
        """The share of its terminal value that a terminal state pays at each visit.

        The state is absorbing, so under a discount these shares add up to the whole value.
        """
        return 1 - self.gamma

    @abstractmethod
    def process(
        self, dynamics: Dynamics, start: Floats, signals: Floats, time: TimeSteps
    ) -> Process:
        """The `Process` that evaluates policies and plans under this criterion.

        `signals` has a row for the objective and one for each constrained signal.
        """

    def check_time_passes(self, dynamics: Dynamics, time: TimeSteps) -> None:
        """Refuse a model in which a policy can make endless moves in no time."""
        if time.durations is None or time.durations.all():
            return
        if (timeless := may_stay(dynamics, time.durations == 0)).any():
            raise InputError(
                f"From state {dynamics.state_name(timeless.argmax())} a policy can go on for ever "
                f"with a duration of 0, so the {self.noun} has no meaning. Give one of those "
                "transitions some time."
            )
