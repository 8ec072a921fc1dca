"""Built-ins, the pane and saved files under each criterion."""

import shlex

import numpy as np
import pytest
from driving import field, text_after, to_field, typed

import rlx
from rlx.cli.model_options import load_options
from rlx.cli.parsing import parse
from rlx.exploration.exploration import Exploration
from rlx.exploration.saving import reopen, save
from rlx.exploration.source import ModelSource
from rlx.solvers.methods import METHODS
from rlx.solvers.running.config import RunConfig
from rlx.tui.app import ExplorerApp

STEPS = np.arange(4000)
WEIGHTS = [
    ({"gamma": 0.8}, 0.8**STEPS),
    ({"horizon": 1}, STEPS < 1),
    ({"horizon": 12}, STEPS < 12),
    ({"horizon": 11, "gamma": 0.9}, 0.9**STEPS * (STEPS < 11)),
    ({"average": True}, np.full(len(STEPS), 1 / len(STEPS))),
]


@pytest.mark.parametrize(("criterion", "weights"), WEIGHTS)
def test_built_ins_keep_their_share(criterion, weights):
    assert rlx.load("chain", **criterion).constraints[0].budget == pytest.approx(
        0.4 * weights.sum()
    )
    at_leaves = weights[3::4].sum()
    assert rlx.load("tree", **criterion).constraints[0].budget == pytest.approx(0.25 * at_leaves)


def test_under_a_total_each_step_brings_its_share():
    with pytest.raises(rlx.InputError, match=r"chain never ends.*until="):
        rlx.load("chain", gamma=1)
    model = rlx.load("chain:length=3", gamma=1, until=2)
    (budget,) = model.constraints
    assert (budget.sense, budget.budget) == ("<=", 0)
    assert model.signals[budget.signal] == pytest.approx([-0.4, 0.6, -0.4, 0.6, 0])
    own = rlx.load("chain", gamma=1, until=5, constraints="effort<=9")
    assert list(map(str, own.constraints)) == ["effort<=9"]


def test_a_horizon_is_discounted_only_if_the_user_says_so(tmp_path):
    np.savez(tmp_path / "m.npz", P=[np.eye(2)], R=[1, 2], gamma=0.5)
    assert rlx.load(tmp_path / "m.npz", horizon=3).gamma == rlx.load("bandit", horizon=3).gamma == 1
    assert ModelSource.open("chain:gamma=0.9", horizon=3).model.gamma == 0.9


@pytest.mark.parametrize("spec", ["chain", "m.csv"])
@pytest.mark.parametrize("criterion", [{"horizon": 4, "gamma": 0.9}, {"average": True}])
def test_a_saved_file_and_its_command_keep_the_criterion(spec, criterion, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rlx.write_model(rlx.load("chain"), "m.csv")
    source = ModelSource.open(spec, gamma=0.5).with_criterion(criterion)
    save(Exploration.begin(source, RunConfig(METHODS["rpg-pd"], {"eta": 0.1})), "a.rlx")
    saved = reopen("a.rlx")
    _, arguments = parse(shlex.split(saved.command())[1:])
    for model in (saved.model, rlx.load(arguments.model, **load_options(arguments))):
        assert model.criterion.options == criterion
        assert model.constraints == rlx.load(spec, **criterion).constraints


def test_the_pane_changes_the_criterion():
    app = ExplorerApp()
    choice = "p", to_field("criterion"), "enter", typed("horizon"), "enter", "escape"
    text_after(app, *choice, *field("horizon", "10"))
    model = app.page.edits.exploration.model
    assert (model.criterion.stages, str(model.constraints[0])) == (10, "effort<=4")
