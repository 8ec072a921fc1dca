"""The Textual app: it hands each key to the screen on top, in order."""

from collections.abc import Callable, Sequence
from typing import Any

from textual import events
from textual.app import App
from textual.filter import LineFilter
from textual.screen import Screen

from rlx.tui.kit.dialogs import Dialog
from rlx.tui.kit.glyphs import GlyphFilter
from rlx.tui.kit.page import Page
from rlx.tui.kit.terminal import TerminalDriver


class Shell(App[None], inherit_bindings=False):
    TITLE = "rlx"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self, first: Callable[[], Screen[Any]], glyphs: str = "braille") -> None:
        super().__init__(TerminalDriver, ansi_color=True)
        self.theme = "ansi-dark"
        self.glyphs = glyphs
        self._first = first
        self._glyph_filter = GlyphFilter(glyphs)

    async def on_mount(self) -> None:
        await self.push_screen(self._first())

    def get_line_filters(self) -> Sequence[LineFilter]:
        own = [self._glyph_filter] if self._glyph_filter.enabled else []
        return [*super().get_line_filters(), *own]

    async def on_event(self, event: events.Event) -> None:
        # Textual's own routing is asynchronous, so that of two keys that arrive together over SSH,
        # the second could miss the dialog that the first opens.
        if isinstance(event, events.Key):
            await self._press(event.key, (event.character or "") if event.is_printable else "")
        elif isinstance(event, events.Paste):
            await self._press("paste", "".join(filter(str.isprintable, event.text[:4096])))
        else:
            await super().on_event(event)

    async def _press(self, key: str, text: str) -> None:
        screen = self.screen
        if key in ("ctrl+c", "ctrl+q"):
            self.exit()
        elif isinstance(screen, Page | Dialog):
            await screen._mounted_event.wait()
            screen.press(key, text)
