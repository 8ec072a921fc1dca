"""Rows of numbers under states that stand side by side. Each gets a bar if that fits."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.style import Style

from rlx.drawing.picture import PolicyPicture
from rlx.drawing.shading import NONE, VALUE, amount_text, signal_shades
from rlx.drawing.signal_notes import drawn_signals
from rlx.drawing.signals import pattern_of, signal_at
from rlx.solvers.support.arrays import Floats, Ints
from rlx.tui.explorer.drawings.parts import SHADE, draw_bar
from rlx.tui.kit.canvas import Canvas, line_width
from rlx.tui.kit.styles import BAD, GOOD, MUTED, PLAIN

_LOWEST_BAR, _TALLEST_BAR, _WIDEST_BAR, _WIDEST_HEADING = 2, 9, 9, 16
"""In cells. A bar only one cell high could be mistaken for part of the row above."""


class StateRow(NamedTuple):
    heading: str
    texts: Sequence[str]
    """One for each state."""
    levels: Floats | None = None
    """The bars' heights, from 0 to 1. A row without them is muted, and never has bars."""
    colour: Style = SHADE
    signal: str = ""
    """The signal that the row shows in full, if there is one."""
    priority: int = 0
    """If not all rows' bars fit, the rows with the highest priority get theirs."""


def signal_rows(picture: PolicyPicture, states: Ints) -> list[StateRow]:
    """The rewards and costs of these states, or their largest where they differ by action. A signal
    that depends only on the action has no row."""
    model, rows = picture.model, []
    for name in drawn_signals(model):
        pattern = pattern_of(model, name)
        if pattern.depends_on == "action":
            continue
        by_state, pairs, _, at_step = picture.policy.choices(states, picture.step)
        amounts = by_state.max(signal_at(model, name, pairs, at_step))
        low, high = min(pattern.low, 0), max(pattern.high, 0)
        texts, levels = list(map(amount_text, amounts)), (amounts - low) / (high - low or 1)
        colour = GOOD if name == model.objective.name and model.objective.sign > 0 else BAD
        is_whole = pattern.depends_on == "state"
        heading = name if is_whole else f"max {name}"
        rows.append(StateRow(heading, texts, levels, colour, name if is_whole else ""))
    return rows


def shade_rows(picture: PolicyPicture, states: Ints, drawn: Sequence[StateRow]) -> list[StateRow]:
    """The row of the shade, unless there is none or one of `drawn` already shows it."""
    shading = picture.shading
    signal = signal_shades(picture.model).get(shading.name)
    if shading.name == NONE or picture.policy.is_hidden or signal in {it.signal for it in drawn}:
        return []
    summary = picture.summary(states)
    scale = summary.scale._replace(low=min(summary.scale.low, 0))
    texts = list(map(shading.text, summary.amounts))
    priority = 2 if picture.policy.shades and shading.name != VALUE else -1
    return [StateRow(shading.label, texts, scale.levels(summary.amounts), priority=priority)]


def heading_width(rows: Sequence[StateRow]) -> int:
    """The width of the column of headings, with the gap that follows it."""
    return min(_WIDEST_HEADING, max([len("state"), *(line_width(it.heading) for it in rows)])) + 1


def rows_height(rows: Sequence[StateRow], room: int) -> int:
    """How many lines `draw_rows` uses when `room` lines are available."""
    return len(rows) + sum(_rows_above(rows, room))


def draw_rows(canvas: Canvas, rows: Sequence[StateRow], margin: int, width: int) -> None:
    """Draw the rows, with `margin` cells for the headings and `width` cells for each state."""
    thickness, y = min(_WIDEST_BAR, width - 2), 0
    for row, above in zip(rows, _rows_above(rows, canvas.height), strict=True):
        if row.levels is not None and above:
            for place, level in enumerate(row.levels):
                x = margin + place * width + (width - thickness) // 2
                draw_bar(canvas.part(x, y + 1, thickness, above - 1), level, row.colour)
        y += above
        canvas.part(0, y, margin - 1).write(0, 0, row.heading, MUTED)
        for place, text in enumerate(row.texts):
            x = margin + place * width + max(0, width - len(text)) // 2
            canvas.part(x, y, width).write(0, 0, text, MUTED if row.levels is None else PLAIN)
        y += 1


def _rows_above(rows: Sequence[StateRow], room: int) -> list[int]:
    """For each row, the height of its bars with the blank above them; 0 if it has no bars."""
    spare = max(0, room - len(rows))
    wanting = [
        at for at, row in enumerate(rows) if row.levels is not None and (row.levels > 0).any()
    ]
    barred = sorted(wanting, key=lambda at: -rows[at].priority)[: spare // (1 + _LOWEST_BAR)]
    height = min(1 + _TALLEST_BAR, spare // max(1, len(barred)))
    return [height * (at in barred) for at in range(len(rows))]
