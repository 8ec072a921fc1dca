"""Draws one chart on matplotlib's axes."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, NullLocator

from rlx.export.chart import Chart, Series
from rlx.export.intervals import BAND_NAMES
from rlx.export.paper.lettering import escaped_for_figure
from rlx.solvers.support.arrays import Floats

# Okabe and Ito's colours, then three of Paul Tol's. Dashes and markers tell curves apart in grey,
# and since the three lists differ in length, no combination repeats within 110 curves.
_COLOURS = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
    "#56b4e9", "#000000", "#882255", "#999933", "#332288",
)  # fmt: skip
_DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1)), (0, (2.5, 2.5)))
_MARKERS = "os^Dx*<+>pP"
_GUIDE_DASHES = ("--", ":", "-.", (0, (9, 2)), (0, (5, 1.5, 1, 1.5, 1, 1.5)))
_GREY = "0.4"
_UNDER: dict[str, Any] = {"marker": "v", "linestyle": "", "markersize": 3.5}
_MARKERS_ALONG, _MARKERS_UNDER = 5, 16
"""How many markers fit across a panel: along a line, and for points under a log axis's floor."""
_MOST_VECTOR_POINTS = 5000
"""Bands and points beyond this many are drawn as pixels, to keep a PDF small and quick."""
_DEEPEST_BAND = 30.0
"""A log axis ends at most this factor below the lowest curve, however far a band reaches."""
_LARGEST_DRAWN = 1e150
"""Matplotlib's margins and ticks overflow on numbers near the largest float."""


class LegendEntry(NamedTuple):
    """An entry of a legend."""

    label: str
    look: tuple[str, int]
    """Equal for entries that are drawn alike."""
    artist: Artist


@np.errstate(all="ignore")
def draw_panel(axes: Axes, chart: Chart, marked: bool, guides: dict[str, int]) -> list[LegendEntry]:
    """Draw the chart, with markers along its lines if `marked`, and give its legend's entries.

    `guides` maps each reference line's label to the index of its dash pattern. It is shared by all
    panels and extended here, so that a label looks the same in each.
    """
    axes.set_title(escaped_for_figure(chart.title, 42))
    axes.set(
        xlabel=escaped_for_figure(chart.x_label, 52), ylabel=escaped_for_figure(chart.y_label, 38)
    )
    floor = chart.floor if chart.log_y and chart.floor else -np.inf
    keys = []
    for place, series in enumerate(chart.series):
        slot = place if series.slot is None else series.slot
        if series.style == "guide":
            slot = guides.setdefault(series.label, len(guides))
        artist = _draw_series(axes, chart, series, slot, marked, floor)
        keys.append(LegendEntry(series.label, (series.style, slot), artist))
    if any(each.band is not None and each.draws is not None for each in chart.series):
        shade = Patch(color=_GREY, alpha=0.2, linewidth=0)
        keys.append(LegendEntry(BAND_NAMES[chart.band], ("band", 0), shade))
    for label, level in chart.levels:
        if np.isfinite(_drawable(level, chart.log_y)):
            slot = guides.setdefault(label, len(guides))
            keys.append(
                LegendEntry(label, ("guide", slot), axes.axhline(level, **_guide_look(slot)))
            )
    for mark in chart.marks:
        if np.isfinite(_drawable(mark, chart.log_x)):
            line = axes.axvline(mark, color="0.55", linewidth=0.6, zorder=1)
            if mark == chart.marks[-1]:
                keys.append(LegendEntry(chart.mark_label, ("mark", 0), line))
    _scale_axes(axes, chart)
    if any(np.less(series.y, floor).any() for series in chart.series):
        axes.set_ylim(bottom=max(floor, axes.get_ylim()[0]))
        keys.append(
            LegendEntry("under the axis", ("under", 0), Line2D([], [], color=_GREY, **_UNDER))
        )
    if chart.x_limits:
        axes.set_xlim(*chart.x_limits)
    if chart.y_limits:
        axes.set_ylim(*chart.y_limits)
    _set_log_ticks(axes)
    return [key for key in keys if key.label]


def _draw_series(
    axes: Axes, chart: Chart, series: Series, slot: int, marked: bool, floor: float
) -> Artist:
    """Draw one series, and return the artist for its legend. `slot` is the index of its style."""
    # A line that goes under the floor leaves the panel there.
    x, y = _drawable(series.x, chart.log_x), _drawable(np.maximum(series.y, floor / 2), chart.log_y)
    shown, all_x = np.isfinite(x) & np.isfinite(y), x
    if chart.x_limits and series.style != "tornado":  # Hidden points must not set the y range.
        low, high = chart.x_limits
        shown &= (x >= (-np.inf if low is None else low)) & (
            x <= (np.inf if high is None else high)
        )
    x, y = np.where(shown, x, np.nan), np.where(shown, y, np.nan)
    colour = _GREY if series.style == "guide" else _COLOURS[slot % len(_COLOURS)]
    joined = series.style in ("line", "marked") and shown.sum() > 1
    if series.spread is not None and shown.any():
        _draw_spread(axes, x, y, _drawable(np.array(series.spread), False), colour, joined)
    if (under := y < floor).any():
        places = x[under][_marker_indices(x[under], all_x, chart.log_x, _MARKERS_UNDER, slot)]
        axes.plot(places, np.full(len(places), floor), color=colour, clip_on=False, **_UNDER)
    if series.style == "guide":
        return axes.plot(x, y, **_guide_look(slot))[0]
    if series.style == "fit":
        return axes.plot(x, y, color=colour, linewidth=2.5, alpha=0.3, zorder=1.5)[0]
    if series.style == "tornado" and shown.any():
        # Where both ends lie on the same side of the mark, each gets half of the row.
        left = chart.marks[0]
        shared = (np.prod([np.sign(each.x - left) for each in chart.series], axis=0) > 0)[shown]
        rows, heights = y[shown] + 0.3 * (slot - 0.5) * shared, np.where(shared, 0.3, 0.6)
        return axes.barh(rows, x[shown] - left, heights, left, color=colour).patches[0]
    if series.style == "bars" and shown.any():
        gaps = np.diff(np.unique(x[shown]))
        width = 0.96 * series.width or 0.8 * (gaps.min() if len(gaps) else 1.0)
        return axes.bar(x[shown], y[shown], width, color=colour, alpha=0.7).patches[0]
    line: Line2D = axes.plot(x, y, color=colour, marker=_MARKERS[slot % len(_MARKERS)])[0]
    if series.style == "points" or shown.sum() == 1:
        line.set(linestyle="", rasterized=len(x) > _MOST_VECTOR_POINTS)
    elif series.style == "marked" and len(x) <= _MARKERS_UNDER:
        line.set(linestyle=_DASHES[slot % len(_DASHES)], markerfacecolor="white")
    elif marked and joined:
        line.set(linestyle=_DASHES[slot % len(_DASHES)], markerfacecolor="white")
        line.set_markevery(_marker_indices(x, all_x, chart.log_x, _MARKERS_ALONG, slot))
    else:
        line.set(linestyle=_DASHES[slot % len(_DASHES)], marker="")
    return line


def _draw_spread(axes: Axes, x: Floats, y: Floats, edges: Floats, colour: str, band: bool) -> None:
    """A band or error bars, whose low and high `edges` have shape (2, points)."""
    if band:
        large = len(x) > _MOST_VECTOR_POINTS
        axes.fill_between(x, *edges, color=colour, alpha=0.2, linewidth=0, rasterized=large)
    else:
        lengths = np.abs(edges - y)
        axes.errorbar(x, y, lengths, fmt="none", ecolor=colour, elinewidth=0.7, capsize=1.5)


def _marker_indices(x: Floats, all_x: Floats, log: bool, count: int, slot: int) -> list[int]:
    """The indices of `x` that get markers: the first in each of `count` equal parts of the axis.

    `all_x` gives the range of the axis. The parts are shifted by an amount that depends on `slot`,
    so that the markers of different curves do not coincide.
    """
    place, ends = (np.log(each) if log else each for each in (x, all_x))
    share = (place - np.nanmin(ends)) / (np.nanmax(ends) - np.nanmin(ends) or 1.0)
    stretch = np.floor(share * count - (0.3 * slot + 0.05) % 1)
    stretches, firsts = np.unique(stretch, return_index=True)
    return list(firsts[stretches >= min(0, np.nanmax(stretch))].tolist())


def _scale_axes(axes: Axes, chart: Chart) -> None:
    """Set the log scales, and the ranges that the data call for."""
    if chart.log_x and np.isfinite(axes.xaxis.get_minpos()):
        axes.set_xscale("log")
    if chart.log_y and np.isfinite(axes.yaxis.get_minpos()):
        axes.set_yscale("log")
    heights = np.concatenate([[], *(_drawable(each.y, True) for each in chart.series)])
    if axes.get_yscale() == "log" and np.isfinite(heights).any():
        axes.set_ylim(bottom=max(axes.get_ylim()[0], np.nanmin(heights) / _DEEPEST_BAND))
    if chart.y_names:
        axes.set_yticks(
            range(len(chart.y_names)), [escaped_for_figure(x, 24) for x in chart.y_names]
        )
        axes.set_ylim(len(chart.y_names) - 0.4, -0.6)
        axes.grid(False, axis="y")
    if chart.y_range and np.isfinite(_drawable(np.array(chart.y_range), chart.log_y)).all():
        axes.set_ylim(chart.y_range)


def _set_log_ticks(axes: Axes) -> None:
    """Tick log axes of under two decades with plain numbers, as they hold few powers of ten."""
    for axis in (each for each in (axes.xaxis, axes.yaxis) if each.get_scale() == "log"):
        axis.set_minor_formatter(NullFormatter())
        low, high = axis.get_view_interval()
        if high < 100 * low:
            axis.set_major_locator(
                LogLocator(subs=(1, 2, 5))
                if high > 5 * low
                else MaxNLocator(5, steps=(1, 2, 5, 10))
            )
            axis.set_minor_locator(NullLocator())
            axis.set_major_formatter(lambda value, _: f"{value:g}")


def _guide_look(slot: int) -> dict[str, Any]:
    return {"color": _GREY, "linewidth": 0.8, "linestyle": _GUIDE_DASHES[slot % len(_GUIDE_DASHES)]}


def _drawable(values: Floats | float, log: bool) -> Floats:
    """The values, with NaN for those that the axis cannot show."""
    lowest = 1 / _LARGEST_DRAWN if log else -_LARGEST_DRAWN
    return np.where((values >= lowest) & (values <= _LARGEST_DRAWN), values, np.nan)
