"""A policy in a sentence, where it is a threshold, an order-up-to rule or another short rule.

Each clause is made from the actions in all of the states that it speaks of, so the sentence holds
in every state that the policy visits. A policy with no short rule gets no sentence.
"""

from collections.abc import Sequence

import numpy as np

from rlx.export.policy import PolicyTable, action_name, action_phrase
from rlx.export.text import FULL, number
from rlx.solvers.answer.folding import chosen_actions, numbering, randomising
from rlx.solvers.answer.followed import FollowedPolicy, deciding_states
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Bools, Ints

MOST_RANGES = 6
"""The most states and ranges that one sentence names. A table is easier to read beyond that."""
MOST_PERIODS = 3
"""Under a horizon, the most ranges of steps with a rule of their own."""
MOST_RANDOM_STATES = 3
FEWEST_ORDERS = 3
"""An order-up-to rule must order in at least this many states, or it may be a coincidence."""

_UNVISITED, _RANDOM = -1, -2
"""Codes in place of an action. A range of states may span an unvisited state, but not one in which
the policy randomises."""


def rule(followed: FollowedPolicy, name: str = "The policy") -> str:
    """The policy in words, as in `The policy: keep in states 3 to 25; ...`, or an empty text.

    It covers every state, or only those that the policy can reach if that is shorter.
    """
    deciding = deciding_states(followed.model)
    sentences = [_sentence(followed, deciding, name)]
    reached = deciding & followed.reached
    if (reached != deciding).any() and (sentence := _sentence(followed, reached, name)):
        sentences.append(f"{sentence} This covers the states that it can reach.")
    return min(filter(None, sentences), key=len, default="")


def _sentence(followed: FollowedPolicy, covered: Bools, name: str) -> str:
    """The rule for the `covered` states of the process."""
    model, table = followed.model, PolicyTable(followed.model, followed.policy)
    random = np.flatnonzero(covered & randomising(model, followed.policy))
    if len(random) > MOST_RANDOM_STATES or not covered.any():
        return ""
    actions = chosen_actions(model, followed.policy)
    actions[~covered.reshape(actions.shape)] = _UNVISITED
    actions.flat[random] = _UNVISITED if model.criterion.has_steps else _RANDOM
    if not (periods := _periods(actions)):
        return ""
    sentences: list[str] = []
    for first, last, shared in periods:
        if (shared < 0).all():
            continue
        if not (clauses := _order_up_to(model, shared) or _by_ranges(model, shared)):
            return ""
        steps = f"step {first}" if first == last else f"steps {first} to {last}"
        lead = name if len(periods) == 1 else f"At {steps}" if sentences else f"{name} at {steps}"
        sentences.append(f"{lead}: {clauses}.")
    for place in random.tolist():
        step, state = divmod(place, model.dynamics.state_count)
        where = f"As an exception, at step {step} in" if model.criterion.has_steps else "In"
        label = model.dynamics.state_labels[state]
        choices = table.text(place, action_phrase)
        sentences.append(f"{where} state {label} it chooses at random: {choices}.")
    return " ".join(sentences)


def _periods(actions: Ints) -> list[tuple[int, int, Ints]]:
    """The first step, the last step and the actions of each run of steps whose actions agree.

    `actions` is by (step, state). The list is empty if there are too many runs.
    """
    periods = [(0, 0, actions[0])]
    for step, now in enumerate(actions[1:], 1):
        first, _, shared = periods[-1]
        if ((now == shared) | (now == _UNVISITED) | (shared == _UNVISITED)).all():
            periods[-1] = first, step, np.maximum(now, shared)
        elif len(periods) < MOST_PERIODS:
            periods.append((step, step, now))
        else:
            return []
    return periods


def _order_up_to(model: Model, actions: Ints) -> str:
    """The (s, S) inventory rule in words, or an empty text if the actions do not follow one.

    They do if state + action = S in each state up to s, and no state above s orders anything.
    """
    states = numbering(model.dynamics.state_labels)
    offered = numbering(model.dynamics.action_labels)
    decided = np.flatnonzero(actions >= 0)
    taken, stock = actions[decided], states.number[decided]
    orders = offered.number[taken] > 0
    if orders.sum() < FEWEST_ORDERS or np.ptp(states.series[decided]):
        return ""
    levels, reorder_point = (stock + offered.number[taken])[orders], stock[orders].max()
    idle = np.unique(taken[~orders])
    if np.ptp(levels) or np.ptp(offered.series[taken[orders]]) or len(idle) > 1:
        return ""
    if (stock[~orders] <= reorder_point).any():
        return ""
    verb = action_name(model, taken[orders][0]).rstrip("0123456789.)]").strip(" _-=:([") or "order"
    clauses = f"at {number(reorder_point, FULL)} or below, {verb} up to {number(levels[0], FULL)}"
    if not len(idle):
        return clauses
    nothing = f"{verb} nothing" if offered.number[idle[0]] == 0 else action_name(model, idle[0])
    return f"{clauses}; above that, {nothing}"


def _by_ranges(model: Model, actions: Ints) -> str:
    """Each action with its ranges of states, in words; empty if there are too many ranges.

    To shorten the text, the action with the most ranges may be given last, as `otherwise`.
    """
    labels = model.dynamics.state_labels
    series, _, order = numbering(labels)
    states = order[actions[order] != _UNVISITED]
    begins = np.ones(len(states), dtype=bool)
    begins[1:] = (np.diff(actions[states]) != 0) | (np.diff(series[states]) != 0)
    first, last = states[begins], states[np.append(begins[1:], True)]
    sizes = np.diff(np.flatnonzero(begins), append=len(states))
    is_certain = actions[first] != _RANDOM
    first, last, sizes = first[is_certain], last[is_certain], sizes[is_certain]

    ranges_of = np.bincount(actions[first])
    commonest = int(ranges_of.argmax())
    if ranges_of[commonest] == len(first) and sizes.sum() > 2:
        others = "" if is_certain.all() else " where it does not choose at random"
        return f"{action_phrase(model, commonest)} in every state{others}"
    has_otherwise = len(first) > MOST_RANGES
    if len(first) - has_otherwise * ranges_of[commonest] > MOST_RANGES:
        return ""
    clauses = []
    for action in dict.fromkeys(actions[first].tolist()):
        if has_otherwise and action == commonest:
            continue
        own, names = actions[first] == action, []
        for low, high, size in zip(first[own], last[own], sizes[own], strict=True):
            ends = [labels[state] for state in dict.fromkeys((low, high))]
            names += [" to ".join(ends)] if size > 2 else ends
        plural = "s" * bool(sizes[own].sum() > 1)
        clauses.append(f"{action_phrase(model, action)} in state{plural} {joined(names)}")
    return "; ".join(clauses + [f"otherwise {action_phrase(model, commonest)}"] * has_otherwise)


def joined(names: Sequence[str]) -> str:
    """The names as in a sentence: `a`, `a and b`, `a, b and c`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
