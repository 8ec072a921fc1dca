import numpy as np
import own_methods
import pytest
from driving import LARGE, drive, press, screen_text, text_after, to_field, typed

import rlx
from rlx.running import run_config
from rlx.solvers.theory.inspection import inspection
from rlx.tui.app import ExplorerApp, Opening


def test_the_pane_sets_up_a_run_that_learns(tmp_path):
    np.save(tmp_path / "phi.npy", np.ones((12, 1)))

    async def script(pilot):
        await press(pilot, "p")
        for name, keys in (
            ("feedback", ["left"]),
            ("samples", ["right"]),
            ("seed", ["7", "enter"]),
            ("initial", ["right"]),
            ("features", ["enter", "ctrl+u", typed(f"{tmp_path}/phi.npy"), "enter"]),
            ("features", ["right", "right"]),
            ("d", ["left"]),
            ("eta", [typed("0.5/t^0.5"), "enter"]),
        ):
            await press(pilot, to_field(name))
            await press(pilot, *keys)
        await press(pilot, "escape", "N")
        for view in "1143":
            await press(pilot, view)
        return pilot.app.page.edits.exploration

    exploration = drive(ExplorerApp(), script)
    options = {"samples": 2, "seed": 7, "initial": "random", "features": "random:d=4"}
    same = rlx.run("chain", feedback="episodes", eta="0.5/t^0.5", steps=10, **options)
    assert exploration.current.row["value"] == same["value"][-1]


@pytest.mark.parametrize("feedback", ["rollouts", "generative", "episodes"])
def test_the_inspector_shows_the_estimate_that_the_method_followed(feedback):
    config = run_config("rpg-pd", feedback=feedback, features="groups", eta=0.5, tau="0.3/t")
    app = ExplorerApp(Opening(config=config, steps=4))
    text = text_after(app, "1", size=(200, 45))
    assert all(
        word in text for word in ("estimate", "fit", "tried", "The fit misses", "estimated as")
    )
    timeline = app.page.edits.exploration.current
    step, found = timeline.step, inspection(timeline.phase, timeline.step)
    moved = timeline.run.model.problem.pairs.log_softmax(step.loop.state.log_policy + found.fit / 2)
    assert step.following.state.log_policy == pytest.approx(moved)
    assert found.tried.sum() == step.samples_after


def test_under_a_horizon_the_inspector_moves_through_its_steps():
    config = run_config("npg-pd", eta=1)

    async def script(pilot):
        await press(pilot, "1", ">")
        second = screen_text(pilot.app)
        await press(pilot, "<", "<")
        return second, screen_text(pilot.app)

    second, last = drive(ExplorerApp(Opening("chain", {"horizon": 4}, config)), script, LARGE)
    assert "at step 1 of 0–3" in second and "at step 3 of 0–3" in last
    # At the last step, Q_r is the reward of state 0 alone.
    assert next(line for line in last.splitlines() if " right " in line and "0.5" in line).split(
        "right"
    )[1].split()[:2] == ["0.5", "0"]


def test_a_parameter_may_share_its_name_with_another_line_of_the_pane():
    async def script(pilot):
        # The Compare view's own accuracy is the first line.
        await press(pilot, "4", "p")
        await press(pilot, to_field("eta"))
        await press(pilot, "down")
        for value in ("0.3", "0.4"):
            await press(pilot, typed(value), "enter")
        await press(pilot, "escape")
        return screen_text(pilot.app), pilot.app.page.edits.exploration.current.phase.values

    text, values = drive(ExplorerApp(Opening(config=run_config(own_methods.Homonyms))), script)
    assert values["accuracy"] == 0.4 and "an error of 5%" in text
