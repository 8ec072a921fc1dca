"""Reads a table whose headings have no meaning to rlx, such as one of parameters."""

from typing import Any

import numpy as np

from rlx.instances.readers.streams import naming, table_name
from rlx.instances.readers.tables.numbers import NumberColumn, decimal_mark
from rlx.instances.readers.tables.opening import open_table
from rlx.instances.readers.tables.table import is_blank
from rlx.solvers.support.errors import InputError


def read_columns(given: Any, encoding: str | None = None) -> dict[str, list[Any]]:
    """Each heading's cells: floats if the column holds numbers, and otherwise the cells as given.

    `given` is a path or any table in Python. Empty rows are left out, and an empty cell is refused.
    """
    with naming(table_name(given, "The table")):
        table = open_table(given, "plain", encoding=encoding)
        places = table.header.others
        rows = (
            [
                (line, row)
                for columns, lines in table.batches
                if len(lines)
                for line, *row in zip(
                    lines.tolist(), *(columns[at] for at in places.values()), strict=True
                )
                if not all(map(is_blank, row))
            ]
            if places
            else []
        )
        if not rows:
            raise InputError("There are no rows under its header.")
        lines = np.array([line for line, _ in rows])
        cells = {name: [row[at] for _, row in rows] for at, name in enumerate(places)}
        numbers = {name: NumberColumn(name, table.unit) for name in cells}
        for name, column in numbers.items():
            column.add(cells[name], lines)
            for row in np.flatnonzero(column.blanks())[:1]:
                raise InputError(f"{table.unit} {lines[row]}: the {name} is empty.")
        numeric = [column for column in numbers.values() if column.is_numeric]
        mark = decimal_mark(numeric, table.header.delimiter)
        for column in numeric:
            values = column.values(mark)
            for row in np.flatnonzero(np.isnan(values))[:1]:
                raise column.no_number(int(lines[row]), is_blank=False)
            cells[column.name] = values.tolist()
        return cells
