import re
import sys
from types import SimpleNamespace

import pytest
from model_contents import by_pair, contents, successors

import rlx
from rlx.exploration.exploration import Exploration
from rlx.exploration.saving import reopen, save
from rlx.exploration.source import ModelSource

gymnasium = pytest.importorskip("gymnasium")


@pytest.mark.parametrize(
    ("name", "states", "terminal", "starts"),
    [("FrozenLake-v1", 16, 5, 1), ("CliffWalking-v1", 48, 1, 1), ("Taxi-v4", 500, 4, 300)],
)
def test_environments(name, states, terminal, starts, round_trip):
    model = rlx.load(f"gym:{name}", gamma=0.99)
    assert (model.dynamics.state_count, model.dynamics.terminal.sum()) == (states, terminal)
    assert (model.start > 0).sum() == starts
    assert contents(round_trip(model)) == contents(model)


def test_a_wrapper_that_would_make_the_table_untrue_is_refused():
    wrappers, lake = gymnasium.wrappers, gymnasium.make("FrozenLake-v1")
    watched = wrappers.FlattenObservation(wrappers.RecordEpisodeStatistics(lake))
    assert contents(rlx.from_gym(watched, gamma=0.9)) == contents(rlx.from_gym(lake, gamma=0.9))
    for changed in (
        wrappers.TransformReward(lake, lambda reward: 100 * reward),
        wrappers.TransformAction(lake, lambda action: 0, lake.action_space),
        wrappers.StickyAction(lake, 0.25),
    ):
        with pytest.raises(rlx.InputError, match=f"wrapper {type(changed).__name__}"):
            rlx.from_gym(wrappers.TimeLimit(changed, 10), gamma=0.9)


def test_a_reset_or_step_that_the_table_does_not_show_is_refused():
    lake = gymnasium.make("FrozenLake-v1").unwrapped

    class Elsewhere(gymnasium.Wrapper):
        def reset(self, **options):
            return 4, {}

    class Taxed(type(lake)):
        def step(self, action):
            return 0, -1, False, False, {}

    class Renamed(type(lake)):
        pass

    with pytest.raises(rlx.InputError, match="wrapper Elsewhere has its own reset"):
        rlx.from_gym(Elsewhere(lake), gamma=0.9)
    with pytest.raises(rlx.InputError, match="Taxed overrides the step of FrozenLakeEnv"):
        rlx.from_gym(Taxed(), gamma=0.9)
    expected = contents(rlx.from_gym(lake, gamma=0.9))
    assert contents(rlx.from_gym(Renamed(), gamma=0.9)) == expected
    assert contents(rlx.load(lake.P, gamma=0.9, start=0)) == expected


def test_parameters():
    assert rlx.load("gym:FrozenLake-v1:map_name=8x8", gamma=0.9).dynamics.state_count == 64
    model = rlx.load("gym:FrozenLake-v1:desc=SH/FG,is_slippery=False", gamma=0.9)
    assert successors(model)["0", "1"] == {"2": 1}
    assert model.dynamics.terminal.tolist() == [False, True, False, True]


def test_costs_by_rule_and_by_function():
    spec = "gym:FrozenLake-v1:cost.hole=tile:H,cost.listed=enter:5+7+11+12"
    model = rlx.load(spec, gamma=0.9, constraints=["hole<=0.05"])
    fell = rlx.from_gym(
        gymnasium.make("FrozenLake-v1"),
        gamma=0.9,
        costs={"hole": lambda state, action, target, reward, ended: ended and not reward},
    )
    assert by_pair(model, model.signals["hole"])["6", "1"] == pytest.approx(2 / 3)
    assert model.signals["hole"].tolist() == model.signals["listed"].tolist()
    assert model.signals["hole"].tolist() == fell.signals["hole"].tolist()
    cliff = rlx.load("gym:CliffWalking-v1:cost=reward:-100", gamma=0.9)
    assert (cliff.signals["cost"] == (cliff.reward == -100)).all()


def test_a_state_that_episodes_both_end_in_and_pass_through():
    table = {
        0: {0: [(1, 1, 5, True)], 1: [(1, 1, 0, False)]},
        1: {0: [(1, 0, 1, False)]},
    }
    model = rlx.from_gym(SimpleNamespace(P=table, initial_state_distrib=[1, 0]), gamma=0.9)
    assert successors(model) == {("0", "0"): {"2": 1}, ("0", "1"): {"1": 1}, ("1", "0"): {"0": 1}}


@pytest.mark.parametrize("spec", ["gym:planted:Env-v0", "gym:planted:x=1", "gym: planted"])
def test_an_id_imports_no_module(spec, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(rlx.InputError, match="Unknown environment"):
        rlx.load(spec, gamma=0.9)
    assert "planted" not in sys.modules


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("frozenlake", "Did you mean 'FrozenLake-v1'?"),
        ("CartPole-v1", "no transition table"),
        ("Taxi-v4:fickle_passenger=true", "fickle passenger"),
        ("FrozenLake-v1:slippery=no", "Did you mean 'is_slippery'?"),
        ("FrozenLake-v1:is_slippery=flase", "must be true or false"),
        ("FrozenLake-v1:map_name=5x5", "Gymnasium cannot make it"),
        ("FrozenLake-v1:desc=FF/FG", "Gymnasium cannot make it"),
        ("FrozenLake-v1:cost=tile:h", "No transition matches the cost 'tile:h'"),
        ("FrozenLake-v1:cost=H", "A cost looks like"),
        ("Taxi-v4:cost=tile:R", "no map with a tile for each state"),
    ],
)
def test_refusals(spec, message):
    with pytest.raises(rlx.InputError, match=re.escape(message)):
        rlx.load(f"gym:{spec}", gamma=0.9)


def test_without_gymnasium(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(rlx.InputError, match="gym extra"):
        rlx.load("gym:FrozenLake-v1", gamma=0.9)


def reopened_map(spec, tmp_path):
    source = ModelSource.open(spec, gamma=0.9)
    save(Exploration.begin(source), tmp_path / "a.rlx", overwrite=True)
    return source.model, reopen(tmp_path / "a.rlx").model.layout.map


@pytest.mark.parametrize(
    "spec", ["FrozenLake-v1:desc=SFF/FHG,is_slippery=false", "CliffWalking-v1", "Taxi-v4"]
)
def test_on_a_saved_map_each_arrow_points_where_its_action_leads(spec, tmp_path):
    model, places = reopened_map(f"gym:{spec}", tmp_path)
    height, width = len(places.tiles), len(places.tiles[0])
    steps = {"↑": (-1, 0), "↓": (1, 0), "←": (0, -1), "→": (0, 1)}
    for (state, action), (target,) in successors(model).items():
        cell = places.cell[int(state)]
        down, right = steps.get(places.moves[action].arrow, (0, 0))
        row, column = cell // width + down, cell % width + right
        walled = right and min(cell, cell + right) in places.walls
        if 0 <= row < height and 0 <= column < width and not walled:
            cell = row * width + column
        if places.legend.get("".join(places.tiles)[cell]) == "cliff":
            cell = "".join(places.tiles).index("S")
        assert places.cell[int(target)] == cell


def test_a_taxi_picks_its_passenger_up_at_the_named_stop(tmp_path):
    model, places = reopened_map("gym:Taxi-v4", tmp_path)
    names, passenger = places.coordinates["passenger"]
    pickups = [
        (int(state), int(target))
        for (state, action), (target,) in successors(model).items()
        if places.moves[action].name == "pick up" and target != state
    ]
    assert len(pickups) == 12
    for state, target in pickups:
        stop = places.legend["".join(places.tiles)[places.cell[state]]]
        assert (names[passenger[state]], names[passenger[target]]) == (stop, "in the taxi")


def test_an_added_terminal_state_is_off_the_map():
    model = rlx.load("gym:CliffWalking-v1", gamma=0.9, start="uniform")
    assert model.layout.map.cell.tolist() == [*range(48), -1]


def test_a_parameter_may_be_a_fraction():
    lakes = (rlx.load(f"gym:FrozenLake-v1:success_rate={it}", gamma=0.9) for it in ("3/4", "0.75"))
    assert next(lakes).dynamics.probability.tolist() == next(lakes).dynamics.probability.tolist()
