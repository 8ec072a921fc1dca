"""The sentences and short tables that several kinds of answer share.

`top` is the most lines that a list of states may have, and `digits` is the number of significant
digits to show.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from rlx.export.policy import action_name, actions_in, state_columns
from rlx.export.table import Table
from rlx.export.text import DIGITS, FULL, Section, counted, number, percent
from rlx.solvers.answer.folding import largest
from rlx.solvers.answer.followed import deciding_states
from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.timing import DURATION
from rlx.solvers.support.arrays import Ints
from rlx.solvers.support.errors import listed
from rlx.solvers.support.parameters import Whole
from rlx.solving.result import PolicyResult
from rlx.solving.rule import joined, rule

TOP = Whole("top", "How many lines each list of states may have.", 10, low=0, high=100_000)

DETAILED_DIGITS = 10
"""About as many as an optimum's certificate vouches for."""
_BUDGET_DIGITS = 6
"""Enough to show a typed budget as it was typed, and few enough for a computed one."""
MOST_ACROSS = 5
"""The most signals or actions that fit in one line."""


def digits_for(details: bool) -> int:
    return DETAILED_DIGITS if details else DIGITS


def with_digits(sections: Iterable[Section], digits: int) -> list[Section]:
    """The sections, with their tables shown to these digits."""
    return [section._replace(digits=digits) for section in sections]


def question(model: Model) -> str:
    """The problem in one sentence, with its budgets."""
    aim = "Maximise" if model.objective.sign > 0 else "Minimise"
    sides = {"<=": "at most", ">=": "at least"}
    budgets = [
        f"{c.signal} {sides[c.sense]} {number(c.budget, _BUDGET_DIGITS)}" for c in model.constraints
    ]
    within = f", with {joined(budgets)}" if budgets else ""
    return f"{aim} {objective_total(model)} ({_setting(model)}){within}."


def objective_total(model: Model) -> str:
    """What the value is, such as `the discounted sum of reward`."""
    per_time = " for each unit of time" * (model.criterion.is_rate and model.timing.takes_time)
    noun, over, span = model.criterion.noun.partition(" over ")
    return f"the {noun} of {model.objective.name}{over}{span}{per_time}"


def _setting(model: Model) -> str:
    criterion = [str(model.criterion)] * (str(model.criterion) != model.criterion.noun)
    return ", ".join([*criterion, f"start: {model.start_name}"])


def assumptions(model: Model) -> list[str]:
    """What must be true of the world for an exact answer to hold there, one sentence each."""
    sentences = [
        "The model's probabilities and amounts are taken to be exact."
        if model.log is None
        else "The future is taken to behave as the logged records did.",
        "The state is known at each decision, and holds all of the past that affects the future.",
        "Values are means over many episodes, and a single episode may do better or worse.",
    ]
    if model.gamma < 1:
        unit = "unit of time" if model.timing.takes_time else "step"
        factor = number(model.gamma, FULL)
        sentences.append(f"An amount counts γ = {factor} times as much for each {unit} of delay.")
    if model.timing.kind == "rates":
        sentences.append(
            "Waiting times are exponential, and a decision stands until the next jump."
        )
    if model.constraints:
        noun = model.criterion.noun
        sentences.append(f"A budget bounds the mean {noun}, so single episodes may break it.")
    return sentences


def mean_over_starts(result: PolicyResult) -> list[str]:
    """A sentence if the value is a mean over several starts, on which it may depend."""
    model, parts = result.model, result.mixed.parts
    starts = np.count_nonzero(model.start)
    if starts == 1 or (model.criterion.is_rate and all(it.is_unichain for _, it in parts)):
        return []
    return [f"The value is a mean over {starts:,} possible start states."]


def gap_text(gap: float, optimum: float, digits: int) -> str:
    """The size of a gap with its share of the optimum, as in `55.78 (42%)`."""
    share = f" ({percent(abs(gap / optimum))})" if optimum and abs(gap) < np.inf else ""
    return number(abs(gap), digits) + share


def visits_heading(model: Model) -> str:
    if not model.criterion.is_rate:
        return "visits"
    return "visits per unit of time" if model.timing.takes_time else "share of steps"


def shown_signals(model: Model) -> list[str]:
    """The signals for a table. The duration is left out where its average is always 1."""
    is_one = model.criterion.is_rate and model.timing.takes_time
    return [n for n in model.all_signals if not (is_one and n == DURATION != model.objective.name)]


def budget_text(constraint: Constraint) -> str:
    return f"{constraint.signal} {constraint.sense} {number(constraint.budget, _BUDGET_DIGITS)}"


def budget_columns(result: PolicyResult) -> Table:
    constraints = result.model.constraints
    return {
        "budget": list(map(budget_text, constraints)),
        "used": [result.totals[each.signal] for each in constraints],
    }


def other_totals(result: PolicyResult) -> Iterator[Section]:
    """The totals of the signals that are neither the objective nor bounded."""
    model = result.model
    shown = {model.objective.name, *(each.signal for each in model.constraints)}
    if others := {n: result.totals[n] for n in shown_signals(model) if n not in shown}:
        table: Table = {"other signal": list(others), model.criterion.noun: [*others.values()]}
        yield Section("", table, "Totals")


def endings(result: PolicyResult, top: int, digits: int) -> Iterator[Section]:
    """The chance of ending, and of each end, if episodes can end or ought to."""
    model = result.model
    if not model.criterion.ends_in_closed_classes and not model.dynamics.terminal.any():
        return
    if result.endings is None:
        yield Section("Ending takes too many steps for its chance to be computed.", topic="Totals")
        return

    def chance(share: float) -> str:
        return percent(share) if digits == DIGITS else number(share, digits)

    within = f" within {counted(model.criterion.stages, 'step')}" * model.criterion.has_steps
    text = f"The chance that it ends{within} is {chance(result.chance_of_ending)}"
    if len(result.endings) < 2 or not top:
        text += "".join(f", in state {end}" for end in islice(result.endings, top)) + "."
    else:
        ends = listed((f"{chance(p)} in state {end}" for end, p in result.endings.items()), top)
        text += f": {ends}" + "." * (len(result.endings) <= top)
    yield Section(text, topic="Totals")


def policy(result: PolicyResult, top: int, details: bool, name: str = "") -> Iterator[Section]:
    """Sections that describe one policy: its rule in words, or else a table of ranges of states.

    With `details`, a policy that has a rule gets the table too.
    """
    if not top:
        return
    if sentence := rule(result.mixed.parts[0][1], name) if name else result.rule:
        yield Section(sentence, topic="Policy")
        if not details:
            return
    folds = result.folded_table(top + 1)

    def ranges(unit: str) -> list[str]:
        ends = zip(folds[f"first_{unit}"][:top], folds[f"last_{unit}"], strict=False)
        return [f"{first}" if first == last else f"{first} to {last}" for first, last in ends]

    table: dict[str, Any] = {"steps": ranges("step")} if result.model.criterion.has_steps else {}
    table |= {"states": ranges("state"), "action": folds["policy"][:top]}
    table[visits_heading(result.model)] = folds["visits"][:top]
    which = f"its {top} most visited lines" if len(folds["policy"]) > top else "most visited first"
    yield Section(f"{name or 'The policy'}, {which}:", table, "Policy")


def states(result: PolicyResult, top: int) -> Section:
    """The most visited states, each with its value, its best action's Q and what others lose."""
    model, visits = result.model, result.mixed.visits
    deciding = np.flatnonzero(deciding_states(model))
    shown = deciding[largest(visits[deciding], top)]
    table = state_columns(model, shown) | {visits_heading(model): visits[shown]}
    for heading, column in result.value_columns().items():
        table[heading] = column[shown]
    notes = ["The most visited states." if len(shown) < len(deciding) else "The states."]
    if model.constraints:
        notes.append("Q and losses count each budget at its price λ.")
    text = " ".join([*notes, model.criterion.value_note]).strip()
    return Section(text, table | best_actions(result, shown), "States")


def best_actions(result: PolicyResult, shown: Ints) -> dict[str, list[Any]]:
    """Columns for the `shown` states of the process: best actions, their Q, and others' losses."""
    model, dynamics = result.model, result.model.dynamics
    lines = {}
    for state in sorted(shown.tolist()):  # Losses are worked out one step at a time.
        step, own = divmod(state, dynamics.state_count)
        q, loss, _ = (each[model.stages.pairs_at(step)[own]] for each in result.losses.at(step))
        order, best = np.argsort(loss, kind="stable"), int((loss == 0).sum())
        names = [action_name(model, each) for each in actions_in(model, state)[order]]
        tied = " = ".join([*names[:best][:MOST_ACROSS], *["..."] * (best > MOST_ACROSS)])
        others = (f"{n} ({number(x, 3)})" for n, x in zip(names, loss[order], strict=True))
        best_q = model.objective.sign * q[order[0]]
        lines[state] = tied, best_q, listed(islice(others, best, None), 2)
    headings = enumerate(("best action", "its Q", "others lose"))
    return {name: [lines[state][at] for state in shown.tolist()] for at, name in headings}
