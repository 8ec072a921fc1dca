"""Features for log-linear policies: the user's own array, or one of a few kinds.

Each is built as an array of shape (pairs, d): d features for each state-action pair.
"""

import re
from collections.abc import Callable
from functools import partial
from itertools import combinations_with_replacement
from math import comb
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from rlx.instances.labelled import has_labels
from rlx.instances.numbering import label_text
from rlx.instances.readers.streams import existing, readable
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.problem.constraint import LARGEST_MAGNITUDE
from rlx.solvers.problem.model import Model
from rlx.solvers.running.by_pair import ByPair
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError, quoted, unknown_name
from rlx.solvers.support.parameters import Parameter, Whole, format_spec, parse_spec, with_defaults

NONE = "none"
MOST_FEATURES, MOST_NUMBERS = 2000, 50_000_000
"""A fit takes time cubic in the number of features, and `MOST_NUMBERS` floats take 400 MB."""

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


class FeatureKind(NamedTuple):
    name: str
    summary: str
    parameters: tuple[Parameter, ...]
    build: Callable[..., Floats]


def read_features(given: Any) -> ByPair | None:
    """The features given as a kind such as `random:d=20`, a .npy file's path or an array; None for
    `none`."""
    if given is None or isinstance(given, ByPair):
        return given
    if not isinstance(given, str | PathLike):
        return features_from("", given)
    if (text := str(given).strip()).lower().endswith(".npy"):
        return features_from(text, _load(text))
    if text == NONE:
        return None
    # Within a method's options a comma would end this option, so colons also separate parameters.
    name, typed = parse_spec(text.replace(":", ",").replace(",", ":", 1))
    if name not in KINDS:
        error = unknown_name("kind of features", name, [NONE, *KINDS])
        raise InputError(f"{error} Or name a .npy file.")
    kind = KINDS[name]
    values = with_defaults(kind.parameters, typed)
    return ByPair(format_spec(name, kind.parameters, values), partial(kind.build, **values))


def kind_of(features: ByPair) -> FeatureKind | None:
    """The kind that built these features, or None if the user gave an array."""
    return (
        None if features.name.lower().endswith(".npy") else KINDS.get(features.name.split(":")[0])
    )


def features_from(name: str, given: Any) -> ByPair:
    """The features in an array of shape (states, actions, d) or (pairs, d), or in a DataFrame."""
    try:
        array = np.asarray(given).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError("The features must be an array of real numbers.") from None
    if has_labels(given):
        return ByPair(name, partial(_by_label, array, given.index))
    return ByPair(name, partial(_by_pair, array))


def _by_label(array: Floats, index: Any, model: Model) -> Floats:
    """The rows of a DataFrame in the order of the model's pairs, shape (pairs, d).

    Its `index` holds either (state, action) labels or the numbers of the pairs.
    """
    dynamics = model.dynamics
    row_of = {label_text(label): row for row, label in enumerate(index)}
    if len(row_of) < len(index):
        raise InputError("A label stands twice in the index of the features.")
    if index.nlevels == 1:
        wanted = list(map(str, range(dynamics.pair_count)))
    else:
        states, actions = dynamics.state_labels, dynamics.action_labels
        pairs = zip(dynamics.pairs.owner.tolist(), dynamics.action.tolist(), strict=True)
        wanted = [label_text((states[state], actions[action])) for state, action in pairs]
        # A terminal state has no choice to make, so any row serves for it.
        ends = np.flatnonzero(dynamics.terminal[dynamics.pairs.owner])
        row_of = {wanted[pair]: 0 for pair in ends} | row_of
    for label in (label for label in wanted if label not in row_of):
        raise InputError(
            f"The features have no row {quoted(label)}. Index them by state and action, or give "
            "their .to_numpy() to have them read by position."
        )
    return _by_pair(array[[row_of[label] for label in wanted]], model)


def _load(name: str) -> Any:
    path = existing(name)
    try:
        with readable():
            # Mapped, so that its size is known before it is read.
            array = np.lib.format.open_memmap(path, "r")
        _check_size(array.size, 1)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except ValueError:
        raise InputError(f"{name} is no array of numbers, as np.save writes one.") from None
    return array


def _by_pair(array: Floats, model: Model) -> Floats:
    """The features, checked, with the shape (pairs, d)."""
    dynamics = model.dynamics
    states, actions = dynamics.state_count, len(dynamics.action_labels)
    if array.shape[:-1] == (states, actions):
        array = array[dynamics.pairs.owner, dynamics.action]
    if array.shape[:-1] != (dynamics.pair_count,) or not array.size:
        raise InputError(
            f"The features have shape {array.shape}. This model needs (states, actions, d) = "
            f"({states}, {actions}, d), or (pairs, d) = ({dynamics.pair_count}, d)."
        )
    _check_size(*array.shape)
    if len(bad := np.flatnonzero(~(np.abs(array) <= LARGEST_MAGNITUDE).all(axis=1))):
        state = dynamics.state_labels[dynamics.pairs.owner[bad[0]]]
        raise InputError(
            f"A feature of state {quoted(state)} is not a number within ±{LARGEST_MAGNITUDE:g}."
        )
    return array


def _check_size(rows: int, d: int) -> None:
    if d > MOST_FEATURES:
        raise InputError(f"That makes {d:,} features; the limit is {MOST_FEATURES:,}.")
    if rows * d > MOST_NUMBERS:
        raise InputError(f"The features hold {rows * d:,} numbers; the limit is {MOST_NUMBERS:,}.")


def _random(model: Model, d: int, seed: int) -> Floats:
    _check_size(model.dynamics.pair_count, d)
    return np.random.RandomState(seed).randn(model.dynamics.pair_count, d)


def _groups(model: Model, count: int) -> Floats:
    """State aggregation: an indicator for each group of consecutive states."""
    dynamics = model.dynamics
    count = min(count, dynamics.state_count)
    _check_size(dynamics.pair_count, count * max(1, len(_actions_with_features(dynamics))))
    group = np.arange(dynamics.state_count) * count // dynamics.state_count
    return _for_each_action(dynamics, np.eye(count)[group])


def _coordinates(model: Model, degree: int) -> Floats:
    """The monomials up to this degree in a state's coordinates, each scaled to [−1, 1]."""
    place, dynamics = _state_coordinates(model), model.dynamics
    _check_size(
        dynamics.pair_count,
        comb(len(place) + degree, degree) * max(1, len(_actions_with_features(dynamics))),
    )
    low, high = place.min(axis=1, keepdims=True), place.max(axis=1, keepdims=True)
    axes = [np.ones(dynamics.state_count), *(2 * place - low - high) / np.maximum(high - low, 1e-9)]
    products = [np.prod(each, axis=0) for each in combinations_with_replacement(axes, degree)]
    return _for_each_action(dynamics, np.stack(products, axis=1))


def _state_coordinates(model: Model) -> Floats:
    """Each state's position on the map, or else the numbers in its label; shape (axes, states)."""
    layout, dynamics = model.layout, model.dynamics
    if layout and layout.map:
        cells = np.divmod(layout.map.cell, len(layout.map.tiles[0]))
        return np.array([*cells, *(each.values for each in layout.map.coordinates.values())], float)
    if layout and layout.kind == "grid":
        return np.array(np.divmod(np.arange(dynamics.state_count), layout.width), float)
    choosing: Ints = np.flatnonzero(dynamics.pairs.sizes > 1)
    numbers = [_NUMBER.findall(label) for label in dynamics.state_labels.texts()[choosing].tolist()]
    for state, found in zip(choosing, numbers, strict=True):
        if not found or len(found) != len(numbers[0]):
            raise InputError(
                "Coordinates need states that are named by equally many numbers, such as 3 or "
                f"(2, 5), but one is {quoted(dynamics.state_labels[state])}."
            )
    # Where there is no choice, features play no part.
    place = np.tile(np.array(numbers[0] if numbers else [0], float), (dynamics.state_count, 1))
    place[choosing] = np.array(numbers, float).reshape(len(choosing), place.shape[1])
    return place.T


def _actions_with_features(dynamics: Dynamics) -> Ints:
    """The actions that get features of their own: all that some state can choose, but the first.

    A softmax depends only on differences, so the first action needs none.
    """
    return np.unique(dynamics.action[dynamics.pairs.spread(dynamics.pairs.sizes > 1)])[1:]


def _for_each_action(dynamics: Dynamics, of_state: Floats) -> Floats:
    """From (states, d) to (pairs, actions·d): a pair has its state's features in its action's
    block, and 0 in the other blocks."""
    actions = _actions_with_features(dynamics)
    features = np.zeros((dynamics.pair_count, max(1, len(actions)), of_state.shape[1]))
    pair, place = np.nonzero(dynamics.action[:, None] == actions)
    features[pair, place] = of_state[dynamics.pairs.owner[pair]]
    return features.reshape(dynamics.pair_count, -1)


KINDS = {
    kind.name: kind
    for kind in (
        FeatureKind(
            "random",
            "Independent normal numbers for each pair.",
            (
                Whole("d", "How many features each pair has.", 5, low=1, high=MOST_FEATURES),
                Whole("seed", "Picks the features.", 0, low=0, high=2**32 - 1),
            ),
            _random,
        ),
        FeatureKind(
            "groups",
            "States are grouped in their order, and those of a group must act alike.",
            (Whole("count", "How many groups there are.", 2, low=1, high=MOST_FEATURES),),
            _groups,
        ),
        FeatureKind(
            "coordinates",
            "A polynomial in the state's place on its map, or in the numbers of its label.",
            (Whole("degree", "The degree of the polynomial.", 1, low=1, high=12),),
            _coordinates,
        ),
    )
}
