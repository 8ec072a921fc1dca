from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dense_answers import CRITERIA, solved
from scipy import stats

import rlx
from rlx.exploration.exploration import Exploration
from rlx.exploration.saving import reopen, save
from rlx.exploration.source import ModelSource

LAKE = "gym:FrozenLake-v1:cost.hole=tile:H"
COIN = """state,action,next_state,probability,reward,steps
play,toss,play,0.7,-1,1
play,toss,play,0.2,3,1
play,toss,over,0.1,1,1
"""


@pytest.mark.parametrize("criterion", CRITERIA)
def test_means_agree_with_the_exact_totals(criterion):
    for best in solved(criterion)[: 8 if criterion == "average" else 25]:
        played = rlx.simulate(best.model, best, episodes=400 if criterion == "average" else 2000)
        assert played.sections(details=True) and played.charts()
        for name, exact in best.totals.items():
            found = played.totals[name]
            # A periodic chain's last lap is unfinished, and a rare episode may never be seen.
            assert not np.isfinite(exact) or abs(found["mean"] - exact) < 5 * found["error"] + 0.01
        if criterion != "average" and not played.chance_cut:
            assert played.chance_of_ending == pytest.approx(best.chance_of_ending, abs=0.05)


def test_a_hole_is_fallen_into_or_not(answer):
    lake = "gym:FrozenLake8x8-v1:cost.hole=tile:H --gamma 0.99 --constraint 'hole<=0.02'"
    found = answer(f"simulate {lake} --policy optimal --episodes 40000")
    hole = found["totals"]["hole"]
    assert found["discounted"] and hole["mean"] == pytest.approx(0.02, abs=4 * hole["error"])
    assert hole["chance_nonzero"] == pytest.approx(0.045, abs=0.004)
    assert hole["chance_nonzero"] == pytest.approx(1 - found["endings"]["63"])
    assert hole["chance_nonzero"] == pytest.approx(hole["undiscounted_mean"])
    assert 0 < hole["chance_past_budget"] <= hole["chance_nonzero"]


def test_a_draw_is_made_once_for_each_episode(answer):
    lake = f"{LAKE} --gamma 1 --constraint 'hole<=0.05'"
    answer(f"solve {lake} --policy draw.csv")
    found = answer(f"simulate {lake} --policy draw.csv --each each.csv")
    assert found["chance_of_ending"] == pytest.approx(17 / 60, abs=0.02)
    assert found["totals"]["reward"]["mean"] == pytest.approx(7 / 30, abs=0.02)
    assert found["chance_cut"] == 0 and set(pd.read_csv("each.csv").hole) == {0, 1}


def test_steps_to_the_same_state_keep_their_own_rewards(tmp_path):
    """Twenty tosses that cannot end the game: the wins are binomial."""
    rows = [(0, "toss", 0, 0.7, 0), (0, "toss", 0, 0.3, 1)]
    played = rlx.simulate(rlx.from_edges(*zip(*rows, strict=True), horizon=20), episodes=20_000)
    wins = stats.binom(20, 0.3)
    assert (
        stats.kstest(
            wins.cdf(played["reward"] - 1)
            + wins.pmf(played["reward"]) * np.random.default_rng(0).random(20_000),
            "uniform",
        ).pvalue
        > 0.001
    )
    assert [played.totals["reward"][x] for x in ("q25", "median", "q95")] == [5, 6, 9]
    (bars,) = played.chart("reward").series
    assert bars.y == pytest.approx(wins.pmf(bars.x), abs=0.01)


def test_the_spread_outlives_until_saving_and_export(tmp_path):
    def totals(model):
        return rlx.simulate(model, "uniform", episodes=300).episode_table()["hole"].tolist()

    source = ModelSource.open(LAKE, gamma=0.9, until=["4"])
    save(Exploration.begin(source), tmp_path / "lake.rlx")
    rlx.write_model(source.model, tmp_path / "lake.csv")
    assert totals(source.model) == totals(reopen(tmp_path / "lake.rlx").model)
    assert totals(source.model) == totals(rlx.load(tmp_path / "lake.csv", gamma=0.9))
    assert set(rlx.simulate(source.model, "uniform").played.sums[1]) == {0, 1}


def test_any_episode_can_be_walked_again(tmp_path, monkeypatch):
    (tmp_path / "coin.csv").write_text(COIN)
    model = rlx.load(tmp_path / "coin.csv", gamma=0.9, start="play")
    played = rlx.simulate(model, episodes=50, seed=3)
    for number, line in pd.DataFrame(played.episode_table()).iterrows():
        walk = pd.DataFrame(played.episode(number))
        assert len(walk) == line.steps == walk.steps.sum() and walk.next_state.iloc[-1] == "over"
        assert walk.reward @ 0.9**walk.step == pytest.approx(line.reward)
    monkeypatch.setattr("rlx.solvers.answer.episodes.GROUP", 7)
    assert (rlx.simulate(model, episodes=80, seed=3)["reward"][:50] == played["reward"]).all()
    assert (rlx.simulate(model, episodes=50, seed=4)["reward"] != played["reward"]).any()


def test_a_time_limit_cuts_episodes_and_says_so(command, answer):
    Path("coin.csv").write_text(COIN)
    line = "simulate coin.csv --gamma 1 --start play --time-limit 5"
    found = answer(line)
    assert found["chance_cut"] == pytest.approx(0.9**5, abs=0.02)
    assert found["totals"]["steps"]["max"] == 5
    assert "lack what would follow" in " ".join(command(line)[1].split())
    assert "no discount" in command(line)[1] and "discounted by" in command("simulate chain")[1]


def test_episodes_that_never_end_are_bounded():
    endless = rlx.from_edges([0], [0], [0], 1, [1], gamma=1)
    played = rlx.simulate(endless, "uniform", episodes=3)
    assert (played.chance_cut, played["reward"].tolist()) == (1, [played.time_limit] * 3)
    with pytest.raises(rlx.InputError, match="which is the limit"):
        rlx.simulate(endless, "uniform", episodes=10**6, time_limit=10**6)


def test_one_episode_that_starts_at_its_end(command):
    Path("coin.csv").write_text(COIN)
    status, out, _ = command("simulate coin.csv --gamma 1 --start over --episodes 1 --figure h.svg")
    assert status == 0 and "100% ended" in out and Path("h.svg").exists()


@pytest.mark.parametrize("option", ["--episodes 0", "--time-limit 0.5", "--seed x", "--each e.txt"])
def test_bad_input(command, option):
    status, out, err = command(f"simulate chain {option}")
    assert (status, out) == (2, "") and option.split()[1] in err
