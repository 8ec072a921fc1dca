"""The transitions of one step, as a method reads them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.feedback.walking import Moves, stable_order
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError, option

MOST_LISTED = 10_000_000
"""The arrays of this many transitions take about 1 GB."""


@dataclass(frozen=True, eq=False)
class Experience:
    """The transitions that a step drew: equally long arrays, episode by episode, in order of time.

    A rollout counts as an episode, and so does each round of draws from every pair.
    """

    episode: Ints
    """Numbered from 0."""
    step: Ints
    """How many moves the episode made before this one; under a horizon, the horizon's step."""
    state: Ints
    """An index into arrays by state, such as `at.visits`."""
    pair: Ints
    """An index into arrays by pair, such as `at.policy`."""
    next_state: Ints
    reward: Floats
    """What the transition paid of the objective, with the sign that makes more of it better."""
    signals: dict[str, Floats]
    """What it paid of each signal, by name and with the user's sign."""
    discount: Floats
    """γ, or 0 where a terminal state or the horizon ends the episode. The amounts of such a
    transition include the terminal value."""
    run: Ints
    """In a batch, the run that drew the transition; otherwise 0."""

    def __len__(self) -> int:
        return len(self.pair)


def check_listed(count: int) -> None:
    if count > MOST_LISTED:
        raise InputError(
            f"This method reads each transition, and a step draws over {MOST_LISTED:,} of them, "
            f"which is the limit. Lower {option('samples')}."
        )


def experience_of(model: Model, moves: Iterable[Moves], episodes_in_a_run: int) -> Experience:
    """The moves outside final states, with their episodes numbered through the runs of a batch."""
    simulator, state_count, parts = simulator_of(model), model.dynamics.state_count, []
    listed = 0
    for part in moves:
        parts.append(part)
        check_listed(listed := listed + len(part.pair))
    same_lengths = [np.broadcast_arrays(*x) if len(x.time) == 1 else x for x in parts]
    columns: list[Ints] = list(np.concatenate(same_lengths, axis=1))
    episode, time, pair, branch = columns
    order = stable_order(episode)
    run = pair // simulator.pair_count
    pair = pair - run * simulator.pair_count
    if not simulator.counted.all():
        order = order[simulator.counted.take(simulator.row(pair.take(order)))]
    episode, time, run, pair, branch = (x.take(order) for x in (episode, time, run, pair, branch))

    state, target = simulator.stages.pairs.owner.take(pair), simulator.branches.target.take(branch)
    ends, next_state = simulator.final_states.take(target), target.astype(np.intp)
    if model.criterion.has_steps:
        time, last = state // state_count, model.criterion.stages - 1
        ends |= time == last
        next_state += np.minimum(time + 1, last) * state_count
    signals = {name: model.paid(name, pair, branch) for name in model.all_signals}
    for name, values in model.timing.terminal_values.items():
        is_paid = ends if model.criterion.has_steps else model.dynamics.terminal.take(target)
        signals[name] = signals[name] + model.gamma * is_paid * values.take(target)
    reward = model.objective.sign * signals[model.objective.name]
    episode -= run * episodes_in_a_run
    return Experience(
        episode,
        time,
        state,
        pair,
        next_state,
        reward,
        signals,
        np.where(ends, 0.0, model.gamma),
        run,
    )
