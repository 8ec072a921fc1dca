"""Small windows that ask for a line, offer a list, or show a text."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.geometry import Offset

from rlx.solvers.support.errors import RlxError
from rlx.tui.kit.base_screen import BaseScreen
from rlx.tui.kit.canvas import Canvas, Line, Span, line_width, wrapped
from rlx.tui.kit.entry import Entry
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.scrolling import moved, window
from rlx.tui.kit.sheet import Sheet
from rlx.tui.kit.styles import ACCENT, BAD, MUTED, SELECTED

T = TypeVar("T")

ESC_CLOSES: Line = [("esc", ACCENT), (" closes", MUTED)]
_DESCRIPTION_ROWS = 3
"""The rows kept under a list to show the selected description, if it is too long for its row."""


class Dialog(BaseScreen):
    """A window over the current page, which Escape or a click outside closes."""

    DEFAULT_CSS = """
    Dialog:ansi { align: center middle; background: transparent; }
    Dialog > Pane { width: 100%; max-width: 82; height: 100%; max-height: 10;
                       padding: 1; background: ansi_default; }
    """

    def __init__(self, picture: Pane) -> None:
        super().__init__()
        self.picture = picture
        picture.emphasis = True

    def compose(self) -> ComposeResult:
        yield self.picture

    def handle(self, key: str, text: str) -> None:
        raise NotImplementedError

    def press(self, key: str, text: str) -> None:
        if key == "escape":
            self.close()
        else:
            self.handle(key, text)
            self.picture.redraw()

    def click(self, place: Offset) -> None:
        if self.picture.region.contains_point(place):
            self.picture.click(place)
        else:
            self.close()

    def key_on_click(self, part: Canvas, key: str) -> None:
        """While drawing: have a click on `part` press that key."""
        self.picture.clickable(part, lambda column, row: self.press(key, ""))

    def close(self) -> None:
        if self.app.screen is self:
            self.app.pop_screen()


class TypingDialog(Dialog):
    """A heading, a line to type in, and below them what `draw` shows.

    `verb` says what Enter does, as in `picks`.
    """

    DEFAULT_CSS = "TypingDialog Entry { margin: 1 2 0 4; }"

    def __init__(self, heading: str, verb: str, text: str = "") -> None:
        super().__init__(Pane(self._draw_all))
        self.verb = verb
        self._heading, self.entry = heading, Entry(text)
        self.entry.select_all()

    def compose(self) -> ComposeResult:
        with self.picture:
            yield self.entry

    def draw(self, canvas: Canvas) -> None:
        raise NotImplementedError

    def _draw_all(self, canvas: Canvas) -> None:
        body = canvas.inside()
        body.write(0, 0, "›", ACCENT)
        self.draw(body.part(0, 1))
        enter: list[Span] = [("enter", ACCENT), (f" {self.verb}   ", MUTED)]
        escape: list[Span] = [("esc", ACCENT), (" cancels", MUTED)]
        canvas.framed(self._heading, foot=enter + escape)
        x = canvas.width - 2 - line_width(enter + escape)
        for key, hint in (("enter", enter), ("escape", escape)):
            self.key_on_click(canvas.part(x, canvas.height - 1, line_width(hint)), key)
            x += line_width(hint)


class Prompt(TypingDialog, Generic[T]):
    """Asks for a line, which `parse` checks as it is typed."""

    def __init__(
        self,
        heading: str,
        explanation: str,
        parse: Callable[[str], T],
        then: Callable[[T], None],
        suggestion: str = "",
    ) -> None:
        super().__init__(heading, "accepts", suggestion)
        self._explanation, self._parse, self._then = explanation, parse, then
        self._problem = ""

    def draw(self, canvas: Canvas) -> None:
        problem = wrapped(self._problem, canvas.width, BAD) if self._problem else [""]
        canvas.write_lines([*problem, *wrapped(self._explanation, canvas.width, MUTED)])

    def handle(self, key: str, text: str) -> None:
        self.entry.press(key, text)
        try:
            value = self._parse(self.entry.value.strip())
        except RlxError as error:
            self._problem = str(error) if self.entry.value or key == "enter" else ""
            return
        self._problem = ""
        if key == "enter":
            self.close()
            self._then(value)


class Chooser(TypingDialog, Generic[T]):
    """A list of (name, description, value) that narrows as the user types."""

    DEFAULT_CSS = "Chooser > Pane { max-height: 24; }"

    def __init__(
        self,
        heading: str,
        options: Sequence[tuple[str, str, T]],
        then: Callable[[T], None],
        selected: int = 0,
    ) -> None:
        super().__init__(heading, "picks")
        self.entry.placeholder = " type to search"
        self.options, self._then, self.selected = options, then, selected
        if options:
            self.picture.styles.max_height = min(len(options) + 8, 24)
            names = max(line_width(name) for name, _, _ in options)
            descriptions = max(line_width(text) for _, text, _ in options)
            self.picture.styles.max_width = max(names + descriptions + 10, 82)

    def matches(self) -> Sequence[tuple[str, str, T]]:
        typed = self.entry.value.casefold()
        found = [
            option
            for option in self.options
            if all(
                word in f"{option[0]} {option[1]}".casefold()
                for word in typed.replace("-", " ").split()
            )
        ]
        return sorted(found, key=lambda option: not option[0].casefold().startswith(typed))

    def draw(self, canvas: Canvas) -> None:
        matches = self.matches()
        if not matches:
            canvas.write(2, 0, "Nothing matches.", MUTED)
            return
        list_rows = canvas.height - _DESCRIPTION_ROWS
        shown = window(self.selected, len(matches), list_rows - (len(matches) > list_rows))
        x, below = 2, len(matches) - shown.stop
        for arrow, hidden, key in (("↑", shown.start, "pageup"), ("↓", below, "pagedown")):
            if hidden:
                self.key_on_click(canvas.part(x, len(shown), None, 1), key)
                x = canvas.write(x, len(shown), [(arrow, ACCENT), (f" {hidden} more   ", MUTED)])
        width = max(line_width(matches[index][0]) for index in shown)
        for y, index in enumerate(shown):
            name, description, value = matches[index]
            row = canvas.part(0, y, None, 1)
            row.write(2, 0, name)
            row.write(width + 4, 0, description, None if index == self.selected else MUTED)
            if index == self.selected:
                row.restyle(SELECTED)
            self.picture.clickable(row, partial(self._clicked, value))
        description = matches[self.selected][1]
        if width + 4 + line_width(description) > canvas.width:
            lines = wrapped(description, canvas.width)[:_DESCRIPTION_ROWS]
            canvas.write_lines(lines, canvas.height - len(lines))

    def handle(self, key: str, text: str) -> None:
        matches = self.matches()
        if (index := moved(key, self.selected, len(matches), 10)) is not None:
            self.selected = index
        elif key == "enter" and matches:
            self.pick(matches[self.selected][2])
        elif self.entry.press(key, text):
            self.selected = 0

    def pick(self, value: T) -> None:
        self.close()
        self._then(value)

    def on_mouse_scroll_down(self) -> None:
        self.press("down", "")

    def on_mouse_scroll_up(self) -> None:
        self.press("up", "")

    def _clicked(self, value: T, column: int, row: int) -> None:
        self.pick(value)


class TextDialog(Dialog):
    """A text to scroll through; `lines` lays it out for a width."""

    DEFAULT_CSS = "TextDialog > Pane { max-width: 96; max-height: 100%; padding: 0 1; }"

    def __init__(self, heading: str, lines: Callable[[int], Sequence[Line]]) -> None:
        self._sheet = Sheet()
        super().__init__(self._sheet)
        self._sheet.set_lines(heading, lines, ESC_CLOSES)
        self.focused = self._sheet

    def click(self, place: Offset) -> None:
        if place.y == self.picture.region.y:  # The row that says "esc closes".
            self.close()
        else:
            super().click(place)

    def handle(self, key: str, text: str) -> None:
        if key == "enter" or text in ("q", "?"):
            self.close()
        else:
            self._sheet.press({"space": "pagedown", "j": "down", "k": "up"}.get(key, key), text)
