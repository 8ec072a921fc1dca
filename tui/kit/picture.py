"""The widget that all panes are: it draws on a canvas and repaints only the cells that changed."""

from collections.abc import Callable
from typing import ClassVar

from rich.style import Style
from textual.geometry import Offset, Region, Size
from textual.strip import Strip
from textual.widget import Widget

from rlx.tui.kit.canvas import Canvas, Row, strip_of

Drawing = Callable[[Canvas], None]

LEAST_WIDTH, LEAST_HEIGHT = 64, 18


def is_too_small(window: Size) -> bool:
    return window.width < LEAST_WIDTH or window.height < LEAST_HEIGHT


class Picture(Widget):
    """Give it a drawing with `show`, or override `draw` and call `redraw`.

    A drawing need not cope with a window that is too small, since it is not asked to.
    """

    ALLOW_SELECT = False
    ANY_WINDOW: ClassVar[bool] = False

    def __init__(self, drawing: Drawing | None = None, id: str | None = None, classes: str = ""):
        super().__init__(id=id, classes=classes)
        self._drawing = drawing
        self._rows: list[Row] = []
        self._targets: list[tuple[Region, Callable[[int, int], None]]] = []
        self._put_off = False

    def draw(self, canvas: Canvas) -> None:
        if self._drawing is not None:
            self._drawing(canvas)

    def show(self, drawing: Drawing) -> None:
        self._drawing = drawing
        self.redraw()

    def clickable(self, part: Canvas, action: Callable[[int, int], None]) -> None:
        """While drawing: have a click on `part` call `action` with its place in the part."""
        self._targets.append((Region(part.left, part.top, part.width, part.height), action))

    def redraw(self) -> None:
        if not self.is_attached or not self.size.area:
            return
        canvas = Canvas(*self.size, getattr(self.app, "glyphs", "braille"))
        self._targets = []
        self._put_off = is_too_small(self.screen._compositor.size) and not self.ANY_WINDOW
        if not self._put_off:
            self.draw(canvas)
        before, self._rows = self._rows, canvas.rows()
        if len(before) != canvas.height or len(before[0][0]) != canvas.width:
            self.refresh()
            return
        for y, (old, new) in enumerate(zip(before, self._rows, strict=True)):
            if old != new:
                pairs = zip(zip(*old, strict=True), zip(*new, strict=True), strict=True)
                changed = [x for x, (was, now) in enumerate(pairs) if was != now]
                self.refresh(Region(changed[0], y, changed[-1] - changed[0] + 1, 1))

    def render_line(self, y: int) -> Strip:
        row = strip_of(self._rows[y] if y < len(self._rows) else ([], []))
        return row.adjust_cell_length(self.size.width, Style())

    def on_mount(self) -> None:
        self.screen.screen_layout_refresh_signal.subscribe(self, self._catch_up)

    def _catch_up(self, _: object) -> None:
        """The window may have grown without this picture changing its size."""
        if self._put_off:
            self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def on_show(self) -> None:
        self.redraw()

    def click(self, place: Offset) -> None:
        """`place` is on the screen."""
        x, y = place - self.content_region.offset
        for region, action in reversed(self._targets):
            if region.contains(x, y):
                action(x - region.x, y - region.y)
                return


class Control(Picture, can_focus=True):
    """A picture that gets the first look at keys while it has the focus."""

    @property
    def active(self) -> bool:
        return self.screen.focused is self

    def press(self, key: str, text: str) -> bool:
        """Act on a key, whose printable or pasted text is `text`; False passes it on."""
        return False

    def hints(self) -> tuple[tuple[str, str], ...]:
        """Keys and what they do, for the footer."""
        return ()

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()
