"""Bands that show how a run's curves vary with its seed."""

from collections.abc import Hashable

import numpy as np

from rlx.comparing.entries import NamedMethod, method_spec, repeating
from rlx.comparing.sweep import Sweep
from rlx.exploration.exploration import Exploration
from rlx.export.metric_charts import Panel
from rlx.solvers.running.run import Run
from rlx.solvers.support.arrays import Floats, Rows
from rlx.tui.explorer.curves import round_end

_ROWS = 200
"""A band is computed at this many steps, which is more than a chart has columns."""
_QUANTILES = (0.05, 0.95)


class SeedBand:
    """The 5% to 95% quantiles of a run's metrics over `seeds` seeds, up to step `end`."""

    def __init__(self, run: Run, seeds: int, end: int) -> None:
        methods = [NamedMethod("", repeating(run, end))]
        self._runs = Sweep.of(run.model, methods, end, seeds=seeds, every=max(1, end // _ROWS))
        self.end = end
        self._rows: Rows | None = None
        self._edges: dict[Panel, Floats] = {}

    @property
    def is_done(self) -> bool:
        return self._rows is not None

    def fill(self) -> None:
        self._runs.fill(apart=True)
        self._rows = np.array([outcome.rows for outcome in self._runs.outcomes.values()])

    def at(self, panel: Panel, t: Floats) -> tuple[Floats, Floats] | None:
        """The low and the high edge at these steps. A seed that failed ends the band."""
        assert self._rows is not None
        if panel.metric.name not in (self._rows.dtype.names or ()):
            return None
        if panel not in self._edges:
            with np.errstate(all="ignore"):
                self._edges[panel] = np.quantile(panel.of(self._rows), _QUANTILES, axis=0)
        low, high = (np.interp(t, self._rows["t"][0], y, right=np.nan) for y in self._edges[panel])
        return low, high


class SeedBands:
    """Caches each run's band. A shorter band is shown while a longer one is being computed."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, list[SeedBand]] = {}

    def of(
        self, exploration: Exploration, seeds: int
    ) -> tuple[dict[int, SeedBand], SeedBand | None]:
        """The bands that are ready, by the index of their run, and the next band to fill."""
        end = round_end(max(each.history.count for each in exploration.runs) - 1)
        ready: dict[int, SeedBand] = {}
        kept: dict[Hashable, list[SeedBand]] = {}
        for slot, run in enumerate(each.run for each in exploration.runs):
            if seeds > 1 and run.config.uses_seed:
                key = run.model, run.config.method, method_spec(run, run.phases[-1].start), seeds
                bands = kept.get(key) or self._kept.get(key, [])
                # Finish a band before starting a longer one, or a playing run would never get one.
                if not bands or (bands[-1].is_done and bands[-1].end < end):
                    bands = [*bands[-1:], SeedBand(run, seeds, end)]
                kept[key] = bands
                if done := [each for each in bands if each.is_done]:
                    ready[slot] = done[-1]
        self._kept = kept
        waiting = (bands[-1] for bands in kept.values() if not bands[-1].is_done)
        return ready, min(waiting, key=lambda band: band.end, default=None)
