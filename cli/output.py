"""Results go to standard output; progress and messages go to standard error."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from rlx.export.chart import Chart
from rlx.export.figure import check_figure, save_figure
from rlx.export.files import check_writable
from rlx.export.table import Result, Table, check_result_path, write_csv, write_json, write_result
from rlx.export.text import number, plain
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.progress import listening

_CLEAR_LINE = "\r\x1b[K"


def add_output_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format", choices=("table", "json", "csv"), default="table", help="table is for people"
    )
    group.add_argument("--output", metavar="FILE", help="also write the result to a .csv or .json")
    group.add_argument("--force", action="store_true", help="replace files that exist")


def check_destinations(arguments: Namespace) -> None:
    """Check the output paths before the work starts, so that a bad path loses no result."""
    checks = {"output": check_result_path, "policy": check_result_path, "figure": check_figure}
    paths = {option: path for option in checks if (path := getattr(arguments, option, None))}
    for option, path in paths.items():
        checks[option](path)
        check_writable(path, arguments.force)
    if len({Path(path).expanduser().resolve() for path in paths.values()}) < len(paths):
        raise InputError("--output and --policy name the same file.")


def emit(
    result: Result,
    arguments: Namespace,
    for_people: Callable[[], None],
    policy: Result | None = None,
    charts: Sequence[Chart] = (),
) -> None:
    """Deliver a result as the output options ask. It is printed even if a file is not written."""
    try:
        if arguments.output:
            write_result(result, arguments.output, overwrite=arguments.force)
        if policy is not None and arguments.policy:
            write_result(policy, arguments.policy, overwrite=arguments.force)
        if charts and arguments.figure:
            save_figure(charts, arguments.figure, overwrite=arguments.force)
    finally:
        _clear_progress()
        if arguments.format == "json":
            write_json(result.record(), sys.stdout)
        elif arguments.format == "csv":
            write_csv(result.table(), sys.stdout)
        else:
            for_people()
        sys.stdout.flush()


def prints_to_stderr() -> AbstractContextManager[object]:
    """Redirect standard output to standard error, to keep users' prints out of the result."""
    return redirect_stdout(sys.stderr)


def print_line(line: str = "") -> None:
    """Print one line of a result."""
    print(plain(line))


def print_message(message: str) -> None:
    """Print a message beside the result."""
    _clear_progress()
    print("\n".join(map(plain, message.split("\n"))), file=sys.stderr)


def print_table(table: Table) -> None:
    """Print aligned columns: text to the left and numbers to the right."""
    columns = []
    for heading, column in table.items():
        cells = [_cell(heading), *map(_cell, column)]
        width = max(map(len, cells))
        textual = len(column) > 0 and isinstance(column[0], str)
        columns.append([cell.ljust(width) if textual else cell.rjust(width) for cell in cells])
    sys.stdout.writelines("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show progress reports: in place on a terminal, and otherwise as an occasional line."""
    live = sys.stderr.isatty()
    due = time.monotonic() + (0.5 if live else 2.0)

    def show(task: str, fraction: float | None) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + (0.1 if live else 10.0)
            line = plain(task) + ("..." if fraction is None else f" {fraction:.0%}")
            sys.stderr.write(_CLEAR_LINE + line if live else line + "\n")
            sys.stderr.flush()

    try:
        with listening(show):
            yield
    finally:
        _clear_progress()


def _clear_progress() -> None:
    if sys.stderr.isatty():
        sys.stderr.write(_CLEAR_LINE)
        sys.stderr.flush()


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return number(value)
    # Encode now, because a letter that the terminal lacks is spelled out and widens its column.
    encoding = sys.stdout.encoding or "utf-8"
    return plain(str(value)).encode(encoding, sys.stdout.errors or "strict").decode(encoding)
