"""The base widget of all panes. It draws on a canvas and repaints only the cells that changed."""

from collections.abc import Callable, Sequence

from textual import events, on
from textual.geometry import Offset, Region
from textual.strip import Strip
from textual.widget import Widget

from rlx.tui.kit.canvas import Canvas, Row, strip_of, wrapped
from rlx.tui.kit.failures import explained
from rlx.tui.kit.styles import BAD, MUTED

Drawing = Callable[[Canvas], None]


class Pane(Widget):
    """Give it a drawing with `show`, or override `draw` and call `redraw`."""

    def __init__(self, drawing: Drawing | None = None, id: str | None = None) -> None:
        super().__init__(id=id)
        self.emphasis: bool | None = None
        """True highlights the frame, False dims the whole pane, and None does neither."""
        self._height: int | str | None = None
        self._is_alone = False
        self._drawing = drawing
        self._rows: list[Row] = []
        self._targets: list[tuple[Region, Callable[[int, int], object]]] = []

    @property
    def active(self) -> bool:
        """Whether it has the focus."""
        return self.is_attached and self.screen.focused is self

    def set_height(self, height: int | str) -> None:
        """Unlike setting the style, this lays the screen out again only if the height changes."""
        if height != self._height:
            self._height = height
            self.set_alone(self._is_alone)

    def set_alone(self, is_alone: bool) -> None:
        """A pane that has the screen to itself fills it, whatever height it has set."""
        self._is_alone = is_alone
        if self._height is not None:
            self.styles.height = "1fr" if is_alone else self._height

    def draw(self, canvas: Canvas) -> None:
        if self._drawing is not None:
            self._drawing(canvas)

    def show(self, drawing: Drawing) -> None:
        self._drawing = drawing
        self.redraw()

    def clickable(self, part: Canvas, action: Callable[[int, int], object]) -> None:
        """While drawing: have a click on `part` call `action` with its place in the part."""
        self._targets.append((Region(part.left, part.top, part.width, part.height), action))

    @on(events.Focus)
    @on(events.Blur)
    def redraw(self) -> None:
        if not (self.is_attached and self._drawn_at_current_size):
            self._rows = []
            self.refresh()
            return
        before, self._rows = self._rows, self._drawn()
        for y, (old, new) in enumerate(zip(before, self._rows, strict=True)):
            if old != new:
                pairs = zip(zip(*old, strict=True), zip(*new, strict=True), strict=True)
                changed = [x for x, (was, now) in enumerate(pairs) if was != now]
                self.refresh(Region(changed[0], y, changed[-1] - changed[0] + 1, 1))

    def render_line(self, y: int) -> Strip:
        # Drawing here makes a new or resized pane complete in the first frame that shows it.
        if not self._drawn_at_current_size:
            self._rows = self._drawn()
        return strip_of(self._rows[y] if y < len(self._rows) else ([], []))

    def click(self, place: Offset) -> None:
        """Call the action of the clickable part at `place`, which is in screen coordinates."""
        x, y = place - self.content_region.offset
        for region, action in reversed(self._targets):
            if region.contains(x, y):
                action(x - region.x, y - region.y)
                return

    @property
    def _drawn_at_current_size(self) -> bool:
        """Whether the rows that were last drawn have the pane's present size."""
        return bool(self._rows) and self.size == (len(self._rows[0][0]), len(self._rows))

    def _drawn(self) -> list[Row]:
        glyphs, colours = getattr(self.app, "glyphs", "braille"), getattr(self.app, "colours", 0)
        canvas, self._targets = Canvas(*self.size, glyphs, colours), []
        canvas.lit = self.active or bool(self.emphasis)
        try:
            self.draw(canvas)
        except Exception as error:
            # A pane that cannot be drawn must not take the user's work with it.
            canvas, self._targets = Canvas(*self.size), []
            body = canvas.framed("This pane could not be drawn")
            body.write_lines(wrapped(explained(error), body.width, BAD))
        if self.emphasis is False and not self.active:
            canvas.restyle(MUTED)
        return canvas.rows()


class Control(Pane, can_focus=True):
    """A picture that gets the first look at keys while it has the focus."""

    @property
    def is_typing(self) -> bool:
        """Whether it takes every letter as text, so that the screen's keys do not work."""
        return False

    def focus_on_click(self) -> bool:
        return False  # `click` sets the focus, after it has found what is under the pointer.

    def click(self, place: Offset) -> None:
        super().click(place)
        if self.focusable and self.screen.is_active:
            self.screen.set_focus(self)

    def on_mouse_scroll_down(self) -> None:
        self.press("down", "")

    def on_mouse_scroll_up(self) -> None:
        self.press("up", "")

    def press(self, key: str, text: str) -> bool:
        """Act on a key, whose printable or pasted text is `text`; False passes it on."""
        return False

    def hints(self) -> Sequence[tuple[str, str]]:
        """Keys and what they do, for the footer."""
        return ()
