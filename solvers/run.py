"""Steps a method on a model. The explorer, the commands, sweeps and presets all come here."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.evaluation import Evaluation, Warm
from rlx.solvers.gaps import Gaps, reference_point
from rlx.solvers.methods.method import Method, Settings, State
from rlx.solvers.methods.parameters import difference
from rlx.solvers.model import Model
from rlx.solvers.parameters import Values
from rlx.solvers.progress import report
from rlx.solvers.reference import multiplier_cap
from rlx.solvers.rows import Rows

_BLOCK_STEPS = 128
_BLOCK_EDGES = 400_000


class Place(NamedTuple):
    """All that a run needs to go on from step `t`."""

    t: int
    state: State
    warm: Warm = ()


class Step(NamedTuple):
    place: Place
    at: Evaluation
    following: Place

    def fresh(self) -> Evaluation:
        """This step's policy for further questions, whose answers then depend on nothing else."""
        return Evaluation(self.at.model, self.at.policy, self.place.warm)


def settings(model: Model, values: Values) -> Settings:
    named = {name: np.array(v) if isinstance(v, tuple) else v for name, v in values.items()}
    return Settings(**named, cap=multiplier_cap(model, values["tau"]))


def batch_settings(model: Model, configurations: Sequence[Values]) -> Settings:
    each = [vars(settings(model, values)) for values in configurations]
    columns = {name: np.broadcast_arrays(*(one[name] for one in each)) for name in each[0]}
    return Settings(**{n: np.stack(c).reshape(len(each), -1) for n, c in columns.items()})


def first_place(model: Model, method: Method, p: Settings) -> Place:
    with np.errstate(all="ignore"):
        return Place(0, method.init(model, p))


def take_steps(model: Model, method: Method, p: Settings, place: Place, count: int) -> list[Step]:
    """The next `count` steps. A run that blows up carries on with NaN."""
    steps = []
    with np.errstate(all="ignore"):
        for t in range(place.t + 1, place.t + count + 1):
            at = Evaluation(model, np.exp(place.state.log_policy), place.warm)
            # Solved before the method's turn, so that the warm start is the same whatever it asks.
            at.totals  # noqa: B018
            following = Place(t, method.step(place.state, at, p), at.warm)
            steps.append(Step(place, at, following))
            place = following
    return steps


def block_length(model: Model, batch: int = 1) -> int:
    """Steps to take between reports: enough to share overheads, few enough to stay in cache."""
    dynamics = model.dynamics
    work = batch * (dynamics.edges.total + min(dynamics.state_count, 200) ** 2)
    return max(1, min(_BLOCK_STEPS, _BLOCK_EDGES // work))


@dataclass(frozen=True, eq=False)
class Leg:
    """A stretch of a run with the same parameters, from step `start` on."""

    model: Model
    start: int
    values: Values

    @cached_property
    def settings(self) -> Settings:
        return settings(self.model, self.values)

    @cached_property
    def gaps(self) -> Gaps:
        reference = reference_point(self.model, self.values["tau"], self.values["tau_dual"])
        return Gaps(self.model, reference)

    def measure(self, steps: Sequence[Step]) -> Rows:
        with np.errstate(all="ignore"):
            return Rows.measure(
                np.array([step.place.t for step in steps], dtype=float),
                np.array([step.at.totals for step in steps]),
                stacked([step.place.state.log_policy for step in steps]),
                np.array([step.place.state.multipliers for step in steps]),
                self.gaps,
            )


@dataclass(frozen=True, eq=False)
class Course:
    """A method on a model, with its parameters leg by leg."""

    model: Model
    method: Method
    legs: tuple[Leg, ...]

    def leg_at(self, t: int) -> Leg:
        return self.legs[bisect_right(self.legs, t, key=lambda leg: leg.start) - 1]

    def changed_at(self, t: int, values: Values) -> "Course":
        """The same course up to `t`, with these parameters from there on."""
        legs = tuple(leg for leg in self.legs if leg.start < t)
        if not legs or legs[-1].values != values:
            legs += (Leg(self.model, t, values),)
        return Course(self.model, self.method, legs)

    def changes(self, last: int) -> dict[int, Values]:
        """For each later leg that begins by step `last`, the values that bring it about."""
        return {
            leg.start: difference(before.values, leg.values)
            for before, leg in pairwise(self.legs)
            if leg.start <= last
        }

    def start(self) -> Place:
        return first_place(self.model, self.method, self.legs[0].settings)

    def walk(self, place: Place, last: int) -> Iterator[tuple[Leg, list[Step]]]:
        """The steps from `place` through `last`, in blocks that each lie within one leg."""
        length = block_length(self.model)
        while place.t <= last:
            leg = self.leg_at(place.t)
            end = min(
                last + 1, place.t + length, *(x.start for x in self.legs if x.start > place.t)
            )
            steps = take_steps(self.model, self.method, leg.settings, place, end - place.t)
            place = steps[-1].following
            yield leg, steps

    def trace(self, last: int, every: int = 1) -> tuple[Rows, Step]:
        """Every `every`-th row from 0, and row `last`, with the last step."""
        for leg in self.legs:
            leg.gaps  # noqa: B018  An infeasible model is refused before any step.
        blocks = []
        for leg, steps in self.walk(self.start(), last):
            report("Running", steps[0].place.t / (last + 1))
            kept = [step for step in steps if step.place.t % every == 0 or step.place.t == last]
            if kept:
                blocks.append(leg.measure(kept).matrix)
        return Rows(np.concatenate(blocks), len(self.model.constraints)), steps[-1]


def stacked(arrays: Sequence[Floats]) -> Floats:
    """The arrays as rows, without copying a lone one, which is the case on large models."""
    return arrays[0][None] if len(arrays) == 1 else np.array(arrays)
