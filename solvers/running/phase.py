"""A stretch of a run with the same parameters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rlx.solvers.feedback.draws import SEED, Seeds
from rlx.solvers.feedback.feedback import Feedback
from rlx.solvers.methods.method import Method, Regularisation
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.steppable import check_steppable
from rlx.solvers.running.config import RunConfig
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings, Values
from rlx.solvers.support.schedule import Schedule, value_at, values_at


@dataclass(frozen=True, eq=False)
class Phase:
    """The parameters of a run from step `start` until they next change.

    `members` has the parameter values of each run. With several, the runs step as one batch, and
    their arrays have a leading axis with one entry for each run.
    """

    model: Model
    config: RunConfig
    start: int
    members: Sequence[Values]
    replays_format_2: bool = False
    """Set for a run from a saved file of format 1 or 2 whose numbers today's rules would change."""

    @cached_property
    def feedback(self) -> Feedback:
        return replace(
            self.config.feedback,
            estimates_model=self.config.method.reads_model,
            replays_format_2=self.replays_format_2,
        )

    @property
    def values(self) -> Values:
        return self.members[0]

    @property
    def regularisation(self) -> Regularisation:
        return self.references[0]

    @cached_property
    def references(self) -> list[Regularisation]:
        """For each run, the τ and τ_λ of the point that it is measured against."""
        return [reference_of(self.config.method, values) for values in self.members]

    @cached_property
    def seeds(self) -> Seeds:
        return Seeds(values.get(SEED.name, SEED.default) for values in self.members)

    @cached_property
    def features(self) -> Floats | None:
        """The features, of shape (features, pairs), minus those of each state's first action.

        Subtracting a constant within a state does not change a softmax policy.
        """
        if self.config.features is None:
            return None
        given, pairs = self.config.features.on(self.model).T, self.model.dynamics.pairs
        return np.ascontiguousarray(given - pairs.spread(given[:, pairs.starts[:-1]]))

    @cached_property
    def settings(self) -> Settings:
        """The argument `p` of the method at the phase's first step."""
        check_steppable(self.model)
        taus = (
            self.config.method.regularisation(values_at(values, self.start)).tau
            for values in self.members
        )
        cap = self._column([self.feedback.multiplier_cap(self.model, tau) for tau in taus])
        return Settings(**self._columns(self.values, self.start), cap=cap)

    @cached_property
    def decaying(self) -> list[str]:
        """The parameters that follow a schedule."""
        return [n for n in self.values if any(isinstance(m[n], Schedule) for m in self.members)]

    def settings_at(self, t: int) -> Settings:
        if not self.decaying:
            return self.settings
        return Settings(**vars(self.settings) | self._columns(self.decaying, t))

    def tau_at(self, t: int) -> float:
        """The τ that the method steps with, which under a schedule is not the reference's."""
        return self.config.method.regularisation(values_at(self.values, t)).tau

    def _columns(self, names: Iterable[str], t: int) -> Values:
        return {n: self._column([value_at(each[n], t) for each in self.members]) for n in names}

    def _column(self, values: list[Any]) -> Any:
        """One parameter as a method gets it: in a batch, an array with a row for each run."""
        if len(values) == 1:
            return np.array(values[0]) if isinstance(values[0], tuple) else values[0]
        if any(isinstance(each, tuple) for each in values):
            values = list(np.broadcast_arrays(*values))
        return np.array(values).reshape(len(values), -1)


def reference_of(method: Method, values: Values) -> Regularisation:
    """The τ and τ_λ of a run's reference point. Under a schedule both are 0: the optimum."""
    decays = any(isinstance(value, Schedule) for value in values.values())
    return Regularisation() if decays else method.regularisation(values)
