"""The current run beside the pinned ones."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from textual.app import ComposeResult

from rlx.comparing.comparison import ACCURACY, SEEDS, Comparison
from rlx.comparing.entries import Contestant, grounds, method_spec, repeating
from rlx.exploration.exploration import Exploration, require_code
from rlx.export.chart import Chart
from rlx.export.command import option
from rlx.export.metric_charts import AGAINST
from rlx.export.rows import constraint_names
from rlx.export.text import number, plain
from rlx.running import as_model
from rlx.solvers.support.parameters import Choice, Parameter, Values
from rlx.solvers.theory.verdict import Verdict, has_held, settling_step
from rlx.tui.explorer.curves import Curves
from rlx.tui.explorer.seed_bands import SeedBand, SeedBands
from rlx.tui.explorer.status import VERDICT_STYLES, verdict_of
from rlx.tui.explorer.views.view import View
from rlx.tui.explorer.workbench import Update, Workbench
from rlx.tui.kit.canvas import Canvas, Span, line_width, tabulated
from rlx.tui.kit.charts import ChartGrid
from rlx.tui.kit.command_sheet import CommandSheet
from rlx.tui.kit.keys import Key
from rlx.tui.kit.picture import Picture
from rlx.tui.kit.styles import MUTED, PLAIN, STRONG, slot_marker, slot_style

MOST_SEEDS = 1000
_SEEDS = replace(SEEDS, help="Shade where nine in ten of this many seeds lie.", high=MOST_SEEDS)


class _Entry(NamedTuple):
    steps: float
    """Infinite until the run has held the accuracy for a while."""
    seconds: float
    since: float
    slot: int
    label: str
    verdict: Verdict
    error: float
    samples: float | None
    """Drawn by `steps`, for a run that draws any."""


class CompareView(View):
    TITLE = "Compare"
    HELP = (
        "c pins a copy of the current run. Change the method or a parameter, and all runs, up to "
        "six, step together; r restarts them all. The current run is ● and has its name in bold.\n"
        "The error is the larger of the value gap and the worst violation, as shares of the "
        "optimum and the budget. The table ranks runs by the step from which their error has "
        "stayed within the accuracy, and by the processor time that those steps took. Until a "
        "run has stayed there for a while it reads 'so far', since it may swing out again.\n"
        "In the phase portrait a plain method orbits (0, λ*), and a damped one spirals in.\n"
        "Where runs draw samples, p offers seeds, which shades where nine in ten of that many "
        "seeds lie, and against, which charts by the samples drawn. y copies all the runs as an "
        "rlx compare command, and E exports them."
    )
    KEYS = (
        Key("c", "Pin a copy of the current run", "pin", hint="pin"),
        Key("x", "Unpin a run", "unpin", hint="unpin"),
        Key("m", "Choose a method", "choose_method", hint="method"),
        Key("y", "Copy all the runs as a command", "copy_comparison"),
        Key("E", "Export all the runs", "export_runs"),
    )
    PARAMETERS = (ACCURACY,)

    def __init__(self, page: Workbench) -> None:
        super().__init__(page)
        self.table = Picture(id="runs")
        self.charts = self.grid = ChartGrid(self.jump_to, least_height=8, legend=False)
        self._bands = SeedBands()
        self._filling: SeedBand | None = None

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.grid

    @classmethod
    def charts_of(cls, exploration: Exploration) -> list[Chart]:
        return _charts(Curves(exploration))

    def parameters(self, exploration: Exploration) -> Sequence[Parameter]:
        names, configs = (
            tuple(constraint_names(exploration.model)),
            [x.config for x in exploration.runs],
        )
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
            bands,
        )
        entries = sorted(_entry(curves, slot, accuracy) for slot in range(len(curves.runs)))
        charts = _charts(curves)
        note = f"running {settings['seeds']} seeds…" if missing else ""

        def update() -> None:
            self.table.styles.height = max(len(entries), 2) + 3
            self.table.show(partial(_draw_table, entries=entries, accuracy=accuracy, note=note))
            self.grid.set_charts(charts)
            if missing is not self._filling:
                self._filling = missing
                self.aside(missing.fill if missing else lambda: None, lambda _: self.page.change())

        return update

    def action_copy_comparison(self) -> None:
        def command() -> str:
            exploration = self.page.edits.exploration
            settings = self._settings(exploration)
            words = ["rlx", "compare", *exploration.source.words()]
            for timeline in exploration.runs:
                words += option("--method", method_spec(timeline.run, exploration.t))
            words += ["--steps", str(exploration.t)]
            for each in (_SEEDS, ACCURACY):
                if settings[each.name] != each.default:
                    words += [each.flag, each.text(settings[each.name])]
            stale = " # The file no longer holds this model." * exploration.source.is_stale()
            return plain(shlex.join(words)) + stale

        def show(text: str) -> None:
            self.app.copy_to_clipboard(text)
            self.app.push_screen(CommandSheet(text))

        self.page.work(command, show)

    def action_export_runs(self) -> None:
        def compared() -> Comparison:
            exploration = self.page.edits.exploration
            settings, steps = self._settings(exploration), exploration.horizon
            methods = []
            for label, timeline in zip(Curves(exploration).labels, exploration.runs, strict=True):
                require_code(timeline)
                methods.append(Contestant(label, repeating(timeline.run, steps)))
            models = grounds(exploration.model, as_model)
            result = Comparison(
                models, methods, steps, settings["seeds"], None, settings["accuracy"]
            )
            result.fill()
            return result

        self.page.files.export("all the runs", "comparison.csv", compared)

    def _settings(self, exploration: Exploration) -> Values:
        """Of the parameters that are offered just now."""
        offered = {
            p.name: self.settings.get(p.name, p.default) for p in self.parameters(exploration)
        }
        return {_SEEDS.name: _SEEDS.default} | offered


def _charts(curves: Curves) -> list[Chart]:
    return [*([curves.portrait()] if curves.model.constraints else []), *curves.compared()]


def _entry(curves: Curves, slot: int, accuracy: float) -> _Entry:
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
    return _Entry(steps, seconds, since_or_never, slot, label, verdict, error, samples)


def _draw_table(canvas: Canvas, entries: list[_Entry], accuracy: float, note: str) -> None:
    cost = "time" if all(entry.samples is None for entry in entries) else "samples"
    title = f"Steps and {cost} to an error of {number(100 * accuracy)}%"
    body = canvas.framed(title, [(note, MUTED)] if note else "")
    times = sorted(entry.seconds for entry in entries)
    rows: list[list[Span]] = [[(h, MUTED) for h in ("", "run", "steps", cost, "error", "verdict")]]
    for rank, entry in enumerate(entries, 1):
        waiting = "never" if entry.verdict in ("converged", "stalled") else "not yet"
        waiting = f"{entry.since} so far" if math.isfinite(entry.since) else waiting
        there = math.isfinite(entry.steps)
        time = f"{_duration(entry.seconds)} #{times.index(entry.seconds) + 1}"
        spent = time if cost == "time" else number(entry.samples or 0.0, 3)
        rows.append(
            [
                (slot_marker(entry.slot), slot_style(entry.slot)),
                (entry.label, PLAIN if entry.slot else STRONG),
                f"{entry.steps:.0f} #{rank}" if there else (waiting, MUTED),
                spent if there else "",
                number(entry.error, 2),
                (entry.verdict, VERDICT_STYLES[entry.verdict]),
            ]
        )
    lines = tabulated(rows, "<<>>><")
    if max(map(line_width, lines)) > body.width:
        lines = tabulated([row[:-1] for row in rows], "<<>", gap=1)
    if (excess := max(map(line_width, lines)) - body.width) > 0:
        room = max(8, max(len(entry.label) for entry in entries) - excess)
        for row, entry in zip(rows[1:], entries, strict=True):
            label = entry.label if len(entry.label) <= room else entry.label[: room - 1] + "…"
            row[1] = label, PLAIN if entry.slot else STRONG
        lines = tabulated([row[:-1] for row in rows], "<<>", gap=1)
    hint = [[("c pins this run; then change the method (m).", MUTED)]] * (len(entries) == 1)
    body.write_lines([*lines, *hint])


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{number(1000 * seconds, 3)} ms"
