"""Reads a policy that a user gives, and checks it against the model.

The *process* is the model unrolled in time (`model.stages`): under a horizon it has a state for
each step and model state, and otherwise just the model's states.
"""

from collections.abc import Callable
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from rlx.instances.numbering import MISSING, common_keys, indices_among
from rlx.instances.policy_rows import (
    PolicyRows,
    is_policy_table,
    rows_of_array,
    rows_of_choices,
    rows_of_table,
)
from rlx.instances.quantities import rounding_allowance
from rlx.instances.readers.streams import existing, naming
from rlx.solvers.graphs.reach import Arcs
from rlx.solvers.mdp.dynamics import EVERY_STEP
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Bools, Floats, Ints, ranges
from rlx.solvers.support.errors import InputError, listed, quoted, unknown_name

Parts = list[tuple[float, Floats]]
"""A mixture of policies, as (probability of following the policy, policy)."""

MOST_PARTS = 100
"""The most policies in a mixture. An optimal one needs at most the number of budgets plus 1."""
_ROUNDING = 1e-9
"""How far from 1 a sum of probabilities may be and still count as 1."""


def read_policy(model: Model, given: Any) -> Floats:
    """Each pair's probability, laid out by `model.stages.pairs`.

    `given` is one of these:
    - `uniform`, or the path of a table with the columns state and action. Without a column
      `probability` each action is certain, and without a `step` it is taken at every step.
    - Such a table as a DataFrame, or a result that has a `policy_table`.
    - A dict or Series that gives each state an action, or a dict of its actions' probabilities.
    - An array or DataFrame of states × actions, or an array of one action for each state.

    A state may be left out if it has one action, or if the policy never reaches it.
    """
    return policy_reader(given)(model)


def read_mixture(model: Model, given: Any) -> Parts:
    """The mixture of policies in a table that also has the columns `part` and `weight`. Any other
    input gives the one policy of `read_policy`, with weight 1.

    For a log, the probability of an action that was never seen in its state is left out, so that
    the state's probabilities sum to less than 1.
    """
    return _parts_reader(given, model.encoding, model.columns)(model)


def policy_reader(given: Any) -> Callable[[Model], Floats]:
    """Reads `given` now, and checks it later against whichever model it is for."""
    return partial(_only_part, _parts_reader(given))


def _only_part(reader: Callable[[Model], Parts], model: Model) -> Floats:
    (_, policy), *others = reader(model)
    if others:
        raise InputError("This is a mixture of several policies, and a run starts from one.")
    if model.log is not None and model.stages.pairs.sum(policy).min() < 1 - _ROUNDING:
        raise InputError("The policy takes an action that the log never shows in its state.")
    return policy


def _parts_reader(
    given: Any, encoding: str | None = None, columns: Any = None
) -> Callable[[Model], Parts]:
    if isinstance(given, str) and given == "uniform":
        return _uniform
    name = None
    if isinstance(given, str | PathLike):
        name, given = str(given), existing(str(given))
    given = given.policy_table if hasattr(given, "policy_table") else given
    given = given.table() if callable(getattr(given, "table", None)) else given
    if is_policy_table(given):
        with naming(name):
            return partial(_parts, rows_of_table(given, encoding, columns), name)
    if hasattr(given, "items"):
        return partial(_parts, rows_of_choices(given), name)
    try:
        return partial(_parts_of_array, np.array(given))
    except ValueError:
        raise InputError("The rows of a policy must be equally long.") from None


def _uniform(model: Model) -> Parts:
    return [(1.0, np.exp(model.problem.uniform_log_policy()))]


def _parts_of_array(array: Any, model: Model) -> Parts:
    return _parts(rows_of_array(model, array), None, model)


def _parts(rows: PolicyRows, name: str | None, model: Model) -> Parts:
    with naming(name):
        if rows.part is None or rows.weight is None:
            return [(1.0, _policy(model, rows))]
        weight, part = rows.weight, rows.part
        _refuse_first(rows, ~((weight >= 0) & (weight <= 1)), "a weight must be from 0 to 1.")
        first = np.unique(part, return_index=True)[1]
        _refuse_first(rows, weight != weight[first][part], "the weight is not that of its part.")
        if len(first) > MOST_PARTS:
            raise InputError(f"The mixture has {len(first):,} parts; the limit is {MOST_PARTS}.")
        if abs((whole := weight[first].sum()) - 1) > rounding_allowance(len(first)):
            raise InputError(f"The weights of the parts add up to {whole:.6g}.")
        return [
            (float(weight[at] / whole), _policy(model, rows.only(np.flatnonzero(part == part[at]))))
            for at in np.sort(first[weight[first] > 0])
        ]


def _policy(model: Model, given: PolicyRows) -> Floats:
    """The probability of each pair of the process. A state without rows acts uniformly."""
    stages, state_count = model.stages, model.dynamics.state_count
    rows = _checked(model, given)
    policy = np.zeros(stages.pairs.total)
    row_of = np.full(stages.pairs.count, MISSING)  # One row for each state of the process.

    shared = np.flatnonzero(rows.step == EVERY_STEP)
    if len(shared):
        by_model_pair = np.append(rows.probability, 0.0)[_rows_of_pairs(model, rows, shared)]
        policy = by_model_pair[stages.model_pair] * stages.has_rows
        row_of.reshape(-1, state_count)[:, rows.state[shared]] = shared
        if model.log is None:
            # At some steps a state may lack these actions, and then the policy says nothing there.
            row_of[np.abs(stages.pairs.sum(policy) - 1) > _ROUNDING] = MISSING

    # The rows of a step replace those for every step.
    own = np.flatnonzero(rows.step != EVERY_STEP)
    if len(own):
        state = rows.step[own] * state_count + rows.state[own]
        row_of[state] = own
        policy[ranges(stages.pairs.starts[state], stages.pairs.sizes[state])] = 0
        pair = stages.find(rows.step[own], rows.state[own], np.maximum(rows.action[own], 0))
        is_found = (pair >= 0) & (rows.action[own] != MISSING)
        _check_available(model, rows, own[~is_found])
        policy[pair[is_found]] = rows.probability[own[is_found]]

    is_omitted, spread = row_of == MISSING, stages.pairs.spread
    policy = np.where(spread(is_omitted), spread(1 / stages.pairs.sizes), policy)
    _check_unreached(model, policy, is_omitted & (stages.pairs.sizes > 1), rows, row_of)
    return policy


def _checked(model: Model, rows: PolicyRows) -> PolicyRows:
    """The rows of positive probability in non-terminal states, with the model's own indices, and
    with probabilities that sum to 1 in each state.

    If the model comes from a log, an action that it lacks is `MISSING`.
    """
    if not len(rows.state):
        raise InputError("The policy has no rows.")
    dynamics, chance = model.dynamics, rows.probability
    is_chance = (chance >= 0) & (chance <= 1 + _ROUNDING)
    _refuse_first(rows, ~is_chance, "a probability must be from 0 to 1.")
    fault = "a policy can depend on the step only under a horizon."
    if model.criterion.has_steps:
        fault = f"a step must be a whole number from 0 to {model.stages.count - 1}."
    _refuse_first(rows, rows.step >= model.stages.count, fault)
    state = _indices(model, rows, "state", dynamics.state_labels)
    if (state == MISSING).all():
        raise InputError(f"None of its states, such as {quoted(rows.states[0])}, is in the log.")
    # Whatever is written for a terminal state, there is nothing to do in it.
    kept = np.flatnonzero((state != MISSING) & ~dynamics.terminal[state] & (chance > 0))
    rows = rows._replace(states=dynamics.state_labels, state=state).only(kept)
    action = _indices(model, rows, "action", dynamics.action_labels)
    return rows._replace(action=action, probability=_normalised(model, rows))


def _normalised(model: Model, rows: PolicyRows) -> Floats:
    """The rows' probabilities, rescaled to sum to 1 for each step and state.

    A repeated action is refused, as is a sum further from 1 than rounding explains.
    """
    (decision,) = common_keys([rows.step + 1, rows.state])
    (choice,) = common_keys([decision, rows.action])
    is_repeat = np.ones(len(choice), dtype=bool)
    is_repeat[np.unique(choice, return_index=True)[1]] = False
    state = np.maximum(rows.step, 0) * model.dynamics.state_count + rows.state
    for row in np.flatnonzero(is_repeat)[:1]:
        name = _name(model, state[row])
        raise InputError(f"{rows.place(row)}state {name} is given this action twice.")
    sums, sizes = np.bincount(decision, rows.probability)[decision], np.bincount(decision)[decision]
    for row in np.flatnonzero(np.abs(sums - 1) > rounding_allowance(sizes))[:1]:
        last = np.flatnonzero(decision == decision[row])[-1]
        fault = f"has probabilities that add up to {sums[row]:.6g}"
        fault = "has several actions" if sums[row] == sizes[row] else fault
        raise InputError(f"{rows.place(last)}state {_name(model, state[row])} {fault}.")
    return rows.probability / sums


def _indices(model: Model, rows: PolicyRows, kind: str, known: Labels) -> Ints:
    """The index of each row's state or action among the model's labels.

    An unknown label is refused, or gives `MISSING` if the model comes from a log.
    """
    labels, column = (rows.states, rows.state) if kind == "state" else (rows.actions, rows.action)
    index: Ints = indices_among(known, labels)[column]
    for row in np.flatnonzero(index == MISSING)[:1] if model.log is None else ():
        raise InputError(f"{rows.place(row)}{unknown_name(kind, labels[column[row]], known)}")
    return index


def _rows_of_pairs(model: Model, rows: PolicyRows, chosen: Ints) -> Ints:
    """For each of the model's pairs, the `chosen` row with its state and action, or `MISSING`."""
    dynamics = model.dynamics
    row_keys, pair_keys = common_keys(
        [rows.state[chosen], rows.action[chosen] + 1], [dynamics.pairs.owner, dynamics.action + 1]
    )
    _check_available(model, rows, chosen[~np.isin(row_keys, pair_keys)])
    row = np.full(max(row_keys.max(), pair_keys.max()) + 1, MISSING)
    row[row_keys] = chosen
    return row[pair_keys]


def _check_available(model: Model, rows: PolicyRows, lacking: Ints) -> None:
    """Refuse the first of the rows `lacking`, whose actions their states do not have.

    Nothing is refused if the model comes from a log.
    """
    dynamics, stages = model.dynamics, model.stages
    for row in lacking[:1] if model.log is None else ():
        state = max(rows.step[row], 0) * dynamics.state_count + rows.state[row]
        pairs: Any = dynamics.pairs[rows.state[row]]
        if rows.step[row] != EVERY_STEP:
            pairs = stages.model_pair[stages.pairs[state]][stages.has_rows[stages.pairs[state]]]
        offered = listed(dynamics.action_labels[it] for it in np.unique(dynamics.action[pairs]))
        raise InputError(
            f"{rows.place(row)}state {_name(model, state)} has no action "
            f"{quoted(dynamics.action_labels[rows.action[row]])}; it has {offered or 'none'}."
        )


def _refuse_first(rows: PolicyRows, is_wrong: Bools, fault: str) -> None:
    for row in np.flatnonzero(is_wrong)[:1]:
        state = quoted(rows.states[rows.state[row]])
        raise InputError(f"{rows.place(row)}in state {state}, {fault}")


def _name(model: Model, state: int | np.integer) -> str:
    """A state of the process, with its step, for a message."""
    step, own = divmod(int(state), model.dynamics.state_count)
    return model.dynamics.state_name(own) + f" at step {step}" * (step > 0)


def _check_unreached(
    model: Model, policy: Floats, is_omitted: Bools, rows: PolicyRows, row_of: Ints
) -> None:
    """Refuse a policy that can reach a state of the process for which it has no action.

    `row_of` gives, for each state of the process, one of its rows for the message to cite.
    """
    if not is_omitted.any():
        return
    dynamics, stages, reached = model.dynamics, model.stages, model.start > 0
    states, has_steps = dynamics.state_count, model.criterion.has_steps
    omitted, is_played = is_omitted.reshape(stages.count, states), (policy > 0) & stages.has_rows
    for state in np.flatnonzero(reached & omitted[0])[:1]:
        name = _name(model, state)
        raise InputError(f"The policy has no action for state {name}, where the model may start.")
    if not has_steps:
        onward = dynamics.edges.spread(is_played) & ~omitted[0][dynamics.target]
        reached = Arcs(states, dynamics.source[onward], dynamics.target[onward]).reached(reached)
    for step in range(stages.count - has_steps):
        pairs = stages.model_pair[stages.at(step)][is_played[stages.at(step)]]
        pairs = pairs[reached[dynamics.pairs.owner[pairs]]]
        edges = ranges(dynamics.edges.starts[pairs], dynamics.edges.sizes[pairs])
        for edge in edges[omitted[step + has_steps][dynamics.target[edges]]][:1]:
            origin = step * states + dynamics.source[edge]
            state = (step + has_steps) * states + dynamics.target[edge]
            raise InputError(
                f"{'' if row_of[origin] == MISSING else rows.place(row_of[origin])}state "
                f"{_name(model, origin)} leads to state {_name(model, state)}, for which the "
                "policy has no action."
            )
        reached = np.bincount(dynamics.target[edges], minlength=states) > 0
