"""The description of a chart, which either the terminal or a figure can draw."""

from dataclasses import dataclass
from typing import Literal

from rlx.solvers.support.arrays import Floats

Limits = tuple[float | None, float | None]
"""The low and the high end of an axis. None leaves that end to the data."""


@dataclass(frozen=True, eq=False)
class Series:
    """One curve. Points that are not finite, or not positive on a log axis, are left out."""

    label: str
    x: Floats
    y: Floats
    style: Literal["line", "marked", "points", "bars", "guide", "fit", "tornado"] = "line"
    """`marked` is a line with a marker at each point. `guide` is a muted reference line, such as an
    optimum. `fit` is a pale line in its curve's colour. `tornado` is horizontal bars from the
    chart's first mark to x."""
    error: Floats | None = None
    """Half the height of each point's error bar or, around a line, of a band."""
    slot: int | None = None
    """Which colour and marker to use; by default the series' place in its chart."""
    band: tuple[Floats, Floats] | None = None
    """The low and high edge at each point, in place of `error`, where they are not symmetric."""
    width: float = 0.0
    """The width of a histogram's bars, so that the screen draws no gaps between adjacent bins."""
    draws: Floats | None = None
    """The independent runs behind `y` and `band`, as (runs, points), with NaN for missing ones."""

    @property
    def spread(self) -> tuple[Floats, Floats] | None:
        """The low and high edges, from `band` or else from `error`."""
        if self.band is not None or self.error is None:
            return self.band
        return self.y - self.error, self.y + self.error


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    series: tuple[Series, ...]
    x_label: str = ""
    y_label: str = ""
    log_x: bool = False
    log_y: bool = False
    x_range: tuple[float, float] | None = None
    """The x axis on the screen, with space for curves to grow. Figures ignore it."""
    y_range: tuple[float, float] | None = None
    levels: tuple[tuple[str, float], ...] = ()
    """Labelled horizontal guides."""
    marks: tuple[float, ...] = ()
    """Places on the x axis where something changed."""
    mark_label: str = ""
    """What the marks mean, for a figure's legend."""
    keyed: bool = False
    """Whether the screen shows a legend even for a single curve."""
    cursor: float | None = None
    readout: str = ""
    """The exact numbers under the cursor."""
    floor: float | None = None
    """With `log_y`, points below this value, 0 included, are marked as lying under the axis."""
    x_limits: Limits | None = None
    """For a figure: the ends of the axis that the user has asked for."""
    y_limits: Limits | None = None
    y_names: tuple[str, ...] = ()
    """For a figure: the names of y = 0, 1, ..., from the top down, in place of numbers."""
    band: str = "interval"
    """How the series' draws are summarised; see `intervals.band_of`."""
