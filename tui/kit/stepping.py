"""A page that steps something forward and back, and plays it at a chosen speed."""

import math
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from rlx.solvers.support.errors import InputError
from rlx.solvers.support.progress import Cancelled
from rlx.tui.hooks.terminal import TerminalDriver
from rlx.tui.kit.canvas import Span
from rlx.tui.kit.charts import ChartGrid
from rlx.tui.kit.command_sheet import CommandSheet
from rlx.tui.kit.form import Form
from rlx.tui.kit.keys import PAGE_KEYS, STEP_KEYS, Key
from rlx.tui.kit.numbers import Precision
from rlx.tui.kit.page import Page
from rlx.tui.kit.styles import GOOD, MUTED

Observed = TypeVar("Observed")

SPEEDS = (1, 3, 10, 30, 100, 300, 1000, 3000, math.inf)
"""In steps a second."""
FRAME_SECONDS = 0.1
"""Play draws at most ten frames a second, and takes as many steps in each as its speed needs."""


class SteppedPage(Page, Generic[Observed]):
    """A page that steps and plays a run.

    Only the worker thread touches the run, in the methods marked "Worker:". Widgets see only what
    `observe` returns.
    """

    KEYS: ClassVar[tuple[Key, ...]] = STEP_KEYS + PAGE_KEYS

    def __init__(self, speed: float = 30) -> None:
        super().__init__()
        self.form = Form()
        self.playing = False
        self.speed = speed
        self._observing = False
        """Whether a redraw is already on its way, so that another change need not ask for one."""
        self._in_frame = False
        """Whether play's next batch of steps is scheduled or under way."""
        self._last_frame_time = 0.0
        self._interrupted = False
        """Whether a key has come since that batch began, which then ends early."""

    def advance(self, steps: int, stop: Callable[[], bool]) -> bool:
        """Worker: move by `steps`, or fewer once `stop()` is true. False at the end of the run."""
        raise NotImplementedError

    def restart(self) -> None:
        """Worker: go back to the start."""
        raise NotImplementedError

    def observe(self) -> Observed:
        """Worker: everything that the widgets need, in objects that later steps leave alone."""
        raise NotImplementedError

    def present(self, view: Observed) -> None:
        """Event loop: hand the view to the widgets."""
        raise NotImplementedError

    def command(self) -> str:
        """Worker: the command line that repeats this run."""
        raise NotImplementedError

    def chart_grid(self) -> ChartGrid | None:
        """The charts on show."""
        return next(iter(self.query(ChartGrid)), None)

    def enlarged_panes(self) -> Collection[str] | None:
        """The panes that fill the page: also a zoomed chart, and the form while it is edited."""
        panes, grid = super().enlarged_panes(), self.chart_grid()
        if grid is not None and grid.zoom is not None and grid.id not in (panes or ()):
            panes = [str(grid.id)]
        if panes is not None and self.focused is self.form:
            panes = [*panes, str(self.form.id)]
        return panes

    def set_focus(self, *arguments: Any, **options: Any) -> None:
        was_editing = self.focused is self.form
        super().set_focus(*arguments, **options)
        if was_editing != (self.focused is self.form):
            self.arrange_panes()

    def play_state(self) -> Span:
        pace = "max" if math.isinf(self.speed) else f"{self.speed:g}/s"
        return (f"playing {pace}", GOOD) if self.playing else ("paused", MUTED)

    @property
    def settled(self) -> bool:
        """Whether the screen shows the outcome of every key so far."""
        return not (self.worker.pending or self._observing)

    def change(self, job: Callable[[], str | None] = lambda: None) -> None:
        """Run `job` on the worker, show its message if it has one, and redraw."""
        self._interrupted = True
        self.work(job, self._changed)

    def present_early(self, seconds: float) -> None:
        """Wait up to `seconds` for the jobs so far, so that the first frame shows their result."""
        updates: list[Callable[[], None]] = []
        deadline = time.monotonic() + seconds

        def observe() -> None:
            if time.monotonic() < deadline:
                updates.append(self._observed())

        self.work(observe)
        self.worker.wait(seconds)
        if updates:
            self.guarded(updates[0])

    def failed(self, error: BaseException) -> None:
        super().failed(error)
        self.playing = self._in_frame = self._observing = False
        self._changed(None)

    def press(self, key: str, text: str) -> None:
        self._interrupted = True
        super().press(key, text)

    def on_screen_suspend(self) -> None:
        if isinstance(self.app.screen, Page):
            self.playing = False

    def action_step(self, steps: int) -> None:
        def move() -> str | None:
            return None if self.advance(steps, lambda: False) else "The run ends here."

        self.playing = False
        self.change(move)

    def action_play(self) -> None:
        self.playing = not self.playing
        self._last_frame_time = time.monotonic() - 1 / self.speed
        self.change()

    def action_speed(self, direction: int) -> None:
        self.speed = SPEEDS[max(0, min(SPEEDS.index(self.speed) + direction, len(SPEEDS) - 1))]
        if not self.playing:
            rate = (
                "As fast as possible" if math.isinf(self.speed) else f"{self.speed} steps a second"
            )
            self.say(f"{rate}; space plays.")
        self.change()

    def action_reset(self) -> None:
        self.playing = False
        self.change(self.restart)

    def action_toggle_digits(self) -> None:
        Precision.is_full = not Precision.is_full
        self.change()

    def action_parameters(self) -> None:
        self.set_focus(None if self.focused is self.form else self.form)

    def action_zoom(self) -> None:
        grid = self._required_charts()
        following = 0 if grid.zoom is None else grid.zoom + 1
        self.set_zoom(following if following < len(grid.charts) else None)

    def set_zoom(self, index: int | None) -> None:
        if (grid := self.chart_grid()) is not None and grid.zoom != index:
            grid.zoom = index
            self.set_focus(None)
            self.set_class(index is not None, "zoomed")
            self.arrange_panes()
            grid.redraw()

    def action_back(self) -> None:
        if self.has_class("zoomed") and self.worker.activity is None and self.focused is None:
            self.set_zoom(None)
        else:
            super().action_back()

    def action_copy_command(self) -> None:
        def show(command: str) -> None:
            self.app.copy_to_clipboard(command)
            self.app.push_screen(CommandSheet(command))

        self.work(self.command, show)

    def action_save_figure(self) -> None:
        from rlx.export.figure import save_figure

        grid = self._required_charts()
        charts = [grid.zoomed] if grid.zoomed else list(grid.charts)
        what = charts[0].title if grid.zoomed else "all charts (zoom in to save one)"
        self.save_as(what, "rlx.pdf", lambda path, force: save_figure(charts, path, force))

    def _required_charts(self) -> ChartGrid:
        grid = self.chart_grid()
        if grid is None or not grid.charts:
            raise InputError("There is no chart here.")
        return grid

    def _changed(self, message: str | None) -> None:
        if message:
            self.say(message)
        if not self._observing:
            self._observing = True
            self.work(self._observed, self._show)

    def _observed(self) -> Callable[[], None]:
        try:
            return partial(self.present, self.observe())
        except (Exception, Cancelled) as error:
            # `failed` would observe again, and so repeat the error for ever.
            return partial(self.show_failure, error)

    def show_failure(self, error: BaseException) -> None:
        self.playing = False
        super().show_failure(error)

    def _show(self, update: Callable[[], None]) -> None:
        self.guarded(update)
        self._observing = False
        self._keep_playing()

    def _keep_playing(self) -> None:
        if self.playing and not self._in_frame:
            self._in_frame = True
            self.call_after_refresh(self._play_frame)

    def _play_frame(self) -> None:
        now = time.monotonic()
        wait = self._last_frame_time + max(FRAME_SECONDS, 1 / self.speed) - now
        if not self.playing:
            self._in_frame = False
        elif math.isfinite(self.speed) and wait > 0:
            self.set_timer(min(wait, FRAME_SECONDS), self._play_frame)
        else:
            steps = round(min(self.speed * min(now - self._last_frame_time, 1), 10**9))
            self._last_frame_time, self._interrupted = now, False

            def stop() -> bool:
                return self._interrupted or time.monotonic() > now + FRAME_SECONDS

            self.work(lambda: self.advance(max(steps, 1), stop), self._played)

    def _played(self, more: bool) -> None:
        self.playing &= more
        self._in_frame = False
        terminal = TerminalDriver.of(self.app)
        if self.playing and terminal and not terminal.is_clear:
            self._keep_playing()
        else:
            self._changed(None)
