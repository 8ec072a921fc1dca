"""No number and no size aborts a chart, and what can be drawn is drawn in its place."""

import random

import numpy as np
import pytest
from terminals import braille

from rlx.export.chart import Chart, Series
from rlx.tui.kit.axes import Axis
from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.plot import draw_chart
from rlx.tui.kit.table import table_lines

HUGE = np.finfo(float).max
HARD = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 1e308, HUGE, -HUGE, 5e-324, 1e-300, 1e12]
NEAR = [1 + 2e-16, 1 + 1e-12, 1 + 2e-9, 1 + 1e-7]


def awkward(generator, count):
    pool = generator.sample(HARD, generator.randint(1, 3))
    if generator.random() < 0.4:
        pool = [pool[0], pool[0] / generator.choice(NEAR)]
    return np.array(generator.choices(pool, k=count))


def awkward_chart(generator):
    def series():
        count = generator.choice([0, 1, 2, 7, 600])
        x = generator.choice([np.arange(count, dtype=float), awkward(generator, count)])
        style = generator.choice(["line", "line", "points", "bars", "guide"])
        error = generator.choice([None, None, np.abs(awkward(generator, count))])
        return Series(
            generator.choice(["", "a", "[b]"]), x, awkward(generator, count), style, error
        )

    def limits():
        return generator.choice([None, None, tuple(np.sort(awkward(generator, 2)).tolist())])

    return Chart(
        "title",
        tuple(series() for _ in range(generator.randint(0, 3))),
        *("x", "y", generator.random() < 0.3, generator.random() < 0.5, limits(), limits()),
        levels=tuple(("level", each) for each in awkward(generator, generator.randint(0, 2))),
        marks=tuple(awkward(generator, 1)),
        cursor=generator.choice([None, *HARD]),
    )


@pytest.mark.parametrize("glyphs", ["braille", "blocks", "ascii"])
def test_awkward_numbers_at_any_size(glyphs):
    generator = random.Random(glyphs)
    for _ in range(400):
        width = generator.choice([0, 1, 15, 16, 17, 20, 54, 300])
        canvas = Canvas(width, generator.choice([0, 1, 3, 4, 5, 9, 40]), glyphs)
        plot = draw_chart(canvas, awkward_chart(generator))
        if plot is not None:
            assert canvas.text().startswith("╭ title")
            assert np.isfinite([plot.x_at(0), plot.x_at(plot.area.width - 1)]).all()


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("value", [1e-290, 1e-12, 1.0, 3.7, 1e12, 1e290])
def test_nearly_equal_values_get_ticks_that_differ(value, log):
    for ratio in [1.0, *NEAR]:
        axis = Axis.around(np.array([value, value * ratio]), log, None).on_cells(9, 2)
        labels = [label for _, label in axis.ticks()]
        assert 2 <= len(labels) == len(set(labels))


@pytest.mark.parametrize("log", [False, True])
def test_ticks_are_evenly_spaced_and_the_axis_holds_its_values(log):
    generator = np.random.default_rng(0)
    for _ in range(500):
        values = generator.normal(size=2) * 10 ** generator.uniform(-1, 1)
        values, cells = 10**values if log else values, int(generator.integers(4, 120))
        axis = Axis.around(values, log, None).on_cells(cells, 2, falling=True)
        places = axis.fraction(np.array([value for value, _ in axis.ticks()])) * cells
        assert axis.value_at(0) < values.min() < values.max() < axis.value_at(1)
        if axis.step:
            assert np.allclose(places % 1, 0.5) and np.allclose(np.diff(places, 2), 0, atol=1e-6)
        assert axis.step or cells < 6


@pytest.mark.parametrize("fixed", [(0, 1), (0.4, 1), (0, 20)])
def test_a_fixed_axis_has_no_tick_outside_its_range(fixed):
    for cells in range(3, 60):
        ticks = Axis.around(np.zeros(1), False, fixed).on_cells(cells, 2).ticks()
        assert len(ticks) >= 2
        assert all(fixed[0] - 1e-9 <= value <= fixed[1] + 1e-9 for value, _ in ticks)


def test_a_tight_table_parts_its_numbers_before_it_widens_its_labels():
    table = {"": ["reward"], "now": [-2.74], "target": [-3.43], "best": [-3.76]}
    canvas = Canvas(26, 2)
    canvas.write_lines(table_lines(table, 26, least_width=26))
    assert canvas.text().splitlines()[1] == "reward -2.74  -3.43  -3.76"


def test_markers_lie_on_their_curves():
    x = np.linspace(0, 10, 400)
    curves = Series("a", x, np.sin(x)), Series("b", x, 3 + np.cos(x) / 3)
    plot = draw_chart(Canvas(100, 20), Chart("", curves))
    for marker, curve in zip("●■", curves, strict=True):
        cells = [(i, j) for i in range(plot.area.width) for j in range(plot.area.height)]
        marked = [cell for cell in cells if plot.area.at(*cell) == marker]
        assert len(marked) > 2
        for column, row in marked:
            near = np.abs(plot.x.fraction(x) * plot.area.width - column - 0.5) <= 0.75
            depths = (1 - plot.y.fraction(curve.y[near])) * plot.area.height
            assert np.abs(depths - row - 0.5).min() < 0.3


def test_a_curve_keeps_its_one_peak_and_skips_what_is_not_a_number():
    y = np.zeros(100_000)
    y[25_000], y[50_000:75_000] = 1, np.nan
    chart = Chart("", (Series("", np.arange(100_000.0), y),), x_range=(0, 1e5))
    plot = draw_chart(Canvas(111, 14), chart)
    assert [plot.column(x) for x in (0, 1e5)] == [0, 100]
    top, bottom = ("".join(plot.area.at(x, plot.row(y)) for x in range(101)) for y in (1, 0))
    assert braille(top) == braille(top[24:26]) > 0
    assert (braille(bottom[:50]), braille(bottom[51:75]), braille(bottom[76:])) == (50, 0, 25)
