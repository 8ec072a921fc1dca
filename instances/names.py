"""Matches the name that a user types with the name of a signal, a state or a budget."""

import re
from collections.abc import Collection

_UNIT = re.compile(r"(?<=\w) *[(\[][^(\[]*[)\]]\Z")


def without_unit(name: str) -> str:
    """`Cost` for `Cost (EUR)`."""
    return _UNIT.sub("", name)


def spelling(name: str, known: Collection[str]) -> str | None:
    """The one known name that `name` stands for, or None if there is none or several.

    The known name may differ in letter case, have spaces for underscores, or end in a unit in
    brackets.
    """
    if name in known:
        return name
    for candidates in ({it: it for it in known}, {it: without_unit(it) for it in known}):
        alike = [it for it, form in candidates.items() if _plain(form) == _plain(name)]
        if alike:
            return alike[0] if len(alike) == 1 else None
    return None


def _plain(name: str) -> str:
    return name.casefold().replace("_", " ")
