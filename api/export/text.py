"""Results for people to read: numbers, and sections of sentences and tables, as text or HTML."""

import html
import math
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from rlx.export.table import Table

DIGITS = 4
"""The significant digits that people are shown unless they ask for more."""
FULL = 17
"""With this many digits, a number is shown in the shortest form that reads back as itself."""
ROUNDING = 1e-11
"""A result below this share of the terms that it was computed from counts as rounding error."""
LINE_WIDTH = 100
"""Sentences are wrapped at this width, since longer lines are hard to follow."""
HINT = "Next"
"""The topic of a section that only suggests an option or a command."""


def number(value: float, digits: int = DIGITS, *, scale: float = 0.0) -> str:
    """A number for people, to `digits` significant digits; `-` if it is undefined.

    The whole part is written out unless it has more than twice that many digits. For a difference,
    such as a slack or a gap, give the size of its terms as `scale`, so that rounding shows as 0.
    Without a scale a tiny number is shown as it is, since it may be the chance of a rare event.

    >>> number(3.14159265), number(123456.789), number(0.0000123456), number(1.2e21)
    ('3.142', '123,457', '1.235e-5', '1.2e21')
    >>> number(0.1 + 0.2 - 0.3, scale=0.3), number(0.1 + 0.2, FULL)
    ('0', '0.30000000000000004')
    """
    if math.isnan(value):
        return "-"
    if digits >= FULL:
        text = repr(float(value) + 0.0).removesuffix(".0")
    elif abs(value) <= ROUNDING * scale < math.inf:
        text = "0"
    elif 10**digits - 0.5 <= abs(value) < 100**digits - 0.5:
        text = f"{value:,.0f}"
    else:
        text = f"{value + 0.0:.{digits}g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


def percent(share: float) -> str:
    """A share as a percentage to three digits. Just below 1 it gets more, so as not to be 100%.

    >>> percent(0.04412), percent(0.9999987)
    ('4.41%', '99.99987%')
    """
    if math.isnan(share):
        return "-"
    # Two digits of what is missing from 100% follow the nines.
    nines = math.floor(-math.log10(1 - share)) if 0.999 <= share < 1 - ROUNDING else 1
    return f"{number(100 * share, nines + 2)}%"


def counted(count: int, noun: str, plural: str = "") -> str:
    """A count with its noun, as in `1 state` and `2,500 states`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def plain(text: str) -> str:
    """The text with control characters spelled out, so that no terminal acts on them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def cell_text(value: Any, digits: int = DIGITS) -> str:
    """One cell of a table for people. An empty cell is `-`, and a truth value `yes` or `no`."""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number(value, digits)
    return "-" if value is None else plain(str(value))


class Numeral(str):
    """A cell that is already text, such as `4.4%`, and that is aligned as a number."""


class ShownColumn(NamedTuple):
    heading: str
    cells: list[str]
    is_numeric: bool
    """Numbers are aligned to the right, and words to the left."""


class Section(NamedTuple):
    """One part of a result: some sentences, then perhaps a table. Neither holds markup."""

    text: str
    table: Table | None = None
    """Its numbers are unrounded; `columns` rounds them."""
    topic: str = ""
    """A heading for a page or a pane, such as `Budgets`. Neighbouring sections may share one."""
    digits: int = DIGITS

    def columns(self) -> list[ShownColumn]:
        """The table as it is shown."""
        return [
            ShownColumn(
                plain(heading).strip(),
                [cell_text(value, self.digits) for value in column],
                not all(isinstance(x, str) and not isinstance(x, Numeral) for x in column),
            )
            for heading, column in (self.table or {}).items()
        ]


def text_lines(
    sections: Iterable[Section], width: int = LINE_WIDTH, spelled: Callable[[str], str] = str
) -> Iterator[str]:
    """The sections as lines, with a blank line between any two but hints.

    `spelled` gives a text as the output's encoding will show it, which may change its width.
    """
    previous = None
    for section in sections:
        if previous is not None and not previous == section.topic == HINT:
            yield ""
        previous = section.topic
        yield from textwrap.wrap(plain(section.text), width, break_on_hyphens=False)
        columns = []
        for heading, cells, is_numeric in section.columns():
            texts = [spelled(text) for text in (heading, *cells)]
            widest, align = max(map(len, texts)), str.rjust if is_numeric else str.ljust
            columns.append([align(text, widest) for text in texts])
        yield from ("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def section_html(section: Section) -> str:
    """A paragraph and a table, with all of their text escaped."""
    paragraph = f"<p>{html.escape(plain(section.text))}</p>" if section.text else ""
    if not (columns := section.columns()):
        return paragraph

    def row(tag: str, texts: Iterable[str]) -> str:
        sides = ("right" if column.is_numeric else "left" for column in columns)
        cells = (
            f'<{tag} style="text-align: {side}">{html.escape(text)}</{tag}>'
            for side, text in zip(sides, texts, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    head = row("th", (column.heading for column in columns))
    body = "".join(row("td", texts) for texts in zip(*(c.cells for c in columns), strict=True))
    return f"{paragraph}<table><thead>{head}</thead><tbody>{body}</tbody></table>"


class Readable(ABC):
    """A result whose `sections` serve `print`, a notebook, a command and a report alike."""

    @abstractmethod
    def sections(self) -> list[Section]:
        """The result in sentences and short tables, with the answer first."""

    def __str__(self) -> str:
        return "\n".join(text_lines(self.sections()))

    def _repr_html_(self) -> str:
        return "\n".join(map(section_html, self.sections()))
