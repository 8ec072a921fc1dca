"""The Textual app: it hands each key and click to the screen on top, in order."""

import asyncio
import os
import signal
from collections.abc import Callable, Sequence
from typing import Any

from textual import events
from textual.app import App
from textual.filter import LineFilter
from textual.reactive import Reactive
from textual.screen import Screen

from rlx.tui.hooks.keyboard import LONGEST_PASTE
from rlx.tui.hooks.screen import FittedScreen
from rlx.tui.hooks.terminal import TerminalDriver
from rlx.tui.kit.base_screen import BaseScreen
from rlx.tui.kit.glyphs import GlyphFilter
from rlx.tui.kit.numbers import Precision
from rlx.tui.kit.page import Page


class Shell(App[None], inherit_bindings=False):
    TITLE = "rlx"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    theme = Reactive("ansi-dark")  # Setting it later would have all CSS parsed twice.

    def __init__(self, first: Callable[[], Screen[Any]], glyphs: str = "braille") -> None:
        super().__init__(TerminalDriver, ansi_color=True)
        self.glyphs = glyphs
        rich_colours = self.console.color_system in ("256", "truecolor")
        self.colours = 0 if self.no_color else 256 if rich_colours else 16
        Precision.is_full = False
        self._first = first
        self._glyph_filters = [] if glyphs == "braille" else [GlyphFilter(glyphs)]

    def get_default_screen(self) -> Screen[None]:
        return FittedScreen()

    def on_mount(self) -> None:
        # Otherwise a failure in a worker's callback is only logged, and the screen goes stale.
        asyncio.get_running_loop().set_exception_handler(self._failed_on_loop)
        # If the page were opened now, Textual would draw its first frame and then discard it.
        self.call_later(self._open)

    async def _open(self) -> None:
        if len(self.screen_stack) == 1:
            await self.push_screen(self._first())

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._glyph_filters]

    def post_display_hook(self) -> None:
        if terminal := TerminalDriver.of(self):
            terminal.end_frame()

    def action_suspend_process(self) -> None:
        """Give the terminal back, and only then stop the whole job, as Ctrl+Z does in a shell."""
        if TerminalDriver.of(self):
            with self.suspend():
                os.killpg(0, signal.SIGTSTP)

    async def on_event(self, event: events.Event) -> None:
        # Textual's own routing is asynchronous, so that of two keys or clicks that arrive together
        # over SSH, the second could miss a dialog that the first opens, or hit one that it closes.
        if isinstance(event, events.Key):
            await self._press(event.key, (event.character or "") if event.is_printable else "")
        elif isinstance(event, events.Paste):
            await self._press("paste", "".join(filter(str.isprintable, event.text[:LONGEST_PASTE])))
        elif isinstance(event, events.MouseDown) and not event.is_forwarded:
            await super().on_event(event)
            await self._deliver(lambda screen: screen.click(event.screen_offset))
        else:
            await super().on_event(event)

    async def _press(self, key: str, text: str) -> None:
        if key in ("ctrl+c", "ctrl+q"):
            self.exit()
        elif key == "ctrl+z":
            self.action_suspend_process()
        else:
            await self._deliver(lambda screen: screen.press(key, text))

    async def _deliver(self, action: Callable[[BaseScreen], None]) -> None:
        await self._open()  # For keys that were typed before the start.
        screen = self.screen
        if isinstance(screen, BaseScreen):
            await screen.until_mounted()
            try:
                action(screen)
            except Exception as error:
                self._report(error)

    def _report(self, error: Exception) -> None:
        """Show the error on the topmost page, so that it does not end the program."""
        pages = [screen for screen in self.screen_stack if isinstance(screen, Page)]
        if not pages:
            raise error
        pages[-1].failed(error)

    def _failed_on_loop(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if "handle" in context and isinstance(error := context.get("exception"), Exception):
            self.call_later(self._report, error)
        else:
            loop.default_exception_handler(context)
