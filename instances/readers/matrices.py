"""One interface to dense arrays and to SciPy's sparse ones, without importing SciPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx.instances.quantities import as_numbers
from rlx.solvers.mdp.dynamics import check_size
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError

Places = tuple[Ints, ...]
"""One array of indices for each axis."""


@dataclass(frozen=True, eq=False)
class Dense:
    array: NDArray[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    def entries(self) -> tuple[Places, Floats]:
        """The indices and the values of its non-zero entries."""
        check_size(0, int(np.count_nonzero(self.array)))
        places = np.nonzero(self.array)
        return places, self.at(places)

    def at(self, places: Places) -> Floats:
        """Its entries at these places."""
        return as_numbers("An array", self.array[places])


@dataclass(frozen=True, eq=False)
class Sparse:
    """The listed entries of an array, with the methods of `Dense`. Duplicates add up."""

    shape: tuple[int, ...]
    places: Places
    numbers: Floats
    stacked: bool = False
    """Whether it was a list of sparse matrices, which only pymdptoolbox's layout allows."""

    def entries(self) -> tuple[Places, Floats]:
        given = self.numbers != 0
        return tuple(axis[given] for axis in self.places), self.numbers[given]

    def at(self, places: Places) -> Floats:
        keys, slot = np.unique(np.ravel_multi_index(self.places, self.shape), return_inverse=True)
        sums = np.bincount(slot, self.numbers, len(keys) + 1)
        wanted = np.ravel_multi_index(places, self.shape)
        found = np.searchsorted(keys, wanted)
        return np.where(np.append(keys, -1)[found] == wanted, sums[found], 0.0)


def matrix(name: str, given: Any) -> Dense | Sparse:
    """Wraps an array, a sparse matrix with SciPy's `tocoo`, or a list of either."""
    if isinstance(given, Dense | Sparse):
        return given
    if hasattr(given, "tocoo"):
        check_size(0, given.nnz)
        listed = given.tocoo()
        places = tuple(np.asarray(axis, np.intp) for axis in listed.coords)
        return Sparse(tuple(map(int, listed.shape)), places, as_numbers(name, listed.data))
    if isinstance(given, np.ndarray) and given.dtype.kind == "O":
        given = given.tolist()
    if isinstance(given, Sequence) and any(hasattr(each, "tocoo") for each in given):
        return _stacked(name, [matrix(name, each) for each in given])
    if isinstance(given, np.ndarray) and given.dtype.kind in "biuf":
        return Dense(np.asarray(given))
    return Dense(as_numbers(name, given))


def _stacked(name: str, parts: Sequence[Dense | Sparse]) -> Sparse:
    if len({part.shape for part in parts}) > 1:
        raise InputError(f"The matrices in {name} differ in shape.")
    places, numbers = zip(*(part.entries() for part in parts), strict=True)
    first = np.repeat(np.arange(len(parts)), list(map(len, numbers)))
    rest = (np.concatenate(axis) for axis in zip(*places, strict=True))
    return Sparse((len(parts), *parts[0].shape), (first, *rest), np.concatenate(numbers), True)
