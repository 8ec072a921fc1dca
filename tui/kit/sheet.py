"""A framed pane of text that scrolls when it is too long."""

from collections.abc import Callable, Sequence

from rlx.tui.kit.canvas import Canvas, Line
from rlx.tui.kit.pane import Control
from rlx.tui.kit.scrolling import moved
from rlx.tui.kit.styles import ACCENT, MUTED


class Sheet(Control):
    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._title = ""
        self._note: Line = ""
        self._foot: Line = ""
        self._lines: Callable[[int], Sequence[Line]] = lambda width: ()
        self._top = self._last_top = 0

    def set_lines(
        self, title: str, lines: Callable[[int], Sequence[Line]], note: Line = "", foot: Line = ""
    ) -> None:
        """`lines` lays the text out for a width."""
        self._title, self._lines, self._note, self._foot = title, lines, note, foot
        self.redraw()

    def draw(self, canvas: Canvas) -> None:
        body = canvas.inside()
        lines = self._lines(body.width)
        self._last_top = max(0, len(lines) - body.height)
        self._top = min(self._top, self._last_top)
        body.write_lines(lines[self._top :])
        foot = self._foot
        if self._top < self._last_top:
            foot = [("↓" if self.active else "tab ↓", ACCENT), (" more", MUTED)]
            bottom = canvas.part(0, canvas.height - 1)
            self.clickable(bottom, lambda column, row: self._scroll("pagedown"))
        canvas.framed(self._title, self._note, foot)

    def allow_focus(self) -> bool:
        return self._last_top > 0

    def press(self, key: str, text: str) -> bool:
        return self._scroll(key) or key in ("up", "down")

    def hints(self) -> Sequence[tuple[str, str]]:
        return ("↑↓", "scroll"), ("esc", "done")

    def _scroll(self, key: str) -> bool:
        top = moved(key, self._top, self._last_top + 1, self.size.height - 3)
        if top is not None:
            self._top = top
            self.redraw()
        return top is not None
