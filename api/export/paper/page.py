"""Lays panels out on a page, with their legends below them."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from rlx.export.chart import Chart
from rlx.export.paper.lettering import escaped_for_figure, families_for, needs_another_font
from rlx.export.paper.panel import LegendEntry, draw_panel
from rlx.solvers.support.errors import InputError

_PANEL_WIDTH, _PANEL_HEIGHT = 3.4, 2.6
"""In inches: a panel is one column of a paper."""
_AXIS_DEPTH, _AXIS_WIDTH = 0.42, 0.7
"""The inches that ticks and a label take, below a panel and beside it."""
_MOST_PANELS = 200
"""Laying out more takes minutes, and nobody reads such a page."""
_MOST_UNMARKED = 3
"""Dashes alone tell this many curves apart. With more, the curves get markers too."""

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 5),
    "grid.color": "0.92",
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.handlelength": 3.2,
    "legend.columnspacing": 1.2,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.8,
    "lines.markeredgewidth": 0.8,
    "agg.path.chunksize": 10_000,
    "savefig.dpi": 300,
    # Publishers refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
}


class PaperFigure(Figure):
    """A figure that keeps its style when it is saved, whatever matplotlib's settings are then."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            # Matplotlib embeds fonts such as Noto CJK in a way that some PDF readers cannot show,
            # so text that needs another font is drawn as outlines.
            for text in self.findobj(Text):
                if needs_another_font(text.get_text()) and not text.get_path_effects():
                    text.set_path_effects([Normal()])
            super().savefig(*arguments, **options)


def page(charts: Sequence[Chart]) -> Figure:
    """A figure with a panel for each chart, in rows of two."""
    if len(charts) > _MOST_PANELS:
        raise InputError(f"That figure has {len(charts):,} panels; the limit is {_MOST_PANELS}.")
    columns = min(len(charts), 2)
    rows = -(-len(charts) // columns)
    marked = any(
        sum(each.style in ("line", "marked") for each in chart.series) > _MOST_UNMARKED
        for chart in charts
    )
    with styled({"font.family": families_for(_texts(charts))}):
        figure = PaperFigure((_PANEL_WIDTH * columns, _PANEL_HEIGHT * rows), layout="constrained")
        guides: dict[str, int] = {}
        keys = [
            draw_panel(figure.add_subplot(rows, columns, place), chart, marked, guides)
            for place, chart in enumerate(charts, start=1)
        ]
        figure.set_figheight(figure.get_figheight() + _add_legends(figure, keys, columns))
    return figure


@contextmanager
def styled(*further: dict[Any, Any]) -> Iterator[None]:
    """Within this block, matplotlib has rlx's style with these further settings."""
    with (
        style.context(["default", _STYLE, *further]),
        # Matplotlib warns of each missing glyph and empty axis, in its own terms.
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        yield


def _texts(charts: Sequence[Chart]) -> Iterator[str]:
    for chart in charts:
        yield from (chart.title, chart.x_label, chart.y_label, *chart.y_names)
        yield from (series.label for series in chart.series)
        yield from (label for label, _ in chart.levels)


def _add_legends(figure: Figure, keys: list[list[LegendEntry]], columns: int) -> float:
    """Add the legends, and return the height that they take, in inches.

    The figure gets one legend if all panels draw each label alike. Otherwise each panel gets one.
    """
    shared = list({(key.label, key.look): key for each in keys for key in each}.values())
    shared.sort(key=lambda key: key.look[0] in ("band", "guide", "under", "mark"))
    if len(shared) == len({key.label for key in shared}) == len({key.look for key in shared}):
        return add_legend(figure, shared, figure.get_figwidth() - 0.1, loc="outside lower center")
    below = ScaledTranslation(0, -_AXIS_DEPTH, figure.dpi_scale_trans)
    heights = [
        add_legend(
            axes,
            own,
            _PANEL_WIDTH - _AXIS_WIDTH,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=axes.transAxes + below,
        )
        for axes, own in zip(figure.axes, keys, strict=True)
    ]
    return sum(max(heights[first : first + columns]) for first in range(0, len(heights), columns))


def add_legend(owner: Figure | Axes, keys: list[LegendEntry], width: float, **place: Any) -> float:
    """Add a legend in as many columns as fit `width` inches, and give its height in inches."""
    artists, height = [key.artist for key in keys], 0.0
    for columns in range(min(len(keys), 6), 0, -1):
        # Matplotlib would leave out a label that begins with an underscore.
        legend = owner.legend(artists, ["?"] * len(keys), ncols=columns, **place)
        for text, key in zip(legend.get_texts(), keys, strict=True):
            text.set_text(escaped_for_figure(key.label, round(15 * width)))
        extent = legend.get_window_extent().transformed(legend.figure.dpi_scale_trans.inverted())
        height = extent.height
        if extent.width <= width or columns == 1:
            break
        legend.remove()
    return height
