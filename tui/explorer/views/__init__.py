"""The explorer's four places (its numbered tabs) and their views, each imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rlx.tui.explorer.views.view import View


class ViewEntry(NamedTuple):
    title: str
    """The view's `TITLE`, by which tours name it."""
    tab: str
    path: str
    """`module:Class`, under `rlx.tui.explorer`."""


PLACES = {
    "Run": (
        ViewEntry("Run", "Overview", "views.run:RunView"),
        ViewEntry("Inspect", "One step", "views.run:InspectView"),
        ViewEntry("Proof", "Proof", "views.proof:ProofView"),
    ),
    "Problem": (ViewEntry("Model", "Model", "views.model:ModelView"),),
    "Answer": (
        ViewEntry("Answer", "Optimum", "views.answer:AnswerView"),
        ViewEntry("Frontier", "Frontier", "views.frontier:FrontierView"),
        ViewEntry("Episode", "Episodes", "views.episode:EpisodeView"),
        ViewEntry("Vary", "What if", "answer.vary:VaryView"),
    ),
    "Compare": (
        ViewEntry("Compare", "Pinned runs", "views.compare:CompareView"),
        ViewEntry("Sweep", "Sweep", "views.sweep:SweepView"),
    ),
}
_ENTRIES = {entry.title: entry for entries in PLACES.values() for entry in entries}
TITLES = tuple(_ENTRIES)


def view_class(title: str) -> "type[View]":
    module, _, name = _ENTRIES[title].path.partition(":")
    found: type[View] = getattr(import_module(f"rlx.tui.explorer.{module}"), name)
    return found


def place_of(title: str) -> str:
    return next(place for place, entries in PLACES.items() if _ENTRIES[title] in entries)
