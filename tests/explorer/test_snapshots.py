import pytest
from driving import SMALL, field, journey, typed

from rlx.exploration import timeline
from rlx.tui.app import ExplorerApp, Opening

COMPARED = ["c", "m", typed("npg"), "enter", "]", "]", "4"]
JOURNEYS = {
    "opening": ("chain", [], False),
    "chain": ("chain", ["]", "N", "left"], True),
    "changed": ("chain", ["N", "N", "p", "down", typed("0.3"), "enter", "N", "N"], True),
    "zoomed": ("chain", ["]", "z", "z", "z"], True),
    "grid": ("grid", ["N", "N", "down"], True),
    "one-step": ("tree", ["N", "1"], False),
    "proof": ("chain", ["]", "1", "1"], False),
    "compare": ("tree", COMPARED, True),
    "sweep": ("tree", ["4", "4", *field("steps", "30"), "tab", "up"], False),
    "help": ("chain", ["?"], False),
    "palette": ("chain", [":", typed("exp")], False),
}


@pytest.fixture(autouse=True)
def the_same_on_any_machine(monkeypatch):
    """Times are shown, but are no part of the layout that is compared."""
    monkeypatch.setattr(timeline, "thread_time", lambda: 0.0)


@pytest.mark.parametrize("size", [SMALL, (140, 42)], ids=["80x24", "140x42"])
@pytest.mark.parametrize("name", JOURNEYS)
def test_view(snap_compare, name, size):
    spec, keys, charts = JOURNEYS[name]
    assert snap_compare(
        ExplorerApp(Opening(spec)), terminal_size=size, run_before=journey(*keys, charts=charts)
    )
