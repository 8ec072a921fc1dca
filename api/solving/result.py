"""The totals, values and tables that every result about a policy has."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from rlx.export.policy import (
    DrawTable,
    PolicyTable,
    by_part,
    defined_pairs,
    pair_columns,
    state_columns,
)
from rlx.export.table import Columns, Tabular
from rlx.solvers.answer.folding import Folds, folded, largest
from rlx.solvers.answer.followed import FollowedPolicy, MixedPolicy
from rlx.solvers.answer.losses import Losses
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, Uncertified
from rlx.solving.rule import rule


class PolicyResult(Tabular):
    """A policy on a model. Each number is computed on first use, and a minimised cost is a cost.

    Arrays have a row for each of `states`, and under a horizon a leading axis of steps. Tables are
    columns by heading, which `pandas.DataFrame` and `write_result` take.
    """

    model: Model

    @property
    @abstractmethod
    def mixed(self) -> MixedPolicy:
        """The policy, or the policies of which one is drawn."""

    @cached_property
    def states(self) -> list[str]:
        return self.model.states

    @cached_property
    def actions(self) -> list[str]:
        return self.model.actions

    @cached_property
    def totals(self) -> dict[str, float]:
        """Every signal's total, the objective first. One that grows for ever is infinite."""
        return {name: self.mixed.total(self.model.counted(name)) for name in self.model.all_signals}

    @cached_property
    def endings(self) -> dict[str, float] | None:
        """The chance, with no discount, of ending in each terminal state that can be reached,
        likeliest first. None if ending takes too many steps for the chances to be computed."""
        try:
            chances = self.mixed.mean(
                lambda part: self.model.process.absorption_probabilities(part.policy)
            )
        except Uncertified:
            return None
        ends = np.flatnonzero(chances)
        labels = self.model.dynamics.state_labels
        return {labels[end]: float(chances[end]) for end in ends[largest(chances[ends])]}

    @property
    def chance_of_ending(self) -> float:
        return np.nan if self.endings is None else min(1.0, sum(self.endings.values(), 0.0))

    @property
    def policy_table(self) -> PolicyTable | DrawTable:
        parts = [(w, PolicyTable(self.model, part.policy)) for w, part in self.mixed.parts]
        return DrawTable(parts) if len(parts) > 1 else parts[0][1]

    @cached_property
    def policy(self) -> Floats:
        """Probabilities, a row for each of `states` and a column for each of `actions`."""
        if isinstance(table := self.policy_table, DrawTable):
            raise InputError(
                "This is no single policy, but a draw among several at the start. policy_table "
                "has them all with their weights, and a solution's parts has each by itself."
            )
        return table.matrix()

    @cached_property
    def rule(self) -> str:
        """The policy in a sentence if it is a short rule, such as a threshold; otherwise empty."""
        parts = self.mixed.parts
        return rule(parts[0][1]) if len(parts) == 1 else ""

    @property
    def visits(self) -> Floats:
        """Each state's weight under the criterion, such as its discounted visits."""
        return self._by_step(self.mixed.visits)

    @cached_property
    def values(self) -> Floats:
        """The objective's total from each state under this policy; under an average, its gain.

        It is NaN at a step at which the model does not have the state.
        """
        values = self.model.objective.sign * self._reward_values() + 0.0
        return self._by_step(np.where(self.model.process.defined, values, np.nan))

    @cached_property
    def losses(self) -> Losses:
        """Each action's Q and loss, at the optimum's prices."""
        return Losses(self.model)

    def value_columns(self) -> dict[str, Floats]:
        """For each state of the process, its value and, under an average, its bias."""
        model, columns = self.model, {"value": self.values.ravel()}
        if model.criterion.is_rate:
            objective = model.counted(model.objective.name)
            columns["bias"] = self.mixed.mean(lambda part: part.outcome.bias(objective))
        return columns

    def value_table(self) -> Columns:
        """Each state's value and, under an average, its bias."""
        states = np.flatnonzero(self.model.process.defined)
        values = {heading: column[states] for heading, column in self.value_columns().items()}
        return Columns(state_columns(self.model, states) | values)

    def action_table(self) -> Columns:
        """Each action's optimal Q, its loss against the best action, and whether it ties for best.

        With budgets, Q is that of the Lagrangian at the optimal multipliers.
        """
        self.model.refuse_log("A table of each action's Q")
        model, steps = self.model, map(self.losses.at, range(self.model.criterion.stages))
        pairs = defined_pairs(model, np.arange(model.stages.pairs.total))
        q, loss, tied = (np.concatenate(each)[pairs] for each in zip(*steps, strict=True))
        table = Columns(pair_columns(model, pairs))
        if len(self.mixed.parts) == 1:
            table["probability"] = self.mixed.parts[0][1].policy[pairs]
        table.update(q=model.objective.sign * q + 0.0, loss=loss, tied=tied)
        return table

    def folded_table(self, most: int | None = None) -> Columns:
        """The policy with numbered states that share an action folded into ranges, and under a
        horizon steps too. The most visited come first. A draw has `most` lines for each part."""
        parts = [(weight, self._folded(part, most)) for weight, part in self.mixed.parts]
        return Columns(by_part(parts)) if len(parts) > 1 else parts[0][1]

    def _folded(self, followed: FollowedPolicy, most: int | None) -> Columns:
        model, labels = self.model, self.model.dynamics.state_labels
        policy = PolicyTable(model, followed.policy)
        folds = folded(model, followed.policy, followed.all_visits)
        shown = largest(folds.visits, most)
        folds = Folds._make(each[shown] for each in folds)
        steps = {"first_step": folds.first_step, "last_step": folds.last_step}
        firsts = folds.first_step * len(labels) + folds.first_state
        return Columns(
            steps if model.criterion.has_steps else {},
            first_state=[labels[each] for each in folds.first_state],
            last_state=[labels[each] for each in folds.last_state],
            states=folds.states,
            visits=folds.visits,
            policy=list(map(policy.text, firsts.tolist())),
        )

    def _reward_values(self) -> Floats:
        """The objective's total from each state of the process, signed so that more is better."""
        return self.mixed.mean(lambda part: part.outcome.values(self.model.rows[0]))

    def _by_step(self, flat: Floats) -> Floats:
        """An array over the states of the process, as (steps, states) if there is a horizon."""
        criterion = self.model.criterion
        return flat.reshape(criterion.stages, -1) if criterion.has_steps else flat

    def _totals_record(self) -> Mapping[str, Any]:
        ending = {"chance_of_ending": self.chance_of_ending, "endings": self.endings}
        return {"totals": self.totals, **ending}
