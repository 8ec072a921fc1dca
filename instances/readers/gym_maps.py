"""The maps of Gymnasium's FrozenLake, CliffWalking and Taxi."""

from typing import Any

import numpy as np

from rlx.solvers.problem.layout import Coordinate, Layout, Map, Move
from rlx.solvers.support.arrays import Ints

_UP, _DOWN, _LEFT, _RIGHT = map(Move, ("up", "down", "left", "right"), "↑↓←→")
_STOPS = {"R": "red", "G": "green", "Y": "yellow", "B": "blue"}


def layout_of(core: Any, state_count: int) -> Layout | None:
    """The map of the unwrapped environment `core`, or None if it is not one of these three.

    The model may have one state more than the environment; that state is off the map.
    """
    for kind in type(core).__mro__:
        if kind.__module__.startswith("gymnasium.") and kind.__name__ in _MAPS:
            return Layout("map", map=_MAPS[kind.__name__](core, state_count))
    return None


def _lake(core: Any, state_count: int) -> Map:
    return Map(
        _rows(core.desc),
        {"S": "start", "H": "hole", "G": "goal"},
        _padded(np.arange(core.desc.size), state_count),
        _by_label(_LEFT, _DOWN, _RIGHT, _UP),
    )


def _cliff(core: Any, state_count: int) -> Map:
    tiles = np.full(core.shape, ".")
    tiles[-1] = "C"
    tiles[-1, 0], tiles[-1, -1] = "S", "G"
    return Map(
        _rows(tiles),
        {"S": "start", "C": "cliff", "G": "goal"},
        _padded(np.arange(tiles.size), state_count),
        _by_label(_UP, _RIGHT, _DOWN, _LEFT),
    )


def _taxi(core: Any, state_count: int) -> Map:
    # Inside its frame, the picture has a character for each cell and one for each gap.
    picture = core.desc[1:-1, 1:].astype(str)
    tiles, walls = picture[:, ::2], picture[:, 1::2] == "|"
    walls[:, -1] = False
    places = np.array([tuple(core.decode(state)) for state in range(len(core.P))])
    row, column, passenger, destination = places.T
    stops = tuple(_STOPS.values())
    return Map(
        _rows(np.where(tiles == " ", ".", tiles)),
        _STOPS,
        _padded(row * tiles.shape[1] + column, state_count),
        _by_label(_DOWN, _UP, _RIGHT, _LEFT, Move("pick up", "P"), Move("drop off", "D")),
        tuple(np.flatnonzero(walls).tolist()),
        {
            "passenger": Coordinate((*stops, "in the taxi"), _padded(passenger, state_count)),
            "destination": Coordinate(stops, _padded(destination, state_count)),
        },
    )


_MAPS = {"FrozenLakeEnv": _lake, "CliffWalkingEnv": _cliff, "TaxiEnv": _taxi}


def _rows(letters: Any) -> tuple[str, ...]:
    return tuple(map("".join, letters.astype(str).tolist()))


def _padded(values: Any, state_count: int) -> Ints:
    return np.append(values, np.full(state_count - len(values), -1))


def _by_label(*moves: Move) -> dict[str, Move]:
    return {str(action): move for action, move in enumerate(moves)}
