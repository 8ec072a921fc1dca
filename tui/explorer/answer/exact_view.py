"""The base of the views that show no run, and compute what they show in the background."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from rlx.drawing.arrangements import best_arrangement, has_arrows
from rlx.drawing.policy import DrawnPolicy, StateValues
from rlx.drawing.shading import NONE, VALUE, VISITS, value_meaning
from rlx.export.text import Section, percent
from rlx.solvers.support.errors import RlxError
from rlx.solving.result import PolicyResult
from rlx.solving.solution import Solution
from rlx.tui.explorer.page import ExplorerPage
from rlx.tui.explorer.views.view import View
from rlx.tui.kit.canvas import Canvas, Line, wrapped
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.sheet import Sheet
from rlx.tui.kit.styles import MUTED, PLAIN, STRONG
from rlx.tui.kit.table import table_lines

T = TypeVar("T")

_NOTICE_DELAY = 0.2
"""In seconds. Quicker work replaces the last result directly, so that the panes do not blink."""


class ExactView(View):
    """A view of exact results. Until it has one, a notice that says why replaces its panes."""

    NEEDS_RUN = False
    DEFAULT_CSS = """
    ExactView > #notice { display: none; height: 100%; width: 100%; }
    ExactView.waiting > #notice { display: block; }
    ExactView.waiting > .panes { display: none; }
    """

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__(page)
        self.notice, self.drawing = Sheet("notice"), Pane(id="policy")
        self._pending_task = ""
        """What is being worked out, until it is done."""
        self.add_class("waiting")

    def work_out(
        self, task: str, job: Callable[[], T], then: Callable[[T], None], is_extra: bool = False
    ) -> None:
        """Run `job` in the background, and pass its result to `then`. `task` names it meanwhile.

        If the job raises an `RlxError`, the message replaces the panes. With `is_extra` the panes
        stay, and the page shows the message instead.
        """

        def attempt() -> Callable[[], None]:
            try:
                return partial(then, job())
            except RlxError as error:
                return partial(self.page.say if is_extra else self.explain, str(error))

        def finish(outcome: Callable[[], None]) -> None:
            self._pending_task = ""
            outcome()
            self.page.change()

        self._pending_task = task
        self.in_background(attempt, finish)
        self.notice.set_lines(task, self._progress_lines)
        self.set_timer(_NOTICE_DELAY, lambda: self._wait() if self._pending_task else None)

    def explain(self, reason: str) -> None:
        """Say why there is nothing to show."""
        self.notice.set_lines(
            "Nothing to show here", partial(wrapped, reason), foot="p edits the problem"
        )
        self._wait()

    def show_panes(self) -> None:
        if self.has_class("waiting") and not (
            self._pending_task and self.background_worker.pending
        ):
            self.remove_class("waiting")

    def progressed(self) -> None:
        self.notice.redraw()
        if self._pending_task and not self.background_worker.pending:
            self.page.change()  # If Esc has stopped extra work, the panes come back.

    def show_solution(self, title: str, best: Solution | str) -> None:
        """Draw an optimum or the likeliest of the policies that it draws from, or say why not."""
        if isinstance(best, str) or best.status == "supremum":
            reason = best if isinstance(best, str) else best.remark
            self.page.drawing.withdraw()
            self.drawing.show(partial(_draw_text, title, reason))
            return
        (weight, _), *others = best.mixed.parts
        title += f": 1 of {len(others) + 1} policies, with chance {percent(weight)}" * bool(others)
        self.page.drawing.present(self, self.drawing, title, drawn_policy(best))

    def _wait(self) -> None:
        self.status = ""
        self.add_class("waiting")
        self.page.refresh_footer()

    def _progress_lines(self, width: int) -> list[Line]:
        text = "Stopped. Open this view again to go on."
        if self.background_worker.pending:
            task, fraction = self.background_worker.activity or (self._pending_task, None)
            text = f"{task}{'…' if fraction is None else f' {fraction:.0%}'} Esc stops it."
        return wrapped(text, width, MUTED)


def drawn_policy(
    result: PolicyResult, *shades: StateValues, with_values: bool = False
) -> DrawnPolicy:
    """A result's policy, or its first, ready to draw. `with_values` may need an evaluation.

    A map whose actions are not arrows has no shade at first, so that the actions colour it.
    """
    model, followed = result.model, result.mixed.parts[0][1]
    arrangement = best_arrangement(model)
    first = VALUE if with_values and not model.criterion.is_rate else VISITS
    if shades:
        first = shades[0].name
    elif arrangement.kind == "map" and not has_arrows(model, arrangement):
        first = NONE
    if with_values:
        shades += (StateValues(VALUE, value_meaning(model), result.values),)
    return DrawnPolicy(
        model, followed.policy, followed.finite_visits, shades=shades, first_shade=first
    )


def section_lines(sections: Iterable[Section], spaced: bool, width: int) -> list[Line]:
    """The sections as lines, with the first in bold. `spaced` puts blank lines between them."""
    lines: list[Line] = []
    for index, section in enumerate(sections):
        lines += [""] * bool(spaced and index)
        lines += wrapped(section.text, width, PLAIN if index else STRONG) if section.text else []
        lines += table_lines(section.table or {}, width)
    return lines


def _draw_text(title: str, text: str, canvas: Canvas) -> None:
    body = canvas.framed(title)
    body.write_lines(wrapped(text, body.width))
