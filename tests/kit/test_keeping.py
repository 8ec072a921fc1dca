"""Whatever U could still bring back is among the explorations to resume."""

import pytest
from driving import text_after

from rlx.cli.commands.explore import offered_tours
from rlx.exploration import resuming
from rlx.exploration.exploration import Exploration
from rlx.exploration.saving import reopen
from rlx.exploration.source import ModelSource
from rlx.instances.builtin import FAMILIES
from rlx.tui.app import ExplorerApp, Opening

TOUR = ["t", [*"orbit"], "enter"]


@pytest.mark.parametrize(
    ("keys", "newest_first"),
    [
        ("r", []),
        ("Nr", [10]),
        ("NrrU", [10]),
        ("Nrnr", [1, 10]),
        ("Nrn", [1, 10]),
        ("NrnU", [10, 1]),
        ("Na", [10, 10]),
        ("ar", [0]),
        ([*"Nrn", *TOUR], [10, 1]),
        ([*TOUR, "escape", *"Nr"], [10]),
        (["N", *TOUR, "escape", *"nU"], [10, 1, 10]),
    ],
    ids=str,
)
def test_what_is_kept(keys, newest_first):
    app = ExplorerApp(Opening(tours=offered_tours))
    text_after(app, *keys)
    assert app.keep(unasked=False) is None
    assert [reopen(path).t for path in resuming.resumable_explorations()] == newest_first


def test_a_busy_launch_pushes_out_only_the_oldest_launch(monkeypatch):
    exploration = Exploration.begin(ModelSource.open("chain"))
    for launch in [*range(resuming.LAUNCHES), *["busy"] * 30]:
        monkeypatch.setattr(resuming, "_LAUNCH", launch)
        resuming.leave(exploration)
    kept = [path.name.split("-")[2] for path in resuming.resumable_explorations()]
    assert kept == ["busy"] * resuming.KEPT + [str(n) for n in range(resuming.LAUNCHES - 1, 0, -1)]


@pytest.mark.parametrize("name", FAMILIES)
def test_every_built_in_can_be_resumed(name):
    exploration = Exploration.begin(ModelSource.open(name))
    exploration.seek(2)
    resuming.leave(exploration)
    assert reopen(resuming.latest()).current.row["value"] == exploration.current.row["value"]
