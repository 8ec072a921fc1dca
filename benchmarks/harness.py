"""What every section of the benchmark shares: timing, checking, and the rows of the table."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

Result = TypeVar("Result")

HEADER = "| work | rlx | peer | ratio | target | result |\n|---|---:|---|---:|---|---|"


@dataclass(frozen=True)
class Row:
    """One measurement, of which less is better: seconds, unless `unit` says otherwise.

    `target` is the least ratio of the peer's figure to rlx's, so 0.5 allows twice the peer's time.
    `limit` is the most that rlx's own figure may be. A row with neither only reports.
    """

    work: str
    rlx: float
    peer: float | None = None
    peer_name: str = ""
    target: float | None = None
    limit: float | None = None
    unit: str = "s"

    @classmethod
    def against_best(
        cls, work: str, rlx: float, peers: Mapping[str, float], target: float | None = None
    ) -> "Row":
        """The row against the fastest of several named peers."""
        name = min(peers, key=peers.__getitem__)
        return cls(work, rlx, peers[name], name, target)

    @property
    def ratio(self) -> float | None:
        if self.peer is None:
            return None
        return self.peer / self.rlx if self.rlx else np.inf

    @property
    def met(self) -> bool:
        fast = self.target is None or (self.ratio is not None and self.ratio >= self.target)
        return fast and (self.limit is None or self.rlx <= self.limit)

    def markdown(self) -> str:
        goals = [] if self.target is None else [f"≥ {self.target:g}×"]
        goals += [] if self.limit is None else [f"≤ {self._figure(self.limit)}"]
        cells = (
            self.work,
            self._figure(self.rlx),
            "" if self.peer is None else f"{self._figure(self.peer)} {self.peer_name}".strip(),
            "" if self.ratio is None else f"{_rounded(self.ratio)}×",
            ", ".join(goals),
            "" if not goals else "met" if self.met else "**missed**",
        )
        return f"| {' | '.join(cells)} |"

    def _figure(self, amount: float) -> str:
        if self.unit == "s" and 0 < amount < 1:
            small = amount < 1e-3
            return f"{_rounded(amount * 1e6)} µs" if small else f"{_rounded(amount * 1e3)} ms"
        return f"{_rounded(amount)} {self.unit}".strip()


def _rounded(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"


def timed(
    work: Callable[[], Result], repeats: int = 5, budget: float = 1.0
) -> tuple[float, Result]:
    """The least CPU seconds of up to `repeats` calls, stopping after `budget`, and the result."""
    times: list[float] = []
    while not times or (len(times) < repeats and sum(times) < budget):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def check_agreement(work: str, ours: ArrayLike, theirs: ArrayLike, tolerance: float = 1e-8) -> None:
    """Stop the benchmark unless the results agree, relative to the peer's largest or to 1."""
    scale = max(1.0, float(np.max(np.abs(theirs), initial=0)))
    np.testing.assert_allclose(
        ours, theirs, rtol=0, atol=tolerance * scale, equal_nan=False, err_msg=work
    )
