"""The occupancy-measure linear program, solved by HiGHS: an independent answer to test against."""

from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def flow_matrix(model):
    """Occupancies x are the non-negative solutions of flow_matrix @ x = start."""
    dynamics = model.dynamics
    shape = (dynamics.state_count, dynamics.pair_count)
    every_pair = np.arange(dynamics.pair_count)
    leaving = sparse.csr_array((np.ones(shape[1]), (dynamics.pairs.owner, every_pair)), shape)
    arriving = sparse.csr_array(
        (dynamics.probability, (dynamics.target, dynamics.edges.owner)), shape
    )
    return leaving - model.gamma * arriving


def _budget_rows(model):
    rows = [-each.sign * model.signals[each.signal] for each in model.constraints]
    limits = [-each.sign * each.budget for each in model.constraints]
    return np.reshape(rows, (len(rows), model.dynamics.pair_count)), np.array(limits)


def _solved(*program, bounds=(0, None)):
    """At such tolerances one method or another may give up, or wrongly find no solution."""
    verdicts = []
    for method, presolve in product(("highs-ds", "highs-ipm"), (False, True)):
        options = TIGHT | {"presolve": presolve, "time_limit": 2}
        answer = linprog(*program, bounds=bounds, method=method, options=options)
        if answer.status == 0:
            return -answer.fun
        verdicts.append(answer.status)
    assert 2 in verdicts, answer.message
    return None


def highs_value(model, objective=None):
    """The most of `objective` (by default the reward) within the budgets; None if infeasible."""
    objective = model.reward if objective is None else objective
    return _solved(-objective, *_budget_rows(model), flow_matrix(model), model.start)


def highs_margin(model):
    """The Slater margin."""
    rows, limits = _budget_rows(model)
    flow = flow_matrix(model)
    return _solved(
        np.append(np.zeros(flow.shape[1]), -1),
        np.column_stack([rows, np.ones(len(rows))]),
        limits,
        sparse.hstack([flow, sparse.csr_array((flow.shape[0], 1))]),
        model.start,
        bounds=[(0, None)] * flow.shape[1] + [(None, None)],
    )
