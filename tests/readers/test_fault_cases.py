"""Small files that were once misread or refused, each through the command."""

import json
import shlex
from pathlib import Path

import pytest

from rlx.cli.main import main

FOLDER = Path(__file__).parents[1] / "cases" / "faults"
CASES = [
    case
    for case in json.loads((FOLDER / "cases.json").read_text())
    if case["kind"] in ("misread", "refused")
]
QUESTIONS = {
    "typo.csv": ["'godo'", "'good'"],
    "split_tuple_space.csv": ["'(0,1)'", "'(0, 1)'"],
    "split_tuple_numpy.csv": ["'(np.int64(0), np.int64(1))'", "'(0, 1)'"],
    "split_tuple_list.csv": ["'[0, 1]'", "'(0, 1)'"],
    "split_float_noise.csv": ["'0.30000000000000004'", "'0.3'"],
    "split_whole_beside_text.csv": ["'2.0'", "'2'"],
    "split_underscore.csv": ["'high stock'", "'high_stock'"],
    "split_accent.csv": ["'use'", "'usé'"],
    "wildcard_state.csv": ["'*'"],
    "graph_weight_label.graphml": ["'weight'"],
    "graph_weight_key.graphml": ["'weight'"],
    "outcome_by_pair.csv": ["Not every pair has the outcome '1'"],
    "outcome_as_description.csv": ["rename it"],
    "blank_repeats.csv": ["merged cell", "fill it down"],
    "matrix_blocks.csv": ["layout needed"],
    "exit_zero_probability.csv": ["keeps its reward"],
}
"""What the message must say, for the files that are a question for the user."""


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["command"].split()[1])
def test_the_right_value_or_a_clear_question(case, capsys, monkeypatch):
    monkeypatch.chdir(FOLDER)
    words = shlex.split(case["command"])
    status = main([*words, "--format", "json"])
    printed = capsys.readouterr()
    if words[1] in QUESTIONS:
        assert status == 2 and "exit 2" in case["right"]
        assert all(part in printed.err for part in QUESTIONS[words[1]]), printed.err
    else:
        assert status == 0, printed.err
        assert json.loads(printed.out)["value"] == pytest.approx(case["value"], rel=1e-8)


@pytest.mark.parametrize(
    "case",
    json.loads((FOLDER / "commands.json").read_text(encoding="utf-8")),
    ids=lambda case: "-".join([case["kind"], *case["command"].split()[:2]]),
)
def test_rare_events_and_spreadsheets(case, capsys, monkeypatch):
    """The values are from exact fractions, 900-digit arithmetic, HiGHS and Storm."""
    monkeypatch.chdir(FOLDER)
    words = shlex.split(case["command"])
    status = main([*words, "--format", "json"])
    printed = capsys.readouterr()
    assert status == (2 if "refusal" in case else 0), printed.err
    assert all(part in printed.err for part in case.get("refusal", ())), printed.err
    if "value" in case:
        assert json.loads(printed.out)["value"] == pytest.approx(case["value"], rel=1e-5)
    for signal, mean in case.get("mean", {}).items():
        total = json.loads(printed.out)["totals"][signal]
        assert abs(total["mean"] - mean) <= 4 * total["error"]
    if "prints" in case:
        assert main(words) == 0
        assert case["prints"] in capsys.readouterr().out
