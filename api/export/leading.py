"""Which metrics the charts of a run show by default."""

import numpy as np

from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import optimum
from rlx.solvers.running.phase import Phase
from rlx.solvers.support.arrays import Rows
from rlx.solvers.support.cache import per_model

_TIED = 1e-9
"""Two actions tie if their Q-values differ by less than this share of the largest Q-value, computed
with absolute rewards, among the pairs that the optimal policy takes."""


def leading_metrics(phase: Phase, rows: Rows) -> tuple[str, ...]:
    """The metrics to chart: the method's own choice, or else the gaps to the reference point.

    The reference point is the optimum, or the saddle point of a regularised run. The value gap and
    the violation replace the KL and λ gaps in two cases. If other policies are as good as the
    reference, a run may converge to one of those. If the method gives some actions probability 0,
    the KL gap is infinite.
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
    """Whether there appear to be several optimal policies.

    It counts the actions that are greedy for the Lagrangian reward r + λ*·g, beyond one in each
    visited state. Each constraint with a positive multiplier accounts for one such action.
    """
    best, problem = optimum(model), model.problem
    evaluation, pairs = Evaluation(model, best.policy), problem.pairs
    priced, visited = problem.lagrangian_reward(best.multipliers), pairs.spread(best.visits) > 0
    q, sizes = evaluation.q(priced), evaluation.q(np.abs(problem.reward) + np.abs(priced))
    noise = _TIED * np.abs(sizes[visited & (best.policy > 0)]).max(initial=0)
    tied = visited & (q >= pairs.spread(pairs.max(q)) - noise)
    return bool(tied.sum() - np.count_nonzero(best.visits > 0) > np.count_nonzero(best.multipliers))
