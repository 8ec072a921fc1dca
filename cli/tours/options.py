"""Parses the command of a tour's stop.

A stop takes the real command's options that choose what is run, and a few more that choose what is
shown. None of them writes a file or reaches a cluster, and parsing them runs no user code.
"""

import re
import shlex
from argparse import ArgumentParser, Namespace
from typing import NoReturn

from rlx.cli.method_options import add_change_option, add_method_options, add_parameter
from rlx.cli.model_options import add_model_options
from rlx.cli.parsing import COMMANDS, joined
from rlx.comparing.plan import ACCURACY, SEEDS
from rlx.export.metric_charts import AGAINST
from rlx.solvers.running.config import STEPS
from rlx.solvers.support.errors import InputError, quoted, unknown_name

COMPARE_SETTINGS = (SEEDS, ACCURACY, AGAINST)

_ALLOWED_COMMANDS = ("run", "compare", "limits")
_AUTOCORRECTED = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "\u00a0": " "})
_LONG_DASH = re.compile(r"(?<=\s)[–—](?=[a-z])")
_PYTHON_FILE = re.compile(r"\.py(:|$)", re.IGNORECASE)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}.")


def names_code(what: object) -> InputError:
    """The error for a stop that names Python code."""
    return InputError(f"A tour runs no code, but {quoted(what)} names some.")


def parse_stop(text: str) -> Namespace:
    """Parse the text after `rlx`. The result's `command` is None if it names no subcommand."""
    words = _words(text)
    for word in filter(_PYTHON_FILE.search, words):
        raise names_code(word)
    command = words.pop(0) if words and words[0] in COMMANDS else None
    if command not in (None, *_ALLOWED_COMMANDS):
        raise InputError(
            f"A stop shows rlx run, rlx compare or rlx limits, and not rlx {command}. For a sweep "
            "or a frontier, add --view Sweep or --view Frontier to rlx run."
        )
    parser = _parser(command)
    arguments, unknown = parser.parse_known_args(joined(words), Namespace(command=command))
    for word in unknown:
        if not word.startswith("-"):
            raise InputError(f"The command has a word too many: {quoted(word)}.")
        flags = (flag for action in parser._actions for flag in action.option_strings)
        raise InputError(
            f"{unknown_name('option for a stop', word.partition('=')[0], flags)} A stop only shows "
            "a run, so it takes no option that writes files or shares out work."
        )
    return arguments


def _words(text: str) -> list[str]:
    """The words as a shell splits them, after undoing what an editor does to quotes and dashes."""
    typed = _LONG_DASH.sub("--", text.translate(_AUTOCORRECTED))
    if not typed.replace("\t", " ").isprintable():
        raise InputError("The command holds a control character.")
    try:
        return shlex.split(typed, comments=True)
    except ValueError as error:
        raise InputError(f"The command is not complete: {str(error).lower()}.") from None


def _parser(command: str | None) -> ArgumentParser:
    parser = _Parser(add_help=False, allow_abbrev=False, conflict_handler="resolve")
    add_parameter(parser, STEPS, default=STEPS.default if command in ("run", "compare") else 0)
    parser.add_argument("--chart")
    if command == "limits":
        parser.add_argument("experiment", metavar="EXPERIMENT")
        parser.add_argument("--seed", default=0)
        parser.add_argument("--view")
        parser.add_argument("--part")
        return parser
    parser.add_argument("--view", default="Compare" if command == "compare" else "Run")
    parser.add_argument("--pane")
    parser.add_argument("--logged-episodes")
    parser.add_argument("--state")
    add_model_options(parser, optional=command is None)
    add_method_options(parser)
    parser.add_argument("--method", action="append", default=[], required=command == "compare")
    if command == "compare":
        for each in COMPARE_SETTINGS:
            add_parameter(parser, each, default=each.default)
    else:
        add_change_option(parser)
    return parser
