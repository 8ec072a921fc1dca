"""Models with steps, terminal values, durations, rates and logs, each through the command."""

import json
import shlex
from pathlib import Path

import pytest

from rlx.cli.main import main

FOLDER = Path(__file__).parents[1] / "cases" / "decisions"
CASES = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(case["command"].split()[1:3]))
def test_the_known_answer(case, capsys, monkeypatch):
    monkeypatch.chdir(FOLDER)
    status = main([*shlex.split(case["command"]), "--format", "json"])
    printed = capsys.readouterr()
    assert status == 0, printed.err
    answer = json.loads(printed.out)
    if case["kind"] == "vary":
        assert [each["at"] for each in answer["switches"]] == pytest.approx([35.310345], abs=1e-4)
        assert answer["points"][-1]["value"] == pytest.approx(121.37931)
    elif case["kind"] == "logs":
        assert answer["fitted_value"] == pytest.approx(61.632653061)
    else:
        assert answer["value"] == pytest.approx(case["value"], rel=1e-8)
