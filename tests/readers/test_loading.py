import os
import re
import shlex

import pytest
from model_contents import contents

import rlx
from rlx.cli.main import main

LOOP = "state,action,next_state,probability,reward\n0,0,0,1,1\n"


@pytest.fixture(autouse=True)
def in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loop.csv").write_text(LOOP)


def test_options_replace_a_built_ins_own():
    model = rlx.load("chain: length=4", gamma=0.5, start=3, constraints="effort<=1")
    assert (model.name, model.gamma, model.start_name) == ("chain: length=4", 0.5, "3")
    assert list(map(str, model.constraints)) == ["effort<=1"]


def test_a_model_keeps_what_is_not_given():
    model = rlx.load("chain")
    again = rlx.load(model, gamma=0.25)
    assert again.name == "chain"
    assert contents(again) == contents(model) | {"gamma": 0.25}


def test_a_built_in_wins_over_a_file_of_its_name(tmp_path):
    for name in ("chain", "mine"):
        (tmp_path / name).write_text(LOOP)
    sizes = [rlx.load(it, gamma=0.9).dynamics.state_count for it in ("chain", "./chain", "mine")]
    assert sizes[0] > 1
    assert sizes[1:] == [1, 1]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("chian:slip=0.2", {}, "Did you mean 'chain'?"),
        ("lop.csv", {}, "There is no file lop.csv. Did you mean loop.csv?"),
        ("chain.csv", {}, "There is no file chain.csv."),
        (".", {}, "it is a folder"),
        (os.devnull, {}, "not a regular file"),
        ("chain", {"outcome": 1}, "outcome= applies only to a table"),
        ("loop.csv", {"layout": "ASS"}, "layout= applies only to a .npz"),
        ("loop.csv", {"gamma": 0.9, "outcome": 1}, "no idoutcome column"),
        ("loop.csv", {"gamma": float("nan")}, "gamma must be"),
        ([[1.0]], {}, "arrays go to from_arrays"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(rlx.InputError, match=re.escape(message)):
        rlx.load(model, **options)


def test_export_prints_the_start_and_how_to_open_the_file(capsys):
    assert main(["export", "chain:length=4", "my chain.csv", "--start", "2"]) == 0
    printed = capsys.readouterr()
    assert printed.out == ""
    summary, _, command = printed.err.splitlines()
    assert summary == "chain:length=4: 4 states, 14 transitions, signals: effort, γ = 0.9, start: 2"
    _, file, _, gamma, _, constraint = shlex.split(command)
    reopened = rlx.load(file, gamma=gamma, constraints=[constraint])
    assert contents(reopened) == contents(rlx.load("chain:length=4", start=2))


def test_export_replaces_a_file_only_when_told_to(tmp_path, capsys):
    assert main(["export", "chain", "loop.csv"]) == 2
    assert "--force" in capsys.readouterr().err
    assert (tmp_path / "loop.csv").read_text() == LOOP
    assert main(["export", "chain", "loop.csv", "--force"]) == 0
    assert (tmp_path / "loop.csv").read_text().startswith("idstatefrom,idaction,idstateto,")
