"""The user's choices for a figure: its axes, its bands, its title and its fitted slopes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np

from rlx.export.chart import Chart, Limits, Series
from rlx.export.intervals import BAND, band_of, student_quantile
from rlx.export.text import number
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, option, quoted, unknown_name
from rlx.solvers.support.parameters import Choice, Real

LOG = Choice("log_axes", "Which axes have a log scale.", choices=("x", "y", "xy", "none"))
SLOPE = Real(
    "slope", "Draw a line with this slope on log-log axes, for reference.", low=-99, high=99
)

_MAX_FITTED_POINTS = 20
"""A curve is thinned to this many, evenly spaced in log x, so that every decade counts alike."""
_MAX_JACKKNIFE_GROUPS = 20
"""The jackknife leaves out groups of draws, so that its cost is bounded for many seeds."""
_REFERENCE_OFFSET = 2.0
"""The reference line lies this factor above the middle of the curve, so that it hides nothing."""


class FigureOptions(TypedDict, total=False):
    log_axes: str | None
    """The axes with a log scale: `"x"`, `"y"`, `"xy"` or `"none"`."""
    xlim: Limits | str | None
    """The ends of the x axis. None leaves an end open."""
    ylim: Limits | str | None
    band: str | None
    """`"interval"` is the mean with its 95% interval; `"quantiles"` the median with 10% to 90%."""
    fit: bool | None
    """Whether to fit a straight line to each curve on log-log axes, within `xlim`."""
    slope: float | str | None
    """The slope of a reference line on log-log axes."""
    title: str | None
    """The title of every panel. The empty text removes it."""


class PowerLaw(NamedTuple):
    """The fit y = c·x^slope, with the 95% interval of the slope."""

    slope: float
    low: float
    high: float
    x: Floats
    """The least and the greatest x that was fitted."""
    y: Floats
    """The fitted y at those two x."""

    def __str__(self) -> str:
        interval = f" (95%: {number(self.low, 3)} to {number(self.high, 3)})"
        return f"slope {number(self.slope, 3)}" + interval * math.isfinite(self.low)


def adjusted(chart: Chart, options: FigureOptions) -> Chart:
    """The chart as the options ask for it."""
    for name in options.keys() - FigureOptions.__annotations__.keys():
        raise unknown_name("option", name, FigureOptions.__annotations__)
    slope, title = options.get("slope"), options.get("title")
    power = None if slope is None else SLOPE.parse(slope)
    is_power_law = options.get("fit") or power is not None
    if log := options.get("log_axes") or ("xy" if is_power_law else None):
        if LOG.parse(log) != "xy" and is_power_law:
            raise InputError(
                f"A slope is fitted and drawn on log-log axes, so leave out {option('log_axes')}."
            )
        chart = replace(chart, log_x="x" in log, log_y="y" in log)
    band = BAND.parse(options.get("band") or chart.band)
    chart = replace(
        chart,
        title=chart.title if title is None else title,
        series=tuple(with_band(each, band, chart.log_y) for each in chart.series),
        band=band,
        x_limits=_limits("xlim", options.get("xlim"), chart.log_x) or chart.x_limits,
        y_limits=_limits("ylim", options.get("ylim"), chart.log_y) or chart.y_limits,
    )
    fits = power_laws(chart) if is_power_law else []
    lines = [
        Series(
            f"{series.label}: {fit}" if series.label else f"fitted {fit}",
            fit.x,
            fit.y,
            "fit",
            slot=series.slot,
        )
        for series, fit in fits
        if options.get("fit")
    ]
    if power is not None and fits:
        fit = fits[0][1]
        middle_x, middle_y = np.sqrt(fit.x.prod()), np.sqrt(fit.y.prod())
        y = _REFERENCE_OFFSET * middle_y * (fit.x / middle_x) ** power
        lines.append(Series(f"reference slope {number(power, 3)}", fit.x, y, "guide"))
    return replace(chart, series=(*chart.series, *lines))


def with_band(series: Series, band: str, log: bool) -> Series:
    """The series with its curve and band worked out from its draws, if it has any."""
    if series.draws is None:
        return series
    centre, low, high = band_of(series.draws, band, log)
    return replace(series, y=centre, band=(low, high) if np.isfinite(low).any() else None)


def power_laws(chart: Chart) -> list[tuple[Series, PowerLaw]]:
    """A fit for each curve that has two or more positive points within the chart's x limits."""
    curves = [
        replace(each, slot=place if each.slot is None else each.slot)
        for place, each in enumerate(chart.series)
        if each.style in ("line", "marked", "points")
    ]
    return [(each, fit) for each in curves if (fit := _power_law(each, chart))]


@np.errstate(all="ignore")
def _power_law(series: Series, chart: Chart) -> PowerLaw | None:
    """The least-squares fit of log y on log x, or None if there are under two usable points.

    The slope's interval is the wider of two. One comes from the points' scatter about the line. The
    other is a jackknife over the draws, which stays valid if a seed moves all points together.
    """
    low, high = chart.x_limits or (None, None)
    inside = (series.x >= (low or 0)) & (series.x <= (high or np.inf))
    is_positive = np.isfinite(np.log(series.x) + np.log(series.y - (chart.floor or 0)))
    points = np.flatnonzero(inside & is_positive)
    points = points[np.unique(series.x[points], return_index=True)[1]]
    if len(points) < 2:
        return None
    if len(points) > _MAX_FITTED_POINTS:
        x = series.x[points]
        places = np.searchsorted(x, np.geomspace(x[0], x[-1], _MAX_FITTED_POINTS))
        points = points[np.unique(places.clip(max=len(x) - 1))]
    log_x, log_y = np.log(series.x[points]), np.log(series.y[points])
    centred = log_x - log_x.mean()
    weights = centred / (centred @ centred)
    slope = float(weights @ log_y)
    line = log_y.mean() + slope * centred
    half_widths = []
    if (freedom := len(points) - 2) > 0:
        variance = np.sum((log_y - line) ** 2) / freedom * (weights @ weights)
        half_widths.append(student_quantile(freedom) * np.sqrt(variance))
    if series.draws is not None and len(series.draws) > 1:
        half_widths.append(_jackknife(series.draws[:, points], weights, chart.band))
    half = float(np.fmax.reduce([np.nan, *half_widths]))
    return PowerLaw(
        slope, slope - half, slope + half, series.x[points[[0, -1]]], np.exp(line[[0, -1]])
    )


def _jackknife(draws: Floats, weights: Floats, band: str) -> float:
    """Half the width of the slope's 95% interval, from leaving out each group of draws in turn.

    `draws` has shape (runs, points), and the least-squares slope is `weights @ log(y)`.
    """
    groups = np.array_split(np.arange(len(draws)), min(len(draws), _MAX_JACKKNIFE_GROUPS))
    rests = (np.delete(draws, each, axis=0) for each in groups)
    slopes = [weights @ np.log(band_of(rest, band, log=False).centre) for rest in rests]
    freedom = len(groups) - 1
    return student_quantile(freedom) * math.sqrt(freedom * np.var(slopes))


def _limits(name: str, given: Limits | str | None, log: bool) -> Limits | None:
    """An axis's checked limits, from a pair or from a text such as `1,100` or `1e-6,`."""
    if given is None:
        return None
    ends = given.split(",") if isinstance(given, str) else given
    if not isinstance(ends, Sequence) or len(ends) != 2:
        raise InputError(f"{name} is two numbers, such as 1,100, not {quoted(given)}.")
    end = Real(f"Each end of {name}", "", low=0 if log else -math.inf, ends="()")
    low, high = (None if each in (None, "") else end.parse(each) for each in ends)
    if low is not None and high is not None and low >= high:
        raise InputError(f"{name} must give the lower end first, not {quoted(given)}.")
    return low, high
