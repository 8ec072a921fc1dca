"""Reads a log, whose rows are observed transitions (*moves*), and estimates a model by counts."""

from dataclasses import replace

import numpy as np

from rlx.instances.assembly import Edges, assemble, check_signals
from rlx.instances.draft import END, Draft
from rlx.instances.numbering import MISSING, common_keys, numbered
from rlx.instances.readers.reading import Reading
from rlx.instances.readers.tables.episodes import episodes_of, fill_next_states
from rlx.instances.readers.tables.rewards import with_rewards
from rlx.instances.readers.tables.rows import Rows
from rlx.instances.readers.tables.wide import wide_edges
from rlx.instances.typos import written_alike
from rlx.solvers.mdp.dynamics import check_size
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.log import Log
from rlx.solvers.support.arrays import Bools, Ints
from rlx.solvers.support.errors import InputError, MissingOption, listed, option, quoted

_MOST_COUNT = 2**53
"""Sums of counts are exact up to here."""
_MOST_BY_CHANCE = 10
"""If more last rows of episodes than this have an amount outside the range of the other rows, those
amounts are taken for the episodes' final payoffs, and not for noise."""


def log_draft(rows: Rows, reading: Reading) -> Draft:
    """The draft of the empirical model: observed frequencies and mean signals.

    It also holds the log itself, and the distribution of the episodes' first states as its start.
    """
    _check_columns(rows)
    is_counted = rows.header.is_wide or "count" in rows.header.roles
    episode = episodes_of(rows)
    moves, is_done, row = _moves(rows, episode, reading)
    state = np.empty(len(rows.lines), np.intp)
    state[row] = moves.source
    terminal_values = rows.take_terminal_values(moves.states, state)
    is_seen = (moves.action != MISSING) & ((moves.target != MISSING) | is_done)
    is_seen &= moves.probability > 0
    if not is_seen.any():
        raise InputError("It shows no move: every count is 0, or every episode has only one row.")
    needed = is_seen if isinstance(row, slice) else np.bincount(row, is_seen) > 0
    signals = {name: values[row] for name, values in rows.signals(needed).items()}
    moves = replace(moves, signals=signals, left_out=rows.left_out(), notes=rows.notes)
    if episode is not None:
        moves = _with_last_rows_checked(moves, is_seen, reading)

    moves, is_done, seen_episode = _only(is_seen, moves, is_done, episode)
    moves = with_rewards(_with_end_state(moves, is_done, reading), reading, is_log=True)
    check_signals(moves)
    declared = [each.label for each in rows.state_rows]
    _check_spelling(moves, {*declared, *reading.until})
    is_kept, notes = _moves_before_cut_off(moves, is_done, reading)
    moves, _, seen_episode = _only(is_kept, moves, is_done, seen_episode)

    states, (source, target) = numbered(moves.source, moves.target)
    actions, (action,) = numbered(moves.action)
    count = moves.probability.astype(np.intp) if is_counted else None
    log = Log(source, action, target, moves.signals, seen_episode, count)
    frequencies = _frequencies(
        log,
        Labels(moves.states.values[states.values]),
        Labels(moves.actions.values[actions.values]),
    )
    if not is_counted and episode is None:
        _check_repeats(frequencies, log)
    start = None
    if episode is not None:
        first_states = state[np.append(True, episode[1:] != episode[:-1])]
        starts = np.bincount(first_states, minlength=len(moves.states))[states.values]
        start = starts / starts.sum()
    return replace(
        assemble(frequencies, [*declared, END], "add a row with only that state"),
        log=log,
        start=start,
        start_origin="the episodes' first states",
        terminal_values={
            it: np.append(by, 0.0)[states.values] for it, by in terminal_values.items()
        },
        left_out=moves.left_out,
        notes=(*moves.notes, *notes),
    )


def _check_columns(rows: Rows) -> None:
    if "probability" in rows.header.roles:
        raise InputError(
            f"It has a probability column, so it is a model and not a log. Leave out "
            f"{option('log', True)}, or remove that column."
        )
    if {"count", "episode"} <= rows.header.roles.keys():
        raise InputError(
            "It has both counts and episodes. If the count is a signal, rename it. If it says how "
            "often a move was seen, remove the episode column."
        )


def _moves(rows: Rows, episode: Ints | None, reading: Reading) -> tuple[Edges, Bools, Ints | slice]:
    """The log's moves, as yet without signals; whether each is done; and the row of each.

    A move's `probability` is how often it was seen. An episode's last row may have a `MISSING`
    action or next state.
    """
    row: Ints | slice = slice(None)
    if rows.header.is_wide:
        moves, row = wide_edges(rows, reading)
        is_done = np.zeros(len(moves.source), dtype=bool)
    else:
        roles = [role for role in ("source", "target") if role in rows.header.roles]
        states, (source, *given) = rows.labelled(*roles, optional=True)
        rows.refuse_missing("source", source == MISSING)
        target, is_done = given[0] if given else np.full(len(source), MISSING), _done(rows)
        actions, action = rows.actions(optional=episode is not None)
        if episode is None:
            rows.refuse_missing("target", (target == MISSING) & ~is_done)
        else:
            target, is_done = fill_next_states(
                rows, episode, states, source, action, target, is_done
            )
        count = np.broadcast_to(1.0, len(source))
        count = rows.values(rows.numbers["count"]) if "count" in rows.numbers else count
        moves = Edges(states, actions, source, action, target, count, {}, rows.lines, rows.unit)
    count = moves.probability
    is_count = (count >= 0) & (count < _MOST_COUNT) & (np.rint(count) == count)
    for at in np.flatnonzero(~is_count)[:1]:
        raise InputError(
            f"{moves.line(at)}a count must be a whole number from 0, not {count[at]:.10g}."
        )
    return moves, is_done, row


def _only(
    is_kept: Bools, moves: Edges, is_done: Bools, episode: Ints | None
) -> tuple[Edges, Bools, Ints | None]:
    """The moves where `is_kept`, their `is_done`, and their episodes numbered again from 0."""
    if is_kept.all():
        return moves, is_done, episode
    kept = np.flatnonzero(is_kept)
    return (
        moves.only(kept),
        is_done[kept],
        None if episode is None else numbered(episode[kept])[1][0],
    )


def _done(rows: Rows) -> Bools:
    """For each row, whether its `done` column says that the episode has ended."""
    if "done" not in rows.numbers:
        return np.zeros(len(rows.lines), dtype=bool)
    done = rows.values(rows.numbers["done"], "zero")
    for row in np.flatnonzero((done != 0) & (done != 1))[:1]:
        raise InputError(f"{rows.place(row)}: done must be 0 or 1, not {done[row]:.10g}.")
    return np.asarray(done == 1)


def _with_last_rows_checked(moves: Edges, is_seen: Bools, reading: Reading) -> Edges:
    """The moves, with a note on how many last actions of episodes have no known result.

    An episode's last row may show no move (`is_seen` is false), and is then left out of the model.
    The log is refused if that would lose an amount that only such rows hold.
    """
    last = np.flatnonzero(~is_seen)
    has_action = moves.action[last] != MISSING
    for name, values in moves.signals.items() if len(last) else ():
        usual, final = values[is_seen], values[last]
        is_unlike = (final < usual.min()) | (final > usual.max())
        by_chance = _MOST_BY_CHANCE if np.ptp(usual) else 0
        is_outcome = is_unlike & (np.count_nonzero(is_unlike) > by_chance and not reading.censored)
        if np.ptp(usual) or is_unlike.any():
            is_outcome |= ~has_action
        for row in last[is_outcome & (np.abs(final) > 0)][:1]:
            raise InputError(
                f"{moves.line(row)}the last row of this episode has the {name} "
                f"{values[row]:.10g}, but shows no move that earned it. If its action ended the "
                "episode, mark such rows in a done column. If arriving in its state earned it, "
                "move it to the row before."
                + f" If the records were cut off there, give {option('censored', True)}."
                * bool(moves.action[row] != MISSING)
            )
    is_ending = np.isin(moves.states.texts(), reading.until)
    lost = np.count_nonzero(has_action & ~is_ending[moves.source[last]])
    note = f"The last action of {lost:,} of the episodes has no known result, and was left out."
    return replace(moves, notes=(*moves.notes, note)) if lost else moves


def _with_end_state(moves: Edges, is_done: Bools, reading: Reading) -> Edges:
    """The moves, with each one that is done leading to a terminal state.

    That is its own next state if nothing ever leaves it, and otherwise the added state `END`.
    """
    states, target = moves.states, moves.target
    goes_on = np.bincount(moves.source, minlength=len(states)) > 0
    goes_on &= ~np.isin(states.texts(), reading.until)
    needs_end = is_done & ((target == MISSING) | goes_on[target])
    if not needs_end.any():
        return moves
    if END not in states.texts():
        states = Labels(np.append(states.texts(), Labels.of(END).values))
    return replace(moves, states=states, target=np.where(needs_end, states.index(END), target))


def _check_spelling(moves: Edges, declared: set[str]) -> None:
    """Refuse two spellings of one state or action, which would split its records."""
    columns = {"state": (moves.states, moves.source), "action": (moves.actions, moves.action)}
    for kind, (labels, column) in columns.items():
        for pair in written_alike(labels):
            rarer, usual = sorted(pair, key=lambda label: np.count_nonzero(column == label))
            if kind == "action" or declared.isdisjoint([labels[rarer], labels[usual]]):
                uses = (column == rarer) | ((moves.target == rarer) & (kind == "state"))
                other_way = "add a row with only that state" if kind == "state" else "rename it"
                raise InputError(
                    f"{moves.line(uses.argmax())}is the {kind} {quoted(labels[rarer])} meant to be "
                    f"{quoted(labels[usual])}? If so, spell the two alike. If not, {other_way}."
                )


def _moves_before_cut_off(
    moves: Edges, is_done: Bools, reading: Reading
) -> tuple[Bools, tuple[str, ...]]:
    """Which moves to keep, and a note on the others.

    A state that is entered, never left and not known to be terminal is refused. With `censored` it
    counts as where the records were cut off, and the moves into it are dropped.
    """
    count = len(moves.states)
    endings = np.isin(moves.states.texts(), reading.until)
    endings[moves.target[is_done]] = True
    is_entered = np.bincount(moves.target, minlength=count) > 0
    is_left = np.bincount(moves.source, minlength=count) > 0
    stops = np.flatnonzero(is_entered & ~is_left & ~endings)
    if not len(stops):
        return np.ones(len(moves.source), dtype=bool), ()
    entries = np.bincount(moves.target, moves.probability, count)
    stops = stops[np.argsort(-entries[stops], kind="stable")]
    names = listed(f"{quoted(moves.states[it])} ({entries[it]:,.0f}×)" for it in stops)
    if not reading.censored:
        raise MissingOption(
            f"These states are entered and never left: {names}. Name each one where episodes end, "
            f"as in {option('until', moves.states[stops[0]])}. If the records merely stop in the "
            f"others, give {option('censored', True)}, which leaves out the moves into them.",
            "until",
            map(moves.states.__getitem__, stops),
        )
    kept = ~_cut_off_states(moves, stops, endings)[moves.target]
    if not kept.any():
        raise InputError("Every move leads to a state where records are cut off, so none is left.")
    lost = moves.probability[~kept].sum()
    return kept, (f"{lost:,.0f} of the moves were left out as cut off. They lead to {names}.",)


def _cut_off_states(moves: Edges, stops: Ints, endings: Bools) -> Bools:
    """By state, whether it is cut off: one of the `stops`, or a state outside `endings` whose moves
    all lead to states that are cut off."""
    count = len(moves.states)
    arcs = numbered(moves.source * count + moves.target)[0].values
    source, target = np.divmod(arcs, count)
    ways_out = np.bincount(source, minlength=count).tolist()
    order = np.argsort(target)
    firsts, before = target[order].searchsorted(np.arange(count + 1)).tolist(), source[order]
    queue = stops.tolist()
    for state in queue:
        for earlier in before[firsts[state] : firsts[state + 1]].tolist():
            ways_out[earlier] -= 1
            if not ways_out[earlier] and not endings[earlier]:
                queue.append(earlier)
    return np.bincount(queue, minlength=count) > 0


def _frequencies(log: Log, states: Labels, actions: Labels) -> Edges:
    """One edge for each observed state, action and next state, with its share and mean signals."""
    (edge,) = common_keys([log.state, log.action, log.target])
    seen = np.bincount(edge, log.count)
    check_size(len(states), len(seen))
    example = np.empty(len(seen), np.intp)
    example[edge] = np.arange(len(edge))
    source, action = log.state[example], log.action[example]
    (pair,) = common_keys([source, action])
    means = {}
    for name, values in log.signals.items():
        # Averaging the differences from one sample keeps a constant amount exact.
        differences = values[example].take(edge)
        np.subtract(values, differences, out=differences)
        weighted = differences if log.count is None else differences * log.count
        means[name] = values[example] + np.bincount(edge, weighted) / seen
    share = seen / np.bincount(pair, seen)[pair]
    return Edges(states, actions, source, action, log.target[example], share, means)


def _check_repeats(frequencies: Edges, log: Log) -> None:
    """Refuse a log in which no state-action pair occurs twice, since it is probably a model."""
    if len(frequencies.source) == len(log.state) and (frequencies.probability == 1).all():
        raise InputError(
            "No state and action occur twice, so this looks like a deterministic model and not "
            f"like a log. If it is one, leave out {option('log', True)} and add a probability "
            "column of 1s. If these are observations, add a count column of 1s."
        )
