"""The start of a model, as a user may give it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlx.instances.numbering import label_text
from rlx.instances.quantities import as_numbers, numbers_by_state, rounding_allowance
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError

Start = str | int | tuple[Any, ...] | Mapping[Any, float] | ArrayLike
"""A state's label, `uniform`, probabilities by label, or one probability for each state."""


def is_positional(start: Start | None) -> bool:
    """Whether `start` gives one probability for each state, without their labels."""
    is_array = isinstance(start, list) or getattr(start, "ndim", 0) > 0
    return is_array and not hasattr(start, "items")


def named_states(start: Start | None) -> list[str]:
    """The labels of the states that `start` names."""
    if start is None or is_positional(start):
        return []
    return list(map(label_text, dict(start.items()) if hasattr(start, "items") else [start]))


def state_label(model: Model, name: str) -> str:
    """The label that a user means. A state of a model checker's file can be given by its number."""
    labels = model.dynamics.state_labels
    is_number = name.isascii() and name.isdigit() and len(name) < 10 and int(name) < len(labels)
    return labels[int(name)] if model.groups and is_number and name not in model.groups else name


def with_start(model: Model, start: Start | None, origin: str = "the given distribution") -> Model:
    """The model with this start; None keeps its own. `origin` says where a distribution is from."""
    if start is None:
        return model
    labels = model.dynamics.state_labels
    if isinstance(start, str | int):
        start = state_label(model, label_text(start))
    chances = distribution(labels, start)
    likely = np.flatnonzero(chances)
    if not is_positional(start) and not hasattr(start, "items"):
        name = label_text(start)
    elif len(likely) == 1:
        name = labels[likely[0]]
    else:
        name = "uniform" if np.ptp(chances) == 0 else f"{origin}, over {len(likely):,} states"
    return replace(model, start=chances, start_name=name)


def distribution(labels: Labels, start: Start) -> Floats:
    """The probability of starting in each state, checked."""
    if hasattr(start, "items"):
        start = numbers_by_state("start", start, labels, "start state")
    elif not is_positional(start):
        if (label := label_text(start)) == "uniform":
            return np.full(len(labels), 1 / len(labels))
        start = np.bincount([labels.index(label, "start state")], minlength=len(labels))
    chances = as_numbers("start", start)
    if chances.shape != (len(labels),):
        raise InputError(
            f"start has the shape {chances.shape}; it needs one probability for each of the "
            f"{len(labels):,} states."
        )
    if not ((chances >= 0) & (chances <= 1.01)).all():
        raise InputError("The start probabilities must be numbers from 0 to 1.")
    total = chances.sum()
    if abs(total - 1) > rounding_allowance(len(chances)):
        raise InputError(f"The start distribution sums to {total:.10g}, not 1.")
    return chances / float(total)
