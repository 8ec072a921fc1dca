import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import rlx
from rlx.export.chart import Chart, Series
from rlx.export.intervals import band_of, mean_interval
from rlx.export.metric_charts import Curve, metric_charts

image = pytest.importorskip("matplotlib.image")

T = np.arange(50.0)
GAP = Chart("KL gap", (Series("rpg-pd", T, 0.8**T),), "t", "K", log_y=True, marks=(20,))


@pytest.mark.parametrize(("suffix", "sign"), [("pdf", b"%PDF"), ("PNG", b"PNG"), ("svg", b"<svg")])
def test_formats(tmp_path, suffix, sign):
    rlx.save_figure(GAP, tmp_path / f"gap.{suffix}")
    content = (tmp_path / f"gap.{suffix}").read_bytes()
    assert sign in content[:300]
    assert b"/Type3" not in content


def test_the_curve_is_drawn_on_its_log_axis(tmp_path):
    rlx.save_figure(Chart("", (Series("", T, 0.8**T),), log_y=True), tmp_path / "gap.png")
    pixels = image.imread(tmp_path / "gap.png")
    rows, columns = np.nonzero(pixels[..., 2] - pixels[..., 0] > 0.5)
    assert len(rows) > 1000
    assert np.corrcoef(rows, columns)[0, 1] > 0.999


def test_hostile_text_and_numbers(tmp_path):
    wild = np.array([0, -1, np.nan, np.inf, 1e308, 1e-320, 1e140, 2])
    series = [
        Series(r"$\broken{$ <b> " + "\x1b漢", T[:8], wild, style, error=wild)
        for style in ("line", "points", "bars", "guide")
    ]
    charts = [
        Chart("$x^$", tuple(series), "$_$", log_x=log, log_y=log, levels=(("best", np.inf),))
        for log in (False, True)
    ]
    empty = Chart("empty", (Series("none", T[:0], T[:0]),), log_y=True, y_range=(0, np.nan))
    rlx.save_figure([*charts, empty], tmp_path / "wild.svg")
    text = (tmp_path / "wild.svg").read_text(encoding="utf-8")
    assert "$x^$" in text
    assert "<b>" not in text
    assert "\x1b" not in text


def test_refusals(tmp_path, monkeypatch):
    (tmp_path / "mine.pdf").write_text("mine")
    with pytest.raises(rlx.InputError, match="exists"):
        rlx.save_figure(GAP, tmp_path / "mine.pdf")
    with pytest.raises(rlx.InputError, match=r"\.pdf, \.png or \.svg"):
        rlx.save_figure(GAP, tmp_path / "gap.jpg")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(rlx.InputError, match="figures extra"):
        rlx.save_figure(GAP, tmp_path / "gap.pdf")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def curves(count, label="method number {}"):
    return tuple(Series(label.format(i), T, 0.9 ** (T * (1 + i))) for i in range(count))


def test_ten_curves_differ_without_their_colours():
    lines = rlx.figure(Chart("", curves(10))).axes[0].lines
    assert len({line.get_marker() for line in lines}) == 10
    assert len({line.get_color() for line in lines}) == 10


@pytest.mark.parametrize("second", ["method number {}", "another, with a far longer name {}"])
def test_legends_are_clear_of_the_axes_and_on_the_page(second, tmp_path):
    figure = rlx.figure([Chart("a", curves(10), "t"), Chart("b", curves(10, second), "t")])
    figure.savefig(tmp_path / "a.png", dpi=figure.dpi)
    legends = figure.legends or [axes.get_legend() for axes in figure.axes]
    assert len(legends) == (1 if second.startswith("method") else 2)
    for box in (legend.get_window_extent() for legend in legends):
        assert figure.bbox.contains(box.x0, box.y0) and figure.bbox.contains(box.x1, box.y1)
        for axes in figure.axes:
            assert not box.overlaps(axes.bbox) and not box.overlaps(axes.xaxis.get_tightbbox())
            assert axes.bbox.height > 1.7 * figure.dpi


def test_a_figure_can_be_adjusted_and_keeps_its_fonts(tmp_path):
    figure = rlx.figure(GAP)
    figure.axes[0].set_title("Adjusted")
    figure.savefig(tmp_path / "own.pdf")
    rlx.save_figure(figure, tmp_path / "own.svg")
    assert b"/Type3" not in (tmp_path / "own.pdf").read_bytes()
    assert "Adjusted" in (tmp_path / "own.svg").read_text(encoding="utf-8")


def test_maths_is_set_only_where_it_is_asked_for():
    def width(title):
        return rlx.figure(Chart(title, ())).axes[0].title.get_window_extent().width

    assert width(rlx.Maths(r"$\lambda$")) < width(r"$\lambda$") / 4
    with pytest.raises(rlx.InputError, match=r"Unknown symbol: \\lamda"):
        width(rlx.Maths(r"$\lamda$"))


def test_a_band_is_filled_and_points_under_the_floor_are_marked():
    y = np.where(T < 40, 0.5**T, 0.0)
    chart = Chart("", (Series("_a", T, y, band=(y / 2, y * 3)),), log_y=True, floor=1e-9)
    figure = rlx.figure(chart)
    (axes,) = figure.axes
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == 3
    (arrows,) = (line for line in axes.lines if line.get_marker() == "v")
    assert arrows.get_xdata().min() >= 30 and arrows.get_xdata().max() > 45
    assert set(arrows.get_ydata()) == {axes.get_ylim()[0]} == {1e-9}
    assert [text.get_text() for text in figure.legends[0].texts] == ["_a", "under the axis"]


def test_a_font_of_the_machine_is_used_and_a_missing_one_is_named(tmp_path, monkeypatch):
    from fontTools.ttLib import TTFont
    from matplotlib import font_manager

    # Code points that Unicode has assigned, and that next to no font has.
    known, unknown = "\U00011700", "\U00011800"
    font = TTFont(font_manager.findfont("DejaVu Serif"))
    for table in font["cmap"].tables:
        if table.format == 12:
            table.cmap[ord(known)] = "A"
    for name in font["name"].names:
        name.string = "Rare"
    font.save(tmp_path / "rare.ttf")
    program = f"""
import rlx
from matplotlib import font_manager
from rlx.export.chart import Chart
font_manager.findSystemFonts = lambda: ["rare.ttf"]
rlx.save_figure(Chart({known + unknown!a}, ()), "a.svg")
"""
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    (message,) = done.stderr.decode().splitlines()
    assert message.startswith(f"No font on this machine has {unknown}, so")
    assert 'id="Rare' in (tmp_path / "a.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("count", [2, 3, 5, 30, 1000, 100_000])
def test_intervals_are_students(count):
    draws = np.random.default_rng(count).normal(size=count)
    expected = stats.t.interval(0.95, count - 1, draws.mean(), stats.sem(draws))
    assert mean_interval(draws)[1:] == pytest.approx(expected, rel=1e-6)


def test_any_metric_is_charted_as_it_is_declared():
    trace = rlx.run("garnet:constraints=2", steps=5)
    charts = metric_charts(trace.model, [Curve("", trace.rows)], ["error", "slack", "value"])
    assert [chart.log_y for chart in charts] == [True, False, False, False]
    assert np.array_equal(charts[2].series[0].y, trace["slack"][:, 1])
    assert charts[3].levels == (("optimum", rlx.solve(trace.model).value),)
    with pytest.raises(rlx.InputError, match="Did you mean 'error'"):
        metric_charts(trace.model, [], ["eror"])
    with pytest.raises(rlx.InputError, match="draw no samples"):
        metric_charts(trace.model, [Curve("", trace.rows)], ["error"], "samples")


@pytest.mark.skipif(not shutil.which("mutool"), reason="needs MuPDF")
def test_a_pdf_with_chinese_and_korean_labels_opens_in_mupdf(tmp_path):
    rlx.save_figure(Chart("漢字 한글", (Series("方法 A", T, T),), "時間"), tmp_path / "a.pdf")
    done = subprocess.run(
        ["mutool", "draw", "-o", "a.png", "a.pdf"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0
    assert b"glyph" not in done.stderr.lower()


def test_a_fit_within_limits_is_drawn_with_ticks_and_the_name_of_its_band():
    result = rlx.compare("chain", "npg-pd", feedback="generative", seeds=5, steps=60)
    options = {"xlim": (2.5, 75), "fit": True, "slope": -0.5, "band": "quantiles"}
    figure = rlx.figure(result.charts("error"), **options)
    (axes,) = figure.axes
    assert (
        sum(np.isfinite(x.get_xydata()).all() and len(x.get_xdata()) == 2 for x in axes.lines) == 2
    )
    assert [x for x in axes.get_xticks() if 2.5 < x < 75] == [5, 10, 20, 50]
    assert "median, 10% to 90%" in [each.get_text() for each in figure.legends[0].get_texts()]
    _, low, high = band_of(np.array([[0, 1, 2, 3, 4], [0, 1, 2, 3, np.inf]]).T, "quantiles", False)
    assert (low.tolist(), high.tolist()) == ([0.4, 0.4], [3.6, np.inf])
