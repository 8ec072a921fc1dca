"""Places states on a grid, by coordinates from a known map or from the states' labels."""

import math
from collections.abc import Sequence

import numpy as np

from rlx.drawing.compass import oriented
from rlx.drawing.coordinates import StateAxis, axes_of
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.layout import Layout
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Ints
from rlx.solvers.support.cache import per_model


class Lattice:
    """The grid of all coordinates. It finds the state at a point by binary search."""

    def __init__(
        self, axes: Sequence[StateAxis], compass_axes: tuple[int, int] | None = None
    ) -> None:
        self.axes = tuple(axes)
        self.compass_axes = compass_axes
        """The horizontal and vertical axes on which actions such as `left` move as named."""
        self.shape = tuple(len(axis.labels) for axis in axes)
        placed = np.flatnonzero(axes[0].index >= 0)
        keys = np.ravel_multi_index([axis.index[placed] for axis in axes], self.shape)
        order = np.argsort(keys, kind="stable")
        self.states: Ints = placed[order]
        self._keys = keys[order]
        self.has_duplicates = bool((np.diff(self._keys) == 0).any())
        """Whether some states share all their coordinates."""

    def find(self, coordinates: Sequence[Ints | int]) -> Ints:
        """The state at each point, or −1 where there is none."""
        keys = np.ravel_multi_index(np.broadcast_arrays(*coordinates), self.shape)
        at = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[at] == keys, self.states[at], -1)


def lattice_of(model: Model) -> Lattice | None:
    """The grid of the model's states; None if they have no coordinates that tell them apart."""
    return _lattice(model.dynamics, model.layout)


@per_model
def _lattice(dynamics: Dynamics, layout: Layout | None) -> Lattice | None:
    compass_axes: tuple[int, int] | None
    if layout is not None and layout.kind in ("grid", "map"):
        axes, compass_axes = _axes_of_map(layout, dynamics.state_count), (1, 0)
    else:
        varying = [axis for axis in axes_of(dynamics.state_labels) if len(axis.labels) > 1]
        axes, compass_axes = oriented(dynamics, varying)
    if not axes or math.prod(len(axis.labels) for axis in axes) >= 2**62:
        return None
    lattice = Lattice(axes, compass_axes)
    return None if lattice.has_duplicates or not len(lattice.states) else lattice


def _axes_of_map(layout: Layout, state_count: int) -> list[StateAxis]:
    if layout.map is None:
        cell, width, further = np.arange(state_count), layout.width, []
    else:
        cell, width = layout.map.cell, len(layout.map.tiles[0])
        further = [(name, Labels.of(*it[0]), it[1]) for name, it in layout.map.coordinates.items()]
    row, column = np.divmod(cell, width)
    placed = np.min([cell, *(index for _, _, index in further)], axis=0) >= 0
    rows, columns, *others = (
        StateAxis(name, labels, np.where(placed, index, -1))
        for name, labels, index in [
            ("row", Labels.numbered(max(1, row.max() + 1)), row),
            ("column", Labels.numbered(column.max() + 1), column),
            *further,
        ]
    )
    return [rows.reversed(), columns, *others]
