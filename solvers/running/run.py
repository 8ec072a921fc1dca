"""A method on a model, with every parameter settled."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rlx.solvers.methods.own import OwnMethod
from rlx.solvers.methods.parameters import difference
from rlx.solvers.problem.model import Model
from rlx.solvers.running.config import RunConfig
from rlx.solvers.running.loop import LoopState, Step, block_length, first_state, take_steps
from rlx.solvers.running.phase import Phase
from rlx.solvers.support.parameters import Values
from rlx.solvers.support.progress import portion

_BLOCK_SAMPLES = 2_000_000
"""The transitions to draw in one block, which take about a twentieth of a second."""
_BLOCK_PAIRS = 150_000
"""The limit on steps × pairs in a block. Each step keeps arrays by pair, and allocating is slow."""


@dataclass(frozen=True, eq=False)
class Run:
    """An immutable run: `start` gives its first `LoopState`, and `walk` steps on from any."""

    model: Model
    config: RunConfig
    phases: tuple[Phase, ...]

    @classmethod
    def of(cls, model: Model, config: RunConfig, *members: Values) -> "Run":
        """One run that keeps these values, or several side by side."""
        return cls(model, config, (Phase(model, config, 0, members),))

    def alone(self) -> list["Run"]:
        """Each member of a batch as a run of its own."""
        return [Run.of(self.model, self.config, values) for values in self.phases[0].members]

    @property
    def can_run_as_batch(self) -> bool:
        """Whether each run of the batch gets the same numbers as it would get alone."""
        phase, method, feedback = self.phases[0], self.config.method, self.config.feedback
        if len(phase.members) == 1:
            return True
        sees_one_reward = not isinstance(method, OwnMethod) or feedback.shares_rewards(self.model)
        together = feedback.can_batch(phase.members) and not phase.seeds.used_by_method
        return self.config.can_batch and sees_one_reward and together

    @property
    def replays_format_2(self) -> bool:
        """Whether it keeps the numbers of an older saved file, which a new run would not repeat."""
        return self.phases[0].replays_format_2

    def phase_at(self, t: int) -> Phase:
        return self.phases[bisect_right(self.phases, t, key=lambda phase: phase.start) - 1]

    def changed_at(self, t: int, values: Values) -> "Run":
        """The same run up to `t`, with these parameters from there on."""
        phases = tuple(phase for phase in self.phases if phase.start < t)
        if not phases or phases[-1].values != values:
            phases += (Phase(self.model, self.config, t, [values], self.replays_format_2),)
        return replace(self, phases=phases)

    def changes(self, last: int) -> dict[int, Values]:
        """For each later phase that begins by step `last`, the values that change at its start."""
        return {
            phase.start: difference(before.values, phase.values)
            for before, phase in pairwise(self.phases)
            if phase.start <= last
        }

    def start(self) -> LoopState:
        return first_state(self.phases[0])

    def walk(self, loop: LoopState, last: int) -> Iterator[tuple[Phase, list[Step]]]:
        """The steps from `loop` through `last`, in blocks that each lie within one phase."""
        while loop.t <= last:
            phase = self.phase_at(loop.t)
            later = (each.start for each in self.phases if each.start > loop.t)
            count = min(last + 1, loop.t + self._block_length(loop), *later) - loop.t
            done = loop.t / (last + 1)
            with nullcontext() if self.config.is_exact else portion("Running", done, done):
                steps = take_steps(phase, loop, count)
            loop = steps[-1].following
            yield phase, steps

    def _block_length(self, loop: LoopState) -> int:
        """How many steps the next block takes: fewer if each step draws many samples."""
        length = block_length(self.model, len(self.phases[0].members))
        if not self.config.feedback.is_sampled:
            return length
        pairs = len(self.phases[0].members) * self.model.stages.pairs.total
        length = min(length, _BLOCK_PAIRS // pairs)
        drawn = float(np.sum(loop.counts.samples))
        return max(1, min(length, int(_BLOCK_SAMPLES * loop.t / (drawn + 1))))
