"""The failures that rlx expects, each with a message meant for the user."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice

_IN_A_COMMAND = "RLX_IN_A_COMMAND"
"""An environment variable, so that a command's threads and worker processes see it too."""
_FLAG_NAMES = {"constraints": "constraint"}
"""The keywords whose flag has another name."""


class RlxError(Exception):
    """Shown as a message, never as a traceback."""

    exit_status = 2


class InputError(RlxError, ValueError):
    """A name, number or file that rlx cannot use."""


class MissingOption(InputError):
    """An option is needed that only the user can choose. The explorer asks for it."""

    def __init__(self, message: str, option: str = "", choices: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.option = option
        self.choices = tuple(choices)


class Infeasible(RlxError):
    """No policy meets every budget.

    `achievable` holds each constrained signal's lowest and highest sum, and `nearest` the closest
    constraints that can be met together.
    """

    exit_status = 3

    def __init__(
        self,
        message: str,
        achievable: Mapping[str, tuple[float, float]] | None = None,
        nearest: Iterable[str] = (),
    ) -> None:
        super().__init__(message)
        self.achievable = dict(achievable or {})
        self.nearest = tuple(nearest)


class Uncertified(RlxError):
    """An answer failed its check, so rlx gives none."""

    exit_status = 4


def option(name: str, value: object = None) -> str:
    """An option for a message, written as its reader would type it.

    `option("gamma", 0.9)` is `--gamma 0.9` in a command and `gamma=0.9` in Python. The value True
    stands for a switch, and text in capitals for a placeholder, as in `option("horizon", "H")`.
    """
    is_placeholder = isinstance(value, str) and value.isalpha() and value.isupper()
    if _IN_A_COMMAND not in os.environ:
        return f"{name}={'' if value is None else value if is_placeholder else repr(value)}"
    flag = "--" + _FLAG_NAMES.get(name, name).replace("_", "-")
    return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"


@contextmanager
def options_as_flags() -> Iterator[None]:
    """Within this block, `option` writes flags."""
    os.environ[_IN_A_COMMAND] = "1"
    try:
        yield
    finally:
        os.environ.pop(_IN_A_COMMAND, None)


def quoted(text: object) -> str:
    """A user's text for a message: short, and with control characters spelled out."""
    whole = str(text)
    return repr(whole if len(whole) <= 60 else whole[:57] + "...")


def listed(names: Iterable[str], most: int = 12) -> str:
    """The first few names, joined by commas."""
    first = list(islice(names, most + 1))
    return ", ".join(first[:most]) + (", ..." if len(first) > most else "")


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest."""
    names = list(islice(known, 2000))
    by_folded = {candidate.casefold(): candidate for candidate in names}
    nearest = get_close_matches(name[:200].casefold(), by_folded, n=1)
    hint = f" Did you mean {quoted(by_folded[nearest[0]])}?" if nearest else ""
    options = f" Choose from: {listed(names)}." if names else " There are none here."
    return InputError(f"Unknown {kind} {quoted(name)}.{hint}{options}")
