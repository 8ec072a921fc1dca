"""Wraps the lab's and the tours' sentences, which hold formulas, without breaking those."""

import re

from rich.cells import chop_cells

from rlx.tui.kit.canvas import spans, wrapped

_TIGHT_SPACE = re.compile(
    r" (?=[=≠+−/≤≥&] |\(?[●■▲◆┃])|(?<= [=≠+−/≤≥&]) |(?<=[(⟨]\w,) |(?<=⟨v_\w,) "
)
"""A space within a formula, or before a curve's marker."""
_NO_BREAK = "\u00a0"


def prose_lines(text: str, width: int) -> list[str]:
    """The paragraphs of `text`, one for each of its lines, broken to fit `width` columns."""
    tied = wrapped(_TIGHT_SPACE.sub(_NO_BREAK, text), width)
    texts = (spans(line)[0][0].replace(_NO_BREAK, " ") for line in tied)
    # Wrapping counts characters, and those of some scripts take two cells.
    return [part for text in texts for part in chop_cells(text, max(width, 2)) or [""]]
