import sys

import numpy as np
import pytest

import rlx
from rlx.export.chart import Chart, Series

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
