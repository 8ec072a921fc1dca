"""An experiment's parameters and seed, as the user has set them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rlx.instances.lab.seeds import SEED
from rlx.lab.experiment import Experiment
from rlx.solvers.support.parameters import Values
from rlx.tui.kit.form import Field

_MINOR_LABELS = {"delta": "risk δ", "eps": "accuracy ε", "n": "rollouts n"}


class Settings:
    """It keeps what the user asked for, so a value that a joint limit changed can come back."""

    def __init__(self, experiment: Experiment, asked: Values, seed: int = SEED.default) -> None:
        self.experiment, self._asked, self.seed = experiment, asked, seed
        self.values = experiment.resolve(asked, firm=())

    def with_value(self, name: str, value: Any) -> "Settings":
        if name == SEED.name:
            return Settings(self.experiment, self._asked, value)
        return Settings(self.experiment, self._asked | {name: value}, self.seed)

    def fields(self, change: Callable[[str, Any], None]) -> list[Field]:
        """The panes Instance and Learner. A parameter that has no label shows only on request."""
        experiment, fields = self.experiment, []
        of_learner = experiment.claim_at(self.values).learner_labels or experiment.learner_labels
        labels = {**experiment.instance_labels, **of_learner}
        first = {next(iter(experiment.instance_labels)): "Instance"}
        first[next(iter(of_learner))] = "Learner"
        values = self.values | {SEED.name: self.seed}
        for name in (*labels, *(name for name in values if name not in labels)):
            parameter = SEED if name == SEED.name else experiment.narrowed(name, self.values)
            label = labels.get(name) or _MINOR_LABELS.get(name, name)
            heading, minor = first.get(name, ""), name not in labels
            fields.append(
                Field(parameter, values[name], partial(change, name), heading, label, minor)
            )
        return fields
