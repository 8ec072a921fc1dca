"""Results as CSV and JSON."""

import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TextIO

import numpy as np
from numpy.typing import NDArray

from rlx.export.files import atomic_file
from rlx.instances.cells import shielded
from rlx.solvers.errors import InputError

Table = Mapping[str, Sequence[Any] | NDArray[Any]]
"""Equally long columns by heading."""


class Result(Protocol):
    """Anything that the commands print and `write_result` writes."""

    def table(self) -> Table: ...

    def record(self) -> Mapping[str, Any]:
        """The JSON form; it may hold arrays and numbers that are not finite."""


def write_result(result: Result, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a result as CSV or JSON, by the file's suffix."""
    if not hasattr(result, "table"):
        raise InputError(
            f"Cannot write a {type(result).__name__}: give a result, or its policy_table."
        )
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".json"):
        raise InputError(f"Cannot tell the format of {path}: end its name in .csv or .json.")
    with atomic_file(path, overwrite) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
        if suffix == ".csv":
            write_csv(result.table(), text)
        else:
            write_json(result.record(), text)
        text.detach()


def write_csv(table: Table, stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(shielded, table))
    writer.writerows(zip(*map(_cells, table.values()), strict=True))


def write_json(record: Mapping[str, Any], stream: TextIO) -> None:
    """Strict JSON at full precision, with null for what is infinite or undefined."""
    stream.write(json.dumps(strict(record), allow_nan=False) + "\n")


def strict(value: Any) -> Any:
    """The value in JSON's own types."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [strict(each) for each in value]
    return strict(value.tolist()) if isinstance(value, np.ndarray | np.generic) else value


def _cells(column: Sequence[Any] | NDArray[Any]) -> list[Any]:
    return [shielded(cell) if isinstance(cell, str) else cell for cell in strict(column)]
