"""Charts as figures for a paper. Matplotlib is loaded only once one is drawn."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from rlx.export.chart import Chart
from rlx.export.figure_options import FigureOptions, adjusted
from rlx.export.files import atomic_file
from rlx.solvers.support.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_SUFFIXES = (".pdf", ".png", ".svg")


def check_figure(path: str | Path) -> None:
    """Refuse a figure that could not be drawn, before the work that it would show."""
    if Path(path).suffix.lower() not in FIGURE_SUFFIXES:
        raise InputError(f"Cannot tell the format of {path}: end its name in .pdf, .png or .svg.")
    check_matplotlib()


def figure(charts: Chart | Iterable[Chart], **options: Unpack[FigureOptions]) -> "Figure":
    """A matplotlib figure to adjust and save, whose `axes` hold one panel for each chart.

    The options choose log axes, limits, bands, fitted slopes and the title; see `FigureOptions`.

    >>> import rlx
    >>> charts = rlx.run("chain", steps=50).charts("error")
    >>> rlx.figure(charts, log_axes="xy", xlim=(1, 50)).axes[0].get_xscale()
    'log'
    """
    check_matplotlib()
    from rlx.export.paper.page import page

    panels = list(charts) if isinstance(charts, Iterable) else [charts]
    if not all(isinstance(each, Chart) for each in panels):
        raise InputError("A figure is drawn from charts, such as those of result.charts().")
    if not panels:
        raise InputError("There is no chart to draw.")
    return page([adjusted(each, options) for each in panels])


def save_figure(
    charts: "Chart | Iterable[Chart] | Figure",
    path: str | Path,
    overwrite: bool = False,
    **options: Unpack[FigureOptions],
) -> None:
    """Write charts, or a figure, as a PDF, PNG or SVG, by the file's suffix.

    The options are those of `figure`, and apply only to charts.

    >>> import rlx, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rlx.save_figure(rlx.run("chain", steps=50).charts("error"), f"{folder}/error.svg")
    """
    check_figure(path)
    from matplotlib.figure import Figure

    if isinstance(charts, Figure) and options:
        raise InputError("A figure is already drawn. Give these options to rlx.figure instead.")
    drawn = charts if isinstance(charts, Figure) else figure(charts, **options)
    with atomic_file(path, overwrite) as stream:
        drawn.savefig(stream, format=Path(path).suffix[1:].lower())


def check_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise InputError(
            "Figures need matplotlib, which comes with rlx's figures extra: pip install matplotlib"
        )
