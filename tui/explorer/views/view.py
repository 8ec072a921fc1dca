"""The base class of the views, each of which fills the explorer with its own panes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, TypeVar

from textual.widget import Widget

from rlx.drawing.policy import DrawnPolicy, StateValues
from rlx.exploration.exploration import Exploration
from rlx.export.chart import Chart
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Parameter, Values
from rlx.tui.explorer.model_fields import label_of
from rlx.tui.explorer.page import ExplorerPage, Update
from rlx.tui.kit.canvas import Line
from rlx.tui.kit.charts import ChartGrid
from rlx.tui.kit.form import Field
from rlx.tui.kit.keys import Key
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.worker import Worker

T = TypeVar("T")


class View(Widget):
    """One screenful of panes.

    The screen sets its CSS classes: `wide` in a wide window, `short` in a window with few rows, and
    `narrow` when it shares a window that is not wide with the form of parameters.
    """

    DEFAULT_CSS = "View { width: 1fr; height: 100%; display: none; }"
    TITLE: ClassVar[str]
    HELP: ClassVar[str]
    """The explanation of this view, which is the first section of help."""
    NEEDS_RUN: ClassVar[bool] = True
    SIDEBAR: tuple[str, ...] = ()
    """Which of the panes Settings, Instance, Method and Progress always stand at its left."""
    KEYS: ClassVar[tuple[Key, ...]] = ()
    PARAMETERS: ClassVar[tuple[Parameter, ...]] = ()
    """The view's own settings, in the pane Settings."""

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__()
        self.page = page
        self.settings: Values = {each.name: each.default for each in self.PARAMETERS}
        self.charts: ChartGrid | None = None
        self.status: Line = ""
        """The status line of a view that shows no run."""
        self.background_worker = Worker(partial(self.call_later, self._failed), self.progressed)
        """Runs side work: the view's slow jobs, which should not hold up stepping."""
        self._unfinished: Callable[[], None] | None = None

    def observe(self, exploration: Exploration) -> Update:
        """On the worker thread: compute what the view shows; return a function that displays it."""
        raise NotImplementedError

    @classmethod
    def charts_of(cls, exploration: Exploration) -> list[Chart]:
        """The charts that a tour may name, in the order in which z shows them."""
        return []

    def command(self, exploration: Exploration) -> str:
        """Worker: the command line that repeats what the view shows."""
        return exploration.command()

    def parameters(self, exploration: Exploration) -> Sequence[Parameter]:
        """The view's settings that apply to this exploration."""
        return self.PARAMETERS

    def offered_settings(self, exploration: Exploration) -> Values:
        """The value of each of `parameters`: what the user has set, or else its default."""
        offered = self.parameters(exploration)
        return {each.name: self.settings.get(each.name, each.default) for each in offered}

    def fields(self, exploration: Exploration) -> list[Field]:
        return [
            Field(
                each,
                self.settings.get(each.name, each.default),
                partial(self.set_setting, each.name),
                heading="" if index else "Settings",
                label=label_of(each),
            )
            for index, each in enumerate(self.parameters(exploration))
        ]

    def set_setting(self, name: str, value: Any) -> None:
        self.settings = self.settings | {name: value}
        self.page.change()

    def set_shown(self, shown: bool) -> None:
        """Show or hide the view. Hiding cancels its side work, since no key could cancel it then,
        and showing starts unfinished side work again."""
        if shown != self.display or not self.background_worker.pending:
            self.display = shown
            self._restart_side_work()

    def on_mount(self) -> None:
        if self.display:
            self.page.enter_view()
            self.page.arrange_panes()

    def entered(self) -> None:
        """Called when the view comes to the front."""

    def progressed(self) -> None:
        """Called as side work reports or ends."""

    def in_background(self, job: Callable[[], T], then: Callable[[T], None]) -> None:
        """Run `job` as side work, cancelling any earlier one, and pass its result to `then`."""

        def finish(result: T) -> None:
            if self._unfinished is start:
                self._unfinished = None
                then(result)

        start = partial(
            self.background_worker.submit, job, partial(self.call_later, self.page.guarded, finish)
        )
        self._unfinished = start
        self._restart_side_work()

    def on_unmount(self) -> None:
        self.background_worker.close()

    def jump_to(self, chart: Chart, x: float) -> None:
        """Go to step `x` after a click on a chart, if that chart's x axis is the step t."""
        if chart.x_label == "t":
            self.page.playing = False
            self.page.navigation.go_to(round(x))

    def show_policy(
        self,
        picture: Pane,
        title: str,
        model: Model,
        policy: Floats,
        visits: Floats,
        target: Floats | None = None,
        *,
        tried: Floats | None = None,
        shades: tuple[StateValues, ...] = (),
    ) -> None:
        """Draw a policy in `picture`. The arrays are as in `DrawnPolicy`, and cover all stages."""
        drawn = DrawnPolicy(model, policy, visits, target, tried, shades)
        self.page.drawing.present(self, picture, title, drawn)

    def _restart_side_work(self) -> None:
        self.background_worker.cancel()
        if self.display and self._unfinished is not None:
            self._unfinished()

    def _failed(self, error: BaseException) -> None:
        if isinstance(error, Exception):
            self.page.show_failure(error)
