"""Steps, terminal values, durations and rates, in every form of model."""

import re

import numpy as np
import pandas as pd
import pytest

import rlx
from rlx.exploration.exploration import Exploration
from rlx.exploration.saving import reopen, save
from rlx.exploration.source import ModelSource
from rlx.solvers.problem.model import Objective

H, S, A = 4, 3, 2
RNG = np.random.default_rng(0)
P = RNG.dirichlet(np.ones(S), (H, S, A))
R, END = RNG.normal(size=(H, S, A)), RNG.normal(size=S)
BY_TRANSITION = RNG.normal(size=(H, S, A, S))
HEADER = "state,action,next_state,probability,reward"


def backward_induction(chances, rewards, values=END, gamma=0.9):
    for step in reversed(range(H)):
        values = (rewards[step] + gamma * chances[step] @ values).max(axis=1)
    return values[0]


def frame(array, names):
    places = np.indices(array.shape).reshape(array.ndim, -1)
    return pd.DataFrame(dict(zip(names.split(), [*places, array.ravel()], strict=True)))


def by_function(state, step):
    for action, target in np.ndindex(A, S):
        yield action, target, P[step, state, action, target], R[step, state, action]


QUESTION = {"horizon": H, "gamma": 0.9, "start": 0, "terminal_values": END}
MOVES = frame(P, "step state action next_state probability")
SHARED = frame(P[0], "state action next_state probability")
STEADY = np.stack([P[0]] * H)
REWARDS = frame(R, "step state action reward")
FORBIDDEN = np.where(np.arange(H * S * A).reshape(H, S, A) % 4 == 0, -np.inf, R)
WAYS = {
    "table": (lambda: rlx.load(MOVES.merge(REWARDS), **QUESTION), P, R),
    "two tables": (lambda: rlx.load(MOVES, rewards=REWARDS, **QUESTION), P, R),
    "shared transitions": (lambda: rlx.load(SHARED, rewards=REWARDS, **QUESTION), STEADY, R),
    "rewards by next state": (
        lambda: rlx.load(
            SHARED, rewards=frame(BY_TRANSITION, "step state action next_state r"), **QUESTION
        ),
        STEADY,
        (STEADY * BY_TRANSITION).sum(-1),
    ),
    "rewards by state": (
        lambda: rlx.load(SHARED, rewards=frame(R[..., 0], "step state reward"), **QUESTION),
        STEADY,
        R[..., :1],
    ),
    "a column for each action": (
        lambda: rlx.load(
            SHARED,
            rewards=REWARDS.pivot_table("reward", ["step", "state"], "action"),
            **QUESTION,
        ),
        STEADY,
        R,
    ),
    "edges": (
        lambda: rlx.from_edges(
            *MOVES.merge(REWARDS).iloc[:, 1:].T.to_numpy(), step=MOVES.step.to_numpy(), **QUESTION
        ),
        P,
        R,
    ),
    "function": (
        lambda: rlx.from_function(by_function, **QUESTION | {"terminal_values": END.__getitem__}),
        P,
        R,
    ),
    "HSAS": (lambda: rlx.from_arrays(P, R, layout="HSAS", **QUESTION), P, R),
    "HASS": (lambda: rlx.from_arrays(P.swapaxes(1, 2), R[0], **QUESTION), P, [R[0]] * H),
    "SAS,HSA": (lambda: rlx.from_arrays(P[0], R, **QUESTION), STEADY, R),
    "SAS,HSAS": (
        lambda: rlx.from_arrays(P[0], BY_TRANSITION, **QUESTION),
        STEADY,
        (STEADY * BY_TRANSITION).sum(-1),
    ),
    "forbidden at some steps": (
        lambda: rlx.from_arrays(P[0], FORBIDDEN, **QUESTION),
        STEADY,
        FORBIDDEN,
    ),
}


def exported(model, tmp_path, **question):
    rlx.write_model(model, tmp_path / "out.csv", overwrite=True)
    return rlx.load(tmp_path / "out.csv", **model.criterion.options, **question)


@pytest.mark.parametrize("way", WAYS)
def test_a_model_by_step_its_export_and_its_policy_agree_with_backward_induction(way, tmp_path):
    build, chances, rewards = WAYS[way]
    model, expected = build(), pytest.approx(backward_induction(chances, rewards))
    best = rlx.solve(model)
    assert best.value == expected
    again = exported(model, tmp_path)
    assert rlx.solve(again).value == expected
    assert rlx.evaluate(again, best.table()).value == expected


def test_rewards_by_step_do_not_copy_the_transitions():
    for way in ("shared transitions", "SAS,HSA"):
        assert WAYS[way][0]().dynamics.edges.total == S * A * S


def test_a_npz_holds_steps_and_terminal_values(tmp_path):
    np.savez(tmp_path / "m.npz", P=P, R=R, terminal_reward=END, start=0)
    model = rlx.load(tmp_path / "m.npz", horizon=H, gamma=0.9)
    assert rlx.solve(model).value == pytest.approx(backward_induction(P, R))


def test_an_empty_step_holds_where_there_is_no_other(read):
    model = read(f"{HEADER},step\na,go,a,1,1,\na,go,a,1,10,2\na,rest,a,1,5,0\n", horizon=4, gamma=1)
    assert rlx.solve(model).value == 5 + 1 + 10 + 1
    policy = pd.DataFrame({"state": "a", "action": ["go", "rest"], "step": [None, 0]})
    assert rlx.evaluate(model, policy).value == 17
    assert rlx.evaluate(model, {"a": "go"}).value == 13
    with pytest.raises(rlx.InputError, match="'a' at step 1 has no action 'rest'; it has go"):
        rlx.evaluate(model, policy.assign(step=[0, 1]))


def test_a_weighted_sum_follows_steps_and_terminal_values():
    costs = frame(R[:2] ** 2, "step state action cost")
    question = QUESTION | {"terminal_values": {"reward": END, "cost": 1 - END}}
    with pytest.warns(UserWarning, match="The cost is given up to step 1"):
        model = rlx.load(MOVES, rewards=[REWARDS, costs], maximize="2*reward - cost", **question)
    rewards = 2 * R - np.concatenate([R[:2] ** 2, 0 * R[2:]])
    assert rlx.solve(model).value == pytest.approx(backward_induction(P, rewards, 3 * END - 1))


FERRY = f"{HEADER}\nquay,go,island,0.5,-1\nquay,go,quay,0.5,-1\n"


@pytest.mark.parametrize(
    "values",
    [
        {"island": 12},
        {"reward": {"island": 12}},
        pd.Series({"island": 12}),
        [12, 0],
        [{"state": "island", "Value": 12}, {"state": "Total", "Value": 12}],
        pd.DataFrame({"state": ["island"], "terminal_reward": [12]}),
    ],
)
def test_every_form_of_terminal_values(read, values, tmp_path):
    model = read(FERRY, gamma=0.5, start="quay", terminal_values=values)
    assert rlx.solve(model).value == pytest.approx((-1 + 0.25 * 12) / 0.75)
    assert rlx.solve(exported(model, tmp_path)).value == pytest.approx(8 / 3)


QUEUE = """state,action,next_state,rate,reward,reward_rate,wear_rate
0,admit,1,2,5,0,0
1,admit,2,2,5,-2,1
1,admit,0,3,0,-2,1
1,refuse,0,3,0,-2,1
2,shut,2,0,7,-4,2
"""


def test_rates_follow_their_formula_and_read_back(read, tmp_path):
    model, beta = read(QUEUE, start=1), -np.log(0.9)
    admitting = np.linalg.solve(
        [[beta + 2, -2, 0], [-3, beta + 5, -2], [0, 0, beta]], [10, 10 - 2, -4]
    )
    for each in (model, exported(model, tmp_path)):
        assert rlx.evaluate(each, {1: "admit"}).value == pytest.approx(admitting[1])
    assert "1,admit,2,2,5,0,-2,1,1\n" in (tmp_path / "out.csv").read_text()
    ended = rlx.load(model, until=2)
    assert ended.timing.flows["wear"].tolist() == [0, 1, 1, 0]

    def queue(state):
        yield "go", 1 - state, 2 + state, 5, {"reward_rate": -state}

    by_function = rlx.from_function(queue, 0, rates=True, average=True)
    assert rlx.solve(by_function).value == pytest.approx((10 - 1 / 3) / (1 / 2 + 1 / 3))


def test_a_duration_may_have_another_heading_or_table(read, tmp_path):
    text = f"{HEADER},hours\nidle,short,idle,1,3,1\nidle,long,idle,1,8,4\n"
    times = pd.DataFrame({"state": "idle", "action": ["short", "long"], "Duration (h)": [1, 4]})
    for options in ({"columns": "duration=hours"}, {"rewards": times}):
        model = read(text, **options)
        assert rlx.solve(model).value == pytest.approx(30)
        assert rlx.solve(exported(model, tmp_path)).value == pytest.approx(30)


@pytest.mark.parametrize("unit", ["ns", "s"])
def test_a_time_span_is_not_read_in_nanoseconds(unit):
    spans = pd.to_timedelta([1], "h").as_unit(unit)
    table = pd.DataFrame({"s": [0], "to": 0, "p": 1, "r": 1, "duration": spans})
    with pytest.raises(rlx.InputError, match="give a time span as a number of hours"):
        rlx.load(table, average=True)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (f"{HEADER},step\na,go,a,1,1,0", {}, "needs horizon=H"),
        (f"{HEADER},step\na,go,a,1,1,1\na,go,a,1,1,2", {"horizon": 2}, "run from 1 to 2"),
        (f"{HEADER},step\na,go,a,1,1,0.5", {"horizon": 2}, "Line 2: a step must be a whole"),
        (f"{HEADER},step\na,go,a,1,1,all", {"horizon": 2}, "the step 'all' is no number"),
        (f"{HEADER},step\na,go,a,0.5,1,0", {"horizon": 1}, "at step 0, the probability sums"),
        (f"{HEADER},year\na,go,a,1,1,0\na,go,a,1,1,1", {}, "give columns='step=year'"),
        (f"{HEADER},duration\na,go,a,1,1,-1", {}, "the duration of going to 'a' is -1"),
        (f"{HEADER},terminal_reward\na,go,b,.5,1,9\na,go,a,.5,1,0", {}, "not its next state"),
        (QUEUE.replace("3,0,-2,1\n1", "3,0,0,1\n1"), {}, "the reward_rate differs"),
        (QUEUE.replace(",-2,", ",two,"), {}, "the reward_rate 'two' is no number"),
        (f"{HEADER},duration,reward_rate\na,go,a,1,1,2,3", {}, "only beside a rate"),
        (QUEUE.replace("wear_rate", "duration"), {}, "both rates and durations"),
        (QUEUE.replace("1,2,5", "1,-2,5"), {}, "the rate of going to '1' is -2"),
        (FERRY, {"terminal_values": {"iland": 1}}, "Did you mean 'island'"),
        (FERRY, {"terminal_values": {"resale": {"island": 1}}}, "Name each column after its"),
        (FERRY, {"terminal_values": [{"s": "island", "r": 1}] * 2}, "listed twice"),
        (FERRY, {"terminal_values": {"island": np.nan}}, "must be a number"),
    ],
)
def test_mistakes_are_named(read, text, options, message):
    with pytest.raises(rlx.InputError, match=re.escape(message)):
        read(text, **options)


def test_terminal_values_without_a_signal_follow_the_objective(read, tmp_path):
    text = f"{HEADER},cost,terminal_cost\na,go,a,1,1,10,7\n"
    model = read(text, gamma=1, horizon=2, terminal_values={"a": 100})
    for objective, value in (("cost", 127), ("2*reward - cost", 77), ("reward", 102)):
        model = rlx.load(model, maximize=objective)
        assert rlx.solve(model).value == value
    assert rlx.solve(model).totals == {"reward": 102, "cost": 27, "2*reward - cost": 177}
    (tmp_path / "ends.csv").write_text("state,value\na,100\n")
    ends = str(tmp_path / "ends.csv")
    source = ModelSource.open(str(tmp_path / "model.csv"), horizon=2, terminal_values=ends)
    save(Exploration.begin(source), tmp_path / "a.rlx")
    changed = reopen(tmp_path / "a.rlx").source.with_objective(Objective("cost", -1)).model
    assert rlx.solve(changed).totals == {"cost": 127, "reward": 2}


UNITS = """state,action,next_state,Rate (1/h),Cost (EUR),Cost rate (EUR/h),Lost sales
up,run,down,1,100,2,1
down,fix,up,4,0,50,0
"""


@pytest.mark.parametrize(
    ("objective", "value"),
    [("cost", 91.6), ("Cost (EUR) + 2*Lost sales", 93.2), ("cost - lost_sales", 90.8)],
)
def test_units_in_headings_do_not_split_a_signal(read, objective, value):
    model = read(UNITS, gamma=None, average=True, minimize=objective)
    assert rlx.solve(model).value == pytest.approx(value)


def test_a_function_may_give_its_step_a_default():
    def paying(state, step=0):
        yield "go", state, 1, step

    assert rlx.solve(rlx.from_function(paying, 0, horizon=4)).value == 6


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (UNITS.replace("Cost rate", "Upkeep"), {}, "would be paid at each jump"),
        (
            UNITS.replace("Rate (1/h)", "p").replace("4", "1").replace("Lost sales", "duration"),
            {},
            "only beside a rate",
        ),
        ("s,a,to,rate,cost_rate\nup,run,down,1,1\ndown,,,,10\n", {}, "and the rate 0"),
        ("s,to,rate,r,terminal_cost_rate\nup,down,1,1,\ndown,,,,10\n", {}, "would be paid once"),
        (UNITS, {"rewards": {"state": ["up"], "cost": [1]}}, "have a column 'cost'"),
        (FERRY, {"rewards": {"s": ["quay"] * 2, "year": [0, 1]}}, "call that column step"),
    ],
)
def test_a_column_is_not_taken_for_another_kind(read, text, options, message):
    with pytest.raises(rlx.InputError, match=message):
        read(text, **options)


def test_terminal_values_may_stand_only_beside_terminal_states(read):
    text = f"{HEADER},terminal_value\nquay,go,island,1,-1,\nisland,,,,,12\n"
    assert rlx.solve(read(text, gamma=1, start="quay")).value == 11
