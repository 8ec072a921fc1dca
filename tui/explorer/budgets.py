"""A model's constraints grouped for display: the ≤ and ≥ sides of an equality form one budget."""

from collections.abc import Sequence
from typing import NamedTuple

from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.model import Model
from rlx.solvers.support.parameters import exact_text

SENSE_SIGNS = {"<=": "≤", ">=": "≥", "==": "="}
SENSE_WORDS = {"<=": "at most", ">=": "at least", "==": "exactly"}


class Budget(NamedTuple):
    signal: str
    sense: str
    """`<=`, `>=` or `==`."""
    amount: float
    sides: Sequence[Constraint]

    def __str__(self) -> str:
        return f"{self.signal}{self.sense}{exact_text(self.amount)}"


def budgets_of(model: Model) -> list[Budget]:
    sides_by_bound: dict[tuple[str, float], list[Constraint]] = {}
    for each in model.constraints:
        sides_by_bound.setdefault((each.signal, each.budget), []).append(each)
    return [
        Budget(signal, "==" if sides[1:] else sides[0].sense, amount, sides)
        for (signal, amount), sides in sides_by_bound.items()
    ]
