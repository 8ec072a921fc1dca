"""The panes of parameters: values are typed or nudged, and checked as they are typed."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rlx.solvers.support.errors import RlxError
from rlx.solvers.support.parameters import Choice, Parameter
from rlx.tui.kit.canvas import Canvas, Line, line_width, shortened, wrapped
from rlx.tui.kit.dialogs import Chooser
from rlx.tui.kit.entry import Entry
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.pane import Control
from rlx.tui.kit.scrolling import moved, window
from rlx.tui.kit.styles import ACCENT, BAD, MUTED, PLAIN, SELECTED, STRONG

_HELP_ROWS = 5
_FRAME_ROWS = 2
_LEAST_OPEN_ROWS = 12
"""The other panes are left out if the one being edited would get fewer rows than this."""


@dataclass(frozen=True, eq=False)
class Field:
    parameter: Parameter
    value: Any
    change: Callable[[Any], None]
    """Gets the new, checked value."""
    heading: str = ""
    """Starts a new pane, with this title."""
    label: str | None = None
    """Replaces the parameter's label. If it is empty, the value is shown as the pane's subject."""
    minor: bool = False
    """Whether it shows only while its pane is being edited."""
    note: str = ""
    """A sentence on the present value, which comes before the parameter's help."""
    alarming: bool = False
    descriptions: Mapping[Any, str] = field(default_factory=dict)
    """A line on each value of a choice."""
    long_names: Mapping[Any, str] = field(default_factory=dict)
    """The full name of each value. The row then shows that, and the pane's title the value."""
    remove: Callable[[], None] | None = None


class Form(Control):
    """A column of framed panes. Each shows its main fields, and all of them while it is edited."""

    DEFAULT_CSS = "Form { width: 28; height: 100%; }"

    def __init__(self) -> None:
        super().__init__(id="parameters")
        self.fields: Sequence[Field] = ()
        self.resting_panes: Collection[str] | None = None
        """The titles of the panes that show while none is being edited; None is all of them."""
        self._selected = 0
        self._entry: Entry | None = None
        self._problem = ""
        self._pending: dict[Field, Any] = {}
        """Values that the user has entered and that are not yet in force."""

    def set_fields(self, fields: Sequence[Field]) -> None:
        """Show the values that are in force, keeping the selection on its parameter."""
        names = _identities(fields)
        current = _identities(self.fields)[self._selected] if self.fields else None
        if current in names:
            self._selected = names.index(current)
        else:
            self._end_entry()
            self._selected = max(0, min(self._selected, len(fields) - 1)) if self.active else 0
        self.fields, self._pending = fields, {}
        self.redraw()

    def select_pane(self, titles: Sequence[str]) -> None:
        """Select a field in the first of these panes that exists, unless one is selected there."""
        panes = {self.fields[rows[0]].heading: rows for rows in self._panes()}
        rows = next((panes[title] for title in titles if title in panes), None)
        if rows is not None and self._selected not in rows:
            self._selected = next((i for i in rows if self.fields[i].label != ""), rows[0])

    @property
    def resting_height(self) -> int:
        """The rows that it needs while no pane is being edited."""
        return sum(map(self._resting_rows, self._resting_field_ranges()))

    @property
    def is_typing(self) -> bool:
        return self._entry is not None

    def hints(self) -> Sequence[tuple[str, str]]:
        if self._entry is not None:
            return ("enter", "apply"), ("esc", "cancel")
        removable = bool(self.fields and self.fields[self._selected].remove)
        own = ("x", "remove") if removable else ("n", "step")
        return ("↑↓", "pick"), ("←→", "change"), ("enter", "type"), own, ("esc", "done")

    def press(self, key: str, text: str) -> bool:
        if not self.fields:
            return False
        handled = (
            self._press_while_browsing(key, text)
            if self._entry is None
            else self._press_while_typing(key, text)
        )
        self.redraw()
        return handled

    def on_blur(self) -> None:
        if not self.active:
            self._end_entry()

    def draw(self, canvas: Canvas) -> None:
        panes = self._panes() if self.active else self._resting_field_ranges()
        heights = list(map(self._resting_rows, panes))
        if self.active and panes:
            # To make space for the edited pane, shrink the others to one field, or else drop them.
            edited = next(i for i, rows in enumerate(panes) if self._selected in rows)
            if sum(heights) + len(panes[edited]) + _HELP_ROWS - heights[edited] > canvas.height - 2:
                heights = [1 + _FRAME_ROWS] * len(panes)
            if canvas.height - sum(heights) + heights[edited] < _LEAST_OPEN_ROWS:
                panes, heights, edited = [panes[edited]], [0], 0
            heights[edited] += canvas.height - sum(heights)
        elif panes:
            heights[-1] += canvas.height - sum(heights)
        top = 0
        for rows, height in zip(panes, heights, strict=True):
            self._draw_pane(canvas.part(0, top, None, height), rows)
            top += height

    def _panes(self) -> list[range]:
        """The indices of each pane's fields."""
        starts = [i for i, each in enumerate(self.fields) if each.heading or not i]
        return list(map(range, starts, [*starts[1:], len(self.fields)]))

    def _resting_field_ranges(self) -> list[range]:
        titles = self.resting_panes
        return [x for x in self._panes() if titles is None or self.fields[x[0]].heading in titles]

    def _main_fields(self, rows: range) -> list[int]:
        return [index for index in rows if not self.fields[index].minor]

    def _resting_rows(self, rows: range) -> int:
        return len(self._main_fields(rows)) + _FRAME_ROWS

    def _draw_pane(self, canvas: Canvas, rows: range) -> None:
        edited = self.active and self._selected in rows
        canvas.lit = edited or (canvas.lit and not self.active)
        body = canvas.inside()
        shown: Sequence[int] = self._main_fields(rows)[: body.height]
        if edited:
            help_lines = self._help_lines(body.width)
            help_rows = min(max(len(help_lines), _HELP_ROWS), body.height // 2)
            visible = window(self._selected - rows[0], len(rows), body.height - help_rows)
            shown = rows[visible.start : visible.stop]
            body.write_lines(help_lines, len(shown) + (len(shown) + len(help_lines) < body.height))
        foot: Line = ""
        if left_out := len(rows) - len(shown):
            foot = [(f"{left_out} more ", MUTED), ("↕" if edited else "›", ACCENT)]
        first = self.fields[rows[0]]
        title = first.heading
        if self._long_name(first):
            title += f": {self._value(first)}"
        canvas.framed(title, foot=foot)
        if not edited:
            self.clickable(canvas, partial(self._clicked, rows[0], False))
        elif left_out:
            hidden = shown[-1] + 1 if shown and shown[-1] < rows[-1] else rows[0]
            bottom = canvas.part(0, canvas.height - 1)
            self.clickable(bottom, lambda column, row: self._select(hidden))
        for y, index in enumerate(shown):
            self._draw_field(body.part(0, y, None, 1), index)

    def _draw_field(self, row: Canvas, index: int) -> None:
        each, selected = self.fields[index], self.active and index == self._selected
        label = each.parameter.label if each.label is None else each.label
        value = self._long_name(each) or _value_text(each, self._value(each))
        self.clickable(row, partial(self._clicked, index, selected))
        if selected and self._entry is not None:
            start = row.write(0, 0, shortened(label, row.width // 2), ACCENT) + bool(label)
            self._entry.styles.margin = (row.top, 0, 0, row.left + start)
            self._entry.styles.width = row.width - start
        elif label:
            label = shortened(label, max(row.width // 2, row.width - line_width(value) - 1))
            end = row.write(0, 0, label, ACCENT if selected else MUTED)
            style = (BAD if each.alarming else PLAIN) + (SELECTED if selected else PLAIN)
            row.part(end + 1, 0).write_right(0, value, style)
        else:
            row.part(0, 0, row.width - 2).write(0, 0, value, SELECTED if selected else STRONG)
            row.write_right(0, "›", ACCENT)

    def _help_lines(self, width: int) -> list[Line]:
        if self._problem:
            return wrapped(self._problem, width, BAD)
        each = self.fields[self._selected]
        about = each.descriptions.get(self._value(each), each.parameter.help)
        note = wrapped(each.note, width, BAD if each.alarming else PLAIN) if each.note else []
        return [*note, *wrapped(about, width, MUTED)]

    def _value(self, each: Field) -> Any:
        return self._pending.get(each, each.value)

    def _long_name(self, each: Field) -> str:
        return each.long_names.get(self._value(each), "") if each.long_names else ""

    def _apply(self, each: Field, value: Any) -> None:
        if value != self._value(each):
            self._pending[each] = value
            each.change(value)

    def _press_while_browsing(self, key: str, text: str) -> bool:
        each = self.fields[self._selected]
        parameter, value = each.parameter, self._value(each)
        starts = [rows[0] for rows in self._panes()]
        pane = sum(start <= self._selected for start in starts) - 1
        beside = pane + {"tab": 1, "shift+tab": -1}.get(key, 0)
        if (index := moved(key, self._selected, len(self.fields), 5)) is not None:
            self._selected = index
        elif beside != pane and 0 <= beside < len(starts):
            self._selected = starts[beside]
        elif key in ("left", "right"):
            self._apply(each, parameter.nudge(value, 1 if key == "right" else -1))
        elif key in ("x", "delete") and each.remove:
            each.remove()
        elif key == "enter" and isinstance(parameter, Choice):
            options = [
                (parameter.text(c), each.descriptions.get(c, ""), c) for c in parameter.choices
            ]
            at = parameter.choices.index(value) if value in parameter.choices else 0
            title = f"Choose the {each.label or parameter.label}"
            self.app.push_screen(Chooser(title, options, partial(self._apply, each), at))
        elif key == "enter":
            self._begin_entry(parameter.text(value))
        elif key == "paste" or (text and text in "0123456789.-[" and not _has_words(parameter)):
            self._begin_entry("")
            self._press_while_typing(key, text)
        else:
            return False
        return True

    def _begin_entry(self, text: str) -> None:
        self._entry = Entry(text)
        self.mount(self._entry)

    def _end_entry(self) -> None:
        if self._entry is not None:
            self._entry.remove()
        self._entry, self._problem = None, ""

    def _press_while_typing(self, key: str, text: str) -> bool:
        assert self._entry is not None
        if key == "escape":
            self._end_entry()
            return True
        self._entry.press(key, text)
        each = self.fields[self._selected]
        try:
            value = each.parameter.parse(self._entry.value)
        except RlxError as error:
            self._problem = str(error)
            return True
        self._problem = ""
        if key in ("enter", "up", "down", "tab"):
            self._end_entry()
            self._apply(each, value)
            return key == "enter" or self._press_while_browsing(key, "")
        return True

    def _clicked(self, index: int, again: bool, column: int, row: int) -> None:
        """A click selects a field, and another edits it. A pane's name opens its list at once."""
        opens = again or (self.fields[index].label == "" and not row)
        self._select(index)
        if opens:
            self.press("enter", "")

    def _select(self, index: int) -> None:
        self._selected = index
        self._end_entry()
        self.screen.set_focus(self)
        self.redraw()


def _identities(fields: Sequence[Field]) -> list[tuple[str, str, int]]:
    """A key for each field: its pane, its name, and its number among fields of that name there.

    The number is needed because users choose names freely, so names can repeat.
    """
    found, seen, pane = [], Counter[tuple[str, str]](), ""
    for each in fields:
        pane = each.heading or pane
        seen[key := (pane, each.parameter.name)] += 1
        found.append((*key, seen[key]))
    return found


def _value_text(each: Field, value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(readable(part, digits=2) for part in value)
    text = each.parameter.text(value)
    # A value that was typed, such as γ = 0.99999, is not rounded to another.
    return readable(value) if isinstance(value, float) and len(text) > 9 else text or "none"


def _has_words(parameter: Parameter) -> bool:
    return isinstance(parameter, Choice) and isinstance(parameter.choices[0], str)
