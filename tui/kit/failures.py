"""Turns errors into messages for the screen. No error ends the program, which would lose work."""

import traceback
from pathlib import Path

from rlx.solvers.support.errors import RlxError

unexpected: list[str] = []
"""The tracebacks of the last few errors that rlx did not foresee, which are printed at the end."""
_MOST_KEPT = 3


def explained(error: BaseException) -> str:
    """A message for the user. An unforeseen error is also noted in `unexpected`."""
    if isinstance(error, RlxError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for that."
    details = "".join(traceback.format_exception(error))
    if details not in unexpected:
        unexpected[:] = [*unexpected, details][-_MOST_KEPT:]
    frames = traceback.extract_tb(error.__traceback__)
    where = f" in {Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else ""
    return (
        f"Unexpected {type(error).__name__}{where}: {str(error).rstrip('.')}. "
        "Your work is safe, and the details are printed when you quit."
    )
