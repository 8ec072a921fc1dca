"""The options that say how a file or a table is to be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rlx.solvers.support.errors import InputError, option

GYM_PREFIX = "gym:"
"""Begins a MODEL that is a Gymnasium environment."""

ColumnNames = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
"""The user's names for all columns in order, or the headings of some roles."""


@dataclass(frozen=True)
class Reading:
    """The options that every reader receives. `loading.Options` describes them."""

    columns: ColumnNames = None
    rewards: Any = None
    log: bool = False
    censored: bool = False
    sheet: str | None = None
    encoding: str | None = None
    outcome: str | int | None = None
    layout: str | None = None
    horizon: int | None = None
    """The horizon of the user's question."""
    until: tuple[str, ...] = ()
    """The states in which the user's question ends episodes."""
    signals: tuple[str, ...] = ()
    """The signals that the user's question names."""

    @property
    def given_options(self) -> list[str]:
        """The names of the given options, except `encoding`, which may be for a policy's file."""
        values = {name: getattr(self, name) for name in READING_OPTIONS if name != "encoding"}
        return [name for name, value in values.items() if value is not None and value is not False]

    def refuse_options(self, but: tuple[str, ...] = ()) -> None:
        """Refuse any given option other than those in `but`."""
        for name in (name for name in self.given_options if name not in but):
            meant = READING_OPTIONS[name].applies_to
            raise InputError(f"{option(name)} applies only to {meant}; leave it out.")


class Flag(NamedTuple):
    """How a reading option appears on the command line."""

    metavar: str
    """Empty for a switch."""
    applies_to: str
    help: str
    is_repeatable: bool = False


READING_OPTIONS = {
    "columns": Flag(
        "NAMES",
        "a table or a .npz",
        "what a table calls its columns, as state=origin,next_state=destination or "
        "state=age+ward; or all of its columns in order, as state,action,next_state,probability",
        is_repeatable=True,
    ),
    "rewards": Flag(
        "FILE",
        "a table",
        "a further table, with the reward and other signals; repeatable",
        is_repeatable=True,
    ),
    "log": Flag("", "a table", "each row is an observed transition, with no probability"),
    "censored": Flag(
        "", "a log", "in a log, a state that is never left is where the records were cut off"
    ),
    "sheet": Flag("NAME", "a workbook", "which sheet of a workbook with several models"),
    "encoding": Flag("NAME", "a text file", "the encoding of text files, such as cp1250 or gbk"),
    "outcome": Flag("LABEL", "a table", "which model of a table with several"),
    "layout": Flag("AXES", "a .npz", "the axes of a .npz's arrays, such as ASS, HSAS or ASS,AS"),
}
