"""Tables as text: CSV and its relatives."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from rlx.instances.readers.reading import ColumnNames
from rlx.instances.readers.spans import PADDING, Spans
from rlx.instances.readers.streams import text_of
from rlx.instances.readers.tables.headings import (
    MOST_TITLE_LINES,
    Purpose,
    Row,
    TableHeader,
    find_header,
)
from rlx.instances.readers.tables.table import Batch, Table, TextCells, batch_of, check_cells
from rlx.solvers.support.errors import InputError, quoted
from rlx.solvers.support.progress import report

_DELIMITERS = ",;\t| "
_LONGEST_HEADER = 100_000
_FIRST_PIECE, _PIECE = 2000, 400_000
"""How many characters are split at once. The first piece is short, since numbers are read one by
one until the file's decimal mark is known."""


def text_table(path: Path, purpose: Purpose, columns: ColumnNames, encoding: str | None) -> Table:
    text, line_count, notes = text_of(path, encoding=encoding)
    header = find_header(_first_rows(_Cursor(text)), purpose, columns)
    check_cells(line_count, header)
    return Table(header, _batches(_Cursor(text), header, f"Reading {path.name}"), notes=notes)


class _Cursor:
    """Hands out a text's lines, one or many at a time, each with its line feed."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    @property
    def done(self) -> float:
        return self._at / len(self._text)

    def take(self, least: int = 0) -> str:
        """The next whole lines, up to the first line feed after `least` characters."""
        start = self._at
        self._at = self._text.find("\n", start + least) + 1 or len(self._text)
        piece = self._text[start : self._at]
        return piece if not piece or piece.endswith("\n") else piece + "\n"

    def lines(self) -> Iterator[str]:
        return iter(self.take, "")


def _first_rows(cursor: _Cursor) -> Iterator[Row]:
    for number, line in enumerate(islice(cursor.lines(), MOST_TITLE_LINES), start=1):
        text = line[:_LONGEST_HEADER].lstrip("# ").rstrip("\n")
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            yield Row(number, cells, delimiter)


def _batches(cursor: _Cursor, header: TableHeader, task: str) -> Iterator[Batch]:
    done = sum(1 for _ in islice(cursor.lines(), header.line))
    has_row_names, size = False, _FIRST_PIECE
    while piece := cursor.take(size):
        report(task, cursor.done)
        if batch := _regular_batch(piece, header, done):
            done += len(batch.lines)
        else:
            rows, lines = _rows(piece, cursor, header, done)
            has_row_names = _has_row_names(rows, header) if size == _FIRST_PIECE else has_row_names
            rows = [row[1:] for row in rows] if has_row_names else rows
            batch, done = batch_of(rows, np.array(lines[:-1]), header, "Line"), lines[-1] - 1
        size = _PIECE
        yield batch


def _regular_batch(piece: str, header: TableHeader, done: int) -> Batch | None:
    """The piece split all at once, if each line has as many cells as the header and any quotes
    only enclose whole cells. `done` lines come before it."""
    delimiter, width = header.delimiter, len(header.cells)
    if delimiter == " " or "\0" in piece:
        return None
    text = piece.encode() + PADDING
    codes = np.frombuffer(text, np.uint8)
    is_feed = codes == ord("\n")
    ends = np.flatnonzero(is_feed | (codes == ord(delimiter)))
    quotes = np.flatnonzero(codes == ord('"')) if '"' in piece else ()
    if len(quotes):
        ends = ends[np.searchsorted(quotes, ends) % 2 == 0]
    count = np.count_nonzero(is_feed)
    if len(ends) != count * width or not is_feed[ends[width - 1 :: width]].all():
        return None
    begins = np.append(0, ends[:-1] + 1)
    if len(quotes):
        is_quoted = (codes[begins] == ord('"')) & (codes[ends - 1] == ord('"'))
        if 2 * np.count_nonzero(is_quoted) != len(quotes):
            return None
        begins, ends = begins + is_quoted, ends - is_quoted
    starts, sizes = (each.reshape(count, width).T.copy() for each in (begins, ends - begins))
    columns = [TextCells(Spans(text, *each)) for each in zip(starts, sizes, strict=True)]
    return Batch(columns, done + 1 + np.arange(count))


def _rows(
    piece: str, rest: _Cursor, header: TableHeader, done: int
) -> tuple[list[list[str]], list[int]]:
    """The rows that begin in the piece, and their line numbers followed by that of the next row."""
    source = chain(io.StringIO(piece), rest.lines())
    reader = csv.reader(source, delimiter=header.delimiter, skipinitialspace=True)
    rows, lines, count = [], [done + 1], piece.count("\n")
    try:
        for row in reader:
            rows.append(row)
            lines.append(done + 1 + reader.line_num)
            if lines[-1] > lines[-2] + 1:
                _check_quotes(row, lines[-2], header)
            if reader.line_num >= count:
                break
    except csv.Error as error:
        raise InputError(f"Line {lines[-1]}: {error}. Is a quote left open there?") from None
    return rows, lines


def _check_quotes(row: list[str], line: int, header: TableHeader) -> None:
    """Refuse a cell of several lines that seems to hold whole rows, as after an unclosed quote."""
    for cell in row:
        if "\n" in cell and cell.count(header.delimiter) >= len(header.roles) - 1:
            raise InputError(f"Line {line}: a quote is left open at {quoted(cell)}.")


def _has_row_names(batch: list[list[str]], header: TableHeader) -> bool:
    """Whether the rows are numbered in a first column with no heading, as by R's write.table."""
    width, rows = len(header.cells), list(filter(None, batch))
    numbered = (len(r) == width + 1 and r[0] == str(i) and r[-1] for i, r in enumerate(rows, 1))
    return len(rows) > 1 and all(numbered)
