"""The panes of an experiment's screen that hold text and pictures."""

from collections.abc import Callable, Collection

from rlx.lab.pictures import Description
from rlx.lab.report import Report
from rlx.tui.kit.canvas import Canvas, Line
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.sheet import Sheet
from rlx.tui.kit.styles import BAD, GOOD, MUTED, STRONG
from rlx.tui.kit.table import table_lines
from rlx.tui.lab.candidates import Offer
from rlx.tui.lab.illustrations import description_lines, draw_illustrations
from rlx.tui.lab.prose import prose_lines
from rlx.tui.lab.session import Moment

_STEP_ROWS = 2
"""The least rows kept for a step's text, so that the pictures above it do not jump."""
_ROOMY_ROWS = 15
"""From this height on, a run's pane has blank rows around its pictures."""


class DescriptionPane(Sheet):
    """The instance and the learner's task."""

    def __init__(self) -> None:
        super().__init__("problem")

    def describe(self, title: str, description: Description, lit: Collection[str]) -> None:
        def lines(width: int) -> list[Line]:
            return description_lines(description, width, self.size.height - 2, lit)

        self.set_lines(title, lines)


class RunPane(Pane):
    """One step of a run: what the learner does, its pictures, and what just happened."""

    def __init__(self, offer: Offer) -> None:
        super().__init__(id="run")
        self.moment: Moment | None = None
        self._offer = offer

    def draw(self, canvas: Canvas) -> None:
        if (moment := self.moment) is None:
            return
        body = canvas.framed("One run", f"seed {moment.settings.seed}")
        about = prose_lines(moment.about, body.width)
        news = prose_lines(moment.step.text or f"Press n for the first {moment.unit}.", body.width)
        gap = int(body.height >= _ROOMY_ROWS)
        top, bottom = len(about) + gap, body.height - max(len(news), _STEP_ROWS) - gap
        body.write_lines([[(line, MUTED)] for line in about])
        area = body.part(0, top, None, bottom - top)
        used = draw_illustrations(area, moment.step.pictures, self._offer)
        body.write_lines([[(line, STRONG)] for line in news], top + used + gap)


class TextPane(Pane):
    """A paragraph, in a frame that is just tall enough for it."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._title = self._text = ""
        self._is_bad = False

    def set_text(self, title: str, text: str, is_bad: bool = False) -> None:
        self._title, self._text, self._is_bad = title, text, is_bad
        self.on_resize()
        self.redraw()

    def on_resize(self) -> None:
        if self.size.width:
            self.set_height(len(prose_lines(self._text, self.size.width - 4)) + 2)

    def draw(self, canvas: Canvas) -> None:
        body = canvas.framed(self._title)
        for y, line in enumerate(prose_lines(self._text, body.width)):
            body.write(0, y, line, BAD if self._is_bad else None)


def checks_lines(report: Report) -> Callable[[int], list[Line]]:
    """A function from a width to the lines of the table of checks and the table of numbers."""
    checks = dict(report.checks_table())
    checks["result"] = [(word, GOOD if word == "pass" else BAD) for word in checks["result"]]
    figures = report.figures_table()
    return lambda width: [*table_lines(checks, width), "", *table_lines(figures, width)]
