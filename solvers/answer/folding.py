"""Shortens a policy by folding numbered states that share an action into ranges.

Only states whose names end in a number are folded, since a reader can tell what lies between `3`
and `25`, or between `age=3` and `age=25`, but not what lies between `excellent` and `good`.
"""

import re
from string import digits
from typing import NamedTuple

import numpy as np

from rlx.solvers.answer.followed import deciding_states
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.cache import per_model

# A hyphen is a minus sign only where a number can begin: in `x=-3`, but not in `pump-3`.
_LAST_NUMBER = re.compile(r"(?:(?<![^=(\[ ,:])-)?\d+(?:\.\d+)?(?:e[-+]?\d+)?\Z", re.ASCII)


class Numbering(NamedTuple):
    """Names read as a prefix and a number, as `age=3` is `age=` and 3. Each array is by name."""

    series: Ints
    """The index of the first name with the same prefix; a name with no number has its own index."""
    number: Floats
    """NaN for a name without one."""
    order: Ints
    """The names' indices, sorted by series and then by number."""


@per_model
def numbering(labels: Labels) -> Numbering:
    if labels.values.dtype.kind in "iu":
        series, number = np.zeros(len(labels), np.intp), labels.values.astype(float)
        return Numbering(series, number, np.argsort(number))
    names = np.strings.rstrip(labels.texts(), ")]")
    stems = np.strings.rstrip(names, digits)
    numbered = np.flatnonzero(stems != names)
    # Neighbours often differ only in their last digits, so parse one prefix for each such run.
    begins = np.ones(len(names), dtype=bool)
    begins[1:] = (stems[1:] != stems[:-1]) | (stems[:-1] == names[:-1])
    firsts, run = numbered[begins[numbered]], begins[numbered].cumsum() - 1
    prefixes = [_LAST_NUMBER.sub("", name) for name in names[firsts].tolist()]
    first_with = dict(zip(reversed(prefixes), firsts[::-1].tolist(), strict=True))

    series, number = np.arange(len(names)), np.full(len(names), np.nan)
    series[numbered] = np.array([first_with[prefix] for prefix in prefixes], np.intp)[run]
    with np.errstate(over="ignore"):  # A hexadecimal name may end in e999.
        prefix = Labels.of(*prefixes).values[run]
        number[numbered] = np.strings.replace(names[numbered], prefix, "", 1).astype(float)
    return Numbering(series, number, np.lexsort([number, series]))


class Folds(NamedTuple):
    """Ranges of states that share an action, over ranges of steps. Each array is by range."""

    first_step: Ints
    last_step: Ints
    first_state: Ints
    last_state: Ints
    states: Ints
    """How many states the range holds."""
    visits: Floats


def randomising(model: Model, policy: Floats) -> Bools:
    """For each state of the process, whether more than one action has some chance."""
    return np.asarray(np.add.reduceat(policy > 0, model.process.pairs.starts[:-1]) > 1)


def model_pairs(model: Model, pairs: Ints) -> Ints:
    """The model's pair for each of these pairs of the process."""
    stages = model.stages
    return pairs % model.dynamics.pair_count if stages.is_uniform else stages.model_pair[pairs]


def chosen_actions(model: Model, policy: Floats) -> Ints:
    """The policy's action by (step, state). Where it randomises, this is one of its actions."""
    taken = np.flatnonzero(policy)
    pair = model_pairs(model, taken[taken.searchsorted(model.stages.pairs.starts[:-1])])
    return model.dynamics.action[pair].astype(np.intp).reshape(-1, model.dynamics.state_count)


def folded(model: Model, policy: Floats, visits: Floats) -> Folds:
    """The policy as ranges. A state that randomises stands alone, and one with nothing to decide
    is left out.

    `policy` is by the pairs of the process, and `visits` by its states.
    """
    dynamics, action = model.dynamics, chosen_actions(model, policy)
    series, _, order = numbering(dynamics.state_labels)
    alone = np.flatnonzero(randomising(model, policy))
    action.flat[alone] = -1 - alone
    action, deciding = action[:, order], deciding_states(model).reshape(action.shape)[:, order]

    begins = np.ones(action.shape, dtype=bool)
    begins[:, 1:] = (np.diff(action) != 0) | (np.diff(series[order]) != 0) | np.diff(deciding)
    first = np.flatnonzero(begins)
    sizes = np.diff(first, append=begins.size)
    weights = np.add.reduceat(visits.reshape(action.shape)[:, order].ravel(), first)

    # Sorted by their first states, the ranges that repeat from step to step are neighbours.
    step, place = np.divmod(first, dynamics.state_count)
    kept = np.argsort(place, kind="stable")
    kept = kept[deciding.ravel()[first[kept]]]
    step, place, sizes, weights = step[kept], place[kept], sizes[kept], weights[kept]
    is_new = np.ones(len(kept), dtype=bool)
    is_new[1:] = (np.diff(step) != 1) | np.diff([place, sizes, action[step, place]]).any(axis=0)
    new = np.flatnonzero(is_new)
    return Folds(
        first_step=step[new],
        last_step=step[new] + np.diff(new, append=len(kept)) - 1,
        first_state=order[place[new]],
        last_state=order[place[new] + sizes[new] - 1],
        states=sizes[new],
        visits=np.add.reduceat(weights, new),
    )


def largest(numbers: Floats, count: int | None = None) -> Ints:
    """The indices of the `count` largest numbers, in falling order. Ties keep their order."""
    places = np.arange(len(numbers))
    if count and count < len(numbers):
        places = np.flatnonzero(numbers >= np.partition(numbers, -count)[-count])
    return places[np.argsort(-numbers[places], kind="stable")[:count]]
