"""Puts the rows of a log in the order of their episodes and steps, and checks that they fit."""

import numpy as np

from rlx.instances.numbering import MISSING, sort_order
from rlx.instances.readers.tables.headings import folded
from rlx.instances.readers.tables.rows import Rows
from rlx.instances.timing import STEP_LIKE
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, option, quoted

_OWN_ID = "If several episodes share that id, give each its own."


def episodes_of(rows: Rows) -> Ints | None:
    """Sorts the rows by episode and step, and gives each row's episode, numbered from 0.

    Without a step column, the rows of an episode are taken in the order of the table.
    """
    if "episode" not in rows.header.roles:
        return None
    episode = rows.groups("episode")
    has_step = "step" in rows.numbers
    step = (
        rows.values(rows.numbers["step"], "nan")
        if has_step
        else np.arange(len(episode), dtype=float)
    )
    rows.refuse_missing("step", np.isnan(step))
    was_in_order = _is_in_order(episode, step)
    if not was_in_order or (episode[1:] < episode[:-1]).any():
        order = sort_order(episode) if was_in_order or not has_step else _order(episode, step)
        rows.keep(order)
        episode, step = episode[order], step[order]
    if has_step:
        _check_steps(rows, episode, step, was_in_order)
    elif "target" not in rows.header.roles:
        _check_table_order(rows, episode, step)
    return episode


def _is_in_order(episode: Ints, step: Floats) -> bool:
    """Whether each episode's rows stand together, with rising steps."""
    goes_on = episode[1:] == episode[:-1]
    are_together = len(goes_on) - np.count_nonzero(goes_on) == episode.max()
    return bool(are_together and not (goes_on & (step[1:] < step[:-1])).any())


def _order(episode: Ints, step: Floats) -> Ints:
    span = step.max() - step.min() + 1
    if span * len(step) < 2**62 and (np.rint(step) == step).all():
        return sort_order(episode * int(span) + (step - step.min()).astype(np.intp))
    return np.lexsort((step, episode))


def _check_steps(rows: Rows, episode: Ints, step: Floats, was_in_order: bool) -> None:
    """Refuse a step that repeats in an episode, or a gap that leaves a next state unknown."""
    goes_on, gap = episode[1:] == episode[:-1], np.diff(step)
    # Two rows may share a date if the table was already in order, since that order breaks the tie.
    if not (rows.numbers["step"].has_dates and was_in_order):
        for row in np.flatnonzero(goes_on & (gap == 0))[:1]:
            raise InputError(
                f"{rows.unit}s {rows.lines[row]} and {rows.lines[row + 1]} are the same step of "
                f"episode {rows.cell('episode', row)}. {_OWN_ID} Remove any repeated row."
            )
    counts_steps = 2 * np.count_nonzero(goes_on & (gap == 1)) >= np.count_nonzero(goes_on)
    if counts_steps and "target" not in rows.header.roles:
        for row in np.flatnonzero(goes_on & (gap > 1))[:1]:
            raise InputError(
                f"{rows.place(row)}: episode {rows.cell('episode', row)} goes from step "
                f"{step[row]:.0f} to step {step[row + 1]:.0f}, so the next state is not known. Add "
                "the missing rows, or give the later rows another episode id."
            )


def _check_table_order(rows: Rows, episode: Ints, position: Floats) -> None:
    """Refuse signs that the rows are out of order, in a log with no step and no next state."""
    goes_on = episode[1:] == episode[:-1]
    for row in np.flatnonzero(goes_on & (np.diff(position) > 1))[:1]:
        raise InputError(
            f"{rows.place(row + 1)} returns to episode {rows.cell('episode', row)} after the rows "
            f"of another. {_OWN_ID} If the rows are out of order, add a step column, or name it as "
            f"in {option('columns', 'step=HEADING')}."
        )
    for name, column in rows.others.items():
        if column.has_dates or (folded(name) in STEP_LIKE and column.is_numeric):
            times = rows.values(column, needed=np.zeros(len(episode), dtype=bool))
            for row in np.flatnonzero(goes_on & (np.diff(times) < 0))[:1]:
                raise InputError(
                    f"{rows.place(row + 1)}: the {name} falls within episode "
                    f"{rows.cell('episode', row)}. If it gives the order of the rows, give "
                    f"{option('columns', f'step={name}')}. If not, add a step column."
                )


def fill_next_states(
    rows: Rows, episode: Ints, states: Labels, source: Ints, action: Ints, target: Ints, done: Bools
) -> tuple[Ints, Bools]:
    """Each row's next state, and whether its move ends the episode.

    A missing next state is the state of the episode's next row. An episode's last row may lack an
    action, and then only shows where the episode arrived.
    """
    goes_on = np.append(episode[1:] == episode[:-1], False)
    rows.refuse_missing("action", (action == MISSING) & (target != MISSING))
    for row in np.flatnonzero((action == MISSING) & goes_on)[:1]:
        raise InputError(
            f"{rows.place(row)}: the action is empty, but episode {rows.cell('episode', row)} goes "
            f"on. Only an episode's last row may lack one. If the rows are not in the order of "
            f"time, add a step column. {_OWN_ID}"
        )
    before_arrival = goes_on & np.roll(action == MISSING, -1)
    for row in np.flatnonzero(done & goes_on & ~before_arrival)[:1]:
        raise InputError(
            f"{rows.place(row)} is done, but episode {rows.cell('episode', row)} goes on in "
            f"{rows.place(row + 1).lower()}. {_OWN_ID} If the rows are out of order, "
            "add a step column."
        )
    following = np.roll(source, -1)
    following[~goes_on] = MISSING
    breaks = np.flatnonzero((target != following) & (target != MISSING) & goes_on)
    if len(breaks) and "step" in rows.numbers:
        # Where steps are missing, the rows that are there still say where each move led.
        step = rows.values(rows.numbers["step"])
        breaks = breaks[step[breaks + 1] - step[breaks] <= 1]
    for row in breaks[:1]:
        raise InputError(
            f"{rows.place(row)} leads to {quoted(states[target[row]])}, but episode "
            f"{rows.cell('episode', row)} goes on from {quoted(states[source[row + 1]])} in "
            f"{rows.place(row + 1).lower()}. {_OWN_ID} If rows are missing or out of order, add a "
            "step column."
        )
    np.copyto(following, target, where=target != MISSING)
    return following, done | (before_arrival & np.roll(done, -1))
