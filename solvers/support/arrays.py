"""Names for array types, and a few small array functions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

EPSILON = float(np.finfo(float).eps)

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Rows = NDArray[Any]
"""A structured array with a named field for each metric, or one row of it."""


def frozen(array: Floats) -> Floats:
    """The array, made read-only, so that a stray `+=` in a user's code fails on its own line."""
    array.flags.writeable = False
    return array


def stacked(arrays: Sequence[Floats]) -> Floats:
    """The arrays as rows, without copying a lone one, which is the case on large models."""
    return arrays[0][None] if len(arrays) == 1 else np.array(arrays)


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """The ranges with these starts and sizes, one after another."""
    shifts: Ints = (starts + sizes - sizes.cumsum()).repeat(sizes)
    return shifts + np.arange(len(shifts))


def typical_sizes(absolute: Floats) -> Floats:
    """For each row, the median of a sample of its positive entries; 1 if it has none."""
    present = (
        np.sort(each[:: len(each) // 500 + 1]) for each in (row[row > 0] for row in absolute)
    )
    return np.array([each[(len(each) - 1) // 2] if len(each) else 1.0 for each in present])
