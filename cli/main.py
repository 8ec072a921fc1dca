"""Picks the command, and turns its failures into messages and exit statuses."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module

from rlx.cli.output import showing_progress, tell
from rlx.solvers.errors import Infeasible, RlxError

BAD_INPUT, INFEASIBLE, INTERRUPTED = 2, 3, 130

COMMANDS: dict[str, str] = {
    "export": "export",
    "limits": "limits",
}
"""Each command's module in `rlx.cli.commands`."""


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    command = import_module(f"rlx.cli.commands.{COMMANDS[words[0]]}")
    parser = ArgumentParser(f"rlx {words[0]}", description=command.__doc__)
    command.configure(parser)
    try:
        with showing_progress():
            command.execute(parser.parse_args(words[1:]))
        sys.stdout.flush()
    except RlxError as error:
        tell(f"rlx: {error}")
        return INFEASIBLE if isinstance(error, Infeasible) else BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The interpreter flushes once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
