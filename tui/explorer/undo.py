"""The explorations that U can bring back."""

from collections import deque
from typing import NamedTuple

from rlx.exploration.exploration import Exploration

_MOST_KEPT = 20
_MOST_NUMBERS = 20_000_000
"""The oldest are dropped while all together hold more numbers than this, which is 160 MB."""


class Earlier(NamedTuple):
    exploration: Exploration
    unkept: bool
    """Whether it holds work that is not yet among the explorations to resume."""


class Undo:
    """A circular list, so that undoing past the oldest returns to the newest."""

    def __init__(self) -> None:
        self._kept: deque[Earlier] = deque()

    def __bool__(self) -> bool:
        return bool(self._kept)

    @property
    def unkept(self) -> list[Exploration]:
        """What would be lost with this list; the one that U brings back next is last."""
        return [each.exploration for each in self._kept if each.unkept]

    def keep(self, earlier: Earlier) -> None:
        self._kept.append(earlier)
        self._trim()

    def swap(self, present: Earlier | None) -> Exploration:
        """The latest that was kept; `present` goes to the far end."""
        latest = self._kept.pop()
        if present is not None:
            self._kept.appendleft(present)
            self._trim()
        return latest.exploration

    def _trim(self) -> None:
        kept = self._kept
        while len(kept) > _MOST_KEPT or (len(kept) > 1 and sum(map(_size, kept)) > _MOST_NUMBERS):
            kept.popleft()


def _size(earlier: Earlier) -> int:
    """About how many numbers its model, with the solver's plan, and its checkpoints hold."""
    exploration = earlier.exploration
    dynamics = exploration.model.dynamics
    checkpoints = sum(len(run.checkpoints) for run in exploration.runs)
    return 30 * dynamics.edges.total + 2 * checkpoints * dynamics.pair_count
