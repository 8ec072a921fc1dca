"""An experiment's parameters and seed, as the user has set them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rlx.instances.lab.seeds import SEED
from rlx.lab.experiment import Experiment
from rlx.solvers.support.parameters import Values
from rlx.tui.kit.form import Field


class Settings:
    """An experiment with its seed and parameter values, each kept within its limits.

    One parameter's limits may depend on another's value. So this also remembers the values that
    were asked for, and restores each once its limits allow that.
    """

    def __init__(self, experiment: Experiment, asked: Values, seed: int = SEED.default) -> None:
        self.experiment, self._asked, self.seed = experiment, asked, seed
        self.values = experiment.resolve(asked, firm=())

    def with_value(self, name: str, value: Any) -> "Settings":
        if name == SEED.name:
            return Settings(self.experiment, self._asked, value)
        return Settings(self.experiment, self._asked | {name: value}, self.seed)

    def fields(self, change: Callable[[str, Any], None]) -> list[Field]:
        """The form's fields: each parameter with its present limits, and then the seed."""
        own = [(self.experiment.narrowed(k, self.values), v) for k, v in self.values.items()]
        return [
            Field(
                each,
                value,
                partial(change, each.name),
                heading="" if index else "Parameters",
                minor=not each.symbol,
            )
            for index, (each, value) in enumerate([*own, (SEED, self.seed)])
        ]
