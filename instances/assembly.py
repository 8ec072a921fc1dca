"""Checks numbered transitions and packs them into a draft. Every reader ends here.

A *pair* is a state and an action, with a step if the transitions depend on it. An *edge* is one
transition of a pair. A *signal* is the reward, or another amount that transitions pay.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rlx.instances.draft import REWARD, Draft
from rlx.instances.names import spelling
from rlx.instances.numbering import common_keys, equal_keys, sort_order
from rlx.instances.quantities import rounding_allowance
from rlx.instances.terminals import Pairs, dynamics_of
from rlx.instances.timing import flow_name, is_per_time, one_for_each_state, terminal_name
from rlx.instances.typos import Typo, find_typos
from rlx.solvers.mdp.dynamics import EVERY_STEP, check_size
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.branches import Branches
from rlx.solvers.problem.constraint import LARGEST_MAGNITUDE
from rlx.solvers.problem.timing import DURATION, StepAmounts, Timing
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, listed, option, quoted
from rlx.solvers.support.progress import report
from rlx.solvers.support.segments import Segments

_TASK = "Building the model"
_EXACT = 1e-15
"""Probabilities whose sum is this near to 1 are not rescaled, so that an exported model reads back
unchanged."""
_NEARLY_ONE = 0.011
"""A sum this near to 1 may come from probabilities that were rounded to two digits."""


@dataclass(frozen=True, eq=False)
class Edges:
    """Transitions in any order, with states and actions as indices into their labels."""

    states: Labels
    actions: Labels
    source: Ints
    action: Ints
    target: Ints
    probability: Floats
    signals: Mapping[str, Floats]
    """Each signal's amount on each edge. The reward, if there is one, is among them."""
    lines: Ints | None = None
    """The line or row of each edge in its file or table."""
    unit: str = "Line"
    """What a message calls the entries of `lines`: Line, Row or Record."""
    are_rates: bool = False
    """Whether `probability` holds rates in continuous time."""
    step: Ints | None = None
    """The step at which each edge applies, or `EVERY_STEP`."""
    step_signals: Mapping[str, StepAmounts] = field(default_factory=dict)
    """This and the fields after it go into the draft as they are."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def only(self, rows: Ints) -> "Edges":
        """The edges with the indices `rows`, in that order."""
        return replace(
            self,
            source=self.source[rows],
            action=self.action[rows],
            target=self.target[rows],
            probability=self.probability[rows],
            signals={name: values[rows] for name, values in self.signals.items()},
            lines=None if self.lines is None else self.lines[rows],
            step=None if self.step is None else self.step[rows],
        )

    def with_own_edges(self, step: Ints, state: Ints, action: Ints) -> tuple["Edges", Ints]:
        """An equivalent model in which each given (step, state, action) has edges for that step
        alone, and the indices of those edges.

        Missing edges are copied from the pair's `EVERY_STEP` edges.
        """
        steps = np.full(len(self.source), EVERY_STEP) if self.step is None else self.step
        wanted, ours = common_keys([step + 1, state, action], [steps + 1, self.source, self.action])
        lacking = np.unique(wanted, return_index=True)[1]
        lacking = lacking[~np.isin(wanted[lacking], ours)]
        shared = np.flatnonzero(steps == EVERY_STEP)
        which, copied = equal_keys(
            [state[lacking], action[lacking]], [self.source[shared], self.action[shared]]
        )
        edges = self.only(np.append(np.arange(len(steps)), shared[copied]))
        own = np.append(np.flatnonzero(np.isin(ours, wanted)), len(steps) + np.arange(len(copied)))
        return replace(edges, step=np.append(steps, step[lacking][which])), own

    def pair_columns(self) -> list[Ints]:
        """The columns, of integers from 0, that tell pairs apart."""
        return [self.source, self.action, *([] if self.step is None else [self.step + 1])]

    def line(self, row: int | np.integer) -> str:
        """The start of a message about this row."""
        return "" if self.lines is None else f"{self.unit} {self.lines[row]}: "

    def place(self, rows: Ints) -> str:
        """The start of a message about these rows, which share a state and an action."""
        state, action = self.states[self.source[rows[0]]], self.actions[self.action[rows[0]]]
        pair = f"state {quoted(state)}, action {quoted(action)}"
        if self.step is not None and self.step[rows[0]] != EVERY_STEP:
            pair += f", at step {self.step[rows[0]]}"
        if self.lines is None:
            return f"In {pair}"
        lines = np.unique(self.lines[rows])
        return f"{self.unit}{'s' * (len(lines) > 1)} {listed(map(str, lines), most=6)}: in {pair}"


def assemble(edges: Edges, declared: Collection[str] = (), declaring: str = "") -> Draft:
    """The draft of these edges, which is the same, bit for bit, in whatever order they come.

    The signals `duration` and `terminal_NAME`, and with rates `NAME_rate`, become its timing.
    The `declared` states are never reported as typos. `declaring` is the advice, in the message
    about a typo, on how to declare a state.
    """
    check_signals(edges)
    terminal_values = {
        name: one_for_each_state(name, edges.states, edges.source, values, edges.line)
        for name, values in edges.signals.items()
        if terminal_name(name)
    }
    signals = {
        DURATION if name == spelling(DURATION, edges.signals) else name: values
        for name, values in edges.signals.items()
        if name not in terminal_values
    }
    is_steady = edges.step is None or (edges.step == EVERY_STEP).all()
    edges = replace(edges, signals=signals, step=None if is_steady else edges.step)
    timing = Timing()
    flows: dict[str, str] = {}
    if edges.are_rates:
        timing = Timing("rates")
        edges, flows = _jump_chain(edges)
        check_signals(edges)
    elif DURATION in signals:
        timing = Timing("durations")
        _refuse_flows(signals)
    draft = assemble_plain(edges, declared, declaring)
    by_pair = dict(draft.signals)
    flows_by_pair = {name: by_pair.pop(heading) for heading, name in flows.items()}
    timing = replace(timing, flows=flows_by_pair, step_signals=edges.step_signals)
    return replace(draft, signals=by_pair, timing=timing, terminal_values=terminal_values)


def _refuse_flows(signals: Collection[str]) -> None:
    """Refuse a signal whose name suggests a flow, which is an amount per unit of time.

    In a model with durations, every signal is paid once for a transition.
    """
    for heading in signals:
        name = flow_name(heading) or ""
        if spelling(name, [*signals, REWARD]) or "cost" in name.casefold() or is_per_time(heading):
            raise InputError(
                f"{quoted(heading)} seems to be for each unit of time, which rlx reads only beside "
                "a rate column. With durations, multiply it by the duration and add it to the "
                "amount of the transition. If it is such an amount already, rename it."
            )


def _jump_chain(edges: Edges) -> tuple[Edges, dict[str, str]]:
    """The embedded jump chain of a model with rates, and for each column `NAME_rate` the name of
    the signal that it adds to.

    With Λ the sum of a pair's rates, a jump has the probability rate/Λ, takes 1/Λ on average,
    and pays its lump sum plus 1/Λ times the amount per unit of time in `NAME_rate`.
    """
    if DURATION in edges.signals:
        raise InputError(
            "It has both rates and durations. The rates already say how long it takes."
        )
    rate = edges.probability
    (pair,) = common_keys(edges.pair_columns())
    rising = np.argsort(rate)  # The sums must not depend on the order of the rows.
    total = np.bincount(pair[rising], rate[rising])[pair]
    # A pair with no way out stays put, which any rate of jumps to its own state describes.
    stays = total == 0
    total[stays] = 1.0
    chance = np.where(stays, 1 / np.bincount(pair)[pair], rate / total)
    signals = {name: np.where(stays, 0.0, values) for name, values in edges.signals.items()}
    flows: dict[str, str] = {}
    for heading, flow in edges.signals.items():
        if name := flow_name(heading):
            of_pair = np.empty(pair.max() + 1)
            of_pair[pair] = flow
            for row in np.flatnonzero(of_pair[pair] != flow)[:1]:
                raise InputError(
                    f"{edges.place(np.flatnonzero(pair == pair[row]))}, the {heading} differs "
                    "between the rows. It is an amount for each unit of time in that state and "
                    "action, so repeat it on each of their rows."
                )
            alike = [it for it in (*edges.signals, REWARD) if spelling(name, [it])]
            if not spelling(name, alike) and len(set(alike)) > 1:
                raise InputError(
                    f"{quoted(heading)} may add to any of {listed(map(quoted, alike))}."
                )
            name = spelling(name, alike) or name
            if name in flows.values() or name == DURATION:
                raise InputError(f"The column {quoted(heading)} repeats another; remove it.")
            flows[heading] = name
            signals[heading], signals[name] = flow, signals.get(name, 0.0) + flow / total
        elif is_per_time(heading):
            raise InputError(
                f"{quoted(heading)} would be paid at each jump. If it is for each unit of time, "
                "call the column NAME_rate, as in cost_rate. If not, remove the time from its name."
            )
    signals[DURATION] = 1 / total
    target = np.where(stays, edges.source, edges.target)
    chain = replace(edges, target=target, probability=chance, signals=signals, are_rates=False)
    return chain, flows


def assemble_plain(edges: Edges, declared: Collection[str] = (), declaring: str = "") -> Draft:
    """As `assemble`, for signals that are checked and whose names have no special meaning."""
    if not len(edges.source):
        raise InputError("This model has no transitions.")
    check_size(len(edges.states), len(edges.source))
    _check_range(edges, "probability", edges.probability, 0.0)
    report(_TASK, 0.1)
    order, new_pair, new_edge = _sorted_edges(edges)
    report(_TASK, 0.5)
    firsts = np.flatnonzero(new_pair)
    leading = firsts if order is None else order[firsts]
    chance = _normalised(edges, order, firsts)
    varying: dict[str, Floats] = {}

    def expected(name: str, values: Floats) -> Floats:
        """A signal's mean for each pair."""
        report(_TASK, 0.7)
        ordered = values if order is None else values[order]
        # A number that belongs to the pair stays exact, and so do ties between pairs.
        if (new_pair[1:] | (ordered[1:] == ordered[:-1])).all():
            return ordered[firsts]
        varying[name] = values.copy() if order is None else ordered
        return np.add.reduceat(chance * ordered, firsts)

    signals = [expected(name, values) for name, values in edges.signals.items()]
    target = edges.target.copy() if order is None else edges.target[order]
    branches = None
    if varying:
        of_pair = Segments(np.diff(firsts, append=len(chance)))
        branches = Branches(edges.source[leading], of_pair, target, chance.copy(), varying)
    step = None if edges.step is None else edges.step[leading]
    merged = _merged(firsts, new_edge, target, chance)
    pairs = Pairs(edges.source[leading], edges.action[leading], *merged, step)
    dynamics, signals = dynamics_of(edges.states, edges.actions, pairs, signals)
    typos = find_typos(edges.states, edges.source, edges.target)

    def check_labels(meant: Collection[str]) -> None:
        known = {*meant, *declared} if typos else set()
        for typo in typos:
            if edges.states[typo.state] not in known:
                raise InputError(_typo_message(edges, typo, declaring))

    by_pair = dict(zip(edges.signals, signals, strict=True))
    return Draft(
        dynamics,
        by_pair,
        left_out=edges.left_out,
        branches=branches,
        notes=edges.notes,
        check_labels=check_labels,
    )


def _typo_message(edges: Edges, typo: Typo, declaring: str) -> str:
    label = quoted(edges.states[typo.state])
    line = edges.line(((edges.source == typo.state) | (edges.target == typo.state)).argmax())
    if not declaring:
        declaring = (
            "list it in states=" if edges.lines is None else "add a row with only that state"
        )
    if typo.meant < 0:
        question = f"{label} does not stand for every state here; write its rows out for each."
    else:
        lack = (
            "Nothing leaves it, so it would be terminal"
            if typo.is_terminal
            else "Nothing enters it"
        )
        question = (
            f"{'is' if line else 'Is'} the state {label} meant to be "
            f"{quoted(edges.states[typo.meant])}? {lack}. If it is a typo, spell the two alike."
        )
    naming = option("until" if typo.is_terminal else "start")
    return f"{line}{question} If it is a state of its own, {declaring}, or name it with {naming}."


def check_signals(edges: Edges) -> None:
    """Refuse an amount that is no number or too large, and a negative rate or duration."""
    if edges.are_rates:
        _check_range(edges, "rate", edges.probability, 0.0)
    for name, values in edges.signals.items():
        _check_range(edges, name, values, 0.0 if spelling(DURATION, [name]) else -LARGEST_MAGNITUDE)


def _check_range(edges: Edges, name: str, values: Floats, low: float) -> None:
    if len(values) and not (values.min() >= low and values.max() <= LARGEST_MAGNITUDE):
        rows = np.flatnonzero(~((values >= low) & (values <= LARGEST_MAGNITUDE)))[:1]
        high = 1 if name == "probability" else LARGEST_MAGNITUDE
        limits = f"within ±{high:g}" if low else f"from 0 to {high:g}"
        raise InputError(
            f"{edges.place(rows)}, the {name} of going to "
            f"{quoted(edges.states[edges.target[rows[0]]])} is {values[rows[0]]:.10g}; "
            f"it must be a number {limits}."
        )


def _sorted_edges(edges: Edges) -> tuple[Ints | None, Bools, Bools]:
    """How the edges sort by pair and target, as (order, new_pair, new_edge).

    `order` is None if they are sorted already. In the sorted order, `new_pair` marks the first edge
    of each pair, and `new_edge` marks each edge that does not duplicate the one before.
    """
    target_bits = (len(edges.states) - 1).bit_length()
    if edges.step is None and (len(edges.states) * len(edges.actions)) << target_bits < 2**63:
        key = edges.source * len(edges.actions)
        key += edges.action
    else:
        (key,) = common_keys(edges.pair_columns())
    key <<= target_bits
    key |= edges.target
    order = None
    if not (key[1:] > key[:-1]).all():
        order = sort_order(key)
        key = key[order]
    new_edge = _run_starts(key)
    if order is not None and not new_edge.all():
        # Rounding depends on the order of a sum, so duplicates are sorted by their values.
        duplicates = np.flatnonzero(~(new_edge & np.append(new_edge[1:], True)))
        rows = order[duplicates]
        numbers = (*edges.signals.values(), edges.probability)
        order[duplicates] = rows[
            _order_within_groups([each[rows] for each in numbers], new_edge[duplicates])
        ]
    key >>= target_bits
    return order, _run_starts(key), new_edge


def _order_within_groups(columns: list[Floats], new_group: Bools) -> Ints:
    """The order that sorts each group of rows by its columns."""
    varying = [each for each in columns if not (new_group[1:] | (each[1:] == each[:-1])).all()]
    return np.lexsort([*varying, np.cumsum(new_group)])


def _run_starts(key: Ints) -> Bools:
    """For each key, whether it begins a run of equal keys."""
    return np.concatenate(([True], key[1:] != key[:-1]))


def _normalised(edges: Edges, order: Ints | None, firsts: Ints) -> Floats:
    """The probabilities in this order, rescaled to sum to 1 for each pair.

    `firsts` has the position of each pair's first edge. A sum too far from 1 is refused.
    """
    chance = edges.probability.copy() if order is None else edges.probability[order]
    totals = np.add.reduceat(chance, firsts)
    error = np.abs(totals - 1)
    inexact = error > _EXACT
    if inexact.any():
        sizes = np.diff(firsts, append=len(chance))
        wrong = np.flatnonzero(error > rounding_allowance(sizes))
        if len(wrong):
            order = np.arange(len(chance)) if order is None else order
            shown = [(order[firsts[pair] :][: sizes[pair]], totals[pair]) for pair in wrong[:3]]
            raise InputError(_wrong_sums(edges, shown, len(wrong) - len(shown)))
        chance /= np.repeat(np.where(inexact, totals, 1.0), sizes)
    return chance


def _wrong_sums(edges: Edges, shown: list[tuple[Ints, float]], more: int) -> str:
    """The message for pairs whose probabilities do not sum to 1. It names several, since a
    mistyped label splits one sum in two."""
    lines = [
        f"{edges.place(rows)}, the probability sums to {it:.10g}, not 1." for rows, it in shown
    ]
    if more:
        lines.append(f"The sum is wrong in {more:,} more.")
    total = shown[0][1]
    if total == 0:
        lines.append(
            "If the action ends the episode, lead it to a new state with probability 1, which "
            "keeps its reward. Leave an unavailable action out, or in arrays give it the "
            "reward -inf."
        )
    elif abs(total - 1) < _NEARLY_ONE:
        lines.append("Give at least six digits.")
    return "\n".join(lines)


def _merged(
    firsts: Ints, new_edge: Bools, target: Ints, chance: Floats
) -> tuple[Ints, Ints, Floats]:
    """Each pair's number of edges, and each edge's target and probability, once duplicates are
    added up and edges of probability 0 are dropped."""
    repeats = np.flatnonzero(~new_edge)
    originals = np.maximum.accumulate(np.where(new_edge[repeats - 1], repeats - 1, 0))
    np.add.at(chance, originals, chance[repeats])
    sizes = np.diff(firsts, append=len(chance))
    kept = new_edge & (chance > 0)
    if kept.all():
        return sizes, target, chance
    np.subtract.at(sizes, np.searchsorted(firsts, np.flatnonzero(~kept), side="right") - 1, 1)
    return sizes, target[kept], chance[kept]
