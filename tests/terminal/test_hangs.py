"""A user's method that never returns costs nothing but its own step."""

import pytest
from terminals import ESCAPE

from rlx.exploration.resuming import latest, resumable_explorations
from rlx.exploration.saving import reopen

METHOD = """
import queue, time
import rlx

class Hanging(rlx.Method):
    def step(self, state, at, p):
        if state.multipliers[0] > 10:
            {hang}
        return state._replace(multipliers=state.multipliers + 1)

def stubborn():
    while True:
        try:
            time.sleep(0.01)
        except BaseException:
            pass
"""
HANGS = {
    "loop": "while True: pass",
    "sleep": "time.sleep(1e6)",
    "slow": "time.sleep(3)",
    "block": "queue.Queue().get()",
    "stubborn": "stubborn()",
}
BUSY = "Busy in own.py, line"


@pytest.fixture
def hung(explorer, tmp_path):
    """At t = 10 with a pinned run, and busy with the next step of the current or the pinned one."""

    def start(kind, pinned=False):
        (tmp_path / "own.py").write_text(METHOD.format(hang=HANGS[kind]))
        rlx = explorer("--method", "own.py:Hanging")
        rlx.press("Nc", "t = 10 ", "Pinned")
        if pinned:
            rlx.press("mrpg-pd\r", "● rpg-pd")
        rlx.press("nnn", BUSY, "esc cancel")
        return rlx

    return start


def held_by(path):
    exploration = reopen(path)
    return [run.t for run in exploration.runs]


@pytest.mark.parametrize("kind", ["loop", "block", "stubborn"])
def test_escape_gives_the_exploration_back(hung, kind):
    rlx = hung(kind)
    rlx.press(ESCAPE, "Cancelled.", "t = 10 ")
    rlx.press(" ", BUSY)
    rlx.press(ESCAPE, "Cancelled.", "paused")
    rlx.press("x", "Unpin")
    rlx.press("\rmrpg-pd\r", "friction")
    rlx.press("n", "t = 11 ")
    rlx.send("q")
    assert rlx.status() == 0
    assert [10, 10] in map(held_by, resumable_explorations())


@pytest.mark.parametrize("kind", ["loop", "slow"])
def test_the_method_steps_again_once_its_call_has_ended(hung, kind):
    rlx = hung(kind)
    rlx.press(ESCAPE, "Cancelled.")
    rlx.press("b", "t = 9 ")


@pytest.mark.parametrize("kind", ["loop", "sleep"])
def test_saving_needs_no_escape_first(hung, tmp_path, kind):
    rlx = hung(kind, pinned=True)
    rlx.send("smine\rq")
    assert rlx.status() == 0
    assert held_by(tmp_path / "mine.rlx") == [10, 10]


@pytest.mark.parametrize(("kind", "ending"), [("loop", "q"), ("block", "q"), ("sleep", "hang up")])
def test_ending_keeps_all_runs(hung, kind, ending):
    rlx = hung(kind, pinned=True)
    rlx.send("q") if ending == "q" else rlx.hang_up()
    assert rlx.status() == (0 if ending == "q" else 129)
    assert held_by(latest()) == [10, 10]


def test_a_sweep_that_hangs_loses_nothing(explorer, tmp_path):
    (tmp_path / "own.py").write_text(METHOD.format(hang=HANGS["sleep"]))
    rlx = explorer("--method", "own.py:Hanging")
    rlx.press("N", "t = 10 ")
    rlx.press("44", "not run yet")
    rlx.send("bq")
    assert rlx.status() == 0
    assert held_by(latest()) in ([9], [10])
