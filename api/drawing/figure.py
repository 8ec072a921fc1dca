"""A picture as a figure. Matplotlib is loaded only once one is drawn."""

from dataclasses import replace
from typing import TYPE_CHECKING

from rlx.drawing.arrangements import Arrangement, best_arrangement
from rlx.drawing.picture import PolicyPicture
from rlx.export.figure import check_matplotlib

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure_of(picture: PolicyPicture, title: str) -> "Figure":
    """On paper a chain is a line, a tree is a graph, and a list is whatever suits the model."""
    check_matplotlib()
    from rlx.drawing.paper import page_of

    arrangement = (
        best_arrangement(picture.model)
        if picture.arrangement.kind == "list"
        else picture.arrangement
    )
    return page_of(
        replace(
            picture,
            arrangement=Arrangement("line", (0,)) if arrangement.kind == "chain" else arrangement,
        ),
        title,
    )
