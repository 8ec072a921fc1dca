"""A linear program with a few rows and many variables between 0 and 1."""

import numpy as np

from rlx.solvers.planning.greedy import SEARCHING
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.progress import report


def knapsack(
    gains: Floats, effects: Floats, slack: Floats, ceiling: Floats
) -> tuple[Floats, Floats]:
    """Maximise gains·x subject to slack + effects·x ≥ 0. Returns the rows' prices, and x.

    It is the dual simplex method, and one step may move many variables from bound to bound. A row
    may be broken at the price in `ceiling`.
    """
    rows, count = effects.shape
    room = np.abs(slack) + np.abs(effects).sum(axis=1) + 1
    matrix = np.hstack([effects, -np.diag(room), np.diag(room)])
    profit = np.concatenate([gains, np.zeros(rows), -ceiling * room])
    x = (profit > 0).astype(float)
    basis, inverse = np.arange(count, count + rows), -np.diag(1 / room)
    for _ in range(20 * rows):
        report(SEARCHING)
        x[basis] = 0
        levels = x[basis] = -inverse @ (slack + matrix @ x)
        excess = np.maximum(-levels, levels - 1)
        row = int(np.argmax(excess * (excess > 1e-12) / np.abs(inverse).max(axis=1)))
        if excess[row] <= 1e-12:
            break
        rates = inverse[row] @ matrix
        helps = rates * (2 * x - 1 if levels[row] < 0 else 1 - 2 * x)
        helps[basis] = 0
        helpful = np.flatnonzero(helps > 1e-9 * excess[row])
        if not len(helpful):
            break
        order = helpful[np.argsort(np.abs(profit[helpful]) / helps[helpful])]
        last = min(int(helps[order].cumsum().searchsorted(excess[row])), len(order) - 1)
        entering = order[last]
        x[order[:last]] = 1 - x[order[:last]]
        x[basis[row]] = levels[row] > 1
        profit -= profit[entering] / rates[entering] * rates
        column = inverse @ matrix[:, entering]
        pivot_row = inverse[row] / column[row]
        inverse -= np.outer(column, pivot_row)
        inverse[row], basis[row] = pivot_row, entering
    profit[basis] = 0
    return np.maximum(-profit[count : count + rows] / room, 0), x[:count]
