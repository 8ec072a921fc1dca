"""Opens a table for any purpose, whether it is a text file, a workbook, JSON or a Python object."""

import os
from dataclasses import replace
from typing import Any

from rlx.instances.readers.reading import ColumnNames
from rlx.instances.readers.streams import existing, format_suffix
from rlx.instances.readers.tables import json_file, workbook
from rlx.instances.readers.tables.delimited import text_table
from rlx.instances.readers.tables.headings import NoHeader, Purpose
from rlx.instances.readers.tables.objects import is_table, object_table
from rlx.instances.readers.tables.table import Table
from rlx.solvers.support.errors import InputError, quoted


def open_table(
    given: Any,
    purpose: Purpose,
    columns: ColumnNames = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """The table in a path, a DataFrame, a list of records or rows, or a dictionary of columns."""
    if not isinstance(given, str | os.PathLike):
        if not is_table(given):
            raise InputError(f"A table is needed here, not {quoted(given)}.")
        return object_table(given, purpose, columns)
    path = existing(os.fsdecode(given))
    if format_suffix(path) in workbook.SUFFIXES:
        return workbook.workbook_table(path, purpose, columns, sheet)
    if format_suffix(path) in json_file.SUFFIXES:
        return json_table(json_file.read_document(path, encoding), purpose, columns)
    return text_table(path, purpose, columns, encoding)


def json_table(document: json_file.Document, purpose: Purpose, columns: ColumnNames) -> Table:
    contents = document.contents
    try:
        if not is_table(contents):
            raise NoHeader("It holds no table.")
        table = object_table(contents, purpose, columns, "Record", 1)
    except NoHeader as error:
        error.args = (f"{error} {json_file.SHAPES}",)
        raise
    return replace(table, settings=document.settings, notes=document.notes)
