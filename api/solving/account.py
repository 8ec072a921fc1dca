"""An answer in words and short tables, which the commands print and the explorer shows."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rlx.export.policy import has_steps, state_columns
from rlx.export.table import Table
from rlx.export.text import number, percent
from rlx.solvers.answer.folding import largest
from rlx.solvers.criteria.average import Average
from rlx.solvers.problem.model import Model, Objective
from rlx.solvers.reference import Optimum
from rlx.solvers.support.arrays import Ints
from rlx.solvers.support.errors import listed
from rlx.solvers.support.parameters import Whole
from rlx.solving.assessment import Assessment
from rlx.solving.result import PolicyResult
from rlx.solving.solution import Solution

TOP = Whole("top", "How many lines each list of states may have.", 10, low=0, high=100_000)

_MOST_ACROSS = 5
"""Signals or actions in one line."""


class Section(NamedTuple):
    text: str
    table: Table | None = None


def summary(solution: Solution, top: int) -> Iterator[Section]:
    """The value and the totals, their proof, and what the optimum mixes."""
    model, point = solution.model, solution.point
    value = f"{number(solution.value, 10)}{objective_note(model)}"
    if isinstance(point, Optimum):
        bound = "Supremum" if model.objective.sign > 0 else "Infimum"
        yield Section(f"{'Optimal value' if solution.status == 'optimal' else bound}: {value}")
        proof = point.certificate
        footnote = (
            f"Certificate: duality gap {number(proof.duality_gap, 2)}, Bellman residual "
            f"{number(proof.bellman_residual, 2)}, violation {number(proof.violation, 2)}"
        )
    else:
        weights = f"τ = {number(solution.tau)}, τ_λ = {number(solution.tau_dual)}"
        yield Section(f"Value at the saddle for {weights}: {value}")
        footnote = f"Entropy {number(point.entropy)}, σ² = {number(point.sigma2)}"
    if solution.remark:
        yield Section(solution.remark)
    if model.constraints:
        binds = ["yes" if each else "no" for each in solution.binding]
        prices: Table = {"slack": solution.slack, "binds": binds, "price λ": solution.multipliers}
        yield Section("", {**budget_columns(solution), **prices})
    yield from totals(solution, top)
    yield Section(footnote)
    if len(solution.parts) > 1:
        yield _parts(solution, top)
    if isinstance(point, Optimum) and model.constraints and solution.is_stationary:
        yield from _randomising(solution, top)


def policies(solution: Solution, top: int) -> Iterator[Section]:
    """The policy, folded; for a draw, each of those that it draws from."""
    if solution.is_stationary:
        yield _policy("The policy", solution, top)
        return
    for index, part in enumerate(solution.parts[:top], 1):
        yield _policy(f"Policy {index}", part, top)


def account(solution: Solution, top: int) -> Iterator[Section]:
    yield from summary(solution, top)
    if top and solution.status == "optimal":
        yield from policies(solution, top)
        yield _states(solution, top)


def assessed(found: Assessment, top: int) -> Iterator[Section]:
    model, best, gap = found.model, found.optimum, found.value_gap
    yield Section(f"Value: {number(found.value, 10)}{objective_note(model)}")
    yield Section(_standing(found, best) if best else found.remark)
    if model.constraints:
        met: Table = {"slack": found.slack, "met": ["yes" if each else "no" for each in found.met]}
        yield Section("", {**budget_columns(found), **met})
    yield from totals(found, top)
    if best and len(states := found.losing_states(top)):
        table = found.loss_table(top) | {"best": best_actions(found, states)["best"]}
        parts = f" The losses of all states add up to {number(float(found.lost.sum()))}."
        note = " A loss counts each budget at its price λ." + parts if model.constraints else ""
        yield Section(f"The states where it loses most.{note}", table)
    elif best and gap > 0 and top:
        yield Section("No action loses at the optimum's prices: the gap is from unspent budget.")


def _standing(found: Assessment, best: Solution) -> str:
    gap, name = found.value_gap, "optimum" if best.status == "optimal" else "bound"
    broken = "" if found.met.all() else " It breaks a budget."
    if math.isnan(gap):
        return f"It has no value, since it gains and loses for ever.{broken}"
    if gap == 0:
        return f"That equals the {name}.{broken}"
    share = f" ({percent(abs(gap / best.value))})" if best.value and gap < math.inf else ""
    side = "worse" if gap > 0 else "better"
    return (
        f"That is {number(abs(gap))}{share} {side} than the {name}, {number(best.value)}.{broken}"
    )


def objective_note(model: Model) -> str:
    if model.objective == Objective():
        return ""
    return f" ({model.objective.name}, {'maximised' if model.objective.sign > 0 else 'minimised'})"


def budget_columns(result: PolicyResult) -> Table:
    constraints = result.model.constraints
    return {
        "constraint": [each.signal for each in constraints],
        "use": [result.totals[each.signal] for each in constraints],
        "": [each.sense for each in constraints],
        "budget": [each.budget for each in constraints],
    }


def totals(result: PolicyResult, top: int) -> Iterator[Section]:
    """Of the signals that have no budget, and the chances of ending."""
    model = result.model
    shown = {model.objective.name, *(each.signal for each in model.constraints)}
    if others := {name: total for name, total in result.totals.items() if name not in shown}:
        yield Section("", {"other signal": list(others), model.criterion.noun: [*others.values()]})
    if model.criterion.ends_in_closed_classes or model.dynamics.terminal.any():
        yield Section(_ending(result, top))


def loss_note(model: Model) -> str:
    notes = ["Q and losses count each budget at its price λ."] * bool(model.constraints)
    if isinstance(model.criterion, Average):
        notes.append("A value is a gain, and Q looks ahead to the bias.")
    return " ".join(notes)


def best_actions(result: PolicyResult, states: Ints) -> dict[str, list[Any]]:
    """For states of the process: the best actions, with = between ties, and what others lose."""
    dynamics, sign = result.model.dynamics, result.model.objective.sign
    lines = {}
    for state in sorted(states.tolist()):
        step, own = divmod(state, dynamics.state_count)
        q, loss, _ = (each[dynamics.pairs[own]] for each in result.losses.at(step))
        order, best = np.argsort(loss, kind="stable"), int((loss == 0).sum())
        names = [dynamics.action_labels[a] for a in dynamics.action[dynamics.pairs[own]][order]]
        tied = [*names[:best][:_MOST_ACROSS], *["..."] * (best > _MOST_ACROSS)]
        others = (f"{n} ({number(x, 3)})" for n, x in zip(names, loss[order], strict=True))
        lines[state] = " = ".join(tied), sign * q[order[0]], listed(islice(others, best, None), 2)
    headings = enumerate(("best", "its Q", "others lose"))
    return {name: [lines[state][at] for state in states.tolist()] for at, name in headings}


def _ending(result: PolicyResult, top: int) -> str:
    model = result.model
    if isinstance(result, Solution) and result.status == "supremum":
        return "With no policy, there is no chance of ending to give."
    if result.endings is None:
        return "Its ends are too far off to find the chance that it ends."
    within = f" within {model.criterion.stages:,} steps" * has_steps(model)
    chance = f"The chance that it ends{within} is {number(result.chance_of_ending, 10)}"
    if len(result.endings) < 2 or not top:
        return chance + "".join(f", in state {end}" for end in islice(result.endings, top)) + "."
    ends = listed((f"{number(p)} in state {end}" for end, p in result.endings.items()), top)
    return f"{chance}: {ends}" + "." * (len(result.endings) <= top)


def _parts(solution: Solution, top: int) -> Section:
    model, parts = solution.model, solution.parts[: max(top, 2)]
    names = dict.fromkeys([model.objective.name, *(c.signal for c in model.constraints)])
    # A heading of rlx's own has a space at its end, so that no signal's name can be the same.
    table: dict[str, list[Any]] = {
        "policy ": list(range(1, len(parts) + 1)),
        "weight ": [part.weight for part in parts],
    }
    for name in islice(names | dict.fromkeys(model.signals), _MOST_ACROSS):
        table[name] = [part.totals[name] for part in parts]
    if model.criterion.ends_in_closed_classes:
        table["ends "] = [part.chance_of_ending for part in parts]
    return Section(f"The optimum mixes {len(solution.parts)} deterministic policies:", table)


def _randomising(solution: Solution, top: int) -> Iterator[Section]:
    if count := len(solution.randomising):
        where = f"As one policy, it randomises in {count:,} state{'s' * (count > 1)}"
        yield Section(f"{where}:", solution.randomising_table(top)) if top else Section(f"{where}.")


def _policy(title: str, result: PolicyResult, top: int) -> Section:
    folds = result.folded_table(top + 1)

    def spans(unit: str) -> list[str]:
        ends = zip(folds[f"first_{unit}"][:top], folds[f"last_{unit}"], strict=False)
        return [f"{first}" if first == last else f"{first} to {last}" for first, last in ends]

    table: dict[str, Any] = {"steps": spans("step")} if has_steps(result.model) else {}
    table |= {"states": spans("state"), "visits": folds["visits"][:top]}
    table["policy"] = folds["policy"][:top]
    cut = f"its {top} most visited lines" if len(folds["policy"]) > top else "most visited first"
    return Section(f"{title}, {cut}:", table)


def _states(solution: Solution, top: int) -> Section:
    model, visits = solution.model, solution.mixed.visits
    live = np.flatnonzero(~np.tile(model.dynamics.terminal, model.criterion.stages))
    states = live[largest(visits[live], top)]
    table = state_columns(model, states)
    table |= {"visits": visits[states], "value": solution.values.ravel()[states]}
    table |= best_actions(solution, states)
    if not loss_note(model) and not solution.tau:
        del table["its Q"]  # It is the value.
    which = "The most visited states" if len(states) < len(live) else "The states"
    return Section(f"{which}. {loss_note(model)}".strip(), table)
