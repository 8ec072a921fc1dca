"""Horizons, totals and averages against HiGHS, with each answer's policy evaluated densely."""

import numpy as np
import pytest
from highs import TIGHT
from scipy.optimize import linprog

import rlx
from rlx.solvers.reference import achievable, optimum, saddle
from rlx.solvers.reference.steppable import NotSteppable

CRITERIA = {"horizon": {"horizon": 4}, "total": {"gamma": 1}, "average": {"average": True}}


def graph_model(seed, criterion, states=None):
    """Sparse, with several classes, periodic parts, idle cycles, ties and 0 to 4 budgets."""
    rng = np.random.default_rng(seed)
    states, count = states or int(rng.integers(2, 9)), int(rng.integers(0, 5))
    idle, paying, whole = rng.choice([0, 0.3, 0.6]), rng.choice([0.05, 0.5]), rng.random() < 0.6
    reach, rows = rng.choice([2, states]), []
    for state in range(states):
        if state and rng.random() < (0.25 if criterion == "total" else 0.08):
            continue
        for action in range(rng.integers(1, 4)):
            numbers = rng.integers(0, 4, 1 + count) if whole else rng.random(1 + count)
            numbers = (
                numbers
                * (rng.random() >= idle)
                * np.append(1 if rng.random() < paying else -1, np.ones(count))
            )
            targets = (state + rng.integers(-reach, reach + 1, rng.choice([1, 1, 2, 3]))) % states
            rows += [(state, action, target, 1 / len(targets), *numbers) for target in targets]
    columns = np.array(rows).T
    model = rlx.from_edges(
        *columns[:3].astype(int),
        *columns[3:5],
        signals={f"c{i}": column for i, column in enumerate(columns[5:])},
        start=0 if rng.random() < 0.7 else "uniform",
        **CRITERIA[criterion],
    )
    budgets = []
    for name in model.signals:
        low, high = np.nan_to_num(achievable(model, name), posinf=9)
        budget = round(low + rng.choice([0.1, 0.5, 0.8]) * max(high - low, 0), 2)
        budgets.append(f"{name}{rng.choice(['<=', '<=', '<=', '<=', '>=', '=='])}{budget}")
    return rlx.load(model, constraints=budgets)


def matrices(model):
    dynamics = model.dynamics
    moves = np.zeros((dynamics.pair_count, dynamics.state_count))
    np.add.at(moves, (dynamics.edges.owner, dynamics.target), dynamics.probability)
    return np.eye(dynamics.state_count)[dynamics.pairs.owner], moves


def grown(seed, grow):
    while not np.array_equal(larger := grow(seed), seed):
        seed = larger
    return seed


def highs(model, criterion):
    """The value; None if infeasible, and inf if unbounded."""
    own, moves = matrices(model)
    flow, start, rows, upper = (own - moves).T, model.start, model.rows, None
    if criterion == "horizon":
        steps = model.criterion.stages
        flow = np.kron(np.eye(steps), own.T) - np.kron(np.eye(steps, k=-1), moves.T)
        start, rows = np.kron(np.eye(steps)[0], start), np.tile(rows, steps)
    elif criterion == "average":  # Hordijk and Kallenberg's program.
        flow = np.block([[flow, 0 * flow], [own.T, flow]])
        start, rows = np.append(0 * start, start), np.hstack([rows, 0 * rows])
    else:
        idle, owner = ~rows.any(axis=0), model.dynamics.pairs.owner
        everything = np.ones(len(start), dtype=bool)
        stops = grown(everything, lambda z: own.T @ (idle & (moves @ ~z == 0)) > 0)
        sure = grown(
            everything,
            lambda f: grown(
                stops, lambda r: r | (own.T @ ((moves @ ~f == 0) & (moves @ r > 0)) > 0)
            ),
        )
        allowed = moves @ ~sure == 0
        reached = grown(start > 0, lambda r: r | ((r[owner] & allowed) @ moves > 0))
        flow = np.hstack([flow, np.eye(len(start))])
        rows = np.hstack([rows, np.zeros((len(rows), len(start)))])
        upper = np.where(np.append(allowed & reached[owner], stops), None, 0)
    bounds = (0, None) if upper is None else [(0, each) for each in upper]
    options = TIGHT | {"presolve": False}
    answer = linprog(-rows[0], -rows[1:], -model.bounds, flow, start, bounds, options=options)
    return {0: answer.fun and -answer.fun, 2: None, 3: np.inf}[answer.status]


def densely(model, criterion, policy):
    """A policy's totals of the model's rows."""
    own, moves = matrices(model)
    if criterion == "horizon":
        visits, uses = model.start, 0
        for chances in policy.reshape(model.criterion.stages, -1):
            uses, visits = uses + own @ visits * chances, (own @ visits * chances) @ moves
        return model.rows @ uses
    chain = (own.T * policy) @ moves
    limit = (np.eye(len(chain)) + chain) / 2
    for _ in range(60):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    lasting = own @ (model.start @ limit) * policy
    if criterion == "average":
        return model.rows @ lasting
    assert np.abs(model.rows) @ lasting == pytest.approx(0, abs=1e-12)
    visits = np.linalg.solve((np.eye(len(chain)) - chain + limit).T, model.start)
    return model.rows @ (own @ visits * policy)


def check(seed, criterion, states=None):
    model = graph_model(seed, criterion, states)
    expected = highs(model, criterion)
    try:
        best = optimum(model)
    except rlx.Infeasible as error:
        assert expected is None
        assert highs(rlx.load(model, constraints=error.nearest), criterion) is not None
        return "infeasible"
    except rlx.InputError as error:
        trapped = model.process.stopping_anywhere() is not None
        assert trapped or expected == np.inf
        assert expected is None if "finite" in str(error) else "pays for ever" in str(error)
        return "refused"
    assert best.value == pytest.approx(expected, abs=1e-7)
    draw = best.mixture
    if not draw.is_attained:
        return "bound"
    attained = [densely(model, criterion, draw.policy)] if draw.is_stationary else []
    if not draw.has_cycles:
        pairs = np.eye(model.process.pairs.total)
        attained.append(
            sum(w * densely(model, criterion, pairs[c.choice].sum(0)) for w, c in draw.parts)
        )
        assert len(draw.parts) <= len(model.rows)
    for totals in attained:
        assert totals[0] == pytest.approx(best.value, abs=1e-8)
        assert (totals[1:] >= model.bounds - 1e-8).all()
    return "stationary" if draw.is_stationary else "draw"


@pytest.mark.parametrize("criterion", CRITERIA)
def test_small_models_agree_with_highs(criterion):
    outcomes = {check(seed, criterion) for seed in range(150, 260)}
    assert outcomes >= {"stationary", "infeasible"} | (
        {"draw"} if criterion != "horizon" else set()
    )


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(4))
def test_larger_models_agree_with_highs(criterion, seed):
    check(seed, criterion, 200)


def test_a_gain_survives_a_cycle_of_ties_around_it():
    assert check(5, "total", 200) in ("stationary", "draw")


def slippery_grid(seed, side, slip, ends=(), **options):
    """Random rewards, so that a policy can dig several traps that it all but never leaves."""
    rng, rows = np.random.default_rng(seed), []
    steps = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
    for state, action in np.ndindex(side * side, 4):
        reward = rng.random()
        numbers = reward - 1.1, (reward + rng.random()) / 2
        for turn, chance in ((0, 1 - 2 * slip), (1, slip), (3, slip)):
            row, column = np.clip(divmod(state, side) + steps[(action + turn) % 4], 0, side - 1)
            rows += [(state, action, row * side + column, chance, *numbers)] * (state not in ends)
    columns = np.array(rows).T
    return rlx.from_edges(
        *columns[:3].astype(int), *columns[3:5], signals={"c": columns[5]}, start=0, **options
    )


@pytest.mark.parametrize("seed", range(4))
def test_an_average_whose_budget_makes_two_deep_traps_tie(seed):
    model = slippery_grid(seed, 16, 1e-3, average=True, constraints="c<=0.5")
    assert optimum(model).value == pytest.approx(highs(model, "average"), abs=1e-8)


def test_a_range_whose_upper_end_takes_astronomically_many_steps():
    model = slippery_grid(0, 14, 1e-3, ends=range(13, 183, 13), gamma=1, constraints="c<=0")
    moves, least = matrices(model)[1], np.zeros(196)
    for _ in range(300):
        least = -model.dynamics.pairs.max(-model.signals["c"] - moves @ least)
    for lowest, highest in (achievable(model, "c"), rlx.frontier(model, tolerance=0.1).achievable):
        assert lowest == pytest.approx(least[0]) and highest > 1e20
    with pytest.raises(rlx.Infeasible, match="c can range from"):
        optimum(model)


def check_saddle(seed, criterion):
    """Its totals are its policy's, and no nearby policy does better at its prices."""
    model, tau = graph_model(seed, criterion), 0.3
    try:
        optimum(model)
        point = saddle(model, tau, tau)
    except (NotSteppable, rlx.Infeasible, rlx.InputError):
        return False
    totals = densely(model, criterion, point.policy)
    assert totals == pytest.approx([point.value, *(point.slack + model.bounds)], abs=1e-8)
    assert point.multipliers == pytest.approx(np.maximum(-point.slack / tau, 0), abs=1e-7)
    step = rlx.run(model, Anchored(point), steps=1, eta=0.1, tau=tau)
    assert step["phi"][-1] < 1e-12
    return True


class Anchored(rlx.Method):
    """A step of RPG-PD from the saddle, which must stay there."""

    parameters = (*rlx.Method.parameters, rlx.Real("tau", ""), rlx.Real("tau_dual", ""))

    def __init__(self, point):
        self.point = point

    def init(self, model, p):
        return rlx.State(self.point.log_policy, self.point.multipliers)

    def step(self, state, at, p):
        signal = at.model.lagrangian_reward(state.multipliers)
        q = at.q(signal + p.tau * at.model.entropy_signal(state.log_policy))
        return state._replace(log_policy=state.log_policy + p.eta * q)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_saddles(criterion):
    assert sum(check_saddle(seed, criterion) for seed in range(40)) >= 5
