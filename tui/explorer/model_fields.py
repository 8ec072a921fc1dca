"""The fields of the Instance pane: the model's parameters, objective, budgets and criterion."""

import math
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from rlx.exploration.source import ModelSource
from rlx.instances.builtin import FAMILIES
from rlx.instances.question import SENSES, bounds_of, is_switch
from rlx.solvers.criteria import CRITERIA, CRITERION_OPTIONS, Criterion
from rlx.solvers.problem.constraint import BUDGET
from rlx.solvers.problem.model import Model, Objective
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Choice, Parameter, Values
from rlx.tui.explorer.budgets import SENSE_SIGNS, SENSE_WORDS, Budget, budgets_of
from rlx.tui.explorer.edits import Edits
from rlx.tui.kit.canvas import shortened
from rlx.tui.kit.form import Field

_WORDS = {
    "eta": "step",
    "eta_dual": "price step",
    "tau": "friction",
    "tau_dual": "price friction",
    "gamma": "discount",
    "alpha": "step",
    "epsilon": "exploration",
    "share": "budget share",
}
"""What the panes call the parameters whose own names would say little."""
_FIRST_OPTIONS: dict[str, Values] = {
    "discounted": {"gamma": 0.9},
    "horizon": {"horizon": 20},
    "average": {"average": True},
    "total": {"gamma": 1.0},
}
"""The options with which each criterion begins when it is chosen."""
_MAIN_BUDGETS = 2
"""How many budgets are shown while the pane is not being edited."""


@dataclass(frozen=True, kw_only=True)
class FreeText(Parameter):
    """A text parameter, which is checked only when applied. ← and → cycle through `words`."""

    words: tuple[str, ...] = ()
    limits = "any text"

    def parse(self, given: Any) -> str:
        return str(given).strip() or next(iter(self.words), "")

    def nudge(self, value: Any, direction: int) -> Any:
        at = self.words.index(value) + direction if value in self.words else 0
        return self.words[at % len(self.words)] if self.words else value


_START = FreeText("start", "Where episodes begin: a state's label, or uniform.")
_UNTIL = FreeText(
    "until", "States, or labels of a DRN file, in which episodes end. Put ; between them."
)
_NEW_BUDGET = FreeText("new budget", "Press enter and type a bound on a signal, such as risk<=0.5.")
_TERMINAL_VALUES = FreeText(
    "terminal_values", "A file with what is paid once for the state in which an episode ends."
)
_CENSORED = Choice(
    "censored",
    "Whether a state that the log never leaves is only where the records stop.",
    choices=(False, True),
)


def label_of(parameter: Parameter) -> str:
    """A parameter by word and symbol, as in `step η`."""
    word = _WORDS.get(parameter.name, parameter.name.replace("_", " "))
    if parameter.symbol.replace("_", "") == parameter.name.replace("_", ""):
        return parameter.symbol
    return parameter.symbol if " " in parameter.symbol else f"{word} {parameter.symbol}".strip()


def model_fields(source: ModelSource, edits: Edits) -> list[Field]:
    model, budgets = source.model, budgets_of(source.model)

    def set_own(name: str, value: Any) -> None:
        edits.edit_source(lambda source: source.with_own_parameter(name, value))

    def set_until(text: str) -> None:
        labels = list(filter(None, re.split(r"\s*;\s*", text)))
        if model.log is None:
            edits.edit_source(lambda source: source.with_until(labels))
        else:
            read_again("until", labels)

    def read_again(name: str, value: Any) -> None:
        """Read the model's file again, with another value for one of its options."""

        def reread(source: ModelSource) -> ModelSource:
            if source.needs_consent:
                raise InputError(f"Opening a file never runs code. R runs {source.spec}.")
            others = {key: each for key, each in source.options.items() if key != name}
            return ModelSource.open(source.spec, **others, **({name: value} if value else {}))

        edits.edit_source(reread)

    def add_budget(text: str) -> None:
        edits.edit_source(lambda source: source.with_constraint(*bounds_of(text)))

    until = "; ".join(source.options.get("until", ()))
    given = str(source.options.get("terminal_values") or "")
    file_fields = [
        Field(
            _TERMINAL_VALUES,
            given,
            partial(read_again, "terminal_values"),
            label="end values",
            minor=True,
        )
    ]
    if model.log is not None:
        censored = bool(source.options.get("censored"))
        file_fields = [Field(_CENSORED, censored, partial(read_again, "censored"), minor=True)]
    return [
        _instance_field(source, edits),
        *(
            Field(each, value, partial(set_own, each.name), label=label_of(each), minor=index > 0)
            for index, (each, value) in enumerate(source.parameters)
        ),
        *(
            _budget_field(each, model.criterion, edits, minor=index >= _MAIN_BUDGETS)
            for index, each in enumerate(budgets)
        ),
        Field(_NEW_BUDGET, "", add_budget, minor=True),
        _objective_field(model, edits),
        *_criterion_fields(model.criterion, edits, minor=bool(source.parameters and budgets)),
        Field(_START, model.start_name, edits.set_start, label="starts in", minor=True),
        Field(_UNTIL, until, set_until, label="ends in", minor=True),
        *(file_fields if source.family is None or given else []),
    ]


def _instance_field(source: ModelSource, edits: Edits) -> Field:
    name = source.family.name if source.family else Path(source.spec).name
    summaries = {each.name: each.summary for each in FAMILIES.values()}
    if not source.family:
        name = f"./{name}" if name in summaries else name
        summaries[name] = "Your own model. R reloads it, and o opens another."

    def choose(spec: str) -> None:
        if spec == name and not source.family:
            # Reuse the loaded model: opening it again might run code that a saved file names.
            edits.edit_source(lambda _: source)
        else:
            edits.open_model(spec)

    instances = Choice("instance", "", choices=tuple(summaries))
    return Field(instances, name, choose, heading="Instance", label="", descriptions=summaries)


def _criterion_fields(criterion: Criterion, edits: Edits, minor: bool) -> list[Field]:
    def choose(name: str) -> None:
        edits.edit_source(lambda source: source.with_criterion(_FIRST_OPTIONS[name]))

    meanings = {each.name: each.meaning for each in CRITERIA}
    kinds = Choice("criterion", "", choices=tuple(_FIRST_OPTIONS))
    options = [(CRITERION_OPTIONS[name], value) for name, value in criterion.options.items()]
    return [
        Field(kinds, criterion.name, choose, minor=True, descriptions=meanings),
        *(
            Field(x, value, partial(edits.set_model_parameter, x.name), "", label_of(x), minor)
            for x, value in options
            if not is_switch(x)
        ),
    ]


def _objective_field(model: Model, edits: Edits) -> Field:
    def choose(text: str) -> None:
        edits.edit_source(lambda source: source.with_objective(aims[text]))

    # Sorted, so that the choices keep their order when the objective changes.
    aims = {
        f"{sense[:3]} {name}": Objective(name, sign)
        for name in sorted(model.all_signals)
        for sense, sign in SENSES.items()
    }
    about = f"The signal whose expected {model.criterion.noun} is maximised or minimised."
    current = next(text for text, aim in aims.items() if aim == model.objective)
    return Field(Choice("objective", about, choices=tuple(aims)), current, choose, minor=True)


def _budget_field(budget: Budget, criterion: Criterion, edits: Edits, minor: bool) -> Field:
    def change(amount: float) -> None:
        edits.set_constraint(*(replace(side, budget=amount) for side in budget.sides))

    def remove() -> None:
        edits.edit_source(lambda source: source.without_constraint(*budget.sides))

    bound = SENSE_WORDS[budget.sense]
    parameter = replace(
        BUDGET,
        name=f"the budget {budget.signal}{budget.sense}",
        help=f"The expected {criterion.noun} of {budget.signal} must be {bound} this.",
        step=10.0 ** max(-9, math.floor(math.log10(abs(budget.amount) or 1)) - 1),
    )
    label = f"{shortened(budget.signal, 13)} {SENSE_SIGNS[budget.sense]}"
    return Field(parameter, budget.amount, change, label=label, minor=minor, remove=remove)
