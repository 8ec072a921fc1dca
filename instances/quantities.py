"""Converts the numbers that users give into arrays of floats."""

from typing import Any

import numpy as np

from rlx.instances.numbering import label_text
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError, unknown_name
from rlx.solvers.support.segments import sum_by


def as_numbers(name: str, values: Any) -> Floats:
    """An array of floats, or an error that calls the values `name`."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "cmMV":
            with np.errstate(over="ignore", invalid="ignore"):
                return array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be an array of real numbers.")


def numbers_by_state(name: str, given: Any, states: Labels, kind: str = "state") -> Floats:
    """One number for each state, from a dictionary or a Series by label; 0 where it has none."""
    place = {label: at for at, label in enumerate(states.texts().tolist())}
    labels, values = [label_text(it) for it, _ in given.items()], [it for _, it in given.items()]
    for label in (label for label in labels if label not in place):
        raise unknown_name(kind, label, states)
    numbers = as_numbers(name, values)
    if numbers.ndim != 1:
        raise InputError(f"{name} must have one number for each state.")
    return sum_by(np.array([place[it] for it in labels], np.intp), numbers, len(states))


def rounding_allowance(terms: int | Ints) -> Floats:
    """How far from 1 the sum of `terms` probabilities may be if each is rounded to six digits."""
    return np.asarray(np.minimum(1e-5 + 5e-7 * terms, 0.01))
