"""What a method's step shows, as plain data that a screen can draw without knowing the method."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.metrics.estimates import optimal_q, optimal_values
from rlx.solvers.running.loop import Step, fitted, observed
from rlx.solvers.running.phase import Phase
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError

_SYMBOLS_AND_TITLES = {
    "values": ("V", "the method's value"),
    "q": ("Q", "the method's Q"),
    "counts": ("N", "times tried"),
    "bonus": ("bonus", "bonus for optimism"),
    "gradient": ("gradient", "gradient of the value"),
}


class Quantity(NamedTuple):
    """An array to display, by state or by pair of `model.stages`.

    V and Q have the user's sign: when minimising they are costs, and not negated costs.
    """

    name: str
    symbol: str
    title: str
    by: Literal["state", "pair"]
    numbers: Floats
    by_state: Floats
    """The number that shades each state: its best Q, sum of counts, or largest magnitude."""
    optimal: Floats | None
    """V* or Q* to set beside `numbers`, where the model has them."""


class ActionBackup(NamedTuple):
    """One action's backup: q = reward + discount·Σ chances·values. Amounts have the user's sign."""

    pair: int
    """An index into the pairs of `model.stages`."""
    reward: float
    next_states: Ints
    """Indices into the model's states. Under a horizon they are those of the next step."""
    chances: Floats
    """The transition probabilities: the true ones under exact feedback, and otherwise estimates."""
    values: Floats
    """The method's V at each of the next states."""
    discount: float
    """γ; under a discount by time, the mean discount of this action."""
    q: float
    is_best: bool


@dataclass(frozen=True, eq=False)
class Display:
    formula: str
    quantities: dict[str, Quantity]
    """The drawing is shaded by the first quantity. A primal-dual method has none."""
    _at: Observation
    _sign: float

    def backups(self, state: int) -> list[ActionBackup]:
        """The Bellman backup of each action in a state of `model.stages`, from the shown values.

        It is empty if the method shows no values.
        """
        if "values" not in self.quantities:
            return []
        at, values = self._at, self.quantities["values"].numbers
        model, reward = at.estimated_model, self._sign * at.model.reward + 0.0
        dynamics, stages, q = model.dynamics, model.stages, at.backup(reward, values)
        discounts, state_pairs = at.backup(0 * reward, np.ones(len(values))), stages.pairs[state]
        step = state // dynamics.state_count + model.criterion.has_steps
        following = values[step * dynamics.state_count :][: dynamics.state_count]
        best, backups = state_pairs.start + int(np.argmax(self._sign * q[state_pairs])), []
        for pair in range(state_pairs.start, state_pairs.stop):
            edges = dynamics.edges[int(stages.model_pair[pair])] if len(following) else slice(0)
            target, chances = dynamics.target[edges], dynamics.probability[edges]
            numbers = target, chances, following[target], float(discounts[pair]), float(q[pair])
            backups.append(ActionBackup(pair, float(reward[pair]), *numbers, pair == best))
        return backups


@np.errstate(all="ignore")
def display(phase: Phase, step: Step) -> Display:
    """What the method shows of this step. Counts include the step's own draws."""
    model, method = phase.model, phase.config.method
    pairs, sign = model.stages.pairs, model.objective.sign
    at = fitted(phase, phase.feedback.for_method(observed(phase, step)))
    quantities = {}
    for name, numbers in method.shows(step.loop.state, at, phase.settings_at(step.loop.t)).items():
        sizes = {"values": [pairs.count], "q": [pairs.total]}.get(name, [pairs.count, pairs.total])
        if numbers.shape not in [(size,) for size in sizes]:
            raise InputError(
                f"{method.name} shows {name!r} with the shape {numbers.shape}. It needs one number "
                f"for each of the {pairs.count:,} states or {pairs.total:,} pairs."
            )
        is_by_pair, optimal = name != "values" and len(numbers) == pairs.total, None
        if name == "counts":  # A terminal state's count is infinite, but nothing is drawn there.
            numbers = np.where(np.isinf(numbers), 0.0, numbers)
        by_state = numbers
        if is_by_pair:
            combine = pairs.sum if name == "counts" else pairs.max
            by_state = combine(numbers if name == "q" else np.abs(numbers))
        if name in ("values", "q"):
            best = optimal_q(model) if is_by_pair else optimal_values(model)
            optimal = None if np.isnan(best).all() else sign * best + 0.0
            numbers, by_state = sign * numbers + 0.0, sign * by_state + 0.0
        symbol, title = _SYMBOLS_AND_TITLES.get(name, (name, name))
        by: Literal["state", "pair"] = "pair" if is_by_pair else "state"
        quantities[name] = Quantity(name, symbol, title, by, numbers, by_state, optimal)
    return Display(method.formula, quantities, at, sign)
