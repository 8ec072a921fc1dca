"""The deterministic policies that an optimum with budgets mixes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from rlx.export.table import Table
from rlx.export.text import Section
from rlx.solvers.answer.followed import MixedPolicy
from rlx.solvers.planning.policy import one_hot
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.mixture import PolicyColumn
from rlx.solving.result import PolicyResult
from rlx.solving.wording import MOST_ACROSS


@dataclass(frozen=True, eq=False, repr=False)
class MixturePart(PolicyResult):
    """One of the deterministic policies that an optimum mixes, with its chance as `weight`."""

    model: Model
    weight: float
    _column: PolicyColumn

    def __repr__(self) -> str:
        return f"<Part of the optimum of {self.model.name}: weight {self.weight:.10g}>"

    @cached_property
    def mixed(self) -> MixedPolicy:
        assert self._column.choice is not None
        policy = one_hot(self._column.choice, self.model.process.pairs.total)
        return MixedPolicy.from_solver(self.model, policy, self._column.visits)

    @cached_property
    def totals(self) -> dict[str, float]:
        if not self.model.process.mixtures_are_stationary:
            return super().totals
        model, occupancy = self.model, self._column.occupancy
        return {name: float(occupancy @ model.counted(name)) + 0.0 for name in model.all_signals}

    def table(self) -> Table:
        return self.policy_table.table()

    def record(self) -> Mapping[str, Any]:
        return {"weight": self.weight, "totals": self.totals}


def mixture_section(parts: Sequence[MixturePart], top: int) -> Section:
    """A line for each policy, with its weight and its totals."""
    model, shown = parts[0].model, parts[: max(top, 2)]
    names = [model.objective.name, *(each.signal for each in model.constraints), *model.signals]
    # The fixed headings end in a space, so that they cannot collide with a signal's name.
    table: dict[str, list[Any]] = {
        "policy ": list(range(1, len(shown) + 1)),
        "weight ": [part.weight for part in shown],
    }
    for name in islice(dict.fromkeys(names), MOST_ACROSS):
        table[name] = [part.totals[name] for part in shown]
    if model.criterion.ends_in_closed_classes:
        table["chance of ending "] = [part.chance_of_ending for part in shown]
    return Section(f"The optimum mixes {len(parts)} deterministic policies:", table, "Mixture")
