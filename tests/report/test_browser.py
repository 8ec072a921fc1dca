"""A report in a real browser: what it loads, how it is laid out, and how it prints."""

import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from html import unescape
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import rlx
from rlx.report.page import write_report

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="no Chromium is on the PATH")

LABELS = ["<img src=image.png>", "<script src=a.js></script>", "a very long label " * 6]
MEASURE = """<iframe src="report.html" width="740" height="900" onload="
  const page = this.contentDocument, box = each => each.getBoundingClientRect();
  const outside = (inner, outer) => inner.left < outer.left - 1 || inner.right > outer.right + 1
    || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
  document.title = JSON.stringify({
    text: page.body.innerText,
    pictures: [...page.querySelectorAll('svg, .map')].map(each => box(each).height),
    cut: [...page.querySelectorAll('svg text')]
      .filter(each => each.textContent)
      .filter(each => outside(box(each), box(each.closest('svg')))).map(each => each.textContent),
    wide: [...page.querySelectorAll('html, .part')]
      .filter(each => each.scrollWidth > each.clientWidth).length,
    styled: this.contentWindow.getComputedStyle(page.body).maxWidth,
  })"></iframe>"""


def browse(folder, *arguments):
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        f"--user-data-dir={folder / 'profile'}",
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    done = subprocess.run(
        [BROWSER, *flags, *arguments], capture_output=True, timeout=180, check=True
    )
    return done.stdout.decode()


@pytest.fixture
def folder(tmp_path):
    rows = [
        (s, a, LABELS[i - j], 1, i + j) for i, s in enumerate(LABELS) for j, a in enumerate(LABELS)
    ]
    signals = {"risk": [row[-1] ** 2 for row in rows]}
    model = rlx.from_edges(*zip(*rows, strict=True), signals=signals, gamma=0.9)
    result = rlx.vary(model, constraints="risk<=50,40,60", gamma=[0.9, 0.8])
    write_report(result, tmp_path / "report.html", command="rlx vary " + "model.csv " * 30)
    return tmp_path


def test_it_loads_nothing_and_nothing_is_cut_off(folder):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    (folder / "measure.html").write_text(MEASURE)
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            page = browse(
                folder, "--dump-dom", f"http://127.0.0.1:{server.server_port}/measure.html"
            )
        finally:
            server.shutdown()
    seen = json.loads(unescape(re.search("<title>(.*)</title>", page, re.DOTALL)[1]))
    assert set(asked) - {"/favicon.ico"} == {"/measure.html", "/report.html"}
    assert all(label in seen["text"] for label in LABELS[:2])
    assert len(seen["pictures"]) >= 5 and min(seen["pictures"]) > 80
    assert (seen["cut"], seen["wide"], seen["styled"]) == ([], 0, "680px")


def test_it_prints_on_a_few_sheets(folder):
    browse(folder, f"--print-to-pdf={folder / 'report.pdf'}", (folder / "report.html").as_uri())
    sheets = re.findall(rb"/Type\s*/Page\b", (folder / "report.pdf").read_bytes())
    assert 2 <= len(sheets) <= 6
