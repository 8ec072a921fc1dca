"""Features or a first policy as the user gave them, before they are laid out for a model."""

from collections.abc import Callable
from dataclasses import dataclass

from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.cache import per_model


@dataclass(frozen=True, eq=False)
class ByPair:
    name: str
    """As it is typed on the command line; empty for an object given in Python."""
    build: Callable[[Model], Floats]
    """Gives the array for a model, with a row for each pair, or raises an `InputError`."""

    def on(self, model: Model) -> Floats:
        return _built(model, self)


@per_model
def _built(model: Model, given: ByPair) -> Floats:
    return given.build(model)
