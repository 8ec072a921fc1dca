"""What the commands that give exact answers share: their options, files and printing."""

import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rlx.cli.method_options import add_parameter
from rlx.export.files import check_writable
from rlx.export.table import Result, check_result_path, write_json, write_result
from rlx.export.text import LINE_WIDTH, Section, text_lines
from rlx.solvers.support.errors import Infeasible, InputError, RlxError, Uncertified, option
from rlx.solving.result import PolicyResult
from rlx.solving.wording import TOP


def add_given_policy(parser: ArgumentParser, remark: str, **options: Any) -> None:
    forms = "a file with the columns state, action and perhaps probability; uniform; or optimal"
    help = f"{forms} ({remark})"
    parser.add_argument("--policy", dest="given_policy", metavar="FILE", help=help, **options)


def add_details(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("--details", action="store_true", help=f"also print {what}")


def add_state_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--values", metavar="FILE", help="write each state's value to a .csv or .json"
    )
    parser.add_argument("--actions", metavar="FILE", help="write each action's Q and loss likewise")
    add_parameter(parser, TOP, metavar="N", default=TOP.default)


def state_files(result: PolicyResult) -> dict[str, Callable[[], Result]]:
    return {"values": result.value_table, "actions": result.action_table}


def check_files(arguments: Namespace, *options: str) -> None:
    """Check before the work starts that --output and these options' files can be written."""
    read = getattr(arguments, "given_policy", [])
    read = [read] if isinstance(read, str) else read
    named = {Path(each).expanduser().resolve(): "policy" for each in read}
    for name in ("output", *options):
        if path := getattr(arguments, name):
            check_result_path(path)
            check_writable(path, arguments.force)
            if (other := named.setdefault(Path(path).expanduser().resolve(), name)) != name:
                raise InputError(f"{option(other)} and {option(name)} name the same file.")


@contextmanager
def writing(arguments: Namespace, files: Mapping[str, Callable[[], Result]]) -> Iterator[None]:
    """Write each table whose option names a file, and then run the block.

    A failure to write is raised only after the block, so that the answer is still printed.
    """
    failure = None
    for name, table in files.items():
        try:
            if path := getattr(arguments, name):
                write_result(table(), path, overwrite=arguments.force)
        except RlxError as error:
            failure = failure or error
    yield
    if failure:
        raise failure


@contextmanager
def reporting_no_answer(arguments: Namespace) -> Iterator[None]:
    """With --format json, print a record even if the model is infeasible or uncertified."""
    try:
        yield
    except (Infeasible, Uncertified) as error:
        record: dict[str, object] = {"status": "uncertified", "message": str(error)}
        if isinstance(error, Infeasible):
            record |= {"status": "infeasible"}
            record |= {"achievable": error.achievable, "nearest": error.nearest}
        if arguments.format == "json":
            write_json(record, sys.stdout)
        raise


def print_sections(sections: Iterable[Section]) -> None:
    """Print a result for people, wrapped to the terminal."""
    width = min(shutil.get_terminal_size((LINE_WIDTH, 0)).columns, LINE_WIDTH)
    encoding, errors = sys.stdout.encoding or "utf-8", sys.stdout.errors or "strict"

    def spelled(text: str) -> str:
        return text.encode(encoding, errors).decode(encoding)

    sys.stdout.writelines(f"{line}\n" for line in text_lines(sections, width, spelled))
