"""A bound on the total of a named signal, under the model's criterion."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from rlx.solvers.support.errors import InputError, quoted
from rlx.solvers.support.parameters import Real, exact_text

LARGEST_MAGNITUDE = 1e100
"""The product of two such numbers, summed over a long run, still fits a float."""

BUDGET = Real(
    "budget",
    "The bound on the signal's expected total.",
    low=-LARGEST_MAGNITUDE,
    high=LARGEST_MAGNITUDE,
)


@dataclass(frozen=True)
class Constraint:
    signal: str
    sense: Literal["<=", ">="]
    budget: float

    @classmethod
    def parse(cls, text: str) -> "Constraint":
        """Read `cost<=B` or `utility>=b`."""
        match = re.fullmatch(r"(.+)(<=|>=|≤|≥)(.+)", text, re.DOTALL)
        if match is None:
            raise InputError(
                f"A constraint looks like 'risk<=0.5' or 'utility>=2', not {quoted(text)}."
            )
        signal, sense, budget = match.groups()
        if re.fullmatch(r"[-+\d.e\s]+(<=|>=|≤|≥).+", signal):
            raise InputError(f"Give {quoted(text)} as two constraints, such as 'c>=1' and 'c<=2'.")
        return cls(signal.strip(), "<=" if sense in ("<=", "≤") else ">=", BUDGET.parse(budget))

    @property
    def sign(self) -> float:
        """1 for a lower bound and −1 for an upper one: slack = sign · (signal's total − budget)."""
        return -1.0 if self.sense == "<=" else 1.0

    def use(self, slack: float) -> float:
        """The signal's total that leaves this slack."""
        return self.budget + self.sign * slack

    def __str__(self) -> str:
        return f"{self.signal}{self.sense}{exact_text(self.budget)}"


Constraints = Iterable[str | Constraint] | str | Constraint | None


def parsed_constraints(given: Constraints) -> list[Constraint]:
    """A list of constraints, from None, from one or from several. Each may be given as text."""
    several = [given] if isinstance(given, str | Constraint) else given or ()
    return [each if isinstance(each, Constraint) else Constraint.parse(each) for each in several]
