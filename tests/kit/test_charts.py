"""No number and no size aborts a chart, and what can be drawn is drawn in its place."""

import random

import numpy as np
import pytest
from terminals import braille

from rlx.export.chart import Chart, Series
from rlx.tui.kit.axes import Axis
from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.plot import draw_chart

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
            assert canvas.text().startswith("title")
            assert np.isfinite([plot.x_at(0), plot.x_at(plot.area.width - 1)]).all()


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("value", [1e-290, 1e-12, 1.0, 3.7, 1e12, 1e290])
def test_nearly_equal_values_get_ticks_that_differ(value, log):
    for ratio in [1.0, *NEAR]:
        axis = Axis.around(np.array([value, value * ratio]), log, None)
        labels = [label for _, label in axis.ticks(5)]
        assert 2 <= len(labels) == len(set(labels))


def test_a_curve_keeps_its_one_peak_and_skips_what_is_not_a_number():
    y = np.zeros(100_000)
    y[25_000], y[50_000:75_000] = 1, np.nan
    canvas = Canvas(106, 12)
    plot = draw_chart(canvas, Chart("", (Series("", np.arange(100_000.0), y),), x_range=(0, 1e5)))
    top, bottom = ("".join(plot.area.at(x, row) for x in range(100)) for row in (0, 9))
    assert braille(top) == braille(top[24:26]) > 0
    assert (braille(bottom[:50]), braille(bottom[50:75]), braille(bottom[75:])) == (50, 0, 25)
