"""The Compare view: the current run beside the pinned ones."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from rich.style import Style
from textual.app import ComposeResult

from rlx.comparing.comparison import Comparison
from rlx.comparing.entries import NamedMethod, method_spec, repeating
from rlx.comparing.plan import ACCURACY, SEEDS
from rlx.exploration.exploration import Exploration, require_code
from rlx.export.chart import Chart
from rlx.export.command import option
from rlx.export.metric_charts import AGAINST
from rlx.export.rows import constraint_names
from rlx.export.text import ROUNDING, Numeral, number, percent
from rlx.solvers.support.parameters import Choice, Parameter, Values
from rlx.solvers.theory.verdict import has_held, settling_step
from rlx.tui.explorer.curves import CAPTIONS, Curves
from rlx.tui.explorer.page import ExplorerPage, Update
from rlx.tui.explorer.seed_bands import SeedBand, SeedBands
from rlx.tui.explorer.status import verdict_of, verdict_word
from rlx.tui.explorer.views.view import View
from rlx.tui.kit.canvas import Line, Span
from rlx.tui.kit.charts import ChartGrid
from rlx.tui.kit.keys import Key
from rlx.tui.kit.sheet import Sheet
from rlx.tui.kit.styles import MUTED, PLAIN, STRONG, slot_marker, slot_style
from rlx.tui.kit.table import table_lines

MOST_SEEDS = 1000
_SEEDS = replace(SEEDS, help="Shade where nine in ten of this many seeds lie.", high=MOST_SEEDS)
_WIDTH_FOR_ALL_COLUMNS = 60
_AT_REST = ("converged", "settled", "stalled")


class _Entry(NamedTuple):
    """A run's row in the ranking, with its fields in the order by which runs are ranked."""

    steps: float
    """Equal to `since` once the run has converged or held the accuracy a while; else infinite."""
    seconds: float
    since: float
    """The step since which the error has been within the accuracy; infinite if it is not."""
    slot: int
    """The run's index in the exploration; 0 is the current run."""
    label: str
    verdict: tuple[str, Style]
    error: float
    samples: float | None
    """How many the run had drawn after `steps`; None for a run that draws none."""


class CompareView(View):
    TITLE = "Compare"
    HELP = (
        "Up to six runs step together here. c pins a copy of the current run, which is ● and in "
        "bold; then change its method (m) or a parameter (p).\n\n"
        "The error is the larger of the value "
        "gap and the worst violation, as a share of the optimum or the budget. Runs are ranked by "
        "the step since which their error has stayed within the accuracy. That step reads 'so far' "
        "while the run may yet swing out again.\n\n"
        "In the phase portrait, a method without friction "
        "circles the optimum, and one with friction spirals in. For runs that draw samples, p "
        "offers a band of many seeds, and charts against the samples drawn."
    )
    KEYS = (
        Key("c", "Pin a copy of the current run", "pin", (), "pin", "Compare"),
        Key("x", "Unpin a run", "unpin", (), "unpin", "Compare"),
        Key("m", "Choose a method", "choose_method", (), "method", "Compare"),
        Key("y", "Copy all the runs as a command", "copy_command", group="Compare"),
        Key("E", "Export all the runs", "export_runs", group="Compare"),
    )
    PARAMETERS = (ACCURACY,)

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__(page)
        self.table = Sheet("runs")
        self.charts = self.grid = ChartGrid(
            self.jump_to, least_height=8, least_width=40, legend=False
        )
        self._bands = SeedBands()
        self._filling: SeedBand | None = None

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.grid

    @classmethod
    def charts_of(cls, exploration: Exploration) -> list[Chart]:
        return _charts(Curves(exploration))

    def parameters(self, exploration: Exploration) -> Sequence[Parameter]:
        names = tuple(constraint_names(exploration.model))
        configs = [run.config for run in exploration.runs]
        offered: list[Parameter] = [ACCURACY]
        if len(names) > 1:
            offered.append(
                Choice("charted", "The constraint in the charts.", names[0], choices=names)
            )
        if any(each.uses_seed for each in configs):
            offered.append(_SEEDS)
        if any(each.feedback.is_sampled for each in configs):
            offered.append(AGAINST)
        return offered

    def observe(self, exploration: Exploration) -> Update:
        names, settings = constraint_names(exploration.model), self._settings(exploration)
        charted, accuracy = settings.get("charted"), settings["accuracy"]
        bands, missing = self._bands.of(exploration, settings["seeds"])
        curves = Curves(
            exploration,
            names.index(charted) if charted in names else 0,
            settings.get("against") == "samples",
            {slot: band.at for slot, band in bands.items()},
        )
        entries = sorted(_ranking_entry(curves, slot, accuracy) for slot in range(len(curves.runs)))
        charts = _charts(curves)
        note = f"running {settings['seeds']} seeds…" if missing else ""

        title = f"Runs: ranked by the steps to an error of {percent(accuracy)}"
        foot = "c pins this run; then m changes the method" if len(entries) == 1 else ""

        def update() -> None:
            self.table.set_height(len(entries) + 3)
            self.table.set_lines(title, partial(_ranking_lines, entries), note, foot)
            self.grid.set_charts(charts, {} if exploration.furthest_step else CAPTIONS)
            if missing is not self._filling:
                self._filling = missing
                self.in_background(
                    missing.fill if missing else lambda: None, lambda _: self.page.change()
                )

        return update

    def command(self, exploration: Exploration) -> str:
        settings = self._settings(exploration)
        words = ["compare", *exploration.source.words()]
        for timeline in exploration.runs:
            words += option("--method", method_spec(timeline.run, exploration.t))
        words += ["--steps", str(exploration.t)]
        for each in (_SEEDS, ACCURACY):
            if settings[each.name] != each.default:
                words += [each.flag, each.text(settings[each.name])]
        return exploration.command_line(words)

    def action_export_runs(self) -> None:
        def compared() -> Comparison:
            exploration = self.page.edits.exploration
            settings, steps = self._settings(exploration), exploration.furthest_step
            methods = []
            for label, timeline in zip(Curves(exploration).labels, exploration.runs, strict=True):
                require_code(timeline)
                methods.append(NamedMethod(label, repeating(timeline.run, steps)))
            chosen = {name: settings[name] for name in ("seeds", "accuracy")}
            result = Comparison.of(exploration.model, methods, steps, **chosen)
            result.fill()
            return result

        self.page.files.export("all the runs", "comparison.csv", compared)

    def _settings(self, exploration: Exploration) -> Values:
        return {_SEEDS.name: _SEEDS.default} | self.offered_settings(exploration)


def _charts(curves: Curves) -> list[Chart]:
    """The view's charts, led by the phase portrait if any run has Lagrange multipliers."""
    priced = curves.model.constraints and not all(
        x.config.method.ignores_budgets for x in curves.runs
    )
    return [*([curves.portrait()] if priced else []), *curves.compared()]


def _ranking_entry(curves: Curves, slot: int, accuracy: float) -> _Entry:
    timeline = curves.runs[slot]
    past = curves.summaries[slot].between(0, timeline.t)
    since = settling_step(past, past.high["error"], accuracy)
    error = float(timeline.row["error"])
    verdict, steps, seconds = verdict_of(timeline), math.inf, math.inf
    if since is not None and (verdict == "converged" or has_held(since, timeline.t)):
        steps, seconds = since, since * timeline.seconds / max(1, timeline.timed_steps)
    since_or_never = math.inf if since is None else since
    drawn = float(np.interp(steps, past.first["t"], past.first["samples"]))
    samples = drawn if timeline.config.feedback.is_sampled else None
    label = curves.labels[slot]
    word = verdict_word(timeline, verdict)
    return _Entry(steps, seconds, since_or_never, slot, label, word, error, samples)


def _ranking_lines(entries: list[_Entry], width: int) -> list[Line]:
    def steps(entry: _Entry) -> Span:
        if math.isfinite(entry.steps):
            return Numeral(f"{entry.steps:,.0f}")
        if math.isfinite(entry.since):
            return Numeral(f"{entry.since:,} so far"), MUTED
        return Numeral("never" if entry.verdict[0] in _AT_REST else "not yet"), MUTED

    def cost(entry: _Entry) -> Numeral:
        spent = number(entry.samples or 0.0, 3) if sampled else _duration(entry.seconds)
        return Numeral(spent if math.isfinite(entry.steps) else "-")

    sampled = any(entry.samples is not None for entry in entries)
    table: dict[str, Any] = {
        "": [(slot_marker(entry.slot), slot_style(entry.slot)) for entry in entries],
        "run": [(entry.label, PLAIN if entry.slot else STRONG) for entry in entries],
        "steps": list(map(steps, entries)),
        "samples" if sampled else "time": list(map(cost, entries)),
        "error now": [
            Numeral(percent(entry.error * (entry.error > ROUNDING))) for entry in entries
        ],
        "verdict": [entry.verdict for entry in entries],
    }
    if width < _WIDTH_FOR_ALL_COLUMNS:
        table = {heading: table[heading] for heading in ("", "run", "steps", "error now")}
    return table_lines(table, width)


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{number(1000 * seconds, 3)} ms"
