"""The states on a line or a map, with the other coordinates fixed at the selected state's."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rlx.drawing.arrangements import axis_names
from rlx.drawing.lattice import lattice_of
from rlx.drawing.picture import PolicyPicture
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Bools, Ints

_HAZARD = "×"


class CrossSection:
    """The states that a map or a line shows.

    `names`, `labels` and `here` have an entry for each coordinate, and a last one for the step.
    A *place* is an index into a coordinate's labels, and `here` holds the selected state's places.
    `axes` are the coordinates that are drawn, and `held` are those that are fixed.
    """

    def __init__(self, picture: PolicyPicture) -> None:
        lattice = lattice_of(picture.model)
        assert lattice is not None
        self._picture, self._lattice, self.axes = picture, lattice, picture.arrangement.axes
        self.names = axis_names(picture.model, picture.names)
        self.labels = [axis.labels for axis in lattice.axes]
        self.labels.append(Labels.numbered(picture.model.criterion.stages))
        self.holds_selection = bool(lattice.axes[0].index[picture.state] >= 0)
        self._anchor = picture.state if self.holds_selection else int(lattice.states[0])
        self.here = [*(int(axis.index[self._anchor]) for axis in lattice.axes), picture.step]
        self.held = [axis for axis in range(len(lattice.axes)) if axis not in self.axes]
        self.shows_steps = len(lattice.axes) in self.axes
        self.left_out = picture.model.dynamics.state_count - len(lattice.states)
        """How many states have no coordinates."""
        self._map = picture.model.layout.map if picture.model.layout else None
        self.has_walls = bool(self._map and self._map.walls and picture.has_arrows)

    def value(self, axis: int) -> str:
        """The selected state's coordinate, as text."""
        return self.labels[axis][self.here[axis]]

    def sampled(self, axis: int, most: int) -> tuple[Ints, Labels, int]:
        """Every k-th place along an axis, so that there are at most `most`; their labels; and k."""
        labels = self.labels[axis]
        stride = math.ceil(len(labels) / most)
        return np.arange(0, len(labels), stride), Labels(labels.values[::stride]), stride

    def cells(self, *places: Ints) -> tuple[Ints, Ints]:
        """The state (−1 if none) and the step at each point, from one array of places per axis.

        The arrays are broadcast together, and both results have that shape.
        """
        chosen = dict(zip(self.axes, places, strict=True))
        *point, steps = np.broadcast_arrays(*(chosen.get(*each) for each in enumerate(self.here)))
        return self._lattice.find(point), steps

    def in_next_section(self, direction: int) -> int:
        """The state in the selected cell at the next (+1) or previous (−1) held coordinates."""
        same = self._lattice.axes[0].index >= 0
        for at, axis in enumerate(self._lattice.axes):
            if at in self.axes:
                same &= axis.index == self.here[at]
        states = np.flatnonzero(same)
        return int(states[(np.searchsorted(states, self._anchor) + direction) % len(states)])

    @cached_property
    def legend(self) -> Mapping[str, str]:
        """What the tiles mean."""
        model = self._picture.model
        if model.layout and model.layout.kind == "grid" and "hazard" in model.all_signals:
            return {_HAZARD: "hazard"}
        return self._map.legend if self._map else {}

    def tiles(self, states: Ints) -> NDArray[np.str_]:
        """Each state's letter in the legend, or an empty text."""
        model, tiles = self._picture.model, np.full(states.shape, "")
        if self._map:
            rows, columns = np.divmod(self._map.cell[states].ravel(), len(self._map.tiles[0]))
            tiles.flat[:] = [self._map.tiles[r][c] for r, c in zip(rows, columns, strict=True)]
        elif self.legend:
            tiles[model.all_signals["hazard"][model.dynamics.pairs.starts[states]] > 0] = _HAZARD
        return np.where((states >= 0) & np.isin(tiles, list(self.legend)), tiles, "")

    def stateless_tiles(self, across: Ints, up: Ints, states: Ints) -> list[tuple[int, int, str]]:
        """The row, column and letter of each tile on which no state lies, such as a cliff."""
        if self._map is None or not self._picture.has_arrows:
            return []
        tiles, top = self._map.tiles, len(self.labels[0]) - 1
        empty = np.argwhere(states < 0).tolist()
        found = ((row, column, tiles[top - up[row]][across[column]]) for row, column in empty)
        return [each for each in found if each[2] in self.legend]

    def is_tile_only(self, states: Ints) -> Bools:
        """Whether each state shows its tile and no action, as terminal tiles and cliffs do."""
        tiles, ended = self.tiles(states), self._picture.model.dynamics.terminal[states]
        cliffs = [tile for tile, meaning in self.legend.items() if meaning == "cliff"]
        return np.asarray((tiles != "") & ended | np.isin(tiles, cliffs))

    def walls(self, states: Ints) -> Bools:
        """Whether each state has a wall to its right."""
        if self._map is None or not self.has_walls:
            return np.zeros(states.shape, bool)
        return (states >= 0) & np.isin(self._map.cell[states], self._map.walls)
