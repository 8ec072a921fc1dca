"""Gives integer indices to labels, and to the rows of tables.

The order of labels depends on the labels alone, never on where they first appear.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from itertools import count, islice
from typing import Any, TypeVar
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from rlx.solvers.mdp.dynamics import check_size
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Bools, Ints, ranges
from rlx.solvers.support.errors import InputError, quoted
from rlx.solvers.support.progress import report

MISSING = -1
"""The index of a label that is not there."""
BATCH = 20_000
"""How many Python objects to handle between two progress reports."""

# 7 as programs write it: 7, 7.0, 7,00 or 7e+00. Neither 007 nor 7.000, which may be 7000.
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:[.,](?!000\Z)0+|(?:\.[0-9]+)?[eE]\+[01][0-9])?")
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_DIGITS = re.compile(r"0*([0-9]+)")
_MISSING_TYPES = ("NoneType", "NAType", "NaTType")
"""The types of None, and of pandas' missing values."""


Item = TypeVar("Item")
Result = TypeVar("Result")


def mapped(function: Callable[[Item], Result], labels: Sequence[Item]) -> list[Result]:
    """The result of `function` for each label, with progress reports."""
    results: list[Result] = []
    for at in range(0, len(labels), BATCH):
        report("Reading labels", at / len(labels))
        results += map(function, labels[at : at + BATCH])
    return results


class Catalogue:
    """Gives each distinct value a code, in the order of first appearance."""

    def __init__(self) -> None:
        self.codes: defaultdict[Hashable, int] = defaultdict(count().__next__)
        self._values: list[Any] = []
        self._results: dict[Callable[[Any], bool], bytearray] = defaultdict(bytearray)
        self._narrowest: type[np.floating] = np.float64

    @property
    def values(self) -> list[Any]:
        """The value of each code."""
        added = len(self.codes) - len(self._values)
        self._values += reversed(list(islice(reversed(self.codes), added)))
        return self._values

    def enter(self, values: Sequence[Hashable] | NDArray[Any]) -> Ints:
        """The code of each value."""
        if isinstance(values, np.ndarray):
            if values.dtype.kind == "f" and values.itemsize < self._narrowest().itemsize:
                self._narrowest = values.dtype.type
            values = _objects(values)
        return np.fromiter(map(self.codes.__getitem__, values), np.intp, len(values))

    def where(self, codes: Ints, test: Callable[[Any], bool]) -> Bools:
        """For each code, whether its value passes the test; False for a negative code.

        The test is run only once for each distinct value.
        """
        results = self._results[test]
        results.extend(map(test, self.values[len(results) :]))
        return np.asarray(np.frombuffer(results, bool).take(codes, mode="clip") & (codes >= 0))

    def comparable(self, values: list[Any]) -> list[Any]:
        """The values, converted so that one label does not occur in two types.

        This unifies booleans with integers, dates with datetimes, and floats of two precisions.
        """
        kinds = set(map(type, values))
        if bool in kinds and kinds & {int, float}:
            values = [int(it) if type(it) is bool else it for it in values]
        if {date, datetime} <= kinds:
            values = [datetime.combine(it, time()) if type(it) is date else it for it in values]
        if (narrow := self._narrowest) is not np.float64:
            with np.errstate(over="ignore"):
                values = [
                    float(str(narrow(it))) if type(it) is float and it % 1 else it for it in values
                ]
        return values


def _objects(values: NDArray[Any]) -> list[Any]:
    """As `tolist`, except that times in nanoseconds stay times and do not become integers."""
    if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] == "ns":
        values = values.astype(f"{values.dtype.kind}8[us]")
    objects: list[Any] = values.tolist()
    return objects


def is_missing(value: object) -> bool:
    """Whether it is None, NaN or one of pandas' missing values."""
    is_float = isinstance(value, float | np.floating)
    return type(value).__name__ in _MISSING_TYPES or (is_float and value != value)


def label_text(value: object) -> str:
    """The label that a Python object stands for."""
    if type(value) is int:
        return str(value)
    if isinstance(value, str):
        if value.isascii():
            return str.__str__(value)
        return normalize("NFC", value.encode(errors="backslashreplace").decode())
    if isinstance(value, tuple):
        return f"({', '.join(map(label_text, value))})"
    if isinstance(value, np.generic):
        # A float32's shortest digits are those that its user typed.
        value = (
            float(str(value)) if isinstance(value, np.floating) else _objects(np.array([value]))[0]
        )
    if is_missing(value):
        raise InputError(f"A state or action is {value}; each needs a label.")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return label_text(str(int(value) if isinstance(value, float) and value.is_integer() else value))


def label_column(name: str, values: Any) -> NDArray[Any]:
    """One label for each entry: integers where all are whole numbers, and objects otherwise."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{name} must hold one label for each transition, not {quoted(values)}.")
    if hasattr(values, "__array__"):
        column = np.asarray(values)
    else:
        column = np.fromiter(values, object)
        kinds: set[type] = set(map(type, column))
        if np.timedelta64 not in kinds and all(issubclass(it, int | np.integer) for it in kinds):
            with suppress(OverflowError):
                column = column.astype(np.intp)
    if column.ndim != 1:
        raise InputError(f"{name} must have one axis, not the shape {column.shape}.")
    if column.dtype.kind == "i" or (column.dtype.kind in "uf" and _are_whole(column)):
        return column.astype(np.intp, copy=False)
    return column


def numbered(*columns: NDArray[Any]) -> tuple[Labels, list[Ints]]:
    """The distinct labels of these `label_column`s, and each column as indices into them."""
    if all(column.dtype == np.intp for column in columns):
        return _numbered_integers(columns)
    catalogue = Catalogue()
    codes = [np.empty(len(column), np.intp) for column in columns]
    for column, coded in zip(columns, codes, strict=True):
        for at in range(0, len(column), BATCH):
            report("Reading labels", at / len(column))
            try:
                coded[at : at + BATCH] = catalogue.enter(column[at : at + BATCH])
            except TypeError as error:
                raise InputError(f"Labels are numbers, texts or tuples ({error}).") from None
    labels, rank = ranked(mapped(label_text, catalogue.comparable(catalogue.values)))
    return labels, [rank[coded] for coded in codes]


def indices_among(known: Labels, labels: Labels) -> Ints:
    """The index of each of `labels` among the `known` ones, or `MISSING`."""
    if known.values.dtype == labels.values.dtype and np.array_equal(known.values, labels.values):
        return np.arange(len(known))
    place = {label: at for at, label in enumerate(known.texts().tolist())}
    texts = labels.texts().tolist()
    index = np.fromiter((place.get(text, MISSING) for text in texts), np.intp, len(texts))
    if len(lacking := np.flatnonzero(index == MISSING)):
        tidy: dict[str, int] = {}
        for label, at in place.items():
            key = _tidied(label)
            tidy[key] = MISSING if key in tidy else at
        index[lacking] = [tidy.get(_tidied(texts[at]), MISSING) for at in lacking.tolist()]
    return index


def _tidied(label: str) -> str:
    """The label in a form that matches `2.0` with `2`, and `(1, 2)` with `(1,2)`."""
    return re.sub(r"(?<=\d)\.0+\b|(?<=,)\s+", "", label.strip())


def common_keys(*tables: Sequence[Ints]) -> list[Ints]:
    """An integer key from 0 for each row of each table. Keys are equal exactly if the rows are.

    A table is a list of columns of integers from 0. The keys rise with the rows' sorted order.
    """
    keys, bound = [np.zeros(len(table[0]), np.intp) for table in tables], 1
    for columns in zip(*tables, strict=True):
        size = 1 + max(int(column.max(initial=0)) for column in columns)
        if bound * size >= 2**62:
            distinct, keys = _numbered_integers(keys)
            bound = len(distinct)
        for key, column in zip(keys, columns, strict=True):
            key *= size
            key += column
        bound *= size
    return _numbered_integers(keys)[1]


def equal_keys(left: Sequence[Ints], right: Sequence[Ints]) -> tuple[Ints, Ints]:
    """The row numbers of every pair of equal rows in two tables, as in a database's join."""
    left_keys, right_keys = common_keys(left, right)
    order = sort_order(right_keys)
    firsts, ends = (right_keys[order].searchsorted(left_keys, side) for side in ("left", "right"))
    check_size(0, int((ends - firsts).sum()))
    return np.repeat(np.arange(len(firsts)), ends - firsts), order[ranges(firsts, ends - firsts)]


def sort_order(keys: Ints) -> Ints:
    """The order that sorts integers from 0, and keeps equal ones in their order."""
    row_bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + row_bits > 63:
        return np.argsort(keys, kind="stable")
    # A sort of keys that carry their row numbers is several times faster than an argsort.
    tagged = keys << row_bits
    tagged |= np.arange(len(keys))
    tagged.sort()
    tagged &= (1 << row_bits) - 1
    return tagged


def ranked(texts: list[str]) -> tuple[Labels, Ints]:
    """The distinct texts in natural order (s2 before s10), and the place of each given one."""
    if _all_match(_WHOLE, texts):
        numbers = np.array(mapped(lambda text: float(text.replace(",", ".")), texts))
        if _are_whole(numbers):
            labels, (rank,) = _numbered_integers([numbers.astype(np.intp)])
            return labels, rank
    keys = mapped(_numeric_key if _all_match(_DECIMAL, texts) else _natural_key, texts)
    order = np.array(sorted(range(len(texts)), key=keys.__getitem__))
    report("Reading labels")
    ordered = np.array(texts, object)[order]
    first = np.append(True, ordered[1:] != ordered[:-1])
    rank = np.empty_like(order)
    rank[order] = np.cumsum(first) - 1
    return Labels(ordered[first].astype(np.dtypes.StringDType())), rank


def _all_match(pattern: re.Pattern[str], texts: list[str]) -> bool:
    return all(map(pattern.fullmatch, texts))


def _numeric_key(text: str) -> Any:
    return float(text), text


def _natural_key(text: str) -> Any:
    """The sort key that puts s2 before s10, by writing each number's length before it."""
    return f"{_DIGITS.sub(_by_length, text.casefold())}\0{text}"


def _by_length(number: re.Match[str]) -> str:
    digits = number[1]
    return f"{len(digits):03}{digits}"


def _are_whole(numbers: NDArray[Any]) -> bool:
    return bool((np.abs(numbers) < np.float64(2**53)).all() and (numbers % 1 == 0).all())


def _numbered_integers(columns: Sequence[Ints]) -> tuple[Labels, list[Ints]]:
    """As `numbered`, for columns of integers."""
    filled = [column for column in columns if len(column)]
    low = min((int(column.min()) for column in filled), default=0)
    span = max((int(column.max()) for column in filled), default=-1) - low + 1
    if span > 4 * sum(map(len, columns)):
        values, codes = np.unique(np.concatenate(columns), return_inverse=True)
        return Labels(values), np.split(codes, np.cumsum(list(map(len, columns)))[:-1])
    # Labels that lie close together are ranked through a table, without a sort.
    offsets = [column - low if low else column for column in columns]
    present = np.zeros(span, dtype=bool)
    for offset in offsets:
        present[offset[:BATCH]] = True
        if not present.all():  # A long column often shows all of its labels early.
            present[offset] = True
        if present.all():
            return Labels(np.arange(span) + low), offsets
    rank = np.cumsum(present) - 1
    return Labels(np.flatnonzero(present) + low), [rank.take(offset) for offset in offsets]
