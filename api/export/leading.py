"""Which metrics the charts of a run lead with."""

import numpy as np

from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import optimum
from rlx.solvers.running.phase import Phase
from rlx.solvers.support.arrays import Rows
from rlx.solvers.support.cache import per_model

_TIED = 1e-9
"""Actions tie if their Q differ by less than this share of the values on the optimum's way."""


def leading_metrics(phase: Phase, rows: Rows) -> tuple[str, ...]:
    """The method's own choice of charts, or else the gaps to the reference point.

    The value gap and the violation replace those gaps where they mean nothing. They mean nothing
    if other policies are as good as the reference, since a run may end at one of those, or
    if the method drops actions outright, which makes the KL gap infinite.
    """
    model, regularised = phase.model, phase.regularisation.tau > 0
    if charts := tuple(phase.config.method.charts):
        has_violation = charts[0] == "strong_regret" and bool(model.constraints)
        return (*charts, "strong_violation") if has_violation else charts
    gaps_matter = regularised or not (np.isinf(rows["kl"]).any() or optimum_is_tied(model))
    if not model.constraints:
        return ("kl",) if gaps_matter else ("value_gap", "error")
    return ("kl", "lambda_gap", "phi") if gaps_matter else ("value_gap", "violation", "error")


@per_model
def optimum_is_tied(model: Model) -> bool:
    """Whether the best actions for r + λ*·g leave more freedom than the priced budgets take."""
    best, problem = optimum(model), model.problem
    evaluation, pairs = Evaluation(model, best.policy), problem.pairs
    priced, visited = problem.lagrangian_reward(best.multipliers), pairs.spread(best.visits) > 0
    q, sizes = evaluation.q(priced), evaluation.q(np.abs(problem.reward) + np.abs(priced))
    noise = _TIED * np.abs(sizes[visited & (best.policy > 0)]).max(initial=0)
    tied = visited & (q >= pairs.spread(pairs.max(q)) - noise)
    return bool(tied.sum() - np.count_nonzero(best.visits > 0) > np.count_nonzero(best.multipliers))
