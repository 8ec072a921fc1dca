"""The arrangements in which a model can be drawn, and the one that suits it best."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from rlx.drawing.lattice import lattice_of
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError, listed, unknown_name

STEP = "step"
"""Under a horizon the step is a coordinate too, after those of the state."""

KINDS = {
    "map": "the likeliest action over two coordinates",
    "line": "the actions along one coordinate",
    "chain": "each state's chance of moving right",
    "tree": "each branch's chance",
    "graph": "all states and their likely moves, if they fit",
    "neighbourhood": "the states before and after the selected one",
    "list": "a row for each state",
}
_LEAST_FILLED = 0.05
"""A map with fewer of its cells in use shows little but gaps."""


class Arrangement(NamedTuple):
    """How a drawing places the states."""

    kind: str
    """One of `KINDS`."""
    axes: tuple[int, ...] = ()
    """Indices into `axis_names`: the horizontal axis, and for a map the vertical one."""


def axis_names(model: Model, own: Sequence[str] = ()) -> list[str]:
    """The names of the possible axes. `own` are the user's names for the coordinates."""
    lattice = lattice_of(model)
    if lattice is None:
        return []
    return list(own or (axis.name for axis in lattice.axes)) + [STEP] * (model.criterion.stages > 1)


def best_arrangement(model: Model) -> Arrangement:
    if model.layout is not None and model.layout.kind in ("chain", "tree"):
        return Arrangement(model.layout.kind)
    # Built-ins and model checkers number their states in an order that means nothing.
    if model.layout is None and (model.is_built_in or model.groups):
        return Arrangement("graph")
    lattice = lattice_of(model)
    if lattice is None:
        return Arrangement("graph")
    if len(lattice.axes) == 1:
        # A label such as s3 is a name, and only by chance has a number in it.
        is_name = model.dynamics.state_labels[lattice.states[0]][0].isalpha()
        return Arrangement("graph") if is_name else Arrangement("line", (0,))
    # As in a matrix, the first coordinate picks the row.
    across, up = lattice.compass_axes or (1, 0)
    cells = lattice.shape[across] * lattice.shape[up]
    filled = len(lattice.states) >= _LEAST_FILLED * cells
    return Arrangement("map", (across, up)) if filled else Arrangement("graph")


def arrangements_of(model: Model) -> list[Arrangement]:
    """Every arrangement that is possible for this model, the best one first."""
    axes = range(len(axis_names(model)))
    arrangements = [best_arrangement(model), *map(Arrangement, ("graph", "neighbourhood", "list"))]
    arrangements += [Arrangement("map", pair) for pair in permutations(reversed(axes), 2)]
    arrangements += [Arrangement("line", (axis,)) for axis in axes]
    return list(dict.fromkeys(arrangements))


def has_arrows(model: Model, arrangement: Arrangement) -> bool:
    """Whether this is a map on which actions such as `left` move the way that they say."""
    lattice = lattice_of(model) if arrangement.kind == "map" else None
    return lattice is not None and arrangement.axes == lattice.compass_axes


def arrangement_asked(
    model: Model, kind: str | None, axes: Sequence[str], own: Sequence[str]
) -> Arrangement:
    """The arrangement of this kind, or on the axes of these names, or else the best."""
    if kind is not None and kind not in KINDS:
        raise unknown_name("kind of drawing", kind, KINDS)
    if kind is None and not axes:
        return best_arrangement(model)
    names = axis_names(model, own)
    if not names and (axes or kind in ("map", "line")):
        raise InputError("This model's states are neither numbers nor tuples, so it has no axes.")
    for axis in axes:
        if axis not in names:
            raise unknown_name("axis", axis, names)
    places = tuple(map(names.index, axes))
    arrangements = [each for each in arrangements_of(model) if kind in (None, each.kind)]
    if not arrangements:
        kinds = listed(dict.fromkeys(arrangement.kind for arrangement in arrangements_of(model)))
        raise InputError(f"This model cannot be drawn as a {kind}. Choose from: {kinds}.")
    for arrangement in arrangements:
        if places in ((), arrangement.axes):
            return arrangement
    raise InputError("A line has one axis, a map two different ones, and other drawings none.")
