"""Turns the mistakes in a user's own code into messages."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rlx.solvers.support.errors import InputError, RlxError


@contextmanager
def blamed(name: str) -> Iterator[None]:
    """Turn an exception in the block into an `InputError` that gives `name` and the user's line."""
    try:
        yield
    except RlxError:
        raise
    except (Exception, SystemExit) as error:
        ours = (str(Path(__file__).parents[2]) + os.sep, sys.prefix, sys.base_prefix)
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
        where = f" at line {theirs[-1].lineno}" if theirs else ""
        if theirs and theirs[-1].filename != theirs[0].filename:
            where += f" of {Path(theirs[-1].filename).name}"
        raise InputError(f"{name} failed{where}: {type(error).__name__}: {error}") from error
