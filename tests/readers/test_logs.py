"""Logs of observed transitions, in every form, and what can go wrong with them."""

import re

import numpy as np
import pandas as pd
import pytest
from model_contents import by_pair, contents, successors

import rlx

FULL = """episode,step,state,action,reward,next_state,done
7,0,ill,wait,0,ill,0
7,1,ill,treat,-1,weak,0
7,2,weak,wait,5,well,1
8,0,ill,treat,-3,ill,0
8,1,ill,treat,-2,weak,0
8,2,weak,wait,5,well,1
9,0,weak,wait,2,ill,0
9,1,ill,wait,0,dead,1
"""
FRAME = pd.DataFrame(
    [line.split(",") for line in FULL.split()[1:]], None, FULL.split()[0].split(",")
)
MOVES = {
    ("ill", "wait"): {"ill": 0.5, "dead": 0.5},
    ("ill", "treat"): {"ill": 1 / 3, "weak": 2 / 3},
    ("weak", "wait"): {"ill": 1 / 3, "well": 2 / 3},
}
ARRIVALS = pd.DataFrame(
    {"episode": ["7", "8", "9"], "step": ["3", "3", "2"], "state": ["well", "well", "dead"]}
)
VISITS = pd.concat([FRAME.iloc[:, :5], ARRIVALS]).sort_values(["episode", "step"])
ENDS = {"until": ["well", "dead"]}
DATES = [f"2024-0{1 + int(step)}-01 08:30" for step in FRAME.step]
FORMS = {
    "in full": (FRAME, {}),
    "shuffled": (FRAME.sample(frac=1, random_state=0), {}),
    "by date": (FRAME.drop(columns="step").assign(date=DATES)[::-1], {}),
    "without steps": (FRAME.drop(columns="step"), {}),
    "interleaved": (FRAME.sort_values("step", kind="stable").drop(columns="step"), {}),
    "ended by the user": (FRAME.drop(columns="done"), ENDS),
    "next state left out": (VISITS, ENDS),
    "next state left out, shuffled": (VISITS.sample(frac=1, random_state=0), ENDS),
    "done on arrival": (VISITS.assign(done=VISITS.action.isna()), {}),
    "an action on arrival": (VISITS.fillna({"action": "none", "reward": 0}), ENDS),
    "named episodes": (FRAME.rename(columns={"episode": "stay"}), {"columns": "episode=stay"}),
    "with a total": (pd.concat([FRAME, pd.DataFrame([{"episode": "Total", "reward": 6}])]), {}),
}


@pytest.fixture
def read_log(read):
    def load(table, **options):
        text = table if isinstance(table, str) else table.to_csv(index=False)
        return read(text, log=True, **options)

    return load


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_records(read_log, form):
    table, options = FORMS[form]
    for model in (read_log(table, **options), rlx.load(table, log=True, gamma=0.9, **options)):
        assert successors(model) == MOVES
        assert by_pair(model, model.reward) == pytest.approx(
            dict(zip(MOVES, [0, -2, 4], strict=True))
        )
        assert contents(model)["start"] == pytest.approx(
            {"dead": 0, "ill": 2 / 3, "weak": 1 / 3, "well": 0}
        )
        assert model.log.episode.tolist() == [0, 0, 0, 1, 1, 1, 2, 2]
        assert model.log.signals["reward"].tolist() == [0, -1, 5, -3, -2, 5, 2, 0]
        assert not model.signals


COUNTS = "state,action,next_state,count,reward\n" + "\n".join(
    f"{state},{action},{to},{round(6 * p)},1"
    for (state, action), row in MOVES.items()
    for to, p in row.items()
)
WIDE = """state,action,ill,weak,well,dead,reward
ill,wait,3,,,3,1
ill,treat,2,4,,,1
weak,wait,2,0,4,0,1
weak,treat,0,0,0,0,0
"""


def test_counts(read, read_log):
    for model in (read(COUNTS, **ENDS), read_log(WIDE, **ENDS)):
        assert successors(model) == MOVES
        assert (model.log.count.sum(), model.log.episode) == (18, None)


@pytest.mark.parametrize("table", [FRAME, COUNTS], ids=["episodes", "counts"])
def test_a_log_is_exported_as_a_log(read_log, table, tmp_path):
    model = read_log(table, terminal_values={"well": 3}, **ENDS)
    rlx.write_model(model, tmp_path / "out.csv")
    again = rlx.load(tmp_path / "out.csv", log=True, gamma=0.9)
    assert contents(again) == contents(model)
    assert again.log.target.tolist() == model.log.target.tolist()
    assert again.timing.terminal_values["reward"].tolist() == [0, 0, 0, 3]


def test_a_move_that_is_done_ends_even_if_its_state_goes_on(read_log):
    for text in (
        "episode,s,a,r,done\n1,a,go,0,0\n1,a,go,1,1",
        "s,a,r,sp,done\na,go,0,a,0\na,go,1,a,1",
    ):
        assert successors(read_log(text)) == {("a", "go"): {"a": 0.5, "(end)": 0.5}}


def test_cut_off_records_lose_their_last_moves(read_log):
    text = "episode,s,a,r,sp\n1,a,go,1,a\n1,a,go,1,b\n1,b,go,1,c\n2,a,go,1,a\n2,a,go,1,gone\n"
    with pytest.raises(rlx.MissingOption, match=r"never left: 'c' .*'gone'") as asked:
        read_log(text)
    assert (asked.value.option, asked.value.choices) == ("until", ("c", "gone"))
    with pytest.warns(UserWarning, match="2 of the moves were left out"):
        model = read_log(text, until="gone", censored=True)
    assert successors(model) == {("a", "go"): {"a": 2 / 3, "gone": 1 / 3}}


def test_a_last_action_without_a_result_is_left_out(read_log):
    with pytest.warns(UserWarning, match="last action of 2 of the episodes"):
        model = read_log("episode,s,a,r\n1,a,go,1\n1,b,go,2\n1,a,go,1\n2,b,go,2\n2,b,stop,3\n")
    assert successors(model) == {("a", "go"): {"b": 1}, ("b", "go"): {"a": 0.5, "b": 0.5}}


def test_several_columns_make_a_state(read_log, read):
    text = "id,age,ward,drug,r,next_age,next_ward\n1,9,icu,x,1,10,icu\n1,10,icu,x,1,9,icu\n"
    expected = {("(9, icu)", "x"): {"(10, icu)": 1}, ("(10, icu)", "x"): {"(9, icu)": 1}}
    for state in ("age+ward", ["age", "ward"]):
        model = read_log(text, columns={"state": state, "action": "drug", "episode": "id"})
        assert (successors(model), model.signals) == (expected, {})
    text = "age,ward,a,then,where,p\n9,icu,x,10,icu,1\n10,icu,x,9,icu,1\n"
    costs = pd.DataFrame({"ward": ["icu"], "age": [10], "reward": [4]})
    model = read(text, columns="state=age+ward,next_state=then+where", rewards=costs)
    assert (successors(model), model.reward.tolist()) == (expected, [0, 4])


def test_derived_signals_are_logged_too(read_log):
    model = read_log(FRAME, maximize="reward - 2*steps + well")
    assert model.log.signals[model.objective.name].tolist() == [-2, -3, 3, -5, -4, 3, 0, -2]


def test_a_long_log_is_counted_as_pandas_counts_it(read_log):
    rng = np.random.default_rng(0)
    names = np.array([*map(str, range(40)), "a, b", "a rather long name", "é" * 20])
    log = pd.DataFrame({"episode": np.arange(30_000) // 10, "state": rng.choice(names, 30_000)})
    log = log.assign(action=rng.choice(["x", "y"], len(log)), reward=rng.normal(size=len(log)))
    log.loc[9::10, ["action", "reward"]] = None
    model = read_log(log.assign(episode=log.episode.map("stay {}".format)))
    moves = log.assign(to=log.state.shift(-1)).dropna().groupby(["state", "action"])
    shares = {(*pair, to): p for pair, row in successors(model).items() for to, p in row.items()}
    assert shares == pytest.approx(moves.to.value_counts(normalize=True).to_dict())
    assert by_pair(model, model.reward) == pytest.approx(moves.reward.mean().to_dict())


NO_STEPS = FRAME.drop(columns="step")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FRAME.replace({"episode": {"8": "7"}}), "are the same step of episode '7'"),
        (NO_STEPS.replace({"episode": {"8": "7"}}), "Line 4 is done, but episode '7' goes on"),
        (NO_STEPS.drop(columns="done")[::-1], "If rows are missing or out of order"),
        (VISITS.sort_values("step", kind="stable").drop(columns="step"), "returns to episode '7'"),
        (VISITS.rename(columns={"step": "day"})[::-1], "give columns='step=day'"),
        (FRAME.iloc[:, [0, 2, 3, 4]].assign(seen=DATES)[::-1], "give columns='step=seen'"),
        (VISITS.drop(index=4), "goes from step 0 to step 2"),
        (FULL.replace("8,1,ill", "8,1,NA"), "Line 6: the state is empty"),
        (FULL.replace("8,1,ill,treat", "8,1,ill,"), "Line 6: the action is empty"),
        (FULL.replace("8,1,", ",1,"), "Line 6: the episode is empty"),
        (FULL.replace("8,1,", "8,,"), "Line 6: the step is empty"),
        (FULL.replace("9,0,weak", "9,0,Weak"), "Line 8: is the state 'Weak' meant to be 'weak'"),
        (FULL.replace("treat,-2", "Treat.,-2"), "is the action 'Treat.' meant to be 'treat'"),
        (FULL.replace("-2", ""), "Line 6: the reward is empty"),
        (FULL.replace("dead,1", "dead,2"), "done must be 0 or 1"),
        (VISITS.fillna({"reward": 100}), "shows no move that earned it"),
        ("episode,s,a,r\n1,a,go,0\n1,a,go,0\n1,a,go,9\n", "mark such rows in a done column"),
        (
            "episode,s,a,r\n" + "".join(f"{n},a,go,{n}\n{n},a,go,-99\n" for n in range(12)),
            "mark such rows in a done column",
        ),
        (VISITS.drop(columns="step").assign(episode=1), "If several episodes share that id"),
        ("s,a,r,sp\na,go,1,b\nb,go,2,a\n", "looks like a deterministic model"),
        ("s,a,r,sp,probability\na,go,1,a,1\n", "it is a model and not a log"),
        ("state,action,reward\na,go,1\n", "a log needs an episode column"),
        (COUNTS.replace("3,1", "0.5,1"), "a count must be a whole number"),
        (FRAME.assign(count=2), "both counts and episodes"),
        (WIDE, "The column 'well' may count the moves into a state"),
    ],
)
def test_hazards_are_named(read_log, table, message):
    with pytest.raises(rlx.InputError, match=re.escape(message)):
        read_log(table)


@pytest.mark.parametrize("text", [FULL, WIDE])
def test_without_the_option_a_log_is_not_guessed(read, text):
    with pytest.raises(rlx.InputError, match="give log=True"):
        read(text)
