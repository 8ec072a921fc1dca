"""The former home of sweeps, until their users import `rlx.comparing.sweep`."""

from typing import Any

from rlx.comparing import sweep as moved
from rlx.comparing.entries import NamedMethod
from rlx.comparing.plan import PlannedRun
from rlx.comparing.sweep import sweep as sweep


class _Pair(PlannedRun):
    def __iter__(self) -> Any:
        return iter((self.job, self.given))


class Sweep(moved.Sweep):
    def __init__(self, models: Any, methods: Any, steps: int) -> None:
        named = [NamedMethod("", methods[0].config, given) for given in methods[0].givens]
        super().__init__(moved.Sweep.of(models[0].model, named, steps).plan)
        self.runs = [_Pair(*each) for each in self.runs]
