"""How a model's states are arranged. This is for drawing only: solvers never look at it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rlx.solvers.support.arrays import Ints


class Coordinate(NamedTuple):
    """A further coordinate for states that share a cell, such as where Taxi's passenger is."""

    names: tuple[str, ...]
    values: Ints
    """Each state's index into `names`, or −1 for a state that is not on the map."""


class Move(NamedTuple):
    """An action's name and arrow in a drawing. Files and rules still use the action's label."""

    name: str
    arrow: str


@dataclass(frozen=True, eq=False)
class Map:
    """A rectangle of cells, numbered row by row from the top left."""

    tiles: tuple[str, ...]
    """For each row, one letter for each cell."""
    legend: Mapping[str, str]
    """What the letters mean. Plain floor is left out."""
    cell: Ints
    """Each state's cell, or −1 for a state that is not on the map."""
    moves: Mapping[str, Move]
    """By the action's label."""
    walls: tuple[int, ...] = ()
    """The cells that have a wall between them and the cell to their right."""
    coordinates: Mapping[str, Coordinate] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    """The shape that a built-in or a known environment has, which its labels do not tell."""

    kind: Literal["chain", "tree", "grid", "map"]
    width: int = 1
    """A tree's branching, or a grid's columns."""
    map: Map | None = None
