"""Builds a model from one array entry for each transition."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rlx.instances.assembly import Edges, assemble
from rlx.instances.draft import REWARD, Draft
from rlx.instances.labelled import same_rows
from rlx.instances.numbering import label_column, label_text, numbered
from rlx.instances.quantities import as_numbers
from rlx.instances.question import Question, apply_question
from rlx.instances.starts import is_positional
from rlx.instances.timing import checked_steps
from rlx.solvers.mdp.dynamics import check_size
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.timing import DURATION
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError

LabelColumn = ArrayLike | Sequence[Any]


def from_edges(
    source: LabelColumn,
    action: LabelColumn,
    target: LabelColumn,
    probability: ArrayLike | None = None,
    reward: ArrayLike | None = None,
    *,
    rate: ArrayLike | None = None,
    duration: ArrayLike | None = None,
    step: ArrayLike | None = None,
    signals: Mapping[str, ArrayLike] | None = None,
    states: LabelColumn = (),
    actions: LabelColumn = (),
    **question: Unpack[Question],
) -> Model:
    """A model from equally long arrays, with one entry for each transition, in any order.

    States and actions are labels: numbers, texts or tuples. A state that no edge leaves is
    terminal. `states` may name some that no edge enters either, and says that those are no typos;
    `actions` may name some that no edge takes. Duplicates add up, and pandas' columns are matched
    by their index. `rate`, `duration` and `step` are as the columns of a table; a step of None
    stands for every step. The other keywords are those of `load`; without `start`, every state is
    equally likely at first.

    >>> from_edges(["a", "a"], ["go", "go"], ["a", "b"], [0.5, 0.5], [1, 3], gamma=0.9).states
    ['a', 'b']
    """
    if (probability is None) == (rate is None):
        raise InputError("Give each transition's probability, or else its rate.")
    states = label_column("states", states)
    if is_positional(question.get("start")) and (np.diff(numbered(states)[1][0]) < 0).any():
        raise InputError(
            "The states are not listed in the order in which rlx numbers them, so an array would "
            "be misread as start. Give it as {label: probability}."
        )
    named = with_reward(reward, signals)
    if duration is not None and named.setdefault(DURATION, duration) is not duration:
        raise InputError("The duration is given twice, once as a signal.")
    # A signal may have any name, so its key here gets a word in front.
    columns: dict[str, Any] = {"source": source, "action": action, "target": target}
    columns |= {
        "probability": probability if rate is None else rate,
        "step": np.nan if step is None else step,
    }
    source, action, target, weight, steps, *values = same_rows(
        columns | {f"the {name}": it for name, it in named.items()}
    ).values()
    named = dict(zip(named, values, strict=True))
    draft = draft_from_edges(
        source,
        action,
        target,
        weight,
        named,
        states,
        actions,
        states,
        are_rates=rate is not None,
        step=None if step is None else steps,
    )
    return apply_question(draft, question)


def draft_from_edges(
    source: LabelColumn,
    action: LabelColumn,
    target: LabelColumn,
    probability: ArrayLike,
    signals: Mapping[str, ArrayLike],
    states: LabelColumn = (),
    actions: LabelColumn = (),
    declared: Iterable[Any] = (),
    declaring: str = "",
    are_rates: bool = False,
    step: ArrayLike | None = None,
) -> Draft:
    """The draft of the columns that `from_edges` takes.

    `assemble` describes `declared` and `declaring`.
    """
    given = {"source": source, "action": action, "target": target, "states": states}
    origin, chosen, successor, further = (label_column(*each) for each in given.items())
    check_size(0, len(origin))

    def check_length(name: str, shape: tuple[int, ...]) -> None:
        if shape != origin.shape:
            size = f"{shape[0]:,} entries" if len(shape) == 1 else f"the shape {shape}"
            raise InputError(
                f"{name} has {size} and source has {len(origin):,}; "
                "each needs one entry for each transition."
            )

    def numbers(name: str, values: ArrayLike) -> Floats:
        column = as_numbers(name, values)
        if column.ndim:
            check_length(name, column.shape)
        return np.broadcast_to(column, origin.shape)

    check_length("action", chosen.shape)
    check_length("target", successor.shape)
    chance = numbers("probability", probability)
    named = {name: numbers(name, values) for name, values in signals.items()}
    state_labels, (origin, successor, _) = numbered(origin, successor, further)
    action_labels, (chosen, _) = numbered(chosen, label_column("actions", actions))
    edges = Edges(
        state_labels, action_labels, origin, chosen, successor, chance, named, are_rates=are_rates
    )
    if step is not None:
        edges = replace(edges, step=checked_steps(numbers("step", step), "Transition {}".format))
    has_words = state_labels.values.dtype.kind != "i"
    return assemble(edges, list(map(label_text, declared)) if has_words else (), declaring)


def with_reward(reward: Any, signals: Any) -> dict[str, Any]:
    """One dictionary of the reward, if any, and the `signals`, which may be a dictionary or a table
    with named columns."""
    if signals is not None and not hasattr(signals, "items"):
        raise InputError('signals needs a name for each, as in signals={"cost": ...}.')
    named = {} if signals is None else {str(name): values for name, values in signals.items()}
    if reward is not None and REWARD in named:
        raise InputError("The reward is given twice, once as a signal; rename that signal.")
    return named if reward is None else {REWARD: reward, **named}
