"""Makes states terminal. A terminal state has one action, a self-loop that pays 0."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from rlx.solvers.mdp.dynamics import EVERY_STEP, Dynamics
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.log import Log
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.timing import StepAmounts
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, unknown_name
from rlx.solvers.support.segments import Segments

TERMINAL_ACTION = "(terminal)"


class Pairs(NamedTuple):
    """The state-action pairs of the states that are not terminal, in the order of the states.

    `target` and `probability` are by edge, and the other arrays by pair.
    """

    state: Ints
    action: Ints
    edge_count: Ints
    target: Ints
    probability: Floats
    step: Ints | None = None


def dynamics_of(
    states: Labels, actions: Labels, given: Pairs, signals: Sequence[Floats]
) -> tuple[Dynamics, list[Floats]]:
    """The dynamics in which a state without pairs is terminal, and the signals to go with them."""
    state, action, sizes, target, chance, step = given
    choices = np.bincount(state, minlength=len(states))
    terminal = choices == 0
    pairs = Segments(np.maximum(choices, 1))
    if terminal.any():
        if TERMINAL_ACTION not in actions.texts():
            actions = Labels(np.append(actions.texts(), Labels.of(TERMINAL_ACTION).values))
        moving = ~terminal[pairs.owner]
        action = _placed(action, moving, actions.index(TERMINAL_ACTION))
        signals = [_placed(values, moving, 0.0) for values in signals]
        sizes = _placed(sizes, moving, 1)
        step = None if step is None else _placed(step, moving, EVERY_STEP)
        real = np.repeat(moving, sizes)
        target = _placed(target, real, np.flatnonzero(terminal))
        chance = _placed(chance, real, 1.0)
    edges = Segments(sizes)
    return Dynamics(states, actions, pairs, action, edges, target, chance, terminal, step), [
        *signals
    ]


def with_terminal_states(model: Model, names: Iterable[str]) -> Model:
    """The model in which these states, and the states of these groups, are terminal too."""
    names = [name for name in dict.fromkeys(names) if name not in model.until]
    if not names:
        return model
    dynamics, timing, is_named = model.dynamics, model.timing, _named_states(model, names)
    owner, sizes = dynamics.pairs.owner, dynamics.edges.sizes
    pair = ~(is_named | dynamics.terminal)[owner]
    edge = np.repeat(pair, sizes)
    kept = Pairs(
        owner[pair],
        dynamics.action[pair],
        sizes[pair],
        dynamics.target[edge],
        dynamics.probability[edge],
        None if dynamics.step is None else dynamics.step[pair],
    )
    by_pair = [it[pair] for it in (model.reward, *model.signals.values(), *timing.flows.values())]
    dynamics, (reward, *amounts) = dynamics_of(
        dynamics.state_labels, dynamics.action_labels, kept, by_pair
    )
    step_signals = {
        name: StepAmounts._make(column[~is_named[it.state]] for column in it)
        for name, it in timing.step_signals.items()
        if not is_named[it.state].all()
    }
    flows = dict(zip(timing.flows, amounts[len(model.signals) :], strict=True))
    return replace(
        model,
        dynamics=dynamics,
        reward=reward,
        signals=dict(zip(model.signals, amounts, strict=False)),
        timing=replace(timing, flows=flows, step_signals=step_signals),
        log=model.log and _log_without(model.log, is_named),
        until=(*model.until, *names),
        # The tree layout assumes a balanced tree, which new terminal states would prune.
        layout=None if model.layout and model.layout.kind == "tree" else model.layout,
    )


def _named_states(model: Model, names: list[str]) -> Bools:
    """By state: whether it has one of these labels, or is in one of these groups."""
    labels, states = model.dynamics.state_labels, set(names) - model.groups.keys()
    is_named = np.zeros(len(labels), dtype=bool)
    if states:
        is_named = np.fromiter(map(states.__contains__, labels.texts().tolist()), bool, len(labels))
        for name in sorted(states - set(labels.texts()[is_named])):
            raise unknown_name("state or label to end in", name, chain(model.groups, labels))
    for name in model.groups.keys() & names:
        is_named[model.groups[name]] = True
    return is_named


def _log_without(log: Log, ending: Bools) -> Log:
    """The log without the records that leave these states."""
    kept = ~ending[log.state]
    if kept.all():
        return log
    if not kept.any():
        raise InputError("Every record of the log leaves a state in which episodes end.")
    episode = None
    if log.episode is not None:
        # What follows such a record is no part of the episode that has ended.
        begins = np.append(True, (np.diff(log.episode) > 0) | ~kept[:-1])
        episode = np.cumsum(begins[kept]) - 1
    return Log(
        log.state[kept],
        log.action[kept],
        log.target[kept],
        {name: values[kept] for name, values in log.signals.items()},
        episode,
        None if log.count is None else log.count[kept],
    )


def _placed(values: Any, where: Bools, elsewhere: Any) -> Any:
    """An array with `values` at the places in `where`, and `elsewhere` at the others."""
    whole = np.empty(len(where), values.dtype)
    whole[where], whole[~where] = values, elsewhere
    return whole
