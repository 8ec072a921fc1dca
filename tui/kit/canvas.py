"""A grid of styled cells. Text put on it is never read as markup or control codes."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from textwrap import wrap

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from rlx.export.text import plain
from rlx.tui.kit.styles import ACCENT, LIT, MUTED, PLAIN, STRONG

Span = str | tuple[str, Style]
Line = str | Sequence[Span]
"""Plain text, or a list of pieces that may each carry a style."""
Row = tuple[list[str], list[Style]]

# ASCII, and the Greek, arrows, signs, boxes and braille that rlx draws with.
_ONE_CELL_EACH = re.compile("[ -~·×Α-ΡΣ-Ωα-ω←-⋿─-◯⠀-⣿]*")


def spans(line: Line) -> list[tuple[str, Style]]:
    pieces = [line] if isinstance(line, str) else line
    return [(piece, PLAIN) if isinstance(piece, str) else piece for piece in pieces]


def line_width(line: Line) -> int:
    return sum(_width(text) for text, _ in spans(line))


def _width(text: str) -> int:
    return len(text) if _ONE_CELL_EACH.fullmatch(text) else cell_len(plain(text))


def shortened(text: str, width: int) -> str:
    """The text, ending in … if it had to be cut to fit."""
    if _width(text) <= width:
        return text
    return set_cell_size(plain(text), max(width - 1, 0)).rstrip() + "…"


def wrapped(text: str, width: int, style: Style = PLAIN) -> list[Line]:
    """Paragraphs, one for each line of `text`, broken to fit."""
    return [
        [(piece, style)]
        for paragraph in text.split("\n")
        for piece in wrap(paragraph, max(width, 1), break_on_hyphens=False) or [""]
    ]


def flowed(items: Iterable[Line], width: int, gap: str = "  ") -> list[Line]:
    """Items side by side, moving to a new line where one would not fit whole."""
    lines: list[list[Span]] = []
    for item in items:
        if lines and line_width([*lines[-1], gap, *spans(item)]) <= width:
            lines[-1] += [gap, *spans(item)]
        else:
            lines.append([*spans(item)])
    return list(lines)


def tabulated(
    rows: Sequence[Sequence[Span]], align: str, gap: int = 2, least_width: int = 0
) -> list[Line]:
    """Lay rows out in aligned columns. `align` has < or > for each column; its last mark repeats.

    A table narrower than `least_width` is padded. The spare width goes to the first column,
    but if `gap` is under 2, the other columns first get one cell each, from the right.
    """
    widths = [max(line_width([cell]) for cell in column) for column in zip(*rows, strict=True)]
    spare = max(0, least_width - sum(widths) - gap * (len(widths) - 1))
    for column in reversed(range(len(widths))):
        added = min(spare, int(gap < 2)) if column else spare
        widths[column] += added
        spare -= added
    lines: list[Line] = []
    for row in rows:
        line: list[Span] = []
        for cell, width, side in zip(row, widths, align.ljust(len(row), align[-1]), strict=False):
            padding = " " * (width - line_width([cell]))
            line += [padding, cell, " " * gap] if side == ">" else [cell, padding + " " * gap]
        *body, last = line
        lines.append(body if isinstance(last, str) else line)
    return lines


class Canvas:
    """Drawing is clipped to the canvas, and `part` gives a canvas on some of the same cells."""

    def __init__(self, width: int, height: int, glyphs: str = "braille", colours: int = 0) -> None:
        """`glyphs` is braille, blocks or ascii, and `colours` is 256, 16 or 0."""
        self.width, self.height = max(width, 0), max(height, 0)
        self.glyphs, self.colours = glyphs, colours
        self.lit = False
        """Whether its frame is highlighted, as when the pane has the focus or a tour names it."""
        self.left = self.top = 0
        self._cells = [[" "] * self.width for _ in range(self.height)]
        self._styles = [[PLAIN] * self.width for _ in range(self.height)]

    def part(self, x: int, y: int, width: int | None = None, height: int | None = None) -> "Canvas":
        part = Canvas(0, 0, self.glyphs, self.colours)
        part.lit = self.lit
        part.width = max(0, self.width - x if width is None else min(width, self.width - x))
        part.height = max(0, self.height - y if height is None else min(height, self.height - y))
        part.left, part.top = self.left + x, self.top + y
        part._cells, part._styles = self._cells, self._styles
        return part

    def put(self, x: int, y: int, glyph: str, style: Style = PLAIN) -> None:
        """Set one cell."""
        if 0 <= x < self.width and 0 <= y < self.height:
            self._cells[self.top + y][self.left + x] = glyph
            self._styles[self.top + y][self.left + x] = style

    def at(self, x: int, y: int) -> str:
        inside = 0 <= x < self.width and 0 <= y < self.height
        return self._cells[self.top + y][self.left + x] if inside else ""

    def write(self, x: int, y: int, line: Line, style: Style | None = None) -> int:
        """Write a line, ending in … where it is cut, and return the column after it."""
        for text, own in spans(line):
            shown = own if style is None else style + own
            if 0 <= x <= self.width - len(text) and _ONE_CELL_EACH.fullmatch(text):
                self._put_all(x, y, text, shown)
                x += len(text)
                continue
            for glyph in plain(text[: 4 * self.width + 1]):
                size = 1 if glyph < "\u0300" else cell_len(glyph)
                if x + size > self.width:
                    if glyph != " ":
                        if x >= self.width and self.at(self.width - 1, y) == "":
                            self.put(self.width - 2, y, " ", shown)  # Half a wide glyph is left.
                        self.put(min(x, self.width - 1), y, "…", shown)
                        return self.width
                elif size == 0:
                    self.put(x - 1, y, self.at(x - 1, y) + glyph, shown)
                else:
                    self.put(x, y, glyph, shown)
                    if size == 2:
                        self.put(x + 1, y, "", shown)
                    x += size
        return x

    def write_right(self, y: int, line: Line, style: Style | None = None) -> None:
        self.write(max(0, self.width - line_width(line)), y, line, style)

    def write_lines(self, lines: Iterable[Line], y: int = 0) -> None:
        for row, line in zip(range(y, self.height), lines, strict=False):
            self.write(0, row, line)

    def restyle(self, style: Style) -> None:
        """Lay a style over all that has been drawn."""
        for row in self._styles[self.top : self.top + self.height]:
            span = slice(self.left, self.left + self.width)
            row[span] = [each + style for each in row[span]]

    def inside(self) -> "Canvas":
        """The part of the canvas inside a frame and its margin."""
        return self.part(2, 1, self.width - 4, self.height - 2)

    def framed(self, title: str, note: Line = "", foot: Line = "") -> "Canvas":
        """Draw a frame on the outermost cells, and return the inside.

        `note` stands at the top right and `foot` at the bottom right. Where the title and the note
        do not both fit, the title first loses what follows its colon, and then both are cut.
        """
        if self.width < 4 or self.height < 2:
            return self.inside()
        style, rule, bottom = LIT if self.lit else MUTED, "─" * (self.width - 2), self.height - 1
        self.write(0, 0, f"╭{rule}╮", style)
        self.write(0, bottom, f"╰{rule}╯", style)
        for y in range(1, bottom):
            self.put(0, y, "│", style)
            self.put(self.width - 1, y, "│", style)
        title_width = self.width - 4 - (line_width(note) + 2 if note else 0)
        if _width(title) > title_width:
            title = shortened(title.partition(": ")[0], max(title_width, (self.width - 4) // 2))
        end = self.write(1, 0, f" {title} ", ACCENT if self.lit else STRONG) if title else 1
        for line, x, y in ((note, end, 0), (foot, 1, bottom)):
            if line:
                edge = self.part(x, y, self.width - 1 - x, 1)
                edge.write_right(
                    0,
                    [" ", *spans(line), " "],
                    MUTED if line is foot and isinstance(line, str) else None,
                )
        return self.inside()

    def rows(self) -> list[Row]:
        return list(zip(self._cells, self._styles, strict=True))

    def text(self) -> str:
        return "\n".join("".join(row).rstrip() for row in self._cells)

    def _put_all(self, x: int, y: int, text: str, style: Style) -> None:
        if text and 0 <= y < self.height:
            span = slice(self.left + x, self.left + x + len(text))
            self._cells[self.top + y][span] = text
            self._styles[self.top + y][span] = [style] * len(text)


# Rich caches each slice of a text that has a sign such as →, which grows to 10 MB in a long run.
# So such signs get segments of their own.
_PIECE = re.compile(r"[ -~Α-ω─-◼\u2800-\u28ff\u0300-\u036f]+|[^ -~─-◼\u2800-\u28ff]+")


def strip_of(row: Row) -> Strip:
    """A row of a canvas as Textual shows it."""
    glyphs, styles = row
    segments: list[Segment] = []
    start = 0
    for style, run in groupby(styles):
        end = start + len(list(run))
        pieces = _PIECE.findall("".join(glyphs[start:end]))
        segments += (Segment(piece, style) for piece in pieces)
        start = end
    return Strip(segments).adjust_cell_length(len(glyphs))
