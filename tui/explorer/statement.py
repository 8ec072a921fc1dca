"""The problem in a sentence."""

from rlx.exploration.source import ModelSource
from rlx.tui.explorer.budgets import SENSE_WORDS, budgets_of
from rlx.tui.kit.numbers import readable

_MOST_BUDGETS_NAMED = 3


def problem_sentences(source: ModelSource) -> list[str]:
    """Wordings of what is asked of the model, from the fullest to the shortest."""
    model, family = source.model, source.family
    aim, name = "most" if model.objective.sign > 0 else "least", model.objective.name
    budgets = [
        f"{it.signal} {SENSE_WORDS[it.sense]} {readable(it.amount)}" for it in budgets_of(model)
    ]
    if len(budgets) > _MOST_BUDGETS_NAMED:
        limits = f" that meets {len(budgets)} budgets"
    else:
        limits = f" that keeps {' and '.join(budgets)}" if budgets else ""
    short = f"Find the policy with the {aim} {name}{limits}"
    full = f"{short}, as a {model.criterion.noun}."
    told = [f"{family.summary} {each}" for each in (full, f"{short}.")] if family else []
    return [*told, full, f"{short}."]
