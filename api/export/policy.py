"""A policy as a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rlx.export.table import Table
from rlx.solvers.arrays import Floats
from rlx.solvers.model import Model


@dataclass(frozen=True, eq=False)
class PolicyTable:
    model: Model
    policy: Floats
    """Each state-action pair's probability."""

    def table(self) -> Table:
        dynamics = self.model.dynamics
        return {
            "state": dynamics.state_labels.texts()[dynamics.pairs.owner],
            "action": dynamics.action_labels.texts()[dynamics.action],
            "probability": self.policy,
        }

    def record(self) -> Mapping[str, Any]:
        return self.table()
