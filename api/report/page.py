"""Puts a result's own sentences and tables, with pictures, on one page that needs no other file."""

import html
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import numpy as np

from rlx.drawing.signal_notes import drawn_signals
from rlx.export.files import atomic_file
from rlx.export.text import HINT, Section, counted, percent, plain, section_html
from rlx.report.charts import chart_figure
from rlx.report.policy import policy_figures
from rlx.solvers.support.errors import InputError, RlxError
from rlx.solving import wording
from rlx.solving.estimate import Estimate
from rlx.solving.simulation import simulate
from rlx.solving.solution import Solution
from rlx.varying.points import PointResults

Reportable = Solution | Estimate | PointResults

_MOST_LINES = 25
"""The most lines in a list of states, so that it fits on a sheet of paper."""
_MOST_POLICIES = 4
"""If the optimum is a mixture of policies, at most this many of them get a picture."""
_SECURITY = "default-src 'none'; style-src 'unsafe-inline'"
"""Tells the browser to run no script and to load nothing."""


def check_report_path(path: str | Path) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so end the name {path} in .html.")


def write_report(
    result: Reportable, path: str | Path, *, command: str = "", overwrite: bool = False
) -> None:
    """Write the result of `solve` or `vary` as a web page that needs no other file.

    It has the question, the answer, the policy's picture, the budgets, the spread of outcomes, the
    sensitivity and the assumptions. `command` is shown as the way to repeat it.

    >>> import rlx, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(rlx.solve("chain"), f"{folder}/chain.html")
    """
    check_report_path(path)
    page = report_html(result, command)
    with atomic_file(path, overwrite) as stream:
        stream.write(page.encode())


def report_html(result: Reportable, command: str = "") -> str:
    best, sensitivity = _answer_and_sensitivity(result)
    model, sections = best.model, best.sections(_MOST_LINES)
    rules = [each for each in _with_topics(sections, "Policy") if each.table is None]
    tables = [
        each for each in _with_topics(sections, "Policy", "Mixture") if each.table is not None
    ]
    dynamics = model.dynamics
    actions = np.unique(dynamics.action[~dynamics.pairs.spread(dynamics.terminal)])
    size = counted(dynamics.state_count, "state"), counted(len(actions), "action")
    question = f"{wording.question(model)} The model has {size[0]} and {size[1]}."
    if sensitivity:
        question += (
            " Several cases were solved. The answer is for the one named above, and"
            " “How far the answer holds” has them all."
        )
    caveats = [each.text for each in _with_topics(sections, "Caveat")]
    chapters = {
        ("question", "The question"): _html_parts([Section(question)]),
        ("answer", "The answer"): _html_parts([*_with_topics(sections, "Answer"), *rules]),
        ("policy", "What to do"): [*_policy_pictures(best), *_html_parts(tables)],
        ("budgets", "Budgets"): _html_parts(_with_topics(sections, "Budgets")),
        ("totals", "What else comes of it"): _html_parts(_with_topics(sections, "Totals")),
        ("data", "Where more data would help"): _html_parts(_with_topics(sections, "More data")),
        ("spread", "The spread of outcomes"): list(_spread(best)),
        ("sensitivity", "How far the answer holds"): sensitivity,
        ("assumptions", "Assumptions"): [_bullets([*caveats, *wording.assumptions(model)])],
        ("repeat", "How to check this"): _checks(best, command),
    }
    name = _text(Path(model.name).name)
    body = "\n".join(
        f'<section id="{key}"><h2>{heading}</h2>\n' + "\n".join(parts) + "\n</section>"
        for (key, heading), parts in chapters.items()
        if parts
    )
    style = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_SECURITY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>Decision report: {name}</title>\n<style>\n{style}</style></head>\n"
        f"<body><header><h1>Decision report</h1><p>{name}</p></header>\n{body}\n"
        f"<footer>Made by rlx {version('rlx')}.</footer></body></html>\n"
    )


def _answer_and_sensitivity(result: Reportable) -> tuple[Solution | Estimate, list[str]]:
    """The answer to report, and the HTML of the sensitivity analysis if the result is one.

    The answer of a sensitivity analysis is the solution at its `present` point.
    """
    if isinstance(result, Solution | Estimate):
        return result, []
    if not isinstance(result, PointResults):
        raise InputError(
            f"A report is of a result of solve or vary, not a {type(result).__name__}."
        )
    if result.present is None:
        raise InputError("No point has an optimum, so there is no answer to report.")
    first, *others = _html_parts(each for each in result.sections() if each.topic != HINT)
    charts = [chart_figure(chart, f"{chart.title}.") for chart in result.charts()]
    return result.solution_at(result.present), [first, *charts, *others]


def _text(text: str) -> str:
    return html.escape(plain(text))


def _with_topics(sections: Iterable[Section], *topics: str) -> list[Section]:
    return [each for each in sections if each.topic in topics]


def _html_parts(sections: Iterable[Section]) -> list[str]:
    return [f'<div class="part">{section_html(each)}</div>' for each in sections]


def _bullets(sentences: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{_text(each)}</li>' for each in sentences)}</ul>"


def _policy_pictures(best: Solution | Estimate) -> Iterator[str]:
    parts = [] if best.status == "supremum" else best.mixed.parts
    for index, (weight, followed) in enumerate(parts[:_MOST_POLICIES], 1):
        name = f"Policy {index}, chosen with chance {percent(weight)}." * (len(parts) > 1)
        yield from policy_figures(followed, name)


def _spread(best: Solution | Estimate) -> Iterator[str]:
    # Episodes on a log's empirical model would have the optimistic bias that its estimate avoids.
    if best.status == "supremum" or isinstance(best, Estimate):
        return
    try:
        played = simulate(best.model, best)
    except RlxError as error:
        yield from _html_parts([Section(f"No episodes could be played. {error}")])
        return
    yield from _html_parts(each for each in played.sections() if each.topic != HINT)
    for signal in drawn_signals(best.model):
        chart = played.chart(signal)
        if len(chart.series[0].x) > 1:
            scale = " The scale is logarithmic, so that rare outcomes show." * chart.log_y
            chart = replace(chart, x_label=f"{signal}: an episode's {chart.x_label}")
            caption = f"The spread of {signal} over the episodes.{scale}"
            yield chart_figure(replace(chart, mark_label="the budget on the mean"), caption)


def _checks(best: Solution | Estimate, command: str) -> list[str]:
    parts = []
    if isinstance(best, Solution) and best.certificate is not None:
        meaning = "An independent bound proves the answer, up to these rounding errors. "
        (proof,) = _with_topics(best.sections(0, details=True), "Certificate")
        parts += _html_parts([Section(meaning + proof.text)])
    if command:
        parts += ["<p>This command repeats it:</p>", f"<pre>{_text(command)}</pre>"]
    return parts
