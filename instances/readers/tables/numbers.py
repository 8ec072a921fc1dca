"""Columns of numbers as people and spreadsheets write them."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from enum import IntEnum
from math import nan
from typing import Any, NamedTuple

import numpy as np
from fastnumbers import try_array
from numpy.typing import NDArray

from rlx.instances.readers.tables.table import ERROR_CELL, Cells, TextCells, is_blank, selected
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, quoted

_BOOLEANS = {"true": "1", "false": "0"}
_STAND_INS = {"-": 0.0, "no": 0.0, "yes": 1.0}
"""Words that count as numbers in a numeric column, as a spreadsheet's dash for 0 does."""
_SYMBOLS = str.maketrans("−–．\u00a0\u202f\u2009’'", "--.     ", "$€£¥")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
"""1.500 and 1,500 are one and a half in some countries and fifteen hundred in others."""
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d")
_OTHER_MARK = {".": ",", ",": "."}
_PLAINLY_TEXT = 1000
"""After this many words and no number, the rest of a column is not parsed."""


class CellKind(IntEnum):
    """What a cell holds."""

    NUMBER = 0
    STAND_IN = 1
    AMBIGUOUS_POINT = 2
    AMBIGUOUS_COMMA = 3
    BLANK = 4
    WORD = 5


_AMBIGUOUS_KIND = {".": CellKind.AMBIGUOUS_POINT, ",": CellKind.AMBIGUOUS_COMMA}
_Kinds = NDArray[np.int8]


class Cell(NamedTuple):
    line: int
    text: str


class NumberColumn:
    """A column of numbers, parsed in batches.

    Whether 1,500 has decimals or thousands is decided once the whole file has been read.
    """

    def __init__(self, name: str, unit: str, takes_dates: bool = False) -> None:
        """With `takes_dates`, a date or a time becomes a number that only gives its order."""
        self.name, self.unit, self._takes_dates = name, unit, takes_dates
        self.has_dates = False
        self.marks: dict[str, Cell] = {}
        """For each decimal mark, the first cell that cannot be read with the other."""
        self.ambiguous: dict[str, Cell] = {}
        """For each mark, the first cell in which it may separate either decimals or thousands."""
        self._words: dict[int, str] = {}
        """By line, the first cells that are no number."""
        self._counts = np.zeros(len(CellKind), np.intp)
        self._has_error = self._has_time_span = False
        self._repeats = True
        self._values: list[Floats] = []
        self._kinds: list[_Kinds] = []

    @property
    def is_numeric(self) -> bool:
        """Whether the column is meant for numbers: it has more numbers than words, or failed
        formulas, or only numbers and stand-ins."""
        if self.has_dates:
            return False
        counts = self._counts
        numbers = counts[
            [CellKind.NUMBER, CellKind.AMBIGUOUS_POINT, CellKind.AMBIGUOUS_COMMA]
        ].sum()
        only_stand_ins = 0 < counts[CellKind.STAND_IN] == counts.sum() - numbers
        return bool(only_stand_ins or numbers > counts[CellKind.WORD] or self._has_error)

    @property
    def why_not_numeric(self) -> str:
        for line, text in self._words.items():
            return f"{quoted(text)} in {self.unit.lower()} {line} is no number{self._advice}"
        return "it has no numbers"

    @property
    def _advice(self) -> str:
        if self._has_time_span:
            return "; give a time span as a number of hours, days or another unit"
        return "; a date must be written as 2024-01-31" * (
            self._takes_dates and self.name == "step"
        )

    def add(self, cells: Cells, lines: Ints) -> None:
        if self._counts[CellKind.WORD] > _PLAINLY_TEXT and not self._counts[CellKind.NUMBER]:
            values = np.broadcast_to(nan, len(lines))
            kinds = np.full(len(lines), CellKind.WORD, np.int8)
        elif isinstance(cells, TextCells) and self._repeats:
            firsts, which = cells.spans.distinct()
            self._repeats = len(firsts) < max(len(which) / 2, _PLAINLY_TEXT)
            values, kinds = self._parsed(selected(cells, firsts), lines[firsts])
            values, kinds = values.take(which), kinds.take(which)
        else:
            values, kinds = self._parsed(cells, lines)
        self._counts += np.bincount(kinds, minlength=len(CellKind))
        self._values.append(values)
        self._kinds.append(kinds)

    def values(self, decimal_mark: str) -> Floats:
        """All its numbers, once the file has been read. A cell without one gives NaN."""
        if len(self._values) > 1:
            self._values, self._kinds = (
                [np.concatenate(self._values)],
                [np.concatenate(self._kinds)],
            )
        (values,), (kinds,) = self._values, self._kinds
        if (other := _OTHER_MARK[decimal_mark]) in self.ambiguous:
            thousands = kinds == _AMBIGUOUS_KIND[other]
            values[thousands], kinds[thousands] = np.rint(values[thousands] * 1000), CellKind.NUMBER
        return values

    def has_word(self, text: str) -> bool:
        return text in self._words.values()

    def blanks(self) -> Bools:
        return np.asarray(np.concatenate(self._kinds) == CellKind.BLANK)

    def no_number(self, line: int, is_blank: bool) -> InputError:
        """The error for the cell in this line."""
        start = f"{self.unit} {line}: the {self.name}"
        if is_blank:
            return InputError(f"{start} is empty; write 0 for none.")
        text = f" {quoted(self._words[line])}" if line in self._words else ""
        return InputError(f"{start}{text} is no number{self._advice}.")

    def _parsed(self, cells: Cells, lines: Ints) -> tuple[Floats, _Kinds]:
        values = self._bare_numbers(cells)
        kinds = np.zeros(len(values), np.int8)
        for row in np.flatnonzero(np.isnan(values)).tolist():
            values[row], kinds[row] = self._read(cells[row], int(lines[row]))
        return values, kinds

    def _bare_numbers(self, cells: Cells) -> Floats:
        """The cells that can be read all at once, and NaN for those that need a closer look."""
        if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "biuf":
            return cells.astype(float)
        if self._takes_dates and _is_date(cells[0]):
            # NumPy warns that it turns a time with a zone into UTC, which is what order needs.
            with suppress(ValueError, TypeError), warnings.catch_warnings(action="ignore"):
                times = np.array(cells if isinstance(cells, np.ndarray) else list(cells), "M8[us]")
                self.has_dates = True
                return np.where(np.isnat(times), nan, times.view(np.int64))
        if isinstance(cells, TextCells) and "." in self.marks:
            return cells.spans.numbers()
        kinds = {str} if isinstance(cells, TextCells) else set(map(type, cells))
        if kinds <= {int, float, bool}:
            with suppress(OverflowError):
                return np.array(cells, float)
        if kinds != {str} or (joined := "\0".join(cells)).count("\0") >= len(cells):
            return np.full(len(cells), nan)
        if "." not in self.marks:
            # The first point has to be looked at, since 1.500 may be fifteen hundred.
            joined = joined.replace(".", "?")
            joined = joined.replace(",", ".") if "," in self.marks else joined
        values: Floats = try_array(joined.split("\0"), dtype=np.float64, on_fail=nan)
        return values

    def _read(self, given: Any, line: int) -> tuple[float, CellKind]:
        if is_blank(given):
            return nan, CellKind.BLANK
        if isinstance(given, timedelta | np.timedelta64):
            self._has_time_span = True
        elif not isinstance(given, str | np.datetime64 | np.ndarray | complex):
            with suppress(TypeError, ValueError, OverflowError):
                return float(given), CellKind.NUMBER
        cell = str(given).strip()
        text = cell.translate(_SYMBOLS).strip().lower()
        if text in _STAND_INS:
            return _STAND_INS[text], CellKind.STAND_IN
        if text.startswith("(") and text.endswith(")"):
            text = "-" + text[1:-1].strip()
        elif text.endswith("-"):  # As accounting programs write it.
            text = "-" + text[:-1].strip()
        with suppress(ValueError, ZeroDivisionError):
            value, kind = self._number(_BOOLEANS.get(text, text), Cell(line, cell))
            if value == value:
                return value, kind
        self._has_error |= bool(ERROR_CELL.fullmatch(cell)) or text == "nan"
        if len(self._words) < _PLAINLY_TEXT:
            self._words[line] = cell
        return nan, CellKind.WORD

    def _number(self, text: str, cell: Cell) -> tuple[float, CellKind]:
        """The value and kind of a cleaned text. Records what it shows about the decimal mark."""
        if ambiguous := _AMBIGUOUS.fullmatch(text):
            self.ambiguous.setdefault(ambiguous[1], cell)
            return float(text.replace(",", ".")), _AMBIGUOUS_KIND[ambiguous[1]]
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
            if grouped[1] in _OTHER_MARK:
                self.marks.setdefault(_OTHER_MARK[grouped[1]], cell)
        pointed = text.replace(",", ".")
        top, slash, bottom = pointed.partition("/")
        if slash:
            value = float(top) / float(bottom)
        else:
            value = float(pointed[:-1].rstrip() + "e-2" if text.endswith("%") else pointed)
        for mark in _OTHER_MARK:
            if mark in text:
                self.marks.setdefault(mark, cell)
        return value, CellKind.NUMBER


def _is_date(cell: object) -> bool:
    return isinstance(cell, date | np.datetime64) or bool(_ISO_DATE.match(str(cell)))


def decimal_mark(columns: Sequence[NumberColumn], delimiter: str) -> str:
    """The file's decimal mark, as its numbers show it."""
    marks = {mark: cell for column in columns[::-1] for mark, cell in column.marks.items()}
    if len(marks) > 1:
        point, comma, unit = marks["."], marks[","], columns[0].unit
        raise InputError(
            f"{unit} {comma.line} has {quoted(comma.text)} but {unit.lower()} {point.line} has "
            f"{quoted(point.text)}. Use one decimal mark throughout."
        )
    if marks:
        return next(iter(marks))
    for column in columns:
        for mark, cell in column.ambiguous.items():
            if mark == "," or delimiter == ";":
                raise InputError(
                    f"{column.unit} {cell.line}: the {column.name} {quoted(cell.text)} may have "
                    f"decimals or thousands. Write {cell.text}0 or {cell.text.replace(mark, '')}."
                )
    return "."
