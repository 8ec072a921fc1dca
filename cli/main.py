"""Picks the command, and turns its failures into messages and exit statuses."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

from rlx.cli.streams import prepare_streams
from rlx.solvers.support.errors import RlxError, options_as_flags

INTERRUPTED = 130
"""The shell's exit status for Ctrl+C: 128 + SIGINT."""


@options_as_flags()
def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        prepare_streams()
        _interrupt_on_signals()
        # rlx's matrix products are small, so BLAS threads only wait on each other on a busy core.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        gc.disable()  # Imports make next to no garbage.
    from rlx.cli.output import print_message, showing_progress
    from rlx.cli.parsing import parse

    try:
        try:
            command, arguments = parse(sys.argv[1:] if argv is None else list(argv))
            if argv is None:
                gc.freeze()
                gc.enable()
            with showing_progress():
                command.execute(arguments)
        finally:
            sys.stdout.flush()
    except RlxError as error:
        print_message(f"rlx: {error}")
        return error.exit_status
    except MemoryError:
        print_message("rlx: There is not enough memory for that.")
        return RlxError.exit_status
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        # Python flushes stdout again at exit, which would repeat an error such as a broken pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        print_message(f"rlx: {error}")
        return RlxError.exit_status
    return 0


def _interrupt_on_signals() -> None:
    """Treat SIGTERM and SIGHUP as Ctrl+C, so that a sweep still gives the runs that finished."""
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
