import math

import own_methods
import pytest

import rlx
from rlx.running import run_config


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("0.3*0.99^t", lambda t: 0.3 * 0.99**t),
        (" 3e-1 * .99 ** t", lambda t: 0.3 * 0.99**t),
        ("0.9^t", lambda t: 0.9**t),
        ("0.5/t^0.5", lambda t: 0.5 / max(t, 1) ** 0.5),
        ("0.5/sqrt(t)", lambda t: 0.5 / max(t, 1) ** 0.5),
        ("0.5*t^-0.25", lambda t: 0.5 / max(t, 1) ** 0.25),
        ("1/t", lambda t: 1 / max(t, 1)),
        ("2/(t+10)", lambda t: 2 / (t + 10)),
        ("2/sqrt(1+t)", lambda t: 2 / (t + 1) ** 0.5),
        ("0.5/√t", lambda t: 0.5 / max(t, 1) ** 0.5),
        ("0.1*1.01^t", lambda t: 0.1 * 1.01**t),
        ("max(0.05, 0.5 - t/10)", lambda t: max(0.05, 0.5 - t / 10)),
        ("tau/log(t+2)", lambda t: 0.1 / math.log(t + 2)),
    ],
)
def test_a_schedule_is_the_run_that_changes_at_every_step(text, formula):
    scheduled = rlx.run("tree", eta=text, tau=0.1, steps=12)
    changes = {t: {"eta": formula(t)} for t in range(1, 13)}
    stepped = rlx.run("tree", eta=formula(0), tau=0.1, steps=12, changes=changes)
    assert scheduled["value"] == pytest.approx(stepped["value"], abs=1e-12)
    assert rlx.run("tree", **scheduled.params)["phi"].tolist() == scheduled["phi"].tolist()


def test_a_decaying_tau_ends_at_the_true_optimum_and_is_measured_against_it():
    run = rlx.run("tree", eta=0.5, tau="0.3*0.995^t", steps=1200)
    assert run.params["tau_dual"] == "0.3*0.995^t"
    assert run["phi"][0] == rlx.run("tree", "npg-pd", steps=0)["phi"][0]
    assert run["error"][-1] < 0.1 * rlx.run("tree", eta=0.5, tau=0.3)["error"][-1]


def test_any_real_parameter_decays_and_stops_at_its_limit():
    seen = []

    class Watching(own_methods.Plain):
        parameters = (*own_methods.Plain.parameters, rlx.Real("heat", "", 1.0, low=0.3))

        def step(self, state, at, p):
            seen.append((p.heat, *p.eta_dual, p.eta > 0))
            return state

    rlx.run("bandit", Watching, steps=2, heat="0.5^t", eta_dual="[2, 4]/t", eta="1e-300*1e-200^t")
    assert seen == [(1, 2, 4, True), (0.5, 2, 4, True), (0.3, 1, 2, True)]
    assert rlx.run("chain", feedback="episodes", bonus="1/t", steps=3).params["bonus"] == "1/t"


def test_a_sweep_takes_schedules_among_numbers():
    taus = [0.1, "0.1*0.9^t"]
    swept = rlx.sweep("chain", eta=0.1, tau=taus, steps=20)["phi"]
    assert swept.tolist() == [rlx.run("chain", eta=0.1, tau=x, steps=20)["phi"][-1] for x in taus]


def test_a_nudge_moves_the_start():
    eta = run_config("npg-pd").parameters[0]
    nudged = [eta.nudge(eta.parse(text), 1) for text in ("0.5/t^0.5", "0.9^t")]
    assert nudged == ["0.7/t^0.5", "1.5*0.9^t"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0.1*t", "eta must be a number above 0"),
        ("0.1 t", "Cannot read the formula '0.1 t'"),
        ("speed/t", "Unknown name 'speed'"),
        ("sqrt(2.5-t)", "has no value at step 3"),
        ("-1/t", "eta must be a number above 0"),
        ("fast", "eta must be a number above 0"),
    ],
)
def test_what_is_no_schedule_is_refused(text, cause):
    with pytest.raises(rlx.InputError, match=cause):
        rlx.run("chain", eta=text)


def test_a_models_parameter_cannot_decay():
    with pytest.raises(rlx.InputError, match="slip must be"):
        rlx.load("chain:slip=0.1/t")
