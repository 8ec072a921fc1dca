"""Finds a table's header row, and the role of each column.

A *role* is what a column means to rlx, such as `source` (the state), `target` (the next state) or
`reward`. A *wide* table has a column for each next state.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rlx.instances.cells import unescaped_label
from rlx.instances.numbering import label_text
from rlx.instances.readers.reading import ColumnNames
from rlx.solvers.support.errors import (
    InputError,
    MissingOption,
    listed,
    option,
    quoted,
    unknown_name,
)

Purpose = Literal["model", "log", "rewards", "policy", "plain"]
"""What a table is read for. A table of terminal values is read like one of rewards, and in a plain
one no heading has a meaning."""

_OF_ANY_TABLE = {
    "source": "idstatefrom state_from from_state state current_state source from s",
    "action": "idaction action a",
    "target": "idstateto state_to to_state next_state successor target next to "
    "s' s_prime s_next next_s s2 sp",
    "reward": "reward rewards r",
    "step": "step time_step",
    "duration": "duration",
}
HEADINGS: dict[Purpose, dict[str, str]] = {
    "model": _OF_ANY_TABLE
    | {
        "probability": "probability transition_probability prob p",
        "rate": "rate transition_rate",
        "count": "count counts",
        "outcome": "idoutcome outcome",
        "start": "start_probability",
    },
    "log": _OF_ANY_TABLE
    | {
        "source": _OF_ANY_TABLE["source"] + " observation obs",
        "target": _OF_ANY_TABLE["target"] + " next_observation next_obs",
        "step": "step time_step t timestamp datetime date",
        "probability": "probability transition_probability",
        "count": "count counts",
        "episode": "episode episode_id trajectory trajectory_id",
        "done": "done terminated terminal is_done is_terminal",
    },
    "rewards": _OF_ANY_TABLE | {"probability": "probability transition_probability"},
    "policy": {
        "source": _OF_ANY_TABLE["source"],
        "action": "idaction action best_action optimal_action decision choice policy a",
        "probability": "probability prob p",
        "step": "step time_step stage time t",
        "part": "part",
        "weight": "weight",
    },
    "plain": {},
}
"""The headings of each role, best first. A column that loses its role to another is a signal."""

USUAL_HEADINGS = {"source": "state", "target": "next_state", "start": "start_probability"}
"""The heading that messages use for a role, where it is not the role's own name."""
MOST_COLUMNS = 2000
MOST_TITLE_LINES = 100
NO_SIGNAL = re.compile(r"(Unnamed: \d+|(note|comment|remark|description)s?)?", re.IGNORECASE)

_WEIGHTS = ("probability", "rate", "count")
"""The roles that say how likely a transition is. The first that a table has is used."""
_SHORT = 2
"""A heading of at most this many letters, such as `A` or `s2`, may name a state and not a role."""
_NUMBER = re.compile(r"[\d\W]*\d[\d\WeE]*")
_EXAMPLES: dict[Purpose, str] = {
    "model": "state,action,next_state,probability,reward",
    "log": "episode,state,action,reward,next_state",
    "rewards": "state,reward or state,action,reward",
    "policy": "state,action,probability",
}


class Row(NamedTuple):
    """One way of splitting one of a table's first lines."""

    line: int
    cells: Sequence[Any]
    delimiter: str = ""


@dataclass(frozen=True)
class TableHeader:
    cells: list[str]
    delimiter: str
    line: int
    """The data begin after this line."""
    purpose: Purpose
    roles: dict[str, int]
    """The column of each role."""
    others: dict[str, int]
    """The further columns, by heading. They are signals, or in a wide table next states."""
    is_wide: bool = False
    """Whether it has a column for each next state."""
    joined: dict[str, list[int]] = field(default_factory=dict)
    """For a state or an action that is made of several columns, all of them."""

    def columns(self, *roles: str) -> list[int]:
        """The columns of those of these roles that the table has."""
        present = (role for role in roles if role in self.roles)
        return [at for role in present for at in self.joined.get(role, [self.roles[role]])]


class NoHeader(InputError):
    """No row of the table is a header that rlx understands."""


class NoProbability(NoHeader, MissingOption):
    """The table lacks only probabilities, so it may be a log."""


def folded(name: str) -> str:
    """The name without what people vary: case, spaces, punctuation and a unit in brackets."""
    return re.sub(r"(?<=[\w ])[(\[][^(\[]*$|[^\w']|_", "", name.casefold().replace("′", "'"))


_FOLDED = {
    purpose: {role: list(map(folded, names.split())) for role, names in roles.items()}
    for purpose, roles in HEADINGS.items()
}
_EXACT = {name for roles in HEADINGS.values() for names in roles.values() for name in names.split()}


def roles_of(names: Sequence[str], purpose: Purpose = "model") -> dict[str, int]:
    """For each role that one of the names has, the index of that name.

    Of two names that fold alike, the one spelt exactly as in `HEADINGS` wins.
    """
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        if (key := folded(name)) not in places or name.strip() in _EXACT:
            places[key] = place
    found = {role: [it for it in known if it in places] for role, known in _FOLDED[purpose].items()}
    return {role: places[names[0]] for role, names in found.items() if names}


def usual_heading(role: str) -> str:
    return USUAL_HEADINGS.get(role, role)


def heading(cell: object) -> str:
    """The text of a cell in a header."""
    return "" if cell is None or cell != cell else label_text(cell).strip()


def find_header(
    first_rows: Iterable[Row], purpose: Purpose, columns: ColumnNames = None, *data: Row
) -> TableHeader:
    """The header among a table's first rows, past any title.

    `data` are further rows, which cannot be the header but help to recognise a wide table.
    """
    if purpose == "plain":
        return _plain_header([it._replace(cells=list(map(heading, it.cells))) for it in first_rows])
    named = parsed_columns(columns)
    if isinstance(named, list):
        if purpose in ("model", "log"):
            return _given_header(first_rows, named, purpose)
        named = {}
    rows: list[Row] = []
    best, best_roles, best_rank = Row(0, []), dict[str, list[int]](), (False, 0.0)
    for row in first_rows:
        cells = [heading(cell) for cell in row.cells[: MOST_COLUMNS + 1]]
        rows.append(row._replace(cells=cells))
        roles = _roles(cells, purpose, named)
        if not best.line and len(cells) > 2 and not cells[0] and all(cells[1:]):
            roles.setdefault("source", [0])  # A matrix as pandas and R save one.
        # A sentence, split at its spaces, may well hold the words "from", "to" and "state".
        is_prose = row.delimiter == " "
        rank = _is_complete(roles, purpose), len(roles) - is_prose / 2
        if rank > best_rank and len(cells) > 1:
            best, best_roles, best_rank = rows[-1], roles, rank
        if rank[0] and not is_prose:
            break
    if purpose in ("model", "log"):
        known = {cell.casefold() for cell in (best if best.line else _widest(rows)).cells}
        for name in (name for names in named.values() for name in names):
            if name.casefold() not in known:
                raise NoHeader(str(unknown_name("column", name, best.cells or _widest(rows).cells)))
        if "source" not in best_roles and (matrix := _matrix_header(rows, data)):
            best, best_roles = matrix, _roles(matrix.cells, purpose, named) | {"source": [0]}
    if "source" not in best_roles or (purpose == "policy" and "action" not in best_roles):
        raise no_header((best if len(best_roles) > 1 else _widest(rows)).cells, purpose)
    return _header(best, best_roles, purpose, named)


def no_header(cells: Sequence[str], purpose: Purpose) -> NoHeader:
    """The error for a table whose header, as far as can be told, has these cells."""
    advice = f"The layout needed is a table under a header such as {_EXAMPLES[purpose]}."
    if purpose in ("model", "log"):
        advice += (
            f" For other headings or none, name the columns with {option('columns', 'NAMES')}."
        )
    if not any(cells):
        return NoHeader(f"It is empty. {advice}")
    roles, found = roles_of(cells, purpose), listed(map(quoted, cells))
    needed = {"model": ("target", "probability"), "log": ("target",), "policy": ("action",)}
    missing = [usual_heading(it) for it in ("source", *needed.get(purpose, ())) if it not in roles]
    if not roles and any(map(_NUMBER.fullmatch, cells)) and len(set(cells)) < len(cells):
        return NoHeader(f"Its first row, {found}, seems to be data and no header. {advice}")
    if purpose == "model" and {"source", "episode"} <= roles_of(cells, "log").keys():
        missing = [name for name in missing if name != "next_state"]
    if not roles or not missing:
        return NoHeader(f"rlx does not understand the headings {found}. {advice}")
    if missing == ["probability"]:
        return NoProbability(
            f"There is no probability column among {found}. If each row is an observed transition, "
            f"give {option('log', True)}. If each action has one certain result, add a probability "
            "column of 1s. If the column has another heading, give "
            f"{option('columns', 'probability=HEADING')}.",
            "log",
        )
    if purpose == "log" and missing == ["next_state"]:
        advice = (
            "Without one, a log needs an episode column. If either has another heading, name it "
            f"as in {option('columns', 'episode=HEADING')}."
        )
    return NoHeader(f"There is no {' or '.join(missing)} column among {found}. {advice}")


def named_columns(columns: ColumnNames) -> list[tuple[str, Any]]:
    """The pairs of `state=origin,next_state=destination` or of a dictionary; none for a list."""
    if isinstance(columns, Mapping):
        return [(str(name), given) for name, given in columns.items()]
    if not isinstance(columns, str) or "=" not in columns:
        return []
    return [
        (it[0].strip(), it[2].strip()) for it in (it.partition("=") for it in columns.split(","))
    ]


def parsed_columns(columns: ColumnNames) -> list[str] | dict[str, list[str]]:
    """All headings in order, or the headings that the user gives for each role."""
    pairs = named_columns(columns)
    if columns and not pairs:
        return list(map(heading, columns.split(",") if isinstance(columns, str) else columns))
    headings: dict[str, list[str]] = {}
    for name, given in pairs:
        role = next(iter(roles_of([name]) or roles_of([name], "log")), None)
        parts = list(map(heading, given)) if isinstance(given, list | tuple) else [heading(given)]
        if role in ("source", "action", "target") and isinstance(given, str):
            parts = re.split(r"\s*\+\s*(?!1?\W*(?:$|\+))", parts[0])  # `s(t+1)` is one heading.
        if role is None or not parts or not all(parts):
            roles = map(usual_heading, HEADINGS["model"] | HEADINGS["log"])
            raise InputError(
                f"{option('columns')} takes pairs such as state=HEADING, not "
                f"{quoted(f'{name}={given}')}. Before the = stands one of {listed(roles, 20)}."
            )
        if role in headings:
            raise InputError(
                f"{option('columns')} names the {usual_heading(role)} twice. To make one state or "
                "action of several columns, join their headings, as in state=age+ward."
            )
        headings[role] = parts
    return headings


def _roles(
    cells: Sequence[str], purpose: Purpose, named: Mapping[str, list[str]]
) -> dict[str, list[int]]:
    """The columns of each role: those that the user names, and then those that rlx knows."""
    place = {cell.casefold(): at for at, cell in reversed(list(enumerate(cells)))}
    chosen = {
        role: [place[name.casefold()] for name in names]
        for role, names in named.items()
        if all(name.casefold() in place for name in names)
    }
    if "source" in chosen and "target" not in named:
        # The next state of `age+ward` may be in the columns `next_age` and `next_ward`.
        place = {folded(cell): at for at, cell in enumerate(cells)}
        for form in ("next{}", "{}next"):
            following = [form.format(folded(name)) for name in named["source"]]
            if all(name in place for name in following):
                chosen["target"] = [place[name] for name in following]
    taken = {at for places in chosen.values() for at in places}
    rest = roles_of(["" if at in taken else cell for at, cell in enumerate(cells)], purpose)
    roles = {role: [at] for role, at in rest.items()} | chosen
    if purpose == "model":
        weights = [role for role in _WEIGHTS if role in chosen] or [
            it for it in _WEIGHTS if it in roles
        ]
        roles = {
            role: at for role, at in roles.items() if role not in _WEIGHTS or role == weights[0]
        }
        if "count" in roles and "target" in roles:
            return _roles(cells, "log", named)
    return roles


def _is_complete(roles: Mapping[str, Any], purpose: Purpose) -> bool:
    """Whether a header with these roles has all that a table of its purpose needs, unless wide."""
    if purpose == "model":
        has_rest = "target" in roles and any(role in roles for role in _WEIGHTS)
    else:
        one_of = {"log": ("target", "episode"), "rewards": ("reward",), "policy": ("action",)}
        has_rest = any(role in roles for role in one_of[purpose])
    return "source" in roles and has_rest


def _widest(rows: Sequence[Row]) -> Row:
    """The first row with the most cells, which is the likeliest header."""

    def width(row: Row) -> float:
        filled = sum(map(bool, row.cells))
        return min(filled, 1) if row.delimiter == " " else filled

    return max(rows, key=width, default=Row(0, []))


def _plain_header(rows: Sequence[Row]) -> TableHeader:
    """The first of the widest rows that have no number."""
    top = _widest([row for row in rows if not any(map(_NUMBER.fullmatch, row.cells))])
    if not any(top.cells):
        raise NoHeader("It needs a first row with a name for each column.")
    return _header(top, {}, "plain", {})


def _matrix_header(rows: Sequence[Row], data: Sequence[Row]) -> Row | None:
    """The header of a wide table whose first column, whatever its heading, holds the states."""
    top = _widest(rows)
    below = [it.cells for it in rows if it.line > top.line and it.delimiter == top.delimiter]
    below += [[str(cell) for cell in row.cells] for row in data]
    for cells in below if top.cells and not _NUMBER.fullmatch(top.cells[0]) else ():
        if len(cells) == len(top.cells) and cells[0] and cells[0] in top.cells[1:]:
            staying = cells[top.cells.index(cells[0], 1)]
            return top if not staying or _NUMBER.fullmatch(staying) else None
    return None


def _given_header(rows: Iterable[Row], names: list[str], purpose: Purpose) -> TableHeader:
    """The header made of the user's `names` for all columns.

    The table's first row is data if it holds a number, and is otherwise skipped as a header.
    """
    roles = _roles(names, purpose, {})
    widths: list[tuple[int, int]] = []
    if "source" not in roles:
        raise no_header(names, purpose)
    for row in (row for row in rows if any(map(heading, row.cells))):
        if widths and row.line > widths[0][0]:
            break
        if len(row.cells) == len(names):
            is_data = any(_NUMBER.fullmatch(heading(it)) for it in row.cells)
            return _header(Row(row.line - is_data, names, row.delimiter), roles, purpose, {})
        widths.append((row.line, len(row.cells)))
    width = max((width for _, width in widths), default=0)
    raise NoHeader(
        f"{option('columns')} names {len(names)} columns, but its first row has {width}."
    )


def _header(
    row: Row, roles: dict[str, list[int]], purpose: Purpose, named: Mapping[str, Any]
) -> TableHeader:
    """The header of this row, given the columns of each role. It decides if the table is wide."""
    cells = list(row.cells)
    if len(cells) > MOST_COLUMNS:
        raise InputError(f"It has more than {MOST_COLUMNS:,} columns, which is the limit.")
    if purpose == "model" and {"count", "target"} <= roles.keys():
        purpose = "log"
    is_wide = purpose in ("model", "log") and not _is_complete(roles, purpose)
    if is_wide:
        spelt_out = {it for it, (at, *_) in roles.items() if len(folded(cells[at])) > _SHORT}
        if spelt_out & {"target", "probability"}:
            raise no_header(cells, purpose)
        is_terse = 0 < len(cells[roles["source"][0]]) <= _SHORT
        kept = (spelt_out - {"done", *_WEIGHTS}) | {"source", *named}
        kept |= {"action", "reward"} if is_terse else set()
        roles = {role: at for role, at in roles.items() if role in kept}
    for role in roles.keys() - HEADINGS[purpose].keys() if purpose == "model" else ():
        raise InputError(f"Only a log has the column {role}. Give {option('log', True)}.")
    roles = {role: at for role, at in roles.items() if role in HEADINGS[purpose]}
    if "target" in roles and len(roles["target"]) != len(roles["source"]):
        raise InputError("The state and the next state must be made of equally many columns.")
    places = {at for each in roles.values() for at in each}
    return TableHeader(
        cells,
        row.delimiter,
        row.line,
        purpose,
        roles={role: at[0] for role, at in roles.items()},
        others={}
        if purpose == "policy"
        else _columns_without_role(cells, places, "reward" in roles),
        is_wide=is_wide,
        joined={role: at for role, at in roles.items() if len(at) > 1},
    )


def _columns_without_role(
    cells: Sequence[str], with_roles: set[int], has_reward: bool
) -> dict[str, int]:
    """The columns without a role, by heading. Repeated and confusable headings are refused."""
    taken = {cells[place] for place in with_roles}
    contested = {folded(name) for name in taken - _EXACT - {""}}
    others: dict[str, int] = {}
    for place, cell in enumerate(cells):
        if place not in with_roles and not NO_SIGNAL.fullmatch(cell):
            name = label_text(unescaped_label(cell))
            if name in taken or name in others or (name == "reward" and has_reward):
                raise InputError(f"Two columns are named {quoted(name)}.")
            if folded(name) in contested:
                raise InputError(f"{quoted(name)} is too like another column's name.")
            others[name] = place
    return others
