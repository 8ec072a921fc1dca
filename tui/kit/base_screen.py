"""What pages and dialogs share: they take input in order, and need a window of some size."""

from textual import events
from textual.geometry import Offset, Size

from rlx.tui.hooks.screen import FittedScreen

LEAST_WINDOW = Size(64, 18)
"""In a smaller window, only a request for a larger one is shown."""


class BaseScreen(FittedScreen):
    AUTO_FOCUS = ""
    DEFAULT_CSS = "BaseScreen { overflow: hidden hidden; &.too-small > * { visibility: hidden; } }"

    def press(self, key: str, text: str) -> None:
        """Act on a key, whose printable or pasted text is `text`."""
        raise NotImplementedError

    def click(self, place: Offset) -> None:
        raise NotImplementedError

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # The theme never changes, so this would only take time.

    def fit(self, window: Size) -> None:
        fits = window.width >= LEAST_WINDOW.width and window.height >= LEAST_WINDOW.height
        self.set_class(not fits, "too-small")
