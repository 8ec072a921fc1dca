"""Puts the rows and columns of pandas' objects in the order of the model's labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rlx.instances.numbering import label_text
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.errors import InputError, listed, quoted

_POSITIONAL = "Give it the same labels, or give its .to_numpy() to have it read by position."


def has_labels(given: Any) -> bool:
    """Whether it is a Series or a DataFrame of pandas."""
    return hasattr(given, "axes") and hasattr(given, "iloc")


def same_rows(columns: Mapping[str, Any]) -> dict[str, Any]:
    """The columns, with every Series in the order of the first one's index."""
    series = {name: it for name, it in columns.items() if has_labels(it)}
    aligned = dict(columns)
    for name, column in list(series.items())[1:]:
        leader, index = next((name, it.index) for name, it in series.items())
        if not column.index.equals(index):
            # A list among them could go with either order.
            is_clear = all(name in series or np.isscalar(it) for name, it in columns.items())
            same = index.is_unique and len(index) == len(column) and index.isin(column.index).all()
            if not (is_clear and same):
                raise InputError(f"The index of {name} is not that of {leader}. {_POSITIONAL}")
            aligned[name] = column.reindex(index)
    return aligned


def axis_labels(name: str, axis: Sequence[Any]) -> Labels:
    """The labels along an axis of the array called `name`, which must be distinct."""
    texts = list(map(label_text, axis))
    if len(set(texts)) < len(texts):
        raise InputError(f"A label stands twice in {name}.")
    return Labels.of(*texts)


def by_label(
    name: str, given: Any, axes: Mapping[str, Labels], kinds: Sequence[str]
) -> tuple[Any, list[str]]:
    """The numbers of a Series or DataFrame in the model's order, and those of the `kinds` that fit
    its labels.

    A kind names an array's axes, as `SA` does for (state, action). `axes` has the model's labels
    for each letter.
    """
    fitting = _fitting(name, given, axes, kinds)
    if not fitting and given.ndim == 1 and given.index.nlevels == 2:
        given = given.unstack()
        fitting = _fitting(name, given, axes, kinds)
    if not fitting:
        own = " by ".join(listed(map(quoted, axis), 3) for axis in given.axes)
        raise InputError(
            f"The labels of {name}, {own}, are not the model's states, "
            f"{listed(map(quoted, axes['S']), 3)}, and actions. {_POSITIONAL}"
        )
    orders = []
    for axis, letter in zip(given.axes, fitting[0], strict=True):
        place = {label: at for at, label in enumerate(map(label_text, axis))}
        orders.append([place[label] for label in axes[letter]])
    return given.to_numpy()[np.ix_(*orders)], fitting


def _fitting(name: str, given: Any, axes: Mapping[str, Labels], kinds: Sequence[str]) -> list[str]:
    own = [set(axis_labels(name, axis)) for axis in given.axes]
    return [kind for kind in kinds if [set(axes[letter]) for letter in kind] == own]
