"""Reads a log, whose rows are observed transitions, and counts the model that it suggests."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rlx.instances.assembly import Edges, assemble, check_signals
from rlx.instances.draft import END, Draft
from rlx.instances.numbering import common_keys, numbered
from rlx.instances.readers.reading import Reading
from rlx.instances.readers.tables.episodes import episodes_of, fill_next_states
from rlx.instances.readers.tables.labels import MISSING
from rlx.instances.readers.tables.rewards import with_rewards
from rlx.instances.readers.tables.rows import Rows
from rlx.instances.readers.tables.wide import wide_edges
from rlx.instances.slips import written_alike
from rlx.solvers.mdp.dynamics import check_size
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.log import Log
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, MissingOption, listed, option, quoted

_MOST_COUNT = 2**53
"""Sums of counts are exact up to here."""


class _Records(NamedTuple):
    """The moves of a log, and what else it shows."""

    moves: Edges
    """Each move's probability is how often it was seen."""
    endings: Bools
    """By state: whether the log itself shows that episodes end there."""
    terminal_values: dict[str, Floats]
    episode: Ints | None = None
    """By move."""
    first_states: Ints | None = None
    """By episode."""


def log_draft(rows: Rows, reading: Reading) -> Draft:
    """The observed frequencies and mean signals, with the log itself and its episodes' start."""
    if "probability" in rows.header.roles:
        raise InputError(
            f"It has a probability column, so it is a model and no log. Leave out "
            f"{option('log', True)}, or remove that column."
        )
    is_counted = rows.header.is_wide or "count" in rows.header.roles
    records = _counted_records(rows, reading) if is_counted else _single_records(rows, reading)
    moves, episode = with_rewards(records.moves, reading, is_log=True), records.episode
    check_signals(moves)
    declared = [row.label for row in rows.state_rows]
    _check_spelling(moves, {*declared, *reading.until})
    endings = records.endings | np.isin(moves.states.texts(), reading.until)
    kept, notes = _moves_before_cut_off(moves, endings, reading)
    if not kept.all():
        moves, episode = (
            moves.only(np.flatnonzero(kept)),
            episode if episode is None else episode[kept],
        )
    if not len(moves.source):
        raise InputError("No move is left once the cut-off ones are left out, as no state recurs.")
    states, (source, target) = numbered(moves.source, moves.target)
    actions, (action,) = numbered(moves.action)
    count = moves.probability.astype(np.intp) if is_counted else None
    if episode is not None and episode[-1] > np.count_nonzero(episode[1:] != episode[:-1]):
        (episode,) = common_keys([episode])
    log = Log(source, action, target, moves.signals, episode, count)
    labels = (
        Labels(moves.states.values[states.values]),
        Labels(moves.actions.values[actions.values]),
    )
    frequencies = _frequencies(log, *labels)
    if not is_counted and episode is None:
        _check_repeats(frequencies, log)
    start = None
    if records.first_states is not None:
        firsts = np.bincount(records.first_states, minlength=len(moves.states))[states.values]
        start = firsts / firsts.sum()
    return replace(
        assemble(frequencies, [*declared, END], "add a row with only that state"),
        log=log,
        start=start,
        start_origin="the episodes' first states",
        terminal_values={name: it[states.values] for name, it in records.terminal_values.items()},
        left_out=moves.left_out,
        notes=(*moves.notes, *notes),
    )


def _counted_records(rows: Rows, reading: Reading) -> _Records:
    """Of a table with a count column, or with a column of counts for each next state."""
    ends = np.zeros(len(rows.lines), dtype=bool)
    if rows.header.is_wide:
        moves, row = wide_edges(rows, reading)
    else:
        row, ends = np.arange(len(rows.lines)), _done(rows)
        states, (source, target) = rows.labelled("source", "target", optional=True)
        rows.refuse_missing("source", source == MISSING)
        rows.refuse_missing("target", (target == MISSING) & ~ends)
        actions, action = rows.actions()
        count = rows.values(rows.numbers["count"])
        moves = Edges(states, actions, source, action, target, count, {}, rows.lines, rows.unit)
    count = moves.probability
    for wrong in np.flatnonzero(
        ~((count >= 0) & (count < _MOST_COUNT) & (np.rint(count) == count))
    )[:1]:
        raise InputError(
            f"{moves.line(wrong)}a count must be a whole number from 0, not {count[wrong]:.10g}."
        )
    state = np.empty(len(rows.lines), np.intp)
    state[row] = moves.source
    terminal_values = rows.take_terminal_values(moves.states, state)
    seen = np.bincount(row, count, len(rows.lines)) > 0
    signals = {name: values[row] for name, values in rows.signals(needed=seen).items()}
    moves = replace(moves, signals=signals, left_out=rows.left_out(), notes=rows.notes)
    if not seen.any():
        raise InputError("All of its counts are 0.")
    kept = np.flatnonzero(count)
    return _with_endings(moves.only(kept), ends[row][kept], terminal_values, reading)


def _single_records(rows: Rows, reading: Reading) -> _Records:
    """Of a table with a row for each observed move."""
    episode = episodes_of(rows)
    roles = [role for role in ("source", "target") if role in rows.header.roles]
    states, (source, *given) = rows.labelled(*roles, optional=True)
    rows.refuse_missing("source", source == MISSING)
    target = given[0] if given else np.full(len(source), MISSING)
    actions, action = rows.actions(optional=episode is not None)
    ends, first_states = _done(rows), None
    terminal_values = rows.take_terminal_values(states, source)
    if episode is None:
        rows.refuse_missing("target", (target == MISSING) & ~ends)
        episode = _episodes_between_endings(source, target, ends)
    if episode is not None:
        target, ends = fill_next_states(rows, episode, states, source, action, target, ends)
        first_states = source[np.append(True, episode[1:] != episode[:-1])]
    is_move = (action != MISSING) & ((target != MISSING) | ends)
    signals = rows.signals(needed=is_move)
    notes = _check_last_rows(rows, signals, is_move, action, states, source, reading)
    count = np.broadcast_to(1.0, len(source))
    moves = Edges(states, actions, source, action, target, count, signals, rows.lines, rows.unit)
    moves = replace(moves, left_out=rows.left_out(), notes=(*rows.notes, *notes))
    if not is_move.all():
        kept = np.flatnonzero(is_move)
        moves, ends = moves.only(kept), ends[kept]
        episode = episode if episode is None else episode[kept]
    records = _with_endings(moves, ends, terminal_values, reading)
    return records._replace(episode=episode, first_states=first_states)


def _done(rows: Rows) -> Bools:
    """For each row, whether its `done` column says that the episode has ended."""
    if "done" not in rows.numbers:
        return np.zeros(len(rows.lines), dtype=bool)
    done = rows.values(rows.numbers["done"], "zero")
    for row in np.flatnonzero((done != 0) & (done != 1))[:1]:
        raise InputError(f"{rows.place(row)}: done must be 0 or 1, not {done[row]:.10g}.")
    return np.asarray(done == 1)


def _episodes_between_endings(source: Ints, target: Ints, ends: Bools) -> Ints | None:
    """Without an episode column, the rows form episodes if each goes on where the last one
    stopped, except after one that is done."""
    if not ends.any() or not (ends[:-1] | (target[:-1] == source[1:])).all():
        return None
    return np.append(0, np.cumsum(ends[:-1]))


def _check_last_rows(
    rows: Rows,
    signals: dict[str, Floats],
    is_move: Bools,
    action: Ints,
    states: Labels,
    source: Ints,
    reading: Reading,
) -> tuple[str, ...]:
    """An episode's last row may be no move. Refuse to lose an outcome that only such rows hold,
    and otherwise give a note on those that are left out."""
    last = np.flatnonzero(~is_move)
    if not is_move.any():
        raise InputError("It shows no move, since each episode has only one row.")
    for name, values in signals.items() if len(last) else ():
        usual = values[is_move]
        differs = np.abs(values[last]) > 0
        if usual.min() == usual.max():
            differs &= values[last] != usual[0]
        else:
            differs &= action[last] == MISSING
        for row in last[differs][:1]:
            raise InputError(
                f"{rows.place(row)}: the last row of this episode has the {name} "
                f"{values[row]:.10g}, but shows no move that earned it. If its action ended the "
                "episode, mark such rows in a done column. If arriving in its state earned it, "
                "move it to the row before."
            )
    is_ending = np.isin(states.texts(), reading.until)
    unknown = np.count_nonzero((action[last] != MISSING) & ~is_ending[source[last]])
    note = f"The last action of {unknown:,} of the episodes has no known result, and was left out."
    return (note,) if unknown else ()


def _with_endings(
    moves: Edges, ends: Bools, terminal_values: dict[str, Floats], reading: Reading
) -> _Records:
    """A move that is done leads to a terminal state: its own next state if nothing ever leaves
    that, and otherwise an added one."""
    states, target = moves.states, moves.target
    if not ends.any():
        return _Records(moves, np.zeros(len(states), dtype=bool), terminal_values)
    goes_on = np.bincount(moves.source, minlength=len(states)) > 0
    goes_on &= ~np.isin(states.texts(), reading.until)
    redirected = ends & ((target == MISSING) | goes_on[target])
    if redirected.any():
        if any(
            values[target[redirected & (target >= 0)]].any() for values in terminal_values.values()
        ):
            raise InputError("A state with a terminal value both ends episodes and goes on.")
        if END not in states.texts():
            states = Labels(np.append(states.texts(), Labels.of(END).values))
            terminal_values = {name: np.append(it, 0.0) for name, it in terminal_values.items()}
        target = np.where(redirected, states.index(END), target)
    endings = np.bincount(target[ends], minlength=len(states)) > 0
    return _Records(replace(moves, states=states, target=target), endings, terminal_values)


def _check_spelling(moves: Edges, declared: set[str]) -> None:
    """Two spellings of one label would split its records."""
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
    moves: Edges, endings: Bools, reading: Reading
) -> tuple[Bools, tuple[str, ...]]:
    """Which moves to keep, and a note on the others. A state that is entered, never left and no
    ending is where records were cut off, if the user says so."""
    count = len(moves.states)
    is_entered, is_left = (
        np.bincount(it, minlength=count) > 0 for it in (moves.target, moves.source)
    )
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
    lost = moves.probability[~kept].sum()
    return kept, (f"{lost:,.0f} of the moves were left out as cut off. They lead to {names}.",)


def _cut_off_states(moves: Edges, stops: Ints, endings: Bools) -> Bools:
    """The `stops`, and the states that nothing leaves once the moves into such states are gone."""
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
        # Summing differences keeps an amount exact that is the same each time.
        differences = values[example].take(edge)
        np.subtract(values, differences, out=differences)
        weighted = differences if log.count is None else differences * log.count
        means[name] = values[example] + np.bincount(edge, weighted) / seen
    share = seen / np.bincount(pair, seen)[pair]
    return Edges(states, actions, source, action, log.target[example], share, means)


def _check_repeats(frequencies: Edges, log: Log) -> None:
    if len(frequencies.source) == len(log.state) and (frequencies.probability == 1).all():
        raise InputError(
            "No state and action occur twice, so this looks like a deterministic model and not "
            f"like a log. If it is one, leave out {option('log', True)} and add a probability "
            "column of 1s. If these are observations, add a count column of 1s."
        )
