"""An error that rlx does not foresee is shown. It ends nothing, and the work can be resumed."""

import pytest
from driving import drive, press, screen_text

import rlx
from rlx.exploration import resuming
from rlx.exploration.resuming import latest, resumable_explorations
from rlx.solvers.methods import METHODS
from rlx.tui.app import ExplorerApp, Opening
from rlx.tui.explorer import screen, status
from rlx.tui.explorer.views.compare import CompareView
from rlx.tui.explorer.views.run import RunView
from rlx.tui.kit import charts
from rlx.tui.kit.charts import ChartGrid


def broken(*arguments, **options):
    raise ZeroDivisionError("planted")


def faulty_app(opening=None):
    app = ExplorerApp(opening)
    app.expects_faults = True
    return app


@pytest.mark.parametrize(
    ("owner", "name", "keys"),
    [
        (type(METHODS["rpg-pd"]), "step", ["N"]),
        (type(METHODS["rpg-pd"]), "step", ["space"]),
        (RunView, "observe", ["#"]),
        (screen, "status_wordings", ["#"]),
        (status, "table_lines", ["#"]),
        (ChartGrid, "set_charts", ["#"]),
        (charts, "draw_chart", ["#"]),
        (CompareView, "__init__", ["4"]),
    ],
)
def test_the_explorer_goes_on_and_keeps_its_run(owner, name, keys, monkeypatch):
    async def script(pilot):
        await press(pilot, "N")
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, broken)
            await press(pilot, *keys)
            while pilot.app.page.playing:
                await press(pilot)
            assert "ZeroDivisionError" in screen_text(pilot.app)
        await press(pilot, ["g", "2", "5", "enter"])
        return screen_text(pilot.app)

    app = faulty_app()
    assert "t = 25 " in drive(app, script)
    assert app.page.edits.exploration.current.row["kl"] == rlx.run("chain", steps=25)["kl"][-1]


def test_a_state_that_a_view_cannot_show_is_resumed_and_saved_again(monkeypatch):
    monkeypatch.setattr(RunView, "observe", broken)
    for t in (10, 20):
        app = faulty_app(Opening(str(latest()) if resumable_explorations() else "chain"))

        async def script(pilot, t=t):
            assert "ZeroDivisionError" in screen_text(pilot.app)
            await press(pilot, "N", "4")
            assert f"t = {t} " in screen_text(pilot.app)

        drive(app, script)
        assert app.keep(unasked=False) is None


def test_one_exploration_that_cannot_be_saved_does_not_cost_the_others(monkeypatch):
    save = resuming.save
    monkeypatch.setattr(resuming, "save", lambda it, to: (broken if it.t == 100 else save)(it, to))
    app = ExplorerApp()
    drive(app, lambda pilot: press(pilot, "]", "r", "N"))
    assert "planted" in app.keep(unasked=False)
    assert [path.stem[-4:] for path in resumable_explorations()] == ["-t10"]
