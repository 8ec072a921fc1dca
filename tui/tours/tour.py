"""The types of a tour: a sequence of stops, each with a text and usually a scene.

A scene is a complete, working state of the screen, so the user can take over at any stop.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rlx.exploration.exploration import Exploration
from rlx.export.chart import Chart
from rlx.solvers.support.errors import unknown_name
from rlx.solvers.support.parameters import Values
from rlx.solvers.theory.columns import BUILT_IN
from rlx.tui.lab.prose import prose_lines

if TYPE_CHECKING:
    from rlx.tui.lab.settings import Settings


@dataclass(frozen=True)
class Scene:
    """What a stop shows: a view at step `t`, or only some of that view."""

    t: int
    view: str
    panes: tuple[str, ...] | None
    """The ids of the panes that are shown; None is the whole view."""
    chart: int | None
    """The index of the one chart that is shown, if the stop names one."""


@dataclass(frozen=True)
class RunScene(Scene):
    """A scene of the explorer. `exploration` may not yet have come to step `t`."""

    exploration: Exploration
    view_settings: Values
    state: int


@dataclass(frozen=True)
class LabScene(Scene):
    settings: "Settings"
    parts: tuple[str, ...]
    """The parts of the experiment's description that are lit."""


@dataclass(frozen=True)
class Stop:
    heading: str
    text: str
    scene: Callable[[], Scene] | None
    """Builds the scene anew, or is None for text alone. Its errors name the file and line."""
    asks: bool = False
    """Whether the text asks for a prediction, which the next stop answers."""

    def lines(self, width: int, spaced: bool = False) -> list[str]:
        """The text in lines, with blank ones between its paragraphs if `spaced`."""
        return prose_lines(self.text.replace("\n", "\n\n") if spaced else self.text, width)


@dataclass(frozen=True)
class Tour:
    title: str
    summary: str
    stops: tuple[Stop, ...]


def chart_index(charts: Sequence[Chart], name: str) -> int:
    """The chart that `name` means: its title, the start of that, or the field that it draws."""
    wanted = (BUILT_IN[name].title if name in BUILT_IN else name).casefold()
    titles = [chart.title.casefold() for chart in charts]
    found = [i for i, title in enumerate(titles) if title.partition(":")[0] == wanted]
    found += [i for i, title in enumerate(titles) if title.startswith(wanted)]
    if not found:
        raise unknown_name("chart", name, (chart.title for chart in charts))
    return found[0]
