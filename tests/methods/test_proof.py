import json
from pathlib import Path

import numpy as np
import pytest
from methods import dense_reference
from random_models import random_model

import rlx
from rlx.cli.main import main
from rlx.exploration.timeline import Timeline
from rlx.running import run_config
from rlx.solvers.methods import METHODS
from rlx.solvers.running.config import RunConfig
from rlx.solvers.theory import guarantees
from rlx.solvers.theory.proof import identities, is_covered
from rlx.solvers.tuning.needs import measured_needs
from rlx.solvers.tuning.presets import prepare
from rlx.tui.explorer.proof_text import proof_text, uncovered_text

TEXTBOOK = Path(__file__).parents[1] / "cases" / "textbook"
ROWS = json.loads((TEXTBOOK / "rpg-pd-rows.json").read_text())
CRITERIA = {
    "puterman_inventory.csv": {"start": "0", "horizon": 3, "constraints": "lost_sales<=0.25"},
    "russell_norvig_4x3.csv": {"start": "x1y1", "gamma": 1, "constraints": "pit<=0.01"},
    "tijms_maintenance.csv": {
        "start": "1",
        "average": True,
        "minimize": "cost",
        "constraints": "in_repair<=0.08",
    },
}


def random_timeline(seed):
    rng = np.random.default_rng(seed)
    constraints = seed % 4
    model = random_model(seed, constraints=constraints, gamma=rng.choice([0, 0.5, 0.9]))
    given = {"tau": 10 ** rng.uniform(-1.5, 0), "eta": 10 ** rng.uniform(-2, 0)}
    if seed % 3 == 1:
        given |= {"eta_dual": 10 ** rng.uniform(-2, 0), "tau_dual": rng.choice([0, 0.3])}
    if seed % 3 == 2 and constraints:
        given["eta_dual"] = tuple(10 ** rng.uniform(-2, 0, constraints))
    changes = {25: {"tau": 0.2}} if seed % 5 == 0 else {}
    return Timeline(prepare(model, RunConfig(METHODS["rpg-pd"], given, changes=changes)))


@pytest.mark.parametrize("seed", range(36))
def test_the_identities_and_every_shown_inequality_hold(seed):
    timeline, slop = random_timeline(seed), 1e-10
    best = rlx.solve(timeline.run.model).value
    for t in (0, 1, 2, 7, 24, 25, 26, 60, 150):
        timeline.seek(t)
        phase, step, row = timeline.phase, timeline.step, timeline.row
        primal, dual = identities(phase, step)
        assert abs(primal.residual) < slop
        assert abs(dual.residual) < slop
        assert min(primal.term + dual.term, dual.clipped, primal.error) >= -slop
        assert row["phi"] <= row["envelope"] + slop
        low, middle, high = guarantees.sandwich(phase, step)
        assert low - slop <= middle <= high + slop
        bounds = guarantees.regularisation_term(phase) + guarantees.stopping_term(phase, row["kl"])
        assert (np.append(best - row["value"], -row["slack"]) <= bounds + slop).all()
        theorem = guarantees.theorem(phase)
        first = timeline.history.summary().first["phi"][phase.start]
        assert theorem.broken or row["phi"] <= theorem.bound(t - phase.start, first)


def test_with_one_step_size_the_envelope_is_the_plain_recursion():
    timeline = Timeline(
        prepare(rlx.load("chain"), RunConfig(METHODS["rpg-pd"], {"eta": 0.05, "tau": 0.3}))
    )
    timeline.seek(0)
    expected = float(timeline.row["phi"])
    for t in range(1, 30):
        expected = 0.985 * expected + sum(
            x.error for x in identities(timeline.phase, timeline.step)
        )
        timeline.seek(t)
        assert timeline.row["envelope"] == pytest.approx(expected, rel=1e-12)


def test_the_theorem_names_what_does_not_hold():
    model = rlx.load("chain:share=0")
    config = RunConfig(METHODS["rpg-pd"], {"eta": 4, "tau": 0.3, "eta_dual": 0.1})
    broken = guarantees.theorem(prepare(model, config).phases[0]).broken
    assert broken == ("no policy has slack to spare (ξ = 0)", "η_λ differs from η", "ητ exceeds 1")


def test_the_measured_needs_are_those_of_a_real_run():
    needs = measured_needs(rlx.load("tree"), 0.02)
    trace = rlx.run("tree", steps=3000, eta=needs.eta, tau=needs.tau)
    error = np.maximum(np.abs(trace["value"] - 1.46635133864), -trace["slack"][:, 0])
    assert needs.reached
    assert np.flatnonzero(error > 0.02)[-1] + 1 == needs.steps


@pytest.mark.parametrize("case", ROWS, ids=lambda case: case["file"])
def test_rows_under_each_criterion_match_a_dense_implementation(case, capsys):
    main(["run", str(TEXTBOOK / case["file"]), *case["options"], "--steps=100", "--format=json"])
    rows = json.loads(capsys.readouterr().out)["rows"]
    for expected in case["rows"]:
        for field, value in expected.items():
            assert rows[expected["t"]][field] == pytest.approx(value, abs=1e-8), field


@pytest.mark.parametrize("case", ROWS, ids=lambda case: case["file"])
def test_the_stored_rows_are_what_a_dense_loop_makes(case):
    model = rlx.load(TEXTBOOK / case["file"], **CRITERIA[case["file"]])
    eta, tau = (float(case["options"][case["options"].index(x) + 1]) for x in ("--eta", "--tau"))
    made = list(dense_reference.undiscounted_rows(model, eta, tau, steps=100))
    for stored in case["rows"]:
        for field, value in stored.items():
            assert made[stored["t"]][field] == pytest.approx(value, abs=1e-8), field


@pytest.mark.parametrize("file", CRITERIA)
def test_the_identities_and_what_is_shown_hold_under_each_criterion(file):
    model, slop = rlx.load(TEXTBOOK / file, **CRITERIA[file]), 1e-10
    timeline = Timeline(prepare(model, RunConfig(METHODS["rpg-pd"], {"eta": 0.1, "tau": 0.05})))
    for t in (0, 1, 5, 40, 300):
        timeline.seek(t)
        phase, row = timeline.phase, timeline.row
        primal, dual = identities(phase, timeline.step)
        assert max(abs(primal.residual), abs(dual.residual), -primal.term - dual.term) < slop
        assert row["phi"] <= row["envelope"] + slop
        low, middle, high = guarantees.sandwich(phase, timeline.step)
        assert low - slop <= middle <= high + slop
        if guarantees.has_value_bounds(model):
            bounds = guarantees.regularisation_term(phase)
            bounds += guarantees.stopping_term(phase, row["kl"])
            assert (np.append(row["value_gap"], -row["slack"]) <= bounds).all()
    text = shown(proof_text(timeline, 0.1, measured_needs(model, 0.1)))
    assert "the envelope of that rule" in text
    assert "Published theorem" not in text


def shown(block):
    lines = ([line] if isinstance(line, str) else line for line in block(1000))
    return "\n".join("".join(x if isinstance(x, str) else x[0] for x in line) for line in lines)


def begun(**options):
    timeline = Timeline(prepare(rlx.load("chain"), run_config("rpg-pd", **options)))
    timeline.seek(3)
    return timeline


def test_the_theorem_comes_with_its_flaw_and_the_repair():
    text = shown(proof_text(begun(), 0.1, None))
    assert "bounds −log π by log A, which is false. Lemma 11 of arXiv:2303.02738" in text


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"feedback": "rollouts"}, "estimated from samples"),
        ({"features": "random:d=3"}, "a fit in the features"),
        ({"eta": "0.1/t^0.5"}, "a parameter decays"),
        ({"tau": 0}, "τ is 0"),
    ],
)
def test_a_run_outside_the_proof_is_told_why(options, reason):
    timeline = begun(**options)
    assert not is_covered(timeline.phase)
    assert reason in shown(uncovered_text(timeline))
