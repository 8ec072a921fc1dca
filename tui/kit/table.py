"""Tables on the screen: as lines of text, and as a pane with a cursor."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from rlx.export.text import DIGITS, Numeral, cell_text
from rlx.tui.kit.canvas import Canvas, Line, Span, line_width, shortened, tabulated, wrapped
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.pane import Control
from rlx.tui.kit.scrolling import moved, window
from rlx.tui.kit.styles import MUTED, SELECTED

Columns = Mapping[str, Any]
"""Equally long columns by heading. A cell is a number, a text, or a text with its style."""

_LAYOUTS = ((DIGITS, 3), (DIGITS, 2), (3, 2), (3, 1))
"""The digits and the gap between columns, from the most generous to the tightest."""
_SHORTEST_TEXT = 6
"""A label is not cut shorter than this to make a table fit."""


def table_lines(
    table: Columns, width: int, rows: range | None = None, least_width: int = 0
) -> list[Line]:
    """The heading and then the rows, with words to the left and numbers to the right.

    A table that is too wide loses a digit and some spacing, and then the ends of long labels.
    """
    if not table:
        return []
    columns = [[each[i] for i in rows or range(len(each))] for each in table.values()]
    align = "".join(">" if any(map(_is_number, column)) else "<" for column in columns)

    def laid_out(digits: int, gap: int, longest: int) -> list[Line]:
        cells = [[_span(x, digits, longest) for x in row] for row in zip(*columns, strict=True)]
        return tabulated(
            [[(heading.strip(), MUTED) for heading in table], *cells], align, gap, least_width
        )

    tighter = ((*_LAYOUTS[-1], longest) for longest in range(width - 4, _SHORTEST_TEXT - 1, -2))
    for layout in (*((digits, gap, width) for digits, gap in _LAYOUTS), *tighter):
        lines = laid_out(*layout)
        if max(map(line_width, lines)) <= width:
            break
    return lines


def _is_number(cell: Any) -> bool:
    cell = cell[0] if isinstance(cell, tuple) else cell
    return isinstance(cell, Real | Numeral) and not isinstance(cell, bool)


def _span(cell: Any, digits: int, longest: int) -> Span:
    value = cell[0] if isinstance(cell, tuple) else cell
    if isinstance(value, float | np.floating):
        # In a tight table the 0 of 0.312 counts as a digit, so that numbers are equally wide.
        text = readable(
            float(value), digits=digits - int(digits < DIGITS and abs(float(value)) < 1)
        )
    else:
        text = cell_text(value) if _is_number(value) else shortened(cell_text(value), longest)
    return (text, cell[1]) if isinstance(cell, tuple) else text


class TablePane(Control):
    """A framed table with a cursor. Only the rows on show are read, so it may be very long."""

    def __init__(
        self,
        id: str | None = None,
        moved: Callable[[int], None] | None = None,
        chosen: Callable[[int], None] | None = None,
    ) -> None:
        """`moved` gets the row that the user moves to, and `chosen` the row on which they press
        Enter or click again. With `moved`, the cursor also shows while the pane has no focus."""
        super().__init__(id=id)
        self._moved, self._chosen = moved, chosen
        self._table: Columns = {}
        self._title = self._empty = ""
        self._note: Line = ""
        self._foot: Line = ""
        self._cursor = 0

    @property
    def row_count(self) -> int:
        return len(next(iter(self._table.values()), ()))

    @property
    def cursor(self) -> int:
        return max(0, min(self._cursor, self.row_count - 1))

    @cursor.setter
    def cursor(self, row: int) -> None:
        if row != self._cursor:
            self._cursor = row
            self.redraw()

    def set_table(
        self, title: str, table: Columns, note: Line = "", foot: Line = "", empty: str = ""
    ) -> None:
        """`empty` is shown in place of a table without rows."""
        self._title, self._table = title, table
        self._note, self._foot, self._empty = note, foot, empty
        self.redraw()

    def allow_focus(self) -> bool:
        return self.row_count > 0

    def hints(self) -> Sequence[tuple[str, str]]:
        return ("↑↓", "move"), *[("enter", "choose")] * bool(self._chosen), ("esc", "done")

    def draw(self, canvas: Canvas) -> None:
        body, count = canvas.inside(), self.row_count
        shown = window(self.cursor, count, body.height - 1)
        place = f"row {self.cursor + 1:,} of {count:,}" if len(shown) < count else ""
        canvas.framed(self._title, self._note, self._foot or place)
        if not shown:
            body.write_lines(wrapped(self._empty, body.width, MUTED))
            return
        heading, *lines = table_lines(self._table, body.width, shown)
        body.write(0, 0, heading)
        for y, (row, line) in enumerate(zip(shown, lines, strict=True), 1):
            body.write(0, y, line)
            if row == self.cursor and self.active:
                body.part(0, y, None, 1).restyle(SELECTED)
            elif row == self.cursor and self._moved:
                canvas.put(1, y + 1, "▸")
            self.clickable(body.part(0, y, None, 1), partial(self._clicked, row))

    def press(self, key: str, text: str) -> bool:
        row = moved(key, self.cursor, self.row_count, self.size.height - 3)
        if row is not None:
            self._move_to(row)
        elif key == "enter" and self._chosen and self.row_count:
            self._chosen(self.cursor)
        else:
            return False
        return True

    def _move_to(self, row: int) -> None:
        self.cursor = row
        if self._moved and self.row_count:
            self._moved(row)

    def _clicked(self, row: int, x: int, y: int) -> None:
        if row != self.cursor or not self.press("enter", ""):
            self._move_to(row)
