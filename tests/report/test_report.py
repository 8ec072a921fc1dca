"""What a report says, read back from its HTML and checked against the API."""

import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import drawn_models
import numpy as np
import pytest

import rlx
from rlx.cli.main import main
from rlx.export.chart import Chart, Series
from rlx.export.text import number
from rlx.report.charts import chart_figure
from rlx.report.page import report_html, write_report
from rlx.solving import wording

LAKE = "gym:FrozenLake-v1:cost.hole=tile:H"


class Page(HTMLParser):
    """The text of each section, and every tag and attribute."""

    def __init__(self, markup):
        super().__init__()
        self.sections, self.tags, self.attributes, self._open = {}, set(), set(), None
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        if tag == "section":
            self._open = self.sections[dict(attributes)["id"]] = []

    def handle_data(self, text):
        if self._open is not None and text.strip():
            self._open.append(text.strip())


def pictures(result, section="policy"):
    (part,) = re.findall(f'<section id="{section}">.*?</section>', report_html(result), re.DOTALL)
    return list(map(ElementTree.fromstring, re.findall("<figure.*?</figure>", part, re.DOTALL)))


def test_it_has_all_that_a_decision_needs():
    best = rlx.solve(LAKE, gamma=0.99, constraints="hole<=0.05")
    page = Page(report_html(best, "rlx solve 'a b'")).sections
    played = rlx.simulate(best.model, best)
    assert wording.question(best.model) in page["question"][1]
    assert "16 states and 4 actions" in page["question"][1]
    assert page["answer"][1:3] == [best.headline(), best.rule]
    assert number(best.multipliers[0]) in page["budgets"]
    assert number(played.totals["hole"]["mean"]) in page["spread"]
    assert page["assumptions"][1:] == wording.assumptions(best.model)
    assert "rlx solve 'a b'" in page["repeat"]


def test_the_map_has_each_states_action_in_its_place():
    best = rlx.solve("gym:FrozenLake-v1", gamma=0.9)
    (picture,) = pictures(best)
    marks = list(picture.find("table").iter("span"))
    ends = {5: "H", 7: "H", 11: "H", 12: "H", 15: "G"}
    chosen = [best.actions[each] for each in best.policy.argmax(axis=1)]
    expected = [ends.get(state) or "←↓→↑"[int(chosen[state])] for state in range(16)]
    assert [each.text for each in marks] == expected


def test_a_chart_puts_values_where_its_ticks_say():
    series = Series("", np.array([2.0, 30]), np.array([0.01, 100]))
    picture = ElementTree.fromstring(chart_figure(Chart("", (series,), log_y=True), ""))
    ticks = {each.text: each for each in picture.iter("text")}
    (path,) = picture.iter("path")
    (_, low), last = (
        list(map(float, it)) for it in re.findall(r"([\d.]+) ([\d.]+)", path.get("d"))
    )
    assert last == [float(ticks["30"].get("x")), float(ticks["100"].get("y"))]
    assert low == float(ticks["0.01"].get("y"))


@pytest.mark.parametrize(
    ("model", "options", "count"),
    [
        ("chain", {}, 1),
        ("chain:length=5000", {}, 1),
        ("chain", {"horizon": 7}, 1),
        ("tree", {"average": True}, 1),
        ("garnet:states=200", {}, 1),
        ("grid:size=120", {"horizon": 3}, 1),
        ("bandit", {}, 1),
        ("cliff", {}, 1),
        ("gym:Taxi-v4", {"gamma": 0.9}, 1),
        (LAKE, {"gamma": 1, "constraints": "hole<=0.05"}, 2),
        (f"{drawn_models.__file__}:stock", {}, 1),
        (f"{drawn_models.__file__}:queues", {}, 2),
        ("chain", {"deterministic": True}, 1),
        ("chain", {"tau": 0.1}, 1),
    ],
)
def test_every_kind_of_answer_has_a_picture_of_bounded_size(model, options, count):
    found = pictures(rlx.solve(model, **options))
    assert len(found) == count
    for picture in found:
        markup = ElementTree.tostring(picture, encoding="unicode")
        assert len(markup) < 1_500_000 and not re.search(r'"-?(nan|inf)', markup)
        assert "<rect" in markup or "background-color" in markup


@pytest.mark.parametrize("pairs", [False, True])
def test_labels_stay_text(pairs):
    names = ["<script>a</script>", '"><img src=x>', "&lt;\x1b", "</svg>"]
    states = [(name, index) for name in names[:2] for index in range(2)] if pairs else names
    rows = [
        (s, a, states[i - 1], 1, i * j) for i, s in enumerate(states) for j, a in enumerate(names)
    ]
    signals = {"<b>risk</b>": np.arange(len(rows))}
    model = rlx.from_edges(*zip(*rows, strict=True), signals=signals, gamma=0.9)
    page = Page(report_html(rlx.solve(model), "rlx solve </pre><i>"))
    assert not page.tags & {"script", "img", "b", "i", "link", "a"}
    assert not page.attributes & {"src", "href"}
    assert "</svg>" in page.sections["policy"] and "<b>risk</b>" in page.sections["spread"]
    assert "rlx solve </pre><i>" in page.sections["repeat"]


def test_a_sensitivity_follows_the_answer_at_its_first_point():
    result = rlx.vary("chain:slip=0.1,0.3,0.5", gamma=[0.9, 0.8])
    page = Page(report_html(result)).sections
    assert page["answer"][1] == rlx.solve("chain:slip=0.1", gamma=0.9).headline()
    assert all(each.text in page["sensitivity"] for each in result.sections() if each.text)
    tornado, *curves = pictures(result, "sensitivity")
    assert len(curves) == 2 and "slip: 0.1 to 0.5" in [it.text for it in tornado.iter("text")]


def test_draws_are_reported_with_their_spread(tmp_path):
    slips = np.linspace(0.05, 0.45, 9)
    (tmp_path / "draws.csv").write_text("slip\n" + "\n".join(map(str, slips)))
    words = ["vary", "chain", "--draws", tmp_path / "draws.csv", "--report", tmp_path / "a.html"]
    assert main(list(map(str, words))) == 0
    page = Page((tmp_path / "a.html").read_text(encoding="utf-8")).sections
    mean = np.mean([rlx.solve(f"chain:slip={slip}").value for slip in slips])
    assert number(mean) in " ".join(page["sensitivity"])
    assert "Several cases were solved" in page["question"][1]
    result = rlx.vary("chain", draws={"slip": slips})
    assert page["answer"][1] == result.solution_at(result.present).headline()
    assert len(pictures(result, "sensitivity")) == len(result.charts()) > 0


def test_an_estimate_has_its_caveat_and_no_episodes_of_the_frequencies(tmp_path):
    played = rlx.simulate("grid:size=3", "uniform", episodes=40, time_limit=30)
    rlx.write_result(played.log_table(), tmp_path / "log.csv")
    estimate = rlx.solve(tmp_path / "log.csv", log=True, gamma=0.9)
    page = Page(report_html(estimate)).sections
    assert page["answer"][1] == estimate.headline() and estimate.assumption in page["assumptions"]
    assert "data" in page and "spread" not in page
    assert not any("taken to be exact" in each for each in page["assumptions"])


def test_it_refuses_another_name_or_result_and_replaces_no_file(tmp_path):
    best, path = rlx.solve("chain"), tmp_path / "a.html"
    with pytest.raises(rlx.InputError, match=r"in \.html"):
        write_report(best, tmp_path / "a.pdf")
    with pytest.raises(rlx.InputError, match="solve or vary"):
        write_report(rlx.frontier("chain"), path)
    path.write_text("mine")
    with pytest.raises(rlx.InputError, match="exists"):
        write_report(best, path)
    assert path.read_text() == "mine" and len(list(tmp_path.iterdir())) == 1


def test_it_needs_no_matplotlib(tmp_path):
    code = (
        "import sys; sys.modules['matplotlib'] = None; import rlx;"
        "from rlx.report.page import write_report; write_report(rlx.solve('grid'), 'a.html')"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "a.html").read_text(encoding="utf-8").count("<figure") == 3


def test_only_states_that_are_never_reached_are_marked_so():
    # Under an average, the states on the way to the end get no share of the time.
    rows = [(0, "go", 1, 1, 0), (1, "go", 2, 1, 0), (2, "go", 2, 1, 1), (3, "go", 2, 1, 0)]
    model = rlx.from_edges(*zip(*rows, strict=True), average=True, start="0")
    (picture,) = pictures(rlx.solve(model))
    assert [cell.get("class") for cell in picture.iter("td")] == ["", "", "", "unreached"]
