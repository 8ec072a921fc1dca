"""The top of a screen: a row of main tabs, a sentence, and a row of the chosen tab's views."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from rich.style import Style

from rlx.tui.kit.canvas import Canvas, Line, line_width, shortened, wrapped
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.styles import ACCENT, MUTED, SELECTED, STRONG

_CHOSEN_VIEW = ACCENT + Style(underline=True)
_MOST_SENTENCE_ROWS = 2


class Tab(NamedTuple):
    key: str
    label: str
    chosen: bool
    action: Callable[[], None]


class Header(Pane):
    DEFAULT_CSS = "Header { height: 2; }"

    def __init__(self) -> None:
        super().__init__(id="tabs")
        self._tabs: Sequence[Tab] = ()
        self._others: Sequence[Tab] = ()
        self._views: Sequence[Tab] = ()
        self._sentence = ""

    def set(
        self,
        tabs: Sequence[Tab],
        others: Sequence[Tab] = (),
        sentence: str = "",
        views: Sequence[Tab] = (),
    ) -> None:
        """`tabs` stand at the left and `others` at the right. An empty row takes no room."""
        self._tabs, self._others, self._sentence, self._views = tabs, others, sentence, views
        self.on_resize()
        self.redraw()

    def on_resize(self) -> None:
        if self.is_attached:
            rows = len(self._sentence_lines(self.app.size.width))
            self.set_height(1 + rows + bool(self._views))

    def draw(self, canvas: Canvas) -> None:
        x = canvas.write(1, 0, "rlx", STRONG) + (2 if canvas.width >= 72 else 1)
        for tab in self._tabs:
            x = self._draw_tab(canvas, x, 0, tab, _place_line(tab))
        x = canvas.width - sum(line_width(_place_line(tab)) for tab in self._others)
        for tab in self._others:
            x = self._draw_tab(canvas, x, 0, tab, _place_line(tab))
        lines = self._sentence_lines(canvas.width)
        canvas.part(1, 1).write_lines(lines)
        x, y = 1, 1 + len(lines)
        for tab in self._views:
            style = _CHOSEN_VIEW if tab.chosen else MUTED
            x = self._draw_tab(canvas, x, y, tab, [(tab.label, style)]) + 3
        chosen = [index for index, tab in enumerate(self._views) if tab.chosen]
        if chosen and (following := self._views[(chosen[0] + 1) % len(self._views)]).key:
            hint: Line = [
                ("press ", MUTED),
                (following.key, ACCENT),
                (f" for {following.label} ", MUTED),
            ]
            if x + line_width(hint) <= canvas.width:
                self._draw_tab(canvas, canvas.width - line_width(hint), y, following, hint)

    def _sentence_lines(self, width: int) -> list[Line]:
        if not self._sentence:
            return []
        # The 12 spare columns allow for a word that wrapping moves to the next row.
        longest = _MOST_SENTENCE_ROWS * (width - 2) - 12
        return wrapped(shortened(self._sentence, longest), width - 2)[:_MOST_SENTENCE_ROWS]

    def _draw_tab(self, canvas: Canvas, x: int, y: int, tab: Tab, line: Line) -> int:
        self.clickable(canvas.part(x, y, line_width(line), 1), partial(_clicked, tab))
        return canvas.write(x, y, line)


def _place_line(tab: Tab) -> Line:
    key = f" {tab.key}" if tab.key else ""
    if tab.chosen:
        return [(f"{key} {tab.label} ", ACCENT + SELECTED)]
    return [(key, ACCENT), f" {tab.label} "]


def _clicked(tab: Tab, column: int, row: int) -> None:
    tab.action()
