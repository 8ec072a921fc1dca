"""What a family of built-in models declares, and the parts that families share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rlx.instances.draft import REWARD
from rlx.instances.edges import draft_from_edges
from rlx.instances.question import BEYOND_SHARE, apply_question
from rlx.solvers.criteria import CRITERION_OPTIONS, Criterion, criterion_of
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.layout import Layout
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Ints
from rlx.solvers.support.parameters import Parameter, Real, Values, Whole, format_spec

SLIP = Real("slip", "The chance that a move goes astray.", 0.1, low=0, high=1, step=0.05)
SEED = Whole("seed", "Picks the random instance.", 0, low=0, high=2**32 - 1)


def share(default: float, of_what: str) -> Real:
    return Real("share", f"Sets the budget: {of_what}.", default, low=0, high=100, step=0.05)


@dataclass(frozen=True)
class Family:
    """A built-in model with its parameters, such as `chain`."""

    name: str
    summary: str
    parameters: tuple[Parameter, ...]
    """The default of the parameter `gamma` is the discount, unless the user gives a criterion."""
    build: Callable[..., Model]
    """Takes the `criterion` and each of its own parameters by keyword."""
    tau: float = 0.1
    """The τ of its `textbook` run."""
    horizon: str | None = None
    """The parameter whose value is the horizon, unless another criterion is asked for."""

    @property
    def own_parameters(self) -> tuple[Parameter, ...]:
        return tuple(each for each in self.parameters if each.name not in CRITERION_OPTIONS)

    def criterion(self, values: Values) -> Criterion:
        """The default criterion, given the values of its own parameters."""
        defaults = {p.name: p.default for p in self.parameters if p.name in CRITERION_OPTIONS}
        criterion = criterion_of({"horizon": values[self.horizon]} if self.horizon else defaults)
        assert criterion is not None
        return criterion

    def spec(self, values: Values, criterion: Criterion) -> str:
        """The shortest MODEL text for these values of its own parameters and this criterion."""
        options = {} if criterion == self.criterion(values) else criterion.options
        asked = [replace(CRITERION_OPTIONS[name], default=None) for name in options]
        return format_spec(self.name, [*self.own_parameters, *asked], values | options)


class Share(NamedTuple):
    """A budget given per step: `signal` may average `mean` in each counted step."""

    signal: str
    mean: float
    period: int = 1
    """Only the last of every `period` steps is counted."""
    counted: ArrayLike = 1.0
    """By state and action, 1 where a step counts."""

    def budget(self, criterion: Criterion) -> float:
        """The bound on the signal's total: `mean` times the discounted number of counted steps."""
        gamma, first = criterion.gamma, self.period - 1
        if "horizon" in criterion.options:
            weight = np.sum(gamma ** np.arange(first, criterion.options["horizon"], self.period))
            return self.mean * float(weight)
        if gamma < 1:
            return self.mean * gamma**first / (1 - gamma**self.period)
        return self.mean * criterion.total_weight / self.period


def tabular_model(
    target: Ints,
    probability: ArrayLike,
    reward: ArrayLike,
    signals: Mapping[str, ArrayLike],
    budgets: Sequence[Share | Constraint],
    *,
    criterion: Criterion,
    start: str = "0",
    actions: Sequence[str] = (),
    layout: Layout | None = None,
) -> Model:
    """A model in which every state has every action.

    `target` has shape (states, actions, outcomes). `probability` broadcasts to that shape, and
    `reward` and the signals to (states, actions).
    """
    source, action, _ = np.indices(target.shape, dtype=np.int32)
    columns = (source, action, target, np.broadcast_to(probability, target.shape))
    origin, taken, reached, chance = (column.ravel() for column in columns)
    draft = draft_from_edges(origin, taken, reached, chance, {})
    tables = {REWARD: reward, **signals}
    constraints = []
    for each in budgets:
        if isinstance(each, Constraint):
            constraints.append(each)
        elif math.isfinite(criterion.total_weight):
            # Fifteen digits hide the rounding noise that 0.4/(1 − 0.9) would show.
            budget = float(f"{each.budget(criterion):.15g}")
            constraints.append(Constraint(each.signal, "<=", budget))
        else:
            # The policy decides how many steps there are, so each step brings its own allowance.
            allowance = np.multiply(each.mean, each.counted)
            tables[each.signal + BEYOND_SHARE] = np.subtract(tables[each.signal], allowance)
            constraints.append(Constraint(each.signal + BEYOND_SHARE, "<=", 0.0))
    if actions:
        draft = replace(draft, dynamics=replace(draft.dynamics, action_labels=Labels.of(*actions)))
    by_pair = {
        name: np.broadcast_to(values, target.shape[:2]).astype(float).ravel()
        for name, values in tables.items()
    }
    question = {**criterion.options, "start": start, "constraints": constraints}
    return apply_question(replace(draft, signals=by_pair, layout=layout), question)
