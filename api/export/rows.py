"""A run's rows as table columns and as JSON records."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Rows


def constraint_names(model: Model) -> list[str]:
    """Each constraint's signal, with its sense where a signal is bounded on both sides."""
    signals = [each.signal for each in model.constraints]
    return [
        each.signal + (each.sense if signals.count(each.signal) > 1 else "")
        for each in model.constraints
    ]


def row_table(model: Model, rows: Rows, fields: Iterable[str] = ()) -> dict[str, NDArray[Any]]:
    """The named fields, or else all, with a column for each constraint where a field has one."""
    table: dict[str, NDArray[Any]] = {}
    columns = _columns(rows)
    for field in fields or columns:
        if (column := columns[field]).ndim == 1:
            table[field] = column
        else:
            table |= {
                f"{field}_{name}": column[:, i] for i, name in enumerate(constraint_names(model))
            }
    return table


def row_records(rows: Rows) -> Iterator[dict[str, Any]]:
    for first in range(0, len(rows), 1000):
        columns = _columns(rows[first : first + 1000])
        lists = (each.tolist() for each in columns.values())
        yield from (dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))


def _columns(rows: Rows) -> dict[str, NDArray[Any]]:
    return {field: rows[field] for field in rows.dtype.names or ()} | {
        "t": rows["t"].astype(np.int64)
    }
