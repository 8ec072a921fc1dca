"""The problem in a sentence."""

from rlx.solvers.problem.model import Model
from rlx.tui.explorer.budgets import SENSE_WORDS, budgets_of
from rlx.tui.kit.numbers import readable

_MOST_BUDGETS_NAMED = 3


def problem_sentences(model: Model) -> list[str]:
    """Wordings of what is asked of the model, from the fullest to the shortest."""
    aim, name = "most" if model.objective.sign > 0 else "least", model.objective.name
    budgets = [
        f"{it.signal} {SENSE_WORDS[it.sense]} {readable(it.amount)}" for it in budgets_of(model)
    ]
    if len(budgets) > _MOST_BUDGETS_NAMED:
        limits = f" that meets {len(budgets)} budgets"
    else:
        limits = f" that keeps {' and '.join(budgets)}" if budgets else ""
    find = "Find" if model.log is None else "From the log, estimate"
    short = f"{find} the policy with the {aim} {name}{limits}"
    return [
        f"{short}. {model.criterion.meaning}",
        f"{short}, as a {model.criterion.noun}.",
        f"{short}.",
    ]
