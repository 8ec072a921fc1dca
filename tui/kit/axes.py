"""Round, steady axis ranges, with ticks that are evenly spaced on the screen."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rlx.solvers.support.arrays import Floats, Ints

_LARGEST = 1e300
"""Values are clipped to this size, so that their differences do not overflow."""
_FINEST = 1e-7
"""Values that differ by a smaller share are drawn as one level."""
_DECADES_A_TICK = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 50, 100, 200, 300)
_TICKS_WORTH = (0.0, 0.0, 0.0, 0.15, 0.2, 0.24)
"""Entry k is the share of an axis that may stay empty in return for k ticks in the data's range."""


@dataclass(frozen=True)
class Axis:
    """A range in plotted units, which are decades on a log axis."""

    low: float
    high: float
    log: bool
    step: float = 0.0
    """Ticks are at its multiples. With 0, only the two ends are labelled."""
    limits: tuple[float, float] = (-math.inf, math.inf)
    """A fixed range, such as 0 to 1 for a chance. No tick lies outside it."""

    @classmethod
    def around(cls, values: Floats, log: bool, fixed: tuple[float, float] | None) -> "Axis":
        """An axis over the `fixed` range, or the smallest round range that holds the values."""
        plotted = _plotted(values if fixed is None else np.array(fixed, dtype=float), log)
        plotted = plotted[np.isfinite(plotted)]
        low, high = (float(plotted.min()), float(plotted.max())) if len(plotted) else (0.0, 1.0)
        if high - low <= max(_FINEST if log else _FINEST * abs(high), 1 / _LARGEST):
            margin = 0.5 if log or abs(high) < 1 / _LARGEST else abs(high) / 10
            low, high = low - margin, high + margin
        elif fixed is not None:
            return cls(low, high, log, limits=(low, high))
        step = 1.0 if log else next(_round_steps((high - low) / 6))
        return cls(math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step, log)

    def on_cells(self, cells: int, spacing: int, falling: bool = False) -> "Axis":
        """This axis, widened so that over `cells` cells each tick lies in the middle of a cell.

        Ticks are at least `spacing` cells apart. The axis grows at its high end, or at its low end
        if it is a log axis and the values are `falling`.
        """
        span, best, best_score = self.high - self.low, self, 0.0
        for step in _DECADES_A_TICK if self.log else _round_steps(span / 12):
            # Each tick is a whole number of cells from the next.
            apart = math.floor(step / span * (cells - 1) + 1e-9)
            for per_tick in range(apart, max(apart - 3, spacing - 1), -1):
                unit = step / per_tick
                first = math.floor(self.low / unit + 1e-6)
                if first + cells - 1 < self.high / unit - 1e-6:
                    continue
                if self.log and falling:
                    first = math.ceil(self.high / unit - 1e-6) - cells + 1
                low = (first - 0.5) * unit
                axis = Axis(low, low + cells * unit, self.log, step, self.limits)
                useful = len(_multiples(step, self.low, self.high))
                score = span / (unit * cells) + _TICKS_WORTH[min(useful, 5)] * (spacing > 1)
                if len(axis._tick_multiples()) >= 2 and score > best_score:
                    best, best_score = axis, score
        return best

    def fraction(self, values: Floats) -> Floats:
        """Each value's position along the axis, clipped to [0, 1]; NaN if it cannot be shown."""
        plotted = np.clip(_plotted(values, self.log), self.low, self.high)
        return (plotted - self.low) / (self.high - self.low)

    def cell(self, value: float, cells: int) -> int | None:
        fraction = float(self.fraction(np.array([value], dtype=float))[0])
        return None if math.isnan(fraction) else min(int(fraction * cells), cells - 1)

    def cells(self, values: Floats, cells: int) -> Ints:
        """As `cell`, with −1 for what cannot be shown."""
        places = np.minimum(self.fraction(values) * cells, cells - 1)
        return np.nan_to_num(places, nan=-1).astype(np.intp)

    def value_at(self, fraction: float) -> float:
        plotted = self.low + fraction * (self.high - self.low)
        return 10 ** min(plotted, math.log10(_LARGEST)) if self.log else plotted

    def ticks(self) -> list[tuple[float, str]]:
        """The values to label, with their labels."""
        if not self.step:
            return [(end, _label(float(f"{end:.3g}"))) for end in map(self.value_at, (0, 1))]
        places = [multiple * self.step for multiple in self._tick_multiples()]
        values = [10.0**x for x in places if abs(x) <= 300] if self.log else places
        return [(value, _label(value)) for value in values]

    def _tick_multiples(self) -> range:
        return _multiples(self.step, max(self.low, self.limits[0]), min(self.high, self.limits[1]))


def _multiples(step: float, low: float, high: float) -> range:
    """The whole numbers k for which k·step lies from `low` to `high`."""
    return range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)


def _plotted(values: Floats, log: bool) -> Floats:
    values = np.asarray(values, dtype=float)
    usable = np.isfinite(values) & (values > 0 if log else True)
    kept = np.where(usable, np.clip(values, 1 / _LARGEST if log else -_LARGEST, _LARGEST), np.nan)
    return np.log10(kept) if log else kept


def _round_steps(least: float) -> Iterator[float]:
    """The tick steps 1, 2 or 5 times a power of ten that lie between `least` and 20·`least`."""
    unit = 10.0 ** math.floor(math.log10(least))
    steps = (unit * times for times in (1, 2, 5, 10, 20, 50, 100))
    return (step for step in steps if least * (1 - 1e-9) <= step <= 20 * least)


def _label(value: float) -> str:
    if value == 0 or 0.001 <= abs(value) < 10_000:
        return f"{value + 0.0:.10g}"
    if 10_000 <= abs(value) < 1e6:
        return f"{value / 1000:.10g}k"
    mantissa, exponent = f"{value:.9e}".split("e")
    return f"{float(mantissa):.10g}e{int(exponent)}"
