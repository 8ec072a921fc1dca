"""Other people's models give the values that an LP solver and policy iteration agree on."""

import json

import pytest
from model_contents import contents
from shared_files import MODELS, needs_models

import rlx
from rlx.solvers.reference import optimum

pytestmark = needs_models

ANSWERS = json.loads((MODELS / "answers.json").read_text()) if MODELS.is_dir() else []


def name_of(entry):
    parts = [entry.get("file") or entry["gym"], entry.get("outcome"), *entry.get("constraints", ())]
    return " ".join(filter(None, parts))


@pytest.mark.parametrize("entry", ANSWERS, ids=name_of)
def test_answers(entry, round_trip):
    if "gym" in entry:
        pytest.importorskip("gymnasium")
    model = rlx.load(
        MODELS / entry["file"] if "file" in entry else f"gym:{entry['gym']}",
        **{key: entry[key] for key in ("gamma", "start", "outcome", "constraints") if key in entry},
    )
    assert model.dynamics.state_count == entry["states"]
    if entry.get("outcome", "0") == "0":
        assert contents(round_trip(model)) == contents(model)
    if entry.get("infeasible"):
        with pytest.raises(rlx.Infeasible) as refusal:
            optimum(model)
        for signal, ends in entry["achievable"].items():
            assert refusal.value.achievable[signal] == pytest.approx(ends, rel=1e-8)
        return
    best = optimum(model)
    assert best.value == pytest.approx(entry["value"], rel=1e-8)
    prices = [entry["multipliers"][each.signal] for each in model.constraints]
    assert list(best.multipliers) == pytest.approx(prices, rel=1e-6)
