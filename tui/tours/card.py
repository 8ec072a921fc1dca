"""The card that holds a stop's text, and the keys that lead through a tour."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rlx.tui.kit.canvas import Canvas, Line
from rlx.tui.kit.keys import Key
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.styles import ACCENT, MUTED, PLAIN, slot_marker, slot_style

if TYPE_CHECKING:
    from rlx.tui.tours.tour import Stop, Tour

TOUR_KEYS = (
    Key("enter", "The tour's next stop", "next_stop", (1,), "next", "Tour"),
    Key("backspace", "The tour's previous stop", "next_stop", (-1,), "previous", "Tour"),
    Key("escape", "Leave the tour", "end_tour", (), "leave", "Tour"),
)

_ALONE_WIDTH = 72
"""The width of the text at a stop that shows nothing else."""
_MARKERS = {slot_marker(slot): slot_style(slot) for slot in range(5)}
_STYLED = re.compile(r"([●■▲◆]|(?<=\()×(?=\))|^Predict:)")
"""× is a curve's marker only in brackets, since it also multiplies."""


class TourPosition(NamedTuple):
    tour: "Tour"
    number: int
    """The index of the stop, from 0."""

    @property
    def stop(self) -> "Stop":
        return self.tour.stops[self.number]


class Card(Pane):
    """Shows the current stop's text.

    It is as tall as the tour's longest text, so that the layout stays put from stop to stop. At a
    stop that shows nothing else, it fills the space of the panes too.
    """

    SCOPED_CSS = False
    DEFAULT_CSS = """
    Card { height: 3; display: none; }
    .text-alone > #status { display: none; }
    """

    def __init__(self, go_on: Callable[[], None]) -> None:
        super().__init__(id="card")
        self.position: TourPosition | None = None
        self._is_alone, self._go_on = False, go_on

    def set_position(self, position: TourPosition | None, is_alone: bool = False) -> None:
        self.position, self.display, self._is_alone = position, position is not None, is_alone
        if self.is_attached:
            self.screen.set_class(is_alone, "text-alone")
            self.on_resize()
        self.redraw()

    def on_mount(self) -> None:
        self.set_position(self.position, self._is_alone)

    def on_resize(self) -> None:
        if self._is_alone:
            self.set_height("1fr")
        elif self.position is not None:
            width = self.app.size.width - 4
            stops = [stop for stop in self.position.tour.stops if stop.scene is not None]
            self.set_height(max(len(stop.lines(width)) for stop in stops) + 2)

    def draw(self, canvas: Canvas) -> None:
        if self.position is None:
            return
        (tour, number), stop = self.position, self.position.stop
        action = "finish" if number == len(tour.stops) - 1 else "reveal" if stop.asks else "go on"
        canvas.lit = True
        where = [(f"{tour.title}, {number + 1} of {len(tour.stops)}", MUTED)]
        body = canvas.framed(stop.heading, where, [("enter", ACCENT), (f" to {action}", MUTED)])
        lines: Sequence[str] = stop.lines(body.width)
        if self._is_alone:
            width = min(body.width, _ALONE_WIDTH)
            lines = stop.lines(width, spaced=True)
            body = body.part((body.width - width) // 2, max(0, body.height - len(lines)) // 2)
        body.write_lines(map(_styled, lines))
        self.clickable(canvas, lambda column, row: self._go_on())


def _styled(line: str) -> Line:
    """A curve's marker gets the curve's colour, and a request for a prediction stands out."""
    pieces = enumerate(_STYLED.split(line))
    return [(piece, _MARKERS.get(piece, ACCENT) if index % 2 else PLAIN) for index, piece in pieces]
