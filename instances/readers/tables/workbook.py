"""Tables in the sheets of Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError, fromstring

import numpy as np

from rlx.instances.numbering import BATCH
from rlx.instances.readers.reading import ColumnNames
from rlx.instances.readers.streams import check_bytes, readable
from rlx.instances.readers.tables.headings import (
    MOST_TITLE_LINES,
    NoHeader,
    Purpose,
    Row,
    TableHeader,
    find_header,
    roles_of,
)
from rlx.instances.readers.tables.table import Batch, Table, batch_of
from rlx.solvers.support.errors import (
    InputError,
    MissingOption,
    listed,
    option,
    quoted,
    unknown_name,
)
from rlx.solvers.support.progress import report

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_WORKBOOK_BYTES = 500_000_000
"""Unpacked. A full sheet of ten columns takes about 400 MB."""

_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"([^>]*)>\s*<f\b(?:[^>]*/>|[^>]*>[^<]*</f>)\s*(?:<v>([^<]*))?'
)
"""In an .xlsx sheet: a formula's column, row, attributes and saved value."""
_NO_RESULT = re.compile(
    rb'table:formula="(?:of:)?([^"]*)"(?:\s*/?>|[^>]*"float"[^>]*calcext:value-type="error")'
)
"""In an .ods sheet: a formula with no saved value, or with 0 saved for an error."""


class _Sheet(NamedTuple):
    name: str
    number: int
    """Its place among all of the workbook's sheets, from 0."""
    cells: Any


def workbook_table(
    path: Path, purpose: Purpose, columns: ColumnNames = None, sheet: str | None = None
) -> Table:
    """The table of the named sheet, or of the only visible one that has the right header."""
    found: list[tuple[_Sheet, TableHeader]] = []
    refusals = []
    sheets, names = _sheets(path, sheet)
    for each in sheets:
        firsts = islice(each.cells.iter_rows(), MOST_TITLE_LINES) if each.cells.height else ()
        try:
            rows = (Row(line, row) for line, row in enumerate(firsts, start=1))
            found.append((each, find_header(rows, purpose, columns)))
        except NoHeader as error:
            error.args = (f"Sheet {quoted(each.name)}: {error}",)
            refusals.append((each.cells.height, error))
    if not found:
        # The longest sheet is the likeliest to be meant.
        refusal = max(
            refusals, key=itemgetter(0), default=(0, NoHeader("It has no visible sheet."))
        )[1]
        if sheet is None and (hidden := sorted(set(names) - {each.name for each in sheets})):
            names_listed = listed(map(quoted, hidden))
            refusal.args = (f"{refusal} The hidden sheets {names_listed} are read only if named.",)
        raise refusal
    chosen, header = _most_suitable(found)
    if zipfile.is_zipfile(path):
        with (
            readable(KeyError, IndexError, ParseError, zipfile.BadZipFile),
            zipfile.ZipFile(path) as archive,
        ):
            _check_formulas(archive, chosen, header)
    is_choice = sheet is None and len(names) > 1
    notes = (f"The sheet {quoted(chosen.name)} of {path.name} was read.",) * is_choice
    return Table(header, _batches(chosen, header, f"Reading {path.name}"), "Row", notes=notes)


def _sheets(path: Path, only: str | None) -> tuple[list[_Sheet], list[str]]:
    """The named sheet or else the visible ones, and the names of all."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with readable(CalamineError, zipfile.BadZipFile):
        check_bytes(path.stat().st_size, MOST_WORKBOOK_BYTES)
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_bytes(sum(it.file_size for it in archive.infolist()), MOST_WORKBOOK_BYTES)
        with CalamineWorkbook.from_path(path) as book:
            if only is not None and only not in book.sheet_names:
                raise unknown_name("sheet", only, book.sheet_names)
            sheets = []
            for number, each in enumerate(book.sheets_metadata):
                if each.name == only or (only is None and each.visible == SheetVisibleEnum.Visible):
                    report(f"Reading {path.name}")
                    cells = book.get_sheet_by_name(each.name, load_merged_cells=False)
                    sheets.append(_Sheet(each.name, number, cells))
            return sheets, book.sheet_names


def _most_suitable(found: list[tuple[_Sheet, TableHeader]]) -> tuple[_Sheet, TableHeader]:
    """The sheet whose header best suits the purpose of the table. A tie is refused.

    One workbook may hold the transitions, the rewards, a policy and a list of the states.
    """

    def suitability(header: TableHeader) -> tuple[bool, bool]:
        if header.purpose == "rewards":
            return "probability" not in header.roles, "reward" in header.roles
        if header.purpose == "policy":
            return "target" not in roles_of(header.cells), "probability" in header.roles
        return not header.is_wide, len(header.others) > 1 or not header.is_wide

    highest = max(suitability(header) for _, header in found)
    best = [(sheet, header) for sheet, header in found if suitability(header) == highest]
    if len(best) == 1:
        return best[0]
    names = [sheet.name for sheet, _ in best]
    several = f"Each of the sheets {listed(map(quoted, names))} may be meant."
    if best[0][1].purpose in ("rewards", "policy"):
        raise InputError(f"{several} Save the right one in a file of its own.")
    raise MissingOption(f"{several} Choose one with {option('sheet')}.", "sheet", names)


def _used_columns(sheet: _Sheet, header: TableHeader) -> dict[str, int]:
    """The columns that are read: the place of each in a row, by its letters."""
    places = [*header.columns(*header.roles), *header.others.values()]
    return {_letters(sheet.cells.start[1] + at): at for at in sorted(places)}


def _letters(column: int) -> str:
    """A column's name in a spreadsheet: A for 0, and AA for 26."""
    higher, last = divmod(column, 26)
    return (_letters(higher - 1) if higher else "") + chr(ord("A") + last)


def _check_formulas(archive: zipfile.ZipFile, sheet: _Sheet, header: TableHeader) -> None:
    """Refuse a formula without a result, which the library reads as 0 or as an empty cell."""
    if "content.xml" in archive.namelist():
        sheets = archive.read("content.xml").split(b"<table:table ")
        if found := _NO_RESULT.search(sheets[sheet.number + 1]):
            raise InputError(
                f"Sheet {quoted(sheet.name)}: the formula {quoted(found[1].decode())} has failed, "
                "or has never been calculated."
            )
    if "xl/workbook.xml" not in archive.namelist():
        return
    book = archive.read("xl/workbook.xml")
    entry = fromstring(book).findall("{*}sheets/{*}sheet")[sheet.number]
    link = next((value for name, value in entry.attrib.items() if name.endswith("}id")), None)
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    text = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    # XlsxWriter, which pandas uses, saves 0 for each formula and asks Excel to calculate it.
    stand_ins = (b"", b"0") if b'fullCalcOnLoad="1"' in book else (b"",)
    used = _used_columns(sheet, header)
    for column, row, attributes, value in _FORMULA.findall(text) if b"<f" in text else ():
        is_read = column.decode() in used and int(row) >= header.line
        if is_read and value in stand_ins and b't="str"' not in attributes:
            raise InputError(
                f"Sheet {quoted(sheet.name)}, row {int(row)}: the formula in cell "
                f"{(column + row).decode()} has never been calculated. Open the workbook in a "
                "spreadsheet, recalculate it and save it, or replace the formulas with numbers."
            )


def _batches(sheet: _Sheet, header: TableHeader, task: str) -> Iterator[Batch]:
    from python_calamine import CellError

    rows, done = islice(sheet.cells.iter_rows(preserve_errors=True), header.line, None), header.line
    used = _used_columns(sheet, header)
    while part := list(islice(rows, BATCH // len(header.cells))):
        report(task, done / (sheet.cells.total_height + 1))
        batch = batch_of(part, done + 1 + np.arange(len(part)), header, "Row")
        for letters, at in used.items():
            if CellError in (kinds := list(map(type, batch.columns[at]))):
                row = kinds.index(CellError)
                raise InputError(
                    f"Sheet {quoted(sheet.name)}, row {batch.lines[row]}: cell "
                    f"{letters}{batch.lines[row]} has the error {batch.columns[at][row].value}."
                )
        yield batch
        done += len(part)
