"""Draws the candidates for a hidden answer in columns, under as much of their tree as fits."""

from collections.abc import Callable

from rich.style import Style

from rlx.lab.experiment import largest_exponent
from rlx.lab.pictures import Candidates
from rlx.tui.kit.canvas import Canvas, Line, flowed
from rlx.tui.kit.styles import ACCENT, GOOD, MUTED, PLAIN, SELECTED, STRONG, WARNING

Offer = Callable[[Canvas, range], None]
"""Makes a cell clickable, given the cell and the range of candidates that it stands for."""

_MOST_COLUMNS, _MOST_ROWS, _WIDEST_COLUMN = 64, 16, 8
_LEGEND_ROWS = 2
_ANSWER = "◆"


def column_count(candidates: int, branching: int, width: int) -> int:
    """How many columns fit. Each holds a whole subtree."""
    most = max(1, min(_MOST_COLUMNS, width))
    return min(candidates, int(branching ** largest_exponent(branching, most)))


def full_height(item: Candidates, width: int) -> int:
    """The rows that it takes to draw the whole tree over the columns, the cells, and the legend."""
    count, branching = len(item.ruled_out), item.branching or 2
    columns = column_count(count, branching, width)
    levels = largest_exponent(branching, columns) if item.branching else 0
    return levels + min(count // columns, _MOST_ROWS) + _legend_rows(width)


def draw_candidates(canvas: Canvas, item: Candidates, offer: Offer) -> None:
    height = canvas.height - _legend_rows(canvas.width)
    if height < 1 or canvas.width < 1:
        return
    count, branching = len(item.ruled_out), item.branching or 2
    columns = column_count(count, branching, canvas.width)
    pitch = min(_WIDEST_COLUMN, canvas.width // columns)
    levels = largest_exponent(branching, columns) if item.branching else 0
    most_rows = max(1, height - min(levels, 3))
    rows = max(n for n in range(1, most_rows + 1) if count // columns % n == 0)
    levels = min(levels, height - rows)
    for level in range(levels):
        _draw_level(canvas, item, level, columns * pitch, branching)
    size = count // columns // rows
    left = (~item.ruled_out).reshape(-1, size).sum(axis=1).tolist()
    for cell, untried in enumerate(left):
        column, row = divmod(cell, rows)
        part = canvas.part(column * pitch + pitch // 2, levels + row, 1, 1)
        held = range(cell * size, (cell + 1) * size)
        part.put(0, 0, *_glyph_and_style(item, held, untried))
        offer(part, held)
    canvas.write_lines(flowed(_legend(item, size), canvas.width), levels + rows)


def _legend_rows(width: int) -> int:
    return 1 if width >= _MOST_COLUMNS else _LEGEND_ROWS


def _draw_level(canvas: Canvas, item: Candidates, level: int, width: int, branching: int) -> None:
    """Draw one level's edges. The path to the current leaf is bright; searched nodes are dim."""
    children = branching ** (level + 1)
    span, searched = width // children, item.ruled_out.reshape(children // branching, -1)
    taken = -1 if item.current is None else item.current * children // len(item.ruled_out)
    for node, leaves in enumerate(searched):
        ends = [(node * branching + action) * span + span // 2 for action in range(branching)]
        stem = node * branching * span + branching * span // 2
        glyphs = dict.fromkeys(ends, "┬") | {ends[0]: "┌", ends[-1]: "┐"}
        glyphs[stem] = {"┬": "┼", "┐": "┤"}.get(glyphs.get(stem, ""), "┴")
        low, high = sorted((stem, ends[taken % branching]))
        style = MUTED if leaves.all() else PLAIN
        for x in range(ends[0], ends[-1] + 1):
            on_way = taken // branching == node and low <= x <= high
            canvas.put(x, level, glyphs.get(x, "─"), ACCENT if on_way else style)


def _glyph_and_style(item: Candidates, held: range, untried: int) -> tuple[str, Style]:
    """The glyph and style of a cell that holds these candidates."""
    glyph, style = "·", MUTED
    if untried:
        glyph, style = "○" if untried == len(held) else "~", PLAIN
    if item.found is not None and item.found in held:
        glyph, style = _ANSWER, GOOD + STRONG
    elif item.hidden is not None and item.hidden in held:
        glyph, style = _ANSWER, WARNING + STRONG
    elif item.current is not None and item.current in held:
        style = ACCENT + SELECTED
    return glyph, style


def _legend(item: Candidates, size: int) -> list[Line]:
    """What the glyphs mean, when each stands for `size` candidates."""
    noun, nouns = ("leaf", "leaves") if item.branching else ("action", "actions")
    each = f"{size} {nouns}" if size > 1 else "a leaf" if item.branching else "an action"
    key: list[Line] = [["○", (f" {each}", MUTED)]]
    if item.ruled_out.any():
        key.append([("· ruled out", MUTED)])
        if size > 1:
            key.append(["~", (" partly", MUTED)])
    answer = item.hidden if item.found is None else item.found
    if item.current is not None and item.current != answer:
        key.append([(" ", ACCENT + SELECTED), (f" {noun} {item.current}", MUTED)])
    if item.branching and item.current is None and len(item.ruled_out) > _MOST_COLUMNS:
        key.append([("(a column is a whole subtree)", MUTED)])
    if answer is not None:
        key.append([(f"{_ANSWER} {noun} {answer} pays", WARNING if item.found is None else GOOD)])
    return key
