from driving import drive
from textual.geometry import Region

from rlx.tui.app import ExplorerApp


def test_a_panes_change_is_shown_though_another_part_of_the_screen_is_refreshed_too(monkeypatch):
    async def script(pilot):
        page, rows = pilot.app.page, set()

        def display(screen, update):
            rows.update(y for y, _, _ in getattr(update, "spans", ()))

        monkeypatch.setattr(pilot.app, "_display", display)
        status = page.query_one("#status")
        status.show(lambda canvas: canvas.write(0, 0, "changed"))
        page._dirty_widgets.add(status)
        page.refresh(Region(0, 0, 5, 1))
        page._on_timer_update()
        return set(rows)

    assert drive(ExplorerApp(), script) == {0, 22}
