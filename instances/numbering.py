"""Numbers labels in an order that depends on the labels alone, never on where they appear."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import count
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from rlx.solvers.arrays import Ints
from rlx.solvers.errors import InputError, quoted
from rlx.solvers.labels import Labels
from rlx.solvers.progress import report

BATCH = 50_000
"""How many Python objects to handle between two progress reports."""

# 7 as programs write it: 7, 7.0, 7,00 or 7e+00. Neither 007 nor 7.000, which may be 7000.
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:[.,](?!000\Z)0+|(?:\.[0-9]+)?[eE]\+[01][0-9])?")
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_DIGITS = re.compile(r"0*([0-9]+)")


class Catalogue:
    """Gives each distinct value a code, in the order of first appearance."""

    def __init__(self) -> None:
        self.codes: defaultdict[Hashable, int] = defaultdict(count().__next__)

    def enter(self, values: Sequence[Hashable]) -> Ints:
        return np.fromiter(map(self.codes.__getitem__, values), np.intp, len(values))


def label_text(value: object) -> str:
    """The label that a Python object stands for."""
    if isinstance(value, str):
        return normalize("NFC", value.encode(errors="backslashreplace").decode())
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        raise InputError(f"A state or action is {value}; each needs a label.")
    if isinstance(value, tuple):
        return f"({', '.join(map(label_text, value))})"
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
        items = list(values)
        numeric = all(issubclass(kind, int | float | np.number) for kind in set(map(type, items)))
        column = np.array(items) if numeric else np.fromiter(items, object, len(items))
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
                coded[at : at + BATCH] = catalogue.enter(column[at : at + BATCH].tolist())
            except TypeError as error:
                raise InputError(f"Labels are numbers, texts or tuples ({error}).") from None
    labels, rank = ranked(list(map(label_text, catalogue.codes)))
    return labels, [rank[coded] for coded in codes]


def ranked(texts: list[str]) -> tuple[Labels, Ints]:
    """The distinct texts in natural order (s2 before s10), and the place of each given one."""
    report("Ordering labels")
    if all(map(_WHOLE.fullmatch, texts)):
        numbers = np.array([float(text.replace(",", ".")) for text in texts])
        if _are_whole(numbers):
            labels, (rank,) = _numbered_integers([numbers.astype(np.intp)])
            return labels, rank
    ordered = _in_natural_order(list(dict.fromkeys(texts)))
    catalogue = Catalogue()
    catalogue.enter(ordered)
    return Labels.of(*ordered), catalogue.enter(texts)


def _in_natural_order(texts: list[str]) -> list[str]:
    if all(map(_DECIMAL.fullmatch, texts)):
        return sorted(sorted(texts), key=float)
    keys: list[str] = []
    for at in range(0, len(texts), BATCH):
        report("Ordering labels", at / len(texts))
        keys += (
            f"{_DIGITS.sub(_by_length, text.casefold())}\0{text}" for text in texts[at : at + BATCH]
        )
    return [texts[at] for at in sorted(range(len(texts)), key=keys.__getitem__)]


def _by_length(number: re.Match[str]) -> str:
    digits = number[1]
    return f"{len(digits):03}{digits}"


def _are_whole(numbers: NDArray[Any]) -> bool:
    return bool((np.abs(numbers) < np.float64(2**53)).all() and (numbers % 1 == 0).all())


def _numbered_integers(columns: Sequence[Ints]) -> tuple[Labels, list[Ints]]:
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
        present[offset] = True
        if present.all():
            return Labels(np.arange(span) + low), offsets
    rank = np.cumsum(present) - 1
    return Labels(np.flatnonzero(present) + low), [rank[offset] for offset in offsets]
