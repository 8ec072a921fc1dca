"""Models with rare events, and their answers by policy iteration in 400-digit arithmetic."""

from decimal import Decimal, localcontext

import numpy as np

import rlx


def birth_death(seed, criterion, sizes=(100, 500)):
    """A controlled chain whose drift changes direction along the way, so that it has deep wells.

    Returns up, down and reward, each of shape (states, actions). A total ends above the top state.
    """
    rng = np.random.default_rng(seed)
    size, actions = int(rng.integers(*sizes)), int(rng.integers(2, 4))
    stretch = np.searchsorted(np.sort(rng.integers(size, size=rng.integers(1, 6))), range(size))
    drift = rng.uniform(-1, 1, 7)[stretch, None] * rng.choice([0.05, 0.15, 0.22])
    up = 0.25 + drift + 0 * np.arange(actions)
    down = 0.25 - drift + rng.choice([0.003, 0.02, 0.1]) * np.arange(actions)
    if rng.random() < 0.3:
        up = up * rng.uniform(0.7, 1, up.shape)
    level = rng.choice([0, 0.01]) * np.arange(size)[:, None]
    reward = 1 + level + rng.choice([0.01, 1]) * rng.random(up.shape if seed % 2 else actions)
    reward = rng.choice([-1, 1]) * (reward - 1.5 * (rng.random() < 0.25))
    down[0] = 0
    up[-1] *= criterion == "total"
    return up, down, reward + 0 * up


def k_out_of_n(seed, criterion, sizes=None):
    """The state counts failed parts, and an action is a speed of repair. As `birth_death`."""
    rng = np.random.default_rng(seed)
    parts = int(rng.integers(2, 13))
    failed = np.arange(rng.integers(1, parts + 1) + (criterion != "total"))[:, None]
    rate, speeds = 10 ** rng.uniform(-9, -3), np.sort(rng.uniform(0.001, 0.9, rng.integers(2, 4)))
    up, down = (parts - failed) * rate + 0 * speeds, (failed > 0) * speeds
    effort = down * rng.uniform(0.5, 2, len(speeds))
    if criterion == "total":
        return up, down, rng.choice([-1, 1]) * (1 - rng.choice([0, 0, 0.5, 1e3]) * effort)
    up[-1] = 0
    return up, down, -1.0 * (failed == failed[-1]) - rng.choice([0, 1e-12, 1e-3]) * effort


def model_of(up, down, reward, criterion, cost=None, **options):
    state, action = np.indices(up.shape)
    moves = [(state + 1, up), (state - 1, down), (state, 1 - up - down)]
    rows = [np.stack([state, action, to, chance], -1)[chance > 0] for to, chance in moves]
    columns = np.concatenate(rows).T
    pair = tuple(columns[:2].astype(int))
    return rlx.from_edges(
        *columns[:3].astype(int),
        columns[3],
        reward[pair],
        signals={} if cost is None else {"cost": cost[pair]},
        start=0,
        **({"gamma": 1} if criterion == "total" else {"average": True}),
        **options,
    )


def _exact(array):
    return [[Decimal(x) for x in row] for row in array.tolist()]


def _evaluated(up, down, reward, criterion):
    """The value, the gain and each V(s) − V(s + 1), by the closed forms of a birth-death chain."""
    gain = 0
    if criterion == "average":
        weights = [Decimal(1)]
        for rise, fall in zip(up, down[1:], strict=False):
            weights.append(weights[-1] * rise / fall)
        gain = sum(w * r for w, r in zip(weights, reward, strict=True)) / sum(weights)
    drops = [0]
    for rise, fall, earned in zip(up, down, reward, strict=True):
        drops.append((earned - gain + fall * drops[-1]) / rise if rise else 0)
    return gain if criterion == "average" else sum(drops), gain, drops


def _chosen(tables, choice):
    return [[row[action] for row, action in zip(each, choice, strict=True)] for each in tables]


def exact_value(up, down, reward, criterion, choice=None):
    """The value from state 0 of a choice of actions, or else of the best policy."""
    with localcontext(prec=400 + 2 * len(up)):
        tables, fixed = [_exact(each) for each in (up, down, reward)], choice is not None
        choice = list(choice) if fixed else [0] * len(up)
        while True:
            value, _, drops = _evaluated(*_chosen(tables, choice), criterion)
            before = list(choice)
            for s, rows in enumerate([] if fixed else zip(*tables, strict=True)):
                q = [r - u * drops[s + 1] + d * drops[s] for u, d, r in zip(*rows, strict=True)]
                if max(q) > q[choice[s]] + Decimal("1e-200"):
                    choice[s] = q.index(max(q))
            if choice == before:
                return float(value)
