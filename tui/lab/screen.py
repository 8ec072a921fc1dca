"""One experiment, in four views: its problem, one run, the results of many, and the checks."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.geometry import Size

from rlx.export.chart import Chart
from rlx.export.table import write_result
from rlx.instances.lab.seeds import SEED
from rlx.lab import needle
from rlx.lab.experiment import Experiment
from rlx.lab.learner_parameter import OwnLearner
from rlx.lab.pictures import Candidates
from rlx.lab.report import Report, stream
from rlx.solvers.support.errors import InputError
from rlx.tui.kit.canvas import Canvas, Span
from rlx.tui.kit.charts import ChartGrid
from rlx.tui.kit.dialogs import Prompt
from rlx.tui.kit.header import Header, Tab
from rlx.tui.kit.keys import Key
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.sheet import Sheet
from rlx.tui.kit.stepping import SteppedPage
from rlx.tui.kit.styles import BAD, GOOD, MUTED, STRONG, WARNING
from rlx.tui.lab.candidates import column_count
from rlx.tui.lab.charts import beside_cursor, fitted, with_cursor
from rlx.tui.lab.keys import OWN_LEARNER, PICKING, REVEAL, TAKE_OVER, VIEWS, WATCHING, help_sections
from rlx.tui.lab.panes import DescriptionPane, RunPane, TextPane, checks_lines
from rlx.tui.lab.session import Moment, Session
from rlx.tui.lab.settings import Settings
from rlx.tui.lab.simulator import SimulatorPane

_WIDE, _TALL = 130, 36
"""The least columns for charts beside the problem, and the least rows for charts under the run."""
_RUN_ACTIONS = ("step", "play", "go", "reset", "reveal", "take_over")
"""The actions that switch to the view Run."""
_PANES = {
    "Problem": ("problem",),
    "Run": ("parameters", "run"),
    "Results": ("why", "charts"),
    "Checks": ("checks",),
}


class ExperimentScreen(SteppedPage[Moment]):
    DEFAULT_CSS = """
    ExperimentScreen > #body { height: 1fr; }
    ExperimentScreen > #status { height: 1; }
    ExperimentScreen #main.across { layout: horizontal; }
    ExperimentScreen #problem, ExperimentScreen #checks { width: 1fr; height: 1fr; }
    ExperimentScreen #main.across > #problem { width: 80; }
    ExperimentScreen #run { height: 1fr; }
    """

    def __init__(
        self,
        settings: Settings,
        offer_tours: Callable[[], None],
        keep: Callable[[Settings], None] = lambda _: None,
    ) -> None:
        """`keep` is called with the new settings after each change."""
        super().__init__(speed=10)
        self._session, self._keep, self.action_tours = Session(settings), keep, offer_tours
        self._simulator = SimulatorPane(self._redraw, partial(self.call_later, self.failed))
        self._moment: Moment | None = None
        self._view, self._picking = "Problem", False
        self._lit_parts: Collection[str] = ()
        self._cursors: dict[str, float] = {}
        self._header, self._status = Header(), Pane(self._draw_status, "status")
        self._problem, self._run = DescriptionPane(), RunPane(self._offer_leaf)
        self._why, self._checks = TextPane("why"), Sheet("checks")
        self._charts = ChartGrid(self._place_cursor, least_height=12, fit=self._fit_chart)
        self._results = Vertical(self._why, self._charts)
        self._main = Container(self._problem, self._run, self._checks, self._results, id="main")

    @property
    def experiment(self) -> Experiment:
        return self._session.settings.experiment

    def show(self, settings: Settings, step: int = 0, lit_parts: Collection[str] = ()) -> None:
        """Pause at a step of any experiment, and highlight `lit_parts` of its description."""
        self.playing = self._picking = False
        self._lit_parts = lit_parts
        self.change(partial(self._session.set_picking, False))
        if self._moment is None or settings is not self._session.settings:
            self._apply(settings)
        self.change(partial(self._session.restart, step))

    def body(self) -> ComposeResult:
        yield from (self._header, Horizontal(self.form, self._main, id="body"))
        yield from self.above_status()
        yield self._status

    def above_status(self) -> Sequence[Pane]:
        """The widgets to put above the status line: none here, and the card in a tour."""
        return ()

    def on_mount(self) -> None:
        self.open()

    def open(self) -> None:
        """Show what the screen begins with."""
        self.show(self._session.settings)
        self.action_view("Problem")

    def show_all_parts(self) -> None:
        self._lit_parts = ()
        self.change()

    def on_unmount(self) -> None:
        self._simulator.close()

    def fit(self, window: Size) -> None:
        super().fit(window)
        self._window = window
        self.arrange_panes()

    def arrange_panes(self) -> None:
        """Show the view's own panes, and the results too where there is room for them."""
        super().arrange_panes()
        view, shown = self._view, {*_PANES[self._view]}
        across = view == "Problem" and self._window.width >= _WIDE
        if across:
            shown |= {"why", "charts"}
        elif view == "Run" and self._window.height >= _TALL:
            shown.add("charts")
        if self.focused is self.form or (view != "Problem" and self._window.width >= _WIDE):
            shown.add("parameters")
        if self._simulator.problem is not None and view != "Problem":
            shown = shown - {"charts"} | {"why"}
        if (enlarged := self.enlarged_panes()) is not None:
            shown, across = {*enlarged}, False
        for pane in (self.form, self._problem, self._run, self._checks, self._why, self._charts):
            pane.display = pane.id in shown
        self._results.display = bool(shown & {"why", "charts"})
        self._results.styles.height = "1fr" if "charts" in shown else "auto"
        self._main.set_class(across, "across")
        self._status.redraw()

    @property
    def settled(self) -> bool:
        return super().settled and not self._simulator.running

    def keys(self) -> Sequence[Key]:
        if self._picking:
            return PICKING
        pictures = self._moment.step.pictures if self._moment else ()
        offers = [TAKE_OVER] * (self.experiment is needle.EXPERIMENT)
        offers += [REVEAL] * any(isinstance(picture, Candidates) for picture in pictures)
        return [self._with_hint(key) for key in (*WATCHING[:3], *offers, *WATCHING[3:])]

    def _with_hint(self, key: Key) -> Key:
        """The key, with its hint in the footer changed or removed to match the current view."""
        if self._view == "Run" or key.action not in (*_RUN_ACTIONS, "zoom"):
            return key
        hints = {"n": "run a learner", "u": key.hint, "z": "next chart" * (self._view == "Results")}
        return replace(key, hint=hints.get(key.names[0], ""))

    def perform(self, key: Key) -> None:
        if key.action in _RUN_ACTIONS and self._view != "Run":
            self.action_view("Run")
        elif key.action in ("zoom", "cursor") and not self._charts.display:
            self.action_view("Results")
        super().perform(key)

    def help_sections(self) -> Sequence[tuple[str, str]]:
        task = self._moment.study.task() if self._moment else None
        return help_sections(self._view, self.experiment, task)

    def advance(self, steps: int, stop: Callable[[], bool]) -> bool:
        before = self._session.t
        self._session.go_to(before + steps)
        return steps < 0 or self._session.t > before

    def restart(self) -> None:
        self._session.restart()

    def observe(self) -> Moment:
        return self._session.moment()

    def command(self) -> str:
        return self.experiment.command(self._session.settings.values, self._session.settings.seed)

    def present(self, view: Moment) -> None:
        before, self._moment = self._moment, view
        rebuilt = before is None or before.study is not view.study
        if rebuilt and view.settings is self._session.settings:
            self._simulator.start(stream(view.settings.experiment, view.study))
        if before is None or rebuilt or before.t != view.t:
            self._cursors = dict(view.step.cursors) if view.t else {}
        title = f"The problem: {view.settings.experiment.name}"
        self._problem.describe(title, view.description, self._lit_parts)
        self._run.moment = view
        self._run.redraw()
        self._redraw()

    def leave(self) -> None:
        if self._picking:
            self.action_take_over(False)
        else:
            super().leave()

    def action_view(self, title: str) -> None:
        self._view = title
        self.playing &= title == "Run"
        if self._picking and title != "Run":
            self.action_take_over(False)
        self.set_zoom(None)
        self.set_focus(None)
        self.show_only(None)
        self._redraw()

    def action_parameters(self) -> None:
        self.form.display = True
        super().action_parameters()

    def action_go(self, t: int) -> None:
        self.playing = False
        self.change(partial(self._session.go_to, t))

    def action_reveal(self) -> None:
        self.change(self._session.reveal)

    def action_next_seed(self) -> None:
        self._set(SEED.name, (self._session.settings.seed + 1) % (SEED.high + 1))

    def action_own_learner(self) -> None:
        values = self._session.settings.values
        parse = self.experiment.narrowed("learner", values).parse
        last = str(values["learner"]) * isinstance(values["learner"], OwnLearner)
        about = f"{OWN_LEARNER} This screen's help (?) says what the oracle offers."

        def use(learner: str | OwnLearner) -> None:
            self.action_view("Results")
            self._set("learner", learner)

        self.app.push_screen(Prompt("Your own learner", about, parse, use, last))

    def action_cursor(self, direction: int) -> None:
        self._report()
        chart = self._charts.zoomed or self._charts.charts[0]
        self._place_cursor(chart, beside_cursor(chart, direction))

    def action_export(self) -> None:
        report = self._report()
        if report.done < 1:
            raise InputError("Runs are still coming in; export when they are done.")
        name = f"{self.experiment.name}.csv"
        self.save_as(
            "the results", name, lambda to, force: write_result(report, to, overwrite=force)
        )

    def action_take_over(self, on: bool) -> None:
        self._picking, self.playing = on, False
        self.set_zoom(None)
        self.change(partial(self._session.set_picking, on))

    def action_pick(self) -> None:
        self._play(needle.NeedleGame.pick)

    def action_select(self, columns: int, leaves: int) -> None:
        values = self._session.settings.values
        count = values["A"] ** values["H"]
        stride = count // column_count(count, values["A"], self._run.size.width - 4)
        self._play(lambda game: game.select(game.selected + columns * stride + leaves))

    def update_header(self, sentence: str) -> None:
        views = [
            Tab(str(number), title, title == self._view, partial(self.action_view, title))
            for number, title in enumerate(VIEWS, 1)
        ]
        self._header.set(views, self.ways_out(), sentence)

    def ways_out(self) -> list[Tab]:
        """The tabs at the right of the header."""
        return [Tab("esc", "Lab", False, self.leave), Tab("t", "Tours", False, self.action_tours)]

    def _play(self, move: Callable[[needle.NeedleGame], None]) -> None:
        self.change(lambda: move(self._session.game()))

    def _report(self) -> Report:
        if self._simulator.report is None:
            raise self._simulator.problem or InputError("The first runs are on their way.")
        return self._simulator.report

    def _set(self, name: str, value: Any) -> None:
        before = self._session.settings
        after = before.with_value(name, value)
        moved = [
            f"{k} = {v}" for k, v in after.values.items() if k != name and v != before.values[k]
        ]
        if moved:
            self.say(f"To fit the limits: {', '.join(moved)}.")
        self._apply(after)

    def _apply(self, settings: Settings) -> None:
        self._session.settings = settings
        self._keep(settings)
        self.form.set_fields(settings.fields(self._set))
        self._simulator.stop()
        self._status.redraw()
        self.change()

    def _place_cursor(self, chart: Chart, x: float) -> None:
        self._cursors[chart.x_label] = x
        self._redraw()

    def _redraw(self) -> None:
        """Show the newest results, or what stopped them."""
        report, problem = self._simulator.report, self._simulator.problem
        if report is not None:
            charts = [with_cursor(c, self._cursors.get(c.x_label)) for c in report.charts]
            self._charts.set_charts(charts)
            verdict = (report.verdict, GOOD if report.passed else BAD)
            self._checks.set_lines("Checks and numbers", checks_lines(report), [verdict])
        if problem is not None:
            self._checks.set_lines("Checks and numbers", lambda width: ())
            self._why.set_text("The runs stopped: o tries again", str(problem), is_bad=True)
        elif self._moment is not None:
            self._why.set_text("Why", self._moment.reason)
        self.update_header(self.experiment.headline(self._session.settings.values))
        self.arrange_panes()

    def _fit_chart(self, chart: Chart, width: int, height: int) -> Chart:
        return fitted(chart, width, height, str(self._session.settings.values["learner"]))

    def _offer_leaf(self, cell: Canvas, leaves: range) -> None:
        def clicked(game: needle.NeedleGame) -> None:
            if game.selected in leaves:
                game.pick()
            else:
                game.select(leaves[0])

        if self._picking:
            self._run.clickable(cell, lambda column, row: self._play(clicked))

    def _draw_status(self, canvas: Canvas) -> None:
        moment, report = self._moment, self._simulator.report
        line: list[Span] = []
        if moment is not None and self._view == "Run":
            state = ("the run has ended", MUTED) if moment.is_last else self.play_state()
            line = [(f"t = {moment.t}  ", STRONG), "" if self._picking else state, "  "]
        elif self.enlarged_panes() is not None and not self.has_class("zoomed"):
            line = []
        elif self._view == "Problem":
            line = [("Press n to watch a learner try, or 3 for the results of many runs.  ", MUTED)]
        elif self._view == "Results" and report is not None:
            number, count = (self._charts.zoom or 0) + 1, len(report.charts)
            place = f"Chart {number} of {count}." if self._charts.zoomed else "z enlarges a chart."
            mark = " ▼ marks your parameter." * bool(report.charts[number - 1].marks)
            line = [(f"{place}{mark} Keys , and . move the cursor.  ", MUTED)]
        done = report.done if report else float(self._simulator.problem is not None)
        if done < 1:
            line.append((f"simulating {done:.0%}", WARNING))
        canvas.write(1, 0, line)
