"""A table as every source gives it: a header, and its rows a batch at a time."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rlx.instances.numbering import is_missing
from rlx.instances.readers.spans import Spans
from rlx.instances.readers.tables.headings import TableHeader
from rlx.solvers.support.arrays import Ints
from rlx.solvers.support.errors import InputError, quoted

MOST_CELLS = 200_000_000
ERROR_CELL = re.compile(r" *(?:#(?:N/A|NAME\?|[A-Z/0]+!)|Err:\d+) *")
"""What a spreadsheet shows, and exports, for a formula that has failed."""

Cells = Any
"""A list, tuple or array of texts, numbers or other labels, or `TextCells`."""


class TextCells(Sequence[str]):
    """A column of a text file, whose cells become Python objects only if they have to."""

    def __init__(self, spans: Spans) -> None:
        self.spans = spans

    def __len__(self) -> int:
        return len(self.spans.starts)

    def __iter__(self) -> Iterator[str]:
        return map(bytes.decode, self.spans.texts())

    def __getitem__(self, row: Any) -> Any:
        text, starts, sizes = self.spans
        return text[starts[row] : starts[row] + sizes[row]].decode()


class Batch(NamedTuple):
    columns: Sequence[Cells]
    """One for each cell of the header."""
    lines: Ints


@dataclass(frozen=True)
class Table:
    header: TableHeader
    batches: Iterator[Batch]
    unit: str = "Line"
    """What the source calls the things that `lines` count."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What the source holds beside the table, such as a discount."""
    notes: tuple[str, ...] = ()
    """The choices that were made in reading it, such as its encoding or its sheet."""


def selected(cells: Cells, rows: Ints) -> Cells:
    """The cells of these rows."""
    if isinstance(cells, TextCells):
        return TextCells(cells.spans.where(rows))
    return cells[rows] if isinstance(cells, np.ndarray) else [cells[row] for row in rows.tolist()]


def is_blank(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def check_cells(rows: int, header: TableHeader) -> None:
    if rows * len(header.cells) > MOST_CELLS:
        raise InputError(f"It has more than {MOST_CELLS:,} cells, which is the limit.")


def batch_of(rows: Sequence[Sequence[Any]], lines: Ints, header: TableHeader, unit: str) -> Batch:
    """The rows as a batch of columns.

    Short rows are padded, comment rows of another width are dropped, and a row with surplus cells
    that are not blank is refused.
    """
    width = len(header.cells)
    if set(map(len, rows)) != {width}:
        kept = [len(row) == width or not (row and str(row[0]).startswith("#")) for row in rows]
        lines = lines[np.array(kept, dtype=bool)]
        rows = [row for row, keep in zip(rows, kept, strict=True) if keep]
        for row, line in zip(rows, lines, strict=True):
            # Where every line ends in a delimiter, a longer row has pushed a cell under no heading.
            shifted = len(row) > width and not header.cells[-1]
            if not all(map(is_blank, row[width - shifted :])):
                advice = f" Put quotes around a cell that holds {quoted(header.delimiter)}."
                raise InputError(
                    f"{unit} {line} has {len(row)} cells and the header has {width}."
                    + advice * bool(header.delimiter)
                )
        rows = [[*row[:width], *[""] * (width - len(row))] for row in rows]
    return Batch(list(zip(*rows, strict=True)), lines)
