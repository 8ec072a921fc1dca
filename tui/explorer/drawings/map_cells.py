"""Draws one cell of a map, coloured by its shade. A larger cell shows more detail."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from rich.style import Style

from rlx.drawing.picture import PolicyPicture
from rlx.drawing.policy import CERTAIN
from rlx.drawing.shading import NONE, whole_percent
from rlx.tui.explorer.drawings.parts import (
    MANY_COLOURS,
    SHADE,
    bar,
    draw_bar,
    mark_style,
    write_centred,
)
from rlx.tui.kit.canvas import Canvas, Span, line_width
from rlx.tui.kit.styles import BAD, GOOD, MUTED, PLAIN, SELECTED, STRONG, shade

_TILE_STYLES = {"hole": BAD, "cliff": BAD, "hazard": BAD, "goal": GOOD} | {
    colour: Style(color=colour) for colour in ("red", "green", "blue")
}
_ACTION_FILLS = tuple(
    Style(color="color(16)", bgcolor=f"color({number})")
    for number in (153, 216, 151, 183, 229, 217, 116, 187)
)
"""Pale and far apart in hue, with black text, so that they suit any background."""
_FEW_AMOUNTS = 4
"""Up to this many numeric actions get `_ACTION_FILLS`. More get a scale from dark to light."""
_SELECTED_ON_A_FILL = Style(color="color(213)", bgcolor="color(16)", bold=True, reverse=True)
"""The selection's style on coloured cells. It is pink, which no scale of shades uses."""


def tile_style(meaning: str) -> Style:
    return _TILE_STYLES.get(meaning, PLAIN)


class MapCell(NamedTuple):
    state: int
    action: int
    chance: float
    level: float
    """On the shade's scale from 0 to 1, or NaN."""
    amount: str
    """The shade's number, or nothing if the cells have no room for it."""
    tile: str
    meaning: str
    """What the tile stands for, such as `goal`."""
    is_tile_only: bool
    """Whether the tile stands in place of an action."""
    is_selected: bool


@dataclass(frozen=True)
class CellPainter:
    """Draws the cells of one map, which all have the same size."""

    picture: PolicyPicture
    width: int
    height: int
    """`width` and `height` leave out the gap between cells."""
    colours: int
    tile_width: int
    _looks: dict[tuple[object, ...], list[tuple[str, Style]]] = field(default_factory=dict)

    @property
    def is_filled(self) -> bool:
        """Whether the shade is the cell's colour. If not, it is a bar."""
        return self.colours >= MANY_COLOURS

    @property
    def room(self) -> int:
        """The width that the bar leaves for text."""
        return self.width - (not self.is_filled and self.picture.shading.name != NONE)

    @property
    def has_labels(self) -> bool:
        """Whether cells have their state's number, which a known map's axes do not give."""
        return self.height > 2 and self.picture.model.layout is not None

    def draw(self, area: Canvas, x: int, y: int, cell: MapCell, gap_below: bool) -> None:
        """Draw one cell at (x, y). One-row cells are cached, since a large map has many alike."""
        if self.height > 1:
            self._paint(area.part(x, y, self.width, self.height + gap_below), cell, gap_below)
            return
        certainty = cell.chance > 0.5, cell.chance >= CERTAIN
        shading = bar(cell.level), shade(cell.level, self.colours), cell.amount
        look = cell.action, certainty, shading, cell.tile, cell.is_tile_only, cell.is_selected
        if look not in self._looks:
            self._paint(canvas := Canvas(self.width, 1), cell, gap_below)
            # A blank needs only its background, which takes fewer bytes to send.
            self._looks[look] = [
                (glyph, style.background_style if glyph == " " and style.bgcolor else style)
                for glyph, style in zip(*canvas.rows()[0], strict=True)
            ]
        for offset, (glyph, style) in enumerate(self._looks[look]):
            area.put(x + offset, y, glyph, style)

    def _paint(self, canvas: Canvas, cell: MapCell, gap_below: bool) -> None:
        fill = self._fill(cell)
        lines = self._lines(cell, fill)
        top = max(self.has_labels, (self.height - len(lines) + 1) // 2)
        for y in range(self.height * (fill is not None)):
            canvas.write(0, y, " " * self.width, fill)
        if self.room < self.width and self.height > 1:
            draw_bar(canvas.part(self.width - 1, 0, 1, self.height), cell.level)
            canvas = canvas.part(0, 0, self.room)
        if fill is not None and gap_below:
            canvas.write(0, self.height, "▀" * self.width, Style(color=fill.bgcolor))
        if self.has_labels and cell.state >= 0:
            label = self.picture.label(cell.state)
            corner = f"{label} {cell.meaning}" if cell.meaning and not cell.is_tile_only else label
            corner = corner if len(corner) <= self.room else f"{label} {cell.tile}"
            canvas.write(0, 0, corner[: self.room], fill or MUTED)
        for y, line in enumerate(lines, top):
            write_centred(canvas, y, line)

    def action_fill(self, action: int) -> Style | None:
        """The background for an action's cells; None unless the map is coloured by action."""
        if action < 0 or not self.is_filled or self.picture.shading.name != NONE:
            return None
        if (amounts := self.picture.marks.numbers) is None or len(amounts) <= _FEW_AMOUNTS:
            return _ACTION_FILLS[action % len(_ACTION_FILLS)]
        return shade(action / (len(amounts) - 1), self.colours)[1]

    def _fill(self, cell: MapCell) -> Style | None:
        """The cell's background, with a colour of text that is readable on it."""
        if self.is_filled and not math.isnan(cell.level):
            return shade(cell.level, self.colours)[1]
        return None if cell.is_tile_only else self.action_fill(cell.action)

    def _lines(self, cell: MapCell, fill: Style | None) -> list[list[Span]]:
        picture, tile = self.picture, cell.tile * (not self.has_labels)
        style = fill + STRONG if fill else mark_style(picture, cell.action, cell.chance)
        is_random = cell.action >= 0 and cell.chance < CERTAIN
        if cell.is_tile_only:
            mark = cell.meaning if self.height > 1 and self.room >= len(cell.meaning) else cell.tile
            tile, style = "", (fill or tile_style(cell.meaning)) + STRONG
        elif picture.policy.is_hidden:
            mark = "" if cell.amount else "·"
        else:
            mark = self._action_text(cell.action, cell.chance, is_random)
        ink = fill or PLAIN
        chosen = _SELECTED_ON_A_FILL if self.colours >= MANY_COLOURS else SELECTED
        amount: list[Span] = [(cell.amount, chosen if cell.is_selected and not mark else ink)]
        head: list[Span] = [(tile, fill or tile_style(cell.meaning))]
        if self.height > 1:
            roomy = cell.is_selected and mark and line_width(mark) + 3 <= self.room
            head.append((f" {mark} " if roomy else mark, chosen if cell.is_selected else style))
            return [head] * bool(mark or tile) + [amount] * bool(cell.amount)
        # In one row, each piece keeps its column, so that the marks of a map line up.
        room = 0 if picture.policy.is_hidden and cell.amount.strip() else picture.marks.width
        lead = " " * max(0, self.tile_width - len(tile) + room - line_width(mark))
        head += [(lead, ink), (mark, chosen if cell.is_selected else style)]
        if picture.shading.name == NONE:
            starred = is_random and not cell.is_tile_only
            head.append(("*" if starred else " ", ink))
        elif not self.is_filled:
            head.append((bar(cell.level), SHADE))
        return [head + amount]

    def _action_text(self, action: int, chance: float, is_random: bool) -> str:
        """The action's name and chance if they fit, and else its mark."""
        marks = self.picture.marks
        mark = marks.mark(action)
        if self.height == 1 or action < 0:
            return mark
        if not self.picture.has_arrows and marks.name_width + 2 <= self.room:
            mark = marks.name(action)
        fits = line_width(mark) + len(" 99%") + self.tile_width < self.room
        return mark + (f" {whole_percent(chance)}" if fits else "*") * is_random
