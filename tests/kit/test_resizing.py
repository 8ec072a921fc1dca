"""No pane is drawn with the layout that was meant for the window's size before."""

import asyncio

import pytest
from driving import LARGE, drive, press, resize_event, screen_text, send

from rlx.tui.app import ExplorerApp
from rlx.tui.kit.pane import Pane

OFFLINE = ["l", ["down"] * 3, "enter"]


@pytest.mark.parametrize(
    ("keys", "behind_help"), [(["1"], False), (["4"], True), (OFFLINE, False), (OFFLINE, True)]
)
def test_shrinking_a_wide_window_squeezes_no_pane(keys, behind_help, monkeypatch):
    widths, draw = set(), Pane.draw

    def measured(picture, canvas):
        widths.add(canvas.width)
        draw(picture, canvas)

    async def script(pilot):
        await press(pilot, *keys, *["?"] * behind_help)
        monkeypatch.setattr(Pane, "draw", measured)
        await send(pilot.app, resize_event(pilot.app, 64, 24))
        while pilot.app.screen.size.width != 64 and pilot.app.return_code is None:
            await asyncio.sleep(0.01)
        await press(pilot, *["escape"] * behind_help)
        return screen_text(pilot.app)

    text = drive(ExplorerApp(), script, LARGE)
    assert ("offline" if keys == OFFLINE else "t = 0 ") in text
    assert min(widths) >= 38
