"""The header's one-sentence statement of the problem, and the glossary that help shows."""

from rlx.exploration.source import ModelSource
from rlx.export.text import counted
from rlx.solvers.problem.model import Model
from rlx.tui.explorer.budgets import SENSE_WORDS, budgets_of
from rlx.tui.kit.numbers import readable

_PROBLEM = (
    "A policy π gives each action a chance in each state. The task is to find the policy with the "
    "best value V among those that keep every budget. {meaning} What is left of a budget is its "
    "slack, which is negative when the budget is broken. A budget's price λ is what one more unit "
    "of it would add to the best value."
)

_TARGET = (
    "The optimum π*, with its prices λ*, is the exact answer. Without friction, a primal-dual "
    "method circles it for ever. Friction τ adds a reward for keeping the policy spread out, and "
    "pulls each price toward 0. The run then settles, but on the saddle π*_τ, λ*_τ, which the "
    "screen calls its target. The target gives up some value, and exceeds each binding budget by "
    "τ_λ·λ*_τ. With τ = 0, the target is the optimum."
)

_SYMBOLS = (
    "t: the number of steps taken. π_t and λ_t are the policy and the prices at step t.\n"
    "γ: the discount.\n"
    "r, g: the reward, and the signal whose value V_g is a budget's slack.\n"
    "H: the policy's entropy, which is the value of the signal −log π.\n"
    "Q: an action's value if the policy is followed afterwards. Q_r is that of the reward, Q_g "
    "that of the slack, and Q_H that of the entropy.\n"
    "η, η_λ: the step sizes of the policy and of the prices.\n"
    "τ, τ_λ: the friction on the policy and on the prices, or regularisation.\n"
    "L: the Lagrangian V + λ·V_g + τH + τ_λ|λ|²/2, whose saddle point is the target.\n"
    "K: the KL gap Σ w(s) KL(π*_τ ‖ π_t), where w is the target's visits to each state.\n"
    "D: the λ gap |λ_t − λ*_τ|²/2.\n"
    "Φ: the potential K + D.\n"
    "σ²: how strongly the slack answers a change of price at the target. With one step size, the "
    "run is stable for η below 2τ/(τ² + σ²)."
)

_VERDICTS = (
    "The status line judges the steps since the parameters last changed.\n"
    "converging: the distance to the target falls, and either its swings shrink or η is stable.\n"
    "settled: Φ is below 1e-8 of its first value, at a target that is not the optimum.\n"
    "converged: the value and the budgets are within 1e-4 of the optimum's.\n"
    "oscillating: the run swings, and the swings hardly shrink.\n"
    "stalled: the run stands still, short of its target.\n"
    "diverging: the run is far off and moving away."
)


def problem_sentences(source: ModelSource) -> list[str]:
    """Wordings of what is asked of the model, from the fullest to the shortest."""
    model, objective = source.model, source.model.objective
    aim = f"the {'most' if objective.sign > 0 else 'least'} {objective.name}"
    budgets = [f"{x.signal} {SENSE_WORDS[x.sense]} {readable(x.amount)}" for x in budgets_of(model)]
    start = f"{'Find' if model.log is None else 'From the log, estimate'} the policy with {aim}"
    task = f"{start} that keeps {' and '.join(budgets)}" if budgets else start
    brief = f"{start}, within {counted(len(budgets), 'budget')}" if budgets else start
    with_summary = [f"{source.family.summary} {task}."] if source.family else []
    discounted = [f"{task}, discounted."] if model.gamma < 1 else []
    in_full = f"{task}, as a {model.criterion.noun}."
    return [*with_summary, in_full, *discounted, f"{task}.", f"{brief}."]


def sections(model: Model | None, shows_run: bool) -> list[tuple[str, str]]:
    """Help's glossary as (heading, text) pairs. Those about runs are included if `shows_run`."""
    problem = "The problem", _PROBLEM.format(meaning=model.criterion.meaning if model else "")
    of_runs = (
        ("The target and the optimum", _TARGET),
        ("Symbols", _SYMBOLS),
        ("Verdicts", _VERDICTS),
    )
    return [problem, *(of_runs if shows_run else ())]
