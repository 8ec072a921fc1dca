"""A pane of text that scrolls when it is too long."""

from collections.abc import Callable, Sequence

from rlx.tui.kit.canvas import Canvas, Line
from rlx.tui.kit.picture import Control
from rlx.tui.kit.scrolling import moved
from rlx.tui.kit.styles import ACCENT, MUTED, STRONG


class Sheet(Control):
    def __init__(self, id: str | None = None, classes: str = "aside") -> None:
        super().__init__(id=id, classes=classes)
        self._heading = ""
        self._lines: Callable[[int], Sequence[Line]] = lambda width: ()
        self._top, self._positions = 0, 1

    def set_lines(self, heading: str, lines: Callable[[int], Sequence[Line]]) -> None:
        """`lines` lays the text out for a width."""
        self._heading, self._lines = heading, lines
        self.redraw()

    def draw(self, canvas: Canvas) -> None:
        lines = self._lines(canvas.width)
        self._positions = max(1, len(lines) - canvas.height + 2)
        self._top = min(self._top, self._positions - 1)
        hint = ("↑↓ scroll" if self.active else "tab to scroll") if self._positions > 1 else ""
        body = canvas.titled(
            self._heading, hint and [(hint, MUTED)], ACCENT if self.active else STRONG
        )
        body.write_lines(lines[self._top :])

    def allow_focus(self) -> bool:
        return self._positions > 1

    def press(self, key: str, text: str) -> bool:
        top = moved(key, self._top, self._positions, self.size.height - 2)
        if top is not None:
            self._top = top
            self.redraw()
        return top is not None

    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("↑↓", "scroll"), ("esc", "done"), ("n", "step")

    def on_mouse_scroll_down(self) -> None:
        self.press("down", "")

    def on_mouse_scroll_up(self) -> None:
        self.press("up", "")
