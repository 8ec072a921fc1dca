"""Points under a log chart's floor, and bands around a line."""

from dataclasses import replace

import numpy as np
import pytest

from rlx.export.chart import Chart, Series
from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.plot import draw_chart

X = np.arange(11.0)


def drawn(chart, glyphs="braille"):
    """The rows inside the axes, about 50 columns by 11."""
    area = draw_chart(Canvas(61, 14, glyphs), chart, legend=False).area
    return ["".join(area.at(x, y) for x in range(area.width)) for y in range(area.height)]


@pytest.mark.parametrize("under", [1e-9, 0.0, -1.0])
def test_a_line_under_the_floor_becomes_arrows(under):
    y = np.where(X < 5, 10.0**-X, under)
    rows = drawn(Chart("", (Series("", X, y),), log_y=True, floor=1e-6))
    (floor,) = (row for row in rows if "↓↓" in row)
    assert floor[23:46] == "↓" * 23 and "↓" not in floor[:23]
    assert "↓: under 1e-6" in "".join(rows)


def test_a_point_on_the_floor_or_missing_is_not_under_it():
    y = np.array([1, 1e-6, np.nan, 1e-7])
    chart = Chart("", (Series("", X[:4], y, "points"),), log_y=True, x_range=(0, 3), floor=1e-6)
    plot = draw_chart(Canvas(61, 14), chart)
    cells = [plot.area.at(plot.column(x), plot.row(1e-6)) for x in (1, 2, 3)]
    assert cells == ["●", " ", "↓"]


def test_a_floor_that_nothing_is_under_changes_nothing():
    chart = Chart("", (Series("", X, X + 1),), log_y=True)
    assert drawn(replace(chart, floor=1e-9)) == drawn(chart)
    assert drawn(replace(chart, log_y=False, floor=5)) == drawn(replace(chart, log_y=False))


@pytest.mark.parametrize(("glyphs", "shade"), [("braille", "░"), ("blocks", "░"), ("ascii", ":")])
def test_a_band_lies_between_its_edges_and_behind_its_line(glyphs, shade):
    line = Series("", X, np.full(11, 5.0))
    for series, shaded in (
        (replace(line, error=np.full(11, 2.4)), [3, 4, 6, 7]),
        (replace(line, band=(np.full(11, 3.5), np.full(11, 9.5))), [1, 2, 3, 4, 6]),
    ):
        rows = drawn(Chart("", (series,), y_range=(0, 10)), glyphs)
        assert [y for y, row in enumerate(rows) if shade in row] == shaded
        assert all(rows[y][1:-1] == shade * 49 for y in shaded)
        assert " " not in rows[5]


def test_a_band_that_reaches_zero_runs_to_the_bottom_of_a_log_chart():
    series = Series("", X, np.ones(11), error=np.ones(11))
    assert drawn(Chart("", (series,), log_y=True, y_range=(1e-4, 10)))[-1][1:45] == "░" * 44


@pytest.mark.parametrize("style", ["line", "points", "bars", "guide"])
def test_awkward_floors_and_bands(style):
    random = np.random.default_rng(0)
    hard = [np.nan, np.inf, -np.inf, 0, -1, 1, 1e308, 5e-324, 1e-20]
    for _ in range(150):
        x, y, low, high = random.choice(hard, (4, random.choice([0, 1, 2, 30])))
        series = (Series("a", x, y, style, band=(low, high)), Series("b", np.sort(x), low, style))
        chart = Chart(
            "", series, log_y=True, log_x=random.random() < 0.5, floor=random.choice(hard)
        )
        assert len(drawn(chart)) == 11
