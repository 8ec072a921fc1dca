"""Results as CSV and JSON."""

import csv
import io
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Protocol, TextIO

import numpy as np
from numpy.typing import NDArray

from rlx.export.files import atomic_file
from rlx.instances.cells import escaped_label
from rlx.solvers.support.errors import InputError

Table = Mapping[str, Sequence[Any] | NDArray[Any]]
"""Equally long columns by heading."""

_ENCODER = json.JSONEncoder(allow_nan=False)
_ROWS_AT_ONCE = 10_000
"""A long CSV is written in pieces, so that its cells need not all be in memory as text."""


class Result(Protocol):
    """Anything that the commands print and `write_result` writes."""

    def table(self) -> Table: ...

    def record(self) -> Mapping[str, Any]:
        """The JSON form; it may hold arrays, numbers that are not finite, and long iterators."""


class Tabular(ABC):
    """A result that yields its table's lines as dicts, so `pandas.DataFrame` takes it as it is."""

    @abstractmethod
    def table(self) -> Table: ...

    def __iter__(self) -> Iterator[dict[str, Any]]:
        table = self.table()
        columns = (x.tolist() if isinstance(x, np.ndarray) else x for x in table.values())
        return (dict(zip(table, line, strict=True)) for line in zip(*columns, strict=True))


class Columns(dict[str, Any]):
    """A table that is a result by itself."""

    def table(self) -> Table:
        return self

    def record(self) -> Mapping[str, Any]:
        lines = zip(*self.values(), strict=True)
        return {"rows": [dict(zip(self, line, strict=True)) for line in lines]}


def end_to_end(tables: Sequence[Table]) -> dict[str, Any]:
    """The lines of all the tables, with empty cells where one lacks a column of another."""
    lengths = [max(map(len, table.values()), default=0) for table in tables]
    joined: dict[str, Any] = {}
    for heading, example in {k: v for table in tables for k, v in table.items()}.items():
        arrays = isinstance(example, np.ndarray)
        parts: list[Any] = [
            table[heading] if heading in table else [math.nan if arrays else None] * length
            for table, length in zip(tables, lengths, strict=True)
        ]
        joined[heading] = np.concatenate(parts) if arrays else list(chain.from_iterable(parts))
    return joined


def check_result_path(path: str | Path) -> None:
    if Path(path).suffix.lower() not in (".csv", ".json"):
        raise InputError(f"Cannot tell the format of {path}: end its name in .csv or .json.")


def write_result(result: Result, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a result as CSV or JSON, by the file's suffix, with every number in full.

    >>> import rlx, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_result(rlx.solve("chain"), f"{folder}/policy.csv")
    """
    if not hasattr(result, "table"):
        raise InputError(
            f"Cannot write a {type(result).__name__}: give a result, or its policy_table."
        )
    check_result_path(path)
    with atomic_file(path, overwrite) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
        if Path(path).suffix.lower() == ".csv":
            write_csv(result.table(), text)
        else:
            write_json(result.record(), text)
        text.detach()


def write_csv(table: Table, stream: TextIO) -> None:
    """CSV at full precision. Text that a spreadsheet would run as a formula is escaped."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(escaped_label, table))
    for first in range(0, max(map(len, table.values()), default=0), _ROWS_AT_ONCE):
        columns = (_cells(column[first : first + _ROWS_AT_ONCE]) for column in table.values())
        writer.writerows(zip(*columns, strict=True))


def write_json(record: Mapping[str, Any], stream: TextIO) -> None:
    """Strict JSON at full precision, with null for what is infinite or undefined."""
    stream.write("{")
    for place, (key, value) in enumerate(record.items()):
        stream.write(f"{', ' * (place > 0)}{json.dumps(key)}: ")
        if isinstance(value, Iterator):
            stream.write("[")
            stream.writelines(", " * (at > 0) + _json(each) for at, each in enumerate(value))
            stream.write("]")
        else:
            stream.write(_json(value))
    stream.write("}\n")


def _json(value: Any) -> str:
    return _ENCODER.encode(strict(value))


def strict(value: Any) -> Any:
    """The value in JSON's own types, with None for a number that is not finite."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [strict(each) for each in value]
    return strict(value.tolist()) if isinstance(value, np.ndarray | np.generic) else value


def _cells(column: Sequence[Any] | NDArray[Any]) -> list[Any]:
    cells: list[Any] = column.tolist() if isinstance(column, np.ndarray) else list(column)
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf" and np.isfinite(column).all():
        return cells
    if set(map(type, cells)) == {str}:
        return list(map({text: escaped_label(text) for text in set(cells)}.__getitem__, cells))
    return [escaped_label(cell) if isinstance(cell, str) else cell for cell in strict(cells)]
