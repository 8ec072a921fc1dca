"""Tables in JSON: records, columns or rows, alone or in an object beside a discount and a start."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rlx.instances.draft import DISCOUNT_NAMES, START_NAMES
from rlx.instances.readers.streams import text_of
from rlx.instances.readers.tables.headings import roles_of
from rlx.solvers.support.errors import InputError, listed, option, quoted

SUFFIXES = (".json", ".jsonl", ".ndjson")
MOST_JSON_BYTES = 200_000_000
SHAPES = (
    'In JSON, rlx reads a list of records such as {"state": "a", "action": "go", "next_state": '
    '"b", "probability": 1}, an object with a list for each column, or a table P[state][action] '
    "that lists [probability, next state, reward]."
)

_TABLES = ("transitions", "edges", "links", "rows", "records", "data", "p", "policy_table")
_LISTS_OF_NAMES = ("states", "actions")


class Document(NamedTuple):
    contents: Any
    """The table, as Python objects."""
    settings: dict[str, Any]
    """The discount and the start that stand beside it."""
    notes: tuple[str, ...]


def read_document(path: Path, encoding: str | None) -> Document:
    text, _, notes = text_of(path, MOST_JSON_BYTES, long_lines=True, encoding=encoding)
    if {".jsonl", ".ndjson"}.intersection(map(str.lower, path.suffixes)):
        text = f"[{','.join(filter(str.strip, text.split(chr(10))))}]"
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid JSON: {error}.") from None
    if not isinstance(document, Mapping) or "source" in roles_of(list(document)):
        return Document(document, {}, notes)
    tables = [key for key in document if key.casefold() in _TABLES]
    if not tables:
        return Document(document, {}, notes)
    settings, unread = {}, []
    for key, value in document.items():
        if key.casefold() in DISCOUNT_NAMES:
            settings[key] = value
        elif key.casefold() in START_NAMES:
            settings["start"] = _start(value)
        elif isinstance(value, list | dict) and key not in (tables[0], *_LISTS_OF_NAMES):
            unread.append(key)
    if unread:
        raise InputError(
            f"rlx would not read {listed(map(quoted, unread))}. Put what matters into the records "
            f"of {quoted(tables[0])}, or into a second table for {option('rewards')}, and "
            "remove the rest."
        )
    return Document(document[tables[0]], settings, notes)


def _start(value: Any) -> Any:
    """The start in a JSON value. A list without floats is one state's label, so becomes a tuple."""
    is_label = isinstance(value, list) and not any(isinstance(each, float) for each in value)
    return tuple(value) if is_label else value
