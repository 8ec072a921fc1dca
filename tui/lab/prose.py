"""Wraps the text of the lab and the tours without breaking a line inside a formula."""

import re

from rich.cells import chop_cells

from rlx.tui.kit.canvas import spans, wrapped

TEXT_WIDTH = 100
"""Longer lines are hard to follow."""
_TIGHT_SPACE = re.compile(
    r" (?=[=≠+−/≤≥&] )|(?<= [=≠+−/≤≥&]) "  # around an operator
    r"|(?<=[(⟨]\w,) |(?<=⟨v_\w,) "  # within a pair
    r"|(?<=\d) (?=ln)|(?<=\bln) "  # around a logarithm
    r"| (?=\(?[●■▲◆┃]|\(×\))"  # before a curve's marker
)
"""A space at which no line should break."""
_NO_BREAK = "\u00a0"


def prose_lines(text: str, width: int) -> list[str]:
    """The paragraphs of `text`, one for each of its lines, broken to fit `width` columns."""
    width = min(width, TEXT_WIDTH)
    tied = wrapped(_TIGHT_SPACE.sub(_NO_BREAK, text), width)
    texts = (spans(line)[0][0].replace(_NO_BREAK, " ") for line in tied)
    # Wrapping counts characters, and those of some scripts take two cells.
    return [part for text in texts for part in chop_cells(text, max(width, 2)) or [""]]
