"""Lays out the lab's illustrations: the description of an instance, and one step of a run."""

import re
from collections.abc import Collection, Sequence
from itertools import accumulate

from rlx.lab.pictures import (
    Bars,
    Candidates,
    Description,
    Diagram,
    EpisodePath,
    Illustration,
    Scores,
    TextTable,
)
from rlx.tui.kit.canvas import Canvas, Line, Span, line_width, spans, tabulated
from rlx.tui.kit.styles import ACCENT, MUTED, PLAIN, STRONG, slot_style
from rlx.tui.lab.bars import SCORES_ROWS, draw_bars, draw_scores
from rlx.tui.lab.candidates import Offer, draw_candidates, full_height
from rlx.tui.lab.prose import prose_lines

_NAME_COLUMNS = 10
_BARS_ROWS = 5, 22
"""The least and the most rows of a bar chart."""
_LEAST_CANDIDATES_ROWS = 4
_STROKES = re.compile("([─│┌┐└┘├┤┬┴→]+)")


def draw_illustrations(canvas: Canvas, items: Sequence[Illustration], offer: Offer) -> int:
    """Draw the items one under another, spaced if they fit, and return the rows used."""
    heights = _heights(items, canvas.width, canvas.height - len(items) + 1)
    gap = int(sum(heights) + len(items) - 1 <= canvas.height)
    top = 0
    for item, height in zip(items, heights, strict=True):
        _draw(canvas.part(0, top, None, height), item, offer)
        top += height + gap
    return min(top - gap, canvas.height)


def description_lines(
    description: Description, width: int, height: int, lit: Collection[str] = ()
) -> list[Line]:
    """The description as lines, with each part beside its name. They may exceed `height`.

    `lit` names the parts to highlight. If there are any, the other parts are dimmed, and shown only
    as far as they fit.
    """
    item_width = width - _NAME_COLUMNS
    if lit:
        description = _parts_around_lit(description, lit, item_width, height)
    items = [item for part in description.values() for item in part]
    gap = int(sum(_heights(items, item_width, 0)) + len(description) - 1 <= height)
    heights = _heights(items, item_width, height - gap * (len(description) - 1))
    rows, lines = iter(heights), list[Line]()
    for name, part in description.items():
        sizes = [next(rows) for _ in part]
        canvas = Canvas(width, sum(sizes))
        canvas.write(0, 0, name, ACCENT if name in lit else STRONG)
        for item, top, size in zip(part, accumulate([0, *sizes]), sizes, strict=False):
            _draw(canvas.part(_NAME_COLUMNS, top, None, size), item, lambda cell, held: None)
        if lit and name not in lit:
            canvas.restyle(MUTED)
        lines += [""] * (gap if lines else 0)
        if height / 2 < len(lines) < height < len(lines) + canvas.height:
            lines += [""] * (height - len(lines))  # The pane's edge would cut this part.
        lines += [list(zip(*row, strict=True)) for row in canvas.rows()]
    return lines


def _parts_around_lit(
    description: Description, lit: Collection[str], width: int, height: int
) -> Description:
    """The parts in `lit`, and as many of the nearest others as fit beside their full height."""
    names = list(description)
    places = [index for index, name in enumerate(names) if name in lit]
    nearest = sorted(names, key=lambda name: min(abs(names.index(name) - at) for at in places))
    kept = set()
    for name in nearest:
        height -= sum(_height_range(item, width)[name in lit] for item in description[name])
        if height >= 0 or name in lit:
            kept.add(name)
    return {name: part for name, part in description.items() if name in kept}


def _heights(items: Sequence[Illustration], width: int, total_rows: int) -> list[int]:
    """Each item's height: its minimum, plus as many spare rows as it can use, in order."""
    limits = [_height_range(item, width) for item in items]
    spare, heights = max(0, total_rows - sum(least for least, _ in limits)), []
    for least, most in limits:
        heights.append(min(most, least + spare))
        spare -= heights[-1] - least
    return heights


def _height_range(item: Illustration, width: int) -> tuple[int, int]:
    """The least and the most rows that the item can use at this width."""
    match item:
        case Bars():
            return _BARS_ROWS
        case Candidates():
            most = full_height(item, width)
            return min(_LEAST_CANDIDATES_ROWS, most), most
        case Scores():
            return SCORES_ROWS, SCORES_ROWS
    rows = len(_text_lines(item, width))
    return rows, rows


def _draw(canvas: Canvas, item: Illustration, offer: Offer) -> None:
    match item:
        case Bars():
            draw_bars(canvas, item)
        case Candidates():
            draw_candidates(canvas, item, offer)
        case Scores():
            draw_scores(canvas, item)
        case _:
            canvas.write_lines(_text_lines(item, canvas.width))


def _text_lines(item: str | TextTable | Diagram | EpisodePath, width: int) -> Sequence[Line]:
    match item:
        case TextTable():
            spaced = tabulated(item.rows, item.align)
            fits = max(map(line_width, spaced)) <= width
            return spaced if fits else tabulated(item.rows, item.align, gap=1)
        case Diagram():
            return [_with_strokes(line) for line in item.lines]
        case EpisodePath():
            return [_path_line(item, width)]
    return prose_lines(item, width)


def _with_strokes(line: str) -> Line:
    """The line with its box-drawing characters and arrows coloured, so that labels stand out."""
    pieces = enumerate(_STROKES.split(line))
    return [(piece, slot_style(0) if index % 2 else PLAIN) for index, piece in pieces]


def _path_line(path: EpisodePath, width: int) -> Line:
    """The path as one line. If it is too long, its start is replaced by an ellipsis."""
    *states, end = path.states
    line: list[Span] = [(end, STRONG)]
    for state, move in zip(reversed(states), reversed(path.moves), strict=True):
        link: list[Span] = list(spans(_with_strokes(f"{state} ─{move}→ ")))
        if line_width(link + line) > width - 2:
            return ["… ", *line]
        line = link + line
    return line
