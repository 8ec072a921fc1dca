"""What the figures of all drawings share: the page, the axes' ticks and the colours of a shade."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rlx.drawing.coordinates import numbers_in
from rlx.drawing.cross_section import CrossSection
from rlx.drawing.shading import VISITS, ShadeScale, Shading
from rlx.export.paper.lettering import escaped_for_figure
from rlx.export.paper.panel import LegendEntry
from rlx.solvers.support.arrays import Floats

_MOST_NAMED_TICKS, _LONGEST_TICK = 20, 16
_LETTERS_ACROSS = 36
"""The labels of the x axis are turned upright if together they have more letters than this."""


@dataclass
class FigurePage:
    figure: Figure
    notes: list[str] = field(default_factory=list)
    """For the second line of the title."""
    keys: list[LegendEntry] = field(default_factory=list)

    def add_key(self, label: str, artist: Artist) -> None:
        self.keys.append(LegendEntry(label, ("", len(self.keys)), artist))


class AxisTicks:
    """The places along one axis of a section: all, or every k-th if there are more than `most`."""

    def __init__(self, page: FigurePage, section: CrossSection, axis: int, most: int) -> None:
        self._name = section.names[axis]
        self.places, self._labels, stride = section.sampled(axis, most)
        page.notes += [f"1 in {stride:,} along {self._name}"] * (stride > 1)
        numbers = numbers_in(self._labels)
        gaps = np.diff(numbers) if numbers is not None else np.zeros(0)
        self._is_even = len(gaps) > 0 and gaps[0] != 0 and np.allclose(gaps, gaps[0], atol=0)
        self.centres: Floats = np.arange(len(self.places), dtype=float)
        self.gap = 1.0
        if numbers is not None and self._is_even:
            self.centres, self.gap = numbers, float(gaps[0])

    @property
    def ends(self) -> tuple[float, float]:
        return self.centres[0] - self.gap / 2, self.centres[-1] + self.gap / 2

    def mark(self, axis: Axis) -> None:
        axis.set_label_text(escaped_for_figure(self._name, 40))
        if self._is_even:
            axis.set_major_locator(round_ticks(self.centres))
            return
        ticks = range(0, len(self.places), 1 + (len(self.places) - 1) // _MOST_NAMED_TICKS)
        texts = [tick_text(self._labels[tick]) for tick in ticks]
        crowded = axis.axis_name == "x" and sum(map(len, texts)) > _LETTERS_ACROSS  # type: ignore[attr-defined]
        axis.set_ticks(ticks, texts, rotation=90 * crowded)


def tick_text(label: str) -> str:
    cut = label if len(label) <= 2 * _LONGEST_TICK else label[: 2 * _LONGEST_TICK - 1] + "…"
    return escaped_for_figure(cut, _LONGEST_TICK)


def shade_colours(scale: ShadeScale) -> ScalarMappable:
    low, high = scale.low, scale.high if scale.high > scale.low else scale.low + 1
    norm = SymLogNorm(1, vmin=low, vmax=high) if scale.logarithmic else Normalize(low, high)
    return ScalarMappable(norm, "YlGnBu")


def add_colour_bar(axes: Axes, colours: ScalarMappable, shading: Shading) -> None:
    style = percentages() if shading.name == VISITS else None
    label = escaped_for_figure(shading.meaning, 36)
    axes.figure.colorbar(colours, ax=axes, label=label, format=style, shrink=0.8)


def round_ticks(numbers: Floats) -> MaxNLocator:
    return MaxNLocator("auto", steps=[1, 2, 5, 10], integer=bool((numbers % 1 == 0).all()))


def percentages() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{100 * share + 0.0:.4g}%")


def ink_on(colour: Floats) -> str:
    """Black or white, whichever reads better on this colour."""
    brightness = colour[:3] @ [0.3, 0.6, 0.1]
    return "white" if colour[3] > 0 and brightness < 0.45 else "black"
