"""The first minute, on a real terminal."""

import pytest
from terminals import LEFT, RIGHT, braille


@pytest.mark.parametrize("model", [[], ["tree"], ["chain:length=100000"]], ids=str)
def test_it_steps_rewinds_plays_and_quits(explorer, model):
    rlx = explorer(*model)
    rlx.press("n" + RIGHT + "n", "t = 3 ", "KL gap", "λ gap")
    rlx.press(LEFT, "t = 2 ")
    rlx.press(" ", "playing")
    rlx.until(lambda: rlx.t > 10 and braille(rlx.text) > 10)
    rlx.press(" ", "paused")
    rlx.press("r", "t = 0  paused")
    rlx.send("q")
    assert rlx.status() == 0
    rlx.check_restored()
