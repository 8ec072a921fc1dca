"""What an experiment declares, and what it computes once its parameters are set."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlx.export.chart import Chart
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.learner_oracles import LearnerOracle
from rlx.instances.lab.seeds import hidden_answer, random_stream
from rlx.lab.curves import LabNumber
from rlx.lab.estimates import Estimates, Trials
from rlx.lab.learner_parameter import Learner, OwnLearner
from rlx.lab.pictures import Description, SteppedRun
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import (
    Parameter,
    Real,
    Values,
    Whole,
    format_spec,
    with_defaults,
)

DELTA = Real("delta", "The chance that the bound may fail.", 0.05, low=0, high=1, ends="()")


def runs_parameter(default: int) -> Whole:
    about = "Independent runs behind each simulated point; the hidden answer is redrawn for each."
    return Whole("runs", about, default, low=10, high=10_000)


def accuracy_parameter(default: float) -> Real:
    about = "The accuracy for which the sufficient sample size is stated."
    return Real("eps", about, default, low=1e-6, high=12)


def largest_exponent(base: int, most: int) -> int:
    """The largest whole n with base^n ≤ most."""
    return max(power for power in range(most.bit_length()) if base**power <= most)


@dataclass(frozen=True)
class LearnerTask:
    """The task of a user's own learner: to find an oracle's hidden answer within a budget."""

    oracle: type[LearnerOracle]
    instance: Any
    """The oracle's first argument."""
    ceiling: Callable[[int], float] | None
    """Maps a budget to an upper bound on any learner's probability of success, if one is known."""
    budget: int
    most: int
    """The chart's budgets run from `least` to `most`, or to `budget` if that is larger."""
    least: int = 0
    log: bool = False
    """Whether the chart's budgets are on a log axis."""


class Study(ABC):
    """An experiment at one setting of its parameters and one seed."""

    def __init__(self, values: Values, seed: int) -> None:
        self.values, self.seed = values, seed
        self.runs: int = values["runs"]

    def random(self, *stream: int) -> np.random.Generator:
        return random_stream(self.seed, *stream)

    def hidden(self, choices: int) -> int:
        """The hidden answer, an index below `choices`, for the certificate and the stepped run."""
        return hidden_answer(self.seed, choices)

    @abstractmethod
    def description(self) -> Description:
        """The instance and the learner's task, in enough detail to rebuild them."""

    @abstractmethod
    def reason(self) -> str:
        """Why the claim holds, with these parameters' numbers, in at most 4 lines of 76 columns."""

    @abstractmethod
    def certificate(self) -> Sequence[Check]:
        """The claim's assumptions, measured on the instance that was built."""

    @abstractmethod
    def simulations(self) -> Sequence[Trials]:
        """What to simulate. `figures` and `charts` get the means of the outcomes, by name."""

    @abstractmethod
    def figures(self, estimates: Estimates) -> Sequence[LabNumber]:
        """The single numbers to report for these parameters."""

    @abstractmethod
    def charts(self, estimates: Estimates) -> Sequence[Chart]:
        """The charts, with the one that shows the claim first."""

    @abstractmethod
    def stepped_run(self) -> SteppedRun:
        """One run of the chosen learner."""

    @abstractmethod
    def task(self) -> LearnerTask:
        """What a user's own learner is asked to do."""


@dataclass(frozen=True)
class JointLimit:
    """Narrows the range of the parameter `name`, given the values of the other parameters."""

    name: str
    fields: Callable[[Values], Mapping[str, Any]]
    """Maps all the values to the fields to replace in the parameter, such as `high`."""
    reason: str
    """Ends the error message. A parameter's name in braces, as in `{A}`, becomes its value."""


@dataclass(frozen=True)
class Claim:
    """One result that an experiment shows, which is a row of the lab's front page."""

    headline: str
    """The claim, in at most 78 characters."""
    assumption: str
    access: str
    cost: str
    exponential: bool
    given: tuple[tuple[str, Any], ...] = ()
    """The parameter values with which this row opens the experiment."""


@dataclass(frozen=True)
class Experiment:
    """What an experiment claims and explains, its parameters, and the `Study` that computes it."""

    name: str
    summary: str
    claim: str
    claims: tuple[Claim, ...]
    parameters: tuple[Parameter, ...]
    """The screen shows those with a `symbol`, such as `horizon H`, and the rest on request."""
    study: Callable[[Values, int], Study]
    """Takes the parameters' values and the seed."""
    proof: str
    caveat: str
    """What a run does not show."""
    limits: tuple[JointLimit, ...] = ()

    def resolve(self, given: Mapping[str, Any], firm: Collection[str] | None = None) -> Values:
        """A value for every parameter: the given one or the default, within the joint limits.

        A value that breaks a joint limit raises `InputError` if its name is in `firm`, and is
        otherwise replaced by the nearest allowed value. By default all the given names are firm.
        """
        values = with_defaults(self.parameters, given)
        if firm is None:
            firm = [name for name, value in given.items() if value is not None]
        for limit in self.limits:
            narrow = self.narrowed(limit.name, values)
            value = values[limit.name]
            values[limit.name] = _nearest_allowed(narrow, value)
            if values[limit.name] != value and limit.name in firm:
                raise InputError(
                    f"{limit.name} must be {narrow.limits}, not {narrow.text(value)}: "
                    f"{limit.reason.format(**values)}."
                )
        return values

    def command(self, values: Values, seed: int) -> str:
        spec = shlex.quote(format_spec(self.name, self.parameters, values))
        return f"rlx limits {spec} --seed {seed}"

    def headline(self, values: Values) -> str:
        """The headline of the last claim whose `given` parameters agree with `values`."""
        fitting = [row for row in self.claims if all(values[k] == v for k, v in row.given)]
        return fitting[-1].headline

    def narrowed(self, name: str, values: Values) -> Parameter:
        """The declaration of the parameter `name`, with its joint limits applied at `values`."""
        parameter = next(each for each in self.parameters if each.name == name)
        for limit in self.limits:
            if limit.name == name:
                parameter = replace(parameter, **limit.fields(values))
        return parameter


def _nearest_allowed(parameter: Parameter, value: Any) -> Any:
    if isinstance(parameter, Learner):
        admitted = isinstance(value, OwnLearner) or value in parameter.choices
        return value if admitted else parameter.choices[0]
    assert isinstance(parameter, Whole | Real)
    return min(max(value, parameter.low), parameter.high)
