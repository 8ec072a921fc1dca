"""Tables as Python objects: DataFrames, dictionaries of columns, and lists of records or rows."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from rlx.instances.labelled import same_rows
from rlx.instances.numbering import BATCH
from rlx.instances.readers.reading import ColumnNames
from rlx.instances.readers.tables.headings import Purpose, Row, TableHeader, find_header, roles_of
from rlx.instances.readers.tables.table import Batch, Cells, Table, batch_of, check_cells
from rlx.solvers.mdp.dynamics import check_size
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.progress import report

_TASK = "Reading the table"


def is_table(given: object) -> bool:
    return hasattr(type(given), "columns") or (
        isinstance(given, Mapping | Sequence | np.ndarray) and not isinstance(given, str | bytes)
    )


def object_table(
    given: Any, purpose: Purpose, columns: ColumnNames = None, unit: str = "Row", first: int = 0
) -> Table:
    """The table in a Python object. Messages call its rows `unit`, numbered from `first`."""
    if hasattr(type(given), "collect"):  # polars' LazyFrame.
        given = given.collect()
    if isinstance(given, np.ndarray) and given.dtype.names:
        given = {name: given[name] for name in given.dtype.names}
    if hasattr(given, "columns") or isinstance(given, Mapping):
        names, cells = _frame(given) if hasattr(given, "columns") else _dictionary_columns(given)
    else:
        check_size(0, len(given))
        records = [each._asdict() if hasattr(each, "_asdict") else each for each in given]
        if not all(isinstance(each, Mapping) for each in records):
            return _table_of_rows(records, purpose, columns, unit, first)
        names = list(dict.fromkeys(chain.from_iterable(records)))
        cells = [[record.get(name) for record in records] for name in names]
    if len(set(map(len, cells))) > 1:
        raise InputError("Its columns are not equally long.")
    first_row = [cell for column in cells for cell in column[:1]]
    header = find_header([Row(1, names)], purpose, columns, Row(2, first_row))
    count = len(cells[0])
    check_size(0, count)
    check_cells(count, header)
    return Table(header, _batches(cells, count, first), unit)


def _frame(frame: Any) -> tuple[list[Any], list[Cells]]:
    """The columns of pandas or polars, and before them whatever pandas keeps in its index."""
    names = list(frame.columns)
    if not hasattr(frame, "index"):
        return names, [_cells_of(frame[name]) for name in names]
    index = frame.index
    levels = [at for at, name in enumerate(index.names) if name is not None and name not in names]
    if not levels and "source" not in roles_of(list(map(str, names))) and index.nlevels == 1:
        # An unnamed index holds the states if the frame is a matrix or a single column of rewards.
        levels = [0] if set(index) <= set(names) or len(names) == 1 else []
    own = [index.get_level_values(at) for at in levels]
    return (
        [*(each.name or "state" for each in own), *names],
        [each.to_numpy() for each in (*own, *(column for _, column in frame.items()))],
    )


def _cells_of(column: Any) -> Cells:
    """The cells of a Series. In polars, a struct becomes a tuple, which may be a label."""
    if not getattr(getattr(column, "dtype", None), "is_nested", bool)():
        return column.to_numpy()
    return [tuple(it.values()) if isinstance(it, Mapping) else it for it in column.to_list()]


def _dictionary_columns(columns: Mapping[Any, Any]) -> tuple[list[Any], list[Cells]]:
    """The names and cells of a dictionary of columns.

    A column may be {row: cell}, as pandas' `to_dict` and `to_json` give it.
    """
    cells = [
        _cells_of(each) if hasattr(each, "to_numpy") else each
        for each in same_rows(columns).values()
    ]
    if all(isinstance(each, Mapping) for each in cells):
        rows = list(dict.fromkeys(chain.from_iterable(cells)))
        return list(columns), [list(map(each.get, rows)) for each in cells]
    if not all(map(is_table, cells)):
        raise InputError("Each of its columns needs a list of cells.")
    return list(columns), [list(each) if isinstance(each, Mapping) else each for each in cells]


def _batches(cells: list[Cells], count: int, first: int) -> Iterator[Batch]:
    for at in range(0, count, BATCH):
        report(_TASK, at / count)
        parts = [column[at : at + BATCH] for column in cells]
        yield Batch(parts, first + at + np.arange(len(parts[0])))


def _table_of_rows(
    rows: list[Any], purpose: Purpose, columns: ColumnNames, unit: str, first: int
) -> Table:
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        raise InputError("Each row of a table must be a dictionary, or each a list of cells.")
    rows = [row.tolist() if isinstance(row, np.ndarray) else row for row in rows]
    if columns is None and not any(isinstance(cell, str) for cell in rows[0]):
        raise InputError("Rows without a header need columns=, and arrays go to from_arrays.")
    header = find_header([Row(1, rows[0])], purpose, columns, Row(2, rows[:2][-1]))
    check_cells(len(rows), header)
    return Table(header, _batches_of_rows(rows, header, unit, first), unit)


def _batches_of_rows(
    rows: list[Any], header: TableHeader, unit: str, first: int
) -> Iterator[Batch]:
    for at in range(header.line, len(rows), BATCH):
        report(_TASK, at / len(rows))
        part = rows[at : at + BATCH]
        yield batch_of(part, first + at + np.arange(len(part)), header, unit)
